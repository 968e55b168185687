//! Logs of devices' own messages, which only their dialect can read.

use fieldtest_core::Located;
use serde_json::{Value, json};

use super::content::Content;
use super::json_lines::{locate, offset};
use super::monitor::FIRST_LINES;
use super::times::{standard, written};
use super::{Layout, Rows, quoted};
use crate::reading::timestamp;
use crate::schema::{Role, key};
use crate::{Decoder, Dialect, Joiner, Labels, Reading, Schema, Table};

/// Stands in for the topic of a Tasmota payload that was logged without one.
const TASMOTA: &str = "tele/unnamed/STATE";

/// A file's table if it is a log of that form, and a dialect finds a reading in it.
type Found = Result<Option<Table>, Located>;

/// JSON records with a `topic` and a `payload`.
pub(super) fn in_records(text: &str, objects: &[&str], schema: &Schema, dialect: Option<&Dialect>) -> Found {
    if !is_log(objects) {
        return Ok(None);
    }
    Log::new(schema, dialect)?.read(text, objects.iter().map(|&object| (object, parse(object))))
}

/// A message on each line, as `mosquitto_sub` or Tasmota's console writes it.
pub(super) fn in_lines(content: &Content<'_>, head: &[u8], schema: &Schema, dialect: Option<&Dialect>) -> Found {
    let first = || head.trim_ascii().split(|&byte| byte == b'\n').map(String::from_utf8_lossy);
    let record = if first().take(3).all(|line| subscribed(&line).is_some()) {
        subscribed
    } else if first().take(FIRST_LINES).any(|line| on_console(&line).is_some()) {
        on_console
    } else {
        return Ok(None);
    };
    let bytes = content.head(usize::MAX)?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.lines().filter(|line| !line.is_empty());
    Log::new(schema, dialect)?.read(&text, lines.map(|line| (line, record(line).unwrap_or_default())))
}

/// A topic, a space and a payload, perhaps after an ISO 8601 or Unix time.
fn subscribed(line: &str) -> Option<Value> {
    let is_topic = |word: &str| word.contains('/') && !word.contains([',', ';', '\t', '"']);
    let (first, rest) = line.split_once(' ')?;
    if is_topic(first) {
        return Some(json!({ "topic": first, "payload": rest }));
    }
    let (topic, payload) = rest.split_once(' ').filter(|(topic, _)| is_topic(topic))?;
    standard(&without_spare_zone(first)).map(|_| json!({ "tst": first, "topic": topic, "payload": payload }))
}

/// `10:00:00.123 MQT: TOPIC = PAYLOAD`. The device logs what it sends, so a retained message is fresh.
fn on_console(line: &str) -> Option<Value> {
    let (stamp, rest) = line.split_once(' ')?;
    let (topic, payload) = rest.strip_prefix("MQT: ").filter(|_| stamp.contains(':'))?.split_once(" = ")?;
    let payload = payload.trim_end().trim_end_matches(" (retained)");
    let payload = serde_json::from_str(payload).ok().filter(Value::is_object).unwrap_or_else(|| payload.into());
    Some(json!({ "topic": topic, "payload": payload }))
}

/// Separated text with a `topic` and a `payload` column.
pub(super) fn in_rows(
    content: &Content<'_>,
    layout: &Layout,
    rows: &impl Rows,
    schema: &Schema,
    dialect: Option<&Dialect>,
) -> Found {
    let names = Vec::from_iter(layout.headings.iter().map(|heading| key(heading)));
    let has = |wanted: &str| names.iter().any(|name| name == wanted);
    if !has("topic") || !has("payload") || names.iter().any(|name| schema.knows(name)) {
        return Ok(None);
    }
    let mut records = Vec::<Value>::new();
    let mut add = |cells: &[&[u8]]| {
        let filled = names.iter().zip(cells).filter(|(_, cell)| !cell.is_empty());
        records.push(filled.map(|(name, cell)| (name, String::from_utf8_lossy(cell))).collect());
        Ok(())
    };
    rows.pieces()
        .try_for_each(|piece| rows.each(&piece?, &mut add).map(drop))
        .map_err(|fault| content.locate(fault))?;
    let times: Labels = records.iter().map(|record| field(record, Role::Time, schema).unwrap_or_default()).collect();
    if times.names().iter().any(|time| !time.is_empty() && standard(time).is_none()) {
        let dates =
            has("date").then(|| records.iter().map(|record| record["date"].as_str().unwrap_or_default()).collect());
        let seconds = written(&times, dates.as_ref(), schema.day_first()).map_err(Located::new)?;
        for (record, seconds) in records.iter_mut().zip(seconds).filter(|(_, seconds)| seconds.is_finite()) {
            record["tst"] = seconds.into();
        }
    }
    let mut log = Log::new(schema, dialect)?;
    records.iter().try_for_each(|record| log.add(record, Located::new)).map_err(Located::new)?;
    log.finish()
}

struct Log<'s> {
    schema: &'s Schema,
    decoder: Decoder,
    joiner: Joiner,
    readings: Vec<Reading>,
    messages: usize,
    unused: usize,
    refused: usize,
    first_refusal: Option<Located>,
    /// The first topic with an unread payload that no column of numbers could hold either.
    unread: Option<String>,
}

