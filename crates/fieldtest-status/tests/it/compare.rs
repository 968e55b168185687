use fieldtest_sim::fleet::Fault;
use fieldtest_status::{Comparison, Report, Table, Verdict};

use crate::boards::{board, checks_with, log};

fn compare(baseline: &Table, candidate: &Table) -> Report {
    Comparison::default().judge(baseline, candidate).unwrap()
}

fn boards(seeds: impl IntoIterator<Item = u64>, run: u64, loss: f64) -> Table {
    log(seeds.into_iter().map(|seed| board("plug", seed).fault(Fault::ShortOfMemory { bytes: loss })), run, 60)
}

#[test]
fn one_board_shows_a_loss_of_two_kilobytes() {
    let count = |loss, verdict| {
        (0..100).filter(|&seed| compare(&boards([seed], 0, 0.0), &boards([seed], 1, loss)).verdict() == verdict).count()
    };
    assert!(count(2_000.0, Verdict::Fail) >= 95);
    assert!(count(0.0, Verdict::Fail) <= 1);
    assert!(count(0.0, Verdict::Pass) >= 90);
}

#[test]
fn a_board_is_paired_with_its_own_run_in_a_fleet() {
    let report = compare(&boards(0..8, 0, 0.0), &boards([5], 1, 2_000.0));
    assert_eq!(report.verdict(), Verdict::Fail);
    assert!(report.to_string().contains("one board against its own run"), "{report}");
}

#[test]
fn two_sets_of_devices_are_compared_by_their_scatter() {
    compare(&boards(0..6, 0, 0.0), &boards(6..12, 0, 0.0)).assert_pass();
    let report = compare(&boards(0..6, 0, 0.0), &boards(6..12, 0, 3_000.0));
    assert!(checks_with(&report, Verdict::Fail).contains(&"free_heap"), "{report}");
    assert!(report.to_string().contains("6 against 6 other devices"), "{report}");
}

#[test]
fn a_gain_and_an_allowed_cost_pass() {
    let release = boards(0..5, 0, 0.0);
    compare(&release, &boards(0..5, 1, -9_000.0)).assert_pass();
    let verdict = |loss| {
        Comparison::default().allow("free_heap", 8_000.0).judge(&release, &boards(0..5, 1, loss)).unwrap().verdict()
    };
    assert_eq!([verdict(8_000.0), verdict(11_000.0)], [Verdict::Pass, Verdict::Fail]);

    let error = Comparison::default().allow("free_hep", 1.0).judge(&release, &release).unwrap_err();
    assert!(error.to_string().contains("`free_heap`"), "{error}");
}

#[test]
fn thin_evidence_is_inconclusive() {
    let release = boards([1], 0, 0.0);
    let no_heap = release.select_metrics(&["temperature"]).unwrap();
    for candidate in [release.select_rows(&[0, 1, 2]), release.select_rows(&[]), no_heap, boards([2], 0, 2_500.0)] {
        assert_eq!(compare(&release, &candidate).verdict(), Verdict::Inconclusive);
    }
}

#[test]
fn one_row_repeated_is_no_evidence() {
    let release = boards([1], 0, 0.0);
    let repeated = release.select_rows(&[7; 60]);
    let untimed = Table::new(repeated.metrics().to_vec(), repeated.values().to_owned()).unwrap();
    for (baseline, candidate) in [(&release, &repeated), (&repeated, &release), (&untimed, &untimed)] {
        assert!(checks_with(&compare(baseline, candidate), Verdict::Inconclusive).contains(&"readings"));
    }
}

#[test]
fn a_board_that_the_baseline_lacks_is_judged_too() {
    let with_stranger = |bytes| {
        let boards =
            (0..6).map(|seed| board("plug", seed)).chain([board("plug", 9).fault(Fault::ShortOfMemory { bytes })]);
        compare(&log((0..6).map(|seed| board("plug", seed)), 0, 60), &log(boards, 1, 60))
    };
    with_stranger(0.0).assert_pass();
    let report = with_stranger(20_000.0);
    assert!(report.verdict() == Verdict::Fail && report.to_string().contains("which the baseline lacks"), "{report}");
}

#[test]
fn a_boot_loop_fails_unless_the_baseline_had_it_or_it_is_allowed() {
    let looping = |run| log([board("plug", 1).fault(Fault::BootLoop { readings_per_boot: 15 })], run, 60);
    let fails = |report: Report| checks_with(&report, Verdict::Fail).contains(&"reboots");
    assert!(fails(compare(&boards([1], 0, 0.0), &looping(1))));
    assert!(!fails(compare(&looping(0), &looping(1))));
    assert!(!fails(Comparison::default().allow_reboots(4).judge(&boards([1], 0, 0.0), &looping(1)).unwrap()));
}

#[test]
fn one_bad_board_among_many_is_no_pass() {
    let with_fault = |fault, readings| {
        let fleet = log((0..29).map(|seed| board("plug", seed)), 1, 60);
        let odd = log([board("plug", 29).fault(fault)], 1, readings);
        let all =
            Table::from_readings(fleet.schema(), &Vec::from_iter(fleet.readings().chain(odd.readings()))).unwrap();
        Comparison::default().allow_reboots(1).judge(&boards(0..30, 0, 0.0), &all).unwrap()
    };
    let short = |bytes| Fault::ShortOfMemory { bytes };
    with_fault(short(0.0), 60).assert_pass();
    assert_eq!(with_fault(short(12_000.0), 60).verdict(), Verdict::Inconclusive);
    assert_eq!(checks_with(&with_fault(short(0.0), 12), Verdict::Inconclusive), ["readings"]);
    assert!(checks_with(&with_fault(short(1e6), 60), Verdict::Fail).contains(&"limits"));
    assert!(checks_with(&with_fault(Fault::BootLoop { readings_per_boot: 7 }, 60), Verdict::Fail).contains(&"reboots"));
}

#[test]
fn reboots_are_counted_against_time_and_not_readings() {
    let day = |period: usize, life: usize| {
        let rows: String =
            (0..86_400).step_by(period).map(|at| format!("{},{}\n", 1_700_000_000 + at, at % life)).collect();
        Table::parse("day.csv", format!("time,uptime\n{rows}"), &Default::default()).unwrap()
    };
    assert_eq!(checks_with(&compare(&day(300, 14_400), &day(10, 600)), Verdict::Fail), ["reboots"]);
    assert!(checks_with(&compare(&day(10, 14_400), &day(300, 14_400)), Verdict::Fail).is_empty());
}
