//! Turning a few rows at a time into the centred f32 tiles that the screen and the seeding read.

use std::ops::RangeInclusive;

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16, u32x16};
use ndarray::ArrayView2;

use super::buffer::Buffer;
use super::prefetch::Upcoming;
use super::rows::{Rows, Value, widen};
use super::{LANES, Lanes};

/// The rows whose median places the origin.
const ORIGIN_SAMPLE: usize = 63;
/// Under these scales offsets fit f32 as they are, and only their squares do not.
const MILD_SCALES: RangeInclusive<f64> = 1e-28..=1e21;

/// Where tiles have their origin, and their unit. Centring keeps f32's digits for the differences between rows.
#[derive(Clone)]
pub(super) struct Frame {
    /// A value of the rows' own type for each column, padded to whole vectors.
    origin: Vec<f64>,
    /// A power of two, so scaling rounds nothing. Only extreme data needs any but 1.
    pub(super) scale: f64,
}

impl Frame {
    pub(super) fn new(origin: impl Iterator<Item = f64>, scale: f64) -> Self {
        let mut origin: Vec<_> = origin.collect();
        origin.resize(origin.len().next_multiple_of(LANES), 0.0);
        Self { origin, scale }
    }

    /// Centres on the median of some evenly spaced rows, which no outlier can pull away.
    pub(super) fn amid(rows: Rows) -> Self {
        let mut sample = [0.0; ORIGIN_SAMPLE];
        let sample = &mut sample[..rows.count().min(ORIGIN_SAMPLE)];
        let median = |column| {
            let spacing = rows.count() / sample.len();
            sample.iter_mut().zip((0..).step_by(spacing)).for_each(|(value, row)| *value = rows.at(row, column));
            *sample.select_nth_unstable_by(sample.len() / 2, f64::total_cmp).1
        };
        Self::new((0..rows.columns()).map(median), 1.0)
    }

    /// Whether f32 can square and sum offsets of up to `reach`, with room left for far smaller ones.
    pub(super) fn suits(reach: f64) -> bool {
        (1e-6..1e13).contains(&reach)
    }

    /// Picks the unit so that the furthest of `rows` suits f32.
    pub(super) fn scaled_to(mut self, rows: Rows) -> Self {
        let offsets = ndarray::indices((rows.count(), rows.columns())).into_iter();
        let reach = offsets.map(|(row, column)| (rows.at(row, column) - self.origin[column]).abs()).fold(0.0, f64::max);
        if reach > 0.0 && !Self::suits(reach) {
            self.scale = 2f64.powi((30 - reach.log2() as i32).min(450));
        }
        self
    }

    #[inline(always)]
    pub(super) fn offset(&self, column: usize, value: f64) -> f64 {
        (value - self.origin[column]) * self.scale
    }
}

/// Room for [`LANES`] tiles, small enough to stay in cache.
///
/// Filling it afresh on every pass costs less than a copy of the whole input, whose pages would have to be faulted in,
/// and it leaves the rows in cache for the f64 work that follows.
pub(super) struct Tiles {
    level: Level,
    columns: usize,
    values: Buffer<f32>,
}

impl Tiles {
    pub(super) fn new(level: Level, columns: usize) -> Self {
        Self { level, columns, values: Buffer::zeroed(LANES * columns * LANES) }
    }

    /// The first `count` tiles, as they were last filled.
    pub(super) fn first(&mut self, count: usize) -> &mut [Lanes] {
        &mut self.values.values().as_chunks_mut().0[..count * self.columns]
    }

    /// The tiles of the `group`th group of `rows`.
    pub(super) fn load_group(&mut self, frame: &Frame, rows: Rows, group: usize) -> &[Lanes] {
        let (chosen, count) = group_tiles(group, rows.count());
        self.load(frame, rows, &chosen[..count], Upcoming::NONE)
    }

    /// The `chosen` tiles of `rows`: column `c` of the `t`th is at `t * columns + c`. The last row fills spare lanes.
    pub(super) fn load(&mut self, frame: &Frame, rows: Rows, chosen: &[u32], upcoming: Upcoming) -> &[Lanes] {
        if frame.scale != 1.0 && MILD_SCALES.contains(&frame.scale) {
            self.load(&Frame { scale: 1.0, ..frame.clone() }, rows, chosen, upcoming);
            let (tiles, scale) = (self.first(chosen.len()), frame.scale as f32);
            tiles.as_flattened_mut().iter_mut().for_each(|offset| *offset *= scale);
            return tiles;
        }
        let (level, tiles) = (self.level, self.first(chosen.len()));
        either!(&rows, view => match view.to_slice() {
            Some(flat) if frame.scale == 1.0 && view.ncols() > 1 => {
                macro_rules! load {
                    ($width:literal, $exact:literal) => {
                        dispatch!(level, simd => load_row_major::<_, _, $width, $exact>(simd, frame, view, flat, chosen, upcoming, tiles))
                    };
                }
                match view.ncols() {
                    2 => load!(2, true),
                    3 => load!(4, false),
                    4 => load!(4, true),
                    5..=8 => load!(8, false),
                    _ => load!(16, false),
                }
            }
            _ => dispatch!(level, simd => load_by_column(simd, frame, view, chosen, upcoming, tiles)),
        });
        tiles
    }
}

