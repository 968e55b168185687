//! A wireless sensor node with a slotted gossip MAC, in simulated time.
//!
//! This is a reconstruction of Chess's gMAC from published descriptions, not its code. Time is cut into frames of
//! slots. The node listens in the first few slots of each frame, sends in one of them after a guard time, and sleeps
//! for the rest, a little longer or shorter so as to follow its neighbours.
//!
//! ```
//! use fieldtest_sim::gmac::{Node, Signal};
//!
//! let mut node = Node::new(None);
//! node.submit(2);
//! assert_eq!(node.run_until(1000), Some(Signal::Wake));
//! assert_eq!(node.run_until(1000), Some(Signal::Transmit { slot: 3, payload: 2 }));
//! assert_eq!(node.ticks(), 3 * 29 + 9);
//! ```

mod node;
mod server;

use std::time::Duration;

pub use node::{Node, Signal};
pub use server::Server;

/// A tick of the node's crystal. That of a real 32,768 Hz crystal is 30.5 µs.
pub const TICK: Duration = Duration::from_micros(30);

/// How long a frame lasts before it is corrected.
pub const FRAME: Duration = Duration::from_micros(30 * node::SLOT_TICKS as u64 * node::FRAME_SLOTS as u64);

/// A mistake in the node's firmware.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// It sends a slot after its own.
    WrongSlot,
    /// It counts slots from 1 in its messages.
    WrongSlotNumber,
    /// With a message waiting, it skips the guard time.
    EarlySend,
    /// After receiving in the slot before its own, it sends two ticks late.
    LateSend,
    /// Its guard time is one tick short.
    ShortGuard,
    /// It takes a message that starts one tick too late to fit the slot.
    ShortTail,
    /// It never corrects its frame.
    MissedResync,
    /// It corrects by the whole phase error, not by half.
    Overcorrection,
    /// It follows the first neighbour that it hears, even when it has a median.
    NoMedian,
    /// It compares 16-bit timer values as if they never wrapped.
    WrappingCounter,
    /// It stops sending after its fourth frame.
    Silence,
    /// It does not listen in the last active slot.
    DeafLastSlot,
    /// It delivers a message that another has run into.
    IgnoredCollision,
    /// It keeps sending a message that it has already sent.
    StaleMessage,
}

impl Fault {
    /// Every fault.
    pub const ALL: [Self; 14] = [
        Self::WrongSlot,
        Self::WrongSlotNumber,
        Self::EarlySend,
        Self::LateSend,
        Self::ShortGuard,
        Self::ShortTail,
        Self::MissedResync,
        Self::Overcorrection,
        Self::NoMedian,
        Self::WrappingCounter,
        Self::Silence,
        Self::DeafLastSlot,
        Self::IgnoredCollision,
        Self::StaleMessage,
    ];
}
