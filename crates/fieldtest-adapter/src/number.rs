use serde::{Deserialize, Serialize};

use crate::Value;

/// Past this, an `f64` no longer holds every integer.
const EXACT_IN_F64: f64 = (1u64 << 53) as f64;

/// How a device stores a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "each variant is the Rust type of its name")]
pub enum NumberType {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl NumberType {
    #[cfg(feature = "modbus")]
    pub(crate) const ALL: [Self; 10] =
        [Self::I8, Self::U8, Self::I16, Self::U16, Self::I32, Self::U32, Self::I64, Self::U64, Self::F32, Self::F64];

    /// The least and greatest value of an integer type.
    pub(crate) fn limits(self) -> Option<(i128, i128)> {
        let signed = |bits: u32| Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1));
        match self {
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => signed(self.bits()),
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Some((0, (1 << self.bits()) - 1)),
            Self::F32 | Self::F64 => None,
        }
    }

    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::I8 | Self::U8 => 8,
            Self::I16 | Self::U16 => 16,
            Self::I32 | Self::U32 | Self::F32 => 32,
            Self::I64 | Self::U64 | Self::F64 => 64,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64"][self as usize]
    }
}

/// A number that tests see as `stored * scale + offset`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Number {
    /// The type on the device.
    pub stored: NumberType,
    /// What one count is worth.
    pub scale: f64,
    /// The value of a stored zero.
    pub offset: f64,
}

impl From<NumberType> for Number {
    fn from(stored: NumberType) -> Self {
        Self { stored, scale: 1.0, offset: 0.0 }
    }
}

impl Number {
    pub(crate) fn is_scaled(&self) -> bool {
        self.scale != 1.0 || self.offset != 0.0
    }

    /// The number to put on the device. A scaled value is rounded to the nearest count; nothing else is rounded.
    pub(crate) fn store(&self, value: &Value) -> Result<Value, String> {
        let float = value.as_f64().ok_or_else(|| format!("{value} is not a number"))?;
        let unscaled = (float - self.offset) / self.scale;
        let misfit = |why: &str| format!("{value} does not fit its type, {}{why}", self.stored.name());
        let Some((least, greatest)) = self.stored.limits() else {
            let stored = if self.stored == NumberType::F32 { f64::from(unscaled as f32) } else { unscaled };
            return match value {
                _ if !stored.is_finite() || stored == 0.0 && unscaled != 0.0 => Err(misfit("")),
                Value::Int(int) if !self.is_scaled() && stored as i128 != *int => Err(misfit(", exactly")),
                _ => Ok(Value::Float(stored)),
            };
        };
        let count = match (value, self.decimal()) {
            (Value::Int(int), Some(decimal)) => decimal.nearest_count(*int),
            _ if !self.is_scaled() && float.fract() != 0.0 => return Err(misfit(", which holds whole numbers")),
            _ if unscaled.abs() < EXACT_IN_F64 => Some(unscaled.round() as i128),
            _ if self.stored.bits() < 64 => None,
            _ => return Err(misfit(": a number this large must be written as an integer, with no point or exponent")),
        };
        count.filter(|count| (least..=greatest).contains(count)).map(Value::Int).ok_or_else(|| {
            let [from, to] = [least, greatest].map(|limit| self.show(Value::Int(limit)));
            misfit(&format!(", which holds {from} to {to}"))
        })
    }

    /// The value of a stored number.
    pub(crate) fn show(&self, stored: Value) -> Value {
        if !self.is_scaled() {
            return stored;
        }
        let exact = match stored {
            Value::Int(count) => self.decimal().and_then(|decimal| decimal.value_of(count)),
            Value::Float(raw) => self.decimal().and_then(|decimal| decimal.value_of_float(raw)),
            _ => None,
        };
        exact.or(stored.as_f64().map(|raw| Value::Float(raw * self.scale + self.offset))).unwrap_or(stored)
    }

    /// How far from `value` a reading of it may be, just for having been stored.
    pub(crate) fn resolution(&self, value: f64) -> f64 {
        match self.stored {
            NumberType::F32 => (value - self.offset).abs() * f64::from(f32::EPSILON),
            _ if !self.is_scaled() => 0.0,
            NumberType::F64 => (value.abs() + self.offset.abs()) * 4.0 * f64::EPSILON,
            _ => self.scale.abs() / 2.0,
        }
    }

    fn decimal(&self) -> Option<Decimal> {
        (0..=9).map(|places| 10_i128.pow(places)).find_map(|denominator| {
            let numerator = |x: f64| {
                let whole = (x * denominator as f64).round();
                (whole.abs() < EXACT_IN_F64 && whole / denominator as f64 == x).then_some(whole as i128)
            };
            Some(Decimal { scale: numerator(self.scale)?, offset: numerator(self.offset)?, denominator })
        })
    }
}

/// A scale and offset as the decimal fractions that the user typed, so that 364 counts of 0.1 are 36.4.
struct Decimal {
    scale: i128,
    offset: i128,
    denominator: i128,
}

impl Decimal {
    fn value_of(&self, count: i128) -> Option<Value> {
        let numerator = count.checked_mul(self.scale)?.checked_add(self.offset)?;
        let is_huge = (numerator as f64).abs() >= EXACT_IN_F64;
        let whole = numerator / self.denominator;
        let is_whole = self.denominator == 1 || is_huge && numerator % self.denominator == 0;
        Some(match is_whole && (i64::MIN.into()..=u64::MAX.into()).contains(&whole) {
            true => Value::Int(whole),
            false => Value::Float(numerator as f64 / self.denominator as f64),
        })
    }

    /// Dividing last makes 0.3 of 3 times 0.1.
    fn value_of_float(&self, raw: f64) -> Option<Value> {
        let value = (raw * self.scale as f64 + self.offset as f64) / self.denominator as f64;
        value.is_finite().then_some(Value::Float(value))
    }

    fn nearest_count(&self, value: i128) -> Option<i128> {
        let numerator = value.checked_mul(self.denominator)?.checked_sub(self.offset)?;
        numerator.checked_add(numerator.signum() * (self.scale.abs() / 2))?.checked_div(self.scale)
    }
}
