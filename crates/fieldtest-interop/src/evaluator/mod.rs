//! Follows messages through a model. It has no clock and no socket.

mod alarms;
pub(crate) mod conversation;
pub(crate) mod fit;
mod gathering;

use std::collections::VecDeque;
use std::time::Duration;

use fieldtest_core::Verdict;
use rustc_hash::FxHashMap;
use serde::Serialize;

use self::alarms::Alarms;
use self::conversation::{Conversation, Key};
use self::fit::{Evaluation, Judge};
use crate::model::{Action, Machine};
use crate::rule::message::Message;
use crate::rule::template::Scope;
use crate::rule::value::{Number, Value};
use crate::{Event, Kind, Model, Outcome, Outgoing, Trace};

/// How many conversations of each verdict are kept whole, to be explained. The rest are counted.
pub(crate) const EXPLAINED: usize = 20;

/// What a message was to the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// It fitted nothing, or came after the end, and was skipped.
    Unrelated,
    /// A transition took it.
    Taken,
    /// It was one of the model's triggers.
    Sent,
    /// It ended its conversation with a failure.
    Offending,
}

/// A transition that was taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// The conversation, numbered from 0 as they start.
    pub conversation: usize,
    /// The index into the transitions of [`Model::definition`].
    pub transition: usize,
    /// When.
    pub at: Duration,
    /// The index of the message that completed it, or that it sent.
    pub event: Option<usize>,
}

/// How many conversations have come out each way.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// They reached a passing state.
    pub passed: usize,
    /// They failed.
    pub failed: usize,
    /// They ended with too little evidence.
    pub inconclusive: usize,
    /// They have not ended.
    pub open: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Fate {
    pub(crate) role: Role,
    pub(crate) conversation: Option<usize>,
}

#[derive(Clone)]
struct Unsent {
    step: usize,
    slot: Option<usize>,
    summary: String,
}

/// What conversations write down as they go.
#[derive(Clone, Default)]
pub(crate) struct Ledger {
    pub(crate) steps: Vec<Step>,
    outbox: VecDeque<Outgoing>,
    unsent: VecDeque<Unsent>,
}

/// Follows messages and the passing of time through a [`Model`], and says what to send.
///
/// It keeps no message, only what each was to the model. A clone is a snapshot to step back to.
///
/// ```
/// use fieldtest_interop::{Evaluator, Event, Model, Role, Verdict};
/// use std::time::Duration;
///
/// let model: Model = r#"
///     start = "idle"
///     pass = "done"
///     transitions = [
///         { from = "idle", to = "asked", when = 'method == "GET"' },
///         { from = "asked", to = "done", when = "status == 200", within = "1s" },
///     ]
/// "#.parse()?;
///
/// let mut evaluator = Evaluator::new(&model);
/// assert_eq!(evaluator.observe(&Event::request("app", "store", "GET", "/")), Role::Taken);
/// assert_eq!((evaluator.state(), evaluator.next_deadline()), ("asked", Some(Duration::from_secs(1))));
///
/// evaluator.advance(Duration::from_secs(1));
/// assert_eq!(evaluator.verdict(), Verdict::Fail);
/// # Ok::<(), fieldtest_interop::Error>(())
/// ```
#[derive(Clone)]
pub struct Evaluator {
    pub(crate) model: Model,
    pub(crate) ledger: Ledger,
    pub(crate) fates: Vec<Fate>,
    /// The first few conversations of each verdict that have ended.
    pub(crate) ended: Vec<Conversation>,
    /// Every rule's result, when a masked trace is being prepared.
    pub(crate) log: Option<Vec<Evaluation>>,
    pub(crate) now: Duration,
    /// How many messages came before the model had finished.
    pub(crate) judged: usize,
    slots: Vec<Option<Conversation>>,
    free: Vec<usize>,
    by_key: FxHashMap<Key, usize>,
    by_exchange: FxHashMap<u64, usize>,
    alarms: Alarms,
    started: usize,
    tally: Tally,
}

impl Evaluator {
    /// Starts at time zero. If the model starts with a trigger, [`next_trigger`](Self::next_trigger) has it at once.
    pub fn new(model: &Model) -> Self {
        let mut evaluator = Self {
            model: model.clone(),
            ledger: Ledger::default(),
            fates: Vec::new(),
            ended: Vec::new(),
            log: None,
            now: Duration::ZERO,
            judged: 0,
            slots: Vec::new(),
            free: Vec::new(),
            by_key: FxHashMap::default(),
            by_exchange: FxHashMap::default(),
            alarms: Alarms::default(),
            started: 0,
            tally: Tally::default(),
        };
        if model.0.key.is_empty() {
            let mut conversation = Conversation::new(0, Duration::ZERO);
            conversation.settle(&model.0, &mut evaluator.ledger);
            evaluator.admit(conversation);
        }
        evaluator
    }

