//! Requirements in TOML, merged into one Petri net.
//!
//! Each named condition becomes a place, and each requirement a transition between its conditions.
//!
//! ```
//! use fieldtest_mbt::coverage::{Cover, Planner};
//! use fieldtest_mbt::requirements::Requirements;
//!
//! let requirements = Requirements::from_toml(r#"
//!     start = "off"
//!
//!     [[requirement]]
//!     id = "LAMP-1"
//!     from = "off"
//!     to = "on"
//!     steps = [{ write = "switch", value = true }, { assert = "lit", equals = true }]
//!
//!     [[requirement]]
//!     id = "LAMP-2"
//!     from = "on"
//!     to = "off"
//!     steps = [{ write = "switch", value = false }, { assert = "lit", equals = false }]
//! "#)?;
//! requirements.review().assert_pass();
//!
//! let suite = Planner::new(Cover::Requirements).suite(requirements.net()?)?;
//! assert_eq!(suite.cases()[0].requirements, ["LAMP-1", "LAMP-2"]);
//! # Ok::<(), fieldtest_mbt::Error>(())
//! ```

mod file;
mod review;

use std::path::Path;

use fieldtest_core::text::{self, MAX_FILE_BYTES};

use crate::coverage::Drawn;
use crate::petri::Net;
use crate::{Finding, Located, Report, Result};

/// A file of requirements, merged and reviewed.
#[derive(Debug, Clone)]
pub struct Requirements {
    net: Net,
    review: review::Review,
}

impl Requirements {
    /// Reads a TOML file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse(&text::read(&path, MAX_FILE_BYTES)?, Some(path.as_ref()))
    }

    /// Reads TOML text.
    pub fn from_toml(text: &str) -> Result<Self> {
        Self::parse(text, None)
    }

    pub(crate) fn parse(text: &str, path: Option<&Path>) -> Result<Self> {
        let net = file::merge(text, path)?;
        Ok(Self { review: review::of(&net)?, net })
    }

    /// The net. It is an error if requirements contradict each other, since no device could then pass its suite.
    pub fn net(&self) -> Result<&Net> {
        let Some(first) = self.review.contradictions.first() else { return Ok(&self.net) };
        let all = crate::action::join(self.review.contradictions.iter().map(|finding| &finding.message), "\n");
        Err(Located::at(first.location.clone().unwrap_or_default(), all).into())
    }

    /// Fails for requirements that contradict each other, and for each that can never apply.
    pub fn review(&self) -> Report {
        let review::Review { contradictions, unconnected, notes } = self.review.clone();
        let mut report =
            Report::new(format!("the requirements of {}", self.net.name())).figure(self.net.diagram().figure());
        report.findings = contradictions.into_iter().chain(unconnected).collect();
        report.notes = notes;
        if report.findings.is_empty() {
            let message =
                format!("all {} requirements can apply, and none contradicts another", self.net.transitions().len());
            report = report.with(Finding::pass("review", message));
        }
        report
    }
}
