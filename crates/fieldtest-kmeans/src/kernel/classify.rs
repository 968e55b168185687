//! Applying fixed centroids to rows.

use std::array;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u32x16};
use ndarray::{Array2, ArrayView2};

use super::buffer::Buffer;
use super::centres::Centres;
use super::rows::{Value, widen};
use super::screen::{UNSURE, screen};
use super::tiles::Frame;
use super::training::batch_rows;
use super::{BATCH, BATCH_ROWS, InstructionSet, LANES, Lanes, Rows, for_each, worth_threads};
use crate::KMeansError;

/// The rows that a thread takes at a time.
const SHARE: usize = 16 * BATCH_ROWS;

#[derive(Clone)]
pub(crate) struct Classifier {
    level: Level,
    frame: Frame,
    centres: Centres,
    centroids: Array2<f64>,
}

impl Classifier {
    pub(crate) fn new(centroids: Rows, set: InstructionSet) -> Self {
        let frame = Frame::amid(centroids).scaled_to(centroids);
        let centroids = centroids.to_f64();
        Self { level: set.level, centres: Centres::new(centroids.view(), &frame), frame, centroids }
    }

    /// The cluster of the first of `rows`.
    pub(crate) fn classify_one(&self, rows: Rows) -> Result<usize, KMeansError> {
        KMeansError::expect("columns", self.centres.columns, rows.columns())?;
        Ok(either!(rows, view => dispatch!(self.level, simd => self.centres.nearest(simd, view.row(0)))) as usize)
    }

    pub(crate) fn classify(
        &self,
        rows: Rows,
        clusters: Option<&mut [usize]>,
        squares: Option<&mut [f64]>,
    ) -> Result<(), KMeansError> {
        let count = rows.count();
        KMeansError::expect("columns", self.centres.columns, rows.columns())?;
        KMeansError::expect("places for clusters", count, clusters.as_ref().map_or(count, |out| out.len()))?;
        KMeansError::expect("places for distances", count, squares.as_ref().map_or(count, |out| out.len()))?;
        let mut clusters = clusters.unwrap_or_default().chunks_mut(SHARE);
        let mut squares = squares.unwrap_or_default().chunks_mut(SHARE);
        let shares = (0..count).step_by(SHARE).map(|start| (start, clusters.next(), squares.next()));
        let threaded = count > SHARE && worth_threads(count, rows.columns(), self.centres.count);
        for_each(shares, threaded, |(start, clusters, squares)| {
            self.classify_share(rows.slice(start..count.min(start + SHARE)), clusters, squares);
        });
        Ok(())
    }

    fn classify_share(&self, rows: Rows, mut clusters: Option<&mut [usize]>, mut squares: Option<&mut [f64]>) {
        let mut tiles = Buffer::zeroed(rows.count().div_ceil(LANES).min(BATCH) * rows.columns());
        let (mut found, mut slack) = ([[0; LANES]; BATCH], [0.0; BATCH]);
        let all: [u32; BATCH] = array::from_fn(|tile| tile as u32);
        for batch in 0..rows.count().div_ceil(BATCH_ROWS) {
            let range = batch_rows(batch, rows.count());
            let (rows, chosen) = (rows.slice(range.clone()), &all[..range.len().div_ceil(LANES)]);
            let (tiles, found) = (&mut tiles[..chosen.len() * rows.columns()], &mut found[..chosen.len()]);
            self.frame.pack(self.level, rows, tiles);
            screen(self.level, &self.centres, tiles, chosen, found, &mut slack);
            decide(self.level, &self.centres, rows, chosen, found);
            let labels = found.as_flattened();
            if let Some(clusters) = &mut clusters {
                clusters[range.clone()].iter_mut().zip(labels).for_each(|(out, &label)| *out = label as usize);
            }
            if let Some(squares) = &mut squares {
                let squares = &mut squares[range];
                either!(rows, view => unrolled!(view.ncols(), COLUMNS => {
                    self.measure::<_, COLUMNS>(view, labels, squares);
                }));
            }
        }
    }

    fn measure<T: Value, const COLUMNS: usize>(&self, rows: ArrayView2<T>, labels: &[u32], squares: &mut [f64]) {
        let columns = if COLUMNS == 0 { rows.ncols() } else { COLUMNS };
        assert!(rows.ncols() == columns && self.centroids.ncols() == columns, "lifts bounds checks out of the loop");
        for (row, (square, &label)) in squares.iter_mut().zip(labels).enumerate() {
            let offset = |column| widen(rows[[row, column]]) - self.centroids[[label as usize, column]];
            *square = (0..columns).map(|column| offset(column).powi(2)).sum();
        }
    }
}

/// Replaces each [`UNSURE`] that the screen `found` for the `chosen` tiles with the centroid that is nearest in f64.
pub(super) fn decide(level: Level, centres: &Centres, rows: Rows, chosen: &[u32], found: &mut [Lanes<u32>]) {
    either!(rows, view => dispatch!(level, simd => {
        for (&tile, labels) in chosen.iter().zip(found) {
            let mut unsure = u32x16::load_array_ref(simd, labels).simd_eq(UNSURE).to_bitmask();
            while unsure != 0 {
                let lane = unsure.trailing_zeros() as usize;
                let row = (tile as usize * LANES + lane).min(view.nrows() - 1);
                labels[lane] = centres.nearest(simd, view.row(row));
                unsure &= unsure - 1;
            }
        }
    }));
}
