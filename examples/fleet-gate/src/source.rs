//! Where readings come from.

use std::fmt;
use std::path::{Path, PathBuf};

use fieldtest_example_common::Output;
use fieldtest_status::store::{self, Query};
use fieldtest_status::{Feed, Schema, Table};

use crate::config::Config;
use crate::progress;

/// Each device gets a report of its own, which takes far more memory than one reading does.
const MAX_DEVICES: usize = 100_000;

/// How readings are read.
#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct SourceArguments {
    /// Dialects, schema, topics, polls, labels, and how to reach the broker and the store
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Take the device from this column
    #[arg(long, global = true, value_name = "NAME")]
    device_column: Option<String>,
    /// Take the firmware from this column
    #[arg(long, global = true, value_name = "NAME")]
    firmware_column: Option<String>,
}

pub(crate) struct Source {
    pub(crate) config: Config,
    device_column: Option<String>,
    /// The files that will be written over with reports.
    reports: Vec<PathBuf>,
}

/// A file, or a store's URL, which is shown without its password.
#[derive(Clone)]
pub(crate) struct Place(PathBuf);

impl SourceArguments {
    pub(crate) fn open(self, output: &Output) -> anyhow::Result<Source> {
        let mut config = self.config.as_deref().map(Config::load).transpose()?.unwrap_or_default();
        config.schema = self.device_column.iter().fold(config.schema, Schema::device_column);
        config.schema = self.firmware_column.iter().fold(config.schema, Schema::firmware_column);
        let reports = output.html.iter().chain(&output.junit).cloned().collect();
        Ok(Source { config, device_column: self.device_column, reports })
    }
}

impl Source {
    pub(crate) fn schema(&self) -> &Schema {
        &self.config.schema
    }

    /// The URL that is given, or else the configuration's.
    pub(crate) fn store_url(&self, given: Option<&str>) -> anyhow::Result<String> {
        let url = self.config.store_url(given)?;
        match self.reports.iter().find(|report| Place(url.clone().into()).is_kept_in(report)) {
            Some(report) => {
                anyhow::bail!("{} is the store's own file, and a report would be written over it", report.display())
            }
            None => Ok(url),
        }
    }

    pub(crate) fn load(&self, place: &Place) -> anyhow::Result<Table> {
        let table = progress::during(&format!("reading {place}"), || {
            anyhow::Ok(match place.url() {
                Some(url) => store::open(&self.store_url(Some(url))?)?.table(&Query::default(), self.schema())?,
                None => Table::load_with_dialect(&place.0, self.schema(), &self.config.dialect()?)?,
            })
        })?;
        if let Some(column) = self.device_column.as_ref().filter(|_| table.device_ids().names() == [""]) {
            anyhow::bail!("{place} has no devices in a column `{column}`");
        }
        let devices = table.device_ids().names().len();
        anyhow::ensure!(
            devices <= MAX_DEVICES,
            "{place} has {devices} devices, and the limit is {MAX_DEVICES}; if its ids are of rows, give --device-column"
        );
        Ok(table)
    }

    pub(crate) async fn feed(&self, broker: Option<&str>) -> anyhow::Result<Feed> {
        Ok(Feed::open(self.config.sources(broker)?, self.config.decoder()?).await?)
    }
}

impl Place {
    /// Whether writing to this file would destroy the readings.
    pub(crate) fn is_kept_in(&self, file: &Path) -> bool {
        let own = self.url().and_then(|url| url.strip_prefix("sqlite://")).map_or(&*self.0, Path::new);
        let real = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        real(own).is_some_and(|own| real(file) == Some(own))
    }

    fn url(&self) -> Option<&str> {
        self.0.to_str().filter(|text| store::is_url(text))
    }
}

impl From<std::ffi::OsString> for Place {
    fn from(text: std::ffi::OsString) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.url() {
            Some(url) => f.write_str(&store::shown(url)),
            None => self.0.display().fmt(f),
        }
    }
}
