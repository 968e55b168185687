use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use fieldtest_core::{Finding, Report, Verdict};
use serde_json::{Map, Value, json};

const ERROR: u8 = 2;

/// Where a command's result goes. Flatten it into a program's arguments.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Print one JSON object on standard output, and nothing else
    #[arg(long, global = true)]
    pub json: bool,
    /// Write a self-contained HTML report
    #[arg(long, global = true, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write a JUnit XML report
    #[arg(long, global = true, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}

/// What a command has to say, for people and for programs.
#[derive(Debug, Default)]
#[must_use]
pub struct Outcome {
    text: String,
    keys: Map<String, Value>,
    report: Option<Report>,
    verdict: Option<Verdict>,
    is_incomplete: bool,
}

impl Outcome {
    /// A command that judges nothing, with its text for the terminal.
    pub fn done(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A command whose exit status is the report's verdict.
    pub fn judged(report: impl Into<Report>) -> Self {
        let report = report.into();
        Self { text: report.to_string(), verdict: Some(report.verdict()), report: Some(report), ..Self::default() }
    }

    /// Adds a key to the JSON object.
    pub fn key(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.keys.insert(name.to_owned(), value.into());
        self
    }

    /// Part of the work met an error: the rest is printed, and the exit status is an error's.
    pub fn incomplete(self) -> Self {
        Self { is_incomplete: true, ..self }
    }

    /// Replaces the text for the terminal.
    pub fn text(self, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..self }
    }

    /// Gives `--html` and `--junit` something to write for a command that judges nothing.
    pub fn showing(self, report: Report) -> Self {
        Self { report: Some(report), ..self }
    }
}

impl Output {
    /// Prints a command's result or error and writes its reports. Exits 0 for a pass or done, 1 for a fail, 2 for an
    /// error and 3 for inconclusive.
    pub fn finish(&self, outcome: anyhow::Result<Outcome>) -> ExitCode {
        ExitCode::from(outcome.and_then(|outcome| self.deliver(outcome)).unwrap_or_else(|error| {
            let message = format!("{error:#}");
            eprintln!("error: {message}");
            if self.json {
                print_error(&message);
            }
            ERROR
        }))
    }

    fn deliver(&self, outcome: Outcome) -> anyhow::Result<u8> {
        let Outcome { text, mut keys, report, verdict, is_incomplete } = outcome;
        let written = self.write_reports(report.as_ref(), verdict, &text);
        if self.json && written.is_ok() {
            if let (Some(report), Some(_)) = (&report, verdict) {
                keys.extend(serde_json::from_value::<Map<_, _>>(serde_json::to_value(report)?)?);
            }
            print(&Value::Object(keys).to_string())?;
        } else if !self.json && !text.is_empty() {
            print(text.trim_end())?;
        }
        // A report that cannot be written is an error, but the result of a long run is still shown.
        written?;
        Ok(match verdict {
            _ if is_incomplete => ERROR,
            None | Some(Verdict::Pass) => 0,
            Some(Verdict::Fail) => 1,
            Some(Verdict::Inconclusive) => 3,
        })
    }

    fn write_reports(&self, report: Option<&Report>, verdict: Option<Verdict>, text: &str) -> anyhow::Result<()> {
        if self.html.is_none() && self.junit.is_none() {
            return Ok(());
        }
        let mut report = report.cloned().unwrap_or_else(|| Report::new("result"));
        if verdict.is_none() && report.findings.is_empty() {
            // A command that judges nothing exits 0, and its reports must not say otherwise.
            report = report.with(Finding::pass("done", "the command ran to its end").details(text.lines()));
        }
        self.html.iter().try_for_each(|path| fieldtest_report::write_html(&report, path))?;
        self.junit.iter().try_for_each(|path| fieldtest_report::write_junit(&report, path))?;
        Ok(())
    }
}

/// The error is on standard error too, so a failure to repeat it loses nothing.
pub(crate) fn print_error(message: &str) {
    let _ = print(&json!({ "error": message }).to_string());
}

/// A reader that has seen enough, such as `head`, is no error.
fn print(text: &str) -> anyhow::Result<()> {
    match writeln!(io::stdout().lock(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}
