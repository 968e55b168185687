//! What a tour has still to do, as bits.

use rustc_hash::FxHashMap;

use crate::{EdgeId, NodeId, Rng, Suspension};

/// The most pairs that are kept track of before that starts afresh.
const MAX_PAIRS: usize = 1 << 28;

/// How many bits are looked at together.
const WINDOW: usize = 63;

/// Bits that are set until they are cleared, with a word to spare at the end.
#[derive(Debug, Clone, Default)]
struct Bits(Vec<u64>);

impl Bits {
    fn grow(&mut self, bits: usize) {
        self.0.resize(self.0.len().max(bits / 64 + 2), u64::MAX);
    }

    /// The first of `count` bits, as many as fit a window.
    #[inline(always)]
    fn window(&self, start: usize, count: usize) -> u64 {
        let words = &self.0[start / 64..start / 64 + 2];
        ((u128::from(words[1]) << 64 | u128::from(words[0])) >> (start % 64)) as u64 & ((1 << count.min(WINDOW)) - 1)
    }

    #[inline(always)]
    fn any(&self, start: usize, count: usize) -> bool {
        if count <= WINDOW { self.window(start, count) != 0 } else { self.any_of_many(start, count) }
    }

    #[cold]
    fn any_of_many(&self, start: usize, count: usize) -> bool {
        (0..count).step_by(WINDOW).any(|skipped| self.window(start + skipped, count - skipped) != 0)
    }

    /// Has no branch, since what decides it is as good as random.
    #[inline(always)]
    fn clear_if(&mut self, bit: usize, condition: bool) {
        self.0[bit / 64] &= !(u64::from(condition) << (bit % 64));
    }
}

/// The choices at a node: its inputs, and then its first observation, which stands for observing.
#[derive(Clone, Copy)]
pub(super) struct Place {
    first: EdgeId,
    inputs: usize,
    /// Where the bits start that say which of them are wanted after the last input.
    row: usize,
    /// How many those are. Observing is among them only if an output may come.
    width: usize,
}

/// A choice is *open* until this tour has no more use for it. In the first tour that is when it has been made. Later,
/// an input stays open until every choice that can follow it has followed it.
#[derive(Debug, Clone, Default)]
pub(super) struct Goals {
    pub(super) tour: u32,
    /// A bit for the reset, then one for each edge.
    open: Bits,
    /// A row for each input, or the reset, and each node that has come after it.
    pairs: Bits,
    pair_count: usize,
    /// For each bit of `open`, the first such node and its row. Most inputs have no other.
    first_rows: Vec<(u32, u32)>,
    other_rows: FxHashMap<(usize, NodeId), u32>,
    /// The last input's bit of `open`.
    previous: usize,
    /// The bit of `pairs` for observing, if that is what led here from another node with inputs.
    via: Option<usize>,
}

const NO_ROW: (u32, u32) = (u32::MAX, 0);

impl Goals {
    pub(super) fn make_room(&mut self, edges: usize) {
        self.open.grow(edges + 1);
        self.first_rows.resize(edges + 1, NO_ROW);
    }

    #[inline(always)]
    pub(super) fn place(&mut self, model: &Suspension<'_>, node: NodeId) -> Place {
        let (inputs, (known, row)) = (model.inputs(node), self.first_rows[self.previous]);
        let (first, inputs) = (inputs.start, inputs.end - inputs.start);
        let width = inputs + usize::from(model.may_output(node));
        Place { first, inputs, width, row: if known as usize == node { row as usize } else { self.row(node, width) } }
    }

    #[cold]
    fn row(&mut self, node: NodeId, width: usize) -> usize {
        if self.pair_count > MAX_PAIRS {
            (self.pairs, self.pair_count, self.via) = Default::default();
            self.first_rows.fill(NO_ROW);
            self.other_rows.clear();
        }
        let mut add = || {
            self.pair_count += width;
            self.pairs.grow(self.pair_count);
            (self.pair_count - width) as u32
        };
        match &mut self.first_rows[self.previous] {
            first @ &mut NO_ROW => {
                *first = (node as u32, add());
                first.1 as usize
            }
            _ => *self.other_rows.entry((self.previous, node)).or_insert_with(add) as usize,
        }
    }

