//! A model that plays the device, in simulated time.

use std::time::Duration;

use super::planner::{Plan, Planner};
use crate::timed::track::specification::{Signal, Specification};
use crate::timed::track::tracker::Tracker;
use crate::timed::track::window::{duration, nanoseconds};
use crate::{Action, Result, Rng, Sut, SutResult};

/// A model's implementation as a system under test, for trying out a model or a changed copy of one.
///
/// It picks among the outputs and times that the model allows, and prefers those that the model's own environment
/// takes. It ignores an input that no edge takes, and falls silent where the model is stuck.
#[derive(Debug, Clone)]
pub struct Simulation {
    specification: Specification,
    planner: Planner,
    rng: Rng,
    /// Each side's states, for as long as its model can follow the run.
    device: Option<Tracker>,
    environment: Option<Tracker>,
    heeds_environment: bool,
    plan: Option<Plan>,
    now: i64,
}

impl Simulation {
    /// A simulation with seed 0. It needs a reset before use, as a tester gives it.
    pub fn new(specification: &Specification) -> Self {
        let (planner, specification) = (Planner::new(specification), specification.clone());
        Self {
            specification,
            planner,
            rng: Rng::new(0),
            device: None,
            environment: None,
            heeds_environment: true,
            plan: None,
            now: 0,
        }
    }

    /// Sets the seed of its choices.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        // Not the tester's own sequence, should the two be given one seed.
        Self { rng: Rng::new(!seed), ..self }
    }

    /// Lets it give any output that the implementation may, whether or not the model's environment takes it, as a real
    /// device would. That can show more faults, and can end a test as inconclusive.
    #[must_use]
    pub fn heedless(self) -> Self {
        Self { heeds_environment: false, ..self }
    }

    fn pass_time(&mut self, until: i64) -> Result<()> {
        self.now = until;
        for side in [&mut self.device, &mut self.environment] {
            if let Some(tracker) = side
                && !tracker.advance(until)?
            {
                *side = None;
            }
        }
        Ok(())
    }

    fn take(&mut self, signal: &Signal) -> Result<()> {
        self.plan = None;
        if let Some(device) = &mut self.device {
            device.observe(signal, self.now, self.now)?;
        }
        if let Some(environment) = &mut self.environment
            && !environment.observe(signal, self.now, self.now).unwrap_or(false)
        {
            self.environment = None;
        }
        Ok(())
    }
}

impl Sut for Simulation {
    async fn reset(&mut self) -> SutResult {
        self.device = Some(Tracker::new(&self.specification, false, 0)?);
        self.environment = self.heeds_environment.then(|| Tracker::new(&self.specification, true, 0)).transpose()?;
        (self.plan, self.now) = (None, 0);
        Ok(())
    }

    async fn send(&mut self, input: &Action) -> SutResult {
        Ok(self.specification.0.signal(input, true).map_or(Ok(()), |signal| self.take(&signal))?)
    }

    async fn observe(&mut self, timeout: Duration) -> SutResult<Option<Action>> {
        let end = nanoseconds(duration(self.now).saturating_add(timeout))?;
        while let Some(device) = &mut self.device {
            let plan = match self.plan.take() {
                Some(plan) => plan,
                // An output that breaks the environment's code is still the device's to give.
                None => (self.planner.plan(device, self.environment.as_mut(), self.now, &mut self.rng))
                    .or_else(|_| self.planner.plan(device, None, self.now, &mut self.rng))?,
            };
            if plan.at > end || plan.dead_end {
                self.plan = Some(plan);
                break;
            }
            self.pass_time(plan.at)?;
            match plan.signal {
                Some(signal) => {
                    self.take(&signal)?;
                    return Ok(Some(self.specification.0.action(&signal)));
                }
                None if plan.at == end => break,
                None => {}
            }
        }
        self.pass_time(end)?;
        Ok(None)
    }

    fn clock(&self) -> Option<Duration> {
        Some(duration(self.now))
    }
}
