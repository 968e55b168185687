//! Choosing the number of clusters.

use std::ops::RangeInclusive;

use linfa::{DatasetBase, Float, ParamGuard};
use linfa_clustering::KMeansParamsError;
use ndarray::{ArrayBase, Data, Ix2};

use crate::kernel::{self, Rows};
use crate::{KMeans, KMeansError, KMeansParams};

/// Fits K-Means for each k in a range, and keeps the one with the best silhouette.
///
/// Every fit is on all the rows. Only the silhouette, whose cost is quadratic, is on a sample.
///
/// ```
/// use fieldtest_kmeans::{ChooseK, linfa::DatasetBase, ndarray::Array2};
///
/// let three_groups = Array2::from_shape_fn((90, 1), |(row, _)| (row % 3 * 100 + row % 7) as f64);
/// let choice = ChooseK::new(2..=6).fit(&DatasetBase::from(three_groups))?;
/// assert_eq!(choice.k, 3);
/// # Ok::<(), fieldtest_kmeans::KMeansError>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct ChooseK<F: Float> {
    range: RangeInclusive<usize>,
    sample_size: usize,
    params: KMeansParams<F>,
}

/// How well one number of clusters fits.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct KScore {
    /// The number of clusters.
    pub k: usize,
    /// The mean silhouette of the sample, from -1 to 1; 0 where the sample lies in one cluster.
    pub silhouette: f64,
    /// The sum of squared distances over all rows: the height of the elbow curve.
    pub inertia: f64,
}

/// What [`ChooseK`] found.
#[derive(Debug, Clone, PartialEq)]
pub struct KChoice<F: Float> {
    /// The k with the best silhouette; the smallest, in a tie.
    pub k: usize,
    /// The model for that k.
    pub model: KMeans<F>,
    /// The score of each k tried, in order.
    pub scores: Vec<KScore>,
}

impl<F: Float> ChooseK<F> {
    /// Tries each k in `range` that does not exceed the number of rows, with a sample of 2,000 rows.
    pub fn new(range: RangeInclusive<usize>) -> Self {
        Self { params: KMeans::params(*range.start()), range, sample_size: 2000 }
    }

    /// The number of rows on which the silhouette is measured.
    pub fn sample_size(self, sample_size: usize) -> Self {
        Self { sample_size, ..self }
    }

    /// The settings of each fit, such as its seed and tolerance. Their number of clusters is ignored.
    pub fn params(self, params: KMeansParams<F>) -> Self {
        Self { params, ..self }
    }

    /// Fits and scores each k.
    pub fn fit<S: Data<Elem = F>, T>(
        &self,
        dataset: &DatasetBase<ArrayBase<S, Ix2>, T>,
    ) -> Result<KChoice<F>, KMeansError> {
        let params = |k| self.params.clone().clusters(k).check();
        let first = params(*self.range.start())?;
        let training = first.training(dataset)?;
        let most = dataset.records.nrows().max(first.n_clusters());
        let each_k = self.range.clone().take_while(|&k| k <= most).map(params).collect::<Result<Vec<_>, _>>()?;
        let effort = each_k.iter().map(|params| params.job().effort()).fold(0, usize::saturating_add);
        let mut models: Vec<_> = training
            .arranged(effort, |training| each_k.iter().map(|params| params.fit_arranged(training)).collect())?;

        let sample = training.sample_rows(self.sample_size, first.job().seed).mapv(F::cast);
        let mut partitions = vec![vec![0; sample.nrows()]; models.len()];
        for (model, clusters) in models.iter().zip(&mut partitions) {
            model.classify(sample.view(), Some(clusters), None)?;
        }
        let silhouettes = kernel::silhouettes(Rows::new(sample.view()), &partitions, first.instruction_set);
        let scores: Vec<_> = (self.range.clone().zip(&models).zip(silhouettes))
            .map(|((k, model), silhouette)| KScore { k, silhouette, inertia: model.inertia_sum() })
            .collect();
        let best = (0..scores.len()).min_by(|&a, &b| scores[b].silhouette.total_cmp(&scores[a].silhouette));
        let best = best.ok_or(KMeansParamsError::NClusters)?;
        Ok(KChoice { k: scores[best].k, model: models.swap_remove(best), scores })
    }
}
