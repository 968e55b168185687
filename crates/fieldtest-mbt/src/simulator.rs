//! A model playing the system under test.

use std::time::Duration;

use crate::space::INTERNAL;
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
}

impl<'m> Simulator<'m> {
    /// Simulates a model, with seed 0.
    pub fn new(model: &'m dyn Explorable) -> Self {
        Self { space: model.state_space(), state: 0, rng: Rng::new(0) }.seed(0)
    }

    /// Sets the seed of its choices. They are unrelated to those of a tester with the same seed.
    pub fn seed(self, seed: u64) -> Self {
        Self { rng: Rng::new(!seed), ..self }
    }

    /// Takes internal steps until it takes one that is `wanted`, or rests where there is none.
    #[inline]
    fn advance(&mut self, wanted: impl Fn(&StateSpace<'_>, LabelId) -> bool) -> Result<Option<LabelId>> {
        for _ in 0..MAX_INTERNAL_STEPS {
            self.space.transitions(self.state)?;
            let (space, steps) = (&self.space, self.space.explored(self.state));
            let is_open = |step: &&Transition| (step.label == INTERNAL) | wanted(space, step.label);
            // One step is usually all that is open, and summing finds it with no branch to mispredict.
            let tally = |(count, sum), (index, step)| {
                (count + usize::from(is_open(&step)), sum + index * usize::from(is_open(&step)))
            };
            let step = match steps.iter().enumerate().fold((0, 0), tally) {
                (1, index) => steps.get(index),
                _ => self.rng.pick(steps.iter().filter(is_open)),
            };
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
}

impl Sut for Simulator<'_> {
    async fn reset(&mut self) -> SutResult {
        self.state = self.rng.below(self.space.initial_states()?.len()) as StateId;
        Ok(())
    }

    #[inline]
    async fn send(&mut self, input: &Action) -> SutResult {
        self.space.initial_states()?;
        let input = self.space.intern_input(input);
        self.advance(|_, label| label == input)?;
        Ok(())
    }

    #[inline]
    async fn observe(&mut self, timeout: Duration) -> SutResult<Option<Action>> {
        self.space.initial_states()?;
        // An output may still be in the making, so that inputs also reach the states that have one.
        if self.space.only_takes_inputs(self.state) || timeout.is_zero() && self.rng.chance(0.5) {
            return Ok(None);
        }
        let Some(output) =
            self.advance(|space, label| matches!(space.label(label), Label::Output(_) | Label::Unmarked(_)))?
        else {
            return Ok(None);
        };
        self.space.is_output(output)?;
        Ok(self.space.label(output).action().cloned())
    }

    fn is_synchronous(&self) -> bool {
        true
    }
}
