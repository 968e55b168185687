//! Online testing: each input is chosen while the system runs, in the light of what it has done so far.
//!
//! [`Tester`] is the ioco tester. Its choices come from a [`Strategy`], which you can replace and [race](crate::race).

mod course;
mod coverage;
mod driver;
mod guided;
mod ioco_oracle;
mod oracle;
mod purpose;
mod run;
mod session;
mod shortcuts;
mod shrink;
mod strategy;
mod tester;
mod trace;
mod tracker;

pub(crate) use driver::Driver;
pub use guided::Guided;
pub(crate) use oracle::{Fit, Move, Next, Oracle};
pub use run::{Run, SavedRun};
pub use strategy::{Choice, Random, Strategy};
pub use tester::{DEFAULT_TIMEOUT, Tester};
pub use trace::{Stamped, Trace};
