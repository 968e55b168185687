//! Finds the conversation that a message belongs to.

use super::conversation::{Conversation, Key};
use super::fit::Judge;
use super::ledger::Unsent;
use super::{Evaluator, Fate, Role, Step};
use crate::model::{Action, Machine};
use crate::rule::message::{Message, Truth};
use crate::rule::template::Scope;
use crate::rule::value::{Number, Value};
use crate::{Event, Kind};

/// How often in a run a message with no key is shown to an open conversation.
const MOST_OVERHEARD: usize = 20_000_000;

impl Evaluator {
    /// Recognises a trigger going out. A trace that was not made from this model need not flag them, or have them.
    pub(super) fn as_trigger(&mut self, event: &Event) -> Option<Fate> {
        while let Some(Unsent { step, slot, summary, .. }) = self.ledger.first_unsent() {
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
            self.ledger.drop_first_unsent();
            let owner = slot.and_then(|slot| self.open.get_mut(slot)).filter(|owner| owner.id == conversation);
            if let Some((owner, slot)) = owner.zip(slot) {
                owner.note_sent(is_it.then_some(event));
                self.review(slot);
            }
            if is_it {
                slot.into_iter().for_each(|slot| self.expect_reply(event, slot));
                (self.ledger.steps[step].event, self.ledger.steps[step].at) = (Some(self.fates.len()), event.at);
                return Some(Fate { role: Role::Sent, conversation: Some(conversation) });
            }
        }
        None
    }

    pub(super) fn route(&mut self, judge: &mut Judge<'_>) -> Fate {
        let (machine, event) = (&*self.model.0, judge.message.event);
        let asked_by = event.exchange.filter(|_| event.kind == Kind::Reply).and_then(|id| self.by_exchange.remove(&id));
        let slot = match asked_by {
            _ if machine.key.is_empty() => 0,
            Some(slot) if self.open.get(slot).is_some_and(|asker| asker.is_own(event)) => slot,
            Some(_) => return self.start(Key::new(), judge),
            None => {
                let key = key_of(machine, &judge.message).unwrap_or_default();
                if key.is_empty() {
                    drop(key);
                    self.overhear(judge);
                    return self.start(Key::new(), judge);
                }
                match self.open.find(key.as_bytes()) {
                    Some(slot) => slot,
                    None => return self.start(Key::from_slice(key.as_bytes()), judge),
                }
            }
        };
        let Some(conversation) = self.open.get_mut(slot) else {
            return Fate { role: Role::Unrelated, conversation: Some(0) };
        };
        let (id, role) = (conversation.id, conversation.offer(machine, judge, &mut self.ledger));
        if role != Role::Unrelated {
            self.review(slot);
            self.expect_reply(event, slot);
        }
        Fate { role, conversation: Some(id) }
    }

    /// Shows a message with no key to the conversations whose state may forbid it. A reply is judged by its request.
    fn overhear(&mut self, judge: &mut Judge<'_>) {
        let (machine, event) = (&*self.model.0, judge.message.event);
        if event.kind == Kind::Reply || self.tally.open == 0 {
            return;
        }
        if self.overheard > MOST_OVERHEARD {
            if let Some(any) = self.open.iter_mut().next() {
                any.doubt("too many messages with no key may be forbidden ones");
            }
            return;
        }
        for (index, state) in machine.states.iter().enumerate() {
            let failing = state.out.iter().map(|&edge| &machine.edges[edge]).filter(|edge| machine.is_failing(edge));
            let never = state.never.iter().map(|&never| &machine.never[never]);
            for pattern in never.chain(failing.flat_map(|edge| edge.patterns())) {
                let mut fixed = pattern.tests().iter().filter(|(rule, _)| rule.variables().is_empty());
                let may_fit = pattern.sees_forbidden(event)
                    && fixed.all(|(rule, _)| judge.truth(rule, Scope::of(&machine.given)) != Truth::Broken);
                if may_fit {
                    let there = self.open.iter_mut().filter(|conversation| conversation.state == index);
                    there.for_each(|conversation| conversation.overhear(pattern, machine, judge));
                    self.overheard += self.tally.open;
                }
            }
        }
    }

    /// Offers a message to a new conversation, which is kept if the message means anything to it.
    fn start(&mut self, key: Key, judge: &mut Judge<'_>) -> Fate {
        let (machine, event) = (&*self.model.0, judge.message.event);
        let has_all = machine.definition.conversations.is_some_and(|wanted| self.started >= wanted);
        let mut fresh = Conversation::new(self.started, event.at);
        let role = match () {
            () if has_all && self.tally.open == 0 => Role::Unrelated,
            () if key.is_empty() => fresh.offer_without_key(machine, judge),
            () => fresh.offer(machine, judge, &mut self.ledger),
        };
        if role == Role::Unrelated && fresh.extras().doubt.is_none() {
            return Fate { role, conversation: None };
        }
        fresh.key = key;
        let slot = self.admit(fresh);
        self.expect_reply(event, slot);
        Fate { role, conversation: Some(self.started - 1) }
    }

    fn expect_reply(&mut self, event: &Event, slot: usize) {
        if let Some(exchange) = event.exchange.filter(|_| event.kind == Kind::Request && !self.model.0.key.is_empty()) {
            self.by_exchange.insert(exchange, slot);
        }
    }
}

/// The text of the first key that has exactly one value. 7, 7.0 and "7" are one key.
pub(crate) fn key_of<'m>(machine: &'m Machine, message: &'m Message<'_>) -> Option<std::borrow::Cow<'m, str>> {
    machine.key.iter().find_map(|selector| {
        let mut values = selector.select(message, Scope::of(&machine.given)).ok().filter(|values| values.len() == 1)?;
        match values.pop()?.into_owned() {
            Value::Null => None,
            Value::String(text) | Value::Text(text) => Some(text).filter(|text| !text.is_empty()),
            Value::Number(Number::Float(float)) => Some(float.to_string().into()),
            other => Some(other.to_string().into()),
        }
    })
}
