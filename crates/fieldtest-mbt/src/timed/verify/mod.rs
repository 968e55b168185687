//! Checks a model before it is tested with: what can be reached, and UPPAAL's safety queries.

mod explore;
mod query;

pub use explore::Exploration;
pub use query::Answer;
