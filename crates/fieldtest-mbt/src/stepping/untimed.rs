//! Stepping through a transition system, a Mealy machine, a net or a GraphWalker graph.

use std::collections::{BTreeSet, HashMap};

use fieldtest_core::figure::Graph;
use indexmap::IndexSet;

use super::{MOST_STOPS, Marks, Move, Spot, Stop, no_such_move};
use crate::petri::Net;
use crate::space::INTERNAL;
use crate::{AnyModel, Event, Label, Result, StateId, StateSpace, Transition};

/// The most possible states that a stop names.
const MOST_NAMED: usize = 12;

pub(super) struct Stepper<'m> {
    space: StateSpace<'m>,
    graph: Graph,
    net: Option<&'m Net>,
    /// In a net, the arcs of each node.
    arcs: HashMap<usize, Vec<usize>>,
    /// In a net, the tokens of each state reached, by place.
    tokens: HashMap<StateId, HashMap<u32, u32>>,
}

impl<'m> Stepper<'m> {
    pub(super) fn new(model: &'m AnyModel) -> Result<Self> {
        let (space, graph) = (model.untimed()?.state_space(), model.figures().pop().unwrap_or_default());
        let net = if let AnyModel::Net(net) = model { Some(net.model()) } else { None };
        let mut arcs = HashMap::<_, Vec<_>>::new();
        for (index, edge) in graph.edges.iter().enumerate().filter(|_| net.is_some()) {
            [edge.from, edge.to].into_iter().for_each(|end| arcs.entry(end).or_default().push(index));
        }
        let tokens = net.map(|net| (0, net.initial().tokens.iter().copied().collect())).into_iter().collect();
        Ok(Self { space, graph, net, arcs, tokens })
    }

    /// How the edges that steps name are drawn.
    pub(super) fn marks(&self, edges: impl IntoIterator<Item = usize>) -> Marks {
        let Some(net) = self.net else {
            let drawn = edges.into_iter().filter(|edge| *edge < self.graph.edges.len());
            return Marks { edges: drawn.map(|edge| (0, edge)).collect(), ..Marks::default() };
        };
        let boxes: Vec<usize> = edges.into_iter().map(|edge| edge.saturating_add(net.places().len())).collect();
        let arcs = boxes.iter().filter_map(|node| self.arcs.get(node)).flatten();
        Marks { edges: arcs.map(|arc| (0, *arc)).collect(), nodes: boxes.iter().map(|node| (0, *node)).collect() }
    }

    pub(super) fn step_through(&mut self, choices: &[usize]) -> Result<Vec<Stop>> {
        let mut states: Vec<StateId> = self.space.initial_states()?.collect();
        let mut stops = vec![self.stop(&states, &[], None)?];
        for (done, &choice) in choices.iter().enumerate() {
            let step = *self.steps_from(&states)?.get(choice).ok_or_else(|| no_such_move(choice, done))?;
            states = vec![self.take(step)];
            let stop = self.stop(&states, &[step.1], stops.last())?;
            stops.push(Stop { label: self.space.label(step.1.label).to_string(), ..stop });
        }
        Ok(stops)
    }

    pub(super) fn retrace(&mut self, events: &[Event]) -> Result<Vec<Stop>> {
        let (mut states, mut stops, mut taken) = (self.space.initial_states()?.collect(), Vec::new(), Vec::new());
        states = self.unseen_from(states, &mut taken)?;
        for (index, event) in events.iter().enumerate() {
            if stops.is_empty() && events.len() - index <= MOST_STOPS {
                stops.push(self.stop(&states, &taken, None)?);
            }
            taken.clear();
            let mut next = Vec::new();
            for &state in &states {
                let steps = self.steps_from(&[state])?;
                let label = |step: &(StateId, Transition)| self.space.label(step.1.label);
                if *event == Event::Quiescence && steps.iter().all(|step| matches!(label(step), Label::Input(_))) {
                    next.push(state);
                }
                let fitting: Vec<_> = steps.iter().filter(|step| is_seen_as(label(step), event)).copied().collect();
                taken.extend(fitting.iter().map(|step| step.1));
                next.extend(fitting.into_iter().map(|step| self.take(step)));
            }
            if !next.is_empty() {
                states = self.unseen_from(next, &mut taken)?;
            }
            if let Some(before) = stops.last() {
                stops.push(Stop { label: event.to_string(), ..self.stop(&states, &taken, Some(before))? });
            }
        }
        if stops.is_empty() {
            stops.push(self.stop(&states, &taken, None)?);
        }
        Ok(stops)
    }

