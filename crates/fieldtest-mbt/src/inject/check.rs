//! Checks, the fault classes that they belong to, and what they say.

use std::borrow::Cow;
use std::fmt;

use serde::Serialize;

use super::Frame;
use crate::Location;

/// A kind of fault. Checks, input regions and seeded faults each belong to one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Class(Cow<'static, str>);

impl Class {
    /// The wrong branch is taken.
    pub const CONTROL_FLOW: Self = Self(Cow::Borrowed("control flow"));
    /// A message is lost, late, repeated or garbled.
    pub const COMMUNICATION: Self = Self(Cow::Borrowed("communication"));
    /// A result is wrong.
    pub const CALCULATION: Self = Self(Cow::Borrowed("calculation"));
    /// Bad input is not refused cleanly.
    pub const ERROR_HANDLING: Self = Self(Cow::Borrowed("error handling"));

    /// A class of your own, or one of the four by its name.
    pub fn new(name: impl Into<Cow<'static, str>>) -> Self {
        Self(name.into())
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// What a check says of one message. A `bool`, a `Result<(), impl Display>` and an `Option` of those convert.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Judgement {
    /// The message is as it should be.
    Holds,
    /// It is not, for this reason.
    Broken(String),
    /// The check says nothing of this message, which then is no evidence for it.
    NotApplicable,
}

impl Judgement {
    /// Holds if the two are equal, and otherwise names both.
    pub fn equal<T: PartialEq + fmt::Display>(expected: T, actual: T) -> Self {
        if expected == actual { Self::Holds } else { Self::Broken(format!("expected `{expected}`, got `{actual}`")) }
    }
}

impl From<bool> for Judgement {
    fn from(holds: bool) -> Self {
        if holds { Self::Holds } else { Self::Broken("the check does not hold".into()) }
    }
}

impl<E: fmt::Display> From<Result<(), E>> for Judgement {
    fn from(result: Result<(), E>) -> Self {
        result.map_or_else(|reason| Self::Broken(reason.to_string()), |()| Self::Holds)
    }
}

impl<T: Into<Judgement>> From<Option<T>> for Judgement {
    fn from(judgement: Option<T>) -> Self {
        judgement.map_or(Self::NotApplicable, Into::into)
    }
}

/// How often a check has held and been broken.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// Its class.
    pub class: Class,
    /// Its name.
    pub name: String,
    /// The messages for which it held.
    pub held: usize,
    /// The messages that broke it.
    pub broken: usize,
    /// The line that added it, unless it is built in.
    pub location: Option<Location>,
    #[serde(skip)]
    pub(super) subject: Subject,
}

impl Tally {
    pub(super) fn new(class: Class, name: impl Into<String>, subject: Subject, location: Option<Location>) -> Self {
        Self { class, name: name.into(), held: 0, broken: 0, location, subject }
    }
}

/// Which messages a check is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Subject {
    Greeting,
    Answer,
    Status,
}

/// Judges a message, given its frame if it is an answer.
pub(super) type Judge<'a> = Box<dyn FnMut(Option<&Frame>, &str) -> Judgement + 'a>;

pub(super) struct Check<'a> {
    pub tally: Tally,
    /// Makes the judge anew, with the state that it has after a reset.
    pub fresh: Box<dyn Fn() -> Judge<'a> + 'a>,
}
