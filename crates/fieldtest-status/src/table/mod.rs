//! Readings as columns.

mod builder;
mod correlation;
mod gather;
mod labels;
mod summary;

pub use builder::TableBuilder;
pub(crate) use gather::Gatherer;
pub(crate) use labels::LabelsBuilder;
pub use labels::{LabelIter, Labels};
pub use summary::{DeviceSummary, Spread};

use fieldtest_core::{Metric, text};
use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use rayon::prelude::*;
use std::sync::Arc;

use crate::reading::timestamp;
use crate::schema::key;
use crate::{Error, Reading, Schema};

/// The most values that a table holds: 4 GiB of them.
pub(crate) const MAX_VALUES: usize = 1 << 29;
/// The most columns that are read.
pub(crate) const MAX_COLUMNS: usize = 10_000;
/// A table of more values than this must have one present in every [`SPARSEST`], so a small file cannot fill memory.
const MAX_SPARSE_VALUES: usize = 1 << 24;
pub(crate) const SPARSEST: usize = 100;

const ROWS_FOR_A_THREAD: usize = 2_000;

pub(crate) const NO_MEMORY: &str = "there is not enough memory for the table";

/// Refuses a table that is too large, or far larger than the values that are `present` in it.
pub(crate) fn check_size(rows: usize, columns: usize, present: usize) -> Result<(), String> {
    let size = || format!("{} readings of {} columns", text::number(rows as f64), text::number(columns as f64));
    match rows.saturating_mul(columns.max(1)) {
        values if values > MAX_VALUES => {
            Err(format!("{} are over the limit of {} values", size(), text::number(MAX_VALUES as f64)))
        }
        values if values > MAX_SPARSE_VALUES.max(present.saturating_mul(SPARSEST)) => {
            Err(format!("{} would make a table that is over 99% empty; read one kind of device at a time", size()))
        }
        _ => Ok(()),
    }
}

/// Readings in their order of arrival: a row each, a column for each metric. NaN is a missing value.
#[derive(Debug, Clone)]
pub struct Table {
    pub(crate) schema: Schema,
    pub(crate) metrics: Arc<[Metric]>,
    pub(crate) values: Array2<f64>,
    pub(crate) devices: Labels,
    pub(crate) firmwares: Labels,
    pub(crate) times: Option<Vec<f64>>,
    pub(crate) texts: Vec<(String, Labels)>,
    pub(crate) notes: Vec<String>,
    /// Whether a value that stayed the same was not recorded again.
    pub(crate) has_only_changes: bool,
}

impl Table {
    /// A table of one unnamed device, with a column of `values` for each metric.
    pub fn new(metrics: Vec<Metric>, values: Array2<f64>) -> Result<Self, Error> {
        if metrics.len() != values.ncols() {
            return Err(Error::Invalid(format!("{} metrics for {} columns", metrics.len(), values.ncols())));
        }
        let values = if values.is_standard_layout() { values } else { values.as_standard_layout().into_owned() };
        let (devices, firmwares) = (Labels::blank(values.nrows()), Labels::blank(values.nrows()));
        let (schema, metrics) = (Schema::default(), metrics.into());
        Ok(Self {
            schema,
            metrics,
            values,
            devices,
            firmwares,
            times: None,
            texts: Vec::new(),
            notes: Vec::new(),
            has_only_changes: false,
        })
    }

