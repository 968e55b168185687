//! The file in which failing cases are kept.

use std::path::PathBuf;

use fieldtest_core::text;
use serde::{Deserialize, Serialize};

use super::{Failure, Frame, Inputs};
use crate::{Located, stored};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: u32,
    channels: Vec<String>,
    cases: Vec<Case>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    /// The check that it broke, for whoever reads the file.
    check: String,
    /// The fields of each frame.
    frames: Vec<Vec<String>>,
}

pub(super) struct Regressions {
    path: PathBuf,
    file: File,
}

impl Regressions {
    /// Reads the file, if it is there yet.
    pub(super) fn open(path: PathBuf, inputs: &Inputs) -> Result<Self, Located> {
        let channels = inputs.names();
        let text = if path.exists() { text::read(&path, text::MAX_FILE_BYTES)? } else { String::new() };
        if text.trim().is_empty() {
            return Ok(Self { path, file: File { version: VERSION, channels, cases: Vec::new() } });
        }
        let file: File =
            stored::from_json(&text, "a file of regressions", VERSION).map_err(|error| error.in_file(&path))?;
        if file.channels != channels {
            let (theirs, ours) = (file.channels.join(", "), channels.join(", "));
            return Err(Located::new(format_args!("its cases are for the channels {theirs}, not {ours}")).in_file(path));
        }
        Ok(Self { path, file })
    }

    pub(super) fn cases(&self, inputs: &Inputs) -> Vec<Vec<Frame>> {
        let frames = |case: &Case| case.frames.iter().map(|fields| inputs.frame_of_fields(fields.clone())).collect();
        self.file.cases.iter().map(frames).collect()
    }

    /// Adds a failure's case, unless it is there already. Returns the file's path.
    pub(super) fn add(mut self, failure: &Failure) -> Result<PathBuf, Located> {
        let frames: Vec<_> = failure.exchanges.iter().map(|exchange| exchange.frame.fields().to_vec()).collect();
        if self.file.cases.iter().all(|case| case.frames != frames) {
            self.file.cases.push(Case { check: failure.check.clone(), frames });
            text::write(&self.path, serde_json::to_string_pretty(&self.file).map_err(Located::new)? + "\n")?;
        }
        Ok(self.path)
    }
}
