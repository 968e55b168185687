//! The guards, updates and step templates that nets and GraphWalker graphs share.

use std::sync::Arc;

use fieldtest_core::text::number;
use rustc_hash::FxHashSet;
use serde_json::Value as Json;

use crate::expr::{self, Code, Scope, Value};
use crate::{Error, Located, Location, Result};

/// The values of a model's variables. States share them until an update changes one.
pub(crate) type Values = Arc<[Value]>;

/// The element of a model that a piece of code belongs to.
#[derive(Debug, Clone)]
pub(crate) struct Owner {
    pub(crate) name: String,
    pub(crate) location: Location,
}

impl Owner {
    pub(crate) fn error(&self, message: impl std::fmt::Display) -> Error {
        Located::at(self.location.clone(), message).into()
    }
}

/// Compiled code that can say whose it is when it goes wrong.
#[derive(Debug, Clone)]
pub(crate) struct Logic {
    code: Code,
    /// Such as "the guard `x > 1` of `open`".
    owner: Owner,
}

impl Logic {
    pub(crate) fn guard(scope: &mut Scope, text: &str, owner: &Owner) -> Result<Self> {
        Self::new("guard", text, owner, scope.expression(text))
    }

    pub(crate) fn update(scope: &mut Scope, text: &str, owner: &Owner) -> Result<Self> {
        Self::new("update", text, owner, scope.statements(text))
    }

    fn new(role: &str, text: &str, owner: &Owner, code: Result<Code, expr::Error>) -> Result<Self> {
        let name = format!("the {role} `{}` of `{}`", text.trim(), owner.name);
        let code = code.map_err(|cause| owner.error(format_args!("{name} cannot be read: {cause}")))?;
        Ok(Self { code, owner: Owner { name, location: owner.location.clone() } })
    }

    pub(crate) fn holds(&self, values: &[Value]) -> Result<bool> {
        self.code.holds(values).map_err(|cause| self.failure(&cause))
    }

    #[cold]
    fn failure(&self, cause: &expr::Error) -> Error {
        self.owner.error(format_args!("{} fails: {cause}", self.owner.name))
    }
}

/// The values after some updates.
pub(crate) fn updated<'a>(values: &Values, updates: impl IntoIterator<Item = &'a Logic>) -> Result<Values> {
    let mut values = values.clone();
    for update in updates {
        update.code.run(Arc::make_mut(&mut values)).map_err(|cause| update.failure(&cause))?;
    }
    Ok(values)
}

/// The variables that no guard depends on, even by way of updates. They never decide what can happen.
#[derive(Debug, Clone, Default)]
pub(crate) struct Bystanders(Vec<usize>);

impl Bystanders {
    pub(crate) fn find<'a>(
        scope: &Scope,
        guards: impl Iterator<Item = &'a Logic>,
        updates: impl Iterator<Item = &'a Logic>,
    ) -> Self {
        let mut writers = vec![Vec::new(); scope.names().count()];
        updates.for_each(|update| update.code.writes().for_each(|slot| writers[slot].push(update)));
        let mut decides = vec![false; writers.len()];
        let mut pending: Vec<usize> = guards.flat_map(|guard| guard.code.reads()).collect();
        while let Some(slot) = pending.pop() {
            if !std::mem::replace(&mut decides[slot], true) {
                pending.extend(writers[slot].iter().flat_map(|update| update.code.reads()));
            }
        }
        Self((0..decides.len()).filter(|&slot| !decides[slot]).collect())
    }

    /// The values without these variables, if there are any such.
    pub(crate) fn blank(&self, values: &Values) -> Option<Values> {
        (!self.0.is_empty()).then(|| {
            let mut values = values.to_vec();
            self.0.iter().for_each(|&slot| values[slot] = Value::Undefined);
            values.into()
        })
    }
}

/// `x = 1, y = true`, for the variables that have a value.
pub(crate) fn describe(scope: &Scope, values: &[Value]) -> Vec<String> {
    let assigned = scope.names().zip(values).filter(|(_, value)| **value != Value::Undefined);
    assigned.map(|(name, value)| format!("{name} = {value}")).collect()
}

/// How many states with such values a search may hold: `limit`, or fewer where there are many variables.
pub(crate) fn room_for(limit: usize, values: &[Value]) -> usize {
    const MOST_BYTES: usize = 256 << 20;
    limit.min(MOST_BYTES / size_of_val(values).max(1))
}

