use fieldtest_report::figure::{Edge, Graph, Node, Tone};

use crate::drawing::Drawing;

fn graph(nodes: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Graph {
    let node = |at| Node { label: format!("s{at}"), initial: at == 0, ..Node::default() };
    let edge = |(at, (from, to))| Edge { from, to, label: format!("e{at}"), tone: Tone::Plain };
    Graph {
        title: String::new(),
        nodes: (0..nodes).map(node).collect(),
        edges: edges.into_iter().enumerate().map(edge).collect(),
    }
}

#[test]
fn a_cycle_runs_down_from_its_initial_state_with_each_label_between_its_ends() {
    let drawing = Drawing::of(graph(3, [(0, 1), (1, 2), (2, 0)]));
    assert!(["s0", "e0", "s1", "e1", "s2"].map(|label| drawing.text(label).top).is_sorted());
}

#[test]
fn loops_and_parallel_edges_keep_every_label() {
    let drawing = Drawing::of(graph(2, [(0, 0), (0, 0), (0, 1), (0, 1), (1, 0), (1, 1)]));
    drawing.assert_legible();
    let mut labels: Vec<&str> = drawing.texts.iter().map(|area| area.text.as_str()).collect();
    labels.sort_unstable();
    assert_eq!(labels, ["e0", "e1", "e2", "e3", "e4", "e5", "s0", "s1"]);
}

#[test]
fn a_long_name_wraps_without_changing() {
    let mut machine = graph(1, []);
    machine.nodes[0].label = "building/floor_3/room_12/thermostat/setpoint_changed".into();
    let drawing = Drawing::of(machine.clone());
    assert!(drawing.texts.len() > 1);
    assert_eq!(drawing.texts.iter().map(|area| area.text.as_str()).collect::<String>(), machine.nodes[0].label);
}

#[test]
fn a_tangle_of_three_hundred_states_is_drawn_whole() {
    let edges = (0..300).flat_map(|at| [(at, (at + 1) % 300), (at, (at * 37 + 11) % 300), (at, at * at % 300)]);
    let drawing = Drawing::of(graph(300, edges));
    drawing.assert_legible();
    assert_eq!(drawing.texts.len(), 300 + 900);
}

#[test]
fn links_back_over_a_long_chain_keep_every_label() {
    let drawing = Drawing::of(graph(120, (1..120).flat_map(|at| [(at - 1, at), (at, at / 2 % 7)])));
    drawing.assert_legible();
    assert_eq!(drawing.texts.len(), 120 + 2 * 119);
}

#[test]
fn resets_from_every_state_share_one_line() {
    let drawing = Drawing::of(graph(200, (0..199).flat_map(|at| [(at, at + 1), (at + 1, 0)])));
    assert!(drawing.frame.right < 600.0, "{:?}", drawing.frame);
}

#[test]
fn a_huge_graph_keeps_its_start_and_its_failure() {
    let mut machine = graph(50_000, (1..50_000).map(|at| (at / 2, at)));
    machine.edges[41_999].tone = Tone::Bad;
    let drawing = Drawing::of(machine);
    drawing.assert_legible();
    assert!(["s21000", "e41999", "s42000", "49,400 nodes not shown"].map(|label| drawing.text(label).top).is_sorted());
    assert!(drawing.source.contains(r#"data-node="0""#));
}
