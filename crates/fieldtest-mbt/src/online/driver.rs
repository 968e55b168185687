//! The loop that joins an oracle to a system.

use std::time::{Duration, Instant};

use fieldtest_core::text::number;

use super::{Fit, Move, Next, Oracle, Run, SavedRun, Stamped};
use crate::action::join;
use crate::{Action, Error, Event, Finding, Report, Result, Rng, Sut, SutError, Verdict};

/// Runs an [`Oracle`] against a system: tests, shrinks what fails, and replays.
#[derive(Debug, Clone)]
pub struct Driver {
    steps: usize,
    seed: u64,
    trace_limit: usize,
    pub(super) shrink_attempts: usize,
    pub(super) shrink_time: Duration,
}

impl Default for Driver {
    fn default() -> Self {
        Self { steps: 1000, seed: 0, trace_limit: 1 << 22, shrink_attempts: 2000, shrink_time: Duration::from_secs(20) }
    }
}

impl Driver {
    /// Sets how many inputs and observations a run makes. The default is 1,000.
    pub fn steps(self, steps: usize) -> Self {
        Self { steps, ..self }
    }

    /// Sets the seed of the oracle's choices. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets how many events a trace keeps, which bounds a long run's memory. The default is about four million.
    /// A trace that has lost its beginning is not shrunk or replayed; the seed repeats it.
    pub fn trace_limit(self, events: usize) -> Self {
        Self { trace_limit: events.max(2), ..self }
    }

    /// Sets how many shorter runs may be tried after a failure. The default is 2,000; 0 turns shrinking off.
    pub fn shrink_attempts(self, shrink_attempts: usize) -> Self {
        Self { shrink_attempts, ..self }
    }

    /// Sets the time after which no further shorter run is started. The default is 20 s.
    pub fn shrink_time(self, shrink_time: Duration) -> Self {
        Self { shrink_time, ..self }
    }

    /// Tests until the oracle gives a verdict or the steps are used up, and shrinks a failure.
    pub async fn run<O: Oracle, S: Sut>(&self, oracle: &mut O, sut: &mut S) -> Result<Run> {
        let mut session = Session::new(oracle, sut);
        let report = session.explore(self.steps, self.trace_limit, &mut Rng::new(self.seed)).await?;
        if session.truncated {
            let report = report.note("the trace has lost its beginning, so only the seed repeats this run");
            return Ok(session.finish(report, Some(self.seed)));
        }
        let run = session.finish(report, Some(self.seed));
        self.shrunk(run, oracle, sut).await
    }

    /// Brings each trace about from a reset, until one fails, and shrinks that. If the system takes another legal path,
    /// on which a trace's inputs cannot all be sent, the verdict is inconclusive at best.
    pub async fn run_traces<O: Oracle, S: Sut>(
        &self,
        oracle: &mut O,
        sut: &mut S,
        traces: impl IntoIterator<Item = Vec<Stamped>>,
    ) -> Result<Run> {
        let mut session = Session::new(oracle, sut);
        let (mut failure, mut doubt) = (None, None);
        for trace in traces {
            let script = session.oracle.script(&trace)?;
            match session.play(&script, 2 * trace.len() + 1000).await? {
                Played::Whole => {}
                Played::Part => {
                    doubt = Some(inconclusive(
                        "a trace could not be repeated: on the path that the system took, the model does not allow all of its inputs",
                    ))
                }
                Played::Ended(report) if report.verdict() != Verdict::Fail => doubt = Some(*report),
                Played::Ended(report) => {
                    failure = Some(*report);
                    break;
                }
            }
        }
        let report = match failure.or(doubt) {
            Some(report) => report,
            None if session.steps == 0 => inconclusive("no step was taken"),
            None => session.oracle.conclude()?,
        };
        let run = session.finish(report, None);
        self.shrunk(run, oracle, sut).await
    }

    /// Repeats a saved run, as [`run_traces`](Self::run_traces) does, but with no shrinking.
    pub async fn replay<O: Oracle, S: Sut>(oracle: &mut O, sut: &mut S, saved: &SavedRun) -> Result<Run> {
        let run = Self::default().shrink_attempts(0).run_traces(oracle, sut, [saved.trace.clone()]).await?;
        Ok(Run { seed: Some(saved.seed), ..run })
    }

    async fn shrunk<O: Oracle, S: Sut>(&self, mut run: Run, oracle: &mut O, sut: &mut S) -> Result<Run> {
        if run.verdict() == Verdict::Fail && self.shrink_attempts > 0 {
            super::shrink::shrink(self, &mut Session::new(oracle, sut), &mut run).await?;
        }
        Ok(run)
    }

