//! This crate against itself: growth in time, and the operations other than a plain fit.

use anyhow::Result;
use fieldtest_benches::{median_time, print_table};
use fieldtest_core::text::number;
use fieldtest_kmeans::linfa::prelude::*;
use fieldtest_kmeans::ndarray::{Array2, ArrayView2, Axis, ShapeBuilder, s};
use fieldtest_kmeans::{ChooseK, KMeans, KMeansInit, KMeansParams};

use crate::data::{FLEET_ROWS, gaussians};
use crate::race::short;

fn twenty_iterations<F: Float>(rows: ArrayView2<F>, k: usize) -> KMeansParams<F> {
    let start = KMeansInit::Precomputed(rows.slice(s![..k, ..]).to_owned());
    KMeans::params(k).init_method(start).max_n_iterations(20).tolerance(F::min_positive_value())
}

fn milliseconds<T>(job: impl FnMut() -> T) -> f64 {
    median_time(7, job).0.as_secs_f64() * 1e3
}

pub(crate) fn growth() {
    let large = gaussians(10 * FLEET_ROWS, 4);
    let mut table = growth_of("f32", &large.mapv(|value| value as f32));
    table.extend(growth_of("f64", &large));
    println!("## Ten times the rows\n");
    print_table(&["Case", "59,555 rows, ms", "595,554", "5,955,540", "First growth", "Second growth"], &table);
}

fn growth_of<F: Float>(name: &str, large: &Array2<F>) -> Vec<Vec<String>> {
    let case = |k| {
        let params = twenty_iterations(large.view(), k);
        let sizes =
            [FLEET_ROWS / 10, FLEET_ROWS, 10 * FLEET_ROWS].map(|rows| DatasetBase::from(large.slice(s![..rows, ..])));
        let [small, usual, tenfold] = sizes.map(|dataset| milliseconds(|| params.fit(&dataset)));
        let figures = [small, usual, tenfold, usual / small, tenfold / usual];
        [format!("{name}, k = {k}")].into_iter().chain(figures.map(short)).collect()
    };
    [2, 8, 32].into_iter().map(case).collect()
}

pub(crate) fn operations() -> Result<()> {
    let rows = gaussians(FLEET_ROWS, 4);
    let mut column_major = Array2::zeros(rows.dim().f());
    column_major.assign(&rows);
    let wider = gaussians(FLEET_ROWS, 8);
    let (dataset, params) = (DatasetBase::from(rows.view()), twenty_iterations(rows.view(), 8));
    let weighted = DatasetBase::from(rows.view()).with_weights((0..FLEET_ROWS).map(|row| (row % 5) as f32).collect());
    let strided = DatasetBase::from(wider.slice(s![.., ..;2]));
    let column_major = DatasetBase::from(column_major);
    let model = params.fit(&dataset)?;
    let choose = ChooseK::new(2..=10).params(KMeans::params(0).tolerance(1e-2));
    let timings = [
        ("`fit`, 20 iterations", milliseconds(|| params.fit(&dataset))),
        ("the same, column-major", milliseconds(|| params.fit(&column_major))),
        ("the same, every other column of a wider table", milliseconds(|| params.fit(&strided))),
        ("the same, with weights", milliseconds(|| params.fit(&weighted))),
        (
            "`fit_chunks`, 10,000 rows a chunk",
            milliseconds(|| params.fit_chunks(rows.axis_chunks_iter(Axis(0), 10_000))),
        ),
        ("`predict`", milliseconds(|| model.predict(&rows))),
        (
            "`predict`, a row at a time",
            milliseconds(|| rows.outer_iter().map(|row| -> usize { model.predict(&row) }).sum::<usize>()),
        ),
        ("`transform`", milliseconds(|| model.transform(&rows))),
        ("`ChooseK`, k from 2 to 10, ten restarts each", milliseconds(|| choose.fit(&dataset))),
    ];
    let per_second = |time: f64| number((FLEET_ROWS as f64 / time / 1e2).round() / 10.0);
    println!("## Other operations: Gaussians, f64, k = 8\n");
    print_table(
        &["Operation", "ms", "Million rows a second"],
        &timings.map(|(name, time)| vec![name.to_owned(), short(time), per_second(time)]),
    );
    Ok(())
}
