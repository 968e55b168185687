use std::collections::BTreeMap;

use fieldtest_core::text::suggest;
use serde::{Deserialize, Serialize};

use crate::value::join;
use crate::{Error, Number, NumberType, Value};

/// The values that a signal can hold.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// Not known, so nothing is checked.
    Any,
    /// True or false. 1 and 0 are taken too.
    Bool,
    /// An integer or float, perhaps scaled.
    Number(Number),
    /// A string.
    Text {
        /// Its greatest length in UTF-8, if it has one.
        max_bytes: Option<usize>,
    },
    /// An instant, as RFC 3339 text. Every spelling of it is equal.
    #[cfg(any(feature = "mqtt", feature = "opcua"))]
    Time,
    /// A GUID, as text in either letter case.
    Guid,
    /// An integer or Boolean whose values have names.
    Named {
        /// The type on the device.
        stored: Box<Kind>,
        /// The number behind each name.
        names: BTreeMap<String, i128>,
        /// Whether numbers that have no name may be written.
        others: bool,
    },
    /// An array of one kind.
    Array(Box<Kind>),
    /// A structure.
    Struct {
        /// The kind of each field.
        fields: BTreeMap<String, Kind>,
        /// The fields that a write may leave out.
        optional: Vec<String>,
    },
    /// Something to call, with its arguments if they are known.
    Method(Option<Vec<Signal>>),
}

impl From<NumberType> for Kind {
    fn from(stored: NumberType) -> Self {
        Self::Number(stored.into())
    }
}

impl Kind {
    /// The value as the device holds it: names become numbers and scales are undone.
    pub(crate) fn store(&self, value: &Value) -> Result<Value, String> {
        match (self, value) {
            (Self::Any, _) | (Self::Bool, Value::Bool(_)) => Ok(value.clone()),
            (Self::Bool, Value::Int(bit @ (0 | 1))) => Ok(Value::Bool(*bit == 1)),
            (Self::Number(number), _) => number.store(value),
            (Self::Text { max_bytes: Some(max) }, Value::Text(text)) if text.len() > *max => {
                Err(format!("{value} does not fit: it is {} bytes long, and there is room for {max}", text.len()))
            }
            (Self::Text { max_bytes: Some(_) }, Value::Text(text)) if text.contains('\0') => {
                Err(format!("{value} does not fit: a NUL would end the string"))
            }
            (Self::Text { .. }, Value::Text(_)) => Ok(value.clone()),
            (Self::Guid, _) => self.comparable(value).map(|()| self.plain(value)),
            #[cfg(any(feature = "mqtt", feature = "opcua"))]
            (Self::Time, _) => self.comparable(value).map(|()| self.plain(value)),
            (Self::Named { stored, names, others }, _) => {
                let number = self.plain(value);
                match number.as_i128() {
                    Some(int) if *others || names.values().any(|named| *named == int) => stored.store(&number),
                    _ => Err(self.mismatch(value)),
                }
            }
            (Self::Array(kind), Value::Array(items)) => {
                items.iter().map(|item| kind.store(item)).collect::<Result<_, _>>().map(Value::Array)
            }
            (Self::Struct { fields: kinds, optional }, Value::Struct(fields)) => {
                if let Some(missing) = kinds.keys().find(|name| !fields.contains_key(*name) && !optional.contains(name))
                {
                    return Err(format!("a structure is written whole, but `{missing}` is missing"));
                }
                let store = |(name, field): (&String, &Value)| {
                    let stored = Self::field(kinds, name)?.store(field);
                    Ok((name.clone(), stored.map_err(|why| format!("field `{name}`: {why}"))?))
                };
                fields.iter().map(store).collect::<Result<_, _>>().map(Value::Struct)
            }
            _ => Err(self.mismatch(value)),
        }
    }

    /// The inverse of [`Kind::store`]. A number with no name stays a number.
    pub(crate) fn show(&self, stored: Value) -> Value {
        match (self, stored) {
            (Self::Number(number), stored) => number.show(stored),
            (Self::Named { names, .. }, stored) => {
                let number = self.plain(&stored).as_i128();
                names.iter().find(|(_, named)| Some(**named) == number).map_or(stored, |(name, _)| name.as_str().into())
            }
            #[cfg(any(feature = "mqtt", feature = "opcua"))]
            (Self::Time, stored) => self.plain(&stored),
            (_, stored) => self.map_parts(stored, Self::show),
        }
    }

