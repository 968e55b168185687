use fieldtest_sim::fleet::Fault;
use fieldtest_status::ndarray::Array2;
use fieldtest_status::{Checks, Report, Schema, Table, Timestamp, Verdict};
use proptest::prelude::*;

use crate::boards::{board, checks_with, log};

/// A table whose row `n` is `row(n)`: the time, then each of the metrics.
fn table<const N: usize>(metrics: [&str; N], rows: u32, row: impl Fn(f64) -> (f64, [f64; N])) -> Table {
    let (times, values): (Vec<_>, Vec<_>) = (0..rows).map(|n| row(n.into())).unzip();
    let metrics = metrics.map(|name| Schema::default().metric(name)).into();
    Table::builder(metrics, Array2::from(values)).times(times).build().unwrap()
}

fn judge(table: &Table) -> Report {
    Checks::default().judge(table)
}

#[track_caller]
fn assert_fails(report: &Report, check: &str, words: &str) {
    let said =
        report.findings.iter().any(|f| f.verdict == Verdict::Fail && f.check == check && f.message.contains(words));
    assert!(said, "{report}");
}

#[test]
fn sound_boards_pass_in_short_and_long_logs() {
    judge(&log((0..200).map(|seed| board("plug", seed)), 0, 60)).assert_pass();
    judge(&log((0..10).map(|seed| board("plug", seed)), 1, 2_000)).assert_pass();
}

#[test]
fn each_fault_fails_its_own_check() {
    for (fault, check, words) in [
        (Fault::Leak { bytes_per_reading: 50.0 }, "leak", "free_heap falls steadily, by 50"),
        (Fault::FillingFlash { bytes_per_reading: 500.0 }, "filling", "fs_used grows steadily"),
        (Fault::BootLoop { readings_per_boot: 8 }, "reboots", "a boot loop: 7 reboots"),
        (Fault::BootLoop { readings_per_boot: 1 }, "reboots", "a boot loop: 5"),
        (Fault::Dropouts { periods: 30 }, "silence", "silent for 5m"),
        (Fault::Overheating { degrees: 80.0 }, "limits", "temperature is over its hard limit of 105 °C"),
    ] {
        let report = judge(&log([board("plug", 3).fault(fault)], 0, 60));
        assert_fails(&report, check, words);
        assert!(checks_with(&report, Verdict::Fail).iter().all(|failed| *failed == check), "{report}");
    }
}

#[test]
fn a_leak_says_how_long_is_left() {
    let report = judge(&table(["free_heap"], 61, |n| (10.0 * n, [42_000.0 - 100.0 * n])));
    assert_fails(&report, "leak", "runs out in 1h");
    let report = judge(&table(["fs_used", "fs_total"], 61, |n| (10.0 * n, [280_000.0 + 1_000.0 * n, 700_000.0])));
    assert_fails(&report, "filling", "is full in 1h");
}

#[test]
fn a_leak_is_followed_within_each_boot_and_when_it_starts_late() {
    let sawtooth =
        table(["uptime", "free_heap"], 90, |n| (10.0 * n, [10.0 * (n % 30.0) + 5.0, 40_000.0 - 100.0 * (n % 30.0)]));
    assert_eq!(checks_with(&Checks::default().allow_reboots(2).judge(&sawtooth), Verdict::Fail), ["leak"]);
    assert_fails(
        &judge(&table(["free_heap"], 3_000, |n| (n, [40_000.0 - 50.0 * (n - 2_930.0).max(0.0)]))),
        "leak",
        "by 50 B",
    );
}

#[test]
fn one_allocation_or_a_cache_that_fills_is_no_leak() {
    for at in [5.0, 20.0, 30.0, 40.0, 55.0] {
        judge(&table(["free_heap"], 60, |n| (n, [if n < at { 40_000.0 } else { 34_000.0 }]))).assert_pass();
    }
    judge(&table(["free_heap"], 60, |n| (n, [34_000.0 + 6_000.0 * (-n / 6.0).exp()]))).assert_pass();
}

#[test]
fn a_trend_that_would_take_years_is_only_noted() {
    let report = judge(&table(["free_heap"], 100, |n| (7_200.0 * n, [220_000.0 - 15.0 * n])));
    report.assert_pass();
    assert!(report.notes[0].contains("falls steadily"), "{report}");
}

#[test]
fn a_wrapping_uptime_is_no_reboot_but_a_rising_one_can_be() {
    let wrapping = table(["uptime"], 60, |n| (10.0 * n, [(4_294_700.0 + 10.0 * n) % 4_294_967.296]));
    judge(&wrapping).assert_pass();
    judge(&Table::new(wrapping.metrics().to_vec(), wrapping.values().to_owned()).unwrap()).assert_pass();

    let rising = table(["uptime"], 20, |n| (300.0 * n, [if n == 0.0 { 20.0 } else { 300.0 * n - 200.0 }]));
    assert_fails(&judge(&rising), "reboots", "a reboot before reading 2");
}

#[test]
fn a_sleeping_device_may_boot_at_each_wake() {
    let sleeper = table(["uptime", "free_heap"], 30, |n| (600.0 * n, [3.0 + n % 2.0, 40_000.0]));
    assert_eq!(judge(&sleeper).verdict(), Verdict::Fail);
    Checks::default().sleeping().judge(&sleeper).assert_pass();
}

