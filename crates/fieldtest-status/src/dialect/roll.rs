use std::collections::HashMap;

/// Names that strangers choose, with something known about each, up to a limit.
pub(super) struct Roll<T> {
    /// The flag says whether the name was looked up again.
    entries: HashMap<Box<str>, (T, bool)>,
    pub(super) limit: usize,
}

impl<T> Roll<T> {
    pub(super) fn new(limit: usize) -> Self {
        Self { entries: HashMap::new(), limit }
    }

    pub(super) fn is_full(&self) -> bool {
        self.entries.len() >= self.limit
    }

    pub(super) fn get(&mut self, name: &str) -> Option<&T> {
        let (value, is_regular) = self.entries.get_mut(name)?;
        *is_regular = true;
        Some(value)
    }

    /// Does nothing for a new name when full.
    pub(super) fn insert(&mut self, name: &str, value: T) {
        if let Some((known, _)) = self.entries.get_mut(name) {
            *known = value;
        } else if !self.is_full() {
            self.entries.insert(name.into(), (value, false));
        }
    }

    pub(super) fn make_room(&mut self) {
        if self.is_full() {
            self.entries.retain(|_, (_, is_regular)| *is_regular);
        }
    }
}