    /// One spelling for each value, fit for comparing: a name is its number, and a Boolean's 1 is `true`.
    pub(crate) fn plain(&self, value: &Value) -> Value {
        match (self, value) {
            (Self::Named { names, .. }, Value::Text(name)) => names.get(name).map_or(value.clone(), |n| Value::Int(*n)),
            (Self::Named { stored, .. }, Value::Bool(truth)) if matches!(**stored, Self::Bool | Self::Any) => {
                Value::Int((*truth).into())
            }
            (Self::Bool, Value::Int(bit @ (0 | 1))) => Value::Bool(*bit == 1),
            (Self::Guid, Value::Text(text)) => text.trim_matches(['{', '}']).to_lowercase().into(),
            #[cfg(any(feature = "mqtt", feature = "opcua"))]
            (Self::Time, Value::Text(text)) => {
                text.parse::<jiff::Timestamp>().map_or(value.clone(), |time| time.to_string().into())
            }
            _ => self.map_parts(value.clone(), |kind, part| kind.plain(&part)),
        }
    }

    /// Refuses a value that no reading of this kind can be compared with.
    pub(crate) fn comparable(&self, value: &Value) -> Result<(), String> {
        match (self, self.plain(value)) {
            (Self::Any, _) | (Self::Bool, Value::Bool(_)) | (Self::Text { .. }, Value::Text(_)) => Ok(()),
            (Self::Number(_) | Self::Named { .. }, Value::Int(_) | Value::Float(_)) => Ok(()),
            (Self::Guid, Value::Text(text)) if is_guid(&text) => Ok(()),
            #[cfg(any(feature = "mqtt", feature = "opcua"))]
            (Self::Time, Value::Text(text)) if text.parse::<jiff::Timestamp>().is_ok() => Ok(()),
            (Self::Array(kind), Value::Array(items)) => items.iter().try_for_each(|item| kind.comparable(item)),
            (Self::Struct { fields: kinds, .. }, Value::Struct(fields)) => {
                fields.iter().try_for_each(|(name, field)| Self::field(kinds, name)?.comparable(field))
            }
            _ => Err(self.mismatch(value)),
        }
    }

    /// The kind of an array's items, or of a structure's field.
    pub(crate) fn part(&self, field: &str) -> &Self {
        match self {
            Self::Array(kind) => kind,
            Self::Struct { fields: kinds, .. } => kinds.get(field).unwrap_or(&Self::Any),
            _ => &Self::Any,
        }
    }

    fn map_parts(&self, value: Value, change: impl Fn(&Self, Value) -> Value) -> Value {
        match value {
            Value::Array(items) => Value::Array(items.into_iter().map(|item| change(self.part(""), item)).collect()),
            Value::Struct(fields) => {
                let change = |(name, field): (String, Value)| (name.clone(), change(self.part(&name), field));
                Value::Struct(fields.into_iter().map(change).collect())
            }
            leaf => leaf,
        }
    }

    fn field<'a>(kinds: &'a BTreeMap<String, Self>, name: &str) -> Result<&'a Self, String> {
        kinds.get(name).ok_or_else(|| format!("there is no field `{name}`{}", suggest(name, kinds.keys())))
    }

    fn mismatch(&self, value: &Value) -> String {
        let wanted = match self {
            Self::Bool => "true or false".to_owned(),
            Self::Number(_) => "a number".to_owned(),
            Self::Text { .. } => "a string".to_owned(),
            Self::Guid => "a GUID, of 32 hexadecimal digits in five groups".to_owned(),
            #[cfg(any(feature = "mqtt", feature = "opcua"))]
            Self::Time => "a time such as \"2026-05-01T12:00:00Z\"".to_owned(),
            Self::Named { names, .. } => {
                format!("one of {}", join(names.iter().map(|(k, n)| format!("{k:?} ({n})")), ", "))
            }
            Self::Array(_) => "an array".to_owned(),
            Self::Struct { .. } => "a structure".to_owned(),
            Self::Any | Self::Method(_) => "a call".to_owned(),
        };
        format!("{value} does not fit: it takes {wanted}")
    }
}

pub(crate) const NO_FIELD: &str = "`{}` names no field to compare";

/// A named value or method of a device, and the rules for writing it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Signal {
    /// The name that tests use.
    pub name: String,
    /// What it holds.
    pub kind: Kind,
    /// Whether tests may write it.
    pub writable: bool,
    /// The least and greatest number that may be written. Readings are not held to it.
    pub range: Option<(Value, Value)>,
    /// What a method gives back, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outputs: Option<Vec<Kind>>,
}

