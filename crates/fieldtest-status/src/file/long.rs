//! Files with a row for each value, as time-series databases export them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Layout;
use crate::schema::key;
use crate::{Error, Joiner, Reading, Schema, Table};

/// The names of the column that says which metric a row's value is.
pub(super) const NAMING: [&str; 7] = ["metric", "metric_name", "field", "variable", "parameter", "measurement", "key"];

/// The device, if the row does not say it, and the metric of the rows that have one name; or nothing, to leave them out.
type Meaning<'a> = Option<(Option<&'a str>, Arc<str>)>;

/// Whether the file is Home Assistant's history of some entities.
pub(super) fn is_history(layout: &Layout) -> bool {
    ["entityid", "state", "lastchanged"].iter().all(|name| layout.headings.iter().any(|heading| key(heading) == *name))
}

/// Gives each metric a column, if the table's only numbers are a `value` beside the name of its metric, or the
/// `state` of Home Assistant's sensors.
pub(super) fn widened(table: Table) -> Result<Table, Error> {
    // InfluxDB numbers its series in `table`.
    let numbers: Vec<_> = table.metrics().iter().map(|metric| &*metric.name).filter(|&name| name != "table").collect();
    let (names, meanings): (_, Vec<Meaning<'_>>) =
        match (&numbers[..], NAMING.iter().find_map(|name| table.text(name)), table.device_ids()) {
            (["value"], Some(names), _) => {
                (names, names.names().iter().map(|name| Some((None, name.as_str().into()))).collect())
            }
            (["state"], _, ids) if ids.names().iter().any(|id| entity(id, table.schema()).is_some()) => {
                (ids, entities(ids.names(), table.schema()))
            }
            _ => return Ok(table),
        };
    let (mut readings, mut joiner, mut by_time) = (Vec::<Reading>::new(), Joiner::default(), HashMap::new());
    for (mut part, &code) in table.readings().zip(names.codes()) {
        part.metrics.retain(|(name, _)| **name == *numbers[0]);
        let Some((device, metric)) = meanings[code as usize].as_ref().filter(|_| !part.metrics.is_empty()) else {
            continue;
        };
        part.metrics.iter_mut().for_each(|(name, _)| *name = Arc::clone(metric));
        part.device = device.map_or(part.device, str::to_owned);
        // An export may list one metric's whole history before the next's.
        let first = part.time.map(|time| *by_time.entry((part.device.clone(), time)).or_insert(readings.len()));
        match first.and_then(|first| readings.get_mut(first)) {
            Some(first) if part.metrics.iter().all(|(name, _)| first.get(name).is_none()) => {
                first.metrics.extend(part.metrics)
            }
            _ => readings.push(part),
        }
    }
    readings.sort_by_key(|reading| reading.time);
    let mut joined = Vec::new();
    readings.into_iter().for_each(|part| joiner.push(part, true, &mut joined));
    joined.extend(joiner.finish());
    let mut notes = table.notes().to_vec();
    notes.push(format!("{} rows of one value each were joined into {} readings", table.len(), joined.len()));
    let strangers = Vec::from_iter(names.names().iter().zip(&meanings).filter(|(_, own)| own.is_none()));
    notes.extend(strangers.first().map(|(first, _)| {
        format!(
            "{} entities that are no sensor of a device with a known metric were left out, such as {}",
            strangers.len(),
            super::quoted(first)
        )
    }));
    refuse_fractions_of_bytes(Table {
        notes,
        has_only_changes: numbers == ["state"],
        ..Table::from_readings(table.schema(), &joined)?
    })
}

/// No heading gives these values a unit, and a `40.04` may be kilobytes, or bytes with a mark for the thousands.
fn refuse_fractions_of_bytes(table: Table) -> Result<Table, Error> {
    for (metric, values) in
        table.metrics().iter().zip(table.values().columns()).filter(|(metric, _)| metric.unit == "B")
    {
        let are_small = !values.iter().any(|&value| value >= 1000.0);
        if let Some(value) = values.iter().find(|value| are_small && value.fract() > 0.0) {
            let advice = "write it in bytes with no mark for the thousands, or name its unit in an alias in the schema";
            return Err(Error::Invalid(format!("{} is {value}, which is no number of bytes; {advice}", metric.name)));
        }
    }
    Ok(table)
}

/// A sensor whose metric is unknown belongs to the device whose name it starts with.
fn entities<'a>(ids: &'a [String], schema: &Schema) -> Vec<Meaning<'a>> {
    let devices: HashSet<_> = ids.iter().filter_map(|id| Some(entity(id, schema)?.0)).collect();
    let meaning = |id| entity(id, schema).or_else(|| splits(id).rfind(|(device, _)| devices.contains(device)));
    ids.iter().map(|id| meaning(id).map(|(device, metric)| (Some(device), metric.into()))).collect()
}

/// The device and the metric in `sensor.porch_heap_free`, if it ends with a name that the schema knows.
fn entity<'a>(id: &'a str, schema: &Schema) -> Option<(&'a str, &'a str)> {
    splits(id).find(|(_, metric)| schema.knows(metric))
}

fn splits(id: &str) -> impl DoubleEndedIterator<Item = (&str, &str)> {
    let name = id.strip_prefix("sensor.").unwrap_or_default();
    name.match_indices('_').map(|(at, _)| (&name[..at], &name[at + 1..]))
}
