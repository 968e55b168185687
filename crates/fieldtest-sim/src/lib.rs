//! Simulated devices, a Cargo feature each, with faults that can be switched on.
//!
//! They share no logic with the crates that test them. Their servers listen on loopback, on a port of the system's
//! choosing, and stop when dropped.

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
