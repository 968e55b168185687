//! Rules: one test of one message each.

mod dom;
mod filters;
mod jsonpath;
pub(crate) mod message;
pub(crate) mod parse;
pub(crate) mod predicate;
pub(crate) mod selector;
pub(crate) mod template;
pub(crate) mod value;
mod xpath;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use fieldtest_core::{Located, Location};
use serde::Serialize;

use self::message::{Message, Obstacle, Truth};
use self::parse::Vocabulary;
use self::predicate::{Operand, Predicate, Relation};
pub use self::selector::Selector;
use self::template::{Given, Scope};
use self::value::Value;
use crate::mask::{MASK, Masker};
use crate::{Error, Event};

/// The most characters of a value that a report shows.
const LONGEST_SHOWN: usize = 160;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Quantifier {
    One,
    Any,
    All,
}

/// One test of a message, such as `status == 201`.
///
/// ```
/// use fieldtest_interop::{Event, Rule};
///
/// let rule: Rule = r#"jsonpath "$.value" > 20"#.parse()?;
/// let check = rule.check(&Event::publish("sensor", "broker", "room/1").body(r#"{"value": 19.5}"#));
/// assert_eq!((check.holds, check.actual.as_str()), (false, "19.5"));
/// # Ok::<(), fieldtest_interop::Error>(())
/// ```
#[derive(Clone)]
pub struct Rule {
    /// The rule as written, with any credential masked.
    pub(crate) label: Arc<str>,
    /// What a masked trace keeps its result under.
    pub(crate) key: Arc<str>,
    expected: String,
    pub(crate) selector: Selector,
    quantifier: Quantifier,
    pub(crate) negated: bool,
    pub(crate) predicate: Predicate,
    loosely: bool,
    pub(crate) is_secret: bool,
}

/// How one rule came out on one message. Credentials are masked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// The rule as written.
    pub rule: String,
    /// Whether it held.
    pub holds: bool,
    /// The test, with the values of its variables.
    pub expected: String,
    /// What the message had, or why that could not be told.
    pub actual: String,
    /// Where the model states the rule.
    pub location: Option<Location>,
}

impl Rule {
    /// Tests a message, with no variables set.
    pub fn check(&self, event: &Event) -> Check {
        self.explain(&Message::new(event), Scope::of(&Given::new()), &Masker::new(&[], [event]))
    }

    /// The rule behind a capture: exactly one value must be there.
    pub(crate) fn capture(name: &str, text: &str, selector: Selector) -> Self {
        let label: Arc<str> = format!("capture {name} = {text}").into();
        Self {
            key: label.clone(),
            label,
            expected: "one value".to_owned(),
            is_secret: selector.selects_credential() || crate::mask::is_credential(name),
            selector,
            quantifier: Quantifier::One,
            negated: false,
            predicate: Predicate::Is(|_| true),
            loosely: false,
        }
    }

    /// With nothing selected only `not exists` holds; with several, only `exists`, `any` and `all` can.
    pub(crate) fn holds(&self, message: &Message<'_>, scope: Scope<'_>) -> Result<bool, Obstacle> {
        let values = self.selector.select(message, scope)?;
        let test =
            |value: &Value<'_>| self.predicate.holds(value, scope, self.loosely).map(|held| held != self.negated);
        Ok(match (values.as_slice(), self.quantifier) {
            _ if matches!(self.predicate, Predicate::Exists) => values.is_empty() == self.negated,
            ([], _) => false,
            ([value], _) => test(value)?,
            (_, Quantifier::Any) => values.iter().any(|value| test(value) == Ok(true)),
            (_, Quantifier::All) => values.iter().all(|value| test(value) == Ok(true)),
            (_, Quantifier::One) => {
                let may_hold = values.iter().any(|value| test(value) == Ok(true));
                let reason = format!("{} values; say `any`, `all`, `first` or `count`", values.len());
                return Err(Obstacle::new(if may_hold { Truth::Unclear } else { Truth::Broken }, reason));
            }
        })
    }

    pub(crate) fn explain(&self, message: &Message<'_>, scope: Scope<'_>, masker: &Masker) -> Check {
        let show = |value: &Value<'_>| match value {
            _ if self.is_secret => MASK.to_owned(),
            Value::Text(text) if value.as_number().is_some() => shorten(masker.text(text)),
            Value::Text(text) | Value::String(text) => shorten(format!("\"{}\"", masker.text(text))),
            _ => shorten(masker.text(&value.to_string())),
        };
        let result = self.holds(message, scope);
        let values = self.selector.select(message, scope).unwrap_or_default();
        let shown = values.iter().take(5).map(|value| show(value)).collect::<Vec<_>>().join(", ");
        let actual = match (&result, &self.predicate, values.first()) {
            (Err(obstacle), _, None) => format!("no value ({})", shorten(masker.text(&obstacle.reason))),
            (Err(obstacle), ..) => format!("{shown} ({})", obstacle.reason),
            (Ok(_), _, None) => "nothing".to_owned(),
            (Ok(false), Predicate::MatchesSchema(schema), Some(value)) => match schema.validate(&value.to_json()) {
                Err(error) => shorten(masker.text(&format!("at `{}`: {}", error.instance_path(), error.masked()))),
                Ok(()) => shown,
            },
            _ if values.len() > 5 => format!("{shown} and {} more", values.len() - 5),
            _ => shown,
        };
        let mut expected = masker.text(&self.expected);
        for name in self.predicate.operands().iter().flat_map(Operand::variables) {
            let is_secret = crate::mask::is_credential(name);
            let value =
                scope.get(name).map_or("unset".to_owned(), |v| if is_secret { MASK.to_owned() } else { show(v) });
            expected += &format!(" ({name} is {value})");
        }
        let holds = self.noted(message.event).unwrap_or(result.unwrap_or(false));
        Check { rule: masker.text(&self.label), holds, expected, actual, location: None }
    }

    /// The result that was kept when the event's credentials were masked.
    pub(crate) fn noted(&self, event: &Event) -> Option<bool> {
        event.masked.as_ref()?.get(&*self.key).copied()
    }

    pub(crate) fn variables(&self) -> Vec<&str> {
        self.predicate.operands().iter().flat_map(Operand::variables).chain(self.selector.variables()).collect()
    }

    /// The operand of a plain `==`.
    pub(crate) fn equal_to(&self) -> Option<&Operand> {
        match &self.predicate {
            Predicate::Related(Relation::Equal, operand) if !self.negated => Some(operand),
            _ => None,
        }
    }
}

pub(crate) fn shorten(text: String) -> String {
    match text.char_indices().nth(LONGEST_SHOWN) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

impl FromStr for Rule {
    type Err = Error;

    /// Reads a rule that needs nothing of a model. See also [`Model::rule`](crate::Model::rule).
    fn from_str(text: &str) -> Result<Self, Error> {
        Ok(Vocabulary::default().rule(text).map_err(Located::new)?)
    }
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Ok(Vocabulary::default().selector(text).map_err(Located::new)?)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Rule({self})")
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.holds {
            write!(f, "holds   {}", self.rule)
        } else {
            write!(f, "BROKEN  {}: expected {}, got {}", self.rule, self.expected, self.actual)
        }
    }
}
