//! Files with a row for each value, as time-series databases export them.

use std::collections::HashMap;
use std::sync::Arc;

use crate::{Error, Joiner, Reading, Table};

/// The names of the column that says which metric a row's value is.
const NAMING: [&str; 7] = ["metric", "metric_name", "field", "variable", "parameter", "measurement", "key"];

/// Gives each metric a column, if the table's only numbers are a `value` beside the name of its metric.
pub(super) fn widened(table: Table) -> Result<Table, Error> {
    let names = NAMING.iter().find_map(|name| table.text(name));
    let (Some(names), [only]) = (names, table.metrics()) else { return Ok(table) };
    if only.name != "value" {
        return Ok(table);
    }
    let shared: Vec<Arc<str>> = names.names().iter().map(|name| name.as_str().into()).collect();
    let (mut readings, mut joiner, mut by_time) = (Vec::<Reading>::new(), Joiner::default(), HashMap::new());
    for (mut part, &code) in table.readings().zip(names.codes()) {
        part.metrics.iter_mut().for_each(|(name, _)| *name = Arc::clone(&shared[code as usize]));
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
    Ok(Table { notes: table.notes.clone(), ..Table::from_readings(table.schema(), &joined)? }.with_note(note))
}
