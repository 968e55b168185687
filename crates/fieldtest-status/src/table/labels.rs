use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

use super::NO_MEMORY;

/// A column of text, such as device ids, which holds each distinct text once.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Labels {
    codes: Vec<u32>,
    names: Vec<String>,
}

impl Labels {
    /// The text of a row.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn get(&self, row: usize) -> &str {
        &self.names[self.codes[row] as usize]
    }

    /// The text of each row.
    pub fn iter(&self) -> LabelIter<'_> {
        LabelIter { codes: self.codes.iter(), names: &self.names }
    }

    /// For each row, the index of its text in [`names`](Self::names).
    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// The distinct texts, in order of first appearance.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// A column of empty texts.
    pub(crate) fn blank(rows: usize) -> Self {
        Self { codes: vec![0; rows], names: vec![String::new(); rows.min(1)] }
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.names.iter().all(String::is_empty)
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let (mut names, mut renumbered, mut last) = (Vec::new(), FxHashMap::default(), None);
        let renumber = |&row: &usize| match (self.codes[row], last) {
            (old, Some((last, new))) if old == last => new,
            (old, _) => {
                let new = *renumbered.entry(old).or_insert_with(|| {
                    names.push(self.names[old as usize].clone());
                    names.len() as u32 - 1
                });
                last.insert((old, new)).1
            }
        };
        Self { codes: rows.iter().map(renumber).collect(), names }
    }

    /// The rows of each name.
    pub(crate) fn groups(&self) -> Vec<Vec<usize>> {
        let mut groups = vec![Vec::new(); self.names.len()];
        self.codes.iter().enumerate().for_each(|(row, &code)| groups[code as usize].push(row));
        groups
    }
}

impl<S: AsRef<str>> FromIterator<S> for Labels {
    fn from_iter<I: IntoIterator<Item = S>>(texts: I) -> Self {
        let mut builder = LabelsBuilder::default();
        texts.into_iter().for_each(|text| builder.push(text.as_ref().as_bytes()));
        builder.finish()
    }
}

impl<'a> IntoIterator for &'a Labels {
    type Item = &'a str;
    type IntoIter = LabelIter<'a>;

    fn into_iter(self) -> LabelIter<'a> {
        self.iter()
    }
}

/// The text of each row of [`Labels`].
#[derive(Debug, Clone)]
pub struct LabelIter<'a> {
    codes: std::slice::Iter<'a, u32>,
    names: &'a [String],
}

impl<'a> Iterator for LabelIter<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        self.codes.next().map(|&code| self.names[code as usize].as_str())
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.codes.size_hint()
    }
}

impl ExactSizeIterator for LabelIter<'_> {}

/// Gathers texts as bytes, and allocates nothing for each.
#[derive(Default)]
pub(crate) struct LabelsBuilder {
    codes: Vec<u32>,
    /// The distinct texts end to end, and where each is.
    bytes: Vec<u8>,
    spans: Vec<(usize, usize)>,
    index: HashTable<u32>,
}

impl LabelsBuilder {
    /// With room for this many rows, if there is any.
    pub(crate) fn expecting(rows: usize) -> Self {
        let mut builder = Self::default();
        let _ = builder.codes.try_reserve_exact(rows);
        builder
    }

    #[inline]
    pub(crate) fn push(&mut self, text: &[u8]) {
        let code = match self.codes.last() {
            Some(&last) if self.name(last) == text => last,
            _ => self.code(text),
        };
        self.codes.push(code);
    }

    pub(crate) fn append(&mut self, other: &Self) -> Result<(), &'static str> {
        let codes: Vec<_> = (0..other.spans.len() as u32).map(|code| self.code(other.name(code))).collect();
        self.codes.try_reserve(other.codes.len()).map_err(|_| NO_MEMORY)?;
        self.codes.extend(other.codes.iter().map(|&code| codes[code as usize]));
        Ok(())
    }

    /// A byte that is not UTF-8 becomes U+FFFD.
    pub(crate) fn finish(self) -> Labels {
        let names = (0..self.spans.len() as u32).map(|code| String::from_utf8_lossy(self.name(code)).into()).collect();
        Labels { codes: self.codes, names }
    }

    #[inline]
    fn name(&self, code: u32) -> &[u8] {
        let (start, end) = self.spans[code as usize];
        &self.bytes[start..end]
    }

    fn code(&mut self, text: &[u8]) -> u32 {
        let hash = FxBuildHasher.hash_one(text);
        self.index.find(hash, |&code| self.name(code) == text).copied().unwrap_or_else(|| {
            let (code, mut index) = (self.spans.len() as u32, std::mem::take(&mut self.index));
            self.spans.push((self.bytes.len(), self.bytes.len() + text.len()));
            self.bytes.extend_from_slice(text);
            index.insert_unique(hash, code, |&code| FxBuildHasher.hash_one(self.name(code)));
            self.index = index;
            code
        })
    }
}
