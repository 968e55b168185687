//! Text with `{{name}}` in it, and the variables that fill it in.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value as Json;
use smallvec::SmallVec;

use super::value::Value;

const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The variables set by the model or from outside.
pub(crate) type Given = BTreeMap<String, Value<'static>>;

/// The variables that one conversation has captured.
pub(crate) type Captured = SmallVec<[(Arc<str>, Value<'static>); 1]>;

/// What a rule can see beside the message.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) given: &'a Given,
    /// In the order of their names.
    pub(crate) captured: &'a [(Arc<str>, Value<'static>)],
    /// When the state was entered: the start of a reply's `duration`, if the trace does not give it.
    pub(crate) since: Duration,
}

impl<'a> Scope<'a> {
    pub(crate) fn of(given: &'a Given) -> Self {
        Self { given, captured: &[], since: Duration::ZERO }
    }

    pub(crate) fn get(self, name: &str) -> Result<&'a Value<'static>, String> {
        let captured = self.captured.binary_search_by(|(own, _)| (**own).cmp(name)).ok().map(|at| &self.captured[at].1);
        captured.or_else(|| self.given.get(name)).ok_or_else(|| format!("`{name}` has no value on this path"))
    }
}

/// How a value is written so that it stays one value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Escape {
    None,
    Json,
    JsonPath,
    Xml,
    Url,
    Topic,
}

#[derive(Debug, Clone)]
pub(crate) struct Template {
    /// Each variable, with the text before it.
    parts: Vec<(String, String)>,
    tail: String,
}

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'))
}

impl Template {
    /// Braces around anything but a name are plain text, as they are in nested JSON.
    pub(crate) fn new(text: &str) -> Self {
        let (mut parts, mut done) = (Vec::new(), 0);
        for (close, _) in text.match_indices("}}") {
            if let Some((before, name)) = text[done..close].rsplit_once("{{")
                && is_name(name.trim())
            {
                parts.push((before.to_owned(), name.trim().to_owned()));
                done = close + 2;
            }
        }
        Self { parts, tail: text[done..].to_owned() }
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|(_, name)| name.as_str())
    }

    pub(crate) fn as_plain(&self) -> Option<&str> {
        self.parts.is_empty().then_some(&self.tail)
    }

    /// The variable, if it is all that there is.
    pub(crate) fn as_variable(&self) -> Option<&str> {
        match self.parts.as_slice() {
            [(before, name)] if before.is_empty() && self.tail.is_empty() => Some(name),
            _ => None,
        }
    }

    /// Fills in the variables. One that stands alone is the whole text, and is not escaped.
    pub(crate) fn fill(&self, scope: Scope<'_>, escape: Escape) -> Result<String, String> {
        let escape = if self.as_variable().is_some() { Escape::None } else { escape };
        self.fill_with(escape, |name| scope.get(name))
    }

    pub(crate) fn fill_with<'v>(
        &self,
        escape: Escape,
        value_of: impl Fn(&str) -> Result<&'v Value<'static>, String>,
    ) -> Result<String, String> {
        let (mut text, mut quote) = (String::new(), None);
        for (before, name) in &self.parts {
            text += before;
            quote = open_quote(before, quote, escape == Escape::JsonPath);
            let value = value_of(name)?;
            let plain = value.to_text();
            text += &match (escape, quote) {
                (Escape::Json | Escape::JsonPath, None) => json_literal(value),
                (Escape::JsonPath, Some('\'')) => escaped(&plain, escape).replace("\\\"", "\"").replace('\'', "\\'"),
                (Escape::Topic, _) if plain.contains(['/', '+', '#', '\0']) => {
                    return Err(format!("`{name}` holds `/`, `+` or `#`, so it would not stay one level of the topic"));
                }
                _ => escaped(&plain, escape),
            };
        }
        Ok(text + &self.tail)
    }
}

/// Text as it is written inside a string or a part of that kind.
pub(crate) fn escaped(text: &str, escape: Escape) -> String {
    match escape {
        Escape::None | Escape::Topic => text.to_owned(),
        Escape::Json | Escape::JsonPath => {
            let quoted = Json::from(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        }
        Escape::Xml => [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("'", "&apos;")]
            .iter()
            .fold(text.to_owned(), |text, (special, entity)| text.replace(special, entity)),
        Escape::Url => utf8_percent_encode(text, ALL_BUT_UNRESERVED).to_string(),
    }
}

/// Untyped text that spells a JSON number or boolean is written as one.
fn json_literal(value: &Value<'_>) -> String {
    match value {
        Value::Text(text) if matches!(serde_json::from_str(text), Ok(Json::Number(_) | Json::Bool(_))) => {
            text.to_string()
        }
        _ => value.to_string(),
    }
}

/// The quote that is open after `text`, given the one open before it.
fn open_quote(text: &str, mut quote: Option<char>, single_too: bool) -> Option<char> {
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match quote {
            Some(_) if c == '\\' => _ = chars.next(),
            Some(open) if c == open => quote = None,
            None if c == '"' || (single_too && c == '\'') => quote = Some(c),
            _ => {}
        }
    }
    quote
}
