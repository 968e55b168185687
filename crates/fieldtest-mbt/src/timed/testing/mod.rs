//! Chooses inputs and delays, online or ahead of time.

mod oracle;
mod planner;
mod shortcuts;
mod simulation;
mod suite;
mod tester;

pub use simulation::Simulation;
pub use suite::{Case, CaseStep, Suite};
pub use tester::Tester;
