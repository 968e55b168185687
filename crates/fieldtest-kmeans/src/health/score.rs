//! Scores readings one at a time, looking back and never ahead.
//!
//! Each metric is watched for five things: a level far outside the trained one, a spike, a value beyond any seen so
//! far, a sudden shift (or a jump, if the metric wanders), and standing still.

use std::collections::VecDeque;

use fieldtest_core::Metric;
use fieldtest_core::stats::mean_and_deviation;
use serde::{Deserialize, Serialize};

use super::assess::bad_sides;
use super::baseline::{ENOUGH_READINGS, SIGNS};
use super::summary::MIN_READINGS;
use super::{HealthError, HealthModel, Label, Window};

/// The readings in the moving mean that stands for a metric's level.
const SPAN: usize = 15;
/// A metric wanders if its mean over 20 readings keeps this share of its spread; noise would keep 0.22.
const WANDERING: f64 = 0.67;
/// How far every limit stands beyond the most that training saw.
const HEADROOM: f64 = 1.5;
/// A level this many standard deviations off, and by this share of itself, is anomalous however slowly it got there.
const FAR_DEVIATIONS: f64 = 5.0;
const FAR_SHARE: f64 = 0.1;
/// A sudden shift of this many standard deviations starts an alarm, which holds down to a share of that.
const SHIFT_DEVIATIONS: f64 = 1.75;
const HOLD: f64 = 0.6;
/// An alarm that falls to this share of its peak has recovered, if not to the very same level.
const RECOVERED: f64 = 1.0 / 3.0;
/// The readings over which slow drift is followed, and after which a modest shift is the new normal.
const DRIFT_SPAN: f64 = 300.0;
const NEW_NORMAL: usize = 500;
/// A record must beat the last by this share of the range so far.
const RECORD_SHARE: f64 = 0.1;

/// How one reading stands.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// Its nearest cluster, unless it has no values.
    pub cluster: Option<usize>,
    /// How far its worst metric is towards a limit, which is 1. In paper mode, its distance to the centroid.
    pub score: f64,
    /// Whether it is past a limit, or in a cluster labelled bad.
    pub anomalous: bool,
}

/// How a metric moved from reading to reading, on one device or several.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Track {
    /// The lowest and highest of the devices' means.
    means: [f64; 2],
    range: [f64; 2],
    deviation: f64,
    /// The furthest that a reading, and the moving mean, went from the device's mean.
    spike: f64,
    reach: f64,
    /// The smallest and the largest change between readings.
    step: f64,
    jump: f64,
    /// The most equal readings in a row.
    stillness: usize,
    pub(super) wanders: bool,
}

impl Track {
    pub(super) fn of(column: &[f64]) -> Option<Self> {
        let values: Vec<f64> = column.iter().copied().filter(|value| !value.is_nan()).collect();
        if values.len() < MIN_READINGS {
            return None;
        }
        let (mean, deviation) = mean_and_deviation(values.iter().copied());
        let levels = |span: usize| values.windows(span).map(move |run| run.iter().sum::<f64>() / span as f64 - mean);
        let changes = || values.windows(2).map(|pair| (pair[1] - pair[0]).abs());
        let range = values.iter().fold([mean, mean], |[low, high], &value| [low.min(value), high.max(value)]);
        Some(Self {
            means: [mean, mean],
            range,
            deviation,
            spike: (range[1] - mean).max(mean - range[0]),
            reach: levels(SPAN).map(f64::abs).fold(0.0, f64::max),
            step: changes().filter(|&change| change > 0.0).reduce(f64::min).unwrap_or(0.01 * mean.abs()).max(1e-9),
            jump: changes().fold(0.0, f64::max),
            stillness: values.chunk_by(|a, b| a == b).map(<[f64]>::len).max().unwrap_or(0),
            wanders: deviation > 0.0 && mean_and_deviation(levels(20)).1 > WANDERING * deviation,
        })
    }

