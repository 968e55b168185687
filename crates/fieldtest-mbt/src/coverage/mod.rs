//! Suites that cover a model: its nodes, its edges, its paths or its requirements.
//!
//! ```
//! use fieldtest_mbt::Mealy;
//! use fieldtest_mbt::coverage::{Cover, Planner};
//!
//! let door = Mealy::new("shut", [
//!     ("shut", "push", "creak", "open"),
//!     ("shut", "knock", "thud", "shut"),
//!     ("open", "pull", "click", "shut"),
//! ])?;
//! let suite = Planner::new(Cover::Edges).suite(&door)?;
//!
//! assert_eq!((suite.covered(), suite.total(), suite.steps()), (3, 3, 3));
//! assert_eq!(suite.cases().len(), 1);
//! # Ok::<(), fieldtest_mbt::Error>(())
//! ```

mod diagram;
mod dialogue;
mod evidence;
mod flow;
mod goals;
mod greedy;
#[cfg(feature = "harness")]
mod harness;
mod machines;
mod paths;
mod planner;
mod postman;
mod replay;
mod report;
mod roam;
mod run;
mod suite;
mod territory;

pub use diagram::{Diagram, Drawn, Edge, Node};
pub use dialogue::{Dialogue, Turn};
pub use goals::Cover;
#[cfg(feature = "harness")]
pub use harness::Harness;
pub use planner::Planner;
pub(crate) use planner::edge_tour;
pub(crate) use replay::{Pick, Replayer};
pub use run::SuiteRun;
pub use suite::{Case, Missed, Reason, Suite};
