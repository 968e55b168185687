//! A device family as its TOML file describes it.

use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer, StrDeserializer};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use std::collections::BTreeMap;
use std::marker::PhantomData;

use super::pattern::Pattern;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Family {
    pub(crate) name: String,
    /// A built-in family whose messages this one has too, on topics changed by `prefix` and `rename`.
    pub(super) like: Option<String>,
    pub(super) prefix: Option<String>,
    #[serde(default)]
    pub(super) rename: BTreeMap<String, String>,
    pub(crate) poll: Option<Request>,
    #[serde(default)]
    pub(super) messages: Vec<MessageKind>,
}

/// What makes a device report. The topic may hold `{device}` and `{firmware}`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    pub(crate) topic: String,
    #[cfg_attr(not(feature = "mqtt"), expect(dead_code))]
    pub(crate) payload: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct MessageKind {
    pub(super) topics: Many<Pattern>,
    pub(super) http: Many<Pattern>,
    pub(super) format: Format,
    pub(super) preamble: Option<String>,
    pub(super) under: Many<String>,
    pub(super) device: Many<String>,
    pub(super) firmware: Many<String>,
    pub(super) time: Many<String>,
    pub(super) presence: Option<Presence>,
    pub(super) metrics: BTreeMap<String, Many<Source>>,
    pub(super) others: bool,
    pub(super) partial: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Format {
    #[default]
    Json,
    Value,
    Ignore,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Presence {
    pub(super) path: Option<String>,
    pub(super) online: Many<String>,
    pub(super) offline: Many<String>,
}

/// Where a metric is found: a table, or just its `path`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub(super) struct Source {
    pub(super) path: String,
    pub(super) unit: Option<String>,
    pub(super) scale: Option<f64>,
    pub(super) above: Option<f64>,
}

/// One value or a list of them.
#[derive(Debug, Clone)]
pub(super) struct Many<T>(pub(super) Vec<T>);

impl<T> Default for Many<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

// An untagged enum would do for these two, but it would hide which key is misspelt.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMore<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrMore<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("text or a list")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
                Ok(vec![T::deserialize(StrDeserializer::new(text))?])
            }

            fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Vec<T>, M::Error> {
                Ok(vec![T::deserialize(MapAccessDeserializer::new(map))?])
            }

            fn visit_seq<S: SeqAccess<'de>>(self, list: S) -> Result<Vec<T>, S::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list))
            }
        }

        deserializer.deserialize_any(OneOrMore(PhantomData)).map(Self)
    }
}

impl<'de> Deserialize<'de> for Source {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct PathOrTable;

        impl<'de> Visitor<'de> for PathOrTable {
            type Value = Source;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a path, or a table with `path`")
            }

            fn visit_str<E: de::Error>(self, path: &str) -> Result<Source, E> {
                Ok(Source { path: path.to_owned(), ..Source::default() })
            }

            fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Source, M::Error> {
                Source::deserialize(MapAccessDeserializer::new(map))
            }
        }

        deserializer.deserialize_any(PathOrTable)
    }
}
