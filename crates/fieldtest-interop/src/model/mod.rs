//! A checked model: its parties and its state machine, with the rules compiled.

pub(crate) mod architecture;
mod check;
mod compile;
pub(crate) mod draft;
pub(crate) mod load;
pub(crate) mod pattern;
pub(crate) mod trigger;
mod xml;

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use fieldtest_core::{Located, Location, Verdict};

use self::draft::Places;
use self::pattern::{Part, Pattern};
use self::trigger::Sending;
use crate::definition::Definition;
use crate::rule::parse::Vocabulary;
use crate::rule::template::Given;
use crate::{Architecture, Error, Evaluator, Loader, Outcome, Rule, Selector, Trace};

/// The variable in which a loop counts, from 1.
pub(crate) const COUNTER: &str = "counter";

/// What a live run may take beyond the model's own deadlines, unless the model has a `timeout`.
const SPARE_TIME: Duration = Duration::from_secs(30);

/// Parties and a state machine over their messages. It never changes, and is cheap to clone.
#[derive(Clone)]
pub struct Model(pub(crate) Arc<Machine>);

pub(crate) struct Machine {
    pub(crate) definition: Definition,
    pub(crate) vocabulary: Vocabulary,
    pub(crate) given: Given,
    places: Arc<Places>,
    /// The start comes first.
    pub(crate) states: Vec<State>,
    /// In the order of the definition's.
    pub(crate) edges: Vec<Edge>,
    pub(crate) never: Vec<Pattern>,
    /// Those of them that name no state.
    pub(crate) never_anywhere: Vec<usize>,
    pub(crate) key: Vec<Selector>,
}

/// A state of a model.
#[derive(Debug, Clone, Default)]
pub struct State {
    /// Its name.
    pub name: String,
    /// The verdict on reaching it, if it is an end.
    pub end: Option<Verdict>,
    pub(crate) out: Vec<usize>,
    /// The messages that are forbidden in it by name.
    pub(crate) never: Vec<usize>,
    /// How long it can last, and the transition to take then. With none, the time running out is a failure.
    pub(crate) alarm: Option<(Duration, Option<usize>)>,
}

pub(crate) struct Edge {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) action: Action,
    pub(crate) within: Option<Duration>,
    pub(crate) times: Option<u64>,
}

pub(crate) enum Action {
    /// One message, or several in any order.
    Observe(Vec<Pattern>),
    Send(Box<Sending>),
    After(Duration),
    Exit,
}

impl Edge {
    pub(crate) fn patterns(&self) -> &[Pattern] {
        if let Action::Observe(patterns) = &self.action { patterns } else { &[] }
    }
}

impl Machine {
    /// Where a transition was written.
    pub(crate) fn place_of(&self, edge: usize) -> Location {
        self.places.of(&format!("transitions/{edge}"))
    }

    pub(crate) fn place_of_rule(&self, pattern: &Pattern, part: &Part) -> Location {
        self.places.of(&format!("{}/{part}", pattern.path))
    }

    /// Whether a transition describes what must not happen, rather than what is awaited.
    pub(crate) fn is_failing(&self, edge: &Edge) -> bool {
        self.states[edge.to].end == Some(Verdict::Fail)
    }
}

impl Model {
    /// Loads a TOML model, or imports a ModelInterop XML one. A [`Loader`] can also set variables and URLs.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Loader::new().load(path)
    }

    /// Its title.
    pub fn name(&self) -> &str {
        &self.0.definition.name
    }

    /// The model as written, with the transitions of included models after its own.
    pub fn definition(&self) -> &Definition {
        &self.0.definition
    }

    /// Its parties and their links.
    pub fn architecture(&self) -> &Architecture {
        &self.0.vocabulary.architecture
    }

    /// Its states, the start first.
    pub fn states(&self) -> &[State] {
        &self.0.states
    }

    /// Reads a rule that may use this model's namespaces, schemas and plug-in fields.
    pub fn rule(&self, text: &str) -> Result<Rule, Error> {
        Ok(self.0.vocabulary.rule(text).map_err(Located::new)?)
    }

    /// How long a live run may take: the model's `timeout`, or else 30 seconds more than its deadlines add up to.
    pub fn timeout(&self) -> Duration {
        let rounds = self.0.edges.iter().filter_map(|edge| edge.times).max().unwrap_or(1).max(1);
        let alarms = self.0.states.iter().filter_map(|state| state.alarm).map(|(delay, _)| delay);
        let deadlines =
            alarms.fold(Duration::ZERO, Duration::saturating_add).saturating_mul(rounds.try_into().unwrap_or(u32::MAX));
        self.0.definition.timeout.unwrap_or(SPARE_TIME + deadlines.min(fieldtest_core::duration::LONGEST))
    }

    /// Judges a recorded run.
    pub fn replay(&self, mut trace: Trace) -> Outcome {
        trace.name_parties(self.architecture());
        let mut evaluator = Evaluator::new(self);
        evaluator.follow(&trace);
        evaluator.conclude(trace)
    }
}

impl FromStr for Model {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Loader::new().parse(text)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Model").field(&self.0.definition).finish()
    }
}
