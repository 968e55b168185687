//! The one run that the page shows. Its messages are kept, to be judged again as the model changes.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use fieldtest_core::Verdict;
use fieldtest_interop::edit::Outline;
use fieldtest_interop::{Outcome, Trace, suggest};
use fieldtest_sim::services::Fault;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::folder::Folder;
use crate::live::{LiveRun, Target};
use crate::story::Story;
use crate::view::{Source, is_in};

/// What any of the requests about a run may say.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Order {
    id: u64,
    file: String,
    text: String,
    simulation: Option<String>,
    fault: Option<String>,
    trace: String,
    message: usize,
    format: String,
}

#[derive(Default)]
pub(crate) struct Runs {
    id: u64,
    source: Option<Source>,
    live: Option<LiveRun>,
    /// As it was recorded, for judging.
    trace: Trace,
    /// With credentials masked and parties named as the model does, for showing.
    shown: Trace,
    outcome: Option<Outcome>,
}

impl Runs {
    pub(crate) fn obey(&mut self, folder: &Folder, verb: &str, order: Order) -> anyhow::Result<Value> {
        let source = Source { file: order.file, text: order.text };
        let is_current = order.id == self.id || ["start", "open"].contains(&verb);
        ensure!(is_current, "another run has taken this one's place, perhaps on another page");
        match verb {
            "start" => {
                let fault =
                    order.fault.map(|name| Fault::named(&name).with_context(|| format!("no fault is called {name}")));
                let target =
                    if order.simulation.is_some() { Target::Simulated(fault.transpose()?) } else { Target::Real };
                // An earlier run has to give up its addresses first.
                self.live = None;
                let live = LiveRun::start(target, folder.loader(), |loader| source.load(folder, loader))?;
                *self = Self { id: self.id + 1, source: Some(source), live: Some(live), ..Self::default() };
                self.progress(folder)
            }
            "progress" => self.progress(folder),
            "stop" => Ok(json!(self.live.as_ref().map(LiveRun::stop))),
            "open" => {
                *self = Self { id: self.id + 1, trace: Trace::load(folder.resolve(&order.trace)?)?, ..Self::default() };
                self.judge(folder, source, "")
            }
            "judge" => self.judge(folder, source, "Judged again after your edit: "),
            "parts" => {
                Ok(json!(suggest::parts(self.shown.events.get(order.message).context("there is no such message")?)))
            }
            "model" => {
                let known = Outline::new(&source.text).map(|outline| outline.definition.components).unwrap_or_default();
                Ok(json!({ "text": suggest::model(&self.shown, &known)?.to_toml()? }))
            }
            "export" => self.export(&order.format),
            _ => bail!("a run cannot be told to {verb}"),
        }
    }

    fn progress(&mut self, folder: &Folder) -> anyhow::Result<Value> {
        if let Some(mut ended) = self.live.take_if(|live| live.has_ended()) {
            let outcome = ended.outcome()?;
            self.shown = outcome.trace();
            (self.trace, self.outcome) = (self.shown.clone(), Some(outcome));
        }
        self.live.as_ref().map_or_else(|| self.tell(folder, ""), |live| Ok(live.tell(self.id)))
    }

    fn judge(&mut self, folder: &Folder, source: Source, preface: &str) -> anyhow::Result<Value> {
        self.outcome = source.load(folder, &folder.loader()).ok().map(|model| model.replay(self.trace.clone()));
        self.shown = self.outcome.as_ref().map_or_else(|| self.trace.masked(), Outcome::trace);
        self.source = Some(source);
        self.tell(folder, preface)
    }

    fn tell(&self, folder: &Folder, preface: &str) -> anyhow::Result<Value> {
        let unjudged =
            Story { model: None, events: &self.shown.events, roles: &[], steps: &[], conversation: 0, focus: 0 };
        let Some((outcome, source)) = self.outcome.as_ref().zip(self.source.as_ref()) else {
            return Ok(
                unjudged.tell(self.id, "These messages are judged as soon as the model has no problems.".to_owned())
            );
        };
        let (diagnosis, roles, steps) = (outcome.diagnoses().first(), Vec::from_iter(outcome.roles()), outcome.steps());
        let conversation = diagnosis.map_or(0, |diagnosis| diagnosis.conversation);
        let last_taken =
            steps.iter().filter(|step| step.conversation == conversation).filter_map(|s| s.event).next_back();
        let focus = diagnosis.and_then(|diagnosis| diagnosis.event).or(last_taken).unwrap_or(0);
        let story = Story { model: Some(outcome.model()), roles: &roles, steps, conversation, focus, ..unjudged };
        let reason = outcome.report().findings.into_iter().next().map(|finding| finding.message).unwrap_or_default();
        let mut told = story.tell(self.id, format!("{preface}{reason}"));
        told["verdict"] = json!(outcome.verdict());
        if let Some(diagnosis) = diagnosis.filter(|_| outcome.verdict() != Verdict::Pass) {
            let (outline, path) = (Outline::new(&source.text)?, folder.resolve(&source.file)?);
            told["failure"] = json!(diagnosis);
            for (index, check) in diagnosis.checks.iter().enumerate() {
                let place = check.location.as_ref().filter(|place| is_in(place, &path));
                told["failure"]["checks"][index]["part"] = json!(place.and_then(|place| outline.part_at(place)));
            }
        }
        Ok(told)
    }

    fn export(&self, format: &str) -> anyhow::Result<Value> {
        let (outcome, source) = self.outcome.as_ref().zip(self.source.as_ref()).context("there is no verdict yet")?;
        let (ending, text) = match format {
            "html" => ("report.html", fieldtest_report::html(&outcome.report())),
            "junit" => ("junit.xml", fieldtest_report::junit(&outcome.report())?),
            "trace" => ("jsonl", self.shown.to_jsonl()),
            _ => bail!("a run cannot be exported as {format}"),
        };
        let stem = Path::new(&source.file).file_stem().unwrap_or_default().to_string_lossy();
        Ok(json!({ "name": format!("{stem}.{ending}"), "text": text }))
    }
}
