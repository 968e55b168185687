//! One test suite for Modbus and OPC UA devices.
//!
//! Tests speak of named signals. A [`SignalMap`] says where each lives and opens a [`Device`], which can read, write
//! and call. A [`Suite`] of such steps therefore runs unchanged on either protocol, or through an MQTT bridge.
//! Each is a Cargo feature: `modbus`, `opcua` and `mqtt`; `tls` adds `mqtts://`.
//!
//! ```
//! # #[cfg(not(feature = "modbus"))] fn main() {}
//! # #[cfg(feature = "modbus")] #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use std::time::Duration;
//!
//! use fieldtest_adapter::{Assert, Case, SignalMap, Step, Suite};
//!
//! let map = SignalMap::from_toml(
//!     r#"
//!     device.url = "modbus-tcp://127.0.0.1:502"
//!     signals.enabled = { coil = 0, writable = true }
//!     signals.target = { holding = 0, type = "u16", scale = 0.1, range = [0, 90], writable = true }
//!     signals.position = { input = 0, type = "u16", scale = 0.1 }
//!     "#,
//! )?;
//! let simulator = fieldtest_sim::actuator::Actuator::sound().serve_modbus()?;
//! let actuator = map.at(simulator.url())?.open()?;
//!
//! let opens = Case::new("opens to 30 degrees")
//!     .step(Step::write("target", 30))
//!     .step(Assert::that("position").equals(30).accuracy(0.2).within(Duration::from_secs(20)));
//! let suite = Suite::new("actuator").setup(Step::write("enabled", true)).case(opens).teardown(Step::write("enabled", false));
//! suite.run(&*actuator).await?.assert_pass();
//! # Ok(()) }
//! ```

#[cfg(feature = "mqtt")]
pub mod bridge;
mod device;
mod devices;
mod error;
mod map;
#[cfg(feature = "modbus")]
pub mod modbus;
mod number;
#[cfg(feature = "opcua")]
pub mod opcua;
mod signal;
mod suite;
mod value;

pub use async_trait::async_trait;
pub use device::{Changes, Device};
pub use devices::Devices;
pub use error::Error;
pub use fieldtest_core::{Figure, Finding, Located, Location, NotRun, Report, Verdict};
pub use map::SignalMap;
pub use number::{Number, NumberType};
pub use signal::{Kind, Signal};
pub use suite::{Assert, Case, Step, Suite};
pub use value::Value;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(all(doctest, feature = "modbus", feature = "mqtt", feature = "opcua"))]
#[doc = include_str!("../../../docs/adapter.md")]
struct Manual;
