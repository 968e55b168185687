use ndarray::Array2;
use rustc_hash::FxHashMap;
use std::sync::Arc;

use super::{LabelsBuilder, MAX_COLUMNS, NO_MEMORY, check_size};
use crate::reading::seconds;
use crate::schema::{Sentinels, units::Conversion};
use crate::{Error, Metric, Reading, Schema, Table};

/// Gathers readings whose metrics are not known in advance.
pub(crate) struct Gatherer {
    schema: Schema,
    metrics: Vec<Metric>,
    columns: FxHashMap<Arc<str>, (usize, Conversion, Sentinels)>,
    /// Row, column and value of all that is present.
    cells: Vec<(u32, u32, f64)>,
    devices: LabelsBuilder,
    firmwares: LabelsBuilder,
    times: Vec<f64>,
}

impl Gatherer {
    pub(crate) fn new(schema: &Schema) -> Self {
        Self {
            schema: schema.clone(),
            metrics: Vec::new(),
            columns: FxHashMap::default(),
            cells: Vec::new(),
            devices: LabelsBuilder::default(),
            firmwares: LabelsBuilder::default(),
            times: Vec::new(),
        }
    }

    pub(crate) fn push(&mut self, reading: &Reading) {
        for (name, value) in reading.metrics.iter().filter(|(_, value)| value.is_finite()) {
            if !self.columns.contains_key(name) {
                if self.metrics.len() > MAX_COLUMNS {
                    return;
                }
                self.add_column(name);
            }
            let (column, conversion, sentinels) = &self.columns[name];
            let value = conversion.apply(*value);
            if !sentinels.contains(value) {
                self.cells.push((self.times.len() as u32, *column as u32, value));
            }
        }
        self.devices.push(reading.device.as_bytes());
        self.firmwares.push(reading.firmware.as_deref().unwrap_or_default().as_bytes());
        self.times.push(reading.time.map_or(f64::NAN, seconds));
    }

    pub(crate) fn finish(self) -> Result<Table, Error> {
        let (rows, columns) = (self.times.len(), self.metrics.len());
        if columns > MAX_COLUMNS {
            return Err(Error::Invalid(format!("the readings have more than {MAX_COLUMNS} different metrics")));
        }
        check_size(rows, columns, self.cells.len()).map_err(Error::Invalid)?;
        let mut values = Vec::new();
        values.try_reserve_exact(rows * columns).map_err(|_| Error::Invalid(NO_MEMORY.into()))?;
        values.resize(rows * columns, f64::NAN);
        for (row, column, value) in self.cells {
            values[row as usize * columns + column as usize] = value;
        }
        let values =
            Array2::from_shape_vec((rows, columns), values).map_err(|error| Error::Invalid(error.to_string()))?;
        let mut table = Table {
            schema: self.schema,
            devices: self.devices.finish(),
            firmwares: self.firmwares.finish(),
            times: self.times.iter().any(|time| !time.is_nan()).then_some(self.times),
            ..Table::new(self.metrics, values)?
        };
        table.blank_impossible();
        Ok(table)
    }

    fn add_column(&mut self, name: &Arc<str>) {
        let (metric, conversion) = self.schema.resolve(name, None).unwrap_or((Metric::new(&**name), Conversion::NONE));
        let column = self.metrics.iter().position(|own| own.name == metric.name).unwrap_or_else(|| {
            self.metrics.push(metric);
            self.metrics.len() - 1
        });
        self.columns.insert(Arc::clone(name), (column, conversion, self.schema.sentinels(name)));
    }
}
