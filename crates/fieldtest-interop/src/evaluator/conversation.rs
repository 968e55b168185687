//! One walk through the state machine.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;

use fieldtest_core::Verdict;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::fit::{Fit, Judge};
use super::gathering::Gathering;
use super::{Ledger, Role, Step, Unsent};
use crate::definition::Unrelated;
use crate::model::pattern::Pattern;
use crate::model::{Action, COUNTER, Machine};
use crate::rule::template::{Captured, Scope};
use crate::rule::value::Value;
use crate::{Event, Kind, Outgoing};

/// A model that takes this many steps with no message is going round in circles.
const MAX_SILENT_STEPS: u32 = 100_000;
const MAX_UNANSWERED: usize = 1024;

/// The text that tells a conversation apart. A short one is held inline, so that finding it follows no pointer.
pub(crate) type Key = SmallVec<[u8; 24]>;

/// A request of this conversation that has no reply yet. Its parties are kept as hashes, which need no allocation.
#[derive(Clone, Copy)]
pub(crate) struct Asked {
    pub(crate) exchange: u64,
    caller: u64,
    responder: u64,
}

fn party(name: &str) -> u64 {
    FxBuildHasher.hash_one(name)
}

#[derive(Clone)]
pub(crate) enum Ending {
    /// A transition led to an end, on a message if it had one.
    Reached {
        edge: usize,
        event: Option<usize>,
    },
    /// A message was meant for a transition, and broke its rules.
    Broke {
        event: usize,
    },
    Stray {
        event: usize,
    },
    Forbidden {
        event: usize,
        never: usize,
    },
    /// The state's time ran out.
    Silence {
        deadline: Duration,
    },
    /// The model itself could not go on.
    Stuck(String),
}

#[derive(Clone, Default)]
pub(crate) struct Conversation {
    pub(crate) id: usize,
    pub(super) key: Option<Key>,
    /// Where it waits, or last waited.
    pub(crate) state: usize,
    /// The end state that it went to from there.
    pub(crate) end_state: Option<usize>,
    pub(crate) entered: Duration,
    pub(crate) captured: Captured,
    /// How often each loop's transition has been taken.
    rounds: Vec<(usize, u64)>,
    gatherings: Vec<Gathering>,
    pub(crate) asked: SmallVec<[Asked; 1]>,
    /// Triggers not yet seen to be sent. Deadlines wait for them.
    pub(crate) unsent: usize,
    /// None of those has been sent, so nothing that comes can be their effect.
    unprompted: bool,
    silent_steps: u32,
    /// Why reaching a passing state would not prove a pass.
    pub(crate) doubt: Option<&'static str>,
    pub(crate) ending: Option<Ending>,
}

impl Conversation {
    pub(crate) fn new(id: usize, entered: Duration) -> Self {
        Self { id, entered, ..Self::default() }
    }

    pub(crate) fn key(&self) -> Option<&str> {
        str::from_utf8(self.key.as_ref()?).ok()
    }

    pub(crate) fn scope<'a>(&'a self, machine: &'a Machine) -> Scope<'a> {
        Scope { given: &machine.given, captured: &self.captured, since: self.entered }
    }

    pub(crate) fn verdict(&self, machine: &Machine) -> Verdict {
        match self.ending {
            Some(Ending::Reached { edge, .. }) if machine.is_failing(&machine.edges[edge]) => Verdict::Fail,
            Some(Ending::Reached { .. }) if self.doubt.is_none() => Verdict::Pass,
            None | Some(Ending::Reached { .. } | Ending::Stuck(_)) => Verdict::Inconclusive,
            Some(_) => Verdict::Fail,
        }
    }

    pub(crate) fn deadline(&self, machine: &Machine) -> Option<Duration> {
        let (delay, _) = machine.states[self.state].alarm.filter(|_| self.unsent == 0 && self.ending.is_none())?;
        Some(self.entered.saturating_add(delay))
    }

    pub(crate) fn is_own(&self, reply: &Event) -> bool {
        reply.kind == Kind::Reply && self.asked.iter().any(|asked| Some(asked.exchange) == reply.exchange)
    }

    /// Whether this is the reply to someone else's request, where the pattern awaits the reply to ours.
    pub(crate) fn is_foreign(&self, event: &Event, pattern: &Pattern) -> bool {
        let could_mean = |asked: &Asked| {
            pattern.sender.as_ref().is_none_or(|_| asked.responder == party(&event.sender))
                && pattern.receiver.as_ref().is_none_or(|_| asked.caller == party(&event.receiver))
        };
        event.kind == Kind::Reply
            && event.exchange.is_some()
            && !self.is_own(event)
            && self.asked.iter().any(could_mean)
    }

