//! Tests a sensor node's MAC layer over a socket, in simulated time, against a timed model.
//!
//! The node and the model are both reconstructions of Chess's gMAC from published descriptions.

use std::process::ExitCode;

use clap::Parser;
use fieldtest_example_common::{Outcome, Output};
use fieldtest_mbt::timed::{Specification, Tester};
use fieldtest_mbt::{Figure, Finding, LineSut, Report, Run, Verdict};
use fieldtest_sim::gmac::{FRAME, Fault, Server};

/// Tests a reconstruction of a gMAC sensor node. By default: the sound node, then each faulty one.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// Test only a node with this fault, such as ShortGuard
    #[arg(long, value_parser = fault)]
    fault: Option<Fault>,
    /// How many frames, of about a second each, to test for
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..))]
    frames: u32,
    /// The same seed gives the same run
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    output: Output,
}

fn fault(name: &str) -> Result<Fault, String> {
    let named = |fault: &Fault| format!("{fault:?}").eq_ignore_ascii_case(&name.replace(['-', '_'], ""));
    Fault::ALL.into_iter().find(named).ok_or_else(|| format!("the faults are {:?}", Fault::ALL))
}

impl Cli {
    fn test(&self, model: &Specification, fault: Option<Fault>) -> anyhow::Result<Run> {
        let node = Server::start(fault)?;
        let tester = Tester::new(model).duration(FRAME * self.frames).resolution(model.unit()).without_reset();
        Ok(tester.seed(self.seed).run_blocking(&mut LineSut::connect(node.addr())?)?)
    }

    fn run(&self) -> anyhow::Result<Outcome> {
        let model = gmac_node::model()?;
        let first = self.test(&model, self.fault)?;
        if self.fault.is_some() {
            return Ok(Outcome::judged(first.report()).key("trace", first.trace_items()));
        }
        let mut sound = first.report();
        sound.title = "a reconstruction of a gMAC node".into();
        for finding in &mut sound.findings {
            finding.message = format!("the sound node, over {} frames: {}", self.frames, finding.message);
        }
        let add = |report, fault| anyhow::Ok(caught(report, fault, &self.test(&model, Some(fault))?));
        Ok(Outcome::judged(Fault::ALL.into_iter().try_fold(sound, add)?.note("times count ticks of 30 µs")))
    }
}

/// Adds a finding that passes if the faulty node failed, and the timeline of its failure.
fn caught(report: Report, fault: Fault, run: &Run) -> Report {
    let (name, outcome) = (format!("{fault:?}"), run.report());
    if run.verdict() != Verdict::Fail {
        return report.with(Finding::fail(&name, format!("{name} was not caught")).details([outcome.to_string()]));
    }
    let reasons = outcome.findings.into_iter().map(|finding| finding.message);
    let finding = Finding::pass(&name, format!("{name} is caught by {}", run.trace_items().join(" "))).details(reasons);
    outcome.figures.into_iter().fold(report.with(finding), |report, figure| match figure {
        Figure::Timeline(mut timeline) => {
            timeline.title.clone_from(&name);
            report.figure(timeline)
        }
        _ => report,
    })
}

fn main() -> ExitCode {
    let cli: Cli = fieldtest_example_common::arguments();
    cli.output.finish(cli.run())
}
