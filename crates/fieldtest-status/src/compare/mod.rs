//! Firmware against firmware: each metric's shift, with its confidence interval over devices.

mod boards;
mod reboots;
mod shift;

use std::collections::BTreeMap;

use fieldtest_core::figure::{self, Chart, Series, Span, Tone};
use fieldtest_core::stats::{quantile, sorted};
use fieldtest_core::text::suggest;
use fieldtest_core::{Better, Finding, Metric, Report, Verdict};

use crate::checks::Timeline;
use crate::{Error, Table};
use shift::{BLOCK, Design, Level, Levels, Measure, Shift};

/// The least loss of free heap that counts: more than one step of a heap in whole KiB, and than boots usually differ by.
const HEAP_RESOLUTION: f64 = 1_200.0;
/// With this many devices on each side, a shift too small to matter passes however the devices scatter.
const ENOUGH_DEVICES: usize = 3;
/// One board that is worse by this many times what matters is not explained by the others being as they were.
const FAR: f64 = 5.0;
const MOST_LISTED: usize = 5;

/// Compares a candidate firmware's readings with those of the last release.
///
/// Boards that are in both tables are paired with themselves, which cancels their offsets. A metric fails if it is
/// worse by enough to matter, and its 99% confidence interval excludes no change.
///
/// ```
/// use fieldtest_status::ndarray::Array2;
/// use fieldtest_status::{Comparison, Schema, Table, Verdict};
///
/// let readings = |ceiling: f64| Array2::from_shape_fn((60, 1), |(row, _)| ceiling - (row % 3) as f64 * 400.0);
/// let run = |ceiling| Table::new(vec![Schema::default().metric("free_heap")], readings(ceiling));
/// let (release, candidate) = (run(220_000.0)?, run(214_000.0)?);
///
/// assert_eq!(Comparison::default().judge(&release, &candidate)?.verdict(), Verdict::Fail);
/// Comparison::default().allow("free_heap", 8_000.0).judge(&release, &candidate)?.assert_pass();
/// # Ok::<(), fieldtest_status::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Comparison {
    allowances: BTreeMap<String, f64>,
    reboots: usize,
}

/// The devices of the baseline, or of the candidate.
type Side<'a> = Vec<(&'a str, Timeline<'a>)>;
/// Each device's values of one metric, in time order.
type Runs<'a> = BTreeMap<&'a str, Vec<f64>>;

impl Comparison {
    /// Accepts an intended cost: the metric may be worse by this much more, in its own unit.
    pub fn allow(mut self, metric: impl Into<String>, amount: f64) -> Self {
        self.allowances.insert(metric.into(), amount);
        self
    }

    /// Accepts this many reboots of each device, beyond what the baseline's rate explains.
    pub fn allow_reboots(self, reboots: usize) -> Self {
        Self { reboots, ..self }
    }

    /// Judges each metric of the baseline, as a check under its own name, and also `reboots` and hard `limits`.
    pub fn judge(&self, baseline: &Table, candidate: &Table) -> Result<Report, Error> {
        let names = || baseline.metrics().iter().map(|metric| &metric.name);
        for (name, amount) in &self.allowances {
            if !names().any(|known| known == name) {
                return Err(Error::Invalid(format!(
                    "the baseline has no metric `{name}` to allow for{}",
                    suggest(name, names())
                )));
            }
            if !(amount.is_finite() && *amount >= 0.0) {
                return Err(Error::Invalid(format!("the allowance for {name} must be zero or more, not {amount}")));
            }
        }
        let timelines = [baseline, candidate].map(|table| {
            table.device_ids().names().iter().map(String::as_str).zip(Timeline::of_each(table)).collect::<Vec<_>>()
        });
        let mut report = Report::new("the candidate against the baseline");
        report = boards::losses(boards::evidence(report, &timelines), &timelines);
        report = boards::limits(report, &timelines, candidate.schema());
        report = reboots::judge(report, &timelines, self.reboots);
        let mut rows = Vec::new();
        // A clock tells only how long ago each run began.
        for metric in baseline.metrics().iter().filter(|metric| !(metric.counter && metric.unit == "s")) {
            let [before, after] = timelines.each_ref().map(|timelines| runs(timelines, metric));
            report = self.judge_metric(report, metric, &before, &after, &mut rows);
        }
        let header =
            ["metric", "baseline", "shift", "99% interval", "matters from", "compared", "verdict"].map(String::from);
        report.figures.insert(0, figure::Table { title: "Shifts".to_owned(), header: header.into(), rows }.into());
        Ok(report)
    }

