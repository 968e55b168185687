//! The messages of a transition that takes several in any order.

use crate::rule::template::Captured;

/// A matching of messages to parts. A message that fits two parts is moved if a later one fits only the first.
#[derive(Clone)]
pub(crate) struct Gathering {
    pub(crate) edge: usize,
    /// For each message kept, the parts that it fits and what it would capture as each.
    messages: Vec<Vec<(usize, Captured)>>,
    /// For each part, its message.
    filled_by: Vec<Option<usize>>,
}

impl Gathering {
    pub(crate) fn new(edge: usize, parts: usize) -> Self {
        Self { edge, messages: Vec::new(), filled_by: vec![None; parts] }
    }

    pub(crate) fn is_open(&self, part: usize) -> bool {
        self.filled_by[part].is_none()
    }

    /// Keeps a message if one more part can then be filled.
    pub(crate) fn add(&mut self, fits: Vec<(usize, Captured)>) -> bool {
        self.messages.push(fits);
        let is_kept = self.seat(self.messages.len() - 1, &mut 0);
        if !is_kept {
            self.messages.pop();
        }
        is_kept
    }

    fn seat(&mut self, message: usize, tried: &mut u64) -> bool {
        let mut parts: Vec<_> = self.messages[message].iter().map(|(part, _)| *part).collect();
        parts.sort_by_key(|&part| !self.is_open(part));
        for part in parts {
            let is_new = *tried & (1 << part) == 0;
            *tried |= 1 << part;
            if is_new && self.filled_by[part].is_none_or(|sitting| self.seat(sitting, tried)) {
                self.filled_by[part] = Some(message);
                return true;
            }
        }
        false
    }

    /// What the messages capture, once every part is filled.
    pub(crate) fn complete(&self) -> Option<Captured> {
        let as_part =
            |(part, message): (usize, &Option<usize>)| self.messages[(*message)?].iter().find(|fit| fit.0 == part);
        let fits: Option<Vec<_>> = self.filled_by.iter().enumerate().map(as_part).collect();
        Some(fits?.into_iter().flat_map(|(_, captured)| captured.clone()).collect())
    }
}
