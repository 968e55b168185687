//! The flags, output and exit statuses that the example programs share.

mod arguments;
#[cfg(all(feature = "browser", unix))]
pub mod browser;
mod output;
#[cfg(feature = "web")]
pub mod web;

pub use arguments::arguments;
pub use output::{Outcome, Output};
