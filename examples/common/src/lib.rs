//! The flags, output and exit statuses that the example programs share.

mod output;

pub use output::{Outcome, Output};
