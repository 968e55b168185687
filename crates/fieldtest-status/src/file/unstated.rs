//! Units that a heading leaves unsaid, where the values show them.

use fieldtest_core::stats::median;
use fieldtest_core::text::number;

use super::quoted;
use crate::Table;

/// As seconds since 1970 this is in 2001, so a smaller count began at a boot or with the recording.
pub(super) const EARLIEST_DATE: f64 = 1e9;
/// Readings this many units apart may be minutes or a fraction of a second apart. Closer ones are in seconds.
const DOUBTFUL_STEP: f64 = 100.0;
/// The rows that are looked at to tell a clock's unit.
const CLOCK_ROWS: usize = 10_000;
/// No device can send a message with fewer bytes than this free.
const LEAST_HEAP: f64 = 512.0;

fn first_times(table: &Table) -> &[f64] {
    table.times().map_or(&[], |times| &times[..times.len().min(CLOCK_ROWS)])
}

/// Whether the times count from 1970.
pub(super) fn is_dated(table: &Table) -> bool {
    let times = first_times(table);
    4 * times.iter().filter(|&&time| time < EARLIEST_DATE).count() <= times.len()
}

/// Puts a column of bare numbers in seconds, or says why its unit cannot be told.
pub(super) fn settle_clock(table: &mut Table, heading: &str) -> Result<(), String> {
    let times = first_times(table);
    let steps: Vec<_> = successive(table, times).filter(|&(before, row)| times[before] != times[row]).collect();
    let step = median(steps.iter().map(|&(before, row)| (times[row] - times[before]).abs()));
    let keeps_pace = |per_second: f64| {
        let Some(uptime) = table.column("uptime") else { return false };
        let pace = |&(before, row): &(usize, usize)| (times[row] - times[before]) / (uptime[row] - uptime[before]);
        4 * steps.iter().filter(|step| (pace(step) / per_second - 1.0).abs() < 0.5).count() > 3 * steps.len()
    };
    let name = quoted(heading);
    if keeps_pace(1e3) {
        table.times.iter_mut().flatten().for_each(|time| *time /= 1e3);
        table.notes.push(format!("{name} was read as milliseconds, in which it keeps pace with the uptime"));
    } else if !is_dated(table) && step >= DOUBTFUL_STEP && !(step < 1e3 && keeps_pace(1.0)) {
        let [seconds, milliseconds] = ["s", "ms"].map(|unit| quoted(&format!("{heading} ({unit})")));
        return Err(format!(
            "column {name} is no date, and its steps of {} could be seconds or milliseconds; call it {seconds} or \
             {milliseconds}",
            number(step)
        ));
    }
    Ok(())
}

/// A bare `uptime` is often Arduino's `millis()`, which a device's pace against the time shows.
pub(super) fn settle_uptime(table: &mut Table, column: usize) {
    let Some(times) = table.times() else { return };
    let (devices, uptime) = (table.devices.codes(), table.values.column(column));
    let mut votes = vec![0_i64; table.devices.names().len()];
    for (before, row) in successive(table, times) {
        let pace = (uptime[row] - uptime[before]) / (times[row] - times[before]);
        votes[devices[row] as usize] += if (pace / 1e3 - 1.0).abs() < 0.5 { 1 } else { -i64::from(pace.is_finite()) };
    }
    // One step alone may be a boot that was missed, or a clock that was set.
    let in_milliseconds = |device: usize| votes[device] > 1;
    if (0..votes.len()).any(in_milliseconds) {
        let rows = devices.iter().zip(table.values.column_mut(column));
        rows.filter(|(device, _)| in_milliseconds(**device as usize)).for_each(|(_, uptime)| *uptime /= 1e3);
        table.notes.push("`uptime` was read as milliseconds for each device where it rises by 1,000 a second".into());
    }
}

/// Makes a clock that counts from the boot run on through reboots, so that sorting by it keeps the boots apart.
pub(super) fn continue_clock(table: &mut Table) {
    let Some(times) = table.times().filter(|times| !times.iter().any(|&time| time >= EARLIEST_DATE)) else { return };
    let restarts = |&(before, row): &(usize, usize)| times[row] < times[before] / 2.0;
    let count = successive(table, times).filter(restarts).count();
    // Rows that are shuffled, or newest first, fall all the time.
    let falls = successive(table, times).filter(|&(before, row)| times[row] < times[before]).count();
    if count == 0 || falls > 2 * count || 5 * falls > times.len() {
        return;
    }
    let mut continued = times.to_vec();
    for step @ (before, row) in successive(table, times) {
        continued[row] += continued[before] - if restarts(&step) { 0.0 } else { times[before] };
    }
    let since_boot = table.times.replace(continued).unwrap_or_default();
    // It may be all that shows the reboots.
    if table.position("uptime").is_none() && table.values.push_column((&since_boot).into()).is_ok() {
        table.values = table.values.as_standard_layout().into_owned();
        table.metrics = table.metrics.iter().cloned().chain([table.schema.metric("uptime")]).collect();
    }
    table
        .notes
        .push(format!("the time starts again {count} times, as at a reboot, and was continued from where it was"));
}

/// Each row that has a time, after its device's previous one.
pub(super) fn successive(table: &Table, times: &[f64]) -> impl Iterator<Item = (usize, usize)> {
    let (devices, mut last) = (table.devices.codes(), vec![None; table.devices.names().len()]);
    let timed = (0..times.len()).filter(|&row| !times[row].is_nan());
    timed.filter_map(move |row| Some((last[devices[row] as usize].replace(row)?, row)))
}

/// A bare `Heap` is in bytes from most firmware, and in KiB from Tasmota.
pub(super) fn settle_heap(table: &mut Table, column: usize) {
    let (devices, mut heap) = (table.devices.codes(), table.values.column_mut(column));
    let mut most = vec![0.0_f64; table.devices.names().len()];
    devices.iter().zip(&heap).for_each(|(&device, &free)| most[device as usize] = free.max(most[device as usize]));
    let in_kib = |most: f64| most > 0.0 && most < LEAST_HEAP;
    if most.iter().copied().any(in_kib) {
        let rows = devices.iter().zip(&mut heap).filter(|(device, _)| in_kib(most[**device as usize]));
        rows.for_each(|(_, free)| *free *= 1_024.0);
        table.notes.push(format!("`Heap` was read as KiB for each device that never has {LEAST_HEAP} or more"));
    }
}
