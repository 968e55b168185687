//! Learning a machine from a system that has no model.

use std::time::Duration;

use super::Mealy;
use super::black_box::BlackBox;
use super::equivalence::{check, complete_tests, random_tests};
use super::lsharp::LSharp;
use super::table::{Table, Word};
use crate::action::join;
use crate::online::DEFAULT_TIMEOUT;
use crate::space::IndexSet;
use crate::{Action, Error, Result, Rng, Sut, block_on};

type Teacher<'t> = Box<dyn FnMut(&Mealy) -> Option<Vec<Action>> + 't>;

/// Learns the Mealy machine of a deterministic system, by sending it inputs.
///
/// No amount of testing proves a black box equal to a machine. The result is exact if the system has at most
/// [`extra_states`](Self::extra_states) more states than it; random tests look for those beyond.
///
/// ```
/// use fieldtest_mbt::mealy::Learner;
/// use fieldtest_mbt::{Action, Reactive};
///
/// let mut every_third = Reactive::new(|| 0, |count: &mut u8, input: &Action| {
///     *count = if *input == "tick" { (*count + 1) % 3 } else { 0 };
///     (*count == 2).then(|| Action::new("ring"))
/// });
/// let learned = Learner::new(["tick", "clear"]).learn_blocking(&mut every_third)?;
/// assert_eq!(learned.machine.states().len(), 3);
/// # Ok::<(), fieldtest_mbt::Error>(())
/// ```
#[must_use]
pub struct Learner<'t> {
    alphabet: Vec<Action>,
    seed: u64,
    timeout: Duration,
    single_output: bool,
    extra_states: usize,
    tests_per_transition: usize,
    state_limit: usize,
    teacher: Option<Teacher<'t>>,
}

/// A machine that was learned, and what it cost.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Learned {
    /// The smallest machine that gives every answer seen.
    pub machine: Mealy,
    /// How many inputs were sent in all.
    pub inputs: usize,
    /// How many of those were sent to test hypotheses.
    pub test_inputs: usize,
    /// How often the system was reset.
    pub resets: usize,
    /// How many hypotheses were tested.
    pub rounds: usize,
}

impl<'t> Learner<'t> {
    /// A learner that sends these inputs.
    pub fn new(inputs: impl IntoIterator<Item: Into<Action>>) -> Self {
        let alphabet: IndexSet<Action> = inputs.into_iter().map(Into::into).collect();
        Self {
            alphabet: alphabet.into_iter().collect(),
            seed: 0,
            timeout: DEFAULT_TIMEOUT,
            single_output: false,
            extra_states: 1,
            tests_per_transition: 20,
            state_limit: 5000,
            teacher: None,
        }
    }

    /// Sets the seed of the random tests. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets how long silence must last to end the answer to an input. The default is 1 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Promises that no input causes more than one output, which saves waiting for silence after each.
    pub fn single_output(self, single_output: bool) -> Self {
        Self { single_output, ..self }
    }

    /// Sets the extra states of the complete suite that the result has to pass. The default is 1.
    pub fn extra_states(self, extra_states: usize) -> Self {
        Self { extra_states, ..self }
    }

    /// Sets how many random tests the result has to pass for each of its transitions. The default is 20.
    pub fn tests_per_transition(self, tests_per_transition: usize) -> Self {
        Self { tests_per_transition, ..self }
    }

    /// Sets how many states may be found before learning ends in [`Error::Limit`]. The default is 5,000.
    pub fn state_limit(self, state_limit: usize) -> Self {
        Self { state_limit, ..self }
    }

    /// Replaces the tests: `teacher` gives inputs on which a hypothesis is wrong, or `None` to accept it.
    pub fn teacher(self, teacher: impl FnMut(&Mealy) -> Option<Vec<Action>> + 't) -> Self {
        Self { teacher: Some(Box::new(teacher)), ..self }
    }

    /// Learns. A system that answers the same inputs in two ways ends it in [`Error::Inconsistent`].
    pub async fn learn(mut self, sut: &mut impl Sut) -> Result<Learned> {
        if self.alphabet.is_empty() || self.timeout.is_zero() {
            return Err(Error::Invalid("learning needs at least one input, and a timeout above zero".into()));
        }
        let mut teacher = self.teacher.take();
        let system = BlackBox::open(sut, &self.alphabet, self.timeout, self.single_output).await?;
        let mut learner = LSharp::new(system, self.state_limit);
        let (mut rng, mut test_inputs, mut rounds) = (Rng::new(self.seed), 0, 0);
        let mut machine = Mealy::from_table(Vec::new(), self.alphabet.clone(), Vec::new(), Vec::new());
        loop {
            let table = learner.hypothesis().await?;
            machine.revise(&table, &learner.system.outputs);
            let before = learner.system.inputs;
            let counterexample = match &mut teacher {
                Some(teacher) => self.confirm(teacher(&machine), &mut learner.system, &table).await?,
                None => self.test(&mut learner, &table, &mut rng).await?,
            };
            test_inputs += learner.system.inputs - before;
            rounds += 1;
            let Some(word) = counterexample else {
                let BlackBox { inputs, resets, .. } = learner.system;
                return Ok(Learned { machine, inputs, test_inputs, resets, rounds });
            };
            learner.refute(&table, word).await?;
        }
    }

    /// Learns on the calling thread, from a system that needs no runtime.
    pub fn learn_blocking(self, sut: &mut impl Sut) -> Result<Learned> {
        block_on(self.learn(sut))
    }

    async fn test<S: Sut>(&self, learner: &mut LSharp<'_, S>, table: &Table, rng: &mut Rng) -> Result<Option<Word>> {
        // An early hypothesis is small, and says little about the size of the system.
        let tests = self.tests_per_transition.saturating_mul(table.cells.len().max(50));
        match random_tests(&mut learner.system, table, &learner.basis, tests, rng).await? {
            None => complete_tests(&mut learner.system, table, self.extra_states, rng).await,
            found => Ok(found),
        }
    }

    async fn confirm<S: Sut>(
        &self,
        counterexample: Option<Vec<Action>>,
        system: &mut BlackBox<'_, S>,
        table: &Table,
    ) -> Result<Option<Word>> {
        let Some(inputs) = counterexample else { return Ok(None) };
        let refuse = || {
            Error::Invalid(format!(
                "the teacher's `{}` is no counterexample over the learner's inputs",
                join(&inputs, " ")
            ))
        };
        let word: Option<Word> =
            inputs.iter().map(|input| self.alphabet.iter().position(|known| known == input)).collect();
        check(system, table, &word.ok_or_else(refuse)?).await?.ok_or_else(refuse).map(Some)
    }
}
