//! Breadth-first search of the zone graph.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::timed::model::Network;

use crate::timed::model::semantics::{Scratch, State, Step, View, Wanted};
use crate::timed::zone::Zone;
use crate::{Error, Result};

/// Roughly how much memory a search may take.
const MOST_BYTES: usize = 1 << 30;
/// How many zones a search may compare. This ends one in which a few discrete states have a great many.
const MOST_COMPARISONS: usize = 500_000_000;

/// What can be reached in a network.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exploration {
    /// How many combinations of locations and variable values there are, whatever the clocks say.
    pub states: usize,
    /// How many zones it took to hold them.
    pub zones: usize,
    /// The locations that no run enters, as `Process.location`.
    pub unreachable: Vec<String>,
    /// The edges that no run takes, as `Process.source -> target`.
    pub dead_edges: Vec<String>,
}

impl Network {
    /// Visits every reachable state. A value or an index out of range in any of them is an error.
    pub fn explore(&self) -> Result<Exploration> {
        let (view, model) = (View::whole(self), &*self.0);
        let mut search = Search::new(&view, false);
        search.run(|_, _| Ok(false))?;
        let mut unreachable = Vec::new();
        for process in &model.processes {
            let mut reached = vec![false; process.locations.len()];
            search.seen.keys().for_each(|values| reached[values[process.slot] as usize] = true);
            let missed = process.locations.iter().zip(reached).filter(|(_, reached)| !reached);
            unreachable.extend(missed.map(|(location, _)| format!("{}.{}", process.name, location.name)));
        }
        let dead_edges = (0..model.edges.len()).filter(|edge| !search.taken[*edge]).map(|edge| model.edge_name(edge));
        let zones = search.seen.values().map(SmallVec::len).sum();
        Ok(Exploration { states: search.seen.len(), zones, unreachable, dead_edges: dead_edges.collect() })
    }
}

struct Node {
    values: Rc<[i32]>,
    /// `None` once a larger zone has taken its place.
    zone: Option<Zone>,
    parent: usize,
    edges: SmallVec<[usize; 2]>,
}

pub(super) struct Search<'a> {
    view: &'a View,

    /// Whether to keep lower and upper limits alike, as telling deadlocks needs.
    symmetric: bool,
    nodes: Vec<Node>,
    seen: FxHashMap<Rc<[i32]>, SmallVec<[usize; 2]>>,
    taken: Vec<bool>,
    comparisons: usize,
    limits: Vec<(i64, i64)>,
    scratch: Scratch,
}

impl<'a> Search<'a> {
    pub(crate) fn new(view: &'a View, symmetric: bool) -> Self {
        let (nodes, seen, limits, scratch) = Default::default();
        let taken = vec![false; view.model().edges.len()];
        Self { view, symmetric, nodes, seen, taken, comparisons: 0, limits, scratch }
    }

    /// Searches for a state that is a `goal`, given its steps, and returns the steps that lead to it.
    pub(crate) fn run(&mut self, mut goal: impl FnMut(&State, &[Step]) -> Result<bool>) -> Result<Option<Vec<String>>> {
        self.add(self.view.initial()?, 0, SmallVec::new())?;
        let (mut next, mut steps) = (0, Vec::new());
        while let Some(node) = self.nodes.get(next) {
            if let Some(zone) = &node.zone {
                let state = State { values: node.values[..].into(), zone: zone.clone() };
                self.view.steps(&state, Wanted::Hidden, &mut self.scratch, &mut steps)?;
                if goal(&state, &steps)? {
                    return Ok(Some(self.path_to(next)));
                }
                for mut step in steps.drain(..) {
                    let edges = std::mem::take(&mut step.edges);
                    edges.iter().for_each(|edge| self.taken[*edge] = true);
                    self.add(step.into_target(), next, edges)?;
                }
            }
            next += 1;
        }
        Ok(None)
    }

    fn add(&mut self, mut state: State, parent: usize, edges: SmallVec<[usize; 2]>) -> Result<()> {
        self.view.delay(&mut state, &mut self.scratch)?;
        self.extrapolate(&mut state);
        let State { values, zone } = state;
        let values = match self.seen.get_key_value(&*values) {
            Some((values, known)) => {
                self.comparisons += known.len();
                if known.iter().flat_map(|node| &self.nodes[*node].zone).any(|other| other.includes(&zone)) {
                    return Ok(());
                }
                values.clone()
            }
            None => values.into(),
        };
        let bytes = 200 + 4 * values.len() + 8 * (self.view.clock_count + 1).pow(2);
        if self.nodes.len() * bytes > MOST_BYTES || self.comparisons > MOST_COMPARISONS {
            return Err(Error::Limit { what: "zones to explore in this model", limit: self.nodes.len() });
        }
        let known = self.seen.entry(values.clone()).or_default();
        known.retain(|node| self.nodes[*node].zone.take_if(|other| zone.includes(other)).is_none());
        known.push(self.nodes.len());
        self.nodes.push(Node { values, zone: Some(zone), parent, edges });
        Ok(())
    }

    fn extrapolate(&mut self, state: &mut State) {
        self.view.limits(&state.values, &mut self.limits);
        for (lower, upper) in self.limits.iter_mut().filter(|_| self.symmetric) {
            *lower = (*upper).max(*lower);
            *upper = *lower;
        }
        state.zone.extrapolate(&self.limits);
    }

    fn path_to(&self, mut node: usize) -> Vec<String> {
        let mut path = Vec::new();
        while node > 0 {
            let edges = self.nodes[node].edges.iter().map(|edge| self.view.model().edge_name(*edge));
            path.push(edges.collect::<Vec<_>>().join(", "));
            node = self.nodes[node].parent;
        }
        path.reverse();
        path
    }
}
