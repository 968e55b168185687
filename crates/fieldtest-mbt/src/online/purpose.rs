//! Steering toward a test purpose: events that must happen in order, with any others between them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::{Choice, Strategy};
use crate::{EdgeId, Error, Event, LabelId, NodeId, Result, Rng, Suspension};

/// What an event still to be met, and a miss, each count for in steps. Above 1, the search heads for the next event and
/// leaves most of a large model alone, and the way may not be the shortest of all.
const WEIGHT: usize = 16;

/// A purpose, and how much of it the trace has met.
#[derive(Debug, Clone)]
pub(super) struct Purpose {
    pub(super) events: Vec<Event>,
    pub(super) met: usize,
    /// How often a planned edge was not the one followed. Such edges cost more, so that other ways get their turn.
    misses: FxHashMap<EdgeId, usize>,
    /// The edges to follow, last first.
    plan: Vec<EdgeId>,
}

impl Purpose {
    pub(super) fn new(events: Vec<Event>) -> Self {
        Self { events, met: 0, misses: FxHashMap::default(), plan: Vec::new() }
    }

    pub(super) fn is_met(&self) -> bool {
        self.met == self.events.len()
    }

    pub(super) fn see(&mut self, model: &Suspension<'_>, event: LabelId) {
        self.met += usize::from(self.advances(self.met, &model.event_labelled(event)));
    }

    /// An event of the purpose that has no data stands for that action with any data.
    fn advances(&self, met: usize, event: &Event) -> bool {
        match (self.events.get(met), event) {
            (Some(Event::Input(wanted)), Event::Input(action))
            | (Some(Event::Output(wanted)), Event::Output(action)) => wanted == action || *wanted == action.name(),
            (wanted, _) => wanted == Some(event),
        }
    }

    /// Plans a cheap way to meet the rest, by weighted A*.
    fn plan_from(&mut self, model: &mut Suspension<'_>, start: (NodeId, usize)) -> Result<bool> {
        let mut came_by = FxHashMap::default();
        let mut queue = BinaryHeap::from([Reverse((WEIGHT * self.events.len(), start, None))]);
        while let Some(Reverse((cost, place @ (node, met), via))) = queue.pop() {
            if came_by.contains_key(&place) {
                continue;
            }
            came_by.insert(place, via);
            if met == self.events.len() {
                let path = std::iter::successors(via, |&(edge, met)| came_by[&(model.source(edge), met)]);
                self.plan = path.map(|(edge, _)| edge).collect();
                return Ok(true);
            }
            for edge in model.edges(node) {
                let next = (model.target(edge)?, met + usize::from(self.advances(met, &model.event(edge))));
                let cost = cost + 1 + WEIGHT * self.misses.get(&edge).unwrap_or(&0) - WEIGHT * (next.1 - met);
                queue.push(Reverse((cost, next, Some((edge, met)))));
            }
        }
        Ok(false)
    }
}

impl Strategy for Purpose {
    fn choose(&mut self, model: &mut Suspension<'_>, node: NodeId, _: &mut Rng) -> Result<Choice> {
        let on_course = self.plan.last().is_some_and(|&edge| model.source(edge) == node);
        if !on_course && !self.plan_from(model, (node, self.met))? {
            return match self.plan_from(model, (Suspension::START, 0))? {
                true => Ok(Choice::Reset),
                false => Err(Error::Invalid(format!(
                    "no trace of the model meets the purpose `{}`",
                    crate::action::join(&self.events, " ")
                ))),
            };
        }
        Ok(self.plan.last().filter(|&&edge| model.is_input(edge)).map_or(Choice::Observe, |&edge| Choice::Input(edge)))
    }

    fn record(&mut self, _: &Suspension<'_>, edge: EdgeId) {
        if let Some(planned) = self.plan.pop().filter(|&planned| planned != edge) {
            *self.misses.entry(planned).or_default() += 1;
            self.plan.clear();
        }
    }

    fn restart(&mut self) {
        self.met = 0;
        self.plan.clear();
    }
}
