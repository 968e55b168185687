//! The deadlines of open conversations, earliest first.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

/// A deadline, the slot of its conversation, and which of that slot's alarms it is.
type Alarm = (Duration, u32, u32);

/// An alarm that has been changed stays queued until it comes first, and is then dropped.
#[derive(Clone, Default)]
pub(super) struct Alarms {
    /// The number of the alarm that counts, by slot.
    latest: Vec<u32>,
    /// Most deadlines are later than all before them, and need no sorting.
    in_order: VecDeque<Alarm>,
    others: BinaryHeap<Reverse<Alarm>>,
}

impl Alarms {
    pub(super) fn first(&self) -> Option<(Duration, usize)> {
        let first = self.in_order.front().into_iter().chain(self.others.peek().map(|Reverse(alarm)| alarm)).min();
        first.map(|&(deadline, slot, _)| (deadline, slot as usize))
    }

    pub(super) fn set(&mut self, slot: usize, deadline: Option<Duration>) {
        self.latest.resize(self.latest.len().max(slot + 1), 0);
        self.latest[slot] = self.latest[slot].wrapping_add(1);
        match deadline.map(|deadline| (deadline, slot as u32, self.latest[slot])) {
            Some(alarm) if self.in_order.back().is_none_or(|last| *last <= alarm) => self.in_order.push_back(alarm),
            Some(alarm) => self.others.push(Reverse(alarm)),
            None => {}
        }
        let counts = |&(_, slot, number): &Alarm| self.latest[slot as usize] == number;
        if self.in_order.len() + self.others.len() > 4 * self.latest.len() {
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
