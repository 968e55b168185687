//! What a set of states leads to unseen: by waiting, by hidden steps, and by the arrival of inputs already sent.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use super::specification::{Port, Signal, Split};
use super::tracker::InFlight;
use crate::Result;
use crate::timed::model::semantics::{Scratch, State, Step, View, Wanted};
use crate::timed::zone::Bound;

/// A set of drawn edges.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct EdgeSet(SmallVec<[u64; 2]>);

impl EdgeSet {
    pub(crate) fn new(edges: usize) -> Self {
        Self(smallvec![0; edges.div_ceil(64)])
    }

    pub(crate) fn contains(&self, edge: usize) -> bool {
        self.0[edge / 64] >> (edge % 64) & 1 == 1
    }

    pub(crate) fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    fn add(&mut self, edges: &[usize]) {
        edges.iter().for_each(|edge| self.0[edge / 64] |= 1 << (edge % 64));
    }

    pub(crate) fn add_all(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours |= theirs);
    }

    pub(crate) fn clear(&mut self) {
        self.0.fill(0);
    }
}

/// A state that a side may be in.
#[derive(Debug, Clone)]
pub(super) struct Config {
    pub state: State,
    /// How many of the inputs in flight have arrived.
    pub arrived: usize,
    /// The edges taken on the way here since the last event.
    pub edges: EdgeSet,
}

impl Config {
    pub(crate) fn after(&self, step: Step) -> Self {
        let mut edges = self.edges.clone();
        edges.add(&step.edges);
        Self { state: step.into_target(), arrived: self.arrived, edges }
    }
}

pub(super) struct Closure {
    pub configs: Vec<Config>,
    pub horizon: i64,
    /// Whether an input in flight may arrive where no edge takes it.
    pub doubted: bool,
    /// Whether any step was taken.
    pub moved: bool,
}

/// A set of states in which no zone includes another.
#[derive(Debug, Default)]
struct Antichain {
    /// A state, unless a larger one has replaced it, and the previous entry with the same hash.
    entries: Vec<(Option<Config>, Option<usize>)>,
    latest: FxHashMap<u64, usize>,
}

impl Antichain {
    fn insert(&mut self, mut new: Config) {
        let hash = FxBuildHasher.hash_one(&new.state.values);
        let previous = self.latest.get(&hash).copied();
        let mut next = previous;
        while let Some(index) = next {
            let (entry, link) = &mut self.entries[index];
            next = *link;
            let alike = |old: &&mut Config| old.arrived == new.arrived && old.state.values == new.state.values;
            let Some(old) = entry.as_mut().filter(alike) else { continue };
            if old.state.zone.includes(&new.state.zone) {
                return old.edges.add_all(&new.edges);
            } else if new.state.zone.includes(&old.state.zone) {
                new.edges.add_all(&old.edges);
                *entry = None;
            }
        }
        self.latest.insert(hash, self.entries.len());
        self.entries.push((Some(new), previous));
    }

    fn take(&mut self) -> Vec<Config> {
        self.latest.clear();
        self.entries.drain(..).filter_map(|entry| entry.0).collect()
    }
}

/// Buffers that are kept from one update to the next.
#[derive(Debug, Default)]
pub(super) struct Workspace {
    pub scratch: Scratch,
    pub steps: Vec<Step>,
    found: Antichain,
    successors: Vec<Config>,
    limits: Vec<(i64, i64)>,
}

impl Clone for Workspace {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Workspace {
    /// `configs` without those that others include.
    pub(crate) fn pruned(&mut self, configs: Vec<Config>) -> Vec<Config> {
        if configs.len() < 2 {
            return configs;
        }
        configs.into_iter().for_each(|config| self.found.insert(config));
        self.found.take()
    }

