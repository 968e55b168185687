//! The default strategy: tours of the model's inputs, then of its pairs of inputs.

mod goals;
mod probes;
mod routes;

use self::goals::Goals;
use self::probes::Probes;
use self::routes::Routes;
use super::{Choice, Strategy};
use crate::{EdgeId, NodeId, Result, Rng, Suspension};

/// Listening for silence costs time, so it is done on one tour in this many.
const TOURS_PER_SILENCE: u32 = 2;

/// After this many tours, a third of the steps go to ever longer stretches with no reset, for faults that build up.
const TOURS_BEFORE_SOAK: u32 = 4;

/// A goal is given up for this tour on one in this many times that the system keeps the tester from it.
const TRIES: usize = 4;

/// The chance of one more random input before a reset, since a wrong target shows only in what follows.
const LINGERING: f64 = 0.6;

/// How many outputs in a row are waited for, where no input can be sent, before looking for a way out.
const PATIENCE: usize = 16;

/// Steers toward what is not yet covered.
///
/// It makes tours, going by the shortest way to what is left and resetting where there is no way. The first sends every
/// input at every node, and observes there. The rest send every input after every input that can come before it, which
/// finds states that a system has and its model lacks; every other one also checks where each such pair has led.
#[derive(Debug, Clone, Default)]
pub struct Guided {
    goals: Goals,
    routes: Routes,
    probes: Probes,
    probing: Probing,
    /// The edges to choose, last first.
    plan: Vec<EdgeId>,
    /// Where the plan ends, until it is reached.
    destination: Option<NodeId>,
    /// The edge last chosen, and how often an output has come first.
    chosen: EdgeId,
    overruled: usize,
    steps: u64,
    /// Until this step there is no reset.
    soak_end: u64,
    /// The observations since the last input or reset.
    heard: usize,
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
    #[cold]
    fn make_room(&mut self, model: &Suspension<'_>) {
        self.routes.make_room(model);
        self.goals.make_room(model.size().transitions);
    }

    /// Whether this tour follows each pair with a probe. That makes it a few times as long.
    #[inline(always)]
    fn probes(&self) -> bool {
        self.goals.tour.is_multiple_of(2)
    }

    /// The system has left the planned way.
    #[cold]
    fn stray(&mut self, model: &Suspension<'_>, node: NodeId, rng: &mut Rng) {
        self.plan.clear();
        if let Some(missed) = self.destination.take().filter(|&destination| destination != node)
            && rng.below(TRIES) == 0
        {
            model.edges(missed).for_each(|edge| self.goals.close(edge));
        }
    }

    /// Chooses where the node has nothing to do: an edge on the way to a goal, or none for a reset.
    #[inline]
    fn steer(&mut self, model: &Suspension<'_>, node: NodeId, rng: &mut Rng) -> Option<EdgeId> {
        let inputs = model.inputs(node);
        self.goals.close_last();
        loop {
            if let Some(route) = self.routes.nearest(model, &self.goals, node, rng) {
                let destination = route.plan(&mut self.plan);
                if let Some(edge) = self.plan.pop() {
                    self.destination = Some(destination);
                    return Some(edge);
                }
                let place = self.goals.place(model, node);
                return Some(self.goals.pick(place, rng).map_or(inputs.end, |(edge, _)| edge));
            }
            if self.heard == 0 && model.may_output(node) {
                return Some(inputs.end);
            }
            if self.goals.tour > 0 && !inputs.is_empty() && rng.chance(LINGERING) {
                return Some(inputs.start + rng.below(inputs.len()));
            }
            let soaking = self.steps < self.soak_end && (!inputs.is_empty() || model.may_output(node));
            if (soaking || !self.goals.wants_reset())
                && self.routes.nearest(model, &self.goals, Suspension::START, rng).is_none()
            {
                self.next_tour(model);
            } else if soaking {
                return Some(inputs.start + rng.below(inputs.len()));
            } else {
                return None;
            }
        }
    }

    #[cold]
    fn next_tour(&mut self, model: &Suspension<'_>) {
        self.goals.next_tour();
        if !self.goals.tour.is_multiple_of(TOURS_PER_SILENCE) {
            let silent = (0..model.size().states).filter(|&node| !model.may_output(node));
            silent.for_each(|node| self.goals.close(model.observations(node).start));
        }
        if self.goals.tour > TOURS_BEFORE_SOAK && self.steps >= 2 * self.soak_end {
            self.soak_end = 2 * self.steps;
        }
    }

    /// An observation was made where an input could have been sent.
    #[inline(never)]
    fn observed_among_inputs(&mut self, model: &Suspension<'_>, node: NodeId) {
        let place = self.goals.place(model, node);
        if model.inputs(node).contains(&self.chosen) {
            self.overruled += 1;
            if self.overruled.is_multiple_of(TRIES) {
                self.goals.give_up(place, self.chosen);
            }
        }
        self.goals.observed_at(place);
    }
}

impl Strategy for Guided {
    #[inline(always)]
    fn choose(&mut self, model: &mut Suspension<'_>, node: NodeId, rng: &mut Rng) -> Result<Choice> {
        let inputs = model.inputs(node);
        if inputs.is_empty() && self.plan.is_empty() && model.may_output(node) && self.heard < PATIENCE {
            return Ok(Choice::Observe);
        }
        if self.probing == Probing::Due {
            self.probing = Probing::Under;
            self.probes.plan(model, node, rng, &mut self.plan)?;
        }
        if self.routes.room() < model.size().transitions {
            self.make_room(model);
        }
        self.chosen = match self.plan.pop() {
            Some(edge) if model.source(edge) == node => edge,
            left => {
                if left.is_some() || self.destination.unwrap_or(node) != node {
                    self.stray(model, node, rng);
                }
                (self.probing, self.destination) = (Probing::No, None);
                let place = self.goals.place(model, node);
                match self.goals.pick(place, rng) {
                    Some((edge, ends_pair)) if !inputs.is_empty() => {
                        if ends_pair & self.probes() & (edge < inputs.end) {
                            self.probing = Probing::Due;
                        }
                        edge
                    }
                    _ => match self.steer(model, node, rng) {
                        Some(edge) => edge,
                        None => return Ok(Choice::Reset),
                    },
                }
            }
        };
        Ok(if self.chosen < inputs.end { Choice::Input(self.chosen) } else { Choice::Observe })
    }

    #[inline(always)]
    fn record(&mut self, model: &Suspension<'_>, edge: EdgeId) {
        if !self.routes.has(edge) {
            self.make_room(model);
            self.routes.add(model, edge);
        }
        self.steps += 1;
        let node = model.source(edge);
        let inputs = model.inputs(node);
        if edge < inputs.end {
            let place = self.goals.place(model, node);
            self.goals.sent(place, edge, self.probing != Probing::Under);
            self.heard = 0;
        } else {
            self.goals.close(inputs.end);
            self.heard += 1;
            if !inputs.is_empty() {
                self.observed_among_inputs(model, node);
            }
        }
    }

    #[inline]
    fn restart(&mut self) {
        self.goals.restart();
        self.plan.clear();
        (self.probing, self.destination, self.heard) = (Probing::No, None, 1);
    }
}
