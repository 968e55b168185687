//! Chooses what one side sends next, and when. The tester plans for the environment, a simulation for the device.

use smallvec::SmallVec;

use crate::timed::track::outlook::{Opening, Outlook};
use crate::timed::track::specification::{Signal, Specification};
use crate::timed::track::tracker::Tracker;
use crate::timed::track::window::Window;
use crate::timed::zone::Bound;
use crate::{Result, Rng};

/// How many offers are weighed for one choice, once one of them has proved usable.
const WEIGHED: usize = 6;
/// The chances of waiting for the other side, one of which holds for a spell. A steady chance would make long
/// bursts of inputs and long runs of outputs both rare.
const PATIENCES: [f64; 4] = [0.1, 0.35, 0.7, 0.95];

/// How many counters the states share, by their hashes. A fixed number keeps a long run's memory flat.
const STATE_COUNTERS: usize = 1 << 12;

/// Send `signal` at a time or, with none, wait until then.
#[derive(Debug, Clone)]
pub(super) struct Plan {
    pub at: i64,
    pub signal: Option<Signal>,
    /// Whether nothing can ever happen again.
    pub dead_end: bool,
}

struct Candidate {
    signal: Signal,
    window: Window,
    edges: SmallVec<[usize; 4]>,
    /// Where the tries of the state that it leads to are counted.
    target: usize,
    /// Whether every state of the receiver takes it, so that what follows is specified.
    certain: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Planner {
    specification: Specification,
    /// How near to a strict bound, and on what grid between bounds, times are chosen.
    pub resolution: i64,
    /// Whether a window too narrow for the resolution is left alone.
    pub keeps_to_grid: bool,
    /// How far from its planned time an event may really happen.
    pub slack: i64,
    /// Whether a wait may last as long as the longest timer anywhere in the model.
    pub time_is_free: bool,
    /// How often each edge has been aimed at.
    aimed_at: Vec<u32>,
    /// The same for states, which draws a run toward the far end of a counter.
    states_aimed_at: Vec<u32>,

    patience: f64,
}

impl Planner {
    pub(crate) fn new(specification: &Specification) -> Self {
        let (model, unit) = (&specification.network().0, specification.0.implementation.scale);
        Self {
            specification: specification.clone(),
            resolution: (unit / 10).max(1),
            keeps_to_grid: false,
            slack: 0,
            time_is_free: true,
            aimed_at: vec![0; model.edges.len()],

            states_aimed_at: vec![0; STATE_COUNTERS],
            patience: PATIENCES[1],
        }
    }

    /// How far to look so that every running timer is seen to expire.
    pub(crate) fn horizon(&self, now: i64, timer: i64) -> i64 {
        let unit = self.specification.0.implementation.scale;
        now + timer + timer / unit / 4 * unit + 2 * unit + 2 * self.slack
    }

