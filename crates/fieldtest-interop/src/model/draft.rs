//! A definition that knows where each of its parts was written.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::OnceLock;

use fieldtest_core::{Located, Location};
use serde::Deserialize;
use toml::de::{DeTable, DeValue, Deserializer};

use crate::Error;
use crate::definition::{Definition, Include, VERSION};

/// Locations by the path of keys and indices that leads to a part, such as `transitions/2/when/0`.
#[derive(Default)]
pub(crate) struct Places {
    /// Most models load and pass with no place asked for, so they are found in this text only when one is.
    toml: String,
    noted: OnceLock<HashMap<String, Location>>,
    pub(super) file: Option<String>,
}

impl Places {
    /// Where a part is, or else where the nearest part around it is.
    pub(crate) fn of(&self, mut path: &str) -> Location {
        loop {
            match self.noted().get(path) {
                Some(location) => return self.in_file(location),
                None if path.is_empty() => return self.in_file(&Location::default()),
                None => path = path.rsplit_once('/').map_or("", |(outer, _)| outer),
            }
        }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (String, Location)> {
        self.noted().iter().map(|(path, location)| (path.clone(), self.in_file(location)))
    }

    pub(super) fn noted_mut(&mut self) -> &mut HashMap<String, Location> {
        self.noted();
        self.noted.get_mut().expect("they have just been noted")
    }

    fn noted(&self) -> &HashMap<String, Location> {
        self.noted.get_or_init(|| {
            let mut noted = HashMap::new();
            if let Ok(table) = DeTable::parse(&self.toml) {
                note_table(table.get_ref(), "", &Lines::new(&self.toml), &mut noted);
            }
            noted
        })
    }

    fn in_file(&self, location: &Location) -> Location {
        self.file.iter().fold(location.clone(), Location::in_file)
    }
}

/// More would only scroll the first out of sight.
pub(crate) const MAX_PROBLEMS: usize = 100;

/// Collects everything that is wrong with a model, so that one run of the loader shows it all.
pub(crate) struct Problems<'a> {
    places: &'a Places,
    found: Vec<Located>,
}

impl<'a> Problems<'a> {
    pub(crate) fn new(places: &'a Places) -> Self {
        Self { places, found: Vec::new() }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.found.len() >= MAX_PROBLEMS
    }

    pub(crate) fn add(&mut self, path: &str, message: impl Display) {
        if self.is_full() {
            return;
        }
        let location = self.places.of(path);
        let place = if location.line.is_none() && !path.is_empty() { format!("{path}: ") } else { String::new() };
        self.found.push(Located::at(location, format_args!("{place}{message}")));
    }

    pub(crate) fn unless_ok<T>(&mut self, path: impl Display, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|message| self.add(&path.to_string(), message)).ok()
    }

    pub(crate) fn none_so_far(&mut self) -> Result<(), Error> {
        if self.found.is_empty() { Ok(()) } else { Err(Error::Invalid(std::mem::take(&mut self.found))) }
    }
}

/// Turns offsets into locations without reading the text again for each.
pub(crate) struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, starts: [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect() }
    }

    pub(crate) fn at(&self, offset: usize) -> Location {
        let line = self.starts.partition_point(|&start| start <= offset);
        let start = self.starts[line - 1];
        Location { line: Some(line), ..Location::offset(&self.text[start..], offset - start) }
    }
}

#[derive(Default)]
pub(crate) struct Draft {
    pub(crate) definition: Definition,
    pub(crate) places: Places,
}

