//! What conversations write down as they go.

use std::collections::VecDeque;

use super::Step;
use crate::Outgoing;

/// A model that takes more steps than these, and so many more for each message, is going round in circles.
const SPARE_STEPS: usize = 1_000_000;
const STEPS_PER_MESSAGE: usize = 16;

/// The most memory for triggers that wait their turn.
const MAX_UNSENT_BYTES: usize = 256 << 20;

/// A trigger that has not been seen to go out.
#[derive(Clone)]
pub(super) struct Unsent {
    pub(super) step: usize,
    pub(super) slot: Option<usize>,
    pub(super) summary: String,
    bytes: usize,
}

#[derive(Clone, Default)]
pub(super) struct Ledger {
    pub(super) steps: Vec<Step>,
    pub(super) messages: usize,
    pub(super) outbox: VecDeque<Outgoing>,
    unsent: VecDeque<Unsent>,
    unsent_bytes: usize,
}

impl Ledger {
    pub(super) fn is_circling(&self) -> bool {
        self.steps.len() > SPARE_STEPS + STEPS_PER_MESSAGE * self.messages
    }

    /// Queues the trigger of the last step.
    pub(super) fn post(&mut self, outgoing: Outgoing) -> Result<(), String> {
        let (step, bytes) = (self.steps.len() - 1, outgoing.event.weight() + size_of::<Outgoing>());
        if self.unsent_bytes + bytes > MAX_UNSENT_BYTES {
            return Err(format!("over {} MiB of triggers would wait to be sent", MAX_UNSENT_BYTES >> 20));
        }
        self.unsent_bytes += bytes;
        self.unsent.push_back(Unsent { step, slot: None, summary: outgoing.event.summary(), bytes });
        self.outbox.push_back(outgoing);
        Ok(())
    }

    /// Says whose the newest triggers are, which a conversation that has just started could not.
    pub(super) fn assign(&mut self, slot: usize) {
        self.unsent.iter_mut().rev().take_while(|unsent| unsent.slot.is_none()).for_each(|new| new.slot = Some(slot));
    }

    pub(super) fn first_unsent(&self) -> Option<&Unsent> {
        self.unsent.front()
    }

    pub(super) fn drop_first_unsent(&mut self) {
        self.unsent_bytes -= self.unsent.pop_front().map_or(0, |unsent| unsent.bytes);
    }
}
