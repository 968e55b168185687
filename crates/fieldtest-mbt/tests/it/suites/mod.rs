//! Petri nets, requirements, GraphWalker graphs, and the suites that cover them.

mod corpus;
mod coverage;
mod graphwalker;
mod petri;
mod pnml;
mod properties;
mod requirements;
mod runs;
mod walks;

use fieldtest_mbt::coverage::{Cover, Drawn, Planner, Suite};
use fieldtest_mbt::graphwalker::GraphWalker;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

pub(crate) fn suite(model: &impl Drawn, cover: Cover) -> Suite {
    Planner::new(cover).suite(model).unwrap()
}

/// Cases, steps, covered and total.
fn counts(suite: &Suite) -> [usize; 4] {
    [suite.cases().len(), suite.steps(), suite.covered(), suite.total()]
}

#[track_caller]
fn assert_error<T: std::fmt::Debug>(result: fieldtest_mbt::Result<T>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "`{expected}` is not in: {message}");
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() }
}

/// A GraphWalker model from lines of `source edge target | guard | action`. It starts at the first source.
fn sheet(edges: &[&str]) -> Value {
    let mut vertices: Vec<&str> = Vec::new();
    let mut list = Vec::new();
    for line in edges {
        let parts: Vec<&str> = line.split(" | ").map(str::trim).collect();
        let [source, name, target] = parts[0].split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        for vertex in [source, target] {
            if !vertices.contains(&vertex) {
                vertices.push(vertex);
            }
        }
        list.push(json!({
            "id": name, "name": name, "sourceVertexId": source, "targetVertexId": target,
            "guard": parts.get(1), "actions": parts.get(2..).unwrap_or_default(),
        }));
    }
    let drawn: Vec<Value> = vertices.iter().map(|name| json!({ "id": name, "name": name })).collect();
    json!({ "startElementId": vertices[0], "actions": ["n = 0"], "vertices": drawn, "edges": list })
}

fn load(models: &[Value]) -> fieldtest_mbt::Result<GraphWalker> {
    GraphWalker::from_json(&format!("{:#}", json!({ "models": models })))
}

fn graph(edges: &[&str]) -> GraphWalker {
    load(&[sheet(edges)]).unwrap()
}
