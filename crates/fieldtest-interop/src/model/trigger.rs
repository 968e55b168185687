//! Turns a model's triggers into messages.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value as Json;

use super::architecture::{Interface, TESTER, parse_url};
use super::load::unknown;
use crate::definition::Trigger;
use crate::rule::parse::Vocabulary;
use crate::rule::template::{Escape, Scope, Template};
use crate::{Event, Kind, Loader};

const NOT_IN_URL: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'#');
const OWN_KEYS: [&str; 6] = ["to", "from", "url", "headers", "body", "hex"];

/// A message that the [`Evaluator`](crate::Evaluator) asks its caller to send.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outgoing {
    /// Where to.
    pub to: Interface,
    /// The message. Once it is sent, give it a time and an exchange number and let the evaluator observe it.
    pub event: Event,
    /// Whether it directly follows another trigger, whose reply it should wait for.
    pub waits: bool,
}

#[derive(Clone)]
pub(crate) struct Sending {
    pub(crate) to: Interface,
    /// The message, less its headers and a body of text, and with its variables not filled in.
    pub(crate) constant: Event,
    /// The fields that have variables.
    fields: Vec<(String, Template)>,
    headers: Vec<(String, Template)>,
    body: Option<(Template, Escape)>,
}

impl Sending {
    pub(super) fn new(trigger: &Trigger, vocabulary: &Vocabulary, loader: &Loader) -> Result<Self, String> {
        let architecture = &vocabulary.architecture;
        let to = match &trigger.url {
            Some(url) => {
                let ca = architecture.find(&trigger.to).ok().and_then(|found| found[0].ca.clone());
                Interface { component: trigger.to.clone(), name: "url".into(), url: parse_url(url)?, ca }
                    .moved(loader)?
            }
            None => architecture.only(&trigger.to)?.clone(),
        };
        let sender = trigger.from.as_deref().unwrap_or(TESTER);
        if sender != TESTER && !architecture.components().iter().any(|component| component == sender) {
            return Err(unknown("component", sender, architecture.components()));
        }
        let mut constant =
            Event::new(to.protocol(), Kind::Message, sender, &to.component).field("interface", &*to.name);
        constant.triggered = true;
        trigger.fields.iter().for_each(|(name, value)| constant.fields.insert(name, value.clone()));
        check_fields(trigger, &mut constant, vocabulary)?;
        constant.kind = constant.implied_kind();
        if let Some(digits) = &trigger.hex {
            let digits: String = digits.split_whitespace().collect();
            constant.body =
                hex::decode(digits).map_err(|error| format!("`hex` is not bytes in hexadecimal: {error}"))?;
            if trigger.body.is_some() {
                return Err("a trigger has `body` or `hex`, not both".to_owned());
            }
        }
        let templated = |(name, value): (&str, &Json)| {
            Some((name.to_owned(), Template::new(value.as_str().filter(|text| text.contains("{{"))?)))
        };
        let fields = constant.fields.iter().filter_map(templated).collect();
        if let Some(path) = constant.text("path") {
            constant.fields.insert("path", whole_path(&to, path));
        }
        Ok(Self {
            fields,
            headers: trigger.headers.iter().map(|(name, value)| (name.clone(), Template::new(value))).collect(),
            body: trigger.body.as_deref().map(|body| (Template::new(body), escape_for(body, &trigger.headers))),
            to,
            constant,
        })
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = &str> {
        let named = self.fields.iter().chain(&self.headers).map(|(_, template)| template);
        named.chain(self.body.iter().map(|(template, _)| template)).flat_map(Template::variables)
    }

    pub(crate) fn fill(&self, scope: Scope<'_>) -> Result<Outgoing, String> {
        let mut event = self.constant.clone();
        for (name, template) in &self.fields {
            let value = match name.as_str() {
                "path" => whole_path(&self.to, &template.fill(scope, Escape::Url)?),
                "topic" | "filter" => template.fill(scope, Escape::Topic)?,
                _ => template.fill(scope, Escape::None)?,
            };
            event.fields.insert(name, value);
        }
        for (name, template) in &self.headers {
            let value = template.fill(scope, Escape::None)?;
            if value.contains(|c: char| c.is_control() && c != '\t') {
                return Err(format!("the header `{name}` would hold a line break or another control character"));
            }
            event.headers.push((name.clone(), value));
        }
        if let Some((template, escape)) = &self.body {
            event.body = template.fill(scope, *escape)?.into_bytes();
        }
        Ok(Outgoing { to: self.to.clone(), event, waits: false })
    }
}

/// The interface's own path and query, with the trigger's added.
fn whole_path(to: &Interface, added: &str) -> String {
    let (path, query) = added.split_once('?').map_or((added, None), |(path, query)| (path, Some(query)));
    let mut whole = match to.url.path() {
        "" if path.is_empty() => "/".to_owned(),
        own if path.is_empty() => own.to_owned(),
        own => [own.trim_end_matches('/'), path.strip_prefix('/').unwrap_or(path)].join("/"),
    };
    for (separator, query) in ['?', '&'].into_iter().zip(to.url.query().into_iter().chain(query)) {
        whole.push(separator);
        whole.push_str(query);
    }
    utf8_percent_encode(&whole, NOT_IN_URL).collect()
}

/// Refuses the fields that the protocol cannot send, and fills in its defaults.
fn check_fields(trigger: &Trigger, event: &mut Event, vocabulary: &Vocabulary) -> Result<(), String> {
    let is_publish = event.text("packet").is_none_or(|packet| packet == "publish");
    let fields: Vec<(&str, Json)> = match event.protocol.as_str() {
        "http" => vec![("method", "GET".into()), ("path", "".into())],
        "coap" => vec![("method", "GET".into()), ("path", "".into()), ("confirmable", true.into())],
        "mqtt" if is_publish => {
            vec![("packet", "publish".into()), ("topic", Json::Null), ("qos", 1.into()), ("retain", false.into())]
        }
        "mqtt" if matches!(event.text("packet"), Some("subscribe" | "unsubscribe")) => {
            vec![("packet", Json::Null), ("filter", Json::Null), ("qos", 1.into())]
        }
        "mqtt" => return Err("`packet` must be publish, subscribe or unsubscribe".to_owned()),
        _ => {
            let given = vocabulary.all_fields().filter_map(|field| Some((field.name, trigger.fields.get(field.name)?)));
            given.map(|(name, value)| (name, value.clone())).collect()
        }
    };
    let known = fields.iter().map(|(name, _)| *name).chain(OWN_KEYS);
    if let Some(name) = trigger.fields.keys().find(|name| !known.clone().any(|known| known == *name)) {
        return Err(unknown(&format!("key of this {} trigger", event.protocol), name, known));
    }
    for (name, default) in fields {
        if event.fields.get(name).is_none() {
            event.fields.insert(name, default.clone());
        }
        let value = event.fields.get(name).unwrap_or(&default);
        let wanted = match default {
            Json::Null | Json::String(_) if !value.is_string() => "text",
            Json::Bool(_) if !value.is_boolean() => "true or false",
            _ if name == "qos" && !matches!(value.as_u64(), Some(0..=2)) => "0, 1 or 2",
            _ => continue,
        };
        return Err(format!("the trigger needs `{name}`, as {wanted}"));
    }
    if let Some(method) = event.text("method").filter(|method| !method.contains("{{")) {
        event.fields.insert("method", method.to_ascii_uppercase());
    }
    Ok(())
}

fn escape_for(body: &str, headers: &[(String, String)]) -> Escape {
    let content_type = headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
    let is = |format| content_type.is_some_and(|(_, value)| value.to_ascii_lowercase().contains(format));
    let body = body.trim_start();
    match () {
        () if is("x-www-form-urlencoded") => Escape::Url,
        () if is("xml") || body.starts_with('<') => Escape::Xml,
        () if is("json") || (body.starts_with(['{', '[']) && !body.starts_with("{{")) => Escape::Json,
        () => Escape::None,
    }
}
