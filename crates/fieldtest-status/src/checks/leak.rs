//! Memory or flash that is steadily used up, within one boot.
//!
//! Free memory rests at a ceiling and dips as buffers come and go, so the line is fitted to the ceiling: the best
//! reading of each short block. The slope is Theil and Sen's, which a few stray blocks do not move.

use fieldtest_core::figure::{Span, Tone};
use fieldtest_core::stats::{median, sorted};
use fieldtest_core::{Finding, Metric, Report};

use super::timeline::{Timeline, about, present};

/// Something that can run out.
struct Resource {
    metric: &'static str,
    /// 1 if the metric is what is left, -1 if it is what is used.
    sign: f64,
    flash: bool,
}

const RESOURCES: [Resource; 5] = [
    Resource { metric: "free_heap", sign: 1.0, flash: false },
    Resource { metric: "largest_free_block", sign: 1.0, flash: false },
    Resource { metric: "memory_used", sign: -1.0, flash: false },
    Resource { metric: "fs_used", sign: -1.0, flash: true },
    Resource { metric: "fs_free", sign: 1.0, flash: true },
];

const MIN_READINGS: usize = 20;
/// The latest readings of a long boot are fitted alone too, so that a leak that began late is not averaged away.
const LATEST: usize = 60;
const BLOCKS: usize = 12;
/// The least loss that is a trend: a few allocations, or one sector of flash.
const LEAST_MEMORY: f64 = 1_000.0;
const LEAST_FLASH: f64 = 4_096.0;
/// A trend that would take longer than this to exhaust its resource is only noted.
const HORIZON: f64 = 60.0 * DAY;
/// Logs grow on sound devices too, so flash that has grown by less than its tolerance must be this close to full.
const FLASH_HORIZON: f64 = 2.0 * DAY;
const DAY: f64 = 86_400.0;
/// The seconds between readings that have no times, when a trend is held against the horizons.
const ASSUMED_PERIOD: f64 = 10.0;

/// A steady loss over a run of rows.
struct Trend {
    first: usize,
    last: usize,
    /// The ceiling at either end, times the resource's sign.
    from: f64,
    to: f64,
}

pub(super) fn check(mut report: Report, timeline: &Timeline<'_>, mut breaks: Vec<usize>) -> Report {
    breaks.extend([0, timeline.len]);
    breaks.sort_unstable();
    for (check, flash, what) in [("leak", false, "free memory"), ("filling", true, "flash use")] {
        let (mut fitted, found_before) = (false, report.findings.len());
        for resource in RESOURCES.iter().filter(|resource| resource.flash == flash) {
            let Some((metric, values)) = timeline.get(resource.metric) else { continue };
            let boots =
                breaks.windows(2).map(|ends| present(&values[ends[0]..ends[1]]).map(|row| ends[0] + row).collect());
            let boots: Vec<Vec<usize>> = boots.filter(|rows: &Vec<_>| rows.len() >= MIN_READINGS).collect();
            fitted |= !boots.is_empty();
            let runs = boots.iter().flat_map(|rows| [&rows[..], &rows[rows.len().saturating_sub(LATEST)..]]);
            let trends = runs.filter_map(|rows| resource.trend(values, rows));
            let verdicts = trends.map(|trend| (resource.describe(&trend, timeline, metric), trend));
            if let Some(((urgent, message), trend)) = verdicts.min_by_key(|((urgent, _), _)| !urgent) {
                report = if urgent {
                    let [from, to] = [trend.from, trend.from - resource.least()].map(|level| resource.sign * level);
                    let band = Span {
                        label: "where its best readings should stay".to_owned(),
                        from: from.min(to),
                        to: from.max(to),
                        tone: Tone::Good,
                    };
                    let chart = timeline.chart(&format!("{}, {check}", report.title), metric, values, vec![band]);
                    report.with(Finding::fail(check, message)).figure(chart)
                } else {
                    let note = format!("{}: {message}", report.title);
                    report.note(note)
                };
            }
        }
        if !fitted {
            report = report.skipped(check, format!("it takes {MIN_READINGS} readings of {what} within one boot"));
        } else if report.findings.len() == found_before {
            report = report.with(Finding::pass(check, format!("{what} is steady")));
        }
    }
    report
}

