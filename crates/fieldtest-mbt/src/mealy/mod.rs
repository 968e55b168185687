//! Mealy machines: complete suites, and learning from a black box.

mod black_box;
mod candidates;
mod complete;
mod equivalence;
mod identifier;
mod learner;
mod lookahead;
mod lsharp;
mod machine;
mod table;
mod tree;

pub use complete::CompleteSuite;
pub use learner::{Learned, Learner};
pub(crate) use machine::{Cell, events_of};
pub use machine::{Mealy, MealyState};
