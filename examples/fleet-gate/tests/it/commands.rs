use fieldtest_sim::fleet::Fault;
use serde_json::json;

use crate::support::*;

fn bench(firmware: &str, run: u64, fault: impl Into<Option<Fault>>) -> String {
    log([board(firmware, 100).fault(fault)], run, 60)
}

#[test]
fn the_demonstration_passes_the_sound_device_and_fails_the_others() {
    let desk = Desk::new();
    let json = desk.expect("--html report.html", PASS);
    assert!(json["notes"][0].as_str().unwrap().contains("595,554 readings"), "{json:#}");
    assert!(json.to_string().contains("free_heap is") && json.to_string().contains("flash is filling"), "{json:#}");
    let html = desk.read("report.html");
    assert!(html.contains("<svg") && html.len() < 2_000_000);
}

#[test]
fn train_describes_its_clusters() {
    let json =
        Desk::new().write("fleet.csv", &fleet()).expect("train fleet.csv --out m.json --k 2 --metrics freeheap", PASS);
    assert_eq!((&json["readings"], &json["metrics"], &json["k"]), (&json!(2_400), &json!(["free_heap"]), &json!(2)));
    assert_eq!((&json["clusters"][1]["size"], &json["clusters"][1]["label"]), (&json!(600), &json!("good")));
    assert!((218_000.0..221_000.0).contains(&json["clusters"][1]["centroid"][0].as_f64().unwrap()));
    assert_eq!(json["firmwares"], json!({ "hub": [0, 600], "plug": [1_800, 0] }));
}

#[test]
fn judge_runs_the_model_and_the_checks_together() {
    let desk = Desk::trained_on(&fleet());
    desk.write("bench.csv", &bench("plug", 0, None)).expect("judge model.json bench.csv", PASS);
    for (fault, words) in [
        (Fault::ShortOfMemory { bytes: 9_000.0 }, "free_heap is"),
        (Fault::WatchdogStalls { factor: 10.0 }, "max_loop_wdt_cnt is"),
        (Fault::Leak { bytes_per_reading: 20.0 }, "a memory leak"),
        (Fault::BootLoop { readings_per_boot: 10 }, "a boot loop"),
        (Fault::Dropouts { periods: 20 }, "silent for"),
    ] {
        desk.write("bench.csv", &bench("plug", 0, fault)).expect_saying("judge model.json bench.csv", FAIL, words);
    }
}

#[test]
fn judge_writes_reports_with_the_failing_metric() {
    let desk = Desk::trained_on(&fleet());
    desk.write("bench.csv", &bench("plug", 0, Fault::ShortOfMemory { bytes: 8_000.0 }));
    desk.expect("judge model.json bench.csv --html out.html --junit out.xml", FAIL);
    assert!(desk.read("out.html").contains("device 000064: free_heap"));
    assert!(desk.read("out.xml").contains("<failure"));
    desk.expect("judge model.json bench.csv --allow freeheap=8kB", PASS);
    desk.expect_saying("judge model.json bench.csv --allow free_heap=8V", ERROR, "`8V` is not an amount of free_heap");
}

#[test]
fn a_new_version_is_held_to_the_line_that_it_replaces() {
    let desk = Desk::trained_on(&fleet());
    desk.write("bench.csv", &bench("hub-2.0", 0, None)).expect("judge model.json bench.csv", PASS);
    desk.expect_saying("judge model.json bench.csv --like hub", FAIL, "free_heap");
    desk.expect_saying("judge model.json bench.csv --like hob", ERROR, "hub, plug");
}

#[test]
fn labels_are_saved_and_survive_retraining() {
    let sick = |seed| board("plug", seed).fault(Fault::ShortOfMemory { bytes: 20_000.0 });
    let desk = Desk::new();
    desk.write("fleet.csv", &log((0..6).map(|seed| board("plug", seed)).chain([sick(6), sick(7)]), 0, 120));
    desk.write("bench.csv", &log([sick(6)], 1, 60));
    let train = "train fleet.csv --out model.json --metrics freeheap";
    assert_eq!(desk.expect(train, PASS)["clusters"][1]["suggested"]["label"], "bad");
    desk.expect("judge model.json bench.csv", PASS);

    desk.expect("label model.json --accept-suggestions", PASS);
    desk.expect("judge model.json bench.csv", FAIL);
    assert_eq!(desk.expect(train, PASS)["clusters"][1]["label"], "bad");
    assert_eq!(desk.expect("label model.json --good 1 --accept-suggestions", PASS)["clusters"][1]["label"], "good");
    desk.expect_saying("label model.json --bad 7", ERROR, "no cluster `7`");
}