    /// Takes the next message. Deadlines before its time pass first; one at exactly its time is met.
    pub fn observe(&mut self, event: &Event) -> Role {
        self.ring_while(|deadline| deadline < event.at);
        self.now = self.now.max(event.at);
        self.judged += usize::from(!self.is_finished());
        let mut log = self.log.take();
        let fate = self.as_trigger(event).unwrap_or_else(|| {
            self.route(&mut Judge { index: self.fates.len(), message: Message::new(event), log: log.as_mut() })
        });
        self.log = log;
        self.fates.push(fate);
        fate.role
    }

    /// Says that no further message came up to and including `now`.
    pub fn advance(&mut self, now: Duration) {
        self.ring_while(|deadline| deadline <= now);
        self.now = self.now.max(now);
    }

    /// Observes every message of a trace, and advances to its end.
    pub fn follow(&mut self, trace: &Trace) {
        for event in &trace.events {
            self.observe(event);
            self.ledger.outbox.clear();
        }
        trace.end.into_iter().for_each(|end| self.advance(end));
    }

    /// When [`advance`](Self::advance) would next have an effect.
    pub fn next_deadline(&self) -> Option<Duration> {
        self.alarms.first().map(|(deadline, _)| deadline)
    }

    /// The next message to send. Send them in this order, and observe each as it goes out.
    pub fn next_trigger(&mut self) -> Option<Outgoing> {
        self.ledger.outbox.pop_front()
    }

    /// Whether every conversation that the model expects has ended. With a key and no stated number, never.
    pub fn is_finished(&self) -> bool {
        let Tally { passed, failed, inconclusive, open } = self.tally;
        let wanted = if self.model.0.key.is_empty() { Some(1) } else { self.model.definition().conversations };
        open == 0 && wanted.is_some_and(|wanted| passed + failed + inconclusive >= wanted)
    }

    /// The verdict if nothing more were known.
    pub fn verdict(&self) -> Verdict {
        let Tally { passed, failed, inconclusive, open } = self.tally;
        let is_enough = passed >= self.model.definition().conversations.unwrap_or(1).max(1) && !self.fates.is_empty();
        match () {
            () if failed > 0 => Verdict::Fail,
            () if inconclusive + open == 0 && is_enough => Verdict::Pass,
            () => Verdict::Inconclusive,
        }
    }

    /// The current state. Of several conversations, that of the one that decides the verdict.
    pub fn state(&self) -> &str {
        let state =
            self.worst_first().next().map_or(0, |conversation| conversation.end_state.unwrap_or(conversation.state));
        &self.model.0.states[state].name
    }

    /// How the conversations stand.
    pub fn tally(&self) -> Tally {
        self.tally
    }

    /// The transitions taken so far.
    pub fn steps(&self) -> &[Step] {
        &self.ledger.steps
    }

    /// Ends the run and explains it. `trace` has the messages that were observed, in that order.
    pub fn conclude(mut self, trace: Trace) -> Outcome {
        if trace.events.len() != self.fates.len() {
            self = Self::new(&self.model);
            self.follow(&trace);
        }
        Outcome::new(self, trace)
    }

    pub(crate) fn worst_first(&self) -> impl Iterator<Item = &Conversation> {
        let ended = |verdict| self.ended.iter().filter(move |ended| ended.verdict(&self.model.0) == verdict);
        let open = self.slots.iter().flatten().take(EXPLAINED);
        ended(Verdict::Fail).chain(ended(Verdict::Inconclusive)).chain(open).chain(ended(Verdict::Pass))
    }

    /// Recognises a trigger going out. A trace that was not made from this model need not flag them, or have them.
    fn as_trigger(&mut self, event: &Event) -> Option<Fate> {
        while let Some(Unsent { step, slot, summary }) = self.ledger.unsent.front() {
            let Step { conversation, transition, .. } = self.ledger.steps[*step];
            let Action::Send(sending) = &self.model.0.edges[transition].action else { return None };
            let is_alike = || {
                let is_other_party = self.model.architecture().components().contains(&event.sender)
                    && event.sender != sending.constant.sender;
                let is_same = summary.trim_start_matches("publish ") == event.summary().trim_start_matches("publish ");
                event.receiver == sending.constant.receiver && is_same && !is_other_party
            };
            let is_it = event.triggered || is_alike();
            if !is_it && event.exchange.is_some() {
                return None;
            }
            let (step, slot) = (*step, *slot);
            self.ledger.unsent.pop_front();
            let owner = slot.and_then(|slot| self.slots[slot].as_mut()).filter(|owner| owner.id == conversation);
            if let Some((owner, slot)) = owner.zip(slot) {
                owner.note_sent(is_it.then_some(event));
                self.review(slot);
            }
            if is_it {
                (self.ledger.steps[step].event, self.ledger.steps[step].at) = (Some(self.fates.len()), event.at);
                return Some(Fate { role: Role::Sent, conversation: Some(conversation) });
            }
        }
        None
    }

