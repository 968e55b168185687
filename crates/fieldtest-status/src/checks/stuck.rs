//! Metrics that should move, and do not.

use fieldtest_core::{Finding, Report};

use super::timeline::{FROZEN_METRICS, Timeline, about, present};

const CHECK: &str = "stuck";

/// The metrics that move on any live device, and how many equal readings mean that one is stuck. A sound chip's
/// temperature can hold one step for dozens of readings, and its heap for ever.
const LIVELY: [(&str, usize); 3] = [("uptime", 10), ("temperature", 200), ("rssi", 200)];
/// This many readings that are the same in every one of several metrics are one reading, sent again.
const FROZEN_READINGS: usize = 50;
/// In less time than this, nothing need move.
const SHORTEST: f64 = 30.0;

/// A device that `sleeps` has the same uptime at each wake.
pub(super) fn check(mut report: Report, timeline: &Timeline<'_>, sleeps: bool) -> Report {
    let span = timeline.times.as_ref().and_then(|times| Some(times.last()? - times.first()?));
    if span == Some(0.0) && timeline.is_one_reading() {
        let message = format!("its {} readings are one reading repeated, time and all", timeline.len);
        return report.with(Finding::inconclusive(CHECK, message));
    }
    if span.is_some_and(|span| span < SHORTEST) {
        return report.skipped(CHECK, format!("it takes {} of readings", about(SHORTEST)));
    }
    let (mut ran, found_before) = (false, report.findings.len());
    let has_lively = LIVELY.iter().any(|(name, _)| timeline.get(name).is_some());
    if has_lively && timeline.sent().count() >= FROZEN_METRICS && timeline.len >= FROZEN_READINGS {
        ran = true;
        let frozen = timeline.sent().map(|(_, values)| still_readings(values)).min().unwrap_or(0);
        if frozen >= FROZEN_READINGS {
            return report
                .with(Finding::fail(CHECK, format!("stuck: its last {frozen} readings are the same in every metric")));
        }
    }
    for (name, enough) in LIVELY {
        let Some((metric, values)) = timeline.get(name).filter(|(metric, _)| !(sleeps && metric.counter)) else {
            continue;
        };
        let (sent, still) = (present(values).count(), still_readings(values));
        ran |= sent >= enough;
        // A clock must not stop at all. A sensor is stuck only if it never moves.
        let Some(last) = present(values).last().filter(|_| still >= enough && (metric.counter || still == sent)) else {
            continue;
        };
        let message = format!("{name} is stuck at {} for {still} readings", metric.show(values[last]));
        report = if metric.surroundings {
            let note = format!("{}: {message}", report.title);
            report.note(note)
        } else {
            let chart = timeline.chart(&report.title, metric, values, Vec::new());
            report.with(Finding::fail(CHECK, message)).figure(chart)
        };
    }
    match (ran, report.findings.len() == found_before) {
        (true, true) => report.with(Finding::pass(CHECK, "its readings keep moving")),
        (true, false) => report,
        (false, _) => report.skipped(CHECK, "there are too few readings of metrics that must move"),
    }
}

/// How many of the last values are equal.
fn still_readings(values: &[f64]) -> usize {
    let mut latest_first = values.iter().rev().filter(|value| !value.is_nan()).peekable();
    let last = latest_first.peek().copied();
    latest_first.take_while(|&value| Some(value) == last).count()
}