impl<'s> Log<'s> {
    fn new(schema: &'s Schema, dialect: Option<&Dialect>) -> Result<Self, Located> {
        let decoder =
            Decoder::new(dialect.cloned().unwrap_or_else(Dialect::builtin), schema.clone()).map_err(Located::new)?;
        let (joiner, readings, first_refusal, unread) = Default::default();
        Ok(Self { schema, decoder, joiner, readings, messages: 0, unused: 0, refused: 0, first_refusal, unread })
    }

    /// Each record comes with its part of `text`.
    fn read<'t>(mut self, text: &'t str, records: impl Iterator<Item = (&'t str, Value)>) -> Found {
        for (part, record) in records {
            let place = |why| locate(text, (offset(text, part), why));
            self.add(&record, place).map_err(place)?;
        }
        self.finish()
    }

    fn add(&mut self, record: &Value, place: impl Fn(String) -> Located) -> Result<(), String> {
        self.messages += 1;
        let Some((topic, payload)) = message(record) else {
            self.unused += 1;
            return Ok(());
        };
        let is_retained = ["1", "true"].iter().any(|yes| as_text(&record["retain"]).eq_ignore_ascii_case(yes));
        match self.decoder.decode(topic, as_text(payload).as_bytes()) {
            Ok(Some(decoded)) if !decoded.reading.metrics.is_empty() && !is_retained => {
                let mut reading = decoded.reading;
                if topic == TASMOTA {
                    reading.device = field(record, Role::Device, self.schema).unwrap_or_default();
                }
                reading.firmware = field(record, Role::Firmware, self.schema).or(reading.firmware);
                if let Some(time) = time(record, payload, self.schema) {
                    let fault = || format!("{} is not an ISO 8601 or Unix time", quoted(&time));
                    reading.time = timestamp(standard(&time).ok_or_else(fault)?);
                }
                self.joiner.push(reading, decoded.partial, &mut self.readings);
                return Ok(());
            }
            Ok(_) => self.unused += 1,
            Err(rejection) => {
                self.refused += 1;
                self.first_refusal.get_or_insert_with(|| place(rejection.to_string()));
            }
        }
        let has_metric = || record.as_object().is_some_and(|fields| fields.keys().any(|name| self.schema.knows(name)));
        if self.unread.is_none() && payload.as_str().is_some_and(|text| text.starts_with('{')) && !has_metric() {
            self.unread = Some(quoted(topic));
        }
        Ok(())
    }

    fn finish(mut self) -> Found {
        let Self { mut readings, messages, unused, refused, .. } = self;
        readings.extend(self.joiner.finish());
        if readings.is_empty() {
            let refusal = |topic| {
                format!("this is a log of messages, such as on {topic}, and no dialect finds a reading in them")
            };
            return self
                .unread
                .map_or(Ok(None), |topic| Err(self.first_refusal.unwrap_or_else(|| Located::new(refusal(topic)))));
        }
        let mut table = Table::from_readings(self.schema, &readings).map_err(Located::new)?;
        table
            .notes
            .push(format!("read as {messages} device messages, of which {unused} were retained or held no reading"));
        table
            .notes
            .extend(self.first_refusal.map(|first| format!("{refused} could not be decoded; the first: {first}")));
        Ok(Some(table))
    }
}

pub(super) fn is_log(objects: &[&str]) -> bool {
    objects.first().is_some_and(|object| message(&parse(object)).is_some())
}

fn parse(object: &str) -> Value {
    serde_json::from_str(object).unwrap_or_default()
}

/// A record's topic and payload.
fn message(record: &Value) -> Option<(&str, &Value)> {
    let payload = record.get("payload");
    let body = payload.unwrap_or(record);
    let is_tasmota = body["Uptime"].is_string() && body["Wifi"].is_object();
    match (record["topic"].as_str(), is_tasmota) {
        (Some(topic), false) => Some((topic, payload?)),
        (Some(topic), true) if topic.contains('/') => Some((topic, body)),
        (_, true) => Some((TASMOTA, body)),
        (None, false) => None,
    }
}

/// When the logger received the message or, failing that, when Tasmota sent it. A clock reads 1970 until it is set.
fn time(record: &Value, payload: &Value, schema: &Schema) -> Option<String> {
    let received = record.get("tst").map(|time| without_spare_zone(&as_text(time)));
    let time = received.or_else(|| field(record, Role::Time, schema)).or_else(|| payload.get("Time").map(as_text));
    time.filter(|time| !time.starts_with("1970-"))
}

/// Some releases of mosquitto_sub write both a `Z` and the offset.
fn without_spare_zone(time: &str) -> String {
    time.replace("Z+", "+").replace("Z-", "-")
}

/// The record's best field for a role. An `id` beside a message numbers the message.
fn field(record: &Value, wanted: Role, schema: &Schema) -> Option<String> {
    let fields = record.as_object()?.iter().filter(|(name, value)| *name != "id" && !value.is_null());
    let ranked = fields.filter_map(|(name, value)| Some((schema.role(name)?, value)));
    ranked.filter(|((role, _), _)| *role == wanted).min_by_key(|((_, rank), _)| *rank).map(|(_, value)| as_text(value))
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
