//! Suites as JSON.

use std::path::Path;
use std::time::Duration;

use fieldtest_core::text::{self, number};
use fieldtest_core::{Located, Location, duration};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::assert::Relation;
use super::{Action, Assert, Case, Step, Suite};
use crate::{Error, Value};

const MAX_BYTES: u64 = 64 << 20;
const MAX_STEP_BYTES: usize = 1 << 20;
/// A short object or array takes a hundred times the memory of its text, and an item twenty times.
const MAX_MARKS: [(&[u8], usize, &str); 2] = [(b"{[", 500_000, "objects and arrays"), (b",", 3_000_000, "items")];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a suite: an object with `cases`")]
struct SuiteKeys<'a> {
    version: Option<u32>,
    name: Option<String>,
    #[serde(borrow, default)]
    setup: Vec<&'a RawValue>,
    #[serde(borrow)]
    cases: Vec<CaseKeys<'a>>,
    #[serde(borrow, default)]
    teardown: Vec<&'a RawValue>,
    #[serde(rename = "comment")]
    _comment: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a case: an object with `name` and `steps`")]
struct CaseKeys<'a> {
    name: String,
    #[serde(default)]
    requirements: Vec<String>,
    #[serde(borrow)]
    steps: Vec<&'a RawValue>,
    #[serde(rename = "comment")]
    _comment: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a step: an object with `read`, `write`, `assert` or `call`")]
struct StepKeys {
    requirements: Vec<String>,
    read: Option<String>,
    write: Option<String>,
    assert: Option<String>,
    call: Option<String>,
    value: Option<Value>,
    arguments: Option<Vec<Value>>,
    #[serde(deserialize_with = "not_null")]
    returns: Option<Vec<Value>>,
    #[serde(deserialize_with = "not_null")]
    equals: Option<Value>,
    #[serde(deserialize_with = "not_null")]
    not_equals: Option<Value>,
    #[serde(deserialize_with = "not_null")]
    between: Option<(Value, Value)>,
    #[serde(deserialize_with = "not_null")]
    above: Option<Value>,
    #[serde(deserialize_with = "not_null")]
    below: Option<Value>,
    #[serde(deserialize_with = "not_null")]
    at_least: Option<Value>,
    #[serde(deserialize_with = "not_null")]
    at_most: Option<Value>,
    accuracy: Option<f64>,
    #[serde(with = "duration")]
    within: Duration,
    #[serde(with = "duration")]
    hold: Duration,
    #[serde(with = "duration::optional")]
    poll: Option<Duration>,
    #[serde(rename = "comment")]
    _comment: Option<IgnoredAny>,
}

/// A condition that is null must not vanish, leaving a step that checks less than it seems to.
fn not_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

impl StepKeys {
    fn action(mut self) -> Result<Action, String> {
        let action = match (self.read.take(), self.write.take(), self.assert.take(), self.call.take()) {
            (Some(signal), None, None, None) => Action::Read(signal),
            (None, Some(signal), None, None) => {
                Action::Write(signal, self.value.take().ok_or("a write needs a `value`")?)
            }
            (None, None, Some(signal), None) => Action::Assert(self.take_assert(signal)),
            (None, None, None, Some(method)) => Action::Call {
                method,
                arguments: self.arguments.take().unwrap_or_default(),
                returns: self.returns.take(),
            },
            _ => return Err("a step has exactly one of `read`, `write`, `assert` and `call`".to_owned()),
        };
        if self.value.is_some() {
            return Err("only a write has a `value`; an assert has `equals`, and a call has `arguments`".to_owned());
        }
        if self.arguments.is_some() || self.returns.is_some() {
            return Err("only a call has `arguments` and `returns`".to_owned());
        }
        if self.take_assert(String::new()) != Assert::that("") {
            return Err("only an assert has conditions, `accuracy`, `within`, `hold` and `poll`".to_owned());
        }
        match &action {
            Action::Assert(assert) => assert.check_form().map(|()| action),
            _ => Ok(action),
        }
    }

