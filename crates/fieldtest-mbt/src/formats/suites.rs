//! Offline suites for a model of any kind.

use super::AnyModel;
use crate::coverage::{Planner, Suite};
use crate::graphwalker::Walk;
use crate::{Error, Result};

impl AnyModel {
    /// A suite that covers the model.
    pub fn suite(&self, planner: &Planner) -> Result<Suite> {
        match self {
            Self::Lts(lts) => planner.suite(lts),
            Self::Mealy(machine) => planner.suite(machine),
            Self::Net(net) => planner.suite(net.model()),
            Self::GraphWalker(graph) => planner.suite(graph.model()),
            Self::Timed(_) => Err(Error::Model(
                "a timed model's cases need times: `timed::Tester::suite` makes them, for its edges".into(),
            )),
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
