use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use fieldtest_core::text::suggest;
use fieldtest_core::{Located, Location};
use indexmap::IndexMap;
use jsonschema::{Retrieve, Uri};
use serde_json::Value as Json;
use url::Url;

use super::draft::{Draft, Problems};
use super::{compile, xml};
use crate::definition::Definition;
use crate::{Architecture, Error, Field, Model};

/// The largest model file, and the most in all the models and schemas that it names: 16 MiB.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// The most files that one model may include, counting each use. A model that includes itself runs into it.
const MAX_INCLUDES: usize = 64;

/// What a model has brought in so far.
#[derive(Clone, Default)]
struct Included {
    files: usize,
    /// Shared with the reader of a schema's `$ref`s.
    bytes: Arc<AtomicU64>,
}

impl Included {
    fn read(&self, path: &Path, place: &Location) -> Result<String, Located> {
        let text = read_text(path)?;
        let bytes = self.bytes.fetch_add(text.len() as u64, Ordering::Relaxed) + text.len() as u64;
        let refusal = || format!("the included models and schemas come to over {} MiB", MAX_FILE_BYTES >> 20);
        if bytes > MAX_FILE_BYTES { Err(Located::at(place.clone(), refusal())) } else { Ok(text) }
    }
}

/// Reads a JSON Schema and the files that it refers to, within the loader's bounds.
struct SchemaFiles {
    loader: Loader,
    included: Included,
    place: Location,
}

impl SchemaFiles {
    fn read(&self, path: &Path) -> Result<Json, Located> {
        serde_json::from_str(&self.included.read(path, &self.place)?)
            .map_err(|error| Located::at(Location::line(error.line()), error).in_file(path))
    }

    /// The schema with all that it refers to inside it.
    fn bundle(self, path: &Path) -> Result<Json, Located> {
        let (schema, place) = (self.read(path)?, self.place.clone());
        let base = path.canonicalize().ok().and_then(|path| Url::from_file_path(path).ok());
        let options = jsonschema::options().with_base_uri(base.map(String::from).unwrap_or_default());
        let refuse = |error| Located::at(place, format!("`{}` is not a usable JSON Schema: {error}", path.display()));
        options.with_retriever(self).bundle(&schema).map_err(refuse)
    }
}

impl Retrieve for SchemaFiles {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Json, Box<dyn std::error::Error + Send + Sync>> {
        let file = Url::parse(uri.as_str()).ok().filter(|url| url.scheme() == "file" && !url.has_host());
        let file =
            file.and_then(|url| url.to_file_path().ok()).ok_or("a `$ref` may name a file; nothing is fetched")?;
        Ok(self.read(&self.loader.locate(Path::new(""), &file.to_string_lossy(), self.place.clone())?)?)
    }
}

/// Loads models, with what is set from outside them.
#[derive(Clone, Default)]
#[must_use]
pub struct Loader {
    pub(super) variables: IndexMap<String, Json>,
    pub(super) urls: Vec<(String, String)>,
    pub(super) fields: Vec<Field>,
    confined_to: Option<PathBuf>,
}

impl Loader {
    /// A loader that takes models as they are written.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a variable, in place of any value that the model gives it.
    pub fn variable(mut self, name: &str, value: impl Into<Json>) -> Self {
        self.variables.insert(name.to_owned(), value.into());
        self
    }

    /// Says where a component or `component.interface` really serves. A URL with no path keeps the model's paths.
    pub fn url(mut self, component: &str, url: impl Into<String>) -> Self {
        self.urls.push((component.to_owned(), url.into()));
        self
    }

    /// Lets rules and triggers use a plug-in's fields.
    pub fn fields(mut self, fields: &[Field]) -> Self {
        self.fields.extend(fields);
        self
    }

    /// Refuses included models, schemas and certificates that lie outside this folder.
    pub fn confine(self, folder: impl Into<PathBuf>) -> Self {
        Self { confined_to: Some(folder.into()), ..self }
    }

