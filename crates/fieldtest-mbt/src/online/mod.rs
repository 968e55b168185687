//! Online testing: each input is chosen while the system runs, in the light of what it has done so far.
//!
//! [`Tester`] is the ioco tester. Its choices come from a [`Strategy`], which you can replace and [race](crate::race).
//! Underneath, a [`Driver`] does the sending, waiting, shrinking and replaying for any [`Oracle`], timed or not.

mod coverage;
mod driver;
mod guided;
mod ioco_oracle;
mod oracle;
mod pairs;
mod probes;
mod purpose;
mod run;
mod session;
mod shortcuts;
mod shrink;
mod strategy;
mod tester;
mod tracker;

pub use driver::Driver;
pub use guided::Guided;
pub use oracle::{Fit, Move, Next, Oracle, Stamped};
pub use run::{Run, SavedRun};
pub use strategy::{Choice, Random, Strategy};
pub use tester::{DEFAULT_TIMEOUT, Tester};
