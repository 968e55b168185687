//! Whole jobs: seeding, iterating to convergence, and keeping the best of several runs.

use std::ops::ControlFlow;

use linfa_clustering::KMeansParamsError;
use ndarray::Array2;
use rayon::prelude::*;

use super::lloyd::{Assignment, distance};
use super::seeding::Seeding;
use super::sketch::Sketch;
use super::{MOST_CLUSTERS, Rows, Training, worth_threads};
use crate::KMeansError;

/// A run costs about as much as this many passes over the data.
const PASSES_IN_A_RUN: usize = 30;
/// What runs that go side by side may hold between them, however many threads there are.
const BYTES_FOR_RUNS: usize = 3_000_000;
/// Rounding the centroids at the end may add this share to the inertia. If it would add more, every step rounds them.
const HARMLESS_ROUNDING: f64 = 1e-9;

/// Where a fit has got to, after an iteration.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The run, from 0.
    pub run: usize,
    /// The number of runs.
    pub runs: usize,
    /// The iterations that this run has done.
    pub iteration: u64,
    /// The mean squared distance of a row from its centroid.
    pub inertia: f64,
    /// How far the iteration moved the centroids, taken as one vector.
    pub shift: f64,
}

pub(crate) type Watcher = dyn Fn(Progress) -> ControlFlow<()> + Send + Sync;

pub(crate) enum Start<'a> {
    Given(Rows<'a>),
    Random,
    PlusPlus,
}

pub(crate) struct Job<'a> {
    pub(crate) clusters: usize,
    pub(crate) start: Start<'a>,
    pub(crate) runs: usize,
    pub(crate) seed: u64,
    pub(crate) tolerance: f64,
    pub(crate) max_iterations: u64,
    pub(crate) watcher: Option<&'a Watcher>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Fitted {
    pub(crate) centroids: Array2<f64>,
    pub(crate) weights: Vec<f64>,
    pub(crate) mean_square: f64,
    pub(crate) iterations: u64,
}

impl Fitted {
    pub(crate) fn untrained(centroids: Rows) -> Result<Self, KMeansError> {
        check_clusters(centroids.count())?;
        centroids.validate("centroids")?;
        Ok(Self {
            centroids: centroids.to_f64(),
            weights: vec![0.0; centroids.count()],
            mean_square: 0.0,
            iterations: 0,
        })
    }
}

fn check_clusters(clusters: usize) -> Result<(), KMeansError> {
    match clusters {
        0 => Err(KMeansParamsError::NClusters.into()),
        1..=MOST_CLUSTERS => Ok(()),
        _ => Err(KMeansError::TooManyClusters(clusters)),
    }
}

pub(crate) fn fit(training: &Training, job: &Job) -> Result<Fitted, KMeansError> {
    let (rows, columns, clusters) = (training.rows.count(), training.rows.columns(), job.clusters);
    check_clusters(clusters)?;
    if let Start::Given(centroids) = job.start {
        KMeansError::expect("starting centroids", clusters, centroids.count())?;
        KMeansError::expect("columns in the starting centroids", columns, centroids.columns())?;
        centroids.validate("centroids")?;
    } else if rows < clusters {
        return Err(KMeansError::TooFewRows { rows, clusters });
    }
    let runs = job.runs();
    // Too few rows to share out leave the threads to the restarts.
    let threaded =
        worth_threads(rows, columns, clusters) && (runs == 1 || rows > 128 * clusters || clusters * columns > 4096);
    let workspace =
        || (Seeding::new(training, threaded), Assignment::new(training, clusters, job.max_iterations, threaded));
    let better = |best: Fitted, next: Fitted| if next.mean_square < best.mean_square { next } else { best };
    let in_turn = || {
        let mut workspace = workspace();
        let first = job.run(training, &mut workspace, 0)?;
        (1..runs).try_fold(first, |best, run| Ok(better(best, job.run(training, &mut workspace, run)?)))
    };
    if threaded {
        // From inside the pool, a pass is handed to threads that are still awake.
        rayon::scope(|_| in_turn())
    } else if runs > 1 && worth_threads(rows * PASSES_IN_A_RUN, columns, clusters) {
        // A generous estimate: 8 bytes a row, any sketch, and 14 tables of sums or of centroids.
        let sketched = if Sketch::is_worthwhile(training, clusters, job.max_iterations) { columns + 1 } else { 0 };
        let most_at_once = (BYTES_FOR_RUNS / ((8 + 2 * sketched) * rows + 14 * 8 * clusters * (columns + 2))).max(2);
        let in_a_row = if rayon::current_num_threads() > most_at_once { runs.div_ceil(most_at_once) } else { 1 };
        let results =
            (0..runs).into_par_iter().with_min_len(in_a_row).map(|run| job.run(training, &mut workspace(), run));
        results.try_reduce_with(|a, b| Ok(better(a, b))).unwrap_or(Err(KMeansParamsError::NRuns.into()))
    } else {
        in_turn()
    }
}