    pub(crate) fn is_open(&self, edge: usize, part: usize) -> bool {
        self.gatherings.iter().find(|gathering| gathering.edge == edge).is_none_or(|gathering| gathering.is_open(part))
    }

    fn rounds_of(&self, edge: usize) -> u64 {
        self.rounds.iter().find(|(own, _)| *own == edge).map_or(0, |(_, rounds)| *rounds)
    }

    fn note_request(&mut self, event: &Event) {
        if let (Kind::Request, Some(exchange)) = (event.kind, event.exchange) {
            if self.asked.len() == MAX_UNANSWERED {
                self.asked.remove(0);
            }
            self.asked.push(Asked { exchange, caller: party(&event.sender), responder: party(&event.receiver) });
        }
    }

    /// Notes that one of its triggers has gone out. The next state's time runs from the last of them.
    pub(super) fn note_sent(&mut self, event: Option<&Event>) {
        (self.unsent, self.unprompted) = (self.unsent - 1, false);
        if let Some(event) = event {
            self.note_request(event);
            self.entered = if self.unsent == 0 { event.at } else { self.entered };
        }
    }

    /// Ends the conversation if the message is one that must not come.
    pub(super) fn refuses(&mut self, machine: &Machine, judge: &mut Judge<'_>) -> bool {
        let event = judge.message.event;
        for &never in machine.states[self.state].never.iter().filter(|&&never| machine.never[never].sees(event)) {
            if self.forbidding_fit(&machine.never[never], machine, judge).is_some() {
                self.ending = Some(Ending::Forbidden { event: judge.index, never });
                return true;
            }
        }
        false
    }

    /// A message that may or may not be the forbidden one fails nothing, but rules out a pass.
    fn forbidding_fit(&mut self, pattern: &Pattern, machine: &Machine, judge: &mut Judge<'_>) -> Option<Captured> {
        match judge.fit(pattern, self.scope(machine)) {
            Fit::Whole(captured) => return Some(captured),
            Fit::ButForBody | Fit::ButForMasks(_) => {
                self.doubt = Some("a message that may be a forbidden one could not be inspected")
            }
            Fit::BreaksData | Fit::BreaksProtocol => {}
        }
        None
    }

    pub(super) fn offer(&mut self, machine: &Machine, judge: &mut Judge<'_>, ledger: &mut Ledger) -> Role {
        let event = judge.message.event;
        let role = match () {
            () if self.refuses(machine, judge) => Role::Offending,
            () if self.unprompted && !self.is_own(event) => Role::Unrelated,
            () => self.try_transitions(machine, judge, ledger),
        };
        if event.kind == Kind::Reply && role != Role::Offending {
            self.asked.retain(|asked| Some(asked.exchange) != event.exchange);
        }
        role
    }

    fn try_transitions(&mut self, machine: &Machine, judge: &mut Judge<'_>, ledger: &mut Ledger) -> Role {
        let event = judge.message.event;
        let (mut is_kept, mut fits_something, mut is_meant) = (false, false, false);
        for &index in &machine.states[self.state].out {
            let edge = &machine.edges[index];
            if edge.within.is_some_and(|within| event.at > self.entered.saturating_add(within)) {
                continue;
            }
            let mut fits = SmallVec::<[_; 1]>::new();
            for (part, pattern) in edge.patterns().iter().enumerate() {
                let is_seen = pattern.sees(event) && !self.is_foreign(event, pattern);
                if machine.is_failing(edge) {
                    fits.extend(
                        is_seen.then(|| self.forbidding_fit(pattern, machine, judge)).flatten().map(|c| (part, c)),
                    );
                    continue;
                }
                match if is_seen { judge.fit(pattern, self.scope(machine)) } else { Fit::BreaksProtocol } {
                    Fit::Whole(captured) => fits.push((part, captured)),
                    Fit::ButForMasks(captured) => {
                        self.doubt = Some("a rule needs a credential that is masked in this trace");
                        fits.push((part, captured));
                    }
                    Fit::BreaksData | Fit::ButForBody => is_meant |= self.is_open(index, part),
                    Fit::BreaksProtocol => {
                        is_meant |= self.is_open(index, part) && self.is_only_reply(pattern, machine, judge)
                    }
                }
            }
            if fits.is_empty() {
                continue;
            }
            fits_something = true;
            let captured = match edge.patterns().len() {
                1 => fits.pop().map(|(_, captured)| captured),
                parts => self.gather(index, parts, fits.into_vec(), &mut is_kept),
            };
            if let Some(captured) = captured {
                self.note_request(event);
                captured.into_iter().for_each(|(name, value)| self.set(name, value));
                self.silent_steps = 0;
                self.take(machine, index, event.at, Some(judge.index), ledger);
                self.settle(machine, ledger);
                return Role::Taken;
            }
        }
        if is_kept {
            self.note_request(event);
            return Role::Taken;
        }
        let is_stray = machine.definition.unrelated == Unrelated::Fail && event.kind != Kind::Control;
        self.ending = match () {
            () if is_meant && !fits_something => Some(Ending::Broke { event: judge.index }),
            () if is_stray => Some(Ending::Stray { event: judge.index }),
            () => return Role::Unrelated,
        };
        Role::Offending
    }

