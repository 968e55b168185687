//! Mealy machines: complete suites, mutants, and learning from a black box.

mod machine;

pub(crate) use machine::events_of;
pub use machine::{Mealy, MealyState};
