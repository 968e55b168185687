use std::fmt;
use std::marker::PhantomData;

use linfa::Float;
use linfa::traits::{PredictInplace, Transformer};
use linfa_nn::distance::L2Dist;
use linfa_rand::{Rng, SeedableRng};
use ndarray::{Array1, Array2, ArrayBase, ArrayView2, Axis, Data, Ix1, Ix2};
use rand_xoshiro::Xoshiro256Plus;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::kernel::{Classifier, Fitted, InstructionSet, Rows};
use crate::{KMeansError, KMeansParams};

const DEFAULT_SEED: u64 = 42;
const FORMAT_VERSION: u32 = 1;

/// Centroids found by Lloyd's method, with the interface of `linfa_clustering::KMeans`.
///
/// Every row goes to the centroid that is nearest in f64 arithmetic, and to the lowest-numbered one in a tie. A cluster
/// that loses all its rows keeps its centroid.
///
/// # Panics
/// linfa's `predict` and `transform` cannot return an error, so they panic, as linfa's own do, if the number of columns
/// is not the model's. [`classify`](Self::classify) returns an error instead.
#[derive(Clone)]
pub struct KMeans<F: Float, D = L2Dist> {
    centroids: Array2<F>,
    cluster_count: Array1<F>,
    pub(crate) fitted: Fitted,
    classifier: Classifier,
    distance: PhantomData<D>,
}

impl<F: Float> KMeans<F> {
    /// Parameters for `n_clusters` clusters, with a fixed seed.
    pub fn params(n_clusters: usize) -> KMeansParams<F> {
        Self::params_with_rng(n_clusters, Xoshiro256Plus::seed_from_u64(DEFAULT_SEED))
    }

    /// Parameters with your own source of random starts.
    pub fn params_with_rng<R: Rng>(n_clusters: usize, rng: R) -> KMeansParams<F, R> {
        KMeansParams::new(n_clusters, rng, L2Dist)
    }

    /// The same, with linfa's way to name the distance. Other distances stay with linfa.
    pub fn params_with<R: Rng>(n_clusters: usize, rng: R, dist_fn: L2Dist) -> KMeansParams<F, R> {
        KMeansParams::new(n_clusters, rng, dist_fn)
    }

    /// A model with these centroids, one a row, that has seen no data.
    pub fn from_centroids(centroids: Array2<F>) -> Result<Self, KMeansError> {
        let fitted = Fitted::untrained(Rows::new(centroids.view()))?;
        Ok(Self::from_fitted(fitted, InstructionSet::widest()))
    }

    pub(crate) fn from_fitted(fitted: Fitted, instruction_set: InstructionSet) -> Self {
        let centroids = fitted.centroids.mapv(F::cast);
        Self {
            classifier: Classifier::new(Rows::new(centroids.view()), instruction_set),
            centroids,
            cluster_count: fitted.weights.iter().copied().map(F::cast).collect(),
            fitted,
            distance: PhantomData,
        }
    }

    /// The centroids, one a row.
    pub fn centroids(&self) -> &Array2<F> {
        &self.centroids
    }

    /// The number of training rows in each cluster, or the sum of their weights.
    pub fn cluster_count(&self) -> &Array1<F> {
        &self.cluster_count
    }

    /// The *mean* squared distance of a training row from its centroid, as in linfa. After a mini-batch step, that of
    /// the last chunk.
    pub fn inertia(&self) -> F {
        F::cast(self.fitted.mean_square)
    }

    /// The *sum* of those squared distances, which is what scikit-learn calls inertia.
    pub fn inertia_sum(&self) -> f64 {
        self.fitted.mean_square * self.fitted.weights.iter().sum::<f64>()
    }

    /// The iterations that the winning run took.
    pub fn n_iterations(&self) -> u64 {
        self.fitted.iterations
    }

    /// Writes each row's cluster, and its squared distance from that centroid, into the slices that are given.
    ///
    /// A row with a missing value gets cluster 0 and a distance of NaN.
    pub fn classify(
        &self,
        rows: ArrayView2<F>,
        clusters: Option<&mut [usize]>,
        squared_distances: Option<&mut [f64]>,
    ) -> Result<(), KMeansError> {
        self.classifier.classify(Rows::new(rows), clusters, squared_distances)
    }
}

