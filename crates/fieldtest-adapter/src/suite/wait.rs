//! Judging an [`Assert`] over time. [`Wait`] decides and reads no clock; [`Wait::follow`] feeds it from a device.

use std::time::Duration;

use fieldtest_core::Verdict;
use fieldtest_core::figure::{Chart, Series, Span, Tone};
use futures_util::StreamExt;
use tokio::time::{Instant, sleep_until};

use super::Assert;
use crate::{Changes, Device, Error, Kind, Value};

const DEFAULT_POLL: Duration = Duration::from_millis(50);
/// A subscription's silence could be a dead link, so it is backed by reads.
const POLL_BESIDE_SUBSCRIPTION: Duration = Duration::from_secs(1);
/// The last read is sent at the deadline, and its reply may take this long and still count as in time.
const REPLY_GRACE: Duration = Duration::from_millis(100);
const MAX_PLOTTED_POINTS: usize = 2000;

/// The state of one assertion. Times count from its start.
pub(super) struct Wait<'a> {
    assert: &'a Assert,
    kind: &'a Kind,
    /// When the present run of matching readings began.
    met_since: Option<Duration>,
    /// When the latest broken run began and ended.
    met_before: Option<(Duration, Duration)>,
    /// The latest reading, when it came, and since when it has been the same.
    latest: Option<(Value, Duration, Duration)>,
    read: Curve,
    /// Kept apart from the readings, which they lag behind.
    notified: Curve,
}

/// Levels over time. As it grows it keeps ever fewer of them, so that a long wait takes bounded memory.
#[derive(Default)]
struct Curve {
    points: Vec<(f64, f64)>,
    count: usize,
    halvings: u32,
}

impl Curve {
    fn push(&mut self, at: Duration, plain: &Value) {
        if self.points.len() >= MAX_PLOTTED_POINTS {
            self.points = self.points.iter().copied().step_by(2).collect();
            self.halvings += 1;
        }
        if self.count.trailing_zeros() >= self.halvings {
            self.points
                .extend(plain.as_f64().or(plain.as_bool().map(f64::from)).map(|level| (at.as_secs_f64(), level)));
        }
        self.count += 1;
    }
}

impl<'a> Wait<'a> {
    pub(super) fn new(assert: &'a Assert, kind: &'a Kind) -> Self {
        let (read, notified) = Default::default();
        Self { assert, kind, met_since: None, met_before: None, latest: None, read, notified }
    }

    /// Takes a value that the device held at some moment from `asked` to `answered`.
    fn observe(&mut self, asked: Duration, answered: Duration, value: Value) -> Option<Verdict> {
        let Assert { within, hold, .. } = *self.assert;
        let is_met = self.assert.is_met(self.kind, &value);
        self.record(answered, value);
        if !is_met {
            self.met_before = self.met_since.take().map(|since| (since, answered)).or(self.met_before);
            return (asked >= within).then_some(Verdict::Fail);
        }
        let since = *self.met_since.get_or_insert(answered);
        let is_late = !within.is_zero() && since > within + REPLY_GRACE;
        let has_held = hold.is_zero() || asked >= since + hold;
        has_held.then_some(if is_late { Verdict::Inconclusive } else { Verdict::Pass })
    }

    /// The next moment at which a read decides something.
    fn deadline(&self) -> Duration {
        self.met_since.map_or(self.assert.within, |since| since + self.assert.hold)
    }

    fn record(&mut self, at: Duration, value: Value) {
        self.read.push(at, &self.kind.plain(&value));
        let since = self.latest.take().filter(|(before, ..)| *before == value).map_or(at, |(.., since)| since);
        self.latest = Some((value, at, since));
    }

    /// Reads the device until there is a verdict. Any error ends the wait, so that a gap never counts as holding.
    pub(super) async fn follow(&mut self, device: &dyn Device) -> Result<Verdict, Error> {
        let start = Instant::now();
        let mut subscription: Option<Subscription> = None;
        loop {
            let asked = start.elapsed();
            let value = device.read(&self.assert.signal).await?;
            let value = value.finite().map_err(|why| Error::device(&self.assert.signal, why))?;
            if let Some(verdict) = self.observe(asked, start.elapsed(), value) {
                return Ok(verdict);
            }
            if self.read.count == 1 {
                let changes = device.watch(&self.assert.signal, self.assert.poll.unwrap_or(DEFAULT_POLL)).await;
                subscription = changes.map(|changes| Subscription { changes, was_met: self.met_since.is_some() });
            }
            let usual = if subscription.is_some() { POLL_BESIDE_SUBSCRIPTION } else { DEFAULT_POLL };
            let next_poll = asked + self.assert.poll.unwrap_or(usual);
            if let Some(verdict) = self.listen(&mut subscription, start, next_poll).await? {
                return Ok(verdict);
            }
        }
    }

