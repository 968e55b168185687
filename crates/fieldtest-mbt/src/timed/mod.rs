//! Real-time testing: networks of timed automata, and a tester that fails a device for answering too early, too late
//! or not at all (rtioco).
//!
//! A [`Network`] models the device and its surroundings, in Rust or in UPPAAL's files. An [`Interface`] names the
//! channels between the two, and together they make a [`Specification`]. The [`Tester`] plays the surroundings.
//!
//! ```
//! use std::time::Duration;
//! use fieldtest_mbt::Verdict;
//! use fieldtest_mbt::timed::{Automaton, Edge, Interface, Network, Simulation, Specification, Tester};
//!
//! let machine = |deadline: &str| {
//!     let automaton = Automaton::new("Machine")
//!         .declare("clock x;")
//!         .location("idle")
//!         .bounded("brewing", deadline)
//!         .edge(Edge::new("idle", "brewing").sync("button?").update("x = 0"))
//!         .edge(Edge::new("brewing", "brewing").sync("button?"))
//!         .edge(Edge::new("brewing", "idle").guard("x >= 5").sync("coffee!"));
//!     let network = Network::builder().declare("chan button, coffee;").automaton(automaton).build()?;
//!     Specification::new(&network, &Interface::new(Duration::from_secs(1)).input("button").output("coffee"))
//! };
//! let (model, slow) = (machine("x <= 10")?, machine("x <= 11")?);
//!
//! Tester::new(&model).run_blocking(&mut Simulation::new(&model))?.assert_pass();
//!
//! let run = Tester::new(&model).run_blocking(&mut Simulation::new(&slow))?;
//! assert_eq!(run.verdict(), Verdict::Fail);
//! assert!(run.to_string().contains("output overdue"));
//! # Ok::<(), fieldtest_mbt::Error>(())
//! ```

mod model;
pub(crate) mod stepping;
mod testing;
mod track;
mod verify;
mod zone;

pub use model::{Automaton, Edge, Network, NetworkBuilder};
pub use testing::{Case, CaseStep, Simulation, Suite, Tester};
pub(crate) use track::window::in_units;
pub use track::{Allowed, Interface, Latency, Monitor, Specification};
pub use verify::{Answer, Exploration};
