//! A coarse copy of rows that outgrow the cache, or are slow to transpose: two bytes a value, laid out in tiles.
//!
//! The sketch is as little as a quarter of their size, and settles nearly every tile.

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16, i32x16};

use super::buffer::Buffer;
use super::prefetch::Upcoming;
use super::{LANES, Label, Lanes, Rows, Training, tiles};

/// Smaller inputs stay in the cache, where a pass gains less than the copy costs.
const FEWEST_BYTES: usize = 24 << 20;
/// Rows of more columns than this take longer to transpose than a sketch does to unpack, even in the cache.
const NARROW: usize = 4;
const FEWEST_WIDE_BYTES: usize = 1 << 20;
/// With more centroids, arithmetic hides the wait for the rows themselves.
const MOST_CLUSTERS: usize = 16;
const FEWEST_PASSES: u64 = 5;
/// The steps from a group's origin to its furthest value; a few short of what 16 bits hold.
const STEPS: f32 = 32_000.0;
/// One step, in the upper half of a word.
const WHOLE_STEP: i32 = 1 << 16;

pub(super) struct Sketch {
    words: Buffer<i32>,
    steps: Vec<f32>,
    columns: usize,
}

/// The part of a [`Sketch`] for one block.
pub(super) struct Sheet<'a> {
    /// For each tile, its columns two at a time: one in the upper half of each word, and the next in the lower.
    words: &'a mut [Lanes<i32>],
    /// For each group, the length of a step in the tiles' frame.
    steps: &'a mut [f32],
    columns: usize,
}

impl Sketch {
    /// Whether runs of up to so many `passes` would gain by one.
    pub(super) fn is_worthwhile(training: &Training, clusters: usize, passes: u64) -> bool {
        let (rows, is_sorted) = (training.rows, !training.groups.is_empty());
        let (count, columns) = (rows.count(), rows.columns());
        // The gaps of a strided view are read with its rows.
        let width = either!(rows, view => view.strides()[0].unsigned_abs().clamp(columns, 4 * columns));
        let bytes = match rows {
            // Halving rows that are read at full speed saves less than it costs.
            Rows::F32(view) if view.is_standard_layout() && columns <= NARROW => return false,
            Rows::F32(_) => count * width * size_of::<f32>(),
            Rows::F64(_) => count * width * size_of::<f64>(),
        };
        let fewest_bytes = if columns <= NARROW { FEWEST_BYTES } else { FEWEST_WIDE_BYTES };
        let pays = bytes >= fewest_bytes && columns > 1 && passes >= FEWEST_PASSES;
        pays && !is_sorted && (2..=MOST_CLUSTERS).contains(&clusters)
    }

    /// Room for a sketch of the rows.
    pub(super) fn new(rows: Rows) -> Self {
        let (tiles, columns) = (rows.count().div_ceil(LANES), rows.columns());
        let words = Buffer::zeroed(tiles * columns.div_ceil(2) * LANES);
        Self { words, steps: vec![0.0; tiles.div_ceil(LANES)], columns }
    }

    /// A sheet for each block of so many `tiles`, which are whole groups.
    pub(super) fn sheets(&mut self, tiles: usize) -> impl Iterator<Item = Sheet<'_>> {
        let columns = self.columns;
        let words = self.words.values().as_chunks_mut().0.chunks_mut(tiles * columns.div_ceil(2));
        words.zip(self.steps.chunks_mut(tiles / LANES)).map(move |(words, steps)| Sheet { words, steps, columns })
    }
}

impl Sheet<'_> {
    fn pairs(&self) -> usize {
        self.columns.div_ceil(2)
    }

    /// Sketches the `tiles` of the `group`th group.
    pub(super) fn draw(&mut self, level: Level, group: usize, tiles: &[Lanes]) {
        // A value that overflowed or is missing makes the step infinite or NaN, and then no tile here is settled.
        let step = f32::from_bits(tiles::reach(level, tiles)) / STEPS + 1e-25;
        self.steps[group] = step;
        let (factor, columns, pairs) = (WHOLE_STEP as f32 / step, self.columns, self.pairs());
        let words = self.words[group * LANES * pairs..].chunks_exact_mut(pairs);
        dispatch!(level, simd => for (tile, words) in tiles.chunks_exact(columns).zip(words) {
            for (pair, word) in tile.chunks(2).zip(words) {
                let [upper, lower] = [&pair[0], &pair[pair.len() - 1]];
                let upper = (f32x16::load_array_ref(simd, upper) * factor).to_int::<i32x16<_>>() + WHOLE_STEP / 2;
                let lower = (f32x16::load_array_ref(simd, lower) * factor).to_int::<i32x16<_>>() + WHOLE_STEP / 2;
                (upper & -WHOLE_STEP | (lower >> 16) & (WHOLE_STEP - 1)).store_array(word);
            }
        });
    }

    pub(super) fn upcoming<'a>(&self, labels: &[Lanes<Label>], queue: &'a [u32]) -> Upcoming<'a> {
        Upcoming::within(self.words.as_ptr(), self.pairs(), labels, queue)
    }

    /// Fills `tiles` from the `chosen` ones. Returns, for each, twice the furthest that a row can be from its sketch.
    pub(super) fn read(&self, level: Level, chosen: &[u32], upcoming: Upcoming, tiles: &mut [Lanes]) -> Lanes {
        // Each value is off by half a step, and by f32's rounding, which is under a hundredth of one.
        let (mut blurs, steps_in_a_blur) = ([0.0; LANES], 1.05 * (self.columns as f32).sqrt());
        unrolled!(self.columns, COLUMNS => dispatch!(level, simd => {
            let columns = if COLUMNS == 0 { self.columns } else { COLUMNS };
            let (pairs, outputs) = (columns.div_ceil(2), tiles.chunks_exact_mut(columns).zip(&mut blurs));
            for (turn, (&tile, (out, blur))) in chosen.iter().zip(outputs).enumerate() {
                let step = self.steps[tile as usize / LANES];
                *blur = step * steps_in_a_blur;
                let factor = step / WHOLE_STEP as f32;
                upcoming.fetch_notes(simd, turn);
                for (pair, words) in self.words[tile as usize * pairs..][..pairs].iter().enumerate() {
                    upcoming.fetch(simd, turn, pair * size_of_val(words)..(pair + 1) * size_of_val(words));
                    let words = i32x16::load_array_ref(simd, words);
                    ((words & -WHOLE_STEP).to_float::<f32x16<_>>() * factor).store_array(&mut out[2 * pair]);
                    if let Some(out) = out.get_mut(2 * pair + 1) {
                        ((words << 16).to_float::<f32x16<_>>() * factor).store_array(out);
                    }
                }
            }
        }); 4);
        blurs
    }
}
