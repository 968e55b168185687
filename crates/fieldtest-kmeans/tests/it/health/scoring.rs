use super::*;

/// Steady noise about 100, with a standard deviation of 0.8.
fn noise(rows: std::ops::Range<usize>) -> Vec<f64> {
    rows.map(|row| 100.0 + (row as f64 * 12.9898).sin() + 0.5 * (row as f64 * 7.233).sin()).collect()
}

fn alarms(change: impl Fn(usize, f64) -> f64) -> Vec<usize> {
    let column = |values: Vec<f64>| Array2::from_shape_vec((values.len(), 1), values).unwrap();
    let model = HealthModel::params(["flow"]).fit(column(noise(0..400)).view()).unwrap();
    let later = column(noise(400..1_400).into_iter().enumerate().map(|(row, value)| change(row, value)).collect());
    let scores = model.score(&Window::new(["flow"], later.view())).unwrap();
    assert!(scores.iter().all(|score| score.anomalous == (score.score > 1.0)));
    (0..scores.len()).filter(|&row| scores[row].anomalous).collect()
}

#[test]
fn noise_and_slow_drift_raise_no_alarm() {
    assert_eq!(alarms(|_, value| value), [0; 0]);
    assert_eq!(alarms(|row, value| value + row as f64 / 400.0), [0; 0]);
}

#[test]
fn a_spike_alarms_on_its_own_row() {
    assert_eq!(alarms(|row, value| if row == 500 { 112.0 } else { value }), [500]);
}

#[test]
fn a_shift_alarms_while_it_lasts() {
    let rows = alarms(|row, value| if (300..600).contains(&row) { value - 2.5 } else { value });
    assert!(rows.len() > 280 && rows[0] >= 300 && rows[rows.len() - 1] < 615, "{rows:?}");
}

#[test]
fn a_far_level_never_becomes_normal() {
    assert_eq!(alarms(|_, value| value + 30.0).len(), 1_000);
}

#[test]
fn a_sensor_that_stops_moving_alarms() {
    assert_eq!(alarms(|row, value| if row >= 900 { 100.0 } else { value }), (945..1_000).collect::<Vec<_>>());
}

#[test]
fn a_score_does_not_depend_on_later_rows() {
    let (model, log) =
        (fleet().train(), Log::of([board("plug", 100).fault(Fault::Leak { bytes_per_reading: 50.0 })], 400));
    let whole = model.score(&log.window()).unwrap();
    let start =
        model.score(&Window::new(metrics(), log.values.slice(fieldtest_kmeans::ndarray::s![..150, ..]))).unwrap();
    assert_eq!(whole[..150], start);
    assert!(!whole[0].anomalous && whole[399].anomalous);
}
