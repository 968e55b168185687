//! How the time of a fit grows with its rows.

use fieldtest_benches::{median_time, print_table};
use fieldtest_kmeans::linfa::prelude::*;
use fieldtest_kmeans::ndarray::{Array2, ArrayView2, s};
use fieldtest_kmeans::{KMeans, KMeansInit, KMeansParams};

use crate::data::{FLEET_ROWS, gaussians};
use crate::race::short;

fn twenty_iterations<F: Float>(rows: ArrayView2<F>, k: usize) -> KMeansParams<F> {
    let start = KMeansInit::Precomputed(rows.slice(s![..k, ..]).to_owned());
    KMeans::params(k).init_method(start).max_n_iterations(20).tolerance(F::min_positive_value())
}

fn milliseconds<T>(job: impl FnMut() -> T) -> f64 {
    median_time(7, job).0.as_secs_f64() * 1e3
}

pub(crate) fn print() {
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
