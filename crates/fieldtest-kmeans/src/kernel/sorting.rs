//! A copy of the rows along a space-filling curve, which puts neighbours in space into the same tile and the same group.
//!
//! It costs about as much as ten passes, and then most groups are near only one or two centroids.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};
use ndarray::{ArrayView2, Axis};

use super::rows::Value;
use super::tiles::Tiles;
use super::training::{Weights, part};
use super::{GROUP_ROWS, LANES, Lanes, Rows, SHARE_ROWS, Training, for_each};

/// A single run sorts slabs of at most this many rows apart, so that sorting stays in cache.
const SLAB_ROWS: usize = 300_000;
/// Two large slabs take longer to sort, but give smaller boxes. That pays over several runs.
const EFFORT_WORTH_LARGE_SLABS: usize = 2500;
/// The rows that place the grid, and those at each end of a column that it leaves out as outliers.
const SAMPLE: usize = 256;
const TRIMMED: usize = 2;

/// Fills `sorted` with the rows of `view`, which are those of `training`. Returns their weights, if they have any.
pub(super) fn sort<T: Value>(training: &Training, effort: usize, view: ArrayView2<T>, sorted: &mut [T]) -> Vec<f32> {
    let (count, columns) = view.dim();
    let most_slabs = if effort < EFFORT_WORTH_LARGE_SLABS { usize::MAX } else { 2 };
    let slab_rows = count.div_ceil(count.div_ceil(SLAB_ROWS).min(most_slabs)).next_multiple_of(GROUP_ROWS);
    let weights = Weights::of(&training.weights, 0..count);
    let mut sorted_weights = vec![0.0; weights.len()];
    let slabs = sorted.chunks_mut(slab_rows * columns);
    let weight_slabs = sorted_weights.chunks_mut(slab_rows).chain(std::iter::repeat_with(Default::default));
    for_each(slabs.zip(weight_slabs).enumerate(), true, |(slab, (out, out_weights))| {
        let rows = part(slab, slab_rows, count);
        let (view, order) =
            (view.slice_axis(Axis(0), rows.clone().into()), order(training, training.rows.slice(rows.clone())));
        for_each(out.chunks_mut(SHARE_ROWS * columns).zip(order.chunks(SHARE_ROWS)), true, |(out, order)| {
            unrolled!(columns, COLUMNS => gather::<T, COLUMNS>(view, order, out));
        });
        out_weights.iter_mut().zip(order).for_each(|(out, row)| *out = weights[rows.start + row as usize]);
    });
    sorted_weights
}

fn gather<T: Value, const COLUMNS: usize>(view: ArrayView2<T>, order: &[u32], out: &mut [T]) {
    let columns = if COLUMNS == 0 { view.ncols() } else { COLUMNS };
    let rows = out.chunks_exact_mut(columns).zip(order.iter().map(|&row| row as usize));
    match view.to_slice() {
        Some(flat) => rows.for_each(|(out, row)| out.copy_from_slice(&flat[row * columns..][..columns])),
        None => rows.for_each(|(out, row)| (0..columns).for_each(|column| out[column] = view[[row, column]])),
    }
}

/// The rows' numbers, from a counting sort by grid cell.
fn order(training: &Training, rows: Rows) -> Vec<u32> {
    let grid = Grid::new(training, rows);
    let mut keys = vec![[0; LANES]; rows.count().div_ceil(LANES)];
    let mut tiles = Tiles::new(training.level, rows.columns());
    for (group, keys) in keys.chunks_mut(LANES).enumerate() {
        let tiles = tiles.load_group(&training.frame, rows, group);
        dispatch!(training.level, simd => grid.keys(simd, tiles, keys));
    }
    let keys = &keys.as_flattened()[..rows.count()];
    let mut next = vec![0u32; 1 << grid.cuts.len()];
    keys.iter().for_each(|&key| next[key as usize] += 1);
    next.iter_mut().fold(0, |start, next| start + std::mem::replace(next, start));
    let mut order = vec![0; keys.len()];
    for (row, &key) in (0..).zip(keys) {
        order[next[key as usize] as usize] = row;
        next[key as usize] += 1;
    }
    order
}

/// Cells made by halving, each time, whichever side is then the longest.
struct Grid {
    /// For each column, where the grid starts and the factor that takes its length to 2^24.
    columns: Vec<(f32, f32)>,
    /// For each bit of a key, highest first: a column, and the bit of its place that is taken.
    cuts: Vec<(usize, u32)>,
}

impl Grid {
    const PLACE_BITS: u32 = 24;

    fn new(training: &Training, rows: Rows) -> Self {
        let extent = |column| {
            let value = |index| training.frame.offset(column, rows.at(index * rows.count() / SAMPLE, column)) as f32;
            let mut sample: [f32; SAMPLE] = std::array::from_fn(value);
            sample.sort_unstable_by(f32::total_cmp);
            (sample[TRIMMED], (sample[SAMPLE - 1 - TRIMMED] - sample[TRIMMED]).max(1e-20))
        };
        let extents: Vec<_> = (0..rows.columns()).map(extent).collect();
        let mut sides: Vec<_> = extents.iter().map(|&(_, length)| (length, Self::PLACE_BITS)).collect();
        let cut = |_| {
            let (column, (length, bit)) = sides.iter_mut().enumerate().max_by(|a, b| a.1.0.total_cmp(&b.1.0))?;
            (*length, *bit) = (*length / 2.0, *bit - 1);
            Some((column, *bit))
        };
        let cuts = (2..rows.count().ilog2()).take(Self::PLACE_BITS as usize).filter_map(cut).collect();
        let places = (1 << Self::PLACE_BITS) as f32;
        Self { columns: extents.into_iter().map(|(start, length)| (start, places / length)).collect(), cuts }
    }

    #[inline(always)]
    fn keys<S: Simd>(&self, simd: S, tiles: &[Lanes], keys: &mut [Lanes<u32>]) {
        let last_place = ((1 << Self::PLACE_BITS) - 1) as f32;
        let mut places = [u32x16::splat(simd, 0); super::MOST_SORTED_COLUMNS];
        for (tile, out) in tiles.chunks_exact(self.columns.len()).zip(keys) {
            for ((place, values), &(start, factor)) in places.iter_mut().zip(tile).zip(&self.columns) {
                *place = ((f32x16::load_array_ref(simd, values) - start) * factor).max(0.0).min(last_place).to_int();
                // Gray-coded here and decoded below, so that the curve steps to the next cell along one axis only.
                *place ^= *place >> 1;
            }
            let mut key = u32x16::splat(simd, 0);
            for &(column, bit) in &self.cuts {
                key = (key + key) | (((places[column] >> bit) ^ key) & 1);
            }
            key.store_array(out);
        }
    }
}
