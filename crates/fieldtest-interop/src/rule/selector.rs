//! The left side of a rule: what to take from a message.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use regex::Regex;
use serde_json::Value as Json;
use smallvec::SmallVec;
use url::form_urlencoded;

use super::jsonpath::JsonPath;
use super::message::{Message, Obstacle};
use super::template::Scope;
use super::value::Value;
use super::xpath::XPath;
use crate::{Architecture, Error, Event, Field, Kind, mask};

pub(crate) type Selection<'m> = SmallVec<[Cow<'m, Value<'m>>; 1]>;

#[derive(Debug, Clone)]
pub(crate) enum Source {
    Sender,
    Receiver,
    Protocol,
    Kind,
    Error,
    Interface(Arc<Architecture>),
    Field(Field),
    /// The path without its query.
    Path,
    /// The path with its query.
    Url,
    Query(String),
    Header(String),
    Variable(String),
    Duration,
    Body,
    Hex,
    Size,
    Form(String),
    JsonPath(JsonPath),
    XPath(XPath),
    Regex(Regex),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Filter {
    First,
    Last,
    Count,
    ToNumber,
    ToString,
}

/// What to take from a message, such as `jsonpath "$.value"`: the left side of a rule, a capture or a key.
#[derive(Debug, Clone)]
pub struct Selector {
    pub(crate) source: Source,
    pub(crate) filters: Vec<Filter>,
}

impl Selector {
    /// The values that this selects from a message.
    pub fn values(&self, event: &Event) -> Result<Vec<Json>, Error> {
        let (message, given) = (Message::new(event), BTreeMap::new());
        let selection = self.select(&message, Scope::of(&given));
        selection
            .map(|values| values.iter().map(|value| value.to_json()).collect())
            .map_err(|o| Error::io("select", o.reason))
    }

    pub(crate) fn select<'m>(&self, message: &'m Message<'_>, scope: Scope<'m>) -> Result<Selection<'m>, Obstacle> {
        let mut values = self.source.select(message, scope)?;
        let mut names_one_value = matches!(&self.source, Source::JsonPath(path) if path.is_singular);
        for filter in &self.filters {
            values = match filter {
                Filter::First => values.into_iter().take(1).collect(),
                Filter::Last => values.into_iter().next_back().into_iter().collect(),
                // Whether `count` counts matches or a list's items depends on the rule, never on the message.
                Filter::Count if !names_one_value => [Cow::Owned(Value::count(values.len()))].into(),
                _ => values.iter().map(|value| convert(*filter, value).map(Cow::Owned)).collect::<Result<_, _>>()?,
            };
            names_one_value |= matches!(filter, Filter::First | Filter::Last);
        }
        Ok(values)
    }

    /// Whether it looks at the content, rather than at who sent what kind of message.
    pub(crate) fn is_on_data(&self) -> bool {
        use Source::{Body, Duration, Form, Hex, JsonPath, Regex, Size, XPath};
        matches!(self.source, Duration | Body | Hex | Size | Form(_) | JsonPath(_) | XPath(_) | Regex(_))
    }

    /// The names that it looks up in the message, outermost first.
    pub(crate) fn names(&self) -> Vec<String> {
        match &self.source {
            Source::Query(name) | Source::Header(name) | Source::Form(name) | Source::Variable(name) => {
                vec![name.clone()]
            }
            Source::Field(field) => vec![field.name.to_owned()],
            Source::JsonPath(path) => path.names(),
            Source::XPath(path) => path.names.clone(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn selects_credential(&self) -> bool {
        !self.filters.contains(&Filter::Count) && self.names().last().is_some_and(mask::is_credential)
    }

    pub(crate) fn variables(&self) -> Vec<&str> {
        match &self.source {
            Source::Variable(name) => vec![name],
            Source::JsonPath(path) => path.template.variables().collect(),
            Source::XPath(path) => path.variables.iter().map(String::as_str).collect(),
            _ => Vec::new(),
        }
    }
}

fn convert(filter: Filter, value: &Value<'_>) -> Result<Value<'static>, String> {
    match (filter, value) {
        (Filter::Count, Value::List(items)) => Ok(Value::count(items.len())),
        (Filter::Count, other) => Err(format!("{}, not a list to count", other.type_name())),
        (Filter::ToNumber, _) => value.spelt_number().map(Value::Number).ok_or_else(|| "not a number".to_owned()),
        _ => Ok(value.to_text().into_owned().into()),
    }
}

impl Source {
    fn select<'m>(&self, message: &'m Message<'_>, scope: Scope<'m>) -> Result<Selection<'m>, Obstacle> {
        fn texts<'m>(texts: impl IntoIterator<Item = impl Into<Cow<'m, str>>>) -> Selection<'m> {
            texts.into_iter().map(|text| Cow::Owned(Value::untyped(text))).collect()
        }
        let one = |value: Value<'m>| Selection::from_buf([Cow::Owned(value)]);
        let named = |encoded: &'m [u8], name: &str| {
            texts(form_urlencoded::parse(encoded).filter(|(own, _)| own == name).map(|(_, value)| value))
        };
        let event: &'m Event = message.event;
        let field = |name: &str| event.fields.get(name).map(|json| one(Value::of_field(json)));
        Ok(match self {
            Self::Sender => one(Value::untyped(&event.sender)),
            Self::Receiver => one(Value::untyped(&event.receiver)),
            Self::Protocol => one(Value::untyped(&event.protocol)),
            Self::Kind => one(Value::untyped(match event.kind {
                Kind::Message => "message",
                Kind::Request => "request",
                Kind::Reply => "reply",
                Kind::Control => "control",
            })),
            Self::Error => texts(&event.error),
            Self::Interface(architecture) => field("interface")
                .unwrap_or_else(|| texts(architecture.interface_of(event).map(|interface| interface.name.clone()))),
            Self::Field(Field { name, .. }) => field(name).unwrap_or_default(),
            Self::Path => texts(event.path_and_query().map(|(path, _)| path)),
            Self::Url => texts(event.text("path")),
            Self::Query(name) => named(event.path_and_query().unwrap_or_default().1.as_bytes(), name),
            Self::Header(name) => {
                texts(event.headers.iter().filter(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value))
            }
            Self::Variable(name) => scope.get(name).map(Cow::Borrowed).into_iter().collect(),
            Self::Duration if event.kind != Kind::Reply => Selection::new(),
            Self::Duration => field("duration")
                .unwrap_or_else(|| one((event.at.saturating_sub(scope.since).as_micros() as f64 / 1e3).into())),
            Self::Body => one(Value::untyped(message.text()?)),
            Self::Hex => one(hex::encode(message.bytes()?).into()),
            Self::Size => one(Value::count(message.bytes()?.len())),
            Self::Form(name) => named(message.bytes()?, name),
            Self::JsonPath(path) => path.select(message.json()?, scope)?,
            Self::XPath(path) => path.select(message.xml()?, scope)?,
            Self::Regex(regex) => {
                let (text, group) = (message.text()?, usize::from(regex.captures_len() > 1));
                texts(regex.captures_iter(&text).filter_map(|groups| Some(groups.get(group)?.as_str().to_owned())))
            }
        })
    }
}
