//! The command line, on a simulated actuator.

mod limits;

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use fieldtest_sim::actuator::{Actuator, Fault, MODBUS_MAP, OPCUA_MAP, Server};
use serde_json::{Value, json};
use tempfile::TempDir;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples");

/// A folder whose `map.toml` is a sample map that points at `server`.
fn folder_for(server: &Server) -> TempDir {
    let (map, url) = match server.url().starts_with("opc") {
        true => (OPCUA_MAP, "opc.tcp://127.0.0.1:4840"),
        false => (MODBUS_MAP, "modbus-tcp://127.0.0.1:5020"),
    };
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("map.toml"), map.replace(url, server.url()).replace("\"1s\"", "\"10s\""))
        .unwrap();
    folder
}

fn start(folder: &TempDir, arguments: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_signal-bridge"));
    command
        .current_dir(folder)
        .arg("--json")
        .args(arguments)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

fn finish(child: Child) -> (i32, Value) {
    let output = child.wait_with_output().unwrap();
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

fn run(folder: &TempDir, arguments: &[&str]) -> (i32, Value) {
    finish(start(folder, arguments))
}

fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !condition() {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[cfg(unix)]
fn signal(child: &Child, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap().success());
}

#[test]
fn the_demonstration_passes_the_sound_actuator_and_fails_each_faulty_one() {
    let (status, json) = run(&tempfile::tempdir().unwrap(), &[]);
    assert_eq!((status, json["findings"].as_array().unwrap().len()), (0, 15), "{json:#}");
    for reason in ["is 20 after", "is 49.5 after", "still on its way", "is 4.6 after"] {
        assert_eq!(json.to_string().matches(reason).count(), 3, "{reason}: {json:#}");
    }
}

#[test]
fn read_and_write_work_alike_on_both_protocols() {
    for serve in [Actuator::serve_modbus, Actuator::serve_opcua] {
        let server = serve(&Actuator::sound()).unwrap();
        let folder = folder_for(&server);
        assert_eq!(run(&folder, &["write", "map.toml", "target", "12.5"]), (0, json!({"value": 12.5})));
        assert_eq!(run(&folder, &["write", "map.toml", "target", "-1"]).0, 2);
        assert_eq!(run(&folder, &["read", "a=map.toml,b=map.toml", "b.target"]), (0, json!({"value": 12.5})));
        let (status, all) = run(&folder, &["read", "map.toml"]);
        assert_eq!(
            (status, &all["value"]),
            (0, &json!({"target": 12.5, "position": 0.0, "torque": 0.0, "enabled": false}))
        );
        assert_eq!(all["words"]["target"], if server.url().starts_with("opc") { Value::Null } else { json!([125]) });
        assert_eq!(folder.path().read_dir().unwrap().count(), 1, "nothing is left in the working directory");
    }
}

#[cfg(unix)]
#[test]
fn the_teardown_runs_on_ctrl_c_and_on_sigterm() {
    for name in ["INT", "TERM"] {
        let actuator = Actuator::faulty(Fault::Sticks);
        let server = actuator.serve_modbus().unwrap();
        let folder = folder_for(&server);
        let suite = std::fs::read_to_string(format!("{SAMPLES}/actuator.suite.json")).unwrap();
        std::fs::write(folder.path().join("suite.json"), suite.replace("\"5s\"", "\"1h\"")).unwrap();
        let child = start(&folder, &["run", "map.toml", "suite.json"]);
        wait_until(|| actuator.position() > 0.0);
        signal(&child, name);
        assert_eq!((finish(child).0, actuator.is_enabled()), (2, false));
    }
}

#[cfg(unix)]
#[test]
fn a_suite_runs_through_a_served_bridge() {
    let (server, broker) = (Actuator::sound().serve_opcua().unwrap(), fieldtest_mqtt::Broker::start().unwrap());
    let folder = folder_for(&server);
    let remote = include_str!("../../samples/actuator.bridge.toml").replace("mqtt://127.0.0.1:1883", &broker.url());
    for (file, timeout) in [("probe.toml", "200ms"), ("remote.toml", "20s")] {
        std::fs::write(folder.path().join(file), remote.replace("10s", timeout)).unwrap();
    }
    let bridge = start(&folder, &["serve", "map.toml", "--broker", &broker.url()]);
    wait_until(|| run(&folder, &["read", "probe.toml", "enabled"]).0 == 0);
    let (status, report) = run(&folder, &["run", "remote.toml", &format!("{SAMPLES}/actuator.suite.json")]);
    signal(&bridge, "INT");
    assert_eq!((status, &report["verdict"], finish(bridge).0), (0, &json!("pass"), 0), "{report}");
}

#[test]
fn import_lists_overlaps_above_the_map() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("list.csv"), "Tag,Ref,Type\nFlow,30001,float\nRaw,30002,word\n").unwrap();
    let columns =
        ["import", "list.csv", "--name", "Tag", "--address", "Ref", "--type", "Type", "--counting", "references"];
    let (status, json) = run(&folder, &columns);
    assert_eq!((status, &json["overlaps"]), (0, &json!([["flow", "raw"]])));
    assert!(json["map"].as_str().unwrap().contains("[signals.flow]\ninput = 0\ntype = \"f32\""));
}
