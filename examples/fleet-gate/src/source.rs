//! Where tables come from.

use std::path::Path;

use fieldtest_status::{Dialect, Feed, Schema, Table};

/// How readings are read.
#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct Source {
    /// Take the device from this column
    #[arg(long, global = true, value_name = "NAME")]
    device_column: Option<String>,
    /// Take the firmware from this column
    #[arg(long, global = true, value_name = "NAME")]
    firmware_column: Option<String>,
}

impl Source {
    pub(crate) fn schema(&self) -> anyhow::Result<Schema> {
        let schema = self.device_column.iter().fold(Schema::default(), Schema::device_column);
        Ok(self.firmware_column.iter().fold(schema, Schema::firmware_column))
    }

    pub(crate) fn load(&self, place: &Path) -> anyhow::Result<Table> {
        Ok(Table::read(place, &self.schema()?)?)
    }

    pub(crate) async fn feed(&self, broker: &str) -> anyhow::Result<Feed> {
        Ok(Feed::connect(broker, Dialect::builtin()).await?)
    }
}
