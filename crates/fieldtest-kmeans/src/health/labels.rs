//! Good and bad: the user's labels, and suggestions for them.

use std::fmt;

use fieldtest_core::Metric;
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::assess::bad_sides;
use super::baseline::{Baselines, SIGNS};
use super::{HealthError, HealthModel};

/// What a cluster stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Label {
    /// Healthy: its devices are a baseline for others.
    Good,
    /// Faulty: a device whose readings are mostly in it fails.
    Bad,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Good { "good" } else { "bad" })
    }
}

/// A label that the metrics' directions point to. It takes effect only if the user gives it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Suggestion {
    /// The label.
    pub label: Label,
    /// Why.
    pub reason: String,
}

/// A cluster is suspect if a metric is worse than the fleet's by this many times the least change that matters.
const SUSPECT: f64 = 2.0;

impl HealthModel {
    /// Labels a cluster, and sets the limits again from the clusters that are then good.
    pub fn label(&mut self, cluster: usize, label: Label) -> Result<(), HealthError> {
        let known = 0..self.clusters().len();
        let unknown = || HealthError::unknown("cluster", cluster, "the model", known);
        self.learned.clusters.get_mut(cluster).ok_or_else(unknown)?.given_label = Some(label);
        self.baselines = Baselines::calibrate(&self.learned);
        Ok(())
    }

    /// Labels each cluster as most of its rows are labelled, where a row may have no label.
    pub fn label_by_example(
        &mut self,
        metrics: impl IntoIterator<Item = impl Into<Metric>>,
        values: ArrayView2<'_, f64>,
        labels: impl IntoIterator<Item = Option<Label>>,
    ) -> Result<(), HealthError> {
        let mut votes = vec![[0_usize; 3]; self.clusters().len()];
        for (cluster, label) in self.classify_all(metrics, values)?.into_iter().zip(labels) {
            if let Some(cluster) = cluster {
                votes[usize::from(cluster)][label.map_or(2, |label| label as usize)] += 1;
            }
        }
        for (cluster, [good, bad, unlabelled]) in self.learned.clusters.iter_mut().zip(votes) {
            if good + bad > unlabelled {
                cluster.given_label = Some(if bad > good { Label::Bad } else { Label::Good });
            }
        }
        self.baselines = Baselines::calibrate(&self.learned);
        Ok(())
    }

    /// Carries the user's labels over from an earlier model, by where that model puts this one's training rows.
    pub fn inherit_labels(
        &mut self,
        earlier: &Self,
        metrics: impl IntoIterator<Item = impl Into<Metric>> + Clone,
        values: ArrayView2<'_, f64>,
    ) -> Result<(), HealthError> {
        let places = earlier.classify_all(metrics.clone(), values)?;
        let labels = places.into_iter().map(|place| earlier.clusters()[usize::from(place?)].given_label);
        self.label_by_example(metrics, values, labels)
    }

    /// Suggests a label for each cluster: bad if it is clearly worse than most of the fleet, and in nothing better.
    pub fn suggestions(&self) -> Vec<Suggestion> {
        (0..self.clusters().len()).map(|cluster| self.suggest(cluster)).collect()
    }

    fn suggest(&self, cluster: usize) -> Suggestion {
        let (mut worse, mut better) = (Vec::new(), Vec::new());
        for (index, metric) in self.metrics().iter().enumerate().filter(|(_, m)| !m.counter && !m.surroundings) {
            let (Some(own), Some(usual), &[side]) =
                (self.clusters()[cluster].centroid[index], self.usual(index), bad_sides(metric))
            else {
                continue;
            };
            let loss = SIGNS[side] * (own - usual);
            if loss.abs() > SUSPECT * metric.least_change(usual) {
                let list = if loss > 0.0 { &mut worse } else { &mut better };
                list.push(format!("{} ({} against {})", metric.name, metric.show(own), metric.show(usual)));
            }
        }
        let (worse, better) = (worse.join(", "), better.join(", "));
        let (label, reason) = match (worse.is_empty(), better.is_empty()) {
            (true, _) => (Label::Good, "no metric is clearly worse than in most of the fleet".to_owned()),
            (false, true) => (Label::Bad, format!("worse than most of the fleet in {worse}")),
            (false, false) => {
                (Label::Good, format!("perhaps another product: worse in {worse}, but better in {better}"))
            }
        };
        Suggestion { label, reason }
    }

    /// The cluster whose label a reading bears: the nearest, unless only its surroundings put it near a bad one.
    pub(super) fn labelling_cluster(&self, value: impl Fn(usize) -> f64) -> Option<usize> {
        let (space, is_bad) = (&self.learned.space, |cluster: usize| self.clusters()[cluster].label() == Label::Bad);
        let (nearest, _) = space.nearest(&value)?;
        if self.is_paper() || !is_bad(nearest) {
            return Some(nearest);
        }
        let own = |metric: usize| if self.metrics()[metric].surroundings { f64::NAN } else { value(metric) };
        let good =
            (0..space.k()).filter(|&cluster| !is_bad(cluster)).map(|cluster| (cluster, space.square(cluster, own)));
        // Half as far, so that a cluster which was labelled for its surroundings alone keeps its readings.
        let clearly_nearer = good.filter(|(_, square)| 4.0 * square < space.square(nearest, own));
        Some(clearly_nearer.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(nearest, |(cluster, _)| cluster))
    }

    /// The median of the clusters' centres in one metric, by their sizes.
    fn usual(&self, metric: usize) -> Option<f64> {
        let mut centres: Vec<_> = self.clusters().iter().filter_map(|c| Some((c.centroid[metric]?, c.size))).collect();
        centres.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (all, mut so_far) = (centres.iter().map(|(_, size)| size).sum::<usize>(), 0);
        centres.into_iter().find_map(|(centre, size)| {
            so_far += size;
            (2 * so_far >= all).then_some(centre)
        })
    }

    /// A cluster's centre in words: `free_heap 222,168 B, rssi -72 dBm`.
    pub(super) fn describe(&self, cluster: usize) -> String {
        let centre = self.metrics().iter().zip(&self.clusters()[cluster].centroid);
        let parts = centre.filter_map(|(metric, value)| Some(format!("{} {}", metric.name, metric.show((*value)?))));
        parts.collect::<Vec<_>>().join(", ")
    }
}
