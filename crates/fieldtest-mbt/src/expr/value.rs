//! What a variable holds, and the arithmetic on it.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::ast::{Binary, Unary};

/// Why an operation has no result.
type Refusal = &'static str;

const OVERFLOW: Refusal = "the result is too large";

/// Of text that is joined. A model that appends at each step has a copy in each state.
const LONGEST_TEXT: usize = 1 << 14;

/// A kind of value to compute with: [`Value`] as JavaScript does, or `i32` as UPPAAL does.
pub trait Scalar: Clone + PartialEq + fmt::Display + fmt::Debug {
    /// The value of a literal.
    fn literal(value: Value) -> Result<Self, Refusal>;
    /// A small whole number.
    fn whole(value: i32) -> Self;
    /// This value as a small whole number, if it is one.
    fn as_whole(&self) -> Option<i32>;
    /// Whether a guard with this value holds.
    fn is_true(&self) -> bool;
    /// What `&&` or `||` yields when this operand decides it.
    fn deciding(self) -> Self;
    /// Whether anything has been assigned yet.
    fn is_defined(&self) -> bool;
    /// Applies an operator.
    fn unary(self, operator: Unary) -> Result<Self, Refusal>;
    /// Applies an operator.
    fn binary(self, operator: Binary, right: Self) -> Result<Self, Refusal>;
}

/// Whether `order` satisfies `operator`, if that is a comparison.
#[inline]
fn compare(operator: Binary, order: Ordering) -> Option<bool> {
    Some(match operator {
        Binary::Less => order.is_lt(),
        Binary::AtMost => order.is_le(),
        Binary::Greater => order.is_gt(),
        Binary::AtLeast => order.is_ge(),
        Binary::Equal | Binary::Identical => order.is_eq(),
        Binary::Unequal => order.is_ne(),
        _ => return None,
    })
}

/// Arithmetic on whole numbers, in which a comparison gives 0 or 1.
#[inline]
fn whole_arithmetic(a: i64, operator: Binary, b: i64) -> Result<i64, Refusal> {
    let count = || u32::try_from(b).ok().filter(|count| *count < 63);
    match operator {
        Binary::Add => a.checked_add(b),
        Binary::Subtract => a.checked_sub(b),
        Binary::Multiply => a.checked_mul(b),
        Binary::Divide | Binary::Remainder if b == 0 => return Err("division by zero"),
        Binary::Divide => a.checked_div(b),
        Binary::Remainder => a.checked_rem(b),
        Binary::Power | Binary::ShiftLeft | Binary::ShiftRight if b < 0 => return Err("the right operand is negative"),
        Binary::Power => u32::try_from(b).ok().and_then(|power| a.checked_pow(power)),
        Binary::ShiftLeft => count().and_then(|count| a.checked_mul(1 << count)),
        Binary::ShiftRight => Some(a >> count().unwrap_or(63)),
        Binary::Min => Some(a.min(b)),
        Binary::Max => Some(a.max(b)),
        Binary::BitAnd => Some(a & b),
        Binary::BitOr => Some(a | b),
        Binary::BitXor => Some(a ^ b),
        _ => compare(operator, a.cmp(&b)).map(i64::from),
    }
    .ok_or(OVERFLOW)
}

impl Scalar for i32 {
    fn literal(value: Value) -> Result<Self, Refusal> {
        match value {
            Value::Boolean(truth) => Ok(truth.into()),
            Value::Integer(whole) => whole.try_into().map_err(|_| "this number does not fit 32 bits"),
            Value::Decimal(_) => Err("a decimal number (`double`) is not supported"),
            _ => Err("a `string` is not supported"),
        }
    }

    fn whole(value: i32) -> Self {
        value
    }

    fn as_whole(&self) -> Option<i32> {
        Some(*self)
    }

    fn is_true(&self) -> bool {
        *self != 0
    }

    fn deciding(self) -> Self {
        self.is_true().into()
    }

    fn is_defined(&self) -> bool {
        true
    }

    #[inline]
    fn unary(self, operator: Unary) -> Result<Self, Refusal> {
        match operator {
            Unary::Negate => self.checked_neg().ok_or(OVERFLOW),
            Unary::Not => Ok((self == 0).into()),
            Unary::Complement => Ok(!self),
            Unary::Abs => self.checked_abs().ok_or(OVERFLOW),
            Unary::Floor | Unary::Ceil | Unary::Round => Ok(self),
            Unary::Length => Err("a number has no length"),
        }
    }

    #[inline]
    fn binary(self, operator: Binary, right: Self) -> Result<Self, Refusal> {
        whole_arithmetic(self.into(), operator, right.into())?.try_into().map_err(|_| OVERFLOW)
    }
}

/// A value whose type is known only as the code runs.
///
/// As in JavaScript, `7 / 2` is `3.5` and `4.0` is `4`. Unlike there, a division by zero, text
/// in arithmetic and reading a variable that was never assigned are errors.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// Not assigned yet.
    #[default]
    Undefined,
    /// `null`
    Null,
    /// `true` or `false`
    Boolean(bool),
    /// A whole number.
    Integer(i64),
    /// A finite number with a fraction. Build it with `Value::from`, which keeps whole numbers whole.
    Decimal(f64),
    /// A string.
    Text(Arc<str>),
}

