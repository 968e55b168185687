//! Greedy k-means++ (Arthur and Vassilvitskii, 2007), on all the rows.
//!
//! Each step draws a few candidates, with odds that follow a row's squared distance from the centroids so far, and
//! keeps the one that leaves the least *potential*: the weighted sum of those squares.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16};
use linfa_rand::{RngCore, SeedableRng};
use ndarray::Array2;
use rand_xoshiro::Xoshiro256Plus;

use super::tiles::Frame;
use super::training::{batch_rows, pick};
use super::{BATCH, LANES, Lanes, Training, for_each};

const MOST_CANDIDATES: usize = 8;
/// Under this share of the data's own squares, a potential that is taken from the tiles is blurred by their rounding.
const BLURRED: f64 = 1e-10;

/// Returns the starting centroids. `nearest` is scratch memory, with a lane for each row.
pub(super) fn plus_plus(
    training: &Training,
    clusters: usize,
    seed: u64,
    threaded: bool,
    nearest: &mut [Lanes],
) -> Array2<f64> {
    let mut rng = Xoshiro256Plus::seed_from_u64(seed);
    let mut chosen = training.sample(1, rng.next_u64());
    if clusters == 1 {
        return training.rows.select(&chosen);
    }
    let potentials = vec![[0.0; MOST_CANDIDATES]; nearest.len().div_ceil(BATCH)];
    let mut seeding = Seeding { training, threaded, sharp: false, nearest, potentials };
    let trials = (2 + (clusters as f64).ln() as usize).min(MOST_CANDIDATES);

    let (mut winner, mut potential) = seeding.try_out(Known::Only(&[]), &chosen);
    let first_offset: f64 = seeding.point(chosen[0]).offsets.iter().map(|&offset| f64::from(offset).powi(2)).sum();
    let blur = BLURRED * (potential + first_offset * training.rows.count() as f64);
    while chosen.len() < clusters {
        let (earlier, latest) = chosen.split_at(chosen.len() - 1);
        if potential <= blur && !seeding.sharp {
            seeding.sharp = true;
            (winner, potential) = seeding.try_out(Known::Only(earlier), latest);
        }
        if potential == 0.0 {
            // Every row is a centroid already. Ties go to the lowest number, so these clusters stay empty.
            chosen.resize(clusters, chosen[0]);
            break;
        }
        let candidates: Vec<_> = (0..trials).map(|_| seeding.draw(latest[0], winner, &mut rng)).collect();
        (winner, potential) = seeding.try_out(Known::Also(latest), &candidates);
        chosen.push(candidates[winner]);
    }
    training.rows.select(&chosen)
}

