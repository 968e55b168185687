//! The one folder in which the page may read and write.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, ensure};
use walkdir::{DirEntry, WalkDir};

/// How deep, and through how many entries, the folder is searched for files to offer.
const DEPTH: usize = 5;
const ENTRIES: usize = 20_000;

const OFFERED: &[&str] =
    &["toml", "xml", "aut", "dot", "gv", "pnml", "ta", "xta", "json", "jsonl", "ndjson", "har", "trace", "txt"];

pub(crate) struct Folder {
    pub(crate) root: PathBuf,
}

impl Folder {
    /// The folder for what the command line names, and the file's name in it if that is not the folder itself.
    pub(crate) fn around(path: &Path, wider: Option<&Path>) -> anyhow::Result<(Self, Option<String>)> {
        let real = |path: &Path| path.canonicalize().with_context(|| format!("cannot open {}", path.display()));
        let path = match (path.exists(), std::path::absolute(path)?) {
            (true, _) => real(path)?,
            (false, new) => real(new.parent().unwrap_or(&new))?.join(new.file_name().unwrap_or_default()),
        };
        let own = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        let root = real(wider.unwrap_or(own))?;
        let name = path
            .strip_prefix(&root)
            .ok()
            .with_context(|| format!("{} is not in {}", path.display(), root.display()))?;
        let name = (!path.is_dir()).then(|| name.to_string_lossy().into_owned());
        Ok((Self { root }, name))
    }

    /// The path of a file, which need not exist, if it is in the folder even when links are followed.
    pub(crate) fn resolve(&self, name: &str) -> anyhow::Result<PathBuf> {
        let outside = || format!("{name} is not a file in {}", self.root.display());
        let is_plain =
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(is_plain, outside());
        let path = self.root.join(name);
        let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok()).with_context(outside)?;
        ensure!(existing.canonicalize().is_ok_and(|real| real.starts_with(&self.root)), outside());
        ensure!(existing != path || path.is_file(), outside());
        Ok(path)
    }

    /// A loader that keeps included models, schemas and certificates within the folder too.
    pub(crate) fn loader(&self) -> fieldtest_interop::Loader {
        fieldtest_interop::Loader::new().confine(&self.root)
    }

    /// The files that may be models or recorded runs.
    pub(crate) fn files(&self) -> Vec<String> {
        let is_own = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !(name.starts_with('.') || ["target", "node_modules", "Cargo.toml"].contains(&&*name))
        };
        let is_offered = |name: &String| {
            let extension = name.rsplit('.').next().unwrap_or_default().to_lowercase();
            OFFERED.contains(&&*extension) && !name.ends_with(".layout.json") && self.resolve(name).is_ok()
        };
        let walk = WalkDir::new(&self.root)
            .max_depth(DEPTH)
            .sort_by_key(|e| (e.file_type().is_dir(), e.file_name().to_owned()));
        let entries = walk.into_iter().filter_entry(is_own).take(ENTRIES).flatten();
        let names = entries.filter_map(|entry| Some(entry.path().strip_prefix(&self.root).ok()?.to_str()?.to_owned()));
        names.filter(is_offered).collect()
    }
}
