//! The commands that deal with a running system or its traces.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use clap::builder::ArgPredicate;
use fieldtest_core::duration;
use fieldtest_example_common::Outcome;
use fieldtest_mbt::coverage::Suite;
use fieldtest_mbt::graphwalker::Walk;
use fieldtest_mbt::online::SavedRun;
use fieldtest_mbt::timed::{Latency, Simulation};
use fieldtest_mbt::{AnyModel, Event, LineSut, Report, Run, Simulator, Sut, TestOptions, block_on, line};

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
    /// The model: .aut, DOT, PNML, GraphWalker, UPPAAL or requirements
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
        let options = TestOptions {
            steps: self.steps,
            seed: self.seed.unwrap_or_default(),
            timeout: self.waits.timeout,
            relation: self.relation.get(),
            purpose: Event::parse_trace(&self.purpose)?,
            replay: self.replay.as_ref().map(SavedRun::load).transpose()?,
            latency: self.latency.map(Latency::round_trip),
            duration: self.duration,
        };
        let plan = match self.selection.covering(&model)? {
            Some(suite) => Some(Plan::Suite(Box::new(suite))),
            None => self.selection.walk(&model, self.seed)?.map(|walk| Plan::Walk(Box::new(walk))),
        };
        let other = self.target.simulate.as_ref().map(|path| files.load(path)).transpose()?;
        match (plan, &other) {
            (None, Some(other)) => self.conclude(&model.test_model(other, &options)?),
            (None, None) => self.conclude(&block_on(model.test(&mut self.target.open(&self.waits)?, &options))?),
            (Some(plan), None) => self.follow(plan, &model, self.target.open(&self.waits)?, &options),
            (Some(plan), Some(other)) => {
                self.follow(plan, &model, Simulator::new(other.untimed()?).seed(options.seed), &options)
            }
        }
    }

    fn follow(
        &self,
        plan: Plan,
        model: &AnyModel,
        mut sut: impl Sut,
        options: &TestOptions,
    ) -> anyhow::Result<Outcome> {
        let ran = match plan {
            Plan::Walk(walk) => return self.conclude(&block_on(walk.test(&mut sut, options.timeout))?),
            Plan::Suite(suite) => block_on(model.test_suite(&suite, &mut sut, options))?,
        };
        self.save(&ran.run)?;
        Ok(outcome(&ran.run, ran.report())
            .text(ran.to_string())
            .key("covered", ran.covered)
            .key("planned", ran.planned)
            .key("total", ran.total)
            .key("missed", serde_json::to_value(&ran.missed)?))
    }

    fn conclude(&self, run: &Run) -> anyhow::Result<Outcome> {
        self.save(run).map(|()| outcome(run, run.report()))
    }

    /// A run that cannot be saved is still shown, since it may not be found again.
    fn save(&self, run: &Run) -> anyhow::Result<()> {
        self.save.iter().try_for_each(|path| run.save(path)).with_context(|| format!("{run}\nthe run was not saved"))
    }
}

/// Cases that were chosen without the online tester.
enum Plan<'m> {
    Suite(Box<Suite>),
    Walk(Box<Walk<'m>>),
}

fn outcome(run: &Run, report: Report) -> Outcome {
    Outcome::judged(report)
        .key("steps", run.steps)
        .key("inputs", run.inputs)
        .key("resets", run.resets)
        .key("trace", run.trace_items())
}

#[derive(clap::Args)]
pub(crate) struct Replay {
    /// The model: .aut, DOT, PNML, GraphWalker, UPPAAL or requirements
    model: PathBuf,
    /// A file that holds the trace, or the trace itself
    trace: String,
}

impl Replay {
    pub(crate) fn run(self, files: &Files) -> anyhow::Result<Outcome> {
        let model = files.load(&self.model)?;
        let is_inline =
            !Path::new(&self.trace).exists() && (self.trace.contains(['?', '!', ':']) || self.trace == "delta");
        let run = if is_inline { model.monitor(&self.trace) } else { model.monitor_file(&self.trace) }?;
        Ok(outcome(&run, run.report()))
    }
}

#[derive(clap::Args)]
pub(crate) struct Serve {
    /// The model: .aut, DOT, PNML, GraphWalker, UPPAAL or requirements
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
