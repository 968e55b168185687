//! `model-check suite`, and the other commands on nets and graphs.

use std::process::Command;

use serde_json::{Value, json};

const DOOR: &str = r#"{"models": [{"generator": "quick_random(edge_coverage(75))", "startElementId": "in",
    "vertices": [{"id": "a", "name": "v_Shut"}, {"id": "b", "name": "v_Open"}],
    "edges": [{"id": "in", "name": "e_Init", "targetVertexId": "a"},
        {"name": "e_Open", "sourceVertexId": "a", "targetVertexId": "b"},
        {"name": "e_Shut", "sourceVertexId": "b", "targetVertexId": "a"},
        {"name": "e_Melt", "sourceVertexId": "b", "targetVertexId": "b", "guard": "false"}]}]}"#;

const FOUNTAIN: &str =
    "<pnml><net id='n'><place id='basin'/><transition id='pour'/><arc source='pour' target='basin'/></net></pnml>";

/// Runs the program in a folder with some models, and gives its status, its JSON and what it wrote to `out.json`.
fn run(arguments: &str) -> (i32, Value, Value) {
    let folder = tempfile::tempdir().unwrap();
    let stuck = DOOR.replace(r#""b", "targetVertexId": "a""#, r#""b", "targetVertexId": "b""#);
    let switch = r#"digraph { __start0 -> off; off -> on [label="press / lit"]; on -> off [label="press / dark"]; }"#;
    for (name, text) in
        [("door.json", DOOR), ("stuck.json", &stuck), ("fountain.xml", FOUNTAIN), ("switch.dot", switch)]
    {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_model-check"));
    let output = command.args(arguments.split(' ')).arg("--json").current_dir(&folder).output().unwrap();
    let written = std::fs::read(folder.path().join("out.json")).map(|bytes| serde_json::from_slice(&bytes).unwrap());
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap(), written.unwrap_or_default())
}

#[test]
fn counts_are_printed_even_when_a_goal_is_missed() {
    let (status, result, written) = run("suite door.json --cover edges --out out.json");
    assert_eq!(
        (status, ["cases", "steps", "covered", "total"].map(|key| result[key].as_u64().unwrap())),
        (0, [1, 3, 3, 4])
    );
    assert_eq!(result["missed"][0]["name"], "e_Melt (v_Open -> v_Open)");
    assert_eq!(written["cases"][0]["steps"][1]["edge"], "e_Open");
}

#[test]
fn a_mealy_machines_steps_are_its_inputs() {
    for cover in ["edges", "complete"] {
        let (_, result, written) = run(&format!("suite switch.dot --cover {cover} --out out.json"));
        assert_eq!((&result["covered"], &written["cases"][0]["steps"][1]), (&json!(2), &json!("press")));
    }
}

#[test]
fn each_way_of_testing_passes_the_sound_door_and_fails_the_stuck_one() {
    for way in ["--steps 50", "--cover edges", "--generator"] {
        let status = |system| run(&format!("test door.json --simulate {system} {way}")).0;
        assert_eq!((status("door.json"), status("stuck.json")), (0, 1), "{way}");
    }
}

#[test]
fn a_run_counts_what_it_covered_and_not_what_was_planned() {
    let counts = |system| {
        let result = run(&format!("test door.json --simulate {system} --cover edges")).1;
        ["covered", "planned", "total"].map(|key| result[key].as_u64().unwrap())
    };
    assert_eq!((counts("door.json"), counts("stuck.json")), ([3, 3, 4], [2, 3, 4]));
}

#[test]
fn an_unbounded_net_has_no_counts_but_has_a_suite() {
    let (status, result, _) = run("info fountain.xml");
    assert!(status == 2 && result["error"].as_str().unwrap().contains("unbounded"), "{result}");
    assert_eq!(run("suite fountain.xml --cover nodes").1["covered"], 1);
}
