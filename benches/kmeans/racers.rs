//! Running one fit in this crate or in a peer, on the same bytes.

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::process::{Child, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use fieldtest_benches::{Peers, median_time};
use fieldtest_kmeans::linfa::prelude::*;
use fieldtest_kmeans::ndarray::{Array2, ArrayView1, Axis};
use fieldtest_kmeans::{InstructionSet, KMeansAlgorithm, KMeansInit};
use linfa_rand::SeedableRng;
use rand_xoshiro::Xoshiro256Plus;
use rayon::prelude::*;
use serde_json::json;
use tempfile::NamedTempFile;

/// On unit-variance data this is scikit-learn's default, which bounds the square of the movement by 1e-4.
pub(crate) const WHOLE_JOB_TOLERANCE: f64 = 1e-2;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Racer {
    Ours(InstructionSet),
    Linfa(KMeansAlgorithm),
    Python(&'static str),
}

#[derive(Clone, Copy)]
pub(crate) enum Job {
    /// At most 20 iterations from the same rows, drawn at random.
    SameStart,
    /// k-means++, ten restarts, to convergence.
    Whole { seed: u64 },
}

/// Rows in one precision, in memory and in a file for the Python peers.
pub(crate) struct Course<F> {
    pub(crate) rows: Array2<F>,
    file: NamedTempFile,
}

impl<F: Float + Into<f64>> Course<F> {
    pub(crate) fn new(rows: &Array2<f64>) -> Result<Self> {
        let file = NamedTempFile::new()?;
        let mut writer = BufWriter::new(file.as_file());
        for &value in rows {
            match size_of::<F>() {
                4 => writer.write_all(&(value as f32).to_ne_bytes())?,
                _ => writer.write_all(&value.to_ne_bytes())?,
            }
        }
        writer.into_inner().map_err(|error| error.into_error())?;
        Ok(Self { rows: rows.mapv(F::cast), file })
    }

    /// The sum of squared distances, in f64, by neither contestant's code.
    pub(crate) fn inertia(&self, centroids: &[f64]) -> f64 {
        let least = |row: ArrayView1<F>| {
            let square = |centroid: &[f64]| centroid.iter().zip(row).map(|(c, &x)| (c - x.into()).powi(2)).sum::<f64>();
            centroids.chunks(row.len()).map(square).fold(f64::INFINITY, f64::min)
        };
        self.rows.outer_iter().into_par_iter().map(least).sum()
    }
}

/// The rows that every contestant starts from.
pub(crate) fn start_rows(rows: usize, k: usize) -> Vec<usize> {
    linfa_rand::seq::index::sample(&mut Xoshiro256Plus::seed_from_u64(1), rows, k).into_vec()
}

/// Runs fits, and keeps the Python peers' process alive between them.
#[derive(Default)]
pub(crate) struct Track {
    python: Option<Child>,
}

/// Python takes a while to end by itself, and would have a core during the next measurement.
impl Drop for Track {
    fn drop(&mut self) {
        self.python.iter_mut().for_each(|python| _ = python.kill().and_then(|()| python.wait()));
    }
}

impl Track {
    /// One fit's time and centroids.
    pub(crate) fn run<F: Float + Into<f64>>(
        &mut self,
        racer: Racer,
        course: &Course<F>,
        k: usize,
        job: Job,
    ) -> Result<(Duration, Vec<f64>)> {
        let (init, runs, iterations, tolerance, seed) = match job {
            Job::SameStart => (
                KMeansInit::Precomputed(course.rows.select(Axis(0), &start_rows(course.rows.nrows(), k))),
                1,
                20,
                1e-30,
                0,
            ),
            Job::Whole { seed } => (KMeansInit::KMeansPlusPlus, 10, 300, WHOLE_JOB_TOLERANCE, seed),
        };
        macro_rules! fit {
            ($library:ident, $($setting:tt)*) => {{
                let params = $library::KMeans::params_with_rng(k, Xoshiro256Plus::seed_from_u64(seed)).init_method(init);
                let params = params.n_runs(runs).max_n_iterations(iterations).tolerance(F::cast(tolerance))$($setting)*;
                let dataset = DatasetBase::from(course.rows.view());
                let (time, model) = median_time(1, || params.fit(&dataset));
                Ok((time, model?.centroids().iter().map(|&value| value.into()).collect()))
            }};
        }
        match racer {
            Racer::Ours(set) => fit!(fieldtest_kmeans, .instruction_set(set)),
            Racer::Linfa(algorithm) => fit!(linfa_clustering, .algorithm(algorithm)),
            Racer::Python(peer) => self.ask(json!({
                "peer": peer,
                "file": course.file.path(),
                "dtype": format!("f{}", size_of::<F>()),
                "columns": course.rows.ncols(),
                "k": k,
                "start": matches!(job, Job::SameStart).then(|| start_rows(course.rows.nrows(), k)),
                "seed": seed,
            })),
        }
    }

    fn ask(&mut self, request: serde_json::Value) -> Result<(Duration, Vec<f64>)> {
        #[derive(serde::Deserialize)]
        struct Answer {
            seconds: f64,
            centroids: Vec<f64>,
        }
        let python = match &mut self.python {
            Some(python) => python,
            none => none.insert(
                Peers::install("kmeans")?.command("kmeans.py").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?,
            ),
        };
        writeln!(python.stdin.as_mut().context("no pipe to the peers")?, "{request}")?;
        let mut line = String::new();
        BufReader::new(python.stdout.as_mut().context("no pipe from the peers")?).read_line(&mut line)?;
        let answer: Answer = serde_json::from_str(&line).context("the Python peers stopped")?;
        Ok((Duration::from_secs_f64(answer.seconds), answer.centroids))
    }
}
