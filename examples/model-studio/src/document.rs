//! Opens and saves an interoperability model, with the side file that says where its states were put.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, ensure};
use fieldtest_core::text;
use fieldtest_interop::definition::Definition;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::folder::Folder;

pub(crate) const MAX_BYTES: u64 = 16 << 20;
const LAYOUT_VERSION: u32 = 1;
const BOM: &str = "\u{feff}";
const EMPTY_MODEL: &str = "version = 1\n";

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Layout {
    /// The states that were moved, each with its middle.
    pins: Vec<(String, (i64, i64))>,
    /// The states that the model does not name yet.
    pub(crate) loose: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LayoutFile<L> {
    version: u32,
    layout: L,
}

pub(crate) struct Document {
    pub(crate) file: String,
    pub(crate) text: String,
    pub(crate) layout: Layout,
    pub(crate) stamp: Option<String>,
    pub(crate) imported: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Save {
    file: String,
    text: String,
    layout: Layout,
    /// The stamp of the version that the page started from.
    stamp: Option<String>,
}

/// A model's two files, as they are on disk.
struct OnDisk {
    paths: [PathBuf; 2],
    contents: [Option<Vec<u8>>; 2],
}

pub(crate) fn is_toml(file: &str) -> bool {
    Path::new(file).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

fn beside(file: &str, extension: &str) -> String {
    Path::new(file).with_extension(extension).to_string_lossy().into_owned()
}

impl OnDisk {
    fn read(folder: &Folder, file: &str) -> anyhow::Result<Self> {
        ensure!(is_toml(file), "{file} is not a .toml file, and only those are written");
        let paths = [folder.resolve(file)?, folder.resolve(&beside(file, "layout.json"))?];
        let read = |path: &Path| {
            let Ok(metadata) = path.metadata() else { return Ok(None) };
            ensure!(metadata.len() <= MAX_BYTES, "{} is over the limit of 16 MiB", path.display());
            std::fs::read(path).map(Some).with_context(|| format!("cannot read {}", path.display()))
        };
        Ok(Self { contents: [read(&paths[0])?, read(&paths[1])?], paths })
    }

    /// Stands for the contents, so that a change shows even if it keeps the size and the time.
    fn stamp(&self) -> Option<String> {
        let mut hasher = DefaultHasher::new();
        self.contents.hash(&mut hasher);
        self.contents[0].as_ref().map(|_| format!("{:016x}", hasher.finish()))
    }

    /// The model's text, with the line ends that a text area has.
    fn text(&self) -> anyhow::Result<Option<String>> {
        let text = self.contents[0].as_deref().map(text::decode).transpose().map_err(|e| e.in_file(&self.paths[0]))?;
        Ok(text.map(|text| text.replace("\r\n", "\n")))
    }

    fn layout(&self) -> anyhow::Result<Layout> {
        let Some(bytes) = &self.contents[1] else { return Ok(Layout::default()) };
        let advice =
            || format!("cannot read {}; without that file the model is laid out anew", self.paths[1].display());
        let file: LayoutFile<Layout> = serde_json::from_slice(bytes).with_context(advice)?;
        ensure!(file.version == LAYOUT_VERSION, "{}: it is of version {}", advice(), file.version);
        Ok(file.layout)
    }
}

impl Document {
    /// A TOML file, which is empty if it does not exist yet.
    pub(crate) fn open(folder: &Folder, file: &str) -> anyhow::Result<Self> {
        let disk = OnDisk::read(folder, file)?;
        let text = disk.text()?.unwrap_or_else(|| EMPTY_MODEL.to_owned());
        Ok(Self { file: file.to_owned(), text, layout: disk.layout()?, stamp: disk.stamp(), imported: false })
    }

    /// A ModelInterop XML file, as TOML that is not saved yet. One with faults still opens, so that it can be mended.
    pub(crate) fn import(folder: &Folder, file: &str) -> anyhow::Result<Self> {
        let path = folder.resolve(file)?;
        let definition = folder.loader().load(&path).map(|model| model.definition().clone()).or_else(|error| {
            text::read(&path, MAX_BYTES).ok().and_then(|xml| Definition::from_str(&xml).ok()).ok_or(error)
        })?;
        let (file, text) = (beside(file, "toml"), definition.to_toml()?);
        Ok(Self { file, text, layout: Layout::default(), stamp: None, imported: true })
    }
}

impl Save {
    /// Writes the files, unless they are no longer as the page last saw them.
    pub(crate) fn write(self, folder: &Folder) -> anyhow::Result<Value> {
        let mut disk = OnDisk::read(folder, &self.file)?;
        if disk.stamp() != self.stamp {
            return Ok(json!({ "saved": false, "stamp": disk.stamp() }));
        }
        let is_locked = disk.paths[0].metadata().is_ok_and(|metadata| metadata.permissions().readonly());
        ensure!(!is_locked, "{} is read-only; save it under another name with Ctrl+Shift+S", self.file);
        if disk.text().ok().flatten().as_ref() != Some(&self.text) {
            let old = String::from_utf8_lossy(disk.contents[0].as_deref().unwrap_or_default());
            let lines = if old.contains("\r\n") { self.text.replace('\n', "\r\n") } else { self.text };
            let new = if old.starts_with(BOM) { format!("{BOM}{lines}") } else { lines };
            text::write(&disk.paths[0], &new)?;
            disk.contents[0] = Some(new.into());
        }
        if self.layout != Layout::default() {
            let new = serde_json::to_string(&LayoutFile { version: LAYOUT_VERSION, layout: &self.layout })? + "\n";
            text::write(&disk.paths[1], &new)?;
            disk.contents[1] = Some(new.into());
        } else if disk.contents[1].take().is_some() {
            std::fs::remove_file(&disk.paths[1])
                .with_context(|| format!("cannot remove {}", disk.paths[1].display()))?;
        }
        Ok(json!({ "saved": true, "stamp": disk.stamp() }))
    }
}
