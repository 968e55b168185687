//! Mealy machines: complete suites, mutants, and learning from a black box.

mod machine;

pub use machine::{Mealy, MealyState};
