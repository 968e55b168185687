//! The suspension automaton: a model as a tester sees it.

use std::ops::Range;

use crate::slots::Slots;
use crate::space::{INTERNAL, IndexSet, LabelId, StateId};
use crate::{Event, Explorable, Label, Location, Result, Size, StateSpace};

/// Which traces of a specification an implementation is held to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Relation {
    /// An input is tried if some state that the specification may be in takes it.
    #[default]
    Ioco,
    /// An input is tried only if every state that the specification may be in takes it.
    Uioco,
}

impl std::fmt::Display for Relation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Ioco => "ioco",
            Self::Uioco => "uioco",
        })
    }
}

/// The number of a set of states that the model may be in, counted from 0 in the order of discovery.
pub type NodeId = usize;

/// The number of an event that a node allows, counted from 0 in the order of discovery.
pub type EdgeId = usize;

/// Quiescence takes the number of the internal label, which a tester never sees.
pub(crate) const QUIESCENCE: LabelId = INTERNAL;

const UNKNOWN: u32 = u32::MAX;

/// A node's edges: its inputs, then its outputs, then maybe quiescence.
#[derive(Clone, Copy)]
struct Node {
    start: u32,
    outputs: u32,
    end: u32,
}

#[derive(Clone, Copy)]
struct Edge {
    source: u32,
    label: LabelId,
    target: u32,
}

/// A deterministic view of a model, built on demand: each node is the set of states that the model may be in
/// after some trace, and each edge an input, an output or quiescence.
///
/// Methods that take a number expect one that this automaton gave out.
pub struct Suspension<'m> {
    space: StateSpace<'m>,
    relation: Relation,
    sets: IndexSet<Box<[StateId]>>,
    /// The node for each single state and what internal steps reach from it.
    closures: Slots,
    members: usize,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    scratch: IndexSet<StateId>,
}

impl<'m> Suspension<'m> {
    /// The node before any event.
    pub const START: NodeId = 0;

    /// The automaton of a model.
    pub fn new(model: &'m dyn Explorable, relation: Relation) -> Result<Self> {
        Self::over(model.state_space(), relation)
    }

    /// The automaton of a state space, which may have a limit of its own.
    pub fn over(space: StateSpace<'m>, relation: Relation) -> Result<Self> {
        let scratch = space.initial_states()?.collect();
        let mut automaton = Self {
            space,
            relation,
            sets: IndexSet::default(),
            closures: Slots::default(),
            members: 0,
            nodes: Vec::new(),
            edges: Vec::new(),
            scratch,
        };
        automaton.node_of_scratch()?;
        Ok(automaton)
    }

