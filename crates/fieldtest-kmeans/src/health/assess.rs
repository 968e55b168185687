//! Measures one window against one baseline.

use fieldtest_core::{Better, Metric, Verdict};

use super::baseline::{Band, Baseline, Limit, SIGNS};
use super::summary::{CREST, DRIFT, HIGH, LOW, MEDIAN, Summary, TROUGH};

/// The pooled distance at which several metrics, each within its own limit, are too far off together.
pub(super) const DISTANCE_LIMIT: f64 = 1.25;

/// In fewer values than this, the worst tenth is one or two stray readings.
const VALUES_FOR_A_TAIL: usize = 30;

/// How one metric of a window stands to its band.
#[derive(Debug, Clone, Copy)]
pub(super) struct Standing {
    pub(super) verdict: Verdict,
    pub(super) statistic: usize,
    pub(super) side: usize,
    pub(super) value: f64,
    pub(super) limit: Limit,
    /// How far out it is: 0 at the furthest training device, 1 at the failing limit.
    pub(super) reach: f64,
}

#[derive(Debug, Clone)]
pub(super) struct Assessment<'a> {
    pub(super) baseline: &'a Baseline,
    /// For each metric that both the window and the baseline have.
    pub(super) standings: Vec<Option<Standing>>,
    pub(super) distance: f64,
    pub(super) verdict: Verdict,
}

/// What a window is assessed with, besides a baseline.
pub(super) struct Assessor<'a> {
    pub(super) metrics: &'a [Metric],
    pub(super) allowances: Vec<f64>,
    pub(super) trained_length: usize,
}

impl Assessor<'_> {
    /// Assesses a window against the baseline that it is most like. Where several are about as near, any may accept it.
    pub(super) fn best<'b>(&self, candidates: &'b [Baseline], window: &[Option<Summary>]) -> Option<Assessment<'b>> {
        let mut ranked: Vec<_> =
            candidates.iter().map(|baseline| (self.remoteness(baseline, window), baseline)).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let nearest = ranked.first()?.0;
        let near = ranked.into_iter().take_while(|(remoteness, _)| *remoteness <= nearest + 1.0);
        near.map(|(_, baseline)| self.assess(baseline, window)).min_by_key(|assessment| assessment.verdict)
    }

    pub(super) fn remoteness(&self, baseline: &Baseline, window: &[Option<Summary>]) -> f64 {
        baseline
            .remoteness(self.metrics, |metric| window[metric].map_or(f64::NAN, |summary| summary.statistics[MEDIAN]))
    }

    fn assess<'b>(&self, baseline: &'b Baseline, window: &[Option<Summary>]) -> Assessment<'b> {
        let standing = |index: usize| self.standing(index, baseline.bands[index].as_ref()?, window[index].as_ref()?);
        let standings: Vec<_> = (0..self.metrics.len()).map(standing).collect();
        let own = || standings.iter().zip(self.metrics).filter(|(_, metric)| !metric.surroundings).flat_map(|(s, _)| s);
        let distance = own().map(|standing| standing.reach.max(0.0).powi(2)).sum::<f64>().sqrt();
        let worst = own().map(|standing| standing.verdict).max().unwrap_or(Verdict::Inconclusive);
        let verdict = if distance > DISTANCE_LIMIT { Verdict::Fail } else { worst };
        Assessment { baseline, standings, distance, verdict }
    }

    /// The worst of a metric's statistics on its bad sides; the median if that is as bad, since it reads best.
    fn standing(&self, index: usize, band: &Band, summary: &Summary) -> Option<Standing> {
        let metric = &self.metrics[index];
        // A short window's statistics scatter more than those that the limits were set on.
        let shortness = (self.trained_length as f64 * band.presence / summary.count as f64).sqrt() - 1.0;
        let slack = self.allowances[index] + summary.rounding + band.noise * shortness.max(0.0);
        let applies = |&(statistic, side): &(usize, usize)| match statistic {
            MEDIAN => true,
            _ if metric.counter => false,
            DRIFT => band.track.as_ref().is_some_and(|track| track.wanders),
            TROUGH | CREST => statistic == [TROUGH, CREST][side],
            _ => summary.count >= VALUES_FOR_A_TAIL || statistic != [LOW, HIGH][side],
        };
        let measure = |(statistic, side): (usize, usize)| {
            let Limit { seen, pass, fail } = band.limits[statistic][side];
            let value = summary.statistics[statistic];
            let outward = SIGNS[side] * value - slack;
            let verdict = match outward {
                outward if outward > fail => Verdict::Fail,
                outward if outward > pass => Verdict::Inconclusive,
                _ => Verdict::Pass,
            };
            let limit = Limit { seen, pass: pass + slack, fail: fail + slack };
            Standing { verdict, statistic, side, value, limit, reach: (outward - seen) / (fail - seen) }
        };
        let cases = [MEDIAN, HIGH, LOW, DRIFT, TROUGH, CREST]
            .into_iter()
            .flat_map(|s| bad_sides(metric).iter().map(move |&side| (s, side)));
        let all: Vec<Standing> = cases.filter(applies).map(measure).collect();
        let verdict = all.iter().map(|standing| standing.verdict).max()?;
        let reach = all.iter().map(|standing| standing.reach).fold(f64::MIN, f64::max);
        all.into_iter().find(|standing| standing.verdict == verdict).map(|standing| Standing { reach, ..standing })
    }
}

/// The sides, low (0) and high (1), on which a metric can be at fault. Getting better is not one.
pub(super) fn bad_sides(metric: &Metric) -> &'static [usize] {
    match metric.better {
        Some(Better::Higher) => &[0],
        Some(Better::Lower) => &[1],
        None => &[0, 1],
    }
}
