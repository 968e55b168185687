//! Model files, and the one loader that opens them all.

mod any_model;
mod aut;
mod dot;
mod dot_syntax;
mod loader;
mod suites;
mod timed;

use std::path::Path;

pub use any_model::{AnyModel, Info, TestOptions};
pub use loader::{Format, Loader};
pub use timed::TimedModel;

use crate::{Located, Result};

pub(crate) fn write(path: &Path, text: &str) -> Result<()> {
    Ok(std::fs::write(path, text)
        .map_err(|error| Located::new(format_args!("cannot write it: {error}")).in_file(path))?)
}
