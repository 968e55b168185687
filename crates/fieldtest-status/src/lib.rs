//! What devices report about themselves: readings from files, brokers and databases, as tables.
//!
//! A [`Table`] holds readings as an `ndarray` view, and a [`Schema`] knows what each metric is called and means.
//!
//! ```
//! use fieldtest_status::{Schema, Table};
//!
//! let export = "Device;Free Heap (KiB);Wifi Level\nplug;25;-68\nplug;24;0\n";
//! let table = Table::parse("export.csv", export, &Schema::default())?;
//!
//! assert_eq!(table.summary()[0].metrics[0].max, 25_600.0);
//! assert!(table.column("rssi").unwrap()[1].is_nan(), "0 dBm means no link");
//! # Ok::<(), fieldtest_status::Error>(())
//! ```

pub mod checks;
mod compare;
mod error;
mod evaluation;
mod file;
mod json;
mod number;
mod reading;
mod schema;
mod table;

pub use checks::Checks;
pub use compare::Comparison;
pub use error::Error;
pub use evaluation::{Evaluation, FirmwareAdvice, Recommendations, SoundRange};
pub use fieldtest_core::{Better, Finding, Located, Metric, Report, Tolerance, Verdict};
pub use jiff::Timestamp;
pub use ndarray;
pub use reading::Reading;
pub use schema::{Limits, Schema};
pub use table::{DeviceSummary, LabelIter, Labels, Spread, Table};
