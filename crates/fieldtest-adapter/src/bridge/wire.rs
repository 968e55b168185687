//! The JSON of requests and replies.

use std::time::Duration;

use fieldtest_core::duration;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Error, Signal, Value};

pub(super) const MAX_SIGNALS: usize = 1000;

/// Kept as it was written, so that a long number is neither rounded in the reply nor taken for its neighbour.
pub(super) type Id = Option<Box<RawValue>>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Command {
    #[default]
    #[serde(alias = "read", alias = "READ")]
    Read,
    #[serde(alias = "write", alias = "WRITE")]
    Write,
    #[serde(alias = "call", alias = "CALL")]
    Call,
    #[serde(alias = "describe", alias = "DESCRIBE")]
    Describe,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a request: an object with `id`, `command` and `mbt_signal`")]
pub(super) struct Request {
    pub(super) command: Command,
    pub(super) id: Id,
    pub(super) client: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) mbt_signal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) mbt_signals: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) value: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) arguments: Option<Vec<Value>>,
    #[serde(skip_serializing)]
    pub(super) timeout: Option<Value>,
    #[serde(skip_serializing)]
    pub(super) polling_rate: Option<Value>,
    #[serde(skip_serializing)]
    pub(super) accuracy: Option<Value>,
    #[serde(skip_serializing)]
    pub(super) feedback: Option<String>,
    /// The value, timeout, polling rate and accuracy as one array.
    #[serde(skip_serializing)]
    pub(super) parameter: Option<Vec<Option<Value>>>,
}

impl Request {
    /// Moves the items of `parameter` to their own keys, and refuses keys that the command has no use for.
    pub(super) fn normalise(&mut self) -> Result<(), &'static str> {
        let mut keys = [&mut self.value, &mut self.timeout, &mut self.polling_rate, &mut self.accuracy];
        for (at, item) in self.parameter.take().into_iter().flatten().enumerate() {
            let key = keys.get_mut(at).filter(|key| key.is_none());
            **key.ok_or("`parameter` is [value, timeout, polling rate, accuracy], in place of those keys")? = item;
        }
        let has_value_keys = self.value.is_some() || self.timeout.is_some() || self.feedback.is_some();
        Err(match self.command {
            Command::Call | Command::Describe if has_value_keys => {
                "only Read and Write have a `value`, `timeout` or `feedback`"
            }
            Command::Read | Command::Write | Command::Describe if self.arguments.is_some() => {
                "only a Call has `arguments`"
            }
            _ if self.mbt_signals.is_some()
                && (self.command != Command::Read || has_value_keys || self.mbt_signal.is_some()) =>
            {
                "`mbt_signals` is for a Read with no other keys"
            }
            _ if self.mbt_signals.as_ref().is_some_and(|names| names.len() > MAX_SIGNALS) => {
                "`mbt_signals` is past the limit of 1,000 names"
            }
            Command::Read if self.feedback.is_some() => "only a Write has `feedback`",
            _ => return Ok(()),
        })
    }
}

/// A number of milliseconds, or text such as `5s`. Zero counts as not given.
pub(super) fn time(given: Option<&Value>) -> Result<Option<Duration>, String> {
    let time = match given {
        None => return Ok(None),
        Some(Value::Text(text)) => duration::parse(text).map_err(|error| error.message)?,
        Some(other) => {
            let time = other.as_f64().and_then(|milliseconds| Duration::try_from_secs_f64(milliseconds / 1000.0).ok());
            time.ok_or_else(|| format!("{other} is not a number of milliseconds"))?
        }
    };
    Ok((!time.is_zero()).then_some(time))
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Reply {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) id: Id,
    pub(super) ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) mbt_signal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) value: Option<Value>,
    /// A write was confirmed, even if the wait after it failed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) written: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) results: Option<Vec<Reply>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) signals: Option<Vec<Signal>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<Failure>,
    /// The reply that a repeated request got the first time.
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    pub(super) first: Option<Box<RawValue>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Failure {
    kind: FailureKind,
    message: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum FailureKind {
    Refused,
    Connect,
    NoReply,
    Device,
    Repeated,
    #[serde(other)]
    UnknownOutcome,
}

impl Reply {
    pub(super) fn of(result: Result<Value, Error>) -> Self {
        result.map_or_else(Self::failed, |value| Self { ok: true, value: Some(value), ..Self::default() })
    }

    pub(super) fn failed(error: Error) -> Self {
        let (kind, message) = match error {
            Error::Refused { reason, .. } => (FailureKind::Refused, reason),
            Error::File(located) => (FailureKind::Refused, located.to_string()),
            Error::Connect { url, reason } => (FailureKind::Connect, format!("{url}: {reason}")),
            Error::NoReply { reason, .. } => (FailureKind::NoReply, reason),
            Error::Device { reason, .. } => (FailureKind::Device, reason),
            Error::UnknownOutcome { reason, .. } => (FailureKind::UnknownOutcome, reason),
            Error::Interrupted(_) => (FailureKind::UnknownOutcome, "interrupted".to_owned()),
        };
        Self { error: Some(Failure { kind, message }), ..Self::default() }
    }

    pub(super) fn refused(why: impl std::fmt::Display) -> Self {
        Self::failed(Error::refused("", why))
    }

    /// Never `ok`: a tool that sends yesterday's request again must not believe that it has written.
    pub(super) fn repeated(first: Option<Box<RawValue>>) -> Self {
        let message = "this request has been answered before, and is not carried out again; give each a new `id`";
        Self {
            error: Some(Failure { kind: FailureKind::Repeated, message: message.to_owned() }),
            first,
            ..Self::default()
        }
    }

    pub(super) fn into_result(self, signal: &str) -> Result<Self, Error> {
        let Some(Failure { kind, message }) = &self.error else {
            return if self.ok { Ok(self) } else { Err(Error::device(signal, "the bridge's reply is malformed")) };
        };
        Err(match kind {
            FailureKind::Refused => Error::refused(signal, message),
            FailureKind::Connect => Error::connect("the bridge's device", message),
            FailureKind::NoReply => Error::no_reply(signal, message),
            FailureKind::Device => Error::device(signal, message),
            FailureKind::Repeated | FailureKind::UnknownOutcome => Error::unknown_outcome(signal, message),
        })
    }

    pub(super) fn into_value(self, signal: &str) -> Result<Value, Error> {
        self.into_result(signal)?.value.ok_or_else(|| Error::device(signal, "the bridge's reply has no value"))
    }
}
