//! The statements and row formats that SQLite and MySQL share.

use jiff::Timestamp;
use serde::Serializer as _;

use super::backend::{Names, Outcome};
use super::{Key, Query, Record, Rejected};
use crate::{Reading, json, number};

pub(super) const COLUMNS: &str = "stamp, writer, delivery, partial, device, firmware, time, metrics";
pub(super) const IDENTITY: &str = "SELECT version, id FROM fieldtest_store";
pub(super) const FIRMWARES: &str = "SELECT device, firmware FROM fieldtest_firmwares";

/// A row of `fieldtest_readings`, in the order of [`COLUMNS`].
pub(super) type Row = (i64, i64, i64, bool, String, Option<String>, Option<i64>, String);

/// A statement and its parameters. Numbers are written into the statement; text never is.
pub(super) fn read(query: &Query, after: Key, limit: usize) -> (String, Vec<&str>) {
    let (mut conditions, mut parameters) = (vec![past(after)], Vec::new());
    for (column, text) in [("device", &query.device), ("firmware", &query.firmware)] {
        conditions.extend(text.iter().map(|_| format!("{column} = ?")));
        parameters.extend(text.as_deref());
    }
    conditions.extend(query.since.map(|since| format!("time >= {}", since.as_microsecond())));
    conditions.extend(query.until.map(|until| format!("time < {}", until.as_microsecond())));
    let conditions = conditions.join(" AND ");
    (
        format!("SELECT {COLUMNS} FROM fieldtest_readings WHERE {conditions} ORDER BY stamp, writer {}", up_to(limit)),
        parameters,
    )
}

pub(super) fn latest(writer: i64, limit: usize) -> String {
    format!("SELECT {COLUMNS} FROM fieldtest_readings WHERE writer = {writer} ORDER BY stamp DESC {}", up_to(limit))
}

pub(super) fn rejected(after: Key, limit: usize) -> String {
    let (past, limit) = (past(after), up_to(limit));
    format!(
        "SELECT stamp, writer, topic, payload, reason FROM fieldtest_rejected WHERE {past} ORDER BY stamp, writer {limit}"
    )
}

/// Spelt out, since MySQL uses no index to compare rows.
fn past(Key { stamp, writer }: Key) -> String {
    format!("stamp >= {stamp} AND (stamp > {stamp} OR writer > {writer})")
}

fn up_to(limit: usize) -> String {
    format!("LIMIT {}", limit.min(i32::MAX as usize))
}

/// The metrics as one JSON object, so that a new one needs no new column.
pub(super) fn metrics_json(reading: &Reading) -> Outcome<String> {
    let mut json = Vec::with_capacity(128);
    serde_json::Serializer::new(&mut json).collect_map(reading.metrics.iter().map(|(name, value)| (name, value)))?;
    Ok(String::from_utf8(json)?)
}

pub(super) fn record(row: Row, names: &mut Names) -> Outcome<Record> {
    let (stamp, writer, delivery, partial, device, firmware, time, text) = row;
    let mut metrics = Vec::new();
    json::flatten(&text, &mut |name, value| {
        metrics.extend(number::plain(&*value).map(|value| (names.get(name), value)))
    })?;
    let time = time.map(Timestamp::from_microsecond).transpose()?;
    Ok(Record { key: Key { stamp, writer }, delivery, partial, reading: Reading { device, firmware, time, metrics } })
}

pub(super) fn rejected_message(
    (stamp, writer, topic, payload, reason): (i64, i64, String, Vec<u8>, String),
) -> Rejected {
    Rejected { key: Key { stamp, writer }, topic, payload, reason }
}
