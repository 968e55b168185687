//! Estimates how far a metric moved between two sets of runs.

use std::collections::BTreeMap;
use std::fmt;

use fieldtest_core::stats::{mean_and_deviation, median};
use statrs::distribution::{ContinuousCDF, StudentsT};

/// Readings in a row are not independent, so a run's evidence is its blocks of this many.
pub(super) const BLOCK: usize = 10;
/// Two blocks, less the reading that a counter's rises lose.
pub(super) const FEWEST_READINGS: usize = 2 * BLOCK - 1;
/// Nor are blocks over a long run independent, so no more than this many count towards its precision.
const INDEPENDENT_BLOCKS: usize = 12;
pub(super) const CONFIDENCE: f64 = 0.99;
/// With fewer paired boards than this, their own runs say more about the error than their scatter does.
const PAIRS_FOR_SCATTER: usize = 4;

/// What stands for a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Measure {
    /// The median of its blocks' highest readings.
    Ceiling,
    Mean,
}

/// One run of one device.
#[derive(Debug, Clone, Copy)]
pub(super) struct Level {
    value: f64,
    /// The square of the value's standard error, and its degrees of freedom.
    variance: f64,
    freedom: usize,
    /// The readings' standard deviation.
    noise: f64,
}

pub(super) type Levels<'a> = BTreeMap<&'a str, Level>;

impl Level {
    /// The levels of the runs that are long enough to have one.
    pub(super) fn of_each<'a>(runs: &BTreeMap<&'a str, Vec<f64>>, measure: Measure) -> Levels<'a> {
        let long_enough = runs.iter().filter(|(_, values)| values.len() >= FEWEST_READINGS);
        long_enough.map(|(&id, values)| (id, Self::of(values, measure))).collect()
    }

    fn of(values: &[f64], measure: Measure) -> Self {
        let blocks = values.chunks(BLOCK).filter(|block| block.len() > BLOCK / 2);
        let count = blocks.clone().count().min(INDEPENDENT_BLOCKS);
        let (value, deviation) = match measure {
            Measure::Mean => mean_and_deviation(blocks.map(|block| mean_and_deviation(block.iter().copied()).0)),
            Measure::Ceiling => {
                let highest = blocks.map(|block| block.iter().copied().fold(f64::MIN, f64::max));
                let ceiling = median(highest.clone());
                // 1.48 makes a standard deviation of the median deviation, and a median errs 1.25 times as a mean does.
                (ceiling, 1.25 * 1.48 * median(highest.map(|high| (high - ceiling).abs())))
            }
        };
        let (_, noise) = mean_and_deviation(values.iter().copied());
        Self { value, variance: deviation.powi(2) / count as f64, freedom: count - 1, noise }
    }
}

/// Where the interval comes from.
#[derive(Debug, Clone, Copy)]
pub(super) enum Design {
    /// Too few boards to show a scatter: the blocks of their runs.
    Runs { boards: usize, same_boards: bool },
    /// The scatter of each board's own shift.
    Paired { boards: usize },
    /// The scatter of two sets of devices.
    Unpaired { before: usize, after: usize },
}

impl Design {
    /// Whether boards are compared with their own runs.
    pub(super) fn is_paired(self) -> bool {
        matches!(self, Self::Runs { same_boards: true, .. } | Self::Paired { .. })
    }

    /// The devices on the smaller side.
    pub(super) fn devices(self) -> usize {
        match self {
            Self::Runs { boards, .. } | Self::Paired { boards } => boards,
            Self::Unpaired { before, after } => before.min(after),
        }
    }
}

impl fmt::Display for Design {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Runs { same_boards: false, .. } => write!(f, "one board against another"),
            Self::Runs { boards: 1, .. } => write!(f, "one board against its own run"),
            Self::Runs { boards, .. } | Self::Paired { boards } => write!(f, "{boards} boards against their own runs"),
            Self::Unpaired { before, after } => write!(f, "{after} against {before} other devices"),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Shift {
    pub(super) baseline: f64,
    /// The candidate less the baseline.
    pub(super) estimate: f64,
    pub(super) half_width: f64,
    /// The usual standard deviation of the baseline's readings on one device.
    pub(super) noise: f64,
    pub(super) design: Design,
}

impl Shift {
    /// Pairs the boards that are on both sides, if they are most of the smaller side.
    pub(super) fn between(before: &Levels<'_>, after: &Levels<'_>) -> Option<Self> {
        let (first_before, first_after) = (*before.values().next()?, *after.values().next()?);
        let pairs: Vec<_> = before.iter().filter_map(|(id, before)| Some((*before, *after.get(id)?))).collect();
        if 2 * pairs.len() >= before.len().min(after.len()) {
            Self::paired(&pairs, true)
        } else if before.len() + after.len() == 2 {
            Self::paired(&[(first_before, first_after)], false)
        } else {
            Self::unpaired(before, after)
        }
    }

    /// One board against its own run.
    pub(super) fn of_board(before: Level, after: Level) -> Option<Self> {
        Self::paired(&[(before, after)], true)
    }

    fn paired(pairs: &[(Level, Level)], same_boards: bool) -> Option<Self> {
        let (boards, count) = (pairs.len(), pairs.len() as f64);
        let (estimate, scatter) = mean_and_deviation(pairs.iter().map(|(before, after)| after.value - before.value));
        let (error, freedom, design) = if boards >= PAIRS_FOR_SCATTER {
            (scatter / count.sqrt(), boards - 1, Design::Paired { boards })
        } else {
            let runs = || pairs.iter().flat_map(|&(before, after)| [before, after]);
            let error = runs().map(|run| run.variance).sum::<f64>().sqrt() / count;
            (error, runs().map(|run| run.freedom).sum(), Design::Runs { boards, same_boards })
        };
        Self::new(pairs.iter().map(|(before, _)| before), estimate, error, freedom, design)
    }

    /// Student's interval with a pooled variance, which also serves a side of one device.
    fn unpaired(before: &Levels<'_>, after: &Levels<'_>) -> Option<Self> {
        let moments = |levels: &Levels<'_>| {
            let (mean, deviation) = mean_and_deviation(levels.values().map(|level| level.value));
            (mean, (deviation.powi(2) * (levels.len() - 1) as f64).max(0.0), levels.len() as f64)
        };
        let ((from, from_squares, from_count), (to, to_squares, to_count)) = (moments(before), moments(after));
        let freedom = before.len() + after.len() - 2;
        let error = ((from_squares + to_squares) / freedom as f64 * (1.0 / from_count + 1.0 / to_count)).sqrt();
        let design = Design::Unpaired { before: before.len(), after: after.len() };
        Self::new(before.values(), to - from, error, freedom, design)
    }

    fn new<'a>(
        before: impl Iterator<Item = &'a Level> + Clone,
        estimate: f64,
        error: f64,
        freedom: usize,
        design: Design,
    ) -> Option<Self> {
        let half_width = error * StudentsT::new(0.0, 1.0, freedom as f64).ok()?.inverse_cdf((1.0 + CONFIDENCE) / 2.0);
        let (baseline, _) = mean_and_deviation(before.clone().map(|level| level.value));
        let noise = median(before.map(|level| level.noise));
        (estimate + half_width).is_finite().then_some(Self { baseline, estimate, half_width, noise, design })
    }
}
