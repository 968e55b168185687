use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use linfa::{Float, ParamGuard};
use linfa_clustering::{KMeansAlgorithm, KMeansInit, KMeansParamsError};
use linfa_nn::distance::L2Dist;
use linfa_rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256Plus;

use crate::kernel::{InstructionSet, Progress, Watcher};

/// The builder that [`KMeans::params`](crate::KMeans::params) returns. Finish it with linfa's `fit` or `fit_with`.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct KMeansParams<F: Float, R = Xoshiro256Plus, D = L2Dist>(KMeansValidParams<F, R, D>);

/// Parameters that have passed linfa's `check`.
#[derive(Debug, Clone, PartialEq)]
pub struct KMeansValidParams<F: Float, R = Xoshiro256Plus, D = L2Dist> {
    n_clusters: usize,
    n_runs: usize,
    tolerance: F,
    max_n_iterations: u64,
    init: KMeansInit<F>,
    rng: R,
    dist_fn: D,
    algorithm: KMeansAlgorithm,
    pub(crate) instruction_set: InstructionSet,
    pub(crate) callback: Option<Callback>,
}

#[derive(Clone)]
pub(crate) struct Callback(pub(crate) Arc<Watcher>);

impl fmt::Debug for Callback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Callback")
    }
}

impl PartialEq for Callback {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<F: Float, R: Rng> KMeansParams<F, R> {
    /// linfa's defaults: k-means++, 10 runs, at most 300 iterations each, and a tolerance of 1e-4.
    pub fn new(n_clusters: usize, rng: R, dist_fn: L2Dist) -> Self {
        Self(KMeansValidParams {
            n_clusters,
            n_runs: 10,
            tolerance: F::cast(1e-4),
            max_n_iterations: 300,
            init: KMeansInit::KMeansPlusPlus,
            rng,
            dist_fn,
            algorithm: KMeansAlgorithm::Lloyd,
            instruction_set: InstructionSet::widest(),
            callback: None,
        })
    }

    /// How many times to start afresh; the run with the least inertia wins. Given centroids are run once.
    pub fn n_runs(self, n_runs: usize) -> Self {
        Self(KMeansValidParams { n_runs, ..self.0 })
    }

    /// A run ends when its centroids, taken as one vector, move less than this distance in an iteration.
    pub fn tolerance(self, tolerance: F) -> Self {
        Self(KMeansValidParams { tolerance, ..self.0 })
    }

    /// A run ends after this many iterations, converged or not.
    pub fn max_n_iterations(self, max_n_iterations: u64) -> Self {
        Self(KMeansValidParams { max_n_iterations, ..self.0 })
    }

    /// How each run starts. `KMeansPara` is served by k-means++, which it approximates.
    pub fn init_method(self, init: KMeansInit<F>) -> Self {
        Self(KMeansValidParams { init, ..self.0 })
    }

    /// Changes nothing: linfa's variants give one result, and one kernel serves both.
    pub fn algorithm(self, algorithm: KMeansAlgorithm) -> Self {
        Self(KMeansValidParams { algorithm, ..self.0 })
    }

    /// Runs on a narrower instruction set than the widest. The result is the same.
    pub fn instruction_set(self, instruction_set: InstructionSet) -> Self {
        Self(KMeansValidParams { instruction_set, ..self.0 })
    }

    /// Calls `callback` after each iteration; `ControlFlow::Break` cancels the fit.
    ///
    /// It is called from the thread pool, and on a small input several runs go on at once.
    pub fn progress(self, callback: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self(KMeansValidParams { callback: Some(Callback(Arc::new(callback))), ..self.0 })
    }

    pub(crate) fn clusters(self, n_clusters: usize) -> Self {
        Self(KMeansValidParams { n_clusters, ..self.0 })
    }
}

impl<F: Float, R: Rng + SeedableRng> KMeansParams<F, R> {
    /// Seeds the random starts. A seed gives the same model on any machine and any number of threads.
    pub fn seed(self, seed: u64) -> Self {
        Self(KMeansValidParams { rng: R::seed_from_u64(seed), ..self.0 })
    }
}

impl<F: Float, R: Rng> ParamGuard for KMeansParams<F, R> {
    type Checked = KMeansValidParams<F, R>;
    type Error = KMeansParamsError;

    fn check_ref(&self) -> Result<&Self::Checked, Self::Error> {
        match &self.0 {
            KMeansValidParams { n_clusters: 0, .. } => Err(KMeansParamsError::NClusters),
            KMeansValidParams { n_runs: 0, .. } => Err(KMeansParamsError::NRuns),
            KMeansValidParams { max_n_iterations: 0, .. } => Err(KMeansParamsError::MaxIterations),
            params if params.tolerance > F::zero() => Ok(params),
            _ => Err(KMeansParamsError::Tolerance),
        }
    }

    fn check(self) -> Result<Self::Checked, Self::Error> {
        self.check_ref()?;
        Ok(self.0)
    }
}

impl<F: Float, R, D> KMeansValidParams<F, R, D> {
    /// The number of clusters.
    pub fn n_clusters(&self) -> usize {
        self.n_clusters
    }

    /// The number of fresh starts.
    pub fn n_runs(&self) -> usize {
        self.n_runs
    }

    /// The movement under which a run has converged.
    pub fn tolerance(&self) -> F {
        self.tolerance
    }

    /// The most iterations in a run.
    pub fn max_n_iterations(&self) -> u64 {
        self.max_n_iterations
    }

    /// How each run starts.
    pub fn init_method(&self) -> &KMeansInit<F> {
        &self.init
    }

    /// The source of the random starts.
    pub fn rng(&self) -> &R {
        &self.rng
    }

    /// The distance, which is always Euclidean.
    pub fn dist_fn(&self) -> &D {
        &self.dist_fn
    }

    /// The variant that was asked for.
    pub fn algorithm(&self) -> &KMeansAlgorithm {
        &self.algorithm
    }
}
