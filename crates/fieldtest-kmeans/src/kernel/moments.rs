//! The sums of each group of sorted rows, which stand in for the rows wherever the group is treated as one.

use ndarray::ArrayView2;

use super::MOST_SORTED_COLUMNS;
use super::rows::{Value, widen};

type Point = [f64; MOST_SORTED_COLUMNS];

/// Weighted sums of the rows' offsets from `origin`, and of their squares.
#[derive(Clone, Copy, Default)]
pub(super) struct Moments {
    origin: Point,
    pub(super) weight: f64,
    pub(super) sums: Point,
    pub(super) squares: f64,
}

impl Moments {
    /// An empty `weights` means that every row weighs 1.
    pub(super) fn of<T: Value, const COLUMNS: usize>(rows: ArrayView2<T>, weights: &[f32]) -> Self {
        let columns = if COLUMNS == 0 { rows.ncols() } else { COLUMNS };
        let flat = rows.to_slice().expect("sorted rows are row-major");
        // About the heaviest row, little cancels when the sums are moved.
        let heaviest = (0..weights.len()).max_by(|&a, &b| weights[a].total_cmp(&weights[b])).unwrap_or(0);
        let (mut moments, mut squares) = (Self::default(), Point::default());
        (0..columns).for_each(|column| moments.origin[column] = widen(rows[[heaviest, column]]));
        for (index, row) in flat.chunks_exact(columns).enumerate() {
            let weight = weights.get(index).map_or(1.0, |&weight| weight.into());
            for column in 0..columns {
                let offset = widen(row[column]) - moments.origin[column];
                moments.sums[column] += weight * offset;
                squares[column] += weight * offset * offset;
            }
            moments.weight += weight;
        }
        Self { squares: squares.iter().sum(), ..moments }
    }

    /// The same rows' sums about another point.
    pub(super) fn about<'a>(&self, point: impl IntoIterator<Item = &'a f64>) -> Self {
        let mut moved = *self;
        for (column, &coordinate) in point.into_iter().enumerate() {
            let shift = self.origin[column] - coordinate;
            moved.origin[column] = coordinate;
            moved.sums[column] += self.weight * shift;
            moved.squares += shift * (self.sums[column] + moved.sums[column]);
        }
        moved
    }
}
