//! The part of a model's states that planning has seen, and the search for each goal in it.

use std::collections::VecDeque;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::goals::Goals;
use super::{Diagram, Drawn, Pick};
use crate::{Error, Result, Rng, Steps};

/// The state that runs start in.
pub(super) const ROOT: u32 = 0;

/// How many moves may be stored for each state allowed.
const MOVES_PER_STATE: usize = 10;

/// A state with more marked nodes or variables than this counts as several, to bound the memory that a search takes.
const NODES_PER_STATE: usize = 100;
const VARIABLES_PER_STATE: usize = 10;

/// How many states are looked at in any case, so that a small model is known in full.
const ALWAYS_SURVEYED: usize = 2_000;

/// One step between two numbered states.
#[derive(Debug, Clone, Copy)]
pub(super) struct Move {
    pub(super) from: u32,
    pub(super) to: u32,
    edge: u32,
    /// 0 for a link, otherwise 1.
    pub(super) cost: u32,
}

impl Move {
    /// The edge taken, or a number past the last one.
    pub(super) fn edge(&self) -> usize {
        self.edge as usize
    }
}

/// Moves by their numbers, from the root.
pub(super) type Route = Vec<u32>;

/// Appends a state's moves, and numbers the states that they find.
type Expand<'m> = Box<dyn FnMut(u32, &mut Vec<Move>) -> Result<()> + 'm>;

pub(super) struct Territory<'m> {
    expand: Expand<'m>,
    pub(super) moves: Vec<Move>,
    /// The moves of each state that has been expanded.
    ranges: Vec<Option<Range<u32>>>,
    /// The move that found each state.
    parents: Vec<u32>,
    expanded: usize,
    /// For each move that was only recorded, which of its state's steps it is.
    recorded: FxHashMap<u32, usize>,
    /// How many states and moves there may be before expanding stops.
    room: (usize, usize),
    /// How many ordinary states one of this model's counts as.
    weight: usize,
}

impl<'m> Territory<'m> {
    pub(super) fn new<M: Drawn>(model: &'m M, start: M::State, diagram: &'m Diagram) -> Self {
        // Each essence, with the first whole state that had it.
        let mut states = IndexMap::<M::State, Option<M::State>, FxBuildHasher>::default();
        let entry = |state| match model.essence(&state) {
            Some(essence) => (essence, Some(state)),
            None => (state, None),
        };
        states.extend([entry(start)]);
        let (mut steps, mut trace) = (Steps::default(), Vec::new());
        let expand = move |from: u32, moves: &mut Vec<Move>| {
            let Some((essence, whole)) = states.get_index(from as usize) else { return Ok(()) };
            model.steps(whole.as_ref().unwrap_or(essence), &mut steps)?;
            for step in steps.drain() {
                let link = step.edge.map_or(Ok(false), |edge| {
                    let drawn = diagram.edges.get(edge).map(|edge| edge.link);
                    drawn.ok_or_else(|| Error::Model(format!("a step takes edge {edge}, which is not drawn")))
                })?;
                trace.clear();
                let (essence, whole) = entry(model.settle(step.target, &mut trace)?);
                let slot = states.entry(essence);
                let edge = step.edge.map_or(u32::MAX, |edge| edge as u32);
                moves.push(Move { from, to: slot.index() as u32, edge, cost: (!link).into() });
                slot.or_insert(whole);
            }
            Ok(())
        };
        let weight = diagram.initial_nodes().count().div_ceil(NODES_PER_STATE);
        let weight = weight.max(diagram.variables.div_ceil(VARIABLES_PER_STATE)).max(1);
        // A model that is written out in full always fits.
        let room = (diagram.nodes.len(), diagram.edges.len());
        Self {
            expand: Box::new(expand),
            moves: Vec::new(),
            ranges: vec![None],
            parents: vec![0],
            expanded: 0,
            recorded: FxHashMap::default(),
            room,
            weight,
        }
    }

    pub(super) fn state_count(&self) -> usize {
        self.ranges.len()
    }

    /// Whether every reachable state is known.
    pub(super) fn is_complete(&self) -> bool {
        self.expanded == self.ranges.len()
    }

    /// Makes room for this many further states.
    pub(super) fn allow(&mut self, states: usize) {
        let states = (states / self.weight).min(u32::MAX as usize / (4 * MOVES_PER_STATE));
        self.room =
            (self.room.0.max(self.ranges.len()) + states, self.room.1.max(self.moves.len()) + states * MOVES_PER_STATE);
    }

    pub(super) fn is_full(&self) -> bool {
        self.ranges.len() > self.room.0 || self.moves.len() > self.room.1
    }

    /// A state's moves, or none if it has not been expanded.
    #[inline]
    pub(super) fn known(&self, state: u32) -> Range<u32> {
        self.ranges[state as usize].clone().unwrap_or_default()
    }

    /// A state's moves, or none if it has not been expanded and there is no room to.
    #[inline]
    pub(super) fn open(&mut self, state: u32) -> Result<Range<u32>> {
        if self.ranges[state as usize].is_none() && !self.is_full() {
            let start = self.moves.len() as u32;
            (self.expand)(state, &mut self.moves)?;
            for (step, index) in self.moves[start as usize..].iter().zip(start..) {
                if step.to as usize == self.ranges.len() {
                    self.ranges.push(None);
                    self.parents.push(index);
                }
            }
            self.ranges[state as usize] = Some(start..self.moves.len() as u32);
            self.expanded += 1;
        }
        Ok(self.known(state))
    }

