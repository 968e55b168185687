#![doc = include_str!("../README.md")]

mod action;
pub mod arbitrary;
mod compose;
pub mod coverage;
mod data;
mod error;
pub mod expr;
mod formats;
pub mod graphwalker;
pub mod inject;
mod ioco;
pub mod line;
mod lts;
pub mod mealy;
mod model;
pub mod mutate;
pub mod online;
pub mod petri;
pub mod race;
pub mod requirements;
mod rng;
mod simulator;
mod slots;
mod space;
pub mod stepping;
mod stored;
mod suspension;
mod sut;
mod test_tree;
pub mod timed;

pub use action::{Action, Event, Label};
pub use compose::{Parallel, Relabelled};
pub use error::{Error, Result};
pub use fieldtest_core::{Figure, Finding, Located, Location, NotRun, Report, Verdict};
pub use formats::{AnyModel, Format, Info, Loader, NondeterministicMealy, TestOptions, TimedModel};
pub use ioco::{Conformance, Counterexample, conforms};
pub use line::LineSut;
pub use lts::Lts;
pub use mealy::Mealy;
pub use model::{Model, Step, Steps};
pub use online::{Run, Tester};
pub use rng::Rng;
pub use simulator::Simulator;
pub use space::{Explorable, LabelId, Size, StateId, StateSpace, Transition};
pub use suspension::{EdgeId, NodeId, Relation, Suspension};
pub use sut::{Reactive, Sut, SutError, SutResult, block_on};
pub use test_tree::TestTree;
pub use {petgraph, proptest};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/mbt.md")]
struct Manual;
