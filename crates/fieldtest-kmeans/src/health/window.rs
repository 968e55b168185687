use fieldtest_core::Metric;
use ndarray::ArrayView2;

use super::{HealthError, usable};

/// One device's readings, with what is known about it.
#[derive(Debug, Clone)]
pub struct Window<'a> {
    names: Vec<String>,
    pub(super) values: ArrayView2<'a, f64>,
    pub(super) times: Option<&'a [f64]>,
    pub(super) device: String,
    pub(super) firmware: String,
    pub(super) like: Option<String>,
    pub(super) allowances: Vec<(String, f64)>,
}

impl<'a> Window<'a> {
    /// Readings in the order in which they came, a row each. Columns are matched to the model's metrics by name.
    pub fn new(metrics: impl IntoIterator<Item = impl Into<Metric>>, values: ArrayView2<'a, f64>) -> Self {
        let names = metrics.into_iter().map(|metric| metric.into().name).collect();
        let (device, firmware) = Default::default();
        Self { names, values, times: None, device, firmware, like: None, allowances: Vec::new() }
    }

    /// Names the device in the report.
    #[must_use]
    pub fn device(self, id: impl Into<String>) -> Self {
        Self { device: id.into(), ..self }
    }

    /// Gives the firmware that the device announces. If the model knows that line, it is the baseline.
    #[must_use]
    pub fn firmware(self, name: impl Into<String>) -> Self {
        Self { firmware: name.into(), ..self }
    }

    /// Judges against this firmware line alone, whatever the device announces. The model must know it.
    #[must_use]
    pub fn like(self, line: impl Into<String>) -> Self {
        Self { like: Some(line.into()), ..self }
    }

    /// Gives each row's time in seconds, which counters need.
    #[must_use]
    pub fn times(self, seconds: impl Into<Option<&'a [f64]>>) -> Self {
        Self { times: seconds.into(), ..self }
    }

    /// Accepts an intended cost: the metric may be worse by this much more, in its own unit.
    #[must_use]
    pub fn allow(mut self, metric: impl Into<String>, amount: f64) -> Self {
        self.allowances.push((metric.into(), amount));
        self
    }

    /// The column that holds each of `metrics`. Letter case, spaces and underscores count only between rivals.
    pub(super) fn columns(&self, metrics: &[Metric]) -> Result<Vec<Option<usize>>, HealthError> {
        check_shape(&self.names, self.values, [("times", self.times.map(<[f64]>::len))])?;
        let letters = |name: &str| name.replace(['_', ' '], "").to_lowercase();
        let column = |metric: &Metric| {
            let is_free = |name: &String| metrics.iter().all(|other| other.name != *name);
            let respelt = || self.names.iter().position(|name| letters(name) == letters(&metric.name) && is_free(name));
            self.names.iter().position(|name| *name == metric.name).or_else(respelt)
        };
        Ok(metrics.iter().map(column).collect())
    }

    pub(super) fn lacks(&self, metric: &str) -> HealthError {
        HealthError::unknown("metric", metric, "the table", &self.names)
    }

    /// A cell, or NaN if it or its whole column is missing.
    pub(super) fn value(&self, row: usize, column: Option<usize>) -> f64 {
        column.map(|column| self.values[[row, column]]).filter(|value| usable(*value)).unwrap_or(f64::NAN)
    }
}

/// Checks that there is one distinct name for each column, and one entry of each list for each row.
pub(super) fn check_shape<const N: usize>(
    names: &[String],
    values: ArrayView2<'_, f64>,
    lists: [(&str, Option<usize>); N],
) -> Result<(), HealthError> {
    let (rows, columns) = values.dim();
    HealthError::ensure(names.len() == columns, || format!("{} metrics are named for {columns} columns", names.len()))?;
    for (index, name) in names.iter().enumerate() {
        HealthError::ensure(!names[..index].contains(name), || format!("two columns are called `{name}`"))?;
    }
    for (what, length) in lists {
        let length = length.unwrap_or(rows);
        HealthError::ensure(length == rows, || format!("{length} {what} are given for {rows} rows"))?;
    }
    Ok(())
}

/// Puts rows in the order of their times, if every one has a time.
pub(super) fn sort_by_time(rows: &mut [usize], times: Option<&[f64]>) {
    if let Some(times) = times.filter(|times| rows.iter().all(|&row| times[row].is_finite())) {
        rows.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
    }
}
