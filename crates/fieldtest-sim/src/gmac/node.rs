//! The MAC layer, written as firmware is: one timer, and handlers for its interrupt and the radio's.

use super::Fault;

pub(super) const SLOT_TICKS: u16 = 29;
pub(super) const FRAME_SLOTS: u16 = 1129;
const ACTIVE_SLOTS: u16 = 8;
const OWN_SLOT: u16 = 3;
const GUARD_TICKS: u16 = 9;
/// How long a message is on the air.
const AIR_TICKS: u16 = 11;
/// How many neighbours a frame's correction goes by.
const NEIGHBOURS: usize = 3;

/// What the node does that can be seen from outside.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    /// The radio is switched on: a frame begins.
    Wake,
    /// A message goes on the air.
    Transmit {
        /// The sender's slot number.
        slot: u16,
        /// The application's message, or 0 if it has none.
        payload: u8,
    },
    /// A neighbour's message is handed to the application.
    Deliver(u8),
    /// The radio is switched off.
    Sleep,
}

/// What the timer is set for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Alarm {
    FrameStart,
    SlotEnd,
    GuardEnd,
    MessageEnd { payload: u8, offset: u16 },
}

/// A node, from the moment that it is switched on.
#[derive(Debug, Clone)]
pub struct Node {
    fault: Option<Fault>,
    ticks: u64,
    alarm: Alarm,
    /// The value of the 16-bit timer at which the alarm goes off.
    compare: u16,
    slot: u16,
    slot_start: u16,
    listening: bool,
    last_heard_in: Option<u16>,
    phase_errors: Vec<i16>,
    outbox: u8,
    frames: u32,
}

impl Node {
    /// A sound node, or one with a fault.
    pub fn new(fault: Option<Fault>) -> Self {
        Self {
            fault,
            ticks: 0,
            alarm: Alarm::FrameStart,
            compare: 0,
            slot: 0,
            slot_start: 0,
            listening: false,
            last_heard_in: None,
            phase_errors: Vec::new(),
            outbox: 0,
            frames: 0,
        }
    }

    /// The ticks since it was switched on.
    pub fn ticks(&self) -> u64 {
        self.ticks
    }

    fn has(&self, fault: Fault) -> bool {
        self.fault == Some(fault)
    }

    fn timer(&self) -> u16 {
        self.ticks as u16
    }

    /// The application hands over a message for the next slot of its own. A later one replaces it.
    pub fn submit(&mut self, payload: u8) {
        self.outbox = payload;
    }

    /// A neighbour's message starts on the air.
    pub(crate) fn hear(&mut self, payload: u8) {
        let offset = self.timer().wrapping_sub(self.slot_start);
        let fits = offset.saturating_add(AIR_TICKS) < SLOT_TICKS + u16::from(self.has(Fault::ShortTail));
        if matches!(self.alarm, Alarm::MessageEnd { .. }) && !self.has(Fault::IgnoredCollision) {
            self.set_alarm(Alarm::SlotEnd, SLOT_TICKS);
        } else if self.listening && fits {
            self.listening = false;
            self.set_alarm(Alarm::MessageEnd { payload, offset }, offset + AIR_TICKS);
        }
    }

    /// Runs up to and including the tick `end`, or until the node gives a signal.
    pub fn run_until(&mut self, end: u64) -> Option<Signal> {
        loop {
            let due = self.ticks + u64::from(self.ticks_to_alarm());
            if due > end {
                self.ticks = self.ticks.max(end);
                return None;
            }
            self.ticks = due;
            if let Some(signal) = self.on_alarm() {
                return Some(signal);
            }
        }
    }

    fn ticks_to_alarm(&self) -> u16 {
        match self.has(Fault::WrappingCounter) {
            true => self.compare.saturating_sub(self.timer()),
            false => self.compare.wrapping_sub(self.timer()),
        }
    }

    /// Sets the timer for so many ticks into the current slot.
    fn set_alarm(&mut self, alarm: Alarm, offset: u16) {
        (self.alarm, self.compare) = (alarm, self.slot_start.wrapping_add(offset));
    }

    fn on_alarm(&mut self) -> Option<Signal> {
        match self.alarm {
            Alarm::FrameStart => {
                (self.frames, self.last_heard_in) = (self.frames.saturating_add(1), None);
                self.begin_slot(0);
                Some(Signal::Wake)
            }
            Alarm::SlotEnd if self.slot + 1 == ACTIVE_SLOTS => {
                self.fall_asleep();
                Some(Signal::Sleep)
            }
            Alarm::SlotEnd => {
                self.begin_slot(self.slot + 1);
                None
            }
            Alarm::GuardEnd => self.transmit(),
            Alarm::MessageEnd { payload, offset } => {
                if self.phase_errors.len() < NEIGHBOURS {
                    self.phase_errors.push(offset as i16 - GUARD_TICKS as i16);
                }
                self.last_heard_in = Some(self.slot);
                self.set_alarm(Alarm::SlotEnd, SLOT_TICKS);
                Some(Signal::Deliver(payload))
            }
        }
    }

    fn begin_slot(&mut self, slot: u16) {
        (self.slot, self.slot_start) = (slot, self.timer());
        let sends = slot == OWN_SLOT + u16::from(self.has(Fault::WrongSlot));
        self.listening = !(sends || self.has(Fault::DeafLastSlot) && slot + 1 == ACTIVE_SLOTS);
        if sends {
            self.set_alarm(Alarm::GuardEnd, self.guard_time())
        } else {
            self.set_alarm(Alarm::SlotEnd, SLOT_TICKS)
        }
    }

    fn guard_time(&self) -> u16 {
        match self.fault {
            Some(Fault::ShortGuard) => GUARD_TICKS - 1,
            Some(Fault::EarlySend) if self.outbox != 0 => 0,
            Some(Fault::LateSend) if self.last_heard_in == Some(OWN_SLOT - 1) => GUARD_TICKS + 2,
            _ => GUARD_TICKS,
        }
    }

    fn transmit(&mut self) -> Option<Signal> {
        self.set_alarm(Alarm::SlotEnd, SLOT_TICKS);
        let payload = if self.has(Fault::StaleMessage) { self.outbox } else { std::mem::take(&mut self.outbox) };
        let slot = self.slot + u16::from(self.has(Fault::WrongSlotNumber));
        (!self.has(Fault::Silence) || self.frames <= 4).then_some(Signal::Transmit { slot, payload })
    }

    fn fall_asleep(&mut self) {
        (self.listening, self.slot_start) = (false, self.timer());
        let sleep = ((FRAME_SLOTS - ACTIVE_SLOTS) * SLOT_TICKS).wrapping_add_signed(self.correction());
        self.phase_errors.clear();
        self.set_alarm(Alarm::FrameStart, sleep);
    }

    /// Half the median phase error or, with too few neighbours for a median, half the first.
    fn correction(&mut self) -> i16 {
        let error = if self.phase_errors.len() == NEIGHBOURS && !self.has(Fault::NoMedian) {
            self.phase_errors.sort_unstable();
            self.phase_errors[NEIGHBOURS / 2]
        } else {
            self.phase_errors.first().copied().unwrap_or(0)
        };
        match self.fault {
            Some(Fault::MissedResync) => 0,
            Some(Fault::Overcorrection) => error,
            _ => error / 2,
        }
    }
}