impl Resource {
    fn least(&self) -> f64 {
        if self.flash { LEAST_FLASH } else { LEAST_MEMORY }
    }

    /// The loss over these rows, if it is large, steady and clear of the noise.
    fn trend(&self, values: &[f64], rows: &[usize]) -> Option<Trend> {
        let left: Vec<f64> = rows.iter().map(|&row| self.sign * values[row]).collect();
        let blocks = BLOCKS.min(left.len() / 3);
        let best_of = |block: usize| {
            let best = (block * left.len() / blocks..(block + 1) * left.len() / blocks)
                .max_by(|&a, &b| left[a].total_cmp(&left[b]))?;
            Some((best as f64, left[best]))
        };
        let ceiling: Vec<(f64, f64)> = (0..blocks).filter_map(best_of).collect();
        let slope = median(pairs(&ceiling).map(|(a, b)| (b.1 - a.1) / (b.0 - a.0)));
        let from = median(ceiling.iter().map(|(x, y)| y - slope * x));
        let scatter = 1.48 * median(ceiling.iter().map(|(x, y)| (y - from - slope * x).abs()));
        let loss = -slope * (left.len() - 1) as f64;

        // One allocation, or a cache that fills and levels off, leaves a third of the run flat.
        let third = |third: usize| {
            let levels = sorted(ceiling[third * blocks / 3..(third + 1) * blocks / 3].iter().map(|point| point.1));
            levels[levels.len() / 2]
        };
        let (early, late) = (third(0) - third(1), third(1) - third(2));
        let steady = early.min(late) > 0.15 * (early + late).abs();
        let clear = || loss >= 10.0 * scatter || (loss >= 4.0 * scatter && falling_z(&left) >= 3.5);
        (loss >= self.least() && steady && clear()).then(|| Trend {
            first: rows[0],
            last: rows[rows.len() - 1],
            from,
            to: from - loss,
        })
    }

    /// Whether the trend is a fault, and what it is in words.
    fn describe(&self, trend: &Trend, timeline: &Timeline<'_>, metric: &Metric) -> (bool, String) {
        let &Trend { first, last, from, to } = trend;
        let (loss, readings) = (from - to, (last - first) as f64);
        let seconds = timeline.times.as_ref().map(|times| times[last] - times[first]).filter(|&seconds| seconds > 0.0);
        let capacity = timeline.get("fs_total").filter(|_| self.flash).map(|(_, total)| median(total.iter().copied()));
        let (room, end) = match capacity {
            _ if self.sign > 0.0 => (to, "runs out"),
            Some(capacity) => (capacity + to, "is full"),
            None => (-to, "doubles"),
        };
        let runs_left = room.max(0.0) / loss;
        let time_left = runs_left * seconds.unwrap_or(readings * ASSUMED_PERIOD);
        let patient = self.flash && loss < metric.least_change(from);
        let name = if self.flash { "flash is filling" } else { "a memory leak" };
        let message = format!(
            "{name}: {} {} steadily, by {} a reading, and by {} since {}; at this rate it {end} in {}",
            metric.name,
            if self.sign > 0.0 { "falls" } else { "grows" },
            metric.show(loss / readings),
            metric.show(loss.round()),
            timeline.place(first),
            if seconds.is_some() { about(time_left) } else { format!("{:.0} readings", runs_left * readings) }
        );
        (time_left < if patient { FLASH_HORIZON } else { HORIZON }, message)
    }
}

fn pairs<T: Copy>(items: &[T]) -> impl Iterator<Item = (T, T)> {
    items.iter().enumerate().flat_map(|(index, &a)| items[index + 1..].iter().map(move |&b| (a, b)))
}

/// Mann and Kendall's statistic for a falling trend, in standard deviations, on at most 200 of the values.
fn falling_z(values: &[f64]) -> f64 {
    let sample: Vec<f64> = values.iter().copied().step_by(values.len().div_ceil(200)).collect();
    let falls: i32 =
        pairs(&sample).map(|(earlier, later)| i32::from(later < earlier) - i32::from(later > earlier)).sum();
    let count = sample.len() as f64;
    f64::from(falls) / (count * (count - 1.0) * (2.0 * count + 5.0) / 18.0).sqrt()
}
