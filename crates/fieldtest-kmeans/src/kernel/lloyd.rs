//! One run's assignment of rows to clusters, kept up to date as the centroids move.

use std::array;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, u32x16};
use ndarray::Array2;

use super::buffer::Buffer;
use super::centres::Centres;
use super::classify::decide;
use super::screen::screen;
use super::tally::{Anchors, Move, Source, Tally};
use super::{BATCH, BATCH_ROWS, LANES, Lanes, Training, for_each};

/// Enough for many threads to share, and few enough that adding up their tallies takes no time.
const MOST_BLOCKS: usize = 64;
/// Sums are recounted once cancellation has cost them this share of their size: four of f64's sixteen digits.
const CANCELLATION: f64 = 1e-4;
/// Each recount moves the anchors some twelve digits nearer to the means.
const MOST_RECOUNTS: usize = 32;

pub(super) struct Assignment<'a, 'rows> {
    training: &'a Training<'rows>,
    threaded: bool,
    /// Each row's cluster.
    labels: Buffer<Lanes<u32>>,
    /// For each tile, how much further the centroids may move before it has to be screened again.
    slack: Vec<Lanes>,
    block_tiles: usize,
    tallies: Vec<Tally>,
    total: Tally,
    anchors: Anchors,
    /// Each cluster's greatest weight and sum of squares since the last recount.
    peaks: Vec<(f64, f64)>,
    pub(super) centroids: Array2<f64>,
}

/// One thread's share of a pass.
struct Block<'a> {
    source: Source<'a>,
    tiles: &'a [Lanes],
    labels: &'a mut [Lanes<u32>],
    slack: &'a mut [Lanes],
    tally: &'a mut Tally,
}

impl<'a, 'rows> Assignment<'a, 'rows> {
    pub(super) fn new(training: &'a Training<'rows>, clusters: usize, threaded: bool) -> Self {
        let (tiles, columns) = (training.tile_count(), training.rows.columns());
        // A block has at least 128 rows a cluster, so that its tally is small beside them.
        let block_tiles = tiles.div_ceil(MOST_BLOCKS).max(8 * clusters).max(4 * BATCH).next_multiple_of(LANES);
        let total = Tally::new(clusters, columns);
        Self {
            training,
            threaded,
            labels: Buffer::zeroed(tiles),
            slack: vec![[f32::INFINITY; LANES]; tiles.div_ceil(LANES)],
            block_tiles,
            tallies: vec![total.clone(); tiles.div_ceil(block_tiles)],
            total,
            anchors: Anchors::new(Array2::zeros((0, columns))),
            peaks: vec![(0.0, 0.0); clusters],
            centroids: Array2::zeros((0, columns)),
        }
    }

    /// Lends out the labels' memory between runs, when it holds nothing.
    pub(super) fn scratch(&mut self) -> &mut [Lanes] {
        bytemuck::cast_slice_mut(&mut self.labels)
    }

    /// Starts a run: gives every row to the nearest of `centroids`.
    pub(super) fn start(&mut self, centroids: Array2<f64>) {
        let centres = Centres::new(centroids.view(), &self.training.frame);
        self.anchor_at(centroids.clone());
        self.centroids = centroids;
        self.pass(|block| block.assign(&centres));
        self.keep_sums_accurate();
    }

    /// Moves the centroids, and with them the rows that now have a nearer one.
    pub(super) fn move_to(&mut self, centroids: Array2<f64>) {
        let (mut furthest, mut second) = (0.0, 0.0);
        for (old, new) in self.centroids.outer_iter().zip(centroids.outer_iter()) {
            let moved = distance(old, new);
            (furthest, second) = (moved.max(furthest), moved.min(furthest).max(second));
        }
        let drift = (((furthest + second) * self.training.frame.scale) as f32).next_up();
        let centres = Centres::new(centroids.view(), &self.training.frame);
        self.centroids = centroids;
        self.pass(|block| block.reassign(&centres, drift));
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
            self.pass(|block| block.tally.recount(block.source, block.labels.as_flattened()));
        }
    }

    fn anchor_at(&mut self, points: Array2<f64>) {
        self.anchors = Anchors::new(points);
        self.peaks.fill((0.0, 0.0));
    }

    fn pass(&mut self, work: impl Fn(Block) + Sync + Send) {
        let Training { rows, level, ref tiles, ref weights, .. } = *self.training;
        let (size, anchors) = (self.block_tiles, &self.anchors);
        let parts = self.labels.chunks_mut(size).zip(self.slack.chunks_mut(size / LANES)).zip(&mut self.tallies);
        for_each(parts.enumerate(), self.threaded, |(index, ((labels, slack), tally))| {
            let range = index * size * LANES..rows.count().min((index + 1) * size * LANES);
            let weights = weights.as_ref().map(|weights| &weights.lanes.as_flattened()[range.clone()]);
            let source = Source { level, rows: rows.slice(range), weights, anchors };
            work(Block { source, tiles: &tiles[index * size * rows.columns()..], labels, slack, tally });
        });
        self.total.total(&self.tallies);
    }
}

