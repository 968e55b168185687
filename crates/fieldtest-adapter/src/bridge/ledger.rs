//! The writes and calls that have been taken on, so that none is carried out twice.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};

use serde_json::value::RawValue;

const REMEMBERED: usize = 100_000;
/// A longer reply is not kept for repeating.
const MAX_KEPT_REPLY_BYTES: usize = 1024;

#[derive(Default)]
pub(super) struct Ledger {
    entries: HashMap<String, (u64, Seen)>,
    oldest_first: VecDeque<String>,
    hasher: RandomState,
}

/// What is known of a request's id.
#[derive(Clone)]
pub(super) enum Seen {
    Never,
    UnderWay,
    /// With its reply, if that was short enough to keep.
    Answered(Option<Box<RawValue>>),
    OnAnotherRequest,
}

impl Ledger {
    /// Looks a request up, and from now on remembers it.
    pub(super) fn enter(&mut self, key: &str, payload: &[u8]) -> Seen {
        let hash = self.hasher.hash_one(payload);
        if let Some((earlier, seen)) = self.entries.get(key) {
            return if *earlier == hash { seen.clone() } else { Seen::OnAnotherRequest };
        }
        if self.entries.len() >= REMEMBERED
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.entries.remove(&oldest);
        }
        self.entries.insert(key.to_owned(), (hash, Seen::UnderWay));
        self.oldest_first.push_back(key.to_owned());
        Seen::Never
    }

    pub(super) fn answer(&mut self, key: &str, reply: &RawValue) {
        if let Some((_, seen)) = self.entries.get_mut(key) {
            *seen = Seen::Answered((reply.get().len() <= MAX_KEPT_REPLY_BYTES).then(|| reply.to_owned()));
        }
    }
}
