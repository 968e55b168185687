//! The default strategy: tours of the model's inputs, then of its pairs of inputs.

use rustc_hash::FxHashMap;

use super::{Choice, Strategy};
use crate::{EdgeId, NodeId, Result, Rng, Suspension};

/// How many tours take each input once, before tours take each pair.
const SINGLE_TOURS: u32 = 4;

/// Listening for silence costs time, so it is done on one tour in this many.
const TOURS_PER_SILENCE: u32 = 4;

/// The chance of giving a goal up for this tour when the system leaves the path to it.
const GIVING_UP: f64 = 0.25;

/// The chance of one more random input before a reset, since a wrong target shows only in what follows.
const LINGERING: f64 = 0.6;

/// How often one search enters a node through observations, each time after another input.
const MAX_ENTRIES: u32 = 32;

/// The most pairs that are counted before counting starts afresh.
const MAX_PAIRS: usize = 1 << 25;

/// A node, and the last input before it.
type Place = (NodeId, Option<EdgeId>);

/// Steers toward what is not yet covered.
///
/// It makes tours, going by the shortest way to what is left and resetting where there is no way. The first few send
/// every input at every node, and observe there. The rest send every input after every input that can come before it,
/// which finds the states that a system has and its model lacks.
#[derive(Debug, Clone, Default)]
pub struct Guided {
    tour: u32,
    /// For each input edge, and each node's first observation, the tour in which it is next wanted.
    due: Vec<u32>,
    taken: Vec<bool>,
    /// Where each place's row of `pairs` starts.
    rows: FxHashMap<(u32, u32), u32>,
    /// How often each input has been sent at each place.
    pairs: Vec<u32>,
    previous_input: Option<EdgeId>,
    just_sent: bool,
    /// The edges to follow, last first.
    plan: Vec<EdgeId>,
    /// Where the plan ends, until it is reached.
    destination: Option<Place>,
    search: Search,
}

/// Space for a breadth-first search, kept between searches.
#[derive(Debug, Clone, Default)]
struct Search {
    number: u32,
    /// For each node, the search that last reached it and how often.
    entries: Vec<(u32, u32)>,
    /// Each place found, with the index of the one before and the edge between them.
    queue: Vec<(Place, usize, EdgeId)>,
}

fn key((node, after): Place) -> (u32, u32) {
    (node as u32, after.map_or(u32::MAX, |edge| edge as u32))
}

impl Guided {
    #[inline]
    fn make_room(&mut self, model: &Suspension<'_>) {
        let size = model.size();
        if self.due.len() < size.transitions {
            self.due.resize(size.transitions, 0);
            self.taken.resize(size.transitions, false);
            self.search.entries.resize(size.states, (0, 0));
        }
    }

    /// How often this tour wants each pair to have been sent.
    fn level(&self) -> u32 {
        (self.tour + 1).saturating_sub(SINGLE_TOURS)
    }

    fn row(&mut self, model: &Suspension<'_>, place: Place) -> &mut [u32] {
        if self.pairs.len() > MAX_PAIRS {
            (self.rows, self.pairs) = Default::default();
        }
        let (width, end) = (model.inputs(place.0).len(), self.pairs.len());
        let start = *self.rows.entry(key(place)).or_insert(end as u32) as usize;
        self.pairs.resize(end.max(start + width), 0);
        &mut self.pairs[start..start + width]
    }

    /// One of the choices that this tour has still to make at a place: the one made least often there.
    #[inline]
    fn goal_at(&self, model: &Suspension<'_>, place: Place, rng: &mut Rng) -> Option<EdgeId> {
        // A first input takes a reset. Those get ever rarer, so that faults which need a long run are found too.
        let level = if place.1.is_some() || self.tour.is_power_of_two() { self.level() } else { 0 };
        let inputs = model.inputs(place.0);
        // Observing ranks with an input that has not been sent.
        let mut best = (self.due[inputs.end] <= self.tour).then_some((0, inputs.end));
        if inputs.is_empty() {
            return best.map(|(_, edge)| edge);
        }
        let (row, mut ties) = (self.rows.get(&key(place)).map(|&start| &self.pairs[start as usize..]), 1);
        for (index, edge) in inputs.enumerate() {
            let sent = row.map_or(0, |row| row[index]);
            if (sent < level || self.due[edge] <= self.tour) && best.is_none_or(|(least, _)| sent <= least) {
                ties = if best.is_some_and(|(least, _)| sent == least) { ties + 1 } else { 1 };
                if ties == 1 || rng.below(ties) == 0 {
                    best = Some((sent, edge));
                }
            }
        }
        best.map(|(_, edge)| edge)
    }

