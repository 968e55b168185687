//! What single boards show, which the shift of a mean over boards would hide.

use std::collections::BTreeMap;

use fieldtest_core::{Finding, Report};
use rustc_hash::FxHashMap;

use super::shift::FEWEST_READINGS;
use super::{Side, listed};
use crate::Schema;
use crate::checks::breach;

/// Accounts for the boards whose readings are too few to compare, or no evidence.
pub(super) fn evidence(mut report: Report, sides @ [baseline, candidate]: &[Side<'_>; 2]) -> Report {
    for (name, side) in ["baseline", "candidate"].into_iter().zip(sides) {
        let repeated: Vec<_> = side.iter().filter(|(_, timeline)| timeline.is_one_reading()).collect();
        if let Some((_, timeline)) = repeated.first().filter(|_| 2 * repeated.len() >= side.len()) {
            let message = format!("the {name} has one reading repeated {} times, which is no evidence", timeline.len);
            report = report.with(Finding::inconclusive("readings", message));
        }
    }
    let earlier = FxHashMap::from_iter(baseline.iter().map(|(id, timeline)| (*id, timeline.len)));
    let short = candidate.iter().filter(|(_, timeline)| timeline.len < FEWEST_READINGS).map(|(id, _)| *id);
    let (stopped, passing): (Vec<_>, Vec<_>) = short.partition(|id| earlier.get(id) >= Some(&FEWEST_READINGS));
    // With no board left, each metric says so itself.
    if stopped.len() + passing.len() < candidate.len() {
        if !stopped.is_empty() {
            let message = format!("{} sent too few readings under the candidate to be compared", listed(stopped));
            report = report.with(Finding::inconclusive("readings", message));
        }
        report
            .notes
            .extend((!passing.is_empty()).then(|| format!("left out, with too few readings: {}", listed(passing))));
    }
    match candidate.iter().filter(|(id, _)| earlier.contains_key(id)).count() {
        shared if (1..baseline.len()).contains(&shared) => {
            report.note(format!("the candidate has readings of {shared} of the baseline's {} boards", baseline.len()))
        }
        _ => report,
    }
}

/// Fails on each metric whose hard limits the candidate breaks and the baseline keeps to, naming the first such board.
pub(super) fn limits(report: Report, sides: &[Side<'_>; 2], schema: &Schema) -> Report {
    let [known, found] = sides.each_ref().map(|side| {
        let mut breaches = BTreeMap::new();
        for (id, timeline) in side {
            for (metric, values) in timeline.sent().filter(|(metric, _)| !metric.surroundings) {
                if let Some(message) = breach(timeline, metric, values, schema) {
                    breaches.entry(&metric.name).or_insert_with(|| format!("on {}, {message}", listed([*id])));
                }
            }
        }
        breaches
    });
    let new = found.into_iter().filter(|(metric, _)| !known.contains_key(metric));
    new.fold(report, |report, (_, message)| report.with(Finding::fail("limits", message)))
}
