//! Applying fixed centroids to rows.

use fearless_simd::Level;
use ndarray::{Array2, ArrayView2};

use super::centres::Centres;
use super::prefetch::Upcoming;
use super::rows::{Value, widen};
use super::screen::Screen;
use super::tiles::{Frame, group_tiles};
use super::training::part;
use super::{GROUP_ROWS, InstructionSet, LANES, Label, Rows, SHARE_ROWS, for_each, worth_threads};
use crate::KMeansError;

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
    pub(crate) fn classify_one(&self, rows: &Rows) -> Result<usize, KMeansError> {
        KMeansError::expect("columns", self.centres.columns, rows.columns())?;
        Ok(either!(rows, view => dispatch!(self.level, simd => self.centres.nearest(simd, view, 0))) as usize)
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
        let mut clusters = clusters.unwrap_or_default().chunks_mut(SHARE_ROWS);
        let mut squares = squares.unwrap_or_default().chunks_mut(SHARE_ROWS);
        let shares = (0..count).step_by(SHARE_ROWS).map(|start| (start, clusters.next(), squares.next()));
        let threaded = count > SHARE_ROWS && worth_threads(count, rows.columns(), self.centres.count);
        for_each(shares, threaded, |(start, clusters, squares)| {
            self.classify_share(rows.slice(start..count.min(start + SHARE_ROWS)), clusters, squares);
        });
        Ok(())
    }

    fn classify_share(&self, rows: Rows, mut clusters: Option<&mut [usize]>, mut squares: Option<&mut [f64]>) {
        let (mut screen, mut found) = (Screen::new(self.level, &self.frame, &self.centres), [[0; LANES]; LANES]);
        for group in 0..rows.count().div_ceil(GROUP_ROWS) {
            let (range, (chosen, tiles)) = (part(group, GROUP_ROWS, rows.count()), group_tiles(group, rows.count()));
            screen.label(rows, &chosen[..tiles], Upcoming::NONE, &mut found);
            let labels = found.as_flattened();
            if let Some(clusters) = &mut clusters {
                clusters[range.clone()].iter_mut().zip(labels).for_each(|(out, &label)| *out = label as usize);
            }
            if let Some(squares) = &mut squares {
                let (rows, squares) = (rows.slice(range.clone()), &mut squares[range]);
                either!(rows, view => unrolled!(view.ncols(), COLUMNS => {
                    self.measure::<_, COLUMNS>(view, labels, squares);
                }));
            }
        }
    }

    fn measure<T: Value, const COLUMNS: usize>(&self, rows: ArrayView2<T>, labels: &[Label], squares: &mut [f64]) {
        let columns = if COLUMNS == 0 { rows.ncols() } else { COLUMNS };
        assert!(rows.ncols() == columns && self.centroids.ncols() == columns, "lifts bounds checks out of the loop");
        for (row, (square, &label)) in squares.iter_mut().zip(labels).enumerate() {
            let offset = |column| widen(rows[[row, column]]) - self.centroids[[label as usize, column]];
            *square = (0..columns).map(|column| offset(column).powi(2)).sum();
        }
    }
}
