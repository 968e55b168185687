//! Value injection, against small devices written here.

mod frames;
mod runs;
mod talk;
