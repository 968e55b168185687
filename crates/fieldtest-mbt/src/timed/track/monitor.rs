//! Judges timed events.

use std::collections::VecDeque;
use std::time::Duration;

use super::closure::EdgeSet;
use super::explain::Breach;
use super::specification::{Signal, Specification};
use super::tracker::Tracker;
use super::window::nanoseconds;
use crate::online::Stamped;
use crate::{Error, Event, Report, Result};

/// How many of the last events a timeline shows.
const REMEMBERED: usize = 12;

/// The longest that the link to the device may delay an event, in each direction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Latency {
    /// From the tester to the device.
    pub input: Duration,
    /// From the device to the tester.
    pub output: Duration,
}

impl Latency {
    /// Times are exact.
    pub const NONE: Self = Self { input: Duration::ZERO, output: Duration::ZERO };

    /// What is allowed in real time unless a latency is stated: 20 ms each way.
    pub const DEFAULT: Self = Self { input: Duration::from_millis(20), output: Duration::from_millis(20) };

    /// A link that takes at most `time` there and back, as `ping` measures it: half of that each way.
    pub fn round_trip(time: Duration) -> Self {
        Self { input: time / 2, output: time / 2 }
    }

    /// The two directions together.
    pub fn total(self) -> Duration {
        self.input.saturating_add(self.output)
    }

    /// How often a line is looked at in real time, so that an output's time is known well within the latency.
    pub(crate) fn poll_interval(self) -> Duration {
        (self.total() / 10).max(Duration::from_micros(200))
    }
}

/// Judges events as they come. It reads no clock and owns no socket, so it serves live runs and recordings alike.
///
/// ```
/// use std::time::Duration;
/// use fieldtest_mbt::timed::{Interface, Monitor, Network, Specification};
///
/// let network = Network::from_uppaal("beacon", "chan beat; process Beacon() { clock x; state on { x <= 3 }; init on;
///     trans on -> on { guard x >= 2; sync beat!; assign x = 0; }; } system Beacon;")?;
/// let model = Specification::new(&network, &Interface::new(Duration::from_secs(1)).output("beat"))?;
///
/// let mut monitor = Monitor::new(&model)?;
/// let trace = model.parse_trace("2.5:beat 6:end")?;
/// assert!(monitor.judge(&trace[0])?.is_none());
/// assert_eq!(monitor.allowed()?[0].latest, Some(Duration::from_millis(5500)));
/// assert!(monitor.judge(&trace[1])?.is_some(), "the second beat is overdue");
/// # Ok::<(), fieldtest_mbt::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Monitor {
    pub(crate) specification: Specification,
    pub(crate) implementation: Tracker,
    pub(crate) environment: Tracker,
    pub(crate) latency: Latency,
    /// What is added to a stamp to give the trackers' time, in which the device may start before the tester does.
    pub(crate) offset: i64,
    pub(super) recent: VecDeque<Stamped>,
    pub(super) events: usize,
    /// The time of the last stamp.
    pub(super) elapsed: Duration,
}

impl Monitor {
    /// A monitor at time zero, for events whose times are exact.
    pub fn new(specification: &Specification) -> Result<Self> {
        Self::over_link(specification, Latency::NONE, Duration::ZERO)
    }

    /// A monitor for events that cross a link, from a device that may have started up to `head_start` before time zero.
    pub fn over_link(specification: &Specification, latency: Latency, head_start: Duration) -> Result<Self> {
        let offset = nanoseconds(head_start.saturating_add(latency.output))?;
        Ok(Self {
            specification: specification.clone(),
            implementation: Tracker::new(specification, false, offset + nanoseconds(latency.input)?)?,
            environment: Tracker::new(specification, true, offset)?,
            latency,
            offset,
            recent: VecDeque::new(),
            events: 0,
            elapsed: Duration::ZERO,
        })
    }

    /// How many zones the implementation's state set has.
    pub fn zones(&self) -> usize {
        self.implementation.zones()
    }