    /// Judges a recorded trace, with no system. Its events are taken to have happened in the order given.
    pub fn monitor<O: Oracle>(oracle: &mut O, events: impl IntoIterator<Item = Stamped>) -> Result<Run> {
        oracle.restart(true, true)?;
        let (mut trace, mut ending) = (Vec::new(), None);
        for event in events {
            ending = oracle.judge(&event)?;
            trace.push(event);
            if ending.is_some() {
                break;
            }
        }
        let report = match ending {
            Some(report) => report,
            None if trace.is_empty() => inconclusive("the trace is empty"),
            None => oracle.conclude()?,
        };
        let inputs = trace.iter().filter(|stamped| matches!(stamped.event, Event::Input(_))).count();
        let (unit, covered) = (oracle.time_unit(), oracle.covered_edges());
        Ok(Run { steps: trace.len(), inputs, resets: 0, seed: None, unit, covered, trace, outcome: report })
    }
}

fn inconclusive(message: impl Into<String>) -> Report {
    Report::new("online test").with(Finding::inconclusive("online test", message))
}

/// How far a script got.
pub(super) enum Played {
    Ended(Box<Report>),
    Whole,
    Part,
}

/// An oracle and a system in step, with the trace since the last reset.
pub(super) struct Session<'a, O, S> {
    pub(super) oracle: &'a mut O,
    sut: &'a mut S,
    pub(super) trace: Vec<Stamped>,
    /// Whether the trace has lost its beginning.
    truncated: bool,
    started: Instant,
    /// In real time, the last moment at which no output was waiting.
    quiet: Duration,
    /// Set by the event that ends the run.
    ending: Option<Box<Report>>,
    steps: usize,
    inputs: usize,
    resets: usize,
}

impl<'a, O: Oracle, S: Sut> Session<'a, O, S> {
    fn new(oracle: &'a mut O, sut: &'a mut S) -> Self {
        let (started, quiet) = (Instant::now(), Duration::ZERO);
        Self {
            oracle,
            sut,
            trace: Vec::new(),
            truncated: false,
            started,
            quiet,
            ending: None,
            steps: 0,
            inputs: 0,
            resets: 0,
        }
    }

    fn finish(self, outcome: Report, seed: Option<u64>) -> Run {
        let Self { trace, steps, inputs, resets, .. } = self;
        let (unit, covered) = (self.oracle.time_unit(), self.oracle.covered_edges());
        Run { steps, inputs, resets, seed, unit, covered, trace, outcome }
    }

    async fn explore(&mut self, steps: usize, trace_limit: usize, rng: &mut Rng) -> Result<Report> {
        self.reset().await?;
        // How often an output has got in the way since an input was last sent.
        let mut held_back = 0;
        let mut idle_resets = 0;
        while self.steps < steps {
            if self.trace.len() >= trace_limit {
                self.trace.drain(..trace_limit / 2);
                self.truncated = true;
            }
            match self.oracle.choose(self.now(), steps - self.steps, rng)? {
                Next::Send(input) => held_back = if self.send(input).await? { 0 } else { held_back + 1 },
                Next::Observe(timeout) => _ = self.observe(timeout).await?,
                Next::Stop(report) => return Ok(*report),
                Next::Reset => {
                    idle_resets = if self.trace.is_empty() { idle_resets + 1 } else { 0 };
                    if idle_resets > 1000 {
                        return Err(Error::Invalid("the strategy resets again and again, and takes no step".into()));
                    }
                    self.reset().await?;
                }
            }
            if let Some(report) = self.ending.take() {
                return Ok(*report);
            }
        }
        if steps == 0 {
            return Ok(inconclusive("no step was taken"));
        }
        if held_back >= 25.max(steps / 4) {
            let outputs = number(held_back as f64);
            return Ok(inconclusive(format!(
                "the system floods: each of the last {outputs} times that an input was due, an output was waiting"
            )));
        }
        self.oracle.conclude()
    }

