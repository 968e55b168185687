//! Inspects models, compares them, and tests systems against them.

mod demo;
mod learn;
mod models;
mod online;
mod suite;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use fieldtest_example_common::{Outcome, Output};
use fieldtest_mbt::timed::Interface;
use fieldtest_mbt::{AnyModel, Loader};

/// Model-based testing. With no command, runs a demonstration.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    output: Output,
}

#[derive(Subcommand)]
enum Command {
    /// Count a model's reachable states and transitions
    Info {
        /// The model: .aut, DOT, PNML, GraphWalker, UPPAAL or requirements
        model: PathBuf,
    },
    /// Answer `E<> p` or `A[] p` on a timed model
    Query {
        /// Timed automata, in UPPAAL's XML or XTA
        model: PathBuf,
        /// Such as 'A[] not deadlock'
        query: String,
    },
    /// Decide whether one model conforms to another
    Conforms(models::Conforms),
    /// Write a model as .aut or .dot
    Convert {
        /// The model: .aut, DOT, PNML, GraphWalker, UPPAAL or requirements
        model: PathBuf,
        /// The .aut or .dot file to write
        out: PathBuf,
    },
    /// Make a suite that covers a model
    Suite(suite::Generate),
    /// Test a running system against a model, and shrink what fails
    Test(online::Test),
    /// Learn a Mealy machine from a running system
    Learn(learn::Learn),
    /// Judge a recorded trace
    Replay(online::Replay),
    /// Simulate a model on standard input and output, in the line protocol
    Serve(online::Serve),
}

/// How model files are read.
#[derive(Args)]
#[command(next_help_heading = "Reading models")]
struct Files {
    /// Unmarked labels that are inputs: a name, or a pattern with `*` (repeatable)
    #[arg(long, global = true, value_name = "PATTERN")]
    inputs: Vec<String>,
    /// Unmarked labels that are outputs; those that are neither are then internal
    #[arg(long, global = true, value_name = "PATTERN")]
    outputs: Vec<String>,
    /// An output of a Mealy machine that stands for silence (repeatable)
    #[arg(long, global = true, value_name = "OUTPUT")]
    silence: Vec<String>,
    /// A timed model's inputs and outputs, in TRON's syntax [default: the .trn file beside the model]
    #[arg(long, global = true, value_name = "FILE.trn")]
    interface: Option<PathBuf>,
}

impl Files {
    fn load(&self, path: &Path) -> anyhow::Result<AnyModel> {
        let loader = Loader::new().inputs(&self.inputs).outputs(&self.outputs).silence(&self.silence);
        let interface = self.interface.as_ref().map(Interface::load).transpose()?;
        Ok(interface.into_iter().fold(loader, Loader::interface).load(path)?)
    }
}

fn run(command: Option<Command>, files: &Files) -> anyhow::Result<Outcome> {
    match command {
        None => demo::run(),
        Some(Command::Info { model }) => models::info(&model, files),
        Some(Command::Query { model, query }) => models::query(&model, &query, files),
        Some(Command::Conforms(command)) => command.run(files),
        Some(Command::Convert { model, out }) => models::convert(&model, &out, files),
        Some(Command::Suite(command)) => command.run(files),
        Some(Command::Test(command)) => command.run(files),
        Some(Command::Learn(command)) => command.run(files),
        Some(Command::Replay(command)) => command.run(files),
        Some(Command::Serve(command)) => command.run(files),
    }
}

fn main() -> ExitCode {
    let Cli { command, files, output } = fieldtest_example_common::arguments();
    output.finish(run(command, &files))
}
