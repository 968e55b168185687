//! The f32 copy of the rows that the screen and the seeding read.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, u32x16};
use ndarray::ArrayView2;

use super::rows::{Rows, Value, widen};
use super::{LANES, Lanes};

/// The rows whose median places the origin.
const ORIGIN_SAMPLE: usize = 63;

/// Where tiles have their origin, and their unit. Centring keeps f32's digits for the differences between rows.
#[derive(Clone)]
pub(super) struct Frame {
    pub(super) origin: Vec<f64>,
    /// A power of two, so scaling rounds nothing.
    pub(super) scale: f64,
}

impl Frame {
    /// Centres on the median of some evenly spaced rows, which no outlier can pull away.
    pub(super) fn amid(rows: Rows) -> Self {
        let mut sample = [0.0; ORIGIN_SAMPLE];
        let sample = &mut sample[..rows.count().min(ORIGIN_SAMPLE)];
        let median = |column| {
            let spacing = rows.count() / sample.len();
            sample.iter_mut().zip((0..).step_by(spacing)).for_each(|(value, row)| *value = rows.at(row, column));
            *sample.select_nth_unstable_by(sample.len() / 2, f64::total_cmp).1
        };
        Self { origin: (0..rows.columns()).map(median).collect(), scale: 1.0 }
    }

    /// Whether f32 can square and sum offsets of up to `reach`, with room left for far smaller ones.
    pub(super) fn suits(reach: f64) -> bool {
        (1e-3..1e12).contains(&reach)
    }

    /// Picks the unit so that the furthest of `rows` suits f32.
    pub(super) fn scaled_to(mut self, rows: Rows) -> Self {
        let offsets = ndarray::indices((rows.count(), rows.columns())).into_iter();
        let reach = offsets.map(|(row, column)| (rows.at(row, column) - self.origin[column]).abs()).fold(0.0, f64::max);
        if reach > 0.0 && !Self::suits(reach) {
            self.scale = 2f64.powi((30 - reach.log2() as i32).min(500));
        }
        self
    }

    #[inline(always)]
    pub(super) fn offset(&self, column: usize, value: f64) -> f64 {
        (value - self.origin[column]) * self.scale
    }

    /// Copies `rows` into `tiles`: column `c` of tile `t` is `tiles[t * columns + c]`. The last row fills any spare lanes.
    pub(super) fn pack(&self, level: Level, rows: Rows, tiles: &mut [Lanes]) {
        either!(rows, view => dispatch!(level, _ => self.pack_view(view, tiles)));
    }

    #[inline(always)]
    fn pack_view<T: Value>(&self, view: ArrayView2<T>, tiles: &mut [Lanes]) {
        let (count, columns) = view.dim();
        let (whole, rest) = tiles.split_at_mut(count / LANES * columns);
        if let Some(values) = view.as_slice() {
            unrolled!(columns, COLUMNS => self.pack_row_major::<T, COLUMNS>(values, whole));
        } else {
            for (column, values) in view.columns().into_iter().enumerate() {
                let tiles = whole.chunks_exact_mut(columns);
                if let Some(values) = values.as_slice() {
                    for (tile, values) in tiles.zip(values.as_chunks::<LANES>().0) {
                        tile[column] = self.lanes(column, |lane| values[lane]);
                    }
                } else {
                    for (index, tile) in tiles.enumerate() {
                        tile[column] = self.lanes(column, |lane| values[index * LANES + lane]);
                    }
                }
            }
        }
        let first = count - count % LANES;
        for (column, lanes) in rest.iter_mut().enumerate() {
            *lanes = self.lanes(column, |lane| view[[(first + lane).min(count - 1), column]]);
        }
    }

    #[inline(always)]
    fn pack_row_major<T: Value, const COLUMNS: usize>(&self, values: &[T], tiles: &mut [Lanes]) {
        let columns = if COLUMNS == 0 { self.origin.len() } else { COLUMNS };
        for (tile, values) in tiles.chunks_exact_mut(columns).zip(values.chunks_exact(columns * LANES)) {
            for (column, lanes) in tile.iter_mut().enumerate() {
                *lanes = self.lanes(column, |lane| values[lane * columns + column]);
            }
        }
    }

    #[inline(always)]
    fn lanes<T: Value>(&self, column: usize, value: impl Fn(usize) -> T) -> Lanes {
        let mut lanes = [0.0; LANES];
        for (lane, offset) in lanes.iter_mut().enumerate() {
            *offset = self.offset(column, widen(value(lane))) as f32;
        }
        lanes
    }
}

/// The largest magnitude in `tiles`; NaN if any value is.
pub(super) fn reach(level: Level, tiles: &[Lanes]) -> f32 {
    dispatch!(level, simd => {
        // As integers, magnitudes keep their order and NaN is above them all.
        let mut largest = u32x16::splat(simd, 0);
        for lanes in tiles {
            largest = largest.max(f32x16::load_array_ref(simd, lanes).abs().to_bits());
        }
        f32::from_bits(largest.reduce_max())
    })
}
