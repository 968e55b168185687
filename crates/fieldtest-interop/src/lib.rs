#![doc = include_str!("../README.md")]

pub mod definition;
mod diagnosis;
#[cfg(feature = "edit")]
pub mod edit;
mod error;
mod evaluator;
mod event;
mod field;
#[cfg(feature = "live")]
pub mod live;
mod mask;
mod model;
mod outcome;
mod rule;
pub mod suggest;
mod trace;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/interop.md")]
#[doc = include_str!("../../../docs/reference/interop-rules.md")]
struct Manual;

pub use diagnosis::{Diagnosis, Fault};
pub use error::Error;
pub use evaluator::{Evaluator, Role, Step, Tally};
pub use event::{Event, Kind, MAX_BODY, Unread};
pub use field::{Field, Fields};
pub use fieldtest_core::{Figure, Finding, Located, Location, NotRun, Report, Verdict};
pub use model::architecture::{ANYONE, Architecture, Interface, Link, TESTER};
pub use model::load::Loader;
pub use model::trigger::Outgoing;
pub use model::{Model, State};
pub use outcome::Outcome;
pub use rule::{Check, Rule, Selector};
pub use trace::Trace;
pub use url::Url;
