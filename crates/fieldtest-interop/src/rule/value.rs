//! The values that rules compare. They borrow from the message, and keep a JSON object's members in their order.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess};
use serde_json::Value as Json;

#[derive(Debug, Clone, Default)]
pub(crate) enum Value<'a> {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    /// A JSON string, which is never equal to a number.
    String(Cow<'a, str>),
    /// Text from a place with no types, such as a header or XML. It is read as whatever it is compared with.
    Text(Cow<'a, str>),
    List(Vec<Value<'a>>),
    Object(Vec<(Cow<'a, str>, Value<'a>)>),
}

/// A finite number, compared by its exact value.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let float = || text.parse().ok().filter(|float: &f64| float.is_finite()).map(Self::Float);
        let is_integer = text.trim_start_matches(['+', '-']).bytes().all(|byte| byte.is_ascii_digit());
        if is_integer { text.parse().ok().map(Self::Int) } else { float() }
    }

    pub(crate) fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.cmp(&b),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(&b).unwrap_or(Ordering::Equal),
            (Self::Int(a), Self::Float(b)) => {
                a.cmp(&(b as i128)).then(Self::Float(0.0).compare(Self::Float(b.fract())))
            }
            (Self::Float(_), Self::Int(_)) => other.compare(self).reverse(),
        }
    }

    pub(crate) fn is_whole(self) -> bool {
        !matches!(self, Self::Float(float) if float.fract() != 0.0)
    }
}

impl<'a> Value<'a> {
    pub(crate) fn untyped(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    pub(crate) fn from_json(text: &'a str) -> serde_json::Result<Self> {
        let mut deserializer = serde_json::Deserializer::from_str(text);
        let value = deserializer.deserialize_any(Visitor { members: 12 })?;
        deserializer.end().map(|()| value)
    }

    pub(crate) fn count(count: usize) -> Self {
        Self::Number(Number::Int(count as i128))
    }

    /// A protocol's field or a model's variable, whose text has no type.
    pub(crate) fn of_field(json: &'a Json) -> Self {
        json.as_str().map_or_else(|| Self::deserialize(json).unwrap_or_default(), Self::untyped)
    }

    pub(crate) fn into_owned(self) -> Value<'static> {
        let own = |text: Cow<'_, str>| Cow::Owned(text.into_owned());
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => Value::Bool(flag),
            Self::Number(number) => Value::Number(number),
            Self::String(text) => Value::String(own(text)),
            Self::Text(text) => Value::Text(own(text)),
            Self::List(items) => Value::List(items.into_iter().map(Self::into_owned).collect()),
            Self::Object(members) => {
                Value::Object(members.into_iter().map(|(k, v)| (own(k), v.into_owned())).collect())
            }
        }
    }

    pub(crate) fn to_json(&self) -> Json {
        match self {
            Self::Null => Json::Null,
            Self::Bool(flag) => (*flag).into(),
            Self::Number(Number::Int(int)) => {
                serde_json::Number::from_i128(*int).map_or((*int as f64).into(), Json::from)
            }
            Self::Number(Number::Float(float)) => (*float).into(),
            Self::String(text) | Self::Text(text) => text.as_ref().into(),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Object(members) => members.iter().map(|(key, value)| (key.to_string(), value.to_json())).collect(),
        }
    }

    /// Of repeated members the last counts, as in most JSON readers.
    pub(crate) fn member(&self, name: &str) -> Option<&Self> {
        let Self::Object(members) = self else { return None };
        members.iter().rfind(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        match self {
            Self::String(text) | Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Text as it is, and anything else as JSON.
    pub(crate) fn to_text(&self) -> Cow<'_, str> {
        self.as_text().map_or_else(|| self.to_string().into(), Cow::Borrowed)
    }

    /// The number that this is, or that untyped text spells.
    pub(crate) fn as_number(&self) -> Option<Number> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text) => Number::parse(text),
            _ => None,
        }
    }

    /// The same, reading JSON strings too.
    pub(crate) fn spelt_number(&self) -> Option<Number> {
        self.as_text().map_or_else(|| self.as_number(), Number::parse)
    }

    pub(crate) fn as_flag(&self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(*flag),
            Self::Text(text) => text.trim().parse().ok(),
            _ => None,
        }
    }

    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
            Self::Object(_) => "an object",
        }
    }
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        fn by_key<'v, 'a>(members: &'v [(Cow<'a, str>, Value<'a>)]) -> BTreeMap<&'v str, &'v Value<'a>> {
            members.iter().map(|(key, value)| (key.as_ref(), value)).collect()
        }
        match (self, other) {
            (Self::String(a) | Self::Text(a), Self::String(b) | Self::Text(b)) => a == b,
            (Self::Number(number), any) | (any, Self::Number(number)) => {
                any.as_number().is_some_and(|any| any.compare(*number).is_eq())
            }
            (Self::Bool(flag), any) | (any, Self::Bool(flag)) => any.as_flag() == Some(*flag),
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Object(a), Self::Object(b)) => by_key(a) == by_key(b),
            (a, b) => matches!((a, b), (Self::Null, Self::Null)),
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(Number::Int(int)) => int.fmt(f),
            other => other.to_json().fmt(f),
        }
    }
}

impl<'de> Deserialize<'de> for Value<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Visitor { members: 0 })
    }
}

#[derive(serde::Deserialize)]
#[serde(transparent)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

struct Visitor {
    /// How many members to make room for. Doing so for every object would multiply a body's size by hundreds.
    members: usize,
}

impl<'de> de::Visitor<'de> for Visitor {
    type Value = Value<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Self::Value, E> {
        Ok(Value::Bool(flag))
    }

    fn visit_i64<E>(self, int: i64) -> Result<Self::Value, E> {
        Ok(Value::Number(Number::Int(int.into())))
    }

    fn visit_u64<E>(self, int: u64) -> Result<Self::Value, E> {
        Ok(Value::Number(Number::Int(int.into())))
    }

    fn visit_f64<E>(self, float: f64) -> Result<Self::Value, E> {
        Ok(Value::Number(Number::Float(float)))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Value::String(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Value::String(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element()? {
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
        let mut members: Vec<(_, Value<'de>)> = Vec::with_capacity(self.members);
        while let Some((Key(key), value)) = access.next_entry()? {
            members.push((key, value));
        }
        // With serde_json's `arbitrary_precision`, which any crate in a build can turn on, a number comes as a map.
        if let [(key, digits)] = members.as_slice()
            && key == "$serde_json::private::Number"
            && let Some(number) = digits.spelt_number()
        {
            return Ok(Value::Number(number));
        }
        Ok(Value::Object(members))
    }
}