    fn route(&mut self, judge: &mut Judge<'_>) -> Fate {
        let (machine, event) = (&*self.model.0, judge.message.event);
        let is_keyed = !machine.key.is_empty();
        let asked_by = event
            .exchange
            .filter(|_| is_keyed && event.kind == Kind::Reply)
            .and_then(|id| self.by_exchange.remove(&id));
        let asked_by = asked_by.filter(|&slot| self.slots[slot].as_ref().is_some_and(|asker| asker.is_own(event)));
        let key = if asked_by.is_none() { key_of(machine, &judge.message) } else { None };
        let slot =
            if is_keyed { asked_by.or_else(|| self.by_key.get(key.as_deref()?.as_bytes()).copied()) } else { Some(0) };
        let key = key.filter(|_| slot.is_none()).map(|key| Key::from_slice(key.as_bytes()));
        if let Some(slot) = slot {
            let Some(conversation) = &mut self.slots[slot] else {
                return Fate { role: Role::Unrelated, conversation: Some(0) };
            };
            let id = conversation.id;
            let role = conversation.offer(machine, judge, &mut self.ledger);
            if role != Role::Unrelated {
                self.review(slot);
            }
            return Fate { role, conversation: Some(id) };
        }
        let mut fresh = Conversation::new(self.started, event.at);
        let role = match key {
            _ if machine.definition.conversations.is_some_and(|wanted| self.started >= wanted)
                && self.tally.open == 0 =>
            {
                Role::Unrelated
            }
            Some(_) => fresh.offer(machine, judge, &mut self.ledger),
            None if fresh.refuses(machine, judge) => Role::Offending,
            None => Role::Unrelated,
        };
        if role == Role::Unrelated && fresh.doubt.is_none() {
            return Fate { role, conversation: None };
        }
        fresh.key = key;
        self.admit(fresh);
        Fate { role, conversation: Some(self.started - 1) }
    }

    fn admit(&mut self, conversation: Conversation) {
        let slot = self.free.pop().unwrap_or(self.slots.len());
        self.slots.resize_with(self.slots.len().max(slot + 1), || None);
        self.by_key.extend(conversation.key.clone().map(|key| (key, slot)));
        self.slots[slot] = Some(conversation);
        (self.started, self.tally.open) = (self.started + 1, self.tally.open + 1);
        self.review(slot);
    }

    /// Brings the indexes up to date with a conversation that has changed.
    fn review(&mut self, slot: usize) {
        let machine = &*self.model.0;
        self.ledger
            .unsent
            .iter_mut()
            .rev()
            .take_while(|unsent| unsent.slot.is_none())
            .for_each(|new| new.slot = Some(slot));
        if let Some(ended) = self.slots[slot].take_if(|conversation| conversation.ending.is_some()) {
            ended.key.iter().for_each(|key| _ = self.by_key.remove(key));
            ended.asked.iter().for_each(|asked| _ = self.by_exchange.remove(&asked.exchange));
            self.free.push(slot);
            self.tally.open -= 1;
            let count = match ended.verdict(machine) {
                Verdict::Pass => &mut self.tally.passed,
                Verdict::Inconclusive => &mut self.tally.inconclusive,
                Verdict::Fail => &mut self.tally.failed,
            };
            *count += 1;
            self.ended.extend((*count <= EXPLAINED).then_some(ended));
        } else if let Some(conversation) = &self.slots[slot] {
            self.by_exchange
                .extend(conversation.asked.last().filter(|_| conversation.key.is_some()).map(|a| (a.exchange, slot)));
        }
        self.alarms.set(slot, self.slots[slot].as_ref().and_then(|conversation| conversation.deadline(machine)));
    }

    fn ring_while(&mut self, has_passed: impl Fn(Duration) -> bool) {
        while let Some((deadline, slot)) = self.alarms.first().filter(|(deadline, _)| has_passed(*deadline)) {
            if let Some(conversation) = &mut self.slots[slot] {
                conversation.ring(&self.model.0, deadline, &mut self.ledger);
            }
            self.review(slot);
        }
    }
}

/// The text of the first key that has exactly one value. 7, 7.0 and "7" are one key.
pub(crate) fn key_of<'m>(machine: &'m Machine, message: &'m Message<'_>) -> Option<std::borrow::Cow<'m, str>> {
    machine.key.iter().find_map(|selector| {
        let mut values = selector.select(message, Scope::of(&machine.given)).ok().filter(|values| values.len() == 1)?;
        match values.pop()?.into_owned() {
            Value::Null => None,
            Value::String(text) | Value::Text(text) => Some(text),
            Value::Number(Number::Float(float)) => Some(float.to_string().into()),
            other => Some(other.to_string().into()),
        }
    })
}

impl std::fmt::Debug for Evaluator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Evaluator").field("state", &self.state()).field("tally", &self.tally).finish_non_exhaustive()
    }
}
