//! Files with a row for each value, as time-series databases export them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Layout;
use crate::schema::key;
use crate::schema::units::{Conversion, is_unit};
use crate::{Error, Joiner, Labels, Reading, Schema, Table};

/// The names of the column that says which metric a row's value is.
const NAMING: [&str; 7] = ["metric", "metric_name", "field", "variable", "parameter", "measurement", "key"];

/// The names of the column that gives its unit.
const UNITS: [&str; 4] = ["unit", "units", "unit_of_measurement", "attributes_unit_of_measurement"];

/// The device, if the row does not say it, and the metric of the rows that have one name; or nothing, to leave them out.
type Meaning<'a> = Option<(Option<&'a str>, Arc<str>)>;

/// Whether the file is Home Assistant's history of some entities.
pub(super) fn is_history(layout: &Layout) -> bool {
    ["entityid", "state", "lastchanged"].iter().all(|name| layout.headings.iter().any(|heading| key(heading) == *name))
}

/// The columns of numbers. InfluxDB numbers its series in `table`.
fn numbers(table: &Table) -> Vec<&str> {
    table.metrics().iter().map(|metric| &*metric.name).filter(|&name| name != "table").collect()
}

fn has_known_metric(labels: &Labels, schema: &Schema) -> bool {
    labels.names().iter().any(|name| schema.knows(name))
}

/// The column that says which metric a row's value is, by its heading or else by what it holds.
pub(super) fn naming(table: &Table) -> Option<&Labels> {
    let texts = if numbers(table) == ["value"] { &table.texts[..] } else { &[] };
    let by_content = || texts.iter().map(|(_, labels)| labels).find(|own| has_known_metric(own, table.schema()));
    NAMING.iter().find_map(|name| table.text(name)).or_else(by_content)
}

/// The metric for values that have this name and unit, and how to convert them.
fn in_unit(name: &Arc<str>, unit: &str, schema: &Schema) -> (Arc<str>, Conversion) {
    match schema.resolve(name, Some(unit)) {
        _ if !is_unit(unit) || !schema.knows(name) => (Arc::clone(name), Conversion::NONE),
        Some((metric, conversion)) => (metric.name.into(), conversion),
        // A signal in percent is not the metric in dBm.
        None => (format!("{name} in {}", unit.replace('%', "percent")).into(), Conversion::NONE),
    }
}

/// Gives each metric a column, if the table's only numbers are a `value` beside the name of its metric, or the
/// `state` of Home Assistant's sensors.
pub(super) fn widened(table: Table) -> Result<Table, Error> {
    let (numbers, ids, schema) = (numbers(&table), table.device_ids(), table.schema());
    // In InfluxDB, Home Assistant keeps an entity's domain apart, and names each measurement after its unit.
    let is_recorded = numbers == ["value"] && table.text("domain").is_some();
    let domain = if is_recorded { "" } else { "sensor." };
    let is_history =
        (is_recorded || numbers == ["state"]) && ids.names().iter().any(|id| entity(id, domain, schema).is_some());
    let named =
        |names: &Labels, device| names.names().iter().map(|name| Some((device, name.as_str().into()))).collect();
    let (names, meanings): (_, Vec<Meaning<'_>>) = match naming(&table) {
        _ if is_history => (ids, entities(ids.names(), domain, schema)),
        Some(names) if numbers == ["value"] => (names, named(names, None)),
        None if numbers == ["value"] && has_known_metric(ids, schema) => (ids, named(ids, Some(""))),
        _ => return Ok(table),
    };
    let units =
        UNITS.iter().chain((is_recorded && is_history).then_some(&"measurement")).find_map(|name| table.text(name));
    let (mut readings, mut joiner, mut by_time) = (Vec::<Reading>::new(), Joiner::default(), HashMap::new());
    let mut converted = HashMap::new();
    for (row, (mut part, &code)) in table.readings().zip(names.codes()).enumerate() {
        part.metrics.retain(|(name, _)| **name == *numbers[0]);
        let Some((device, metric)) = meanings[code as usize].as_ref().filter(|_| !part.metrics.is_empty()) else {
            continue;
        };
        let unit = units.map_or("", |units| units.get(row));
        let (metric, conversion) = converted.entry((code, unit)).or_insert_with(|| in_unit(metric, unit, schema));
        part.metrics.iter_mut().for_each(|own| *own = (Arc::clone(metric), conversion.apply(own.1)));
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
    let unread = converted.keys().filter(|(_, unit)| !is_unit(unit) && !crate::number::is_missing(unit)).min();
    notes.extend(
        unread.map(|(_, unit)| format!("values in an unknown unit, such as {}, are as written", super::quoted(unit))),
    );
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
        has_only_changes: is_history,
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
fn entities<'a>(ids: &'a [String], domain: &str, schema: &Schema) -> Vec<Meaning<'a>> {
    let devices: HashSet<_> = ids.iter().filter_map(|id| Some(entity(id, domain, schema)?.0)).collect();
    let meaning =
        |id| entity(id, domain, schema).or_else(|| splits(id, domain).rfind(|(device, _)| devices.contains(device)));
    ids.iter().map(|id| meaning(id).map(|(device, metric)| (Some(device), metric.into()))).collect()
}

/// The device and the metric in `sensor.porch_heap_free`, if it ends with a name that the schema knows.
fn entity<'a>(id: &'a str, domain: &str, schema: &Schema) -> Option<(&'a str, &'a str)> {
    splits(id, domain).find(|(_, metric)| schema.knows(metric))
}

fn splits<'a>(id: &'a str, domain: &str) -> impl DoubleEndedIterator<Item = (&'a str, &'a str)> + use<'a> {
    let name = id.strip_prefix(domain).unwrap_or_default();
    name.match_indices('_').map(|(at, _)| (&name[..at], &name[at + 1..]))
}
