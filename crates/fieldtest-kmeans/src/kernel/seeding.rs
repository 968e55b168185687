//! Greedy k-means++ (Arthur and Vassilvitskii, 2007), on all the rows.
//!
//! Each step draws a few candidates, with odds that follow a row's squared distance from the centroids so far, and
//! keeps the one that leaves the least *potential*: the weighted sum of those squares.

use std::f64::consts::GOLDEN_RATIO;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};
use linfa_rand::{Rng, RngCore, SeedableRng};
use ndarray::Array2;
use rand_xoshiro::Xoshiro256Plus;

use super::tiles::{Frame, Tiles};
use super::training::{part, pick};
use super::{GROUP_ROWS, LANES, Lanes, SHARE_GROUPS, SHARE_ROWS, Training, for_each};

const MOST_CANDIDATES: usize = 8;
const SHARE_TILES: usize = SHARE_ROWS / LANES;
/// Under this share of the data's own squares, a potential that is taken in the common frame is blurred by rounding.
const BLURRED: f64 = 1e-10;

pub(super) struct Seeding<'a, 'rows> {
    training: &'a Training<'rows>,
    threaded: bool,
    /// Whether each distance is taken in a frame of its own, where f32 keeps all its digits for it.
    sharp: bool,
    /// Each row's squared distance from the centroids so far. The latest one is brought in by the next pass, which
    /// saves a pass of its own.
    nearest: Vec<Lanes>,
    groups: Vec<Group>,
    /// For each share of the rows, the potential that each candidate would leave.
    potentials: Vec<[f64; MOST_CANDIDATES]>,
}

/// What `nearest` comes to in a group of rows.
#[derive(Clone, Copy, Default)]
struct Group {
    potential: Lanes,
    /// Its greatest value: a point that is further than this from the group's box changes nothing.
    furthest: f32,
}

/// A row to measure distances from.
struct Point {
    offsets: Vec<f32>,
    /// In sharp mode, a frame centred on it.
    own_frame: Option<Frame>,
}

/// One pass: the centroids that it takes into account, and the candidates that it tries.
struct Trial {
    afresh: bool,
    centroids: Vec<Point>,
    candidates: Vec<Point>,
}

impl<'a, 'rows> Seeding<'a, 'rows> {
    pub(super) fn new(training: &'a Training<'rows>, threaded: bool) -> Self {
        Self { training, threaded, sharp: false, nearest: Vec::new(), groups: Vec::new(), potentials: Vec::new() }
    }

