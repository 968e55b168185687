//! linfa's training traits, as a thin generic front to the kernel.

use linfa::traits::{Fit, FitWith};
use linfa::{DatasetBase, Float, ParamGuard};
use linfa_clustering::{IncrKMeansError, KMeansInit};
use linfa_rand::Rng;
use ndarray::{ArrayBase, Data, Ix2};

use crate::kernel::{self, Job, Rows, Start, Training};
use crate::{KMeans, KMeansError, KMeansParams, KMeansValidParams};

impl<F: Float, R: Rng + Clone> KMeansValidParams<F, R> {
    pub(crate) fn training<'a, S: Data<Elem = F>, T>(
        &self,
        dataset: &'a DatasetBase<ArrayBase<S, Ix2>, T>,
    ) -> Result<Training<'a>, KMeansError> {
        Training::new(Rows::new(dataset.records.view()), dataset.weights.view(), self.instruction_set, &self.job())
    }

    pub(crate) fn job(&self) -> Job<'_> {
        let start = match self.init_method() {
            KMeansInit::Precomputed(centroids) => Start::Given(Rows::new(centroids.view())),
            KMeansInit::Random => Start::Random,
            _ => Start::PlusPlus,
        };
        Job {
            clusters: self.n_clusters(),
            start,
            runs: self.n_runs(),
            seed: self.rng().clone().next_u64(),
            tolerance: self.tolerance().to_f64().unwrap_or(0.0),
            max_iterations: self.max_n_iterations(),
            watcher: self.callback.as_ref().map(|callback| &*callback.0),
        }
    }

    pub(crate) fn fit_arranged(&self, training: &Training) -> Result<KMeans<F>, KMeansError> {
        Ok(KMeans::from_fitted(kernel::fit(training, &self.job())?, self.instruction_set))
    }

    fn fit_to(&self, training: &Training) -> Result<KMeans<F>, KMeansError> {
        training.arranged(self.job().effort(), |training| self.fit_arranged(training))
    }

    /// One mini-batch step, and whether it moved the centroids by less than the tolerance.
    fn step<S: Data<Elem = F>, T>(
        &self,
        model: Option<KMeans<F>>,
        chunk: &DatasetBase<ArrayBase<S, Ix2>, T>,
    ) -> Result<(KMeans<F>, bool), KMeansError> {
        let training = self.training(chunk)?;
        let model = match (model, self.init_method()) {
            (Some(model), _) => model,
            (None, KMeansInit::Precomputed(centroids)) => KMeans::from_centroids(centroids.clone())?,
            // One chunk says nothing of the next, so the first never counts as converged.
            (None, _) => return Ok((self.fit_to(&training)?, false)),
        };
        KMeansError::expect("centroids", self.n_clusters(), model.centroids().nrows())?;
        let (fitted, shift) = kernel::absorb(&training, &model.fitted)?;
        Ok((KMeans::from_fitted(fitted, self.instruction_set), F::cast(shift) < self.tolerance()))
    }
}

impl<F: Float, R: Rng + Clone, S: Data<Elem = F>, T> Fit<ArrayBase<S, Ix2>, T, KMeansError>
    for KMeansValidParams<F, R>
{
    type Object = KMeans<F>;

    /// Clusters the dataset's rows, under its sample weights if it has any.
    fn fit(&self, dataset: &DatasetBase<ArrayBase<S, Ix2>, T>) -> Result<KMeans<F>, KMeansError> {
        self.fit_to(&self.training(dataset)?)
    }
}

impl<'a, F: Float, R: Rng + Clone, S: Data<Elem = F>, T> FitWith<'a, ArrayBase<S, Ix2>, T, IncrKMeansError<KMeans<F>>>
    for KMeansValidParams<F, R>
{
    type ObjectIn = Option<KMeans<F>>;
    type ObjectOut = KMeans<F>;

    /// One mini-batch step: each centroid becomes the mean of all the rows it has been given so far. As in linfa, the
    /// model comes back inside `NotConverged` until a step moves it by less than the tolerance.
    fn fit_with(
        &self,
        model: Option<KMeans<F>>,
        dataset: &'a DatasetBase<ArrayBase<S, Ix2>, T>,
    ) -> Result<KMeans<F>, IncrKMeansError<KMeans<F>>> {
        match self.step(model, dataset) {
            Ok((model, true)) => Ok(model),
            Ok((model, false)) => Err(IncrKMeansError::NotConverged(model)),
            Err(error) => Err(linfa::Error::Parameters(error.to_string()).into()),
        }
    }
}

impl<F: Float, R: Rng + Clone> KMeansParams<F, R> {
    /// Mini-batch training on every chunk of an iterator, with one chunk in memory at a time.
    ///
    /// The first chunk decides where the centroids start, so each chunk should be a fair mix of the data: cut a
    /// fleet's readings by time, not by device. Empty chunks are skipped.
    pub fn fit_chunks<S: Data<Elem = F>>(
        &self,
        chunks: impl IntoIterator<Item = ArrayBase<S, Ix2>>,
    ) -> Result<KMeans<F>, KMeansError> {
        let params = self.check_ref()?;
        let mut model = None;
        for chunk in chunks.into_iter().filter(|chunk| chunk.nrows() > 0) {
            model = Some(params.step(model, &DatasetBase::new(chunk, ()))?.0);
        }
        model.ok_or(KMeansError::NoRows)
    }
}