    fn judge_metric(
        &self,
        mut report: Report,
        metric: &Metric,
        before: &Runs<'_>,
        after: &Runs<'_>,
        rows: &mut Vec<Vec<String>>,
    ) -> Report {
        let measures =
            if metric.name == "free_heap" { &[Measure::Ceiling, Measure::Mean][..] } else { &[Measure::Mean] };
        let mut charted = false;
        for &measure in measures {
            let [before_levels, after_levels] = [before, after].map(|runs| Level::of_each(runs, measure));
            let Some(shift) = Shift::between(&before_levels, &after_levels) else {
                let lacking = if before_levels.is_empty() { "baseline" } else { "candidate" };
                let message = format!(
                    "the {lacking} has too few readings of {}: it takes {} from a device",
                    metric.name,
                    2 * BLOCK
                );
                return if metric.surroundings || before_levels.is_empty() {
                    report.skipped(&metric.name, message)
                } else {
                    report.with(Finding::inconclusive(&metric.name, message))
                };
            };
            let mut names = std::iter::once(&metric.name).chain(&metric.follows);
            let allowed = names.find_map(|name| self.allowances.get(name)).copied().unwrap_or(0.0);
            let outcome = Outcome::of(metric, measure, shift, allowed);
            rows.push(outcome.row());
            if shift.design.is_paired() && !metric.surroundings {
                report = outcome.judge_apart(report, &before_levels, after_levels, rows);
            }
            report = match (metric.surroundings, outcome.verdict) {
                (true, Verdict::Pass) => report,
                (true, _) => {
                    report.note(format!("{}; that is the surroundings, not the firmware", outcome.statement()))
                }
                (false, Verdict::Pass) => report.with(outcome.finding()),
                (false, _) if std::mem::replace(&mut charted, true) => report.with(outcome.finding()),
                (false, verdict) => report.with(outcome.finding()).figure(chart(metric, before, after, verdict)),
            };
        }
        report
    }
}

/// The first few device ids.
fn listed<'a>(ids: impl IntoIterator<Item = &'a str>) -> String {
    let ids = Vec::from_iter(ids.into_iter().map(|id| if id.is_empty() { "the unnamed device" } else { id }));
    match ids.split_at_checked(MOST_LISTED) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => ids.join(", "),
    }
}

/// The values that are present; of a counter, its rises from reading to reading.
fn runs<'a>(timelines: &[(&'a str, Timeline<'_>)], metric: &Metric) -> Runs<'a> {
    let run = |timeline: &Timeline<'_>| {
        let values: Vec<f64> = timeline.get(&metric.name)?.1.iter().copied().filter(|value| !value.is_nan()).collect();
        let rises = || values.windows(2).map(|pair| pair[1] - pair[0]).filter(|&rise| rise >= 0.0).collect();
        Some(if metric.counter { rises() } else { values })
    };
    timelines.iter().filter_map(|(id, timeline)| Some((*id, run(timeline)?))).collect()
}

/// One measure of one metric, judged.
struct Outcome<'a> {
    metric: &'a Metric,
    measure: Measure,
    shift: Shift,
    allowed: f64,
    /// The worsening from which it matters, the allowance included.
    threshold: f64,
    verdict: Verdict,
}

impl<'a> Outcome<'a> {
    fn of(metric: &'a Metric, measure: Measure, shift: Shift, allowed: f64) -> Self {
        let matters = match (measure, shift.design) {
            (Measure::Ceiling, _) => HEAP_RESOLUTION,
            _ if metric.counter => (0.25 * shift.baseline).max(0.5 / BLOCK as f64),
            // Two runs of one board are at different hours, which their own intervals know nothing of.
            (_, Design::Runs { .. }) => metric.least_change(shift.baseline).max(shift.noise),
            _ => metric.least_change(shift.baseline),
        };
        let matters = if metric.name == "free_heap" { matters.max(HEAP_RESOLUTION) } else { matters };
        let worse = match metric.better {
            Some(Better::Higher) => -shift.estimate,
            Some(Better::Lower) => shift.estimate,
            None => shift.estimate.abs(),
        } - allowed;
        let verdict = match shift.design {
            // One board against another: their own offsets may explain a middling shift.
            Design::Runs { same_boards: false, .. } if worse > matters && worse <= 3.0 * matters => {
                Verdict::Inconclusive
            }
            _ if worse > matters && worse > shift.half_width => Verdict::Fail,
            _ if worse > matters => Verdict::Inconclusive,
            design if design.devices() >= ENOUGH_DEVICES || worse + shift.half_width <= 3.0 * matters => Verdict::Pass,
            _ => Verdict::Inconclusive,
        };
        Self { metric, measure, shift, allowed, threshold: matters + allowed, verdict }
    }

