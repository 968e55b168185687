//! Changes to a model's TOML that keep its comments, order and spacing.
//!
//! ```
//! use fieldtest_interop::edit::{Edit, apply};
//!
//! let text = "start = \"idle\"  # nothing has been sent yet\n";
//! let renamed = apply(text, &[Edit::RenameState { name: "idle".into(), to: "ready".into() }])?;
//! assert_eq!(renamed, "start = \"ready\"  # nothing has been sent yet\n");
//! # Ok::<(), fieldtest_interop::Error>(())
//! ```

mod lists;
mod names;
mod outline;
mod tree;

use fieldtest_core::{Located, Location, Verdict};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table};

pub use self::outline::Outline;
use crate::Error;

/// One change to a model. The model need not be complete or right, before or after.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "do", rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Edit {
    /// Gives a key a value, or with null removes it. What the old value shares with the new stays as it was written.
    Set {
        /// The keys and indices that lead to it, such as `transitions`, `0`, `within`.
        path: Vec<String>,
        /// Its new value.
        value: Json,
    },
    /// Adds a transition after the others.
    AddTransition {
        /// The state that it leaves.
        from: String,
        /// The state that it enters.
        to: String,
    },
    /// Removes a transition.
    RemoveTransition {
        /// Its place among the file's transitions.
        index: usize,
    },
    /// Moves a transition among the others, which decides which is tried first.
    MoveTransition {
        /// Its place.
        index: usize,
        /// Its new place.
        to: usize,
    },
    /// Renames a state wherever it is named.
    RenameState {
        /// Its name.
        name: String,
        /// A name that no other state has.
        to: String,
    },
    /// Removes a state, with its transitions.
    RemoveState {
        /// Its name.
        name: String,
    },
    /// Makes a state a passing end, a failing end, or no end.
    SetEnd {
        /// Its name.
        name: String,
        /// The verdict on reaching it.
        end: Option<Verdict>,
    },
    /// Renames a component wherever it is named, in rules too.
    RenameComponent {
        /// Its name.
        name: String,
        /// A name that no other component has.
        to: String,
    },
    /// Removes a component, and others' calls to it. Rules and triggers that name it stay, for the loader to point at.
    RemoveComponent {
        /// Its name.
        name: String,
    },
    /// Moves a component among the others, which decides their order in diagrams.
    MoveComponent {
        /// Its name.
        name: String,
        /// Its new place.
        to: usize,
    },
}

/// The text after the edits, all of them or, with an error, none.
pub fn apply(text: &str, edits: &[Edit]) -> Result<String, Error> {
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        let place = error.span().map(|span| Location::offset(text, span.start));
        Located::at(place.unwrap_or_default(), error.message().trim())
    })?;
    edits.iter().try_for_each(|edit| edit.apply(&mut document)).map_err(Located::new)?;
    let edited = document.to_string();
    // The writer ends every line with a bare line feed.
    Ok(if text.contains("\r\n") { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited })
}

impl Edit {
    fn apply(&self, document: &mut DocumentMut) -> Result<(), String> {
        match self {
            Self::Set { path, value } => tree::set(document.as_item_mut(), path, value),
            Self::AddTransition { from, to } => add_transition(document, from, to),
            Self::RemoveTransition { index } => lists::remove_entry(document, "transitions", *index),
            Self::MoveTransition { index, to } => lists::move_entry(document, "transitions", *index, *to),
            Self::RenameState { name, to } => names::rename_state(document, name, to),
            Self::RemoveState { name } => names::remove_state(document, name),
            Self::SetEnd { name, end } => names::set_end(document, name, *end),
            Self::RenameComponent { name, to } => names::rename_component(document, name, to),
            Self::RemoveComponent { name } => names::remove_component(document, name),
            Self::MoveComponent { name, to } => names::move_component(document, name, *to),
        }
    }
}

fn add_transition(document: &mut DocumentMut, from: &str, to: &str) -> Result<(), String> {
    if document.get("transitions").and_then(Item::as_array).is_some_and(|inline| inline.is_empty()) {
        document.remove("transitions");
    }
    match document.entry("transitions").or_insert(ArrayOfTables::new().into()) {
        Item::ArrayOfTables(tables) => tables.push(Table::from_iter([("from", from), ("to", to)])),
        Item::Value(toml_edit::Value::Array(inline)) => {
            let added = tree::value_of(&json!({ "from": from, "to": to }))?;
            lists::rework(inline, |rows| rows.push(added.into()));
        }
        _ => return Err("`transitions` is not a list".to_owned()),
    }
    Ok(())
}