impl Signal {
    /// A signal that cannot be written.
    pub fn new(name: impl Into<String>, kind: impl Into<Kind>) -> Self {
        Self { name: name.into(), kind: kind.into(), writable: false, range: None, outputs: None }
    }

    /// Allows writes.
    #[must_use]
    pub fn writable(self) -> Self {
        Self { writable: true, ..self }
    }

    /// Limits writes to a range, ends included.
    #[must_use]
    pub fn range(self, least: impl Into<Value>, greatest: impl Into<Value>) -> Self {
        Self { range: Some((least.into(), greatest.into())), ..self }
    }

    /// Refuses to read a method.
    pub fn check_read(&self) -> Result<(), Error> {
        match self.kind {
            Kind::Method(_) => Err(self.refuse("it is a method: call it")),
            _ => Ok(()),
        }
    }

    /// Checks that `value` may be written, and returns it as the device holds it: unscaled, a name as its number.
    pub fn check_write(&self, value: &Value) -> Result<Value, Error> {
        self.check_read()?;
        if !self.writable {
            return Err(self.refuse("it is not writable; to allow it, set `writable = true` in the map"));
        }
        self.admit(value).map_err(|why| self.refuse(why))
    }

    /// Checks a call's arguments, and returns them as the device takes them.
    pub fn check_call(&self, arguments: &[Value]) -> Result<Vec<Value>, Error> {
        let Kind::Method(inputs) = &self.kind else { return Err(self.refuse("it is a signal, not a method")) };
        let Some(inputs) = inputs else { return Ok(arguments.to_vec()) };
        if inputs.len() != arguments.len() {
            let names = join(inputs.iter().map(|input| &input.name), ", ");
            let given = arguments.len();
            return Err(self.refuse(format_args!("it takes {} argument(s) ({names}), not {given}", inputs.len())));
        }
        let admit = |(input, argument): (&Self, &Value)| {
            input.admit(argument).map_err(|why| self.refuse(format_args!("argument `{}`: {why}", input.name)))
        };
        inputs.iter().zip(arguments).map(admit).collect()
    }

    /// The value that tests see for what the device holds. NaN and infinity are errors.
    pub fn reading(&self, stored: Value) -> Result<Value, Error> {
        self.kind.show(stored).finite().map_err(|why| Error::device(&self.name, why))
    }

    pub(crate) fn admit(&self, value: &Value) -> Result<Value, String> {
        let value = value.clone().finite()?;
        let Some((least, greatest)) = &self.range else { return self.kind.store(&value) };
        let within = |value: &Value| {
            let ordered = |a: &Value, b: &Value| a.compare(b).is_some_and(|order| order.is_le());
            self.kind.plain(value).all(&|leaf| ordered(least, leaf) && ordered(leaf, greatest))
        };
        self.kind.comparable(&value)?;
        if !within(&value) {
            return Err(format!("{value} is out of its range, {least} to {greatest}"));
        }
        let stored = self.kind.store(&value)?;
        // Rounding to a whole count can carry a value over the limit.
        match self.kind.show(stored.clone()) {
            rounded if stored.all(&|leaf| matches!(leaf, Value::Int(_))) && !within(&rounded) => {
                Err(format!("{value} would be stored as {rounded}, out of its range, {least} to {greatest}"))
            }
            _ => Ok(stored),
        }
    }

    /// Refuses outputs that the method could never give.
    pub(crate) fn check_returns(&self, expected: &[Value]) -> Result<(), Error> {
        let Some(outputs) = &self.outputs else { return Ok(()) };
        if outputs.len() != expected.len() {
            return Err(self.refuse(format_args!("it returns {} value(s), not {}", outputs.len(), expected.len())));
        }
        let fits = |(kind, value): (&Kind, &Value)| match value {
            Value::Struct(fields) if fields.is_empty() => Err(NO_FIELD.to_owned()),
            // A server may leave open whether an output is one value or several.
            Value::Array(items) if !matches!(kind, Kind::Array(_)) => {
                items.iter().try_for_each(|item| kind.comparable(item))
            }
            _ => kind.comparable(value),
        };
        outputs.iter().zip(expected).try_for_each(fits).map_err(|why| self.refuse(format_args!("in `returns`, {why}")))
    }

    fn refuse(&self, reason: impl std::fmt::Display) -> Error {
        Error::refused(&self.name, reason)
    }
}

fn is_guid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}
