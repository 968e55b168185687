//! The command that learns a model from a running system.

use std::path::PathBuf;

use anyhow::Context;
use fieldtest_core::text::number;
use fieldtest_example_common::Outcome;
use fieldtest_mbt::mealy::Learner;
use fieldtest_mbt::{AnyModel, Format, Report, Simulator};

use crate::Files;
use crate::online::{Target, Waits};

#[derive(clap::Args)]
pub(crate) struct Learn {
    /// The inputs to send
    #[arg(required = true, value_name = "INPUT")]
    alphabet: Vec<String>,
    #[command(flatten)]
    target: Target,
    /// Write the Mealy machine here, as .dot or .aut; otherwise it is printed
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The result is exact if the system has at most this many states more
    #[arg(long, default_value_t = 1, value_name = "N")]
    extra_states: usize,
    /// Random tests that the result must pass, for each of its transitions
    #[arg(long, default_value_t = 20, value_name = "N")]
    tests: usize,
    /// No input causes more than one output, so do not wait for silence after each
    #[arg(long)]
    single_output: bool,
    /// The same seed gives the same run
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    waits: Waits,
}

impl Learn {
    pub(crate) fn run(self, files: &Files) -> anyhow::Result<Outcome> {
        let writable = |path: &PathBuf| matches!(Format::of_path(path), Some(Format::Dot | Format::Aut));
        anyhow::ensure!(self.out.iter().all(writable), "`--out` names a .dot or .aut file");
        let learner = Learner::new(self.alphabet.iter().map(|input| input.trim_start_matches('?')))
            .extra_states(self.extra_states)
            .tests_per_transition(self.tests)
            .single_output(self.single_output)
            .timeout(self.waits.timeout)
            .seed(self.seed);
        let learned = match &self.target.simulate {
            Some(path) => learner.learn_blocking(&mut Simulator::new(files.load(path)?.untimed()?))?,
            None => learner.learn_blocking(&mut self.target.open(&self.waits)?)?,
        };
        let (dot, size) = (learned.machine.to_dot(), learned.machine.size());
        let [states, inputs, resets] = [size.states, learned.inputs, learned.resets].map(|count| number(count as f64));
        let summary = format!("learned {states} states with {inputs} inputs and {resets} resets");
        let report = Report::new("the learned machine").note(&summary).seed(self.seed).figure(learned.machine.figure());
        if let Some(path) = &self.out {
            // Learning may have taken hours, so a machine that cannot be saved is still shown.
            AnyModel::Mealy(learned.machine).save(path).with_context(|| format!("{dot}the machine was not saved"))?;
        }
        Ok(Outcome::done(if self.out.is_some() { summary } else { format!("// {summary}\n{dot}") })
            .key("states", size.states)
            .key("transitions", size.transitions)
            .key("inputs", learned.inputs)
            .key("resets", learned.resets)
            .key("dot", dot)
            .showing(report))
    }
}