pub(super) fn distance<'a>(a: impl IntoIterator<Item = &'a f64>, b: impl IntoIterator<Item = &'a f64>) -> f64 {
    a.into_iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
}

impl Block<'_> {
    fn assign(self, centres: &Centres) {
        let Source { level, rows, .. } = self.source;
        for (batch, labels) in self.labels.chunks_mut(BATCH).enumerate() {
            let chosen = &array::from_fn::<_, BATCH, _>(|tile| (batch * BATCH + tile) as u32)[..labels.len()];
            screen(level, centres, self.tiles, chosen, labels, self.slack.as_flattened_mut());
            decide(level, centres, rows, chosen, labels);
        }
        self.tally.recount(self.source, self.labels.as_flattened());
    }

    fn reassign(self, centres: &Centres, drift: f32) {
        let Source { level, rows, .. } = self.source;
        let (mut chosen, mut found) = ([0; BATCH], [[0; LANES]; BATCH]);
        let mut moves = [Move::default(); BATCH_ROWS];
        let mut next = 0;
        while next < self.slack.len() {
            let mut count = 0;
            dispatch!(level, simd => {
                while next < self.slack.len() && count + LANES <= BATCH {
                    count += spend_slack(simd, &mut self.slack[next], drift, next, &mut chosen[count..count + LANES]);
                    next += 1;
                }
            });
            // An infinite drift uses up even the slack of the tiles that are only padding.
            let chosen = &chosen[..chosen[..count].partition_point(|&tile| (tile as usize) < self.labels.len())];
            let found = &mut found[..chosen.len()];
            screen(level, centres, self.tiles, chosen, found, self.slack.as_flattened_mut());
            decide(level, centres, rows, chosen, found);
            let count = dispatch!(level, simd => relabel(simd, self.labels, chosen, found, &mut moves));
            let real = moves[..count].partition_point(|change| (change.row as usize) < rows.count());
            self.tally.apply(self.source, &moves[..real]);
        }
    }
}

#[inline(always)]
fn counting_from<S: Simd>(simd: S, start: u32) -> u32x16<S> {
    u32x16::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]) + start
}

/// Takes `drift` from the slack of 16 tiles, lists those that have none left, and returns how many they are.
#[inline(always)]
fn spend_slack<S: Simd>(simd: S, slack: &mut Lanes, drift: f32, group: usize, spent: &mut [u32]) -> usize {
    // The factor makes up for a subtraction that rounds upwards.
    let left = (f32x16::load_array_ref(simd, slack) - drift) * (1.0 - 2.0 * f32::EPSILON);
    left.store_array(slack);
    let none_left = !left.simd_gt(0.0);
    counting_from(simd, (group * LANES) as u32).compress(none_left).store_slice(spent);
    none_left.to_bitmask().count_ones() as usize
}

/// Stores the labels `found` for the `chosen` tiles, lists the rows that moved, and returns how many they are.
#[inline(always)]
fn relabel<S: Simd>(
    simd: S,
    labels: &mut [Lanes<u32>],
    chosen: &[u32],
    found: &[Lanes<u32>],
    moves: &mut [Move; BATCH_ROWS],
) -> usize {
    // Listing the places first, without a branch, leaves one loop whose length is hard to predict, not one a tile.
    let mut places = [0; BATCH_ROWS];
    let mut count = 0;
    for (index, (&tile, found)) in chosen.iter().zip(found).enumerate() {
        let changed = u32x16::load_array_ref(simd, &labels[tile as usize]).simd_ne(u32x16::load_array_ref(simd, found));
        counting_from(simd, (index * LANES) as u32).compress(changed).store_slice(&mut places[count..count + LANES]);
        count += changed.to_bitmask().count_ones() as usize;
    }
    for (change, &place) in moves.iter_mut().zip(&places[..count]) {
        let (index, lane) = (place as usize / LANES, place as usize % LANES);
        let to = found[index][lane];
        let from = std::mem::replace(&mut labels[chosen[index] as usize][lane], to);
        *change = Move { row: chosen[index] * LANES as u32 + lane as u32, from, to };
    }
    count
}
