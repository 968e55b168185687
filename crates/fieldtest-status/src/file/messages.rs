//! JSON Lines that hold devices' own messages, which only their dialect can read.

use fieldtest_core::Located;
use serde_json::Value;

use super::json_lines::{locate, offset};
use super::quoted;
use super::times::standard;
use crate::reading::timestamp;
use crate::schema::Role;
use crate::{Decoder, Dialect, Joiner, Schema, Table};

/// Stands in for the topic of a Tasmota payload that was logged without one.
const TASMOTA: &str = "tele/unnamed/STATE";

/// The readings in a log of messages. `None` if the file is no such log, or no built-in dialect finds a reading in it.
pub(super) fn table(text: &str, objects: &[&str], schema: &Schema) -> Result<Option<Table>, Located> {
    if !is_log(objects) {
        return Ok(None);
    }
    let mut decoder = Decoder::new(Dialect::builtin(), schema.clone()).map_err(Located::new)?;
    let (mut readings, mut joiner) = (Vec::new(), Joiner::default());
    let (mut unused, mut refused, mut first_refusal) = (0, 0, None);
    for &object in objects {
        let (offset, record) = (offset(text, object), parse(object));
        let Some((topic, payload)) = message(&record) else {
            unused += 1;
            continue;
        };
        let is_retained = record["retain"] == 1 || record["retain"] == true;
        match decoder.decode(topic, as_text(payload).as_bytes()) {
            Ok(Some(decoded)) if !decoded.reading.metrics.is_empty() && !is_retained => {
                let mut reading = decoded.reading;
                if topic == TASMOTA {
                    reading.device = field(&record, Role::Device, schema).unwrap_or_default();
                }
                reading.firmware = field(&record, Role::Firmware, schema).or(reading.firmware);
                if let Some(time) = time(&record, payload, schema) {
                    let fault = || locate(text, (offset, format!("{} is not an ISO 8601 or Unix time", quoted(&time))));
                    reading.time = timestamp(standard(&time).ok_or_else(fault)?);
                }
                joiner.push(reading, decoded.partial, &mut readings);
            }
            Ok(_) => unused += 1,
            Err(rejection) => {
                refused += 1;
                first_refusal.get_or_insert_with(|| locate(text, (offset, rejection.to_string())));
            }
        }
    }
    readings.extend(joiner.finish());
    if readings.is_empty() {
        return Ok(None);
    }
    let mut table = Table::from_readings(schema, &readings).map_err(Located::new)?;
    let all = objects.len();
    table.notes.push(format!("read as {all} device messages, of which {unused} were retained or held no reading"));
    table.notes.extend(first_refusal.map(|first| format!("{refused} could not be decoded; the first: {first}")));
    Ok(Some(table))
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
    // Some releases of mosquitto_sub write both a `Z` and the offset.
    let received = record.get("tst").map(|time| as_text(time).replace("Z+", "+").replace("Z-", "-"));
    let time = received.or_else(|| field(record, Role::Time, schema)).or_else(|| payload.get("Time").map(as_text));
    time.filter(|time| !time.starts_with("1970-"))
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
