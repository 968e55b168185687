//! The rtioco tester's logic, as the shared driver wants it.

use std::time::Duration;

use super::planner::{Plan, Planner};
use super::suite::Follower;
use super::tester::Settings;
use crate::online::{Fit, Move, Next, Oracle, Stamped, Trace};
use crate::timed::track::outlook::EdgeSet;
use crate::timed::track::window::{duration, nanoseconds};
use crate::timed::{Latency, Monitor, Specification};
use crate::{Action, Error, Event, Report, Result, Rng};

/// How many steps without new coverage lead to the first reset. It doubles with each, so runs grow ever longer.
const FIRST_PATIENCE: usize = 200;
/// A run this old is reset, since one more wait could take it past the nine years that times can hold.
const LONGEST_RUN: Duration = Duration::from_secs(5 * 365 * 86_400);
/// How many more outputs a replay waits for after its last move.
const AFTERMATH: usize = 2;

pub(super) struct RtiocoOracle {
    settings: Settings,
    pub monitor: Monitor,
    pub planner: Planner,
    /// Set to follow an offline case in place of the planner.
    pub follower: Option<Follower>,
    plan: Option<Plan>,
    head_start: Duration,
    real_time: bool,
    /// What all runs so far have covered, their events, and their time.
    covered: EdgeSet,
    events: usize,
    time: Duration,
    /// The time since the last reset.
    elapsed: Duration,
    fruitless: usize,
    patience: usize,
    at_dead_end: bool,
    aftermath: usize,
}

impl RtiocoOracle {
    pub(crate) fn new(specification: &Specification, settings: Settings) -> Result<Self> {
        let (monitor, mut planner) = (Monitor::new(specification)?, Planner::new(specification));
        planner.resolution = settings.resolution.map_or(Ok(planner.resolution), nanoseconds)?.max(1);
        planner.keeps_to_grid = settings.resolution.is_some();
        Ok(Self {
            settings,
            covered: monitor.coverage(),
            monitor,
            planner,
            follower: None,
            plan: None,
            head_start: Duration::ZERO,
            real_time: false,
            events: 0,
            time: Duration::ZERO,
            elapsed: Duration::ZERO,
            fruitless: 0,
            patience: FIRST_PATIENCE,
            at_dead_end: false,
            aftermath: 0,
        })
    }

    fn time_left(&self, now: Duration) -> Duration {
        let timeout = self.monitor.specification.0.timeout.filter(|_| self.real_time && self.settings.steps.is_none());
        self.settings.duration.or(timeout).map_or(Duration::MAX, |limit| limit.saturating_sub(self.time + now))
    }

    fn wants_reset(&mut self) -> bool {
        let edges = self.monitor.implementation.view().members().flat_map(|process| process.edges.clone());
        let stalled = self.fruitless >= self.patience && !edges.into_iter().all(|edge| self.covered.contains(edge));
        if stalled {
            self.patience *= 2;
        }
        self.settings.resets && (stalled || self.at_dead_end || self.elapsed > LONGEST_RUN)
    }

    fn planned(&mut self, now: i64, rng: &mut Rng) -> Result<Next> {
        loop {
            let fresh = self.plan.is_none();
            let Monitor { environment, implementation, .. } = &mut self.monitor;
            let plan = match self.plan.take() {
                Some(plan) => plan,
                None => self.planner.plan(environment, Some(implementation), now, rng)?,
            };
            if plan.at > now {
                self.at_dead_end = plan.dead_end;
                return Ok(Next::Observe(duration(self.plan.insert(plan).at - now)));
            }
            // In real time the wait may have overrun the window.
            if let Some(signal) = plan.signal
                && (fresh || !self.real_time || self.monitor.admits(&signal, now)?)
            {
                return Ok(Next::send(self.monitor.specification.0.action(&signal)));
            }
        }
    }

    pub(crate) fn admits(&self, input: &Action, now: Duration) -> Result<bool> {
        let now = nanoseconds(now)? + self.monitor.offset;
        self.monitor.specification.0.signal(input, true).map_or(Ok(false), |signal| self.monitor.admits(&signal, now))
    }

    /// How long to wait to see the device miss its next deadline, if it has one before the environment does.
    pub(crate) fn until_overdue(&mut self, now: Duration) -> Result<Option<Duration>> {
        let Monitor { environment, implementation, offset, .. } = &mut self.monitor;
        let now = nanoseconds(now)? + *offset;
        let horizon = self.planner.horizon(now, implementation.longest_timer(true).saturating_mul(2));
        let (ours, theirs) = (environment.outlook(horizon)?, implementation.outlook(horizon)?);
        let end = self.planner.longest_wait(&ours, Some(&theirs));
        Ok(theirs.deadline.filter(|deadline| end > now && end > deadline.last()).map(|_| duration(end - now)))
    }
}

