//! Petri nets with weights, variables, guards and updates, built in Rust or read from PNML.
//!
//! ```
//! use fieldtest_mbt::coverage::{Cover, Planner};
//! use fieldtest_mbt::petri::{Net, Transition};
//! use serde_json::json;
//!
//! let tank = Net::builder("tank")
//!     .place("idle", 1)
//!     .place("full", 0)
//!     .variable("level", 0.0)
//!     .transition(
//!         Transition::new("fill")
//!             .reads("idle", 1)
//!             .guard("level < 1")
//!             .update("level += 0.5")
//!             .step(json!({ "write": "level", "value": "{{level}}" })),
//!     )
//!     .transition(Transition::new("seal").takes("idle", 1).gives("full", 1).guard("level == 1"))
//!     .build()?;
//!
//! assert_eq!(tank.analyse()?.dead_markings, 1);
//! let suite = Planner::new(Cover::Edges).suite(&tank)?;
//! assert_eq!(suite.cases()[0].steps[0], json!({ "write": "level", "value": 0.5 }));
//! # Ok::<(), fieldtest_mbt::Error>(())
//! ```

mod analysis;
mod builder;
mod coverability;
mod net;
mod packed;
mod pnml;

pub use analysis::{Analysis, Deadlock};
pub use builder::{NetBuilder, Transition};
pub use net::{Marking, Net};
