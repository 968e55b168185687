//! What each of the page's requests does.

use std::cell::RefCell;

use fieldtest_core::text::{self, MAX_FILE_BYTES};
use fieldtest_example_common::web::{Request, Response};
use fieldtest_mbt::Format;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::document::{Document, Save, is_toml};
use crate::folder::Folder;
use crate::live::simulations;
use crate::runs::Runs;
use crate::view::{Change, Source};
use crate::viewer::Viewer;

macro_rules! page {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../web/", $name)))),*] };
}

const PAGE: &[(&str, &str)] = page! {
    "actions.js" "canvas.js" "dom.js" "drawing.css" "fields.js" "files.js" "gestures.js" "index.html"
    "inspector.js" "main.js" "page.css" "routes.js" "run.js" "sequence.js" "server.js" "source.js"
    "stepper.js" "store.js" "transition-form.js" "viewer.js" "viewport.js"
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Open {
    file: String,
}

pub(crate) struct Studio {
    folder: Folder,
    /// The file that the command line named.
    first: Option<String>,
    runs: RefCell<Runs>,
    viewer: RefCell<Viewer>,
}

impl Studio {
    /// Fails if the first file cannot be opened, so that the command line says so.
    pub(crate) fn new(folder: Folder, first: Option<String>, loader: fieldtest_mbt::Loader) -> anyhow::Result<Self> {
        let studio = Self { folder, first, runs: RefCell::default(), viewer: Viewer::new(loader).into() };
        studio.first.as_ref().map(|file| studio.open(file)).transpose()?;
        Ok(studio)
    }

    pub(crate) fn answer(&self, request: &Request) -> anyhow::Result<Response> {
        let Self { folder, first, runs, viewer } = self;
        Ok(Response::json(&match request.route() {
            ("GET", path) => {
                let wanted = if path == "/" { "index.html" } else { path.trim_start_matches('/') };
                let file = PAGE.iter().find(|(name, _)| *name == wanted);
                return Ok(file.map_or_else(Response::not_found, |(name, contents)| Response::file(name, *contents)));
            }
            ("POST", "/folder") => json!({
                "folder": folder.root.to_string_lossy(),
                "first": first,
                "files": folder.files(),
                "simulations": simulations(),
            }),
            ("POST", "/open") => self.open(&request.json::<Open>()?.file)?,
            ("POST", "/edit") => request.json::<Change>()?.apply(folder)?,
            ("POST", "/save") => request.json::<Save>()?.write(folder)?,
            ("POST", "/walk") => viewer.borrow_mut().walk(folder, &request.json()?)?,
            ("POST", path) if let Some(verb) = path.strip_prefix("/run/") => {
                runs.borrow_mut().obey(folder, verb, request.json()?)?
            }
            _ => return Ok(Response::not_found()),
        }))
    }

    fn open(&self, file: &str) -> anyhow::Result<Value> {
        // Both libraries have formats in TOML and in XML, so the text decides.
        let read = text::read(self.folder.resolve(file)?, MAX_FILE_BYTES);
        let text = read.as_deref().unwrap_or_default();
        let is_xml = file.to_lowercase().ends_with(".xml");
        let document = match () {
            () if is_toml(file) && !lists_requirements(text) => Document::open(&self.folder, file)?,
            () if is_xml && Format::of_text(text).is_none() => Document::import(&self.folder, file)?,
            () => return self.viewer.borrow_mut().open(&self.folder, file, &read?),
        };
        let Document { file, text, layout, stamp, imported } = document;
        let source = Source { file, text };
        Ok(json!({
            "kind": "edit",
            "file": source.file,
            "view": source.view(&self.folder, &layout.loose)?,
            "draft": { "text": source.text, "layout": layout },
            "stamp": stamp,
            "imported": imported,
        }))
    }
}

fn lists_requirements(toml: &str) -> bool {
    toml.lines().any(|line| line.trim_start().starts_with("[[requirement"))
}
