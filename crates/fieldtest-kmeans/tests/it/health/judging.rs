use fieldtest_core::Figure;
use fieldtest_kmeans::ndarray::{Array2, s};

use super::*;

#[test]
fn new_sound_boards_pass() {
    let model = fleet().train();
    let verdicts: Vec<_> =
        (100..200).map(|seed| Log::of([board("plug", seed)], 60).judged_by(&model).verdict()).collect();
    assert!(verdicts.iter().filter(|&&verdict| verdict == Verdict::Fail).count() <= 1);
    assert!(verdicts.iter().filter(|&&verdict| verdict == Verdict::Pass).count() >= 90);
}

#[test]
fn a_failure_names_the_metric_and_charts_it() {
    let report = bench("plug", Fault::ShortOfMemory { bytes: 10_000.0 }).judged_by(&fleet().train());
    assert_eq!(checks_with(&report, Verdict::Fail), ["free_heap", "likeness"]);
    assert!(report.to_string().contains("lower than the worst healthy device"), "{report}");
    assert!(report.to_string().contains("60 of 60 readings are beyond it"), "{report}");
    let [Figure::Chart(chart)] = &report.figures[..] else { panic!("{:?}", report.figures) };
    assert!(chart.series[0].points.iter().all(|&(_, heap)| heap < chart.bands[1].from));
}

#[test]
fn getting_better_is_no_fault_and_wifi_is_the_surroundings() {
    let changed = bench("plug", None).shifted(HEAP, 15_000.0).shifted(TEMPERATURE, -30.0).shifted(RSSI, -120.0);
    let report = changed.judged_by(&fleet().train());
    report.assert_pass();
    assert!(report.notes.iter().any(|note| note.contains("rssi") && note.contains("surroundings")), "{report}");
}

#[test]
fn a_damaged_board_cannot_pass_as_another_product() {
    let (model, damaged) = (fleet().train(), bench("hub", Fault::ShortOfMemory { bytes: 180_000.0 }));
    damaged.judged_by(&model).assert_pass();
    for window in [damaged.window().firmware("hub"), damaged.window().firmware("plug").like("hub")] {
        let report = model.judge_window(&window).unwrap();
        assert_eq!(report.verdict(), Verdict::Fail);
        assert!(report.notes.iter().any(|note| note.contains("baseline: firmware hub")), "{report}");
        assert!(report.notes.iter().any(|note| note.contains("most like firmware plug")), "{report}");
    }
    let error = model.judge_window(&damaged.window().like("lamp")).unwrap_err();
    assert!(error.to_string().contains("hub, plug"), "{error}");
}

#[test]
fn a_hub_short_of_memory_is_not_a_plug_with_plenty() {
    let report = bench("hub", Fault::ShortOfMemory { bytes: 44_000.0 }).judged_by(&fleet().train());
    assert_eq!(report.verdict(), Verdict::Fail);
}

#[test]
fn an_allowance_accepts_its_cost_and_no_more() {
    let model = fleet().train();
    let verdict = |bytes| {
        let log = bench("plug", Fault::ShortOfMemory { bytes });
        model.judge_window(&log.window().allow("free_heap", 8_000.0)).unwrap().verdict()
    };
    assert_eq!([verdict(8_000.0), verdict(16_000.0)], [Verdict::Pass, Verdict::Fail]);
}

#[test]
fn one_training_board_leaves_a_middling_change_in_doubt() {
    let model = Log::of([board("hub", 100)], 600).train();
    let report = |bytes| bench("hub", Fault::ShortOfMemory { bytes }).judged_by(&model);
    assert_eq!(
        [1_000.0, 5_500.0, 10_000.0].map(|bytes| report(bytes).verdict()),
        [Verdict::Pass, Verdict::Inconclusive, Verdict::Fail]
    );
    assert!(report(5_500.0).to_string().contains("more devices"));
}

#[test]
fn a_stricter_false_alarm_rate_widens_the_limits() {
    let fleet = fleet();
    let passing = |rate| {
        let model = fleet.params().false_alarm_rate(rate).fit(fleet.values.view()).unwrap();
        let fails = |hotter: u8| {
            bench("plug", None).shifted(TEMPERATURE, hotter.into()).judged_by(&model).verdict() == Verdict::Fail
        };
        (0..100).take_while(|&hotter| !fails(hotter)).count()
    };
    assert!(passing(1e-5) > passing(0.05));
}

