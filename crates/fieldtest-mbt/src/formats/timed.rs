//! What [`AnyModel`](super::AnyModel) does with a network of timed automata.

use super::{Info, TestOptions};
use crate::online::{Run, Stamped};
use crate::timed::{Interface, Latency, Network, Simulation, Specification, Tester};
use crate::{Error, Result, Sut, Verdict};

/// How often a heedless simulation is tried while its runs end early, on an output that the environment refuses.
const HEEDLESS_RUNS: usize = 8;

/// A network of timed automata from a file, and the interface that was given for it, if any.
#[derive(Debug, Clone)]
pub struct TimedModel {
    /// The model.
    pub network: Network,
    pub(super) interface: Option<Interface>,
}

impl TimedModel {
    fn interface(&self) -> Result<Interface> {
        self.interface.clone().map_or_else(|| Interface::beside(self.network.name()), Ok)
    }

    /// The network, split by the interface given or else by the `.trn` file beside it.
    pub fn specification(&self) -> Result<Specification> {
        Specification::new(&self.network, &self.interface()?)
    }

    pub(super) fn info(&self) -> Result<Info> {
        let (network, found) = (&self.network, self.network.explore()?);
        let (processes, clocks) = (network.processes().count(), network.clocks().len());
        let mut notes = vec![format!("processes: {processes}; clocks: {clocks}; zones: {}", found.zones)];
        for (what, names) in [("never reached", &found.unreachable), ("never taken", &found.dead_edges)] {
            notes.extend((!names.is_empty()).then(|| format!("{what}: {}", names.join(", "))));
        }
        if let Ok(interface) = self.interface() {
            notes.push(match Specification::new(network, &interface) {
                Ok(split) => format!("environment: {}", split.environment().collect::<Vec<_>>().join(", ")),
                Err(error) => format!("not fit for testing: {error}"),
            });
        }
        notes.extend(network.queries().iter().map(|query| match network.check(query) {
            Ok(answer) => answer.to_string(),
            Err(error) => format!("not answered: {error}"),
        }));
        Ok(Info {
            kind: "network of timed automata",
            states: found.states,
            transitions: None,
            counts: Vec::new(),
            notes,
        })
    }

    pub(super) async fn test(&self, sut: &mut impl Sut, options: &TestOptions) -> Result<Run> {
        if !options.purpose.is_empty() {
            return Err(Error::Invalid("a timed model takes no purpose: write it into the environment".into()));
        }
        let tester = Tester::new(&self.specification()?).steps(options.steps).seed(options.seed);
        let tester = options.latency.into_iter().fold(tester, Tester::latency);
        let tester = options.duration.into_iter().fold(tester, Tester::duration);
        match &options.replay {
            Some(saved) => tester.replay(sut, saved).await,
            None => tester.run(sut).await,
        }
    }

    /// Tests a simulation of `other`, which has this model's interface unless there is one for it.
    pub(super) async fn test_model(&self, other: &Self, options: &TestOptions) -> Result<Run> {
        let has_own = other.interface.is_some() || Interface::path_beside(other.network.name()).exists();
        let interface = if has_own { other.interface() } else { self.interface() };
        let simulation = Simulation::new(&Specification::new(&other.network, &interface?)?).seed(options.seed);
        let run = self.test(&mut simulation.clone(), options).await?;
        if run.verdict() == Verdict::Fail {
            return Ok(run);
        }
        // A simulation that waits for its environment to listen hides a device that answers too early.
        let mut heedless = simulation.heedless();
        for _ in 0..HEEDLESS_RUNS {
            match self.test(&mut heedless, options).await {
                Ok(found) if found.verdict() == Verdict::Fail => return Ok(found),
                Ok(found) if found.verdict() == Verdict::Inconclusive => {}
                _ => break,
            }
        }
        Ok(run)
    }

    pub(super) fn monitor(&self, trace: Vec<Stamped>) -> Result<Run> {
        // Stamps that are intervals were taken in real time.
        let real_time = trace.iter().any(|stamped| stamped.from < stamped.to);
        let tester = Tester::new(&self.specification()?);
        if real_time { tester.latency(Latency::DEFAULT) } else { tester }.monitor(trace)
    }
}
