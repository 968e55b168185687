//! The loop that joins an oracle to a system.

use std::time::{Duration, Instant};

use fieldtest_core::text::number;

use super::course::{Course, Playing};
use super::{Move, Next, Oracle, Run, Trace};
use crate::action::join;
use crate::{Action, Error, Event, Report, Result, Sut, SutError};

/// How far a script got.
pub(super) enum Played {
    Ended(Box<Report>),
    Whole,
    Part,
}

/// The trace since the last reset, and the counts since the start.
pub(super) struct Log<Mark> {
    pub(super) marks: Vec<Mark>,
    /// Whether the trace has lost its beginning.
    pub(super) truncated: bool,
    pub(super) steps: usize,
    inputs: usize,
    resets: usize,
}

impl<Mark> Log<Mark> {
    #[cold]
    pub(super) fn forget(&mut self, oldest: usize) {
        self.marks.drain(..oldest);
        self.truncated = true;
    }
}

/// An oracle and a system in step.
pub(super) struct Session<'a, O: Oracle, S> {
    pub(super) oracle: &'a mut O,
    sut: &'a mut S,
    pub(super) log: Log<O::Mark>,
    started: Instant,
    /// In real time, the last moment at which no output was waiting.
    quiet: Duration,
    /// In a timed test, whether the last event was a wait that ran out.
    timed_out: bool,
}

impl<'a, O: Oracle, S: Sut> Session<'a, O, S> {
    pub(super) fn new(oracle: &'a mut O, sut: &'a mut S) -> Self {
        let log = Log { marks: Vec::new(), truncated: false, steps: 0, inputs: 0, resets: 0 };
        Self { oracle, sut, log, started: Instant::now(), quiet: Duration::ZERO, timed_out: false }
    }

    pub(super) fn finish(self, outcome: Report, seed: Option<u64>) -> Run {
        let Log { marks, steps, inputs, resets, .. } = self.log;
        let (unit, covered) = (self.oracle.time_unit(), self.oracle.covered_edges());
        Run { steps, inputs, resets, seed, unit, covered, trace: self.oracle.trace(marks), outcome }
    }

    pub(super) fn trace(&self) -> Trace {
        self.oracle.trace(self.log.marks.clone())
    }

    /// Resets, then follows a script for at most `limit` events.
    pub(super) async fn play(&mut self, script: &[Move], limit: usize) -> Result<Played> {
        let mut playing = Playing::new(script, limit);
        let ending = self.follow(&mut playing).await?;
        Ok(ending.map_or(if playing.whole { Played::Whole } else { Played::Part }, Played::Ended))
    }

    /// Resets, then follows a course until it ends or the oracle gives a verdict.
    ///
    /// A step awaits the system and nothing else, since each further future costs as much as a fast system does.
    pub(super) async fn follow(&mut self, course: &mut impl Course) -> Result<Option<Box<Report>>> {
        loop {
            let asked = O::TIMED.then(Instant::now);
            self.sut.reset().await.map_err(|cause| Error::sut("on reset", cause))?;
            self.restart(asked)?;
            loop {
                let now = self.now();
                let (input, timeout) = match course.next(self.oracle, &mut self.log, now).map_err(|error| *error)? {
                    Some(Next::Send(input)) => (Some(input), Duration::ZERO),
                    Some(Next::Observe(_))
                        if !O::TIMED
                            && let Some(output) = self.sut.lend_output() =>
                    {
                        course.made(false, true);
                        let mark = self.oracle.mark_output(output);
                        match self.judge(mark, now)? {
                            None => continue,
                            ending => return Ok(ending),
                        }
                    }
                    Some(Next::Observe(timeout)) => (None, timeout),
                    Some(Next::Reset) => break,
                    Some(Next::Stop(report)) => return Ok(Some(report)),
                    None => return Ok(None),
                };
                let output = if self.is_in_real_time() {
                    self.listen(timeout).await
                } else if O::TIMED && input.is_some() && self.timed_out {
                    // Simulated time has stood still since, so asking again would only cost a round trip.
                    Ok(None)
                } else {
                    self.sut.observe(timeout).await
                };
                let output = output.map_err(|cause| self.lost(None, cause))?;
                course.made(input.is_some(), output.is_some());
                let ending = match (input, output) {
                    (Some(input), None) => {
                        let from = self.now();
                        if let Some(action) = self.oracle.action(&input)
                            && let Err(cause) = self.sut.send(action).await
                        {
                            return Err(self.lost(Some(input), cause));
                        }
                        (self.log.inputs, self.timed_out) = (self.log.inputs + 1, false);
                        self.judge(input, from)?
                    }
                    (_, output) => {
                        self.timed_out = O::TIMED && output.is_none();
                        let mark = self.oracle.mark(Event::observed(output));
                        self.judge(mark, self.quiet)?
                    }
                };
                if ending.is_some() {
                    return Ok(ending);
                }
            }
        }
    }

    #[inline]
    fn now(&self) -> Duration {
        if O::TIMED { self.sut.clock().unwrap_or_else(|| self.started.elapsed()) } else { Duration::ZERO }
    }

    #[inline]
    fn is_in_real_time(&self) -> bool {
        O::TIMED && self.sut.clock().is_none()
    }

    /// Starts a new trace. A timed test says when it asked for the reset.
    #[inline]
    fn restart(&mut self, asked: Option<Instant>) -> Result<()> {
        if let Some(asked) = asked {
            (self.started, self.quiet, self.timed_out) = (Instant::now(), Duration::ZERO, false);
            if self.is_in_real_time() {
                self.oracle.reset_took(self.started - asked);
            }
        }
        (self.log.resets, self.log.truncated) = (self.log.resets + 1, false);
        self.log.marks.clear();
        self.oracle.restart(self.sut.is_synchronous(), self.sut.clock().is_some())
    }

    /// Has an event judged that has just happened; in real time, at some point since `from`.
    #[inline(always)]
    fn judge(&mut self, mut mark: O::Mark, from: Duration) -> Result<Option<Box<Report>>> {
        let to = self.now();
        O::stamp(&mut mark, if self.is_in_real_time() { from } else { to }, to);
        let ending = self.oracle.judge(&mark)?;
        self.log.marks.push(mark);
        self.log.steps += 1;
        Ok(ending)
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
    fn lost(&mut self, unsent: Option<O::Mark>, cause: SutError) -> Error {
        const SHOWN: usize = 12;
        self.log.marks.extend(unsent);
        let (length, skipped) = (self.log.marks.len(), self.log.marks.len().saturating_sub(SHOWN));
        let last = self.oracle.trace(self.log.marks[skipped..].to_vec());
        let last = join(last.iter().map(|stamped| &stamped.event), " ");
        let during = match skipped {
            _ if length == 0 => "straight after a reset".into(),
            0 => format!("after `{last}`"),
            _ => format!("after {} steps that end in `{last}`", number(length as f64)),
        };
        Error::sut(during, cause)
    }
}
