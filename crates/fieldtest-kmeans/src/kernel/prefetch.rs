//! Asking for later tiles' rows while these are worked on. It pays when the input is far larger than the cache.
//!
//! A burst of requests stalls the processor until there is room for them, so they are made a few lines at a time.

use std::ops::Range;
use std::ptr::null;

use fearless_simd::{Level, Simd};
use ndarray::ArrayView2;

use super::tally::Move;
use super::{CACHE_LINE, LANES, Lanes, Rows};

/// About what memory delivers while it answers one request, twice over.
const BYTES_AHEAD: usize = 16 << 10;
pub(super) const MOST_TILES_AHEAD: usize = 2 * LANES;

/// For each tile that is being worked on, one that will be later.
#[derive(Clone, Copy)]
pub(super) struct Upcoming<'a> {
    /// The pointers are only ever hints to the processor, and never read through.
    start: *const i8,
    notes: *const i8,
    note_bytes: usize,
    tile_bytes: usize,
    tiles: &'a [u32],
}

impl<'a> Upcoming<'a> {
    pub(super) const NONE: Self = Self { start: null(), notes: null(), note_bytes: 0, tile_bytes: 0, tiles: &[] };

    /// `queue` lists the tiles in the order of their use, from the first that is being worked on. `notes` has
    /// what else is kept for each tile, such as its labels.
    pub(super) fn new<N>(rows: Rows, notes: &[N], queue: &'a [u32]) -> Self {
        either!(rows, view => match usize::try_from(view.strides()[0]) {
            // Rows further apart than this would be asked for with more gaps than values.
            Ok(apart @ 1..) if apart <= 4 * view.ncols() => Self::within(view.as_ptr(), LANES * apart, notes, queue),
            _ => Self::NONE,
        })
    }

    /// The same for any values from `start`, of which a tile has `tile_length`.
    pub(super) fn within<T, N>(start: *const T, tile_length: usize, notes: &[N], queue: &'a [u32]) -> Self {
        let tile_bytes = tile_length * size_of::<T>();
        let ahead = (BYTES_AHEAD >> tile_bytes.ilog2()).clamp(1, MOST_TILES_AHEAD);
        let tiles = queue.get(ahead..).unwrap_or_default();
        Self { start: start.cast(), notes: notes.as_ptr().cast(), note_bytes: size_of::<N>(), tile_bytes, tiles }
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.tiles.is_empty()
    }

    /// The bytes of a tile to ask for while reading `column` of a `view` that is not row-major.
    pub(super) fn bytes_of<T>(&self, view: &ArrayView2<T>, column: usize) -> Range<usize> {
        match usize::try_from(view.strides()[1]).map(|apart| apart.saturating_mul(size_of::<T>())) {
            Ok(apart) if apart > self.tile_bytes => column * apart..column * apart + self.tile_bytes + 1,
            _ => self.tile_bytes * column / view.ncols()..self.tile_bytes * (column + 1) / view.ncols() + 1,
        }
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
        self.fetch_notes(simd, index);
    }

    /// Asks for the second half of a tile of `COLUMNS`, the line into which it runs on, and its notes.
    #[inline(always)]
    pub(super) fn fetch_rest<S: Simd, const COLUMNS: usize>(&self, simd: S, index: usize) {
        let single = LANES * COLUMNS * size_of::<f32>();
        match self.tile_bytes == single {
            true => self.fetch(simd, index, single / 2..single + 1),
            false => self.fetch(simd, index, single..2 * single + 1),
        }
        self.fetch_notes(simd, index);
    }

    #[inline(always)]
    pub(super) fn fetch_notes<S: Simd>(&self, simd: S, index: usize) {
        if let Some(&tile) = self.tiles.get(index) {
            hint(simd, self.notes.wrapping_add(tile as usize * self.note_bytes));
        }
    }
}

/// A queue for working on one group: the tiles of the first few `groups`.
pub(super) fn tiles_of(mut groups: impl Iterator<Item = usize>) -> [Lanes<u32>; 1 + MOST_TILES_AHEAD / LANES] {
    let mut group = 0;
    std::array::from_fn(|_| {
        group = groups.next().unwrap_or(group);
        std::array::from_fn(|tile| (group * LANES + tile) as u32)
    })
}

/// Asks for the rows that `moves` will read.
pub(super) fn fetch_moved(level: Level, rows: Rows, moves: &[Move]) {
    either!(rows, view => dispatch!(level, simd => {
        let (last, [down, across]) = (view.ncols() as isize - 1, [view.strides()[0], view.strides()[1]]);
        let in_a_line = (values_in_a_line(&view) / across.unsigned_abs().max(1)).max(1) as isize;
        for change in moves {
            let (row, mut column) = (view.as_ptr().wrapping_offset(change.row as isize * down), 0);
            while column < last {
                hint(simd, row.wrapping_offset(column * across).cast());
                column += in_a_line;
            }
            hint(simd, row.wrapping_offset(last * across).cast());
        }
    }));
}

fn values_in_a_line<T>(_: &ArrayView2<T>) -> usize {
    CACHE_LINE / size_of::<T>()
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
