//! Looks among the skipped messages for the one that was awaited.

use std::cmp::Reverse;
use std::time::Duration;

use fieldtest_core::duration;

use super::{Awaited, Case, Diagnosis, Distance, Fault, seconds};
use crate::Kind;
use crate::model::pattern::Pattern;

/// How many skipped messages are searched on each side of the deadline.
const SEARCHED: usize = 2000;

impl Case<'_> {
    pub(super) fn silence(&self, deadline: Duration) -> Diagnosis {
        let rank = |diagnosis: &Diagnosis| {
            let broken = diagnosis.checks.iter().filter(|check| !check.holds).count();
            (diagnosis.culprit.is_none(), diagnosis.event.is_none(), broken)
        };
        let best = self.awaited().into_iter().map(|awaited| self.missing(awaited, deadline)).min_by_key(rank);
        best.unwrap_or_else(|| self.blank(Fault::Silence, format!("the time in `{}` ran out", self.state())))
    }

    /// The run stopped before anything was decided, so what is found is shown and nobody is blamed.
    pub(super) fn unfinished(&self) -> Diagnosis {
        let nearest = self.silence(self.end);
        let deadline =
            self.conversation.deadline(self.machine).map(|at| format!(", before its deadline at {}", seconds(at)));
        let mut message =
            format!("the run ends at {} in `{}`{}", seconds(self.end), self.state(), deadline.unwrap_or_default());
        if self.conversation.extras().unsent > 0 {
            message += ", and does not show the model's trigger being sent";
        } else if nearest.event.is_some() {
            message += &format!("; nearest, {}", nearest.message);
        } else if let Some(awaited) = self.awaited().first() {
            message += &format!(", still waiting for {}", wanted(awaited.pattern));
        }
        let causes = if nearest.event.is_some() { nearest.causes } else { Vec::new() };
        Diagnosis {
            fault: Fault::Unknown,
            message,
            culprit: None,
            suspects: vec![],
            unwatched: vec![],
            causes,
            ..nearest
        }
    }

    fn missing(&self, Awaited { edge, pattern }: Awaited<'_>, deadline: Duration) -> Diagnosis {
        let entered = self.conversation.entered;
        let deadline =
            self.machine.edges[edge].within.map_or(deadline, |within| deadline.min(entered.saturating_add(within)));
        let allowed = duration::format(deadline.saturating_sub(entered));
        let is_since_entry = |event: usize| {
            self.events[event].at >= entered
                && self.steps.last().and_then(|step| step.event).is_none_or(|last| event > last)
        };
        let candidates = self.candidates(pattern, deadline);
        let exact = || candidates.iter().filter(|(distance, _)| distance.is_none()).map(|(_, event)| *event);
        let compare = |fault, event| self.comparing(fault, pattern, Some(edge), event);

        let undelivered = candidates.iter().find(|(distance, event)| {
            self.events[*event].error.is_some() && distance.broken_protocol == 0 && is_since_entry(*event)
        });
        if let Some(&(_, event)) = undelivered {
            let error = self.events[event].error.as_deref().unwrap_or_default();
            let mut diagnosis =
                Diagnosis { checks: Vec::new(), causes: Vec::new(), ..compare(Fault::Undelivered, event) };
            diagnosis.message = format!("{}: {error}", self.describe(event));
            self.blame_message(event, None, &mut diagnosis);
            return diagnosis;
        }
        let since_start = |event: &usize| self.taken.first().is_some_and(|first| event > first);
        let too_early = |event| {
            let mut diagnosis = compare(Fault::OutOfOrder, event);
            diagnosis.message += &format!(", before `{}` was reached, and not again within {allowed}", self.state());
            diagnosis.causes.push("it is the right message out of order; if any order will do, use `any_order`".into());
            (diagnosis, event)
        };
        let (mut diagnosis, event) = if let Some(event) = exact().find(|&event| is_since_entry(event)) {
            let late_by = self.events[event].at.saturating_sub(deadline);
            let mut diagnosis = compare(if late_by.is_zero() { Fault::BrokenRule } else { Fault::Late }, event);
            diagnosis.message += &match diagnosis.fault {
                Fault::Late => format!(", {} later than the {allowed} allowed", seconds(late_by)),
                _ if self.fates[event].conversation.is_none() => ", without the key of a conversation".to_owned(),
                _ => ", which does not answer this conversation's request".to_owned(),
            };
            (diagnosis, event)
        } else if let Some(event) = exact().rfind(since_start) {
            too_early(event)
        } else {
            let in_time =
                candidates.iter().filter(|(_, event)| is_since_entry(*event) && self.events[*event].at <= deadline);
            let nearest = in_time.filter(|(distance, event)| self.is_attempt(pattern, *distance, *event)).min_by_key(
                |(distance, event)| {
                    (Reverse(self.is_evidently_it(pattern, *event)), distance.broken_protocol + distance.broken_data)
                },
            );
            match (nearest, exact().next_back()) {
                (Some(&(_, event)), _) => (compare(Fault::BrokenRule, event), event),
                (None, Some(event)) => too_early(event),
                (None, None) => return self.nothing_came(edge, pattern, deadline, &allowed),
            }
        };
        self.blame_skipped(event, pattern, deadline, &mut diagnosis);
        diagnosis
    }

    /// The skipped messages between the right parties, in their order.
    fn candidates(&self, pattern: &Pattern, deadline: Duration) -> Vec<(Distance, usize)> {
        let (before, after) =
            self.skipped.split_at(self.skipped.partition_point(|&event| self.events[event].at <= deadline));
        let is_comparable = |event: &&usize| {
            let event = &self.events[**event];
            (event.kind != Kind::Control || pattern.sees_control) && !self.conversation.is_foreign(event, pattern)
        };
        let measured = |&event: &usize| Some((self.distance_on_route(pattern, event)?, event));
        let mut found: Vec<_> = before.iter().rev().filter(is_comparable).filter_map(measured).take(SEARCHED).collect();
        found.reverse();
        found.extend(after.iter().filter(is_comparable).filter_map(measured).take(SEARCHED));
        found
    }

    /// Whether a message is like enough to the awaited one to be a try at it, and not other traffic.
    fn is_attempt(&self, pattern: &Pattern, distance: Distance, event: usize) -> bool {
        let is_right_kind = (self.events[event].kind == Kind::Reply) == pattern.awaits_reply;
        let is_like = distance.broken_protocol == 1 || distance.held.0 > pattern.route().count();
        let is_from_actor =
            || self.taken.is_empty() || self.expected_sender(pattern).as_ref() == Some(&self.events[event].sender);
        self.is_evidently_it(pattern, event) || (is_right_kind && is_like && is_from_actor())
    }

    fn nothing_came(&self, edge: usize, pattern: &Pattern, deadline: Duration, allowed: &str) -> Diagnosis {
        let message = format!("nothing came within {allowed} in `{}`: expected {}", self.state(), wanted(pattern));
        let location = Some(self.machine.place_of(edge));
        let mut diagnosis = Diagnosis { transition: Some(edge), location, ..self.blank(Fault::Silence, message) };
        self.blame_silence(self.expected_sender(pattern).as_deref(), pattern, deadline, None, &mut diagnosis);
        let since_entry = self.skipped.iter().filter(|&&event| self.events[event].at >= self.conversation.entered);
        let mut requests = since_entry.filter(|&&event| self.events[event].kind != Kind::Reply).take(SEARCHED);
        if let Some((event, later)) = requests.find_map(|&event| Some((event, self.fits_later(event)?))) {
            let guess =
                if diagnosis.unwatched.is_empty() { "it came out of order" } else { "a proxy is probably bypassed" };
            diagnosis
                .causes
                .push(format!("{}, which the model expects only in `{later}`: {guess}", self.describe(event)));
            diagnosis.evidence.push(event);
        }
        diagnosis
    }
}

fn wanted(pattern: &Pattern) -> String {
    let rules: Vec<_> = pattern.tests().iter().map(|(rule, _)| format!("`{rule}`")).collect();
    format!("a message with {}", rules.join(", "))
}
