//! A two-axis solar tracker that takes its four light readings from MQTT in place of its sensors.
//!
//! It is written from the behaviour in Sorin Liviu Jurj's "White-Box Testing Strategy for a Solar Tracking Device".
//! A frame is `LT.RT.LD.RD`. The answer is `ok` or `error`, the frame's number, the four values held, the steps across
//! and up, and the limit switch that was closed.
//!
//! ```
//! use fieldtest_sim::tracker::Tracker;
//!
//! let mut tracker = Tracker::new(None);
//! assert_eq!(tracker.receive("783.903.800.790"), ["ok.1.783.903.800.790.20.0.0"]);
//! assert_eq!(tracker.receive("800.790.900.903"), ["ok.2.800.790.900.903.0.5.0"]);
//! assert_eq!(tracker.receive("1024.0.0.0"), ["error.3.800.790.900.903.0.0.0"]);
//! assert_eq!(tracker.receive("reset.7"), ["ready.7.0.0.0.0"]);
//! ```

mod board;
mod fault;
mod firmware;
mod sky;

pub use board::Board;
pub use fault::Fault;
pub use firmware::Tracker;
pub use sky::{Bearing, light};