    /// Plans a shortest path, over edges already taken, to a place where this tour has something still to do.
    fn plan_from(&mut self, model: &mut Suspension<'_>, start: Place, rng: &mut Rng) -> Result<bool> {
        let max_entries = if self.level() == 0 { 1 } else { MAX_ENTRIES };
        self.search.number += 1;
        self.search.queue.clear();
        self.search.queue.push((start, 0, 0));
        let mut next = 0;
        while let Some(&(place @ (node, after), ..)) = self.search.queue.get(next) {
            if self.goal_at(model, place, rng).is_some() {
                let path = std::iter::successors(Some(next), |&index| Some(self.search.queue[index].1))
                    .take_while(|&index| index > 0);
                self.plan.extend(path.map(|index| self.search.queue[index].2));
                self.destination = Some(place);
                return Ok(true);
            }
            let entries = &mut self.search.entries[node];
            *entries = (self.search.number, if entries.0 == self.search.number { entries.1 + 1 } else { 1 });
            // Where an input leads does not depend on the one before it, so a node's inputs are followed once.
            let edges = match entries.1 {
                1 => model.edges(node),
                count if count <= max_entries => model.observations(node),
                _ => 0..0,
            };
            // Starting at a random edge varies the paths.
            let middle = edges.start + if edges.len() > 1 { rng.below(edges.len()) } else { 0 };
            for edge in (middle..edges.end).chain(edges.start..middle) {
                if self.taken[edge] {
                    let reached = (model.target(edge)?, if model.is_input(edge) { Some(edge) } else { after });
                    if reached != place {
                        self.search.queue.push((reached, next, edge));
                    }
                }
            }
            self.make_room(model);
            next += 1;
        }
        Ok(false)
    }

    fn give_up(&mut self, model: &Suspension<'_>, place: Place) {
        let (inputs, level) = (model.inputs(place.0), self.level());
        self.due[inputs.start..=inputs.end].iter_mut().for_each(|due| *due = (*due).max(self.tour + 1));
        self.row(model, place).iter_mut().for_each(|sent| *sent = level.max(*sent));
    }
}

impl Strategy for Guided {
    fn choose(&mut self, model: &mut Suspension<'_>, node: NodeId, rng: &mut Rng) -> Result<Choice> {
        self.make_room(model);
        let (place, mut inputs) = ((node, self.previous_input), model.inputs(node));
        if self.plan.last().is_none_or(|&edge| model.source(edge) != node) {
            self.plan.clear();
            if let Some(missed) = self.destination.take().filter(|&destination| destination != place)
                && rng.chance(GIVING_UP)
            {
                self.give_up(model, missed);
            }
        }
        // An input is worth nothing until its answer has been heard.
        if self.just_sent && inputs.is_empty() {
            return Ok(Choice::Observe);
        }
        loop {
            if let Some(edge) = self.plan.last().copied().or_else(|| self.goal_at(model, place, rng)) {
                return Ok(if model.is_input(edge) { Choice::Input(edge) } else { Choice::Observe });
            }
            if self.plan_from(model, place, rng)? {
                continue;
            }
            if self.just_sent && model.may_output(node) {
                return Ok(Choice::Observe);
            }
            if self.level() > 0 && !inputs.is_empty() && rng.chance(LINGERING) {
                return Ok(inputs.nth(rng.below(inputs.len())).map_or(Choice::Observe, Choice::Input));
            }
            if self.plan_from(model, (Suspension::START, None), rng)? {
                return Ok(Choice::Reset);
            }
            self.tour += 1;
        }
    }

    fn record(&mut self, model: &Suspension<'_>, edge: EdgeId) {
        self.make_room(model);
        let (node, level) = (model.source(edge), self.level());
        self.taken[edge] = true;
        self.just_sent = model.is_input(edge);
        if self.just_sent {
            self.due[edge] = self.tour + 1;
            let sent = &mut self.row(model, (node, self.previous_input))[edge - model.inputs(node).start];
            *sent = level.max(sent.saturating_add(1));
            self.previous_input = Some(edge);
        } else {
            self.due[model.observations(node).start] =
                self.tour + if model.may_output(node) { 1 } else { TOURS_PER_SILENCE };
        }
        if self.plan.pop().is_some_and(|planned| planned != edge) {
            self.plan.clear();
        }
    }

    fn restart(&mut self) {
        (self.previous_input, self.just_sent) = (None, false);
    }
}
