//! The JSON as GraphWalker and its editors write it.

use std::collections::BTreeMap;

use fieldtest_core::text::suggest;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;
use serde_json::value::RawValue;

use crate::data::Lines;
use crate::{Located, Location, Result};

pub(super) struct File {
    pub(super) name: Option<String>,
    pub(super) seed: u64,
    pub(super) models: Vec<Sheet>,
}

/// One model of a file, without its blocked elements.
pub(super) struct Sheet {
    pub(super) keys: Keys,
    pub(super) vertices: Vec<Keys>,
    pub(super) edges: Vec<Keys>,
    /// The ids of the elements left out.
    pub(super) blocked: Vec<String>,
}

/// The keys of a model, a vertex or an edge. Nearly any may be missing, null or empty.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
pub(super) struct Keys {
    #[serde(deserialize_with = "scalar")]
    pub(super) id: Option<String>,
    #[serde(deserialize_with = "scalar")]
    pub(super) name: Option<String>,
    #[serde(deserialize_with = "texts")]
    pub(super) actions: Vec<String>,
    #[serde(deserialize_with = "texts")]
    pub(super) requirements: Vec<String>,
    /// An object, or an empty list.
    pub(super) properties: Json,
    #[serde(deserialize_with = "scalar")]
    pub(super) generator: Option<String>,
    #[serde(deserialize_with = "scalar")]
    pub(super) start_element_id: Option<String>,
    #[serde(deserialize_with = "texts")]
    pub(super) predefined_path_edge_ids: Vec<String>,
    #[serde(deserialize_with = "scalar")]
    pub(super) shared_state: Option<String>,
    #[serde(deserialize_with = "scalar")]
    pub(super) source_vertex_id: Option<String>,
    #[serde(deserialize_with = "scalar")]
    pub(super) target_vertex_id: Option<String>,
    #[serde(deserialize_with = "scalar")]
    pub(super) guard: Option<String>,
    #[serde(deserialize_with = "scalar")]
    pub(super) weight: Option<String>,
    #[serde(deserialize_with = "scalar")]
    pub(super) dependency: Option<String>,
    #[serde(skip)]
    pub(super) location: Location,
}

const COMMON_KEYS: [&str; 5] = ["id", "name", "actions", "requirements", "properties"];
const MODEL_KEYS: [&str; 5] = ["generator", "startElementId", "predefinedPathEdgeIds", "vertices", "edges"];
const VERTEX_KEYS: [&str; 1] = ["sharedState"];
const EDGE_KEYS: [&str; 5] = ["sourceVertexId", "targetVertexId", "guard", "weight", "dependency"];

/// Keys of other tools that look like misspellings.
const FOREIGN_KEYS: [&str; 5] = ["description", "editor", "height", "position", "options"];

fn text_of<E: serde::de::Error>(json: Json) -> Result<Option<String>, E> {
    let text = match json {
        Json::Null => return Ok(None),
        Json::String(text) => text,
        Json::Array(_) | Json::Object(_) => return Err(E::custom(format_args!("expected text, not {json}"))),
        _ => json.to_string(),
    };
    Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
}

fn scalar<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    text_of(Json::deserialize(deserializer)?)
}

fn texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match Json::deserialize(deserializer)? {
        Json::Array(items) => items.into_iter().filter_map(|item| text_of(item).transpose()).collect(),
        one => Ok(text_of::<D::Error>(one)?.into_iter().collect()),
    }
}

impl Keys {
    fn is_blocked(&self) -> bool {
        let blocked = &self.properties["blocked"];
        blocked == true || blocked.as_str().is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `models`")]
struct Top<'a> {
    #[serde(default, deserialize_with = "scalar")]
    name: Option<String>,
    #[serde(default, deserialize_with = "scalar")]
    seed: Option<String>,
    #[serde(borrow)]
    models: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Elements<'a> {
    #[serde(borrow)]
    vertices: Option<Vec<&'a RawValue>>,
    #[serde(borrow)]
    edges: Option<Vec<&'a RawValue>>,
}

/// Finds the line of each part, which borrows from the file's text.
struct Reader<'a> {
    text: &'a str,
    lines: Lines,
}

pub(super) fn parse(text: &str, path: Option<&std::path::Path>) -> Result<File> {
    let reader = Reader { text, lines: Lines::new(text, path) };
    // Some of GraphWalker's own files begin with their licence.
    let mut json = text.trim_start();
    while let Some((_, rest)) = json.strip_prefix("/*").and_then(|comment| comment.split_once("*/")) {
        json = rest.trim_start();
    }
    let top: Top = reader.part(json)?;
    let seed = top.seed.map(|seed| {
        let parsed = seed.parse().or_else(|_| seed.parse().map(i64::cast_unsigned));
        parsed.map_err(|_| Located::at(reader.location(json), format_args!("the seed `{seed}` is not a whole number")))
    });
    let models = top.models.iter().map(|model| reader.sheet(model.get())).collect::<Result<_>>()?;
    Ok(File { name: top.name, seed: seed.transpose()?.unwrap_or(0), models })
}

impl<'a> Reader<'a> {
    fn location(&self, part: &str) -> Location {
        self.lines.at(part.as_ptr().addr() - self.text.as_ptr().addr())
    }

    fn part<T: Deserialize<'a>>(&self, part: &'a str) -> Result<T> {
        serde_json::from_str(part).map_err(|error| {
            let line = self.location(part).line.unwrap_or(1) + error.line().saturating_sub(1);
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            Located::at(self.lines.line(line), format_args!("this is not a GraphWalker model: {cause}")).into()
        })
    }

    /// Editors add keys of their own, so an unknown key is refused only if it looks like one that is missing.
    fn keys(&self, part: &'a str, own: &[&str]) -> Result<Keys> {
        let keys = Keys { location: self.location(part), ..self.part(part)? };
        let present: BTreeMap<String, IgnoredAny> = self.part(part)?;
        let known = || COMMON_KEYS.iter().chain(own);
        for key in present.keys().filter(|key| !known().chain(&FOREIGN_KEYS).any(|known| known == key)) {
            let hint = suggest(key, known().filter(|known| !present.contains_key(**known)));
            if !hint.is_empty() || key == "guard" {
                return Err(Located::at(keys.location, format_args!("the key `{key}` is unknown here{hint}")).into());
            }
        }
        Ok(keys)
    }

    fn sheet(&self, part: &'a str) -> Result<Sheet> {
        let (keys, elements): (_, Elements) = (self.keys(part, &MODEL_KEYS)?, self.part(part)?);
        let all = |parts: Option<Vec<&'a RawValue>>, own: &[&str]| {
            parts.into_iter().flatten().map(|part| self.keys(part.get(), own)).collect::<Result<Vec<_>>>()
        };
        let (mut vertices, mut edges) = (all(elements.vertices, &VERTEX_KEYS)?, all(elements.edges, &EDGE_KEYS)?);
        let mut blocked: Vec<String> =
            vertices.extract_if(.., |keys| keys.is_blocked()).filter_map(|keys| keys.id).collect();
        blocked.sort();
        let is_cut = |keys: &mut Keys| {
            let mut ends = keys.source_vertex_id.iter().chain(&keys.target_vertex_id);
            keys.is_blocked() || ends.any(|id| blocked.binary_search(id).is_ok())
        };
        let cut: Vec<String> = edges.extract_if(.., is_cut).filter_map(|keys| keys.id).collect();
        blocked.extend(cut);
        Ok(Sheet { keys, vertices, edges, blocked })
    }
}
