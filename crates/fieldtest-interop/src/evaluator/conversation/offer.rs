//! What a conversation makes of a message.

use fieldtest_core::Verdict;
use smallvec::SmallVec;

use super::{Asked, Conversation, Ending, party};
use crate::Kind;
use crate::definition::Unrelated;
use crate::evaluator::Role;
use crate::evaluator::fit::{Fit, Judge};
use crate::evaluator::gathering::Gathering;
use crate::evaluator::ledger::Ledger;
use crate::model::Machine;
use crate::model::pattern::Pattern;
use crate::rule::template::Captured;

impl Conversation {
    /// Rules out a pass.
    pub(in crate::evaluator) fn doubt(&mut self, why: &'static str) {
        self.extras_mut().doubt = Some(why);
    }

    /// Ends the conversation if the message is one that must not come.
    fn refuses(&mut self, machine: &Machine, judge: &mut Judge<'_>) -> bool {
        let event = judge.message.event;
        let applying = machine.never_anywhere.iter().chain(&machine.states[self.state].never);
        for &never in applying.filter(|&&never| machine.never[never].sees_forbidden(event)) {
            if self.forbidding_fit(&machine.never[never], machine, judge).is_some() {
                self.extras_mut().ending = Some(Ending::Forbidden { event: judge.index, never });
                return true;
            }
        }
        false
    }

    /// A message with no key may be this conversation's, so one that its state forbids rules out a pass.
    pub(in crate::evaluator) fn overhear(&mut self, pattern: &Pattern, machine: &Machine, judge: &mut Judge<'_>) {
        if self.extras().doubt.is_none() && self.forbidding_fit(pattern, machine, judge).is_some() {
            self.doubt("a message that its state forbids has no key, and so may be this conversation's");
        }
    }

    /// A message that may or may not be the forbidden one fails nothing, but rules out a pass.
    fn forbidding_fit(&mut self, pattern: &Pattern, machine: &Machine, judge: &mut Judge<'_>) -> Option<Captured> {
        match judge.fit(pattern, self.scope(machine)) {
            Fit::Whole(captured) => return Some(captured),
            Fit::Unclear { .. } => {
                let doubt = "a message may be a forbidden one: its body cannot be read, or a rule selects several \
                    values of it and does not say `any` or `all`";
                self.doubt(doubt);
            }
            Fit::Unseen | Fit::ButForMasks(_) => {
                self.doubt("a message that may be a forbidden one could not be inspected")
            }
            Fit::BreaksData | Fit::BreaksProtocol => {}
        }
        None
    }

    pub(in crate::evaluator) fn offer(
        &mut self,
        machine: &Machine,
        judge: &mut Judge<'_>,
        ledger: &mut Ledger,
    ) -> Role {
        let event = judge.message.event;
        let role = match () {
            () if self.refuses(machine, judge) => Role::Offending,
            () if self.extras().unprompted && !self.is_own(event) => Role::Unrelated,
            () => self.try_transitions(machine, judge, ledger),
        };
        if role != Role::Offending && self.is_own(event) {
            self.extras_mut().asked.retain(|asked| Some(asked.exchange) != event.exchange);
        }
        role
    }

    /// A message with no key belongs to no conversation, but may be a spoilt start of one.
    pub(in crate::evaluator) fn offer_without_key(&mut self, machine: &Machine, judge: &mut Judge<'_>) -> Role {
        let event = judge.index;
        if self.refuses(machine, judge) {
            return Role::Offending;
        }
        let mut trial = Self::new(self.id, self.entered);
        let is_reply = judge.message.event.kind == Kind::Reply;
        if !is_reply && trial.try_transitions(machine, judge, &mut Ledger::default()) != Role::Unrelated {
            // Without a protocol rule, nothing says that the message was meant for this model.
            let mut starts = machine.states[0].out.iter().flat_map(|&edge| machine.edges[edge].patterns());
            let is_strict = machine.definition.unrelated == Unrelated::Fail;
            let is_meant = is_strict || starts.all(|pattern| pattern.protocol_rules > 0);
            match (&trial.extras().ending, trial.verdict(machine)) {
                (Some(Ending::Broke { .. } | Ending::Unseen { .. }), _) if !is_meant => {}
                (Some(Ending::Unseen { .. }), _) | (_, Verdict::Fail) => *self = trial,
                _ => _ = self.end(Ending::Keyless { event }),
            }
        }
        if self.extras().ending.is_some() { Role::Offending } else { Role::Unrelated }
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
                let is_failing = machine.is_failing(edge);
                let is_seen = if is_failing { pattern.sees_forbidden(event) } else { pattern.sees(event) };
                let is_seen = is_seen && !self.is_foreign(event, pattern);
                if is_failing {
                    fits.extend(
                        is_seen.then(|| self.forbidding_fit(pattern, machine, judge)).flatten().map(|c| (part, c)),
                    );
                    continue;
                }
                match if is_seen { judge.fit(pattern, self.scope(machine)) } else { Fit::BreaksProtocol } {
                    Fit::Whole(captured) => fits.push((part, captured)),
                    Fit::ButForMasks(captured) => {
                        self.doubt("a rule needs a credential that is masked in this trace");
                        fits.push((part, captured));
                    }
                    Fit::Unseen if self.is_open(index, part) => return self.end(Ending::Unseen { event: judge.index }),
                    Fit::Unseen => {}
                    Fit::BreaksData | Fit::Unclear { meets_protocol: true } => is_meant |= self.is_open(index, part),
                    Fit::BreaksProtocol | Fit::Unclear { meets_protocol: false } => {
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
        match () {
            () if is_meant && !fits_something => self.end(Ending::Broke { event: judge.index }),
            () if is_stray => self.end(Ending::Stray { event: judge.index }),
            () => Role::Unrelated,
        }
    }

    /// The reply to our one open request to a party is never unrelated to a pattern that awaits that party's reply.
    fn is_only_reply(&self, pattern: &Pattern, machine: &Machine, judge: &mut Judge<'_>) -> bool {
        let event = judge.message.event;
        let could_answer = |asked: &&Asked| pattern.sender.is_none() || asked.responder == party(&event.sender);
        pattern.awaits_reply
            && self.is_own(event)
            && self.extras().asked.iter().filter(could_answer).count() == 1
            && judge.is_on_route(pattern, self.scope(machine))
    }

    fn gather(
        &mut self,
        edge: usize,
        parts: usize,
        fits: Vec<(usize, Captured)>,
        is_kept: &mut bool,
    ) -> Option<Captured> {
        if self.extras().gatherings.iter().all(|gathering| gathering.edge != edge) {
            self.extras_mut().gatherings.push(Gathering::new(edge, parts));
        }
        let gathering = self.extras_mut().gatherings.iter_mut().find(|gathering| gathering.edge == edge)?;
        *is_kept |= gathering.add(fits);
        gathering.complete()
    }
}
