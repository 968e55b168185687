//! A generated suite, and its JSON.

use std::fmt;
use std::path::Path;

use fieldtest_core::text::{number, printable};
use serde::{Serialize, Serializer};
use serde_json::Value as Json;

use super::goals::Goals;
use super::{Cover, Diagram};
use crate::{Event, Result};

const VERSION: u32 = 1;

/// Test cases, each a run of a model from its start, with an account of what they cover.
///
/// It serialises as `{version, setup, cases: [{name, requirements, steps}], teardown}`.
/// `Display` gives a summary for the terminal.
#[derive(Debug, Clone)]
pub struct Suite {
    pub(super) cover: Cover,
    pub(super) diagram: Diagram,
    pub(super) goals: Goals,
    pub(super) cases: Vec<Case>,
    pub(super) covered: usize,
    pub(super) total: usize,
    pub(super) missed: Vec<Missed>,
}

/// One run of a model.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Case {
    /// A name that no other case of the suite has.
    pub name: String,
    /// The requirements that it tests, in the order met.
    pub requirements: Vec<String>,
    /// What to do, in the model's own JSON, with each `{{expression}}` filled in.
    pub steps: Vec<Json>,
    /// The edges of the model's [`Diagram`] that it takes.
    #[serde(skip)]
    pub edges: Vec<usize>,
    /// What is sent and observed.
    #[serde(skip)]
    pub trace: Vec<Event>,
}

/// A goal that no case meets.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Missed {
    /// The node, edge or requirement.
    pub name: String,
    /// Why not.
    pub reason: Reason,
}

/// Why a goal was missed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(into = "String")]
#[non_exhaustive]
pub enum Reason {
    /// No arrows lead to it from the start.
    Unconnected,
    /// Every reachable state was searched, and guards or token counts rule it out.
    NeverEnabled,
    /// The search stopped at its limit, so the goal may yet be reachable.
    NotFound {
        /// How many states it had seen.
        states: usize,
    },
    /// No path reaches it with so few loops.
    BeyondLoops,
    /// The cases were not made to cover it, and do not.
    NotVisited,
    /// A case leads there, but nothing that the system did shows that it went that way.
    NotShown,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unconnected => f.write_str("nothing leads to it from the start"),
            Self::NeverEnabled => f.write_str("no reachable state enables it"),
            Self::NotFound { states } => {
                write!(
                    f,
                    "not found in {} states, where the search stops; the model may be unbounded",
                    number(*states as f64)
                )
            }
            Self::BeyondLoops => f.write_str("no path reaches it with so few loops"),
            Self::NotVisited => f.write_str("no case goes there"),
            Self::NotShown => f.write_str("the run does not show that the system went there"),
        }
    }
}

impl From<Reason> for String {
    fn from(reason: Reason) -> Self {
        reason.to_string()
    }
}

impl Case {
    /// How many steps the tester takes: outputs and internal steps are the system's.
    pub fn inputs(&self) -> usize {
        self.trace.iter().filter(|event| matches!(event, Event::Input(_))).count()
    }
}

impl Suite {
    /// The suite of cases that were made some other way, with the edges that they happen to cover.
    pub(crate) fn of_cases(diagram: Diagram, cases: Vec<Case>) -> Result<Self> {
        let goals = Goals::new(&diagram, Cover::Edges, &[])?;
        let met = goals.met_by(cases.iter().flat_map(|case| &case.edges).copied());
        let missed = |goal| Missed { name: goals.name(&diagram, goal), reason: Reason::NotVisited };
        let missed: Vec<_> = (0..goals.len()).filter(|&goal| !met[goal]).map(missed).collect();
        let (covered, total) = (goals.len() - missed.len(), goals.len());
        Ok(Self { cover: Cover::Edges, diagram, goals, cases, covered, total, missed })
    }

    /// The cases. Each meets as many new goals as any after it.
    pub fn cases(&self) -> &[Case] {
        &self.cases
    }

    /// How many [inputs](Case::inputs) the cases have in all. Resets are not counted.
    pub fn steps(&self) -> usize {
        self.cases.iter().map(Case::inputs).sum()
    }

    /// How many goals the cases meet.
    pub fn covered(&self) -> usize {
        self.covered
    }

    /// How many goals there are, reachable or not.
    pub fn total(&self) -> usize {
        self.total
    }

    /// The goals that no case meets. For paths, the edges that are on none.
    pub fn missed(&self) -> &[Missed] {
        &self.missed
    }

    /// What the model draws.
    pub fn diagram(&self) -> &Diagram {
        &self.diagram
    }

    /// Sets the steps that bring the device to the model's start, in place of the model's own.
    /// They are the suite's `setup`, which runs before each case.
    #[must_use]
    pub fn reset(mut self, steps: impl IntoIterator<Item = Json>) -> Self {
        self.diagram.reset = steps.into_iter().collect();
        self
    }

    /// Each case's [`trace`](Case::trace), and a last wait, in which an output that follows its last step is seen.
    pub fn traces(&self) -> impl Iterator<Item = Vec<Event>> {
        self.cases.iter().map(|case| Event::ending_in_a_wait(case.trace.clone()))
    }

    /// The suite as JSON.
    pub fn to_json(&self) -> String {
        self.json_of(&self.cases)
    }

    /// The JSON of a suite with just this case, and the same reset and teardown.
    pub fn case_to_json(&self, case: &Case) -> String {
        self.json_of(std::slice::from_ref(case))
    }

    /// Writes the suite's JSON to a file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(fieldtest_core::text::write(path, self.to_json() + "\n")?)
    }

    fn json_of(&self, cases: &[Case]) -> String {
        // Text keys and JSON values always serialise.
        serde_json::to_string_pretty(&self.file(cases)).unwrap_or_default()
    }

    fn file<'a>(&'a self, cases: &'a [Case]) -> File<'a> {
        let Diagram { name, reset, teardown, .. } = &self.diagram;
        File { version: VERSION, name, setup: reset, cases, teardown }
    }

    pub(super) fn summary(&self) -> String {
        let counted =
            |count: usize, noun: &str| format!("{} {noun}{}", number(count as f64), if count == 1 { "" } else { "s" });
        let (covered, total) = (number(self.covered as f64), number(self.total as f64));
        let (cases, steps) = (counted(self.cases.len(), "case"), counted(self.steps(), "step"));
        format!("{covered} of {total} {} covered by {cases}, {steps} in all", self.cover)
    }
}

#[derive(Serialize)]
struct File<'a> {
    version: u32,
    #[serde(skip_serializing_if = "str::is_empty")]
    name: &'a str,
    #[serde(skip_serializing_if = "<[Json]>::is_empty")]
    setup: &'a [Json],
    cases: &'a [Case],
    #[serde(skip_serializing_if = "<[Json]>::is_empty")]
    teardown: &'a [Json],
}

impl Serialize for Suite {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.file(&self.cases).serialize(serializer)
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary())?;
        list_missed(&self.missed, f)
    }
}

/// A line for each of the first few.
pub(super) fn list_missed(missed: &[Missed], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    const SHOWN: usize = 50;
    for Missed { name, reason } in missed.iter().take(SHOWN) {
        write!(f, "\n  not covered: {}: {reason}", printable(name))?;
    }
    match missed.len().saturating_sub(SHOWN) {
        0 => Ok(()),
        more => write!(f, "\n  and {} more", number(more as f64)),
    }
}
