use std::collections::HashMap;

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
        rows.iter().map(|&row| self.get(row)).collect()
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
        texts.into_iter().for_each(|text| builder.push(text.as_ref()));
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

#[derive(Default)]
pub(crate) struct LabelsBuilder {
    labels: Labels,
    index: HashMap<String, u32, rustc_hash::FxBuildHasher>,
}

impl LabelsBuilder {
    #[inline]
    pub(crate) fn push(&mut self, text: &str) {
        let code = match self.labels.codes.last() {
            Some(&last) if self.labels.names[last as usize] == text => last,
            _ => self.code(text),
        };
        self.labels.codes.push(code);
    }

    pub(crate) fn append(&mut self, other: &Self) {
        let codes: Vec<_> = other.labels.names.iter().map(|name| self.code(name)).collect();
        self.labels.codes.extend(other.labels.codes.iter().map(|&code| codes[code as usize]));
    }

    pub(crate) fn finish(self) -> Labels {
        self.labels
    }

    fn code(&mut self, text: &str) -> u32 {
        self.index.get(text).copied().unwrap_or_else(|| {
            let code = self.labels.names.len() as u32;
            self.labels.names.push(text.to_owned());
            self.index.insert(text.to_owned(), code);
            code
        })
    }
}
