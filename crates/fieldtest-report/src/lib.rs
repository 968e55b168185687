//! Renders a [`Report`] as JUnit XML, or as one self-contained HTML page with its plots and diagrams.
//!
//! ```
//! use fieldtest_report::figure::{Chart, Series};
//! use fieldtest_report::{Finding, Report};
//!
//! let heap = Series { name: "free heap".into(), points: vec![(0.0, 220.0), (60.0, 148.0)], ..Series::default() };
//! let report = Report::new("device 16716748")
//!     .with(Finding::fail("leak", "the free heap falls by 1.2 kB a second"))
//!     .figure(Chart { title: "Free heap".into(), series: vec![heap], ..Chart::default() });
//!
//! assert!(fieldtest_report::html(&report).contains("<svg"));
//! assert!(fieldtest_report::junit(&report)?.contains("<failure"));
//! # Ok::<(), fieldtest_report::Error>(())
//! ```

mod canvas;
mod figures;
mod junit;
pub mod layered;
mod page;
mod scale;
mod text;

use std::path::Path;

use fieldtest_core::Located;
use fieldtest_core::text::write;

pub use fieldtest_core::{Figure, Finding, Report, Verdict, figure};
pub use figures::svg;
pub use junit::junit;
pub use page::{MAX_HTML_BYTES, html};

/// Why a report was not written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file or its folder could not be made.
    #[error(transparent)]
    Write(#[from] Located),
    /// The XML writer refused the report.
    #[error("cannot render the report as JUnit: {0}")]
    Junit(String),
}

/// Writes [`html`] to a file, making its folder if need be.
pub fn write_html(report: &Report, path: impl AsRef<Path>) -> Result<(), Error> {
    Ok(write(path, html(report))?)
}

/// Writes [`junit`] to a file, making its folder if need be.
pub fn write_junit(report: &Report, path: impl AsRef<Path>) -> Result<(), Error> {
    Ok(write(path, junit(report)?)?)
}
