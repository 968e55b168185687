//! One walk through the state machine.

mod offer;

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;

use fieldtest_core::Verdict;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::gathering::Gathering;
use super::ledger::Ledger;
use super::{Role, Step};
use crate::model::pattern::Pattern;
use crate::model::{Action, COUNTER, Machine};
use crate::rule::template::{Captured, Scope};
use crate::rule::value::Value;
use crate::{Event, Kind, Outgoing};

const MAX_UNANSWERED: usize = 1024;

/// The text that tells a conversation apart, or nothing. A short one is held inline, so finding it follows no pointer.
pub(crate) type Key = SmallVec<[u8; 16]>;

/// A request of this conversation that has no reply yet. Its parties are kept as hashes, which need no allocation.
#[derive(Clone, Copy)]
struct Asked {
    exchange: u64,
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
    /// A message was meant for a transition, and the capture lacks what its rules need.
    Unseen {
        event: usize,
    },
    /// A message would have started a conversation, had it had a key.
    Keyless {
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

/// Two cache lines, which hold all that most conversations need until they end.
#[derive(Clone, Default)]
#[repr(align(64))]
pub(crate) struct Conversation {
    pub(crate) id: usize,
    pub(super) key: Key,
    /// Where it waits, or last waited.
    pub(crate) state: usize,
    pub(crate) entered: Duration,
    pub(crate) captured: Captured,
    extras: Option<Box<Extras>>,
}

#[derive(Clone)]
pub(crate) struct Extras {
    /// How often each loop's transition has been taken.
    rounds: Vec<(usize, u64)>,
    gatherings: Vec<Gathering>,
    asked: Vec<Asked>,
    /// Triggers not yet seen to be sent. Deadlines wait for them.
    pub(crate) unsent: usize,
    /// None of those has been sent, so nothing that comes can be their effect.
    unprompted: bool,
    /// Why reaching a passing state would not prove a pass.
    pub(crate) doubt: Option<&'static str>,
    pub(crate) ending: Option<Ending>,
    /// The end state that it went to.
    pub(crate) end_state: Option<usize>,
}

impl Extras {
    const fn none() -> Self {
        let (unsent, unprompted, doubt) = (0, false, None);
        Self {
            rounds: vec![],
            gatherings: vec![],
            asked: vec![],
            unsent,
            unprompted,
            doubt,
            ending: None,
            end_state: None,
        }
    }
}

impl Conversation {
    pub(crate) fn new(id: usize, entered: Duration) -> Self {
        Self { id, entered, ..Self::default() }
    }

    pub(crate) fn extras(&self) -> &Extras {
        static NONE: Extras = Extras::none();
        self.extras.as_deref().unwrap_or(&NONE)
    }

    fn extras_mut(&mut self) -> &mut Extras {
        self.extras.get_or_insert_with(|| Box::new(Extras::none()))
    }

    fn end(&mut self, ending: Ending) -> Role {
        self.extras_mut().ending = Some(ending);
        Role::Offending
    }

    pub(crate) fn key(&self) -> Option<&str> {
        str::from_utf8(&self.key).ok().filter(|key| !key.is_empty())
    }

    pub(crate) fn scope<'a>(&'a self, machine: &'a Machine) -> Scope<'a> {
        Scope { given: &machine.given, captured: &self.captured, since: self.entered }
    }

    pub(crate) fn verdict(&self, machine: &Machine) -> Verdict {
        match self.extras().ending {
            Some(Ending::Reached { edge, .. }) if machine.is_failing(&machine.edges[edge]) => Verdict::Fail,
            Some(Ending::Reached { .. }) if self.extras().doubt.is_none() => Verdict::Pass,
            None | Some(Ending::Reached { .. } | Ending::Unseen { .. } | Ending::Keyless { .. } | Ending::Stuck(_)) => {
                Verdict::Inconclusive
            }
            Some(_) => Verdict::Fail,
        }
    }

    pub(crate) fn deadline(&self, machine: &Machine) -> Option<Duration> {
        let (delay, _) =
            machine.states[self.state].alarm.filter(|_| self.extras().unsent == 0 && self.extras().ending.is_none())?;
        Some(self.entered.saturating_add(delay))
    }

    pub(crate) fn is_own(&self, reply: &Event) -> bool {
        reply.kind == Kind::Reply && self.extras().asked.iter().any(|asked| Some(asked.exchange) == reply.exchange)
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
            && self.extras().asked.iter().any(could_mean)
    }

    pub(crate) fn is_open(&self, edge: usize, part: usize) -> bool {
        self.extras()
            .gatherings
            .iter()
            .find(|gathering| gathering.edge == edge)
            .is_none_or(|gathering| gathering.is_open(part))
    }

    fn rounds_of(&self, edge: usize) -> u64 {
        self.extras().rounds.iter().find(|(own, _)| *own == edge).map_or(0, |(_, rounds)| *rounds)
    }

    fn note_request(&mut self, event: &Event) {
        if let (Kind::Request, Some(exchange)) = (event.kind, event.exchange) {
            if self.extras().asked.len() == MAX_UNANSWERED {
                self.extras_mut().asked.remove(0);
            }
            self.extras_mut().asked.push(Asked {
                exchange,
                caller: party(&event.sender),
                responder: party(&event.receiver),
            });
        }
    }

    /// Notes that one of its triggers has gone out. The next state's time runs from the last of them.
    pub(super) fn note_sent(&mut self, event: Option<&Event>) {
        let extras = self.extras_mut();
        (extras.unsent, extras.unprompted) = (extras.unsent - 1, false);
        if let Some(event) = event {
            self.note_request(event);
            self.entered = if self.extras().unsent == 0 { event.at } else { self.entered };
        }
    }

    fn set(&mut self, name: Arc<str>, value: Value<'static>) {
        match self.captured.binary_search_by(|(own, _)| own.cmp(&name)) {
            Ok(index) => self.captured[index].1 = value,
            Err(index) => self.captured.insert(index, (name, value)),
        }
    }

    fn take(&mut self, machine: &Machine, index: usize, at: Duration, event: Option<usize>, ledger: &mut Ledger) {
        let edge = &machine.edges[index];
        if edge.times.is_some() {
            let rounds = self.rounds_of(index) + 1;
            self.extras_mut().rounds.retain(|(own, _)| *own != index);
            self.extras_mut().rounds.push((index, rounds));
            self.set(COUNTER.into(), Value::count(rounds as usize));
        }
        ledger.steps.push(Step { conversation: self.id, transition: index, at, event });
        if machine.states[edge.to].end.is_some() {
            self.extras_mut().end_state = Some(edge.to);
            self.end(Ending::Reached { edge: index, event });
        } else if event.is_none() && ledger.is_circling() {
            self.end(Ending::Stuck("the model took a million steps with no message".to_owned()));
        } else {
            (self.state, self.entered) = (edge.to, at);
            self.extras.iter_mut().for_each(|extras| extras.gatherings.clear());
        }
    }

    /// Takes the transitions that need no message: triggers, and the exits of loops that are used up.
    pub(super) fn settle(&mut self, machine: &Machine, ledger: &mut Ledger) {
        while self.extras().ending.is_none() {
            let out = || machine.states[self.state].out.iter().map(|&index| (index, &machine.edges[index]));
            let used_up = out().find(|(index, edge)| edge.times.is_some_and(|times| self.rounds_of(*index) >= times));
            let is_next = |action: &Action| match action {
                Action::Exit => used_up.is_some(),
                Action::Send(_) => used_up.is_none(),
                _ => false,
            };
            let Some((index, edge)) = out().find(|(_, edge)| is_next(&edge.action)) else { return };
            self.extras_mut().rounds.retain(|(own, _)| used_up.is_none_or(|(used_up, _)| *own != used_up));
            self.take(machine, index, self.entered, None, ledger);
            let Action::Send(sending) = &edge.action else { continue };
            let waits = self.extras().unsent > 0;
            match sending.fill(self.scope(machine)).and_then(|outgoing| ledger.post(Outgoing { waits, ..outgoing })) {
                Ok(()) => {
                    let extras = self.extras_mut();
                    (extras.unprompted, extras.unsent) = (extras.unprompted || !waits, extras.unsent + 1);
                }
                Err(cause) => {
                    (self.state, self.extras_mut().end_state) = (edge.from, None);
                    self.end(Ending::Stuck(format!("its trigger cannot be written: {cause}")));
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
            self.extras_mut().ending = Some(Ending::Silence { deadline });
        }
    }
}
