//! A model's states as numbers, explored on demand. Every untimed algorithm works on this.

use std::hash::BuildHasher;
use std::ops::Range;

use fieldtest_core::figure::Graph;
use hashbrown::HashTable;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxBuildHasher;

use crate::slots::Slots;
use crate::{Error, Label, Location, Model, Result, Steps};

pub(crate) type IndexSet<T> = indexmap::IndexSet<T, FxBuildHasher>;

/// The most states that are explored unless [`StateSpace::limit`] says otherwise.
pub(crate) const DEFAULT_STATE_LIMIT: usize = 3_000_000;

/// How many steps, or members of state sets, may be stored for each state allowed.
const ITEMS_PER_STATE: usize = 10;

/// States that a model numbers higher than this are looked up by their hash.
const MAX_NUMBERED: usize = 1 << 25;

/// Tables start with room for this many items, which spares a small model most of its allocations.
pub(crate) const FIRST_ROOM: usize = 56;

/// A state's number, counted from 0 in the order of discovery.
pub type StateId = u32;

/// A label's number in its [`StateSpace`].
pub type LabelId = u32;

/// The number of [`Label::Internal`].
pub(crate) const INTERNAL: LabelId = 0;

/// A [`Model`] with its state type forgotten. Every model is one, so pass `&model` wherever this is asked for.
pub trait Explorable {
    /// The model's states, none of them explored yet.
    fn state_space(&self) -> StateSpace<'_>;
}

impl<M: Model> Explorable for M {
    fn state_space(&self) -> StateSpace<'_> {
        let (states, numbered, hashed) = (Vec::with_capacity(FIRST_ROOM), Slots::default(), HashTable::new());
        let mut source = Interned { model: self, states, numbered, hashed, steps: Steps::default() };
        self.initial_states().into_iter().for_each(|state| _ = source.number(state));
        let (mut known, mut labels) =
            (Vec::with_capacity(FIRST_ROOM), IndexSet::with_capacity_and_hasher(FIRST_ROOM / 2, FxBuildHasher));
        known.resize(source.states.len(), Known::default());
        labels.insert(Label::Internal);
        StateSpace {
            initial: known.len() as StateId,
            known,
            source: Box::new(source),
            labels,
            last_seen: Vec::with_capacity(FIRST_ROOM),
            transitions: Vec::with_capacity(FIRST_ROOM),
            circles: Vec::new(),
            limit: DEFAULT_STATE_LIMIT,
        }
    }
}

/// A step in a [`StateSpace`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Transition {
    /// Look it up with [`StateSpace::label`].
    pub label: LabelId,
    /// The state afterwards.
    pub target: StateId,
    edge: u32,
}

impl Transition {
    /// The [`edge`](crate::Step::edge) that the model gave for this step.
    pub fn edge(&self) -> Option<usize> {
        (self.edge != u32::MAX).then_some(self.edge as usize)
    }
}

/// How much of a model is reachable.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub struct Size {
    /// Reachable states.
    pub states: usize,
    /// Steps from those states.
    pub transitions: usize,
}

trait Source {
    /// Appends the state's steps, and returns how many states are now known.
    fn expand(&mut self, state: StateId, labels: &mut IndexSet<Label>, into: &mut Vec<Transition>) -> Result<usize>;
    fn name(&self, state: StateId) -> String;
    fn location(&self, state: StateId) -> Option<Location>;
    fn drawing(&self) -> Option<Graph>;
}

struct Interned<'m, M: Model> {
    model: &'m M,
    states: Vec<M::State>,
    /// The states that the model numbers itself, and the others.
    numbered: Slots,
    hashed: HashTable<StateId>,
    steps: Steps<M::State>,
}

impl<M: Model> Interned<'_, M> {
    #[inline]
    fn number(&mut self, state: M::State) -> StateId {
        let (next, states) = (self.states.len() as StateId, &mut self.states);
        let number = match self.model.state_number(&state).filter(|&number| number < MAX_NUMBERED) {
            Some(number) => self.numbered.get_or_fill(number, || next),
            None => {
                let hash_of = |&known: &StateId| FxBuildHasher.hash_one(&states[known as usize]);
                let is_it = |&known: &StateId| states[known as usize] == state;
                *self.hashed.entry(FxBuildHasher.hash_one(&state), is_it, hash_of).or_insert(next).get()
            }
        };
        if number == next {
            states.push(state);
        }
        number
    }
}

impl<M: Model> Source for Interned<'_, M> {
    fn expand(&mut self, state: StateId, labels: &mut IndexSet<Label>, into: &mut Vec<Transition>) -> Result<usize> {
        let mut steps = std::mem::take(&mut self.steps);
        self.model.steps(&self.states[state as usize], &mut steps)?;
        into.extend(steps.drain().map(|step| Transition {
            label: labels.insert_full(step.label).0 as LabelId,
            target: self.number(step.target),
            edge: step.edge.map_or(u32::MAX, |edge| edge as u32),
        }));
        self.steps = steps;
        Ok(self.states.len())
    }

    fn name(&self, state: StateId) -> String {
        self.model.state_name(&self.states[state as usize])
    }

    fn location(&self, state: StateId) -> Option<Location> {
        self.model.location(&self.states[state as usize])
    }

    fn drawing(&self) -> Option<Graph> {
        self.model.drawing()
    }
}

