//! From requirements to a Petri net, to a suite, to a run on Modbus and on OPC UA.

mod demo;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use fieldtest_adapter::SignalMap;
use fieldtest_example_common::{Outcome, Output};
use fieldtest_mbt::Report;
use fieldtest_mbt::coverage::{Cover, Planner, Suite};
use fieldtest_mbt::requirements::Requirements;

/// Generates a suite from requirements, and runs it. With no arguments, on simulated actuators.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// Requirements in TOML, in place of the actuator's
    requirements: Option<PathBuf>,
    /// Run the suite on the device of this signal map. This writes to the device
    #[arg(long, value_name = "MAP")]
    map: Option<PathBuf>,
    /// Write the suite as JSON
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl Cli {
    async fn run(&self) -> anyhow::Result<Outcome> {
        let requirements = match &self.requirements {
            Some(path) => Requirements::load(path)?,
            None => Requirements::from_toml(include_str!("../model/actuator.toml"))?,
        };
        let Ok(net) = requirements.net() else { return Ok(Outcome::judged(requirements.review())) };
        let suite = Planner::new(Cover::Requirements).separately().suite(net)?;
        self.out.iter().try_for_each(|path| suite.save(path))?;
        let outcome = match (&self.map, &self.requirements) {
            (Some(map), _) => Outcome::judged(run_on(&suite, SignalMap::load(map)?).await?),
            (None, Some(_)) => Outcome::judged(requirements.review().and(suite.report())),
            (None, None) => demo::run(&suite).await?,
        };
        Ok(outcome.key("cases", suite.cases().len()).key("covered", suite.covered()).key("total", suite.total()))
    }
}

/// The two crates meet only in the suite's JSON.
async fn run_on(suite: &Suite, map: SignalMap) -> anyhow::Result<Report> {
    let steps = fieldtest_adapter::Suite::from_json(&suite.to_json())?;
    Ok(suite.trace(steps.run(&*map.open()?).await?))
}

#[tokio::main]
async fn main() -> ExitCode {
    let cli: Cli = fieldtest_example_common::arguments();
    cli.output.finish(cli.run().await)
}
