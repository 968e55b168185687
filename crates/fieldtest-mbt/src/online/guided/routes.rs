//! Shortest ways to what a tour has still to do, over the edges taken so far.
//!
//! Each node's breadth-first search is kept, and taken further only when needed. Goals only vanish during a tour, so a
//! search goes on from where it last found one.

use super::goals::Goals;
use crate::{EdgeId, NodeId, Rng, Suspension};

/// The most stops that are kept, over all searches.
const MAX_STOPS: usize = 1 << 21;

/// A node that a search has found, with the stop before it and the edge from there.
#[derive(Debug, Clone, Copy)]
struct Stop {
    node: u32,
    before: u32,
    edge: u32,
    /// Whether a plan lists the edge: not if it is an answer that the tester observes unasked.
    is_planned: bool,
    is_input: bool,
}

#[derive(Debug, Clone, Default)]
struct Search {
    /// Nearest first.
    stops: Vec<Stop>,
    /// How many of them have had their edges followed.
    expanded: usize,
    /// How many of them are known to have no goal in the tour `tour`.
    done: usize,
    tour: u32,
}

#[derive(Debug, Clone, Copy, Default)]
struct Node {
    /// One more than the place of its search in `searches`; 0 for none.
    search: u32,
    /// The last visit that has it among its stops.
    visit: u64,
    /// The last visit that followed its edges.
    expanded: u64,
}

/// In `hops`, an edge that has not been taken, and one that may yet lead further than it does now.
const UNTAKEN: u32 = u32::MAX;
const UNSETTLED: u32 = u32::MAX - 1;

#[derive(Debug, Clone, Default)]
pub(super) struct Routes {
    /// The node that each edge leads to. Finding that in the model would take three reads from all over the memory.
    hops: Vec<u32>,
    nodes: Vec<Node>,
    searches: Vec<Search>,
    stops: usize,
    /// How often a search has been taken further, in all and when the searches were last dropped.
    visits: u64,
    dropped_at: u64,
}

impl Routes {
    pub(super) fn make_room(&mut self, model: &Suspension<'_>) {
        self.hops.resize(model.size().transitions, UNTAKEN);
        self.nodes.resize(model.size().states, Node::default());
    }

    /// How many edges there is room for.
    #[inline(always)]
    pub(super) fn room(&self) -> usize {
        self.hops.len()
    }

    #[inline(always)]
    pub(super) fn has(&self, edge: EdgeId) -> bool {
        self.hops.get(edge).is_some_and(|&hop| hop != UNTAKEN)
    }

    pub(super) fn add(&mut self, model: &Suspension<'_>, edge: EdgeId) {
        self.hops[edge] = UNSETTLED;
        if self.nodes[model.source(edge)].expanded > self.dropped_at {
            self.drop_searches();
        }
    }

    fn drop_searches(&mut self) {
        self.searches.drain(..).for_each(|search| self.nodes[search.stops[0].node as usize].search = 0);
        (self.stops, self.dropped_at) = (0, self.visits);
    }

    /// The way to the nearest node with a goal.
    #[inline]
    pub(super) fn nearest(
        &mut self,
        model: &Suspension<'_>,
        goals: &Goals,
        from: NodeId,
        rng: &mut Rng,
    ) -> Option<Route<'_>> {
        if self.nodes[from].search == 0 || self.stops > MAX_STOPS {
            self.start(from);
        }
        let index = self.nodes[from].search as usize - 1;
        let search = &mut self.searches[index];
        if search.tour != goals.tour {
            (search.done, search.tour) = (0, goals.tour);
        }
        let found = search.advance(model, goals)
            || search.expanded < search.stops.len() && self.extend(model, goals, index, rng);
        found.then(|| Route(&self.searches[index]))
    }

    #[cold]
    fn start(&mut self, from: NodeId) {
        if self.stops > MAX_STOPS {
            self.drop_searches();
        }
        let mut stops = Vec::with_capacity(16);
        stops.push(Stop { node: from as u32, before: 0, edge: 0, is_planned: false, is_input: false });
        self.stops += stops.capacity();
        self.searches.push(Search { stops, ..Search::default() });
        self.nodes[from].search = self.searches.len() as u32;
    }

    /// Takes a search further until it finds a goal, and says whether it did.
    #[cold]
    fn extend(&mut self, model: &Suspension<'_>, goals: &Goals, index: usize, rng: &mut Rng) -> bool {
        self.visits += 1;
        let search = &mut self.searches[index];
        search.stops.iter().for_each(|stop| self.nodes[stop.node as usize].visit = self.visits);
        while let Some(&stop) = search.stops.get(search.expanded) {
            let (edges, inputs) = (model.edges(stop.node as NodeId), model.inputs(stop.node as NodeId));
            self.nodes[stop.node as usize].expanded = self.visits;
            // Starting at a random edge varies the paths.
            let middle = edges.start + rng.below(edges.len());
            for edge in (middle..edges.end).chain(edges.start..middle) {
                let is_input = edge < inputs.end;
                let Some(node) = hop(&mut self.hops, model, edge, is_input) else { continue };
                if std::mem::replace(&mut self.nodes[node].visit, self.visits) != self.visits {
                    let is_answer = stop.is_input
                        && inputs.is_empty()
                        && model.known_target(stop.edge as EdgeId) == Some(stop.node as NodeId);
                    let before = search.expanded as u32;
                    search.stops.push(Stop {
                        node: node as u32,
                        before,
                        edge: edge as u32,
                        is_planned: !is_answer,
                        is_input,
                    });
                    self.stops += 1;
                }
            }
            search.expanded += 1;
            if search.advance(model, goals) {
                return true;
            }
        }
        false
    }
}

/// Where an edge leads, if it has been taken. An input and the only answer to it are one hop.
#[inline(always)]
fn hop(hops: &mut [u32], model: &Suspension<'_>, edge: EdgeId, is_input: bool) -> Option<NodeId> {
    if hops[edge] < UNSETTLED {
        return Some(hops[edge] as NodeId);
    }
    let target = |edge: EdgeId| model.known_target(edge).filter(|_| hops[edge] != UNTAKEN);
    let mut node = target(edge)?;
    if is_input && model.edges(node).len() == 1 {
        let Some(answered) = target(model.edges(node).start) else { return Some(node) };
        node = answered;
    }
    hops[edge] = node as u32;
    Some(node)
}

impl Search {
    /// Passes the stops that have no goal, and says whether one is left.
    #[inline(always)]
    fn advance(&mut self, model: &Suspension<'_>, goals: &Goals) -> bool {
        while let Some(stop) = self.stops.get(self.done) {
            if goals.any_at(model, stop.node as NodeId) {
                return true;
            }
            self.done += 1;
        }
        false
    }
}

/// A search that stands at a goal.
pub(super) struct Route<'r>(&'r Search);

impl Route<'_> {
    /// Adds the edges to a plan, last first, and returns the node that they lead to.
    #[inline]
    pub(super) fn plan(&self, plan: &mut Vec<EdgeId>) -> NodeId {
        let (stops, mut index) = (&self.0.stops, self.0.done);
        while index > 0 {
            if stops[index].is_planned {
                plan.push(stops[index].edge as EdgeId);
            }
            index = stops[index].before as usize;
        }
        stops[self.0.done].node as NodeId
    }
}
