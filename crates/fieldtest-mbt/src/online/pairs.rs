//! How often each input has been sent after each other.

use rustc_hash::FxHashMap;

use crate::{EdgeId, NodeId};

/// The most pairs that are counted before counting starts afresh.
const MAX_PAIRS: usize = 1 << 25;

/// A node, and the last input before it.
pub(super) type Place = (NodeId, Option<EdgeId>);

/// A row of counts for each place, one for each of its node's inputs.
#[derive(Debug, Clone, Default)]
pub(super) struct Pairs {
    /// For each input, the first node seen after it and where that row starts. Most inputs have no other.
    first: Vec<Option<(u32, u32)>>,
    others: FxHashMap<Place, u32>,
    /// Each row is its least count, then the counts.
    rows: Vec<u32>,
}

impl Pairs {
    #[inline]
    fn start(&self, place @ (node, after): Place) -> Option<usize> {
        let (first, start) = (*self.first.get(slot(after))?)?;
        if first as usize == node { Some(start as usize) } else { self.others.get(&place).map(|&start| start as usize) }
    }

    /// The least count at a place.
    #[inline]
    pub(super) fn least(&self, place: Place) -> u32 {
        self.start(place).map_or(0, |start| self.rows[start])
    }

    /// The counts at a place, unless all are zero.
    #[inline]
    pub(super) fn row(&self, place: Place, inputs: usize) -> Option<&[u32]> {
        self.start(place).map(|start| &self.rows[start + 1..][..inputs])
    }

    #[inline]
    pub(super) fn update(&mut self, place: Place, inputs: usize, change: impl FnOnce(&mut [u32])) {
        let start = self.start(place).unwrap_or_else(|| self.add(place, inputs));
        let row = &mut self.rows[start + 1..][..inputs];
        change(row);
        self.rows[start] = row.iter().copied().min().unwrap_or(u32::MAX);
    }

    fn add(&mut self, place @ (node, after): Place, inputs: usize) -> usize {
        if self.rows.len() > MAX_PAIRS {
            *self = Self::default();
        }
        let start = self.rows.len();
        self.rows.resize(start + 1 + inputs, 0);
        self.first.resize(self.first.len().max(slot(after) + 1), None);
        match &mut self.first[slot(after)] {
            first @ None => *first = Some((node as u32, start as u32)),
            Some(_) => _ = self.others.insert(place, start as u32),
        }
        start
    }
}

fn slot(after: Option<EdgeId>) -> usize {
    after.map_or(0, |edge| edge + 1)
}
