use fieldtest_core::Metric;
use ndarray::Array2;

use super::Labels;
use crate::{Error, Table};

/// A table made of columns that are in memory already. It starts at [`Table::builder`].
#[derive(Debug, Clone)]
#[must_use]
pub struct TableBuilder {
    metrics: Vec<Metric>,
    values: Array2<f64>,
    devices: Option<Labels>,
    firmwares: Option<Labels>,
    times: Option<Vec<f64>>,
}

impl Table {
    /// Starts a table with a column of `values` for each metric, whose rows can be given devices and times.
    pub fn builder(metrics: Vec<Metric>, values: Array2<f64>) -> TableBuilder {
        TableBuilder { metrics, values, devices: None, firmwares: None, times: None }
    }
}

impl TableBuilder {
    /// Names each row's device.
    pub fn devices(self, devices: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { devices: Some(devices.into_iter().collect()), ..self }
    }

    /// Names each row's firmware.
    pub fn firmwares(self, firmwares: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { firmwares: Some(firmwares.into_iter().collect()), ..self }
    }

    /// Gives each row's time, in seconds since 1970.
    pub fn times(self, times: impl IntoIterator<Item = f64>) -> Self {
        Self { times: Some(times.into_iter().collect()), ..self }
    }

    /// Fails unless there is one metric for each column, and one of everything else for each row.
    pub fn build(self) -> Result<Table, Error> {
        let table = Table::new(self.metrics, self.values)?;
        let (devices, firmwares) = (self.devices.unwrap_or(table.devices), self.firmwares.unwrap_or(table.firmwares));
        let table = Table { devices, firmwares, times: self.times, ..table };
        let counts = [
            ("devices", table.devices.codes().len()),
            ("firmwares", table.firmwares.codes().len()),
            ("times", table.times().map_or(table.len(), <[f64]>::len)),
        ];
        match counts.into_iter().find(|(_, count)| *count != table.len()) {
            Some((what, count)) => Err(Error::Invalid(format!("{count} {what} for {} rows", table.len()))),
            None => Ok(table),
        }
    }
}
