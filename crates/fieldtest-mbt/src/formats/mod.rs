//! Model files, and the one loader that opens them all.

mod any_model;
mod aut;
mod dot;
mod dot_lists;
mod dot_syntax;
mod loader;
mod nondeterministic;
mod suites;
mod timed;
pub(crate) mod trace;
pub(crate) mod xml;

pub use any_model::{AnyModel, Info, TestOptions};
pub use loader::{Format, Loader};
pub use nondeterministic::NondeterministicMealy;
pub use timed::TimedModel;

pub(crate) fn write(path: &std::path::Path, text: &str) -> crate::Result<()> {
    Ok(fieldtest_core::text::write(path, text)?)
}
