//! MQTT 3.1.1 and 5 for tests and collectors.
//!
//! A [`Connection`] is one bare connection, for testing a broker or playing a device. A [`Client`]
//! reconnects, resubscribes and reports each gap. Both send through a [`Handle`], whose calls wait
//! for the broker's answer and have a deadline.
//!
//! ```
//! # #[cfg(not(feature = "broker"))] fn main() {}
//! # #[cfg(feature = "broker")]
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), fieldtest_mqtt::Error> {
//! use fieldtest_mqtt::{Broker, Connection, QoS};
//! use std::time::Duration;
//!
//! let broker = Broker::start()?;
//! let mut connection = Connection::open(&broker.options()).await?;
//! connection.subscribe("tele/+/LWT", QoS::AtLeastOnce).await?;
//! connection.publish("tele/plug/LWT", "Online").await?;
//!
//! let message = connection.recv(Duration::from_secs(10)).await?;
//! assert_eq!(message.unwrap().payload, "Online");
//! # Ok(()) }
//! ```

#[cfg(feature = "broker")]
mod broker;
mod client;
mod connection;
mod driver;
mod error;
mod handle;
mod inbox;
mod link;
#[cfg(any(feature = "broker", feature = "mosquitto"))]
mod loopback;
mod message;
#[cfg(feature = "mosquitto")]
mod mosquitto;
mod options;
#[cfg(feature = "mosquitto")]
mod port;
mod session;
#[cfg(feature = "tls")]
mod tls;
pub mod topic;
mod wire;

#[cfg(feature = "broker")]
pub use broker::Broker;
pub use bytes::Bytes;
pub use client::Client;
pub use connection::Connection;
pub use error::Error;
pub use handle::Handle;
#[cfg(any(feature = "broker", feature = "mosquitto"))]
pub use loopback::Loopback;
pub use message::{Event, Message, QoS, Receipt};
#[cfg(feature = "mosquitto")]
pub use mosquitto::Mosquitto;
pub use options::{Options, Version};
#[cfg(feature = "tls")]
pub use tls::Tls;
#[cfg(fuzzing)]
pub use wire::read_stream;

#[cfg(all(doctest, feature = "broker"))]
#[doc = include_str!("../README.md")]
struct Readme;
