//! The JSON as GraphWalker and its editors write it, read in one pass that borrows from the text.

use std::borrow::Cow;
use std::fmt;

use fieldtest_core::text::suggest;
use serde::de::{Error as _, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;
use serde_json::value::RawValue;

use crate::data::Lines;
use crate::{Located, Result};

/// Text, or a number or boolean as it is spelt. Null and blank text are nothing.
type Scalar<'t> = Option<Cow<'t, str>>;

pub(super) struct File<'t> {
    pub(super) name: Scalar<'t>,
    pub(super) seed: u64,
    pub(super) models: Vec<Sheet<'t>>,
}

/// One model of a file, without its blocked elements.
pub(super) struct Sheet<'t> {
    pub(super) keys: Keys<'t>,
    pub(super) vertices: Vec<Keys<'t>>,
    pub(super) edges: Vec<Keys<'t>>,
    /// The ids of the elements left out.
    pub(super) blocked: Vec<Cow<'t, str>>,
}

/// The keys of a model, a vertex or an edge. Nearly any may be missing, null or empty.
#[derive(Default)]
pub(super) struct Keys<'t> {
    pub(super) id: Scalar<'t>,
    pub(super) name: Scalar<'t>,
    pub(super) actions: Vec<String>,
    pub(super) requirements: Vec<String>,
    pub(super) generator: Scalar<'t>,
    pub(super) start_element_id: Scalar<'t>,
    pub(super) predefined_path_edge_ids: Vec<String>,
    pub(super) shared_state: Scalar<'t>,
    pub(super) source_vertex_id: Scalar<'t>,
    pub(super) target_vertex_id: Scalar<'t>,
    pub(super) guard: Scalar<'t>,
    pub(super) weight: Scalar<'t>,
    pub(super) dependency: Scalar<'t>,
    /// Where in the file it begins.
    pub(super) offset: usize,
    first_key: Option<&'t str>,
    /// Unread, since it mostly holds coordinates.
    properties: &'t str,
    vertices: Option<Vec<Self>>,
    edges: Option<Vec<Self>>,
    /// A bit for each of [`KEYS`] that is there.
    present: u16,
    unknown: Vec<Cow<'t, str>>,
}

const MODEL: u8 = 1;
const VERTEX: u8 = 2;
const EDGE: u8 = 4;
const ANY: u8 = MODEL | VERTEX | EDGE;

/// Each key, and what may have it.
const KEYS: [(&str, u8); 16] = [
    ("id", ANY),
    ("name", ANY),
    ("sourceVertexId", EDGE),
    ("targetVertexId", EDGE),
    ("properties", ANY),
    ("weight", EDGE),
    ("dependency", EDGE),
    ("guard", EDGE),
    ("actions", ANY),
    ("requirements", ANY),
    ("sharedState", VERTEX),
    ("generator", MODEL),
    ("startElementId", MODEL),
    ("predefinedPathEdgeIds", MODEL),
    ("vertices", MODEL),
    ("edges", MODEL),
];

/// Keys of other tools that look like misspellings.
const FOREIGN_KEYS: [&str; 5] = ["description", "editor", "height", "position", "options"];

fn scalar<E: serde::de::Error>(raw: &RawValue) -> Result<Scalar<'_>, E> {
    let json = raw.get();
    let text: Cow<str> = match json.as_bytes() {
        b"null" => return Ok(None),
        [b'[' | b'{', ..] => return Err(E::custom(format_args!("expected text, not {json:.60}"))),
        [b'"', inside @ .., b'"'] if !inside.contains(&b'\\') => json[1..json.len() - 1].trim().into(),
        [b'"', ..] => serde_json::from_str::<String>(json).map_err(E::custom)?.trim().to_owned().into(),
        _ => json.into(),
    };
    Ok(Some(text).filter(|text| !text.is_empty()))
}

