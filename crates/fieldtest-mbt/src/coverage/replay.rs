//! From a route through a model to the case that says it.

use super::{Case, Diagram, Drawn};
use crate::space::IndexSet;
use crate::{Error, Event, Label, Result, Step, Steps};

/// One step of a route: the edge that it takes, if that is known, and its index among the steps of its state.
pub(crate) type Pick = (Option<usize>, usize);

pub(crate) struct Replayer<'m, M: Drawn> {
    model: &'m M,
    diagram: &'m Diagram,
    start: M::State,
    /// The requirements that every case meets by starting.
    opening: IndexSet<&'m String>,
    /// Whether any edge adds to those.
    has_requirements: bool,
    steps: Steps<M::State>,
}

impl<'m, M: Drawn> Replayer<'m, M> {
    pub(crate) fn new(model: &'m M, diagram: &'m Diagram, start: M::State) -> Self {
        let opening = diagram.initial_nodes().flat_map(|node| &diagram.nodes[node].requirements).collect();
        let has_requirements = diagram.nodes.iter().any(|node| !node.requirements.is_empty())
            || diagram.edges.iter().any(|edge| !edge.requirements.is_empty());
        Self { model, diagram, start, opening, has_requirements, steps: Steps::default() }
    }

    pub(crate) fn case(&mut self, name: String, route: &[Pick]) -> Result<Case> {
        let (model, mut state) = (self.model, self.start.clone());
        let (mut steps, mut edges, mut trace) = (Vec::new(), Vec::new(), Vec::new());
        for &pick in route {
            let step = self.step(&state, pick)?;
            steps.extend(model.script(&step)?);
            edges.extend(step.edge);
            match &step.label {
                Label::Input(input) => trace.push(Event::Input(input.clone())),
                Label::Output(output) => trace.push(Event::Output(output.clone())),
                Label::Unmarked(command) => {
                    trace.push(Event::Input(command.clone()));
                    trace.extend(model.answer(&step).map(Event::Output));
                }
                Label::Internal => {}
            }
            state = model.settle(step.target, &mut trace)?;
        }
        let mut met = self.opening.clone();
        if self.has_requirements {
            met.extend(edges.iter().flat_map(|&edge| self.diagram.requirements_of(edge)));
        }
        Ok(Case { name, requirements: met.into_iter().cloned().collect(), steps, edges, trace })
    }

    fn step(&mut self, state: &M::State, (edge, index): Pick) -> Result<Step<M::State>> {
        if let Some(step) = edge.map_or(Ok(None), |edge| self.model.step_along(state, edge))? {
            return Ok(step);
        }
        self.model.steps(state, &mut self.steps)?;
        let changed = || Error::Model(format!("the steps of `{}` have changed", self.model.state_name(state)));
        self.steps.drain().nth(index).ok_or_else(changed)
    }
}