impl Value {
    /// The number, with `true` as 1.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Decimal(number) => Some(*number),
            _ => self.as_i64().map(|whole| whole as f64),
        }
    }

    /// The whole number, with `true` as 1.
    pub fn as_i64(&self) -> Option<i64> {
        match self {
            Self::Boolean(truth) => Some((*truth).into()),
            Self::Integer(whole) => Some(*whole),
            _ => None,
        }
    }

    /// The number, or the one that this text spells.
    fn comparable(&self) -> Option<f64> {
        match self {
            Self::Text(text) => text.trim().parse().ok(),
            _ => self.as_f64(),
        }
    }

    fn order(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Some(a.cmp(b)),
            (Self::Text(a), Self::Text(b)) => Some(a.cmp(b)),
            (Self::Null, Self::Null) => Some(Ordering::Equal),
            _ => self.comparable()?.partial_cmp(&other.comparable()?),
        }
    }

    fn number(&self) -> Result<f64, Refusal> {
        self.as_f64().ok_or("arithmetic needs numbers")
    }

    fn finite(number: f64) -> Result<Self, Refusal> {
        if number.is_finite() { Ok(number.into()) } else { Err("the result is not a finite number") }
    }
}

impl Scalar for Value {
    fn literal(value: Value) -> Result<Self, Refusal> {
        Ok(if let Self::Decimal(number) = value { number.into() } else { value })
    }

    fn whole(value: i32) -> Self {
        value.into()
    }

    fn as_whole(&self) -> Option<i32> {
        self.as_i64()?.try_into().ok()
    }

    fn is_true(&self) -> bool {
        match self {
            Self::Text(text) => !text.is_empty(),
            _ => self.as_f64().is_some_and(|number| number != 0.0),
        }
    }

    fn deciding(self) -> Self {
        self
    }

    fn is_defined(&self) -> bool {
        !matches!(self, Self::Undefined)
    }

    fn unary(self, operator: Unary) -> Result<Self, Refusal> {
        match (operator, &self) {
            (Unary::Not, _) => Ok((!self.is_true()).into()),
            (Unary::Length, Self::Text(text)) => Ok((text.encode_utf16().count() as i64).into()),
            (Unary::Length, _) => Err("only text has a length"),
            (Unary::Negate, _) => Self::Integer(0).binary(Binary::Subtract, self),
            (Unary::Complement, _) => self.binary(Binary::BitXor, Self::Integer(-1)),
            (Unary::Abs, _) => Self::finite(self.number()?.abs()),
            (Unary::Floor, _) => Self::finite(self.number()?.floor()),
            (Unary::Ceil, _) => Self::finite(self.number()?.ceil()),
            (Unary::Round, _) => Self::finite((self.number()? + 0.5).floor()),
        }
    }

    fn binary(self, operator: Binary, right: Self) -> Result<Self, Refusal> {
        if operator == Binary::Identical {
            return Ok((self == right).into());
        }
        if compare(operator, Ordering::Equal).is_some() {
            let truth = self.order(&right).and_then(|order| compare(operator, order));
            return Ok(truth.unwrap_or(operator == Binary::Unequal).into());
        }
        if operator == Binary::Add && (matches!(self, Self::Text(_)) || matches!(right, Self::Text(_))) {
            let joined = format!("{self}{right}");
            return if joined.len() > LONGEST_TEXT {
                Err("the joined text is over the limit of 16 KiB")
            } else {
                Ok(joined.as_str().into())
            };
        }
        if let (Some(a), Some(b)) = (self.as_i64(), right.as_i64())
            && !matches!(operator, Binary::Divide | Binary::Power)
        {
            return whole_arithmetic(a, operator, b).map(Self::Integer);
        }
        let (a, b) = (self.number()?, right.number()?);
        Self::finite(match operator {
            Binary::Add => a + b,
            Binary::Subtract => a - b,
            Binary::Multiply => a * b,
            Binary::Divide | Binary::Remainder if b == 0.0 => return Err("division by zero"),
            Binary::Divide => a / b,
            Binary::Remainder => a % b,
            Binary::Power => a.powf(b),
            Binary::Min => a.min(b),
            Binary::Max => a.max(b),
            _ => return whole_arithmetic(a as i64, operator, b as i64).map(Self::Integer),
        })
    }
}

// No operation yields NaN, so equality is reflexive.
impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Text(text) => text.hash(state),
            Self::Decimal(number) => (number + 0.0).to_bits().hash(state),
            _ => self.as_i64().unwrap_or(i64::MIN).hash(state),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undefined => f.write_str("undefined"),
            Self::Null => f.write_str("null"),
            Self::Boolean(truth) => truth.fmt(f),
            Self::Integer(whole) => whole.fmt(f),
            Self::Decimal(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Boolean(truth)
    }
}

impl From<i32> for Value {
    fn from(whole: i32) -> Self {
        Self::Integer(whole.into())
    }
}

impl From<i64> for Value {
    fn from(whole: i64) -> Self {
        Self::Integer(whole)
    }
}

impl From<f64> for Value {
    /// NaN and the infinities become [`Value::Undefined`].
    fn from(number: f64) -> Self {
        const EXACT: f64 = (1u64 << 53) as f64;
        match number {
            _ if !number.is_finite() => Self::Undefined,
            _ if number.fract() == 0.0 && number.abs() <= EXACT => Self::Integer(number as i64),
            _ => Self::Decimal(number),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Value> for serde_json::Value {
    fn from(value: Value) -> Self {
        match value {
            Value::Undefined | Value::Null => Self::Null,
            Value::Boolean(truth) => truth.into(),
            Value::Integer(whole) => whole.into(),
            Value::Decimal(number) => number.into(),
            Value::Text(text) => (*text).into(),
        }
    }
}