    fn steps_from(&mut self, states: &[StateId]) -> Result<Vec<(StateId, Transition)>> {
        let mut steps = Vec::new();
        for &state in states {
            steps.extend(self.space.transitions(state)?.iter().map(|step| (state, *step)));
        }
        Ok(steps)
    }

    /// The state after a step. A state space hides a net's markings, so its tokens are counted here.
    fn take(&mut self, (from, step): (StateId, Transition)) -> StateId {
        if let Some((net, mut tokens)) = self.net.zip(self.tokens.get(&from).cloned()) {
            if let Some([takes, gives]) = step.edge().and_then(|edge| net.weights().nth(edge)) {
                takes.iter().for_each(|(place, count)| *tokens.entry(*place).or_default() -= count);
                gives.iter().for_each(|(place, count)| *tokens.entry(*place).or_default() += count);
            }
            tokens.retain(|_, count| *count > 0);
            self.tokens.insert(step.target, tokens);
        }
        step.target
    }

    /// These states and all that internal steps lead to. The steps are added to `taken`.
    fn unseen_from(&mut self, states: Vec<StateId>, taken: &mut Vec<Transition>) -> Result<Vec<StateId>> {
        let (mut found, mut next) = (IndexSet::<StateId>::from_iter(states), 0);
        while let Some(&state) = found.get_index(next) {
            for step in self.steps_from(&[state])?.into_iter().filter(|step| step.1.label == INTERNAL) {
                taken.push(step.1);
                found.insert(self.take(step));
            }
            next += 1;
        }
        Ok(found.into_iter().collect())
    }

    fn stop(&mut self, states: &[StateId], taken: &[Transition], before: Option<&Stop>) -> Result<Stop> {
        let steps = self.steps_from(states)?;
        let mut state: Vec<_> = states.iter().take(MOST_NAMED).map(|state| self.space.state_name(*state)).collect();
        state.extend((states.len() > MOST_NAMED).then(|| format!("or {} others", states.len() - MOST_NAMED)));
        let drawn = |step: &Transition| self.graph.edges.get(step.edge()?);
        let marked = states.iter().filter_map(|state| self.tokens.get(state)).flat_map(HashMap::keys);
        // Models name edges, not nodes. Half-way through an exchange, what is left of it may be drawn nowhere.
        let clues: [Vec<usize>; 4] = [
            steps.iter().filter_map(|(_, step)| Some(drawn(step)?.from)).collect(),
            taken.iter().filter_map(|step| Some(drawn(step)?.to)).collect(),
            before.iter().flat_map(|stop| &stop.nodes).map(|(_, node)| *node).collect(),
            (0..self.graph.nodes.len()).filter(|node| before.is_none() && self.graph.nodes[*node].initial).collect(),
        ];
        let nodes: BTreeSet<Spot> = match self.net {
            Some(_) => marked.map(|place| (0, *place as usize)).collect(),
            None => clues.into_iter().find(|nodes| !nodes.is_empty()).into_iter().flatten().map(|n| (0, n)).collect(),
        };
        let moves = steps.iter().map(|(_, step)| Move {
            label: self.space.label(step.label).to_string(),
            note: format!("to {}", self.space.state_name(step.target)),
            marks: self.marks(step.edge()),
        });
        let taken = self.marks(taken.iter().filter_map(Transition::edge));
        Ok(Stop { taken, state, nodes, ..Stop::default() }.offering(moves))
    }
}

fn is_seen_as(label: &Label, event: &Event) -> bool {
    matches!((label, event), (Label::Input(own), Event::Input(seen)) | (Label::Output(own), Event::Output(seen)) if own == seen)
}
