//! Gaps in a device's reports, against its own period.

use fieldtest_core::stats::median;
use fieldtest_core::{Finding, Report};

use super::gaps::{Cause, Gap};
use super::timeline::{Timeline, about};

const CHECK: &str = "silence";

/// Under this many dBm, Wi-Fi drops out whatever the firmware does.
const WEAK_WIFI: f64 = -85.0;
/// The signal that counts is that of this many readings before a gap.
const RECENT: usize = 10;

pub(super) fn check(mut report: Report, timeline: &Timeline<'_>, gaps: &[Gap]) -> Report {
    let signal = |rows: std::ops::Range<usize>| {
        timeline.get("rssi").map_or(f64::NAN, |(_, rssi)| median(rssi[rows].iter().copied()))
    };
    let usual_signal = signal(0..timeline.len);
    if usual_signal < WEAK_WIFI {
        let note = format!(
            "{}: Wi-Fi is weak, at {usual_signal} dBm; that is its surroundings, not its firmware",
            report.title
        );
        report = report.note(note);
    }
    let Some(period) = timeline.period else { return report.skipped(CHECK, "it takes readings with times") };
    let (excused, silences): (Vec<Gap>, Vec<Gap>) =
        gaps.iter().partition(|gap| matches!(gap.cause, Cause::Collector(_)));
    let describe = |gap: &Gap, all: usize| {
        let others = if all > 1 { format!(" ({all} gaps in all)") } else { String::new() };
        let (length, place, period) = (about(gap.length), timeline.place(gap.row - 1), about(period));
        format!("silent for {length} after {place}, where it reports every {period}{others}")
    };
    if let Some(gap @ Gap { cause: Cause::Collector(proof), .. }) = excused.first() {
        let note =
            format!("{}: {}; {proof}, so that is a gap in the recording", report.title, describe(gap, excused.len()));
        report = report.note(note);
    }

    let doubt = |gap: &Gap| match gap.cause {
        Cause::Unknown => Some("nothing else was recorded meanwhile, so judge the readings before and after it apart"),
        Cause::Stopped => Some("other devices went on, so it has died unless it was unplugged"),
        _ if signal(gap.row.saturating_sub(RECENT)..gap.row) < WEAK_WIFI => {
            Some("its Wi-Fi was weak, so try again nearer the access point")
        }
        _ => None,
    };
    let worst =
        silences.iter().max_by(|a, b| doubt(a).is_none().cmp(&doubt(b).is_none()).then(a.length.total_cmp(&b.length)));
    report.with(match worst.map(|gap| (describe(gap, silences.len()), doubt(gap))) {
        Some((message, None)) => Finding::fail(CHECK, message),
        Some((message, Some(doubt))) => Finding::inconclusive(CHECK, format!("{message}; {doubt}")),
        None => {
            let own = if excused.is_empty() { "" } else { " of its own" };
            Finding::pass(CHECK, format!("reports every {}, with no gap{own}", about(period)))
        }
    })
}
