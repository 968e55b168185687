//! Asking for the next tiles' rows while these are screened. It pays when the input is far larger than the cache.

use fearless_simd::Simd;

use super::{LANES, Rows};

const CACHE_LINE: usize = 64;

/// The tiles that will be loaded next.
#[derive(Clone, Copy)]
pub(super) struct Upcoming<'a> {
    /// Only ever a hint to the processor, and never read through.
    start: *const i8,
    tile_bytes: usize,
    tiles: &'a [u32],
}

impl<'a> Upcoming<'a> {
    pub(super) const NONE: Self = Self { start: std::ptr::null(), tile_bytes: 0, tiles: &[] };

    pub(super) fn new(rows: Rows, tiles: &'a [u32]) -> Self {
        either!(rows, view => view.to_slice().map_or(Self::NONE, |flat| {
            Self { start: flat.as_ptr().cast(), tile_bytes: LANES * size_of_val(&flat[..view.ncols()]), tiles }
        }))
    }

    /// Asks for `count` of the tiles, from the `first`.
    #[inline(always)]
    pub(super) fn fetch<S: Simd>(&self, simd: S, first: usize, count: usize) {
        for &tile in self.tiles.iter().skip(first).take(count) {
            for line in 0..=self.tile_bytes / CACHE_LINE {
                hint(simd, self.start.wrapping_add(tile as usize * self.tile_bytes + line * CACHE_LINE));
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn hint<S: Simd>(simd: S, address: *const i8) {
    use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
    fearless_simd::kernel!(
        #[inline(always)]
        fn prefetch(sse2: Sse2, address: *const i8) {
            _mm_prefetch::<_MM_HINT_T1>(address);
        }
    );
    if let Some(sse2) = simd.level().as_sse2() {
        prefetch(sse2, address);
    }
}

/// Stable Rust has no prefetch for other processors.
#[cfg(not(target_arch = "x86_64"))]
fn hint<S: Simd>(_: S, _: *const i8) {}
