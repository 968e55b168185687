//! Learns what a fleet's healthy devices report, and passes or fails a device under development.

mod collect;
mod compare;
mod config;
mod decode;
mod demo;
mod evaluate;
mod export;
mod gate;
mod label;
mod progress;
mod score;
mod source;
mod train;
mod watch;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use fieldtest_example_common::{Outcome, Output};

use source::SourceArguments;

/// Learns what a fleet's healthy devices report, and passes or fails a device under development.
///
/// With no command it demonstrates itself on simulated devices. The exit status is 0 for a pass or done, 1 for a
/// fail, 2 for an error and 3 for inconclusive.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    source: SourceArguments,
    #[command(flatten)]
    output: Output,
}

#[derive(Subcommand)]
enum Command {
    /// Learn what healthy looks like from a fleet's readings
    Train(train::Train),
    /// Show a model's clusters, and label them good or bad
    Label(label::Label),
    /// Pass or fail each device in a table of readings
    Judge(gate::Judge),
    /// Give each row of a table its cluster and an anomaly score
    Score(score::Score),
    /// Pass or fail one device from its live readings
    Watch(watch::Watch),
    /// Compare a candidate firmware's readings with those of the last release
    Compare(compare::Compare),
    /// Write the five-step evaluation of a fleet, with recommendations
    Evaluate(evaluate::Evaluate),
    /// Store a fleet's readings, until interrupted
    Collect(collect::Collect),
    /// Write a store's readings as CSV
    Export(export::Export),
    /// Show the reading in one payload
    Decode(decode::Decode),
}

async fn run(command: Option<Command>, source: SourceArguments, output: &Output) -> anyhow::Result<Outcome> {
    let source = &source.open(output)?;
    match command {
        None => demo::run(output.html.as_deref()).await,
        Some(Command::Train(train)) => train.run(source),
        Some(Command::Label(label)) => label.run(),
        Some(Command::Judge(judge)) => judge.run(source),
        Some(Command::Score(score)) => score.run(source, output),
        Some(Command::Watch(watch)) => watch.run(source).await,
        Some(Command::Compare(compare)) => compare.run(source),
        Some(Command::Evaluate(evaluate)) => evaluate.run(source),
        Some(Command::Collect(collect)) => collect.run(source).await,
        Some(Command::Export(export)) => export.run(source, output),
        Some(Command::Decode(decode)) => decode.run(source),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Arguments { command, source, mut output } = fieldtest_example_common::arguments();
    if command.is_none() {
        output.html.get_or_insert_with(demo::report_path);
    }
    output.finish(run(command, source, &output).await)
}
