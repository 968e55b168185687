//! Turns a device's readings into a report.

use std::ops::Range;

use fieldtest_core::{Finding, Metric, Report, Verdict};
use ndarray::ArrayView2;

use super::assess::{Assessment, Assessor, DISTANCE_LIMIT};
use super::baseline::{Band, Baseline, ENOUGH_READINGS};
use super::summary::{MIN_READINGS, MIN_VALUES, Summary, tally};
use super::window::sort_by_time;
use super::wording::MetricResult;
use super::{HealthError, HealthModel, Label, Window};

/// The name of the check that judges all metrics together.
const LIKENESS: &str = "likeness";

/// A window this many times further out than the limit is never put down to chance.
const GROSS: f64 = 3.0;

/// A device's readings in time order, with a column for each of the model's metrics.
struct Readings {
    columns: Vec<Vec<f64>>,
    times: Option<Vec<f64>>,
    clusters: Vec<Option<u16>>,
}

impl HealthModel {
    /// Judges one device's readings against the healthy fleet. [`judge_window`](Self::judge_window) takes more.
    pub fn judge(
        &self,
        metrics: impl IntoIterator<Item = impl Into<Metric>>,
        values: ArrayView2<'_, f64>,
    ) -> Result<Report, HealthError> {
        self.judge_window(&Window::new(metrics, values))
    }

    /// Judges one device's readings against its firmware line or, if that is unknown, the nearest good cluster.
    ///
    /// Readings for several windows are judged a window at a time. Each metric is a check under its own name, and
    /// `likeness` judges them together.
    pub fn judge_window(&self, window: &Window<'_>) -> Result<Report, HealthError> {
        let readings = self.readings_of(window)?;
        let assessor = self.assessor(window)?;
        let candidates = self.candidates(window.like.as_deref(), &window.firmware)?;
        let title =
            if window.device.is_empty() { "the device".to_owned() } else { format!("device {}", window.device) };
        let report = Report::new(title);
        let (rows, wanted) = (readings.clusters.len(), self.learned.window);

        let mut report = if self.is_paper() {
            self.judge_as_the_paper(report, &readings)
        } else if rows < MIN_READINGS {
            let message =
                format!("{rows} readings are too few to judge: it takes {MIN_READINGS}, and {wanted} are better");
            report.with(Finding::inconclusive(LIKENESS, message))
        } else {
            let report = self.judge_by_bands(report, &readings, &assessor, candidates);
            self.with_kinship(report, window, &readings, &assessor)
        };
        if !window.device.is_empty() {
            report
                .findings
                .iter_mut()
                .for_each(|finding| finding.message.insert_str(0, &format!("{}: ", report.title)));
        }
        Ok(report)
    }

    /// The baselines that a device may be judged against.
    pub(super) fn candidates(&self, like: Option<&str>, announced: &str) -> Result<&[Baseline], HealthError> {
        let lines = &self.baselines.lines;
        match (lines.get(like.unwrap_or(announced)), like) {
            (Some(line), _) => Ok(std::slice::from_ref(line)),
            (None, Some(like)) => Err(HealthError::unknown("healthy firmware", like, "the model", lines.keys())),
            (None, None) => Ok(&self.baselines.clusters),
        }
    }

