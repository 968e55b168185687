//! Who is at fault. A party is named only on evidence; otherwise there are suspects.

use std::time::Duration;

use fieldtest_core::topic;

use super::{Case, Diagnosis, seconds};
use crate::field::FIRST_REFUSAL;
use crate::model::architecture::{ANYONE, TESTER};
use crate::model::pattern::Pattern;
use crate::{Event, Kind};

/// A captured value shorter than this could turn up in any message by chance.
const SHORTEST_TELLING: usize = 3;

impl Diagnosis {
    pub(super) fn suspect(&mut self, parties: impl IntoIterator<Item = impl AsRef<str>>) {
        for party in parties {
            if party.as_ref() != TESTER && !self.suspects.iter().any(|known| known == party.as_ref()) {
                self.suspects.push(party.as_ref().to_owned());
            }
        }
    }
}

fn involves(event: &Event, party: &str) -> bool {
    event.sender == party || event.receiver == party
}

fn is_on_link(event: &Event, from: &str, to: &str) -> bool {
    event.sender == from && event.receiver == to && event.kind != Kind::Reply && !event.triggered
}

impl Case<'_> {
    /// Blames the sender of a skipped message, if that message was surely its try at the awaited one.
    pub(super) fn blame_skipped(&self, index: usize, pattern: &Pattern, deadline: Duration, diagnosis: &mut Diagnosis) {
        let sender = &self.events[index].sender;
        let is_wrong_in_itself = diagnosis.broken_rule().is_some();
        let is_named_first = self.taken.is_empty() && pattern.sender.is_some();
        if is_wrong_in_itself && (self.is_evidently_it(pattern, index) || is_named_first) {
            self.blame_message(index, Some(pattern), diagnosis);
        } else {
            self.blame_silence(Some(sender), pattern, deadline, Some(index), diagnosis);
        }
    }

    /// Whether a message has the awaited content, or repeats a value of this conversation, whatever else is wrong.
    pub(super) fn is_evidently_it(&self, pattern: &Pattern, index: usize) -> bool {
        let event = &self.events[index];
        let body = String::from_utf8_lossy(&event.body);
        let mut values = self.conversation.captured.iter().map(|(_, value)| value.to_text());
        let repeats_value = values.any(|value| value.len() >= SHORTEST_TELLING && body.contains(&*value));
        let has_content =
            pattern.rules.len() > pattern.protocol_rules && self.distance(pattern, index).broken_data == 0;
        // A broker that hands on a message repeats all of it, and is trying at nothing.
        let is_handed_on =
            event.kind == Kind::Message && self.taken.iter().any(|&taken| self.events[taken].body == event.body);
        (has_content || repeats_value) && !is_handed_on && (event.kind == Kind::Reply) == pattern.awaits_reply
    }

    /// Who should have sent the awaited message, if the model or the conversation says.
    pub(super) fn expected_sender(&self, pattern: &Pattern) -> Option<String> {
        let asked = || self.taken.iter().map(|&event| &self.events[event]).rfind(|event| event.kind == Kind::Request);
        match (&pattern.sender, &pattern.receiver) {
            (Some(sender), _) => Some(sender.clone()),
            (None, _) if pattern.awaits_reply => asked().map(|request| request.receiver.clone()),
            (None, Some(receiver)) => match self.machine.vocabulary.architecture.callers_of(receiver)[..] {
                [only] => Some(only.to_owned()),
                _ => self
                    .holder()
                    .filter(|holder| self.traffic(&holder.receiver, receiver).is_some())
                    .map(|h| h.receiver.clone()),
            },
            (None, None) => None,
        }
    }

    /// Blame for silence needs evidence that the party got its input in time, and that its output would be seen.
    pub(super) fn blame_silence(
        &self,
        actor: Option<&str>,
        pattern: &Pattern,
        deadline: Duration,
        attempt: Option<usize>,
        diagnosis: &mut Diagnosis,
    ) {
        let Some(actor) = actor.filter(|actor| *actor != ANYONE) else {
            return self.suspect_callers(pattern, diagnosis);
        };
        let published = self.holder().filter(|held| held.receiver == actor && held.text("topic").is_some());
        if let (Some(held), Some(subscriber), None) = (published, &pattern.receiver, attempt)
            && held.kind == Kind::Message
            && self.machine.vocabulary.architecture.is_broker(actor)
            && !pattern.sees_control
            && self.handover(held, subscriber).is_none()
        {
            self.blame_missing_handover(held, subscriber, deadline, diagnosis);
            return diagnosis.suspect(diagnosis.culprit.is_none().then_some(subscriber));
        }
        let asked = self
            .taken
            .iter()
            .rfind(|&&event| self.events[event].kind == Kind::Request && self.events[event].receiver == actor);
        let output = attempt.or_else(|| match &pattern.receiver {
            _ if pattern.awaits_reply && asked.is_some() => asked.copied(),
            Some(receiver) => self.traffic_for(actor, receiver, pattern),
            None => self.events.iter().position(|event| event.sender == actor && event.kind != Kind::Reply),
        });
        let owes_reply = pattern.awaits_reply && asked.is_some();
        if !owes_reply && !self.took_part_last(actor) && !self.was_handed_input(actor, deadline, diagnosis) {
            if diagnosis.culprit.is_none() {
                diagnosis.suspect([actor]);
            }
        } else if !asked.is_some_and(|&asked| owes_reply && self.was_kept_back(asked, attempt, deadline, diagnosis))
            && !self.was_held_up(actor, deadline, diagnosis)
            && !self.was_misled(actor, deadline, diagnosis)
        {
            match output {
                Some(_) => diagnosis.culprit = Some(actor.to_owned()),
                None => diagnosis.suspect([actor]),
            }
            if output.is_some() && attempt.is_none() {
                diagnosis.causes.push(format!("{actor} got its input, and what it sends passes a proxy"));
            }
        }
        if output.is_none() && diagnosis.culprit.is_none() {
            diagnosis.unwatched.push((actor.to_owned(), pattern.receiver.clone().unwrap_or_else(|| ANYONE.to_owned())));
        }
        diagnosis.evidence.extend(output);
    }

    /// With no sender known, whoever had the conversation last, and whoever may call the receiver.
    fn suspect_callers(&self, pattern: &Pattern, diagnosis: &mut Diagnosis) {
        let holder = self.holder();
        let delivery =
            holder.and_then(|held| self.deliveries(held).find(|&event| self.events[event].body == held.body));
        diagnosis.evidence.extend(delivery);
        let cleared = delivery.map(|event| self.events[event].sender.as_str());
        diagnosis.suspect(holder.filter(|_| cleared.is_none()).map(|holder| &holder.receiver));
        let Some(receiver) = &pattern.receiver else { return };
        let mut callers = self.machine.vocabulary.architecture.callers_of(receiver);
        callers.retain(|caller| holder.is_none_or(|holder| holder.sender != *caller) && cleared != Some(caller));
        diagnosis.suspect(&callers);
        let unseen = callers.into_iter().filter(|caller| self.traffic(caller, receiver).is_none());
        diagnosis.unwatched.extend(unseen.map(|caller| (caller.to_owned(), receiver.clone())));
        diagnosis.causes.push("the model does not say who should send it; add a `sender` rule".to_owned());
    }

    /// The last message that moved the conversation on to another party.
    pub(super) fn holder(&self) -> Option<&Event> {
        self.taken.iter().map(|&event| &self.events[event]).rfind(|event| event.kind != Kind::Reply)
    }

    /// A message that shows that what one party sends another passes a proxy. A reply shows only the way there.
    fn traffic(&self, from: &str, to: &str) -> Option<usize> {
        self.events.iter().position(|event| is_on_link(event, from, to))
    }

    /// The same for every interface of the receiver to which the awaited message might go.
    fn traffic_for(&self, from: &str, to: &str, pattern: &Pattern) -> Option<usize> {
        let architecture = &self.machine.vocabulary.architecture;
        let links = architecture.links().iter().filter(|link| link.caller == from && link.callee.component == to);
        let mut interfaces = links
            .map(|link| &link.callee.name)
            .filter(|name| pattern.interface.as_ref().is_none_or(|own| own == *name));
        let is_at = |event: &Event, name: &str| {
            event.text("interface").or_else(|| Some(&architecture.interface_of(event)?.name)) == Some(name)
        };
        let is_seen = |name: &String| self.events.iter().any(|event| is_on_link(event, from, to) && is_at(event, name));
        self.traffic(from, to).filter(|_| interfaces.all(is_seen))
    }

    /// Whether a party took part in the last step, leaving aside replies between others.
    pub(super) fn took_part_last(&self, party: &str) -> bool {
        let (completing, mut has_moved_on) = (&self.completing, false);
        for &event in self.taken.iter().rev() {
            if has_moved_on && completing.binary_search(&event).is_ok() {
                break;
            }
            if involves(&self.events[event], party) {
                return true;
            }
            has_moved_on |=
                self.events[event].kind != Kind::Reply && completing.last().is_some_and(|&last| event <= last);
        }
        false
    }

    /// The skipped message in which the receiver of `held` hands it on to a party.
    fn handover(&self, held: &Event, to: &str) -> Option<usize> {
        let is_handover = |event: &Event| {
            (event.sender == held.receiver && event.receiver == to && event.at >= held.at)
                && matches!(event.kind, Kind::Message | Kind::Request)
                && held.text("topic").is_none_or(|topic| event.text("topic") == Some(topic))
        };
        self.skipped.iter().copied().find(|&event| is_handover(&self.events[event]))
    }

    /// Whether the last message was seen to be handed on to the actor promptly. If not, says who else is in question.
    fn was_handed_input(&self, actor: &str, deadline: Duration, diagnosis: &mut Diagnosis) -> bool {
        let Some(held) = self.holder() else { return false };
        let (holder, handover) = (held.receiver.as_str(), self.handover(held, actor));
        diagnosis.evidence.extend(handover);
        let entered = self.conversation.entered;
        match handover.map(|event| &self.events[event]) {
            Some(event) if event.error.is_some() => diagnosis.causes.push(format!("{holder} could not reach {actor}")),
            Some(event) if event.at <= entered + deadline.saturating_sub(entered) / 2 => return true,
            Some(event) => {
                diagnosis.causes.push(format!("{holder} handed the message to {actor} only at {}", seconds(event.at)));
                if event.at > deadline {
                    diagnosis.culprit = Some(holder.to_owned());
                } else {
                    diagnosis.suspect([holder]);
                }
            }
            None => self.blame_missing_handover(held, actor, deadline, diagnosis),
        }
        false
    }

    fn blame_missing_handover(&self, held: &Event, actor: &str, deadline: Duration, diagnosis: &mut Diagnosis) {
        if self.was_refused(held, deadline, diagnosis) {
            return;
        }
        let holder = &held.receiver;
        let session = self
            .events
            .iter()
            .enumerate()
            .filter(|(_, e)| e.at <= deadline && involves(e, actor) && involves(e, holder));
        let (mut subscribed, mut has_subscriptions, mut is_shared) = (None, false, false);
        for (index, event) in session {
            let filter = event.text("filter").zip(held.text("topic"));
            let covers = filter.is_some_and(|(filter, name)| topic::matches(filter, name));
            match event.text("packet") {
                Some("suback")
                    if covers
                        && event.at < held.at
                        && event.fields.get("reason").and_then(|r| r.as_u64()) < Some(FIRST_REFUSAL.into()) =>
                {
                    let is_group = filter.is_some_and(|(filter, _)| topic::shared(filter).is_some());
                    is_shared = is_group && (is_shared || subscribed.is_none());
                    subscribed = Some(index);
                }
                _ if event.kind == Kind::Message && event.sender == *holder && event.at < held.at => {
                    let is_same_topic = held.text("topic").is_some_and(|topic| event.text("topic") == Some(topic));
                    subscribed = subscribed.or(is_same_topic.then_some(index));
                }
                Some("unsubscribe") if covers => subscribed = None,
                Some("disconnect") => subscribed = None,
                _ => {}
            }
            has_subscriptions |= filter.is_some();
        }
        diagnosis.evidence.extend(subscribed);
        diagnosis.causes.push(match subscribed {
            Some(_) if is_shared => {
                format!("{actor} shares its subscription, so {holder} may have served another member")
            }
            Some(_) => format!("{actor} was subscribed, but {holder} never delivered the message to it"),
            None if has_subscriptions => format!("{actor} had no subscription to the topic when it was published"),
            None => format!("nothing shows that the message got from {holder} to {actor}"),
        });
        match subscribed {
            Some(_) if !is_shared => diagnosis.culprit = Some(holder.clone()),
            None if has_subscriptions => {}
            _ => diagnosis.suspect([holder]),
        }
        if self.traffic(holder, actor).is_none() {
            diagnosis.unwatched.push((holder.clone(), actor.to_owned()));
        }
    }
}
