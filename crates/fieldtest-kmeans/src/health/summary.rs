//! What is measured of one metric over one window, the same in training and in judging.

use fieldtest_core::Metric;
use fieldtest_core::stats::{median, quantile, sorted};

/// The fewest readings that make a window.
pub(super) const MIN_READINGS: usize = 10;
/// The fewest values of one metric that a window can be judged on.
pub(super) const MIN_VALUES: usize = 5;

/// The tenth percentile, the median and the ninetieth percentile. A loss of heap shows best in the last, its ceiling.
pub(super) const LOW: usize = 0;
pub(super) const MEDIAN: usize = 1;
pub(super) const HIGH: usize = 2;
/// The median of the last third, less that of the first.
pub(super) const DRIFT: usize = 3;
/// The second lowest and second highest value: one reading may be a damaged message, but two are an event.
pub(super) const TROUGH: usize = 4;
pub(super) const CREST: usize = 5;
pub(super) const STATISTICS: usize = 6;

/// The distance from the tenth to the ninetieth percentile of a normal distribution, in standard deviations.
const DECILE_SPAN: f64 = 2.563;

#[derive(Debug, Clone, Copy)]
pub(super) struct Summary {
    pub(super) statistics: [f64; STATISTICS],
    /// How many values were present.
    pub(super) count: usize,
    /// How much of a counter's rate may be mere rounding.
    pub(super) rounding: f64,
}

impl Summary {
    /// A counter is summed up by its rate: per second if there are times, otherwise per reading.
    pub(super) fn of(metric: &Metric, values: &[f64], times: Option<&[f64]>) -> Option<Self> {
        if metric.counter {
            return Self::of_counter(metric, values, times);
        }
        let present: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
        let count = present.len();
        if count < MIN_VALUES {
            return None;
        }
        let third = count.div_ceil(3);
        let drift = median(present[count - third..].iter().copied()) - median(present[..third].iter().copied());
        let ordered = sorted(present);
        let [low, middle, high] = [0.1, 0.5, 0.9].map(|share| quantile(&ordered, share));
        Some(Self { statistics: [low, middle, high, drift, ordered[1], ordered[count - 2]], count, rounding: 0.0 })
    }

    fn of_counter(metric: &Metric, values: &[f64], times: Option<&[f64]>) -> Option<Self> {
        // A clock's rate per reading is only the reporting period, which is no matter of health.
        if times.is_none() && metric.unit == "s" {
            return None;
        }
        let time = |row: usize| times.map_or(row as f64, |times| times[row]);
        let rows: Vec<usize> = (0..values.len()).filter(|&row| (values[row] + time(row)).is_finite()).collect();
        let (mut risen, mut elapsed) = (0.0, 0.0);
        // A fall is a reboot or a wrap, which says nothing about the rate.
        for pair in rows.windows(2).filter(|pair| values[pair[1]] >= values[pair[0]]) {
            risen += values[pair[1]] - values[pair[0]];
            elapsed += time(pair[1]) - time(pair[0]);
        }
        let (rate, rounding) = (risen / elapsed, 2.0 * metric.step.unwrap_or(0.0).max(1.0) / elapsed);
        let known = rows.len() >= MIN_VALUES && elapsed > 0.0 && super::usable(rate);
        known.then_some(Self { statistics: [rate; STATISTICS], count: rows.len(), rounding })
    }

    /// The readings' standard deviation, as far as outliers leave it alone.
    pub(super) fn noise(&self) -> f64 {
        (self.statistics[HIGH] - self.statistics[LOW]) / DECILE_SPAN
    }
}

/// The cluster that most of the rows are in, and how many are.
pub(super) fn majority(clusters: impl Iterator<Item = Option<u16>>, k: usize) -> (usize, usize) {
    tally(clusters, k).into_iter().enumerate().rev().max_by_key(|&(_, count)| count).unwrap_or_default()
}

/// How many of the rows each cluster has.
pub(super) fn tally(clusters: impl Iterator<Item = Option<u16>>, k: usize) -> Vec<usize> {
    let mut counts = vec![0; k];
    clusters.flatten().for_each(|cluster| counts[usize::from(cluster)] += 1);
    counts
}
