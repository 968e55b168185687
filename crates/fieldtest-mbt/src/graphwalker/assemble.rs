//! Joins a file's models into one graph, and compiles their code.

use std::borrow::Cow;
use std::path::Path;

use fieldtest_core::text::{self, MAX_FILE_BYTES, suggest};
use rustc_hash::FxHashMap;

use super::file::{self, Keys, Sheet};
use super::graph::{Arrow, Element, GraphWalker, Link, Part, Vertex};
use crate::data::{self, Bystanders, Lines, Logic, Owner, Template};
use crate::expr::Scope;
use crate::space::IndexSet;
use crate::{Action, Error, Located, Result};

const MOST_JUMPS: usize = 1_000_000;

/// Each vertex has a copy of its model's own requirements.
const MOST_COPIED_BYTES: usize = 64 << 20;

impl GraphWalker {
    /// Reads a JSON file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse(&text::read(&path, MAX_FILE_BYTES)?, Some(path.as_ref()))
    }

    /// Reads JSON text.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::parse(text, None)
    }

    pub(crate) fn parse(text: &str, path: Option<&Path>) -> Result<Self> {
        let lines = &Lines::new(text, path);
        let file = file::parse(text, lines)?;
        let first = file.models.first().ok_or_else(|| Located::at(lines.line(1), "there are no `models`"))?;
        let stem = || path.and_then(Path::file_stem).map(|stem| stem.to_string_lossy().into_owned());
        let name = file.name.or_else(|| first.keys.name.clone()).map(String::from).or_else(stem).unwrap_or_default();
        let mut graph = Self { name, seed: file.seed, scope: Scope::open(), ..Self::default() };
        let (mut openings, mut names) = (Vec::new(), IndexSet::default());
        for (index, sheet) in file.models.iter().enumerate() {
            let name = sheet.keys.name.as_deref().filter(|name| *name != "global" && names.insert(*name));
            let name = name.map_or_else(|| format!("model {}", index + 1), String::from);
            if file.models.len() > 1 {
                graph.scope.enter(&name);
            }
            openings.push(graph.add_sheet(name, sheet, lines)?);
        }
        graph.add_jumps()?;
        graph.tell_namesakes_apart();
        graph.add_starts(&file.models, lines)?;

        graph.initial = graph.scope.initial().into();
        graph.initial = data::updated(&graph.initial, openings.iter().flat_map(|opening| &opening.updates))?;
        for opening in &openings {
            graph.reset.extend(Template::fill_all(&opening.reset, &graph.initial)?);
            graph.teardown.extend(Template::fill_all(&opening.teardown, &graph.initial)?);
        }
        let elements =
            || graph.vertices.iter().map(|each| &each.element).chain(graph.arrows.iter().map(|each| &each.element));
        let guards = graph.arrows.iter().flat_map(|arrow| &arrow.guard);
        graph.bystanders = Bystanders::find(&graph.scope, guards, elements().flat_map(|element| &element.updates));
        graph.is_scripted = elements().any(|element| !element.steps.is_empty());
        Ok(graph)
    }

    fn add_sheet(&mut self, name: String, sheet: &Sheet, lines: &Lines) -> Result<Opening> {
        let (part, first_vertex, first_arrow) = (self.parts.len(), self.vertices.len(), self.arrows.len());
        let owner = Owner { name, location: lines.at(sheet.keys.offset) };
        let opening = Opening {
            updates: self.updates(&sheet.keys, &owner)?,
            reset: self.templates(&sheet.keys, "reset", &owner)?,
            teardown: self.templates(&sheet.keys, "teardown", &owner)?,
        };
        let copied: usize = sheet.keys.requirements.iter().map(|id| size_of::<String>() + id.len()).sum();
        if copied.saturating_mul(self.vertices.len() + sheet.vertices.len()) > MOST_COPIED_BYTES {
            return Err(owner.error("the model's own requirements, once for each vertex, are over the limit of 64 MiB"));
        }
        let mut ids = FxHashMap::with_capacity_and_hasher(sheet.vertices.len(), Default::default());
        self.vertices.reserve(sheet.vertices.len());
        self.arrows.reserve(sheet.edges.len());
        for (keys, number) in sheet.vertices.iter().zip(1..) {
            let id = keys.id_or(format_args!("vertex {number}"));
            let mut element = self.element(keys, part, &id, lines)?;
            element.requirements.extend(sheet.keys.requirements.iter().cloned());
            if ids.insert(id, self.vertices.len()).is_some() {
                return Err(element.owner.error(format_args!("two vertices have the id `{}`", element.id)));
            }
            let shared = keys.shared_state.as_deref().map(String::from);
            self.vertices.push(Vertex { element, shared, exits: Vec::new() });
        }
        for (keys, number) in sheet.edges.iter().zip(1..) {
            let element = self.element(keys, part, &keys.id_or(format_args!("edge {number}")), lines)?;
            let owner = &element.owner;
            let vertex = |id: &str| {
                let unknown = || {
                    format!("`{}` joins `{id}`, which is no vertex of its model{}", owner.name, suggest(id, ids.keys()))
                };
                ids.get(id).copied().ok_or_else(|| owner.error(unknown()))
            };
            let target = keys.target_vertex_id.as_deref();
            let target = target.ok_or_else(|| owner.error(format_args!("`{}` has no `targetVertexId`", owner.name)))?;
            let (source, target) = (keys.source_vertex_id.as_deref().map(vertex).transpose()?, vertex(target)?);
            source.into_iter().for_each(|source| self.vertices[source].exits.push(self.arrows.len()));
            self.arrows.push(Arrow {
                guard: keys.guard.as_ref().map(|text| Logic::guard(&mut self.scope, text, owner)).transpose()?,
                weight: quantity(&keys.weight, "weight", owner)?,
                dependency: quantity(&keys.dependency, "dependency", owner)?,
                source,
                target,
                element,
            });
        }
        let (vertices, arrows) = (first_vertex..self.vertices.len(), first_arrow..self.arrows.len());
        let wanted = &sheet.keys.predefined_path_edge_ids;
        let named = arrows.clone().rev().take_while(|_| !wanted.is_empty());
        let edge_ids: FxHashMap<_, _> = named.map(|arrow| (&self.arrows[arrow].element.id, arrow)).collect();
        let edge = |id: &String| {
            edge_ids.get(id).copied().ok_or_else(|| absent(sheet, lines, "edge of the predefined path", id))
        };
        let (path, generator) = (wanted.iter().map(edge).collect::<Result<_>>()?, sheet.keys.generator.as_deref());
        self.parts.push(Part { owner, generator: generator.map(String::from), path, vertices, arrows });
        Ok(opening)
    }

    fn element(&mut self, keys: &Keys, part: usize, id: &str, lines: &Lines) -> Result<Element> {
        let owner = Owner { name: keys.name.as_deref().unwrap_or(id).into(), location: lines.at(keys.offset) };
        Ok(Element {
            updates: self.updates(keys, &owner)?,
            steps: self.templates(keys, "steps", &owner)?,
            action: Action::new(&owner.name),
            is_named: keys.name.is_some(),
            requirements: keys.requirements.clone(),
            id: id.into(),
            owner,
            part,
        })
    }

    fn updates(&mut self, keys: &Keys, owner: &Owner) -> Result<Vec<Logic>> {
        keys.actions.iter().map(|text| Logic::update(&mut self.scope, text, owner)).collect()
    }

    /// A list among the properties. Anything else under that name is the user's own data.
    fn templates(&mut self, keys: &Keys, property: &str, owner: &Owner) -> Result<Vec<Template>> {
        let value = keys.property(property).map_err(|cause| owner.error(cause))?;
        Template::all(&mut self.scope, value.as_array().map_or(&[], Vec::as_slice), owner)
    }

    /// Links each vertex with a shared state to those of other models that have the same.
    fn add_jumps(&mut self) -> Result<()> {
        let mut sharing = indexmap::IndexMap::<String, Vec<usize>>::new();
        for (index, vertex) in self.vertices.iter().enumerate() {
            vertex.shared.iter().for_each(|name| sharing.entry(name.clone()).or_default().push(index));
        }
        if sharing.values().map(|group| group.len().pow(2)).sum::<usize>() > MOST_JUMPS {
            return Err(Error::Limit { what: "jumps between shared states", limit: MOST_JUMPS });
        }
        for group in sharing.values() {
            for (source, target) in group.iter().flat_map(|&source| group.iter().map(move |&target| (source, target))) {
                if self.vertices[source].element.part != self.vertices[target].element.part {
                    self.vertices[source].exits.push(self.arrows.len() + self.links.len());
                    self.links.push(Link { source: Some(source), target });
                }
            }
        }
        Ok(())
    }

    /// A system must know which edge is meant, so edges that leave one place under one name are sent as `name(id)`.
    /// Those that have guards of their own are told apart by the system's state.
    fn tell_namesakes_apart(&mut self) {
        // How many edges there are of each name and place, and whether one has no guard.
        let mut namesakes = FxHashMap::with_capacity_and_hasher(self.arrows.len(), Default::default());
        let key = |index: usize| {
            let Arrow { source, element, .. } = &self.arrows[index];
            (source.map(|source| self.vertices[source].shared.as_ref().ok_or(source)), &element.action)
        };
        for (index, arrow) in self.arrows.iter().enumerate() {
            let (count, is_unguarded) = namesakes.entry(key(index)).or_insert((0, false));
            (*count, *is_unguarded) = (*count + 1, *is_unguarded || arrow.guard.is_none());
        }
        let is_ambiguous = |&index: &usize| matches!(namesakes[&key(index)], (2.., true));
        for index in (0..self.arrows.len()).filter(is_ambiguous).collect::<Vec<_>>() {
            let element = &mut self.arrows[index].element;
            element.action = Action::with_data(&element.owner.name, [&element.id]);
        }
    }

    /// The first start element opens a run. A later one does too, if its model cannot be entered from those before.
    fn add_starts(&mut self, sheets: &[Sheet], lines: &Lines) -> Result<()> {
        let (mut entered, mut lacking) = (vec![false; self.vertices.len()], None);
        for (sheet, index) in sheets.iter().zip(0..) {
            let (Some(id), part) = (&sheet.keys.start_element_id, &self.parts[index]) else { continue };
            if entered[part.vertices.clone()].contains(&true) {
                continue;
            }
            let arrow = part.arrows.clone().find(|&arrow| self.arrows[arrow].element.id == *id);
            let start = match (part.vertices.clone().find(|&vertex| self.vertices[vertex].element.id == *id), arrow) {
                (Some(target), _) => {
                    self.links.push(Link { source: None, target });
                    self.arrows.len() + self.links.len() - 1
                }
                (None, Some(arrow)) => arrow,
                // GraphWalker Studio writes the one start's id into every model.
                (None, None) => {
                    lacking = lacking.or_else(|| Some(absent(sheet, lines, "start element", id)));
                    continue;
                }
            };
            self.starts.push(start);
            let mut pending = vec![self.target(start)];
            while let Some(vertex) = pending.pop() {
                if !std::mem::replace(&mut entered[vertex], true) {
                    pending.extend(self.vertices[vertex].exits.iter().map(|&edge| self.target(edge)));
                }
            }
        }
        if self.starts.is_empty() {
            lacking.map_or(Ok(()), Err)?;
            self.starts.extend((0..self.arrows.len()).filter(|&arrow| self.arrows[arrow].source.is_none()));
            if self.starts.len() != 1 {
                return Err(self.parts[0].owner.error("no model has a `startElementId`, so there is nowhere to start"));
            }
        }
        Ok(())
    }
}

/// A model's code that runs once, before the start.
struct Opening {
    updates: Vec<Logic>,
    reset: Vec<Template>,
    teardown: Vec<Template>,
}

fn quantity(text: &Option<Cow<str>>, key: &str, owner: &Owner) -> Result<f64> {
    let Some(text) = text else { return Ok(0.0) };
    (text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0))
        .ok_or_else(|| owner.error(format_args!("the {key} of `{}` is `{text}`, not a number from 0 up", owner.name)))
}

fn absent(sheet: &Sheet, lines: &Lines, role: &str, id: &str) -> Error {
    let ids = sheet.vertices.iter().chain(&sheet.edges).flat_map(|keys| &keys.id);
    let cause = if sheet.blocked.iter().any(|blocked| blocked == id) {
        "is blocked".into()
    } else {
        format!("is not in the model{}", suggest(id, ids))
    };
    Located::at(lines.at(sheet.keys.offset), format_args!("the {role}, `{id}`, {cause}")).into()
}
