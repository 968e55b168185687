//! GraphWalker files.

use fieldtest_mbt::Size;
use fieldtest_mbt::coverage::Cover;
use fieldtest_mbt::graphwalker::GraphWalker;
use serde_json::{Value, json};

use super::{assert_error, counts, graph, load, sheet, suite};

/// Two models that each have a variable `n`, share `global.visits`, and meet at the shared state `door`.
pub(super) fn house() -> [Value; 2] {
    let mut street = sheet(&["road walk door |   | n = 5", "door leave road | global.visits > 0 && n == 5"]);
    let mut hall = sheet(&["door enter room | n == 0 | global.visits++", "room exit door"]);
    street["name"] = json!("Street");
    street["actions"] = json!(["n = 0", "global.visits = 0"]);
    street["vertices"][1]["sharedState"] = json!("door");
    hall["vertices"][0]["sharedState"] = json!("door");
    [street, hall]
}

#[test]
fn models_keep_their_own_variables_and_jump_at_shared_states() {
    let suite = suite(&load(&house()).unwrap(), Cover::Edges);
    assert_eq!(counts(&suite), [1, 4, 4, 4]);
    assert_eq!(suite.cases()[0].steps[0], json!({ "edge": "walk", "id": "walk", "vertex": "door", "model": "Street" }));
}

#[test]
fn the_start_may_be_named_in_models_that_do_not_hold_it() {
    let [street, mut hall] = house();
    hall["startElementId"] = json!("road");
    assert_eq!(counts(&suite(&load(&[hall, street]).unwrap(), Cover::Edges)), [1, 4, 4, 4]);
}

#[test]
fn models_that_never_meet_each_get_a_case() {
    let mut models = [sheet(&["a go b"]), sheet(&["x run y"])];
    models.iter_mut().for_each(|model| model["generator"] = json!("random(edge_coverage(100))"));
    let graph = load(&models).unwrap();
    assert_eq!(counts(&suite(&graph, Cover::Edges)), [2, 2, 2, 2]);
    assert_eq!(counts(&graph.walk().unwrap().suite().unwrap()), [2, 2, 2, 2]);
}

#[test]
fn blocked_elements_are_left_out_with_their_edges() {
    let mut model = sheet(&["a go b", "b on c", "c back a", "b stay b", "b home a"]);
    model["vertices"][2]["properties"] = json!({ "blocked": true });
    model["edges"][3]["properties"] = json!({ "blocked": "true" });
    assert_eq!(counts(&suite(&load(&[model]).unwrap(), Cover::Edges)), [1, 2, 2, 2]);
}

#[test]
fn takes_a_licence_comment_nulls_and_an_editors_keys() {
    let text = r#"/* licence */ // a note
        {"selectedModelIndex": 0, "models": [{"editor": {}, "actions": null,
        "vertices": [{"id": 1, "name": null, "properties": [], "sharedState": ""}],
        "edges": [{"targetVertexId": "1", "guard": "", "weight": "0.5", "description": "the only way in"}]}]}"#;
    assert_eq!(GraphWalker::from_json(text).unwrap().size().unwrap(), Size { states: 1, transitions: 0 });
}

#[test]
fn properties_can_hold_a_suites_steps() {
    let mut model = sheet(&["a go b |   | n += 2.5"]);
    model["properties"] = json!({ "reset": ["stop"] });
    model["edges"][0]["properties"] = json!({ "steps": [{ "write": "speed", "value": "{{n}}" }] });
    model["vertices"][1]["properties"] = json!({ "steps": [{ "assert": "speed", "equals": "{{n}}" }] });
    let json = serde_json::to_value(suite(&load(&[model]).unwrap(), Cover::Edges)).unwrap();
    assert_eq!(json["setup"], json!(["stop"]));
    assert_eq!(
        json["cases"][0]["steps"],
        json!([{ "write": "speed", "value": 2.5 }, { "assert": "speed", "equals": 2.5 }])
    );
}

#[test]
fn mistakes_are_named() {
    let changed = |change: fn(&mut Value)| {
        let mut model = sheet(&["shut open ajar"]);
        change(&mut model);
        load(&[model])
    };
    assert_error(changed(|model| model["edges"][0]["targetVertexId"] = json!("ajr")), "the closest is `ajar`");
    assert_error(changed(|model| model["startElementId"] = json!("gone")), "the start element, `gone`, is not in");
    assert_error(changed(|model| model["startElementId"] = Value::Null), "nowhere to start");
    assert_error(
        changed(|model| model["edges"][0]["wieght"] = json!(1)),
        "`wieght` is unknown here; the closest is `weight`",
    );
    assert_error(changed(|model| model["edges"][0]["guard"] = json!("n <")), "line 8: the guard `n <` of `open`");
    assert_error(changed(|model| model["predefinedPathEdgeIds"] = json!(["e9"])), "`e9`");
    assert_error(GraphWalker::from_json("{\n\"cases\": []}"), "line 2: this is not a GraphWalker model");
    assert_error(graph(&["a go b | 1 / n"]).size(), "the guard `1 / n` of `go` fails: division by zero");
    assert_error(changed(|model| model["vertices"][0]["guard"] = json!("true")), "`guard` is unknown here");
    assert_error(GraphWalker::from_json(r#"{"models": [{"name": "a", "name": "b"}]}"#), "duplicate field `name`");
    assert_error(graph(&["a go a |   | n = 'x' + n + n"]).size(), "the joined text is over the limit");
    assert_error(graph(&["a go b | m > 0"]).size(), "`m` is read before it has a value");
}
