//! Readings as they arrive: subscribed to, or polled for.

mod collector;
mod feed;
#[cfg(feature = "http")]
mod http;
mod poll;
mod redelivery;
mod sources;

pub use collector::{Collector, Progress};
pub use feed::Feed;
pub use poll::Poll;
pub use sources::Sources;