    /// A table with a column for every metric that any of the readings has.
    pub fn from_readings<'a>(schema: &Schema, readings: impl IntoIterator<Item = &'a Reading>) -> Result<Self, Error> {
        let mut builder = Gatherer::new(schema);
        readings.into_iter().for_each(|reading| builder.push(reading));
        builder.finish()
    }

    /// The number of readings.
    pub fn len(&self) -> usize {
        self.values.nrows()
    }

    /// Whether there are no readings.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The schema by which it was read.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The metric of each column of [`values`](Self::values).
    pub fn metrics(&self) -> &[Metric] {
        &self.metrics
    }

    /// The values, in row-major order.
    pub fn values(&self) -> ArrayView2<'_, f64> {
        self.values.view()
    }

    /// The values of the metric with this name or alias.
    pub fn column(&self, name: &str) -> Option<ArrayView1<'_, f64>> {
        self.position(name).map(|index| self.values.column(index))
    }

    /// Each row's device. A table with no device column is one device, whose id is empty.
    pub fn device_ids(&self) -> &Labels {
        &self.devices
    }

    /// Each row's firmware, empty where it is unknown.
    pub fn firmwares(&self) -> &Labels {
        &self.firmwares
    }

    /// Each row's time in seconds since 1970, if there are times. A time with no zone counts as UTC.
    pub fn times(&self) -> Option<&[f64]> {
        self.times.as_deref()
    }

    /// A column of text or labels, other than the device and the firmware.
    pub fn text(&self, name: &str) -> Option<&Labels> {
        self.texts.iter().find(|(own, _)| key(own) == key(name)).map(|(_, labels)| labels)
    }

    /// What a report should say about how the table was read, such as values that were missing.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The number of rows that lack at least one value.
    pub fn incomplete_rows(&self) -> usize {
        self.values.rows().into_iter().filter(|row| row.iter().any(|value| value.is_nan())).count()
    }

    /// The rows as readings.
    pub fn readings(&self) -> impl ExactSizeIterator<Item = Reading> {
        let names: Vec<Arc<str>> = self.metrics.iter().map(|metric| metric.name.as_str().into()).collect();
        (0..self.len()).map(move |row| {
            let values = names.iter().cloned().zip(self.values.row(row).into_iter().copied());
            Reading {
                device: self.devices.get(row).to_owned(),
                firmware: Some(self.firmwares.get(row).to_owned()).filter(|firmware| !firmware.is_empty()),
                time: self.times().and_then(|times| timestamp(times[row])),
                metrics: values.filter(|(_, value)| !value.is_nan()).collect(),
            }
        })
    }

    /// The same rows with only these metrics, in this order.
    pub fn select_metrics(&self, names: &[impl AsRef<str>]) -> Result<Self, Error> {
        let mut columns = Vec::new();
        for name in names.iter().map(AsRef::as_ref) {
            let known = || self.metrics.iter().map(|metric| metric.name.as_str());
            let column = self.position(name).ok_or_else(|| {
                let (all, closest) = (known().collect::<Vec<_>>().join(", "), text::suggest(name, known()));
                Error::Invalid(format!("the table has no metric `{name}` (it has: {all}){closest}"))
            })?;
            if columns.contains(&column) {
                return Err(Error::Invalid(format!("the metric `{name}` is named twice")));
            }
            columns.push(column);
        }
        Ok(self.clone().keep_columns(&columns))
    }

    /// These rows, in this order.
    ///
    /// # Panics
    /// If one is out of range.
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        let mut values = Array2::zeros((rows.len(), self.metrics.len()));
        let places = values.as_slice_mut().unwrap_or_default().chunks_exact_mut(self.metrics.len().max(1));
        places.zip(rows).for_each(|(place, &row)| place.copy_from_slice(self.row(row)));
        Self {
            schema: self.schema.clone(),
            metrics: Arc::clone(&self.metrics),
            values,
            devices: self.devices.select(rows),
            firmwares: self.firmwares.select(rows),
            times: self.times().map(|times| rows.iter().map(|&row| times[row]).collect()),
            texts: self.texts.iter().map(|(name, labels)| (name.clone(), labels.select(rows))).collect(),
            notes: Vec::new(),
            has_only_changes: self.has_only_changes,
        }
    }

    /// A table for each device, in order of first appearance.
    pub fn by_device(&self) -> Vec<(String, Self)> {
        let tables = self.devices.groups().into_par_iter().with_min_len(self.devices_for_a_thread());
        tables.zip(self.devices.names()).map(|(rows, id)| (id.clone(), self.select_rows(&rows))).collect()
    }

    /// How many devices have enough readings between them to be worth a thread.
    pub(crate) fn devices_for_a_thread(&self) -> usize {
        (ROWS_FOR_A_THREAD * self.devices.names().len()).div_ceil(self.len().max(1)).max(1)
    }

    /// A row's values. They are always in row-major order.
    #[inline]
    pub(crate) fn row(&self, row: usize) -> &[f64] {
        &self.values.as_slice().unwrap_or_default()[row * self.metrics.len()..][..self.metrics.len()]
    }

    pub(crate) fn keep_columns(self, columns: &[usize]) -> Self {
        let shape = (self.len(), columns.len());
        let values = Array2::from_shape_fn(shape, |(row, column)| self.values[[row, columns[column]]]);
        Self { metrics: columns.iter().map(|&column| self.metrics[column].clone()).collect(), values, ..self }
    }

    /// Blanks each value that exceeds the metric that bounds it, and counts them by column.
    pub(crate) fn blank_impossible(&mut self) -> Vec<usize> {
        let mut counts = vec![0; self.metrics.len()];
        for (column, count) in counts.iter_mut().enumerate() {
            let at_most = self.schema.sentinels(&self.metrics[column].name).at_most;
            let Some(bound) = at_most.and_then(|name| self.position(&name)) else { continue };
            for mut row in self.values.axis_iter_mut(Axis(0)).filter(|row| row[column] > row[bound]) {
                row[column] = f64::NAN;
                *count += 1;
            }
        }
        counts
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.metrics.iter().position(|metric| metric.name == name).or_else(|| {
            let wanted = key(&self.schema.canonical(name));
            self.metrics.iter().position(|metric| key(&self.schema.canonical(&metric.name)) == wanted)
        })
    }
}

/// Tables are equal when their readings are: missing equals missing, and notes do not count.
impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        let same = |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan());
        let (times, other_times) = (self.times().unwrap_or_default(), other.times().unwrap_or_default());
        (&self.metrics, &self.devices, &self.firmwares) == (&other.metrics, &other.devices, &other.firmwares)
            && self.texts == other.texts
            && self.values.iter().zip(&other.values).all(same)
            && times.len() == other_times.len()
            && times.iter().zip(other_times).all(same)
    }
}
