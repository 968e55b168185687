//! Who is at fault for a message that was seen. Mostly its sender, but not where another may have caused it.

use super::{Case, Diagnosis};
use crate::evaluator::fit::Judge;
use crate::model::architecture::{ANYONE, TESTER};
use crate::model::pattern::Pattern;
use crate::rule::message::Truth;
use crate::{Event, Kind};

impl Case<'_> {
    /// Blames the sender of a message that was seen to be wrong, or the receiver that could not be reached.
    pub(super) fn blame_message(&self, index: usize, pattern: Option<&Pattern>, diagnosis: &mut Diagnosis) {
        let event = &self.events[index];
        let (mut judge, scope) = (Judge::new(index, event), self.conversation.scope(self.machine));
        let rules = pattern.iter().flat_map(|pattern| &pattern.rules);
        let mut unmet: Vec<_> = rules.map(|(rule, _)| (rule, judge.truth(rule, scope))).collect();
        unmet.retain(|(_, truth)| !matches!(truth, Truth::Holds | Truth::Masked));
        let is_only = |is: &dyn Fn(bool, Truth) -> bool| {
            !unmet.is_empty() && unmet.iter().all(|(rule, truth)| is(rule.selector.is_on_data(), *truth))
        };
        if event.error.is_some() && event.kind != Kind::Reply {
            diagnosis.causes.push(format!("{} sent it, but {} could not be reached", event.sender, event.receiver));
            diagnosis.culprit = Some(event.receiver.clone());
        } else if is_only(&|_, truth| matches!(truth, Truth::PastLimit | Truth::Unseen)) {
            diagnosis.causes.push("the message may be right, but is past what rules can inspect".to_owned());
            diagnosis.suspect([&event.sender]);
        } else if !(is_only(&|is_on_data, _| is_on_data)
            && (self.blame_publisher(index, diagnosis) || self.was_misled(&event.sender, event.at, diagnosis)))
        {
            self.blame_sender(index, pattern, diagnosis);
        }
    }

    /// Blames whoever is the cause of a message that must not come.
    pub(super) fn blame_forbidden(&self, index: usize, pattern: &Pattern, diagnosis: &mut Diagnosis) {
        let event = &self.events[index];
        let is_refusal = event.fields.get("status").and_then(|status| status.as_u64()).is_some_and(|s| s / 100 == 4)
            || event.text("code").is_some_and(|code| code.starts_with("4."));
        let is_vetted = event.exchange.is_none()
            || self
                .taken
                .iter()
                .any(|&e| self.events[e].kind == Kind::Request && self.events[e].exchange == event.exchange);
        if pattern.sees_errors {
            self.blame_message(index, None, diagnosis);
        } else if is_refusal && !is_vetted {
            diagnosis.causes.push("it refuses a request that no rule has tested, which may itself be wrong".to_owned());
            diagnosis.suspect([&event.receiver, &event.sender]);
        } else if pattern.receiver.is_some() || !self.blame_publisher(index, diagnosis) {
            self.blame_sender(index, None, diagnosis);
        }
    }

    fn blame_sender(&self, index: usize, pattern: Option<&Pattern>, diagnosis: &mut Diagnosis) {
        let event = &self.events[index];
        if event.sender == ANYONE {
            diagnosis.causes.push("it came through a proxy that several callers share".to_owned());
            diagnosis.suspect(self.machine.vocabulary.architecture.callers_of(&event.receiver));
        } else if let Some(rival) = pattern.and_then(|pattern| self.rival(index, pattern)) {
            let other = &self.events[rival].sender;
            diagnosis.causes.push(format!("{other} sends such messages too; say whose is meant with a `sender` rule"));
            diagnosis.evidence.push(rival);
            diagnosis.suspect([&event.sender, other]);
        } else if let Some(reason) = event.text("reason").filter(|_| event.kind == Kind::Reply) {
            diagnosis.causes.push(reason.to_owned());
            diagnosis.suspect([&event.receiver, &event.sender]);
        } else if !(event.kind == Kind::Reply && self.was_held_up(&event.sender, event.at, diagnosis)) {
            diagnosis.culprit = Some(event.sender.clone()).filter(|sender| sender != TESTER);
        }
    }

    /// A broker answers for content only if it changed it. Returns whether the question is settled otherwise.
    fn blame_publisher(&self, index: usize, diagnosis: &mut Diagnosis) -> bool {
        let (delivery, architecture) = (&self.events[index], &self.machine.vocabulary.architecture);
        let (broker, topic) = (&delivery.sender, delivery.text("topic"));
        if topic.is_none() || !architecture.is_broker(broker) {
            return false;
        }
        let is_publish = |event: &Event| event.receiver == *broker && event.text("topic") == topic;
        let origin = self.events[..index].iter().rposition(|event| is_publish(event) && event.body == delivery.body);
        let awaited = self.taken.iter().map(|&taken| &self.events[taken]).rfind(|event| is_publish(event));
        match (origin, awaited) {
            (None, Some(_)) => return false,
            (None, None) => {
                diagnosis
                    .causes
                    .push(format!("{broker} hands on what others publish, and no proxy saw this published"));
                let callers = architecture.callers_of(broker).into_iter().filter(|caller| *caller != delivery.receiver);
                diagnosis.suspect(callers.chain([broker.as_str()]));
            }
            (Some(origin), _) => {
                diagnosis.causes.push(format!("{}, and {broker} handed that on unchanged", self.describe(origin)));
                diagnosis.evidence.push(origin);
                if awaited.is_some_and(|awaited| awaited.body != delivery.body) {
                    diagnosis.causes.push("the conversation is about another publish on that topic".to_owned());
                    diagnosis.suspect([&self.events[origin].sender, broker]);
                } else {
                    self.blame_sender(origin, None, diagnosis);
                }
            }
        }
        true
    }

    /// Where the model names no sender, another party that could be the one meant.
    fn rival(&self, index: usize, pattern: &Pattern) -> Option<usize> {
        let event = &self.events[index];
        if pattern.sender.is_some() || event.kind == Kind::Reply || self.took_part_last(&event.sender) {
            return None;
        }
        let is_other_caller = |other: &Event| other.receiver == event.receiver && other.sender != event.sender;
        let is_rival = |other: usize| match &self.events[other] {
            other if !is_other_caller(other) || other.kind == Kind::Reply => false,
            other if self.took_part_last(&other.sender) => true,
            _ => {
                self.is_skipped(other) && self.distance_on_route(pattern, other).is_some_and(|d| d.broken_protocol == 0)
            }
        };
        (0..self.events.len()).find(|&other| is_rival(other))
    }
}
