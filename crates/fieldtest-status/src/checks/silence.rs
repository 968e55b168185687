//! Gaps in a device's reports, against its own period.

use fieldtest_core::stats::median;
use fieldtest_core::{Finding, Report};

use super::timeline::{Timeline, about};

const CHECK: &str = "silence";

/// A gap is more than ten readings lost in a row, and longer than it takes a sound board to rejoin its network.
const GAP_PERIODS: f64 = 11.0;
const SHORTEST_GAP: f64 = 30.0;
/// Under this many dBm, Wi-Fi drops out whatever the firmware does.
const WEAK_WIFI: f64 = -85.0;
/// The signal that counts is that of this many readings before a gap.
const RECENT: usize = 10;

fn longest_pause(period: f64) -> f64 {
    (GAP_PERIODS * period).max(SHORTEST_GAP)
}

/// The first row after each gap.
pub(super) fn find(timeline: &Timeline<'_>) -> Vec<usize> {
    let (Some(times), Some(period)) = (&timeline.times, timeline.period()) else { return Vec::new() };
    (1..times.len()).filter(|&row| times[row] - times[row - 1] > longest_pause(period)).collect()
}

pub(super) fn check(mut report: Report, timeline: &Timeline<'_>, gaps: &[usize], until: Option<f64>) -> Report {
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
    let (Some(times), Some(period)) = (&timeline.times, timeline.period()) else {
        return report.skipped(CHECK, "it takes readings with times");
    };
    let at_the_end = until.map(|until| (times.len(), until - times[times.len() - 1]));
    let between = gaps.iter().map(|&row| (row, times[row] - times[row - 1]));
    let silences: Vec<_> = between.chain(at_the_end.filter(|&(_, length)| length > longest_pause(period))).collect();

    let is_weak = |row: usize| signal(row.saturating_sub(RECENT)..row) < WEAK_WIFI;
    let worst = silences.iter().max_by(|a, b| is_weak(b.0).cmp(&is_weak(a.0)).then(a.1.total_cmp(&b.1)));
    let Some(&(row, length)) = worst else {
        return report.with(Finding::pass(CHECK, format!("reports every {}, with no gap", about(period))));
    };
    let others = if silences.len() > 1 { format!(" ({} gaps in all)", silences.len()) } else { String::new() };
    let message = format!(
        "silent for {} after {}, where it reports every {}{others}",
        about(length),
        timeline.place(row - 1),
        about(period)
    );
    report.with(if is_weak(row) {
        Finding::inconclusive(CHECK, format!("{message}; its Wi-Fi was weak, so try again nearer the access point"))
    } else {
        Finding::fail(CHECK, message)
    })
}
