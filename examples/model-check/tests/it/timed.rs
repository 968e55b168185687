//! The commands on a timed model.

use serde_json::json;
use tempfile::TempDir;

use super::run;

/// The cook hears nothing for six seconds, so the earliest whistles are legal but outside the environment.
const KETTLE: &str = "chan on, whistle;
process Kettle() {
    clock x;
    state cold, heating { x <= 10 };
    init cold;
    trans cold -> heating { sync on?; assign x = 0; }, heating -> cold { guard x >= 5; sync whistle!; };
}
process Cook() {
    clock y;
    state s;
    init s;
    trans s -> s { sync on!; assign y = 0; }, s -> s { guard y >= 6; sync whistle?; };
}
system Kettle, Cook;";

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("kettle.xta", KETTLE),
        ("slow.xta", &KETTLE.replace("<= 10", "<= 12")),
        ("quick.xta", &KETTLE.replace(">= 5", ">= 1")),
        ("kettle.trn", "input on(); output whistle(); precision 1000000;"),
    ] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

#[test]
fn a_timed_model_is_counted_queried_and_covered() {
    let folder = folder();
    assert_eq!(run(&folder, "info kettle.xta", None).1["states"], 2);
    let late = Some("E<> Kettle.heating && Kettle.x > 10");
    assert_eq!((run(&folder, "query kettle.xta", late).0, run(&folder, "query slow.xta", late).0), (1, 0));
    assert_eq!(run(&folder, "suite kettle.xta --cover edges", None).1["covered"], 2);
}

#[test]
fn a_slow_or_quick_device_fails_and_its_trace_is_judged_again() {
    let folder = folder();
    assert_eq!(run(&folder, "test kettle.xta --simulate kettle.xta", None).0, 0);
    assert_eq!(run(&folder, "test kettle.xta --simulate quick.xta", None).0, 1);
    assert_eq!(run(&folder, "test kettle.xta --simulate slow.xta --save run.json", None).0, 1);
    assert_eq!(run(&folder, "replay kettle.xta run.json", None).0, 1);

    let trace = Some("1:on 11.5:whistle 20:end");
    let (status, report) = run(&folder, "replay kettle.xta", trace);
    assert_eq!((status, &report["trace"]), (1, &json!(["1:on", "11.5:whistle"])));
    assert_eq!(run(&folder, "replay slow.xta --interface kettle.trn", trace).0, 0);
    assert_eq!(run(&folder, "replay slow.xta", trace).0, 2, "there is no slow.trn");
}
