//! What may excuse a party that seems to be at fault. Each excuse that holds names the suspects.

use std::collections::HashSet;
use std::time::Duration;

use super::{Case, Diagnosis};
use crate::{Event, Kind, Unread};

/// Of a browser's reasons for having no reply, only those with one of these are the server's doing.
const SERVERS_DOING: [&str; 5] = ["refused", "reset", "empty_response", "connection_closed", "server"];

impl Case<'_> {
    /// The skipped messages in which the receiver of `held` hands something on.
    pub(super) fn deliveries(&self, held: &Event) -> impl Iterator<Item = usize> {
        let is_delivery =
            |event: &Event| event.kind == Kind::Message && event.sender == held.receiver && event.at >= held.at;
        self.skipped.iter().copied().filter(move |&event| is_delivery(&self.events[event]))
    }

    /// Whether a broker handed a party, in place of the conversation's message, one that nobody was seen to publish.
    pub(super) fn was_misled(&self, party: &str, until: Duration, diagnosis: &mut Diagnosis) -> bool {
        let Some(held) = self
            .holder()
            .filter(|held| held.kind == Kind::Message && held.text("topic").is_some() && held.sender != party)
        else {
            return false;
        };
        let is_handed =
            |event: &Event| event.receiver == party && event.at <= until && event.text("topic") == held.text("topic");
        let handed = Vec::from_iter(self.deliveries(held).filter(|&event| is_handed(&self.events[event])));
        if handed.is_empty() || handed.iter().any(|&event| self.events[event].body == held.body) {
            return false;
        }
        let published: HashSet<_> =
            self.events.iter().filter(|event| event.receiver == held.receiver).map(|event| &event.body).collect();
        let Some(&first) = handed.iter().find(|&&event| !published.contains(&self.events[event].body)) else {
            return false;
        };
        diagnosis.causes.push(format!("{}, which is not what {} published", self.describe(first), held.sender));
        diagnosis.evidence.push(first);
        diagnosis.suspect([&held.receiver, party]);
        true
    }

    /// Whether a broker told the publisher that it would not take a message, as it may with good cause.
    pub(super) fn was_refused(&self, held: &Event, until: Duration, diagnosis: &mut Diagnosis) -> bool {
        let is_refusal = |event: &Event| {
            event.text("packet") == Some("puback")
                && event.receiver == held.sender
                && (held.at..=until).contains(&event.at)
        };
        let Some(refusal) = self.events.iter().position(is_refusal) else { return false };
        diagnosis.causes.push(format!("{} refused a publish of {}'s", held.receiver, held.sender));
        diagnosis.evidence.push(refusal);
        diagnosis.suspect([&held.sender, &held.receiver]);
        true
    }

    /// Whether a request may never have got past its caller, or was queued there for as long as the `reply` is late.
    pub(super) fn was_kept_back(
        &self,
        request: usize,
        reply: Option<usize>,
        deadline: Duration,
        diagnosis: &mut Diagnosis,
    ) -> bool {
        let event = &self.events[request];
        let reason = event
            .text("reason")
            .filter(|reason| !SERVERS_DOING.iter().any(|word| reason.to_lowercase().contains(word)));
        let reason = reason.or((event.unread == Some(Unread::cut_short())).then_some("it cut the body short"));
        let late_by = reply.and_then(|reply| self.events[reply].at.checked_sub(deadline));
        let queued = event.fields.get("queued").and_then(|queued| queued.as_f64());
        let cause = match (reason, queued.zip(late_by)) {
            (Some(reason), _) => format!("{} may have given the request up, or kept it: {reason}", event.sender),
            (_, Some((queued, late_by))) if queued >= late_by.as_secs_f64() * 1e3 => {
                format!("the request waited {queued:.0} ms in {}'s own queue", event.sender)
            }
            _ => return false,
        };
        diagnosis.causes.push(cause);
        diagnosis.suspect([&event.sender, &event.receiver]);
        true
    }

    /// Whether a party was itself kept waiting, or let down, by another. If so, both are suspects.
    pub(super) fn was_held_up(&self, party: &str, until: Duration, diagnosis: &mut Diagnosis) -> bool {
        let Some(&first) = self.taken.first() else { return false };
        let mut open = std::collections::BTreeMap::new();
        for (index, event) in self.events.iter().enumerate().skip(first).take_while(|(_, event)| event.at <= until) {
            let is_ours = self.fates[index].conversation.is_none_or(|own| own == self.conversation.id);
            let is_let_down = event.error.is_some() || event.fields.get("status").and_then(|s| s.as_u64()) >= Some(500);
            match (event.exchange, event.kind) {
                (Some(exchange), Kind::Request) if event.sender == party && is_ours => _ = open.insert(exchange, index),
                (Some(exchange), Kind::Reply) if !is_let_down || !self.is_skipped(index) => _ = open.remove(&exchange),
                _ => {}
            }
        }
        open.retain(|_, request| Some(*request) != diagnosis.event);
        let Some(request) = open.into_values().next_back() else { return false };
        diagnosis.causes.push(format!("{}, and had no good answer to it", self.describe(request)));
        diagnosis.evidence.push(request);
        diagnosis.suspect([&self.events[request].receiver, party]);
        true
    }
}
