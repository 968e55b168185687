//! Finds firmware bugs in a solar tracker by injecting sensor values over MQTT.

mod demo;
mod link;
mod panel;
mod serve;
mod spec;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Parser, Subcommand, value_parser};
use fieldtest_core::{duration, mask_url};
use fieldtest_example_common::{Outcome, Output};
use fieldtest_mbt::inject::Run;
use fieldtest_mqtt::{Broker, Options};
use fieldtest_sim::tracker::Fault;
use serde_json::{Value, json};

use crate::link::Link;
use crate::panel::Panel;
use crate::spec::Answer;

/// Finds firmware bugs in a solar tracker by injecting sensor values over MQTT.
///
/// With no arguments it tests a sound simulated tracker and every seeded fault. With --broker and --device, or with
/// --fault, it tests that one tracker.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The broker of a real board, whose motors will move
    #[arg(long, global = true, value_name = "URL", requires = "device")]
    broker: Option<String>,
    /// The board's id: it listens on To-ID and publishes on From-ID
    #[arg(long, global = true, value_name = "ID", requires = "broker")]
    device: Option<String>,
    /// Give the simulated tracker this fault
    #[arg(long, global = true, value_name = "NAME", conflicts_with = "broker")]
    fault: Option<Fault>,
    /// How long a tracker has to answer [default: 4s for a real board, otherwise 1s]
    #[arg(long, global = true, value_name = "TIME", value_parser = duration::parse)]
    timeout: Option<Duration>,
    /// The seed of the random values
    #[arg(long, global = true, value_name = "N", default_value_t = 1, value_parser = value_parser!(u64).range(..1 << 63))]
    seed: u64,
    /// How many seeds the demonstration runs
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u64).range(1..=10_000))]
    seeds: u64,
    /// The most frames in one run
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = value_parser!(u32).range(1..=10_000_000))]
    injections: u32,
    /// Where failing cases are saved, to run first next time [default for a real board: solar-tracker-regressions.json]
    #[arg(long, value_name = "FILE")]
    regressions: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

#[derive(Subcommand)]
enum Command {
    /// Serve a page with sliders, a random mode, the panel's position, live checks and coverage
    Serve {
        /// The port on 127.0.0.1 [default: a free one]
        #[arg(long, default_value_t = 0, hide_default_value = true)]
        port: u16,
    },
    /// Inject frames by hand after a reset, and check the answers
    Send {
        /// LT.RT.LD.RD, such as 783.903.800.790; put `--` before one that begins with a minus
        #[arg(required = true)]
        frames: Vec<String>,
    },
    /// Replay a day's path of the sun, and plot the pointing error
    Day,
}

/// The tracker that the arguments name.
struct Target {
    options: Options,
    /// A real board's broker and id.
    real: Option<(String, String)>,
    fault: Option<Fault>,
    timeout: Duration,
    /// Each simulated board has an id of its own, so that it never hears its forerunner.
    boards: u32,
    _broker: Option<Broker>,
}

impl Target {
    fn new(arguments: &Arguments, timeout: Duration) -> anyhow::Result<Self> {
        let real = arguments.broker.clone().zip(arguments.device.clone());
        let (options, broker) = match &real {
            Some((url, _)) => (Options::new(url)?, None),
            None => Broker::start().map(|broker| (broker.options(), Some(broker)))?,
        };
        Ok(Self { options, real, fault: arguments.fault, timeout, boards: 0, _broker: broker })
    }

    fn is_simulated(&self) -> bool {
        self.real.is_none()
    }

    fn name(&self) -> String {
        self.real.as_ref().map_or("a simulated tracker".into(), |(url, id)| format!("board {id} at {}", mask_url(url)))
    }

    async fn link(&mut self) -> anyhow::Result<Link> {
        self.boards += 1;
        match &self.real {
            Some((_, id)) => Link::open(&self.options, id, self.timeout).await,
            None => {
                Link::simulate(&self.options, &format!("simulated-{}", self.boards), self.fault, self.timeout).await
            }
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments: Arguments = fieldtest_example_common::arguments();
    arguments.output.finish(run(&arguments).await)
}

async fn run(arguments: &Arguments) -> anyhow::Result<Outcome> {
    let Arguments { seed, seeds, .. } = *arguments;
    let (injections, is_real) = (arguments.injections as usize, arguments.broker.is_some());
    // The paper's own board publishes only every 3 s.
    let timeout = arguments.timeout.unwrap_or(Duration::from_secs(if is_real { 4 } else { 1 }));
    if arguments.command.is_none() && !is_real && arguments.fault.is_none() && arguments.regressions.is_none() {
        return demo::run(seed..seed + seeds, injections, timeout).await;
    }
    let mut target = Target::new(arguments, timeout)?;
    match &arguments.command {
        None => {
            let link = target.link().await?.with_progress();
            let mut injection = link.injection().seed(seed).injections(injections);
            if let Some(path) =
                arguments.regressions.clone().or(is_real.then(|| "solar-tracker-regressions.json".into()))
            {
                injection = injection.regressions(path);
            }
            Ok(judged(&injection.run(link).await?))
        }
        Some(Command::Send { frames }) => send(Panel::open(target.link().await?).await?, frames).await,
        Some(Command::Day) => {
            let mut panel = Panel::open(target.link().await?).await?;
            let day = panel.follow_the_sun().await?;
            let report = panel.session.report(panel.failure.as_ref()).note(panel::summary(&day));
            Ok(Outcome::judged(report.figure(panel::error_chart(&day))).key("day", json!(day)))
        }
        Some(Command::Serve { port }) => {
            serve::run(target, *port, seed, arguments.output.json).await?;
            Ok(Outcome::done(""))
        }
    }
}

fn judged(run: &Run) -> Outcome {
    let input =
        run.failure.as_ref().map(|failure| failure.frames().iter().map(|frame| frame.text()).collect::<Value>());
    Outcome::judged(run.report()).key("injections", run.injections).key("smallest_input", input)
}

async fn send(mut panel: Panel, frames: &[String]) -> anyhow::Result<Outcome> {
    let (mut lines, mut answers) = (String::new(), Vec::new());
    for frame in frames {
        if panel.failure.is_some() {
            break;
        }
        let answer = panel.inject(spec::inputs().parse(frame.trim())).await?;
        lines += &match answer {
            Some(Answer { accepted: true, across, up, .. }) => format!("{frame}  {across:+} across, {up:+} up\n"),
            Some(_) => format!("{frame}  refused\n"),
            None => format!("{frame}  no answer that can be read\n"),
        };
        answers.push(
            answer.map(|answer| json!({ "accepted": answer.accepted, "across": answer.across, "up": answer.up })),
        );
    }
    let report = panel.session.report(panel.failure.as_ref());
    let text = format!("{lines}\n{report}");
    Ok(Outcome::judged(report).text(text).key("answers", answers))
}