    fn take_assert(&mut self, signal: String) -> Assert {
        let (least, greatest) = self.between.take().unzip();
        let conditions = [
            (Relation::Equals, self.equals.take()),
            (Relation::NotEquals, self.not_equals.take()),
            (Relation::Above, self.above.take()),
            (Relation::AtLeast, self.at_least.take()),
            (Relation::AtLeast, least),
            (Relation::Below, self.below.take()),
            (Relation::AtMost, self.at_most.take()),
            (Relation::AtMost, greatest),
        ];
        Assert {
            signal,
            conditions: conditions.into_iter().filter_map(|(relation, value)| Some((relation, value?))).collect(),
            accuracy: self.accuracy.take(),
            within: std::mem::take(&mut self.within),
            hold: std::mem::take(&mut self.hold),
            poll: self.poll.take(),
        }
    }
}

/// Finds the line of each step, which borrows from the suite's text.
struct Reader<'a> {
    text: &'a str,
    file: Option<String>,
    /// The offset and line of the latest step.
    latest: (usize, usize),
}

impl Reader<'_> {
    fn line(&self, line: usize) -> Location {
        Location { file: self.file.clone(), ..Location::line(line) }
    }

    fn json_error(&self, error: &serde_json::Error, first_line: usize) -> Located {
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
        let preface = if error.is_data() { "" } else { "this is not valid JSON: " };
        Located::at(self.line(first_line + error.line().saturating_sub(1)), format_args!("{preface}{message}"))
    }

    fn check_limits(&self) -> Result<(), Located> {
        for (marks, limit, what) in MAX_MARKS {
            if let Some((at, _)) = self.text.bytes().enumerate().filter(|(_, byte)| marks.contains(byte)).nth(limit) {
                let why = format!("the suite is past the limit of {} {what}; split it", number(limit as f64));
                return Err(Located::at(Location { file: self.file.clone(), ..Location::offset(self.text, at) }, why));
            }
        }
        Ok(())
    }

    fn line_of(&mut self, part: &RawValue) -> usize {
        let offset = part.get().as_ptr().addr() - self.text.as_ptr().addr();
        let (from, line) = if self.latest.0 <= offset { self.latest } else { (0, 1) };
        self.latest = (offset, line + self.text[from..offset].bytes().filter(|byte| *byte == b'\n').count());
        self.latest.1
    }

    fn steps(&mut self, steps: &[&RawValue]) -> Result<Vec<Step>, Located> {
        let step = |json: &&RawValue| {
            let line = self.line_of(json);
            if json.get().len() > MAX_STEP_BYTES {
                return Err(Located::at(self.line(line), "the step is past the limit of 1 MiB"));
            }
            let mut keys: StepKeys = serde_json::from_str(json.get()).map_err(|error| self.json_error(&error, line))?;
            let requirements = std::mem::take(&mut keys.requirements);
            let action = keys.action().map_err(|why| Located::at(self.line(line), why))?;
            Ok(Step { action, requirements, location: Some(self.line(line)) })
        };
        steps.iter().map(step).collect()
    }
}

impl Suite {
    /// Reads a suite file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let text = text::read(&path, MAX_BYTES)?;
        Ok(Self::parse(&text, Some(path.as_ref().display().to_string()))?)
    }

    /// Reads a suite from JSON: `{"setup": [..], "cases": [{"name", "requirements", "steps"}], "teardown": [..]}`.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        Ok(Self::parse(text, None)?)
    }

    fn parse(text: &str, file: Option<String>) -> Result<Self, Located> {
        let mut reader = Reader { text, file, latest: (0, 1) };
        reader.check_limits()?;
        let keys: SuiteKeys = serde_json::from_str(text).map_err(|error| reader.json_error(&error, 1))?;
        if keys.version.is_some_and(|version| version != 1) {
            return Err(Located::at(reader.line(1), "only version 1 of the suite format is known"));
        }
        let (setup, teardown) = (reader.steps(&keys.setup)?, reader.steps(&keys.teardown)?);
        let case = |case: CaseKeys| {
            reader.steps(&case.steps).map(|steps| Case { name: case.name, requirements: case.requirements, steps })
        };
        let cases = keys.cases.into_iter().map(case).collect::<Result<_, _>>()?;
        Ok(Self { name: keys.name.or(reader.file).unwrap_or_else(|| "suite".to_owned()), setup, cases, teardown })
    }
}
