//! Values that no device may report, whatever the fleet does.

use fieldtest_core::figure::{Span, Tone};
use fieldtest_core::{Finding, Metric, Report};

use super::timeline::{Timeline, present};
use crate::Schema;

const CHECK: &str = "limits";

fn range(metric: &Metric, schema: &Schema) -> (f64, f64) {
    let limits = schema.limits(&metric.name);
    (limits.min.unwrap_or(f64::NEG_INFINITY), limits.max.unwrap_or(f64::INFINITY))
}

/// Says how a metric breaks its hard limits, if it does.
pub(crate) fn breach(timeline: &Timeline<'_>, metric: &Metric, values: &[f64], schema: &Schema) -> Option<String> {
    let (min, max) = range(metric, schema);
    let excess = |row: usize| (min - values[row]).max(values[row] - max);
    let broken = present(values).filter(|&row| excess(row) > 0.0);
    let worst = broken.clone().min_by(|&a, &b| excess(b).total_cmp(&excess(a)))?;
    let (side, limit) = if values[worst] < min { ("under", min) } else { ("over", max) };
    Some(format!(
        "{} is {side} its hard limit of {} in {} of {} readings: {} at {}",
        metric.name,
        metric.show(limit),
        broken.count(),
        present(values).count(),
        metric.show(values[worst]),
        timeline.place(worst)
    ))
}

pub(super) fn check(mut report: Report, timeline: &Timeline<'_>, schema: &Schema) -> Report {
    let mut held = Vec::new();
    for (metric, values) in timeline.sent() {
        let (min, max) = range(metric, schema);
        let Some(message) = breach(timeline, metric, values, schema) else {
            held.extend((!metric.surroundings && (min.is_finite() || max.is_finite())).then_some(metric.name.as_str()));
            continue;
        };
        report = if metric.surroundings {
            let note = format!("{}: {message}; that is its surroundings, not its firmware", report.title);
            report.note(note)
        } else {
            let allowed = Span { label: "within the hard limits".to_owned(), from: min, to: max, tone: Tone::Good };
            let chart = timeline.chart(&report.title, metric, values, vec![allowed]);
            report.with(Finding::fail(CHECK, message)).figure(chart)
        };
    }
    match (held.is_empty(), report.findings.is_empty()) {
        (false, _) => report.with(Finding::pass(CHECK, format!("within the hard limits of {}", held.join(", ")))),
        (true, true) => report.skipped(CHECK, "the device sends no metric that has hard limits"),
        (true, false) => report,
    }
}