    /// Whether a node has an open choice.
    #[inline(always)]
    pub(super) fn any_at(&self, model: &Suspension<'_>, node: NodeId) -> bool {
        let inputs = model.inputs(node);
        self.open.any(inputs.start + 1, inputs.end - inputs.start + 1)
    }

    /// Whether an input is still wanted straight after a reset, and one has been sent since the last.
    pub(super) fn wants_reset(&self) -> bool {
        self.tour > 0 && self.previous > 0 && self.open.window(0, 1) != 0
    }

    /// A choice that this tour has a use for, and whether it completes a pair.
    #[inline(always)]
    pub(super) fn pick(&self, place: Place, rng: &mut Rng) -> Option<(EdgeId, bool)> {
        if place.inputs < WINDOW { self.pick_from(place, 0, rng) } else { self.pick_from_many(place, rng) }
    }

    #[cold]
    fn pick_from_many(&self, place: Place, rng: &mut Rng) -> Option<(EdgeId, bool)> {
        let windows = place.inputs / WINDOW + 1;
        let first = rng.below(windows);
        (first..windows).chain(0..first).find_map(|window| self.pick_from(place, window * WINDOW, rng))
    }

    /// Best is a choice that completes one pair and starts another, so that no step goes to finding the way.
    #[inline(always)]
    fn pick_from(&self, place: Place, skipped: usize, rng: &mut Rng) -> Option<(EdgeId, bool)> {
        let count = place.inputs + 1 - skipped;
        let open = self.open.window(place.first + skipped + 1, count);
        let pairs = if self.tour == 0 { 0 } else { self.pairs.window(place.row + skipped, place.width - skipped) };
        let or = |better: u64, worse: u64| std::hint::select_unpredictable(better != 0, better, worse);
        let wanted = or(pairs & open, or(pairs, open));
        if wanted == 0 {
            return None;
        }
        let start = rng.below(count.min(WINDOW)) as u32;
        let index = (wanted.rotate_right(start).trailing_zeros() + start) % 64;
        Some((place.first + skipped + index as usize, pairs != 0))
    }

    /// Takes note of an input. One that does not `count` leaves its pair wanted.
    #[inline(always)]
    pub(super) fn sent(&mut self, place: Place, edge: EdgeId, counts: bool) {
        self.pairs.clear_if(place.row + edge - place.first, counts);
        self.leave(place);
        self.previous = edge + 1;
        if self.tour == 0 {
            self.close(edge);
        }
    }

    /// Takes note of an observation where an input could have been sent. The choices after it pair with the last input.
    pub(super) fn observed_at(&mut self, place: Place) {
        if place.width > place.inputs {
            self.leave(place);
            self.via = Some(place.row + place.inputs);
        }
    }

    /// Closes the choice that led to a place, if nothing more is wanted there.
    #[inline(always)]
    fn leave(&mut self, place: Place) {
        match self.via {
            None => self.open.clear_if(self.previous, !self.pairs.any(place.row, place.width)),
            Some(bit) => {
                self.pairs.clear_if(bit, !self.pairs.any(place.row, place.inputs));
                self.via = None;
            }
        }
    }

    /// Closes the choice that led here, since nothing came of it.
    #[inline]
    pub(super) fn close_last(&mut self) {
        match self.via {
            None => self.open.clear_if(self.previous, true),
            Some(bit) => self.pairs.clear_if(bit, true),
        }
    }

    #[inline(always)]
    pub(super) fn close(&mut self, edge: EdgeId) {
        self.open.clear_if(edge + 1, true);
    }

    /// Gives an input up for this tour.
    pub(super) fn give_up(&mut self, place: Place, edge: EdgeId) {
        self.pairs.clear_if(place.row + edge - place.first, true);
        self.close(edge);
    }

    /// Opens every choice again. The pairs that the first tour happened to send count for the second.
    pub(super) fn next_tour(&mut self) {
        self.open.0.fill(u64::MAX);
        if self.tour > 0 {
            self.pairs.0.fill(u64::MAX);
        }
        self.tour += 1;
    }

    #[inline]
    pub(super) fn restart(&mut self) {
        if !self.first_rows.is_empty() {
            self.close_last();
        }
        (self.previous, self.via) = (0, None);
    }
}
