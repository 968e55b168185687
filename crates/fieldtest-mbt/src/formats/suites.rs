//! Offline suites for a model of any kind.

use super::{AnyModel, TestOptions};
use crate::coverage::{Planner, Suite, SuiteRun};
use crate::graphwalker::Walk;
use crate::{Error, Result, Sut};

impl AnyModel {
    /// A suite that covers the model.
    pub fn suite(&self, planner: &Planner) -> Result<Suite> {
        match self {
            Self::Lts(lts) => planner.suite(lts),
            Self::Mealy(machine) => planner.suite(machine),
            Self::NondeterministicMealy(machine) => planner.suite(machine),
            Self::Net(net) => planner.suite(net.model()),
            Self::GraphWalker(graph) => planner.suite(graph.model()),
            Self::Timed(_) => Err(needs_times()),
        }
    }

    /// Runs a suite of this model on a system: see [`Suite::run`].
    pub async fn test_suite(&self, suite: &Suite, sut: &mut impl Sut, options: &TestOptions) -> Result<SuiteRun> {
        match self {
            Self::Lts(lts) => suite.run(lts, self.tester(options)?, sut).await,
            Self::Mealy(machine) => suite.run(machine, self.tester(options)?, sut).await,
            Self::NondeterministicMealy(machine) => suite.run(machine, self.tester(options)?, sut).await,
            Self::Net(net) => suite.run(net.model(), self.tester(options)?, sut).await,
            Self::GraphWalker(graph) => suite.run(graph.model(), self.tester(options)?, sut).await,
            Self::Timed(_) => Err(needs_times()),
        }
    }

    /// A walk of a GraphWalker model: by this generator, or by the file's own.
    pub fn walk(&self, generator: Option<&str>) -> Result<Walk<'_>> {
        let Self::GraphWalker(graph) = self else {
            return Err(Error::Model("generators walk GraphWalker models only".into()));
        };
        generator.map_or_else(|| graph.model().walk(), |generator| graph.model().walk_with(generator))
    }
}

fn needs_times() -> Error {
    Error::Model(
        "a timed model's cases need times: test it online, or make and run a suite of its edges with `timed::Tester`"
            .into(),
    )
}
