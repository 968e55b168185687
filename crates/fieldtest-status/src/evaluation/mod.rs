//! The source paper's five-step evaluation: from business drivers to recommendations.

mod recommend;

use std::path::Path;

use fieldtest_core::text;
use fieldtest_core::{Finding, Located, Location, Report, Verdict, figure};
use serde::Deserialize;
use toml::Spanned;

use crate::schema::{from_toml, load_toml};
use crate::{Error, Table};
pub use recommend::{FirmwareAdvice, Recommendations, SoundRange};

/// The product quality characteristics of ISO/IEC 25010, in its 2011 and 2023 editions.
const CHARACTERISTICS: [&str; 11] = [
    "functional suitability",
    "performance efficiency",
    "compatibility",
    "usability",
    "interaction capability",
    "reliability",
    "security",
    "maintainability",
    "portability",
    "flexibility",
    "safety",
];

/// The first three steps, which people write. [`report`](Self::report) adds the results and the recommendations.
///
/// ```
/// use fieldtest_status::{Checks, Evaluation, Schema, Table};
///
/// let evaluation = Evaluation::from_toml(r#"
///     title = "Campus air conditioning"
///     drivers = ["Extend the automation to every lab"]
///     engineering = "ESP32 boards publish their status to Mosquitto."
///
///     [[requirements]]
///     id = "PE-1"
///     characteristic = "performance efficiency"
///     text = "No board runs short of memory"
///     checks = ["limits"]
/// "#)?;
/// let fleet = Table::parse("fleet.csv", "device,freeheap\nlab-1,220000\n", &Schema::default())?;
///
/// let report = evaluation.report(&fleet, &[("lab-1".to_owned(), Checks::default().judge(&fleet))]);
/// assert_eq!(report.findings[0].requirements, ["PE-1"]);
/// # Ok::<(), fieldtest_status::Error>(())
/// ```
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Evaluation {
    version: Option<Spanned<u32>>,
    title: String,
    drivers: Vec<String>,
    requirements: Vec<Requirement>,
    engineering: String,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Requirement {
    id: Spanned<String>,
    characteristic: Spanned<String>,
    text: String,
    /// The names of the checks that test it. Findings that carry its id as a tag count too.
    #[serde(default)]
    checks: Vec<String>,
}

impl Evaluation {
    /// Reads a TOML file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(load_toml(path, Self::parse)?)
    }

    /// Reads TOML text.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        Ok(Self::parse(text)?)
    }

    fn parse(toml: &str) -> Result<Self, Located> {
        let evaluation: Self = from_toml(toml)?;
        let at = |start: usize, message: String| Err(Located::at(Location::offset(toml, start), message));
        if let Some(version) = evaluation.version.as_ref().filter(|version| *version.get_ref() != 1) {
            return at(version.span().start, "only version 1 is read".to_owned());
        }
        for (index, Requirement { id, characteristic, .. }) in evaluation.requirements.iter().enumerate() {
            if !CHARACTERISTICS.contains(&&*characteristic.get_ref().to_lowercase().replace(['-', '_'], " ")) {
                let known = CHARACTERISTICS.join(", ");
                return at(
                    characteristic.span().start,
                    format!("`{characteristic}` is not in ISO 25010, which has {known}"),
                );
            }
            if evaluation.requirements[..index].iter().any(|earlier| earlier.id == *id) {
                return at(id.span().start, format!("two requirements are called `{id}`"));
            }
        }
        Ok(evaluation)
    }

    /// All five steps as tables, with a finding for each requirement. `results` has each device's finished report.
    ///
    /// A requirement that nothing tested is inconclusive, and a failure that no requirement covers still fails.
    pub fn report(&self, fleet: &Table, results: &[(String, Report)]) -> Report {
        let findings: Vec<&Finding> = results.iter().flat_map(|(_, report)| &report.findings).collect();
        let names =
            |name: &str, finding: &Finding| name == finding.check || fleet.schema().canonical(name) == finding.check;
        let tests = |requirement: &Requirement, finding: &Finding| {
            requirement.checks.iter().any(|name| names(name, finding))
                || finding.requirements.contains(requirement.id.get_ref())
        };
        let mut report = Report::new(&self.title);
        for requirement in &self.requirements {
            let (id, own) =
                (requirement.id.get_ref(), findings.iter().copied().filter(|finding| tests(requirement, finding)));
            let mut finding = sum_up(id, &requirement.text, own.collect()).requirements([id]);
            let silent = requirement.checks.iter().filter(|name| !findings.iter().any(|finding| names(name, finding)));
            for name in silent {
                let closest = text::suggest(name, findings.iter().map(|finding| &finding.check));
                finding.details.push(format!("no check called `{name}` ran{closest}"));
                finding.verdict = finding.verdict.max(Verdict::Inconclusive);
            }
            report = report.with(finding);
        }
        let uncovered =
            findings.iter().copied().filter(|finding| !self.requirements.iter().any(|one| tests(one, finding)));
        let uncovered: Vec<_> = uncovered.filter(|finding| finding.verdict != Verdict::Pass).collect();
        if !uncovered.is_empty() {
            report = report.with(sum_up("other", "Checks that no requirement names", uncovered));
        }
        report.figures = self
            .tables(&report)
            .into_iter()
            .chain(Recommendations::of(fleet, results).tables())
            .map(Into::into)
            .collect();
        report.figures.extend(results.iter().flat_map(|(_, result)| result.figures.iter().cloned()));
        report
    }

    fn tables(&self, report: &Report) -> [figure::Table; 4] {
        let requirement =
            |one: &Requirement| vec![one.id.to_string(), one.characteristic.to_string(), one.text.clone()];
        let result =
            |finding: &Finding| vec![finding.check.clone(), finding.verdict.to_string(), finding.message.clone()];
        let paragraphs = self.engineering.split("\n\n").map(|paragraph| vec![paragraph.trim().replace('\n', " ")]);
        [
            table("1. Business drivers", ["driver"], self.drivers.iter().map(|driver| vec![driver.clone()])),
            table(
                "2. Requirements (ISO 25010), by priority",
                ["id", "characteristic", "requirement"],
                self.requirements.iter().map(requirement),
            ),
            table("3. Engineering view", ["architecture"], paragraphs),
            table("4. Results", ["requirement", "verdict", "result"], report.findings.iter().map(result)),
        ]
    }
}

/// One finding for many, with those that did not pass as its details.
fn sum_up(id: &str, text: &str, findings: Vec<&Finding>) -> Finding {
    let verdict = findings.iter().map(|finding| finding.verdict).max().unwrap_or(Verdict::Inconclusive);
    let troubles: Vec<_> = findings.iter().filter(|finding| finding.verdict != Verdict::Pass).collect();
    let message = format!("{text}: {} of {} checks passed", findings.len() - troubles.len(), findings.len());
    Finding::new(verdict, id, message).details(troubles.iter().map(|finding| &finding.message))
}

fn table<const N: usize>(title: &str, header: [&str; N], rows: impl Iterator<Item = Vec<String>>) -> figure::Table {
    figure::Table { title: title.to_owned(), header: header.map(String::from).into(), rows: rows.collect() }
}
