//! What a run found.

use std::fmt;

use fieldtest_core::figure::{Edge, Sequence, Table, Tone};

use super::check::Subject;
use super::{Class, Coverage, Frame, Region, Tally};
use crate::{Finding, Location, Report, Verdict};

/// How many of a failure's last exchanges its finding lists.
const LISTED: usize = 40;

/// A frame and its answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    /// What was sent.
    pub frame: Frame,
    /// What came back in time.
    pub answer: Option<String>,
}

/// A broken check, and the case that broke it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Failure {
    /// The check's class.
    pub class: Class,
    /// The check's name.
    pub check: String,
    /// What was expected, and what came.
    pub reason: String,
    /// The line that added the check, unless it is built in.
    pub location: Option<Location>,
    /// All that was exchanged since the reset. It is empty for a failure at start-up.
    pub exchanges: Vec<Exchange>,
}

impl Failure {
    /// The frames that cause it.
    pub fn frames(&self) -> Vec<Frame> {
        self.exchanges.iter().map(|exchange| exchange.frame.clone()).collect()
    }

    /// The same on one line, with repeats counted: `0.0.0.102 ×8, 0.0.0.0`. A long case begins with `…`.
    pub fn input(&self) -> String {
        let repeats = self.exchanges.chunk_by(|a, b| a.frame == b.frame).map(|run| match run.len() {
            1 => run[0].frame.to_string(),
            times => format!("{} ×{times}", run[0].frame),
        });
        let mut parts: Vec<String> = repeats.collect();
        if parts.len() > 6 {
            parts.splice(..parts.len() - 5, ["…".to_owned()]);
        }
        parts.join(", ")
    }

    fn finding(&self) -> Finding {
        let skipped = self.exchanges.len().saturating_sub(LISTED);
        let lines = self.exchanges.iter().enumerate().skip(skipped).map(|(at, Exchange { frame, answer })| {
            format!("{:>3}  {frame}  ->  {}", at + 1, answer.as_deref().unwrap_or("(no answer)"))
        });
        Finding::fail(&self.check, self.to_string()).details(lines).at(self.location.clone())
    }

    fn diagram(&self) -> Sequence {
        let mut messages = Vec::new();
        for Exchange { frame, answer } in &self.exchanges {
            messages.push(Edge { from: 0, to: 1, label: frame.to_string(), tone: Tone::Plain });
            messages.extend(answer.clone().map(|label| Edge { from: 1, to: 0, label, tone: Tone::Plain }));
        }
        if let Some(last) = messages.last_mut() {
            last.tone = Tone::Bad;
        }
        Sequence { title: "The failing case".into(), parties: vec!["tester".into(), "device".into()], messages }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let when = if self.exchanges.is_empty() { "at start-up".into() } else { format!("after `{}`", self.input()) };
        write!(f, "{} ({}) is broken {when}: {}", self.check, self.class, self.reason)
    }
}

/// The result of [`Injection::run`](super::Injection::run). Its counts leave out the tries of shrinking.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "a run fails nothing until its verdict is read: call `assert_pass`"]
pub struct Run {
    /// What was tested.
    pub title: String,
    /// The seed that repeats it.
    pub seed: u64,
    /// How many frames were sent.
    pub injections: usize,
    /// How many of them went by on a device that only publishes its status.
    pub unanswered: usize,
    /// How each check fared.
    pub checks: Vec<Tally>,
    /// How often each region of the inputs was tried.
    pub regions: Vec<Region>,
    /// The smallest failure found.
    pub failure: Option<Failure>,
    /// How it was shrunk, and where it was saved.
    pub notes: Vec<String>,
}

impl Run {
    /// Fail if a check was broken; inconclusive if a check of the answers never had one to judge; otherwise pass.
    pub fn verdict(&self) -> Verdict {
        self.report().verdict()
    }

    /// Ends a `#[test]` unless the verdict is a pass.
    ///
    /// # Panics
    /// With the report's text, on a fail or an inconclusive verdict.
    #[track_caller]
    pub fn assert_pass(&self) {
        self.report().assert_pass();
    }

    /// A finding for each check, the failing case, and the coverage per class.
    pub fn report(&self) -> Report {
        let mut report = judge(&self.title, &self.checks, self.failure.as_ref(), self.unanswered, true).seed(self.seed);
        let mut coverage = Coverage::default();
        coverage.tried(&self.regions);
        let shares =
            coverage.classes().into_iter().map(|row| format!("{} {} of {}", row.class, row.regions_tried, row.regions));
        let shares = shares.collect::<Vec<_>>().join(", ");
        report = report.note(format!("injections: {}; input regions tried: {shares}", self.injections));
        report.notes.extend(self.notes.iter().cloned());
        let rows = self
            .regions
            .iter()
            .map(|region| vec![region.class.to_string(), region.name.clone(), region.frames.to_string()]);
        let header = ["class", "region", "frames"].map(String::from).into();
        report.figure(coverage.table()).figure(Table { title: "Input regions".into(), header, rows: rows.collect() })
    }
}

/// A finding for each check, and the failing case. If `wants_all`, a check of the answers must have had one to judge.
pub(super) fn judge(
    title: &str,
    checks: &[Tally],
    failure: Option<&Failure>,
    unanswered: usize,
    wants_all: bool,
) -> Report {
    let mut report = Report::new(title);
    report.findings.extend(failure.map(Failure::finding));
    report
        .figures
        .extend(failure.filter(|failure| !failure.exchanges.is_empty()).map(|failure| failure.diagram().into()));
    for tally in checks {
        let (name, about) = (&tally.name, format!("{} ({})", tally.name, tally.class));
        let times = |count| if count == 1 { "once".to_owned() } else { format!("{count} times") };
        report = match (tally.broken, tally.held, tally.subject) {
            _ if failure.is_some_and(|failure| failure.check == *name && failure.location == tally.location) => report,
            (broken @ 1.., ..) => {
                report.with(Finding::fail(name, format!("{about} was broken too, {}", times(broken))))
            }
            (0, held @ 1.., _) => report.with(Finding::pass(name, format!("{about} held {}", times(held)))),
            _ if failure.is_some() => report.skipped(name, "the run ended first"),
            (.., Subject::Greeting) => report.skipped(name, "the device was not reset"),
            (.., Subject::Status) => report.skipped(name, "the device published no status for it"),
            _ if unanswered > 0 => {
                report.with(Finding::inconclusive(name, format!("{about}: the device publishes, but does not answer")))
            }
            _ if wants_all => report.with(Finding::inconclusive(name, format!("{about} applied to no answer"))),
            _ => report.skipped(name, "it applied to no answer"),
        };
    }
    report
}

impl From<Run> for Report {
    fn from(run: Run) -> Self {
        run.report()
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.report().fmt(f)
    }
}