#[track_caller]
fn or_panic<T>(result: Result<T, KMeansError>) -> T {
    result.unwrap_or_else(|error| panic!("{error}"))
}

impl<F: Float, S: Data<Elem = F>> PredictInplace<ArrayBase<S, Ix2>, Array1<usize>> for KMeans<F> {
    fn predict_inplace(&self, rows: &ArrayBase<S, Ix2>, clusters: &mut Array1<usize>) {
        if !clusters.is_standard_layout() {
            *clusters = Array1::zeros(clusters.len());
        }
        or_panic(self.classify(rows.view(), clusters.as_slice_mut(), None));
    }

    fn default_target(&self, rows: &ArrayBase<S, Ix2>) -> Array1<usize> {
        Array1::zeros(rows.nrows())
    }
}

impl<F: Float, S: Data<Elem = F>> PredictInplace<ArrayBase<S, Ix1>, usize> for KMeans<F> {
    /// Allocates nothing.
    fn predict_inplace(&self, row: &ArrayBase<S, Ix1>, cluster: &mut usize) {
        *cluster = or_panic(self.classifier.classify_one(&Rows::new(row.view().insert_axis(Axis(0)))));
    }

    fn default_target(&self, _: &ArrayBase<S, Ix1>) -> usize {
        0
    }
}

impl<F: Float, S: Data<Elem = F>> Transformer<&ArrayBase<S, Ix2>, Array1<F>> for KMeans<F> {
    /// Each row's *squared* distance from its nearest centroid, as in linfa.
    fn transform(&self, rows: &ArrayBase<S, Ix2>) -> Array1<F> {
        let mut squares = vec![0.0; rows.nrows()];
        or_panic(self.classify(rows.view(), None, Some(&mut squares)));
        squares.into_iter().map(F::cast).collect()
    }
}

impl<F: Float, D> PartialEq for KMeans<F, D> {
    fn eq(&self, other: &Self) -> bool {
        self.fitted == other.fitted
    }
}

impl<F: Float, D> fmt::Debug for KMeans<F, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KMeans")
            .field("centroids", &self.centroids)
            .field("cluster_count", &self.cluster_count)
            .field("inertia", &self.fitted.mean_square)
            .finish()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: u32,
    centroids: Vec<Vec<f64>>,
    cluster_count: Vec<f64>,
    inertia: f64,
    iterations: u64,
}

impl Stored {
    fn into_fitted(self) -> Result<Fitted, KMeansError> {
        let columns = self.centroids.first().map_or(0, Vec::len);
        self.centroids.iter().try_for_each(|row| KMeansError::expect("columns", columns, row.len()))?;
        KMeansError::expect("cluster counts", self.centroids.len(), self.cluster_count.len())?;
        let centroids = Array2::from_shape_fn((self.centroids.len(), columns), |(j, c)| self.centroids[j][c]);
        let untrained = Fitted::untrained(Rows::F64(centroids.view()))?;
        Ok(Fitted { weights: self.cluster_count, mean_square: self.inertia, iterations: self.iterations, ..untrained })
    }
}

impl<F: Float> Serialize for KMeans<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Fitted { centroids, weights, mean_square: inertia, iterations } = self.fitted.clone();
        let centroids = centroids.rows().into_iter().map(|row| row.to_vec()).collect();
        Stored { version: FORMAT_VERSION, centroids, cluster_count: weights, inertia, iterations }.serialize(serializer)
    }
}

impl<'de, F: Float> Deserialize<'de> for KMeans<F> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde::de::Error;
        let stored = Stored::deserialize(deserializer)?;
        if stored.version != FORMAT_VERSION {
            let found = stored.version;
            return Err(Error::custom(format_args!(
                "K-Means format {found} is not known; this reads {FORMAT_VERSION}"
            )));
        }
        Ok(Self::from_fitted(stored.into_fitted().map_err(Error::custom)?, InstructionSet::widest()))
    }
}
