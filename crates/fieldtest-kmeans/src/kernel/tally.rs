//! Each cluster's weight, sum and sum of squares in f64, taken about an anchor near its mean so that little cancels.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4};
use ndarray::{Array2, ArrayView2};

use super::rows::{Rows, Value, widen};

/// Rows are read four columns at a time. What lands in the lanes past the last column is never looked at.
const QUAD: usize = 4;
/// Neighbouring rows often share a cluster. Dealing them out to several tallies saves each waiting for the last.
const BANKS: usize = 4;
const MOST_BANKED_CELLS: usize = 256;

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
    pub(super) from: u32,
    pub(super) to: u32,
}

/// Some rows with their weights, and the anchors to tally them about.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub(super) level: Level,
    pub(super) rows: Rows<'a>,
    pub(super) weights: Option<&'a [f32]>,
    pub(super) anchors: &'a Anchors,
}

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Cell {
    sums: [f64; QUAD],
    squares: [f64; QUAD],
    weight: f64,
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

    /// Becomes the sum of `parts`, added in their order.
    pub(super) fn total(&mut self, parts: &[Tally]) {
        self.cells.fill(Cell::default());
        parts.iter().for_each(|part| add_cells(&mut self.cells, &part.cells));
    }

    /// Starts afresh from every row of `source`.
    pub(super) fn recount(&mut self, source: Source, labels: &[u32]) {
        let size = self.cells.len();
        let banked = size <= MOST_BANKED_CELLS && source.rows.count() > 16 * size;
        self.cells.fill(Cell::default());
        let mut banks = if banked { vec![Cell::default(); BANKS * size] } else { Vec::new() };
        let (cells, bank_size) = if banked { (&mut banks, size) } else { (&mut self.cells, 0) };
        let labels = &labels[..source.rows.count()];
        either!(source.rows, view => unrolled!(self.width, WIDTH => dispatch!(source.level, simd => {
            let adder = Adder::<_, _, WIDTH>::new(simd, view, source);
            for (row, &label) in labels.iter().enumerate() {
                adder.add(cells, row % BANKS * bank_size, row, label, adder.weight(row));
            }
        }); 1 2));
        banks.chunks(size).for_each(|bank| add_cells(&mut self.cells, bank));
    }

    pub(super) fn apply(&mut self, source: Source, moves: &[Move]) {
        let cells = &mut self.cells[..];
        either!(source.rows, view => unrolled!(self.width, WIDTH => dispatch!(source.level, simd => {
            let adder = Adder::<_, _, WIDTH>::new(simd, view, source);
            for &Move { row, from, to } in moves {
                let weight = adder.weight(row as usize);
                adder.add(cells, 0, row as usize, from, -weight);
                adder.add(cells, 0, row as usize, to, weight);
            }
        }); 1 2));
    }
}

fn add_cells(totals: &mut [Cell], parts: &[Cell]) {
    for (total, part) in totals.iter_mut().zip(parts) {
        for lane in 0..QUAD {
            total.sums[lane] += part.sums[lane];
            total.squares[lane] += part.squares[lane];
        }
        total.weight += part.weight;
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
    fn new(simd: S, view: ArrayView2<'a, T>, source: Source<'a>) -> Self {
        let (flat, weights) = (view.to_slice().unwrap_or_default(), source.weights.unwrap_or_default());
        Self { simd, view, flat, weights, anchors: &source.anchors.quads }
    }

    #[inline(always)]
    fn weight(&self, row: usize) -> f64 {
        self.weights.get(row).map_or(1.0, |&weight| weight.into())
    }

    #[inline(always)]
    fn add(&self, cells: &mut [Cell], bank: usize, row: usize, cluster: u32, weight: f64) {
        let (simd, columns) = (self.simd, self.view.ncols());
        let width = if WIDTH == 0 { columns.div_ceil(QUAD) } else { WIDTH };
        for quad in 0..width {
            let mut values = [0.0; QUAD];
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
            let index = cluster as usize * width + quad;
            let offsets = f64x4::load_array(simd, values) - f64x4::load_array_ref(simd, &self.anchors[index]);
            let weighted = offsets * weight;
            let cell = &mut cells[bank + index];
            (f64x4::load_array_ref(simd, &cell.sums) + weighted).store_array(&mut cell.sums);
            (f64x4::load_array_ref(simd, &cell.squares) + weighted * offsets).store_array(&mut cell.squares);
            cell.weight += weight;
        }
    }
}
