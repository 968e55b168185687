//! The centroids, laid out for the f32 screen and for the f64 decision that defines every answer.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use ndarray::ArrayView2;

use super::rows::{Value, widen};
use super::tiles::Frame;
use super::{LANES, Label, Lanes};

/// The screen takes centroids this many at a time at most.
pub(super) const TOGETHER: usize = 4;
const EXACT_LANES: usize = 8;
/// Beyond this squared distance from the frame's origin, the screen's products could overflow.
const FURTHEST: f64 = 1e32;
/// A centroid of few columns has room for this many coefficients, which makes them quick to find.
pub(super) const FEWEST_TERMS: usize = 8;

/// The distance from one centroid's coefficients to the next's.
#[inline(always)]
pub(super) fn terms(columns: usize) -> usize {
    FEWEST_TERMS.max(columns + 2)
}

#[derive(Clone)]
pub(super) struct Centres {
    pub(super) count: usize,
    pub(super) columns: usize,
    /// For each centroid `c` in the frame, `c·c`, the bits of its label, and `-2c`: with a row `x`, the terms of
    /// `x·x + c·c - 2c·x`. One more, too far away to be anyone's nearest, pads a list of them.
    pub(super) coefficients: Vec<f32>,
    /// The centroids in the frame, [`LANES`] at a time and a column at a time.
    pub(super) across: Vec<Lanes>,
    /// The low bits of a screened square, which give way to its label.
    pub(super) label_bits: i32,
    /// A screened square `s` is within `s * relative_error + x·x * error_of_square` of the truth.
    pub(super) relative_error: f32,
    /// Infinite if the screen cannot be trusted at all.
    pub(super) error_of_square: f32,
    /// Eight centroids at a time, a column at a time.
    exact: Vec<[f64; EXACT_LANES]>,
}

impl Centres {
    pub(super) fn new(centroids: ArrayView2<f64>, frame: &Frame) -> Self {
        let (count, columns) = centroids.dim();
        let mut coefficients = vec![0.0; (count + 1) * terms(columns)];
        coefficients[count * terms(columns)] = 1e38;
        let mut across = vec![[1e18; LANES]; count.div_ceil(LANES) * columns];
        let mut exact = vec![[f64::INFINITY; EXACT_LANES]; count.div_ceil(EXACT_LANES) * columns];
        let label_bits = count.next_power_of_two() as i32 - 1;
        // For a row at distance D, the terms sum to at most (|x| + |c|)² <= (2|x| + D)² <= 6 x·x + 3 D², however far off
        // the other centroids are. That is rounded once a column, and up to seven times in forming and using the terms.
        // Summing x·x is one more x·x.
        let rounding = (columns + 7) as f32 * f32::EPSILON / 2.0;
        let relative_error = 4.0 * rounding + 1.1 * label_bits as f32 * f32::EPSILON;
        let mut error_of_square = 8.0 * rounding;
        for (index, (centroid, out)) in centroids.outer_iter().zip(coefficients.chunks_mut(terms(columns))).enumerate()
        {
            let mut square = 0.0;
            for (column, &value) in centroid.iter().enumerate() {
                let offset = frame.offset(column, value);
                square += offset * offset;
                out[column + 2] = (-2.0 * offset) as f32;
                across[index / LANES * columns + column][index % LANES] = offset as f32;
                exact[index / EXACT_LANES * columns + column][index % EXACT_LANES] = value;
            }
            (out[0], out[1]) = (square as f32, f32::from_bits(index as u32));
            if square > FURTHEST || rounding > 0.01 {
                error_of_square = f32::INFINITY;
            }
        }
        Self { count, columns, coefficients, across, label_bits, relative_error, error_of_square, exact }
    }

    /// The centroid nearest to one of `rows` in f64: the first in a tie, and 0 if the row has a missing value.
    #[inline(always)]
    pub(super) fn nearest<S: Simd, T: Value>(&self, simd: S, rows: &ArrayView2<T>, row: usize) -> Label {
        let (mut nearest, mut least) = (0, f64::INFINITY);
        for group in 0..self.count.div_ceil(EXACT_LANES) {
            let columns = &self.exact[group * self.columns..][..rows.ncols()];
            let mut squares = f64x8::splat(simd, 0.0);
            for (column, centroids) in columns.iter().enumerate() {
                let offsets = f64x8::load_array_ref(simd, centroids) - widen(rows[[row, column]]);
                squares += offsets * offsets;
            }
            let group_least = squares.reduce_min();
            if group_least < least {
                least = group_least;
                nearest = group * EXACT_LANES + squares.simd_eq(least).to_bitmask().trailing_zeros() as usize;
            }
        }
        // What a vector minimum makes of NaN depends on the instruction set.
        if nearest < self.count { nearest as Label } else { 0 }
    }
}
