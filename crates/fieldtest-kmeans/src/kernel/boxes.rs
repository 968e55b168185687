//! The box around each group of sorted rows, and what it rules out (the filtering of Kanungo and others, 2002).

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16};

use super::centres::Centres;
use super::{COUNTING, LANES, Lanes, MOST_SORTED_COLUMNS};

/// A centroid that could matter after a move of this share of the box's radius is kept. Ruling it out would leave so
/// little slack that the group would be back in the next pass.
const MARGIN: f32 = 0.1;

/// A box in the tiles' frame.
#[derive(Clone, Copy, Default)]
pub(super) struct Bounds {
    middle: [f32; MOST_SORTED_COLUMNS],
    half_sides: [f32; MOST_SORTED_COLUMNS],
    radius: f32,
    /// The most that `x·x` can be inside.
    square: f32,
}

impl Bounds {
    #[inline(always)]
    pub(super) fn around<S: Simd>(simd: S, tiles: &[Lanes], columns: usize) -> Self {
        let mut bounds = Self::default();
        for column in 0..columns {
            let (mut low, mut high) = (f32x16::splat(simd, f32::MAX), f32x16::splat(simd, f32::MIN));
            for tile in tiles.chunks_exact(columns) {
                let values = f32x16::load_array_ref(simd, &tile[column]);
                (low, high) = (low.min(values), high.max(values));
            }
            let (low, high) = (low.reduce_min(), high.reduce_max());
            let furthest = low.abs().max(high.abs());
            bounds.middle[column] = (low + high) / 2.0;
            // Widened to hold the rows as they were before rounding.
            bounds.half_sides[column] = (high - low) / 2.0 + furthest * 4.0 * f32::EPSILON;
            bounds.radius += bounds.half_sides[column].powi(2);
            bounds.square += furthest.powi(2);
        }
        Self { radius: bounds.radius.sqrt(), ..bounds }
    }

    /// The least squared distance to the box from a `point` whose spare columns are zero.
    #[inline]
    pub(super) fn square_from(&self, point: &[f32; MOST_SORTED_COLUMNS]) -> f32 {
        let gap = |column: usize| {
            let gap = (point[column] - self.middle[column]).abs() - self.half_sides[column];
            if gap > 0.0 { gap * gap } else { 0.0 }
        };
        let [a, b, c, d] = std::array::from_fn(|column| gap(column) + gap(column + MOST_SORTED_COLUMNS / 2));
        (a + c) + (b + d)
    }

    /// Lists the centroids that may be nearest to a row in the box. Returns how many they are, and how far two
    /// centroids must move between them before another could be. `squares` is scratch, with a lane for each centroid.
    #[inline(always)]
    pub(super) fn shortlist<S: Simd>(
        &self,
        simd: S,
        centres: &Centres,
        squares: &mut [Lanes],
        kept: &mut [i32],
    ) -> (usize, f32) {
        let counting = i32x16::load_array(simd, COUNTING.map(i32::from));
        let (mut labels, mut least) = (counting, i32x16::splat(simd, i32::MAX));
        for (columns, out) in centres.across.chunks_exact(centres.columns).zip(&mut *squares) {
            let mut square = f32x16::splat(simd, 0.0);
            for (values, &middle) in columns.iter().zip(&self.middle) {
                let offsets = f32x16::load_array_ref(simd, values) - middle;
                square = offsets.mul_add(offsets, square);
            }
            square.store_array(out);
            least = least.min(square.bitcast::<i32x16<S>>() & !centres.label_bits | labels);
            labels += LANES as i32;
        }
        // Any centroid would do as the one to beat; that nearest to the middle rules out the most.
        let favourite = ((least.reduce_min() & centres.label_bits) as usize).min(centres.count - 1);
        let favourite_columns = &centres.across[favourite / LANES * centres.columns..];
        let to_beat = squares.as_flattened()[favourite] + 4.0 * centres.error_of_square * self.square + 1e-30;

        let (mut labels, mut count, mut slack) = (counting, 0, f32x16::splat(simd, f32::MAX));
        for (columns, square) in centres.across.chunks_exact(centres.columns).zip(&*squares) {
            // The lead of the favourite is linear in the row, so it is least in a corner.
            let mut to_corner = f32x16::splat(simd, 0.0);
            for ((values, favourite_values), &half) in columns.iter().zip(favourite_columns).zip(&self.half_sides) {
                let apart = (f32x16::load_array_ref(simd, values) - favourite_values[favourite % LANES]).abs();
                to_corner = apart.mul_add(2.0 * half, to_corner);
            }
            let square = f32x16::load_array_ref(simd, square);
            let furthest = square.sqrt() + self.radius;
            let lead = square - to_corner - to_beat - furthest * furthest * (4.0 * centres.relative_error);
            let room = lead * furthest.approximate_recip() * 0.49;
            let ruled_out = room.simd_gt(MARGIN * self.radius);
            slack = ruled_out.select(slack.min(room), slack);
            let keep = !ruled_out & labels.simd_lt(centres.count as i32);
            labels.compress(keep).store_slice(&mut kept[count..][..LANES]);
            count += keep.to_bitmask().count_ones() as usize;
            labels += LANES as i32;
        }
        (count, slack.reduce_min())
    }
}