#[derive(Clone, Copy, Default)]
struct Known {
    /// Where its steps are in `transitions`.
    start: u32,
    end: u32,
    shape: Shape,
    rest: Rest,
}

/// The kinds of state that a simulator need not search.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Shape {
    #[default]
    Unexplored,
    /// Its steps are inputs, no two of them alike.
    Waiting,
    /// Its one step is an output.
    Answering,
    Other,
}

/// Whether internal steps alone can keep the system in a state for ever.
#[derive(Clone, Copy, Default)]
enum Rest {
    #[default]
    Unknown,
    /// Internal steps can lead somewhere from which there is no internal way back.
    Passing,
    /// The state has no internal step.
    Stable,
    /// It is on a cycle of internal steps with no internal way out: the one with this place in `circles`.
    Circling(u32),
}

/// The part of a model explored so far. Each state's steps are asked for once.
///
/// # Panics
/// Methods that take a number expect one that this state space gave out.
pub struct StateSpace<'m> {
    source: Box<dyn Source + 'm>,
    initial: StateId,
    known: Vec<Known>,
    labels: IndexSet<Label>,
    /// For each label, the last state found to have it.
    last_seen: Vec<StateId>,
    transitions: Vec<Transition>,
    /// The labels of each cycle of internal steps with no internal way out.
    circles: Vec<Box<[LabelId]>>,
    limit: usize,
}

