//! Zones: convex sets of clock values, as difference bound matrices.

#[cfg(test)]
mod tests;

/// The largest constant in a [`Bound`]: 18 years in nanoseconds, with room to add.
pub(crate) const LARGEST: i64 = 1 << 59;

/// An upper limit on the difference of two clocks. A tighter bound compares as less.
///
/// `< c` is stored as `2c` and `<= c` as `2c + 1`. Constants are clamped to ±2⁵⁹.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Bound(i64);

impl Bound {
    /// No limit.
    pub(crate) const NONE: Self = Self(i64::MAX);
    const ZERO: Self = Self(1);

    /// `<= value`
    pub(crate) fn at_most(value: i64) -> Self {
        Self(value.clamp(-LARGEST, LARGEST) * 2 + 1)
    }

    /// `< value`
    pub(crate) fn below(value: i64) -> Self {
        Self(value.clamp(-LARGEST, LARGEST) * 2)
    }

    /// The constant.
    pub(crate) fn value(self) -> i64 {
        self.0 >> 1
    }

    /// Whether the constant itself is excluded.
    pub(crate) fn is_strict(self) -> bool {
        self.0 & 1 == 0
    }

    /// The bound on `y - x` that holds exactly when this one on `x - y` does not.
    pub(crate) fn negated(self) -> Self {
        Self(1 - self.0)
    }

    #[inline]
    fn plus(self, other: Self) -> Self {
        if self == Self::NONE || other == Self::NONE {
            return Self::NONE;
        }
        Self(self.0.saturating_add(other.0 - ((self.0 | other.0) & 1)))
    }
}

/// A set of clock values, given by a bound on each difference of two clocks.
///
/// Clocks count from 1; clock 0 is always zero, so `x - 0` bounds `x` from above and `0 - x` from below.
/// A zone is never empty, and every bound in it is as tight as the others imply. Methods panic if given a clock that
/// the zone does not have.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Zone {
    side: usize,
    bounds: Box<[Bound]>,
}

impl Zone {
    /// The zone in which each of `clocks` clocks is zero.
    pub(crate) fn zero(clocks: usize) -> Self {
        let side = clocks + 1;
        Self { side, bounds: vec![Bound::ZERO; side * side].into() }
    }

    /// The bound on `x - y`.
    #[inline]
    pub(crate) fn bound(&self, x: usize, y: usize) -> Bound {
        self.bounds[x * self.side + y]
    }

    #[inline]
    fn set(&mut self, x: usize, y: usize, bound: Bound) {
        self.bounds[x * self.side + y] = bound;
    }

    /// Whether some value in the zone has `x - y` within `bound`.
    #[inline]
    pub(crate) fn allows(&self, x: usize, y: usize, bound: Bound) -> bool {
        self.bound(y, x).plus(bound) >= Bound::ZERO
    }

    /// Keeps the values with `x - y` within `bound`. If there are none, returns false and changes nothing.
    #[must_use]
    pub(crate) fn constrain(&mut self, x: usize, y: usize, bound: Bound) -> bool {
        if bound >= self.bound(x, y) {
            return true;
        } else if !self.allows(x, y, bound) {
            return false;
        }
        for from in 0..self.side {
            let to_y = self.bound(from, x).plus(bound);
            if to_y < self.bound(from, y) {
                self.shorten(from, to_y, y);
            }
        }
        true
    }

    /// Tightens the row of `from` by the paths that reach `via` within `bound`.
    #[inline]
    fn shorten(&mut self, from: usize, bound: Bound, via: usize) {
        for to in 0..self.side {
            let path = bound.plus(self.bound(via, to));
            if path < self.bound(from, to) {
                self.set(from, to, path);
            }
        }
    }

    /// Adds every value that waiting leads to.
    pub(crate) fn delay(&mut self) {
        (1..self.side).for_each(|x| self.set(x, 0, Bound::NONE));
    }

    /// Adds every value from which waiting leads into the zone.
    pub(crate) fn rewind(&mut self) {
        for x in 1..self.side {
            self.set(0, x, (1..self.side).map(|y| self.bound(y, x)).fold(Bound::ZERO, Bound::min));
        }
    }

    /// Sets a clock.
    pub(crate) fn reset(&mut self, x: usize, value: i64) {
        let (above, below) = (Bound::at_most(value), Bound::at_most(value.saturating_neg()));
        for y in (0..self.side).filter(|y| *y != x) {
            self.set(x, y, above.plus(self.bound(0, y)));
            self.set(y, x, self.bound(y, 0).plus(below));
        }
    }

    /// Lets a clock have any value.
    pub(crate) fn free(&mut self, x: usize) {
        for y in (0..self.side).filter(|y| *y != x) {
            self.set(x, y, Bound::NONE);
            self.set(y, x, self.bound(y, 0));
        }
    }

    /// Whether every value of `other` is in this zone.
    #[inline]
    pub(crate) fn includes(&self, other: &Self) -> bool {
        self.bounds.iter().zip(&other.bounds).all(|(ours, theirs)| ours >= theirs)
    }

    /// The values that are not in `other`, as zones that do not overlap.
    pub(crate) fn minus(&self, other: &Self) -> Vec<Self> {
        let (mut rest, mut pieces) = (self.clone(), Vec::new());
        for (index, &bound) in other.bounds.iter().enumerate() {
            let (x, y) = (index / self.side, index % self.side);
            if bound < rest.bound(x, y) {
                let mut outside = rest.clone();
                if !rest.constrain(x, y, bound) {
                    return vec![self.clone()];
                }
                pieces.extend(outside.constrain(y, x, bound.negated()).then_some(outside));
            }
        }
        pieces
    }

    /// The values that are in none of `others`.
    pub(crate) fn minus_all<'a>(&self, others: impl Iterator<Item = &'a Self> + Clone) -> Vec<Self> {
        if others.clone().any(|other| other.includes(self)) {
            return Vec::new();
        }
        others.fold(vec![self.clone()], |left, other| left.iter().flat_map(|zone| zone.minus(other)).collect())
    }

    /// Whether every value of the clock is above `limit`.
    pub(crate) fn is_beyond(&self, x: usize, limit: i64) -> bool {
        self.bound(0, x) <= Bound::below(-limit)
    }

    /// Drops what no guard can tell apart, so that a search ends: Extra⁺ LU of Behrmann, Bouyer, Larsen and Pelánek.
    ///
    /// `limits[x]` holds the largest constants that clock `x` is compared with from below and from above, or -1.
    pub(crate) fn extrapolate(&mut self, limits: &[(i64, i64)]) {
        let mut widened = false;
        // Row 0 goes last, since the other rows are judged by it.
        for x in (0..self.side).rev() {
            let past_lower = x > 0 && self.is_beyond(x, limits[x].0);
            for y in (0..self.side).filter(|y| *y != x) {
                let (bound, past_upper) = (self.bound(x, y), y > 0 && self.is_beyond(y, limits[y].1));
                let wider = match x {
                    0 if past_upper => Bound::below(-limits[y].1).min(Bound::ZERO),
                    1.. if past_lower || past_upper || bound > Bound::at_most(limits[x].0) => Bound::NONE,
                    _ => bound,
                };
                widened |= wider != bound;
                self.set(x, y, wider);
            }
        }
        for via in (0..self.side).filter(|_| widened) {
            for from in 0..self.side {
                let bound = self.bound(from, via);
                if bound != Bound::NONE && from != via {
                    self.shorten(from, bound, via);
                }
            }
        }
    }
}
