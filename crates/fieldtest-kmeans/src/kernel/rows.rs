use std::any::Any;
use std::ops::Range;

use fearless_simd::prelude::*;
#[cfg(target_arch = "x86_64")]
use fearless_simd::{f32x4, f32x8, f64x4};
use fearless_simd::{f32x16, f64x8};
use linfa::Float;
use ndarray::{Array2, ArrayView2, Axis};

use super::Lanes;
use crate::KMeansError;

/// Squares of larger values could overflow when they are weighted and summed.
pub(super) const LARGEST_VALUE: f64 = 1e125;

/// The user's rows, in any layout.
#[derive(Clone, Copy)]
pub(crate) enum Rows<'a> {
    F32(ArrayView2<'a, f32>),
    F64(ArrayView2<'a, f64>),
}

/// f32 or f64.
pub(super) trait Value: Float + Into<f64> + bytemuck::Pod {
    /// The value back in this type, from which it was widened.
    fn narrow(value: f64) -> Self;
    /// `values - origin`, rounded to f32.
    fn offsets<S: Simd>(simd: S, values: Lanes<Self>, origin: Lanes<Self>) -> f32x16<S>;
    /// The same for four columns of two rows.
    #[cfg(target_arch = "x86_64")]
    fn pair_offsets<S: Simd>(simd: S, rows: [[Self; 4]; 2], origin: [Self; 4]) -> f32x8<S>;
}

impl Value for f32 {
    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn offsets<S: Simd>(simd: S, values: Lanes, origin: Lanes) -> f32x16<S> {
        f32x16::load_array(simd, values) - f32x16::load_array(simd, origin)
    }

    #[inline(always)]
    #[cfg(target_arch = "x86_64")]
    fn pair_offsets<S: Simd>(simd: S, [first, second]: [[f32; 4]; 2], origin: [f32; 4]) -> f32x8<S> {
        let origin = f32x4::load_array(simd, origin);
        f32x4::load_array(simd, first).combine(f32x4::load_array(simd, second)) - origin.combine(origin)
    }
}

impl Value for f64 {
    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn offsets<S: Simd>(simd: S, values: Lanes<f64>, origin: Lanes<f64>) -> f32x16<S> {
        let low = f64x8::from_slice(simd, &values[..8]) - f64x8::from_slice(simd, &origin[..8]);
        low.narrow(f64x8::from_slice(simd, &values[8..]) - f64x8::from_slice(simd, &origin[8..]))
    }

    #[inline(always)]
    #[cfg(target_arch = "x86_64")]
    fn pair_offsets<S: Simd>(simd: S, [first, second]: [[f64; 4]; 2], origin: [f64; 4]) -> f32x8<S> {
        let origin = f64x4::load_array(simd, origin);
        (f64x4::load_array(simd, first) - origin).narrow(f64x4::load_array(simd, second) - origin)
    }
}

type Wrap<F> = for<'a> fn(ArrayView2<'a, F>) -> Rows<'a>;

impl<'a> Rows<'a> {
    /// Finds out which type `F` is. A view borrows, so cannot be downcast, but a function that takes one can.
    pub(crate) fn new<F: Float>(view: ArrayView2<'a, F>) -> Self {
        let (single, double): (Wrap<f32>, Wrap<f64>) = (|view| Rows::F32(view), |view| Rows::F64(view));
        let wrap = (&single as &dyn Any).downcast_ref::<Wrap<F>>().or((&double as &dyn Any).downcast_ref());
        wrap.expect("linfa's floats are f32 and f64")(view)
    }

    pub(super) fn count(&self) -> usize {
        either!(self, view => view.nrows())
    }

    pub(super) fn columns(&self) -> usize {
        either!(self, view => view.ncols())
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Rows<'_> {
        match self {
            Self::F32(view) => Rows::F32(view.slice_axis(Axis(0), rows.into())),
            Self::F64(view) => Rows::F64(view.slice_axis(Axis(0), rows.into())),
        }
    }

    pub(super) fn at(&self, row: usize, column: usize) -> f64 {
        either!(self, view => widen(view[[row, column]]))
    }

    pub(super) fn select(&self, rows: &[usize]) -> Array2<f64> {
        Array2::from_shape_fn((rows.len(), self.columns()), |(index, column)| self.at(rows[index], column))
    }

    pub(super) fn to_f64(self) -> Array2<f64> {
        Array2::from_shape_fn((self.count(), self.columns()), |(row, column)| self.at(row, column))
    }

    /// A value as it will be once it is handed back in the rows' own type.
    pub(super) fn round(&self, value: f64) -> f64 {
        match self {
            Self::F32(_) => f64::from(value as f32),
            Self::F64(_) => value,
        }
    }

    /// Names the first value that cannot be used. This is slow, so the data is first checked in tiles.
    pub(super) fn validate(&self, what: &'static str) -> Result<(), KMeansError> {
        if self.columns() == 0 {
            return Err(KMeansError::NoColumns);
        }
        for (row, column) in ndarray::indices((self.count(), self.columns())) {
            let value = self.at(row, column);
            if value.is_nan() || value.abs() > LARGEST_VALUE {
                return Err(KMeansError::BadValue { what, row, column, value });
            }
        }
        Ok(())
    }
}

#[inline(always)]
pub(super) fn widen(value: impl Value) -> f64 {
    value.into()
}
