//! Value injection: feeds sensor values to a running device in place of its sensors, and checks what comes back.
//!
//! [`Inputs`] names the channels and the thresholds at which the firmware branches. An [`Injection`] adds checks,
//! draws cases, and shrinks the first that fails. A [`Session`] sends one frame at a time.
//!
//! ```
//! use fieldtest_mbt::inject::{Class, Injection, Inputs};
//! use fieldtest_mbt::{Action, Reactive, block_on};
//!
//! // This alarm should ring above 700, but rings at 700 too.
//! let alarm = Reactive::new(|| (), |_, frame: &Action| {
//!     Some(Action::new(match frame.as_str().parse::<u16>() {
//!         Ok(0..700) => "quiet",
//!         Ok(700..=1023) => "ring",
//!         _ => "error",
//!     }))
//! });
//!
//! let inputs = Inputs::new().channel("smoke", 0..=1023).thresholds("smoke", [700]);
//! let injection = Injection::new(inputs).oracle(Class::CONTROL_FLOW, "rings above 700", |frame| match frame.values() {
//!     Some(&[smoke]) if smoke > 700.0 => "ring",
//!     Some(_) => "quiet",
//!     None => "error",
//! });
//!
//! let failure = block_on(injection.run(alarm))?.failure.unwrap();
//! assert_eq!(failure.input(), "700");
//! # Ok::<(), fieldtest_mbt::Error>(())
//! ```

mod check;
mod coverage;
mod frame;
mod generate;
mod injection;
mod inputs;
mod regression;
mod run;
mod session;
mod shrink;

pub use check::{Class, Judgement, Tally};
pub use coverage::{ClassCoverage, Coverage, Region};
pub use frame::{Damage, Frame};
pub use generate::{Cases, sequences};
pub use injection::Injection;
pub use inputs::Inputs;
pub use run::{Exchange, Failure, Run};
pub use session::{LinkLost, Session};