#[test]
fn a_gap_under_weak_wifi_is_not_blamed_on_the_firmware() {
    let with_gap = |rssi: f64| table(["rssi"], 60, |n| (n + if n > 30.0 { 100.0 } else { 0.0 }, [rssi - n % 3.0]));
    assert_eq!(judge(&with_gap(-60.0)).verdict(), Verdict::Fail);
    let weak = judge(&with_gap(-90.0));
    assert_eq!(weak.verdict(), Verdict::Inconclusive);
    assert!(weak.notes[0].contains("surroundings"), "{weak}");
}

#[test]
fn silence_after_the_last_reading_counts_if_the_end_is_known() {
    let readings = table(["free_heap"], 60, |n| (10.0 * n, [40_000.0]));
    let until = |second| Checks::default().until(Timestamp::from_second(second).unwrap());
    until(620).judge(&readings).assert_pass();
    assert_fails(&until(1_190).judge(&readings), "silence", "silent for 10m after reading 60");
}

/// Devices that report every 10 s for an hour, each but for one span of minutes.
fn silent_for(spans: &[std::ops::Range<u32>]) -> Table {
    let heard = |(device, span): (u32, &std::ops::Range<u32>)| {
        let times = (0..360).map(move |n| 10 * n + device).filter(|time| !span.contains(&(time / 60)));
        times.map(|time| format!("d{device},{},40000\n", 1_700_000_000 + time)).collect::<String>()
    };
    let rows: String = (0..).zip(spans).map(heard).collect();
    Table::parse("log", format!("device,time,free_heap\n{rows}"), &Schema::default()).unwrap()
}

#[test]
fn a_gap_that_every_device_shares_is_the_collectors() {
    let verdicts = |spans| -> Vec<_> {
        Checks::default().judge_each(&silent_for(spans)).iter().map(|(_, report)| report.verdict()).collect()
    };
    assert_eq!(verdicts(&[10..30, 10..30]), [Verdict::Pass; 2]);
    assert_eq!(verdicts(&[10..30, 10..30, 10..40]), [Verdict::Pass, Verdict::Pass, Verdict::Fail]);
    assert_eq!(verdicts(&[10..30, 10..30, 0..0]), [Verdict::Fail, Verdict::Fail, Verdict::Pass]);
    assert!(judge(&silent_for(&[10..30, 10..30])).notes[0].ends_with("a gap in the recording"));
    assert_eq!(Checks::default().live().judge(&silent_for(&[10..30, 10..30])).verdict(), Verdict::Fail);
}

#[test]
fn a_count_of_messages_that_ran_on_excuses_a_gap_and_an_uptime_does_not() {
    let sent = |n: f64| if n > 30.0 { n + 100.0 } else { n };
    judge(&table(["packets"], 60, |n| (sent(n), [sent(n)]))).assert_pass();
    assert_fails(&judge(&table(["packets"], 60, |n| (sent(n), [n]))), "silence", "silent for 1m 41s");
    assert_fails(&judge(&table(["uptime"], 60, |n| (sent(n), [sent(n)]))), "silence", "silent for 1m 41s");
}

#[test]
fn days_with_nothing_recorded_are_no_evidence_either_way() {
    let two_recordings = table(["free_heap"], 60, |n| (n + if n > 30.0 { 250_000.0 } else { 0.0 }, [40_000.0]));
    assert_eq!(checks_with(&judge(&two_recordings), Verdict::Inconclusive), ["silence"]);
    assert_fails(&Checks::default().live().judge(&two_recordings), "silence", "silent for 2days");
}

#[test]
fn metrics_sent_in_bursts_leave_no_gaps() {
    let one_each = |n: f64| if n % 2.0 == 0.0 { [40_000.0, f64::NAN] } else { [f64::NAN, -60.0 - n % 3.0] };
    judge(&table(["free_heap", "rssi"], 120, |n| (60.0 * (n / 2.0).floor() + 0.01 * (n % 2.0), one_each(n))))
        .assert_pass();
}

#[test]
fn a_metric_is_stuck_only_if_it_never_moves() {
    assert_fails(&judge(&table(["temperature"], 300, |n| (n, [53.33]))), "stuck", "stuck at 53.33 °C");
    judge(&table(["temperature"], 300, |n| (n, [if n == 9.0 { 53.89 } else { 53.33 }]))).assert_pass();
    let frozen = table(["free_heap", "temperature", "rssi"], 60, |n| (n, [220_000.0, 50.0, -70.0]));
    assert_fails(&judge(&frozen), "stuck", "the same in every metric");
    let idle = judge(&table(["free_heap", "fs_used", "cpu_load"], 60, |n| (n, [220_000.0, 4096.0, 5.0])));
    assert!(idle.findings.iter().all(|finding| finding.check != "stuck"), "{idle}");
}

#[test]
fn one_reading_repeated_is_no_evidence() {
    let report = judge(&table(["free_heap"], 60, |_| (1.7e9, [40_000.0])));
    assert_eq!(report.verdict(), Verdict::Inconclusive, "{report}");
}

#[test]
fn with_nothing_to_check_the_verdict_is_inconclusive() {
    let report = judge(&Table::new(vec!["flow".into()], Array2::zeros((60, 1))).unwrap());
    assert_eq!((report.verdict(), report.not_run.len()), (Verdict::Inconclusive, 6));
}

proptest! {
    #![proptest_config(crate::seeded(32))]

    #[test]
    fn the_order_of_timed_rows_does_not_matter(seed in 0..1_000_u64, rows in Just((0..60).collect::<Vec<usize>>()).prop_shuffle()) {
        let leaking = log([board("plug", seed).fault(Fault::Leak { bytes_per_reading: 30.0 })], 0, 60);
        prop_assert_eq!(judge(&leaking.select_rows(&rows)), judge(&leaking));
    }
}
