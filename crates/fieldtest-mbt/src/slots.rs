//! A map between small numbers. In front of a large hash table, it saves most of the cache misses.

use rustc_hash::FxHashSet;

const EMPTY: u32 = u32::MAX;

#[derive(Debug, Default)]
pub(crate) struct Slots(Vec<u32>);

impl Slots {
    #[inline]
    pub(crate) fn get(&self, key: usize) -> Option<u32> {
        self.0.get(key).copied().filter(|&value| value != EMPTY)
    }

    /// The key's value, which `fill` gives if it has none yet.
    #[inline]
    pub(crate) fn get_or_fill(&mut self, key: usize, fill: impl FnOnce() -> u32) -> u32 {
        self.get(key).unwrap_or_else(|| {
            if key >= self.0.len() {
                self.0.resize((key + 1).next_multiple_of(64), EMPTY);
            }
            self.0[key] = fill();
            self.0[key]
        })
    }
}

/// A set of pairs of small numbers, in which most first halves have only one partner.
#[derive(Default)]
pub(crate) struct Pairs {
    first: Slots,
    others: FxHashSet<(u32, u32)>,
}

impl Pairs {
    /// Says whether the pair is new.
    #[inline]
    pub(crate) fn insert(&mut self, pair @ (key, partner): (u32, u32)) -> bool {
        match self.first.get(key as usize) {
            Some(first) => first != partner && self.others.insert(pair),
            None => self.first.get_or_fill(key as usize, || partner) == partner,
        }
    }
}
