//! Recorded traces, as they are saved and typed.

use std::borrow::Cow;
use std::path::Path;

use fieldtest_core::text::{self, MAX_FILE_BYTES};

use super::AnyModel;
use crate::online::{Run, SavedRun};
use crate::{Error, Event, Located, Location, Result, Tester};

impl AnyModel {
    /// Judges a recorded trace: a saved run's JSON, a JSON list of events, or events separated by white space.
    pub fn monitor(&self, trace: &str) -> Result<Run> {
        let stamped = match self {
            _ if is_saved_run(trace) => SavedRun::from_json(trace)?.trace,
            Self::Timed(timed) => timed.specification()?.parse_trace(&unlisted(trace)?)?,
            // An item of a list is one event, whatever marks its data has.
            _ if trace.trim_start().starts_with('[') => {
                unlisted(trace)?.lines().map(|item| item.parse::<Event>().map(Into::into)).collect::<Result<_>>()?
            }
            _ => events(trace)?.into_iter().map(Into::into).collect(),
        };
        match self {
            Self::Timed(timed) => timed.monitor(stamped),
            _ => Tester::new(self.untimed()?).monitor(stamped.into_iter().map(|stamped| stamped.event)),
        }
    }

    /// Judges a file that holds such a trace.
    pub fn monitor_file(&self, path: impl AsRef<Path>) -> Result<Run> {
        self.monitor(&text::read(&path, MAX_FILE_BYTES)?).map_err(|error| match error {
            Error::File(located) => located.in_file(path).into(),
            other => other,
        })
    }
}

pub(crate) fn is_saved_run(trace: &str) -> bool {
    trace.trim_start().starts_with('{')
}

/// The items of a JSON list, as a report's `trace` has them, or else the text itself.
fn unlisted(trace: &str) -> Result<Cow<'_, str>, Located> {
    if !trace.trim_start().starts_with('[') {
        return Ok(trace.into());
    }
    let items: Vec<String> = serde_json::from_str(trace).map_err(|error| {
        Located::at(Location::line(error.line()), format_args!("this is not a JSON list of events: {error}"))
    })?;
    Ok(items.join("\n").into())
}

fn events(text: &str) -> Result<Vec<Event>, Located> {
    let mut events = Vec::new();
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        if !line.starts_with('#') && !line.starts_with("//") {
            let parsed = Event::parse_trace(&without_separators(without_comment(line)));
            events.extend(parsed.map_err(|cause| Located::at(Location::line(number), cause))?);
        }
    }
    Ok(events)
}

/// A `#` in brackets, or before the next event, is an action's own, as in `?subscribe #`.
fn without_comment(line: &str) -> &str {
    let is_comment = |(before, after): &(&str, &str)| {
        let next = after.split([' ', '\t', ',', ';']).find(|word| !word.is_empty()).unwrap_or_default();
        before.matches('(').count() == before.matches(')').count() && next.parse::<Event>().is_err()
    };
    [" // ", " # "]
        .iter()
        .fold(line, |line, mark| line.split_once(mark).filter(is_comment).map_or(line, |(before, _)| before))
}

/// Blanks each comma and semicolon that stands between two events, and would otherwise join the first one's name.
fn without_separators(line: &str) -> String {
    let mut depth = 0_usize;
    let blank = |(at, character): (usize, char)| {
        depth = (depth + usize::from(character == '(')).saturating_sub(usize::from(character == ')'));
        if depth > 0 || !matches!(character, ',' | ';') {
            return character;
        }
        let rest = line[at + 1..].trim_start();
        if rest.is_empty() || rest.starts_with(['?', '!']) || rest.starts_with("delta") { ' ' } else { character }
    };
    line.char_indices().map(blank).collect()
}