    /// Loads a model from a TOML file, or imports one from a ModelInterop XML file.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Model, Error> {
        self.parse_as(&read_text(path.as_ref())?, path)
    }

    /// The same from text. Any files that it names are looked for from the current folder.
    pub fn parse(&self, text: &str) -> Result<Model, Error> {
        compile::model(self.complete(draft(text)?, Path::new(""), &mut Included::default())?, self)
    }

    /// The same from text that stands for the file at `path`, as an editor's unsaved text does.
    pub fn parse_as(&self, text: &str, path: impl AsRef<Path>) -> Result<Model, Error> {
        compile::model(self.draft_of(text, path.as_ref(), &mut Included::default())?, self)
    }

    /// Checks a model that was built in Rust.
    pub fn build(&self, definition: Definition) -> Result<Model, Error> {
        compile::model(
            self.complete(Draft { definition, ..Draft::default() }, Path::new(""), &mut Included::default())?,
            self,
        )
    }

    /// Loads only the components of a model file, which is all that recording needs.
    pub fn architecture(&self, path: impl AsRef<Path>) -> Result<Architecture, Error> {
        let Draft { definition, places } =
            self.draft_of(&read_text(path.as_ref())?, path.as_ref(), &mut Included::default())?;
        let mut problems = Problems::new(&places);
        let architecture = Architecture::new(&definition, self, &mut problems);
        problems.none_so_far().map(|()| architecture)
    }

    fn draft_of(&self, text: &str, path: &Path, included: &mut Included) -> Result<Draft, Error> {
        let mut draft = draft(text).map_err(|error| match error {
            Error::Invalid(problems) => Error::Invalid(problems.into_iter().map(|p| p.in_file(path)).collect()),
            other => other,
        })?;
        draft.places.file = Some(path.display().to_string());
        if draft.definition.name.is_empty() {
            draft.definition.name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        }
        self.complete(draft, path.parent().unwrap_or(Path::new("")), included)
    }

    /// Reads the files that a draft names.
    fn complete(&self, mut draft: Draft, folder: &Path, included: &mut Included) -> Result<Draft, Error> {
        let Draft { definition, places } = &mut draft;
        for (name, schema) in &mut definition.schemas {
            if let Json::String(file) = schema {
                let place = places.of(&format!("schemas/{name}"));
                let path = self.locate(folder, file, place.clone())?;
                *schema = SchemaFiles { loader: self.clone(), included: included.clone(), place }.bundle(&path)?;
            }
        }
        for (name, component) in &mut definition.components {
            if let Some(file) = &mut component.ca {
                *file = self.locate(folder, file, places.of(&format!("components/{name}/ca")))?.display().to_string();
            }
        }
        for (index, include) in std::mem::take(&mut definition.include).iter().enumerate() {
            let place = draft.places.of(&format!("include/{index}/file"));
            included.files += 1;
            if included.files > MAX_INCLUDES {
                let message =
                    format!("over {MAX_INCLUDES} models are included; does `{}` include itself?", include.file);
                return Err(Located::at(place, message).into());
            }
            let path = self.locate(folder, &include.file, place.clone())?;
            let inner = self.draft_of(&included.read(&path, &place)?, &path, included)?;
            draft.absorb(include, inner).map_err(|message| Located::at(place, message))?;
        }
        Ok(draft)
    }

    fn locate(&self, folder: &Path, file: &str, place: Location) -> Result<PathBuf, Located> {
        let path = folder.join(file);
        let refuse = |cause: &dyn fmt::Display| Located::at(place.clone(), format!("`{file}` cannot be read: {cause}"));
        let real = path.canonicalize().map_err(|error| refuse(&error))?;
        match &self.confined_to {
            Some(root) if !root.canonicalize().is_ok_and(|root| real.starts_with(root)) => {
                Err(refuse(&format_args!("it is outside {}", root.display())))
            }
            _ => Ok(path),
        }
    }

    /// The model's variables, with those set from outside in their place.
    pub(super) fn all_variables(&self, definition: &Definition) -> IndexMap<String, Json> {
        definition.variables.iter().chain(&self.variables).map(|(name, value)| (name.clone(), value.clone())).collect()
    }
}

impl FromStr for Definition {
    type Err = Error;

    /// Reads TOML, or imports ModelInterop XML, without checking the model or opening the files that it names.
    fn from_str(text: &str) -> Result<Self, Error> {
        draft(text).map(|draft| draft.definition)
    }
}

fn draft(text: &str) -> Result<Draft, Error> {
    let text = text.trim_start_matches('\u{feff}');
    if text.trim_start().starts_with('<') { xml::import(text) } else { Draft::from_toml(text) }
}

/// An XML file may declare an encoding other than UTF-8.
fn read_text(path: &Path) -> Result<String, Located> {
    fieldtest_core::xml::read(path, MAX_FILE_BYTES)
}

/// The message for a name that is not among those known.
pub(crate) fn unknown(what: &str, name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!("no {what} is called `{name}`{}", suggest(name, known))
}

impl fmt::Debug for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loader").field("variables", &self.variables.keys()).finish_non_exhaustive()
    }
}
