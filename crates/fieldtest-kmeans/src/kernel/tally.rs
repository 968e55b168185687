//! Each cluster's weight, sum and sum of squares in f64, taken about an anchor near its mean so that little cancels.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, f64x4, u16x16};
use ndarray::{Array2, ArrayView2};

use super::moments::Moments;
use super::prefetch::Upcoming;
use super::rows::{Rows, Value, widen};
use super::{LANES, Label, Lanes};

/// Rows are read this many columns at a time.
const QUAD: usize = 4;
/// Neighbouring rows often share a cluster. Dealing them out to several tallies saves each waiting for the last.
const BANKS: usize = 4;
const MOST_BANKED_CELLS: usize = 32;

/// The points about which the sums are taken, one a cluster.
pub(super) struct Anchors {
    pub(super) points: Array2<f64>,
    quads: Vec<[f64; QUAD]>,
}

impl Anchors {
    pub(super) fn new(points: Array2<f64>) -> Self {
        let width = points.ncols().div_ceil(QUAD);
        let mut quads = vec![[0.0; QUAD]; points.nrows() * width];
        for ((cluster, column), &value) in points.indexed_iter() {
            quads[cluster * width + column / QUAD][column % QUAD] = value;
        }
        Self { points, quads }
    }
}

/// A row that changes cluster.
#[derive(Clone, Copy, Default)]
pub(super) struct Move {
    pub(super) row: u32,
    pub(super) from: Label,
    pub(super) to: Label,
}

/// The sums of one quad of one cluster. Only the total of a cluster's squares has a meaning, and what lands in the
/// lanes past the last column is never looked at.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Cell {
    sums: [f64; QUAD],
    squares: [f64; QUAD],
    weight: f64,
}

impl Cell {
    #[inline(always)]
    fn add<S: Simd>(&mut self, sums: f64x4<S>, squares: f64x4<S>, weight: f64) {
        (f64x4::load_array_ref(sums.token(), &self.sums) + sums).store_array(&mut self.sums);
        (f64x4::load_array_ref(sums.token(), &self.squares) + squares).store_array(&mut self.squares);
        self.weight += weight;
    }
}

#[derive(Clone)]
pub(super) struct Tally {
    /// The quads in a row, and so the cells of a cluster.
    width: usize,
    columns: usize,
    cells: Vec<Cell>,
}

impl Tally {
    pub(super) fn new(clusters: usize, columns: usize) -> Self {
        let width = columns.div_ceil(QUAD);
        Self { width, columns, cells: vec![Cell::default(); clusters * width] }
    }

    pub(super) fn weight(&self, cluster: usize) -> f64 {
        self.cells[cluster * self.width].weight
    }

    /// The weighted sum of one column's offsets from the anchor.
    pub(super) fn sum(&self, cluster: usize, column: usize) -> f64 {
        self.cells[cluster * self.width + column / QUAD].sums[column % QUAD]
    }

    /// The weighted sum of squared distances from the anchor.
    pub(super) fn squares(&self, cluster: usize) -> f64 {
        let cells = &self.cells[cluster * self.width..][..self.width];
        cells.iter().flat_map(|cell| cell.squares).take(self.columns).sum()
    }

    pub(super) fn clear(&mut self) {
        self.cells.fill(Cell::default());
    }

    pub(super) fn add(&mut self, other: &Tally) {
        self.add_cells(&other.cells);
    }

    /// Adds any number of banks, in their order.
    fn add_cells(&mut self, banks: &[Cell]) {
        for bank in banks.chunks(self.cells.len()) {
            for (total, part) in self.cells.iter_mut().zip(bank) {
                for lane in 0..QUAD {
                    total.sums[lane] += part.sums[lane];
                    total.squares[lane] += part.squares[lane];
                }
                total.weight += part.weight;
            }
        }
    }
}

/// Enters some rows in a tally. The last of them reach it when this is dropped.
pub(super) struct Clerk<'a> {
    level: Level,
    rows: Rows<'a>,
    /// Empty if every row weighs 1.
    weights: &'a [f32],
    anchors: &'a Anchors,
    tally: &'a mut Tally,
    banks: Vec<Cell>,
}

impl<'a> Clerk<'a> {
    pub(super) fn new(
        level: Level,
        rows: Rows<'a>,
        weights: &'a [f32],
        anchors: &'a Anchors,
        tally: &'a mut Tally,
    ) -> Self {
        let size = tally.cells.len();
        let banked = size <= MOST_BANKED_CELLS && rows.count() > 64 * size;
        Self {
            level,
            rows,
            weights,
            anchors,
            tally,
            banks: vec![Cell::default(); if banked { BANKS * size } else { 0 }],
        }
    }

    /// Adds the rows of the `tiles`, whose labels are at the same places in `labels`.
    pub(super) fn add(&mut self, tiles: Range<usize>, labels: &[Lanes<Label>], upcoming: Upcoming) {
        let Self { level, rows, weights, anchors, .. } = *self;
        let (width, (cells, bank_size)) = (self.tally.width, self.cells());
        either!(rows, view => unrolled!(width, WIDTH => dispatch!(level, simd => {
            let adder = Adder::<_, _, WIDTH>::new(simd, view, weights, anchors);
            for (tile, labels) in tiles.clone().zip(&labels[tiles.clone()]) {
                upcoming.fetch_whole(simd, tile - tiles.start);
                let alike = u16x16::load_array_ref(simd, labels).simd_eq(labels[0]).all_true();
                if !(alike && adder.add_tile(&mut cells[tile % BANKS * bank_size..], tile, labels[0])) {
                    for (row, &label) in (tile * LANES..view.nrows()).zip(labels) {
                        adder.add(cells, row % BANKS * bank_size, row, [(label, 1.0)]);
                    }
                }
            }
        }); 1));
    }