impl Draft {
    pub(crate) fn from_toml(text: &str) -> Result<Self, Error> {
        let located = |error: toml::de::Error| {
            let location = error.span().map(|span| Location::offset(text, span.start));
            Located::at(location.unwrap_or_default(), error.message().trim())
        };
        let table = DeTable::parse(text).map_err(located)?;
        let places = Places { toml: text.to_owned(), ..Places::default() };
        let version = table.get_ref().get("version").and_then(|version| version.get_ref().as_integer());
        if let Some(version) = version.filter(|version| version.as_str() != VERSION.to_string()) {
            let message = format!("this is a model of version {version}, and only version {VERSION} can be read");
            return Err(Located::at(places.of("version"), message).into());
        }
        // Diagrams follow the file's order, which the parser keeps only if some crate turns that on.
        let components = table.get_ref().get("components").and_then(|components| components.get_ref().as_table());
        let offsets: HashMap<_, _> = components
            .into_iter()
            .flatten()
            .map(|(name, party)| (name.get_ref().to_string(), party.span().start))
            .collect();
        let mut definition = Definition::deserialize(Deserializer::from(table)).map_err(located)?;
        definition.components.sort_by_cached_key(|name, _| offsets.get(name));
        Ok(Self { definition, places })
    }

    /// Makes `inner` part of this model. What both declare, this one decides.
    pub(crate) fn absorb(&mut self, include: &Include, inner: Self) -> Result<(), String> {
        let Self { definition: inner, places } = inner;
        let rename = |state: &String| match state {
            _ if inner.pass.contains(state) => include.then.clone(),
            _ if *state == inner.start => include.name.clone(),
            _ => format!("{}.{state}", include.name),
        };
        let own = &mut self.definition;
        if !inner.key.is_empty() && inner.key != own.key {
            return Err(format!("`{}` has a `key`, so the model that includes it needs the same", include.file));
        }
        let mut rebound = inner.namespaces.iter().filter(|(k, v)| own.namespaces.get(*k).is_some_and(|own| own != *v));
        let mut renamed = inner.schemas.iter().filter(|(k, v)| own.schemas.get(*k).is_some_and(|own| own != *v));
        if let Some(name) = rebound.next().map(|entry| entry.0).or(renamed.next().map(|entry| entry.0)) {
            return Err(format!("`{}` means something else by the prefix or schema `{name}`", include.file));
        }

        for (path, location) in places.all() {
            let mut parts: Vec<String> = path.split('/').map(str::to_owned).collect();
            let shift = match parts[0].as_str() {
                "transitions" => own.transitions.len(),
                "never" => own.never.len(),
                "components" | "schemas" | "variables" => 0,
                _ => continue,
            };
            if let Some(index) = parts.get_mut(1).filter(|_| shift > 0) {
                *index = (index.parse().unwrap_or(0) + shift).to_string();
            }
            self.places.noted_mut().entry(parts.join("/")).or_insert(location);
        }
        let waiting: Vec<_> = inner.transitions.iter().map(|transition| rename(&transition.from)).collect();
        own.never.extend(inner.never.iter().cloned().map(|mut never| {
            never.states =
                if never.states.is_empty() { waiting.clone() } else { never.states.iter().map(rename).collect() };
            never
        }));
        own.transitions.extend(inner.transitions.iter().cloned().map(|mut transition| {
            (transition.from, transition.to) = (rename(&transition.from), rename(&transition.to));
            transition
        }));
        own.fail.extend(inner.fail.iter().map(rename));
        let failing = inner.reports.iter().filter(|(state, _)| inner.fail.contains(state));
        own.reports.extend(failing.map(|(state, report)| (rename(state), report.clone())));
        own.secrets.extend(inner.secrets);
        own.namespaces.extend(inner.namespaces);
        own.schemas.extend(inner.schemas);
        inner.variables.into_iter().for_each(|(name, value)| _ = own.variables.entry(name).or_insert(value));
        inner.components.into_iter().for_each(|(name, party)| _ = own.components.entry(name).or_insert(party));
        Ok(())
    }
}

fn note_table(table: &DeTable<'_>, prefix: &str, lines: &Lines<'_>, places: &mut HashMap<String, Location>) {
    for (key, value) in table {
        note(value, format!("{prefix}{}", key.get_ref()), lines, places);
    }
}

fn note(value: &toml::Spanned<DeValue<'_>>, path: String, lines: &Lines<'_>, places: &mut HashMap<String, Location>) {
    match value.get_ref() {
        DeValue::Table(table) => note_table(table, &format!("{path}/"), lines, places),
        DeValue::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| note(item, format!("{path}/{index}"), lines, places));
        }
        _ => {}
    }
    places.insert(path, lines.at(value.span().start));
}
