//! The deadlines of open conversations, earliest first.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

/// A deadline and the slot of its conversation.
type Alarm = (Duration, usize);

/// An alarm that has been changed stays queued until it comes first, and is then dropped.
#[derive(Clone, Default)]
pub(super) struct Alarms {
    /// The deadline that counts, by slot.
    due: Vec<Option<Duration>>,
    /// Most deadlines are later than all before them, and need no sorting.
    in_order: VecDeque<Alarm>,
    others: BinaryHeap<Reverse<Alarm>>,
}

impl Alarms {
    pub(super) fn first(&self) -> Option<Alarm> {
        self.in_order.front().into_iter().chain(self.others.peek().map(|Reverse(alarm)| alarm)).min().copied()
    }

    pub(super) fn set(&mut self, slot: usize, deadline: Option<Duration>) {
        self.due.resize(self.due.len().max(slot + 1), None);
        if std::mem::replace(&mut self.due[slot], deadline) == deadline {
            return;
        }
        match deadline.map(|deadline| (deadline, slot)) {
            Some(alarm) if self.in_order.back().is_none_or(|last| *last <= alarm) => self.in_order.push_back(alarm),
            Some(alarm) => self.others.push(Reverse(alarm)),
            None => {}
        }
        let counts = |&(deadline, slot): &Alarm| self.due[slot] == Some(deadline);
        if self.in_order.len() + self.others.len() > 4 * self.due.len() {
            self.in_order.retain(counts);
            self.others.retain(|Reverse(alarm)| counts(alarm));
        }
        while self.in_order.front().is_some_and(|alarm| !counts(alarm)) {
            self.in_order.pop_front();
        }
        while self.others.peek().is_some_and(|Reverse(alarm)| !counts(alarm)) {
            self.others.pop();
        }
    }
}
