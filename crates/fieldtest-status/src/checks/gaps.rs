//! Gaps in each device's reports, and whether the table shows them to be the collector's.

use fieldtest_core::stats::sorted;
use std::collections::HashMap;

use super::timeline::Timeline;
use crate::Table;

/// A gap is more than ten readings lost in a row, and longer than it takes a sound board to rejoin its network.
const GAP_PERIODS: f64 = 11.0;
const SHORTEST_GAP: f64 = 30.0;
/// A device may be this many periods, and seconds, ahead of an outage or behind it, and still be silent only for it.
const OUTAGE_SLACK: (f64, f64) = (3.0, 5.0);
/// Nothing at all for this many periods looks as much like two recordings as like one silence.
const RECORDING_BREAK: f64 = 1_000.0;

#[derive(Debug, Clone, Copy)]
pub(super) struct Gap {
    /// The first row after it.
    pub(super) row: usize,
    pub(super) length: f64,
    pub(super) cause: Cause,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    Device,
    /// It is very long, and the table does not show that anything was listening.
    Unknown,
    /// It never ends, while another device reports on. Its owner may have unplugged it.
    Stopped,
    /// With what shows it.
    Collector(&'static str),
}

pub(super) fn longest_pause(period: f64) -> f64 {
    (GAP_PERIODS * period).max(SHORTEST_GAP)
}

/// A device's gaps, all put down to the device.
pub(super) fn find(timeline: &Timeline<'_>) -> Vec<Gap> {
    let (Some(times), Some(period)) = (&timeline.times, timeline.period) else { return Vec::new() };
    let pauses = (1..times.len()).map(|row| Gap { row, length: times[row] - times[row - 1], cause: Cause::Device });
    pauses.filter(|gap| gap.length > longest_pause(period)).collect()
}

/// When a device reported, and how often.
#[derive(Clone, Copy)]
struct Run {
    start: f64,
    end: f64,
    readings: usize,
}

impl Run {
    fn of(timeline: &Timeline<'_>) -> Option<Self> {
        let times = timeline.times.as_ref()?;
        Some(Self { start: *times.first()?, end: *times.last()?, readings: timeline.len })
    }
}

/// For each device, how long another that ran beside it went on after its last reading, if that is a gap.
pub(crate) fn stops<'a>(timelines: impl Iterator<Item = &'a Timeline<'a>> + Clone) -> Vec<Option<f64>> {
    let mut runs = Vec::from_iter(timelines.clone().filter_map(Run::of));
    runs.sort_by(|a, b| a.start.total_cmp(&b.start));
    // From here on, each has the end of the run that lasts longest of those that have started.
    for next in 1..runs.len() {
        if runs[next - 1].end > runs[next].end {
            runs[next] = Run { start: runs[next].start, ..runs[next - 1] };
        }
    }
    let stop = |timeline: &Timeline<'_>| {
        let own = Run::of(timeline).filter(|_| !timeline.may_be_steady)?;
        let longest = runs[..runs.partition_point(|run| run.start <= own.start.midpoint(own.end))].last()?;
        // Windows of as many readings end apart if their periods differ.
        let has_fewer = (own.readings as f64) < longest.readings as f64 - GAP_PERIODS;
        Some(longest.end - own.end)
            .filter(|&rest| has_fewer && timeline.period.is_some_and(|period| rest > longest_pause(period)))
    };
    timelines.map(stop).collect()
}

/// Finds the gaps that were the collector's, among those of each of the table's devices.
pub(super) fn attribute(table: &Table, timelines: &[Timeline<'_>], gaps: &mut [Vec<Gap>]) {
    if gaps.iter().all(Vec::is_empty) {
        return;
    }
    let heard = sorted(table.times().unwrap_or_default().iter().copied().filter(|time| time.is_finite()));
    // The silence of the whole table that takes up a gap, by the reading that ends it.
    let outage = |timeline: &Timeline<'_>, gap: &Gap| {
        let middle = timeline.times.as_ref()?[gap.row] - gap.length / 2.0;
        let end = heard.partition_point(|&time| time < middle);
        let rest = gap.length - (heard.get(end)? - heard[end.checked_sub(1)?]);
        (rest <= OUTAGE_SLACK.0 * timeline.period? + OUTAGE_SLACK.1).then_some(end)
    };
    let mut silenced = HashMap::<usize, usize>::new();
    for (timeline, gaps) in timelines.iter().zip(&*gaps) {
        gaps.iter().filter_map(|gap| outage(timeline, gap)).for_each(|end| *silenced.entry(end).or_default() += 1);
    }
    for (timeline, gaps) in timelines.iter().zip(gaps).filter(|(_, gaps)| !gaps.is_empty()) {
        let counters = timeline.message_counters();
        for gap in gaps {
            let periods = gap.length / timeline.period.unwrap_or(f64::NAN);
            let ran_on = |counts: &Vec<f64>| (0.5..2.0).contains(&((counts[gap.row] - counts[gap.row - 1]) / periods));
            gap.cause = match outage(timeline, gap) {
                _ if timeline.may_be_steady => Cause::Collector("its history has only changes"),
                _ if counters.iter().any(ran_on) => Cause::Collector("its count of messages ran on"),
                Some(end) if silenced[&end] > 1 => Cause::Collector("every other device was silent too"),
                Some(_) if periods > RECORDING_BREAK => Cause::Unknown,
                _ => Cause::Device,
            };
        }
    }
}