impl StateSpace<'_> {
    /// Sets how many states may be found before exploring ends in [`Error::Limit`].
    pub fn limit(mut self, states: usize) -> Self {
        self.limit = states.min(u32::MAX as usize / (2 * ITEMS_PER_STATE));
        self
    }

    /// The initial states.
    #[inline]
    pub fn initial_states(&self) -> Result<Range<StateId>> {
        match self.initial {
            0 => Err(Error::Model("it has no initial state".into())),
            count => Ok(0..count),
        }
    }

    /// How many states have been found so far.
    pub fn state_count(&self) -> usize {
        self.known.len()
    }

    /// What the model calls a state.
    pub fn state_name(&self, state: StateId) -> String {
        self.source.name(state)
    }

    /// The line of the model's file that says what a state can do.
    pub fn location(&self, state: StateId) -> Option<Location> {
        self.source.location(state)
    }

    /// The model's own [drawing](Model::drawing).
    pub fn drawing(&self) -> Option<Graph> {
        self.source.drawing()
    }

    /// The label with this number.
    #[inline]
    pub fn label(&self, label: LabelId) -> &Label {
        &self.labels[label as usize]
    }

    /// The number of a label, if a step with it has been found.
    pub(crate) fn label_id(&self, label: &Label) -> Option<LabelId> {
        self.labels.get_index_of(label).map(|index| index as LabelId)
    }

    /// The steps from a state, in the model's order.
    #[inline]
    pub fn transitions(&mut self, state: StateId) -> Result<&[Transition]> {
        if self.known[state as usize].shape == Shape::Unexplored {
            self.expand(state)?;
        }
        Ok(self.explored(state))
    }

    /// The steps from a state, or none if [`transitions`](Self::transitions) has not yet been asked for them.
    #[inline]
    pub(crate) fn explored(&self, state: StateId) -> &[Transition] {
        &self.transitions[self.places(state)]
    }

    /// Where those steps stand among all that have been found.
    #[inline]
    pub(crate) fn places(&self, state: StateId) -> Range<usize> {
        let known = &self.known[state as usize];
        known.start as usize..known.end as usize
    }

    pub(crate) fn label_count(&self) -> usize {
        self.labels.len()
    }

    /// Visits every reachable state.
    pub fn explore(&mut self) -> Result<Size> {
        let mut next = self.initial_states()?.start;
        while (next as usize) < self.known.len() {
            self.transitions(next)?;
            next += 1;
        }
        Ok(Size { states: self.known.len(), transitions: self.transitions.len() })
    }

    /// The same, unless the model is broken or has more states than these.
    pub(crate) fn explore_up_to(&mut self, states: usize) -> Option<Size> {
        let limit = std::mem::replace(&mut self.limit, states);
        let size = self.explore();
        self.limit = limit;
        size.ok()
    }

    fn expand(&mut self, state: StateId) -> Result<()> {
        let start = self.transitions.len();
        let found = self.source.expand(state, &mut self.labels, &mut self.transitions)?;
        if found > self.limit {
            return Err(Error::Limit { what: "states in the model", limit: self.limit });
        }
        self.check_room(self.transitions.len(), "steps in the model")?;
        self.known.resize(found, Known::default());
        self.last_seen.resize(self.labels.len(), StateId::MAX);
        let steps = &self.transitions[start..];
        let is_new_input = |step: &Transition| {
            matches!(self.labels[step.label as usize], Label::Input(_))
                && std::mem::replace(&mut self.last_seen[step.label as usize], state) != state
        };
        let shape = match steps {
            [step] if matches!(self.labels[step.label as usize], Label::Output(_)) => Shape::Answering,
            _ if steps.iter().all(is_new_input) => Shape::Waiting,
            _ => Shape::Other,
        };
        let is_stable = shape != Shape::Other || steps.iter().all(|step| step.label != INTERNAL);
        let rest = if is_stable { Rest::Stable } else { Rest::Unknown };
        self.known[state as usize] = Known { start: start as u32, end: self.transitions.len() as u32, shape, rest };
        Ok(())
    }

    /// Refuses a table built over these states that has outgrown the limit.
    #[inline]
    pub(crate) fn check_room(&self, items: usize, what: &'static str) -> Result<()> {
        let limit = self.limit * ITEMS_PER_STATE;
        if items > limit { Err(Error::Limit { what, limit }) } else { Ok(()) }
    }

    /// The number of a label, given one if it is new.
    pub(crate) fn intern(&mut self, label: &Label) -> LabelId {
        self.label_id(label).unwrap_or_else(|| self.labels.insert_full(label.clone()).0 as LabelId)
    }

    #[inline]
    pub(crate) fn shape(&self, state: StateId) -> Shape {
        self.known.get(state as usize).map_or(Shape::Unexplored, |known| known.shape)
    }

    /// Whether the label is an output. Testing cannot go on with one that is not marked either way.
    #[inline]
    pub(crate) fn is_output(&self, label: LabelId) -> Result<bool> {
        match self.label(label) {
            Label::Unmarked(action) if *action == crate::action::DELTA => Err(Error::Model(
                "leave out the `delta` steps: a state with no output and no internal step is quiescent".into(),
            )),
            Label::Unmarked(action) => Err(Error::Model(format!(
                "`{action}` is neither an input nor an output: write `?{action}` or `!{action}`, \
                 or give patterns for the inputs and outputs"
            ))),
            label => Ok(matches!(label, Label::Output(_))),
        }
    }

    /// Whether the system can stay in or around this state for ever, without taking a step that `wanted` accepts.
    ///
    /// For outputs this is quiescence; for one input it is refusal.
    #[inline]
    pub(crate) fn rests_without(&mut self, state: StateId, wanted: impl Fn(&Self, LabelId) -> bool) -> Result<bool> {
        self.transitions(state)?;
        if matches!(self.known[state as usize].rest, Rest::Unknown) {
            self.find_internal_cycles(state)?;
        }
        Ok(match self.known[state as usize].rest {
            Rest::Unknown | Rest::Passing => false,
            Rest::Stable => !self.explored(state).iter().any(|step| wanted(self, step.label)),
            Rest::Circling(circle) => !self.circles[circle as usize].iter().any(|&label| wanted(self, label)),
        })
    }

    /// Whether the system can stay silent here: no output, and no internal way out.
    pub(crate) fn is_quiescent(&mut self, state: StateId) -> Result<bool> {
        self.rests_without(state, |space, label| matches!(space.label(label), Label::Output(_)))
    }

    /// Whether the system can stay here without ever taking the input.
    pub(crate) fn refuses(&mut self, state: StateId, input: LabelId) -> Result<bool> {
        self.rests_without(state, |_, label| label == input)
    }

    /// Decides `Rest` for every undecided state that internal steps reach from `start`.
    fn find_internal_cycles(&mut self, start: StateId) -> Result<()> {
        let mut states: IndexSet<StateId> = [start].into_iter().collect();
        // Node 0 stands for all the states decided before.
        let mut graph = DiGraph::<(), ()>::new();
        let decided = graph.add_node(());
        let mut next = 0;
        while let Some(&state) = states.get_index(next) {
            next += 1;
            for index in 0..self.transitions(state)?.len() {
                let Transition { label: INTERNAL, target, .. } = self.explored(state)[index] else { continue };
                self.transitions(target)?;
                let to = match self.known[target as usize].rest {
                    Rest::Unknown => NodeIndex::new(states.insert_full(target).0 + 1),
                    _ => decided,
                };
                graph.extend_with_edges([(NodeIndex::new(next), to)]);
            }
        }
        let mut component_of = vec![usize::MAX; graph.node_count()];
        for (number, component) in petgraph::algo::kosaraju_scc(&graph).into_iter().enumerate() {
            if component == [decided] {
                continue;
            }
            component.iter().for_each(|node| component_of[node.index()] = number);
            let members = || component.iter().map(|node| states[node.index() - 1]);
            let closed =
                component.iter().flat_map(|&node| graph.neighbors(node)).all(|to| component_of[to.index()] == number);
            let rest = if closed {
                let labels: IndexSet<_> =
                    members().flat_map(|state| self.explored(state)).map(|step| step.label).collect();
                self.circles.push(labels.into_iter().collect());
                Rest::Circling(self.circles.len() as u32 - 1)
            } else {
                Rest::Passing
            };
            members().for_each(|state| self.known[state as usize].rest = rest);
        }
        Ok(())
    }
}
