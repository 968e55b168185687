//! Runs the program.

use std::process::Command;

use serde_json::Value;

fn run(arguments: &[&str]) -> (Option<i32>, Value) {
    let output = Command::new(env!("CARGO_BIN_EXE_gmac-node")).arg("--json").args(arguments).output().unwrap();
    (output.status.code(), serde_json::from_slice(&output.stdout).unwrap())
}

#[test]
fn the_sound_node_passes_and_each_fault_is_caught_by_a_short_trace() {
    let (status, report) = run(&["--frames", "200"]);
    assert_eq!(status, Some(0), "{report:#}");
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(findings.len(), 15);
    for finding in findings {
        assert!(finding["message"].as_str().unwrap().matches(':').count() <= 16, "{finding}");
    }
}

#[test]
fn a_guard_time_one_tick_short_fails_at_the_first_message() {
    let (status, report) = run(&["--fault", "short-guard"]);
    assert_eq!((status, &report["trace"]), (Some(1), &serde_json::json!(["0:wake", "95:transmit(3,0)"])));
}
