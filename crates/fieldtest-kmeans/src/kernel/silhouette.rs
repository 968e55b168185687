//! The silhouette (Rousseeuw, 1987) of several partitions of one sample.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use ndarray::Array2;

use super::{InstructionSet, Rows, for_each, worth_threads};

/// The rows whose distances to all the others are summed at once.
const WIDTH: usize = 8;

/// The mean silhouette of each partition. They share the distances, which are the cost.
pub(crate) fn silhouettes(rows: Rows, partitions: &[Vec<usize>], set: InstructionSet) -> Vec<f64> {
    let (rows, count) = (rows.to_f64(), rows.count());
    let sizes: Vec<_> = partitions.iter().map(|labels| cluster_sizes(labels)).collect();
    let stride = sizes.iter().map(Vec::len).max().unwrap_or(0);
    let mut totals = vec![vec![0.0; partitions.len()]; count.div_ceil(WIDTH)];
    let threaded = worth_threads(count.saturating_mul(count), rows.ncols(), partitions.len());
    for_each((0..count).step_by(WIDTH).zip(&mut totals), threaded, |(first, totals)| {
        let mut sums = vec![[0.0; WIDTH]; partitions.len() * stride];
        dispatch!(set.level, simd => sum_distances(simd, &rows, first, partitions, stride, &mut sums));
        for (((total, labels), sizes), sums) in totals.iter_mut().zip(partitions).zip(&sizes).zip(sums.chunks(stride)) {
            let own_clusters = labels[first..].iter().take(WIDTH).enumerate();
            *total = own_clusters.map(|(lane, &own)| silhouette(own, sizes, |cluster| sums[cluster][lane])).sum();
        }
    });
    (0..partitions.len())
        .map(|index| totals.iter().map(|totals| totals[index]).sum::<f64>() / count.max(1) as f64)
        .collect()
}

fn cluster_sizes(labels: &[usize]) -> Vec<f64> {
    let mut sizes = vec![0.0; labels.iter().max().map_or(0, |last| last + 1)];
    labels.iter().for_each(|&label| sizes[label] += 1.0);
    sizes
}

/// Sums the distances from the rows that start at `first` to each cluster of each partition.
#[inline(always)]
fn sum_distances<S: Simd>(
    simd: S,
    rows: &Array2<f64>,
    first: usize,
    partitions: &[Vec<usize>],
    stride: usize,
    sums: &mut [[f64; WIDTH]],
) {
    let lanes = |column| std::array::from_fn(|lane| rows[[(first + lane).min(rows.nrows() - 1), column]]);
    let own: Vec<[f64; WIDTH]> = (0..rows.ncols()).map(lanes).collect();
    for other in 0..rows.nrows() {
        let mut squares = f64x8::splat(simd, 0.0);
        for (column, own) in own.iter().enumerate() {
            let offsets = f64x8::load_array_ref(simd, own) - rows[[other, column]];
            squares += offsets * offsets;
        }
        let distances = squares.sqrt();
        for (index, labels) in partitions.iter().enumerate() {
            let sum = &mut sums[index * stride + labels[other]];
            (f64x8::load_array_ref(simd, sum) + distances).store_array(sum);
        }
    }
}

/// One row's silhouette; 0 if it is alone in its cluster, or there is no other.
fn silhouette(own: usize, sizes: &[f64], summed_distance: impl Fn(usize) -> f64) -> f64 {
    let within = summed_distance(own) / (sizes[own] - 1.0);
    let others = (0..sizes.len()).filter(|&cluster| cluster != own && sizes[cluster] > 0.0);
    let between = others.map(|cluster| summed_distance(cluster) / sizes[cluster]).fold(f64::INFINITY, f64::min);
    let silhouette = (between - within) / between.max(within);
    if silhouette.is_nan() { 0.0 } else { silhouette }
}
