//! The right side of a rule: what must be true of a value.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::Arc;

use jsonschema::Validator;
use regex::Regex;

use super::template::{Escape, Scope, Template};
use super::value::Value;

#[derive(Debug, Clone)]
pub(crate) enum Operand {
    Literal(Value<'static>),
    /// `{{name}}`, which keeps the type of its value.
    Variable(String),
    /// A string with variables in it.
    Text(Template),
}

impl Operand {
    pub(crate) fn value<'a>(&'a self, scope: Scope<'a>) -> Result<Cow<'a, Value<'a>>, String> {
        Ok(match self {
            Self::Literal(value) => Cow::Borrowed(value),
            Self::Variable(name) => Cow::Borrowed(scope.get(name)?),
            Self::Text(template) => Cow::Owned(template.fill(scope, Escape::None)?.into()),
        })
    }

    pub(crate) fn variables(&self) -> Vec<&str> {
        match self {
            Self::Literal(_) => Vec::new(),
            Self::Variable(name) => vec![name],
            Self::Text(template) => template.variables().collect(),
        }
    }

    pub(crate) fn literal_text(&self) -> Option<&str> {
        if let Self::Literal(value) = self { value.as_text() } else { None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Relation {
    Equal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Contains,
    StartsWith,
    EndsWith,
    HasKey,
    MatchesFilter,
}

#[derive(Debug, Clone)]
pub(crate) enum Predicate {
    Exists,
    Is(fn(&Value<'_>) -> bool),
    Related(Relation, Operand),
    OneOf(Vec<Operand>),
    Matches(Regex),
    MatchesSchema(Arc<Validator>),
}

pub(crate) type TypeTest = (&'static str, fn(&Value<'_>) -> bool);

pub(crate) const TYPE_TESTS: &[TypeTest] = &[
    ("isString", |value| value.as_text().is_some()),
    ("isNumber", |value| value.as_number().is_some()),
    ("isInteger", |value| value.as_number().is_some_and(|number| number.is_whole())),
    ("isBoolean", |value| value.as_flag().is_some()),
    ("isNull", |value| matches!(value, Value::Null)),
    ("isList", |value| matches!(value, Value::List(_))),
    ("isObject", |value| matches!(value, Value::Object(_))),
    ("isEmpty", |value| match value {
        Value::List(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        other => other.as_text() == Some(""),
    }),
];

impl Predicate {
    pub(crate) fn operands(&self) -> &[Operand] {
        match self {
            Self::Related(_, operand) => std::slice::from_ref(operand),
            Self::OneOf(operands) => operands,
            _ => &[],
        }
    }

    /// An error means that the question makes no sense for this value, so neither answer would be true.
    pub(crate) fn holds<'a>(&'a self, actual: &Value<'a>, scope: Scope<'a>, loosely: bool) -> Result<bool, String> {
        match self {
            Self::Exists => Ok(true),
            Self::Is(test) => Ok(test(actual)),
            Self::Related(relation, operand) => relation.holds(actual, &*operand.value(scope)?, loosely),
            Self::OneOf(operands) => operands
                .iter()
                .try_fold(false, |found, operand| Ok(found || equal(actual, &*operand.value(scope)?, loosely))),
            Self::Matches(regex) => Ok(regex.is_match(&scalar_text(actual, false)?)),
            Self::MatchesSchema(schema) => Ok(schema.is_valid(&actual.to_json())),
        }
    }
}

impl Relation {
    fn holds<'a>(self, actual: &Value<'a>, expected: &Value<'a>, loosely: bool) -> Result<bool, String> {
        let order = || order(actual, expected, loosely);
        let texts =
            |test: fn(&str, &str) -> bool| Ok(test(&scalar_text(actual, loosely)?, &scalar_text(expected, loosely)?));
        match (self, actual) {
            (Self::Equal, _) => Ok(equal(actual, expected, loosely)),
            (Self::Less, _) => order().map(Ordering::is_lt),
            (Self::AtMost, _) => order().map(Ordering::is_le),
            (Self::Greater, _) => order().map(Ordering::is_gt),
            (Self::AtLeast, _) => order().map(Ordering::is_ge),
            (Self::Contains, Value::List(items)) => Ok(items.iter().any(|item| equal(item, expected, loosely))),
            (Self::Contains, Value::String(_) | Value::Text(_)) => texts(|text, part| text.contains(part)),
            (Self::Contains, _) => Err("not text or a list".to_owned()),
            (Self::StartsWith, _) => texts(|text, part| text.starts_with(part)),
            (Self::EndsWith, _) => texts(|text, part| text.ends_with(part)),
            (Self::MatchesFilter, _) => texts(|topic, filter| fieldtest_core::topic::matches(filter, topic)),
            (Self::HasKey, Value::Object(members)) => {
                Ok(members.iter().any(|(key, _)| equal(&Value::untyped(key.as_ref()), expected, loosely)))
            }
            (Self::HasKey, _) => Err("not an object".to_owned()),
        }
    }
}

fn scalar_text<'v>(value: &'v Value<'_>, lower_case: bool) -> Result<Cow<'v, str>, String> {
    match value {
        Value::Null | Value::List(_) | Value::Object(_) => Err("not text".to_owned()),
        _ if lower_case => Ok(value.to_text().to_lowercase().into()),
        _ => Ok(value.to_text()),
    }
}

pub(crate) fn equal(a: &Value<'_>, b: &Value<'_>, loosely: bool) -> bool {
    fn strictly<'a>(a: &Value<'a>, b: &Value<'a>) -> bool {
        a == b
    }
    strictly(a, b)
        || loosely
            && match (a.spelt_number(), b.spelt_number()) {
                (Some(a), Some(b)) => a.compare(b).is_eq(),
                _ => a.to_text().to_lowercase() == b.to_text().to_lowercase(),
            }
}

/// Numbers go by value and strings, such as ISO dates, by their characters. A number and a string have no order.
fn order(a: &Value<'_>, b: &Value<'_>, loosely: bool) -> Result<Ordering, String> {
    let number = |value: &Value<'_>| if loosely { value.spelt_number() } else { value.as_number() };
    match (number(a), number(b), a.as_text().zip(b.as_text())) {
        (Some(a), Some(b), _) => Ok(a.compare(b)),
        (None, None, Some((a, b))) if !loosely => Ok(a.cmp(b)),
        _ => Err(format!("{}, which has no order with {}", a.type_name(), b.type_name())),
    }
}
