//! Loading a tile under AVX2, where a shuffle that crosses the halves of a vector costs several that do not.

use std::arch::x86_64::{__m256, _mm256_shuffle_ps, _mm256_unpackhi_ps, _mm256_unpacklo_ps};

use fearless_simd::prelude::*;
use fearless_simd::{Avx2, f32x8};

use super::rows::Value;
use super::{LANES, Lanes};

fearless_simd::kernel!(
    /// Transposes the four lower halves, and the four upper ones.
    #[inline(always)]
    fn transposed(avx2: Avx2, rows: [__m256; 4]) -> [__m256; 4] {
        let low = [_mm256_unpacklo_ps(rows[0], rows[1]), _mm256_unpacklo_ps(rows[2], rows[3])];
        let high = [_mm256_unpackhi_ps(rows[0], rows[1]), _mm256_unpackhi_ps(rows[2], rows[3])];
        [
            _mm256_shuffle_ps::<0x44>(low[0], low[1]),
            _mm256_shuffle_ps::<0xee>(low[0], low[1]),
            _mm256_shuffle_ps::<0x44>(high[0], high[1]),
            _mm256_shuffle_ps::<0xee>(high[0], high[1]),
        ]
    }
);

/// Fills `out` with the offsets from `origin` of the rows in `values`, which are `columns` apart.
#[inline(always)]
pub(super) fn load<T: Value>(avx2: Avx2, values: &[T], columns: usize, origin: &[f64], out: &mut [Lanes]) {
    for (quad, (&[a, b, c, d], out)) in origin.as_chunks().0.iter().zip(out.chunks_mut(4)).enumerate() {
        let origin = [T::narrow(a), T::narrow(b), T::narrow(c), T::narrow(d)];
        for first in [0, LANES / 2] {
            let row = |row: usize| values[(first + row) * columns + 4 * quad..][..4].as_chunks().0[0];
            let mut pairs = [f32x8::splat(avx2, 0.0).into(); 4];
            for (index, pair) in pairs.iter_mut().enumerate() {
                *pair = T::pair_offsets(avx2, [row(index), row(index + 4)], origin).into();
            }
            for (out, column) in out.iter_mut().zip(transposed(avx2, pairs)) {
                f32x8::simd_from(avx2, column).store_slice(&mut out[first..][..LANES / 2]);
            }
        }
    }
}