#[test]
fn a_fault_at_the_end_of_a_long_log_is_found() {
    let (model, mut log) = (fleet().train(), Log::of([board("plug", 1)], 9_000));
    log.judged_by(&model).assert_pass();
    log.values.slice_mut(s![8_940.., HEAP]).fill(9_000.0);
    assert_eq!(log.judged_by(&model).verdict(), Verdict::Fail);
}

#[test]
fn a_counter_is_judged_by_its_rate() {
    let model = fleet().train();
    bench("plug", None).shifted(0, 3e7).judged_by(&model).assert_pass();
    let mut slow_clock = bench("plug", None);
    slow_clock.values.column_mut(0).mapv_inplace(|uptime| uptime / 2.0);
    assert!(checks_with(&slow_clock.judged_by(&model), Verdict::Fail).contains(&"uptime"));
}

#[test]
fn a_column_that_only_counts_up_is_taken_for_a_counter() {
    let packets = |from: f64, rate: f64, rows| Array2::from_shape_fn((rows, 1), |(row, _)| from + rate * row as f64);
    let model = HealthModel::params(["packets"]).fit(packets(0.0, 5.0, 300).view()).unwrap();
    let verdict = |rate| model.judge(["packets"], packets(1e6, rate, 60).view()).unwrap().verdict();
    assert_eq!([verdict(5.0), verdict(50.0)], [Verdict::Pass, Verdict::Fail]);
}

#[test]
fn a_wandering_metric_is_judged_by_its_changes() {
    let series = |rows, value: &dyn Fn(f64) -> f64| Array2::from_shape_fn((rows, 1), |(row, _)| value(row as f64));
    let tide = series(6_000, &|row| 50.0 + 10.0 * (row / 300.0).sin());
    let model = HealthModel::params(["level"]).k(1).fit(tide.view()).unwrap();
    model.judge(["level"], series(60, &|_| 64.0).view()).unwrap().assert_pass();
    let leap = model.judge(["level"], series(60, &|row| if row < 30.0 { 42.0 } else { 58.0 }).view()).unwrap();
    assert_eq!(leap.verdict(), Verdict::Fail);
    assert!(leap.to_string().contains("moves within one window by 16"), "{leap}");
}

#[test]
fn metrics_that_are_each_nearly_too_far_fail_together() {
    let names = ["a", "b", "c", "d", "e", "f"];
    let level = |value| Array2::from_elem((60, 6), value);
    let model = HealthModel::params(names).fit(level(100.0).view()).unwrap();
    assert_eq!(checks_with(&model.judge(names, level(101.9).view()).unwrap(), Verdict::Fail), ["likeness"]);
}

#[test]
fn a_brief_collapse_fails_but_one_damaged_reading_does_not() {
    let (model, mut log) = (fleet().train(), bench("hub", None));
    log.values[[20, HEAP]] = 22_000.0;
    log.judged_by(&model).assert_pass();
    log.values.slice_mut(s![20..23, HEAP]).fill(22_000.0);
    let report = log.judged_by(&model);
    assert!(report.verdict() == Verdict::Fail && report.to_string().contains("briefly falls to 22,000 B"), "{report}");
}

#[test]
fn one_step_of_a_heap_in_whole_kilobytes_is_no_change() {
    let (heap, kib) = (|| [metrics()[HEAP].clone()], |kib: f64| Array2::from_elem((60, 1), kib * 1_024.0));
    let model = HealthModel::params(heap()).fit(kib(25.0).view()).unwrap();
    assert_eq!(
        [24.0, 20.0].map(|now| model.judge(heap(), kib(now).view()).unwrap().verdict()),
        [Verdict::Pass, Verdict::Fail]
    );
}

#[test]
fn several_products_in_one_cluster_do_not_widen_its_limits() {
    let mut fleet = Log::of((0..18).map(|seed| board("plug", seed)), 200);
    fleet.values.column_mut(HEAP).indexed_iter_mut().for_each(|(row, heap)| *heap += 3_000.0 * (row / 1_200) as f64);
    let model = HealthModel::params(metrics()).groups(&fleet.devices).k(1).fit(fleet.values.view()).unwrap();
    bench("plug", None).judged_by(&model).assert_pass();
    assert_eq!(bench("plug", Fault::ShortOfMemory { bytes: 4_500.0 }).judged_by(&model).verdict(), Verdict::Fail);
}
