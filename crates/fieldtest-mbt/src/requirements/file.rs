//! The TOML of requirements, and its merging into a net.

use std::collections::BTreeMap;
use std::path::Path;

use fieldtest_core::text::suggest;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value as Json;
use toml::Spanned;

use crate::data::Lines;
use crate::expr::Value;
use crate::petri::{Net, Transition};
use crate::space::IndexSet;
use crate::{Located, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: Option<Spanned<u32>>,
    name: Option<String>,
    start: Spanned<Several>,
    #[serde(default)]
    variables: BTreeMap<String, Spanned<toml::Value>>,
    #[serde(default)]
    reset: Vec<Json>,
    #[serde(default)]
    teardown: Vec<Json>,
    #[serde(rename = "requirement", alias = "requirements")]
    requirements: Vec<Requirement>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Requirement {
    id: Spanned<String>,
    /// The requirement in words, which is for people only.
    #[serde(rename = "text")]
    _text: Option<String>,
    #[serde(default)]
    from: Several,
    to: Option<Several>,
    #[serde(default, rename = "while")]
    during: Several,
    #[serde(default)]
    when: Several,
    #[serde(default)]
    set: Several,
    steps: Vec<Json>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text, or a list of texts")]
enum Several {
    One(String),
    List(Vec<String>),
}

impl Default for Several {
    fn default() -> Self {
        Self::List(Vec::new())
    }
}

impl Several {
    /// Each text, trimmed.
    fn iter(&self) -> impl Iterator<Item = &str> {
        let texts = match self {
            Self::One(text) => std::slice::from_ref(text),
            Self::List(texts) => texts,
        };
        texts.iter().map(|text| text.trim())
    }
}

/// The conditions by their names in lower case, each as it was first spelt.
#[derive(Default)]
struct Conditions<'f>(IndexMap<String, &'f str>);

impl<'f> Conditions<'f> {
    fn named(&mut self, names: &'f Several) -> IndexSet<&'f str> {
        names.iter().map(|name| *self.0.entry(name.to_lowercase()).or_insert(name)).collect()
    }
}

pub(super) fn merge(text: &str, path: Option<&Path>) -> Result<Net> {
    let lines = Lines::new(text, path);
    let error = |offset: usize, message: &str| Located::at(lines.at(offset), message).into();
    let file: File = toml::from_str(text)
        .map_err(|cause| -> crate::Error { error(cause.span().map_or(0, |span| span.start), cause.message()) })?;
    if let Some(version) = file.version.filter(|version| *version.get_ref() != 1) {
        return Err(error(version.span().start, "only version 1 of the requirements format is known"));
    }
    let stem = path.and_then(Path::file_stem).map(|stem| stem.to_string_lossy().into_owned());
    let mut builder = Net::builder(file.name.or(stem).unwrap_or_else(|| "the model".into()));
    builder.location = lines.at(file.start.span().start);
    for (name, initial) in file.variables {
        let initial: Value = match initial.get_ref() {
            toml::Value::Boolean(truth) => (*truth).into(),
            toml::Value::Integer(whole) => (*whole).into(),
            toml::Value::Float(number) => (*number).into(),
            toml::Value::String(text) => text.as_str().into(),
            _ => {
                let message = format!(
                    "the variable `{name}` must be a number, a boolean or text; other keys go above `[variables]`"
                );
                return Err(error(initial.span().start, &message));
            }
        };
        builder = builder.variable(name, initial);
    }

    let mut conditions = Conditions::default();
    let (started, mut ids) = (conditions.named(file.start.get_ref()).len(), IndexSet::default());
    let mut needed = IndexSet::default();
    for requirement in &file.requirements {
        let (id, offset) = (requirement.id.get_ref().trim(), requirement.id.span().start);
        if id.is_empty() || !ids.insert(id) {
            return Err(error(offset, &format!("each requirement needs an id of its own, and `{id}` is not one")));
        }
        if requirement.steps.is_empty() {
            return Err(error(offset, &format!("`{id}` has no steps, so it would test nothing")));
        }
        builder = builder.transition(requirement.transition(id, &mut conditions).at(lines.at(offset)));
        needed.extend([&requirement.from, &requirement.during].into_iter().flat_map(|each| conditions.named(each)));
    }
    let names = || conditions.0.values().copied();
    let is_conditional = |each: &Requirement| each.from.iter().chain(each.during.iter()).next().is_some();
    if let Some(stray) = names().take(started).next()
        && names().take(started).all(|name| !needed.contains(name))
        && file.requirements.iter().all(is_conditional)
    {
        let message = format!("no requirement applies at the start, in `{stray}`{}", suggest(stray, &needed));
        return Err(error(file.start.span().start, &message));
    }
    builder = names().enumerate().fold(builder, |builder, (index, name)| builder.place(name, (index < started).into()));
    builder = file.reset.into_iter().fold(builder, |builder, step| builder.reset(step));
    file.teardown.into_iter().fold(builder, |builder, step| builder.teardown(step)).build()
}

impl Requirement {
    fn transition<'f>(&'f self, id: &str, conditions: &mut Conditions<'f>) -> Transition {
        let to = self.to.as_ref().unwrap_or(&self.from);
        let [from, during, to] = [&self.from, &self.during, to].map(|names| conditions.named(names));
        let mut transition = Transition::new(id).requirement(id);
        transition = from.union(&during).fold(transition, |transition, name| transition.takes(*name, 1));
        transition = to.union(&during).fold(transition, |transition, name| transition.gives(*name, 1));
        transition = self.when.iter().fold(transition, Transition::guard);
        transition = self.set.iter().fold(transition, Transition::update);
        self.steps.iter().cloned().fold(transition, |transition, mut step| {
            // A case tests several requirements, so each step says which one it would break.
            if let Json::Object(keys) = &mut step {
                keys.entry("requirements").or_insert_with(|| [id].as_slice().into());
            }
            transition.step(step)
        })
    }
}