/// The numbers of the `group`th [`LANES`] tiles, and how many of them a table of `rows` has.
pub(super) fn group_tiles(group: usize, rows: usize) -> (Lanes<u32>, usize) {
    (std::array::from_fn(|tile| (group * LANES + tile) as u32), (rows.div_ceil(LANES) - group * LANES).min(LANES))
}

/// Reads `WIDTH` columns of 16 rows at a time, and transposes them in registers. `EXACT` says that rows have no others.
#[inline(always)]
fn load_row_major<S: Simd, T: Value, const WIDTH: usize, const EXACT: bool>(
    simd: S,
    frame: &Frame,
    view: &ArrayView2<T>,
    flat: &[T],
    chosen: &[u32],
    upcoming: Upcoming,
    tiles: &mut [Lanes],
) {
    let columns = if EXACT { WIDTH } else { view.ncols() };
    let origins = &frame.origin.as_chunks::<WIDTH>().0[..if WIDTH < LANES { 1 } else { columns.div_ceil(WIDTH) }];
    let part_bytes = LANES * WIDTH * size_of::<T>();
    for (turn, (&tile, out)) in chosen.iter().zip(tiles.chunks_exact_mut(columns)).enumerate() {
        for (part, origin) in origins.iter().enumerate() {
            // With few columns, the screen takes as long as this and asks for the other half.
            let asked = if WIDTH <= 4 { part_bytes / 2 } else { part_bytes + 1 };
            upcoming.fetch(simd, turn, part * part_bytes..part * part_bytes + asked);
            let (start, out) = (tile as usize * LANES * columns + part * WIDTH, &mut out[part * WIDTH..]);
            // A row's last part may run on into the next row.
            let Some(values) = flat.get(start..start + (LANES - 1) * columns + WIDTH) else {
                (part * WIDTH..).zip(out).for_each(|(column, out)| *out = load_slowly(frame, view, tile, column));
                break;
            };
            #[cfg(target_arch = "x86_64")]
            if let Some(avx2) = simd.level().as_avx2().filter(|_| WIDTH >= 4 && S::f32s::LEN < LANES) {
                super::halves::load(avx2, values, columns, origin, out);
                continue;
            }
            let origin: Lanes<T> = std::array::from_fn(|lane| T::narrow(origin[lane % WIDTH]));
            let mut vectors = [f32x16::splat(simd, 0.0); WIDTH];
            for (index, offsets) in vectors.iter_mut().enumerate() {
                let mut lanes = origin;
                for (row, lanes) in lanes.as_chunks_mut::<WIDTH>().0.iter_mut().enumerate() {
                    lanes.copy_from_slice(&values[(index * LANES / WIDTH + row) * columns..][..WIDTH]);
                }
                *offsets = T::offsets(simd, lanes, origin);
            }
            // Each round moves one bit of a value's column from the bottom of its place to the top.
            for _ in 0..WIDTH.ilog2() {
                let before = vectors;
                for pair in 0..WIDTH / 2 {
                    (vectors[pair], vectors[WIDTH / 2 + pair]) = before[2 * pair].deinterleave(before[2 * pair + 1]);
                }
            }
            for (column, offsets) in vectors.iter().enumerate() {
                if let Some(lanes) = out.get_mut(column) {
                    offsets.store_array(lanes);
                }
            }
        }
    }
}

#[inline(always)]
fn load_by_column<S: Simd, T: Value>(
    simd: S,
    frame: &Frame,
    view: &ArrayView2<T>,
    chosen: &[u32],
    upcoming: Upcoming,
    tiles: &mut [Lanes],
) {
    let columns = view.ncols();
    for column in 0..columns {
        let (values, origin) = (view.column(column), [T::narrow(frame.origin[column]); LANES]);
        let whole_tiles = values.as_slice().unwrap_or_default().as_chunks().0;
        let asked = upcoming.bytes_of(view, column);
        for (turn, (&tile, out)) in chosen.iter().zip(tiles.chunks_exact_mut(columns)).enumerate() {
            let first = tile as usize * LANES;
            out[column] = if frame.scale != 1.0 || first + LANES > values.len() {
                load_slowly(frame, view, tile, column)
            } else if let Some(&lanes) = whole_tiles.get(tile as usize) {
                // A constant length unrolls.
                upcoming.fetch(simd, turn, asked.start..asked.start + size_of_val(&lanes) + 1);
                T::offsets(simd, lanes, origin).to_array()
            } else {
                upcoming.fetch(simd, turn, asked.clone());
                T::offsets(simd, std::array::from_fn(|lane| values[first + lane]), origin).to_array()
            };
        }
    }
}

#[inline(never)]
fn load_slowly<T: Value>(frame: &Frame, view: &ArrayView2<T>, tile: u32, column: usize) -> Lanes {
    let row = |lane: usize| (tile as usize * LANES + lane).min(view.nrows() - 1);
    std::array::from_fn(|lane| frame.offset(column, widen(view[[row(lane), column]])) as f32)
}

/// The bits of the largest magnitude in `tiles`. As integers, magnitudes keep their order and NaN is above them all.
pub(super) fn reach(level: Level, tiles: &[Lanes]) -> u32 {
    dispatch!(level, simd => {
        let mut largest = u32x16::splat(simd, 0);
        for lanes in tiles {
            largest = largest.max(f32x16::load_array_ref(simd, lanes).abs().to_bits());
        }
        largest.reduce_max()
    })
}
