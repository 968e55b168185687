//! Readings as columns.

mod build;
mod labels;
mod summary;

pub(crate) use build::TableBuilder;
pub(crate) use labels::LabelsBuilder;
pub use labels::{LabelIter, Labels};
pub use summary::{DeviceSummary, Spread};

use fieldtest_core::{Metric, text};
use ndarray::{Array2, ArrayView1, ArrayView2, Axis};

use crate::reading::timestamp;
use crate::schema::key;
use crate::{Error, Reading, Schema};

/// The most values that a table holds: 4 GiB of them.
pub(crate) const MAX_VALUES: usize = 1 << 29;

/// Readings in their order of arrival: a row each, a column for each metric. NaN is a missing value.
#[derive(Debug, Clone)]
pub struct Table {
    pub(crate) schema: Schema,
    pub(crate) metrics: Vec<Metric>,
    pub(crate) values: Array2<f64>,
    pub(crate) devices: Labels,
    pub(crate) firmwares: Labels,
    pub(crate) times: Option<Vec<f64>>,
    pub(crate) texts: Vec<(String, Labels)>,
    pub(crate) notes: Vec<String>,
}

impl Table {
    /// A table of one unnamed device, with a column of `values` for each metric.
    pub fn new(metrics: Vec<Metric>, values: Array2<f64>) -> Result<Self, Error> {
        if metrics.len() != values.ncols() {
            return Err(Error::Invalid(format!("{} metrics for {} columns", metrics.len(), values.ncols())));
        }
        let values = if values.is_standard_layout() { values } else { values.as_standard_layout().into_owned() };
        let blank = Labels::blank(values.nrows());
        let (schema, devices, firmwares) = (Schema::default(), blank.clone(), blank);
        Ok(Self { schema, metrics, values, devices, firmwares, times: None, texts: Vec::new(), notes: Vec::new() })
    }

    /// A table with a column for every metric that any of the readings has.
    pub fn from_readings<'a>(schema: &Schema, readings: impl IntoIterator<Item = &'a Reading>) -> Result<Self, Error> {
        let mut builder = TableBuilder::new(schema);
        readings.into_iter().for_each(|reading| builder.push(reading));
        builder.finish()
    }

    /// Names each row's device.
    pub fn with_devices(self, devices: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let devices: Labels = devices.into_iter().collect();
        self.check_rows("devices", devices.codes().len()).map(|()| Self { devices, ..self })
    }

    /// Names each row's firmware.
    pub fn with_firmwares(self, firmwares: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let firmwares: Labels = firmwares.into_iter().collect();
        self.check_rows("firmwares", firmwares.codes().len()).map(|()| Self { firmwares, ..self })
    }

    /// Gives each row's time, in seconds since 1970.
    pub fn with_times(self, times: Vec<f64>) -> Result<Self, Error> {
        self.check_rows("times", times.len()).map(|()| Self { times: Some(times), ..self })
    }

    /// Adds a line to [`notes`](Self::notes).
    #[must_use]
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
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
        let names: Vec<std::sync::Arc<str>> = self.metrics.iter().map(|metric| metric.name.as_str().into()).collect();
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
        let shape = (rows.len(), self.metrics.len());
        Self {
            schema: self.schema.clone(),
            metrics: self.metrics.clone(),
            values: Array2::from_shape_fn(shape, |(row, column)| self.values[[rows[row], column]]),
            devices: self.devices.select(rows),
            firmwares: self.firmwares.select(rows),
            times: self.times().map(|times| rows.iter().map(|&row| times[row]).collect()),
            texts: self.texts.iter().map(|(name, labels)| (name.clone(), labels.select(rows))).collect(),
            notes: Vec::new(),
        }
    }

    /// A table for each device, in order of first appearance.
    pub fn by_device(&self) -> Vec<(String, Self)> {
        let tables = self.devices.groups().into_iter().map(|rows| self.select_rows(&rows));
        self.devices.names().iter().cloned().zip(tables).collect()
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

    fn position(&self, name: &str) -> Option<usize> {
        self.metrics.iter().position(|metric| metric.name == name).or_else(|| {
            let wanted = key(&self.schema.canonical(name));
            self.metrics.iter().position(|metric| key(&self.schema.canonical(&metric.name)) == wanted)
        })
    }

    fn check_rows(&self, what: &str, count: usize) -> Result<(), Error> {
        if count == self.len() {
            Ok(())
        } else {
            Err(Error::Invalid(format!("{count} {what} for {} rows", self.len())))
        }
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
