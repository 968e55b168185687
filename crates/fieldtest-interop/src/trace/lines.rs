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

use super::{Trace, instant_of, json_problem, number_in, time_of};
use crate::mask::Masker;
use crate::model::load::unknown;
use crate::{Event, Field, Fields, Kind, Unread};

const VERSION: u64 = 1;
const KEYS: &str = "at protocol kind sender receiver exchange headers body body_base64 unread error triggered masked";

const MAX_FIELDS: usize = 256;

/// Times from here up, in 2001, are taken to be Unix times.
const UNIX_TIMES: Duration = Duration::from_secs(1_000_000_000);

pub(super) fn read(text: &str) -> Result<Trace, Located> {
    let (mut trace, mut declared) = (Trace::default(), Vec::new());
    // Tools also save the objects indented over several lines, or as one array.
    let is_between = |c: char| c.is_whitespace() || "[,]".contains(c);
    let mut rest = text.trim_start_matches(is_between);
    while !rest.is_empty() {
        let place = || Location::offset(text, text.len() - rest.len());
        let mut objects = serde_json::Deserializer::from_str(rest).into_iter();
        let Some(Line { at, event }) = objects.next().transpose().map_err(|error| json_problem(&error, &place()))?
        else {
            break;
        };
        add(&mut trace, &mut declared, at, event).map_err(|message| Located::at(place(), message))?;
        rest = rest[objects.byte_offset()..].trim_start_matches(is_between);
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
        && let Some((key, _)) = event.fields.iter().find(|(key, _)| !known.clone().any(|known| known == *key))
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
                "at" => at = Some(time_written(map.next_value()?).map_err(A::Error::custom)?),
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
                _ if event.fields.iter().len() == MAX_FIELDS => {
                    return Err(A::Error::custom(format!("a message may have at most {MAX_FIELDS} fields")));
                }
                _ => map.next_value::<Option<Json>>()?.into_iter().for_each(|value| event.fields.insert(&key, value)),
            }
        }
        if let Some(query) = query.filter(|query| !query.is_empty()) {
            let path = event.text("path").ok_or_else(|| A::Error::custom("`query` needs a `path`"))?;
            let separator = if path.contains('?') { '&' } else { '?' };
            event.fields.insert("path", format!("{path}{separator}{}", query.trim_start_matches('?')));
        }
        event.kind = kind.unwrap_or_else(|| event.implied_kind());
        Ok(Self { at, event })
    }
}

fn time_written(written: Json) -> Result<Duration, &'static str> {
    let date = || Some(instant_of(written.as_str()?).ok()?.as_duration().as_secs_f64());
    let seconds =
        number_in(&written).or_else(date).ok_or("`at` must be seconds, or a date such as 2024-05-01T12:00:00Z")?;
    time_of(seconds).ok_or("`at` is out of range; it is in seconds, from 0 or from 1970")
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
    fields: &'a Fields,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<Kind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exchange: Option<u64>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    headers: &'a [(String, String)],
    #[serde(skip_serializing_if = "str::is_empty")]
    body: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    body_base64: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unread: Option<&'a Unread>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    triggered: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    masked: Option<&'a BTreeMap<String, bool>>,
}

fn seconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e6
}

pub(super) fn write(trace: &Trace, masker: &Masker) -> String {
    let names = trace.events.iter().flat_map(|event| event.fields.iter().map(|(name, _)| name));
    let added: BTreeSet<_> = names.filter(|name| Field::built_in().all(|field| field.name != *name)).collect();
    let head =
        if added.is_empty() { json!({ "version": VERSION }) } else { json!({ "version": VERSION, "fields": added }) };
    let events = trace.events.iter().map(|event| {
        let event = &masker.event(event);
        let body = str::from_utf8(&event.body);
        let written = Written {
            at: seconds(event.at),
            protocol: &event.protocol,
            sender: &event.sender,
            receiver: &event.receiver,
            fields: &event.fields,
            kind: (event.kind != event.implied_kind()).then_some(event.kind),
            exchange: event.exchange,
            headers: &event.headers,
            body: body.unwrap_or_default(),
            body_base64: body.is_err().then(|| STANDARD.encode(&event.body)),
            unread: event.unread.as_ref(),
            error: event.error.as_deref(),
            triggered: event.triggered,
            masked: event.masked.as_ref(),
        };
        serde_json::to_string(&written).expect("every key is a string")
    });
    let end = trace.end.map(|end| json!({ "at": seconds(end), "end": true }).to_string());
    [head.to_string()].into_iter().chain(events).chain(end).map(|line| line + "\n").collect()
}
