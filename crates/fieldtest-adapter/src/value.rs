use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// What a signal holds. Integers never pass through a float, so all 64 bits stay exact.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, try_from = "Json")]
pub enum Value {
    /// A coil, a bit or a Boolean.
    Bool(bool),
    /// Any integer, signed or not.
    Int(i128),
    /// A float or a scaled integer.
    Float(f64),
    /// A string, or the name of a named value.
    Text(String),
    /// An array.
    Array(Vec<Value>),
    /// A structure's fields.
    Struct(BTreeMap<String, Value>),
}

impl Value {
    /// The number, which is rounded if it is an integer beyond 2^53.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Int(int) => Some(int as f64),
            Self::Float(float) => Some(float),
            _ => None,
        }
    }

    /// The number, if it is whole.
    pub fn as_i128(&self) -> Option<i128> {
        match *self {
            Self::Int(int) => Some(int),
            Self::Float(float) if float.fract() == 0.0 && float.abs() < i128::MAX as f64 => Some(float as i128),
            _ => None,
        }
    }

    /// The truth value.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(truth) = self { Some(*truth) } else { None }
    }

    /// The text.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// `self - other`, worked out in integers where both are whole.
    pub(crate) fn minus(&self, other: &Self) -> Option<f64> {
        match self.as_i128().zip(other.as_i128()).and_then(|(a, b)| a.checked_sub(b)) {
            Some(exact) => Some(exact as f64),
            None => Some(self.as_f64()? - other.as_f64()?),
        }
    }

    /// The order of two numbers.
    pub(crate) fn compare(&self, other: &Self) -> Option<Ordering> {
        self.minus(other)?.partial_cmp(&0.0)
    }

    /// Whether `test` holds for every value in this one that is not an array or a structure.
    pub(crate) fn all(&self, test: &impl Fn(&Self) -> bool) -> bool {
        match self {
            Self::Array(items) => items.iter().all(|item| item.all(test)),
            Self::Struct(fields) => fields.values().all(|field| field.all(test)),
            leaf => test(leaf),
        }
    }

    /// The value, unless there is a NaN or an infinity in it.
    pub(crate) fn finite(self) -> Result<Self, String> {
        match self.all(&|leaf| leaf.as_f64().is_none_or(f64::is_finite)) {
            true => Ok(self),
            false => Err(format!("{self} is not a finite number")),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(truth) => truth.fmt(f),
            Self::Int(int) => int.fmt(f),
            Self::Float(float) if *float == 0.0 || (1e-6..1e16).contains(&float.abs()) => float.fmt(f),
            Self::Float(float) => write!(f, "{float:e}"),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Array(items) => write!(f, "[{}]", join(items, ", ")),
            Self::Struct(fields) => {
                write!(f, "{{{}}}", join(fields.iter().map(|(name, value)| format!("{name:?}: {value}")), ", "))
            }
        }
    }
}

pub(crate) fn join(items: impl IntoIterator<Item = impl fmt::Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

impl TryFrom<Json> for Value {
    type Error = &'static str;

    fn try_from(json: Json) -> Result<Self, Self::Error> {
        const NO_VALUE: &str = "null, NaN and infinity are not values";
        Ok(match json {
            Json::Null => return Err(NO_VALUE),
            Json::Bool(truth) => Self::Bool(truth),
            Json::Number(n) => n.as_i128().map(Self::Int).or(n.as_f64().map(Self::Float)).ok_or(NO_VALUE)?,
            Json::String(text) => Self::Text(text),
            Json::Array(items) => Self::Array(items.into_iter().map(Self::try_from).collect::<Result<_, _>>()?),
            Json::Object(fields) => {
                let fields = fields.into_iter().map(|(name, field)| Self::try_from(field).map(|field| (name, field)));
                Self::Struct(fields.collect::<Result<_, _>>()?)
            }
        })
    }
}

/// Reads a value as it is typed on a command line: JSON, or else plain text.
impl FromStr for Value {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(serde_json::from_str(text).unwrap_or_else(|_| text.into()))
    }
}

macro_rules! value_from {
    ($variant:ident: $($source:ty),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
value_from!(Bool: bool);
value_from!(Int: i8, u8, i16, u16, i32, u32, i64, u64);
value_from!(Float: f64);
value_from!(Text: &str, String);

/// Widens by way of the shortest decimal, so that `0.1f32` is 0.1 and not 0.10000000149.
impl From<f32> for Value {
    fn from(single: f32) -> Self {
        let exact = f64::from(single);
        Self::Float(if exact.fract() == 0.0 && exact.abs() < 1e16 {
            exact
        } else {
            single.to_string().parse().unwrap_or(exact)
        })
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}
