//! Asking for later tiles' rows while these are worked on. It pays when the input is far larger than the cache.
//!
//! A burst of requests stalls the processor until there is room for them, so they are made a few lines at a time.

use std::ops::Range;
use std::ptr::null;

use fearless_simd::Simd;

use super::{LANES, Label, Lanes, Rows};

const CACHE_LINE: usize = 64;
/// About what memory delivers while it answers one request, twice over.
const BYTES_AHEAD: usize = 16 << 10;
pub(super) const MOST_TILES_AHEAD: usize = 2 * LANES;

/// For each tile that is being worked on, one that will be later.
#[derive(Clone, Copy)]
pub(super) struct Upcoming<'a> {
    /// These two are only ever hints to the processor, and never read through.
    start: *const i8,
    labels: *const Lanes<Label>,
    tile_bytes: usize,
    tiles: &'a [u32],
}

impl<'a> Upcoming<'a> {
    pub(super) const NONE: Self = Self { start: null(), labels: null(), tile_bytes: 0, tiles: &[] };

    /// `queue` lists the tiles in the order of their use, from the first that is being worked on.
    pub(super) fn new(rows: Rows, labels: &[Lanes<Label>], queue: &'a [u32]) -> Self {
        either!(rows, view => view.to_slice().map_or(Self::NONE, |flat| {
            let tile_bytes = LANES * size_of_val(&flat[..view.ncols()]);
            let ahead = (BYTES_AHEAD >> tile_bytes.ilog2()).clamp(1, MOST_TILES_AHEAD);
            Self { start: flat.as_ptr().cast(), labels: labels.as_ptr(), tile_bytes, tiles: queue.get(ahead..).unwrap_or_default() }
        }))
    }

    /// Asks for some `bytes` of the `index`th tile, if there is one.
    #[inline(always)]
    pub(super) fn fetch<S: Simd>(&self, simd: S, index: usize, bytes: Range<usize>) {
        if let Some(&tile) = self.tiles.get(index) {
            let start = self.start.wrapping_add(tile as usize * self.tile_bytes + bytes.start);
            for line in 0..bytes.len().div_ceil(CACHE_LINE) {
                hint(simd, start.wrapping_add(line * CACHE_LINE));
            }
        }
    }

    #[inline(always)]
    pub(super) fn fetch_whole<S: Simd>(&self, simd: S, index: usize) {
        self.fetch(simd, index, 0..self.tile_bytes);
        self.fetch_labels(simd, index);
    }

    /// Asks for the second half of a tile of `COLUMNS`, the line into which it runs on, and its labels.
    #[inline(always)]
    pub(super) fn fetch_rest<S: Simd, const COLUMNS: usize>(&self, simd: S, index: usize) {
        let single = LANES * COLUMNS * size_of::<f32>();
        match self.tile_bytes == single {
            true => self.fetch(simd, index, single / 2..single + 1),
            false => self.fetch(simd, index, single..2 * single + 1),
        }
        self.fetch_labels(simd, index);
    }

    #[inline(always)]
    fn fetch_labels<S: Simd>(&self, simd: S, index: usize) {
        if let Some(&tile) = self.tiles.get(index) {
            hint(simd, self.labels.wrapping_add(tile as usize).cast());
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn hint<S: Simd>(simd: S, address: *const i8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    fearless_simd::kernel!(
        #[inline(always)]
        fn prefetch(sse2: Sse2, address: *const i8) {
            _mm_prefetch::<_MM_HINT_T0>(address);
        }
    );
    if let Some(sse2) = simd.level().as_sse2() {
        prefetch(sse2, address);
    }
}

/// Stable Rust has no prefetch for other processors.
#[cfg(not(target_arch = "x86_64"))]
fn hint<S: Simd>(_: S, _: *const i8) {}
