//! Merging and reviewing requirements.

use fieldtest_mbt::Verdict;
use fieldtest_mbt::coverage::Cover;
use fieldtest_mbt::requirements::Requirements;
use serde_json::json;

use super::{assert_error, suite};

const VALVE: &str = r#"start = ["shut", "powered"]
reset = [{ write = "target", value = "{{angle}}" }]
variables = { angle = 0 }

[[requirement]]
id = "OPEN"
from = "shut"
to = "open"
while = "powered"
set = "angle = 45"
steps = [{ write = "target", value = "{{angle}}" }, { assert = "position", equals = "{{angle}}", accuracy = 0.5 }]
"#;

fn with(requirement: &str) -> fieldtest_mbt::Result<Requirements> {
    Requirements::from_toml(&format!("{VALVE}[[requirement]]\n{}", requirement.replace("; ", "\n")))
}

#[test]
fn merges_at_the_conditions_and_tags_each_step() {
    let requirements =
        with("id = 'SHUT'; from = 'open'; to = 'shut'; steps = [{ write = 'target', value = 0 }]").unwrap();
    requirements.review().assert_pass();
    let json = serde_json::to_value(suite(requirements.net().unwrap(), Cover::Requirements)).unwrap();
    assert_eq!(json["setup"], json!([{ "write": "target", "value": 0 }]));
    assert_eq!(json["cases"][0]["requirements"], json!(["OPEN", "SHUT"]));
    assert_eq!(json["cases"][0]["steps"][0], json!({ "write": "target", "value": 45, "requirements": ["OPEN"] }));
}

#[test]
fn the_same_stimulus_may_not_lead_two_ways() {
    let requirements = with(
        "id = 'JAM'; from = 'shut'; to = 'jammed'; while = 'powered'; steps = [{ write = 'target', value = 45.0 }]",
    );
    let requirements = requirements.unwrap();
    assert_eq!(requirements.review().verdict(), Verdict::Fail);
    assert_error(requirements.net(), "line 13: `OPEN` and `JAM` contradict each other");
}

#[test]
fn expectations_contradict_only_beyond_their_accuracy() {
    let expecting = |position: f64| {
        let steps = format!("[{{ write = 'target', value = 45 }}, {{ assert = 'position', equals = {position} }}]");
        with(&format!("id = 'ALSO'; from = 'shut'; to = 'open'; steps = {steps}")).unwrap()
    };
    expecting(45.2).review().assert_pass();
    assert_error(expecting(50.5).net(), r#"one expects "position" to be 45 and the other 50.5"#);
}

#[test]
fn requirements_that_cannot_apply_are_reported_and_never_covered() {
    for (keys, expected) in [
        ("from = 'opened'", "nothing leads from the start to `opened`; the closest is `open`"),
        ("from = 'open'; when = 'angle > 50'", "`X` never applies"),
        ("from = ['open', 'shut']", "`X` never applies"),
    ] {
        let requirements = with(&format!("id = 'X'; {keys}; steps = [{{ read = 'position' }}]")).unwrap();
        let review = requirements.review();
        assert!(review.verdict() == Verdict::Fail && review.to_string().contains(expected), "{review}");
        assert_eq!(suite(requirements.net().unwrap(), Cover::Requirements).missed()[0].name, "X");
    }
}

#[test]
fn mistakes_name_their_line() {
    assert_error(with("id = 'OPEN'; steps = [1]"), "line 13: each requirement needs an id of its own");
    assert_error(with("id = 'X'; form = 'open'; steps = [1]"), "line 14: unknown field `form`");
    assert_error(with("id = 'X'; steps = []"), "`X` has no steps");
    assert_error(with("id = 'X'; when = 'angel > 1'; steps = [1]"), "line 13: the guard `angel > 1` of `X`");
}

#[test]
fn a_condition_is_the_same_in_any_letter_case() {
    with("id = 'SHUT'; from = 'Open'; to = 'SHUT'; steps = [{ read = 'position' }]").unwrap().review().assert_pass();
}

#[test]
fn a_start_in_which_nothing_applies_is_refused() {
    let misspelt = VALVE.replace(r#"["shut", "powered"]"#, "'shut.'");
    assert_error(
        Requirements::from_toml(&misspelt),
        "line 1: no requirement applies at the start, in `shut.`; the closest",
    );
}

#[test]
fn a_review_stops_at_its_limits() {
    let counting =
        with("id = 'TICK'; when = 'angle >= 0'; set = 'angle += 1'; steps = [{ write = 'tick', value = 1 }]");
    assert!(counting.unwrap().review().to_string().contains("only the nearest 20,000 states"));
    let clash =
        |n| format!("[[requirement]]\nid = 'R{n}'\nfrom = 'a'\nto = 'b{n}'\nsteps = [{{ write = 'go', value = 1 }}]\n");
    let clashing = Requirements::from_toml(&format!("start = 'a'\n{}", String::from_iter((0..30).map(clash)))).unwrap();
    assert_eq!(clashing.review().findings.len(), 100);
}
