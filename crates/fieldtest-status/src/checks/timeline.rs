use std::time::Duration;

use fieldtest_core::figure::{Chart, Series, Span, Tone};
use fieldtest_core::stats::median;
use fieldtest_core::{Metric, duration};

use crate::Table;

/// One device's readings in time order, a column for each metric.
pub(crate) struct Timeline<'a> {
    pub(crate) metrics: &'a [Metric],
    pub(crate) columns: Vec<Vec<f64>>,
    /// Seconds since 1970. Readings without a time take that of the one before.
    pub(crate) times: Option<Vec<f64>>,
    pub(crate) len: usize,
}

impl<'a> Timeline<'a> {
    pub(crate) fn of(table: &'a Table) -> Self {
        let filled = table.times().and_then(|times| {
            let mut last = *times.iter().find(|time| time.is_finite())?;
            let fill = |&time: &f64| {
                last = if time.is_finite() { time } else { last };
                last
            };
            Some(times.iter().map(fill).collect::<Vec<_>>())
        });
        let mut rows: Vec<usize> = (0..table.len()).collect();
        if let Some(times) = &filled {
            rows.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
        }
        let values = table.values();
        let cell = |row: usize, column: usize| Some(values[[row, column]]).filter(|value| value.is_finite());
        let column = |column| rows.iter().map(|&row| cell(row, column).unwrap_or(f64::NAN)).collect();
        Self {
            metrics: table.metrics(),
            columns: (0..values.ncols()).map(column).collect(),
            times: filled.map(|times| rows.iter().map(|&row| times[row]).collect()),
            len: rows.len(),
        }
    }

    /// A metric and its values, if the device sent any.
    pub(crate) fn get(&self, name: &str) -> Option<(&Metric, &[f64])> {
        self.sent().find(|(metric, _)| metric.name == name)
    }

    /// The metrics that the device sent.
    pub(crate) fn sent(&self) -> impl Iterator<Item = (&Metric, &[f64])> {
        let all = self.metrics.iter().zip(self.columns.iter().map(Vec::as_slice));
        all.filter(|(_, values)| values.iter().any(|value| !value.is_nan()))
    }

    /// The usual seconds between reports of its least frequent regular metric.
    ///
    /// Some devices send each metric in a message of its own, in a burst, so the time between rows says little.
    pub(crate) fn period(&self) -> Option<f64> {
        let times = self.times.as_ref()?;
        let sendings: Vec<Vec<f64>> =
            self.sent().map(|(_, values)| present(values).map(|row| times[row]).collect()).collect();
        let most = sendings.iter().map(Vec::len).max()?;
        let usual = |times: &Vec<f64>| median(times.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0));
        sendings
            .iter()
            .filter(|times| 2 * times.len() >= most)
            .map(usual)
            .filter(|usual| !usual.is_nan())
            .reduce(f64::max)
    }

    /// Where a row is, for people: `reading 12 (1m 50s in)`.
    pub(super) fn place(&self, row: usize) -> String {
        let since =
            self.times.as_ref().filter(|_| row > 0).map(|times| format!(" ({} in)", about(times[row] - times[0])));
        format!("reading {}{}", row + 1, since.unwrap_or_default())
    }

    /// A failing metric over time, against the range that it should have kept to.
    pub(super) fn chart(&self, title: &str, metric: &Metric, values: &[f64], bands: Vec<Span>) -> Chart {
        let x = |row: usize| self.times.as_ref().map_or(row as f64 + 1.0, |times| times[row] - times[0]);
        let points = present(values).map(|row| (x(row), values[row])).collect();
        Chart {
            title: format!("{title}: {}", metric.name),
            x_label: if self.times.is_some() { "seconds" } else { "reading" }.to_owned(),
            y_label: metric.label(),
            series: vec![Series { name: title.to_owned(), points, tone: Tone::Bad }],
            bands,
        }
    }
}

/// The rows that have a value.
pub(super) fn present(values: &[f64]) -> impl Iterator<Item = usize> + Clone {
    (0..values.len()).filter(|&row| !values[row].is_nan())
}

/// A length of time to its two largest units: `2h 13m`.
pub(super) fn about(seconds: f64) -> String {
    let rounded = if seconds < 1.0 { (seconds * 1e3).round() / 1e3 } else { seconds.round() };
    let exact = duration::format(Duration::try_from_secs_f64(rounded.max(0.0)).unwrap_or(duration::LONGEST));
    exact.split(' ').take(if seconds < 1.0 { 1 } else { 2 }).collect::<Vec<_>>().join(" ")
}
