//! Simulated devices, a Cargo feature each, with faults that can be switched on.
//!
//! They share no logic with the crates that test them. Their servers listen on loopback, on a port of the system's
//! choosing, and stop when dropped.
//!
//! ```
//! # #[cfg(feature = "actuator")] {
//! use fieldtest_sim::actuator::{Actuator, Fault};
//!
//! let server = Actuator::faulty(Fault::Sticks).serve_modbus()?;
//! assert!(server.url().starts_with("modbus-tcp://127.0.0.1:"));
//! # }
//! # Ok::<(), std::io::Error>(())
//! ```

#[cfg(feature = "actuator")]
pub mod actuator;
#[cfg(feature = "faulty-broker")]
pub mod faulty_broker;
#[cfg(feature = "fleet")]
pub mod fleet;
#[cfg(feature = "gmac")]
pub mod gmac;
#[cfg(feature = "services")]
pub mod services;
#[cfg(feature = "tracker")]
pub mod tracker;

#[cfg(all(doctest, feature = "fleet"))]
#[doc = include_str!("../README.md")]
struct Readme;
