//! What a fit allocates.

use fieldtest_kmeans::linfa::prelude::*;
use fieldtest_kmeans::ndarray::{Array2, Axis};
use fieldtest_kmeans::{KMeans, KMeansParams};

use crate::twin::blobs;

/// The most bytes held at once. The counter sees one thread, so the pool has only that one.
fn peak(job: impl FnOnce() + Send) -> usize {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| allocation_counter::measure(job).bytes_max as usize)
}

fn short(k: usize) -> KMeansParams<f32> {
    KMeans::params(k).max_n_iterations(10)
}

fn narrow(rows: usize, columns: usize) -> Array2<f32> {
    blobs(rows, columns, 5, 9.0, 1).mapv(|value| value as f32)
}

#[test]
fn a_fit_holds_at_most_one_and_a_half_inputs_and_sixteen_bytes_a_row() {
    for (rows, columns, k) in [(900_000, 1, 8), (600_000, 4, 2), (300_000, 8, 3), (300, 128, 256), (9000, 16, 256)] {
        let dataset = DatasetBase::from(narrow(rows, columns)).with_weights(vec![2.0; rows].into());
        let held = peak(|| drop(short(k).fit(&dataset).unwrap()));
        assert!(held <= 6 * rows * columns + 16 * rows + 4_000_000, "{rows} x {columns}, k = {k}: {held} bytes");
    }
}

#[test]
fn ten_times_the_chunks_take_no_more_memory() {
    let rows = narrow(100_000, 4);
    let held = |chunks| peak(|| drop(short(5).fit_chunks(rows.axis_chunks_iter(Axis(0), 1000).take(chunks)).unwrap()));
    assert_eq!(held(100), held(10));
}
