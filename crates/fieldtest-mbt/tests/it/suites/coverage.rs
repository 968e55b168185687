//! Planning, and what a suite says of itself.

use fieldtest_mbt::coverage::{Cover, Dialogue, Planner, Reason, Suite};
use fieldtest_mbt::{Figure, Finding, Lts, Mealy, Report, Simulator, Tester, Verdict, block_on};
use serde_json::json;

use super::{assert_error, counts, graph, load, sheet, suite};

fn ids(suite: &Suite) -> Vec<String> {
    let steps = |case: &fieldtest_mbt::coverage::Case| {
        case.steps.iter().map(|step| step["id"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    suite.cases().iter().map(steps).collect()
}

#[test]
fn resets_only_where_there_is_no_way_back_and_puts_the_larger_case_first() {
    let suite = suite(&graph(&["a trap z", "a go b", "b back a", "b on c", "c more d"]), Cover::Edges);
    assert_eq!((suite.cases().len(), suite.steps()), (2, 6));
    assert!(suite.cases()[0].edges.len() >= suite.cases()[1].edges.len());
}

#[test]
fn a_mealy_suite_lists_inputs_and_carries_the_reset() {
    let machine = Mealy::new(0, [(0, "a", "x ; y", 1), (1, "b", "delta", 1)]).unwrap();
    let suite = suite(&machine, Cover::Edges).reset([json!("reboot")]);
    let expected = json!({
        "version": 1, "setup": ["reboot"], "cases": [{ "name": "edges 1", "requirements": [], "steps": ["a", "b"] }],
    });
    assert_eq!(serde_json::to_value(&suite).unwrap(), expected);
}

#[test]
fn only_inputs_count_as_steps() {
    let lts = Lts::new(0, [(0, "?coin", 1), (1, "tau", 2), (2, "!tea", 0), (5, "?lost", 0)]);
    assert_eq!(counts(&suite(&lts, Cover::Edges)), [1, 1, 3, 4]);
    assert_eq!(counts(&suite(&lts, Cover::Nodes))[2..], [3, 4]);
}

#[test]
fn says_why_each_goal_is_missed() {
    let bounded = suite(&graph(&["a flip a |   | n = 1 - n", "a never b | n > 1", "x orphan a"]), Cover::Edges);
    let reasons: Vec<_> = bounded.missed().iter().map(|missed| (missed.name.as_str(), missed.reason)).collect();
    assert_eq!(reasons, [("never (a -> b)", Reason::NeverEnabled), ("orphan (x -> a)", Reason::Unconnected)]);
    assert_eq!(bounded.report().verdict(), Verdict::Inconclusive);

    let endless = graph(&["a count a |   | n++", "a never b | n < 0"]);
    let suite = Planner::new(Cover::Edges).state_limit(3000).suite(&endless).unwrap();
    assert!(matches!(suite.missed()[0].reason, Reason::NotFound { .. }));
    assert_eq!(counts(&suite), [1, 1, 1, 2]);
}

#[test]
fn finds_a_goal_too_deep_for_a_wide_search() {
    let mut model =
        sheet(&["a x a |   | n++", "a y a |   | m++", "a z a |   | k++", "a deep b | n > 60 && m + k >= 0"]);
    model["actions"] = json!(["n = 0; m = 0; k = 0"]);
    let suite = Planner::new(Cover::Edges).state_limit(5000).suite(&load(&[model]).unwrap()).unwrap();
    assert_eq!(suite.covered(), 4);
}

#[test]
fn a_counter_that_no_guard_reads_does_not_make_the_model_endless() {
    let counting = graph(&["a go b |   | n++", "b back a"]);
    assert_eq!(ids(&Planner::new(Cover::Paths).loops(2).suite(&counting).unwrap()), ["go back go back"]);
}

#[test]
fn paths_end_at_a_dead_end_or_a_loop() {
    let diamond = graph(&["a l b", "a r b", "b stop z", "b again a"]);
    let mut paths = ids(&suite(&diamond, Cover::Paths));
    paths.sort();
    assert_eq!(paths, ["l again", "l stop", "r again", "r stop"]);
    assert_eq!(Planner::new(Cover::Paths).loops(2).suite(&diamond).unwrap().total(), 10);
}

#[test]
fn a_path_explosion_is_named() {
    let ladder = Lts::new(0, (0..40).flat_map(|rung| [(rung, "?l", rung + 1), (rung, "?r", rung + 1)]));
    assert_error(Planner::new(Cover::Paths).suite(&ladder), "too many paths");
}

#[test]
fn goals_can_be_named_and_kept_apart() {
    let model = graph(&["a open b", "b close a", "b lock c"]);
    assert_eq!(ids(&Planner::new(Cover::Edges).only(["lock"]).suite(&model).unwrap()), ["open lock"]);
    assert_eq!(Planner::new(Cover::Edges).separately().suite(&model).unwrap().cases().len(), 3);
    assert_error(
        Planner::new(Cover::Edges).only(["lok"]).suite(&model),
        "names none of the model's edges; the closest is `lock`",
    );
    assert_error(Planner::new(Cover::Requirements).suite(&model), "no requirements");
}

#[test]
fn a_suite_passes_a_sound_system_and_fails_a_wrong_target() {
    let model = Dialogue::new(graph(&["a open b", "b close a", "b lock c", "c unlock b"]));
    let faulty = Dialogue::new(graph(&["a open b", "b close a", "b lock c", "c unlock a"]));
    let suite = suite(model.model(), Cover::Edges);
    let run = |system| block_on(Tester::new(&model).run_traces(&mut Simulator::new(system), suite.traces())).unwrap();
    assert_eq!((run(&model).verdict(), run(&faulty).verdict()), (Verdict::Pass, Verdict::Fail));
}

#[test]
fn a_run_is_traced_to_requirements() {
    let mut model = sheet(&["a one b", "a two c", "a three d"]);
    (0..3).for_each(|index| model["edges"][index]["requirements"] = json!([format!("R{index}")]));
    let suite = Planner::new(Cover::Requirements).separately().suite(&load(&[model]).unwrap()).unwrap();
    let run = Report::new("run").with(Finding::pass("R0", "fine")).with(Finding::fail("R1", "no").requirements(["R1"]));
    let traced = suite.trace(run);
    let Figure::Table(table) = &traced.figures[0] else { panic!("no table") };
    assert_eq!(table.rows, [["R0", "PASS", "R0"], ["R1", "FAIL", "R1"], ["R2", "INCONCLUSIVE", "R2"]]);
    assert!(traced.to_string().contains("`R2` did not run"));
    assert!(matches!(traced.figures[1], Figure::Graph(_)));
}
