use fieldtest_report::Figure;
use fieldtest_report::figure::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::drawing::Drawing;

fn text() -> impl Strategy<Value = String> {
    prop_oneof![4 => "[a-z]{0,10}", 2 => "[a-zA-Z /_]{0,70}", 1 => "[<>&\"'\n\t\u{0}\u{1b}\u{ffff}温度a]{0,30}", 1 => "W{100,300}"]
}

fn value() -> impl Strategy<Value = f64> {
    let odd = prop::sample::select(vec![f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, f64::MIN, 5e-324, 0.0]);
    prop_oneof![20 => -100.0..100.0, 2 => 1e9..1e9 + 1.0, 1 => odd]
}

fn tone() -> impl Strategy<Value = Tone> {
    prop::sample::select(vec![Tone::Plain, Tone::Good, Tone::Bad, Tone::Doubtful, Tone::Muted, Tone::Focus])
}

fn spans() -> impl Strategy<Value = Vec<Span>> {
    vec((text(), value(), value(), tone()).prop_map(|(label, from, to, tone)| Span { label, from, to, tone }), 0..12)
}

/// Some of these name a node that is not there.
fn edges(nodes: usize) -> impl Strategy<Value = Vec<Edge>> {
    vec((0..nodes, 0..nodes, text(), tone()).prop_map(|(from, to, label, tone)| Edge { from, to, label, tone }), 0..40)
}

fn figure() -> impl Strategy<Value = Figure> {
    let (names, grid) = (|| vec(text(), 0..6), || vec(vec(value(), 0..6), 0..6));
    let series =
        (text(), vec((value(), value()), 0..9), tone()).prop_map(|(name, points, tone)| Series { name, points, tone });
    let group = (text(), grid(), tone()).prop_map(|(name, rows, tone)| Group { name, rows, tone });
    let node = (text(), any::<[bool; 2]>(), tone()).prop_map(|(label, [initial, boxed], tone)| Node {
        label,
        initial,
        boxed,
        tone,
    });
    prop_oneof![
        (text(), names(), vec(names(), 0..5)).prop_map(|(title, header, rows)| Table { title, header, rows }.into()),
        (text(), text(), text(), vec(series, 0..4), spans()).prop_map(|(title, x_label, y_label, series, bands)| {
            Chart { title, x_label, y_label, series, bands }.into()
        }),
        (text(), names(), vec(group, 0..4))
            .prop_map(|(title, columns, groups)| Pairs { title, columns, groups }.into()),
        (text(), names(), grid()).prop_map(|(title, labels, values)| Matrix { title, labels, values }.into()),
        (text(), names(), vec((text(), vec(value(), 0..6)), 0..6)).prop_map(|(title, parts, bars)| Bars {
            title,
            parts,
            bars
        }
        .into()),
        (text(), vec(node, 0..12), edges(10)).prop_map(|(title, nodes, edges)| Graph { title, nodes, edges }.into()),
        (text(), names(), edges(5)).prop_map(|(title, parties, messages)| Sequence { title, parties, messages }.into()),
        (text(), text(), vec((text(), spans()), 0..4))
            .prop_map(|(title, unit, lanes)| Timeline { title, unit, lanes }.into()),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_figure_is_well_formed_and_no_label_covers_another(figure in figure()) {
        Drawing::of(figure).assert_legible();
    }
}

fn chart(points: Vec<(f64, f64)>) -> Drawing {
    Drawing::of(Chart { series: vec![Series { points, ..Series::default() }], ..Chart::default() })
}

fn path_of(drawing: &Drawing, class: &str) -> String {
    let document = roxmltree::Document::parse(&drawing.source).unwrap();
    let paths = document.descendants().filter(|element| element.attribute("class") == Some(class));
    paths.filter_map(|path| path.attribute("d")).collect()
}

#[test]
fn one_spike_in_a_million_points_is_drawn_at_its_tick() {
    let drawing = chart((0..1_000_000).map(|at| (at as f64, if at == 654_321 { 100.0 } else { 0.0 })).collect());
    let line = path_of(&drawing, "curve");
    let heights = line[1..].split(' ').skip(1).step_by(2).map(|y| y.parse::<f64>().unwrap());
    let (peak, tick) = (heights.fold(f64::MAX, f64::min), drawing.text("100"));
    assert!(tick.top < peak && peak < tick.bottom);
    assert!(drawing.source.len() < 30_000);
}

#[test]
fn a_missing_value_breaks_the_line() {
    let drawing = chart(vec![(0.0, 1.0), (1.0, 2.0), (2.0, f64::NAN), (3.0, 2.0), (4.0, 1.0)]);
    assert_eq!(path_of(&drawing, "curve").matches('M').count(), 2);
}

#[test]
fn ticks_tell_close_large_values_apart() {
    let drawing = chart(vec![(0.0, 1_000_000_000.0), (1.0, 1_000_000_004.0)]);
    assert!(drawing.text("1000000004").top < drawing.text("1000000001").top);
}

#[test]
fn a_lone_outlier_keeps_its_dot_in_a_scatter_plot() {
    let mut rows = vec![vec![0.0, 0.0]; 100_000];
    rows[54_321] = vec![9.0, 9.0];
    let groups = vec![Group { rows, ..Group::default() }];
    let drawing = Drawing::of(Pairs { columns: vec!["a".into(), "b".into()], groups, ..Pairs::default() });
    assert_eq!(path_of(&drawing, "dots").matches('M').count(), 2);
}

#[test]
fn a_long_sequence_keeps_its_failure_and_counts_what_it_skips() {
    let message =
        |at| Edge { from: 0, to: 1, label: format!("m{at}"), tone: if at == 5000 { Tone::Bad } else { Tone::Plain } };
    let messages = (0..10_000).map(message).collect();
    let drawing = Drawing::of(Sequence { parties: vec!["a".into(), "b".into()], messages, ..Sequence::default() });
    assert!(["m0", "m4999", "m5000", "m9999"].map(|label| drawing.text(label).top).is_sorted());
    let skipped = drawing.texts.iter().filter_map(|area| area.text.strip_prefix("⋮ ")?.split(' ').next());
    let skipped: usize = skipped.map(|count| count.replace(',', "").parse::<usize>().unwrap()).sum();
    assert_eq!(skipped + drawing.source.matches("data-message").count(), 10_000);
}
