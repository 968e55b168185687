//! JUnit XML, as Jenkins, GitLab and GitHub's actions read it.

use std::collections::HashMap;

use fieldtest_core::{Finding, Report, Verdict};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use crate::Error;
use crate::text::clean;

/// The report as one test suite, with a test case for each finding.
///
/// An inconclusive finding is an `<error>`, since CI shows a skipped case as green and no evidence is never a pass.
/// A check that did not run is `<skipped>`.
pub fn junit(report: &Report) -> Result<String, Error> {
    let title = clean(&report.title);
    let nothing_ran = report.findings.is_empty().then(|| Finding::inconclusive(&report.title, "no check ran"));
    let mut times_seen = HashMap::new();
    let mut case = |check: &str, status| {
        // CI merges cases of one name, which could hide a failure behind a pass.
        let mut name = clean(check);
        while let seen @ 2.. = *times_seen.entry(name.clone()).and_modify(|seen| *seen += 1).or_insert(1usize) {
            name = format!("{name} #{seen}");
        }
        let mut case = TestCase::new(name, status);
        case.set_classname(&title);
        case
    };

    let mut suite = TestSuite::new(&title);
    for finding in report.findings.iter().chain(&nothing_ran) {
        let evidence = evidence(finding, report.seed);
        let mut case = case(&finding.check, status(finding, &evidence));
        if finding.verdict == Verdict::Pass {
            case.set_system_out(evidence);
        }
        for requirement in &finding.requirements {
            case.add_property(("requirement", clean(requirement).as_str()));
        }
        suite.add_test_case(case);
    }
    for not_run in &report.not_run {
        let mut status = TestCaseStatus::skipped();
        status.set_message(clean(&not_run.reason));
        suite.add_test_case(case(&not_run.check, status));
    }
    if let Some(seed) = report.seed {
        suite.add_property(("seed", seed.to_string().as_str()));
    }
    if !report.notes.is_empty() {
        suite.set_system_out(clean(&report.notes.join("\n")));
    }
    let mut xml = quick_junit::Report::new(&title);
    xml.add_test_suite(suite);
    xml.to_string().map_err(|error| Error::Junit(error.to_string()))
}

fn status(finding: &Finding, evidence: &str) -> TestCaseStatus {
    let (kind, name) = match finding.verdict {
        Verdict::Pass => return TestCaseStatus::success(),
        Verdict::Fail => (NonSuccessKind::Failure, "fail"),
        Verdict::Inconclusive => (NonSuccessKind::Error, "inconclusive"),
    };
    let mut status = TestCaseStatus::non_success(kind);
    status.set_type(name).set_message(clean(&finding.message)).set_description(evidence);
    status
}

/// All that is known, since some CI pages show a case's text and nothing else.
fn evidence(finding: &Finding, seed: Option<u64>) -> String {
    let mut lines = vec![finding.message.clone()];
    lines.extend(finding.details.iter().cloned());
    lines.extend(finding.location.iter().map(|location| format!("at {location}")));
    if !finding.requirements.is_empty() {
        lines.push(format!("requirements: {}", finding.requirements.join(", ")));
    }
    lines.extend(seed.map(|seed| format!("seed {seed}")));
    clean(&lines.join("\n"))
}
