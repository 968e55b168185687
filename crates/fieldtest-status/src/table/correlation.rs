use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use crate::Table;

/// Rows are taken this many at a time, which stay in the cache.
const BLOCK: usize = 512;
/// The rows are shared out in this many pieces at most, whatever the threads, so that sums are the same on any machine.
const PIECES: usize = 8;

/// For each pair of columns, over the rows that have both: their number, and the sums of x, x² and xy.
type Sums = [Array2<f64>; 4];

impl Table {
    /// Pearson's correlation of each pair of metrics, over the rows that have both. It is NaN where one is constant.
    pub fn correlation(&self) -> Array2<f64> {
        // Differences from a column's first value keep the sums small, and a constant column at exactly zero.
        let first = |column: usize| self.values.column(column).into_iter().copied().find(|value| !value.is_nan());
        let origins: Array1<f64> = (0..self.metrics.len()).map(|column| first(column).unwrap_or(0.0)).collect();
        let each = self.len().div_ceil(PIECES).max(BLOCK * origins.len().max(4));
        let pieces: Vec<_> = self.values.axis_chunks_iter(Axis(0), each).collect();
        let pieces: Vec<Sums> = pieces.into_par_iter().map(|rows| sums(rows, &origins)).collect();
        let add = |mut all: Sums, piece: Sums| {
            all.iter_mut().zip(&piece).for_each(|(all, piece)| *all += piece);
            all
        };
        let [n, x, xx, xy] = pieces.into_iter().reduce(add).unwrap_or_else(|| sums(self.values(), &origins));
        let scatter = |at: [usize; 2]| match xx[at] - x[at] * x[at] / n[at] {
            scatter if scatter > 1e-13 * xx[at] => scatter,
            _ => f64::NAN,
        };
        Array2::from_shape_fn(n.dim(), |(a, b)| {
            let r = (xy[[a, b]] - x[[a, b]] * x[[b, a]] / n[[a, b]]) / (scatter([a, b]) * scatter([b, a])).sqrt();
            if a == b && !r.is_nan() { 1.0 } else { r.clamp(-1.0, 1.0) }
        })
    }
}

fn sums(rows: ArrayView2<'_, f64>, origins: &Array1<f64>) -> Sums {
    let [mut n, mut x, mut xx, mut xy] = std::array::from_fn(|_| Array2::zeros((origins.len(), origins.len())));
    let add_product =
        |sum: &mut Array2<f64>, a: &Array2<f64>, b: &Array2<f64>| general_mat_mul(1.0, &a.t(), b, 1.0, sum);
    let repeated = Array2::from_shape_fn((BLOCK.min(rows.nrows()), origins.len()), |(_, column)| origins[column]);
    for block in rows.axis_chunks_iter(Axis(0), BLOCK) {
        // Against whole blocks, ndarray works through one long slice and not through each short row.
        let mut block = &block - &repeated.slice(s![..block.nrows(), ..]);
        let totals = column_sums(&block);
        if totals.iter().any(|total| total.is_nan()) {
            let present = block.mapv(|value| if value.is_nan() { 0.0 } else { 1.0 });
            block.mapv_inplace(|value| if value.is_nan() { 0.0 } else { value });
            add_product(&mut n, &present, &present);
            add_product(&mut x, &block, &present);
            add_product(&mut xx, &block.pow2(), &present);
            add_product(&mut xy, &block, &block);
        } else {
            let products = block.t().dot(&block);
            n += block.nrows() as f64;
            x += &totals.insert_axis(Axis(1));
            xx += &products.diag().insert_axis(Axis(1));
            xy += &products;
        }
    }
    [n, x, xx, xy]
}

fn column_sums(block: &Array2<f64>) -> Array1<f64> {
    let mut sums = vec![0.0; block.ncols()];
    let Some(values) = block.as_slice().filter(|values| !values.is_empty()) else { return block.sum_axis(Axis(0)) };
    for row in values.chunks_exact(sums.len()) {
        sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
    }
    sums.into()
}
