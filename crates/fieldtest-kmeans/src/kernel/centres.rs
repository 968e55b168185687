//! The centroids, laid out for the f32 screen and for the f64 decision that defines every answer.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use ndarray::{ArrayView1, ArrayView2};

use super::rows::{Value, widen};
use super::tiles::Frame;

/// The screen takes centroids this many at a time at most, so their number is padded to a multiple.
pub(super) const GROUP: usize = 4;
const EXACT_LANES: usize = 8;
/// Beyond this squared distance from the frame's origin, the screen's products could overflow.
const FURTHEST: f64 = 1e32;

#[derive(Clone)]
pub(super) struct Centres {
    pub(super) count: usize,
    pub(super) columns: usize,
    /// For each centroid `c` in the frame, `c·c` and then `-2c`: the coefficients of a row's squared distance from it,
    /// less the row's own square.
    pub(super) coefficients: Vec<f32>,
    /// The screen's relative rounding error; infinite if it cannot be trusted at all.
    pub(super) rounding: f32,
    /// Eight centroids at a time, a column at a time.
    exact: Vec<[f64; EXACT_LANES]>,
}

impl Centres {
    pub(super) fn new(centroids: ArrayView2<f64>, frame: &Frame) -> Self {
        let (count, columns) = centroids.dim();
        let mut coefficients = vec![0.0; count.next_multiple_of(GROUP) * (columns + 1)];
        coefficients.iter_mut().step_by(columns + 1).for_each(|square| *square = f32::MAX);
        let mut exact = vec![[f64::INFINITY; EXACT_LANES]; count.div_ceil(EXACT_LANES) * columns];
        // A rounding for each column's sum, one for a product that is not fused, two for the inputs, two to spare.
        let mut rounding = (columns + 5) as f32 * f32::EPSILON / 2.0;
        for (index, (centroid, out)) in centroids.outer_iter().zip(coefficients.chunks_mut(columns + 1)).enumerate() {
            let mut square = 0.0;
            for (column, &value) in centroid.iter().enumerate() {
                let offset = frame.offset(column, value);
                square += offset * offset;
                out[column + 1] = (-2.0 * offset) as f32;
                exact[index / EXACT_LANES * columns + column][index % EXACT_LANES] = value;
            }
            out[0] = square as f32;
            if square > FURTHEST || rounding > 0.01 {
                rounding = f32::INFINITY;
            }
        }
        Self { count, columns, coefficients, rounding, exact }
    }

    /// The centroid nearest to `row` in f64: the first in a tie, and 0 if the row has a missing value.
    #[inline(always)]
    pub(super) fn nearest<S: Simd, T: Value>(&self, simd: S, row: ArrayView1<T>) -> u32 {
        let (mut nearest, mut least) = (0, f64::INFINITY);
        for (group, columns) in self.exact.chunks_exact(self.columns).enumerate() {
            let mut squares = f64x8::splat(simd, 0.0);
            for (column, centroids) in columns.iter().enumerate() {
                let offsets = f64x8::load_array_ref(simd, centroids) - widen(row[column]);
                squares += offsets * offsets;
            }
            let group_least = squares.reduce_min();
            if group_least < least {
                least = group_least;
                nearest = group * EXACT_LANES + squares.simd_eq(least).to_bitmask().trailing_zeros() as usize;
            }
        }
        // What a vector minimum makes of NaN depends on the instruction set.
        if nearest < self.count { nearest as u32 } else { 0 }
    }
}