    pub(super) fn merge(self, other: Self) -> Self {
        let cover = |a: [f64; 2], b: [f64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        Self {
            means: cover(self.means, other.means),
            range: cover(self.range, other.range),
            deviation: self.deviation.max(other.deviation),
            spike: self.spike.max(other.spike),
            reach: self.reach.max(other.reach),
            step: self.step.max(other.step),
            jump: self.jump.max(other.jump),
            stillness: self.stillness.max(other.stillness),
            wanders: self.wanders || other.wanders,
        }
    }

    /// How far a value is outside the devices' means, with its sign.
    fn offset(&self, value: f64) -> f64 {
        value - value.max(self.means[0]).min(self.means[1])
    }
}

/// What is remembered of one metric's earlier readings.
#[derive(Debug, Clone, Default)]
struct Watcher {
    recent: VecDeque<f64>,
    records: Option<[f64; 2]>,
    still: usize,
    /// Where slow drift has taken the level, as an offset.
    drift: f64,
    /// The length of the running alarm and its highest score.
    alarm: Option<(usize, f64)>,
    /// The readings left in which the level is still settling after an alarm.
    settling: usize,
}

impl Watcher {
    fn score(&mut self, metric: &Metric, track: &Track, value: f64) -> f64 {
        let worse = |change: f64| bad_sides(metric).iter().map(|&side| SIGNS[side] * change).fold(0.0, f64::max);
        let change = self.recent.back().map_or(f64::NAN, |last| value - last);
        if self.recent.len() == SPAN {
            self.recent.pop_front();
        }
        self.recent.push_back(value);
        let count = self.recent.len() as f64;
        // The first few readings make a noisier mean, which counts for less.
        let level = track.offset(self.recent.iter().sum::<f64>() / count) * (count / SPAN as f64).sqrt();

        // A stated tolerance says what matters; without one, the metric's own habits must.
        let size = track.means[0].abs().min(track.means[1].abs());
        let stated = metric.tolerance.map(|_| metric.least_change(size));
        let least = stated.unwrap_or(0.0).max(track.step).max(metric.step.unwrap_or(0.0));
        let shift = (SHIFT_DEVIATIONS * track.deviation).max(HEADROOM * track.reach).max(least);
        let far = (FAR_DEVIATIONS * track.deviation).max(stated.unwrap_or(FAR_SHARE * size)).max(shift);

        let [low, high] = self.records.unwrap_or(track.range);
        let [low, high] = [low.min(track.range[0]), high.max(track.range[1])];
        self.records = Some([low.min(value), high.max(value)]);
        let record =
            worse(value - value.max(low).min(high)) / (RECORD_SHARE * (high - low)).max(2.0 * track.step).max(least);

        let sudden = match (track.wanders, stated) {
            (true, _) => worse(change) / (HEADROOM * track.jump).max(2.0 * track.step).max(least),
            (false, Some(_)) => worse(level) / shift,
            (false, None) => self.shifted(level, |offset| worse(offset) / shift),
        };
        self.still = if change == 0.0 { self.still + 1 } else { 1 };
        let should_move = stated.is_none() && track.deviation > 0.0;
        let still =
            if should_move { self.still as f64 / (10.0 * track.stillness as f64).max(3.0 * SPAN as f64) } else { 0.0 };
        let spike = worse(track.offset(value)) / (HEADROOM * track.spike).max(far);
        [worse(level) / far, spike, record, sudden, still].into_iter().fold(0.0, f64::max)
    }

    /// Scores the level against both the trained one and the one that drift has led to, so going back is no shift.
    fn shifted(&mut self, level: f64, score_of: impl Fn(f64) -> f64) -> f64 {
        let score = score_of(level - level.max(self.drift.min(0.0)).min(self.drift.max(0.0)));
        if self.settling > 0 {
            (self.settling, self.drift) = (self.settling - 1, level);
            return 0.0;
        }
        match self.alarm.take() {
            Some((length, peak)) if score > HOLD && (score < RECOVERED * peak || length > NEW_NORMAL) => {
                self.settling = 2 * SPAN;
                0.0
            }
            Some((length, peak)) if score > HOLD => {
                self.alarm = Some((length + 1, peak.max(score)));
                score / HOLD
            }
            _ if score > 1.0 => {
                self.alarm = Some((1, score));
                score / HOLD
            }
            _ => {
                self.drift += (level - self.drift) / DRIFT_SPAN;
                score
            }
        }
    }
}

impl HealthModel {
    /// Scores each of one device's readings, in the order of the rows, from that row and those before it.
    ///
    /// Counters and the surroundings raise no alarm.
    pub fn score(&self, window: &Window<'_>) -> Result<Vec<Score>, HealthError> {
        let (metrics, columns) = (self.metrics(), self.every_column(window)?);
        let candidates = self.candidates(window.like.as_deref(), &window.firmware)?;
        HealthError::ensure(self.is_paper() || !candidates.is_empty(), || {
            format!("the model has no healthy baseline: train it on {ENOUGH_READINGS} good readings at least")
        })?;
        let mut watchers = vec![Watcher::default(); metrics.len()];
        let score_row = |row: usize| {
            let value = |metric: usize| window.value(row, columns[metric]);
            let nearest = self.learned.space.nearest(value);
            let cluster = nearest.map(|(cluster, _)| cluster);
            let is_bad = |cluster: usize| self.clusters()[cluster].label() == Label::Bad;
            let labelled_bad = cluster.is_some_and(is_bad) && self.labelling_cluster(value).is_some_and(is_bad);
            if self.is_paper() {
                return Score {
                    cluster,
                    score: nearest.map_or(0.0, |(_, square)| square.sqrt()),
                    anomalous: labelled_bad,
                };
            }
            let ranked = candidates.iter().map(|baseline| (baseline.remoteness(metrics, value), baseline));
            let bands = ranked.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(&[][..], |(_, baseline)| &baseline.bands);
            let mut score = 0.0_f64;
            for (index, (metric, band)) in metrics.iter().zip(bands).enumerate() {
                let track = band.as_ref().and_then(|band| band.track.as_ref());
                if let Some(track) = track.filter(|_| !metric.counter && !metric.surroundings && !value(index).is_nan())
                {
                    score = score.max(watchers[index].score(metric, track, value(index)));
                }
            }
            Score { cluster, score, anomalous: labelled_bad || score > 1.0 }
        };
        Ok((0..window.values.nrows()).map(score_row).collect())
    }
}