    /// Takes an event, which happened between its stamp's two times; silence is known to have lasted until the first.
    /// A report, which is a fail or inconclusive, ends the run.
    pub fn judge(&mut self, stamped: &Stamped) -> Result<Option<Report>> {
        if stamped.to < self.elapsed.max(stamped.from) {
            return Err(Error::Invalid(format!("time goes back at `{}`, to {:?}", stamped.event, stamped.to)));
        }
        self.elapsed = stamped.to;
        if stamped.event != Event::Quiescence {
            self.events += 1;
            self.recent.drain(..self.recent.len().saturating_sub(REMEMBERED - 1));
            self.recent.push_back(stamped.clone());
        }
        self.breach(stamped)?.map(|breach| self.explain(breach, stamped)).transpose()
    }

    fn breach(&mut self, Stamped { event, from, to }: &Stamped) -> Result<Option<Breach>> {
        let (from, to) = (nanoseconds(*from)? + self.offset, nanoseconds(*to)? + self.offset);
        let (inward, outward) = (nanoseconds(self.latency.input)?, nanoseconds(self.latency.output)?);
        let known = match event {
            Event::Input(_) if inward + outward > 0 || from < to => self.implementation.now,
            _ => from - outward,
        };
        // The tester can be no more punctual than the link, so the environment's times have the same slack.
        let on_time = (self.implementation.advance(known)?, self.environment.advance(from - inward - outward)?);
        if on_time != (true, true) {
            return self.first_overdue(on_time).map(Some);
        }
        match event {
            Event::Quiescence => Ok(None),
            Event::Input(action) => {
                let signal = self.specification.0.signal(action, true).map_err(Error::Invalid)?;
                if !self.environment.take(&signal, to)? {
                    Ok(Some(Breach::InputNotOffered))
                } else if known < to + inward {
                    self.implementation.expect(signal, from, to + inward);
                    Ok(None)
                } else {
                    Ok((!self.implementation.take(&signal, to)?).then_some(Breach::InputNotAccepted))
                }
            }
            Event::Output(action) => match self.specification.0.signal(action, false) {
                Ok(signal) => self.output(&signal, from, to),
                Err(cause) => Ok(Some(Breach::Unknown(cause))),
            },
        }
    }

    fn output(&mut self, signal: &Signal, from: i64, to: i64) -> Result<Option<Breach>> {
        // If the tester looked away for long, an output that is legal only at the start of that gap proves nothing.
        let (gap, outward) = (nanoseconds(self.latency.poll_interval())?, nanoseconds(self.latency.output)?);
        let looked_away = to - from > gap + nanoseconds(self.latency.total())?;
        let in_doubt = looked_away && !self.implementation.clone().observe(signal, to - gap - outward, to)?;
        Ok(if !self.implementation.take(signal, to)? {
            Some(Breach::NotAllowed)
        } else if in_doubt {
            Some(Breach::TesterLate)
        } else {
            (!self.environment.take(signal, to)?).then_some(Breach::OutputRefused)
        })
    }

    /// Which side is to blame when time cannot go on. In a tie it is the device.
    fn first_overdue(&mut self, on_time: (bool, bool)) -> Result<Breach> {
        let horizon = nanoseconds(self.elapsed)? + self.offset;
        let deadline = |side: &mut Tracker| side.outlook(horizon).map(|outlook| outlook.deadline.map(|last| last.end));
        let device_first = match on_time {
            (false, false) => deadline(&mut self.implementation)? <= deadline(&mut self.environment)?,
            (device_on_time, _) => !device_on_time,
        };
        Ok(if device_first { Breach::Overdue } else { Breach::InputOverdue })
    }

    /// Whether the environment may send `signal` at `now`, and the implementation says what it does then.
    pub(crate) fn admits(&self, signal: &Signal, now: i64) -> Result<bool> {
        let slack = nanoseconds(self.latency.total())?;
        let latest = now + nanoseconds(self.latency.input)?;
        Ok(self.environment.clone().observe(signal, now - slack, now)?
            && self.implementation.clone().observe(signal, now - slack, latest)?)
    }

    /// The edges that lie on a run that explains what was seen.
    pub(crate) fn coverage(&self) -> EdgeSet {
        let mut covered = self.implementation.coverage();
        covered.add_all(&self.environment.coverage());
        covered
    }
}
