use std::collections::BTreeMap;

use fieldtest_core::Location;
use indexmap::IndexSet;
use serde::Serialize;

use crate::Error;
use crate::definition::Definition;
use crate::model::draft::Draft;

/// A model's TOML as an editor needs it: read, but not checked, and with the place of each part.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Outline {
    /// What the text says. Included models are named, not read.
    pub definition: Definition,
    /// Every state that the text names, the start first.
    pub states: Vec<String>,
    /// Where each part starts, by the keys and indices that lead to it, such as `transitions/2/when/0`.
    pub places: BTreeMap<String, Location>,
}

impl Outline {
    /// Reads a model's TOML.
    pub fn new(text: &str) -> Result<Self, Error> {
        let Draft { definition, places } = Draft::from_toml(text)?;
        let Definition { start, pass, fail, transitions, include, .. } = &definition;
        let named = (transitions.iter().flat_map(|transition| [&transition.from, &transition.to]))
            .chain(include.iter().flat_map(|include| [&include.name, &include.then]))
            .chain(pass)
            .chain(fail);
        let states: IndexSet<_> = Some(start).filter(|start| !start.is_empty()).into_iter().chain(named).collect();
        Ok(Self { states: states.into_iter().cloned().collect(), places: places.all().collect(), definition })
    }

    /// The innermost part that starts at the line and column of a problem or a check.
    pub fn part_at(&self, location: &Location) -> Option<&str> {
        let is_there = |place: &Location| (place.line, place.column) == (location.line, location.column);
        self.places.iter().filter(|(_, place)| is_there(place)).map(|(path, _)| path.as_str()).next_back()
    }
}
