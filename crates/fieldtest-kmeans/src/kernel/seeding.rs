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

use super::prefetch::{Upcoming, tiles_of};
use super::tiles::{Frame, Tiles, group_tiles};
use super::training::{part, pick};
use super::{GROUP_ROWS, LANES, Lanes, MOST_SORTED_COLUMNS, SHARE_GROUPS, Training, for_each};

const MOST_CANDIDATES: usize = 8;
/// Past this many, shares grow instead, since what is fetched ahead stops at the end of each.
const MOST_SHARES: usize = 160;
/// Under this share of the data's own squares, a potential that is taken in the common frame is blurred by rounding.
const BLURRED: f64 = 1e-10;
/// Under this, squares have underflowed f32, as they do in a frame that was scaled to a far outlier.
const VANISHED: f64 = 1e-25;
/// What a sharp frame's scale is then multiplied by.
const ZOOM: f64 = (1u64 << 50) as f64;
/// Beyond every square that matters, yet finite, so that a row of no weight counts for nothing.
const FAR: f32 = 1e32;

pub(super) struct Seeding<'a, 'rows> {
    training: &'a Training<'rows>,
    threaded: bool,
    /// Their scale, once each distance is taken in a frame of its own, where f32 keeps all its digits for it.
    sharp: Option<f64>,
    /// Each row's squared distance from the centroids so far. The latest one is brought in by the next pass, which
    /// saves a pass of its own.
    nearest: Vec<Lanes>,
    /// Whether `nearest` has yet to be begun for the centroids so far.
    is_stale: bool,
    groups: Vec<Group>,
    share_groups: usize,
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
    /// Zeros pad them to as many columns as a box has.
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
        let share_groups = training.rows.count().div_ceil(GROUP_ROWS * MOST_SHARES).max(SHARE_GROUPS);
        let (nearest, groups, potentials) = (Vec::new(), Vec::new(), Vec::new());
        Self { training, threaded, sharp: None, nearest, is_stale: true, groups, share_groups, potentials }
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
            self.potentials = vec![[0.0; MOST_CANDIDATES]; self.groups.len().div_ceil(self.share_groups)];
        }
        (self.sharp, self.is_stale) = (None, true);
        let trials = (2 + (clusters as f64).ln() as usize).min(MOST_CANDIDATES);
        let (mut winner, mut potential) = self.try_first(chosen[0]);
        let first_square: f64 = self.point(chosen[0]).offsets.iter().map(|&offset| f64::from(offset).powi(2)).sum();
        let blur = BLURRED * (potential + first_square * rows.count() as f64);
        while chosen.len() < clusters {
            let (earlier, latest) = chosen.split_at(chosen.len() - 1);
            while let Some(scale) = self.sharper(potential, blur) {
                (self.sharp, self.is_stale) = (Some(scale), true);
                (winner, potential) = self.try_out(earlier, latest);
            }
            if potential == 0.0 {
                // Every row is a centroid already. Ties go to the lowest number, so these clusters stay empty.
                chosen.resize(clusters, chosen[0]);
                break;
            }
            let candidates: Vec<_> = (0..trials).map(|_| self.draw(latest, winner, place())).collect();
            (winner, potential) = self.try_out(latest, &candidates);
            chosen.push(candidates[winner]);
        }
        rows.select(&chosen)
    }

    /// The scale at which to measure again, if `potential` is too small to draw by.
    fn sharper(&self, potential: f64, blur: f64) -> Option<f64> {
        match self.sharp {
            None => (potential <= blur).then_some(self.training.frame.scale),
            Some(scale) => (potential < VANISHED && scale < 1.0).then_some((scale * ZOOM).min(1.0)),
        }
    }

    fn point(&self, row: usize) -> Point {
        let Training { rows, frame, .. } = self.training;
        let values = (0..rows.columns()).map(|column| rows.at(row, column));
        let mut offsets = vec![0.0; rows.columns().max(MOST_SORTED_COLUMNS)];
        if let Some(scale) = self.sharp {
            return Point { offsets, own_frame: Some(Frame::new(values, scale)) };
        }
        values.enumerate().for_each(|(column, value)| offsets[column] = frame.offset(column, value) as f32);
        Point { offsets, own_frame: None }
    }

    fn trial(&self, centroids: &[usize], candidates: &[usize]) -> Trial {
        let points = |rows: &[usize]| rows.iter().map(|&row| self.point(row)).collect();
        Trial { afresh: self.is_stale, centroids: points(centroids), candidates: points(candidates) }
    }

    /// The same as trying out `row` alone. The sums of sorted rows give that without a pass.
    fn try_first(&mut self, row: usize) -> (usize, f64) {
        let Training { rows, frame, groups, weights, .. } = self.training;
        if groups.is_empty() {
            return self.try_out(&[], &[row]);
        }
        let (point, weight) = (rows.select(&[row]), weights.as_ref().map_or(1.0, |weights| weights.scale.into()));
        for (potentials, groups) in self.potentials.iter_mut().zip(groups.chunks(self.share_groups)) {
            let squares = groups.iter().map(|(_, moments)| moments.about(point.row(0)).squares.max(0.0));
            potentials[0] = squares.sum::<f64>() * frame.scale * frame.scale * weight;
        }
        (0, self.shares(0).sum())
    }

    /// Returns which of the `candidates` leaves the least potential, and that potential.
    fn try_out(&mut self, centroids: &[usize], candidates: &[usize]) -> (usize, f64) {
        let (trial, training, size) = (self.trial(centroids, candidates), self.training, self.share_groups);
        self.is_stale = false;
        let shares = self.nearest.chunks_mut(size * LANES).zip(self.groups.chunks_mut(size));
        for_each(
            shares.zip(&mut self.potentials).enumerate(),
            self.threaded,
            |(share, ((nearest, groups), potentials))| {
                let sums = trial.run(training, share * size, nearest, groups);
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
        let (share, trial) = (pick(self.shares(winner), &mut place), self.trial(latest, &[]));
        let (tiles, groups) = (
            part(share, self.share_groups * LANES, self.nearest.len()),
            part(share, self.share_groups, self.groups.len()),
        );
        trial.run(self.training, groups.start, &mut self.nearest[tiles], &mut self.groups[groups.clone()]);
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
    /// Updates the `nearest` and `groups` of the share that starts at the `first` group, and returns each candidate's
    /// potential there, lane by lane.
    fn run(
        &self,
        training: &Training,
        first: usize,
        nearest: &mut [Lanes],
        groups: &mut [Group],
    ) -> [Lanes; MOST_CANDIDATES] {
        let (level, points) = (training.level, || self.centroids.iter().chain(&self.candidates));
        let rows = training.rows.slice(first * GROUP_ROWS..training.rows.count());
        let may_change = |index: usize, point: &Point, furthest: f32| {
            let sorted = training.groups.get(first + index).filter(|_| point.own_frame.is_none());
            sorted
                .zip(point.offsets.first_chunk())
                .is_none_or(|((bounds, _), point)| bounds.square_from(point) < furthest)
        };
        let is_due =
            |&index: &usize| self.afresh || points().any(|point| may_change(index, point, groups[index].furthest));
        let due = Vec::from_iter((0..groups.len()).filter(is_due));
        let (mut due, mut tiles) = (&due[..], Tiles::new(level, rows.columns()));
        let mut potentials = [[0.0; LANES]; MOST_CANDIDATES];
        let add =
            |sum: &mut Lanes, part: &Group| sum.iter_mut().zip(part.potential).for_each(|(sum, part)| *sum += part);
        for (index, group) in groups.iter_mut().enumerate() {
            if due.first() != Some(&index) {
                potentials[..self.candidates.len()].iter_mut().for_each(|sum| add(sum, group));
                continue;
            }
            let (queue, (chosen, count)) = (tiles_of(due.iter().copied()), group_tiles(index, rows.count()));
            let mut upcoming = Upcoming::new(rows, nearest, queue.as_flattened());
            let nearest = &mut nearest[index * LANES..][..count];
            due = &due[1..];
            if self.afresh {
                let (real, spare) =
                    nearest.as_flattened_mut().split_at_mut(part(index, GROUP_ROWS, rows.count()).len());
                real.fill(FAR);
                spare.fill(0.0);
                group.furthest = f32::INFINITY;
            }
            let weights =
                training.weights.as_ref().map(|weights| (&weights.lanes[(first + index) * LANES..], weights.scale));
            let mut loaded: &[Lanes] = &[];
            for (place, point) in points().enumerate() {
                let candidate = place.checked_sub(self.centroids.len());
                let mut left = *group;
                if may_change(index, point, group.furthest) {
                    if loaded.is_empty() || point.own_frame.is_some() {
                        let frame = point.own_frame.as_ref().unwrap_or(&training.frame);
                        loaded = tiles.load(frame, rows, &chosen[..count], upcoming);
                    }
                    let offsets = &point.offsets[..rows.columns()];
                    left = unrolled!(rows.columns(), COLUMNS => dispatch!(level, simd => match candidate {
                        Some(_) => sweep::<_, COLUMNS, false>(simd, loaded, offsets, nearest, weights, upcoming),
                        None => sweep::<_, COLUMNS, true>(simd, loaded, offsets, nearest, weights, upcoming),
                    }));
                    upcoming = Upcoming::NONE;
                }
                match candidate {
                    Some(candidate) => add(&mut potentials[candidate], &left),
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
    upcoming: Upcoming,
) -> Group {
    let point = if COLUMNS == 0 { point } else { &point[..COLUMNS] };
    let (mut potential, mut furthest) = (f32x16::splat(simd, 0.0), u32x16::splat(simd, 0));
    for (index, nearest) in nearest.iter_mut().enumerate() {
        let tile = &tiles[index * point.len()..][..point.len()];
        if !upcoming.is_empty() {
            upcoming.fetch_rest::<S, COLUMNS>(simd, index);
        }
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
