//! Clocks that were set or shifted, and uptimes that were rounded, where the one shows it of the other.

use super::unstated::{EARLIEST_DATE, successive};
use crate::Table;
use crate::reading::grain;

const HOUR: f64 = 3600.0;
/// How far a shift may be from an hour, in seconds.
const SLACK: f64 = 5.0;

/// Mends the times that would sort a device's rows out of their order, or open a gap, while its uptime ran on.
pub(super) fn steady(table: &mut Table) {
    let Some((times, uptime)) = table.times().zip(table.column("uptime")) else { return };
    let slack = SLACK + grain(successive(table, times).map(|(before, row)| (times[before], times[row])));
    let lived = |(before, row): (usize, usize)| {
        Some(uptime[row] - uptime[before]).filter(|&lived| lived > 0.0 && lived < HOUR / 2.0)
    };
    let excess = |step @ (before, row): (usize, usize)| Some(times[row] - times[before] - lived(step)?);
    let shift = |step| excess(step).filter(|excess| (excess.abs() - HOUR).abs() <= slack).map(|by| HOUR.copysign(by));
    let is_unset = |row: usize| times[row] < EARLIEST_DATE;
    // A clock is set while the device runs, and lost when it boots.
    let is_changed = |step @ (before, row): (usize, usize)| match (is_unset(before), is_unset(row)) {
        (true, false) => lived(step).is_some(),
        (false, true) => uptime[row] < uptime[before],
        _ => shift(step).is_some(),
    };
    if !successive(table, times).any(|(before, row)| is_changed((before, row)) || is_changed((row, before))) {
        return;
    }
    let (mut steps, mut mended) = (Vec::from_iter(successive(table, times)), times.to_vec());
    let falls = steps.iter().filter(|&&(before, row)| times[row] < times[before]).count();
    if falls > steps.iter().filter(|&&(before, row)| times[row] > times[before]).count() {
        steps = steps.into_iter().rev().map(|(later, earlier)| (earlier, later)).collect();
    }
    // The uptime of a device that wakes hourly never keeps pace with the clock, and so says nothing of it.
    let in_pace = steps.iter().filter(|&&step| excess(step).is_some_and(|excess| excess.abs() <= slack)).count();
    if in_pace < steps.iter().filter_map(|&step| shift(step)).count() || !steps.iter().any(|&step| is_changed(step)) {
        return;
    }
    let passed = |step @ (_, row): (usize, usize)| lived(step).unwrap_or(uptime[row].clamp(0.0, HOUR).max(0.0));
    for &step @ (before, row) in &steps {
        mended[row] += mended[before] - times[before] - shift(step).unwrap_or(0.0);
    }
    for &step @ (before, row) in steps.iter().rev() {
        if is_unset(before) && mended[row] >= EARLIEST_DATE {
            mended[before] = mended[row] - passed(step);
        }
    }
    for &step @ (before, row) in &steps {
        if mended[before] >= EARLIEST_DATE && mended[row] < EARLIEST_DATE {
            mended[row] = mended[before] + passed(step);
        }
    }
    let count = mended.iter().zip(times).filter(|(new, old)| (*new - *old).abs() > 0.0).count();
    table.times = Some(mended);
    table
        .notes
        .push(format!("the clock was set or changed by an hour, so {count} times were made to follow the uptime"));
}

/// Makes an uptime that was rounded, at least to `unit` seconds, move between readings, as the checks expect, but no
/// further than its rounding allows. Without times to do that by, one that shows nothing is left out.
pub(super) fn with_unrounded_uptime(mut table: Table, unit: f64) -> Table {
    let Some((column, uptime)) = table.position("uptime").zip(table.column("uptime")) else { return table };
    let rounded = uptime.to_vec();
    let rises = Vec::from_iter(successive(&table, &rounded).map(|(before, row)| rounded[row] - rounded[before]));
    let standstills = rises.iter().filter(|&&rise| rise == 0.0).count();
    if let Some(times) = table.times.as_ref().filter(|_| standstills > 0) {
        let is_newest_first = times.first() > times.last();
        for mut rows in table.devices.groups() {
            rows.retain(|&row| !times[row].is_nan() && !rounded[row].is_nan());
            if is_newest_first {
                rows.reverse();
            }
            rows.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
            for &[before, row] in rows.array_windows().filter(|&&[before, row]| rounded[row] >= rounded[before]) {
                // Dashboards keep three digits, whatever unit they switch to.
                let most = rounded[row] + unit.max(rounded[row] / 100.0);
                let ran_on = table.values[[before, column]] + times[row] - times[before];
                table.values[[row, column]] = ran_on.min(most).max(rounded[row]);
            }
        }
        table.notes.push("uptime is rounded, so it was made to follow the time between its steps".to_owned());
    } else if unit >= 60.0 && 2 * standstills > rises.len() && rises.iter().all(|&rise| rise >= 0.0) {
        table.notes.push("uptime is rounded too coarsely to move between readings, so it is left out".to_owned());
        let others = Vec::from_iter((0..table.metrics().len()).filter(|&own| own != column));
        table = table.keep_columns(&others);
    }
    table
}
