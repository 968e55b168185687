//! Suites of Read, Write, Assert and Call steps.

mod assert;
mod file;
mod interrupt;
mod run;
mod wait;

use fieldtest_core::{Located, Location};

pub use assert::Assert;

use crate::value::join;
use crate::{Error, Signal, Value};

/// Test cases that speak only of signal names, and so run unchanged on any [`Device`](crate::Device).
#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct Suite {
    name: String,
    setup: Vec<Step>,
    cases: Vec<Case>,
    teardown: Vec<Step>,
}

impl Suite {
    /// An empty suite. Its name is the title of its report.
    pub fn new(name: impl Into<String>) -> Self {
        Self::default().name(name)
    }

    /// Renames the suite.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Adds a step that runs before each case.
    pub fn setup(mut self, step: impl Into<Step>) -> Self {
        self.setup.push(step.into());
        self
    }

    /// Adds a case.
    pub fn case(mut self, case: Case) -> Self {
        self.cases.push(case);
        self
    }

    /// Adds a step that runs after each case, however the case ended.
    pub fn teardown(mut self, step: impl Into<Step>) -> Self {
        self.teardown.push(step.into());
        self
    }
}

/// Steps that run in order until one does not pass. A case gives one finding.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Case {
    name: String,
    requirements: Vec<String>,
    steps: Vec<Step>,
}

impl Case {
    /// A case with no steps yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), requirements: Vec::new(), steps: Vec::new() }
    }

    /// Adds a requirement tag, which the case's finding repeats.
    pub fn requirement(mut self, tag: impl Into<String>) -> Self {
        self.requirements.push(tag.into());
        self
    }

    /// Adds a [`Step`] or an [`Assert`].
    pub fn step(mut self, step: impl Into<Step>) -> Self {
        self.steps.push(step.into());
        self
    }
}

/// One action on a device.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Step {
    action: Action,
    requirements: Vec<String>,
    location: Option<Location>,
}

#[derive(Debug, Clone, PartialEq)]
enum Action {
    Read(String),
    Write(String, Value),
    Assert(Assert),
    Call { method: String, arguments: Vec<Value>, returns: Option<Vec<Value>> },
}

impl Step {
    /// Reads a signal and lists its value in the finding.
    pub fn read(signal: impl Into<String>) -> Self {
        Self::of(Action::Read(signal.into()))
    }

    /// Writes a signal.
    pub fn write(signal: impl Into<String>, value: impl Into<Value>) -> Self {
        Self::of(Action::Write(signal.into(), value.into()))
    }

    /// Calls a method and lists its outputs in the finding.
    pub fn call(method: impl Into<String>, arguments: impl Into<Vec<Value>>) -> Self {
        Self::of(Action::Call { method: method.into(), arguments: arguments.into(), returns: None })
    }

    /// Calls a method, and fails unless it gives these outputs.
    pub fn call_returning(
        method: impl Into<String>,
        arguments: impl Into<Vec<Value>>,
        outputs: impl Into<Vec<Value>>,
    ) -> Self {
        Self::of(Action::Call { method: method.into(), arguments: arguments.into(), returns: Some(outputs.into()) })
    }

    /// Adds a requirement tag. If this step does not pass, the finding has its tags in place of the case's.
    pub fn requirement(mut self, tag: impl Into<String>) -> Self {
        self.requirements.push(tag.into());
        self
    }

    fn of(action: Action) -> Self {
        Self { action, requirements: Vec::new(), location: None }
    }

    fn subject(&self) -> &str {
        match &self.action {
            Action::Read(name) | Action::Write(name, _) | Action::Call { method: name, .. } => name,
            Action::Assert(assert) => &assert.signal,
        }
    }

    fn check(&self, signal: &Signal) -> Result<(), Error> {
        match &self.action {
            Action::Read(_) => signal.check_read(),
            Action::Write(_, value) => signal.check_write(value).map(drop),
            Action::Assert(assert) => assert.check(signal),
            Action::Call { arguments, returns, .. } => {
                signal.check_call(arguments)?;
                returns.iter().try_for_each(|expected| signal.check_returns(expected))
            }
        }
    }

    /// Puts a refusal at this step's line.
    fn locate(&self, error: Error) -> Error {
        match (&error, &self.location) {
            (Error::Refused { .. }, Some(location)) => Located::at(location.clone(), error).into(),
            _ => error,
        }
    }
}

impl From<Assert> for Step {
    fn from(assert: Assert) -> Self {
        Self::of(Action::Assert(assert))
    }
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.action {
            Action::Read(signal) => write!(f, "read {signal}"),
            Action::Write(signal, value) => write!(f, "write {signal} = {value}"),
            Action::Assert(assert) => write!(f, "assert {} is {assert}", assert.signal),
            Action::Call { method, arguments, .. } => write!(f, "call {method}({})", join(arguments, ", ")),
        }
    }
}
