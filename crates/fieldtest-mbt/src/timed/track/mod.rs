//! Follows a run: every state that the device and its environment may be in, given what was seen and when.
//!
//! The two sides share nothing but events, so each has a state set of its own. When the implementation's set empties,
//! the device has failed; when the environment's does, the run has left the model's assumptions.

mod closure;
mod explain;
mod interface;
mod monitor;
pub(super) mod outlook;
mod sides;
pub(super) mod specification;
mod trace;
pub(super) mod tracker;
pub(super) mod window;

pub use explain::Allowed;
pub use interface::Interface;
pub use monitor::{Latency, Monitor};
pub use specification::Specification;
