//! The program, run as a user runs it.

mod limits;

use std::process::Command;

use fieldtest_mqtt::{Broker, Connection, Mosquitto, QoS};
use fieldtest_sim::faulty_broker::{Fault, FaultyBroker};
use serde_json::Value;

fn run(arguments: &[&str]) -> (Option<i32>, Value) {
    let output = Command::new(env!("CARGO_BIN_EXE_broker-conformance")).arg("--json").args(arguments).output().unwrap();
    (output.status.code(), serde_json::from_slice(&output.stdout).unwrap())
}

#[test]
fn the_demonstration_passes_the_sound_broker_and_fails_the_faulty_ones() {
    let (status, report) = run(&["--steps", "400"]);
    assert_eq!((status, report["findings"].as_array().unwrap().len()), (Some(0), 5), "{report:#}");
}

#[tokio::test]
async fn a_dropped_retained_message_has_a_short_trace_that_replays_and_leaves_nothing() {
    let (broker, folder) = (Broker::start().unwrap(), tempfile::tempdir().unwrap());
    let faulty = FaultyBroker::start(broker.addr(), Fault::DropsRetained).unwrap();
    let saved = folder.path().join("run.json").display().to_string();

    let (status, report) = run(&["--broker", &faulty.url(), "--save", &saved]);
    let trace = report["trace"].as_array().unwrap();
    assert!(status == Some(1) && trace.len() < 8 && trace[trace.len() - 1] == "delta", "{report:#}");
    assert_eq!(run(&["--broker", &broker.url(), "--replay", &saved]).0, Some(0));

    // A retained message would come before the marker.
    let mut looker = Connection::open(&broker.options()).await.unwrap();
    looker.subscribe("fieldtest/#", QoS::AtLeastOnce).await.unwrap();
    looker.publish("fieldtest/marker", "end").await.unwrap();
    assert_eq!(looker.recv(std::time::Duration::from_secs(60)).await.unwrap().unwrap().topic, "fieldtest/marker");
}

#[test]
#[ignore = "needs mosquitto"]
fn mosquitto_passes() {
    let mosquitto = Mosquitto::start().unwrap();
    let (status, report) = run(&["--broker", &mosquitto.url(), "--steps", "1000", "--timeout", "2s"]);
    assert_eq!(status, Some(0), "{report:#}");
}