    /// Plans for `own`, within what `other` takes, if that is known.
    pub(crate) fn plan(
        &mut self,
        own: &mut Tracker,
        mut other: Option<&mut Tracker>,
        now: i64,
        rng: &mut Rng,
    ) -> Result<Plan> {
        if rng.chance(0.03) {
            self.patience = PATIENCES[rng.below(PATIENCES.len())];
        }
        let anywhere = self.time_is_free && rng.chance(0.1);
        let timer = own.longest_timer(anywhere).max(other.as_ref().map_or(0, |other| other.longest_timer(anywhere)));
        let horizon = self.horizon(now, timer);
        let ours = own.outlook(horizon)?;
        let theirs = other.as_mut().map(|other| other.outlook(ours.horizon())).transpose()?;
        let wait = self.longest_wait(&ours, theirs.as_ref()).max(now);
        let their_deadline = theirs.as_ref().and_then(|outlook| outlook.deadline);
        let must_send = ours.deadline.is_some_and(|last| their_deadline.is_none_or(|theirs| theirs.end >= last.end));
        // Waiting on a side that has nothing under way tests only that it stays silent.
        let is_idle = theirs.as_ref().is_some_and(|outlook| outlook.deadline.is_none() && !outlook.is_moving());
        if !must_send && wait > now && rng.chance(if is_idle { self.patience / 4.0 } else { self.patience }) {
            return Ok(Plan { at: wait, signal: None, dead_end: false });
        }

        let ahead = Window::closed(now, theirs.as_ref().unwrap_or(&ours).horizon());
        let mut offers = if own.view().processes.is_empty() { self.any_inputs(ahead, rng) } else { own.offers(&ours)? };
        offers.retain_mut(|(_, opening)| {
            self.reachable(opening.window, ahead).map(|window| opening.window = window).is_some()
        });
        let mut candidates = self.candidates(&mut offers, other.as_deref_mut().zip(theirs.as_ref()), rng)?;
        if candidates.iter().any(|candidate| candidate.certain) || (self.slack > 0 && !must_send) {
            candidates.retain(|candidate| candidate.certain);
        }
        // A device keeps its deadlines whether or not anyone listens.
        if candidates.is_empty() && must_send && !own.is_environment {
            candidates = self.candidates(&mut offers, None, rng)?;
        }
        if let Some(chosen) = self.least_tried(candidates, rng) {
            return Ok(Plan { at: self.time_in(chosen.window, rng), signal: Some(chosen.signal), dead_end: false });
        }
        let mut dead_end = !ours.is_moving() && ours.deadline.is_none();
        if let Some((other, theirs)) = other.zip(theirs) {
            dead_end = dead_end && !theirs.is_moving() && other.offers(&theirs)?.is_empty();
        }
        Ok(Plan {
            at: if wait > now { wait } else { now + self.resolution.max(self.slack / 4) },
            signal: None,
            dead_end,
        })
    }

    /// The end of a wait that outlasts the other side's deadline but not our own.
    pub(crate) fn longest_wait(&self, ours: &Outlook, theirs: Option<&Outlook>) -> i64 {
        let ours = ours.deadline.map_or(ours.horizon(), |last| last.to() - self.inset(last.end) - self.slack);
        let overdue = |outlook: &Outlook| {
            outlook.deadline.map_or(outlook.horizon(), |last| last.to() + self.resolution + self.slack)
        };
        theirs.map_or(ours, |outlook| ours.min(overdue(outlook)))
    }

    /// The part of an offer's window to aim at: still ahead and, if it is wide enough, clear of its ends by the slack.
    fn reachable(&self, window: Window, ahead: Window) -> Option<Window> {
        let margin = self.slack.min((window.to() - window.from()) / 2);
        let inner = Window::closed(window.from() + margin, window.to() - margin).and(window);
        inner.and_then(|inner| inner.and(ahead)).or_else(|| window.and(ahead))
    }

    /// What an environment that the model leaves open can send: each input, with data that favours the ends of its range.
    fn any_inputs(&self, window: Window, rng: &mut Rng) -> Vec<(Signal, Opening)> {
        let (split, variables) = (&self.specification.0, &self.specification.network().0.scope.variables);
        let mut value = |slot: &usize| {
            let (least, most) = variables[*slot].domain.limits();
            let any = i64::from(least) + rng.below(most.abs_diff(least) as usize + 1) as i64;
            [least, most, 0.clamp(least, most), any as i32][rng.below(8).min(3)]
        };
        let inputs = split.ports.iter().enumerate().filter(|(_, port)| port.is_input);
        let signals = inputs.map(|(port, found)| Signal { port, data: found.slots.iter().map(&mut value).collect() });
        signals.map(|signal| (signal, Opening { window, edges: SmallVec::new(), target: 0 })).collect()
    }

