use std::time::Duration;

use fieldtest_sim::fleet::Fault;
use fieldtest_status::{Checks, Evaluation, Recommendations, Report, Table, Verdict};

use crate::boards::{board, checks_with, log};

const PLAN: &str = r#"
title = "Smart home"
drivers = ["Sell to more homes"]
engineering = "Boards are polled over MQTT."

[[requirements]]
id = "PE-1"
characteristic = "Performance efficiency"
text = "No firmware leaks"
checks = ["leak"]

[[requirements]]
id = "RE-1"
characteristic = "reliability"
text = "No device reboots"
checks = ["reboots"]
"#;

fn judged_fleet(fault: Fault) -> (Table, Vec<(String, Report)>) {
    let fleet = log([board("plug", 1), board("plug", 2), board("dimmer", 3).fault(fault)], 0, 300);
    let results =
        fleet.by_device().into_iter().map(|(id, readings)| (id, Checks::default().judge(&readings))).collect();
    (fleet, results)
}

#[test]
fn results_stand_under_their_requirements() {
    let (fleet, results) = judged_fleet(Fault::Leak { bytes_per_reading: 50.0 });
    let report = Evaluation::from_toml(PLAN).unwrap().report(&fleet, &results);
    assert_eq!(
        (checks_with(&report, Verdict::Fail), checks_with(&report, Verdict::Pass)),
        (vec!["PE-1"], vec!["RE-1"])
    );
    assert!(report.findings[0].details[0].contains("board-3"), "{report}");
}

#[test]
fn neither_an_uncovered_failure_nor_an_untested_requirement_passes() {
    let (fleet, results) = judged_fleet(Fault::Dropouts { periods: 30 });
    let report = Evaluation::from_toml(&PLAN.replace("\"reboots\"", "\"reboot\"")).unwrap().report(&fleet, &results);
    assert_eq!(
        (checks_with(&report, Verdict::Fail), checks_with(&report, Verdict::Inconclusive)),
        (vec!["other"], vec!["RE-1"])
    );
    assert!(report.to_string().contains("the closest is `reboots`"), "{report}");
}

#[test]
fn recommendations_come_from_the_sound_devices() {
    let (fleet, results) = judged_fleet(Fault::Leak { bytes_per_reading: 50.0 });
    let advice = Recommendations::of(&fleet, &results);
    let heap = advice.ranges.iter().find(|range| range.metric.name == "free_heap").unwrap();
    assert!(heap.low > 30_000.0 && heap.high < 41_000.0, "{heap:?}");
    assert!(advice.firmwares[0].firmware == "dimmer" && advice.firmwares[0].concerns.contains("leak"));
    let [often, seldom] = [10, 60].map(Duration::from_secs);
    assert_eq!(advice.intervals().collect::<Vec<_>>(), [("board-3", often), ("board-1", seldom), ("board-2", seldom)]);
}

#[test]
fn a_faulty_plan_is_refused_with_its_line() {
    for (from, to, expected) in [
        ("reliability", "sturdiness", "line 14:18: `sturdiness` is not in ISO 25010"),
        ("RE-1", "PE-1", "line 13:6: two requirements"),
        ("drivers", "driver", "line 3:1: unknown field `driver`"),
    ] {
        let error = Evaluation::from_toml(&PLAN.replace(from, to)).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}
