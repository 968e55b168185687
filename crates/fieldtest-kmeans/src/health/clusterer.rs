//! The algorithms that propose clusters. Bands, judging and the saved file do not depend on which one did.

use std::collections::HashSet;

use linfa::DatasetBase;
use linfa::traits::{Fit, Predict, Transformer};
use linfa_rand::SeedableRng;
use ndarray::{ArrayView2, Axis};
use rand_xoshiro::Xoshiro256Plus;

use super::HealthError;
use super::space::{MAX_CLUSTERS, spread_sample};
use crate::{ChooseK, KMeans, KScore};

/// Splits scaled readings into clusters. The model takes each cluster's mean as its centroid.
///
/// ```
/// use fieldtest_kmeans::health::{Clusterer, HealthError, HealthModel, Partition};
/// use fieldtest_kmeans::ndarray::{Array2, ArrayView2};
///
/// struct AboveTheMean;
///
/// impl Clusterer for AboveTheMean {
///     fn partition(&self, scaled: ArrayView2<f64>, _seed: u64) -> Result<Partition, HealthError> {
///         Ok(scaled.column(0).iter().map(|&z| Some(usize::from(z > 0.0))).collect())
///     }
/// }
///
/// let readings = Array2::from_shape_fn((90, 1), |(row, _)| if row < 60 { 40_000.0 } else { 20_000.0 });
/// let model = HealthModel::params(["free_heap"]).clusterer(AboveTheMean).fit(readings.view())?;
/// assert_eq!(model.clusters()[1].size, 30);
/// # Ok::<(), HealthError>(())
/// ```
pub trait Clusterer: Send + Sync {
    /// The most rows that it should be given; a larger table is sampled. By default it gets them all.
    fn sample_size(&self) -> Option<usize> {
        None
    }

    /// Places each row, none of which has a missing value.
    fn partition(&self, scaled: ArrayView2<'_, f64>, seed: u64) -> Result<Partition, HealthError>;
}

/// What a [`Clusterer`] proposes. Collect one from each row's cluster.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Partition {
    /// Each row's cluster, by any numbering, or nothing for noise.
    pub clusters: Vec<Option<usize>>,
    /// The scores from which the number of clusters was chosen, if it was.
    pub k_scores: Vec<KScore>,
}

impl FromIterator<Option<usize>> for Partition {
    fn from_iter<I: IntoIterator<Item = Option<usize>>>(clusters: I) -> Self {
        Self { clusters: clusters.into_iter().collect(), k_scores: Vec::new() }
    }
}

/// This crate's K-Means, on every row. By default k is chosen from 2 to 8 by silhouette, on 50,000 at most.
#[derive(Debug, Clone, Copy, Default)]
pub struct Centroids {
    k: Option<usize>,
}

impl Centroids {
    const MOST_CHOSEN: usize = 8;
    const ROWS_TO_CHOOSE_ON: usize = 50_000;

    /// With this many clusters.
    pub(crate) fn exactly(k: usize) -> Self {
        Self { k: Some(k) }
    }
}

impl Clusterer for Centroids {
    fn partition(&self, scaled: ArrayView2<'_, f64>, seed: u64) -> Result<Partition, HealthError> {
        // A single start often ends in a worse optimum, and a small table can afford many.
        let restarts = if scaled.nrows() <= 20_000 { 50 } else { 10 };
        let params = |k: usize| KMeans::params(k).seed(seed).n_runs(restarts);
        let dataset = DatasetBase::from(scaled);
        let (model, k_scores) = if let Some(k) = self.k {
            check_k(scaled, k)?;
            (params(k).fit(&dataset).map_err(HealthError::clustering)?, Vec::new())
        } else {
            let is_large = scaled.nrows() > Self::ROWS_TO_CHOOSE_ON;
            let sample =
                is_large.then(|| scaled.select(Axis(0), &spread_sample(scaled.nrows(), Self::ROWS_TO_CHOOSE_ON)));
            let sample = sample.as_ref().map_or(scaled.view(), |sample| sample.view());
            let (most, quick) = (distinct_rows(sample, Self::MOST_CHOSEN), |k| params(k).n_runs(10).tolerance(1e-2));
            let choice = ChooseK::new(most.min(2)..=most).params(quick(1)).fit(&DatasetBase::from(sample));
            let choice = choice.map_err(HealthError::clustering)?;
            let model =
                if is_large { quick(choice.k).fit(&dataset).map_err(HealthError::clustering)? } else { choice.model };
            (model, choice.scores)
        };
        Ok(Partition { k_scores, ..model.predict(&scaled).into_iter().map(Some).collect() })
    }
}

/// linfa-clustering's Gaussian mixture, on a sample of 10,000 rows.
#[derive(Debug, Clone, Copy)]
pub struct GaussianMixture {
    components: usize,
}

impl GaussianMixture {
    /// With this many components.
    pub fn new(components: usize) -> Self {
        Self { components }
    }
}

impl Clusterer for GaussianMixture {
    fn sample_size(&self) -> Option<usize> {
        Some(10_000)
    }

    fn partition(&self, scaled: ArrayView2<'_, f64>, seed: u64) -> Result<Partition, HealthError> {
        check_k(scaled, self.components)?;
        let params = linfa_clustering::GaussianMixtureModel::params(self.components)
            .with_rng(Xoshiro256Plus::seed_from_u64(seed))
            // Devices repeat values exactly, which would leave a component with no width.
            .reg_covariance(1e-3)
            .max_n_iterations(500);
        let model = params.fit(&DatasetBase::from(scaled)).map_err(HealthError::clustering)?;
        Ok(model.predict(&scaled).into_iter().map(Some).collect())
    }
}

/// linfa-clustering's DBSCAN, on a sample of 5,000 rows. What it calls noise joins the nearest cluster.
#[derive(Debug, Clone, Copy)]
pub struct Dbscan {
    /// How near neighbours are, in standard deviations: 0.75 by default.
    pub radius: f64,
    /// How many neighbours make a core: 10 by default.
    pub min_points: usize,
}

impl Default for Dbscan {
    fn default() -> Self {
        Self { radius: 0.75, min_points: 10 }
    }
}

impl Clusterer for Dbscan {
    fn sample_size(&self) -> Option<usize> {
        Some(5_000)
    }

    fn partition(&self, scaled: ArrayView2<'_, f64>, _seed: u64) -> Result<Partition, HealthError> {
        let params = linfa_clustering::Dbscan::params(self.min_points).tolerance(self.radius);
        Ok(params.transform(&scaled).map_err(HealthError::clustering)?.into_iter().collect())
    }
}

fn check_k(scaled: ArrayView2<'_, f64>, k: usize) -> Result<(), HealthError> {
    HealthError::ensure((1..=MAX_CLUSTERS).contains(&k), || format!("k must be from 1 to {MAX_CLUSTERS}, not {k}"))?;
    match distinct_rows(scaled, k) {
        distinct if distinct < k => Err(HealthError::TooFewDistinct { k, distinct }),
        _ => Ok(()),
    }
}

/// The number of different rows, counted no further than `enough`.
fn distinct_rows(rows: ArrayView2<'_, f64>, enough: usize) -> usize {
    let mut seen = HashSet::new();
    for row in rows.rows() {
        if seen.len() == enough {
            break;
        }
        seen.insert(row.iter().map(|value| (value + 0.0).to_bits()).collect::<Vec<_>>());
    }
    seen.len()
}
