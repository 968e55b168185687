//! Offline timed test cases: made from the model alone, stored, read by people, and run later.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use fieldtest_core::text::{self, MAX_FILE_BYTES};
use serde::{Deserialize, Serialize};

use super::oracle::RtiocoOracle;
use super::{Simulation, Tester};
use crate::online::{Next, Oracle, Stamped};
use crate::timed::Monitor;
use crate::timed::track::outlook::EdgeSet;
use crate::{Action, Event, Report, Result, Sut, Verdict, block_on};

const VERSION: u32 = 1;
/// The lengths of the simulated runs that cases are cut from. Short ones come first, so most edges get a short case.
const RUN_LENGTHS: [usize; 5] = [6, 16, 50, 200, 1000];
const RUNS_PER_LENGTH: usize = 24;

/// Test cases that together cover a timed model's edges.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suite {
    version: u32,
    /// The cases, each of which starts from a reset.
    pub cases: Vec<Case>,
    /// How many of the implementation's edges they can take.
    pub covered: usize,
    /// The edges that no case takes.
    pub uncovered: Vec<String>,
}

/// One run that the model allows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// Its name in reports.
    pub name: String,
    /// Its steps. Each one's times count from the step before.
    pub steps: Vec<CaseStep>,
}

/// A step of a [`Case`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "lowercase")]
pub enum CaseStep {
    /// Wait, then send an input.
    Send {
        /// How long to wait.
        #[serde(with = "fieldtest_core::duration")]
        after: Duration,
        /// What to send.
        input: Action,
    },
    /// Wait for an output.
    Expect {
        /// What should come.
        output: Action,
        /// How soon it may.
        #[serde(with = "fieldtest_core::duration")]
        earliest: Duration,
        /// How long to wait for it.
        #[serde(with = "fieldtest_core::duration")]
        latest: Duration,
    },
}

impl fmt::Display for CaseStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Send { after, input } => write!(f, "after {after:?} send {input}"),
            Self::Expect { output, earliest, latest } => write!(f, "expect {output} after {earliest:?} to {latest:?}"),
        }
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} of the implementation's {} edges covered; cases: {}",
            self.covered,
            self.total(),
            self.cases.len()
        )?;
        self.uncovered.iter().try_for_each(|edge| write!(f, "\n  not covered: {edge}"))
    }
}

impl Suite {
    /// How many edges the implementation has.
    pub fn total(&self) -> usize {
        self.covered + self.uncovered.len()
    }

    /// How many inputs the cases send in all.
    pub fn inputs(&self) -> usize {
        self.cases.iter().flat_map(|case| &case.steps).filter(|step| matches!(step, CaseStep::Send { .. })).count()
    }

    /// Opens a file that [`save`](Self::save) wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let json = text::read(&path, MAX_FILE_BYTES)?;
        Ok(crate::stored::from_json(&json, "a timed suite", VERSION).map_err(|error| error.in_file(path))?)
    }

    /// Writes the suite as JSON.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        crate::formats::write(path.as_ref(), &format!("{:#}\n", serde_json::json!(self)))
    }
}

impl Tester {
    /// Makes cases from seeded runs of the model, keeping of each only as much as covers new edges.
    pub fn suite(&self) -> Result<Suite> {
        let (view, mut oracle) = (&self.specification.0.implementation, self.oracle()?);
        let edges: Vec<_> = view.members().flat_map(|process| process.edges.clone()).collect();
        let (mut covered, mut cases) = (EdgeSet::new(view.model().edges.len()), Vec::new());
        let mut simulation = Simulation::new(&self.specification).seed(self.seed);
        for (index, length) in RUN_LENGTHS.iter().flat_map(|length| [*length; RUNS_PER_LENGTH]).enumerate() {
            if covered.count() == edges.len() {
                break;
            }
            let driver =
                self.driver.clone().steps(length).seed(self.seed.wrapping_add(index as u64)).shrink_attempts(0);
            let steps = self.cut(&block_on(driver.run(&mut oracle, &mut simulation))?.trace, &mut covered)?;
            cases.extend((!steps.is_empty()).then(|| Case { name: format!("case {}", cases.len() + 1), steps }));
        }
        let uncovered = edges.iter().filter(|edge| !covered.contains(**edge)).map(|edge| view.model().edge_name(*edge));
        Ok(Suite { version: VERSION, cases, covered: covered.count(), uncovered: uncovered.collect() })
    }

