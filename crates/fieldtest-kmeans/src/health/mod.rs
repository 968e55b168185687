//! Learns what healthy devices look like, and judges others against it.
//!
//! Training clusters the readings and records, for each device, the range of its windows. Limits are set from how far
//! each device stands from the others like it. A window is then judged twice: metric by metric against those limits,
//! and by its distance over all metrics together.
//!
//! ```
//! use fieldtest_core::Verdict;
//! use fieldtest_kmeans::HealthModel;
//! use ndarray::Array2;
//!
//! let readings = |heap: f64| Array2::from_shape_fn((600, 1), |(row, _)| heap - (row % 7) as f64 * 200.0);
//! let model = HealthModel::params(["free_heap"]).fit(readings(220_000.0).view())?;
//!
//! model.judge(["free_heap"], readings(219_900.0).view())?.assert_pass();
//! assert_eq!(model.judge(["free_heap"], readings(180_000.0).view())?.verdict(), Verdict::Fail);
//! # Ok::<(), fieldtest_kmeans::health::HealthError>(())
//! ```

mod assess;
mod baseline;
mod clusterer;
mod error;
mod figures;
mod file;
mod judge;
mod labels;
mod member;
mod params;
mod score;
mod space;
mod summary;
mod window;
mod wording;

use std::collections::BTreeMap;

use fieldtest_core::Metric;
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

pub use clusterer::{Centroids, Clusterer, Dbscan, GaussianMixture, Partition};
pub use error::HealthError;
pub use labels::{Label, Suggestion};
pub use params::HealthParams;
pub use score::Score;
pub use window::Window;

use crate::KScore;
use baseline::Baselines;
use member::Member;
use space::Space;

/// A cluster of the training readings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Cluster {
    /// How many training readings it holds.
    pub size: usize,
    /// Its centre in the metrics' units, or nothing for a metric that none of its readings has.
    pub centroid: Vec<Option<f64>>,
    /// The user's label, if there is one.
    pub given_label: Option<Label>,
    /// Some of its readings, for plots.
    sample: Vec<Vec<Option<f64>>>,
}

impl Cluster {
    /// Its label. A cluster is good until it is labelled.
    pub fn label(&self) -> Label {
        self.given_label.unwrap_or(Label::Good)
    }
}

/// What training found: all that is saved.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Learned {
    metrics: Vec<Metric>,
    paper: bool,
    window: usize,
    false_alarm_rate: f64,
    seed: u64,
    /// Whether counters' rates are per second, and not per reading.
    timed: bool,
    space: Space,
    clusters: Vec<Cluster>,
    inertia: f64,
    k_scores: Vec<KScore>,
    members: Vec<Member>,
    missing_values: usize,
    notes: Vec<String>,
}

/// A fleet's clusters, their labels, and each metric's healthy band.
#[derive(Debug, Clone)]
pub struct HealthModel {
    learned: Learned,
    baselines: Baselines,
}

impl HealthModel {
    /// Starts training on columns with these metrics, or bare names.
    pub fn params(metrics: impl IntoIterator<Item = impl Into<Metric>>) -> HealthParams {
        HealthParams::new(metrics.into_iter().map(Into::into).collect())
    }

    fn new(learned: Learned) -> Self {
        Self { baselines: Baselines::calibrate(&learned), learned }
    }

    /// The metrics that it judges: those of the training table that had any value.
    pub fn metrics(&self) -> &[Metric] {
        &self.learned.metrics
    }

    /// The clusters, the largest first.
    pub fn clusters(&self) -> &[Cluster] {
        &self.learned.clusters
    }

    /// How many readings it was trained on.
    pub fn readings(&self) -> usize {
        self.clusters().iter().map(|cluster| cluster.size).sum()
    }

    /// How many values of the training table were missing or infinite, and so skipped.
    pub fn missing_values(&self) -> usize {
        self.learned.missing_values
    }

    /// The sum of the readings' squared distances to their centroids: scaled, but in raw units in paper mode.
    pub fn inertia(&self) -> f64 {
        self.learned.inertia
    }

    /// The silhouette and elbow curves from which k was chosen; empty if it was given.
    pub fn k_scores(&self) -> &[KScore] {
        &self.learned.k_scores
    }

    /// The seed of its clustering.
    pub fn seed(&self) -> u64 {
        self.learned.seed
    }

    /// Whether it was trained by [`HealthParams::paper`].
    pub fn is_paper(&self) -> bool {
        self.learned.paper
    }

    /// What training left out, and what more it would need.
    pub fn notes(&self) -> &[String] {
        &self.learned.notes
    }

    /// For each firmware of the training data, its count of readings in each cluster. `""` is an unknown firmware.
    pub fn firmware_counts(&self) -> BTreeMap<&str, Vec<usize>> {
        let mut counts = BTreeMap::new();
        for member in &self.learned.members {
            let total = counts.entry(member.firmware.as_str()).or_insert_with(|| vec![0; member.counts.len()]);
            total.iter_mut().zip(&member.counts).for_each(|(total, count)| *total += count);
        }
        counts
    }

    /// The nearest cluster to one reading, which has a value for each of [`metrics`](Self::metrics), in that order.
    ///
    /// It does not allocate. Missing values are left out of the distance; a reading with none, or of another length,
    /// has no cluster.
    pub fn classify(&self, reading: &[f64]) -> Option<usize> {
        let fits = reading.len() == self.metrics().len();
        fits.then(|| self.learned.space.nearest(|metric| reading[metric])).flatten().map(|(cluster, _)| cluster)
    }

    /// The nearest cluster to each row, on all threads. Columns are matched by name.
    pub fn classify_all(
        &self,
        metrics: impl IntoIterator<Item = impl Into<Metric>>,
        values: ArrayView2<'_, f64>,
    ) -> Result<Vec<Option<u16>>, HealthError> {
        let columns = self.every_column(&Window::new(metrics, values))?;
        self.learned.space.classify(values, &columns)
    }

    /// The window's column for each metric. Only a metric that some training devices lacked may be absent.
    fn every_column(&self, window: &Window<'_>) -> Result<Vec<Option<usize>>, HealthError> {
        let columns = window.columns(self.metrics())?;
        let lacking = |&index: &usize| columns[index].is_none() && self.baselines.always_sent[index];
        match (0..columns.len()).find(lacking) {
            Some(index) => Err(window.lacks(&self.metrics()[index].name)),
            None => Ok(columns),
        }
    }
}

/// Whether a value is a reading. The bound keeps every square and sum finite.
fn usable(value: f64) -> bool {
    value.abs() < 1e100
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/kmeans.md")]
struct Manual;
