//! The data of a fit, checked once for every restart and every k.

use std::ops::Range;

use fearless_simd::Level;
use linfa_rand::distributions::WeightedIndex;
use linfa_rand::seq::index;
use linfa_rand::{Rng, SeedableRng};
use ndarray::{Array2, ArrayView1, ArrayView2};
use rand_xoshiro::Xoshiro256Plus;

use super::boxes::Bounds;
use super::buffer::Buffer;
use super::moments::Moments;
use super::rows::{LARGEST_VALUE, Rows};
use super::tiles::{self, Frame, Tiles};
use super::{
    GROUP_ROWS, InstructionSet, Job, LANES, Lanes, MOST_SORTED_COLUMNS, SHARE_GROUPS, SHARE_ROWS, Start, for_each,
    sorting, worth_threads,
};
use crate::KMeansError;

/// Measured: sorting pays from 20 iterations with eight centroids in up to four columns, and with about 30 in more.
const EFFORT_WORTH_SORTING: [usize; 2] = [320, 700];
const FEWEST_SORTED_ROWS: usize = 16_000;

pub(crate) struct Training<'a> {
    pub(super) rows: Rows<'a>,
    pub(super) level: Level,
    pub(super) frame: Frame,
    pub(super) weights: Option<Weights>,
    /// One for each group if the rows are sorted, and otherwise none.
    pub(super) groups: Vec<(Bounds, Moments)>,
    /// Whether every value is known to be usable and to suit the frame, as seeding and sorting need.
    pub(super) is_checked: bool,
}

pub(super) struct Weights {
    /// A weight for each row, and zero for each spare lane.
    pub(super) lanes: Vec<Lanes>,
    /// Brings the largest weight to 1, so that f32 sums of weighted squares cannot overflow.
    pub(super) scale: f32,
    groups: WeightedIndex<f64>,
}

impl<'a> Training<'a> {
    /// An empty `weights` means that every row weighs 1.
    pub(crate) fn new(
        rows: Rows<'a>,
        weights: ArrayView1<f32>,
        set: InstructionSet,
        job: &Job,
    ) -> Result<Self, KMeansError> {
        match (rows.count(), rows.columns()) {
            (0, _) => return Err(KMeansError::NoRows),
            (_, 0) => return Err(KMeansError::NoColumns),
            _ => {}
        }
        let weights = Weights::new(weights, rows.count())?;
        let mut frame = Frame::amid(rows);
        let first_is_sound = (0..rows.columns()).all(|column| rows.at(0, column).abs() <= LARGEST_VALUE);
        let suit = |count| first_is_sound && Frame::suits(reach(set.level, &frame, rows.slice(0..count)).into());
        // A short run from a given start is spared a pass: a bad value will show in its first sums.
        let is_short = matches!(job.start, Start::Given(_)) && !worth_sorting(rows, job.effort());
        let is_checked = !(is_short && weights.is_none() && rows.count() > SHARE_ROWS && suit(GROUP_ROWS));
        if is_checked && !suit(rows.count()) {
            rows.validate("data")?;
            frame = frame.scaled_to(rows);
        }
        Ok(Self { rows, level: set.level, frame, weights, groups: Vec::new(), is_checked })
    }

    /// Runs `job` on these rows or, where that pays, on a sorted copy. `effort` is from [`Job::effort`](super::Job::effort).
    pub(crate) fn arranged<R>(
        &self,
        effort: usize,
        job: impl FnOnce(&Training) -> Result<R, KMeansError>,
    ) -> Result<R, KMeansError> {
        let (mut job, mut result) = (Some(job), Err(KMeansError::NoRows));
        self.arrange(effort, &mut |training| job.take().into_iter().for_each(|job| result = job(training)))?;
        result
    }

    /// Not generic, or the sorting would be compiled in the user's crate, and under its profile.
    fn arrange(&self, effort: usize, job: &mut dyn FnMut(&Training)) -> Result<(), KMeansError> {
        let (count, columns) = (self.rows.count(), self.rows.columns());
        if !self.is_checked || !worth_sorting(self.rows, effort) {
            job(self);
            return Ok(());
        }
        either!(self.rows, view => {
            let mut sorted = Buffer::zeroed(view.len());
            let weights = Weights::new(ArrayView1::from(&sorting::sort(self, effort, view, sorted.values())), count)?;
            let rows = Rows::new(ArrayView2::from_shape(view.dim(), sorted.values()).expect("the copy has the same size"));
            let mut groups = vec![Default::default(); count.div_ceil(GROUP_ROWS)];
            each_group(self.level, &self.frame, rows, &mut groups, |group, tiles| {
                let range = part(group, GROUP_ROWS, count);
                let weights = Weights::of(&weights, range.clone());
                let moments = either!(rows.slice(range), view => unrolled!(columns, COLUMNS => Moments::of::<_, COLUMNS>(view, weights)));
                (dispatch!(self.level, simd => Bounds::around(simd, tiles, columns)), moments)
            });
            job(&Training { rows, level: self.level, frame: self.frame.clone(), weights, groups, is_checked: true });
        });
        Ok(())
    }

