//! Readings as they arrive: subscribed to, or polled for.

mod collector;
mod feed;
#[cfg(feature = "http")]
mod http;
mod intake;
mod poll;
mod redelivery;
mod sources;

pub use collector::Collector;
pub use feed::Feed;
pub use intake::Progress;
pub use poll::Poll;
pub use sources::Sources;