    fn assessor(&self, window: &Window<'_>) -> Result<Assessor<'_>, HealthError> {
        let metrics = self.metrics();
        let mut allowances = vec![0.0; metrics.len()];
        for (name, amount) in &window.allowances {
            let unknown =
                || HealthError::unknown("metric", name, "the model", metrics.iter().map(|metric| &metric.name));
            metrics.iter().find(|metric| metric.name == *name).ok_or_else(unknown)?;
            let sound = amount.is_finite() && *amount >= 0.0;
            HealthError::ensure(sound, || format!("the allowance for {name} must be zero or more, not {amount}"))?;
            for (metric, allowance) in metrics.iter().zip(&mut allowances) {
                if metric.name == *name || metric.follows.as_ref() == Some(name) {
                    *allowance = amount.max(*allowance);
                }
            }
        }
        Ok(Assessor { metrics, allowances, trained_length: self.learned.window })
    }

    fn readings_of(&self, window: &Window<'_>) -> Result<Readings, HealthError> {
        let columns = if self.is_paper() { self.every_column(window)? } else { window.columns(self.metrics())? };
        let mut rows: Vec<usize> = (0..window.values.nrows()).collect();
        sort_by_time(&mut rows, window.times);
        let place = |&row: &usize| self.labelling_cluster(|metric| window.value(row, columns[metric]));
        Ok(Readings {
            clusters: rows.iter().map(|row| place(row).map(|cluster| cluster as u16)).collect(),
            columns: columns
                .iter()
                .map(|&column| rows.iter().map(|&row| window.value(row, column)).collect())
                .collect(),
            times: window.times.map(|times| rows.iter().map(|&row| times[row]).collect()),
        })
    }

    fn summaries(&self, readings: &Readings, rows: Range<usize>) -> Vec<Option<Summary>> {
        let timed = self.learned.timed;
        let times = readings.times.as_ref().filter(|_| timed).map(|times| &times[rows.clone()]);
        let summary = |(metric, column): (&Metric, &Vec<f64>)| {
            let comparable = !metric.counter || times.is_some() == timed;
            comparable.then(|| Summary::of(metric, &column[rows.clone()], times)).flatten()
        };
        self.metrics().iter().zip(&readings.columns).map(summary).collect()
    }

    /// A failure if most of these readings are nearest to clusters that are labelled bad.
    fn in_bad_clusters(&self, clusters: &[Option<u16>]) -> Option<Finding> {
        let counts = tally(clusters.iter().copied(), self.clusters().len());
        let bad = || (0..counts.len()).filter(|&cluster| self.clusters()[cluster].label() == Label::Bad);
        let (in_bad, all) = (bad().map(|cluster| counts[cluster]).sum::<usize>(), counts.iter().sum::<usize>());
        let worst = bad().max_by_key(|&cluster| counts[cluster]).filter(|_| 2 * in_bad > all)?;
        let message = format!("{in_bad} of {all} readings are in clusters labelled bad, most in cluster {worst}");
        Some(Finding::fail(LIKENESS, message).details([format!("its centre: {}", self.describe(worst))]))
    }

    fn judge_as_the_paper(&self, report: Report, readings: &Readings) -> Report {
        let finding = match readings.clusters.iter().flatten().count() {
            0 => Finding::inconclusive(LIKENESS, "there are no readings"),
            count => self.in_bad_clusters(&readings.clusters).unwrap_or_else(|| {
                Finding::pass(LIKENESS, format!("at least half of {count} readings are nearest to a good centroid"))
            }),
        };
        report.with(finding).note("paper mode only asks which centroid is nearest, and can call a dead device healthy")
    }

    fn judge_by_bands(
        &self,
        report: Report,
        readings: &Readings,
        assessor: &Assessor<'_>,
        candidates: &[Baseline],
    ) -> Report {
        let rows = readings.clusters.len();
        let count = (rows / self.learned.window).max(1);
        let parts = || (0..count).map(|part| part * rows / count..(part + 1) * rows / count);
        let labelled_bad = parts().find_map(|part| self.in_bad_clusters(&readings.clusters[part]));
        let mut assessments: Vec<_> =
            parts().filter_map(|part| assessor.best(candidates, &self.summaries(readings, part))).collect();
        let mut report = self.excuse_chance(report, &mut assessments);

        let worst = assessments.iter().max_by(|a, b| a.verdict.cmp(&b.verdict).then(a.distance.total_cmp(&b.distance)));
        let Some(worst) = worst else {
            let message =
                format!("the model has no healthy baseline: train it on {ENOUGH_READINGS} good readings at least");
            return report.with(labelled_bad.unwrap_or_else(|| Finding::inconclusive(LIKENESS, message)));
        };
        for index in 0..self.metrics().len() {
            report = self.with_metric(report, index, readings, &assessments, worst.baseline);
        }
        let likeness = labelled_bad.unwrap_or_else(|| likeness(worst, rows, &report));
        let Baseline { name, devices, .. } = worst.baseline;
        report
            .with(likeness)
            .note(format!("baseline: {name}, from {devices} device{}", if *devices == 1 { "" } else { "s" }))
    }

    /// Over hundreds of windows, the stated false-alarm rate is bound to show. Drops that many, if none is far out.
    fn excuse_chance(&self, report: Report, assessments: &mut Vec<Assessment<'_>>) -> Report {
        let all = assessments.len();
        let suspect = || assessments.iter().filter(|assessment| assessment.verdict != Verdict::Pass);
        let count = suspect().count();
        let expected = self.learned.false_alarm_rate * all as f64;
        if count == 0 || count as f64 > expected || suspect().any(|assessment| assessment.distance > GROSS) {
            return report;
        }
        assessments.retain(|assessment| assessment.verdict == Verdict::Pass);
        report.note(format!("{count} of {all} windows did not pass, which is within the model's false-alarm rate"))
    }

    fn with_metric(
        &self,
        report: Report,
        index: usize,
        readings: &Readings,
        all: &[Assessment<'_>],
        baseline: &Baseline,
    ) -> Report {
        let (metric, values) = (&self.metrics()[index], &readings.columns[index]);
        let standings = all.iter().filter_map(|one| Some((one.standings[index]?, one.baseline.bands[index].as_ref()?)));
        let worst = standings.max_by(|(a, _), (b, _)| a.verdict.cmp(&b.verdict).then(a.reach.total_cmp(&b.reach)));
        let (present, rows) = (values.iter().filter(|value| !value.is_nan()).count(), values.len());
        let is_short = |band: &Band| present < MIN_VALUES || (present as f64) < band.presence * rows as f64 / 2.0;

        let report = match worst {
            Some((standing, band)) if standing.verdict == Verdict::Fail || !(band.required && is_short(band)) => {
                let result = MetricResult { metric, standing, band, values, timed: self.learned.timed };
                result.add_to(report, readings.times.as_deref())
            }
            _ => match &baseline.bands[index] {
                // A counter with values but no rate only lacks times, which is no fault of the device's.
                Some(band) if band.required && (is_short(band) || !metric.counter) => {
                    let message = format!(
                        "{} is in {present} of {rows} readings, too few to judge; the healthy devices send it",
                        metric.name
                    );
                    return report.with(Finding::inconclusive(&metric.name, message));
                }
                _ if present < MIN_VALUES => return report.skipped(&metric.name, "the device does not send it"),
                Some(_) if metric.counter => return report.skipped(&metric.name, "its rate needs the readings' times"),
                _ => return report.skipped(&metric.name, format!("{} has no band for it", baseline.name)),
            },
        };
        match rows - present {
            0 => report,
            missing => {
                let note = format!("{}: {} is missing in {missing} of {rows} readings", report.title, metric.name);
                report.note(note)
            }
        }
    }

    /// Says which known firmware the device behaves most like, and whether its own is unknown.
    fn with_kinship(
        &self,
        report: Report,
        window: &Window<'_>,
        readings: &Readings,
        assessor: &Assessor<'_>,
    ) -> Report {
        let lines = &self.baselines.lines;
        let whole = self.summaries(readings, 0..readings.clusters.len());
        let expected = window.like.as_ref().unwrap_or(&window.firmware);
        let ranked = lines.iter().map(|(name, line)| (assessor.remoteness(line, &whole), name != expected, name));
        let Some((_, _, nearest)) = ranked.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))) else {
            return report;
        };
        let kinship = format!("{} behaves most like firmware {nearest}", report.title);
        if expected.is_empty() || lines.contains_key(expected) {
            return report.note(kinship);
        }
        report
            .note(format!("{kinship}; the model has no healthy line `{expected}`, so the most similar is its baseline"))
    }
}

/// The finding on all metrics together, once each has been judged alone.
fn likeness(worst: &Assessment<'_>, rows: usize, so_far: &Report) -> Finding {
    let (name, distance) = (&worst.baseline.name, worst.distance);
    let measured = format!("at a distance of {distance:.2}, where the limit is {DISTANCE_LIMIT}");
    match so_far.verdict() {
        _ if so_far.findings.is_empty() => {
            Finding::inconclusive(LIKENESS, "it sends none of the model's metrics that describe a device itself")
        }
        _ if distance > DISTANCE_LIMIT => {
            Finding::fail(LIKENESS, format!("its {rows} readings are unlike the healthy devices of {name}, {measured}"))
        }
        Verdict::Pass => Finding::pass(LIKENESS, format!("its {rows} readings are like those of {name}, {measured}")),
        _ => Finding::pass(LIKENESS, format!("taken together, its metrics are near {name}, {measured}")),
    }
}
