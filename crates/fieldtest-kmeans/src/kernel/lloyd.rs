//! One run's assignment of rows to clusters, kept up to date as the centroids move.

use ndarray::Array2;

use super::block::Block;
use super::centres::Centres;
use super::screen::Screen;
use super::sketch::Sketch;
use super::tally::{Anchors, Clerk, Tally};
use super::training::{Weights, part};
use super::{LANES, Label, Lanes, SHARE_ROWS, Training, for_each};
use crate::KMeansError;

/// Enough for many threads to share, and few enough that adding up their tallies takes no time.
const MOST_BLOCKS: usize = 64;
/// Sums are recounted once cancellation has cost them this share of their size: four of f64's sixteen digits.
const CANCELLATION: f64 = 1e-4;
/// Each recount moves the anchors some twelve digits nearer to the means.
const MOST_RECOUNTS: usize = 32;
/// A value that is missing or too large to use leaves a sum of squares that is not below this.
const SUSPECT_SQUARES: f64 = 1e200;

pub(super) struct Assignment<'a, 'rows> {
    training: &'a Training<'rows>,
    threaded: bool,
    /// Each row's cluster.
    labels: Vec<Lanes<Label>>,
    slack: Vec<Lanes>,
    owners: Vec<Option<Label>>,
    sketch: Option<Sketch>,
    has_just_started: bool,
    block_tiles: usize,
    tallies: Vec<Tally>,
    total: Tally,
    anchors: Anchors,
    /// Each cluster's greatest weight and sum of squares since the last recount.
    peaks: Vec<(f64, f64)>,
    pub(super) centroids: Array2<f64>,
}

impl<'a, 'rows> Assignment<'a, 'rows> {
    /// `passes` is the most that a run may take.
    pub(super) fn new(training: &'a Training<'rows>, clusters: usize, passes: u64, threaded: bool) -> Self {
        let (tiles, columns) = (training.rows.count().div_ceil(LANES), training.rows.columns());
        // A block is worth handing to a thread, and has 32 rows a cluster, so that its tally is small beside them.
        let worth_a_thread = SHARE_ROWS / LANES / (1 + clusters * columns / 512);
        let block_tiles = tiles.div_ceil(MOST_BLOCKS).max(worth_a_thread).max(2 * clusters).next_multiple_of(LANES);
        let total = Tally::new(clusters, columns);
        Self {
            training,
            threaded,
            labels: vec![[0; LANES]; tiles],
            slack: vec![[0.0; LANES]; tiles.div_ceil(LANES)],
            owners: vec![None; training.groups.len()],
            sketch: Sketch::is_worthwhile(training, clusters, passes).then(|| Sketch::new(training.rows)),
            has_just_started: true,
            block_tiles,
            tallies: vec![total.clone(); tiles.div_ceil(block_tiles)],
            total,
            anchors: Anchors::new(Array2::zeros((0, columns))),
            peaks: vec![(0.0, 0.0); clusters],
            centroids: Array2::zeros((0, columns)),
        }
    }

    /// Starts a run: gives every row to the nearest of `centroids`.
    pub(super) fn start(&mut self, centroids: Array2<f64>) -> Result<(), KMeansError> {
        let Training { level, ref frame, .. } = *self.training;
        let centres = Centres::new(centroids.view(), frame);
        self.anchor_at(centroids.clone());
        (self.centroids, self.has_just_started) = (centroids, true);
        self.pass(|block| block.assign(Screen::new(level, frame, &centres)));
        if !self.training.is_checked
            && !(0..self.peaks.len()).all(|cluster| self.total.squares(cluster) < SUSPECT_SQUARES)
        {
            self.training.rows.validate("data")?;
        }
        self.keep_sums_accurate();
        Ok(())
    }

    /// Moves the centroids, and with them the rows that now have a nearer one.
    pub(super) fn move_to(&mut self, centroids: Array2<f64>) {
        let (mut furthest, mut second) = (0.0, 0.0);
        for (old, new) in self.centroids.outer_iter().zip(centroids.outer_iter()) {
            let moved = distance(old, new);
            (furthest, second) = (moved.max(furthest), moved.min(furthest).max(second));
        }
        let drift = (((furthest + second) * self.training.frame.scale) as f32).next_up();
        let Training { level, ref frame, .. } = *self.training;
        let centres = Centres::new(centroids.view(), frame);
        self.centroids = centroids;
        // So many rows move in a run's first step that they are better read in order than one by one.
        let is_first = std::mem::take(&mut self.has_just_started);
        self.pass(|mut block| {
            block.sheet.take_if(|_| is_first);
            block.reassign(Screen::new(level, frame, &centres), drift);
        });
        self.keep_sums_accurate();
    }

