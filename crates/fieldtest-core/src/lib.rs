//! The plain data that the fieldtest crates share: verdicts, reports, metrics, located errors and secrets.
//!
//! ```
//! use fieldtest_core::{Finding, Report, Verdict};
//!
//! let memory = Report::new("memory").with(Finding::pass("free_heap", "within its healthy band"));
//! let radio = Report::new("radio").with(Finding::fail("rssi", "no signal in 12 of 60 readings"));
//!
//! assert_eq!(memory.and(radio).verdict(), Verdict::Fail);
//! ```

pub mod duration;
pub mod figure;
mod located;
mod metric;
mod report;
mod secret;
pub mod stats;
pub mod text;
pub mod topic;
#[cfg(feature = "xml")]
pub mod xml;

pub use figure::Figure;
pub use located::{Located, Location};
pub use metric::{Better, Metric, Tolerance};
pub use report::{Finding, NotRun, Report, Verdict};
pub use secret::{Secret, mask_url};