/// A list of texts, or one.
fn texts<E: serde::de::Error>(raw: &RawValue) -> Result<Vec<String>, E> {
    let is_list = raw.get().starts_with('[');
    let items = if is_list { serde_json::from_str(raw.get()).map_err(E::custom)? } else { vec![raw] };
    items.into_iter().filter_map(|item| scalar(item).transpose()).map(|text| text.map(String::from)).collect()
}

struct KeysVisitor;

impl<'t> Visitor<'t> for KeysVisitor {
    type Value = Keys<'t>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'t>>(self, mut map: A) -> Result<Keys<'t>, A::Error> {
        let mut keys = Keys::default();
        while let Some(raw) = map.next_key::<&RawValue>()? {
            keys.first_key.get_or_insert(raw.get());
            let key = scalar::<A::Error>(raw)?.unwrap_or_default();
            let Some(index) = KEYS.iter().position(|(known, _)| *known == key) else {
                keys.unknown.extend(Some(key).filter(|key| !FOREIGN_KEYS.contains(&&**key)));
                map.next_value::<IgnoredAny>()?;
                continue;
            };
            if keys.has(index) {
                return Err(A::Error::duplicate_field(KEYS[index].0));
            }
            keys.present |= 1 << index;
            keys.read(&key, &mut map)?;
        }
        Ok(keys)
    }
}

impl<'de: 't, 't> Deserialize<'de> for Keys<'t> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(KeysVisitor)
    }
}

impl<'t> Keys<'t> {
    fn has(&self, index: usize) -> bool {
        self.present & (1 << index) != 0
    }

    fn read<A: MapAccess<'t>>(&mut self, key: &str, map: &mut A) -> Result<(), A::Error> {
        match key {
            "id" => self.id = scalar(map.next_value()?)?,
            "name" => self.name = scalar(map.next_value()?)?,
            "sourceVertexId" => self.source_vertex_id = scalar(map.next_value()?)?,
            "targetVertexId" => self.target_vertex_id = scalar(map.next_value()?)?,
            "properties" => self.properties = map.next_value::<&RawValue>()?.get(),
            "weight" => self.weight = scalar(map.next_value()?)?,
            "dependency" => self.dependency = scalar(map.next_value()?)?,
            "guard" => self.guard = scalar(map.next_value()?)?,
            "actions" => self.actions = texts(map.next_value()?)?,
            "requirements" => self.requirements = texts(map.next_value()?)?,
            "sharedState" => self.shared_state = scalar(map.next_value()?)?,
            "generator" => self.generator = scalar(map.next_value()?)?,
            "startElementId" => self.start_element_id = scalar(map.next_value()?)?,
            "predefinedPathEdgeIds" => self.predefined_path_edge_ids = texts(map.next_value()?)?,
            "vertices" => self.vertices = map.next_value()?,
            _ => self.edges = map.next_value()?,
        }
        Ok(())
    }

    /// Its id, or else its name, or else what stands for both.
    pub(super) fn id_or(&self, position: fmt::Arguments<'_>) -> Cow<'t, str> {
        self.id.clone().or_else(|| self.name.clone()).unwrap_or_else(|| position.to_string().into())
    }

    /// One of its properties, or null.
    pub(super) fn property(&self, name: &str) -> Result<Json, String> {
        if !self.properties.contains(name) {
            return Ok(Json::Null);
        }
        let all = serde_json::from_str::<Json>(self.properties);
        let mut all = all.map_err(|error| format!("the properties cannot be read: {}", cause(&error)))?;
        Ok(all.get_mut(name).map(Json::take).unwrap_or_default())
    }

    fn is_blocked(&self) -> bool {
        let blocked = self.property("blocked").unwrap_or_default();
        blocked == true || blocked.as_str().is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }

    /// Editors add keys of their own, so a key is refused only if it looks like one that is missing.
    fn misspelling(&self, kind: u8) -> Option<String> {
        let keys = |wanted: bool| {
            let fits = move |&(index, (_, kinds)): &(usize, &(&str, u8))| {
                (kinds & kind != 0) == wanted && self.has(index) != wanted
            };
            KEYS.iter().enumerate().filter(fits).map(|(_, (key, _))| *key)
        };
        self.unknown.iter().map(|key| &**key).chain(keys(false).map(|key| -> &str { key })).find_map(|key| {
            let hint = suggest(key, keys(true));
            (!hint.is_empty() || key == "guard").then(|| format!("the key `{key}` is unknown here{hint}"))
        })
    }

    /// Finds its place in the file, which is `fallback` for an object with no keys, and checks it.
    fn settle(&mut self, kind: u8, text: &str, lines: &Lines, fallback: usize) -> Result<()> {
        self.offset = self.first_key.and_then(|key| text[..offset(text, key)].rfind('{')).unwrap_or(fallback);
        match self.misspelling(kind).or_else(|| self.property("blocked").err()) {
            Some(message) => Err(Located::at(lines.at(self.offset), message).into()),
            None => Ok(()),
        }
    }
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `models`")]
struct Top<'t> {
    #[serde(borrow)]
    name: Option<&'t RawValue>,
    #[serde(borrow)]
    seed: Option<&'t RawValue>,
    #[serde(borrow)]
    models: Vec<Keys<'t>>,
}

