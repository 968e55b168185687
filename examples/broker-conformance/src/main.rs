//! Tests an MQTT broker against a model of sessions, retained messages and wills.

mod clients;
mod model;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use clap::Parser;
use fieldtest_core::duration;
use fieldtest_example_common::{Outcome, Output};
use fieldtest_mbt::online::SavedRun;
use fieldtest_mbt::{Finding, Report, Run, Tester, Verdict};
use fieldtest_mqtt::{Broker, Options};
use fieldtest_sim::faulty_broker::{Fault, FaultyBroker};

use crate::clients::Clients;
use crate::model::Mqtt311;

/// Tests a broker against MQTT 3.1.1. With no --broker, tests the embedded one and faulty ones.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// The broker to test. The test publishes under fieldtest/ and removes what it leaves there
    #[arg(long, value_name = "URL")]
    broker: Option<String>,
    /// How many inputs and observations to make
    #[arg(long, default_value_t = 2000)]
    steps: usize,
    /// The same seed gives the same run
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How long a message may take to arrive
    #[arg(long, default_value = "1s", value_parser = duration::parse)]
    timeout: Duration,
    /// Save the run, shrunk if it failed
    #[arg(long, value_name = "FILE", requires = "broker")]
    save: Option<PathBuf>,
    /// Repeat a saved run
    #[arg(long, value_name = "FILE", requires = "broker")]
    replay: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl Cli {
    fn test(&self, url: &str) -> anyhow::Result<Run> {
        let mut clients = Clients::new(Options::new(url)?, self.timeout);
        let tester = Tester::new(&Mqtt311).steps(self.steps).seed(self.seed).timeout(self.timeout);
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let run = match &self.replay {
                Some(path) => tester.replay(&mut clients, &SavedRun::load(path)?).await,
                None => tester.run(&mut clients).await,
            };
            if let (Err(error), Ok(_)) = (clients.clean_up().await, &run) {
                eprintln!("warning: a session or a retained message under fieldtest/ may be left: {error}");
            }
            Ok(run?)
        })
    }

    fn judge(&self, url: &str) -> anyhow::Result<Outcome> {
        let run = self.test(url)?;
        if let Some(path) = &self.save {
            run.save(path).with_context(|| format!("{run}\nthe run was not saved"))?;
        }
        Ok(Outcome::judged(run.report()).key("steps", run.steps).key("trace", trace(&run)))
    }

    fn test_embedded(&self, fault: Option<Fault>) -> anyhow::Result<Run> {
        let broker = Broker::start()?;
        let faulty = fault.map(|fault| FaultyBroker::start(broker.addr(), fault)).transpose()?;
        self.test(&faulty.as_ref().map_or(broker.url(), FaultyBroker::url))
    }

    fn demonstrate(&self) -> anyhow::Result<Outcome> {
        let faults: Vec<_> = [None].into_iter().chain(Fault::ALL.map(Some)).collect();
        // The runs mostly wait, so they go side by side.
        let runs: Vec<_> = std::thread::scope(|scope| {
            let started: Vec<_> = faults.iter().map(|&fault| scope.spawn(move || self.test_embedded(fault))).collect();
            started
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        let mut report = Report::new("MQTT 3.1.1 brokers against the model");
        for (fault, run) in faults.into_iter().zip(runs) {
            let (name, expected) = match fault {
                None => ("the embedded broker".to_owned(), Verdict::Pass),
                Some(fault) => (format!("a broker that {fault}"), Verdict::Fail),
            };
            let run = run.context(name.clone())?;
            let verdict = if run.verdict() == expected { Verdict::Pass } else { Verdict::Fail };
            report.findings.push(
                Finding::new(verdict, &name, format!("{name}, expected to {expected}:")).details([run.to_string()]),
            );
            report.figures.extend(run.report().figures);
        }
        Ok(Outcome::judged(report))
    }
}

fn trace(run: &Run) -> Vec<String> {
    run.events().into_iter().map(String::from).collect()
}

fn main() -> ExitCode {
    let cli: Cli = fieldtest_example_common::arguments();
    cli.output.finish(cli.broker.as_deref().map_or_else(|| cli.demonstrate(), |url| cli.judge(url)))
}
