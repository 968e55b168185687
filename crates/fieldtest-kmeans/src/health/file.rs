//! The model as versioned JSON.

use std::path::Path;

use fieldtest_core::text::{self, MAX_FILE_BYTES};
use fieldtest_core::{Located, Location};
use serde::{Deserialize, Serialize};

use super::params::check_settings;
use super::{HealthError, HealthModel, Learned};

const FORMAT: &str = "fieldtest-health-model";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Saved<M> {
    format: String,
    version: u32,
    model: M,
}

impl HealthModel {
    /// The model as JSON, labels included.
    pub fn to_json(&self) -> Result<String, HealthError> {
        let saved = Saved { format: FORMAT.to_owned(), version: VERSION, model: &self.learned };
        Ok(serde_json::to_string(&saved).map_err(Located::new)?)
    }

    /// Reads what [`to_json`](Self::to_json) wrote.
    pub fn from_json(json: &str) -> Result<Self, HealthError> {
        Ok(parse(json)?)
    }

    /// Writes the model to a file. An earlier file there is replaced only once the new one is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), HealthError> {
        Ok(text::write(path, self.to_json()?)?)
    }

    /// Reads a model from a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, HealthError> {
        Ok(parse(&text::read(&path, MAX_FILE_BYTES)?).map_err(|error| error.in_file(&path))?)
    }
}

fn parse(json: &str) -> Result<HealthModel, Located> {
    let unreadable = |error: serde_json::Error| {
        Located::at(
            Location::line(error.line()),
            format_args!("the file is cut short, or is not a health model: {error}"),
        )
    };
    let Saved { format, version, model: serde::de::IgnoredAny } = serde_json::from_str(json).map_err(unreadable)?;
    if (format.as_str(), version) != (FORMAT, VERSION) {
        return Err(Located::new(format_args!(
            "this is `{format}` version {version}; only `{FORMAT}` version {VERSION} is read"
        )));
    }
    let learned = serde_json::from_str::<Saved<Learned>>(json).map_err(unreadable)?.model;
    check_settings(learned.window, learned.false_alarm_rate).map_err(Located::new)?;
    if !is_consistent(&learned) {
        return Err(Located::new("the model is damaged: its parts disagree on the number of metrics or clusters"));
    }
    Ok(HealthModel::new(learned))
}

/// Whether every list has the length, and every index the range, that the rest of the model relies on.
fn is_consistent(learned: &Learned) -> bool {
    let (width, k) = (learned.metrics.len(), learned.clusters.len());
    let mut rows = learned.clusters.iter().flat_map(|cluster| cluster.sample.iter().chain([&cluster.centroid]));
    let mut stays = learned.members.iter().flat_map(|member| &member.stays);
    learned.space.fits(width, k)
        && rows.all(|row| row.len() == width)
        && learned.members.iter().all(|member| member.counts.len() == k && member.tracks.len() == width)
        && stays.all(|stay| stay.cluster < k && stay.extents.len() == width)
}
