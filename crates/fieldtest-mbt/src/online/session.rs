//! The loop that joins an oracle to a system.

use std::time::{Duration, Instant};

use fieldtest_core::text::number;

use super::driver::inconclusive;
use super::{Fit, Move, Next, Oracle, Run, Stamped};
use crate::action::join;
use crate::{Action, Error, Event, Report, Result, Rng, Sut, SutError};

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
    pub(super) truncated: bool,
    started: Instant,
    /// In real time, the last moment at which no output was waiting.
    quiet: Duration,
    /// Set by the event that ends the run.
    ending: Option<Box<Report>>,
    pub(super) steps: usize,
    inputs: usize,
    resets: usize,
}

impl<'a, O: Oracle, S: Sut> Session<'a, O, S> {
    pub(super) fn new(oracle: &'a mut O, sut: &'a mut S) -> Self {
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

    pub(super) fn finish(self, outcome: Report, seed: Option<u64>) -> Run {
        let Self { trace, steps, inputs, resets, .. } = self;
        let (unit, covered) = (self.oracle.time_unit(), self.oracle.covered_edges());
        Run { steps, inputs, resets, seed, unit, covered, trace, outcome }
    }

    pub(super) async fn explore(&mut self, steps: usize, trace_limit: usize, rng: &mut Rng) -> Result<Report> {
        self.reset().await?;
        // How often an output has got in the way since an input was last sent.
        let mut held_back = 0;
        let mut idle_resets = 0;
        while self.steps < steps {
            if self.trace.len() >= trace_limit {
                self.trace.drain(..trace_limit / 2);
                self.truncated = true;
            }
            // Nothing is awaited inside this match, which would keep its value in memory.
            let (input, timeout, resetting) = match self.oracle.choose(self.now(), steps - self.steps, rng)? {
                Next::Send(input) => (Some(input), Duration::ZERO, false),
                Next::Observe(timeout) => (None, timeout, false),
                Next::Reset => (None, Duration::ZERO, true),
                Next::Stop(report) => return Ok(*report),
            };
            if resetting {
                idle_resets = if self.trace.is_empty() { idle_resets + 1 } else { 0 };
                if idle_resets > 1000 {
                    return Err(Error::Invalid("the strategy resets again and again, and takes no step".into()));
                }
                self.reset().await?;
                continue;
            }
            let sending = input.is_some();
            let heard = self.step(input, timeout).await.map_err(|error| *error)?;
            if sending {
                held_back = if heard { held_back + 1 } else { 0 };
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
            let (input, timeout) = match (fit, wanted) {
                (Fit::ObserveFirst(timeout), _) | (Fit::Play, Some(&Move::Observe(timeout))) => (None, timeout),
                (_, None) => return Ok(if whole { Played::Whole } else { Played::Part }),
                (Fit::Stop, _) => return Ok(Played::Part),
                (Fit::Skip, _) => {
                    (next, whole) = (next + 1, false);
                    continue;
                }
                (Fit::Play, Some(Move::Send(input))) => (Some(input.clone()), Duration::ZERO),
                (Fit::Play, Some(Move::Wait(time))) => {
                    (None, waiting_until.get_or_insert(now.saturating_add(*time)).saturating_sub(now))
                }
            };
            let heard = self.step(input, timeout).await.map_err(|error| *error)?;
            waiting_until = waiting_until.filter(|_| heard);
            // An output holds an input or a wait up, and the move is made again.
            let done = fit == Fit::Play && (!heard || matches!(wanted, Some(Move::Observe(_))));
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

    /// Waits for an output or, given an input, sends that unless an output is waiting. Says whether an output came.
    ///
    /// The error is boxed because this runs for every step, and a small result stays in registers.
    #[inline]
    async fn step(&mut self, input: Option<Action>, timeout: Duration) -> Result<bool, Box<Error>> {
        let in_slices = O::TIMED && self.sut.clock().is_none();
        // Simulated time has stood still since a wait ran out, so asking again would only cost a round trip.
        let known_quiet =
            O::TIMED && input.is_some() && self.trace.last().is_some_and(|last| last.event == Event::Quiescence);
        let output = match (in_slices, known_quiet) {
            (true, _) => self.listen(timeout).await,
            (false, true) => Ok(None),
            (false, false) => self.sut.observe(timeout).await,
        };
        let output = output.map_err(|cause| self.lost(cause))?;
        let input = input.filter(|_| output.is_none());
        let from = if input.is_some() { self.now() } else { self.quiet };
        if let Some(input) = &input {
            if let Err(cause) = self.sut.send(input).await {
                self.trace.push(Event::Input(input.clone()).into());
                return Err(self.lost(cause));
            }
            self.inputs += 1;
        }
        let event = input.map_or_else(|| Event::observed(output), Event::Input);
        let (heard, to) = (matches!(event, Event::Output(_)), self.now());
        let stamped = Stamped { event, from: if in_slices { from } else { to }, to };
        if let Some(report) = self.oracle.judge(&stamped)? {
            self.ending = Some(Box::new(report));
        }
        self.trace.push(stamped);
        self.steps += 1;
        Ok(heard)
    }

    /// Waits for an output. A timed test in real time waits in slices: had it slept through one long wait, it could
    /// not tell a late output from its own late waking.
    async fn listen(&mut self, timeout: Duration) -> Result<Option<Action>, SutError> {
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

    #[cold]
    fn lost(&self, cause: SutError) -> Box<Error> {
        const SHOWN: usize = 12;
        let skipped = self.trace.len().saturating_sub(SHOWN);
        let last = join(self.trace[skipped..].iter().map(|stamped| &stamped.event), " ");
        let during = match skipped {
            _ if self.trace.is_empty() => "straight after a reset".into(),
            0 => format!("after `{last}`"),
            _ => format!("after {} steps that end in `{last}`", number(self.trace.len() as f64)),
        };
        Box::new(Error::sut(during, cause))
    }
}