    #[inline]
    pub(super) fn get(&self, step: u32) -> Move {
        self.moves[step as usize]
    }

    /// A move's edge, and which of its state's steps it is.
    pub(super) fn pick(&self, step: u32) -> Pick {
        let Move { from, edge, .. } = self.get(step);
        let index = self.recorded.get(&step).copied().unwrap_or_else(|| (step - self.known(from).start) as usize);
        ((edge != u32::MAX).then_some(edge as usize), index)
    }

    /// Numbers a move between states that are not stored. It can be part of a route, but no search may follow.
    pub(super) fn record(&mut self, edge: Option<usize>, choice: usize) -> u32 {
        let index = self.moves.len() as u32;
        self.moves.push(Move { from: ROOT, to: ROOT, edge: edge.map_or(u32::MAX, |edge| edge as u32), cost: 1 });
        self.recorded.insert(index, choice);
        index
    }

    /// The way by which a move was found, ending in it.
    pub(super) fn route_to(&self, last: u32) -> Route {
        let parent = |&step: &u32| {
            Some(self.get(step).from).filter(|&from| from != ROOT).map(|from| self.parents[from as usize])
        };
        let mut route: Route = std::iter::successors(Some(last), parent).collect();
        route.reverse();
        route
    }

    /// Resets first, and then steps: less is better.
    pub(super) fn price(&self, routes: &[Route]) -> (usize, usize) {
        (routes.len(), routes.iter().flatten().map(|&step| self.get(step).cost as usize).sum())
    }

    /// Looks for the goals that are `possible`, nearest first, in about `limit` states.
    /// Returns each goal found with the first move that meets it, in the order found.
    pub(super) fn survey(&mut self, goals: &Goals, possible: usize, limit: usize) -> Result<Vec<(u32, u32)>> {
        let seen = goals.met_by([]);
        let wanted = possible - seen.iter().filter(|&&seen| seen).count();
        let mut survey = Survey {
            goals,
            seen,
            wanted,
            found: Vec::new(),
            edges: FixedBitSet::with_capacity(goals.edge_count() + 1),
            novel: VecDeque::new(),
            scanned: 0,
        };
        self.allow(limit / 16);
        self.spread(&mut survey)?;
        if !survey.is_done() {
            self.allow(limit);
            // In a wide model, what an edge enables when first taken is the likeliest to be new.
            while !survey.is_done()
                && let Some(state) = survey.novel.pop_front()
            {
                self.open(state)?;
                survey.scan(self);
            }
        }
        if !survey.is_done() {
            self.spread(&mut survey)?;
        }
        if !survey.is_done() && !self.is_complete() {
            self.allow(limit / 2);
            self.dive(&mut survey, limit)?;
        }
        Ok(survey.found)
    }

    /// Expands states in the order found, until well past the last goal or out of room.
    fn spread(&mut self, survey: &mut Survey<'_>) -> Result<()> {
        let (mut next, mut enough) = (0, ALWAYS_SURVEYED);
        while next < self.state_count() && next < enough && !self.is_full() {
            self.open(next as u32)?;
            next += 1;
            if !survey.is_done() {
                enough = ALWAYS_SURVEYED + 2 * next;
            }
            survey.scan(self);
        }
        Ok(())
    }

    /// Random runs reach depths that a wide search cannot. Each run favours other edges, so that counters drift far.
    fn dive(&mut self, survey: &mut Survey<'_>, mut steps: usize) -> Result<()> {
        let mut rng = Rng::new(0);
        while steps > 0 && !survey.is_done() && !self.is_full() {
            let (taste, mut state) = (rng.next_u64() | 1, ROOT);
            let liking = |step: Move| 1_usize << (2 * ((u64::from(step.edge) + 1).wrapping_mul(taste) >> 62));
            for _ in 0..steps.min(64 << rng.below(9)) {
                steps -= 1;
                let moves = self.open(state)?;
                let mut ticket = rng.below(moves.clone().map(|step| liking(self.get(step))).sum());
                let drawn = |step: &Move| ticket.checked_sub(liking(*step)).map(|rest| ticket = rest).is_none();
                let Some(step) = moves.map(|step| self.get(step)).find(drawn) else { break };
                state = step.to;
            }
            survey.scan(self);
        }
        Ok(())
    }
}

struct Survey<'g> {
    goals: &'g Goals,
    seen: Vec<bool>,
    wanted: usize,
    found: Vec<(u32, u32)>,
    /// The edges seen, with a last place for steps that take none, and the states that each led to the first time.
    edges: FixedBitSet,
    novel: VecDeque<u32>,
    scanned: usize,
}

impl Survey<'_> {
    fn is_done(&self) -> bool {
        self.found.len() >= self.wanted
    }

    fn scan(&mut self, territory: &Territory<'_>) {
        for (index, step) in territory.moves.iter().enumerate().skip(self.scanned) {
            if !self.edges.put(step.edge().min(self.goals.edge_count())) {
                self.novel.push_back(step.to);
            }
            for &goal in self.goals.of(step.edge()) {
                if !std::mem::replace(&mut self.seen[goal as usize], true) {
                    self.found.push((goal, index as u32));
                }
            }
        }
        self.scanned = territory.moves.len();
    }
}
