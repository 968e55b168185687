//! What single boards show, which the shift of a mean over boards would hide.

use fieldtest_core::{Finding, Report, Verdict};
use rustc_hash::FxHashMap;

use super::shift::FEWEST_READINGS;
use super::{Side, listed};
use crate::Schema;
use crate::checks::check_limits;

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

/// Fails the first of the candidate's boards that breaks a hard limit, if the baseline's boards all keep to them.
pub(super) fn limits(report: Report, [baseline, candidate]: &[Side<'_>; 2], schema: &Schema) -> Report {
    let breach = |side: &Side<'_>| {
        side.iter().find_map(|(id, timeline)| {
            let mut findings = check_limits(Report::new(*id), timeline, schema).findings.into_iter();
            let broken = findings.find(|finding| finding.verdict == Verdict::Fail)?;
            Some(Finding::fail(broken.check, format!("on {}, {}", listed([*id]), broken.message)))
        })
    };
    breach(candidate).filter(|_| breach(baseline).is_none()).into_iter().fold(report, Report::with)
}
