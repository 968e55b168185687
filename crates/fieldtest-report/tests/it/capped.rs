//! Figures far past each limit. `.ci/run` caps the memory of these tests.

use fieldtest_report::figure::*;
use fieldtest_report::{MAX_HTML_BYTES, Report, html};

fn many<T>(count: usize, item: impl Fn(usize) -> T) -> Vec<T> {
    (0..count).map(item).collect()
}

#[test]
#[ignore = "takes much memory"]
fn what_is_not_drawn_is_counted() {
    let name = |n: usize| format!("n{n}");
    let spans = |count| many(count, |n| Span { label: name(n), from: n as f64, to: n as f64 + 0.5, tone: Tone::Plain });
    let edges =
        |count, ends: usize| many(count, |n| Edge { from: n % ends, to: n * 7919 / 3 % ends, ..Edge::default() });
    let series =
        |n| Series { name: name(n), points: many(500, |x| (x as f64, (x * n % 97) as f64)), tone: Tone::Plain };
    let group = |n| Group { name: name(n), rows: many(5, |row| many(80, |x| (x * row + n) as f64)), tone: Tone::Plain };
    let nodes = many(60_000, |n| Node { label: name(n), initial: n == 0, ..Node::default() });
    let figures: [Figure; 8] = [
        Table { header: many(400, name), rows: many(2000, |_| many(400, name)), ..Table::default() }.into(),
        Chart { series: many(640, series), bands: spans(3200), ..Chart::default() }.into(),
        Pairs { columns: many(80, name), groups: many(2560, group), ..Pairs::default() }.into(),
        Matrix { labels: many(1000, name), values: vec![vec![0.5; 1000]; 1000], ..Matrix::default() }.into(),
        Bars { parts: many(640, name), bars: many(1200, |n| (name(n), vec![1.0; 640])), ..Bars::default() }.into(),
        Graph { nodes, edges: edges(240_000, 60_000), ..Graph::default() }.into(),
        Sequence { parties: many(400, name), messages: edges(400_000, 400), ..Sequence::default() }.into(),
        Timeline { lanes: many(400, |n| (name(n), spans(1000))), ..Timeline::default() }.into(),
    ];
    for (index, figure) in figures.into_iter().enumerate() {
        let page = html(&Report::new("large").figure(figure));
        assert!(page.len() < MAX_HTML_BYTES && page.contains("not shown"), "figure {index}: {} bytes", page.len());
    }
}