    /// The steps of a trace up to the last that adds to `covered`.
    fn cut(&self, trace: &[Stamped], covered: &mut EdgeSet) -> Result<Vec<CaseStep>> {
        let mut monitor = Monitor::new(&self.specification)?;
        let (mut steps, mut useful, mut then) = (Vec::new(), 0, Duration::ZERO);
        for stamped @ Stamped { event, to: now, .. } in trace {
            let step = match event {
                Event::Quiescence => continue,
                Event::Input(input) => CaseStep::Send { after: *now - then, input: input.clone() },
                Event::Output(output) => {
                    let allowed = monitor.allowed()?.into_iter().filter(|allowed| allowed.output == *output);
                    let (earliest, latest) = allowed.fold((*now, *now), |(earliest, latest), allowed| {
                        (earliest.min(allowed.earliest), latest.max(allowed.latest.unwrap_or(*now)))
                    });
                    CaseStep::Expect {
                        output: output.clone(),
                        earliest: earliest.saturating_sub(then),
                        latest: latest - then,
                    }
                }
            };
            if monitor.judge(stamped)?.is_some() {
                break;
            }
            let before = covered.count();
            covered.add_all(&monitor.implementation.covered);
            steps.push(step);
            useful = if covered.count() > before { steps.len() } else { useful };
            then = *now;
        }
        steps.truncate(useful);
        Ok(steps)
    }

    /// Runs each case, with the model as the judge. A case is inconclusive if the system legally goes another way.
    pub async fn run_suite(&self, suite: &Suite, sut: &mut impl Sut) -> Result<Report> {
        let mut report =
            Report::new(format!("timed suite for {}", self.specification.network().name())).seed(self.seed);
        for Case { name, steps } in &suite.cases {
            let mut oracle = self.oracle()?;
            oracle.follower = Some(Follower { steps: steps.clone(), done: 0, since: Duration::ZERO, waited: false });
            let driver = self.driver.clone().steps(1000 + 10 * steps.len()).shrink_attempts(0);
            let outcome = driver.run(&mut oracle, sut).await?.report();
            let unfinished = oracle.follower.is_some_and(|follower| follower.done < steps.len());
            if outcome.verdict() == Verdict::Fail {
                report.figures.extend(outcome.figures);
            }
            report.findings.extend(outcome.findings.into_iter().map(|mut finding| {
                if finding.verdict == Verdict::Pass {
                    finding.details.clear();
                    finding.verdict = if unfinished { Verdict::Inconclusive } else { Verdict::Pass };
                }
                (finding.check, finding.message) = (name.clone(), format!("{name}: {}", finding.message));
                finding
            }));
        }
        Ok(report)
    }
}

/// How far a case has got.
pub(super) struct Follower {
    steps: Vec<CaseStep>,
    done: usize,
    /// When the last step was done.
    since: Duration,
    /// Whether the wait after the last step has begun.
    waited: bool,
}

impl Follower {
    pub(crate) fn next(&mut self, oracle: &mut RtiocoOracle, now: Duration) -> Result<Next> {
        let left = |time: Duration| self.since.saturating_add(time).saturating_sub(now);
        // Just past the deadline, so that silence is a fail and not a mere departure from the case.
        let grace = oracle.monitor.latency.total() + Duration::from_nanos(oracle.planner.resolution as u64);
        let step = match self.steps.get(self.done) {
            Some(CaseStep::Send { after, .. }) if !left(*after).is_zero() => return Ok(Next::Observe(left(*after))),
            Some(CaseStep::Send { input, .. }) if oracle.admits(input, now)? => return Ok(Next::send(input.clone())),
            Some(CaseStep::Expect { latest, .. }) if !left(*latest + grace).is_zero() => {
                return Ok(Next::Observe(left(*latest + grace)));
            }
            step => step,
        };
        // What the last input sets off is part of the test.
        if !std::mem::replace(&mut self.waited, true)
            && let Some(time) = oracle.until_overdue(now)?
        {
            return Ok(Next::Observe(time));
        }
        Ok(Next::Stop(Box::new(match step {
            Some(step) => oracle.monitor.inconclusive(format!("the system legally went another way at `{step}`")),
            None => oracle.conclude()?,
        })))
    }

    pub(crate) fn saw(&mut self, stamped: &Stamped) {
        let is_step = match (self.steps.get(self.done), &stamped.event) {
            (Some(CaseStep::Send { .. }), Event::Input(_)) => true,
            (Some(CaseStep::Expect { output, .. }), Event::Output(came)) => came == output,
            _ => false,
        };
        if is_step {
            (self.done, self.since) = (self.done + 1, stamped.to);
        }
    }
}
