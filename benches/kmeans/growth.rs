//! How the time of a fit grows with its rows.

use fieldtest_benches::{median_time, print_table};
use fieldtest_kmeans::linfa::prelude::*;
use fieldtest_kmeans::ndarray::{Array2, Axis, s};
use fieldtest_kmeans::{KMeans, KMeansInit, KMeansParams};

use crate::KS;
use crate::data::{FLEET_ROWS, fleet, gaussians};
use crate::race::short;
use crate::racers::{WHOLE_JOB_TOLERANCE, start_rows};

pub(crate) fn print() {
    let mut table = Vec::new();
    for (name, large) in [("fleet", fleet(10)), ("Gaussians", gaussians(10 * FLEET_ROWS, 4))] {
        table.extend(growth_of(name, &large.mapv(|value| value as f32)));
        table.extend(growth_of(name, &large));
    }
    println!("## Ten times the rows\n");
    print_table(&["Case", "Same start, ms", "Tenfold", "Growth", "Whole job, ms", "Tenfold", "Growth"], &table);
}

fn growth_of<F: Float>(name: &str, large: &Array2<F>) -> Vec<Vec<String>> {
    let sizes = [FLEET_ROWS, 10 * FLEET_ROWS].map(|rows| DatasetBase::from(large.slice(s![..rows, ..])));
    // Each fit has another seed, since one seed may take many more iterations at one size than at the other.
    let figures = |params: KMeansParams<F>, runs| {
        let [usual, tenfold] = sizes.each_ref().map(|rows| {
            let mut seeds = 0..;
            median_time(runs, || seeds.next().map(|seed| params.clone().seed(seed).fit(rows))).0.as_secs_f64()
        });
        [usual * 1e3, tenfold * 1e3, tenfold / usual].map(short)
    };
    let case = |k| {
        let start = KMeansInit::Precomputed(large.select(Axis(0), &start_rows(FLEET_ROWS, k)));
        let same_start = KMeans::params(k).init_method(start).max_n_iterations(20).tolerance(F::min_positive_value());
        let whole_job = KMeans::params(k).tolerance(F::cast(WHOLE_JOB_TOLERANCE));
        let name = format!("{name}, {}, k = {k}", std::any::type_name::<F>());
        [name].into_iter().chain(figures(same_start, 7)).chain(figures(whole_job, 5)).collect()
    };
    KS.into_iter().map(case).collect()
}
