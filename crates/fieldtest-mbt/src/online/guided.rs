//! The default strategy: tours of the model, each different from those before.

use rustc_hash::FxHashMap;

use super::{Choice, Strategy};
use crate::{EdgeId, NodeId, Result, Rng, Suspension};

/// Listening for silence costs a whole timeout, so it is done on one tour in this many.
const TOURS_PER_SILENCE: u32 = 8;

/// The chance of giving a goal up for this tour when the system leaves the path to it.
const GIVING_UP: f64 = 0.25;

/// Steers toward what is not yet covered.
///
/// It makes tours. Each sends every input at every node and observes there, going by the shortest way to what is left,
/// and resetting where there is no way. Among equals it takes the input least often sent straight after the previous
/// one, since a wrong target shows only in what follows.
#[derive(Debug, Clone, Default)]
pub struct Guided {
    tour: u32,
    /// For each input edge, and each node's first observation, the tour in which it is next wanted.
    due: Vec<u32>,
    taken: Vec<u32>,
    pairs: FxHashMap<(u32, u32), u32>,
    previous_input: Option<EdgeId>,
    just_sent: bool,
    /// The edges to follow, last first; the last is the goal.
    plan: Vec<EdgeId>,
    strayed_from: Option<EdgeId>,
    search: Search,
}

/// Space for a breadth-first search, kept between searches.
#[derive(Debug, Clone, Default)]
struct Search {
    number: u32,
    /// For each node, the search that last reached it and the edge that it came by.
    reached: Vec<(u32, EdgeId)>,
    queue: Vec<NodeId>,
}

impl Guided {
    fn make_room(&mut self, model: &Suspension<'_>) {
        let size = model.size();
        if self.due.len() < size.transitions {
            self.due.resize(size.transitions, 0);
            self.taken.resize(size.transitions, 0);
            self.search.reached.resize(size.states, (0, 0));
        }
    }

    /// The best of a node's choices that this tour has still to make.
    fn goal_at(&self, model: &Suspension<'_>, node: NodeId, after: Option<EdgeId>, rng: &mut Rng) -> Option<EdgeId> {
        let choices = model.inputs(node).start..=model.observations(node).start;
        let repeats =
            |edge: EdgeId| after.and_then(|after| self.pairs.get(&(after as u32, edge as u32))).copied().unwrap_or(0);
        choices.filter(|&edge| self.due[edge] <= self.tour).min_by_key(|&edge| (repeats(edge), rng.next_u64()))
    }

    /// Plans a shortest path, over edges already taken, to something that this tour has still to do.
    fn plan_from(&mut self, model: &mut Suspension<'_>, start: NodeId, rng: &mut Rng) -> Result<bool> {
        self.search.number += 1;
        self.search.reached[start].0 = self.search.number;
        self.search.queue.clear();
        self.search.queue.push(start);
        let mut next = 0;
        while let Some(&node) = self.search.queue.get(next) {
            next += 1;
            if let Some(goal) = self.goal_at(model, node, None, rng) {
                let back = |&edge: &EdgeId| {
                    Some(model.source(edge)).filter(|&node| node != start).map(|node| self.search.reached[node].1)
                };
                self.plan.extend(std::iter::successors(Some(goal), back));
                return Ok(true);
            }
            // Starting at a random edge varies the paths.
            let edges = model.edges(node);
            let middle = edges.start + rng.below(edges.len());
            for edge in (middle..edges.end).chain(edges.start..middle) {
                if self.taken[edge] == 0 {
                    continue;
                }
                let target = model.target(edge)?;
                self.make_room(model);
                if self.search.reached[target].0 != self.search.number {
                    self.search.reached[target] = (self.search.number, edge);
                    self.search.queue.push(target);
                }
            }
        }
        Ok(false)
    }
}

impl Strategy for Guided {
    fn choose(&mut self, model: &mut Suspension<'_>, node: NodeId, rng: &mut Rng) -> Result<Choice> {
        self.make_room(model);
        if self.plan.last().is_some_and(|&edge| model.source(edge) != node) {
            self.strayed_from = self.plan.drain(..).next();
        }
        if let Some(goal) = self.strayed_from.take()
            && rng.chance(GIVING_UP)
        {
            self.due[goal] = self.tour + 1;
        }
        loop {
            let goal = if self.plan.len() <= 1 { self.goal_at(model, node, self.previous_input, rng) } else { None };
            if let Some(edge) = goal.or(self.plan.last().copied()) {
                if goal.is_some() {
                    self.plan.clear();
                    self.plan.push(edge);
                }
                return Ok(if model.is_input(edge) { Choice::Input(edge) } else { Choice::Observe });
            }
            if self.plan_from(model, node, rng)? {
                continue;
            }
            // The last input is worth nothing until its answer has been heard.
            if self.just_sent && model.may_output(node) {
                return Ok(Choice::Observe);
            }
            if node != Suspension::START && self.plan_from(model, Suspension::START, rng)? {
                return Ok(Choice::Reset);
            }
            self.tour += 1;
        }
    }

    fn record(&mut self, model: &Suspension<'_>, edge: EdgeId) {
        self.make_room(model);
        self.taken[edge] = self.taken[edge].saturating_add(1);
        self.just_sent = model.is_input(edge);
        if self.just_sent {
            self.due[edge] = self.tour + 1;
            if let Some(previous) = self.previous_input.replace(edge) {
                let count = self.pairs.entry((previous as u32, edge as u32)).or_default();
                *count = count.saturating_add(1);
            }
        } else {
            let node = model.source(edge);
            self.due[model.observations(node).start] =
                self.tour + if model.may_output(node) { 1 } else { TOURS_PER_SILENCE };
        }
        let goal = self.plan.first().copied();
        if self.plan.pop().is_some_and(|planned| planned != edge) {
            self.plan.clear();
            self.strayed_from = goal.filter(|&goal| self.due[goal] <= self.tour);
        }
    }

    fn restart(&mut self) {
        self.previous_input = None;
        self.just_sent = false;
    }
}