    /// Fills `steps` with the ways in which `state` receives a signal.
    pub(crate) fn receive(&mut self, view: &View, port: &Port, signal: &Signal, state: &State) -> Result<()> {
        let assignments: SmallVec<[_; 4]> = port.slots.iter().copied().zip(signal.data.iter().copied()).collect();
        let prepared = port.set_ahead.contains(&true).then(|| {
            let mut state = state.clone();
            let ahead = assignments.iter().zip(&port.set_ahead).filter(|(_, ahead)| **ahead);
            ahead.for_each(|((slot, value), _)| state.values[*slot] = *value);
            state
        });
        let wanted = Wanted::Received(port.channel, &assignments);
        view.steps(prepared.as_ref().unwrap_or(state), wanted, &mut self.scratch, &mut self.steps)
    }

    /// All that `seeds` lead to by `horizon`, unless that is more than `most` zones.
    pub(crate) fn close(
        &mut self,
        split: &Split,
        is_environment: bool,
        in_flight: &VecDeque<InFlight>,
        seeds: &[Config],
        horizon: i64,
        most: usize,
    ) -> Result<Option<Closure>> {
        let view = split.view(is_environment);
        let (mut next, mut doubted, mut moved) = (0, false, false);
        self.found.take();
        let mut successors = std::mem::take(&mut self.successors);
        successors.extend_from_slice(seeds);
        loop {
            for mut config in successors.drain(..) {
                let latest = in_flight.get(config.arrived).map_or(horizon, |input| input.latest.min(horizon));
                if self.wait(view, &mut config.state, latest)? {
                    self.found.insert(config);
                }
            }
            if self.found.entries.len() > most {
                self.found.take();
                return Ok(None);
            }
            let Some((entry, _)) = self.found.entries.get_mut(next) else { break };
            if let Some(mut config) = entry.take() {
                view.steps(&config.state, Wanted::Hidden, &mut self.scratch, &mut self.steps)?;
                // An idle loop adds no state, but any run through here may have taken it.
                for idle in self.steps.extract_if(.., |step| step.changes_nothing(&config.state.values)) {
                    config.edges.add(&idle.edges);
                }
                successors.extend(self.steps.drain(..).map(|step| config.after(step)));
                if let Some(input) = in_flight.get(config.arrived) {
                    doubted |= !self.arrive(split, input, &config.state)?;
                    successors.extend(
                        self.steps.drain(..).map(|step| Config { arrived: config.arrived + 1, ..config.after(step) }),
                    );
                }
                moved |= !successors.is_empty();
                self.found.entries[next].0 = Some(config);
            }
            next += 1;
        }
        self.successors = successors;
        Ok(Some(Closure { configs: self.found.take(), horizon, doubted, moved }))
    }

    /// Fills `steps` with the ways in which an input arrives, and says whether an edge takes it whenever it does.
    fn arrive(&mut self, split: &Split, input: &InFlight, state: &State) -> Result<bool> {
        let (view, mut state) = (&split.implementation, state.clone());
        if !state.zone.constrain(0, view.clock_count, Bound::at_most(-input.earliest)) {
            return Ok(true);
        }
        self.receive(view, &split.ports[input.signal.port], &input.signal, &state)?;
        let refused = state.zone.minus_all(self.steps.iter().map(|step| &step.from));
        Ok(refused.is_empty() || view.is_urgent(&state, &mut self.scratch)?)
    }

    /// Lets time pass up to `latest`, and says whether the state is that early at all.
    ///
    /// A clock past every constant that it can still be compared with loses its exact value. Without that, states
    /// that differ only in their distant past would pile up.
    fn wait(&mut self, view: &View, state: &mut State, latest: i64) -> Result<bool> {
        view.delay(state, &mut self.scratch)?;
        if !state.zone.constrain(view.clock_count, 0, Bound::at_most(latest)) {
            return Ok(false);
        }
        view.limits(&state.values, &mut self.limits);
        for (clock, (lower, upper)) in self.limits.iter().enumerate().take(view.clock_count).skip(1) {
            let limit = (*lower).max(*upper).saturating_mul(view.scale);
            if state.zone.is_beyond(clock, limit) {
                state.zone.free(clock);
                let _always = state.zone.constrain(0, clock, Bound::below(-limit));
            }
        }
        Ok(true)
    }
}