    /// Adds a whole group of rows to one cluster.
    pub(super) fn add_group(&mut self, group: &Moments, cluster: Label) {
        let Moments { weight, sums, squares, .. } = group.about(self.anchors.points.row(cluster as usize));
        let cells = &mut self.tally.cells[cluster as usize * self.tally.width..][..self.tally.width];
        for (cell, sums) in cells.iter_mut().zip(sums.as_chunks::<QUAD>().0) {
            cell.sums.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
            cell.weight += weight;
        }
        cells[0].squares[0] += squares;
    }

    pub(super) fn apply(&mut self, moves: &[Move]) {
        let Self { level, rows, weights, anchors, .. } = *self;
        let (width, (cells, bank_size)) = (self.tally.width, self.cells());
        either!(rows, view => unrolled!(width, WIDTH => dispatch!(level, simd => {
            let adder = Adder::<_, _, WIDTH>::new(simd, view, weights, anchors);
            for &Move { row, from, to } in moves {
                adder.add(cells, row as usize % BANKS * bank_size, row as usize, [(from, -1.0), (to, 1.0)]);
            }
        }); 1));
    }

    /// The cells to add to, and the distance from one bank to the next.
    fn cells(&mut self) -> (&mut [Cell], usize) {
        if self.banks.is_empty() { (&mut self.tally.cells, 0) } else { (&mut self.banks, self.tally.cells.len()) }
    }
}

impl Drop for Clerk<'_> {
    fn drop(&mut self) {
        self.tally.add_cells(&self.banks);
    }
}

struct Adder<'a, S, T, const WIDTH: usize> {
    simd: S,
    view: ArrayView2<'a, T>,
    /// The same values if they are row-major, and otherwise none.
    flat: &'a [T],
    weights: &'a [f32],
    anchors: &'a [[f64; QUAD]],
}

impl<'a, S: Simd, T: Value, const WIDTH: usize> Adder<'a, S, T, WIDTH> {
    #[inline(always)]
    fn new(simd: S, view: ArrayView2<'a, T>, weights: &'a [f32], anchors: &'a Anchors) -> Self {
        Self { simd, view, flat: view.to_slice().unwrap_or_default(), weights, anchors: &anchors.quads }
    }

    #[inline(always)]
    fn width(&self) -> usize {
        if WIDTH == 0 { self.view.ncols().div_ceil(QUAD) } else { WIDTH }
    }

    #[inline(always)]
    fn weight(&self, row: usize) -> f64 {
        self.weights.get(row).map_or(1.0, |&weight| weight.into())
    }

    #[inline(always)]
    fn quad(&self, row: usize, quad: usize) -> f64x4<S> {
        let (columns, mut values) = (self.view.ncols(), [0.0; QUAD]);
        let start = row * columns + quad * QUAD;
        if let Some(flat) = self.flat.get(start..start + QUAD) {
            for (value, &flat) in values.iter_mut().zip(flat) {
                *value = widen(flat);
            }
        } else {
            for (lane, value) in values.iter_mut().enumerate() {
                *value = widen(self.view[[row, (quad * QUAD + lane).min(columns - 1)]]);
            }
        }
        f64x4::load_array(self.simd, values)
    }

    /// Adds a row to each of `clusters`, with the sign that is given.
    #[inline(always)]
    fn add<const N: usize>(&self, cells: &mut [Cell], bank: usize, row: usize, clusters: [(Label, f64); N]) {
        let weight = self.weight(row);
        for quad in 0..self.width() {
            let values = self.quad(row, quad);
            for (cluster, sign) in clusters {
                let index = cluster as usize * self.width() + quad;
                let offsets = values - f64x4::load_array_ref(self.simd, &self.anchors[index]);
                let weighted = offsets * (sign * weight);
                cells[bank + index].add(weighted, weighted * offsets, sign * weight);
            }
        }
    }

    /// Adds a whole tile to one cluster, summing it in registers. Returns false, and does nothing, if the tile is not
    /// whole or has weights.
    #[inline(always)]
    fn add_tile(&self, cells: &mut [Cell], tile: usize, cluster: Label) -> bool {
        if (tile + 1) * LANES > self.view.nrows() || !self.weights.is_empty() {
            return false;
        }
        for quad in 0..self.width() {
            let index = cluster as usize * self.width() + quad;
            let anchor = f64x4::load_array_ref(self.simd, &self.anchors[index]);
            let (mut sums, mut squares) = (f64x4::splat(self.simd, 0.0), f64x4::splat(self.simd, 0.0));
            for row in tile * LANES..(tile + 1) * LANES {
                let offsets = self.quad(row, quad) - anchor;
                (sums, squares) = (sums + offsets, squares + offsets * offsets);
            }
            cells[index].add(sums, squares, LANES as f64);
        }
        true
    }
}
