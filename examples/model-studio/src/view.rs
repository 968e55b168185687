//! All that the page shows of a model's text: its parts, its problems and its drawing.

use std::path::Path;

use fieldtest_core::{Located, Location};
use fieldtest_interop::edit::{self, Edit, Outline};
use fieldtest_interop::{Error, Loader, Model};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::drawing;
use crate::folder::Folder;

/// The most problems that are listed.
const MOST_PROBLEMS: usize = 200;

/// Text that stands for a file, saved or not.
#[derive(Deserialize)]
pub(crate) struct Source {
    pub(crate) file: String,
    pub(crate) text: String,
}

#[derive(Deserialize)]
pub(crate) struct Change {
    #[serde(flatten)]
    source: Source,
    loose: Vec<String>,
    edits: Vec<Edit>,
}

impl Change {
    pub(crate) fn apply(mut self, folder: &Folder) -> anyhow::Result<Value> {
        if !self.edits.is_empty() {
            self.source.text = edit::apply(&self.source.text, &self.edits)?;
        }
        self.source.view(folder, &self.loose)
    }
}

impl Source {
    pub(crate) fn load(&self, folder: &Folder, loader: &Loader) -> anyhow::Result<Model> {
        Ok(loader.parse_as(&self.text, folder.resolve(&self.file)?)?)
    }

    pub(crate) fn view(&self, folder: &Folder, loose: &[String]) -> anyhow::Result<Value> {
        let (path, outline) = (folder.resolve(&self.file)?, Outline::new(&self.text).ok());
        let problems = match folder.loader().parse_as(&self.text, &path) {
            Ok(_) => Vec::new(),
            Err(Error::Invalid(problems)) => problems,
            Err(other) => vec![Located::new(other)],
        };
        let problems = problems.iter().take(MOST_PROBLEMS).map(|problem| match is_in(&problem.location, &path) {
            true => json!({
                "message": problem.message,
                "line": problem.location.line,
                "part": outline.as_ref().and_then(|outline| outline.part_at(&problem.location)),
            }),
            false => json!({ "message": problem.to_string(), "line": null, "part": null }),
        });
        let model = outline.as_ref().map(|outline| {
            let (states, arrows) = drawing::lay_out(outline, loose);
            let lines = outline.places.iter().map(|(part, place)| (part.clone(), json!(place.line)));
            json!({
                "definition": outline.definition,
                // A JSON object need not keep its order.
                "components": Vec::from_iter(&outline.definition.components),
                "named": outline.states,
                "lines": lines.collect::<Value>(),
                "states": states,
                "arrows": arrows,
            })
        });
        Ok(json!({ "text": self.text, "model": model, "problems": problems.collect::<Value>() }))
    }
}

/// Whether a place is in this file, and not in one that it includes.
pub(crate) fn is_in(location: &Location, path: &Path) -> bool {
    location.file.as_ref().is_none_or(|file| Path::new(file) == path)
}
