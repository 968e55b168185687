//! Says how one metric stands, in words and as a chart.

use fieldtest_core::figure::{Chart, Series, Span, Tone};
use fieldtest_core::text::number;
use fieldtest_core::{Finding, Metric, Report, Verdict};

use super::assess::Standing;
use super::baseline::{Band, ENOUGH_DEVICES, SIGNS};
use super::summary::{CREST, DRIFT, HIGH, LOW, MEDIAN, TROUGH};

pub(super) struct MetricResult<'a> {
    pub(super) metric: &'a Metric,
    pub(super) standing: Standing,
    pub(super) band: &'a Band,
    pub(super) values: &'a [f64],
    pub(super) timed: bool,
}

impl MetricResult<'_> {
    pub(super) fn add_to(&self, report: Report, times: Option<&[f64]>) -> Report {
        let (name, verdict) = (&self.metric.name, self.standing.verdict);
        match (self.metric.surroundings, verdict) {
            (true, Verdict::Pass) => report,
            (true, _) => {
                let note =
                    format!("{}: {}; that is its surroundings, not its firmware", report.title, self.departure());
                report.note(note)
            }
            (false, Verdict::Pass) => {
                // A value may pass outside the range: by a margin, or on its better side.
                let (statement, healthy) = (self.statement(), self.healthy());
                report.with(Finding::pass(name, format!("{statement}, not clearly worse than the healthy {healthy}")))
            }
            (false, _) => {
                let chart = self.chart(&report.title, times);
                report.with(Finding::new(verdict, name, self.departure()).details([self.evidence()])).figure(chart)
            }
        }
    }

    fn show(&self, value: f64) -> String {
        match (self.metric.counter, self.timed) {
            (false, _) => self.metric.show(value),
            (true, true) => format!("{} a minute", self.metric.show(60.0 * value)),
            (true, false) => format!("{} a reading", self.metric.show(value)),
        }
    }

    /// The range in which four fifths of any healthy window lie.
    fn healthy_range(&self) -> [f64; 2] {
        [-self.band.limits[LOW][0].seen, self.band.limits[HIGH][1].seen]
    }

    fn healthy(&self) -> String {
        match self.healthy_range() {
            [low, high] if self.show(low) == self.show(high) => self.show(low),
            [low, high] if self.metric.counter => format!("{} to {}", self.show(low), self.show(high)),
            [low, high] => format!("{} to {}", number(low), self.show(high)),
        }
    }

    fn statement(&self) -> String {
        let Standing { statistic, side, value, .. } = self.standing;
        let verb = match (statistic, side) {
            _ if self.metric.counter => "rises by",
            (MEDIAN, _) => "is",
            (DRIFT, _) => "moves within one window by",
            (TROUGH, _) => "briefly falls to",
            (CREST, _) => "briefly rises to",
            (LOW, 0) => "dips to",
            (LOW, _) => "stays above",
            (_, 0) => "stays under",
            _ => "peaks at",
        };
        format!("{} {verb} {}", self.metric.name, self.show(value))
    }

    fn departure(&self) -> String {
        let Standing { statistic, side, value, limit, .. } = self.standing;
        let seen = SIGNS[side] * limit.seen;
        if statistic == DRIFT {
            return format!("{}; no healthy device moved by more than {}", self.statement(), self.show(seen));
        }
        let gap = (value - seen).abs();
        // A share of a temperature or of a level in decibels means nothing.
        let has_a_true_zero = seen > 0.0 && !["degC", "dBm"].contains(&self.metric.unit.as_str());
        let share = if has_a_true_zero { format!(" ({:.0}%)", 100.0 * gap / seen) } else { String::new() };
        let (direction, gap, seen) = (["lower", "higher"][side], self.show(gap), self.show(seen));
        format!("{}: {gap}{share} {direction} than the worst healthy device's {seen}", self.statement())
    }

    /// What the limit is a limit of.
    fn measured(&self) -> &'static str {
        match self.standing.statistic {
            _ if self.metric.counter => "rate",
            LOW => "tenth percentile",
            MEDIAN => "median",
            HIGH => "ninetieth percentile",
            DRIFT => "drift",
            _ => "second worst reading",
        }
    }

    fn evidence(&self) -> String {
        let Standing { verdict, statistic, side, limit, .. } = self.standing;
        let [pass, fail] = [limit.pass, limit.fail].map(|limit| self.show(SIGNS[side] * limit));
        if verdict == Verdict::Inconclusive {
            return format!(
                "it passes up to {pass} and fails beyond {fail}; to tell, train on more devices of this kind \
                 ({ENOUGH_DEVICES} at least, and the doubt narrows with each)"
            );
        }
        let stated = format!("healthy is {}; the limit for a window's {} is {fail}", self.healthy(), self.measured());
        if self.metric.counter || statistic == DRIFT {
            return stated;
        }
        let beyond = self.values.iter().filter(|&&value| SIGNS[side] * value > limit.fail).count();
        format!("{stated}, and {beyond} of {} readings are beyond it", self.values.len())
    }

    fn chart(&self, title: &str, times: Option<&[f64]>) -> Chart {
        let Standing { verdict, statistic, side, limit, .. } = self.standing;
        let times = times.filter(|times| times.iter().all(|time| time.is_finite()));
        let x = |row: usize| times.map_or(row as f64 + 1.0, |times| times[row] - times[0]);
        let present = self.values.iter().enumerate().filter(|(_, value)| !value.is_nan());
        let points = present.map(|(row, &value)| (x(row), value)).collect();
        let ([from, to], edge) = (self.healthy_range(), SIGNS[side] * limit.fail);
        let mut bands = Vec::new();
        if !self.metric.counter {
            bands.push(Span { label: "healthy".to_owned(), from, to, tone: Tone::Good });
            if statistic != DRIFT {
                bands.push(Span {
                    label: format!("limit for the {}", self.measured()),
                    from: edge,
                    to: edge,
                    tone: Tone::Bad,
                });
            }
        }
        Chart {
            title: format!("{title}: {}", self.metric.name),
            x_label: if times.is_some() { "seconds" } else { "reading" }.to_owned(),
            y_label: self.metric.label(),
            series: vec![Series { name: title.to_owned(), points, tone: verdict.into() }],
            bands,
        }
    }
}
