//! Stretches of time, in nanoseconds since the start of a run.

use std::time::Duration;

use crate::timed::zone::{Bound, LARGEST, Zone};
use crate::{Error, Result};

/// The latest time that a run may reach: nine years, which leaves room to look ahead.
const LATEST: i64 = LARGEST / 2;

/// A time in nanoseconds, if it is within the limit.
pub(crate) fn nanoseconds(time: Duration) -> Result<i64> {
    let within = i64::try_from(time.as_nanos()).ok().filter(|time| *time <= LATEST);
    within.ok_or(Error::Limit { what: "years in this run", limit: 9 })
}

pub(crate) fn duration(nanoseconds: i64) -> Duration {
    Duration::from_nanos(nanoseconds.max(0) as u64)
}

/// A time as a decimal number of `unit`s, with enough digits to be read back to the nanosecond.
pub(crate) fn in_units(time: Duration, unit: Duration) -> String {
    let unit = unit.as_nanos().max(1);
    let digits = unit.ilog10() + 1;
    let scaled = (time.as_nanos().saturating_mul(10_u128.pow(digits)).saturating_add(unit / 2)) / unit;
    let text = format!("{}.{:02$}", scaled / 10_u128.pow(digits), scaled % 10_u128.pow(digits), digits as usize);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// The times between two ends, either of which may be left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Window {
    /// Bounds the negated time, so that for both ends the lesser bound is the tighter.
    pub start: Bound,
    pub end: Bound,
}

impl Window {
    pub(crate) fn closed(from: i64, to: i64) -> Self {
        Self { start: Bound::at_most(-from), end: Bound::at_most(to) }
    }

    /// The values that a clock takes in a zone.
    pub(crate) fn of(zone: &Zone, clock: usize) -> Self {
        Self { start: zone.bound(0, clock), end: zone.bound(clock, 0) }
    }

    pub(crate) fn from(self) -> i64 {
        -self.start.value()
    }

    pub(crate) fn to(self) -> i64 {
        self.end.value()
    }

    /// The first whole nanosecond in it.
    pub(crate) fn first(self) -> i64 {
        self.from() + i64::from(self.start.is_strict())
    }

    /// The last whole nanosecond in it.
    pub(crate) fn last(self) -> i64 {
        self.to() - i64::from(self.end.is_strict())
    }

    /// The overlap, if a whole nanosecond lies in it.
    pub(crate) fn and(self, other: Self) -> Option<Self> {
        let both = Self { start: self.start.min(other.start), end: self.end.min(other.end) };
        (both.first() <= both.last()).then_some(both)
    }

    /// What lies before `other`, and what lies after it.
    pub(crate) fn minus(self, other: Self) -> impl Iterator<Item = Self> {
        [Self { end: other.start.negated(), ..self }, Self { start: other.end.negated(), ..self }]
            .into_iter()
            .filter_map(move |part| self.and(part))
    }

    /// Extends this window by one that starts no earlier, if there is no gap between them.
    pub(crate) fn absorb(&mut self, later: Self) -> bool {
        let touches = later.start >= self.end.negated();
        if touches {
            self.end = self.end.max(later.end);
        }
        touches
    }
}
