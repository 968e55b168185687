//! The flags, output and exit statuses that the example programs share.

#[cfg(all(feature = "browser", unix))]
pub mod browser;
mod output;
#[cfg(feature = "web")]
pub mod web;

pub use output::{Outcome, Output};
