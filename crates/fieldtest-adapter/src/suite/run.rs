//! Checking a suite against a device, and running it.

use std::any::Any;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::pin::{Pin, pin};

use fieldtest_core::{Finding, Located, Report, Verdict};
use futures_util::FutureExt;

use super::assert::equal;
use super::interrupt::Interrupts;
use super::wait::Wait;
use super::{Action, Case, Step, Suite};
use crate::{Device, Error, Kind, Signal, Value};

/// A report of thousands of cases plots its failures, and only the first passes.
const MAX_CHARTS_OF_PASSES: usize = 24;

impl Suite {
    /// Checks every step against the device's signals, and changes nothing on the device.
    pub async fn check(&self, device: &dyn Device) -> Result<(), Error> {
        self.checked_signals(device).await.map(drop)
    }

    /// Checks the suite, then runs each case between `setup` and `teardown`.
    ///
    /// A wrong value or the device's own refusal fails a case; a lost link makes it inconclusive. The result is an
    /// error if the suite does not fit the device, or the device cannot be reached at all.
    ///
    /// On Ctrl-C or SIGTERM the teardown runs, and the result is [`Error::Interrupted`], as it is for every later run
    /// in this process. Between runs those signals end the process, so a program with handlers of its own should call
    /// [`Suite::run_until`] instead. A panic goes on after the teardown. Dropping the future skips the teardown.
    pub async fn run(&self, device: &dyn Device) -> Result<Report, Error> {
        let interrupts = catch_interrupts()?;
        self.run_until(device, interrupts.received()).await
    }

    /// Like [`Suite::run`], but it is `stop` that interrupts it, and no signal handler is installed.
    pub async fn run_until(&self, device: &dyn Device, stop: impl Future<Output = ()>) -> Result<Report, Error> {
        let mut stop = pin!(stop);
        let mut run = self.prepare(device, stop.as_mut()).await?;
        let mut cases = self.cases.iter();
        let mut halt = None;
        while halt.is_none()
            && let Some(case) = cases.next()
        {
            match case.steps.is_empty() {
                true => run.report = run.report.skipped(&case.name, "it has no steps"),
                false => halt = run.case(case, stop.as_mut(), async {}).await.err(),
            }
        }
        if halt.is_none() && stop.now_or_never().is_some() {
            halt = Some(Halt::Interrupted);
        }
        let reason = match &halt {
            Some(Halt::UnknownState) => "a write in the setup or teardown had an unknown outcome, and is not repeated",
            _ => "the suite was interrupted",
        };
        run.report = cases.fold(run.report, |report, case| report.skipped(&case.name, reason));
        run.finish(halt)
    }

    /// Runs your own test code between this suite's `setup` and `teardown`, which also runs if the code panics.
    ///
    /// The suite's cases are not run. If the setup or teardown does not pass, that is an [`Error::Device`].
    pub async fn around<T>(&self, device: &dyn Device, test: impl Future<Output = T>) -> Result<T, Error> {
        let interrupts = catch_interrupts()?;
        let mut stop = pin!(interrupts.received());
        let mut run = self.prepare(device, stop.as_mut()).await?;
        let mut output = None;
        let halt = run.case(&Case::new("setup"), stop, async { output = Some(test.await) }).await.err();
        let report = run.finish(halt)?;
        let problem = report.findings.iter().find(|finding| finding.verdict != Verdict::Pass);
        let failed = || Error::device(&self.name, problem.map_or("", |finding| &finding.message));
        output.filter(|_| problem.is_none()).ok_or_else(failed)
    }

    async fn prepare<'a>(&'a self, device: &'a dyn Device, stop: Pin<&mut impl Future>) -> Result<Run<'a>, Error> {
        let report = Report::new(&self.name);
        let ready = async {
            let signals = self.checked_signals(device).await?;
            device.connect().await.map(|()| signals)
        };
        let signals = tokio::select! {
            biased;
            _ = stop => return Err(Error::Interrupted(report.into())),
            signals = ready => signals?,
        };
        Ok(Run { suite: self, device, signals, report, has_reached_device: false })
    }

