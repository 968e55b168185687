//! The diagrams of the models that are written out in full.

use serde_json::Value as Json;

use super::{Case, Diagram, Drawn, Edge, Node, Replayer, Suite};
use crate::mealy::{CompleteSuite, MealyState};
use crate::{Action, Event, Lts, Mealy, Model, Result, Step, Steps};

impl Drawn for Lts {
    fn diagram(&self) -> Diagram {
        let node = |state| Node::state(self.state_name(&state), state == self.initial());
        let edges = self.graph().raw_edges().iter();
        Diagram {
            nodes: self.graph().node_indices().map(node).collect(),
            edges: edges
                .map(|edge| Edge::arrow(edge.weight.to_string(), edge.source().index(), edge.target().index()))
                .collect(),
            ..Diagram::default()
        }
    }

    fn step_along(&self, _state: &Self::State, edge: usize) -> Result<Option<Step<Self::State>>> {
        let arrow = self.graph().raw_edges().get(edge);
        Ok(arrow.map(|arrow| Step { label: arrow.weight.clone(), target: arrow.target(), edge: Some(edge) }))
    }
}

impl Drawn for Mealy {
    fn diagram(&self) -> Diagram {
        let node = |(state, name): (usize, &String)| Node::state(name.clone(), state == 0);
        let edge = |(from, input, output, to)| Edge::arrow(format!("{input} / {output}"), from, to);
        Diagram {
            nodes: self.states().iter().enumerate().map(node).collect(),
            edges: self.transitions().map(edge).collect(),
            ..Diagram::default()
        }
    }

    fn script(&self, step: &Step<MealyState>) -> Result<Vec<Json>> {
        Ok(step.label.action().map(|input| input.as_str().into()).into_iter().collect())
    }

    fn settle(&self, mut state: MealyState, trace: &mut Vec<Event>) -> Result<MealyState> {
        while let MealyState::Answering { .. } = state
            && let Some(output) = Steps::of(self, &state)?.drain().next()
        {
            trace.push(Event::observed(output.label.action().cloned()));
            state = output.target;
        }
        Ok(state)
    }
}

impl Suite {
    /// A machine's [`CompleteSuite`] in the form of any other. Its coverage counts edges.
    pub fn complete(machine: &Mealy, extra_states: usize) -> Result<Self> {
        let (complete, diagram) = (CompleteSuite::new(machine, extra_states)?, machine.diagram());
        let width = complete.cases().len().to_string().len();
        // Every state has every input, so an input's number is also its step's.
        let numbers: rustc_hash::FxHashMap<&Action, usize> = machine.inputs().iter().zip(0..).collect();
        let mut replayer = Replayer::new(machine, &diagram, MealyState::Waiting(0));
        let case = |((inputs, trace), number): ((&Vec<Action>, _), usize)| {
            let route: Vec<_> = inputs.iter().map(|input| (None, numbers[input])).collect();
            Ok(Case { trace, ..replayer.case(format!("complete {number:0width$}"), &route)? })
        };
        let cases = complete.cases().iter().zip(complete.traces()).zip(1..).map(case).collect::<Result<_>>()?;
        Self::of_cases(diagram, cases)
    }
}
