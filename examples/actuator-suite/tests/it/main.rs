//! The program, as a user runs it.

use std::process::Command;

use serde_json::{Value, json};

fn run(arguments: &[&str]) -> (Option<i32>, Value) {
    let output = Command::new(env!("CARGO_BIN_EXE_actuator-suite")).args(arguments).arg("--json").output().unwrap();
    (output.status.code(), serde_json::from_slice(&output.stdout).unwrap())
}

#[test]
fn each_fault_breaks_its_own_requirement_on_both_protocols() {
    let (status, result) = run(&[]);
    assert_eq!(status, Some(0), "{result:#}");
    let broken: Vec<_> =
        result["findings"].as_array().unwrap().iter().map(|finding| finding["requirements"].clone()).collect();
    let sound_sticking_overshooting_slow_misscaled =
        [Value::Null, json!(["ACT-6"]), json!(["ACT-5"]), json!(["ACT-3"]), json!(["ACT-4"])];
    assert_eq!(broken, sound_sticking_overshooting_slow_misscaled.map(|ids| [ids.clone(), ids]).concat());
}

#[test]
fn other_requirements_are_reviewed_and_their_suite_is_saved() {
    let folder = tempfile::tempdir().unwrap();
    let [model, suite] = ["model.toml", "suite.json"].map(|name| folder.path().join(name).display().to_string());
    let sound = std::fs::read_to_string("model/actuator.toml").unwrap();
    std::fs::write(&model, sound.replace(r#"from = "open""#, r#"from = "opened""#)).unwrap();
    let (status, result) = run(&[&model, "--out", &suite]);
    assert_eq!((status, &result["findings"][0]["requirements"]), (Some(1), &json!(["ACT-7"])));
    assert_eq!((&result["covered"], &result["total"]), (&json!(7), &json!(8)));
    assert!(fieldtest_adapter::Suite::load(&suite).is_ok());
}