    async fn checked_signals(&self, device: &dyn Device) -> Result<HashMap<&str, Signal>, Error> {
        let mut signals = HashMap::new();
        for step in self.setup.iter().chain(self.cases.iter().flat_map(|case| &case.steps)).chain(&self.teardown) {
            let name = step.subject();
            if !signals.contains_key(name) {
                signals.insert(name, device.describe(name).await.map_err(|error| step.locate(error))?);
            }
            step.check(&signals[name]).map_err(|error| step.locate(error))?;
        }
        Ok(signals)
    }
}

fn catch_interrupts() -> Result<Interrupts, Located> {
    Interrupts::catch().map_err(|error| Located::new(format_args!("cannot catch Ctrl-C: {error}")))
}

/// Why the remaining cases do not run.
enum Halt {
    Interrupted,
    Panicked(Box<dyn Any + Send>),
    Unreachable(Error),
    UnknownState,
}

struct Run<'a> {
    suite: &'a Suite,
    device: &'a dyn Device,
    signals: HashMap<&'a str, Signal>,
    report: Report,
    /// A bridge may answer while the device behind it does not, which only a first step shows.
    has_reached_device: bool,
}

/// What some steps showed.
#[derive(Default)]
struct Trail {
    details: Vec<String>,
    /// The worst step that did not pass, the first of them if several are as bad.
    problem: Option<(Verdict, String, Option<Step>)>,
    error: Option<Error>,
    /// The step that has begun and not ended.
    under_way: Option<String>,
}

impl Trail {
    fn finding(self, name: &str, requirements: &[String]) -> Finding {
        let (verdict, message, step) = match &self.problem {
            Some((verdict, why, step)) => (*verdict, format!("{name}: {why}"), step.as_ref()),
            None => (Verdict::Pass, name.to_owned(), None),
        };
        let requirements =
            step.filter(|step| !step.requirements.is_empty()).map_or(requirements, |step| &step.requirements);
        let location = step.and_then(|step| step.location.clone());
        Finding::new(verdict, name, message).details(self.details).requirements(requirements).at(location)
    }

    fn has_unknown_outcome(&self) -> bool {
        matches!(self.error, Some(Error::UnknownOutcome { .. }))
    }
}

