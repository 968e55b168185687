//! The program, run as a user runs it.

mod habits;
mod limits;
mod suite;
mod timed;

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_model-check");
const LOCK: &str = include_str!("../../models/lock.dot");

/// A folder with the lock's model, and that of a lock whose alarm is mute.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("lock.dot"), LOCK).unwrap();
    std::fs::write(folder.path().join("mute.dot"), LOCK.replace("/ alarm", "/ delta")).unwrap();
    folder
}

/// The exit status and the JSON object. `last` is an argument that may hold spaces.
fn run(folder: &TempDir, arguments: &str, last: Option<&str>) -> (i32, Value) {
    let output = Command::new(PROGRAM)
        .current_dir(folder)
        .arg("--json")
        .args(arguments.split_whitespace())
        .args(last)
        .output()
        .unwrap();
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

fn third_wrong_code_is_ignored() -> Value {
    json!(["?wrong_code", "!refused", "?wrong_code", "!refused", "?wrong_code", "delta"])
}

#[test]
fn the_demonstration_passes() {
    let (status, report) = run(&folder(), "", None);
    assert_eq!((status, &report["verdict"]), (0, &json!("pass")));
}

#[test]
fn models_are_counted_converted_and_compared() {
    let folder = folder();
    let (status, info) = run(&folder, "info lock.dot --html lock.html", None);
    assert_eq!((status, &info["states"], &info["transitions"]), (0, &json!(4), &json!(12)));
    assert!(std::fs::read_to_string(folder.path().join("lock.html")).unwrap().contains("two_wrong"));

    assert_eq!(run(&folder, "convert lock.dot lock.aut", None).0, 0);
    assert_eq!(run(&folder, "conforms lock.aut lock.dot --uioco", None).0, 0);
    let (status, report) = run(&folder, "conforms mute.dot lock.aut", None);
    assert_eq!((status, &report["trace"]), (1, &third_wrong_code_is_ignored()));
    assert_eq!(run(&folder, "info missing.aut", None).0, 2);
}

#[test]
fn a_failure_is_saved_replayed_and_judged() {
    let folder = folder();
    let (status, report) = run(&folder, "test lock.dot --simulate mute.dot --seed 3 --save run.json", None);
    assert_eq!((status, &report["trace"], &report["seed"]), (1, &third_wrong_code_is_ignored(), &json!(3)));
    assert_eq!(run(&folder, "test lock.dot --simulate mute.dot --replay run.json", None).0, 1);
    assert_eq!(run(&folder, "test lock.dot --simulate lock.dot --replay run.json", None).0, 0);
    assert_eq!(run(&folder, "replay mute.dot run.json", None).0, 0);
    assert_eq!(run(&folder, "replay lock.dot", Some("?right_code !refused")).0, 1);
    assert_eq!(run(&folder, "replay lock.dot", Some("?kick delta")).0, 3);
}

#[cfg(unix)]
#[test]
fn a_child_process_is_tested_and_learned() {
    let (folder, serve) = (folder(), format!("'{PROGRAM}' serve lock.dot"));
    let (status, report) = run(&folder, "test lock.dot --steps 200 --reset-timeout 60s --spawn", Some(&serve));
    assert_eq!((status, &report["steps"]), (0, &json!(200)));

    let learn =
        "learn close right_code wrong_code --tests 0 --extra-states 3 --out learned.dot --reset-timeout 60s --spawn";
    assert_eq!(run(&folder, learn, Some(&serve)).1["states"], 4);
    assert_eq!(run(&folder, "conforms learned.dot lock.dot", None).0, 0);
    assert_eq!(run(&folder, "test lock.dot --spawn", Some("exit 7")).0, 2);
}

#[test]
fn a_complete_suite_lists_inputs() {
    let folder = folder();
    let (status, counts) = run(&folder, "suite lock.dot --cover complete --extra-states 1 --out suite.json", None);
    let suite: Value = serde_json::from_slice(&std::fs::read(folder.path().join("suite.json")).unwrap()).unwrap();
    let steps = suite["cases"].as_array().unwrap().iter().flat_map(|case| case["steps"].as_array().unwrap());
    let inputs = steps.filter(|step| ["close", "right_code", "wrong_code"].contains(&step.as_str().unwrap())).count();
    assert_eq!((status, &counts["steps"], &counts["covered"]), (0, &json!(inputs), &json!(12)));
}

#[test]
#[ignore = "needs python3"]
fn the_python_lock_conforms() {
    let script = format!("python3 '{}'", Path::new(env!("CARGO_MANIFEST_DIR")).join("models/lock.py").display());
    let (status, report) =
        run(&folder(), "test lock.dot --timeout 10s --reset-timeout 60s --purpose !alarm --spawn", Some(&script));
    assert_eq!(status, 0, "{report:#}");
}