/// The error for a search that outgrew `limit`. It names the variable that takes most values.
pub(crate) fn too_many_states<'a>(
    limit: usize,
    scope: &Scope,
    seen: impl Iterator<Item = &'a Values> + Clone,
) -> Error {
    let spread = |slot: usize| seen.clone().map(|values| &values[slot]).collect::<FxHashSet<_>>().len();
    match scope.names().enumerate().map(|(slot, name)| (spread(slot), name)).max() {
        Some((count, name)) if count > 20 => Error::Model(format!(
            "there are more than {} states, which is the limit: `{name}` has taken {} values and may be unbounded",
            number(limit as f64),
            number(count as f64)
        )),
        _ => Error::Limit { what: "states in the model", limit },
    }
}

/// A step of a suite: any JSON, with `{{expression}}` in its strings.
#[derive(Debug, Clone)]
pub(crate) enum Template {
    Fixed(Json),
    /// A string that is one expression takes that expression's type.
    Value(Logic),
    Text(Vec<Template>),
    List(Vec<Template>),
    Object(Vec<(String, Template)>),
}

impl Template {
    pub(crate) fn all(scope: &mut Scope, steps: &[Json], owner: &Owner) -> Result<Vec<Self>> {
        steps.iter().map(|step| Self::new(scope, step, owner)).collect()
    }

    fn new(scope: &mut Scope, json: &Json, owner: &Owner) -> Result<Self> {
        Ok(match json {
            Json::String(text) => Self::text(scope, text, owner)?,
            Json::Array(items) => Self::List(Self::all(scope, items, owner)?),
            Json::Object(fields) => Self::Object(
                (fields.iter().map(|(key, field)| Ok((key.clone(), Self::new(scope, field, owner)?))))
                    .collect::<Result<_>>()?,
            ),
            _ => Self::Fixed(json.clone()),
        })
    }

    fn text(scope: &mut Scope, mut rest: &str, owner: &Owner) -> Result<Self> {
        let mut parts = Vec::new();
        while let Some((before, opened)) = rest.split_once("{{") {
            let (source, after) = (opened.split_once("}}"))
                .ok_or_else(|| owner.error(format_args!("a step of `{}` has `{{{{` with no `}}}}`", owner.name)))?;
            parts.extend((!before.is_empty()).then(|| Self::Fixed(before.into())));
            parts.push(Self::Value(Logic::new("expression", source, owner, scope.expression(source))?));
            rest = after;
        }
        parts.extend((!rest.is_empty()).then(|| Self::Fixed(rest.into())));
        Ok(if parts.len() == 1 { parts.remove(0) } else { Self::Text(parts) })
    }

    pub(crate) fn fill_all(templates: &[Self], values: &[Value]) -> Result<Vec<Json>> {
        templates.iter().map(|template| template.fill(values)).collect()
    }

    fn fill(&self, values: &[Value]) -> Result<Json> {
        Ok(match self {
            Self::Fixed(json) => json.clone(),
            Self::Value(logic) => logic.code.value(values).map_err(|cause| logic.failure(&cause))?.into(),
            Self::Text(parts) => {
                let plain = |part: Json| if let Json::String(text) = part { text } else { part.to_string() };
                Self::fill_all(parts, values)?.into_iter().map(plain).collect::<String>().into()
            }
            Self::List(items) => Self::fill_all(items, values)?.into(),
            Self::Object(fields) => Json::Object(
                fields.iter().map(|(key, field)| Ok((key.clone(), field.fill(values)?))).collect::<Result<_>>()?,
            ),
        })
    }
}

/// Names in backquotes, the first few only.
pub(crate) fn listed<T: std::fmt::Display>(names: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 10;
    let mut names = names.into_iter();
    let shown = crate::action::join(names.by_ref().take(SHOWN).map(|name| format!("`{name}`")), ", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {} more", number(more as f64)),
    }
}

/// Finds the line of a byte offset without reading the text again.
pub(crate) struct Lines {
    file: Option<String>,
    breaks: Vec<usize>,
}

impl Lines {
    pub(crate) fn new(text: &str, file: Option<&std::path::Path>) -> Self {
        let file = file.map(|path| path.display().to_string());
        Self { file, breaks: text.match_indices('\n').map(|(offset, _)| offset).collect() }
    }

    pub(crate) fn line(&self, line: usize) -> Location {
        Location { file: self.file.clone(), ..Location::line(line) }
    }

    pub(crate) fn at(&self, offset: usize) -> Location {
        self.line(self.breaks.partition_point(|&end| end < offset) + 1)
    }
}