#[test]
fn score_keeps_the_rows_of_interleaved_devices_in_order() {
    let desk = Desk::trained_on(&fleet());
    let (sound, short) =
        (bench("plug", 0, None), log([board("hub", 101).fault(Fault::ShortOfMemory { bytes: 50_000.0 })], 0, 60));
    let rows = sound.lines().zip(short.lines()).skip(1).flat_map(|(a, b)| [a, b]);
    let json =
        desk.write("both.csv", &csv(sound.lines().next().unwrap(), rows)).expect("score model.json both.csv", PASS);
    assert_eq!(json["anomalous"], json!((0..120).map(|row| row % 2 == 1).collect::<Vec<_>>()));
    assert_eq!([&json["cluster"], &json["score"]].map(|column| column.as_array().unwrap().len()), [120, 120]);
}

#[test]
fn compare_pairs_a_board_with_its_last_release() {
    let desk = Desk::new();
    desk.write("release.csv", &bench("plug", 0, None)).write("same.csv", &bench("plug", 1, None));
    desk.write("heavier.csv", &bench("plug", 1, Fault::ShortOfMemory { bytes: 2_000.0 }));
    desk.expect("compare release.csv same.csv", PASS);
    desk.expect_saying("compare release.csv heavier.csv", FAIL, "free_heap at its ceiling");
    desk.expect("compare release.csv heavier.csv --allow free_heap=2kB", PASS);
}

#[test]
fn evaluate_prints_the_five_steps() {
    let desk = Desk::trained_on(&fleet());
    desk.write("plan.toml", include_str!("../../smart-home.toml"));
    desk.write(
        "week.csv",
        &log([board("hub", 6), board("plug", 1).fault(Fault::Leak { bytes_per_reading: 50.0 })], 1, 120),
    );
    let json = desk.expect("evaluate plan.toml model.json week.csv --intervals intervals.toml", FAIL);
    assert_eq!(json["findings"][0]["requirements"], json!(["PE-1"]));
    assert_eq!(json["intervals"], json!({ "000001": "10s", "000006": "1m" }));

    assert!(desk.read("intervals.toml").contains("000006 = \"1m\""));
    desk.expect("label model.json --config intervals.toml", PASS);

    let text =
        String::from_utf8(desk.command("evaluate plan.toml model.json week.csv").output().unwrap().stdout).unwrap();
    for heading in ["1. Business drivers", "2. Requirements", "3. Engineering view", "4. Results", "5. Recommendations"]
    {
        assert!(text.contains(heading), "{text}");
    }
}

#[test]
fn bad_input_is_an_error_or_inconclusive() {
    let desk = Desk::trained_on(&fleet());
    desk.write("empty.csv", "device,freeheap\n").expect("train empty.csv --out m.json", ERROR);
    assert_ne!(desk.run("judge model.json empty.csv").0, PASS);
    desk.write("same.csv", &csv("freeheap", ["40000"; 80]));
    desk.expect_saying("train same.csv --out m.json --k 2", ERROR, "2 distinct readings");
    desk.expect_saying("judge model.json same.csv", INCONCLUSIVE, "too few to judge");
    desk.expect_saying("score model.json same.csv", ERROR, "no metric");
    desk.write("half.json", &desk.read("model.json")[..500]).expect_saying(
        "judge half.json fleet.csv",
        ERROR,
        "half.json:1",
    );
}

#[test]
fn the_bench_jobs_commands_get_as_far_as_their_files() {
    let job = include_str!("../../samples/bench-job.yml");
    let commands: Vec<_> = job.split("\n      - ").filter_map(|step| Some(step.split_once("fleet-gate ")?.1)).collect();
    assert_eq!(commands.len(), 2);
    commands.iter().for_each(|command| Desk::new().expect_saying(command, ERROR, "ci/"));
}
