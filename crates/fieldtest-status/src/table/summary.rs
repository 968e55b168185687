use rayon::prelude::*;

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

impl Table {
    /// Each device's number of readings, and the range and mean of each metric.
    pub fn summary(&self) -> Vec<DeviceSummary> {
        let summarise = |(device, rows): (&String, Vec<usize>)| {
            let mut firmwares = rows.iter().map(|&row| self.firmwares.get(row));
            DeviceSummary {
                device: device.clone(),
                firmware: firmwares.rfind(|firmware| !firmware.is_empty()).unwrap_or_default().to_owned(),
                readings: rows.len(),
                metrics: self.spreads(&rows),
            }
        };
        let devices = self.devices.names().par_iter().zip(self.devices.groups());
        devices.with_min_len(self.devices_for_a_thread()).map(summarise).collect()
    }

    fn spreads(&self, rows: &[usize]) -> Vec<Spread> {
        let mut sums = vec![(0, f64::INFINITY, 0.0, f64::NEG_INFINITY); self.metrics.len()];
        for &row in rows {
            for ((count, min, sum, max), &value) in
                sums.iter_mut().zip(self.row(row)).filter(|(_, value)| !value.is_nan())
            {
                (*count, *sum) = (*count + 1, *sum + value);
                (*min, *max) = (if value < *min { value } else { *min }, if value > *max { value } else { *max });
            }
        }
        let spread = |(count, min, sum, max): (usize, f64, f64, f64)| match count {
            0 => Spread { count, min: f64::NAN, mean: f64::NAN, max: f64::NAN },
            _ => Spread { count, min, mean: sum / count as f64, max },
        };
        sums.into_iter().map(spread).collect()
    }
}
