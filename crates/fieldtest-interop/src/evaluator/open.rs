//! The conversations that have not ended, laid out so that thousands of them stay in the processor's cache.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::conversation::Conversation;

const BURST: usize = 64;

#[derive(Clone, Default)]
pub(super) struct Open {
    slots: Vec<Option<Conversation>>,
    free: Vec<u32>,
    freed_in_a_row: usize,
    /// The hash of each key, and its slot. The key itself is only in the conversation.
    by_key: HashTable<(u32, u32)>,
}

fn hash_of(key: &[u8]) -> u32 {
    FxBuildHasher.hash_one(key) as u32
}

/// The table reads both ends of a hash.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Open {
    pub(super) fn get(&self, slot: usize) -> Option<&Conversation> {
        self.slots[slot].as_ref()
    }

    pub(super) fn get_mut(&mut self, slot: usize) -> Option<&mut Conversation> {
        self.slots[slot].as_mut()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Conversation> {
        self.slots.iter().flatten()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Conversation> {
        self.slots.iter_mut().flatten()
    }

    pub(super) fn find(&self, key: &[u8]) -> Option<usize> {
        let hash = hash_of(key);
        let is_it = |&(own, slot): &(u32, u32)| own == hash && self.get(slot as usize).is_some_and(|c| *c.key == *key);
        self.by_key.find(widened(hash), is_it).map(|&(_, slot)| slot as usize)
    }

    /// The slot that was freed last is still in the cache. After a burst of endings none is, and taking them in the
    /// order of their addresses lets the processor fetch them ahead.
    fn free_slot(&mut self) -> u32 {
        let burst = std::mem::take(&mut self.freed_in_a_row);
        if burst > BURST {
            let first = self.free.len() - burst;
            self.free[first..].sort_unstable_by(|a, b| b.cmp(a));
        }
        self.free.pop().unwrap_or(self.slots.len() as u32)
    }

    /// Returns its slot.
    pub(super) fn insert(&mut self, conversation: Conversation) -> usize {
        let slot = self.free_slot();
        if !conversation.key.is_empty() {
            let hash = hash_of(&conversation.key);
            self.by_key.insert_unique(widened(hash), (hash, slot), |&(hash, _)| widened(hash));
        }
        match self.slots.get_mut(slot as usize) {
            Some(place) => *place = Some(conversation),
            None => self.slots.push(Some(conversation)),
        }
        slot as usize
    }

    pub(super) fn take_if_ended(&mut self, slot: usize) -> Option<Conversation> {
        let ended = self.slots[slot].take_if(|conversation| conversation.extras().ending.is_some())?;
        if let Ok(entry) = self.by_key.find_entry(widened(hash_of(&ended.key)), |&(_, own)| own as usize == slot) {
            entry.remove();
        }
        self.free.push(slot as u32);
        self.freed_in_a_row += 1;
        Some(ended)
    }
}
