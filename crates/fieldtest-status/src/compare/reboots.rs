//! Whether the candidate reboots more often than the baseline.

use fieldtest_core::text::number;
use fieldtest_core::{Finding, Report};
use rustc_hash::FxHashMap;
use statrs::distribution::{Binomial, DiscreteCDF};

use super::shift::CONFIDENCE;
use super::{Side, listed};
use crate::checks::{LOOP, Timeline, reboots_in};

const CHECK: &str = "reboots";
/// A rate this many times the baseline's is a fault, and a lower one may be a difference in the power supply.
const RATIO_THAT_MATTERS: f64 = 2.0;
/// A board loops anew if chance gives its reboots less often than this: three against none, in runs of one length.
const UNLIKELY: f64 = 0.2;
/// An uptime that stands still for this many seconds is not merely rounded to minutes.
const HUNG: f64 = 90.0;

/// Reboots, and the seconds or the readings in which they came.
#[derive(Clone, Copy, Default)]
struct Rate {
    reboots: usize,
    span: f64,
}

impl Rate {
    fn total<'a>(each: impl IntoIterator<Item = &'a Self>) -> Self {
        each.into_iter()
            .fold(Self::default(), |sum, own| Self { reboots: sum.reboots + own.reboots, span: sum.span + own.span })
    }

    /// How often chance gives so many at the rate of `before`; 1 if they are too few more to matter.
    fn by_chance(self, before: Self) -> f64 {
        if self.reboots as f64 * before.span <= RATIO_THAT_MATTERS * before.reboots as f64 * self.span {
            return 1.0;
        }
        let odds = Binomial::new(self.span / (self.span + before.span), (self.reboots + before.reboots) as u64);
        odds.map_or(1.0, |odds| odds.sf(self.reboots as u64 - 1))
    }
}

/// The most seconds over which ten readings or more have one uptime.
fn longest_standstill(timeline: &Timeline<'_>) -> f64 {
    let (Some(times), Some((_, uptime))) = (&timeline.times, timeline.get("uptime")) else { return 0.0 };
    let rows = Vec::from_iter((0..uptime.len()).filter(|&row| !uptime[row].is_nan()));
    let standstills = rows.chunk_by(|&a, &b| uptime[a] == uptime[b]).filter(|rows| rows.len() >= 10);
    standstills.map(|rows| times[rows[rows.len() - 1]] - times[rows[0]]).fold(0.0, f64::max)
}

/// `allowed` is for each of the candidate's devices.
pub(super) fn judge(report: Report, sides: &[Side<'_>; 2], allowed: usize) -> Report {
    let seconds =
        |timeline: &Timeline<'_>| timeline.times.as_ref().and_then(|times| Some(times.last()? - times.first()?));
    let is_timed = sides.iter().all(|side| side.iter().any(|(_, timeline)| seconds(timeline) > Some(0.0)));
    let [before, after] = [(&sides[0], 0), (&sides[1], allowed)].map(|(side, allowed)| {
        let rate = |timeline| {
            let span = if is_timed { seconds(timeline)? } else { timeline.len as f64 };
            Some(Rate { reboots: reboots_in(timeline)?.len().saturating_sub(allowed), span })
        };
        Vec::from_iter(side.iter().filter_map(|(id, timeline)| Some((*id, rate(timeline)?))))
    });
    let [fleet, candidate] = [&before, &after].map(|side| Rate::total(side.iter().map(|(_, rate)| rate)));
    if before.is_empty() && after.iter().any(|(_, rate)| rate.reboots >= LOOP) {
        let message = format!("the candidate reboots {} times, and the baseline sends no uptime", candidate.reboots);
        return report.with(Finding::inconclusive(CHECK, message));
    } else if before.is_empty() {
        return report.skipped(CHECK, "it takes an uptime on both sides");
    } else if after.is_empty() {
        return report
            .with(Finding::inconclusive(CHECK, "the baseline has an uptime that moves, and the candidate has none"));
    }
    let standing = |side: usize, least| sides[side].iter().filter(move |(_, own)| longest_standstill(own) >= least);
    let hung = Vec::from_iter(standing(1, HUNG).map(|(id, _)| *id));
    // A board that sleeps has the same uptime at each wake.
    if !hung.is_empty() && standing(0, HUNG / 3.0).next().is_none() && fleet.reboots < LOOP && allowed == 0 {
        let message = format!("the uptime of {} stands still, as in a hang or a quick boot loop", listed(hung));
        return report.with(Finding::fail(CHECK, message));
    }
    let earlier = FxHashMap::from_iter(before);
    let loops = |(id, own): &&(&str, Rate)| {
        let is_rare = fleet.reboots == 0 || own.by_chance(fleet) * (after.len() as f64) < 1.0 - CONFIDENCE;
        own.reboots >= LOOP && is_rare && own.by_chance(*earlier.get(id).unwrap_or(&fleet)) < UNLIKELY
    };
    let looping = Vec::from_iter(after.iter().filter(loops).map(|(id, _)| *id));
    let show = |rate: Rate| {
        let (span, unit) = if is_timed { (rate.span / 60.0, "minutes") } else { (rate.span, "readings") };
        format!("{} in {} {unit}", number(rate.reboots as f64), number(span.round()))
    };
    let beyond = if allowed > 0 { " beyond those allowed" } else { "" };
    let message = format!("reboots{beyond}: {} of the candidate, and {} of the baseline", show(candidate), show(fleet));
    match candidate.by_chance(fleet) {
        _ if !looping.is_empty() => {
            report.with(Finding::fail(CHECK, format!("a boot loop on {}; {message}", listed(looping))))
        }
        odds if odds < 1.0 - CONFIDENCE => report.with(Finding::fail(CHECK, message)),
        _ if fleet.reboots == 0 && after.iter().any(|(_, own)| own.reboots >= LOOP) => report
            .with(Finding::inconclusive(CHECK, format!("{message}; the baseline is too short to tell if that is new"))),
        ..1.0 => report.note(format!("{message}; that could be chance")),
        _ => report,
    }
}
