//! The trace format: a JSON object on each line.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fieldtest_core::{Located, Location};
use serde::de::{Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};

use super::{Trace, json_problem, time_of};
use crate::model::load::unknown;
use crate::{Event, Field, Kind};

const VERSION: u64 = 1;
const KEYS: &str = "at protocol kind sender receiver exchange headers body body_base64 unread error triggered masked";

/// Times from here up, in 2001, are taken to be Unix times.
const UNIX_TIMES: Duration = Duration::from_secs(1_000_000_000);

pub(super) fn read(text: &str) -> Result<Trace, Located> {
    let (mut trace, mut declared) = (Trace::default(), Vec::new());
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        let Line { at, event } = serde_json::from_str(line).map_err(|error| json_problem(&error, index))?;
        add(&mut trace, &mut declared, at, event).map_err(|message| Located::at(Location::line(index + 1), message))?;
    }
    if let Some(origin) = trace.events.first().map(|first| first.at).filter(|&at| at >= UNIX_TIMES) {
        trace.events.iter_mut().map(|event| &mut event.at).chain(&mut trace.end).for_each(|at| *at -= origin);
    }
    Ok(trace)
}

fn add(trace: &mut Trace, declared: &mut Vec<String>, at: Option<Duration>, mut event: Event) -> Result<(), String> {
    if let Some(version) = event.fields.get("version").filter(|_| at.is_none()) {
        *declared = event.fields.get("fields").and_then(|names| Vec::deserialize(names).ok()).unwrap_or_default();
        let refusal = || format!("this is a trace of version {version}, and only version {VERSION} can be read");
        return if *version == VERSION { Ok(()) } else { Err(refusal()) };
    }
    event.at = at.ok_or("a message needs `at`, its time in seconds")?;
    if let Some(before) = trace.events.last().filter(|before| before.at > event.at) {
        return Err(format!("the time goes back from {:?} to {:?}; sort the lines by `at`", before.at, event.at));
    }
    if trace.end.is_some() {
        return Err("the trace has already ended".to_owned());
    }
    if event.protocol.is_empty() {
        trace.end = event.fields.get("end").filter(|end| **end == true).map(|_| event.at);
        return trace.end.map(|_| ()).ok_or_else(|| "a message needs `protocol`".to_owned());
    }
    let known = Field::built_in().map(|field| field.name).chain(declared.iter().map(String::as_str));
    if ["http", "mqtt", "coap"].contains(&event.protocol.as_str())
        && let Some(key) = event.fields.keys().find(|key| !known.clone().any(|known| known == *key))
    {
        return Err(unknown("key of a message", key, known.chain(KEYS.split(' '))));
    }
    trace.events.push(event);
    Ok(())
}

struct Line {
    at: Option<Duration>,
    event: Event,
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
struct Headers(#[serde(deserialize_with = "crate::definition::table_or_pairs")] Vec<(String, String)>);

impl<'de> Deserialize<'de> for Line {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self { at: None, event: Event::new("", Kind::Message, "unknown", "unknown") })
    }
}

impl<'de> Visitor<'de> for Line {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("one message, as a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        let (Self { mut at, mut event }, mut kind, mut query) = (self, None, None);
        while let Some(Key(key)) = map.next_key()? {
            match &*key {
                "at" => at = Some(time_of(map.next_value()?).ok_or_else(|| A::Error::custom("`at` is out of range"))?),
                "protocol" => event.protocol = map.next_value::<String>()?.to_ascii_lowercase(),
                "kind" => kind = map.next_value()?,
                "sender" => event.sender = map.next_value()?,
                "receiver" => event.receiver = map.next_value()?,
                "exchange" => event.exchange = map.next_value()?,
                "headers" => {
                    event.headers = map.next_value::<Option<Headers>>()?.map(|list| list.0).unwrap_or_default()
                }
                "body" => event.body = body_of(map.next_value()?).map_err(A::Error::custom)?,
                "body_base64" => event.body = STANDARD.decode(map.next_value::<String>()?).map_err(A::Error::custom)?,
                "unread" => event.unread = map.next_value()?,
                "error" => event.error = map.next_value()?,
                "triggered" => event.triggered = map.next_value()?,
                "masked" => event.masked = map.next_value()?,
                "query" => query = map.next_value::<Option<String>>()?,
                _ => event.fields.extend(map.next_value::<Option<Json>>()?.map(|value| (key.into_owned(), value))),
            }
        }
        if let Some((query, path)) = query.zip(event.text("path")) {
            event.fields.insert("path".to_owned(), format!("{path}?{}", query.trim_start_matches('?')).into());
        }
        event.kind = kind.unwrap_or_else(|| event.implied_kind());
        Ok(Self { at, event })
    }
}

/// A body is a string, but people also write a JSON one in place.
fn body_of(written: &RawValue) -> serde_json::Result<Vec<u8>> {
    match written.get() {
        "null" => Ok(Vec::new()),
        text if text.starts_with('"') => serde_json::from_str(text).map(String::into_bytes),
        json => Ok(json.into()),
    }
}

#[derive(Serialize)]
struct Written<'a> {
    at: f64,
    protocol: &'a str,
    sender: &'a str,
    receiver: &'a str,
    #[serde(flatten)]
    fields: &'a BTreeMap<String, Json>,
    #[serde(flatten)]
    others: BTreeMap<&'static str, Json>,
}

fn seconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e6
}

pub(super) fn write(trace: &Trace) -> String {
    let names = trace.events.iter().flat_map(|event| event.fields.keys());
    let added: BTreeSet<_> = names.filter(|name| Field::built_in().all(|field| field.name != *name)).collect();
    let head =
        if added.is_empty() { json!({ "version": VERSION }) } else { json!({ "version": VERSION, "fields": added }) };
    let events = trace.events.iter().map(|event| {
        let Event { protocol, sender, receiver, fields, .. } = event;
        let body = str::from_utf8(&event.body);
        let others = [
            ("kind", json!((event.kind != event.implied_kind()).then_some(event.kind))),
            ("exchange", json!(event.exchange)),
            ("headers", json!((!event.headers.is_empty()).then_some(&event.headers))),
            ("body", json!(body.ok().filter(|text| !text.is_empty()))),
            ("body_base64", json!(body.is_err().then(|| STANDARD.encode(&event.body)))),
            ("unread", json!(event.unread)),
            ("error", json!(event.error)),
            ("triggered", json!(event.triggered.then_some(true))),
            ("masked", json!(event.masked)),
        ];
        let others = others.into_iter().filter(|(_, value)| !value.is_null()).collect();
        let written = Written { at: seconds(event.at), protocol, sender, receiver, fields, others };
        serde_json::to_string(&written).expect("every key is a string")
    });
    let end = trace.end.map(|end| json!({ "at": seconds(end), "end": true }).to_string());
    [head.to_string()].into_iter().chain(events).chain(end).map(|line| line + "\n").collect()
}
