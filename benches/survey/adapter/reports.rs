//! Rendering reports, plots and diagrams.

use fieldtest_benches::survey::Case;
use fieldtest_report::figure::{
    Bars, Chart, Edge, Graph, Group, Matrix, Node, Pairs, Sequence, Series, Span, Table, Timeline,
};
use fieldtest_report::layered::{Body, Link, lay_out};
use fieldtest_report::{Figure, Finding, Report, Verdict, html, junit, svg};

pub(super) fn cases() -> Vec<Case> {
    let drawn = |kind, unit, sizes, figure: fn(usize) -> Figure| {
        Case::call(format!("report svg, {kind}"), unit, sizes, move |input| {
            let figure = figure(input.size);
            Ok(move || Ok(svg(&figure)))
        })
    };
    vec![
        Case::call("report html", "findings", [10, 2000], |input| {
            let report = findings(input.size);
            Ok(move || Ok(html(&report)))
        }),
        Case::call("report html, charts of 500 points", "charts", [2, 30], |input| {
            let report = (0..input.size).fold(findings(1), |report, _| report.figure(chart(500)));
            Ok(move || Ok(html(&report)))
        }),
        Case::call("report junit", "findings", [10, 2000], |input| {
            let report = findings(input.size);
            Ok(move || Ok(junit(&report)?))
        }),
        drawn("chart", "points", [100, 100_000], chart),
        drawn("pairs", "rows", [100, 20_000], pairs),
        drawn("table", "rows", [10, 1000], table),
        drawn("matrix", "rows", [4, 20], matrix),
        drawn("bars", "bars", [5, 100], bars),
        drawn("sequence", "messages", [10, 400], sequence),
        drawn("timeline", "events", [10, 1000], timeline),
        drawn("graph with edges anywhere", "nodes", [8, 60], |nodes| graph(nodes, nodes)),
        drawn("graph that is long", "nodes", [8, 60], |nodes| graph(nodes, 0)),
        Case::call("report layered::lay_out", "nodes", [8, 200], |input| {
            let body = Body { width: 80.0, height: 30.0, aside: (0.0, 0.0), lead: 0.0, root: false };
            let link = |edge: Edge| Link { from: edge.from, to: edge.to, label: (60.0, 15.0), kind: 0 };
            let links = edges(input.size, 6).filter(|edge| edge.from != edge.to);
            let (bodies, links): (_, Vec<_>) = (vec![body; input.size], links.map(link).collect());
            Ok(move || Ok(lay_out(&bodies, &links)))
        }),
    ]
}

/// A number below `limit` that looks unrelated to `n`.
fn scatter(n: usize, limit: usize) -> usize {
    ((n as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(27).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 33)
        as usize
        % limit
}

fn names(noun: &str, count: usize) -> Vec<String> {
    (0..count).map(|n| format!("{noun} {n}")).collect()
}

fn findings(count: usize) -> Report {
    let finding = |n| {
        let verdict = if scatter(n, 10) == 0 { Verdict::Fail } else { Verdict::Pass };
        let finding = Finding::new(verdict, format!("case {n}"), format!("position should be {n} ± 0.2, and is <{n}>"));
        finding.details(names("write target =", 5)).requirements([format!("REQ-{}", n % 37)])
    };
    (0..count).map(finding).fold(Report::new("survey"), Report::with)
}

fn chart(points: usize) -> Figure {
    let points = (0..points).map(|n| (n as f64, 2e5 - scatter(n, 9000) as f64)).collect();
    Chart { series: vec![Series { name: "free heap".into(), points, ..Series::default() }], ..Chart::default() }.into()
}

fn pairs(rows: usize) -> Figure {
    let row = |n| (0..4).map(|column| (scatter(4 * n + column, 900) + 500 * (n % 4)) as f64).collect();
    let group = |first| Group { rows: (first..rows).step_by(4).map(row).collect(), ..Group::default() };
    Pairs { columns: names("metric", 4), groups: (0..4).map(group).collect(), ..Pairs::default() }.into()
}

fn table(rows: usize) -> Figure {
    let row = |n| vec![format!("device {n}"), scatter(n, 99_999).to_string(), "pass".into(), "within its band".into()];
    Table { header: names("column", 4), rows: (0..rows).map(row).collect(), ..Table::default() }.into()
}

fn matrix(rows: usize) -> Figure {
    let row = |n| (0..rows).map(|column| scatter(n * column, 200) as f64 / 100.0 - 1.0).collect();
    Matrix { labels: names("metric", rows), values: (0..rows).map(row).collect(), ..Matrix::default() }.into()
}

fn bars(count: usize) -> Figure {
    let bar = |n| (format!("device {n}"), (0..4).map(|part| scatter(4 * n + part, 500) as f64).collect());
    Bars { parts: names("cluster", 4), bars: (0..count).map(bar).collect(), ..Bars::default() }.into()
}

fn sequence(count: usize) -> Figure {
    let message = |n| Edge { from: n % 5, to: scatter(n, 5), label: format!("POST /readings/{n}"), ..Edge::default() };
    Sequence { parties: names("service", 5), messages: (0..count).map(message).collect(), ..Sequence::default() }.into()
}

fn timeline(events: usize) -> Figure {
    let span =
        |n| Span { label: format!("send {n}"), from: n as f64, to: (n + scatter(n, 3)) as f64, ..Span::default() };
    let lane = |first| (format!("lane {first}"), (first..events).step_by(4).map(span).collect());
    Timeline { lanes: (0..4).map(lane).collect(), ..Timeline::default() }.into()
}

/// From each node to the next, to one at most `reach` ahead, and back to any earlier one.
fn edges(nodes: usize, reach: usize) -> impl Iterator<Item = Edge> {
    (0..nodes).flat_map(move |from| {
        let targets = [(from + 1) % nodes, (from + scatter(from, reach + 1)) % nodes, scatter(nodes + from, from + 1)];
        targets.map(|to| Edge { from, to, label: format!("?input{}", to % 9), ..Edge::default() })
    })
}

fn graph(count: usize, reach: usize) -> Figure {
    let nodes = (0..count).map(|n| Node { label: format!("state {n}"), initial: n == 0, ..Node::default() }).collect();
    Graph { nodes, edges: edges(count, reach).collect(), ..Graph::default() }.into()
}
