//! Follows messages through a model. It has no clock and no socket.

mod alarms;
pub(crate) mod conversation;
pub(crate) mod fit;
mod gathering;
mod ledger;
mod open;
mod route;

use std::time::Duration;

use fieldtest_core::Verdict;
use rustc_hash::FxHashMap;
use serde::Serialize;

use self::alarms::Alarms;
use self::conversation::Conversation;
use self::fit::{Evaluation, Judge};
use self::ledger::Ledger;
use self::open::Open;
pub(crate) use self::route::key_of;
use crate::rule::message::Message;
use crate::{Event, Model, Outcome, Outgoing, Trace};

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
    /// It ended its conversation short of a pass.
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
    ledger: Ledger,
    pub(crate) fates: Vec<Fate>,
    /// The first few conversations of each verdict that have ended.
    pub(crate) ended: Vec<Conversation>,
    /// Every rule's result, when a masked trace is being prepared.
    pub(crate) log: Option<Vec<Evaluation>>,
    pub(crate) now: Duration,
    /// How many messages came before the model had finished.
    pub(crate) judged: usize,
    open: Open,
    /// The slot of the conversation that took each request without a reply. That conversation may have ended since.
    by_exchange: FxHashMap<u64, usize>,
    alarms: Alarms,
    started: usize,
    overheard: usize,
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
            open: Open::default(),
            by_exchange: FxHashMap::default(),
            alarms: Alarms::default(),
            started: 0,
            overheard: 0,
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
        self.ledger.messages += 1;
        self.judged += usize::from(!self.is_finished());
        let mut judge = Judge { index: self.fates.len(), message: Message::new(event), log: self.log.take() };
        let fate = self.as_trigger(event).unwrap_or_else(|| self.route(&mut judge));
        self.log = judge.log;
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
        let state = self.worst_first().next().map_or(0, |worst| worst.extras().end_state.unwrap_or(worst.state));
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
        let open = self.open.iter().take(EXPLAINED);
        ended(Verdict::Fail).chain(ended(Verdict::Inconclusive)).chain(open).chain(ended(Verdict::Pass))
    }

    fn admit(&mut self, conversation: Conversation) -> usize {
        let slot = self.open.insert(conversation);
        (self.started, self.tally.open) = (self.started + 1, self.tally.open + 1);
        self.review(slot);
        slot
    }

    /// Brings the tally and the alarms up to date with a conversation that has changed.
    fn review(&mut self, slot: usize) {
        let machine = &*self.model.0;
        self.ledger.assign(slot);
        if let Some(ended) = self.open.take_if_ended(slot) {
            self.tally.open -= 1;
            let count = match ended.verdict(machine) {
                Verdict::Pass => &mut self.tally.passed,
                Verdict::Inconclusive => &mut self.tally.inconclusive,
                Verdict::Fail => &mut self.tally.failed,
            };
            *count += 1;
            self.ended.extend((*count <= EXPLAINED).then_some(ended));
        }
        self.alarms.set(slot, self.open.get(slot).and_then(|conversation| conversation.deadline(machine)));
    }

    fn ring_while(&mut self, has_passed: impl Fn(Duration) -> bool) {
        while let Some((deadline, slot)) = self.alarms.first().filter(|(deadline, _)| has_passed(*deadline)) {
            if let Some(conversation) = self.open.get_mut(slot) {
                conversation.ring(&self.model.0, deadline, &mut self.ledger);
            }
            self.review(slot);
        }
    }
}

impl std::fmt::Debug for Evaluator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Evaluator").field("state", &self.state()).field("tally", &self.tally).finish_non_exhaustive()
    }
}
