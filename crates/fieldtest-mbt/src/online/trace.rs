//! The events of a run.

use std::sync::OnceLock;
use std::time::Duration;

use crate::Event;

/// An event and when it happened, counted from the last reset. Both times are zero in an untimed test.
///
/// In simulated time the two are equal. In real time an input was sent, or an output arrived, between them;
/// and silence is known to have lasted until `from`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stamped {
    /// What happened. [`Event::Quiescence`] is a wait that ran out.
    pub event: Event,
    /// The earliest that it can have been.
    pub from: Duration,
    /// The latest.
    pub to: Duration,
}

impl From<Event> for Stamped {
    fn from(event: Event) -> Self {
        Self { event, from: Duration::ZERO, to: Duration::ZERO }
    }
}

/// The events of a run, read as a slice of [`Stamped`].
///
/// An untimed run takes four bytes an event until it is read, which that of a long run that passes seldom is.
#[derive(Clone)]
pub struct Trace {
    /// Each event's place in `vocabulary`.
    numbers: Vec<u32>,
    vocabulary: Vec<Event>,
    listed: OnceLock<Vec<Stamped>>,
}

impl Trace {
    pub(super) fn numbered(numbers: Vec<u32>, vocabulary: Vec<Event>) -> Self {
        Self { numbers, vocabulary, listed: OnceLock::new() }
    }
}

impl From<Vec<Stamped>> for Trace {
    fn from(events: Vec<Stamped>) -> Self {
        Self { numbers: Vec::new(), vocabulary: Vec::new(), listed: events.into() }
    }
}

impl std::ops::Deref for Trace {
    type Target = [Stamped];

    fn deref(&self) -> &[Stamped] {
        let event = |&number: &u32| self.vocabulary[number as usize].clone().into();
        self.listed.get_or_init(|| self.numbers.iter().map(event).collect())
    }
}

impl<'t> IntoIterator for &'t Trace {
    type Item = &'t Stamped;
    type IntoIter = std::slice::Iter<'t, Stamped>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl PartialEq for Trace {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Trace {}

impl std::fmt::Debug for Trace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(f)
    }
}
