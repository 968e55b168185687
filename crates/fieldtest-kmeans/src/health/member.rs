//! What is kept of each training device, so that labels can change without the data.

use std::collections::BTreeMap;

use fieldtest_core::Metric;
use fieldtest_core::stats::{median, quantile, sorted};
use serde::{Deserialize, Serialize};

use super::score::Track;
use super::summary::{MIN_READINGS, STATISTICS, Summary, majority, tally};

/// One device on one firmware.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Member {
    pub(super) device: String,
    pub(super) firmware: String,
    /// Its readings in each cluster.
    pub(super) counts: Vec<usize>,
    /// How each metric moves from reading to reading.
    pub(super) tracks: Vec<Option<Track>>,
    pub(super) stays: Vec<Stay>,
}

/// The windows that a device spent mostly in one cluster.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Stay {
    pub(super) cluster: usize,
    pub(super) windows: usize,
    pub(super) extents: Vec<Option<Extent>>,
}

/// How one metric's windows ranged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Extent {
    /// The windows that had the metric.
    pub(super) windows: usize,
    /// How many of its values a window usually has, as a share of the readings.
    pub(super) presence: f64,
    pub(super) noise: f64,
    /// The lowest and highest of each statistic, but for the rarest windows.
    pub(super) ranges: [[f64; 2]; STATISTICS],
    /// Each statistic's standard deviation from window to window.
    pub(super) swings: [f64; STATISTICS],
}

/// One device's readings in time order, a column for each metric.
pub(super) struct History {
    pub(super) device: String,
    pub(super) firmware: String,
    pub(super) columns: Vec<Vec<f64>>,
    pub(super) times: Option<Vec<f64>>,
    pub(super) clusters: Vec<Option<u16>>,
}

impl History {
    pub(super) fn into_member(self, metrics: &[Metric], k: usize, window: usize, false_alarm_rate: f64) -> Member {
        let rows = self.clusters.len();
        let length = window.min(rows);
        let mut starts: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        if length >= MIN_READINGS {
            // Windows overlap by half, and the last one ends with the readings.
            for start in (0..rows - length).step_by(length / 2).chain([rows - length]) {
                let (cluster, _) = majority(self.clusters[start..][..length].iter().copied(), k);
                starts.entry(cluster).or_default().push(start);
            }
        }
        let stay = |(cluster, starts): (usize, Vec<usize>)| {
            let extent = |(metric, column): (&Metric, &Vec<f64>)| {
                let times = |start: usize| self.times.as_ref().map(|times| &times[start..][..length]);
                let summary = |&start: &usize| Summary::of(metric, &column[start..][..length], times(start));
                Extent::of(&starts.iter().filter_map(summary).collect::<Vec<_>>(), length, false_alarm_rate)
            };
            Stay { cluster, windows: starts.len(), extents: metrics.iter().zip(&self.columns).map(extent).collect() }
        };
        let stays = starts.into_iter().map(stay).collect();
        let tracks = self.columns.iter().map(|column| Track::of(column)).collect();
        let counts = tally(self.clusters.into_iter(), k);
        Member { device: self.device, firmware: self.firmware, counts, tracks, stays }
    }
}

impl Extent {
    fn of(summaries: &[Summary], length: usize, false_alarm_rate: f64) -> Option<Self> {
        if summaries.is_empty() {
            return None;
        }
        let ordered: [_; STATISTICS] =
            std::array::from_fn(|statistic| sorted(summaries.iter().map(|summary| summary.statistics[statistic])));
        let tail = false_alarm_rate / 2.0;
        Some(Self {
            windows: summaries.len(),
            presence: median(summaries.iter().map(|summary| summary.count as f64 / length as f64)),
            noise: median(summaries.iter().map(Summary::noise)),
            ranges: ordered.each_ref().map(|values| [quantile(values, tail), quantile(values, 1.0 - tail)]),
            swings: ordered.each_ref().map(|values| (quantile(values, 0.84) - quantile(values, 0.16)) / 2.0),
        })
    }
}
