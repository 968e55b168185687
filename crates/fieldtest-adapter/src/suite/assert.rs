use std::fmt;
use std::time::Duration;

use fieldtest_core::duration;

use crate::value::join;
use crate::{Error, Kind, NumberType, Signal, Value};

/// What a signal must be, how soon and for how long. Every condition that is given must hold.
///
/// ```
/// # use std::time::Duration;
/// # use fieldtest_adapter::Assert;
/// let arrives = Assert::that("position").equals(45.5).accuracy(0.2).within(Duration::from_secs(5));
/// assert_eq!(arrives.to_string(), "45.5 ± 0.2 within 5s");
/// ```
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Assert {
    pub(super) signal: String,
    pub(super) conditions: Vec<(Relation, Value)>,
    pub(super) accuracy: Option<f64>,
    pub(super) within: Duration,
    pub(super) hold: Duration,
    pub(super) poll: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Relation {
    Equals,
    NotEquals,
    Above,
    Below,
    AtLeast,
    AtMost,
}

impl Assert {
    /// An assertion about a signal. It needs at least one condition.
    pub fn that(signal: impl Into<String>) -> Self {
        let (within, hold) = (Duration::ZERO, Duration::ZERO);
        Self { signal: signal.into(), conditions: Vec::new(), accuracy: None, within, hold, poll: None }
    }

    /// The signal has this value. Of a structure, only the fields that are given are compared.
    pub fn equals(self, value: impl Into<Value>) -> Self {
        self.and(Relation::Equals, value)
    }

    /// The signal has any other value.
    pub fn not_equals(self, value: impl Into<Value>) -> Self {
        self.and(Relation::NotEquals, value)
    }

    /// The signal is in this range, ends included.
    pub fn between(self, least: impl Into<Value>, greatest: impl Into<Value>) -> Self {
        self.at_least(least).at_most(greatest)
    }

    /// The signal is greater than this.
    pub fn above(self, limit: impl Into<Value>) -> Self {
        self.and(Relation::Above, limit)
    }

    /// The signal is less than this.
    pub fn below(self, limit: impl Into<Value>) -> Self {
        self.and(Relation::Below, limit)
    }

    /// The signal is this or greater.
    pub fn at_least(self, limit: impl Into<Value>) -> Self {
        self.and(Relation::AtLeast, limit)
    }

    /// The signal is this or less.
    pub fn at_most(self, limit: impl Into<Value>) -> Self {
        self.and(Relation::AtMost, limit)
    }

    /// How far a number may miss. Without it, equality allows only for storage: half a count of a scaled integer, or
    /// an `f32`'s rounding.
    pub fn accuracy(self, accuracy: f64) -> Self {
        Self { accuracy: Some(accuracy), ..self }
    }

    /// Waits this long for the conditions to become true.
    pub fn within(self, within: Duration) -> Self {
        Self { within: within.min(duration::LONGEST), ..self }
    }

    /// The conditions must then stay true for this long, which may run past `within`.
    pub fn hold(self, hold: Duration) -> Self {
        Self { hold: hold.min(duration::LONGEST), ..self }
    }

    /// The time between reads. By default it is 50 ms, or 1 s where the device reports changes by itself.
    pub fn poll(self, poll: Duration) -> Self {
        Self { poll: Some(poll.min(duration::LONGEST)), ..self }
    }

    pub(super) fn and(mut self, relation: Relation, value: impl Into<Value>) -> Self {
        self.conditions.push((relation, value.into()));
        self
    }

    /// Refuses an assertion that makes no sense on any device.
    pub(super) fn check_form(&self) -> Result<(), String> {
        let (least, greatest) = self.band(0.0);
        Err(match self.accuracy {
            _ if self.conditions.is_empty() => {
                "an assert needs `equals`, `not_equals`, `between`, `above`, `below`, `at_least` or `at_most`"
            }
            Some(accuracy) if !(accuracy.is_finite() && accuracy >= 0.0) => "`accuracy` must be zero or more",
            _ if self.poll.is_some_and(|poll| poll.is_zero()) => "`poll` must be more than zero",
            _ if least > greatest => "no value meets these conditions: the lower limit is above the upper one",
            _ => return Ok(()),
        }
        .to_owned())
    }

    pub(crate) fn check(&self, signal: &Signal) -> Result<(), Error> {
        let check = |(relation, value): &(Relation, Value)| {
            signal.kind.comparable(&value.clone().finite()?)?;
            let is_order = !matches!(relation, Relation::Equals | Relation::NotEquals);
            match signal.kind.plain(value) {
                plain if is_order && plain.as_f64().is_none() => {
                    Err(format!("only numbers have an order, and {value} is not one"))
                }
                Value::Struct(fields) if fields.is_empty() => Err(crate::signal::NO_FIELD.to_owned()),
                _ => Ok(()),
            }
        };
        signal.check_read()?;
        let checked = self.check_form().and_then(|()| self.conditions.iter().try_for_each(check));
        checked.map_err(|why| Error::refused(&self.signal, why))
    }

    /// Whether a reading meets every condition.
    pub(super) fn is_met(&self, kind: &Kind, reading: &Value) -> bool {
        let reading = kind.plain(reading);
        self.conditions.iter().all(|(relation, expected)| {
            let expected = kind.plain(expected);
            let (excess, margin) =
                (reading.minus(&expected), margin(self.accuracy.unwrap_or(0.0), &reading, &expected));
            match relation {
                Relation::Equals => equal(kind, &reading, &expected, self.accuracy),
                Relation::NotEquals => !equal(kind, &reading, &expected, self.accuracy),
                Relation::Above => excess.is_some_and(|excess| excess > -margin),
                Relation::Below => excess.is_some_and(|excess| excess < margin),
                Relation::AtLeast => excess.is_some_and(|excess| excess >= -margin),
                Relation::AtMost => excess.is_some_and(|excess| excess <= margin),
            }
        })
    }

    /// The numbers that the conditions allow, widened by `accuracy`.
    pub(super) fn band(&self, accuracy: f64) -> (f64, f64) {
        let limits = self.conditions.iter().filter_map(|(relation, value)| Some((relation, value.as_f64()?)));
        limits.fold((f64::NEG_INFINITY, f64::INFINITY), |(least, greatest), (relation, limit)| {
            let (raised, lowered) = (least.max(limit - accuracy), greatest.min(limit + accuracy));
            match relation {
                Relation::Equals => (raised, lowered),
                Relation::NotEquals => (least, greatest),
                Relation::Above | Relation::AtLeast => (raised, greatest),
                Relation::Below | Relation::AtMost => (least, lowered),
            }
        })
    }
}

/// An accuracy, stretched by the rounding of decimal fractions: 45.7 - 45.5 is a hair over 0.2 in binary.
fn margin(accuracy: f64, a: &Value, b: &Value) -> f64 {
    let fraction_size = |value: &Value| value.as_f64().filter(|x| x.fract() != 0.0).map_or(0.0, f64::abs);
    if accuracy == 0.0 { 0.0 } else { accuracy + (fraction_size(a) + fraction_size(b)) * f64::EPSILON }
}

pub(super) fn equal(kind: &Kind, reading: &Value, expected: &Value, accuracy: Option<f64>) -> bool {
    match (reading, expected, reading.minus(expected)) {
        (_, _, Some(excess)) => {
            let resolution = match kind {
                // No tolerance tells the rounding of an f32 from the step to its neighbour.
                Kind::Number(number) if *number == NumberType::F32.into() && accuracy.is_none() => {
                    let single = |value: &Value| value.as_f64().map(|value| value as f32);
                    return single(reading) == single(expected);
                }
                Kind::Number(number) => number.resolution(expected.as_f64().unwrap_or(0.0)),
                _ => 0.0,
            };
            excess.abs() <= margin(accuracy.unwrap_or(resolution), reading, expected)
        }
        (Value::Array(items), Value::Array(wanted), _) => {
            items.len() == wanted.len() && items.iter().zip(wanted).all(|(a, b)| equal(kind.part(""), a, b, accuracy))
        }
        (Value::Struct(fields), Value::Struct(wanted), _) => {
            wanted.iter().all(|(name, b)| fields.get(name).is_some_and(|a| equal(kind.part(name), a, b, accuracy)))
        }
        _ => reading == expected,
    }
}

impl fmt::Display for Assert {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let conditions = self.conditions.iter().map(|(relation, value)| match relation {
            Relation::Equals => value.to_string(),
            Relation::NotEquals => format!("not {value}"),
            Relation::Above => format!("above {value}"),
            Relation::Below => format!("below {value}"),
            Relation::AtLeast => format!("at least {value}"),
            Relation::AtMost => format!("at most {value}"),
        });
        f.write_str(&join(conditions, " and "))?;
        if let Some(accuracy) = self.accuracy {
            write!(f, " ± {accuracy}")?;
        }
        if !self.within.is_zero() {
            write!(f, " within {}", duration::format(self.within))?;
        }
        if !self.hold.is_zero() {
            write!(f, ", held for {}", duration::format(self.hold))?;
        }
        Ok(())
    }
}
