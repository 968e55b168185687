//! Runs and replays interoperability models. With no arguments, it finds seeded faults in simulated services.

mod demo;
mod session;

use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::{Args, Parser, Subcommand, ValueHint};
use fieldtest_example_common::{Outcome, Output};
use fieldtest_interop::live::Live;
use fieldtest_interop::{Loader, Model, Trace};
use fieldtest_sim::services::{Fault, Services};

use crate::session::Session;

/// Runs and replays interoperability models. With no command, finds seeded faults in simulated services.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    output: Output,
}

#[derive(Subcommand)]
enum Command {
    /// Check a model, and count its parts
    Info(Source),
    /// Print a model as TOML; this converts a ModelInterop XML file
    Convert(Source),
    /// Judge a saved trace or a HAR file
    Replay {
        #[command(flatten)]
        source: Source,
        /// The trace
        trace: PathBuf,
        #[command(flatten)]
        keep: Keep,
    },
    /// Open the proxies, send the triggers, and judge what happens
    Run {
        #[command(flatten)]
        source: Source,
        #[command(flatten)]
        session: Session,
        #[command(flatten)]
        keep: Keep,
        /// Put the simulated services in place of the components of their names
        #[arg(long)]
        simulate: bool,
        /// Switch on one of their faults
        #[arg(long, requires = "simulate", value_name = "NAME", value_parser = fault)]
        fault: Option<Fault>,
    },
    /// Open the proxies of a model's components, and save what passes until interrupted
    Record {
        #[command(flatten)]
        source: Source,
        #[command(flatten)]
        session: Session,
        /// The trace to write
        #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, value_parser = trace_file)]
        out: PathBuf,
    },
}

#[derive(Args)]
struct Source {
    /// The model, in TOML or ModelInterop XML
    model: PathBuf,
    /// Set a variable
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = pair)]
    variables: Vec<(String, String)>,
    /// Say where a component really serves
    #[arg(long = "url", value_name = "COMPONENT=URL", value_parser = pair)]
    urls: Vec<(String, String)>,
}

#[derive(Args)]
struct Keep {
    /// Save the run as a trace, with credentials masked
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, value_parser = trace_file)]
    save: Option<PathBuf>,
    /// On a failure, save only its own exchanges
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, value_parser = trace_file)]
    extract: Option<PathBuf>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("it needs an `=`")
}

/// A model may include others, which no argument names.
fn trace_file(text: &str) -> Result<PathBuf, &'static str> {
    let is_model = [".toml", ".xml"].iter().any(|ending| text.to_lowercase().ends_with(ending));
    if is_model { Err("that is a model's name, and a trace would be written over it") } else { Ok(text.into()) }
}

fn fault(name: &str) -> Result<Fault, String> {
    Fault::named(name)
        .ok_or_else(|| format!("the faults are {}", Vec::from_iter(Fault::ALL.iter().map(|f| f.name())).join(", ")))
}

impl Source {
    fn loader(&self) -> Loader {
        let loader = self.variables.iter().fold(Loader::new(), |loader, (name, value)| loader.variable(name, &**value));
        self.urls.iter().fold(loader, |loader, (component, url)| loader.url(component, url))
    }

    fn load(&self) -> anyhow::Result<Model> {
        Ok(self.loader().load(&self.model)?)
    }
}

impl Keep {
    fn judged(&self, outcome: fieldtest_interop::Outcome, output: &Output) -> anyhow::Result<Outcome> {
        // The program ends next, and would only take longer for freeing a long run piece by piece.
        let outcome = ManuallyDrop::new(outcome);
        if let Some(path) = &self.save {
            outcome.trace().save(path)?;
        }
        if let Some((path, diagnosis)) = self.extract.as_ref().zip(outcome.diagnoses().first()) {
            outcome.extract(diagnosis).save(path)?;
        }
        Ok(Outcome::judged(if output.html.is_some() { outcome.report() } else { outcome.findings() })
            .key("state", outcome.state())
            .key("culprit", outcome.culprit())
            .key("conversations", serde_json::to_value(outcome.tally())?)
            .key("diagnoses", serde_json::to_value(outcome.diagnoses())?))
    }
}

fn info(model: &Model) -> Outcome {
    let parties = model.architecture();
    let counts = [
        ("components", parties.components().len()),
        ("interfaces", parties.interfaces().len()),
        ("states", model.states().len()),
        ("transitions", model.definition().transitions.len()),
    ];
    let lines: String = counts.iter().map(|(name, count)| format!("\n  {name:<12} {count}")).collect();
    let drawing = fieldtest_core::Report::new(model.name()).figure(model.graph());
    let outcome = Outcome::done(format!("{}{lines}", fieldtest_core::text::printable(model.name()))).showing(drawing);
    counts.into_iter().fold(outcome, |outcome, (name, count)| outcome.key(name, count))
}

fn record(source: &Source, session: &Session, out: &Path) -> anyhow::Result<Outcome> {
    let live = session.prepare(Live::open(&source.loader().architecture(&source.model)?)?)?;
    // Found out now, a place that cannot be written loses no recording.
    if !out.exists() {
        Trace::default().save(out)?;
    }
    let trace = live.record()?;
    trace.save(out)?;
    Ok(Outcome::done(format!("{} messages saved in {}", trace.events.len(), out.display()))
        .key("messages", trace.events.len()))
}

fn perform(command: Option<Command>, output: &Output) -> anyhow::Result<Outcome> {
    let Some(command) = command else { return demo::run() };
    match command {
        Command::Info(source) => Ok(info(&source.load()?)),
        Command::Convert(source) => {
            let toml = source.load()?.definition().to_toml()?;
            Ok(Outcome::done(&toml).key("toml", toml))
        }
        Command::Replay { source, trace, keep } => keep.judged(source.load()?.replay(Trace::load(trace)?), output),
        Command::Run { source, session, keep, simulate: false, .. } => {
            let model = source.load()?;
            keep.judged(session.prepare(Live::open(model.architecture())?)?.run(&model)?, output)
        }
        Command::Run { source, session, keep, simulate: true, fault } => {
            let services = Services::start(fault).context("cannot start the simulated services")?;
            let (model, live) = demo::wire(&services, source.loader(), |loader| loader.load(&source.model), None)?;
            keep.judged(session.prepare(live)?.run(&model)?, output)
        }
        Command::Record { source, session, out } => record(&source, &session, &out),
    }
}

fn main() -> ExitCode {
    let Arguments { command, output } = fieldtest_example_common::arguments();
    output.finish(perform(command, &output))
}
