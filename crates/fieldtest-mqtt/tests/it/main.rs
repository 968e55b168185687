//! The client against the embedded broker, a scripted one, and Mosquitto.

mod capped;
mod client;
mod connection;
mod options;
#[cfg(feature = "tls")]
mod tls;
mod topic;

use std::time::Duration;

/// Long enough for anything that should arrive.
const SOON: Duration = Duration::from_secs(20);