    /// Resets, then follows a script for at most `limit` events.
    pub(super) async fn play(&mut self, script: &[Move], limit: usize) -> Result<Played> {
        self.reset().await?;
        let (mut next, mut whole, mut waiting_until) = (0, true, None);
        while self.trace.len() < limit {
            let (wanted, now) = (script.get(next), self.now());
            let fit = if waiting_until.is_some() { Fit::Play } else { self.oracle.fit(wanted, now)? };
            let done = match (fit, wanted) {
                (Fit::ObserveFirst(timeout), _) => self.observe(timeout).await.map(|_| false)?,
                (_, None) => return Ok(if whole { Played::Whole } else { Played::Part }),
                (Fit::Stop, _) => return Ok(Played::Part),
                (Fit::Skip, _) => {
                    whole = false;
                    true
                }
                (Fit::Play, Some(Move::Send(input))) => self.send(input.clone()).await?,
                (Fit::Play, Some(Move::Observe(timeout))) => self.observe(*timeout).await.map(|_| true)?,
                (Fit::Play, Some(Move::Wait(time))) => {
                    let until = waiting_until.unwrap_or(now.saturating_add(*time));
                    let heard = self.observe(until.saturating_sub(now)).await?;
                    waiting_until = heard.then_some(until);
                    !heard
                }
            };
            if let Some(report) = self.ending.take() {
                return Ok(Played::Ended(report));
            }
            next += usize::from(done);
        }
        Ok(Played::Part)
    }

    #[inline]
    fn now(&self) -> Duration {
        if O::TIMED { self.sut.clock().unwrap_or_else(|| self.started.elapsed()) } else { Duration::ZERO }
    }

    async fn reset(&mut self) -> Result<()> {
        let asked = O::TIMED.then(Instant::now);
        self.sut.reset().await.map_err(|cause| Error::sut("on reset", cause))?;
        (self.started, self.quiet, self.truncated) = (Instant::now(), Duration::ZERO, false);
        if let Some(asked) = asked.filter(|_| self.sut.clock().is_none()) {
            self.oracle.reset_took(self.started - asked);
        }
        self.resets += 1;
        self.trace.clear();
        self.oracle.restart(self.sut.is_synchronous(), self.sut.clock().is_some())
    }

    /// Sends an input, unless an output is waiting: that is judged instead.
    #[inline]
    async fn send(&mut self, input: Action) -> Result<bool> {
        // Simulated time has stood still since a wait ran out, so asking again would only cost a round trip.
        let known_quiet = O::TIMED
            && self.sut.clock().is_some()
            && self.trace.last().is_some_and(|last| last.event == Event::Quiescence);
        if !known_quiet && let Some(output) = self.listen(Duration::ZERO).await.map_err(|cause| self.lost(cause))? {
            return self.record(Event::Output(output), self.quiet).map(|()| false);
        }
        let from = self.now();
        if let Err(cause) = self.sut.send(&input).await {
            self.trace.push(Event::Input(input).into());
            return Err(self.lost(cause));
        }
        self.inputs += 1;
        self.record(Event::Input(input), from).map(|()| true)
    }

    /// Says whether an output came.
    #[inline]
    async fn observe(&mut self, timeout: Duration) -> Result<bool> {
        let output = self.listen(timeout).await.map_err(|cause| self.lost(cause))?;
        let heard = output.is_some();
        self.record(Event::observed(output), self.quiet).map(|()| heard)
    }

    /// Waits for an output. A timed test in real time waits in slices: had it slept through one long wait, it could
    /// not tell a late output from its own late waking.
    #[inline]
    async fn listen(&mut self, timeout: Duration) -> Result<Option<Action>, SutError> {
        if !O::TIMED || self.sut.clock().is_some() {
            return self.sut.observe(timeout).await;
        }
        let end = self.now().saturating_add(timeout);
        loop {
            let asked = self.now();
            let slice = end.saturating_sub(asked).min(self.oracle.poll_interval());
            if let Some(output) = self.sut.observe(slice).await? {
                return Ok(Some(output));
            }
            self.quiet = (asked + slice).min(self.now());
            if self.quiet >= end {
                return Ok(None);
            }
        }
    }

    #[inline]
    fn record(&mut self, event: Event, from: Duration) -> Result<()> {
        let to = self.now();
        let stamped = Stamped { event, from: if O::TIMED && self.sut.clock().is_some() { to } else { from }, to };
        if let Some(report) = self.oracle.judge(&stamped)? {
            self.ending = Some(Box::new(report));
        }
        self.trace.push(stamped);
        self.steps += 1;
        Ok(())
    }

    fn lost(&self, cause: SutError) -> Error {
        const SHOWN: usize = 12;
        let skipped = self.trace.len().saturating_sub(SHOWN);
        let last = join(self.trace[skipped..].iter().map(|stamped| &stamped.event), " ");
        let during = match skipped {
            _ if self.trace.is_empty() => "straight after a reset".into(),
            0 => format!("after `{last}`"),
            _ => format!("after {} steps that end in `{last}`", number(self.trace.len() as f64)),
        };
        Error::sut(during, cause)
    }
}
