use fieldtest_kmeans::HealthError;
use fieldtest_kmeans::ndarray::{Axis, s};

use super::*;

#[test]
fn a_table_without_readings_is_refused() {
    for values in [Array2::zeros((0, 1)), Array2::from_elem((80, 1), f64::NAN)] {
        assert!(matches!(HealthModel::params(["a"]).fit(values.view()), Err(HealthError::Empty)));
    }
}

#[test]
fn shapes_and_settings_are_checked() {
    let (values, params) = (Array2::from_elem((80, 2), 1.0), || HealthModel::params(["a", "b"]));
    for (params, expected) in [
        (HealthModel::params(["a"]), "1 metrics are named for 2 columns"),
        (HealthModel::params(["a", "a"]), "two columns are called `a`"),
        (params().groups(["x"]), "1 devices are given for 80 rows"),
        (params().k(0), "k must be from 1"),
        (params().k(2), "2 clusters need 2 distinct readings, and there are 1"),
        (params().window(3), "a window needs 10"),
        (params().false_alarm_rate(f64::NAN), "false-alarm rate"),
    ] {
        let error = params.fit(values.view()).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_constant_column_passes_only_near_its_value() {
    for (trained, changed) in [(45.0, 60.0), (0.0, 1.0)] {
        let level = |value| Array2::from_elem((60, 1), value);
        let model = HealthModel::params(["a"]).fit(level(trained).view()).unwrap();
        let verdict = |value| model.judge(["a"], level(value).view()).unwrap().verdict();
        assert_eq!([verdict(trained), verdict(changed)], [Verdict::Pass, Verdict::Fail]);
    }
}

#[test]
fn missing_and_infinite_values_are_skipped_and_counted() {
    let mut fleet = fleet();
    fleet.values.slice_mut(s![..;100, HEAP]).fill(f64::NAN);
    fleet.values.slice_mut(s![7..9, TEMPERATURE]).fill(f64::INFINITY);
    let model = fleet.train();
    assert_eq!((model.missing_values(), model.readings()), (74, 7_200));

    let mut log = bench("plug", None);
    log.values.slice_mut(s![..3, HEAP]).fill(f64::NEG_INFINITY);
    let report = log.judged_by(&model);
    report.assert_pass();
    assert!(report.to_string().contains("free_heap is missing in 3 of 60"), "{report}");
    log.values.slice_mut(s![..50, HEAP]).fill(f64::NAN);
    assert_eq!(checks_with(&log.judged_by(&model), Verdict::Inconclusive), ["free_heap"]);
}

#[test]
fn columns_are_matched_by_name() {
    let (model, log) = (fleet().train(), bench("plug", Fault::Overheating { degrees: 50.0 }));
    let judge = |columns: &[usize]| {
        model
            .judge(columns.iter().map(|&column| metrics()[column].clone()), log.values.select(Axis(1), columns).view())
            .unwrap()
    };
    assert_eq!(judge(&[3, 2, 1, 0]), judge(&[0, 1, 2, 3]));
    assert_eq!(judge(&[0, 1, 2, 3]).verdict(), Verdict::Fail);
    assert_eq!(judge(&[0, 1, 3]).verdict(), Verdict::Inconclusive);
    let error = model.score(&Window::new(["uptime"], log.values.slice(s![.., ..1]))).unwrap_err();
    assert!(error.to_string().contains("no metric `free_heap`"), "{error}");
}

#[test]
fn too_few_readings_are_inconclusive() {
    let model = fleet().train();
    for readings in [0, 1, 9] {
        assert_eq!(Log::of([board("plug", 1)], readings).judged_by(&model).verdict(), Verdict::Inconclusive);
    }
    let barely_trained = Log::of([board("plug", 100)], 12).train();
    assert_eq!(bench("plug", None).judged_by(&barely_trained).verdict(), Verdict::Inconclusive);
}

#[test]
fn a_damaged_model_file_is_refused() {
    let json = fleet().train().to_json().unwrap();
    for (damaged, expected) in [
        (json[..json.len() / 2].to_owned(), "cut short"),
        (String::new(), "cut short"),
        ("[1, 2]".to_owned(), "not a health model"),
        (json.replace("\"version\":1", "\"version\":2"), "version 2"),
        (json.replacen("\"metric\":1", "\"metric\":9", 1), "damaged"),
        (json.replacen("\"cluster\":0", "\"cluster\":99", 1), "damaged"),
    ] {
        let error = HealthModel::from_json(&damaged).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
