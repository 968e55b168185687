//! The scaled space in which clusters live, and classifying readings in it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fieldtest_core::Metric;
use fieldtest_core::stats::mean_and_deviation;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Clusterer, HealthError, usable};
use crate::{KMeans, KScore};

/// The most clusters that a model may have.
pub(super) const MAX_CLUSTERS: usize = 256;
/// A metric is clustered on if it has this share of the values that the fullest metric has.
const FULL_ENOUGH: f64 = 0.9;
/// Rows are scaled this many at a time, which stay in the cache until they are classified.
const CHUNK: usize = 2048;

/// One metric as a coordinate.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Scale {
    metric: usize,
    origin: f64,
    factor: f64,
}

impl Scale {
    fn apply(&self, value: f64) -> f64 {
        if usable(value) { (value - self.origin) * self.factor } else { f64::NAN }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Space {
    scales: Vec<Scale>,
    centroids: Vec<Vec<f64>>,
}

impl Space {
    /// Scales the metrics, has the clusterer partition the complete rows, and takes each part's mean as a centroid.
    pub(super) fn learn(
        metrics: &[Metric],
        values: ArrayView2<'_, f64>,
        columns: &[usize],
        raw: bool,
        clusterer: &dyn Clusterer,
        seed: u64,
    ) -> Result<(Self, Vec<KScore>), HealthError> {
        let mut scales = scales(metrics, values, columns, raw);
        let mut complete = complete_rows(&scales, values, columns);
        while complete.nrows() == 0 && scales.len() > 1 {
            // The metrics arrive in messages of their own, and no row has them all.
            scales.pop();
            complete = complete_rows(&scales, values, columns);
        }
        if let Some(size) = clusterer.sample_size().filter(|&size| size < complete.nrows()) {
            complete = complete.select(Axis(0), &spread_sample(complete.nrows(), size));
        }
        let partition = clusterer.partition(complete.view(), seed)?;
        let (given, rows) = (partition.clusters.len(), complete.nrows());
        HealthError::ensure(given == rows, || format!("the clusterer placed {given} rows of {rows}"))?;

        let mut parts: BTreeMap<usize, (usize, Array1<f64>)> = BTreeMap::new();
        for (row, part) in complete.rows().into_iter().zip(partition.clusters) {
            if let Some(part) = part {
                let (size, sum) = parts.entry(part).or_insert_with(|| (0, Array1::zeros(row.len())));
                *size += 1;
                *sum += &row;
            }
        }
        let mut parts: Vec<_> = parts.into_values().collect();
        HealthError::ensure((1..=MAX_CLUSTERS).contains(&parts.len()), || {
            format!("the clusterer found {} clusters; a model takes from 1 to {MAX_CLUSTERS}", parts.len())
        })?;
        parts.sort_by_key(|(size, _)| Reverse(*size));
        let centroids = parts.into_iter().map(|(size, sum)| (sum / size as f64).to_vec()).collect();
        Ok((Self { scales, centroids }, partition.k_scores))
    }

    pub(super) fn k(&self) -> usize {
        self.centroids.len()
    }

    /// The metrics that are coordinates.
    pub(super) fn metrics(&self) -> impl Iterator<Item = usize> {
        self.scales.iter().map(|scale| scale.metric)
    }

    /// Whether it belongs to a model of this many metrics and clusters.
    pub(super) fn fits(&self, metrics: usize, k: usize) -> bool {
        (1..=MAX_CLUSTERS).contains(&k)
            && self.k() == k
            && !self.scales.is_empty()
            && self.metrics().all(|metric| metric < metrics)
            && self.centroids.iter().all(|centroid| centroid.len() == self.scales.len())
    }

    /// A reading's squared distance from a centroid, over the coordinates that it has.
    pub(super) fn square(&self, cluster: usize, value: impl Fn(usize) -> f64) -> f64 {
        let gaps =
            self.scales.iter().zip(&self.centroids[cluster]).map(|(scale, at)| scale.apply(value(scale.metric)) - at);
        gaps.filter(|gap| !gap.is_nan()).map(|gap| gap * gap).sum()
    }

    /// The nearest centroid and the squared distance from it, unless the reading has no coordinate.
    pub(super) fn nearest(&self, value: impl Fn(usize) -> f64) -> Option<(usize, f64)> {
        self.metrics().find(|&metric| usable(value(metric)))?;
        (0..self.k()).map(|cluster| (cluster, self.square(cluster, &value))).min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The nearest centroid to each row. Complete rows go through the vector kernel.
    pub(super) fn classify(
        &self,
        values: ArrayView2<'_, f64>,
        columns: &[Option<usize>],
    ) -> Result<Vec<Option<u16>>, HealthError> {
        let width = self.scales.len();
        let centroids = Array2::from_shape_fn((self.k(), width), |(cluster, axis)| self.centroids[cluster][axis]);
        let kernel = KMeans::from_centroids(centroids).map_err(HealthError::clustering)?;
        let mut places = vec![None; values.nrows()];
        let buffers = || (Array2::zeros((width, CHUNK)), vec![0; CHUNK], vec![0.0; CHUNK]);
        places.par_chunks_mut(CHUNK).enumerate().try_for_each_init(
            buffers,
            |(scaled, clusters, squares), (chunk, places)| {
                let count = places.len();
                let rows = values.slice_axis(Axis(0), (chunk * CHUNK..chunk * CHUNK + count).into());
                let mut scaled = scaled.slice_axis_mut(Axis(1), (..count).into());
                for (scale, mut axis) in self.scales.iter().zip(scaled.rows_mut()) {
                    match columns[scale.metric] {
                        Some(column) => {
                            axis.zip_mut_with(&rows.column(column), |scaled, &value| *scaled = scale.apply(value))
                        }
                        None => axis.fill(f64::NAN),
                    }
                }
                kernel
                    .classify(scaled.t(), Some(&mut clusters[..count]), Some(&mut squares[..count]))
                    .map_err(HealthError::clustering)?;
                for (row, place) in places.iter_mut().enumerate() {
                    let value = |metric: usize| columns[metric].map_or(f64::NAN, |column| rows[[row, column]]);
                    let partial = || self.nearest(value).map(|(cluster, _)| cluster);
                    *place = if squares[row].is_finite() { Some(clusters[row]) } else { partial() }
                        .map(|cluster| cluster as u16);
                }
                Ok::<(), HealthError>(())
            },
        )?;
        Ok(places)
    }
}

/// Z-scores for the metrics worth clustering on, or every metric as it is if `raw`.
fn scales(metrics: &[Metric], values: ArrayView2<'_, f64>, columns: &[usize], raw: bool) -> Vec<Scale> {
    let present = |metric: usize| values.column(columns[metric]).into_iter().copied().filter(|&value| usable(value));
    if raw {
        return (0..metrics.len()).map(|metric| Scale { metric, origin: 0.0, factor: 1.0 }).collect();
    }
    // A counter tells how old a boot is, not what state it is in.
    let has_gauges = metrics.iter().any(|metric| !metric.counter);
    let eligible = (0..metrics.len()).filter(|&metric| !(has_gauges && metrics[metric].counter));
    let counts: Vec<(usize, f64)> = eligible.map(|metric| (metric, present(metric).count() as f64)).collect();
    let most = counts.iter().map(|&(_, count)| count).fold(0.0, f64::max);
    let scale = |(metric, count): (usize, f64)| {
        let (origin, deviation) = mean_and_deviation(present(metric));
        let spread = (deviation * (1.0 - 1.0 / count).sqrt()).max(metrics[metric].step.unwrap_or(0.0));
        Scale { metric, origin, factor: if spread > 1e-30 { 1.0 / spread } else { 1.0 } }
    };
    counts.into_iter().filter(|&(_, count)| count >= FULL_ENOUGH * most).map(scale).collect()
}

fn complete_rows(scales: &[Scale], values: ArrayView2<'_, f64>, columns: &[usize]) -> Array2<f64> {
    let is_complete = |&row: &usize| scales.iter().all(|scale| usable(values[[row, columns[scale.metric]]]));
    let rows: Vec<usize> = (0..values.nrows()).filter(is_complete).collect();
    Array2::from_shape_fn((rows.len(), scales.len()), |(row, axis)| {
        scales[axis].apply(values[[rows[row], columns[scales[axis].metric]]])
    })
}

/// Rows spread over the table by the golden ratio, which no order of devices can fall in step with.
pub(super) fn spread_sample(rows: usize, size: usize) -> Vec<usize> {
    let golden = (5.0_f64.sqrt() - 1.0) / 2.0;
    (0..size.max(1)).map(|index| ((index as f64 * golden).fract() * rows as f64) as usize).collect()
}
