//! Finds the devices of a file whose column for them has a name that the schema lacks.

use std::collections::HashMap;

use fieldtest_core::stats::{median, sorted};

use super::long::naming;
use super::quoted;
use crate::schema::Role;
use crate::{Labels, Table};

const FEWEST_READINGS: usize = 10;
/// A device's steps in time are mostly within this share of its period.
const JITTER: f64 = 0.25;
/// Such steps fill at least this share of the recording. Those of a device's modes cannot, for two of them.
const COVER: f64 = 0.6;

/// Where the table has one device, takes as the device a column of text that splits it into series which run side by side.
pub(super) fn tell_apart(table: &mut Table) {
    let Some(times) = table.times().filter(|_| table.devices.names().len() == 1) else { return };
    let metrics = naming(table);
    let may_name_devices = |name: &str, labels: &Labels| {
        let is_label = matches!(table.schema.role(name), Some((Role::Text, _))) && !name.ends_with("_id");
        !is_label
            && !metrics.is_some_and(|metrics| std::ptr::eq(metrics, labels))
            && labels.names().iter().all(|own| !own.is_empty())
            && (2..=table.len() / FEWEST_READINGS).contains(&labels.names().len())
    };
    let found = table
        .texts
        .iter()
        .position(|(name, labels)| may_name_devices(name, labels) && are_devices(table, times, labels, metrics));
    if let Some((name, labels)) = found.map(|index| table.texts.remove(index)) {
        table
            .notes
            .push(format!("{} was read as the device, as each of its values has readings of its own", quoted(&name)));
        table.devices = labels;
    }
}

fn are_devices(table: &Table, times: &[f64], labels: &Labels, metrics: Option<&Labels>) -> bool {
    let known = || times.iter().copied().filter(|time| time.is_finite());
    let span = known().fold(f64::NEG_INFINITY, f64::max) - known().fold(f64::INFINITY, f64::min);
    let runs_throughout = |rows: &Vec<usize>| {
        let own = sorted(rows.iter().map(|&row| times[row]).filter(|time| time.is_finite()));
        let steps = || own.windows(2).map(|pair| pair[1] - pair[0]).filter(|&step| step > 0.0);
        let period = median(steps());
        steps().filter(|step| (step - period).abs() <= JITTER * period).sum::<f64>() > COVER * span
    };
    let series = Vec::from_iter(labels.groups().into_iter().filter(runs_throughout));
    // One device may send its metrics on several topics, or go through its states in turn while its uptime runs on.
    let is_shared =
        |column| series.iter().filter(|rows| rows.iter().any(|&row| !table.values[[row, column]].is_nan())).count() > 1;
    let has_one_boot = table.column("uptime").is_some_and(|uptime| {
        let boots = Vec::from_iter(
            times.iter().zip(uptime).map(|(time, uptime)| time - uptime).filter(|boot| boot.is_finite()),
        );
        let usual = median(boots.iter().copied());
        10 * boots.iter().filter(|&&boot| (boot - usual).abs() < 2.0).count() > 9 * boots.len()
    });
    // With a row for each value, a column such as `unit` splits the rows by their metric.
    let splits_metrics = metrics.is_some_and(|metrics| {
        let mut owners = HashMap::new();
        metrics
            .codes()
            .iter()
            .zip(labels.codes())
            .all(|(metric, label)| *owners.entry(metric).or_insert(label) == label)
    });
    (0..table.metrics.len()).any(is_shared) && !has_one_boot && !splits_metrics
}
