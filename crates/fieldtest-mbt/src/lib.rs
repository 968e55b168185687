//! Model-based testing.

mod action;
pub mod arbitrary;
mod compose;
mod error;
#[allow(dead_code, reason = "its declarations are for timed automata")]
pub mod expr;
mod formats;
pub mod inject;
mod ioco;
pub mod line;
mod lts;
pub mod mealy;
mod model;
pub mod mutate;
pub mod online;
pub mod race;
mod rng;
mod simulator;
mod space;
mod suspension;
mod sut;
mod test_tree;

pub use action::{Action, Event, Label};
pub use compose::{Parallel, Relabelled};
pub use error::{Error, Result};
pub use fieldtest_core::{Figure, Finding, Located, Location, Report, Verdict};
pub use formats::{AnyModel, Format, Info, Loader, TestOptions};
pub use ioco::{Conformance, Counterexample, conforms};
pub use line::LineSut;
pub use lts::Lts;
pub use mealy::Mealy;
pub use model::{Model, Step, Steps};
pub use online::{Run, Tester};
pub use rng::Rng;
pub use simulator::Simulator;
pub use space::{DEFAULT_STATE_LIMIT, Explorable, LabelId, Size, StateId, StateSpace, Transition};
pub use suspension::{EdgeId, NodeId, Relation, Suspension};
pub use sut::{Reactive, Sut, SutError, SutResult, block_on};
pub use test_tree::TestTree;
pub use {petgraph, proptest};
