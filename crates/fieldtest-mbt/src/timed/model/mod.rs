//! Networks of timed automata: how they are written, compiled, and stepped through.

mod builder;
pub(super) mod formula;
mod instantiate;
pub(super) mod limits;
pub(super) mod network;
pub(super) mod semantics;
mod syntax;
mod xml;

pub use builder::{Automaton, Edge, NetworkBuilder};
pub use network::Network;
