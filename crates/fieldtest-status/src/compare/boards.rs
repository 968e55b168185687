//! What single boards show, which the shift of a mean over boards would hide.

use std::collections::BTreeMap;

use fieldtest_core::{Finding, Report};
use rustc_hash::{FxHashMap, FxHashSet};

use super::shift::FEWEST_READINGS;
use super::{Side, listed};
use crate::Schema;
use crate::checks::{Timeline, breach, stops};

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

/// Doubts the boards that fall silent under the candidate, wholly or in one metric, while others do not.
pub(super) fn losses(mut report: Report, sides @ [baseline, candidate]: &[Side<'_>; 2]) -> Report {
    let [known, found] = sides.each_ref().map(|side| {
        let ends = side.iter().zip(stops(side.iter().map(|(_, timeline)| timeline)));
        Vec::from_iter(
            ends.filter_map(|((id, timeline), stop)| stop.and((timeline.len >= FEWEST_READINGS).then_some(*id))),
        )
    });
    let known = FxHashSet::from_iter(known);
    let stopped = Vec::from_iter(found.into_iter().filter(|id| !known.contains(id)));
    if !stopped.is_empty() {
        let message = format!("{} stopped reporting under the candidate while other boards went on", listed(stopped));
        report = report.with(Finding::inconclusive("readings", message));
    }
    let is_enough = |values: &[f64]| values.iter().filter(|value| !value.is_nan()).nth(FEWEST_READINGS - 1).is_some();
    let has = |timeline: &Timeline<'_>, name| timeline.get(name).is_some_and(|(_, values)| is_enough(values));
    let (earlier, mut lost) =
        (FxHashMap::from_iter(baseline.iter().map(|(id, own)| (id, own))), BTreeMap::<_, Vec<_>>::new());
    for (id, timeline) in candidate.iter().filter(|(_, timeline)| timeline.len >= 2 * FEWEST_READINGS) {
        for (metric, values) in earlier.get(id).iter().flat_map(|before| before.sent()) {
            if !metric.surroundings && is_enough(values) && !has(timeline, &metric.name) {
                lost.entry(&metric.name).or_default().push(*id);
            }
        }
    }
    // Where no board has it, the metric says so itself.
    lost.retain(|name, _| candidate.iter().any(|(_, timeline)| has(timeline, name)));
    lost.into_iter().fold(report, |report, (name, ids)| {
        report.with(Finding::inconclusive(
            name,
            format!("{} sent {name} under the baseline, and hardly under the candidate", listed(ids)),
        ))
    })
}

/// Fails on each metric whose hard limits a board breaks anew, naming the first such board. What half of the baseline's
/// boards break is not new.
pub(super) fn limits(report: Report, sides: &[Side<'_>; 2], schema: &Schema) -> Report {
    let [known, found] = sides.each_ref().map(|side| {
        let mut breaches = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (id, timeline) in side {
            for (metric, values) in timeline.sent().filter(|(metric, _)| !metric.surroundings) {
                if let Some(message) = breach(timeline, metric, values, schema) {
                    breaches.entry(&metric.name).or_default().insert(*id, message);
                }
            }
        }
        breaches
    });
    let is_known =
        |metric, id| known.get(metric).is_some_and(|ids| ids.contains_key(id) || 2 * ids.len() >= sides[0].len());
    let new = found.iter().filter_map(|(metric, ids)| ids.iter().find(|(id, _)| !is_known(metric, *id)));
    new.fold(report, |report, (id, message)| {
        report.with(Finding::fail("limits", format!("on {}, {message}", listed([*id]))))
    })
}
