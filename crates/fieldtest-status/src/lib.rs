//! What devices report about themselves: readings from files, brokers and databases, as tables.
//!
//! A [`Table`] holds readings as an `ndarray` view, and a [`Schema`] knows what each metric is called and means.
//! A [`Dialect`] describes a device family's messages, and a [`Decoder`] reads them. With the feature `mqtt`, a `Feed`
//! gives a test live readings, and a `Collector` keeps a fleet's in a [`store`].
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
mod dialect;
mod error;
mod evaluation;
mod file;
mod join;
mod json;
#[cfg(feature = "mqtt")]
mod live;
mod number;
mod reading;
mod schema;
pub mod store;
mod table;

pub use checks::Checks;
pub use compare::Comparison;
pub use dialect::{Absence, Decoded, Decoder, Dialect, Rejection};
pub use error::Error;
pub use evaluation::{Evaluation, FirmwareAdvice, Recommendations, SoundRange};
pub use fieldtest_core::{Better, Figure, Finding, Located, Location, Metric, NotRun, Report, Tolerance, Verdict};
#[cfg(feature = "mqtt")]
pub use fieldtest_mqtt as mqtt;
pub use file::parse_time;
pub use jiff::Timestamp;
pub use join::Joiner;
#[cfg(feature = "mqtt")]
pub use live::{Collector, Feed, Poll, Progress, Sources};
pub use ndarray;
pub use reading::Reading;
pub use schema::{Limits, Schema};
pub use table::{DeviceSummary, LabelIter, Labels, Spread, Table, TableBuilder};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(all(doctest, feature = "mqtt"))]
#[doc = include_str!("../../../docs/status.md")]
struct Manual;
