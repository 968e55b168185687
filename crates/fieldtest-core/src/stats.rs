//! Order statistics and moments of readings. Each skips missing values (NaN), and is NaN if too few are left.

/// The values that are present, in rising order.
pub fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut present: Vec<f64> = values.into_iter().filter(|value| !value.is_nan()).collect();
    present.sort_unstable_by(f64::total_cmp);
    present
}

/// The value below which `share` of the [`sorted`] values lie, interpolated between neighbours.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    let Some(last) = sorted.len().checked_sub(1) else { return f64::NAN };
    let place = share.clamp(0.0, 1.0) * last as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    if below == above { below } else { below + (above - below) * place.fract() }
}

/// The middle value.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(&sorted(values), 0.5)
}

/// The mean, and the sample standard deviation.
pub fn mean_and_deviation(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    // Sums are taken from the first value, so that a large level does not swamp a small spread.
    let mut values = values.into_iter().filter(|value| !value.is_nan());
    let Some(first) = values.next() else { return (f64::NAN, f64::NAN) };
    let (count, sum, squares) = values.fold((1.0, 0.0, 0.0), |(count, sum, squares): (f64, f64, f64), value| {
        (count + 1.0, sum + (value - first), squares + (value - first).powi(2))
    });
    (first + sum / count, ((squares - sum * sum / count).max(0.0) / (count - 1.0)).sqrt())
}
