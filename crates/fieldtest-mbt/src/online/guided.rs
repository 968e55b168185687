//! The default strategy: tours of the model's inputs, then of its pairs of inputs.

use super::pairs::{Pairs, Place};
use super::probes::Probes;
use super::{Choice, Strategy};
use crate::{EdgeId, NodeId, Result, Rng, Suspension};

/// Listening for silence costs time, so it is done on one tour in this many.
const TOURS_PER_SILENCE: u32 = 2;

/// After this many tours, a third of the steps go to ever longer stretches with no reset, for faults that build up.
const TOURS_BEFORE_SOAK: u32 = 4;

/// The chance of giving a goal up for this tour when the system leaves the path to it.
const GIVING_UP: f64 = 0.25;

/// The chance of one more random input before a reset, since a wrong target shows only in what follows.
const LINGERING: f64 = 0.6;

/// How often one search enters a node through observations, each time after another input.
const MAX_ENTRIES: u32 = 32;

/// Steers toward what is not yet covered.
///
/// It makes tours, going by the shortest way to what is left and resetting where there is no way. The first sends every
/// input at every node, and observes there. The rest send every input after every input that can come before it, which
/// finds states that a system has and its model lacks; every other one also checks where each such pair has led.
#[derive(Debug, Clone, Default)]
pub struct Guided {
    /// How many tours are over, and so how often this one wants each pair of inputs to have been sent.
    tour: u32,
    /// For each input edge, and each node's first observation, the tour in which it is next wanted.
    due: Vec<u32>,
    /// Where each edge that has been taken leads.
    targets: Vec<Option<u32>>,
    steps: u64,
    /// Until this step there is no reset.
    soak_end: u64,
    pairs: Pairs,
    probes: Probes,
    probing: Probing,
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

/// Whether a goal is being followed up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Probing {
    #[default]
    No,
    /// At the next node that has inputs.
    Due,
    /// The plan is a probe. Its inputs do not count as goals met, so that each gets a probe of its own.
    Under,
}

impl Guided {
    #[inline]
    fn make_room(&mut self, model: &Suspension<'_>) {
        let size = model.size();
        if self.due.len() < size.transitions {
            self.due.resize(size.transitions, 0);
            self.targets.resize(size.transitions, None);
            self.search.entries.resize(size.states, (0, 0));
        }
    }

    /// Whether this tour follows each goal with a probe. That makes it a few times as long.
    fn probes(&self) -> bool {
        self.tour > 0 && self.tour.is_multiple_of(2)
    }

    /// Whether this tour has a choice still to make at a place.
    #[inline]
    fn has_goal(&self, model: &Suspension<'_>, place: Place) -> bool {
        let inputs = model.inputs(place.0);
        match self.tour {
            0 => self.due[inputs.start..=inputs.end].iter().any(|&due| due <= self.tour),
            level => self.due[inputs.end] <= self.tour || !inputs.is_empty() && self.pairs.least(place) < level,
        }
    }

    /// One of the choices that this tour has still to make at a place: the one made least often there.
    #[inline]
    fn goal_at(&self, model: &Suspension<'_>, place: Place, rng: &mut Rng) -> Option<EdgeId> {
        if !self.has_goal(model, place) {
            return None;
        }
        let (inputs, level) = (model.inputs(place.0), self.tour);
        let row = self.pairs.row(place, inputs.len());
        // The count comes first in a choice's rank, then a random number. Observing counts as never done.
        let mut noise = rng.next_u64() | 1;
        let mut rank = |edge: EdgeId, sent: u32| {
            noise = noise.wrapping_mul(0xda94_2042_e4dd_58b5);
            let wanted = if level == 0 || edge == inputs.end { self.due[edge] <= self.tour } else { sent < level };
            if wanted { u64::from(sent) << 32 | noise >> 32 } else { u64::MAX }
        };
        let observing = (rank(inputs.end, 0), inputs.end);
        let sending =
            inputs.clone().enumerate().map(|(index, edge)| (rank(edge, row.map_or(0, |row| row[index])), edge));
        Some(sending.fold(observing, |best, next| if next.0 < best.0 { next } else { best }).1)
    }