    /// The reply to our one open request to a party is never unrelated to a pattern that awaits that party's reply.
    fn is_only_reply(&self, pattern: &Pattern, machine: &Machine, judge: &mut Judge<'_>) -> bool {
        let event = judge.message.event;
        let could_answer = |asked: &&Asked| pattern.sender.is_none() || asked.responder == party(&event.sender);
        pattern.awaits_reply
            && self.is_own(event)
            && self.asked.iter().filter(could_answer).count() == 1
            && judge.is_on_route(pattern, self.scope(machine))
    }

    fn gather(
        &mut self,
        edge: usize,
        parts: usize,
        fits: Vec<(usize, Captured)>,
        is_kept: &mut bool,
    ) -> Option<Captured> {
        if self.gatherings.iter().all(|gathering| gathering.edge != edge) {
            self.gatherings.push(Gathering::new(edge, parts));
        }
        let gathering = self.gatherings.iter_mut().find(|gathering| gathering.edge == edge)?;
        *is_kept |= gathering.add(fits);
        gathering.complete()
    }

    fn set(&mut self, name: Arc<str>, value: Value<'static>) {
        match self.captured.iter_mut().find(|(own, _)| *own == name) {
            Some((_, old)) => *old = value,
            None => self.captured.push((name, value)),
        }
    }

    fn take(&mut self, machine: &Machine, index: usize, at: Duration, event: Option<usize>, ledger: &mut Ledger) {
        let edge = &machine.edges[index];
        if edge.times.is_some() {
            let rounds = self.rounds_of(index) + 1;
            self.rounds.retain(|(own, _)| *own != index);
            self.rounds.push((index, rounds));
            self.set(COUNTER.into(), Value::count(rounds as usize));
        }
        ledger.steps.push(Step { conversation: self.id, transition: index, at, event });
        self.silent_steps += 1;
        if machine.states[edge.to].end.is_some() {
            (self.end_state, self.ending) = (Some(edge.to), Some(Ending::Reached { edge: index, event }));
        } else if self.silent_steps > MAX_SILENT_STEPS {
            self.ending = Some(Ending::Stuck(format!("the model took {MAX_SILENT_STEPS} steps with no message")));
        } else {
            (self.state, self.entered) = (edge.to, at);
            self.gatherings.clear();
        }
    }

    /// Takes the transitions that need no message: triggers, and the exits of loops that are used up.
    pub(super) fn settle(&mut self, machine: &Machine, ledger: &mut Ledger) {
        while self.ending.is_none() {
            let out = || machine.states[self.state].out.iter().map(|&index| (index, &machine.edges[index]));
            let used_up = out().find(|(index, edge)| edge.times.is_some_and(|times| self.rounds_of(*index) >= times));
            let is_next = |action: &Action| match action {
                Action::Exit => used_up.is_some(),
                Action::Send(_) => used_up.is_none(),
                _ => false,
            };
            let Some((index, edge)) = out().find(|(_, edge)| is_next(&edge.action)) else { return };
            self.rounds.retain(|(own, _)| used_up.is_none_or(|(used_up, _)| *own != used_up));
            self.take(machine, index, self.entered, None, ledger);
            let Action::Send(sending) = &edge.action else { continue };
            match sending.fill(self.scope(machine)) {
                Ok(outgoing) => {
                    let (step, summary) = (ledger.steps.len() - 1, outgoing.event.summary());
                    ledger.unsent.push_back(Unsent { step, slot: None, summary });
                    ledger.outbox.push_back(Outgoing { waits: self.unsent > 0, ..outgoing });
                    (self.unprompted, self.unsent) = (self.unprompted || self.unsent == 0, self.unsent + 1);
                }
                Err(cause) => {
                    (self.state, self.end_state) = (edge.from, None);
                    self.ending = Some(Ending::Stuck(format!("its trigger cannot be written: {cause}")));
                }
            }
        }
    }

    /// The state's time has run out.
    pub(super) fn ring(&mut self, machine: &Machine, deadline: Duration, ledger: &mut Ledger) {
        let edge = machine.states[self.state].alarm.and_then(|(_, edge)| edge);
        if let Some(edge) = edge {
            self.take(machine, edge, deadline, None, ledger);
            self.settle(machine, ledger);
        }
        if edge.is_none_or(|edge| machine.is_failing(&machine.edges[edge])) {
            self.ending = Some(Ending::Silence { deadline });
        }
    }
}
