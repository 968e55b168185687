//! The goals that a trace proves to have been met: those on every run of the model that explains it.

use indexmap::IndexMap;
use indexmap::map::Entry;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::goals::Goals;
use super::{Drawn, Turn};
use crate::{Event, Label, Result, Step, Steps};

/// Where more states than this would explain a trace, the rest of it proves nothing.
const MOST_EXPLANATIONS: usize = 100_000;
/// Likewise for the goals that they hold together, which grow with the square of a row of internal steps.
const MOST_HELD_GOALS: usize = 50_000_000;

/// Each state that the model may be in, with the goals, in order, that all ways there meet but not yet all others.
type Explanations<S> = IndexMap<Turn<S>, Vec<u32>, FxBuildHasher>;

/// The goals that the system has met for certain, as far as the model explains the trace.
pub(super) fn proved<M: Drawn>(model: &M, goals: &Goals, trace: &[Event]) -> Result<FxHashSet<u32>> {
    let mut follower =
        Follower { model, goals, proved: goals.initial.iter().copied().collect(), steps: Steps::default() };
    let start = |state| (Turn { state, owed: None }, Vec::new());
    let mut possible: Explanations<M::State> = model.initial_states().into_iter().map(start).collect();
    for event in trace {
        let Some(quiet) = follower.close(&mut possible)? else { break };
        possible = follower.after(possible, event, &quiet)?;
        follower.prove(&mut possible, matches!(event, Event::Input(_)));
    }
    Ok(follower.proved)
}

struct Follower<'a, M: Drawn> {
    model: &'a M,
    goals: &'a Goals,
    proved: FxHashSet<u32>,
    steps: Steps<M::State>,
}

impl<M: Drawn> Follower<'_, M> {
    /// Adds the state after a step. Returns its index, and whether anything is new about it.
    fn enter(&self, possible: &mut Explanations<M::State>, met: &[u32], step: Step<M::State>) -> (usize, bool) {
        let new = step.edge.iter().flat_map(|&edge| self.goals.of(edge)).filter(|goal| !self.proved.contains(goal));
        let mut met: Vec<u32> = met.iter().chain(new).copied().collect();
        met.sort();
        met.dedup();
        let owed = matches!(step.label, Label::Unmarked(_)).then(|| self.model.answer(&step)).flatten();
        match possible.entry(Turn { state: step.target, owed }) {
            Entry::Vacant(slot) => (slot.insert_entry(met).index(), true),
            Entry::Occupied(mut known) => {
                let before = known.get().len();
                known.get_mut().retain(|goal| met.binary_search(goal).is_ok());
                (known.index(), known.get().len() < before)
            }
        }
    }

    /// Adds what internal steps lead to, unless that is too much. Says of each state whether it may stay silent.
    fn close(&mut self, possible: &mut Explanations<M::State>) -> Result<Option<Vec<bool>>> {
        let (mut pending, mut steps) = (Vec::from_iter(0..possible.len()), std::mem::take(&mut self.steps));
        // Whether each state can speak, and the internal steps between them, backward.
        let (mut speaks, mut internal) = (Vec::new(), Vec::new());
        let mut held_goals = 0;
        while let Some(index) = pending.pop() {
            let Some((turn, met)) = possible.get_index(index) else { continue };
            speaks.resize(possible.len(), false);
            if turn.owed.is_some() {
                speaks[index] = true;
                continue;
            }
            let met = met.clone();
            self.model.steps(&turn.state, &mut steps)?;
            speaks[index] = steps.iter().any(|step| matches!(step.label, Label::Output(_)));
            for step in steps.drain().filter(|step| step.label == Label::Internal) {
                let (target, is_news) = self.enter(possible, &met, step);
                held_goals += if target >= speaks.len() { met.len() } else { 0 };
                internal.push((target, index));
                pending.extend(is_news.then_some(target));
            }
            if possible.len() > MOST_EXPLANATIONS || held_goals > MOST_HELD_GOALS {
                return Ok(None);
            }
        }
        self.steps = steps;
        Ok(Some(silent(&speaks, internal)))
    }

    fn after(
        &mut self,
        possible: Explanations<M::State>,
        event: &Event,
        quiet: &[bool],
    ) -> Result<Explanations<M::State>> {
        if *event == Event::Quiescence {
            return Ok(possible.into_iter().zip(quiet).filter(|(_, quiet)| **quiet).map(|(kept, _)| kept).collect());
        }
        let (mut next, mut steps) = (Explanations::default(), std::mem::take(&mut self.steps));
        for (Turn { state, owed }, met) in possible {
            match owed {
                Some(answer) => steps.output(answer, state),
                None => self.model.steps(&state, &mut steps)?,
            }
            for step in steps.drain() {
                if let (Label::Input(ours) | Label::Unmarked(ours), Event::Input(seen))
                | (Label::Output(ours), Event::Output(seen)) = (&step.label, event)
                    && ours == seen
                {
                    self.enter(&mut next, &met, step);
                }
            }
        }
        self.steps = steps;
        Ok(next)
    }

    /// Counts the goals that all explanations share. An input shows nothing while an answer to it is due.
    fn prove(&mut self, possible: &mut Explanations<M::State>, after_input: bool) {
        let is_answering = |turn: &Turn<M::State>| {
            let mut due = Vec::new();
            turn.owed.is_some() || self.model.settle(turn.state.clone(), &mut due).is_err() || !due.is_empty()
        };
        let Some(first) = possible.values().next() else { return };
        if first.is_empty() || after_input && possible.keys().any(is_answering) {
            return;
        }
        self.proved.extend(first.iter().filter(|goal| possible.values().all(|met| met.binary_search(goal).is_ok())));
        possible.values_mut().for_each(|met| met.retain(|goal| !self.proved.contains(goal)));
    }
}

/// Which states may be silent for good: those with no output that have no internal step, or only a cycle of them.
fn silent(speaks: &[bool], mut backward: Vec<(usize, usize)>) -> Vec<bool> {
    let mut moves_on = vec![false; speaks.len()];
    backward.iter().for_each(|&(_, from)| moves_on[from] = true);
    backward.sort_unstable();
    let mut quiet: Vec<bool> = speaks.iter().map(|speaks| !speaks).collect();
    let mut ways_out: Vec<usize> = (0..speaks.len()).filter(|&state| speaks[state] || !moves_on[state]).collect();
    while let Some(state) = ways_out.pop() {
        let leading_here = backward[backward.partition_point(|&(to, _)| to < state)..].iter();
        let sources = leading_here.take_while(|&&(to, _)| to == state).map(|&(_, from)| from);
        ways_out.extend(sources.filter(|&from| std::mem::take(&mut quiet[from])));
    }
    quiet
}