impl Oracle for RtiocoOracle {
    type Mark = Stamped;

    const TIMED: bool = true;

    fn mark(&mut self, event: Event) -> Stamped {
        event.into()
    }

    fn stamp(mark: &mut Stamped, from: Duration, to: Duration) {
        (mark.from, mark.to) = (from, to);
    }

    fn action<'a>(&'a self, input: &'a Stamped) -> Option<&'a Action> {
        if let Event::Input(action) = &input.event { Some(action) } else { None }
    }

    fn trace(&self, marks: Vec<Stamped>) -> Trace {
        marks.into()
    }

    fn time_unit(&self) -> Option<Duration> {
        Some(self.monitor.specification.unit())
    }

    fn reset_took(&mut self, time: Duration) {
        self.head_start = time;
    }

    fn restart(&mut self, _synchronous: bool, simulated: bool) -> Result<()> {
        let latency = self.settings.latency.unwrap_or(if simulated { Latency::NONE } else { Latency::DEFAULT });
        self.covered.add_all(&self.monitor.coverage());
        self.monitor = Monitor::over_link(&self.monitor.specification, latency, self.head_start)?;
        self.time += std::mem::take(&mut self.elapsed);
        (self.planner.slack, self.planner.time_is_free) = (nanoseconds(latency.total())?, simulated);
        (self.real_time, self.plan, self.at_dead_end) = (!simulated, None, false);
        (self.fruitless, self.aftermath) = (0, 0);
        Ok(())
    }

    fn poll_interval(&self) -> Duration {
        self.monitor.latency.poll_interval()
    }

    fn choose(&mut self, now: Duration, _steps_left: usize, rng: &mut Rng) -> Result<Next, Box<Error>> {
        if let Some(mut follower) = self.follower.take() {
            let next = follower.next(self, now);
            self.follower = Some(follower);
            return Ok(next?);
        }
        let left = self.time_left(now);
        if left.is_zero() {
            return Ok(Next::Stop(Box::new(self.conclude()?)));
        } else if self.wants_reset() {
            return Ok(Next::Reset);
        }
        Ok(match self.planned(nanoseconds(now)? + self.monitor.offset, rng)? {
            Next::Observe(time) => Next::Observe(time.min(left)),
            other => other,
        })
    }

    fn judge(&mut self, stamped: &Stamped) -> Result<Option<Box<Report>>> {
        self.elapsed = stamped.to;
        let ending = self.monitor.judge(stamped)?;
        if let Some(follower) = &mut self.follower {
            follower.saw(stamped);
        }
        let before = self.covered.count();
        self.covered.add_all(&self.monitor.implementation.covered);
        self.fruitless = if self.covered.count() > before { 0 } else { self.fruitless + 1 };
        if stamped.event != Event::Quiescence {
            (self.plan, self.at_dead_end) = (None, false);
            self.events += 1;
        }
        Ok(ending.map(Box::new))
    }

    fn covered_edges(&self) -> Vec<usize> {
        let (edges, latest) = (self.monitor.specification.network().0.edges.len(), self.monitor.coverage());
        (0..edges).filter(|edge| self.covered.contains(*edge) || latest.contains(*edge)).collect()
    }

    fn conclude(&mut self) -> Result<Report> {
        self.covered.add_all(&self.monitor.coverage());
        let time = self.time + self.elapsed;
        if self.events == 0 && time.is_zero() {
            return Ok(self.monitor.inconclusive("nothing happened, and no time passed".into()));
        }
        Ok(self.monitor.summary(self.events, time, &self.covered))
    }

    fn fit(&mut self, wanted: Option<&Move>, now: Duration) -> Result<Fit> {
        Ok(match wanted {
            Some(Move::Send(input)) if !self.admits(input, now)? => Fit::Skip,
            Some(_) => Fit::Play,
            None if self.aftermath == AFTERMATH => Fit::Stop,
            None => {
                self.aftermath += 1;
                self.until_overdue(now)?.map_or(Fit::Stop, Fit::ObserveFirst)
            }
        })
    }

    fn shortcuts(&mut self, failing: &[Stamped]) -> Result<Vec<Vec<Move>>> {
        super::shortcuts::shorter_traces(failing).iter().map(|trace| self.script(trace)).collect()
    }
}
