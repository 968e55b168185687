//! The command that writes offline suites, and the flags that choose one.

use std::path::PathBuf;

use anyhow::Context;
use fieldtest_core::text;
use fieldtest_example_common::Outcome;
use fieldtest_mbt::coverage::{Planner, Suite};
use fieldtest_mbt::graphwalker::Walk;
use fieldtest_mbt::{AnyModel, TimedModel, timed};

use crate::Files;

/// Which cases to make.
#[derive(clap::Args)]
#[command(next_help_heading = "Choosing cases")]
pub(crate) struct Selection {
    /// What to cover; `complete` finds every fault of a Mealy machine
    #[arg(long, value_parser = ["nodes", "edges", "paths", "requirements", "complete"], ignore_case = true)]
    cover: Option<String>,
    /// For `complete`: how many more states than the minimised model the system may have
    #[arg(long, default_value_t = 0, value_name = "N")]
    extra_states: usize,
    /// For `paths`: how often a path may come back to a state
    #[arg(long, default_value_t = 1, value_name = "N")]
    loops: usize,
    /// Cover only the node, edge or requirement of this name (repeatable)
    #[arg(long, value_name = "NAME", requires = "cover")]
    goal: Vec<String>,
    /// Give each goal a case of its own
    #[arg(long, requires = "cover")]
    separately: bool,
    /// In how many states a goal is looked for [default: 500000]
    #[arg(long, value_name = "STATES", requires = "cover")]
    limit: Option<usize>,
    /// Walk a GraphWalker model by its own generators, or by this one: 'random(edge_coverage(100))'
    #[arg(long, value_name = "GENERATOR", conflicts_with = "cover")]
    generator: Option<Option<String>>,
}

impl Selection {
    pub(crate) fn walk<'m>(&self, model: &'m AnyModel, seed: Option<u64>) -> anyhow::Result<Option<Walk<'m>>> {
        let walk = self.generator.as_ref().map(|generator| model.walk(generator.as_deref())).transpose()?;
        Ok(walk.map(|walk| seed.into_iter().fold(walk, Walk::seed)))
    }

    pub(crate) fn covering(&self, model: &AnyModel) -> anyhow::Result<Option<Suite>> {
        let Some(cover) = &self.cover else { return Ok(None) };
        if cover.eq_ignore_ascii_case("complete") {
            anyhow::ensure!(self.goal.is_empty(), "a complete suite has no `--goal`");
            return Ok(Some(Suite::complete(model.mealy()?, self.extra_states)?));
        }
        anyhow::ensure!(self.extra_states == 0, "`--extra-states` is for `--cover complete`");
        let planner = Planner::new(cover.parse()?).only(&self.goal).loops(self.loops);
        let planner = self.limit.into_iter().fold(planner, Planner::state_limit);
        Ok(Some(model.suite(&if self.separately { planner.separately() } else { planner })?))
    }
}

#[derive(clap::Args)]
pub(crate) struct Generate {
    /// The model: .aut, DOT, PNML, GraphWalker, UPPAAL or requirements
    model: PathBuf,
    /// Write the suite as JSON
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// A JSON list of the steps that reset the device before each case
    #[arg(long, value_name = "FILE")]
    reset: Option<PathBuf>,
    /// The seed of a generator
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    selection: Selection,
}

impl Generate {
    fn timed(&self, model: &TimedModel) -> anyhow::Result<Outcome> {
        let Selection { cover, goal, separately, .. } = &self.selection;
        let plain = goal.is_empty() && !separately && self.reset.is_none();
        anyhow::ensure!(
            plain && cover.as_deref() == Some("edges"),
            "a timed model takes `--cover edges`, `--seed` and `--out` only"
        );
        let suite = timed::Tester::new(&model.specification()?).seed(self.seed.unwrap_or_default()).suite()?;
        self.out.iter().try_for_each(|path| suite.save(path))?;
        Ok(Outcome::done(suite.to_string())
            .key("cases", suite.cases.len())
            .key("steps", suite.inputs())
            .key("covered", suite.covered)
            .key("total", suite.total()))
    }

    pub(crate) fn run(self, files: &Files) -> anyhow::Result<Outcome> {
        let model = files.load(&self.model)?;
        if let AnyModel::Timed(timed) = &model {
            return self.timed(timed);
        }
        let mut suite = match self.selection.walk(&model, self.seed)? {
            Some(walk) => walk.suite()?,
            None => {
                self.selection.covering(&model)?.context("give --cover, such as `--cover edges`, or --generator")?
            }
        };
        if let Some(path) = &self.reset {
            let steps: Vec<_> = serde_json::from_str(&text::read(path, text::MAX_FILE_BYTES)?)
                .with_context(|| format!("{} is not a JSON list of steps", path.display()))?;
            suite = suite.reset(steps);
        }
        self.out.iter().try_for_each(|path| suite.save(path))?;
        Ok(Outcome::done(suite.to_string())
            .key("cases", suite.cases().len())
            .key("steps", suite.steps())
            .key("covered", suite.covered())
            .key("total", suite.total())
            .key("missed", serde_json::to_value(suite.missed())?)
            .showing(suite.report()))
    }
}
