//! Tests of the public interface.

mod by_definition;
mod capped;
mod conformance;
mod expr;
mod formats;
mod guided;
mod inject;
mod line;
mod mealy;
mod online;
mod stepping;
mod suites;
mod support;
mod timed;
mod untimed_corpus;
