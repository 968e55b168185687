//! The nearest two centroids of each row of a tile, and how far apart they surely are.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u16x16};

use super::centres::Centres;
use super::{Label, Lanes};

/// More than the error of all the products that can underflow.
const UNDERFLOW: f32 = 1e-30;

/// What [`Centres`] says of labels and errors. Through a reference, each would be read again after every store.
pub(super) struct Rules<S: Simd> {
    label_bits: i32x16<S>,
    error_of_square: f32x16<S>,
    over: f32x16<S>,
    under: f32x16<S>,
}

impl<S: Simd> Rules<S> {
    #[inline(always)]
    pub(super) fn new(simd: S, centres: &Centres) -> Self {
        Self {
            label_bits: i32x16::splat(simd, centres.label_bits),
            error_of_square: f32x16::splat(simd, centres.error_of_square),
            over: f32x16::splat(simd, 1.0 + centres.relative_error),
            under: f32x16::splat(simd, 1.0 - centres.relative_error),
        }
    }
}

/// The two lowest squared distances so far for each row of a tile, each with its label in its lowest bits.
///
/// They are compared as integers, which is quicker. That reverses the order of two that were rounded to below zero, but
/// those are too close to call in any case.
#[derive(Clone, Copy)]
pub(super) struct Race<S: Simd> {
    best: i32x16<S>,
    second: i32x16<S>,
}

impl<S: Simd> Race<S> {
    #[inline(always)]
    pub(super) fn new(simd: S) -> Self {
        let far = f32x16::splat(simd, 1e37).bitcast();
        Self { best: far, second: far }
    }

    #[inline(always)]
    pub(super) fn enter(&mut self, square: f32x16<S>, label: i32x16<S>, rules: &Rules<S>) {
        let entry = square.bitcast::<i32x16<S>>() & !rules.label_bits | label;
        self.second = self.second.min(self.best.max(entry));
        self.best = self.best.min(entry);
    }

    #[inline(always)]
    pub(super) fn finish(
        self,
        simd: S,
        square: f32x16<S>,
        rules: &Rules<S>,
        labels: &mut Lanes<Label>,
        room: &mut Lanes,
    ) {
        let error = square.mul_add(rules.error_of_square, UNDERFLOW);
        let best_at_most = self.best.bitcast::<f32x16<S>>().mul_add(rules.over, error);
        let others_at_least = self.second.bitcast::<f32x16<S>>().mul_sub(rules.under, error);
        let gap = others_at_least - best_at_most;
        // √a - √b is at least (a - b) / 2√a. After an overflow or a missing value the gap is not above zero either.
        let four_squared_slacks = gap * others_at_least.approximate_recip() * gap;
        gap.simd_gt(0.0).select(four_squared_slacks, f32x16::splat(simd, 0.0)).store_array(room);
        let (low, high) = (self.best & rules.label_bits).split();
        low.narrow(high).bitcast::<u16x16<S>>().store_array(labels);
    }
}
