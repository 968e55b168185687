//! `read` with no signal.

use std::path::Path;

use fieldtest_adapter::modbus::Modbus;
use fieldtest_adapter::{Error, Value};
use fieldtest_core::text::printable;
use fieldtest_example_common::Outcome;
use serde_json::{Map, json};

use crate::Maps;

struct Row {
    signal: String,
    value: Result<Value, Error>,
    /// A Modbus signal's place and words.
    raw: Option<(String, Vec<u16>)>,
}

pub(crate) async fn every_signal(map: &Path) -> anyhow::Result<Outcome> {
    let rows = rows(map).await?;
    let text = table(&rows);
    let (mut values, mut words, mut errors) = (Map::new(), Map::new(), Map::new());
    for Row { signal, value, raw } in &rows {
        words.extend(raw.as_ref().map(|(_, raw)| (signal.clone(), json!(raw))));
        match value {
            Ok(value) => values.insert(signal.clone(), json!(value)),
            Err(error @ Error::Connect { .. }) => return Err(error.clone().into()),
            Err(error) => errors.insert(signal.clone(), json!(error.to_string())),
        };
    }
    let outcome = Outcome::done(text).key("value", values).key("words", words);
    Ok(if errors.is_empty() { outcome } else { outcome.key("errors", errors).incomplete() })
}

async fn rows(map: &Path) -> anyhow::Result<Vec<Row>> {
    let maps = Maps::load(map)?;
    if let Maps::One(map) = &maps
        && let Some(modbus) = Modbus::of(map)
    {
        let inspected = modbus.inspect().await.into_iter();
        return Ok(inspected
            .map(|seen| Row { signal: seen.signal, value: seen.value, raw: Some((seen.place, seen.words)) })
            .collect());
    }
    let read = async |device: &dyn fieldtest_adapter::Device| {
        let signals = device.signals().await?;
        let names: Vec<_> =
            signals.iter().filter(|signal| signal.check_read().is_ok()).map(|signal| signal.name.as_str()).collect();
        let values = device.read_many(&names).await;
        Ok(names
            .into_iter()
            .zip(values)
            .map(|(name, value)| Row { signal: name.to_owned(), value, raw: None })
            .collect())
    };
    maps.using(read).await
}

fn table(rows: &[Row]) -> String {
    const WIDEST_PADDING: usize = 40;
    let cells = |Row { signal, value, raw }: &Row| {
        let (place, words) = raw.clone().unwrap_or_default();
        let words: Vec<_> = words.iter().map(|word| format!("{word:04X}")).collect();
        let (value, error) = value
            .as_ref()
            .map_or_else(|error| ("-".to_owned(), error.to_string()), |value| (value.to_string(), String::new()));
        [signal.clone(), value, words.join(" "), place, error].map(|cell| printable(&cell).into_owned())
    };
    let rows: Vec<_> = rows.iter().map(cells).collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(WIDEST_PADDING);
    let widths = [0, 1, 2, 3, 4].map(width);
    let line = |row: &[String; 5]| {
        let padded: Vec<_> = row
            .iter()
            .zip(widths)
            .filter(|(_, width)| *width > 0)
            .map(|(cell, width)| format!("{cell:width$}"))
            .collect();
        format!("{}\n", padded.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}
