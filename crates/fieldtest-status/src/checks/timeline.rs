use std::time::Duration;

use fieldtest_core::figure::{Chart, Series, Span, Tone};
use fieldtest_core::stats::median;
use fieldtest_core::{Metric, duration};
use rayon::prelude::*;

use crate::{Labels, Table, number};

/// This many metrics do not all stand still on a live device.
pub(super) const FROZEN_METRICS: usize = 3;

/// One device's readings in time order, a column for each metric.
pub(crate) struct Timeline<'a> {
    pub(crate) metrics: &'a [Metric],
    pub(crate) columns: Vec<Vec<f64>>,
    /// Seconds since 1970. Readings without a time take that of the one before.
    pub(crate) times: Option<Vec<f64>>,
    pub(crate) len: usize,
    /// The usual seconds between reports.
    pub(crate) period: Option<f64>,
    /// Whether a time with no readings may be one in which no value changed.
    pub(super) may_be_steady: bool,
    /// The number that the device gave each message.
    sequence: Option<Vec<f64>>,
}

impl<'a> Timeline<'a> {
    /// One for each of the table's devices, in order of first appearance.
    pub(crate) fn of_each(table: &'a Table) -> Vec<Self> {
        table
            .devices
            .groups()
            .into_par_iter()
            .with_min_len(table.devices_for_a_thread())
            .map(|rows| Self::of(table, rows))
            .collect()
    }

    fn of(table: &'a Table, mut rows: Vec<usize>) -> Self {
        let mut times = table.times().and_then(|times| {
            let mut last = rows.iter().map(|&row| times[row]).find(|time| time.is_finite())?;
            let fill = |&row: &usize| {
                last = if times[row].is_finite() { times[row] } else { last };
                last
            };
            Some(rows.iter().map(fill).collect::<Vec<_>>())
        });
        if let Some(times) = times.as_mut().filter(|times| !times.is_sorted()) {
            let mut timed: Vec<_> = times.iter().copied().zip(rows).collect();
            timed.sort_by(|a, b| a.0.total_cmp(&b.0));
            (*times, rows) = timed.into_iter().unzip();
        }
        let values = table.values();
        let cell = |row: usize, column: usize| Some(values[[row, column]]).filter(|value| value.is_finite());
        let column = |column| rows.iter().map(|&row| cell(row, column).unwrap_or(f64::NAN)).collect();
        let sequence = ["seq", "sequence"].into_iter().find_map(|name| table.text(name));
        let numbers =
            |texts: &Labels| rows.iter().map(|&row| number::plain(texts.get(row)).unwrap_or(f64::NAN)).collect();
        let timeline = Self {
            period: None,
            may_be_steady: false,
            sequence: sequence.map(numbers),
            metrics: table.metrics(),
            columns: (0..values.ncols()).map(column).collect(),
            times,
            len: rows.len(),
        };
        let may_be_steady = table.has_only_changes && timeline.get("uptime").is_none();
        Self { period: timeline.usual_period(), may_be_steady, ..timeline }
    }

    /// A metric and its values, if the device sent any.
    pub(crate) fn get(&self, name: &str) -> Option<(&Metric, &[f64])> {
        let letters = |name| str::bytes(name).filter(|&byte| byte != b'_');
        let exact = self.sent().find(|(metric, _)| metric.name == name);
        exact.or_else(|| self.sent().find(|(metric, _)| letters(&metric.name).eq(letters(name))))
    }

    /// The metrics that the device sent.
    pub(crate) fn sent(&self) -> impl Iterator<Item = (&Metric, &[f64])> {
        let all = self.metrics.iter().zip(self.columns.iter().map(Vec::as_slice));
        all.filter(|(_, values)| values.iter().any(|value| !value.is_nan()))
    }

    /// The usual seconds between reports of its least frequent regular metric.
    ///
    /// Some devices send each metric in a message of its own, in a burst, so the time between rows says little.
    fn usual_period(&self) -> Option<f64> {
        let times = self.times.as_ref()?;
        let counts: Vec<_> = self.sent().map(|(_, values)| (values, present(values).count())).collect();
        let most = counts.iter().map(|(_, count)| *count).max()?;
        let usual = |values: &[f64]| {
            let sendings: Vec<_> = present(values).map(|row| times[row]).collect();
            median(sendings.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0))
        };
        // The metrics that are in every row share one period.
        let (full, partial): (Vec<_>, Vec<_>) = counts.into_iter().partition(|(_, count)| *count == self.len);
        let regular = full.into_iter().take(1).chain(partial).filter(|(_, count)| 2 * count >= most);
        regular.map(|(values, _)| usual(values)).filter(|usual| !usual.is_nan()).reduce(f64::max)
    }

    /// The columns that go up by one with each message. A clock runs on through a silence too, so it is none.
    pub(super) fn message_counters(&self) -> Vec<Vec<f64>> {
        let is_clock =
            |metric: &Metric| !metric.unit.is_empty() && metric.unit != "count" || metric.name.contains("time");
        let columns = self.sent().filter(|(metric, _)| !is_clock(metric)).map(|(_, values)| values);
        let counts =
            |values: &&[f64]| 10 * values.windows(2).filter(|pair| pair[1] - pair[0] == 1.0).count() >= 8 * self.len;
        columns.chain(self.sequence.as_deref()).filter(counts).map(<[f64]>::to_vec).collect()
    }

    /// Whether it is one reading over and over. Only times that move tell a steady metric or two from that.
    pub(crate) fn is_one_reading(&self) -> bool {
        let is_still = |values: &[f64]| {
            let mut values = values.iter().filter(|value| !value.is_nan());
            values.next().is_none_or(|first| values.all(|value| value == first))
        };
        let is_timed = self.times.as_deref().is_some_and(|times| !is_still(times));
        self.len > 1
            && self.sent().all(|(_, values)| is_still(values))
            && (!is_timed || self.sent().count() >= FROZEN_METRICS)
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
