//! Tests of the public interface.

mod expr;
mod inject;
mod timed;
