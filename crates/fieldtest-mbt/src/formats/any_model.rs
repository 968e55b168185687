//! A model of whichever kind a file held, and what can be done with all kinds.

use std::path::Path;
use std::time::Duration;

use fieldtest_core::figure::Graph;

use super::{Format, Loader, NondeterministicMealy, TimedModel, dot};
use crate::coverage::{Dialogue, Drawn};
use crate::graphwalker::GraphWalker;
use crate::online::{DEFAULT_TIMEOUT, Run, SavedRun};
use crate::petri::Net;
use crate::timed::Latency;
use crate::{Error, Event, Explorable, Located, Lts, Mealy, Relation, Result, Simulator, Size, Sut, Tester};

/// What a [`Loader`] opened.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum AnyModel {
    /// A labelled transition system.
    Lts(Lts),
    /// A Mealy machine.
    Mealy(Mealy),
    /// A Mealy machine that may answer an input in several ways.
    NondeterministicMealy(NondeterministicMealy),
    /// A network of timed automata.
    Timed(TimedModel),
    /// A Petri net, from PNML or from requirements.
    Net(Box<Dialogue<Net>>),
    /// The models of a GraphWalker file.
    GraphWalker(Box<Dialogue<GraphWalker>>),
}

/// What kind a model is, and how much of it is reachable.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Info {
    /// The kind, in words.
    pub kind: &'static str,
    /// The reachable states.
    pub states: usize,
    /// The steps from them, where those can be counted.
    pub transitions: Option<usize>,
    /// Further counts that this kind of model has, such as `dead_markings`.
    pub counts: Vec<(&'static str, usize)>,
    /// What else a user should know of this model.
    pub notes: Vec<String>,
}

impl Info {
    pub(crate) fn new(kind: &'static str, size: Size) -> Self {
        Self { kind, states: size.states, transitions: Some(size.transitions), counts: Vec::new(), notes: Vec::new() }
    }
}

/// The settings of an online test, for a model of any kind. See [`Tester`] for what they mean.
#[derive(Debug, Clone)]
pub struct TestOptions {
    /// How many inputs and observations to make.
    pub steps: usize,
    /// The seed of the tester's choices, and of a simulation's.
    pub seed: u64,
    /// How long silence must last to count as quiescence.
    pub timeout: Duration,
    /// Which inputs are tried.
    pub relation: Relation,
    /// Events to steer toward.
    pub purpose: Vec<Event>,
    /// A run to repeat, in place of new choices.
    pub replay: Option<SavedRun>,
    /// For a timed model, the longest that the link may delay an event.
    pub latency: Option<Latency>,
    /// For a timed model, a time at which to stop even if steps are left.
    pub duration: Option<Duration>,
}

impl Default for TestOptions {
    fn default() -> Self {
        Self {
            steps: 1000,
            seed: 0,
            timeout: DEFAULT_TIMEOUT,
            relation: Relation::Ioco,
            purpose: Vec::new(),
            replay: None,
            latency: None,
            duration: None,
        }
    }
}

impl AnyModel {
    /// Opens a model file of any format, with no options.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Loader::new().load(path)
    }

    /// The model as the untimed testers, suites and checks take it.
    pub fn untimed(&self) -> Result<&dyn Explorable> {
        match self {
            Self::Lts(lts) => Ok(lts),
            Self::Mealy(machine) => Ok(machine),
            Self::NondeterministicMealy(machine) => Ok(machine),
            Self::Timed(_) => Err(Error::Model("this needs an untimed model, and was given timed automata".into())),
            Self::Net(net) => Ok(&**net),
            Self::GraphWalker(graph) => Ok(&**graph),
        }
    }

    /// The model as a Mealy machine, if it is one.
    pub fn mealy(&self) -> Result<&Mealy> {
        let Self::Mealy(machine) = self else {
            return Err(Error::Model(
                "this needs a deterministic Mealy machine: a DOT file with `input / output` on each edge".into(),
            ));
        };
        Ok(machine)
    }

    /// Explores the model and counts what is reachable.
    pub fn info(&self) -> Result<Info> {
        match self {
            Self::Lts(lts) => Ok(Info::new("labelled transition system", lts.state_space().explore()?)),
            Self::Mealy(machine) => Ok(Info::new("Mealy machine", machine.size())),
            Self::NondeterministicMealy(machine) => Ok(Info::new("nondeterministic Mealy machine", machine.size())),
            Self::Timed(timed) => timed.info(),
            Self::Net(net) => net.model().info(),
            Self::GraphWalker(graph) => Ok(Info {
                counts: vec![("vertices", graph.model().vertex_count()), ("edges", graph.model().edge_count())],
                ..Info::new("GraphWalker model", graph.model().size()?)
            }),
        }
    }

    /// The model drawn for a report.
    pub fn figures(&self) -> Vec<Graph> {
        if let Self::Timed(timed) = self {
            return timed.network.figures();
        }
        if let Self::Net(net) = self {
            return vec![net.model().diagram().figure()];
        }
        self.untimed().ok().and_then(|model| model.state_space().drawing()).into_iter().collect()
    }

    /// Writes the model as .aut or DOT, by the file's extension. A model with data is written as its reachable states.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let lts = || match self {
            Self::Lts(lts) => Ok(lts.clone()),
            _ => Lts::from_model(self.untimed()?),
        };
        let text = match (self, Format::of_path(path)) {
            (Self::Mealy(machine), Some(Format::Dot)) => machine.to_dot(),
            (Self::NondeterministicMealy(machine), Some(Format::Dot)) => dot::write(&machine.diagram().figure()),
            (_, Some(Format::Aut)) => lts()?.to_aut()?,
            (_, Some(Format::Dot)) => lts()?.to_dot(),
            _ => return Err(Located::new("models are written as .aut or .dot").in_file(path).into()),
        };
        super::write(path, &text)
    }

    /// Tests a system online, with the tester that suits the model.
    pub async fn test(&self, sut: &mut impl Sut, options: &TestOptions) -> Result<Run> {
        if let Self::Timed(timed) = self {
            return timed.test(sut, options).await;
        }
        let tester = self.tester(options)?;
        match &options.replay {
            Some(saved) => tester.replay(sut, saved).await,
            None => tester.run(sut).await,
        }
    }

    pub(super) fn tester(&self, options: &TestOptions) -> Result<Tester<'_>> {
        let tester = Tester::new(self.untimed()?).steps(options.steps).seed(options.seed);
        Ok(tester.timeout(options.timeout).relation(options.relation).purpose(options.purpose.clone()))
    }

    /// Tests a simulation of another model.
    pub fn test_model(&self, other: &Self, options: &TestOptions) -> Result<Run> {
        if let (Self::Timed(timed), Self::Timed(other)) = (self, other) {
            return crate::block_on(timed.test_model(other, options));
        }
        crate::block_on(self.test(&mut Simulator::new(other.untimed()?).seed(options.seed), options))
    }
}
