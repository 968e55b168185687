//! What decides the steps of a session: the oracle's own choices, or a script.

use std::time::Duration;

use fieldtest_core::text::number;

use super::driver::inconclusive;
use super::session::Log;
use super::{Fit, Move, Next, Oracle};
use crate::{Error, Event, Report, Result, Rng};

pub(super) trait Course {
    /// The next step, or `None` at the end.
    fn next<O: Oracle>(
        &mut self,
        oracle: &mut O,
        log: &mut Log<O::Mark>,
        now: Duration,
    ) -> Result<Option<Next<O::Mark>>, Box<Error>>;

    /// Takes note of whether that step was to send, and whether an output came.
    fn made(&mut self, sending: bool, heard: bool);
}

/// The oracle's own choices, for a number of steps.
pub(super) struct Exploring {
    steps: usize,
    trace_limit: usize,
    rng: Rng,
    /// How often an output has got in the way since an input was last sent.
    held_back: usize,
    idle_resets: usize,
}

impl Exploring {
    pub(super) fn new(steps: usize, trace_limit: usize, seed: u64) -> Self {
        Self { steps, trace_limit, rng: Rng::new(seed), held_back: 0, idle_resets: 0 }
    }

    /// Why the steps made are no test, if they are none.
    pub(super) fn doubt(&self) -> Option<Report> {
        if self.steps == 0 {
            return Some(inconclusive("no step was taken"));
        }
        (self.held_back >= 25.max(self.steps / 4)).then(|| {
            let outputs = number(self.held_back as f64);
            inconclusive(format!(
                "the system floods: each of the last {outputs} times that an input was due, an output was waiting"
            ))
        })
    }
}

impl Course for Exploring {
    #[inline(always)]
    fn next<O: Oracle>(
        &mut self,
        oracle: &mut O,
        log: &mut Log<O::Mark>,
        now: Duration,
    ) -> Result<Option<Next<O::Mark>>, Box<Error>> {
        if log.steps >= self.steps {
            return Ok(None);
        }
        if log.marks.len() >= self.trace_limit {
            log.forget(self.trace_limit / 2);
        }
        let next = oracle.choose(now, self.steps - log.steps, &mut self.rng)?;
        if matches!(next, Next::Reset) {
            self.idle_resets = if log.marks.is_empty() { self.idle_resets + 1 } else { 0 };
            if self.idle_resets > 1000 {
                return Err(Error::Invalid("the strategy resets again and again, and takes no step".into()).into());
            }
        }
        Ok(Some(next))
    }

    #[inline(always)]
    fn made(&mut self, sending: bool, heard: bool) {
        if sending {
            self.held_back = if heard { self.held_back + 1 } else { 0 };
        }
    }
}

/// A script, followed for at most `limit` events.
pub(super) struct Playing<'s> {
    left: &'s [Move],
    limit: usize,
    /// Whether the step being made is the first move left, and not an observation that has to come before it.
    is_move: bool,
    waiting_until: Option<Duration>,
    skipped: bool,
    /// Whether the script has ended with every move made.
    pub(super) whole: bool,
}

impl<'s> Playing<'s> {
    pub(super) fn new(script: &'s [Move], limit: usize) -> Self {
        Self { left: script, limit, is_move: false, waiting_until: None, skipped: false, whole: false }
    }
}

impl Course for Playing<'_> {
    fn next<O: Oracle>(
        &mut self,
        oracle: &mut O,
        log: &mut Log<O::Mark>,
        now: Duration,
    ) -> Result<Option<Next<O::Mark>>, Box<Error>> {
        while log.marks.len() < self.limit {
            let wanted = self.left.first();
            let fit = if self.waiting_until.is_some() { Fit::Play } else { oracle.fit(wanted, now)? };
            self.is_move = fit == Fit::Play;
            return Ok(Some(match (fit, wanted) {
                (Fit::ObserveFirst(timeout), _) | (Fit::Play, Some(&Move::Observe(timeout))) => Next::Observe(timeout),
                (_, None) => {
                    self.whole = !self.skipped;
                    break;
                }
                (Fit::Stop, _) => {
                    self.whole = !self.skipped && matches!(self.left, [Move::Observe(_)]);
                    break;
                }
                (Fit::Skip, _) => {
                    (self.left, self.skipped) = (&self.left[1..], true);
                    continue;
                }
                (Fit::Play, Some(Move::Send(input))) => Next::Send(oracle.mark(Event::Input(input.clone()))),
                (Fit::Play, Some(Move::Wait(time))) => {
                    Next::Observe(self.waiting_until.get_or_insert(now.saturating_add(*time)).saturating_sub(now))
                }
            }));
        }
        Ok(None)
    }

    fn made(&mut self, _sending: bool, heard: bool) {
        self.waiting_until = self.waiting_until.filter(|_| heard);
        // An output holds an input or a wait up, and the move is made again.
        if let [first, rest @ ..] = self.left
            && self.is_move
            && (!heard || matches!(first, Move::Observe(_)))
        {
            self.left = rest;
        }
    }
}
