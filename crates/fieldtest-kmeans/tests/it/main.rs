//! The crate, through its public interface.

mod bad_input;
mod choosing_k;
mod health;
mod like_linfa;
mod memory;
mod mini_batch;
mod properties;
mod twin;
