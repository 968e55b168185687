//! A model with no inputs or outputs of its own, as a tester can use it.

use fieldtest_core::figure::Graph;

use super::Drawn;
use crate::{Action, Label, Location, Model, Result, Step, Steps};

/// A model in which each unmarked step is a command that the tester sends and the system [answers](Drawn::answer).
///
/// A system answers a GraphWalker edge with the vertex that it has reached, and a net's transition with `done`.
/// It stays silent on a command that it cannot carry out. Links are taken as needed, with no word exchanged.
#[derive(Debug, Clone)]
pub struct Dialogue<M> {
    model: M,
    /// Each edge's number among those that are not links.
    numbers: Vec<Option<usize>>,
}

/// Where a [`Dialogue`] is.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Turn<S> {
    /// The state of the model.
    pub state: S,
    /// The answer that the system has yet to give.
    pub owed: Option<Action>,
}

impl<M: Drawn> Dialogue<M> {
    /// Wraps a model.
    pub fn new(model: M) -> Self {
        let mut numbers = 0..;
        let numbers = model.diagram().edges.iter().map(|edge| if edge.link { None } else { numbers.next() }).collect();
        Self { model, numbers }
    }

    /// The model itself.
    pub fn model(&self) -> &M {
        &self.model
    }

    fn is_link(&self, step: &Step<M::State>) -> bool {
        step.edge.is_some_and(|edge| self.numbers.get(edge) == Some(&None))
    }

    fn turn(&self, step: Step<M::State>) -> Step<Turn<M::State>> {
        let (label, owed) = match &step.label {
            Label::Unmarked(command) => (Label::Input(command.clone()), self.model.answer(&step)),
            label => (label.clone(), None),
        };
        Step {
            label,
            target: Turn { state: step.target, owed },
            edge: step.edge.and_then(|edge| *self.numbers.get(edge)?),
        }
    }
}

/// How many links in a row are followed: into the start, to another model, and back into the first.
const MOST_LINKS: usize = 3;

impl<M: Drawn> Model for Dialogue<M> {
    type State = Turn<M::State>;

    fn initial_states(&self) -> Vec<Self::State> {
        self.model.initial_states().into_iter().map(|state| Turn { state, owed: None }).collect()
    }

    fn steps(&self, turn: &Self::State, steps: &mut Steps<Self::State>) -> Result<()> {
        if let Some(answer) = &turn.owed {
            steps.output(answer, Turn { state: turn.state.clone(), owed: None });
            return Ok(());
        }
        let (mut states, mut next) = (vec![(turn.state.clone(), 0)], 0);
        let start = steps.len();
        while let Some((state, links)) = states.get(next) {
            let (links, nearer) = (*links, steps.len());
            for step in Steps::of(&self.model, state)?.drain() {
                if !self.is_link(&step) {
                    // An edge is taken by way of as few links as will do, since links may change variables.
                    let step = self.turn(step);
                    if step.edge.is_none() || steps[start..nearer].iter().all(|offered| offered.edge != step.edge) {
                        steps.push(step);
                    }
                } else if links < MOST_LINKS && states.iter().all(|(known, _)| *known != step.target) {
                    states.push((step.target, links + 1));
                }
            }
            next += 1;
        }
        Ok(())
    }

    fn state_name(&self, turn: &Self::State) -> String {
        self.model.state_name(&turn.state)
    }

    fn location(&self, turn: &Self::State) -> Option<Location> {
        self.model.location(&turn.state)
    }

    fn drawing(&self) -> Option<Graph> {
        let mut diagram = self.model.diagram();
        diagram.edges.retain(|edge| !edge.link || edge.from.is_empty());
        (!diagram.is_net).then(|| diagram.figure())
    }
}
