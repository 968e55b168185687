//! One thread's share of a pass over the rows.

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16, u32x16};

use super::boxes::Bounds;
use super::changes::{BATCH, BATCH_ROWS, relabel};
use super::moments::Moments;
use super::prefetch::{MOST_TILES_AHEAD, Upcoming, fetch_moved, tiles_of};
use super::screen::Screen;
use super::sketch::Sheet;
use super::tally::{Clerk, Move};
use super::tiles::group_tiles;
use super::{COUNTING, LANES, Label, Lanes, Rows};

pub(super) struct Block<'a> {
    pub(super) level: Level,
    pub(super) rows: Rows<'a>,
    /// One for each group if the rows are sorted, and otherwise none.
    pub(super) groups: &'a [(Bounds, Moments)],
    /// For each of those, the cluster that its box has shown all its rows to be in.
    pub(super) owners: &'a mut [Option<Label>],
    pub(super) labels: &'a mut [Lanes<Label>],
    /// For each tile, how much further the centroids may move before it has to be screened again.
    pub(super) slack: &'a mut [Lanes],
    pub(super) sheet: Option<Sheet<'a>>,
    pub(super) clerk: Clerk<'a>,
}

impl Block<'_> {
    /// Labels and tallies every row.
    pub(super) fn assign(mut self, mut screen: Screen) {
        for group in 0..self.owners.len() {
            self.owners[group] = self.find_owner(group, &mut screen);
        }
        let owner = |group: usize| self.owners.get(group).copied().flatten();
        for (group, slack) in self.slack.iter_mut().enumerate() {
            let (chosen, tiles) = group_tiles(group, self.rows.count());
            let (sorted, labels) = (self.groups.get(group), &mut self.labels[group * LANES..][..tiles]);
            if let Some(owner) = owner(group) {
                labels.fill([owner; LANES]);
            } else {
                if let Some((bounds, _)) = sorted {
                    screen.narrow(bounds);
                }
                *slack = screen.label(self.rows, &chosen[..tiles], Upcoming::NONE, labels);
            }
            if let Some(sheet) = &mut self.sheet {
                // Sketched rows are unsorted and have several clusters, so the screen has just loaded them.
                sheet.draw(self.level, group, screen.loaded(tiles));
            }
            // Owners differ with the instruction set, so it is the labels that decide how the sums are rounded.
            match sorted.filter(|_| labels.iter().all(|tile| *tile == [labels[0][0]; LANES])) {
                Some((_, moments)) => self.clerk.add_group(moments, labels[0][0]),
                None => {
                    // Tallying takes longer than screening, so it is what hides the wait for later groups.
                    let queue = tiles_of((group + 1..).filter(|&later| owner(later).is_none()));
                    let upcoming = Upcoming::new(self.rows, self.labels, queue.as_flattened());
                    self.clerk.add(group * LANES..group * LANES + tiles, self.labels, upcoming);
                }
            }
        }
    }

    /// The one cluster that a sorted group's box leaves, if so. The group's slack is then that of its box.
    fn find_owner(&mut self, group: usize, screen: &mut Screen) -> Option<Label> {
        let (owner, slack) = screen.narrow(&self.groups[group].0)?;
        self.slack[group] = [slack; LANES];
        Some(owner)
    }

    /// Whether a group still belongs whole to the cluster that it did, so that neither rows nor labels need be read.
    /// Like [`find_owner`](Self::find_owner), it narrows the screen and may renew the slack.
    fn keeps_owner(&mut self, group: usize, screen: &mut Screen) -> bool {
        self.owners.get(group).copied().flatten().is_some_and(|owner| self.find_owner(group, screen) == Some(owner))
    }

    /// Tallies every row under the label that it has.
    pub(super) fn recount(mut self) {
        self.clerk.add(0..self.labels.len(), self.labels, Upcoming::NONE);
    }

    /// Screens the tiles whose slack `drift` uses up, and tallies the rows that change cluster.
    pub(super) fn reassign(mut self, mut screen: Screen, drift: f32) {
        let (mut spent, mut found) = ([0; BATCH + MOST_TILES_AHEAD + LANES], [[0; LANES]; BATCH]);
        let (mut places, mut moves) = ([0; BATCH_ROWS], [Move::default(); BATCH_ROWS]);
        let (mut next, mut waiting, mut postponed) = (0, 0, 0);
        while next < self.slack.len() || waiting > 0 {
            dispatch!(self.level, simd => {
                while next < self.slack.len() && waiting < BATCH + MOST_TILES_AHEAD {
                    let count = spend_slack(simd, &mut self.slack[next], drift, next, &mut spent[waiting..][..LANES]);
                    let is_settled = !self.owners.is_empty() && count > 0 && self.keeps_owner(next, &mut screen);
                    waiting += if is_settled { 0 } else { count };
                    next += 1;
                }
            });
            let taken = waiting.min(BATCH);
            // The last group of tiles and the last tile's rows may run past the end.
            let chosen = &spent[..spent[..taken].partition_point(|&tile| (tile as usize) < self.labels.len())];
            let mut done = 0;
            while let Some(&first) = chosen.get(done) {
                let (group, mut count) = (first as usize / LANES, LANES.min(chosen.len() - done));
                if let Some((bounds, _)) = self.groups.get(group) {
                    self.owners[group] = screen.narrow(bounds).map(|(owner, _)| owner);
                    count = chosen[done..][..count].iter().filter(|&&tile| tile as usize / LANES == group).count();
                }
                let (chosen, queue, found) = (&chosen[done..][..count], &spent[done..waiting], &mut found[done..]);
                let slack = match &self.sheet {
                    Some(sheet) => {
                        screen.label_from(sheet, self.rows, chosen, sheet.upcoming(self.labels, queue), found)
                    }
                    None => screen.label(self.rows, chosen, Upcoming::new(self.rows, self.labels, queue), found),
                };
                for (&tile, slack) in chosen.iter().zip(slack) {
                    self.slack.as_flattened_mut()[tile as usize] = slack;
                }
                done += count;
            }
            self.clerk.apply(&moves[..std::mem::take(&mut postponed)]);
            let count =
                dispatch!(self.level, simd => relabel(simd, self.labels, chosen, &found, &mut places, &mut moves));
            let moved = &moves[..moves[..count].partition_point(|change| (change.row as usize) < self.rows.count())];
            if self.sheet.is_some() {
                // These rows have not been read, so they are tallied once the next batch has hidden the wait.
                fetch_moved(self.level, self.rows, moved);
                postponed = moved.len();
            } else {
                self.clerk.apply(moved);
            }
            spent.copy_within(BATCH.., 0);
            waiting -= taken;
        }
        self.clerk.apply(&moves[..postponed]);
    }
}

/// Takes `drift` from the slack of a group of tiles, lists those that have none left, and returns how many they are.
#[inline(always)]
fn spend_slack<S: Simd>(simd: S, slack: &mut Lanes, drift: f32, group: usize, spent: &mut [u32]) -> usize {
    // The factor makes up for a subtraction that rounds upwards.
    let left = (f32x16::load_array_ref(simd, slack) - drift) * (1.0 - 2.0 * f32::EPSILON);
    left.store_array(slack);
    let none_left = !left.simd_gt(0.0);
    (u32x16::load_array(simd, COUNTING.map(u32::from)) + (group * LANES) as u32).compress(none_left).store_slice(spent);
    none_left.to_bitmask().count_ones() as usize
}
