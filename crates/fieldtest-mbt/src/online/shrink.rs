//! Shortening a failing run by trying shorter ones on the system.

use std::time::Instant;

use fieldtest_core::text::number;
use rustc_hash::FxHashSet;

use super::session::{Played, Session};
use super::{Driver, Move, Oracle, Run, Stamped};
use crate::{Error, Result, Sut, Verdict};

/// Up to this many moves, every stretch of a script is left out in turn.
const SHORT: usize = 16;

/// How often each script is tried on a system that does not always fail the same way.
const TRIES_WHEN_FLAKY: usize = 6;

/// Replaces the run's trace and verdict with those of the shortest failure found.
pub(super) async fn shrink<O: Oracle, S: Sut>(
    driver: &Driver,
    session: &mut Session<'_, O, S>,
    run: &mut Run,
) -> Result<()> {
    let original = run.trace.len();
    let mut shrinker =
        Shrinker { driver, session, run, started: Instant::now(), attempts: 0, tries: 1, tried: FxHashSet::default() };
    let ending = match shrinker.shrink().await {
        Err(error @ Error::Sut { .. }) => Some(format!("shrinking stopped early: {error}")),
        Err(error) => return Err(error),
        Ok(()) if shrinker.is_spent() => Some("shrinking stopped at its limit, so a shorter trace may exist".into()),
        Ok(()) if shrinker.tries > 1 => Some("the same inputs do not fail every time".into()),
        Ok(()) => None,
    };
    let attempts = shrinker.attempts;
    if run.trace.len() < original {
        let (from, to) = (number(original as f64), number(run.trace.len() as f64));
        run.outcome.notes.push(format!("shrunk from {from} steps to {to} in {} tries", number(attempts as f64)));
    }
    run.outcome.notes.extend(ending);
    Ok(())
}

struct Shrinker<'a, 's, O: Oracle, S> {
    driver: &'a Driver,
    session: &'a mut Session<'s, O, S>,
    run: &'a mut Run,
    started: Instant,
    attempts: usize,
    tries: usize,
    /// Hashes of the scripts tried.
    tried: FxHashSet<u64>,
}

impl<O: Oracle, S: Sut> Shrinker<'_, '_, O, S> {
    /// Most tries pass, and would each wait a whole timeout for a stray output. So the first are hurried, and
    /// patience and then repeats come only if the result does not fail every time.
    async fn shrink(&mut self) -> Result<()> {
        for (hurried, tries) in [(true, 1), (false, 1), (false, TRIES_WHEN_FLAKY)] {
            self.session.oracle.hurry(hurried);
            self.tries = tries;
            if tries > 1 {
                self.tried.clear();
            }
            self.descend().await?;
            if tries > 1 || self.is_spent() || self.repeats().await? {
                break;
            }
        }
        Ok(())
    }

    async fn descend(&mut self) -> Result<()> {
        while !self.is_spent() && (self.take_shortcut().await? || self.leave_out().await?) {}
        Ok(())
    }

    fn is_spent(&self) -> bool {
        self.attempts >= self.driver.shrink_attempts || self.started.elapsed() >= self.driver.shrink_time
    }

    /// Whether the best script fails twice more in the same way.
    async fn repeats(&mut self) -> Result<bool> {
        let script = self.session.oracle.script(&self.run.trace)?;
        for _ in 0..2 {
            self.attempts += 1;
            let played = self.session.play(&script, self.run.trace.len()).await?;
            let trace = self.session.trace();
            let same =
                trace.iter().map(|stamped| &stamped.event).eq(self.run.trace.iter().map(|stamped| &stamped.event));
            if !same || !matches!(played, Played::Ended(_)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn take_shortcut(&mut self) -> Result<bool> {
        for script in self.session.oracle.shortcuts(&self.run.trace)? {
            if self.improves(&script).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Leaves out ever smaller stretches of the script, and says whether that ever helped.
    async fn leave_out(&mut self) -> Result<bool> {
        let mut script = self.session.oracle.script(&self.run.trace)?;
        let (mut size, mut improved) = (script.len().saturating_sub(1), false);
        while size > 0 && !self.is_spent() {
            let mut start = 0;
            while start + size <= script.len() && !self.is_spent() {
                if self.improves(&[&script[..start], &script[start + size..]].concat()).await? {
                    script = self.session.oracle.script(&self.run.trace)?;
                    improved = true;
                } else {
                    start += if script.len() <= SHORT { 1 } else { size };
                }
            }
            size = if size <= 4 || script.len() <= SHORT { (size - 1).min(script.len()) } else { size.div_ceil(2) };
        }
        Ok(improved)
    }

    /// Tries a script, and keeps its trace if that fails sooner than the best so far.
    async fn improves(&mut self, script: &[Move]) -> Result<bool> {
        if !self.tried.insert(std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, script)) {
            return Ok(false);
        }
        let cost = |trace: &[Stamped]| (trace.len(), trace.last().map(|last| last.to));
        for _ in 0..self.tries {
            if self.is_spent() {
                break;
            }
            self.attempts += 1;
            if let Played::Ended(report) = self.session.play(script, self.run.trace.len()).await?
                && report.verdict() == Verdict::Fail
                && let trace = self.session.trace()
                && cost(&trace) < cost(&self.run.trace)
            {
                (self.run.outcome, self.run.trace) = (*report, trace);
                return Ok(true);
            }
        }
        Ok(false)
    }
}
