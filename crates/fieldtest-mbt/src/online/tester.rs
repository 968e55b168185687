//! The ioco tester's front.

use std::time::Duration;

use super::ioco_oracle::IocoOracle;
use super::purpose::Purpose;
use super::{Driver, Guided, Random, Run, SavedRun, Strategy};
use crate::space::DEFAULT_STATE_LIMIT;
use crate::{Error, Event, Explorable, Relation, Result, Suspension, Sut, block_on};

/// How long silence must last to count as quiescence, unless [`Tester::timeout`] says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1);

/// Tests a running system against a model, and shrinks what fails.
///
/// ```
/// use fieldtest_mbt::{Lts, Simulator, Tester, Verdict};
///
/// let model = Lts::new(0, [(0, "?coin", 1), (1, "!tea", 0)]);
/// let runs_dry = Lts::new(0, [(0, "?coin", 1), (1, "!tea", 2), (2, "?coin", 2)]);
///
/// let run = Tester::new(&model).seed(7).run_blocking(&mut Simulator::new(&runs_dry))?;
/// assert_eq!(run.verdict(), Verdict::Fail);
/// assert_eq!(run.events(), fieldtest_mbt::Event::parse_trace("?coin !tea ?coin delta")?);
/// # Ok::<(), fieldtest_mbt::Error>(())
/// ```
#[must_use]
pub struct Tester<'m, S = Guided> {
    model: &'m dyn Explorable,
    driver: Driver,
    strategy: S,
    purpose: Vec<Event>,
    relation: Relation,
    timeout: Duration,
    state_limit: usize,
}

impl<'m> Tester<'m> {
    /// A tester that makes 1,000 steps with seed 0, [guided](Guided) toward what is not yet covered.
    pub fn new(model: &'m dyn Explorable) -> Self {
        Self {
            model,
            driver: Driver::default(),
            strategy: Guided::default(),
            purpose: Vec::new(),
            relation: Relation::Ioco,
            timeout: DEFAULT_TIMEOUT,
            state_limit: DEFAULT_STATE_LIMIT,
        }
    }
}

impl<'m, S: Strategy> Tester<'m, S> {
    /// Sets how many inputs and observations to make.
    pub fn steps(self, steps: usize) -> Self {
        Self { driver: self.driver.steps(steps), ..self }
    }

    /// Sets the seed of the tester's choices.
    pub fn seed(self, seed: u64) -> Self {
        Self { driver: self.driver.seed(seed), ..self }
    }

    /// Sets how many shorter runs may be tried after a failure. The default is 2,000; 0 turns shrinking off.
    pub fn shrink_attempts(self, attempts: usize) -> Self {
        Self { driver: self.driver.shrink_attempts(attempts), ..self }
    }

    /// Sets the time after which no further shorter run is started. The default is 20 s.
    pub fn shrink_time(self, time: Duration) -> Self {
        Self { driver: self.driver.shrink_time(time), ..self }
    }

    /// Sets how many events a trace keeps, which bounds a long run's memory. The default is about four million.
    /// A trace that has lost its beginning is not shrunk or replayed; the seed repeats it.
    pub fn trace_limit(self, events: usize) -> Self {
        Self { driver: self.driver.trace_limit(events), ..self }
    }

    /// Sets how long silence must last to count as quiescence. Too short a time fails a sound but slow system.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets which inputs of a nondeterministic model are tried.
    pub fn relation(self, relation: Relation) -> Self {
        Self { relation, ..self }
    }

    /// Sets how tests are selected.
    pub fn strategy<T: Strategy>(self, strategy: T) -> Tester<'m, T> {
        let Self { model, driver, purpose, relation, timeout, state_limit, .. } = self;
        Tester { model, driver, strategy, purpose, relation, timeout, state_limit }
    }

    /// Steers toward these events, in this order, with any others between them, in place of the strategy.
    /// The run passes as soon as they have happened, and is inconclusive if they never do.
    pub fn purpose(self, events: impl IntoIterator<Item = Event>) -> Self {
        Self { purpose: events.into_iter().collect(), ..self }
    }

    /// Sets how many of the model's states may be visited.
    pub fn state_limit(self, state_limit: usize) -> Self {
        Self { state_limit, ..self }
    }

    /// Runs the test.
    pub async fn run(self, sut: &mut impl Sut) -> Result<Run> {
        let driver = self.driver.clone();
        driver.run(&mut self.oracle(true)?, sut).await
    }

    /// Runs the test on the calling thread, for a system that needs no runtime.
    pub fn run_blocking(self, sut: &mut impl Sut) -> Result<Run> {
        block_on(self.run(sut))
    }

    /// Sends a saved run's inputs again, and judges what the system does now.
    pub async fn replay(self, sut: &mut impl Sut, saved: &SavedRun) -> Result<Run> {
        Driver::replay(&mut self.unguided().oracle(true)?, sut, saved).await
    }

    /// Runs an offline suite: brings each trace about from a reset, until one fails. That one is shrunk.
    pub async fn run_traces(self, sut: &mut impl Sut, traces: impl IntoIterator<Item = Vec<Event>>) -> Result<Run> {
        let driver = self.driver.clone();
        let stamped = traces.into_iter().map(|trace| trace.into_iter().map(Into::into).collect());
        driver.run_traces(&mut self.unguided().oracle(true)?, sut, stamped).await
    }

    /// Judges a recorded trace. An input that the model does not take makes it inconclusive.
    pub fn monitor(self, trace: impl IntoIterator<Item = Event>) -> Result<Run> {
        Driver::monitor(&mut self.unguided().oracle(false)?, trace.into_iter().map(Into::into))
    }

    /// Where nothing is chosen, the strategy that takes fewest notes will do.
    fn unguided(self) -> Tester<'m, Random> {
        self.strategy(Random::default())
    }

    fn oracle(self, live: bool) -> Result<IocoOracle<'m, S>> {
        if self.timeout.is_zero() {
            return Err(Error::Invalid("the timeout must be above zero: no system could answer in time".into()));
        }
        let model = Suspension::over(self.model.state_space().limit(self.state_limit), self.relation)?;
        let purpose = (!self.purpose.is_empty()).then(|| Purpose::new(self.purpose));
        Ok(IocoOracle::new(model, self.strategy, purpose, live.then_some(self.timeout)))
    }
}
