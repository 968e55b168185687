//! A model playing the system under test.

use std::future::ready;
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::space::{INTERNAL, Shape};
use crate::{Action, Error, Explorable, Label, LabelId, Result, Rng, StateId, StateSpace, Sut, SutResult, Transition};

/// The most internal steps between two events.
const MAX_INTERNAL_STEPS: usize = 10_000_000;

/// Any model as a system under test, for trying a specification, a strategy or a mutant with no device.
///
/// It settles nondeterminism by seeded choice, and ignores an input that it has no step for, as
/// [`conforms`](crate::conforms) assumes. It never waits.
pub struct Simulator<'m> {
    space: StateSpace<'m>,
    state: StateId,
    rng: Rng,
    inputs: Inputs,
}

impl<'m> Simulator<'m> {
    /// Simulates a model, with seed 0.
    pub fn new(model: &'m dyn Explorable) -> Self {
        Self { space: model.state_space(), state: 0, rng: Rng::new(!0), inputs: Inputs::new() }
    }

    /// Sets the seed of its choices. They are unrelated to those of a tester with the same seed.
    pub fn seed(self, seed: u64) -> Self {
        Self { rng: Rng::new(!seed), ..self }
    }

    /// Takes internal steps until it takes one that is `wanted`, or rests where there is none.
    fn advance(&mut self, wanted: impl Fn(&StateSpace<'_>, LabelId) -> bool) -> Result<Option<LabelId>> {
        for _ in 0..MAX_INTERNAL_STEPS {
            self.space.transitions(self.state)?;
            let (space, steps) = (&self.space, self.space.explored(self.state));
            let is_open = |step: &&Transition| step.label == INTERNAL || wanted(space, step.label);
            let step = self.rng.pick(steps.iter().filter(is_open));
            let Some(&step) = step else { return Ok(None) };
            if step.label == INTERNAL && self.space.rests_without(self.state, &wanted)? {
                return Ok(None);
            }
            self.state = step.target;
            if step.label != INTERNAL {
                return Ok(Some(step.label));
            }
        }
        Err(Error::Limit { what: "internal steps in a row", limit: MAX_INTERNAL_STEPS })
    }

    #[inline(never)]
    fn search_for_input(&mut self, input: &Action) -> SutResult {
        self.space.initial_states()?;
        let steps = self.space.transitions(self.state)?.len();
        let known = self.inputs.get(input).map(|(label, _)| label);
        let label = known.or_else(|| self.space.label_id(&Label::Input(input.clone())));
        let place = (0..steps).find(|&place| Some(self.space.explored(self.state)[place].label) == label);
        if let (Some(label), Some(place)) = (label, place) {
            self.inputs.insert(input, (label, place as u32));
            if self.space.shape(self.state) == Shape::Waiting {
                self.state = self.space.explored(self.state)[place].target;
                return Ok(());
            }
        }
        // A state that internal steps lead to may be the first to have the input.
        let label = label.unwrap_or_else(|| self.space.intern(&Label::Input(input.clone())));
        self.advance(|_, other| other == label)?;
        Ok(())
    }

    #[inline(never)]
    fn search_for_output(&mut self, timeout: Duration) -> SutResult<Option<LabelId>> {
        self.space.initial_states()?;
        self.space.transitions(self.state)?;
        // An output may still be in the making, so that inputs also reach the states that have one.
        if self.space.shape(self.state) == Shape::Waiting || timeout.is_zero() && self.rng.chance(0.5) {
            return Ok(None);
        }
        let output =
            self.advance(|space, label| matches!(space.label(label), Label::Output(_) | Label::Unmarked(_)))?;
        output.map(|output| self.space.is_output(output)).transpose()?;
        Ok(output)
    }

    #[inline(always)]
    fn take(&mut self, input: &Action) -> SutResult {
        if self.space.shape(self.state) == Shape::Waiting
            && let Some((label, place)) = self.inputs.get(input)
            && let Some(step) = self.space.explored(self.state).get(place as usize)
            && step.label == label
        {
            self.state = step.target;
            return Ok(());
        }
        self.search_for_input(input)
    }

    #[inline(always)]
    fn give(&mut self, timeout: Duration) -> SutResult<Option<Action>> {
        let output = match self.space.shape(self.state) {
            Shape::Waiting => None,
            Shape::Answering if !timeout.is_zero() => return Ok(self.lend_output().cloned()),
            _ => self.search_for_output(timeout)?,
        };
        Ok(output.and_then(|output| self.space.label(output).action().cloned()))
    }
}

/// Each method takes effect when it is called. A future that is ready inlines, where that of an async function does not.
impl Sut for Simulator<'_> {
    #[inline]
    fn reset(&mut self) -> impl Future<Output = SutResult> {
        let states = self.space.initial_states().map_err(Into::into);
        ready(states.map(|states| self.state = self.rng.below(states.len()) as StateId))
    }

    #[inline(always)]
    fn send(&mut self, input: &Action) -> impl Future<Output = SutResult> {
        ready(self.take(input))
    }

    #[inline(always)]
    fn observe(&mut self, timeout: Duration) -> impl Future<Output = SutResult<Option<Action>>> {
        ready(self.give(timeout))
    }

    #[inline(always)]
    fn lend_output(&mut self) -> Option<&Action> {
        if self.space.shape(self.state) != Shape::Answering {
            return None;
        }
        let step = self.space.explored(self.state)[0];
        self.state = step.target;
        self.space.label(step.label).action()
    }

    #[inline]
    fn is_synchronous(&self) -> bool {
        true
    }
}

/// Each input's label, and its place among the steps of a state that took it: most states list theirs in the same order.
struct Inputs {
    by_text: FxHashMap<Action, (LabelId, u32)>,
    /// The senders' own copies, which are known again with no look at their texts.
    by_address: Vec<Option<(Action, (LabelId, u32))>>,
}

impl Inputs {
    const BITS: u32 = 8;

    fn new() -> Self {
        Self {
            by_text: FxHashMap::with_capacity_and_hasher(14, Default::default()),
            by_address: vec![None; 1 << Self::BITS],
        }
    }

    #[inline(always)]
    fn slot(input: &Action) -> usize {
        ((input.address() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - Self::BITS)) as usize
    }

    #[inline(always)]
    fn get(&self, input: &Action) -> Option<(LabelId, u32)> {
        match &self.by_address[Self::slot(input)] {
            Some((known, found)) if known.address() == input.address() => Some(*found),
            _ => self.by_text.get(input).copied(),
        }
    }

    fn insert(&mut self, input: &Action, found: (LabelId, u32)) {
        self.by_text.insert(input.clone(), found);
        self.by_address[Self::slot(input)] = Some((input.clone(), found));
    }
}
