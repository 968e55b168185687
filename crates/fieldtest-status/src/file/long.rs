//! Files with a row for each value, as time-series databases export them.

use std::collections::HashMap;
use std::sync::Arc;

use crate::{Error, Joiner, Reading, Schema, Table};

/// The names of the column that says which metric a row's value is.
const NAMING: [&str; 7] = ["metric", "metric_name", "field", "variable", "parameter", "measurement", "key"];

/// Gives each metric a column, if the table's only numbers are a `value` beside the name of its metric, or the
/// `state` of Home Assistant's sensors.
pub(super) fn widened(table: Table) -> Result<Table, Error> {
    // InfluxDB numbers its series in `table`.
    let numbers: Vec<_> = table.metrics().iter().map(|metric| &*metric.name).filter(|&name| name != "table").collect();
    let (names, meanings): (_, Vec<(Option<&str>, Arc<str>)>) =
        match (&numbers[..], NAMING.iter().find_map(|name| table.text(name)), table.device_ids()) {
            (["value"], Some(names), _) => {
                (names, names.names().iter().map(|name| (None, name.as_str().into())).collect())
            }
            (["state"], _, ids) if ids.names().iter().any(|id| entity(id, table.schema()).is_some()) => {
                let meaning = |id| entity(id, table.schema()).unwrap_or((id, "state"));
                (
                    ids,
                    ids.names()
                        .iter()
                        .map(|id| meaning(id.as_str()))
                        .map(|(id, name)| (Some(id), name.into()))
                        .collect(),
                )
            }
            _ => return Ok(table),
        };
    let (mut readings, mut joiner, mut by_time) = (Vec::<Reading>::new(), Joiner::default(), HashMap::new());
    for (mut part, &code) in table.readings().zip(names.codes()) {
        let (device, metric) = &meanings[code as usize];
        part.metrics.retain(|(name, _)| **name == *numbers[0]);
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
    let note = format!("{} rows of one value each were joined into {} readings", table.len(), joined.len());
    Ok(Table { notes: [table.notes(), &[note]].concat(), ..Table::from_readings(table.schema(), &joined)? })
}

/// The device and the metric in `sensor.porch_heap_free`, if it ends with a name that the schema knows.
fn entity<'a>(id: &'a str, schema: &Schema) -> Option<(&'a str, &'a str)> {
    let name = id.strip_prefix("sensor.")?;
    name.match_indices('_').map(|(at, _)| (&name[..at], &name[at + 1..])).find(|(_, metric)| schema.knows(metric))
}