    /// Waits until a read is due. Notifications lag behind reads, so one counts only where a lag cannot mislead.
    async fn listen(
        &mut self,
        subscription: &mut Option<Subscription>,
        start: Instant,
        next_poll: Duration,
    ) -> Result<Option<Verdict>, Error> {
        loop {
            let due = sleep_until(start + next_poll.min(self.deadline()));
            let Some(Subscription { changes, was_met }) = subscription else {
                due.await;
                return Ok(None);
            };
            let change = tokio::select! {
                biased;
                change = changes.next() => change,
                () = due => return Ok(None),
            };
            let Some(value) = change.transpose()? else {
                *subscription = None;
                return Ok(None);
            };
            let (now, is_met) = (start.elapsed(), self.assert.is_met(self.kind, &value));
            self.notified.push(now, &self.kind.plain(&value));
            let has_left = std::mem::replace(was_met, is_met) && !is_met;
            let verdict = match (is_met, self.met_since) {
                (true, None) if self.assert.hold.is_zero() => self.observe(now, now, value),
                (true, None) => return Ok(None),
                (false, Some(_)) if has_left => self.observe(now, now, value),
                // This one may be stale. With only sparse reads to go by, it starts the hold again while there is time.
                (false, Some(_)) if self.assert.poll.is_none() && now < self.assert.within => {
                    self.met_since = None;
                    None
                }
                _ => None,
            };
            if verdict.is_some() {
                return Ok(verdict);
            }
        }
    }

    pub(super) fn into_latest(self) -> Option<Value> {
        self.latest.map(|(value, ..)| value)
    }

    /// What was expected and what came, in a sentence.
    pub(super) fn explain(&self, verdict: Verdict) -> String {
        let Assert { signal, within, hold, .. } = self.assert;
        let Some((value, at, since)) = &self.latest else { return format!("{signal} was never read") };
        let expected = format!("{signal} should be {}", self.assert);
        let reached = seconds(self.met_since.unwrap_or_default());
        match verdict {
            Verdict::Pass if within.is_zero() => format!("{signal} is {value}"),
            Verdict::Pass => format!("{signal} is {value}, reached after {reached}"),
            Verdict::Inconclusive => {
                format!(
                    "{expected}, and was {value} in a reply that came after {reached}, too late to show that it was in time"
                )
            }
            Verdict::Fail if within.is_zero() && hold.is_zero() => format!("{expected}, but is {value}"),
            Verdict::Fail => format!("{expected}, but is {value} after {}{}", seconds(*at), self.course(*at, *since)),
        }
    }

    /// How the value went wrong: it left, jumped over, stood still or was on its way.
    fn course(&self, now: Duration, unchanged_since: Duration) -> String {
        let (least, greatest) = self.assert.band(self.assert.accuracy.unwrap_or(0.0));
        let levels = || self.read.points.iter().map(|(_, level)| *level);
        let (first, last) = (levels().next(), levels().next_back());
        let miss = |level: f64| (least - level).max(level - greatest);
        let has_crossed = levels().any(|level| level < least) && levels().any(|level| level > greatest);
        match (self.met_before, first.zip(last)) {
            (Some((from, to)), _) if !has_crossed => {
                format!(": it was there at {}, and had left by {}", seconds(from), seconds(to))
            }
            _ if has_crossed => ": it passed through the target and did not stay".to_owned(),
            _ if self.read.count == 1 => String::new(),
            _ if now - unchanged_since >= now / 4 => format!(": it has not moved since {}", seconds(unchanged_since)),
            (_, Some((first, last))) if miss(last) < miss(first) => format!(": it was still on its way from {first}"),
            _ => String::new(),
        }
    }

    /// The readings against the target, if there is a line to draw.
    pub(super) fn chart(&self, case: &str, verdict: Verdict) -> Option<Chart> {
        let level = |(relation, value): &(_, Value)| {
            let plain = self.kind.plain(value);
            (*relation, plain.as_bool().map_or(plain, |truth| u8::from(truth).into()))
        };
        let numeric = Assert { conditions: self.assert.conditions.iter().map(level).collect(), ..self.assert.clone() };
        let (from, to) = numeric.band(self.assert.accuracy.unwrap_or(0.0));
        let target = Span { label: "target".to_owned(), from, to, tone: Tone::Good };
        let tone = if verdict == Verdict::Pass { Tone::Focus } else { verdict.into() };
        let mut series = vec![Series { name: self.assert.signal.clone(), points: self.read.points.clone(), tone }];
        if self.assert.poll.is_none() && !self.notified.points.is_empty() {
            series.push(Series {
                name: "as notified".to_owned(),
                points: self.notified.points.clone(),
                tone: Tone::Plain,
            });
        }
        (self.read.points.len() > 1).then(|| Chart {
            title: format!("{case}: {} should be {}", self.assert.signal, self.assert),
            x_label: "time (s)".to_owned(),
            y_label: self.assert.signal.clone(),
            series,
            bands: (from.is_finite() || to.is_finite()).then_some(target).into_iter().collect(),
        })
    }
}

struct Subscription {
    changes: Changes,
    /// Whether the latest notification met the conditions.
    was_met: bool,
}

fn seconds(time: Duration) -> String {
    format!("{:.2} s", time.as_secs_f64())
}

impl Assert {
    /// Waits for this assertion outside a suite, and returns the reading that met it.
    ///
    /// If it is not met, the error is an [`Error::Device`] that says what came instead.
    pub async fn wait(&self, device: &dyn Device) -> Result<Value, Error> {
        let signal = device.describe(&self.signal).await?;
        self.check(&signal)?;
        let mut wait = Wait::new(self, &signal.kind);
        let verdict = wait.follow(device).await?;
        let explanation = wait.explain(verdict);
        wait.into_latest().filter(|_| verdict == Verdict::Pass).ok_or_else(|| match verdict {
            Verdict::Inconclusive => Error::no_reply(&self.signal, explanation),
            _ => Error::device(&self.signal, explanation),
        })
    }
}
