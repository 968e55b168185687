//! The suspension automaton: a model as a tester sees it.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::slots::Slots;
use crate::space::{FIRST_ROOM, INTERNAL, IndexSet, LabelId, Shape, StateId};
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
    may_output: bool,
}

#[derive(Clone, Copy)]
struct Edge {
    source: u32,
    label: LabelId,
    target: u32,
    /// The state that its steps lead to, if there is just one.
    state: StateId,
}

/// A deterministic view of a model, built on demand: each node is the set of states that the model may be in
/// after some trace, and each edge an input, an output or quiescence.
///
/// # Panics
/// Methods that take a number expect one that this automaton gave out.
pub struct Suspension<'m> {
    space: StateSpace<'m>,
    relation: Relation,
    /// The states of all nodes, and where each node's begin.
    members: Vec<StateId>,
    member_starts: Vec<u32>,
    /// The nodes that have several states.
    several: HashTable<u32>,
    /// The node for each single state and what internal steps reach from it.
    closures: Slots,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    scratch: IndexSet<StateId>,
    /// Space for a new node's steps: whether each is observed, its label and its target.
    steps: Vec<(bool, LabelId, StateId)>,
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
            members: Vec::with_capacity(FIRST_ROOM),
            member_starts: vec![0],
            several: HashTable::new(),
            closures: Slots::default(),
            nodes: Vec::with_capacity(FIRST_ROOM),
            edges: Vec::with_capacity(FIRST_ROOM),
            scratch,
            steps: Vec::new(),
        };
        automaton.node_of_scratch()?;
        Ok(automaton)
    }

    /// The model's states found so far.
    #[inline]
    pub fn space(&self) -> &StateSpace<'m> {
        &self.space
    }

    /// The states that the model may be in at a node.
    pub fn states(&self, node: NodeId) -> &[StateId] {
        members_of(&self.members, &self.member_starts, node)
    }

    /// How many nodes and edges have been found so far.
    #[inline]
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
        self.nodes[node].may_output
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
        self.event_labelled(self.edges[edge].label)
    }

    #[inline]
    pub(crate) fn event_labelled(&self, label: LabelId) -> Event {
        match self.space.label(label) {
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
    pub(crate) fn known_target(&self, edge: EdgeId) -> Option<NodeId> {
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

    /// The size of the model itself, unless it is broken or has more states than these.
    pub(crate) fn explore_space(&mut self, states: usize) -> Option<Size> {
        self.space.explore_up_to(states)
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

    #[cold]
    fn find_target(&mut self, edge: EdgeId) -> Result<NodeId> {
        let Edge { source, label, state, .. } = self.edges[edge];
        let node = if state != UNKNOWN {
            self.closure(state)?
        } else {
            self.scratch.clear();
            for &state in members_of(&self.members, &self.member_starts, source as NodeId) {
                if label != QUIESCENCE {
                    let steps = self.space.explored(state).iter();
                    self.scratch.extend(steps.filter(|step| step.label == label).map(|step| step.target));
                } else if self.space.is_quiescent(state)? {
                    self.scratch.insert(state);
                }
            }
            self.node_of_scratch()?
        };
        self.edges[edge].target = node as u32;
        Ok(node)
    }

    /// The node for a state and what internal steps reach from it.
    fn closure(&mut self, state: StateId) -> Result<NodeId> {
        if let Some(node) = self.closures.get(state as usize) {
            return Ok(node as NodeId);
        }
        if self.space.transitions(state)?.iter().all(|step| step.label != INTERNAL) {
            return self.node_of(&[state]);
        }
        self.scratch.clear();
        self.scratch.insert(state);
        let node = self.node_of_scratch()?;
        Ok(self.closures.get_or_fill(state as usize, || node as u32) as NodeId)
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
        let mut set: SmallVec<[StateId; 16]> = self.scratch.iter().copied().collect();
        set.sort_unstable();
        self.node_of(&set)
    }

    /// Finds or adds the node for a sorted set that is closed under internal steps.
    fn node_of(&mut self, set: &[StateId]) -> Result<NodeId> {
        let known = match set {
            &[state] => self.closures.get(state as usize),
            _ => self.several.find(FxBuildHasher.hash_one(set), |&node| self.states(node as NodeId) == set).copied(),
        };
        if let Some(node) = known {
            return Ok(node as NodeId);
        }
        let (node, entries) = (self.nodes.len(), self.members.len() + set.len() + self.edges.len());
        self.space.check_room(entries, "entries in the sets of states that the model may be in")?;
        self.add_edges(set)?;
        self.members.extend(set.iter().copied());
        self.member_starts.push(self.members.len() as u32);
        let hash_of =
            |&node: &u32| FxBuildHasher.hash_one(members_of(&self.members, &self.member_starts, node as NodeId));
        match set {
            &[state] => _ = self.closures.get_or_fill(state as usize, || node as u32),
            _ => _ = self.several.insert_unique(FxBuildHasher.hash_one(set), node as u32, hash_of),
        }
        Ok(node)
    }

    fn add_edges(&mut self, set: &[StateId]) -> Result<()> {
        self.steps.clear();
        let mut quiescent = false;
        for &state in set {
            let shape = self.space.shape(state);
            quiescent =
                quiescent || shape == Shape::Waiting || shape == Shape::Other && self.space.is_quiescent(state)?;
            for step in self.space.explored(state).iter().filter(|step| step.label != INTERNAL) {
                self.steps.push((self.space.is_output(step.label)?, step.label, step.target));
            }
        }
        self.steps.sort_unstable();
        let (source, start) = (self.nodes.len() as u32, self.edges.len() as u32);
        let mut outputs = start;
        for alike in self.steps.chunk_by(|one, other| one.1 == other.1) {
            let (observed, label, state) = alike[0];
            if observed || self.relation == Relation::Ioco || all_take(&mut self.space, set, label)? {
                let state = if alike[alike.len() - 1].2 == state { state } else { UNKNOWN };
                self.edges.push(Edge { source, label, target: UNKNOWN, state });
                outputs += u32::from(!observed);
            }
        }
        let may_output = self.edges.len() as u32 > outputs;
        if quiescent {
            let state = if let &[state] = set { state } else { UNKNOWN };
            self.edges.push(Edge { source, label: QUIESCENCE, target: UNKNOWN, state });
        }
        self.nodes.push(Node { start, outputs, end: self.edges.len() as u32, may_output });
        Ok(())
    }
}

fn members_of<'a>(members: &'a [StateId], starts: &[u32], node: NodeId) -> &'a [StateId] {
    &members[starts[node] as usize..starts[node + 1] as usize]
}

fn all_take(space: &mut StateSpace<'_>, states: &[StateId], input: LabelId) -> Result<bool> {
    for &state in states {
        if space.refuses(state, input)? {
            return Ok(false);
        }
    }
    Ok(true)
}
