use std::time::Duration;

use fieldtest_mqtt::{Broker, Mosquitto};
use fieldtest_sim::tracker::{Board, Fault};
use serde_json::{Value, json};

use crate::solar_tracker;

/// The exit status and the JSON object, from a run in a folder of its own.
fn run(arguments: &[&str]) -> (i32, Value) {
    let folder = tempfile::tempdir().unwrap();
    let output = solar_tracker(&["--json"]).args(arguments).current_dir(&folder).output().unwrap();
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

fn first_message(result: &Value) -> &str {
    result["findings"][0]["message"].as_str().unwrap()
}

#[test]
fn the_demonstration_catches_every_fault_and_uniform_values_do_not() {
    let folder = tempfile::tempdir().unwrap();
    let [html, junit] = ["report.html", "report.xml"].map(|name| folder.path().join(name).display().to_string());
    let (status, result) = run(&["--seeds", "1", "--html", &html, "--junit", &junit]);
    assert_eq!((status, &result["verdict"]), (0, &json!("pass")), "{result}");
    let caught = |key: &str| {
        result[key].as_array().unwrap().iter().map(|class| class["faults_caught"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(caught("coverage"), [7, 7, 7, 8]);
    assert!(caught("uniform_coverage").iter().sum::<u64>() < 20);

    let smallest = |name: &str| {
        &result["faults"].as_array().unwrap().iter().find(|fault| fault["name"] == name).unwrap()["smallest_input"]
    };
    assert_eq!(
        smallest("dead-band-inclusive")
            .as_str()
            .unwrap()
            .split('.')
            .map(|value| value.parse::<u32>().unwrap())
            .sum::<u32>(),
        100
    );
    assert_eq!(smallest("upper-switch-ignored"), "0.0.0.102 ×9");
    assert!(std::fs::read_to_string(html).unwrap().contains("five-digit-overflow"));
    assert!(std::fs::read_to_string(junit).unwrap().contains(r#"failures="0""#));
}

#[test]
fn too_few_injections_fail_the_demonstration() {
    let (status, result) = run(&["--seeds", "1", "--injections", "1"]);
    assert_eq!(status, 1);
    assert!(first_message(&result).contains("should get"), "{result}");
}

#[test]
fn the_papers_two_cases_hold() {
    let (status, result) = run(&["send", "783.903.800.790", "800.790.900.903", "1024.0.0.0", "--timeout", "30s"]);
    let answer = |accepted, across, up| json!({ "accepted": accepted, "across": across, "up": up });
    assert_eq!(result["answers"], json!([answer(true, 20, 0), answer(true, 0, 5), answer(false, 0, 0)]));
    assert_eq!(status, 0);
}

#[test]
fn no_way_of_typing_a_frame_fails_the_sound_tracker() {
    let frames = [" 1.2.3.4 ", "+1.2.3.4", "0001.2.3.4", "-0.2.3.4", "1.2.3.4.", "1,2,3,4", "1. 2.3.4", "", "١.2.3.4"];
    let (status, result) = run(&[&["send", "--timeout", "30s", "--"][..], &frames].concat());
    assert_eq!((status, result["answers"].as_array().unwrap().len()), (0, frames.len()), "{result}");
}

#[test]
fn a_sound_tracker_follows_the_sun_and_one_that_cannot_tilt_loses_it() {
    let worst = |result: &Value| {
        result["day"].as_array().unwrap().iter().filter_map(|moment| moment["error"].as_f64()).fold(0.0, f64::max)
    };
    let (status, sound) = run(&["day", "--timeout", "30s"]);
    assert!(status == 0 && (1.0..10.0).contains(&worst(&sound)), "{status} {}", worst(&sound));
    let (status, faulty) = run(&["day", "--fault", "pin-number-compared", "--timeout", "30s"]);
    assert!(status == 1 && worst(&faulty) > 40.0);
}

#[tokio::test]
async fn a_board_that_hangs_fails_with_its_input_which_is_saved() {
    let broker = Broker::start().unwrap();
    let _board = Board::start(&broker.options(), "7344478", Some(Fault::HangsOnEmptyField)).await.unwrap();
    let folder = tempfile::tempdir().unwrap();
    let arguments = ["--broker", &broker.url(), "--device", "7344478", "--timeout", "1s"];
    let output = solar_tracker(&arguments).current_dir(&folder).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(text.contains("answers in time (communication) is broken after `") && text.contains("within 1s"), "{text}");
    assert!(std::fs::read_to_string(folder.path().join("solar-tracker-regressions.json")).unwrap().contains(r#""""#));
}

#[tokio::test]
async fn a_board_that_is_not_there_fails_whatever_it_left_retained() {
    let broker = Broker::start().unwrap();
    let connection = fieldtest_mqtt::Connection::open(&broker.options()).await.unwrap();
    connection.send(fieldtest_mqtt::Message::new("From-1", "ready.1.0.0.0.0").retained()).await.unwrap();
    let (status, result) = run(&["--broker", &broker.url(), "--device", "1", "--timeout", "100ms"]);
    assert_eq!((status, &result["injections"]), (1, &json!(1)));
    assert!(first_message(&result).contains(result["smallest_input"][0].as_str().unwrap()));
}

#[tokio::test]
async fn the_papers_own_board_is_inconclusive() {
    let broker = Broker::start().unwrap();
    let _board = Board::start_publishing(&broker.options(), "1", Duration::from_millis(50)).await.unwrap();
    let (status, result) = run(&["--broker", &broker.url(), "--device", "1", "--timeout", "1s"]);
    assert_eq!(status, 3, "{result}");
    let findings = result["findings"].as_array().unwrap();
    let passed: Vec<_> =
        findings.iter().filter(|finding| finding["verdict"] == "pass").map(|finding| &finding["check"]).collect();
    assert_eq!(passed, ["publishes four values in range"]);
}

#[test]
fn a_broker_that_is_not_there_is_an_error_that_names_it() {
    let address = Broker::start().unwrap().addr().to_string();
    let (status, result) = run(&["--broker", &format!("mqtt://{address}"), "--device", "1"]);
    assert!(status == 2 && result["error"].as_str().unwrap().contains(&address), "{result}");
}

#[tokio::test]
#[ignore = "needs mosquitto"]
async fn boards_get_their_verdicts_through_mosquitto() {
    let mosquitto = Mosquitto::start().unwrap();
    let options = fieldtest_mqtt::Options::new(&mosquitto.url()).unwrap();
    for (id, fault, status) in [("sound", None, 0), ("faulty", Some(Fault::Accepts1024), 1)] {
        let _board = Board::start(&options, id, fault).await.unwrap();
        assert_eq!(run(&["--broker", &mosquitto.url(), "--device", id]).0, status, "{id}");
    }
}
