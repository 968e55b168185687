//! Helpers for the untimed tests.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Duration;

use fieldtest_mbt::proptest::test_runner::{Config, RngSeed};
use fieldtest_mbt::{Action, Event, Explorable, Rng, Simulator, Sut, SutResult};

pub(crate) fn corpus(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("FIELDTEST_CORPUS").expect("FIELDTEST_CORPUS is set")).join("mbt").join(path)
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) fn trace(text: &str) -> Vec<Event> {
    Event::parse_trace(text).unwrap()
}

/// A simulated system at the far end of a wire, on which inputs and outputs linger and cross.
pub(crate) struct Distant<'m> {
    system: Simulator<'m>,
    inputs: VecDeque<Action>,
    outputs: VecDeque<Action>,
    rng: Rng,
    /// Whether it hides the wire from the tester.
    pub(crate) claims_synchronous: bool,
}

impl<'m> Distant<'m> {
    pub(crate) fn new(model: &'m dyn Explorable, seed: u64) -> Self {
        let (system, rng) = (Simulator::new(model).seed(seed), Rng::new(seed + 1));
        Self { system, inputs: VecDeque::new(), outputs: VecDeque::new(), rng, claims_synchronous: false }
    }
}

impl Sut for Distant<'_> {
    async fn reset(&mut self) -> SutResult {
        self.inputs.clear();
        self.outputs.clear();
        self.system.reset().await
    }

    async fn send(&mut self, input: &Action) -> SutResult {
        self.inputs.push_back(input.clone());
        Ok(())
    }

    async fn observe(&mut self, timeout: Duration) -> SutResult<Option<Action>> {
        while !self.inputs.is_empty() && (!timeout.is_zero() || self.rng.chance(0.5)) {
            self.outputs.extend(self.system.observe(Duration::ZERO).await?);
            self.system.send(&self.inputs.pop_front().unwrap()).await?;
        }
        if timeout.is_zero() && self.rng.chance(0.7) {
            return Ok(None);
        }
        if self.outputs.is_empty() {
            self.outputs.extend(self.system.observe(timeout).await?);
        }
        Ok(self.outputs.pop_front())
    }

    fn is_synchronous(&self) -> bool {
        self.claims_synchronous
    }
}