fn offset(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// A message without serde's own line and column.
fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).into()
}

pub(super) fn parse<'t>(text: &'t str, lines: &Lines) -> Result<File<'t>> {
    // Some of GraphWalker's own files begin with their licence.
    let mut json = text.trim_start();
    let comments = [("/*", "*/"), ("//", "\n")];
    while let Some((_, rest)) = comments.iter().find_map(|(open, close)| json.strip_prefix(open)?.split_once(close)) {
        json = rest.trim_start();
    }
    let start = offset(text, json);
    let refusal = |error: serde_json::Error| {
        let line = lines.at(start).line.unwrap_or(1) + error.line().saturating_sub(1);
        Located::at(lines.line(line), format_args!("this is not a GraphWalker model: {}", cause(&error)))
    };
    let top: Top = serde_json::from_str(json).map_err(refusal)?;
    let [name, seed] = [top.name, top.seed].map(|raw| raw.map_or(Ok(None), scalar).map_err(refusal));
    let seed = seed?.map(|seed| {
        let parsed = seed.parse().or_else(|_| seed.parse().map(i64::cast_unsigned));
        parsed.map_err(|_| Located::at(lines.at(start), format_args!("the seed `{seed}` is not a whole number")))
    });
    let models = top.models.into_iter().map(|keys| sheet(keys, text, lines)).collect::<Result<_>>()?;
    Ok(File { name: name?, seed: seed.transpose()?.unwrap_or(0), models })
}

fn sheet<'t>(mut keys: Keys<'t>, text: &str, lines: &Lines) -> Result<Sheet<'t>> {
    keys.settle(MODEL, text, lines, 0)?;
    let (mut vertices, mut edges) = (keys.vertices.take().unwrap_or_default(), keys.edges.take().unwrap_or_default());
    vertices.iter_mut().try_for_each(|vertex| vertex.settle(VERTEX, text, lines, keys.offset))?;
    edges.iter_mut().try_for_each(|edge| edge.settle(EDGE, text, lines, keys.offset))?;
    let mut blocked: Vec<_> = vertices.extract_if(.., |keys| keys.is_blocked()).filter_map(|keys| keys.id).collect();
    blocked.sort();
    let is_cut = |keys: &mut Keys<'t>| {
        let mut ends = keys.source_vertex_id.iter().chain(&keys.target_vertex_id);
        keys.is_blocked() || ends.any(|id| blocked.binary_search(id).is_ok())
    };
    let cut: Vec<_> = edges.extract_if(.., is_cut).filter_map(|keys| keys.id).collect();
    blocked.extend(cut);
    Ok(Sheet { keys, vertices, edges, blocked })
}
