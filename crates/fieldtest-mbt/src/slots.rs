//! A map between small numbers. In front of a large hash table, it saves most of the cache misses.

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
            self.0.resize(self.0.len().max(key + 1), EMPTY);
            self.0[key] = fill();
            self.0[key]
        })
    }
}
