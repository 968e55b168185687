//! The inner loop: nearest centroids in f32, with a proof that f64 would agree.

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16, i32x16};

use super::boxes::Bounds;
use super::centres::{Centres, FEWEST_TERMS, TOGETHER, terms};
use super::prefetch::Upcoming;
use super::race::{Race, Rules};
use super::rows::Rows;
use super::sketch::Sheet;
use super::tiles::{Frame, Tiles};
use super::{LANES, Label, Lanes};

/// Finds the nearest centroid of rows, up to [`LANES`] tiles at a time.
pub(super) struct Screen<'a> {
    level: Level,
    frame: &'a Frame,
    centres: &'a Centres,
    tiles: Tiles,
    /// For each row of the last tiles, four times the square of its slack; zero where f32 cannot tell.
    room: [Lanes; LANES],
    /// The centroids to try: all of them, until a box has ruled some out.
    shortlist: Vec<i32>,
    candidates: usize,
    /// How far the centroids may move before one that is not listed could matter.
    most_slack: f32,
    scratch: Vec<Lanes>,
}

impl<'a> Screen<'a> {
    pub(super) fn new(level: Level, frame: &'a Frame, centres: &'a Centres) -> Self {
        let (tiles, room) = (Tiles::new(level, centres.columns), [[0.0; LANES]; LANES]);
        let shortlist = (0..(centres.count + LANES) as i32).collect();
        Self {
            level,
            frame,
            centres,
            tiles,
            room,
            shortlist,
            candidates: centres.count,
            most_slack: f32::MAX,
            scratch: vec![[0.0; LANES]; centres.count.div_ceil(LANES)],
        }
    }

    /// Rules out the centroids that are nearest to nothing in `bounds`, until this is next called. If one alone is left,
    /// returns it and its slack.
    pub(super) fn narrow(&mut self, bounds: &Bounds) -> Option<(Label, f32)> {
        let Self { level, centres, ref mut shortlist, ref mut scratch, .. } = *self;
        (self.candidates, self.most_slack) =
            dispatch!(level, simd => bounds.shortlist(simd, centres, scratch, shortlist));
        (self.candidates == 1).then_some((shortlist[0] as Label, self.most_slack))
    }

    /// Labels the `chosen` tiles of `rows`, and returns the slack of each: until two centroids have moved that far
    /// between them, no row of the tile can change cluster.
    pub(super) fn label(
        &mut self,
        rows: Rows,
        chosen: &[u32],
        upcoming: Upcoming,
        labels: &mut [Lanes<Label>],
    ) -> Lanes {
        let Self { level, centres, .. } = *self;
        if self.candidates == 1 {
            labels[..chosen.len()].fill([self.shortlist[0] as Label; LANES]);
            return [self.most_slack; LANES];
        }
        self.tiles.load(self.frame, rows, chosen, upcoming);
        let (slack, too_close) = self.screen(chosen.len(), upcoming, labels);
        for tile in ones(too_close).take_while(|&tile| tile < chosen.len()) {
            either!(&rows, view => dispatch!(level, simd => {
                for lane in ones(f32x16::load_array_ref(simd, &self.room[tile]).simd_eq(0.0).to_bitmask()) {
                    let row = (chosen[tile] as usize * LANES + lane).min(view.nrows() - 1);
                    labels[tile][lane] = centres.nearest(simd, view, row);
                }
            }));
        }
        slack
    }

    /// The same from a sketch of `rows`, which are themselves read only for the tiles that it leaves in doubt.
    pub(super) fn label_from(
        &mut self,
        sheet: &Sheet,
        rows: Rows,
        chosen: &[u32],
        upcoming: Upcoming,
        labels: &mut [Lanes<Label>],
    ) -> Lanes {
        let blurs = sheet.read(self.level, chosen, upcoming, self.tiles.first(chosen.len()));
        let (mut slack, _) = self.screen(chosen.len(), Upcoming::NONE, labels);
        let settled = dispatch!(self.level, simd => {
            let left = f32x16::load_array_ref(simd, &slack) - f32x16::load_array_ref(simd, &blurs);
            left.store_array(&mut slack);
            left.simd_gt(0.0).to_bitmask()
        });
        let doubtful = !settled & ((1 << chosen.len()) - 1);
        if doubtful != 0 {
            let (mut again, mut found) = ([0; LANES], [[0; LANES]; LANES]);
            again.iter_mut().zip(ones(doubtful)).for_each(|(again, tile)| *again = chosen[tile]);
            let exact = self.label(rows, &again[..doubtful.count_ones() as usize], Upcoming::NONE, &mut found);
            for (turn, tile) in ones(doubtful).enumerate() {
                (labels[tile], slack[tile]) = (found[turn], exact[turn]);
            }
        }
        slack
    }

    /// The tiles that [`label`](Self::label) has just loaded.
    pub(super) fn loaded(&mut self, count: usize) -> &[Lanes] {
        self.tiles.first(count)
    }

    /// Screens so many loaded `tiles`. Returns each one's slack, and a bit for each that has none.
    fn screen(&mut self, tiles: usize, upcoming: Upcoming, labels: &mut [Lanes<Label>]) -> (Lanes, u64) {
        let Self { level, centres, candidates, most_slack, ref mut room, ref mut shortlist, .. } = *self;
        let tiles = &*self.tiles.first(tiles);
        shortlist[candidates..][..TOGETHER].fill(centres.count as i32);
        unrolled!(centres.columns, COLUMNS => dispatch!(level, simd => {
            let shortlist = &shortlist[..if COLUMNS == 0 { candidates.next_multiple_of(TOGETHER) } else { candidates }];
            screen_all::<_, COLUMNS>(simd, centres, shortlist, tiles, upcoming, labels, room);
            least_slack(simd, room, most_slack)
        }))
    }
}

