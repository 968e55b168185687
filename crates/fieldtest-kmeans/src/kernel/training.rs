//! The data of a fit: checked, copied into tiles once, and shared by every restart and every k.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use fearless_simd::Level;
use linfa_rand::distributions::WeightedIndex;
use linfa_rand::seq::index;
use linfa_rand::{Rng, SeedableRng};
use ndarray::ArrayView1;
use rand_xoshiro::Xoshiro256Plus;

use super::buffer::Buffer;
use super::rows::{LARGEST_VALUE, Rows};
use super::tiles::{self, Frame};
use super::{BATCH, BATCH_ROWS, InstructionSet, LANES, Lanes, for_each, worth_threads};
use crate::KMeansError;

pub(crate) struct Training<'a> {
    pub(super) rows: Rows<'a>,
    pub(super) level: Level,
    pub(super) frame: Frame,
    pub(super) tiles: Buffer<Lanes>,
    pub(super) weights: Option<Weights>,
}

pub(super) struct Weights {
    /// A weight for each row, and zero for each spare lane.
    pub(super) lanes: Buffer<Lanes>,
    /// Brings the largest weight to 1, so that f32 sums of weighted squares cannot overflow.
    pub(super) scale: f32,
    batches: WeightedIndex<f64>,
}

impl<'a> Training<'a> {
    /// An empty `weights` means that every row weighs 1.
    pub(crate) fn new(rows: Rows<'a>, weights: ArrayView1<f32>, set: InstructionSet) -> Result<Self, KMeansError> {
        match (rows.count(), rows.columns()) {
            (0, _) => return Err(KMeansError::NoRows),
            (_, 0) => return Err(KMeansError::NoColumns),
            _ => {}
        }
        let weights = (!weights.is_empty()).then(|| Weights::new(weights, rows.count())).transpose()?;
        let tiles = Buffer::zeroed(rows.count().div_ceil(LANES) * rows.columns());
        let mut training = Self { rows, level: set.level, frame: Frame::amid(rows), tiles, weights };
        let reach = training.pack();
        if !Frame::suits(reach.into()) || training.frame.origin.iter().any(|value| value.abs() > LARGEST_VALUE) {
            rows.validate("data")?;
            training.frame = training.frame.scaled_to(rows);
            training.pack();
        }
        Ok(training)
    }

    /// Fills the tiles, and returns the largest magnitude in them.
    fn pack(&mut self) -> f32 {
        let Self { rows, level, ref frame, .. } = *self;
        let reach = AtomicU32::new(0);
        let batches = self.tiles.chunks_mut(BATCH * rows.columns()).enumerate();
        for_each(batches, worth_threads(rows.count(), rows.columns(), 4), |(batch, tiles)| {
            frame.pack(level, rows.slice(batch_rows(batch, rows.count())), tiles);
            let bits = tiles::reach(level, tiles).to_bits();
            if bits > reach.load(Ordering::Relaxed) {
                reach.fetch_max(bits, Ordering::Relaxed);
            }
        });
        f32::from_bits(reach.into_inner())
    }

    pub(super) fn tile_count(&self) -> usize {
        self.rows.count().div_ceil(LANES)
    }

    /// `count` row numbers: different ones, all equally likely, or with sample weights, each as likely as its weight.
    pub(crate) fn sample(&self, count: usize, seed: u64) -> Vec<usize> {
        let mut rng = Xoshiro256Plus::seed_from_u64(seed);
        let Some(weights) = &self.weights else {
            return index::sample(&mut rng, self.rows.count(), count.min(self.rows.count())).into_vec();
        };
        let draw = |_| {
            let rows = batch_rows(rng.sample(&weights.batches), self.rows.count());
            let shares = weights.lanes.as_flattened()[rows.clone()].iter().map(|&weight| f64::from(weight));
            rows.start + pick(shares, &mut rng)
        };
        (0..count).map(draw).collect()
    }
}

impl Weights {
    fn new(weights: ArrayView1<f32>, rows: usize) -> Result<Self, KMeansError> {
        KMeansError::expect("sample weights", rows, weights.len())?;
        let mut lanes = Buffer::<Lanes>::zeroed(rows.div_ceil(LANES));
        let mut largest = f32::MIN_POSITIVE;
        for (row, (copy, &weight)) in lanes.as_flattened_mut().iter_mut().zip(weights).enumerate() {
            if !(0.0..=f32::MAX).contains(&weight) {
                return Err(KMeansError::BadWeight { row, weight });
            }
            *copy = weight;
            largest = if weight > largest { weight } else { largest };
        }
        let totals = lanes.chunks(BATCH).map(|batch| batch.as_flattened().iter().copied().map(f64::from).sum::<f64>());
        let batches = WeightedIndex::new(totals).map_err(|_| KMeansError::NoWeight)?;
        Ok(Self { lanes, scale: largest.recip(), batches })
    }
}

pub(super) fn batch_rows(batch: usize, rows: usize) -> Range<usize> {
    batch * BATCH_ROWS..rows.min((batch + 1) * BATCH_ROWS)
}

/// Draws an index, each as likely as its share. Unlike `WeightedIndex`, this allocates nothing.
pub(super) fn pick(shares: impl Iterator<Item = f64> + Clone, rng: &mut impl Rng) -> usize {
    let target = shares.clone().sum::<f64>() * rng.r#gen::<f64>();
    let mut passed = 0.0;
    let reached = shares.into_iter().position(|share| {
        passed += share;
        passed > target
    });
    reached.unwrap_or(0)
}
