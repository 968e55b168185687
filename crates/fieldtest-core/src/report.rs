use std::cmp::Reverse;
use std::fmt;

use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use crate::text::printable;
use crate::{Figure, Location};

/// The outcome of a test. The order is that of merging: the greater verdict wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// There is evidence, and all of it is as expected.
    Pass,
    /// There is too little evidence to tell.
    Inconclusive,
    /// The device did something that it must not.
    Fail,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "PASS",
            Self::Inconclusive => "INCONCLUSIVE",
            Self::Fail => "FAIL",
        })
    }
}

/// The result of one check or test case.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// How the check came out.
    pub verdict: Verdict,
    /// The check's name, the same on every run: JUnit's test case.
    pub check: String,
    /// What happened, in a sentence that stands alone: what was expected, what came, when and from whom.
    pub message: String,
    /// Further lines of evidence, such as the steps of a trace.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    /// The requirements that the check tests.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<String>,
    /// The line of the model or suite that says what was expected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}

impl Finding {
    /// A finding with the given verdict.
    pub fn new(verdict: Verdict, check: impl Into<String>, message: impl Into<String>) -> Self {
        let (check, message) = (check.into(), message.into());
        Self { verdict, check, message, details: Vec::new(), requirements: Vec::new(), location: None }
    }

    /// A check that ran and held.
    pub fn pass(check: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(Verdict::Pass, check, message)
    }

    /// A check that the device broke.
    pub fn fail(check: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(Verdict::Fail, check, message)
    }

    /// A check with too little evidence.
    pub fn inconclusive(check: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(Verdict::Inconclusive, check, message)
    }

    /// Adds lines of evidence.
    #[must_use]
    pub fn details(mut self, lines: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.details.extend(lines.into_iter().map(Into::into));
        self
    }

    /// Adds requirement tags.
    #[must_use]
    pub fn requirements(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.requirements.extend(tags.into_iter().map(Into::into));
        self
    }

    /// Names the line that states the expectation.
    #[must_use]
    pub fn at(mut self, location: impl Into<Option<Location>>) -> Self {
        self.location = location.into();
        self
    }
}

/// A check that could not run, because the device never sent its input.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NotRun {
    /// The check's name.
    pub check: String,
    /// What it lacked.
    pub reason: String,
}

/// Findings and the evidence for them, as plain data.
///
/// `Display` gives the terminal text. Serialising gives the verdict and the findings, worst first, without the figures.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
#[must_use = "a report fails nothing until its verdict is read: call `assert_pass`"]
pub struct Report {
    /// What was tested, such as `device 16716748`.
    pub title: String,
    /// One entry for each check that ran.
    pub findings: Vec<Finding>,
    /// The checks that did not run.
    pub not_run: Vec<NotRun>,
    /// Context that decides nothing, such as the baseline or the rows skipped.
    pub notes: Vec<String>,
    /// The seed that repeats the run, if anything in it was random.
    pub seed: Option<u64>,
    /// Plots, tables and diagrams for the HTML report.
    pub figures: Vec<Figure>,
}

impl Report {
    /// A report with no findings yet, and so inconclusive.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// Adds a finding.
    pub fn with(mut self, finding: Finding) -> Self {
        self.findings.push(finding);
        self
    }

    /// Lists a check as not run.
    pub fn skipped(mut self, check: impl Into<String>, reason: impl Into<String>) -> Self {
        self.not_run.push(NotRun { check: check.into(), reason: reason.into() });
        self
    }

    /// Adds a line of context.
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Records the run's seed.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Adds a figure.
    pub fn figure(mut self, figure: impl Into<Figure>) -> Self {
        self.figures.push(figure.into());
        self
    }

    /// The worst verdict among the findings; inconclusive if no check ran.
    pub fn verdict(&self) -> Verdict {
        self.findings.iter().map(|finding| finding.verdict).max().unwrap_or(Verdict::Inconclusive)
    }

    /// The findings with failures first and passes last, otherwise in their own order.
    pub fn worst_first(&self) -> Vec<&Finding> {
        let mut findings: Vec<_> = self.findings.iter().collect();
        findings.sort_by_key(|finding| Reverse(finding.verdict));
        findings
    }

    /// Merges two reports under the first one's title: fail over inconclusive over pass.
    pub fn and(self, other: impl Into<Report>) -> Self {
        let (mut merged, other) = (self.with_verdict_stated(), other.into().with_verdict_stated());
        merged.findings.extend(other.findings);
        merged.not_run.extend(other.not_run);
        merged.figures.extend(other.figures);
        for note in other.notes {
            if !merged.notes.contains(&note) {
                merged.notes.push(note);
            }
        }
        match (merged.seed, other.seed) {
            (Some(ours), Some(theirs)) if ours != theirs => merged.note(format!("{}: seed {theirs}", other.title)),
            (ours, theirs) => Self { seed: ours.or(theirs), ..merged },
        }
    }

    /// Turns the absence of findings into a finding, so that a merge cannot make a pass of it.
    fn with_verdict_stated(self) -> Self {
        if !self.findings.is_empty() {
            return self;
        }
        let finding = Finding::inconclusive(&self.title, format!("{}: no check ran", self.title));
        self.with(finding)
    }

    /// Ends a `#[test]` unless the verdict is a pass.
    ///
    /// # Panics
    /// With the report's text, on a fail or an inconclusive verdict.
    #[track_caller]
    pub fn assert_pass(&self) {
        assert!(self.verdict() == Verdict::Pass, "{self}");
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut report = serializer.serialize_struct("Report", 6)?;
        report.serialize_field("title", &self.title)?;
        report.serialize_field("verdict", &self.verdict())?;
        report.serialize_field("findings", &self.worst_first())?;
        report.serialize_field("not_run", &self.not_run)?;
        report.serialize_field("notes", &self.notes)?;
        report.serialize_field("seed", &self.seed)?;
        report.end()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}  {}", self.verdict(), printable(&self.title))?;
        if self.findings.is_empty() {
            write!(f, ": no check ran")?;
        }
        for finding in self.worst_first() {
            let mark = match finding.verdict {
                Verdict::Pass => "ok",
                Verdict::Inconclusive => "?",
                Verdict::Fail => "FAIL",
            };
            write_marked(f, mark, &finding.message)?;
            finding.details.iter().try_for_each(|detail| write_marked(f, "", detail))?;
            if let Some(location) = &finding.location {
                write_marked(f, "", &format!("at {location}"))?;
            }
            if !finding.requirements.is_empty() {
                write_marked(f, "", &format!("requirements: {}", finding.requirements.join(", ")))?;
            }
        }
        for NotRun { check, reason } in &self.not_run {
            write_marked(f, "-", &format!("{check} not run: {reason}"))?;
        }
        self.notes.iter().try_for_each(|note| write_marked(f, "note", note))?;
        self.seed.map_or(Ok(()), |seed| write_marked(f, "seed", &seed.to_string()))
    }
}

/// Indents every line, so that a device's text cannot pose as a line of the report.
fn write_marked(f: &mut fmt::Formatter<'_>, mark: &str, text: &str) -> fmt::Result {
    let marks = std::iter::once(mark).chain(std::iter::repeat(""));
    marks.zip(text.lines()).try_for_each(|(mark, line)| write!(f, "\n  {mark:<4}  {}", printable(line)))
}
