//! The rtioco tester's front.

use std::time::Duration;

use super::oracle::RtiocoOracle;
use crate::online::{Driver, Run, SavedRun, Stamped};
use crate::timed::{Latency, Specification};
use crate::{Result, Sut, block_on};

#[derive(Debug, Clone, Copy)]
pub(super) struct Settings {
    pub steps: Option<usize>,
    pub duration: Option<Duration>,
    pub latency: Option<Latency>,
    pub resolution: Option<Duration>,
    pub resets: bool,
}

/// Tests a running system against a timed model, and shrinks what fails. The [module](crate::timed) has an example.
///
/// A system that has a [`clock`](Sut::clock) runs in simulated time, where every time is exact. Any other runs in
/// real time, where each event is known only to within the [`latency`](Self::latency).
#[derive(Debug, Clone)]
#[must_use]
pub struct Tester {
    pub(super) specification: Specification,
    pub(super) driver: Driver,
    pub(super) settings: Settings,
    pub(super) seed: u64,
}

impl Tester {
    /// A tester that makes 1,000 steps with seed 0. In real time it also stops at the interface's `timeout`.
    pub fn new(specification: &Specification) -> Self {
        let settings = Settings { steps: None, duration: None, latency: None, resolution: None, resets: true };
        Self { specification: specification.clone(), driver: Driver::default(), settings, seed: 0 }
    }

    /// Sets how many inputs, outputs and waits to make.
    pub fn steps(self, steps: usize) -> Self {
        Self { settings: Settings { steps: Some(steps), ..self.settings }, ..self }
    }

    /// Sets how long to test, in the system's time. Unless steps are set too, it takes as many as that needs.
    pub fn duration(self, duration: Duration) -> Self {
        Self { settings: Settings { duration: Some(duration), ..self.settings }, ..self }
    }

    /// Sets the seed of the tester's choices.
    pub fn seed(self, seed: u64) -> Self {
        Self { driver: self.driver.seed(seed), seed, ..self }
    }

    /// Sets the longest that the link may delay an event. The default is 20 ms each way in real time, and none in
    /// simulated time. A device that is off by less may pass; a link that is slower may fail a sound one.
    pub fn latency(self, latency: Latency) -> Self {
        Self { settings: Settings { latency: Some(latency), ..self.settings }, ..self }
    }

    /// Sets the grid that delays are chosen on, and how near to a strict bound they go. The default is a tenth of the
    /// model's unit; for a device that counts whole ticks, make it a tick.
    pub fn resolution(self, resolution: Duration) -> Self {
        Self { settings: Settings { resolution: Some(resolution), ..self.settings }, ..self }
    }

    /// Resets only at the start. By default the tester also resets at a dead end and, ever more rarely, when coverage stalls.
    pub fn without_reset(self) -> Self {
        Self { settings: Settings { resets: false, ..self.settings }, ..self }
    }

    /// Sets how many shorter runs may be tried after a failure; 0 turns shrinking off.
    pub fn shrink_attempts(self, attempts: usize) -> Self {
        Self { driver: self.driver.shrink_attempts(attempts), ..self }
    }

    /// Sets how many events the trace keeps: see [`Tester::trace_limit`](crate::Tester::trace_limit).
    pub fn trace_limit(self, events: usize) -> Self {
        Self { driver: self.driver.trace_limit(events), ..self }
    }

    /// Runs the test.
    pub async fn run(self, sut: &mut impl Sut) -> Result<Run> {
        let mut oracle = self.oracle()?;
        let driver = match (self.settings.steps, self.settings.duration) {
            (None, None) => self.driver,
            (steps, _) => self.driver.steps(steps.unwrap_or(usize::MAX)),
        };
        driver.run(&mut oracle, sut).await
    }

    /// Runs the test on the calling thread, for a system that needs no runtime.
    pub fn run_blocking(self, sut: &mut impl Sut) -> Result<Run> {
        block_on(self.run(sut))
    }

    /// Sends a saved run's inputs again at the same times, and judges what the system does now.
    pub async fn replay(self, sut: &mut impl Sut, saved: &SavedRun) -> Result<Run> {
        Driver::replay(&mut self.oracle()?, sut, saved).await
    }

    /// Judges a recorded trace, such as [`Specification::load_trace`] gives. The run's `steps` is then the number,
    /// from 1, of the item that decided it.
    pub fn monitor(self, trace: impl IntoIterator<Item = Stamped>) -> Result<Run> {
        Driver::monitor(&mut self.oracle()?, trace)
    }

    pub(super) fn oracle(&self) -> Result<RtiocoOracle> {
        RtiocoOracle::new(&self.specification, self.settings)
    }
}