/// The places of the bits that are set.
#[inline(always)]
fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

#[inline(always)]
fn screen_all<S: Simd, const COLUMNS: usize>(
    simd: S,
    centres: &Centres,
    shortlist: &[i32],
    tiles: &[Lanes],
    upcoming: Upcoming,
    labels: &mut [Lanes<Label>],
    room: &mut [Lanes; LANES],
) {
    let columns = if COLUMNS == 0 { centres.columns } else { COLUMNS };
    let (mut done, rules, coefficients) = (0, Rules::new(simd, centres), &centres.coefficients[..]);
    // Several tiles at once share each coefficient, where there are registers for them.
    if S::f32s::LEN == LANES {
        let outputs = labels.as_chunks_mut().0.iter_mut().zip(room.as_chunks_mut().0);
        for (tiles, (labels, room)) in tiles.chunks_exact(4 * columns).zip(outputs) {
            if COLUMNS != 0 {
                for tile in done..done + 4 {
                    upcoming.fetch_rest::<S, COLUMNS>(simd, tile);
                }
            }
            screen_tiles::<S, COLUMNS, 4>(simd, &rules, coefficients, shortlist, tiles, labels, room);
            done += 4;
        }
    }
    let outputs = labels[done..].as_chunks_mut().0.iter_mut().zip(room[done..].as_chunks_mut().0);
    for (tile, (labels, room)) in tiles[done * columns..].chunks_exact(columns).zip(outputs) {
        if COLUMNS != 0 {
            upcoming.fetch_rest::<S, COLUMNS>(simd, done);
        }
        screen_tiles::<S, COLUMNS, 1>(simd, &rules, coefficients, shortlist, tile, labels, room);
        done += 1;
    }
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant bounds keep these arrays in registers")]
fn screen_tiles<S: Simd, const COLUMNS: usize, const TILES: usize>(
    simd: S,
    rules: &Rules<S>,
    coefficients: &[f32],
    shortlist: &[i32],
    tiles: &[Lanes],
    labels: &mut [Lanes<Label>; TILES],
    room: &mut [Lanes; TILES],
) {
    // With few columns a row stays in registers. With many, each load has to serve several centroids.
    let (columns, together) = if COLUMNS == 0 { (tiles.len() / TILES, TOGETHER) } else { (COLUMNS, 1) };
    let mut rows = [&tiles[..columns]; TILES];
    for tile in 0..TILES {
        rows[tile] = &tiles[tile * columns..][..columns];
    }
    let mut squares = [f32x16::splat(simd, 0.0); TILES];
    // One long sum would wait for each addition before the next. Several tiles at once hide that wait.
    let interleaved = if COLUMNS == 0 && TILES == 1 { columns / 4 * 4 } else { 0 };
    if interleaved > 0 {
        let mut sums = [squares[0]; 4];
        for four in rows[0].as_chunks::<4>().0 {
            for (sum, lanes) in sums.iter_mut().zip(four) {
                let values = f32x16::load_array_ref(simd, lanes);
                *sum = values.mul_add(values, *sum);
            }
        }
        squares[0] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    for column in interleaved..columns {
        for tile in 0..TILES {
            let values = f32x16::load_array_ref(simd, &rows[tile][column]);
            squares[tile] = values.mul_add(values, squares[tile]);
        }
    }
    let mut races = [Race::new(simd); TILES];
    for members in shortlist.chunks_exact(together) {
        let mut scores = [squares; TOGETHER];
        let mut factors = [&coefficients[..columns + 2]; TOGETHER];
        for member in 0..together {
            let index = members[member] as u32 as usize;
            factors[member] = match COLUMNS {
                0 => &coefficients[index * terms(columns)..][..columns + 2],
                _ => &coefficients.as_chunks::<FEWEST_TERMS>().0[index][..columns + 2],
            };
            for tile in 0..TILES {
                scores[member][tile] = f32x16::splat(simd, factors[member][0]);
            }
        }
        for column in 0..columns {
            for tile in 0..TILES {
                let values = f32x16::load_array_ref(simd, &rows[tile][column]);
                for member in 0..together {
                    scores[member][tile] = values.mul_add(factors[member][column + 2], scores[member][tile]);
                }
            }
        }
        for member in 0..together {
            let label = f32x16::splat(simd, factors[member][1]).bitcast();
            for tile in 0..TILES {
                races[tile].enter(scores[member][tile] + squares[tile], label, rules);
            }
        }
    }
    for tile in 0..TILES {
        races[tile].finish(simd, squares[tile], rules, &mut labels[tile], &mut room[tile]);
    }
}

/// Each tile's least slack, and a bit for each that has none.
#[inline(always)]
fn least_slack<S: Simd>(simd: S, room: &[Lanes; LANES], most: f32) -> (Lanes, u64) {
    let mut least = [i32x16::splat(simd, 0); LANES];
    for (least, room) in least.iter_mut().zip(room) {
        *least = f32x16::load_array_ref(simd, room).bitcast();
    }
    // Each round halves the lanes that a tile takes, until one vector has a lane for each.
    for count in [8, 4, 2, 1] {
        for index in 0..count {
            let (even, odd) = least[2 * index].deinterleave(least[2 * index + 1]);
            least[index] = even.min(odd);
        }
    }
    let least: f32x16<S> = least[0].bitcast();
    // A little under a half, since the reciprocal was rough.
    ((least.sqrt() * 0.49).min(most).to_array(), least.simd_eq(0.0).to_bitmask())
}
