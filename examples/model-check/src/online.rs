//! The commands that deal with a running system or its traces.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use clap::builder::ArgPredicate;
use fieldtest_core::{duration, text};
use fieldtest_example_common::Outcome;
use fieldtest_mbt::online::SavedRun;
use fieldtest_mbt::timed::{Latency, Simulation};
use fieldtest_mbt::{AnyModel, Event, LineSut, Run, Simulator, TestOptions, block_on, line};

use crate::Files;
use crate::models::RelationFlag;
use crate::suite::Selection;

/// Where the system under test is.
#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(crate) struct Target {
    /// Simulate another model as the system
    #[arg(long, value_name = "OTHER")]
    pub(crate) simulate: Option<PathBuf>,
    /// Connect to a system that speaks the line protocol, at HOST:PORT
    #[arg(long, value_name = "ADDR")]
    connect: Option<String>,
    /// Start a shell command that speaks the line protocol
    #[arg(long, value_name = "CMD")]
    spawn: Option<String>,
}

/// How long to wait for the system.
#[derive(clap::Args)]
pub(crate) struct Waits {
    /// How long silence must last to count as quiescence
    #[arg(long, default_value = "1s", value_parser = duration::parse)]
    pub(crate) timeout: Duration,
    /// How long the system may take to start or reset
    #[arg(long, default_value = "5s", value_parser = duration::parse)]
    reset_timeout: Duration,
}

impl Target {
    pub(crate) fn open(&self, waits: &Waits) -> anyhow::Result<LineSut> {
        let sut = match &self.connect {
            Some(address) => LineSut::connect(address),
            None => LineSut::shell(self.spawn.as_deref().context("give --connect or --spawn")?),
        };
        Ok(sut?.patience(waits.reset_timeout))
    }
}

#[derive(clap::Args)]
pub(crate) struct Test {
    model: PathBuf,
    #[command(flatten)]
    target: Target,
    /// How many inputs and observations to make
    #[arg(long, default_value_t = 1000, default_value_if("duration", ArgPredicate::IsPresent, "4294967295"))]
    steps: usize,
    /// The same seed gives the same run [default: 0]
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    waits: Waits,
    #[command(flatten)]
    relation: RelationFlag,
    /// Steer toward these events, such as '?coin !tea'; inconclusive if they never happen
    #[arg(long, value_name = "EVENTS", default_value = "", hide_default_value = true)]
    purpose: String,
    /// Timed models: the most that the link adds there and back [default: 40ms in real time]
    #[arg(long, value_parser = duration::parse)]
    latency: Option<Duration>,
    /// Timed models: stop after this much of the system's time, however many steps that takes unless --steps is given
    #[arg(long, value_parser = duration::parse)]
    duration: Option<Duration>,
    /// Save the run, shrunk if it failed
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Repeat a saved run
    #[arg(long, value_name = "FILE", conflicts_with_all = ["steps", "purpose", "cover", "generator"])]
    replay: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

impl Test {
    pub(crate) fn run(self, files: &Files) -> anyhow::Result<Outcome> {
        let model = files.load(&self.model)?;
        let suite = self.selection.covering(&model)?;
        let options = TestOptions {
            suite: suite.as_ref().map(|suite| suite.traces().collect()),
            steps: self.steps,
            seed: self.seed.unwrap_or_default(),
            timeout: self.waits.timeout,
            relation: self.relation.get(),
            purpose: Event::parse_trace(&self.purpose)?,
            replay: self.replay.map(SavedRun::read).transpose()?,
            latency: self.latency.map(Latency::round_trip),
            duration: self.duration,
        };
        let run = match (&self.target.simulate, self.selection.walk(&model, self.seed)?) {
            (Some(other), None) => model.test_model(&files.load(other)?, &options)?,
            (None, None) => block_on(model.test(&mut self.target.open(&self.waits)?, &options))?,
            (Some(other), Some(walk)) => {
                let other = files.load(other)?;
                block_on(walk.test(&mut Simulator::new(other.untimed()?).seed(options.seed), options.timeout))?
            }
            (None, Some(walk)) => block_on(walk.test(&mut self.target.open(&self.waits)?, options.timeout))?,
        };
        if let Some(path) = self.save {
            // A run that cannot be saved is still shown, since it may not be found again.
            run.save(path).with_context(|| format!("{run}\nthe run was not saved"))?;
        }
        let judged = outcome(&run);
        Ok(match suite {
            Some(suite) => {
                judged.text(format!("{run}\n{suite}")).key("covered", suite.covered()).key("total", suite.total())
            }
            None => judged,
        })
    }
}

fn outcome(run: &Run) -> Outcome {
    Outcome::judged(run.report())
        .key("steps", run.steps)
        .key("inputs", run.inputs)
        .key("resets", run.resets)
        .key("trace", run.trace_items())
}

#[derive(clap::Args)]
pub(crate) struct Replay {
    model: PathBuf,
    /// A file that holds the trace, or the trace itself
    trace: String,
}

impl Replay {
    pub(crate) fn run(self, files: &Files) -> anyhow::Result<Outcome> {
        let model = files.load(&self.model)?;
        let is_inline =
            !Path::new(&self.trace).exists() && (self.trace.contains(['?', '!', ':']) || self.trace == "delta");
        let trace = if is_inline { self.trace } else { text::read(&self.trace, text::MAX_FILE_BYTES)? };
        Ok(outcome(&model.monitor(&trace)?))
    }
}

#[derive(clap::Args)]
pub(crate) struct Serve {
    model: PathBuf,
    /// The seed of the model's own choices
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl Serve {
    pub(crate) fn run(self, files: &Files) -> anyhow::Result<Outcome> {
        let model = files.load(&self.model)?;
        let (input, output) = (std::io::stdin().lock(), std::io::stdout().lock());
        match &model {
            AnyModel::Timed(timed) => {
                line::serve(&mut Simulation::new(&timed.specification()?).seed(self.seed), input, output)
            }
            _ => line::serve(&mut Simulator::new(model.untimed()?).seed(self.seed), input, output),
        }?;
        Ok(Outcome::done(""))
    }
}
