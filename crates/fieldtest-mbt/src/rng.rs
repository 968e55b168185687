//! Seeded choices.

use rand_pcg::Pcg64Mcg;
use rand_pcg::rand_core::{Rng as _, SeedableRng};

/// The source of every random choice. A seed gives the same choices on every platform.
#[derive(Debug, Clone)]
pub struct Rng(Pcg64Mcg);

impl Rng {
    /// Starts from a seed.
    pub fn new(seed: u64) -> Self {
        Self(Pcg64Mcg::seed_from_u64(seed))
    }

    /// Any 64-bit number.
    #[inline]
    pub fn next_u64(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A number from 0 up to but not including `count`; 0 if that is 0.
    #[inline]
    pub fn below(&mut self, count: usize) -> usize {
        ((u128::from(self.next_u64()) * count as u128) >> 64) as usize
    }

    /// A number from 0 up to but not including 1.
    #[inline]
    pub fn fraction(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// True with the given probability.
    #[inline]
    pub fn chance(&mut self, probability: f64) -> bool {
        self.fraction() < probability
    }

    /// One of the items, each as likely as any other.
    #[inline]
    pub fn pick<T>(&mut self, items: impl IntoIterator<Item = T, IntoIter: Clone>) -> Option<T> {
        let mut items = items.into_iter();
        let first = items.next()?;
        match items.clone().count() {
            0 => Some(first),
            others => self.below(others + 1).checked_sub(1).map_or(Some(first), |index| items.nth(index)),
        }
    }
}
