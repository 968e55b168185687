//! GraphWalker's JSON models, and its generators and stop conditions.
//!
//! ```
//! use fieldtest_mbt::graphwalker::GraphWalker;
//!
//! let graph = GraphWalker::from_json(r#"{"models": [{
//!     "generator": "a_star(reached_vertex(v_Open))",
//!     "startElementId": "shut",
//!     "actions": ["knocks = 0"],
//!     "vertices": [{"id": "shut", "name": "v_Shut"}, {"id": "open", "name": "v_Open"}],
//!     "edges": [
//!         {"name": "e_Knock", "sourceVertexId": "shut", "targetVertexId": "shut", "actions": ["knocks++"]},
//!         {"name": "e_Enter", "sourceVertexId": "shut", "targetVertexId": "open", "guard": "knocks > 0"}
//!     ]
//! }]}"#)?;
//!
//! let names = graph.walk()?.map(|visit| Ok(visit?.name)).collect::<fieldtest_mbt::Result<Vec<_>>>()?;
//! assert_eq!(names, ["v_Shut", "e_Knock", "v_Shut", "e_Enter", "v_Open"]);
//! # Ok::<(), fieldtest_mbt::Error>(())
//! ```

mod assemble;
mod file;
mod generator;
mod graph;
mod progress;
mod run;
mod steer;
mod walk;

pub use graph::{GraphWalker, Position};
pub use walk::{ElementKind, Visit, Walk};