    /// Plans a shortest path, over edges already taken, to a place where this tour has something still to do.
    fn plan_from(&mut self, model: &Suspension<'_>, start: Place, rng: &mut Rng) -> bool {
        let max_entries = if self.tour == 0 { 1 } else { MAX_ENTRIES };
        self.search.number += 1;
        self.search.queue.clear();
        self.search.queue.push((start, 0, 0));
        let mut found = self.has_goal(model, start);
        let mut next = 0;
        while !found && let Some(&(place @ (node, after), ..)) = self.search.queue.get(next) {
            let entries = &mut self.search.entries[node];
            *entries = (self.search.number, if entries.0 == self.search.number { entries.1 + 1 } else { 1 });
            // Where an input leads does not depend on the one before it, so a node's inputs are followed once.
            let edges = match entries.1 {
                1 => model.edges(node),
                count if count <= max_entries => model.observations(node),
                _ => 0..0,
            };
            // Starting at a random edge varies the paths.
            let (middle, first_observation) = (edges.start + rng.below(edges.len()), model.observations(node).start);
            for edge in (middle..edges.end).chain(edges.start..middle) {
                let Some(target) = self.targets[edge] else { continue };
                let reached = (target as NodeId, if edge < first_observation { Some(edge) } else { after });
                if reached != place {
                    self.search.queue.push((reached, next, edge));
                    found = self.has_goal(model, reached);
                    if found {
                        break;
                    }
                }
            }
            next += 1;
        }
        if found {
            let (queue, last) = (&self.search.queue, self.search.queue.len() - 1);
            let path = std::iter::successors(Some(last), |&index| Some(queue[index].1)).take_while(|&index| index > 0);
            self.plan.extend(path.map(|index| queue[index].2));
            self.destination = Some(queue[last].0);
        }
        found
    }

    fn give_up(&mut self, model: &Suspension<'_>, place: Place) {
        let (inputs, level) = (model.inputs(place.0), self.tour);
        self.due[inputs.start..=inputs.end].iter_mut().for_each(|due| *due = (*due).max(self.tour + 1));
        self.pairs.update(place, inputs.len(), |row| row.iter_mut().for_each(|sent| *sent = level.max(*sent)));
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
        if self.plan.is_empty() {
            let due = std::mem::take(&mut self.probing) == Probing::Due;
            if due && !inputs.is_empty() {
                self.plan.extend(self.probes.pick(model, node, rng)?);
                self.probing = if self.plan.is_empty() { Probing::No } else { Probing::Under };
                self.make_room(model);
            } else if due && model.may_output(node) {
                self.probing = Probing::Due;
                return Ok(Choice::Observe);
            }
        }
        let choice =
            |model: &Suspension<'_>, edge| if model.is_input(edge) { Choice::Input(edge) } else { Choice::Observe };
        loop {
            if let Some(&edge) = self.plan.last() {
                return Ok(choice(model, edge));
            }
            if let Some(edge) = self.goal_at(model, place, rng) {
                self.probing = if self.probes() && model.is_input(edge) { Probing::Due } else { Probing::No };
                return Ok(choice(model, edge));
            }
            if self.plan_from(model, place, rng) {
                continue;
            }
            if self.just_sent && model.may_output(node) {
                return Ok(Choice::Observe);
            }
            if self.tour > 0 && !inputs.is_empty() && rng.chance(LINGERING) {
                return Ok(inputs.nth(rng.below(inputs.len())).map_or(Choice::Observe, Choice::Input));
            }
            let soaking = self.steps < self.soak_end && (!inputs.is_empty() || model.may_output(node));
            if !soaking && self.plan_from(model, (Suspension::START, None), rng) {
                return Ok(Choice::Reset);
            }
            self.tour += 1;
            if self.tour > TOURS_BEFORE_SOAK && self.steps >= 2 * self.soak_end {
                self.soak_end = 2 * self.steps;
            }
        }
    }

    fn record(&mut self, model: &Suspension<'_>, edge: EdgeId) {
        self.make_room(model);
        let (node, level) = (model.source(edge), self.tour);
        self.targets[edge] = model.known_target(edge).map(|node| node as u32);
        self.just_sent = model.is_input(edge);
        self.steps += 1;
        if self.just_sent {
            if self.probing != Probing::Under {
                let inputs = model.inputs(node);
                self.due[edge] = self.tour + 1;
                self.pairs.update((node, self.previous_input), inputs.len(), |row| {
                    row[edge - inputs.start] = level.max(row[edge - inputs.start].saturating_add(1));
                });
            }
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
        (self.previous_input, self.just_sent, self.probing) = (None, false, Probing::No);
    }
}
