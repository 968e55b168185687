//! The inner loop: nearest centroids in f32, with a proof that f64 would agree.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, u32x16};

use super::centres::{Centres, GROUP};
use super::{LANES, Lanes};

/// Stands for a row whose two nearest centroids are within rounding error of each other.
pub(super) const UNSURE: u32 = u32::MAX;
/// More than the error of all the products that can underflow.
const UNDERFLOW: f32 = 1e-30;

/// Screens the tiles numbered in `chosen`.
///
/// `found[i]` gets each row's nearest centroid, or [`UNSURE`], for tile `chosen[i]`. `slack[chosen[i]]` gets a distance:
/// until two centroids have moved that far between them, no row of the tile can change cluster.
pub(super) fn screen(
    level: Level,
    centres: &Centres,
    tiles: &[Lanes],
    chosen: &[u32],
    found: &mut [Lanes<u32>],
    slack: &mut [f32],
) {
    unrolled!(centres.columns, COLUMNS => dispatch!(level, simd => {
        screen_all::<_, COLUMNS>(simd, centres, tiles, chosen, found, slack);
    }));
}

#[inline(always)]
fn screen_all<S: Simd, const COLUMNS: usize>(
    simd: S,
    centres: &Centres,
    tiles: &[Lanes],
    chosen: &[u32],
    found: &mut [Lanes<u32>],
    slack: &mut [f32],
) {
    let mut done = 0;
    // Two tiles at once share each coefficient, where there are registers for both.
    if S::f32s::LEN == LANES {
        for (pair, found) in chosen.as_chunks().0.iter().zip(found.as_chunks_mut().0) {
            screen_tiles::<S, COLUMNS, 2>(simd, centres, tiles, pair, found, slack);
            done += 2;
        }
    }
    for (one, found) in chosen[done..].as_chunks().0.iter().zip(found[done..].as_chunks_mut().0) {
        screen_tiles::<S, COLUMNS, 1>(simd, centres, tiles, one, found, slack);
    }
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant bounds keep these arrays in registers")]
fn screen_tiles<S: Simd, const COLUMNS: usize, const TILES: usize>(
    simd: S,
    centres: &Centres,
    tiles: &[Lanes],
    chosen: &[u32; TILES],
    found: &mut [Lanes<u32>; TILES],
    slack: &mut [f32],
) {
    // With few columns a row stays in registers. With many, each load has to serve several centroids.
    let (columns, group) = if COLUMNS == 0 { (centres.columns, GROUP) } else { (COLUMNS, 1) };
    let mut rows = [&tiles[..columns]; TILES];
    for tile in 0..TILES {
        rows[tile] = &tiles[chosen[tile] as usize * columns..][..columns];
    }
    let mut races = [Race::new(simd); TILES];
    let mut centroid = u32x16::splat(simd, 0);
    let coefficients = &centres.coefficients[..centres.count.next_multiple_of(group) * (columns + 1)];
    for coefficients in coefficients.chunks_exact(group * (columns + 1)) {
        let mut scores = [[f32x16::splat(simd, 0.0); TILES]; GROUP];
        let mut factors = [&coefficients[..columns]; GROUP];
        for member in 0..group {
            scores[member] = [f32x16::splat(simd, coefficients[member * (columns + 1)]); TILES];
            factors[member] = &coefficients[member * (columns + 1) + 1..][..columns];
        }
        for column in 0..columns {
            for tile in 0..TILES {
                let values = f32x16::load_array_ref(simd, &rows[tile][column]);
                for member in 0..group {
                    scores[member][tile] = values.mul_add(factors[member][column], scores[member][tile]);
                }
            }
        }
        for member in 0..group {
            for tile in 0..TILES {
                races[tile].enter(centroid, scores[member][tile]);
            }
            centroid += 1;
        }
    }
    for tile in 0..TILES {
        let mut square = f32x16::splat(simd, 0.0);
        for column in 0..columns {
            let values = f32x16::load_array_ref(simd, &rows[tile][column]);
            square = values.mul_add(values, square);
        }
        (found[tile], slack[chosen[tile] as usize]) = races[tile].finish(simd, square, centres.rounding);
    }
}

/// The two lowest scores so far for each row of a tile.
#[derive(Clone, Copy)]
struct Race<S: Simd> {
    leader: u32x16<S>,
    best: f32x16<S>,
    second: f32x16<S>,
}

impl<S: Simd> Race<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let far = f32x16::splat(simd, 1e37);
        Self { leader: u32x16::splat(simd, 0), best: far, second: far }
    }

    #[inline(always)]
    fn enter(&mut self, centroid: u32x16<S>, score: f32x16<S>) {
        self.leader = score.simd_lt(self.best).select(centroid, self.leader);
        self.second = self.second.min(self.best.max(score));
        self.best = self.best.min(score);
    }

    /// For a row `x` at distance `D` from a centroid `c`, the score is off by at most `rounding * (c·c + 2|x||c|)`.
    /// As `|c| <= |x| + D`, that is under `rounding * (5 x·x + 3 D²)`, however far off the other centroids are. Adding
    /// `square`, which is `x·x`, brings a little more.
    #[inline(always)]
    fn finish(self, simd: S, square: f32x16<S>, rounding: f32) -> (Lanes<u32>, f32) {
        let error = square.mul_add(7.0 * rounding, UNDERFLOW);
        let leader_at_most = (self.best + square).mul_add(1.0 + 4.0 * rounding, error);
        let others_at_least = (self.second + square).mul_sub(1.0 - 4.0 * rounding, error);
        let gap = others_at_least - leader_at_most;
        // An overflow or a missing value makes the gap NaN, which is not sure either.
        let sure = gap.simd_gt(0.0);
        // √a - √b is at least (a - b) / 2√a. The 0.49 for a half covers the rough reciprocal.
        let room = sure.select(gap * others_at_least.approximate_recip() * gap, f32x16::splat(simd, 0.0));
        (sure.select(self.leader, u32x16::splat(simd, UNSURE)).to_array(), 0.49 * room.reduce_min().sqrt())
    }
}
