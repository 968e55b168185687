//! The result of an online test, and its saved form.

use std::path::Path;
use std::time::Duration;

use fieldtest_core::text::{self, MAX_FILE_BYTES, number};
use serde::{Deserialize, Serialize};

use super::{Stamped, Trace};
use crate::action::sequence;
use crate::{Event, Located, Report, Result, Verdict};

/// The version of the saved form.
const VERSION: u32 = 1;

/// How many of a trace's last events a report lists.
const LISTED: usize = 40;

/// What an online test did and found.
#[derive(Debug, Clone)]
#[must_use = "a run fails nothing until its verdict is read: call `assert_pass`"]
#[non_exhaustive]
pub struct Run {
    /// The inputs and observations made up to the verdict, shrinking aside.
    pub steps: usize,
    /// How many of those steps were inputs.
    pub inputs: usize,
    /// How often the system was reset, the first time included.
    pub resets: usize,
    /// The seed, unless the trace was a recorded one.
    pub seed: Option<u64>,
    /// The events since the last reset; after a failure, the shortest failing trace found.
    pub trace: Trace,
    /// The model's unit of time, if it is timed.
    pub(crate) unit: Option<Duration>,
    /// The drawn edges that were taken up to the verdict.
    pub(crate) covered: Vec<usize>,
    pub(crate) outcome: Report,
}

impl Run {
    /// Pass, fail or inconclusive.
    pub fn verdict(&self) -> Verdict {
        self.outcome.verdict()
    }

    /// The trace without its times.
    pub fn events(&self) -> Vec<Event> {
        self.trace.iter().map(|stamped| stamped.event.clone()).collect()
    }

    /// The trace as a monitor reads it: `?coin`, or for a timed model `6.5:coin` with a last wait as `9:end`.
    pub fn trace_items(&self) -> Vec<String> {
        let items = self.trace.iter().enumerate().filter_map(|(index, Stamped { event, to, .. })| {
            let Some(unit) = self.unit else { return Some(event.to_string()) };
            let time = crate::timed::in_units(*to, unit);
            match event {
                Event::Input(action) | Event::Output(action) if *action == "end" => Some(format!("{time}:end()")),
                Event::Input(action) | Event::Output(action) => Some(format!("{time}:{action}")),
                Event::Quiescence => (index + 1 == self.trace.len()).then(|| format!("{time}:end")),
            }
        });
        items.collect()
    }

    /// The verdict with its reason, the trace and the figures.
    pub fn report(&self) -> Report {
        let mut report = self.outcome.clone();
        report.seed = self.seed;
        let [steps, inputs, resets] = [self.steps, self.inputs, self.resets].map(|count| number(count as f64));
        report.notes.insert(0, format!("steps: {steps}, of them inputs: {inputs}; resets: {resets}"));
        let verdict = self.verdict();
        if verdict == Verdict::Pass || self.trace.is_empty() {
            return report;
        }
        if let Some(finding) = report.findings.iter_mut().find(|finding| finding.verdict == verdict) {
            let items = self.trace_items();
            let skipped = items.len().saturating_sub(LISTED);
            finding.details.extend((skipped > 0).then(|| format!("({} earlier steps)", number(skipped as f64))));
            let line = |(index, item): (usize, &String)| format!("{:>3}. {item}", index + 1);
            finding.details.extend(items.iter().enumerate().skip(skipped).map(line));
        }
        if self.unit.is_none() {
            report.figures.insert(0, sequence(&self.events(), verdict == Verdict::Fail).into());
        }
        report
    }

    /// Panics with the reason, the trace and the seed unless the verdict is a pass.
    #[track_caller]
    pub fn assert_pass(&self) {
        self.report().assert_pass();
    }

    /// The run in the form that a tester replays.
    pub fn saved(&self) -> SavedRun {
        SavedRun { seed: self.seed.unwrap_or_default(), trace: self.trace.to_vec(), covered: self.covered.clone() }
    }

    /// Writes the run to a file that [`SavedRun::load`] opens.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        crate::formats::write(path.as_ref(), &self.saved().to_json())
    }
}

impl From<Run> for Report {
    fn from(run: Run) -> Self {
        run.report()
    }
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.report().fmt(f)
    }
}

/// A trace to be brought about again, as a regression test.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SavedRun {
    /// The seed of the run that found it.
    pub seed: u64,
    /// Its events.
    pub trace: Vec<Stamped>,
    /// The [edges](crate::Step::edge) of the model that the whole run took, resets and all.
    pub covered: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: u32,
    #[serde(default)]
    seed: u64,
    trace: Vec<Event>,
    /// Each event's `from` and `to`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    nanoseconds: Vec<(u64, u64)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    covered: Vec<usize>,
}

impl SavedRun {
    /// Opens a file that [`Run::save`] wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::parse(&text::read(&path, MAX_FILE_BYTES)?).map_err(|error| error.in_file(path))?)
    }

    /// Reads the text of such a file.
    pub fn from_json(json: &str) -> Result<Self> {
        Ok(Self::parse(json)?)
    }

    fn parse(json: &str) -> Result<Self, Located> {
        let File { seed, trace, nanoseconds, covered, .. } = crate::stored::from_json(json, "a saved run", VERSION)?;
        if !nanoseconds.is_empty() && nanoseconds.len() != trace.len() {
            return Err(Located::new(format_args!("there are {} events but {} times", trace.len(), nanoseconds.len())));
        }
        let times = nanoseconds.into_iter().chain(std::iter::repeat((0, 0)));
        let stamp =
            |(event, (from, to))| Stamped { event, from: Duration::from_nanos(from), to: Duration::from_nanos(to) };
        Ok(Self { seed, trace: trace.into_iter().zip(times).map(stamp).collect(), covered })
    }

    /// The text that [`from_json`](Self::from_json) reads.
    pub fn to_json(&self) -> String {
        let timed = self.trace.iter().any(|stamped| !stamped.to.is_zero());
        let nanoseconds = |time: Duration| u64::try_from(time.as_nanos()).unwrap_or(u64::MAX);
        let times =
            self.trace.iter().filter(|_| timed).map(|stamped| (nanoseconds(stamped.from), nanoseconds(stamped.to)));
        let trace = self.trace.iter().map(|stamped| stamped.event.clone()).collect();
        format!(
            "{:#}\n",
            serde_json::json!(File {
                version: VERSION,
                seed: self.seed,
                trace,
                nanoseconds: times.collect(),
                covered: self.covered.clone()
            })
        )
    }
}