    /// The rows that [`sample`](Self::sample) draws.
    pub(crate) fn sample_rows(&self, count: usize, seed: u64) -> Array2<f64> {
        self.rows.select(&self.sample(count, seed))
    }

    /// `count` row numbers: different ones, all equally likely, or with sample weights, each as likely as its weight.
    pub(super) fn sample(&self, count: usize, seed: u64) -> Vec<usize> {
        let mut rng = Xoshiro256Plus::seed_from_u64(seed);
        let Some(weights) = &self.weights else {
            return index::sample(&mut rng, self.rows.count(), count.min(self.rows.count())).into_vec();
        };
        let draw = |_| {
            let rows = part(rng.sample(&weights.groups), GROUP_ROWS, self.rows.count());
            let shares = weights.lanes.as_flattened()[rows.clone()].iter().map(|&weight| f64::from(weight));
            rows.start + pick(shares, &mut rng.r#gen())
        };
        (0..count).map(draw).collect()
    }
}

fn worth_sorting(rows: Rows, effort: usize) -> bool {
    effort >= EFFORT_WORTH_SORTING[usize::from(rows.columns() > 4)]
        && rows.count() >= FEWEST_SORTED_ROWS
        && rows.columns() <= MOST_SORTED_COLUMNS
}

/// The largest offset of a value from the frame's origin; NaN if any value is.
fn reach(level: Level, frame: &Frame, rows: Rows) -> f32 {
    let mut reaches = vec![0; rows.count().div_ceil(GROUP_ROWS)];
    each_group(level, frame, rows, &mut reaches, |_, tiles| tiles::reach(level, tiles));
    f32::from_bits(reaches.into_iter().max().unwrap_or(0))
}

/// Fills `results` with what `measure` makes of each group's tiles.
fn each_group<R: Send>(
    level: Level,
    frame: &Frame,
    rows: Rows,
    results: &mut [R],
    measure: impl Fn(usize, &[Lanes]) -> R + Sync + Send,
) {
    let shares = (0..).step_by(SHARE_GROUPS).zip(results.chunks_mut(SHARE_GROUPS));
    for_each(shares, worth_threads(rows.count(), rows.columns(), 0), |(first, results)| {
        let mut tiles = Tiles::new(level, rows.columns());
        for (group, result) in (first..).zip(results) {
            *result = measure(group, tiles.load_group(frame, rows, group));
        }
    });
}

impl Weights {
    /// Those of some `rows`, or none if every row weighs 1.
    pub(super) fn of(weights: &Option<Self>, rows: Range<usize>) -> &[f32] {
        weights.as_ref().map_or(&[], |weights| &weights.lanes.as_flattened()[rows])
    }

    fn new(weights: ArrayView1<f32>, rows: usize) -> Result<Option<Self>, KMeansError> {
        if weights.is_empty() {
            return Ok(None);
        }
        KMeansError::expect("sample weights", rows, weights.len())?;
        let mut lanes = vec![[0.0; LANES]; rows.div_ceil(LANES)];
        let mut largest = f32::MIN_POSITIVE;
        for (row, (copy, &weight)) in lanes.as_flattened_mut().iter_mut().zip(weights).enumerate() {
            if !(0.0..=f32::MAX).contains(&weight) {
                return Err(KMeansError::BadWeight { row, weight });
            }
            *copy = weight;
            largest = if weight > largest { weight } else { largest };
        }
        let totals = lanes.chunks(LANES).map(|group| group.as_flattened().iter().copied().map(f64::from).sum::<f64>());
        let groups = WeightedIndex::new(totals).map_err(|_| KMeansError::NoWeight)?;
        Ok(Some(Self { lanes, scale: largest.recip(), groups }))
    }
}

/// The `index`th part of `0..total`, in parts of `size`.
pub(super) fn part(index: usize, size: usize, total: usize) -> Range<usize> {
    index * size..total.min((index + 1) * size)
}

/// The index at `place`, from 0 to 1, along shares laid end to end. `place` becomes the place within that share.
pub(super) fn pick(shares: impl Iterator<Item = f64> + Clone, place: &mut f64) -> usize {
    let (mut left, mut picked) = (shares.clone().sum::<f64>() * *place, 0);
    for (index, share) in shares.enumerate().filter(|&(_, share)| share > 0.0) {
        (picked, *place) = (index, left / share);
        if left < share {
            break;
        }
        left -= share;
    }
    picked
}