/// The centroids that a trial has to take into account first.
#[derive(Clone, Copy)]
enum Known<'a> {
    Only(&'a [usize]),
    Also(&'a [usize]),
}

struct Seeding<'a, 'rows> {
    training: &'a Training<'rows>,
    threaded: bool,
    /// Whether distances are taken from the rows themselves, and not from the tiles.
    sharp: bool,
    /// Each row's squared distance from the centroids so far. The latest one is brought in by the next pass, which
    /// saves a pass of its own.
    nearest: &'a mut [Lanes],
    /// For each batch, the potential that each candidate would leave.
    potentials: Vec<[f32; MOST_CANDIDATES]>,
}

/// A row to measure distances from.
struct Point {
    /// Its place in the tiles' frame.
    offsets: Vec<f32>,
    /// In sharp mode, a frame centred on it.
    own_frame: Option<Frame>,
}

impl Seeding<'_, '_> {
    fn point(&self, row: usize) -> Point {
        let Training { rows, frame, .. } = self.training;
        let values = (0..rows.columns()).map(|column| rows.at(row, column));
        if self.sharp {
            let own_frame = Some(Frame { origin: values.collect(), scale: frame.scale });
            return Point { offsets: vec![0.0; rows.columns()], own_frame };
        }
        Point {
            offsets: values.enumerate().map(|(column, value)| frame.offset(column, value) as f32).collect(),
            own_frame: None,
        }
    }

    /// Returns which of the `candidates` leaves the least potential, and that potential.
    fn try_out(&mut self, known: Known, candidates: &[usize]) -> (usize, f64) {
        let (Known::Only(rows) | Known::Also(rows)) = known;
        let points = |rows: &[usize]| rows.iter().map(|&row| self.point(row)).collect::<Vec<_>>();
        let (centroids, points, training) = (points(rows), points(candidates), self.training);
        let batches = self.nearest.chunks_mut(BATCH).zip(&mut self.potentials).enumerate();
        for_each(batches, self.threaded, |(batch, (nearest, potentials))| {
            if matches!(known, Known::Only(_)) {
                let (real, spare) =
                    nearest.as_flattened_mut().split_at_mut(batch_rows(batch, training.rows.count()).len());
                real.fill(f32::INFINITY);
                spare.fill(0.0);
            }
            for centroid in &centroids {
                sweep::<true>(training, batch, centroid, nearest);
            }
            for (potential, candidate) in potentials.iter_mut().zip(&points) {
                *potential = sweep::<false>(training, batch, candidate, nearest);
            }
        });
        let totals = (0..candidates.len()).map(|candidate| (candidate, self.shares(candidate).sum::<f64>()));
        totals.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    }

    fn shares(&self, candidate: usize) -> impl Iterator<Item = f64> + Clone {
        self.potentials.iter().map(move |potentials| potentials[candidate].into())
    }

    /// Draws a batch, a tile in it and a row in that. `latest` is the row that was candidate `winner` in the last trial.
    fn draw(&mut self, latest: usize, winner: usize, rng: &mut Xoshiro256Plus) -> usize {
        let (batch, latest) = (pick(self.shares(winner), rng), self.point(latest));
        let tiles = batch * BATCH..self.nearest.len().min((batch + 1) * BATCH);
        sweep::<true>(self.training, batch, &latest, &mut self.nearest[tiles.clone()]);
        let odds = |tile: usize| {
            let weights = self.training.weights.as_ref().map_or([1.0; LANES], |weights| weights.lanes[tile]);
            self.nearest[tile].into_iter().zip(weights).map(|(square, weight)| f64::from(square) * f64::from(weight))
        };
        let mut shares = [0.0; BATCH];
        shares.iter_mut().zip(tiles.clone()).for_each(|(share, tile)| *share = odds(tile).sum());
        let tile = tiles.start + pick(shares.into_iter().take(tiles.len()), rng);
        tile * LANES + pick(odds(tile), rng)
    }
}

/// Measures a batch from `point`. With `KEEP` it becomes a centroid; without, this returns the potential it would leave.
fn sweep<const KEEP: bool>(training: &Training, batch: usize, point: &Point, nearest: &mut [Lanes]) -> f32 {
    let Training { rows, level, .. } = *training;
    let size = nearest.len() * rows.columns();
    let mut recentred = Vec::new();
    let tiles = if let Some(frame) = &point.own_frame {
        recentred.resize(size, [0.0; LANES]);
        frame.pack(level, rows.slice(batch_rows(batch, rows.count())), &mut recentred);
        &recentred
    } else {
        &training.tiles[batch * BATCH * rows.columns()..][..size]
    };
    let weights = training.weights.as_ref().map(|weights| (&weights.lanes[batch * BATCH..], weights.scale));
    unrolled!(rows.columns(), COLUMNS => dispatch!(level, simd => {
        let columns = if COLUMNS == 0 { point.offsets.len() } else { COLUMNS };
        let offsets = &point.offsets[..columns];
        let mut potential = f32x16::splat(simd, 0.0);
        for (index, (tile, nearest)) in tiles.chunks_exact(columns).zip(nearest).enumerate() {
            let least = squares(simd, tile, offsets).min(f32x16::load_array_ref(simd, nearest));
            match weights {
                _ if KEEP => least.store_array(nearest),
                Some((weights, scale)) => potential += f32x16::load_array_ref(simd, &weights[index]) * scale * least,
                None => potential += least,
            }
        }
        // Lane by lane, since the order of a vector sum depends on the instruction set.
        potential.to_array().into_iter().sum()
    }))
}

#[inline(always)]
fn squares<S: Simd>(simd: S, tile: &[Lanes], point: &[f32]) -> f32x16<S> {
    let mut squares = f32x16::splat(simd, 0.0);
    for (values, &coordinate) in tile.iter().zip(point) {
        let offsets = f32x16::load_array_ref(simd, values) - coordinate;
        squares = offsets.mul_add_precise(offsets, squares);
    }
    squares
}
