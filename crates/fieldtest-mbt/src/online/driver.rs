//! Testing, shrinking and replaying, for any oracle.

use std::time::Duration;

use super::course::Exploring;
use super::session::{Played, Session};
use super::{Oracle, Run, SavedRun, Stamped};
use crate::{Event, Finding, Report, Result, Sut, Verdict};

/// Runs an [`Oracle`] against a system: tests, shrinks what fails, and replays.
#[derive(Debug, Clone)]
pub(crate) struct Driver {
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
    pub(crate) fn steps(self, steps: usize) -> Self {
        Self { steps, ..self }
    }

    pub(crate) fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    pub(crate) fn trace_limit(self, events: usize) -> Self {
        Self { trace_limit: events.max(2), ..self }
    }

    pub(crate) fn shrink_attempts(self, shrink_attempts: usize) -> Self {
        Self { shrink_attempts, ..self }
    }

    pub(crate) fn shrink_time(self, shrink_time: Duration) -> Self {
        Self { shrink_time, ..self }
    }

    /// Tests until the oracle gives a verdict or the steps are used up, and shrinks a failure.
    pub(crate) async fn run<O: Oracle, S: Sut>(&self, oracle: &mut O, sut: &mut S) -> Result<Run> {
        let mut session = Session::new(oracle, sut);
        let mut exploring = Exploring::new(self.steps, self.trace_limit, self.seed);
        let report = match session.follow(&mut exploring).await?.map(|report| *report).or_else(|| exploring.doubt()) {
            Some(report) => report,
            None => session.oracle.conclude()?,
        };
        if session.log.truncated {
            let report = report.note("the trace has lost its beginning, so only the seed repeats this run");
            return Ok(session.finish(report, Some(self.seed)));
        }
        let run = session.finish(report, Some(self.seed));
        self.shrunk(run, oracle, sut).await
    }

    /// Brings each trace about from a reset, until one fails, and shrinks that. If the system takes another legal path,
    /// on which a trace's inputs cannot all be sent, the verdict is inconclusive at best.
    pub(crate) async fn run_traces<O: Oracle, S: Sut>(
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
            None if session.log.steps == 0 => inconclusive("no step was taken"),
            None => session.oracle.conclude()?,
        };
        let run = session.finish(report, None);
        self.shrunk(run, oracle, sut).await
    }

    /// Repeats a saved run, as [`run_traces`](Self::run_traces) does, but with no shrinking.
    pub(crate) async fn replay<O: Oracle, S: Sut>(oracle: &mut O, sut: &mut S, saved: &SavedRun) -> Result<Run> {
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
    pub(crate) fn monitor<O: Oracle>(oracle: &mut O, events: impl IntoIterator<Item = Stamped>) -> Result<Run> {
        oracle.restart(true, true)?;
        let (mut marks, mut inputs, mut ending) = (Vec::new(), 0, None);
        for Stamped { event, from, to } in events {
            inputs += usize::from(matches!(event, Event::Input(_)));
            let mut mark = oracle.mark(event);
            O::stamp(&mut mark, from, to);
            ending = oracle.judge(&mark)?;
            marks.push(mark);
            if ending.is_some() {
                break;
            }
        }
        let report = match ending {
            Some(report) => *report,
            None if marks.is_empty() => inconclusive("the trace is empty"),
            None => oracle.conclude()?,
        };
        let (unit, covered) = (oracle.time_unit(), oracle.covered_edges());
        Ok(Run {
            steps: marks.len(),
            inputs,
            resets: 0,
            seed: None,
            unit,
            covered,
            trace: oracle.trace(marks),
            outcome: report,
        })
    }
}

pub(super) fn inconclusive(message: impl Into<String>) -> Report {
    Report::new("online test").with(Finding::inconclusive("online test", message))
}