    /// Judges what pairing hides: a board far worse than its own run, and the boards that the baseline lacks.
    fn judge_apart(
        &self,
        mut report: Report,
        before: &Levels<'_>,
        mut after: Levels<'_>,
        rows: &mut Vec<Vec<String>>,
    ) -> Report {
        let of = |shift| Outcome::of(self.metric, self.measure, shift, self.allowed);
        let own_shifts =
            after.iter().filter_map(|(id, level)| Some((*id, of(Shift::of_board(*before.get(id)?, *level)?))));
        let is_far = |own: &Outcome<'_>| own.verdict == Verdict::Fail && own.shift.estimate.abs() > FAR * own.threshold;
        let far = Vec::from_iter(own_shifts.filter(|(_, own)| self.verdict == Verdict::Pass && is_far(own)));
        if let Some((_, first)) = far.first() {
            let message = format!("on {} alone, {}", listed(far.iter().map(|(id, _)| *id)), first.statement());
            report = report.with(Finding::inconclusive(&self.metric.name, message));
        }
        after.retain(|id, _| !before.contains_key(id));
        let Some(strangers) = Shift::between(before, &after).map(of) else { return report };
        let message = format!("on {}, which the baseline lacks, {}", listed(after.into_keys()), strangers.statement());
        rows.push(strangers.row());
        match strangers.verdict {
            Verdict::Pass => report,
            Verdict::Inconclusive => report.note(message),
            Verdict::Fail => report.with(Finding::fail(&self.metric.name, message)),
        }
    }

    fn subject(&self) -> String {
        match self.measure {
            Measure::Ceiling => format!("{} at its ceiling", self.metric.name),
            Measure::Mean if self.metric.counter => format!("{}'s rise a reading", self.metric.name),
            Measure::Mean => format!("mean {}", self.metric.name),
        }
    }

    fn signed(&self, value: f64) -> String {
        format!("{}{}", if value > 0.0 { "+" } else { "" }, self.metric.show(value))
    }

    fn interval(&self) -> String {
        let Shift { estimate, half_width, .. } = self.shift;
        format!("{} to {}", self.signed(estimate - half_width), self.signed(estimate + half_width))
    }

    fn statement(&self) -> String {
        let Shift { estimate, baseline, design, .. } = self.shift;
        let (from, interval) = (self.metric.show(baseline), self.interval());
        format!(
            "{} shifts by {} from {from} (99% interval {interval}; {design})",
            self.subject(),
            self.signed(estimate)
        )
    }

    fn finding(&self) -> Finding {
        let allowance =
            (self.allowed > 0.0).then(|| format!(", with the {} that is allowed", self.metric.show(self.allowed)));
        let matters =
            format!("a change matters from {}{}", self.metric.show(self.threshold), allowance.unwrap_or_default());
        let detail = match self.verdict {
            Verdict::Pass => None,
            Verdict::Inconclusive => {
                Some(format!("{matters}; to tell, run both firmwares on the same boards, on more boards or for longer"))
            }
            Verdict::Fail => Some(matters),
        };
        Finding::new(self.verdict, &self.metric.name, self.statement()).details(detail)
    }

    fn row(&self) -> Vec<String> {
        let verdict = if self.metric.surroundings { "surroundings".to_owned() } else { self.verdict.to_string() };
        let [baseline, threshold] = [self.shift.baseline, self.threshold].map(|value| self.metric.show(value));
        let shift = self.signed(self.shift.estimate);
        vec![self.subject(), baseline, shift, self.interval(), threshold, self.shift.design.to_string(), verdict]
    }
}

/// The first few of the candidate's runs, over the range of the baseline's readings.
fn chart(metric: &Metric, before: &Runs<'_>, after: &Runs<'_>, verdict: Verdict) -> Chart {
    let all = sorted(before.values().flatten().copied());
    let band =
        Span { label: "baseline".to_owned(), from: quantile(&all, 0.05), to: quantile(&all, 0.95), tone: Tone::Good };
    let series = |(id, values): (&&str, &Vec<f64>)| Series {
        name: format!("candidate {id}"),
        points: values.iter().enumerate().map(|(row, &value)| (row as f64 + 1.0, value)).collect(),
        tone: verdict.into(),
    };
    Chart {
        title: metric.name.clone(),
        x_label: "reading".to_owned(),
        y_label: metric.label(),
        series: after.iter().take(6).map(series).collect(),
        bands: vec![band],
    }
}