    pub(super) fn weights(&self) -> Vec<f64> {
        (0..self.peaks.len()).map(|cluster| self.total.weight(cluster)).collect()
    }

    /// Each cluster's mean, or its centroid if it has no rows.
    pub(super) fn means(&self) -> Array2<f64> {
        Array2::from_shape_fn(self.centroids.dim(), |(cluster, column)| match self.total.weight(cluster) {
            weight if weight > 0.0 => self.anchors.points[[cluster, column]] + self.total.sum(cluster, column) / weight,
            _ => self.centroids[[cluster, column]],
        })
    }

    /// The weighted mean squared distance of a row from its centroid.
    pub(super) fn mean_square(&self) -> f64 {
        let (mut squares, mut total_weight) = (0.0, 0.0);
        for (cluster, weight) in self.weights().into_iter().enumerate().filter(|(_, weight)| *weight > 0.0) {
            let off_centre = (0..self.centroids.ncols()).map(|column| {
                let anchor_offset = self.anchors.points[[cluster, column]] - self.centroids[[cluster, column]];
                (anchor_offset + self.total.sum(cluster, column) / weight).powi(2)
            });
            squares += self.spread(cluster).max(0.0) + weight * off_centre.sum::<f64>();
            total_weight += weight;
        }
        squares / total_weight
    }

    /// A cluster's weighted sum of squared distances from its mean.
    fn spread(&self, cluster: usize) -> f64 {
        let weight = self.total.weight(cluster);
        if weight <= 0.0 {
            return 0.0;
        }
        let sums = (0..self.centroids.ncols()).map(|column| self.total.sum(cluster, column));
        self.total.squares(cluster) - sums.map(|sum| sum / weight * sum).sum::<f64>()
    }

    /// Sums that are kept by adding and subtracting carry the rounding of the largest values they ever held. When a
    /// far outlier leaves a cluster, or a cluster ends up far from its anchor, they are taken afresh about the means.
    fn keep_sums_accurate(&mut self) {
        for _ in 0..MOST_RECOUNTS {
            let mut accurate = true;
            for cluster in 0..self.peaks.len() {
                let (weight, spread) = (self.total.weight(cluster), self.spread(cluster));
                let peak = &mut self.peaks[cluster];
                *peak = (peak.0.max(weight), peak.1.max(self.total.squares(cluster)));
                accurate &= weight >= peak.0 * CANCELLATION && spread >= peak.1 * CANCELLATION;
            }
            if accurate {
                return;
            }
            self.anchor_at(self.means());
            self.pass(|block| block.recount());
        }
    }

    fn anchor_at(&mut self, points: Array2<f64>) {
        self.anchors = Anchors::new(points);
        self.peaks.fill((0.0, 0.0));
        self.tallies.iter_mut().for_each(Tally::clear);
    }

    fn pass(&mut self, work: impl Fn(Block) + Sync + Send) {
        let Training { rows, level, ref weights, ref groups, .. } = *self.training;
        let (size, anchors) = (self.block_tiles, &self.anchors);
        let parts = self.labels.chunks_mut(size).zip(self.slack.chunks_mut(size / LANES)).zip(&mut self.tallies);
        let mut sheets = self.sketch.iter_mut().flat_map(|sketch| sketch.sheets(size));
        let mut owners = self.owners.chunks_mut(size / LANES);
        let parts = parts.map(|part| (part, sheets.next(), owners.next().unwrap_or_default()));
        for_each(parts.enumerate(), self.threaded, |(index, (((labels, slack), tally), sheet, owners))| {
            let range = part(index, size * LANES, rows.count());
            let weights = Weights::of(weights, range.clone());
            let rows = rows.slice(range);
            let groups = groups.get(index * size / LANES..).unwrap_or_default();
            work(Block {
                level,
                rows,
                groups,
                owners,
                labels,
                slack,
                sheet,
                clerk: Clerk::new(level, rows, weights, anchors, tally),
            });
        });
        self.total.clear();
        self.tallies.iter().for_each(|tally| self.total.add(tally));
    }
}

pub(super) fn distance<'a>(a: impl IntoIterator<Item = &'a f64>, b: impl IntoIterator<Item = &'a f64>) -> f64 {
    a.into_iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
}
