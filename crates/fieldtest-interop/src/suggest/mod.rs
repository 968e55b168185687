//! Rules from traffic: the rule for each part of a message, and a first model of a whole trace.
//!
//! ```
//! use fieldtest_interop::{Event, suggest};
//!
//! let reading = Event::publish("sensor", "broker", "room/1").body(r#"{"value": 21.5}"#);
//! let parts = suggest::parts(&reading);
//! assert!(parts.iter().any(|part| part.rule == r#"jsonpath "$.value" == 21.5"#));
//! ```

mod body;
mod model;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value as Json;
use url::form_urlencoded;

pub use self::model::model;
use crate::mask::{MASK, Masker};
use crate::rule::shorten;
use crate::rule::template::Template;
use crate::{Event, Field, Selector};

/// The most parts of one body that are listed.
const MAX_BODY_PARTS: usize = 500;

/// A longer value makes no readable rule.
const LONGEST_COMPARED: usize = 200;

/// Where in a message a part is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Section {
    /// The parties, and the protocol's own fields.
    Protocol,
    /// The URL's query.
    Query,
    /// The headers, properties or options.
    Headers,
    /// The content.
    Body,
}

/// One part of a message, with rules that the message meets. No credential shows in either.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Part {
    /// Where it is.
    pub section: Section,
    /// Its name or path.
    pub name: String,
    /// Its value, shortened for showing.
    pub value: String,
    /// What selects it, for a capture or a key.
    pub selector: String,
    /// The rule that it has this value; for a credential or a very long value, that it is there.
    pub rule: String,
    /// The rule that it is of this type, or else that it is there.
    pub loose_rule: String,
}

/// The parts of a message that a rule can test.
pub fn parts(event: &Event) -> Vec<Part> {
    let event = &Masker::new(&[], [event]).event(event);
    let own = |name: &str, value: Json| Part::new(Section::Protocol, name, name.to_owned(), &value);
    let mut parts = vec![own("sender", event.sender.as_str().into()), own("receiver", event.receiver.as_str().into())];
    parts.push(own("protocol", event.protocol.as_str().into()));
    let (path, query) = event.path_and_query().unwrap_or_default();
    for (name, value) in event.fields.iter().filter(|(name, _)| Field::built_in().any(|field| field.name == *name)) {
        parts.push(match (name, value.as_f64()) {
            ("path", _) => own(name, path.into()),
            // No reply takes just as long twice.
            ("duration", Some(taken)) => Part {
                rule: format!("duration < {}", (taken / 100.0).ceil().max(1.0) * 200.0),
                ..own(name, value.clone())
            },
            _ => own(name, value.clone()),
        });
    }
    parts.extend(named(Section::Query, "query", form_urlencoded::parse(query.as_bytes()).into_owned()));
    parts.extend(named(Section::Headers, "header", event.headers.iter().map(|(k, v)| (k.to_lowercase(), v.clone()))));
    parts.extend(body::parts(event));
    parts
}

/// The parts for names that may come more than once.
fn named(section: Section, source: &str, pairs: impl Iterator<Item = (String, String)>) -> Vec<Part> {
    let mut by_name = IndexMap::<_, Vec<_>>::new();
    pairs.take(MAX_BODY_PARTS).for_each(|(name, value)| by_name.entry(name).or_default().push(value));
    let each = by_name.iter().flat_map(|(name, values)| values.iter().map(move |value| (name, value, values.len())));
    let part = |(name, value, count): (&String, &String, usize)| {
        let part = Part::new(section, name, format!("{source} {}", quote(name)), &value.as_str().into());
        match part.rule.strip_prefix(&format!("{} ==", part.selector)) {
            Some(operand) if count > 1 => Part { rule: format!("{} any =={operand}", part.selector), ..part.clone() },
            _ => part,
        }
    };
    each.map(part).collect()
}

fn quote(text: &str) -> String {
    Json::from(text).to_string()
}

impl Part {
    fn new(section: Section, name: &str, selector: String, value: &Json) -> Self {
        let written = value.to_string();
        let is_secret = written.contains(MASK) || selector.parse().is_ok_and(|own: Selector| own.selects_credential());
        // A number beyond 64 bits has been rounded by now.
        let is_rounded = value.is_f64() && value.as_f64().is_some_and(|number| number.abs() >= 2f64.powi(63));
        let is_plain = written.len() <= LONGEST_COMPARED && Template::new(&written).as_plain().is_some();
        let loose_test = match value {
            _ if is_secret || !selector.starts_with("jsonpath") => "exists",
            Json::Number(_) => "isNumber",
            Json::String(_) => "isString",
            Json::Bool(_) => "isBoolean",
            _ => "exists",
        };
        let loose_rule = format!("{selector} {loose_test}");
        let is_comparable = is_plain && !is_secret && !is_rounded;
        let rule = if is_comparable { format!("{selector} == {written}") } else { loose_rule.clone() };
        let value = if is_secret { MASK.to_owned() } else { shorten(written) };
        Self { section, name: name.to_owned(), value, selector, rule, loose_rule }
    }
}
