//! A Mealy machine that may answer an input in several ways.

use fieldtest_core::figure::Graph;
use serde_json::Value as Json;

use crate::coverage::{Diagram, Drawn, Edge, Node};
use crate::lts::Origin;
use crate::mealy::events_of;
use crate::space::IndexSet;
use crate::{Action, Event, Label, Location, Model, Result, Size, Step, Steps};

/// A machine from a DOT file in which some state has two transitions for one input.
#[derive(Debug, Clone)]
pub struct NondeterministicMealy {
    pub(super) names: Vec<String>,
    pub(super) initial: usize,
    /// In the order of their sources.
    pub(super) arrows: Vec<Arrow>,
    pub(super) origin: Origin,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Arrow {
    pub(super) from: usize,
    pub(super) input: Action,
    pub(super) output: Action,
    pub(super) to: usize,
}

/// A state, and on the way there, the arrow and how many of its outputs have been given.
type State = (usize, Option<(usize, usize)>);

impl NondeterministicMealy {
    /// The reachable states, and the transitions from them.
    pub fn size(&self) -> Size {
        let (mut found, mut size) = (IndexSet::from_iter([self.initial]), Size { states: 0, transitions: 0 });
        while let Some(&state) = found.get_index(size.states) {
            let exits = self.exits(state);
            size = Size { states: size.states + 1, transitions: size.transitions + exits.len() };
            found.extend(exits.map(|arrow| self.arrows[arrow].to));
        }
        size
    }

    fn exits(&self, state: usize) -> std::ops::Range<usize> {
        let first_from = |state| self.arrows.partition_point(|arrow| arrow.from < state);
        first_from(state)..first_from(state + 1)
    }

    fn output(&self, arrow: usize, given: usize) -> Option<Action> {
        let event = events_of(&self.arrows[arrow].output).nth(given)?;
        if let Event::Output(output) = event { Some(output) } else { None }
    }

    fn during(&self, arrow: usize, given: usize) -> State {
        (self.arrows[arrow].to, self.output(arrow, given).map(|_| (arrow, given)))
    }
}

impl Model for NondeterministicMealy {
    type State = State;

    fn initial_states(&self) -> Vec<State> {
        vec![(self.initial, None)]
    }

    fn steps(&self, &(state, answering): &State, steps: &mut Steps<State>) -> Result<()> {
        let Some((arrow, given)) = answering else {
            for arrow in self.exits(state) {
                let label = Label::Input(self.arrows[arrow].input.clone());
                steps.push(Step { label, target: self.during(arrow, 0), edge: Some(arrow) });
            }
            return Ok(());
        };
        self.output(arrow, given).into_iter().for_each(|output| steps.output(output, self.during(arrow, given + 1)));
        Ok(())
    }

    fn state_name(&self, &(state, answering): &State) -> String {
        match answering.map(|(arrow, _)| &self.arrows[arrow]) {
            Some(Arrow { from, input, .. }) => format!("{} after {input}", self.names[*from]),
            None => self.names[state].clone(),
        }
    }

    fn location(&self, &(_, answering): &State) -> Option<Location> {
        self.origin.of(answering?.0)
    }

    fn drawing(&self) -> Option<Graph> {
        Some(self.diagram().figure())
    }
}

impl Drawn for NondeterministicMealy {
    fn diagram(&self) -> Diagram {
        let node = |(state, name): (usize, &String)| Node::state(name.clone(), state == self.initial);
        let edge = |Arrow { from, input, output, to }: &Arrow| Edge::arrow(format!("{input} / {output}"), *from, *to);
        Diagram {
            nodes: self.names.iter().enumerate().map(node).collect(),
            edges: self.arrows.iter().map(edge).collect(),
            ..Diagram::default()
        }
    }

    fn script(&self, step: &Step<State>) -> Result<Vec<Json>> {
        Ok(step.label.action().map(|input| input.as_str().into()).into_iter().collect())
    }

    fn settle(&self, (state, answering): State, trace: &mut Vec<Event>) -> Result<State> {
        let outputs = |(arrow, given): (usize, usize)| events_of(&self.arrows[arrow].output).skip(given);
        trace.extend(answering.into_iter().flat_map(outputs));
        Ok((state, None))
    }
}
