//! The page: sliders, a random mode, the panel, live checks and coverage.

use std::collections::VecDeque;

use anyhow::anyhow;
use fieldtest_example_common::web::{Request, Response, Server};
use fieldtest_mbt::inject::{Cases, Coverage, Frame, sequences};
use fieldtest_mbt::proptest::strategy::BoxedStrategy;
use fieldtest_sim::tracker::Fault;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::panel::{Panel, error_chart, summary};
use crate::{Target, demo, spec};

/// The exchanges that the page lists.
const LOG: usize = 8;

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "lowercase", deny_unknown_fields)]
enum Command {
    Inject { frame: String },
    Random {},
    Reset { fault: Option<String> },
    Day {},
}

struct Dashboard {
    target: Target,
    panel: Panel,
    cases: Cases<BoxedStrategy<Vec<Frame>>>,
    queued: VecDeque<Frame>,
    /// The seeded faults that the checks catch, which no session changes.
    seeded: Coverage,
}

pub(crate) async fn run(mut target: Target, port: u16, seed: u64, json: bool) -> anyhow::Result<()> {
    let server = Server::bind(port).await?;
    let inputs = spec::inputs();
    let dashboard = Mutex::new(Dashboard {
        panel: Panel::open(target.link().await?).await?,
        target,
        cases: Cases::new(sequences(&inputs, inputs.any()), seed),
        queued: VecDeque::new(),
        seeded: demo::coverage_of(spec::injection, seed..seed + 1).await?,
    });
    let ready = format!("Open {} and end with Ctrl-C.", server.url());
    if json {
        eprintln!("{ready}")
    } else {
        println!("{ready}")
    }
    let answer = async |request: Request| {
        Ok(match request.route() {
            ("GET", "/") => Response::file("index.html", include_str!("../web/index.html")),
            ("GET", "/page.css") => Response::file("page.css", include_str!("../web/page.css")),
            ("GET", "/page.js") => Response::file("page.js", include_str!("../web/page.js")),
            ("GET", "/state") => Response::json(&dashboard.lock().await.state()),
            ("POST", "/command") => Response::json(&dashboard.lock().await.obey(request.json()?).await?),
            _ => Response::not_found(),
        })
    };
    server.serve(answer).await
}

impl Dashboard {
    async fn obey(&mut self, command: Command) -> anyhow::Result<Value> {
        let mut day = Value::Null;
        match command {
            Command::Inject { frame } => drop(self.panel.inject(spec::inputs().parse(frame.trim())).await?),
            Command::Random {} => {
                let frame = self.next_random()?;
                self.panel.inject(frame).await?;
            }
            Command::Reset { fault } => {
                self.target.fault = fault.map(|name| name.parse()).transpose().map_err(|error| anyhow!("{error}"))?;
                self.panel = Panel::open(self.target.link().await?).await?;
            }
            Command::Day {} => {
                let moments = self.panel.follow_the_sun().await?;
                let chart = fieldtest_report::svg(&error_chart(&moments).into());
                day = json!({ "moments": moments, "chart": chart, "summary": summary(&moments) });
            }
        }
        let mut state = self.state();
        state["day"] = day;
        Ok(state)
    }

    fn next_random(&mut self) -> anyhow::Result<Frame> {
        loop {
            match self.queued.pop_front() {
                Some(frame) => return Ok(frame),
                None => self.queued = self.cases.draw()?.into(),
            }
        }
    }

    fn state(&self) -> Value {
        let Panel { session, steps, failure } = &self.panel;
        let mut tried = Coverage::default();
        tried.tried(&session.regions());
        let coverage = tried.classes().into_iter().zip(self.seeded.classes()).map(|(live, seeded)| {
            json!({
                "class": live.class,
                "regions": [live.regions_tried, live.regions],
                "faults": [seeded.faults_caught, seeded.faults],
            })
        });
        let log =
            session.exchanges().iter().rev().take(LOG).map(|exchange| json!([exchange.frame.text(), exchange.answer]));
        let faults = Fault::ALL.iter().filter(|_| self.target.is_simulated());
        let bearing = self.panel.bearing();
        json!({
            "device": self.target.name(),
            "fault": self.target.fault.map(Fault::name),
            "faults": faults.map(|fault| json!({ "name": fault.name(), "class": fault.class() })).collect::<Value>(),
            "values": session.exchanges().last().and_then(|exchange| exchange.frame.values()),
            "panel": [bearing.azimuth, bearing.elevation],
            "steps": [steps.0, steps.1],
            "move": self.panel.last_answer().map(|answer| [answer.across, answer.up, answer.switch]),
            "injections": session.injections(),
            "unanswered": session.unanswered(),
            "failure": failure.as_ref().map(ToString::to_string),
            "checks": session.checks(),
            "coverage": coverage.collect::<Value>(),
            "log": log.collect::<Value>(),
        })
    }
}
