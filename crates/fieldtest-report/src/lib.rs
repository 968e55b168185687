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
//!
//! # Figures
//!
//! | Figure | Shows | With more data than it has room for |
//! |---|---|---|
//! | `Table` | Rows of text; numbers align right, verdicts get their colour | Rows that failed stay |
//! | `Chart` | Lines over shaded bands | Each pixel column keeps its extremes, so no spike is lost |
//! | `Pairs` | A scatter plot for each pair of columns, and histograms | A dot for each occupied 2 px cell, so no outlier is lost |
//! | `Matrix` | Correlations from -1 to 1 | The first rows stay |
//! | `Bars` | Stacked counts | The first bars stay |
//! | `Graph` | A state machine or net | The nodes nearest the start and the failure stay |
//! | `Sequence` | Messages between parties | Notable messages stay |
//! | `Timeline` | Events and windows in lanes | Notable events stay |
//!
//! A part's [`Tone`](figure::Tone) sets its colour. `Bad`, `Focus` and `Doubtful` parts are notable: where something must
//! be left out they stay, with what leads up to them, and then the first and the last. A figure counts what it leaves
//! out; docs/limits.md has the sizes. A label that is cut short has more of its text in a tooltip, and a figure too wide
//! for the screen scrolls, or shows whole under "Fit to the page". The example `gallery` draws one of each kind.
//!
//! Graphs run from the top down, from their initial nodes. Each label has its own space, to the right of its line and
//! next to the edge's source, so none covers a node, a line or another label. Parallel edges share a line and stack their
//! labels. Long edges to one node merge on the way. [`layered`] offers that layout to a caller who draws.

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

/// Writes [`junit()`] to a file, making its folder if need be.
pub fn write_junit(report: &Report, path: impl AsRef<Path>) -> Result<(), Error> {
    Ok(write(path, junit(report)?)?)
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
