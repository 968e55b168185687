//! `KMeans`, on skewed rows of six columns: not the data or the width that the kernel was tuned on.

#[path = "../kmeans/racers.rs"]
#[expect(dead_code, reason = "the survey uses only the Python peers")]
mod racers;

use std::time::Duration;

use anyhow::Result;
use fieldtest_benches::survey::{Case, Input, typical_time};
use fieldtest_kmeans::linfa::prelude::*;
use fieldtest_kmeans::ndarray::{Array1, Array2, ArrayView2, Axis, ShapeBuilder, s};
use fieldtest_kmeans::{ChooseK, IncrKMeansError, KMeans, KMeansInit, KMeansParams};
use linfa_rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256Plus;

use self::racers::{Course, Job, Racer, Track, WHOLE_JOB_TOLERANCE, start_rows};

type Unlabelled = DatasetBase<Array2<f64>, Array1<()>>;

const SIZES: [usize; 2] = [500, 100_000];
const K: usize = 5;
const CHUNK_ROWS: usize = 10_000;

fn rows(input: &Input) -> Array2<f64> {
    let mut rng = Xoshiro256Plus::seed_from_u64(77);
    let centres = Array2::from_shape_simple_fn((7, 6), || rng.gen_range(0.0..2.0));
    Array2::from_shape_fn((input.size, 6), |(row, column)| {
        centres[[row % 11 % 7, column]] - 0.8 * (1.0 - rng.r#gen::<f64>()).ln()
    })
}

fn start(rows: ArrayView2<f64>) -> KMeansInit<f64> {
    KMeansInit::Precomputed(rows.select(Axis(0), &start_rows(rows.nrows(), K)))
}

fn twenty_iterations(rows: ArrayView2<f64>) -> KMeansParams<f64> {
    KMeans::params(K).init_method(start(rows)).max_n_iterations(20).tolerance(1e-30)
}

fn whole_job() -> KMeansParams<f64> {
    KMeans::params(K).tolerance(WHOLE_JOB_TOLERANCE)
}

fn fastest_python(input: &Input, job: Job) -> Result<Duration> {
    let (course, mut track, mut fastest) = (Course::<f64>::new(&rows(input))?, Track::default(), Duration::MAX);
    for peer in ["scikit-learn", "scikit-learn", "intelex", "intelex", "intelex"] {
        fastest = fastest.min(track.run(Racer::Python(peer), &course, K, job)?.0);
    }
    Ok(fastest)
}

fn linfa(rows: &Array2<f64>) -> Result<linfa_clustering::KMeans<f64, fieldtest_kmeans::L2Dist>> {
    let params = linfa_clustering::KMeans::params(K).init_method(start(rows.view())).n_runs(1).max_n_iterations(3);
    Ok(params.fit(&DatasetBase::from(rows.view()))?)
}

/// A case of fitting from a given start, on the rows as `arrange` lays them out.
fn laid_out(name: &str, arrange: fn(Array2<f64>) -> Unlabelled) -> Case {
    Case::call(name, "rows", SIZES, move |input| {
        let dataset = arrange(rows(input));
        let params = twenty_iterations(dataset.records.view());
        Ok(move || Ok(params.fit(&dataset)?))
    })
}

/// A case of applying a fitted model, beside linfa's.
macro_rules! applied {
    ($name:literal, |$model:ident, $rows:ident| $job:expr) => {
        Case::call($name, "rows", SIZES, |input| {
            let $rows = rows(input);
            let $model = twenty_iterations($rows.view()).fit(&DatasetBase::from($rows.view()))?;
            Ok(move || Ok($job))
        })
        .peer("linfa", |input| {
            let $rows = rows(input);
            let $model = linfa(&$rows)?;
            typical_time(|| Ok($job))
        })
    };
}

pub(crate) fn cases() -> Vec<Case> {
    vec![
        laid_out("KMeans::fit, from a start", DatasetBase::from)
            .peer("scikit-learn or intelex", |input| fastest_python(input, Job::SameStart)),
        laid_out("KMeans::fit, column-major", |rows| {
            let mut columns = Array2::zeros(rows.dim().f());
            columns.assign(&rows);
            columns.into()
        }),
        laid_out("KMeans::fit, strided", |rows| rows.slice_move(s![.., ..;2]).into()),
        laid_out("KMeans::fit, weighted", |rows| {
            let weights = (0..rows.nrows()).map(|row| (row % 5) as f32).collect();
            DatasetBase::from(rows).with_weights(weights)
        }),
        Case::call("KMeans::fit, ten restarts", "rows", SIZES, |input| {
            let dataset = DatasetBase::from(rows(input));
            Ok(move || Ok(whole_job().fit(&dataset)?))
        })
        .peer("scikit-learn or intelex", |input| fastest_python(input, Job::Whole { seed: 0 })),
        Case::call("KMeans::fit_chunks", "rows", SIZES, |input| {
            let rows = rows(input);
            let params = twenty_iterations(rows.view());
            Ok(move || Ok(params.fit_chunks(rows.axis_chunks_iter(Axis(0), CHUNK_ROWS))?))
        })
        .peer("linfa", |input| {
            let rows = rows(input);
            let params = linfa_clustering::KMeans::params(K).init_method(start(rows.view()));
            let step = |model, chunk| match params.fit_with(model, &DatasetBase::from(chunk)) {
                Ok(model) | Err(IncrKMeansError::NotConverged(model)) => Ok(Some(model)),
                Err(error) => Err(anyhow::anyhow!("{error}")),
            };
            typical_time(|| rows.axis_chunks_iter(Axis(0), CHUNK_ROWS).try_fold(None, step))
        }),
        Case::call("ChooseK::fit, k from 2 to 10", "rows", SIZES, |input| {
            let dataset = DatasetBase::from(rows(input));
            Ok(move || Ok(ChooseK::new(2..=10).params(whole_job()).fit(&dataset)?))
        }),
        applied!("KMeans::predict", |model, rows| model.predict(&rows)),
        applied!("KMeans::predict, a row at a time", |model, rows| {
            rows.outer_iter().map(|row| -> usize { model.predict(&row) }).sum::<usize>()
        }),
        applied!("KMeans::transform", |model, rows| model.transform(&rows)),
    ]
}
