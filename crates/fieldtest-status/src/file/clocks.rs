//! Clocks that were set or shifted, and uptimes that were rounded, where the one shows it of the other.

use super::unstated::{EARLIEST_DATE, successive};
use crate::Table;

const HOUR: f64 = 3600.0;
/// How far a shift may be from an hour, in seconds.
const SLACK: f64 = 5.0;

/// Mends the times that would sort a device's rows out of their order, or open a gap, while its uptime ran on.
pub(super) fn steady(table: &mut Table) {
    let Some((times, uptime)) = table.times().zip(table.column("uptime")) else { return };
    let lived = |(before, row): (usize, usize)| {
        Some(uptime[row] - uptime[before]).filter(|&lived| lived > 0.0 && lived < HOUR / 2.0)
    };
    let excess = |step @ (before, row): (usize, usize)| Some(times[row] - times[before] - lived(step)?);
    let shift = |step| excess(step).filter(|excess| (excess.abs() - HOUR).abs() <= SLACK).map(|by| HOUR.copysign(by));
    let is_set = |step @ (before, row): (usize, usize)| {
        times[before] < EARLIEST_DATE && times[row] >= EARLIEST_DATE && lived(step).is_some()
    };
    if !successive(table, times).any(|step| is_set(step) || shift(step).is_some()) {
        return;
    }
    let (steps, mut mended) = (Vec::from_iter(successive(table, times)), times.to_vec());
    // The uptime of a device that wakes hourly never keeps pace with the clock, and so says nothing of it.
    let in_pace = steps.iter().filter(|&&step| excess(step).is_some_and(|excess| excess.abs() <= SLACK)).count();
    if in_pace < steps.iter().filter_map(|&step| shift(step)).count() {
        return;
    }
    for &step @ (before, row) in &steps {
        mended[row] += mended[before] - times[before] - shift(step).unwrap_or(0.0);
    }
    for &step @ (before, row) in steps.iter().rev() {
        if times[before] < EARLIEST_DATE && mended[row] >= EARLIEST_DATE {
            mended[before] = mended[row] - lived(step).unwrap_or(uptime[row].clamp(0.0, HOUR).max(0.0));
        }
    }
    let count = mended.iter().zip(times).filter(|(new, old)| (*new - *old).abs() > 0.0).count();
    table.times = Some(mended);
    table
        .notes
        .push(format!("the clock was set or changed by an hour, so {count} times were made to follow the uptime"));
}

/// Leaves out an uptime that stands still between most readings and never falls. It was given in minutes or more, so
/// it is rounded and not stuck, and no check could use it.
pub(super) fn without_rounded_uptime(mut table: Table) -> Table {
    let Some((column, uptime)) = table.position("uptime").zip(table.column("uptime")) else { return table };
    let values = uptime.to_vec();
    let rises = Vec::from_iter(successive(&table, &values).map(|(before, row)| values[row] - values[before]));
    if rises.iter().any(|&rise| rise < 0.0) || 2 * rises.iter().filter(|&&rise| rise == 0.0).count() <= rises.len() {
        return table;
    }
    table.notes.push("uptime is rounded too coarsely to move between readings, so it is left out".to_owned());
    let others = Vec::from_iter((0..table.metrics().len()).filter(|&own| own != column));
    table.keep_columns(&others)
}
