//! GraphWalker's generators and stop conditions.

use std::time::Duration;

use fieldtest_mbt::coverage::Dialogue;
use fieldtest_mbt::expr::Value;
use fieldtest_mbt::graphwalker::{ElementKind, GraphWalker};
use fieldtest_mbt::{Result, Simulator, Verdict, block_on};
use serde_json::json;

use super::{assert_error, graph, load, sheet};

const LOCK: [&str; 4] = ["shut open ajar", "ajar close shut", "shut lock locked", "locked unlock shut"];

fn edges(graph: &GraphWalker, generator: &str, seed: u64) -> Result<Vec<String>> {
    let visits = graph.walk_with(generator)?.seed(seed).collect::<Result<Vec<_>>>()?;
    Ok(visits.iter().filter(|visit| visit.kind == ElementKind::Edge).map(|visit| visit.name.to_owned()).collect())
}

#[test]
fn a_seed_repeats_a_walk_in_either_spelling() {
    let walk = |generator, seed| edges(&graph(&LOCK), generator, seed).unwrap();
    assert_eq!(walk("random(length(60))", 1), walk(" RandomPath( Length(60) )", 1));
    assert_ne!(walk("random(length(60))", 1), walk("random(length(60))", 2));
    assert_eq!(walk("random(length(60))", 1).len(), 30);
}

#[test]
fn every_generator_meets_its_goal() {
    for name in ["random", "weighted_random", "quick_random", "a_star", "shortest_all_paths"] {
        let suite = graph(&LOCK).walk_with(&format!("{name}(edge_coverage(100))")).unwrap().suite().unwrap();
        assert!(suite.covered() == 4 && (name.ends_with("random") || suite.steps() == 4), "{name}: {suite}");
    }
}

#[test]
fn conditions_combine_and_generators_follow_each_other() {
    let walk = |generator| edges(&graph(&LOCK), generator, 0).unwrap();
    assert_eq!(walk("a_star(reached_vertex(locked)) a_star(reached_edge(close))"), ["lock", "unlock", "open", "close"]);
    assert_eq!(walk("a_star(reached_vertex(ajar) or never)"), ["open"]);
    assert_eq!(walk("quick_random((vertex_coverage(50) || never) AND length(21))").len(), 10);
}

#[test]
fn requirements_dependencies_and_shared_states_are_goals() {
    let mut model = sheet(&LOCK);
    model["vertices"][2]["requirements"] = json!(["R1"]);
    model["vertices"][1]["sharedState"] = json!("AJAR");
    model["edges"][1]["dependency"] = json!("85");
    let walk = |generator| edges(&load(std::slice::from_ref(&model)).unwrap(), generator, 0).unwrap();
    assert_eq!(walk("a_star(requirement_coverage(100))"), ["lock"]);
    assert_eq!(walk("a_star(dependency_edge_coverage(80))"), ["open", "close"]);
    assert_eq!(walk("a_star(reached_shared_state(AJAR))"), ["open"]);
}

#[test]
fn weights_are_probabilities_and_the_rest_share_what_is_left() {
    let weighted = |weight: f64, generator| {
        let mut model = sheet(&["a often a", "a seldom a", "a rarely a"]);
        model["edges"][0]["weight"] = json!(weight);
        edges(&load(&[model]).unwrap(), generator, 3)
    };
    let walk = weighted(0.8, "weighted_random(length(4000))").unwrap();
    let count = |name| walk.iter().filter(|edge| *edge == name).count();
    assert!(count("often").abs_diff(1600) < 80 && count("rarely").abs_diff(200) < 60);
    assert_error(weighted(1.0, "weighted_random(edge_coverage(100))"), "can no longer reach `seldom`, `rarely`");
    assert_error(weighted(1.5, "weighted_random(length(9))"), "above 1");
}

#[test]
fn each_model_walks_by_its_own_generator() {
    let mut models = super::graphwalker::house();
    models.iter_mut().for_each(|model| model["generator"] = json!("random(edge_coverage(100))"));
    let graph = load(&models).unwrap();
    assert!((0..20).all(|seed| graph.walk().unwrap().seed(seed).suite().unwrap().covered() == 4));
}

#[test]
fn a_goal_that_names_nothing_or_is_misspelt_is_refused() {
    let refused = |generator, expected| assert_error(graph(&LOCK).walk_with(generator), expected);
    refused("a_star(reached_vertex(lockd))", "no vertex is called `lockd`; the closest is `locked`");
    refused("randon(never)", "`randon` is not a generator; the closest is `random`");
    refused("random(edge_coverage(120))", "from 0 to 100");
    refused("random(edge_coverage(100)", "expected `)` at the end");
    refused("predefined_path(predefined_path)", "no `predefinedPathEdgeIds`");
    assert_error(graph(&LOCK).walk_with("random(never)").unwrap().suite(), "only end a walk online");
}

#[test]
fn a_goal_that_can_no_longer_be_reached_ends_the_walk() {
    let fork = graph(&["a left b", "a right c", "b spin b", "c turn c"]);
    for name in ["random", "quick_random", "shortest_all_paths"] {
        assert_error(edges(&fork, &format!("{name}(edge_coverage(100))"), 0), "can no longer reach");
    }
    assert_error(edges(&graph(&["a go b"]), "random(length(10))", 0), "from `b {n = 0}`, no edge can be taken");
}

#[test]
fn online_a_test_sets_variables_and_keeps_the_time() {
    let graph = graph(&["a wait a | n == 0", "a go b | n == 1", "b rest b"]);
    let mut walk = graph.walk_with("random(time_duration(5))").unwrap();
    let next = |walk: &mut fieldtest_mbt::graphwalker::Walk, seconds| {
        walk.next_at(Duration::from_secs(seconds)).unwrap().map_or(String::new(), |visit| visit.name.to_owned())
    };
    assert_eq!([0, 1, 1].map(|seconds| next(&mut walk, seconds)), ["a", "wait", "a"]);
    walk.set("n", 1).unwrap();
    assert_eq!(walk.value("n"), Some(&Value::from(1)));
    assert_eq!([4, 9, 9].map(|seconds| next(&mut walk, seconds)), ["go", "b", ""]);
}

#[test]
fn online_a_walk_passes_a_sound_system_and_fails_a_faulty_one() {
    let run = |system: &[&str]| {
        let (model, system) = (graph(&LOCK), Dialogue::new(graph(system)));
        let walk = model.walk_with("random(edge_coverage(100))").unwrap();
        block_on(walk.test(&mut Simulator::new(&system), Duration::from_secs(1))).unwrap()
    };
    run(&LOCK).assert_pass();
    let failed = run(&[LOCK[0], LOCK[1], LOCK[2], "locked unlock ajar"]);
    assert_eq!(failed.verdict(), Verdict::Fail);
    assert!(failed.to_string().contains("after `unlock` the system should be in `shut`, but it answered `ajar`"));
}
