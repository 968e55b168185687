//! Reboots, as the uptime shows them.

use fieldtest_core::stats::median;
use fieldtest_core::{Finding, Report};

use super::timeline::{Timeline, about, present};
use crate::reading::grain;

const CHECK: &str = "reboots";

/// The seconds after which a 32-bit count of milliseconds starts again.
const WRAP: f64 = 4_294_967.296;
/// This many reboots are a loop.
pub(crate) const LOOP: usize = 3;

/// The first row of each new boot, unless the device sends no uptime.
pub(crate) fn reboots_in(timeline: &Timeline<'_>) -> Option<Vec<usize>> {
    let (_, uptime) = timeline.get("uptime")?;
    let rows: Vec<usize> = present(uptime).collect();
    let usual_rise =
        median(rows.windows(2).map(|pair| uptime[pair[1]] - uptime[pair[0]]).filter(|&rise| rise > 0.0)).max(0.0);
    let grain = grain(timeline.times.iter().flat_map(|times| times.windows(2).map(|pair| (pair[0], pair[1]))));
    let rebooted = |before: usize, row: usize| {
        let (last, now) = (uptime[before], uptime[row]);
        let elapsed = timeline.times.as_ref().map(|times| times[row] - times[before]);
        // Without times, a few messages may have been lost in between.
        let slack = elapsed.map_or(10.0 * usual_rise, |elapsed| 0.05 * elapsed + usual_rise) + 2.0;
        let expected = last + elapsed.unwrap_or(0.0);
        let wrapped = (expected - WRAP - now).abs() <= slack;
        // Uptime can rise across a reboot, but then by less than the time that passed.
        let too_young =
            elapsed.is_some_and(|elapsed| now <= elapsed + 1.0 && now < expected - 0.25 * elapsed - 2.0 - grain);
        // A small step back, long into a boot, is two messages that swapped places.
        let fell = now < last && (now < last - slack || now <= slack);
        !wrapped && (too_young || fell)
    };
    (rows.len() > 1).then(|| rows.windows(2).filter(|pair| rebooted(pair[0], pair[1])).map(|pair| pair[1]).collect())
}

pub(super) fn check(report: Report, timeline: &Timeline<'_>, reboots: Option<&[usize]>, allowed: usize) -> Report {
    let (Some(reboots), Some((metric, uptime))) = (reboots, timeline.get("uptime")) else {
        return report.skipped(CHECK, "it takes two readings of uptime");
    };
    let count = reboots.len();
    if count <= allowed {
        let message =
            if count == 0 { "no reboot".to_owned() } else { format!("{count} reboots, of {allowed} allowed") };
        return report.with(Finding::pass(CHECK, message));
    }
    let age_before = |row: usize| uptime[..row].iter().rev().copied().find(|age| !age.is_nan()).unwrap_or(0.0);
    let first = timeline.place(reboots[0]);
    let message = match count {
        1 => format!("a reboot before {first}, after an uptime of {}", about(age_before(reboots[0]))),
        LOOP.. => {
            let life = median(reboots.iter().map(|&row| age_before(row)));
            format!(
                "a boot loop: {count} reboots, each after an uptime of about {}; the first before {first}",
                about(life)
            )
        }
        _ => format!("{count} reboots, the first before {first}"),
    };
    let chart = timeline.chart(&report.title, metric, uptime, Vec::new());
    report.with(Finding::fail(CHECK, message)).figure(chart)
}
