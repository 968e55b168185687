//! Recorded runs.

mod har;
mod lines;

use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use fieldtest_core::{Located, Location, text};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::mask::Masker;
use crate::{Error, Event};

/// The largest trace file: 1 GiB.
pub(crate) const MAX_TRACE_BYTES: usize = 1 << 30;

/// The messages of one run, in the order of their times.
#[derive(Clone, Default, PartialEq)]
pub struct Trace {
    /// The messages.
    pub events: Vec<Event>,
    /// When watching stopped. Without it, nothing is known of the time after the last message.
    pub end: Option<Duration>,
    /// Values to mask, beside those that the messages name as credentials.
    pub(crate) secrets: Vec<String>,
    /// Whether its parties are still hosts, as a HAR file has them.
    pub(crate) has_hosts: bool,
}

impl Trace {
    /// A trace that ends with its last message.
    pub fn new(events: impl IntoIterator<Item = Event>) -> Self {
        Self { events: events.into_iter().collect(), ..Self::default() }
    }

    /// Says that watching went on until `end`.
    #[must_use]
    pub fn until(self, end: Duration) -> Self {
        Self { end: Some(end), ..self }
    }

    /// Reads a trace in JSON Lines, or imports a HAR file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let text = text::read(&path, MAX_TRACE_BYTES as u64)?;
        Ok(Self::parse(&text).map_err(|problem| problem.in_file(path))?)
    }

    fn parse(text: &str) -> Result<Self, Located> {
        let text = text.trim_start_matches('\u{feff}');
        if har::is_har(text) { har::import(text) } else { lines::read(text) }
    }

    /// A copy in which each credential is `***1`, `***2` and so on.
    #[must_use]
    pub fn masked(&self) -> Self {
        self.masked_by(&Masker::new(&self.secrets, &self.events))
    }

    pub(crate) fn masked_by(&self, masker: &Masker) -> Self {
        Self { events: self.events.iter().map(|event| masker.event(event)).collect(), secrets: Vec::new(), ..*self }
    }

    /// The trace as JSON Lines, with credentials masked.
    pub fn to_jsonl(&self) -> String {
        lines::write(self, &Masker::new(&self.secrets, &self.events))
    }

    /// Saves it as JSON Lines, with credentials masked.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Ok(text::write(path, self.to_jsonl())?)
    }
}

impl FromStr for Trace {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Ok(Self::parse(text)?)
    }
}

impl std::fmt::Debug for Trace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Trace").field("events", &self.events).field("end", &self.end).finish()
    }
}

/// Times are whole microseconds, so that a saved run has exactly the times of the live one.
fn time_of(seconds: f64) -> Option<Duration> {
    (0.0..1e11).contains(&seconds).then(|| Duration::from_micros((seconds * 1e6).round() as u64))
}

/// Only differences count, so a time with no zone is as good as one in UTC.
fn instant_of(text: &str) -> Result<Timestamp, jiff::Error> {
    text.parse().or_else(|error| TimeZone::UTC.to_timestamp(text.parse().map_err(|_| error)?))
}

/// Some tools write numbers as text.
fn number_in(written: &serde_json::Value) -> Option<f64> {
    written.as_f64().or_else(|| written.as_str()?.trim().parse().ok().filter(|number: &f64| number.is_finite()))
}

/// `start` is where in the file the text began that has the error.
fn json_problem(error: &serde_json::Error, start: &Location) -> Located {
    let line = start.line.map(|first| first + error.line().saturating_sub(1));
    let column = Some(error.column() + start.column.filter(|_| error.line() <= 1).map_or(0, |first| first - 1));
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    // serde quotes the text that it did not expect, which may be a header or a body.
    let message = match message.split_once("string \"").zip(message.rsplit_once("\", expected")) {
        Some(((before, _), (_, expected))) => format!("{before}text, expected{expected}"),
        None if error.is_data() => message.to_owned(),
        None => format!("this is not JSON: {message}"),
    };
    Located::at(Location { file: None, line, column }, message)
}
