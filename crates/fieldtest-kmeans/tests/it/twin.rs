//! Lloyd's method as plainly as it can be written, in f64, and seeded data to run it on.

use fieldtest_kmeans::ndarray::{Array2, ArrayView1, ArrayView2};
use linfa_rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256Plus;

/// The first of the nearest centroids, and the squared distance to it.
pub(crate) fn nearest(row: ArrayView1<f64>, centroids: &Array2<f64>) -> (usize, f64) {
    let square = |centroid: ArrayView1<f64>| centroid.iter().zip(row).map(|(c, x)| (c - x) * (c - x)).sum::<f64>();
    centroids.outer_iter().map(square).enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap()
}

pub(crate) fn inertia(rows: ArrayView2<f64>, centroids: &Array2<f64>) -> f64 {
    rows.outer_iter().map(|row| nearest(row, centroids).1).sum()
}

/// One iteration. Each mean is taken about a member, so that large values keep their small differences.
pub(crate) fn step(rows: ArrayView2<f64>, centroids: &Array2<f64>) -> Array2<f64> {
    let mut members = vec![Vec::new(); centroids.nrows()];
    rows.outer_iter().for_each(|row| members[nearest(row, centroids).0].push(row));
    Array2::from_shape_fn(centroids.dim(), |(cluster, column)| match &members[cluster][..] {
        [] => centroids[[cluster, column]],
        all @ [first, ..] => {
            first[column] + all.iter().map(|row| row[column] - first[column]).sum::<f64>() / all.len() as f64
        }
    })
}

pub(crate) fn lloyd(rows: ArrayView2<f64>, start: &Array2<f64>, iterations: u64) -> Array2<f64> {
    (0..iterations).fold(start.clone(), |centroids, _| step(rows, &centroids))
}

/// Rows that take turns among `groups` bells of about unit width, whose centres are up to `apart` from each other.
pub(crate) fn blobs(rows: usize, columns: usize, groups: usize, apart: f64, seed: u64) -> Array2<f64> {
    let mut rng = Xoshiro256Plus::seed_from_u64(seed);
    let centres = Array2::from_shape_simple_fn((groups, columns), || rng.gen_range(0.0..apart));
    Array2::from_shape_fn((rows, columns), |(row, column)| {
        centres[[row % groups, column]] + (0..3).map(|_| rng.gen_range(-1.0..1.0)).sum::<f64>()
    })
}

#[track_caller]
pub(crate) fn assert_close(found: f64, expected: f64, relative: f64) {
    assert!((found - expected).abs() <= relative * expected.abs(), "{found} is not {expected}");
}
