//! Generated model files, each of about the size asked for.

use fieldtest_benches::nets::random_edges;
use serde_json::json;

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

pub(super) fn aut(edges: usize) -> String {
    let list = random_edges(edges);
    let transition = |index: usize| format!("({}, \"?a{}\", {})", list[index].0, index % 50, list[index].1);
    format!("des (0, {}, {})\n{}", list.len(), edges / 4, lines(list.len(), transition))
}

/// A Mealy machine with four inputs.
pub(super) fn dot(edges: usize) -> String {
    let (list, states) = (random_edges(edges), edges / 4);
    let edge = |at: usize| format!("s{} -> s{} [label=\"i{}/o{}\"];", at % states, list[at].1, at / states, at % 7);
    let nodes = lines(states, |state| format!("s{state} [label=\"s{state}\"];"));
    let start = "__start0 [label=\"\", shape=none];\n__start0 -> s0 [label=\"\"];";
    format!("digraph g {{\n{nodes}{}{start}\n}}\n", lines(list.len(), edge))
}

pub(super) fn graphwalker(edges: usize) -> String {
    let vertex = |id| json!({ "id": format!("n{id}"), "name": format!("v_{id}"), "properties": { "x": id, "y": 0.5 } });
    let edge = |(id, (from, to))| {
        let (from, to) = (format!("n{from}"), format!("n{to}"));
        json!({ "id": format!("e{id}"), "name": format!("e_{id}"), "sourceVertexId": from, "targetVertexId": to })
    };
    let vertices: Vec<_> = (0..edges / 4).map(vertex).collect();
    let edges: Vec<_> = random_edges(edges).into_iter().enumerate().map(edge).collect();
    format!(
        "{:#}",
        json!({ "models": [{ "name": "g", "startElementId": "n0", "vertices": vertices, "edges": edges }] })
    )
}

/// One token that goes round a graph.
pub(super) fn pnml(transitions: usize) -> String {
    let list = random_edges(transitions);
    let marking = |id: usize| format!("<initialMarking><text>{}</text></initialMarking>", u8::from(id == 0));
    let places = lines(transitions / 4, |id| format!("<place id='p{id}'>{}</place>", marking(id)));
    let transition = |id: usize| {
        let (from, to) = list[id];
        format!("<transition id='t{id}'/><arc source='p{from}' target='t{id}'/><arc source='t{id}' target='p{to}'/>")
    };
    format!("<pnml><net id='n'><page id='p'>\n{places}{}</page></net></pnml>", lines(list.len(), transition))
}

pub(super) fn requirements(count: usize) -> String {
    let list = random_edges(count);
    let requirement = |id: usize| {
        let (from, to) = list[id];
        let steps = format!("[{{ write = 'mode', value = {id} }}, {{ assert = 'state', equals = {to} }}]");
        format!("[[requirement]]\nid = 'R{id}'\nfrom = 'c{from}'\nto = 'c{to}'\nsteps = {steps}")
    };
    format!("start = 'c0'\n{}", lines(list.len(), requirement))
}

/// One timed automaton with this many edges.
pub(super) fn uppaal(edges: usize) -> String {
    let list = random_edges(edges);
    let locations =
        lines(edges / 4, |id| format!("<location id='l{id}'><label kind='invariant'>x &lt;= 9</label></location>"));
    let edge = |id: usize| {
        let labels = format!("<label kind='guard'>x &gt; {}</label><label kind='assignment'>x = 0</label>", id % 9);
        format!("<transition><source ref='l{}'/><target ref='l{}'/>{labels}</transition>", list[id].0, list[id].1)
    };
    let template = format!("<name>P</name>{locations}<init ref='l0'/>{}", lines(list.len(), edge));
    format!("<nta><declaration>clock x;</declaration><template>{template}</template><system>system P;</system></nta>")
}

/// A pump that answers `start` with `done` after 3 to 8 units, and counts modulo `rounds`.
pub(super) fn pump(rounds: usize) -> String {
    format!(
        "chan start, done;
        process Pump() {{
            clock x; int[0,{rounds}] n; state idle, busy {{ x <= 8 }}; init idle;
            trans idle -> busy {{ sync start?; assign x = 0; }}, busy -> busy {{ sync start?; }},
                busy -> idle {{ guard x >= 3; sync done!; assign n = (n + 1) % {rounds}; }};
        }}
        process User() {{
            state here; init here; trans here -> here {{ sync start!; }}, here -> here {{ sync done?; }};
        }}
        system Pump, User;"
    )
}

/// The same pump with a location for each stage of its work, and no environment.
pub(super) fn stages(edges: usize) -> String {
    let names = Vec::from_iter((0..edges / 2).map(|stage| format!("idle{stage}, busy{stage} {{ x <= 8 }}")));
    let stage = |stage: usize| {
        let start = format!("idle{stage} -> busy{stage} {{ sync start?; assign x = 0; }}");
        format!("{start}, busy{stage} -> idle{} {{ guard x >= 3; sync done!; }}", (stage + 1) % names.len())
    };
    let (locations, edges) = (names.join(", "), Vec::from_iter((0..names.len()).map(stage)).join(", "));
    format!(
        "chan start, done; process Pump() {{ clock x; state {locations}; init idle0; trans {edges}; }} system Pump;"
    )
}

pub(super) const PUMP_INTERFACE: &str = "input start(); output done(); precision 1000;";

pub(super) fn pump_trace(events: usize) -> String {
    lines(events / 2, |round| format!("{}:start {}.5:done", 10 * round, 10 * round + 5))
}