    /// The model's states found so far.
    pub fn space(&self) -> &StateSpace<'m> {
        &self.space
    }

    /// The states that the model may be in at a node.
    pub fn states(&self, node: NodeId) -> &[StateId] {
        &self.sets[node]
    }

    /// How many nodes and edges have been found so far.
    pub fn size(&self) -> Size {
        Size { states: self.nodes.len(), transitions: self.edges.len() }
    }

    /// Builds the whole automaton.
    pub fn explore(&mut self) -> Result<Size> {
        let mut edge = 0;
        while edge < self.edges.len() {
            self.target(edge)?;
            edge += 1;
        }
        Ok(self.size())
    }

    /// Every edge from a node.
    #[inline]
    pub fn edges(&self, node: NodeId) -> Range<EdgeId> {
        self.nodes[node].start as usize..self.nodes[node].end as usize
    }

    /// The edges for the inputs that may be sent at a node.
    #[inline]
    pub fn inputs(&self, node: NodeId) -> Range<EdgeId> {
        self.nodes[node].start as usize..self.nodes[node].outputs as usize
    }

    /// The edges for what may be observed at a node: outputs, then quiescence. There is always one.
    #[inline]
    pub fn observations(&self, node: NodeId) -> Range<EdgeId> {
        self.nodes[node].outputs as usize..self.nodes[node].end as usize
    }

    /// Whether the system may give an output at a node.
    #[inline]
    pub fn may_output(&self, node: NodeId) -> bool {
        !self.is_quiescence(self.nodes[node].outputs as usize)
    }

    /// Whether an edge is an input.
    #[inline]
    pub fn is_input(&self, edge: EdgeId) -> bool {
        edge < self.nodes[self.source(edge)].outputs as usize
    }

    /// Whether an edge is quiescence.
    #[inline]
    pub fn is_quiescence(&self, edge: EdgeId) -> bool {
        self.edges[edge].label == QUIESCENCE
    }

    /// What happens on an edge.
    #[inline]
    pub fn event(&self, edge: EdgeId) -> Event {
        match self.label(edge) {
            Label::Input(action) => Event::Input(action.clone()),
            Label::Output(action) => Event::Output(action.clone()),
            Label::Internal | Label::Unmarked(_) => Event::Quiescence,
        }
    }

    /// What may be observed at a node.
    pub fn allowed(&self, node: NodeId) -> Vec<Event> {
        self.observations(node).map(|edge| self.event(edge)).collect()
    }

    /// The node that an edge leaves.
    #[inline]
    pub fn source(&self, edge: EdgeId) -> NodeId {
        self.edges[edge].source as usize
    }

    /// The node that an edge leads to.
    #[inline]
    pub fn target(&mut self, edge: EdgeId) -> Result<NodeId> {
        match self.edges[edge].target {
            UNKNOWN => self.find_target(edge),
            node => Ok(node as usize),
        }
    }

    /// The node that an edge leads to, if that has been asked for before.
    #[inline]
    pub fn known_target(&self, edge: EdgeId) -> Option<NodeId> {
        Some(self.edges[edge].target).filter(|&node| node != UNKNOWN).map(|node| node as NodeId)
    }

    /// The edge for an event, if the node allows it.
    #[inline]
    pub fn edge_for(&self, node: NodeId, event: &Event) -> Option<EdgeId> {
        let (mut edges, action) = match event {
            Event::Input(action) => (self.inputs(node), action),
            Event::Output(action) => (self.observations(node), action),
            Event::Quiescence => return self.edge_labelled(node, QUIESCENCE),
        };
        if edges.len() <= 8 {
            return edges.find(|&edge| self.label(edge).action() == Some(action));
        }
        let wrap = if matches!(event, Event::Input(_)) { Label::Input } else { Label::Output };
        self.edge_labelled(node, self.space.label_id(&wrap(action.clone()))?)
    }

    /// The node after a trace from the start, if the model has that trace.
    pub fn after(&mut self, trace: &[Event]) -> Result<Option<NodeId>> {
        let mut node = Self::START;
        for event in trace {
            let Some(edge) = self.edge_for(node, event) else { return Ok(None) };
            node = self.target(edge)?;
        }
        Ok(Some(node))
    }

    /// The names of a node's states, for a message.
    pub fn describe(&self, node: NodeId) -> String {
        const SHOWN: usize = 4;
        let states = self.states(node);
        let names = crate::action::join(states.iter().take(SHOWN).map(|&state| self.space.state_name(state)), " or ");
        match states.len().saturating_sub(SHOWN) {
            0 => names,
            more => format!("{names} or one of {more} more"),
        }
    }

    /// The line of the model that says what a node allows: that of a state with an output, if there is one.
    pub fn location(&self, node: NodeId) -> Option<Location> {
        let is_output = |step: &crate::Transition| matches!(self.space.label(step.label), Label::Output(_));
        let speaking = self.states(node).iter().filter(|&&state| self.space.explored(state).iter().any(is_output));
        speaking.chain(self.states(node)).find_map(|&state| self.space.location(state))
    }

    #[inline]
    pub(crate) fn label(&self, edge: EdgeId) -> &Label {
        self.space.label(self.edges[edge].label)
    }

    #[inline]
    pub(crate) fn label_id(&self, edge: EdgeId) -> LabelId {
        self.edges[edge].label
    }

    pub(crate) fn intern(&mut self, label: &Label) -> LabelId {
        self.space.intern(label)
    }

    #[inline]
    pub(crate) fn edge_labelled(&self, node: NodeId, label: LabelId) -> Option<EdgeId> {
        let edges = if matches!(self.space.label(label), Label::Input(_)) {
            self.inputs(node)
        } else {
            self.observations(node)
        };
        // Subtracting one puts quiescence last, where it is stored.
        let place =
            self.edges[edges.clone()].binary_search_by_key(&label.wrapping_sub(1), |edge| edge.label.wrapping_sub(1));
        place.ok().map(|index| edges.start + index)
    }

    fn find_target(&mut self, edge: EdgeId) -> Result<NodeId> {
        let Edge { source, label, .. } = self.edges[edge];
        self.scratch.clear();
        for &state in &self.sets[source as usize] {
            if label != QUIESCENCE {
                self.scratch.extend(
                    self.space.explored(state).iter().filter(|step| step.label == label).map(|step| step.target),
                );
            } else if self.space.is_quiescent(state)? {
                self.scratch.insert(state);
            }
        }
        let single = self.scratch.first().filter(|_| self.scratch.len() == 1).map(|&state| state as usize);
        let node = match single.and_then(|state| self.closures.get(state)) {
            Some(node) => node as NodeId,
            None => self.node_of_scratch()?,
        };
        if let Some(state) = single {
            self.closures.get_or_fill(state, || node as u32);
        }
        self.edges[edge].target = node as u32;
        Ok(node)
    }

    /// Closes `scratch` under internal steps, and finds or adds the node for it.
    fn node_of_scratch(&mut self) -> Result<NodeId> {
        let mut next = 0;
        while let Some(&state) = self.scratch.get_index(next) {
            next += 1;
            self.scratch.extend(
                self.space.transitions(state)?.iter().filter(|step| step.label == INTERNAL).map(|step| step.target),
            );
        }
        let mut set: Box<[StateId]> = self.scratch.iter().copied().collect();
        set.sort_unstable();
        if let Some(node) = self.sets.get_index_of(&set) {
            return Ok(node);
        }
        self.members += set.len();
        self.space
            .check_room(self.members + self.edges.len(), "entries in the sets of states that the model may be in")?;
        self.add_edges(&set)?;
        Ok(self.sets.insert_full(set).0)
    }

    fn add_edges(&mut self, set: &[StateId]) -> Result<()> {
        let mut labels = Vec::new();
        let mut quiescent = false;
        for &state in set {
            quiescent = quiescent || self.space.is_quiescent(state)?;
            for step in self.space.explored(state).iter().filter(|step| step.label != INTERNAL) {
                labels.push((self.space.is_output(step.label)?, step.label));
            }
        }
        labels.sort_unstable();
        labels.dedup();
        if quiescent {
            labels.push((true, QUIESCENCE));
        }
        let (source, start) = (self.nodes.len() as u32, self.edges.len() as u32);
        let mut outputs = start;
        for (observed, label) in labels {
            if observed || self.offers(set, label)? {
                self.edges.push(Edge { source, label, target: UNKNOWN });
                outputs += u32::from(!observed);
            }
        }
        self.nodes.push(Node { start, outputs, end: self.edges.len() as u32 });
        Ok(())
    }

    fn offers(&mut self, set: &[StateId], input: LabelId) -> Result<bool> {
        if self.relation == Relation::Uioco {
            for &state in set {
                if self.space.refuses(state, input)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}