    pub(super) fn centroids(&mut self, clusters: usize, seed: u64, run: usize) -> Array2<f64> {
        let rows = self.training.rows;
        let mut rng = Xoshiro256Plus::seed_from_u64(seed);
        let mut chosen = self.training.sample(1, rng.next_u64().wrapping_add(run as u64));
        // Each run's draws are uniform, but the runs' are spread evenly among them, so that few try the same rows.
        let mut place = || (rng.r#gen::<f64>() + run as f64 * GOLDEN_RATIO).fract();
        if clusters == 1 {
            return rows.select(&chosen);
        }
        if self.nearest.is_empty() {
            self.nearest = vec![[0.0; LANES]; rows.count().div_ceil(LANES)];
            self.groups = vec![Group::default(); rows.count().div_ceil(GROUP_ROWS)];
            self.potentials = vec![[0.0; MOST_CANDIDATES]; rows.count().div_ceil(SHARE_ROWS)];
        }
        self.sharp = false;
        let trials = (2 + (clusters as f64).ln() as usize).min(MOST_CANDIDATES);
        let (mut winner, mut potential) = self.try_out(true, &[], &chosen);
        let first_square: f64 = self.point(chosen[0]).offsets.iter().map(|&offset| f64::from(offset).powi(2)).sum();
        let blur = BLURRED * (potential + first_square * rows.count() as f64);
        while chosen.len() < clusters {
            let (earlier, latest) = chosen.split_at(chosen.len() - 1);
            if potential <= blur && !self.sharp {
                self.sharp = true;
                (winner, potential) = self.try_out(true, earlier, latest);
            }
            if potential == 0.0 {
                // Every row is a centroid already. Ties go to the lowest number, so these clusters stay empty.
                chosen.resize(clusters, chosen[0]);
                break;
            }
            let candidates: Vec<_> = (0..trials).map(|_| self.draw(latest, winner, place())).collect();
            (winner, potential) = self.try_out(false, latest, &candidates);
            chosen.push(candidates[winner]);
        }
        rows.select(&chosen)
    }

    fn point(&self, row: usize) -> Point {
        let Training { rows, frame, .. } = self.training;
        let values = (0..rows.columns()).map(|column| rows.at(row, column));
        if self.sharp {
            return Point { offsets: vec![0.0; rows.columns()], own_frame: Some(Frame::new(values, frame.scale)) };
        }
        let offsets = values.enumerate().map(|(column, value)| frame.offset(column, value) as f32).collect();
        Point { offsets, own_frame: None }
    }

    fn trial(&self, afresh: bool, centroids: &[usize], candidates: &[usize]) -> Trial {
        let points = |rows: &[usize]| rows.iter().map(|&row| self.point(row)).collect();
        Trial { afresh, centroids: points(centroids), candidates: points(candidates) }
    }

    /// Returns which of the `candidates` leaves the least potential, and that potential.
    fn try_out(&mut self, afresh: bool, centroids: &[usize], candidates: &[usize]) -> (usize, f64) {
        let (trial, training) = (self.trial(afresh, centroids, candidates), self.training);
        let shares = self.nearest.chunks_mut(SHARE_TILES).zip(self.groups.chunks_mut(SHARE_GROUPS));
        for_each(
            shares.zip(&mut self.potentials).enumerate(),
            self.threaded,
            |(share, ((nearest, groups), potentials))| {
                let sums = trial.run(training, share, nearest, groups);
                // Lane by lane, since the order of a vector sum depends on the instruction set.
                *potentials = sums.map(|lanes| lanes.into_iter().map(f64::from).sum());
            },
        );
        let totals = (0..candidates.len()).map(|candidate| (candidate, self.shares(candidate).sum::<f64>()));
        totals.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    }

    fn shares(&self, candidate: usize) -> impl Iterator<Item = f64> + Clone {
        self.potentials.iter().map(move |potentials| potentials[candidate])
    }

    /// Draws a share, a group in it and a row in that. `latest` is the row that was candidate `winner` in the last trial.
    fn draw(&mut self, latest: &[usize], winner: usize, mut place: f64) -> usize {
        let (share, trial) = (pick(self.shares(winner), &mut place), self.trial(false, latest, &[]));
        let (tiles, groups) =
            (part(share, SHARE_TILES, self.nearest.len()), part(share, SHARE_GROUPS, self.groups.len()));
        trial.run(self.training, share, &mut self.nearest[tiles], &mut self.groups[groups.clone()]);
        let sum = |group: &Group| group.potential.into_iter().map(f64::from).sum();
        let group = groups.start + pick(self.groups[groups].iter().map(sum), &mut place);
        let rows = part(group, GROUP_ROWS, self.training.rows.count());
        let odds = rows.clone().map(|row| {
            let weight = self.training.weights.as_ref().map_or(1.0, |weights| weights.lanes.as_flattened()[row]);
            f64::from(self.nearest.as_flattened()[row]) * f64::from(weight)
        });
        rows.start + pick(odds, &mut place)
    }
}

impl Trial {
    /// Updates one share's `nearest` and `groups`, and returns each candidate's potential there, lane by lane.
    fn run(
        &self,
        training: &Training,
        share: usize,
        nearest: &mut [Lanes],
        groups: &mut [Group],
    ) -> [Lanes; MOST_CANDIDATES] {
        let Training { rows, level, .. } = *training;
        let (mut tiles, mut potentials) = (Tiles::new(level, rows.columns()), [[0.0; LANES]; MOST_CANDIDATES]);
        for (index, (nearest, group)) in (share * SHARE_GROUPS..).zip(nearest.chunks_mut(LANES).zip(groups)) {
            if self.afresh {
                let (real, spare) =
                    nearest.as_flattened_mut().split_at_mut(part(index, GROUP_ROWS, rows.count()).len());
                real.fill(f32::INFINITY);
                spare.fill(0.0);
                group.furthest = f32::INFINITY;
            }
            let weights = training.weights.as_ref().map(|weights| (&weights.lanes[index * LANES..], weights.scale));
            let mut loaded: &[Lanes] = &[];
            for (place, point) in self.centroids.iter().chain(&self.candidates).enumerate() {
                let candidate = place.checked_sub(self.centroids.len());
                let bounds = training.boxes.get(index).filter(|_| point.own_frame.is_none());
                let mut left = *group;
                if bounds.is_none_or(|bounds| bounds.square_from(&point.offsets) < group.furthest) {
                    if loaded.is_empty() || point.own_frame.is_some() {
                        loaded = tiles.load_group(point.own_frame.as_ref().unwrap_or(&training.frame), rows, index);
                    }
                    left = unrolled!(rows.columns(), COLUMNS => dispatch!(level, simd => match candidate {
                        Some(_) => sweep::<_, COLUMNS, false>(simd, loaded, &point.offsets, nearest, weights),
                        None => sweep::<_, COLUMNS, true>(simd, loaded, &point.offsets, nearest, weights),
                    }));
                }
                match candidate {
                    Some(candidate) => {
                        potentials[candidate].iter_mut().zip(left.potential).for_each(|(sum, part)| *sum += part)
                    }
                    None => *group = left,
                }
            }
        }
        potentials
    }
}

/// Measures `tiles` from `point`, and returns what it would leave. With `KEEP`, it becomes a centroid.
#[inline(always)]
fn sweep<S: Simd, const COLUMNS: usize, const KEEP: bool>(
    simd: S,
    tiles: &[Lanes],
    point: &[f32],
    nearest: &mut [Lanes],
    weights: Option<(&[Lanes], f32)>,
) -> Group {
    let point = if COLUMNS == 0 { point } else { &point[..COLUMNS] };
    let (mut potential, mut furthest) = (f32x16::splat(simd, 0.0), u32x16::splat(simd, 0));
    for (index, (tile, nearest)) in tiles.chunks_exact(point.len()).zip(nearest).enumerate() {
        let mut squares = f32x16::splat(simd, 0.0);
        for (values, &coordinate) in tile.iter().zip(point) {
            let offsets = f32x16::load_array_ref(simd, values) - coordinate;
            squares = offsets.mul_add_precise(offsets, squares);
        }
        // Squares keep their order as integers, which are quicker to compare.
        let least = squares.to_bits().min(f32x16::load_array_ref(simd, nearest).to_bits());
        let square = f32x16::from_bits(least);
        potential += match weights {
            Some((weights, scale)) => f32x16::load_array_ref(simd, &weights[index]) * scale * square,
            None => square,
        };
        if KEEP {
            square.store_array(nearest);
            furthest = furthest.max(least);
        }
    }
    Group { potential: potential.to_array(), furthest: f32::from_bits(furthest.reduce_max()) }
}
