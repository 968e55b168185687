use ndarray::{Array2, ArrayView1};

use crate::Table;

/// The range and mean of a metric's values, which are NaN if it has none.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Spread {
    /// How many values are present.
    pub count: usize,
    /// The least.
    pub min: f64,
    /// The mean.
    pub mean: f64,
    /// The greatest.
    pub max: f64,
}

/// What one device reported.
#[derive(Debug, Clone, PartialEq)]
pub struct DeviceSummary {
    /// The device's id.
    pub device: String,
    /// The last firmware that it named, or nothing.
    pub firmware: String,
    /// The number of its readings.
    pub readings: usize,
    /// One entry for each of the table's metrics.
    pub metrics: Vec<Spread>,
}

impl Spread {
    fn of(values: impl Iterator<Item = f64>) -> Self {
        let (mut count, mut min, mut sum, mut max) = (0, f64::NAN, 0.0, f64::NAN);
        for value in values.filter(|value| !value.is_nan()) {
            (count, min, sum, max) = (count + 1, min.min(value), sum + value, max.max(value));
        }
        Self { count, min, mean: sum / count as f64, max }
    }
}

impl Table {
    /// Each device's number of readings, and the range and mean of each metric.
    pub fn summary(&self) -> Vec<DeviceSummary> {
        let summarise = |(device, rows): (&String, Vec<usize>)| {
            let mut firmwares = rows.iter().map(|&row| self.firmwares.get(row));
            let spread = |column: ArrayView1<f64>| Spread::of(rows.iter().map(|&row| column[row]));
            DeviceSummary {
                device: device.clone(),
                firmware: firmwares.rfind(|firmware| !firmware.is_empty()).unwrap_or_default().to_owned(),
                readings: rows.len(),
                metrics: self.values.columns().into_iter().map(spread).collect(),
            }
        };
        self.devices.names().iter().zip(self.devices.groups()).map(summarise).collect()
    }

    /// Pearson's correlation of each pair of metrics, over the rows that have both. It is NaN where one is constant.
    pub fn correlation(&self) -> Array2<f64> {
        let size = self.metrics.len();
        let mut matrix = Array2::from_elem((size, size), f64::NAN);
        for (a, b) in (0..size).flat_map(|a| (a..size).map(move |b| (a, b))) {
            let r = pearson(self.values.column(a), self.values.column(b));
            (matrix[[a, b]], matrix[[b, a]]) = (r, r);
        }
        matrix
    }
}

/// One pass over differences from the first pair, which keeps the sums small and a constant column at exactly zero.
fn pearson(xs: ArrayView1<f64>, ys: ArrayView1<f64>) -> f64 {
    let mut pairs = xs.iter().zip(&ys).filter(|(x, y)| !x.is_nan() && !y.is_nan());
    let Some((x0, y0)) = pairs.next() else { return f64::NAN };
    let [n, x, y, xx, yy, xy] = pairs.fold([1.0, 0.0, 0.0, 0.0, 0.0, 0.0], |[n, x, y, xx, yy, xy], (a, b)| {
        let (a, b) = (a - x0, b - y0);
        [n + 1.0, x + a, y + b, xx + a * a, yy + b * b, xy + a * b]
    });
    ((xy - x * y / n) / ((xx - x * x / n) * (yy - y * y / n)).sqrt()).clamp(-1.0, 1.0)
}
