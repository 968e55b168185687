//! Whether the candidate reboots more often than the baseline.

use fieldtest_core::text::number;
use fieldtest_core::{Finding, Report};
use statrs::distribution::{Binomial, DiscreteCDF};

use super::shift::CONFIDENCE;
use crate::checks::{LOOP, Timeline, reboots_in};

/// A rate this many times the baseline's is a fault, and a lower one may be a difference in the power supply.
const RATIO_THAT_MATTERS: f64 = 2.0;

/// The reboots and the readings of the devices that send an uptime, and the most reboots of one of them.
fn count(timelines: &[(&str, Timeline<'_>)]) -> (usize, usize, usize) {
    let each = timelines.iter().filter_map(|(_, timeline)| Some((reboots_in(timeline)?.len(), timeline.len)));
    each.fold((0, 0, 0), |sum, (reboots, readings)| (sum.0 + reboots, sum.1 + readings, sum.2.max(reboots)))
}

/// `allowed` is for each of the candidate's devices.
pub(super) fn judge(report: Report, [baseline, candidate]: &[Vec<(&str, Timeline<'_>)>; 2], allowed: usize) -> Report {
    let ((before, before_readings, _), (after, after_readings, most)) = (count(baseline), count(candidate));
    let excess = after.saturating_sub(allowed.saturating_mul(candidate.len()));
    let share = after_readings as f64 / (before_readings + after_readings).max(1) as f64;
    if before_readings == 0 || excess as f64 * (1.0 - share) <= RATIO_THAT_MATTERS * before as f64 * share {
        return report;
    }
    let [before_text, before_readings, after_text, after_readings] =
        [before, before_readings, after, after_readings].map(|count| number(count as f64));
    let message = format!(
        "reboots: {after_text} in {after_readings} readings of the candidate, and {before_text} in {before_readings} of the baseline"
    );
    // At equal rates, each reboot is the candidate's as often as a reading is.
    let by_chance = Binomial::new(share, (before + excess) as u64).map_or(1.0, |odds| odds.sf(excess as u64 - 1));
    if by_chance < 1.0 - CONFIDENCE || (before == 0 && most.saturating_sub(allowed) >= LOOP) {
        report.with(Finding::fail("reboots", message))
    } else {
        report.note(format!("{message}; that could be chance"))
    }
}
