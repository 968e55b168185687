//! Testing, shrinking and replaying, for any oracle.

use std::time::Duration;

use super::session::{Played, Session};
use super::{Oracle, Run, SavedRun, Stamped};
use crate::{Event, Finding, Report, Result, Rng, Sut, Verdict};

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

pub(super) fn inconclusive(message: impl Into<String>) -> Report {
    Report::new("online test").with(Finding::inconclusive("online test", message))
}