impl Run<'_> {
    /// Runs the setup, the case's steps, `more` if they passed, and the teardown.
    async fn case(&mut self, case: &Case, stop: Pin<&mut impl Future>, more: impl Future) -> Result<(), Halt> {
        let mut trail = Trail::default();
        let body = async {
            if !self.steps(&self.suite.setup, &case.name, &mut trail).await {
                return trail.has_unknown_outcome().then_some(Halt::UnknownState);
            }
            if self.steps(&case.steps, &case.name, &mut trail).await {
                more.await;
            }
            None
        };
        let mut halt = tokio::select! {
            biased;
            _ = stop => Some(Halt::Interrupted),
            ended = AssertUnwindSafe(body).catch_unwind() => ended.unwrap_or_else(|panic| Some(Halt::Panicked(panic))),
        };
        if let Some(Halt::Interrupted) = halt {
            let during = trail.under_way.take().map_or_else(String::new, |step| format!(" during `{step}`"));
            trail.problem = Some((Verdict::Inconclusive, format!("interrupted{during}"), None));
        }
        if let (Some(error @ Error::Connect { .. }), false) = (&trail.error, self.has_reached_device) {
            halt = Some(Halt::Unreachable(error.clone()));
        }
        self.report.findings.push(trail.finding(&case.name, &case.requirements));
        let teardown_halt = self.teardown(case).await;
        halt.or(teardown_halt).map_or(Ok(()), Err)
    }

    /// Tries every step, whatever becomes of the others: each may be the one that makes the machine safe.
    async fn teardown(&mut self, case: &Case) -> Option<Halt> {
        let name = format!("teardown after {}", case.name);
        let (mut trail, mut halt) = (Trail::default(), None);
        for step in &self.suite.teardown {
            if let Err(panic) = AssertUnwindSafe(self.step(step, &name, &mut trail)).catch_unwind().await {
                halt = Some(Halt::Panicked(panic));
            }
            halt = halt.or(trail.has_unknown_outcome().then_some(Halt::UnknownState));
        }
        if trail.problem.is_some() {
            self.report.findings.push(trail.finding(&name, &case.requirements));
        }
        halt
    }

    /// Whether all the steps passed. It stops at the first that does not.
    async fn steps(&mut self, steps: &[Step], case: &str, trail: &mut Trail) -> bool {
        for step in steps {
            if self.step(step, case, trail).await != Verdict::Pass {
                return false;
            }
        }
        true
    }

    async fn step(&mut self, step: &Step, case: &str, trail: &mut Trail) -> Verdict {
        trail.under_way = Some(step.to_string());
        let result = self.perform(step, case).await;
        let label = trail.under_way.take().unwrap_or_default();
        self.has_reached_device |= !matches!(result, Err(Error::Connect { .. }));
        let (verdict, said) = result.unwrap_or_else(|error| {
            let verdict = if matches!(error, Error::Device { .. }) { Verdict::Fail } else { Verdict::Inconclusive };
            (verdict, format!("{label}: {}", trail.error.insert(error)))
        });
        if verdict == Verdict::Pass {
            trail.details.push(if said.is_empty() { label } else { format!("{label}: {said}") });
        } else if trail.problem.as_ref().is_none_or(|(worst, ..)| verdict > *worst) {
            trail.details.extend(trail.problem.replace((verdict, said, Some(step.clone()))).map(|(_, why, _)| why));
        } else {
            trail.details.push(said);
        }
        verdict
    }

    async fn perform(&mut self, step: &Step, case: &str) -> Result<(Verdict, String), Error> {
        match &step.action {
            Action::Read(signal) => {
                let value = self.device.read(signal).await?.finite().map_err(|why| Error::device(signal, why))?;
                Ok((Verdict::Pass, value.to_string()))
            }
            Action::Write(signal, value) => {
                self.device.write(signal, value.clone()).await.map(|()| (Verdict::Pass, String::new()))
            }
            Action::Call { method, arguments, returns } => {
                let outputs = self.device.call(method, arguments.clone()).await?;
                let kinds = self.signals[step.subject()].outputs.iter().flatten().chain(std::iter::repeat(&Kind::Any));
                let is_as = |expected: &&Vec<Value>| {
                    let mut pairs = outputs.iter().zip(*expected).zip(kinds);
                    outputs.len() == expected.len()
                        && pairs
                            .all(|((output, wanted), kind)| equal(kind, &kind.plain(output), &kind.plain(wanted), None))
                };
                let unmet = returns.as_ref().filter(|expected| !is_as(expected)).cloned().map(Value::Array);
                let outputs = Value::Array(outputs);
                Ok(match unmet {
                    Some(expected) => {
                        (Verdict::Fail, format!("{method} should return {expected}, but returned {outputs}"))
                    }
                    _ => (Verdict::Pass, format!("returned {outputs}")),
                })
            }
            Action::Assert(assert) => {
                let mut wait = Wait::new(assert, &self.signals[step.subject()].kind);
                let result = wait.follow(self.device).await;
                let verdict = *result.as_ref().unwrap_or(&Verdict::Inconclusive);
                if verdict != Verdict::Pass || self.report.figures.len() < MAX_CHARTS_OF_PASSES {
                    self.report.figures.extend(wait.chart(case, verdict).map(Into::into));
                }
                result.map(|verdict| (verdict, wait.explain(verdict)))
            }
        }
    }

    fn finish(self, halt: Option<Halt>) -> Result<Report, Error> {
        match halt {
            None | Some(Halt::UnknownState) => Ok(self.report),
            Some(Halt::Interrupted) => Err(Error::Interrupted(self.report.into())),
            Some(Halt::Unreachable(error)) => Err(error),
            Some(Halt::Panicked(panic)) => resume_unwind(panic),
        }
    }
}
