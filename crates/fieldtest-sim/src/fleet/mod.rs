//! Devices that report their status: a whole fleet's readings at once, or one realistic board over time.
//!
//! A [`Fleet`]'s rows are independent, which suits clustering and speed tests but flatters any false-alarm rate. A
//! [`Board`] has offsets of its own and a history, and can run faulty firmware.
//!
//! ```
//! use fieldtest_sim::fleet::{Board, Fault, Firmware, smart_home};
//!
//! let firmware = Firmware::from(&smart_home()[0]);
//! let leaking = Board::new("bench", firmware, 7).fault(Fault::Leak { bytes_per_reading: 50.0 });
//! let readings: Vec<_> = leaking.run(1).take(600).collect();
//!
//! assert!(readings[599].free_heap < readings[0].free_heap - 20_000.0);
//! ```

mod board;
mod fault;
mod generator;
mod profiles;
#[cfg(feature = "fleet-mqtt")]
mod publish;
mod random;

pub use board::{Board, Firmware, Run, Status};
pub use fault::Fault;
pub use generator::{Fleet, METRICS, Profile, Spread};
pub use profiles::smart_home;
#[cfg(feature = "fleet-mqtt")]
pub use publish::Wire;