    /// Cuts some of the offers, drawn at random, along the receiver's guards.
    fn candidates(
        &self,
        offers: &mut [(Signal, Opening)],
        mut receiver: Option<(&mut Tracker, &Outlook)>,
        rng: &mut Rng,
    ) -> Result<Vec<Candidate>> {
        let mut candidates = Vec::<Candidate>::new();
        for drawn in 0..offers.len() {
            if drawn >= WEIGHED && candidates.iter().any(|candidate| candidate.certain) {
                break;
            }
            offers.swap(drawn, drawn + rng.below(offers.len() - drawn));
            let (signal, offer) = &offers[drawn];
            let mut add = |window, received: Option<&Opening>, certain| {
                let edges =
                    offer.edges.iter().chain(received.into_iter().flat_map(|taken| &taken.edges)).copied().collect();
                let target = received.unwrap_or(offer).target as usize % STATE_COUNTERS;
                if !self.keeps_to_grid || self.on_grid(window).is_some() {
                    candidates.push(Candidate { signal: signal.clone(), window, edges, target, certain });
                }
            };
            let Some((receiver, outlook)) = &mut receiver else {
                add(offer.window, None, true);
                continue;
            };
            let reception = receiver.reception(outlook, signal)?;
            for opening in &reception.openings {
                let Some(window) = opening.window.and(offer.window) else { continue };
                let certain = reception.refusals.iter().fold(vec![window], |parts, refusal| {
                    parts.into_iter().flat_map(|part| part.minus(self.widened(*refusal))).collect()
                });
                if certain.is_empty() {
                    add(window, Some(opening), false);
                }
                certain.into_iter().for_each(|window| add(window, Some(opening), true));
            }
        }
        Ok(candidates)
    }

    /// The times from which an event that may be late can land in `window`.
    fn widened(&self, window: Window) -> Window {
        if self.slack == 0 { window } else { Window { start: Bound::at_most(self.slack - window.from()), ..window } }
    }

    /// Draws a candidate, the likelier the less its edges and its target have been aimed at.
    fn least_tried(&mut self, mut candidates: Vec<Candidate>, rng: &mut Rng) -> Option<Candidate> {
        let weight = |candidate: &Candidate| {
            let tries = candidate.edges.iter().map(|edge| self.aimed_at[*edge]).min();
            [tries.unwrap_or(0), self.states_aimed_at[candidate.target]]
                .map(|tries| 1.0 / (1.0 + f64::from(tries)))
                .iter()
                .sum::<f64>()
        };
        let mut point = rng.fraction() * candidates.iter().map(weight).sum::<f64>();
        let index = candidates.iter().position(|candidate| {
            point -= weight(candidate);
            point <= 0.0
        });
        let chosen = index.map(|index| candidates.swap_remove(index)).or_else(|| candidates.pop())?;
        chosen.edges.iter().for_each(|edge| self.aimed_at[*edge] = self.aimed_at[*edge].saturating_add(1));
        self.states_aimed_at[chosen.target] = self.states_aimed_at[chosen.target].saturating_add(1);
        Some(chosen)
    }

    /// The earliest and the latest time to choose in a window.
    fn inside(&self, window: Window) -> (i64, i64) {
        let middle = window.first().midpoint(window.last());
        self.on_grid(window).unwrap_or((middle, middle))
    }

    fn on_grid(&self, window: Window) -> Option<(i64, i64)> {
        let (first, last) = (window.from() + self.inset(window.start), window.to() - self.inset(window.end));
        (first <= last).then_some((first, last))
    }

    fn inset(&self, bound: Bound) -> i64 {
        if bound.is_strict() { self.resolution } else { 0 }
    }

    /// Faults gather at the edges of guards, so most choices are one.
    fn time_in(&self, window: Window, rng: &mut Rng) -> i64 {
        let (first, last) = self.inside(window);
        match rng.below(10) {
            0..3 => first,
            3..6 => last,
            _ => {
                let any = first + (rng.fraction() * (last - first) as f64) as i64;
                (any - any % self.resolution).clamp(first, last)
            }
        }
    }
}