impl Job<'_> {
    /// Roughly how many distances a row will cost, with the rest of a pass counted as eight.
    pub(crate) fn effort(&self) -> usize {
        let passes = if self.clusters == 1 { 1 } else { self.max_iterations.min(PASSES_IN_A_RUN as u64) as usize };
        self.runs().saturating_mul(passes).saturating_mul(self.clusters.saturating_add(8))
    }

    fn runs(&self) -> usize {
        // A given start, like a single cluster, leaves nothing to chance.
        if matches!(self.start, Start::Given(_)) || self.clusters == 1 { 1 } else { self.runs }
    }

    fn run(
        &self,
        training: &Training,
        (seeding, assignment): &mut (Seeding, Assignment),
        run: usize,
    ) -> Result<Fitted, KMeansError> {
        let start = match self.start {
            Start::Given(centroids) => centroids.to_f64(),
            Start::Random => training.sample_rows(self.clusters, self.seed.wrapping_add(run as u64)),
            Start::PlusPlus => seeding.centroids(self.clusters, self.seed, run),
        };
        assignment.start(start)?;
        let mut iteration = 0;
        loop {
            iteration += 1;
            let exact = assignment.means();
            let rounded = exact.mapv(|mean| training.rows.round(mean));
            let rounding = distance(&exact, &rounded).powi(2);
            let is_coarse = rounding > 0.0 && rounding > HARMLESS_ROUNDING * assignment.mean_square();
            let shift = distance(&assignment.centroids, if is_coarse { &rounded } else { &exact });
            let last = shift < self.tolerance || iteration == self.max_iterations;
            // The counts and the inertia must be those of the centroids that the user gets.
            assignment.move_to(if last || is_coarse { rounded } else { exact });
            if let Some(watcher) = self.watcher {
                let progress = Progress { run, runs: self.runs(), iteration, inertia: assignment.mean_square(), shift };
                if watcher(progress).is_break() {
                    return Err(KMeansError::Cancelled);
                }
            }
            if last {
                let (weights, mean_square) = (assignment.weights(), assignment.mean_square());
                return Ok(Fitted {
                    centroids: assignment.centroids.clone(),
                    weights,
                    mean_square,
                    iterations: iteration,
                });
            }
        }
    }
}

/// One mini-batch step (Sculley, 2010), and how far it moved the centroids.
pub(crate) fn absorb(chunk: &Training, model: &Fitted) -> Result<(Fitted, f64), KMeansError> {
    let (clusters, columns) = model.centroids.dim();
    KMeansError::expect("columns", columns, chunk.rows.columns())?;
    let mut assignment = Assignment::new(chunk, clusters, 1, worth_threads(chunk.rows.count(), columns, clusters));
    assignment.start(model.centroids.clone())?;
    let mut next = Fitted { mean_square: assignment.mean_square(), iterations: model.iterations + 1, ..model.clone() };
    let means = assignment.means();
    for (cluster, added) in assignment.weights().into_iter().enumerate().filter(|(_, added)| *added > 0.0) {
        next.weights[cluster] += added;
        let share = added / next.weights[cluster];
        next.centroids.row_mut(cluster).zip_mut_with(&means.row(cluster), |old, mean| *old += (mean - *old) * share);
    }
    let shift = distance(&model.centroids, &next.centroids);
    Ok((next, shift))
}
