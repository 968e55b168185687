//! Explains a conversation that did not pass: which rule, whose fault, and the likely cause.

mod blame;
mod causes;
mod excuses;
mod sender;
mod silence;

use std::cmp::Reverse;
use std::time::Duration;

use fieldtest_core::{Finding, Location, Verdict};
use serde::Serialize;

use crate::evaluator::conversation::{Conversation, Ending};
use crate::evaluator::fit::Judge;
use crate::evaluator::{Fate, Role, Step};
use crate::mask::Masker;
use crate::model::pattern::Pattern;
use crate::model::{Edge, Machine};
use crate::rule::message::Truth;
use crate::rule::shorten;
use crate::{Check, Event, Kind};

/// The way in which a conversation went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fault {
    /// A message broke a rule.
    BrokenRule,
    /// A message fitted nothing, and the model allows no such messages.
    Stray,
    /// A message came that must not, or led to a failing state.
    Forbidden,
    /// The awaited message came before its turn.
    OutOfOrder,
    /// The awaited message came after its deadline.
    Late,
    /// The awaited message was sent, and did not get through.
    Undelivered,
    /// The awaited message did not come.
    Silence,
    /// There is too little evidence to tell.
    Unknown,
}

/// Why one conversation did not pass. Credentials are masked throughout.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Fail or inconclusive.
    pub verdict: Verdict,
    /// What kind of thing went wrong.
    pub fault: Fault,
    /// What happened, in one sentence.
    pub message: String,
    /// The conversation's number.
    pub conversation: usize,
    /// Its key, if the model has one.
    pub key: Option<String>,
    /// The state in which it went wrong.
    pub state: String,
    /// The nearest transition, as an index into those of [`Model::definition`](crate::Model::definition).
    pub transition: Option<usize>,
    /// The nearest message, as an index into the trace.
    pub event: Option<usize>,
    /// Each rule of that transition on that message.
    pub checks: Vec<Check>,
    /// The party at fault, if the messages prove it.
    pub culprit: Option<String>,
    /// If they do not, the parties that could be.
    pub suspects: Vec<String>,
    /// The links, as sender and receiver, on which nothing was seen and that would have settled it.
    pub unwatched: Vec<(String, String)>,
    /// Likely causes, and the reasons for the blame.
    pub causes: Vec<String>,
    /// The line of the model that was not met.
    pub location: Option<Location>,
    /// Messages from outside the conversation's path that the diagnosis rests on.
    #[serde(skip)]
    pub(crate) evidence: Vec<usize>,
}

impl Diagnosis {
    /// The first rule that did not hold.
    pub fn broken_rule(&self) -> Option<&Check> {
        self.checks.iter().find(|check| !check.holds)
    }

    pub(crate) fn to_finding(&self, machine: &Machine) -> Finding {
        let blame = match (&self.culprit, self.suspects.as_slice()) {
            (Some(culprit), _) => Some(format!("at fault: {culprit}")),
            (None, []) => None,
            (None, suspects) => Some(format!("no party is proved at fault; suspects: {}", suspects.join(", "))),
        };
        let unwatched = self
            .unwatched
            .iter()
            .map(|(from, to)| format!("unwatched link: {from} -> {to}; no proxy saw traffic on it"));
        let checks = self.checks.iter().map(Check::to_string);
        let causes = self.causes.iter().map(|cause| format!("why: {cause}"));
        let requirements =
            self.transition.iter().flat_map(|&index| &machine.definition.transitions[index].requirements);
        let prefix = self.key.as_ref().map(|key| format!("conversation {key}: ")).unwrap_or_default();
        Finding::new(self.verdict, format!("state {}", self.state), format!("{prefix}{}", self.message))
            .details(checks.chain(blame).chain(unwatched).chain(causes))
            .requirements(requirements)
            .at(self.location.clone())
    }
}

/// One message that a transition is waiting for.
#[derive(Clone, Copy)]
struct Awaited<'a> {
    edge: usize,
    pattern: &'a Pattern,
}

/// How near a message is to a pattern. Nearer sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    is_off_route: bool,
    broken_protocol: usize,
    broken_data: usize,
    held: Reverse<usize>,
}

impl Distance {
    fn is_none(self) -> bool {
        self.broken_protocol + self.broken_data == 0
    }
}

/// One conversation, and the whole run around it.
pub(crate) struct Case<'a> {
    pub(crate) machine: &'a Machine,
    pub(crate) events: &'a [Event],
    pub(crate) fates: &'a [Fate],
    pub(crate) conversation: &'a Conversation,
    pub(crate) steps: Vec<Step>,
    /// The messages of those steps.
    pub(crate) completing: Vec<usize>,
    /// The messages that it took or sent.
    pub(crate) taken: Vec<usize>,
    /// The messages that were skipped and may have been meant for it.
    pub(crate) skipped: Vec<usize>,
    /// The transitions that await something in states that it has not been in.
    pub(crate) unvisited: Vec<&'a Edge>,
    pub(crate) end: Duration,
    pub(crate) masker: &'a Masker,
}

fn seconds(time: Duration) -> String {
    format!("{:.3} s", time.as_secs_f64())
}

impl<'a> Case<'a> {
    pub(crate) fn diagnose(&self) -> Diagnosis {
        let (conversation, machine) = (self.conversation, self.machine);
        let mut diagnosis = match &conversation.extras().ending {
            Some(Ending::Broke { event }) => self.offence(*event, Fault::BrokenRule),
            Some(Ending::Stray { event }) => self.offence(*event, Fault::Stray),
            Some(Ending::Unseen { event }) => self.unjudged(*event, "its rules need what the capture lacks"),
            Some(Ending::Keyless { event }) => {
                self.unjudged(*event, "it would start a conversation, but no selector of `key` finds one value in it")
            }
            Some(Ending::Forbidden { event, never }) => self.forbidden(*event, &machine.never[*never], None),
            Some(Ending::Reached { edge, event }) if machine.is_failing(&machine.edges[*edge]) => {
                self.failing_end(*edge, *event)
            }
            Some(Ending::Reached { .. }) => {
                self.blank(Fault::Unknown, conversation.extras().doubt.unwrap_or_default().to_owned())
            }
            Some(Ending::Stuck(cause)) => {
                self.blank(Fault::Unknown, format!("`{}` cannot be left: {cause}", self.state()))
            }
            Some(Ending::Silence { deadline }) => self.silence(*deadline),
            None => self.unfinished(),
        };
        if let Some(end) = conversation.extras().end_state.map(|state| &machine.states[state].name) {
            let report = machine.definition.reports.get(end).map(|report| format!(": {report}")).unwrap_or_default();
            diagnosis.message += &format!("; the run ends in `{end}`{report}");
        }
        let texts = [&mut diagnosis.message].into_iter().chain(&mut diagnosis.causes).chain(&mut diagnosis.key);
        texts.for_each(|text| *text = self.masker.text(text));
        diagnosis.key = diagnosis.key.map(shorten);
        diagnosis.location.take_if(|location| *location == Location::default());
        diagnosis
    }

    fn state(&self) -> &str {
        &self.machine.states[self.conversation.state].name
    }

    fn blank(&self, fault: Fault, message: String) -> Diagnosis {
        Diagnosis {
            verdict: self.conversation.verdict(self.machine),
            fault,
            message,
            conversation: self.conversation.id,
            key: self.conversation.key().map(str::to_owned),
            state: self.state().to_owned(),
            transition: None,
            event: None,
            checks: Vec::new(),
            culprit: None,
            suspects: Vec::new(),
            unwatched: Vec::new(),
            causes: Vec::new(),
            location: None,
            evidence: Vec::new(),
        }
    }

    fn describe(&self, event: usize) -> String {
        let Event { sender, receiver, at, kind, error, .. } = &self.events[event];
        let summary = shorten(self.masker.text(&self.events[event].summary()));
        match error {
            Some(_) if *kind == Kind::Reply => format!("{sender} gave {receiver} no reply at {}", seconds(*at)),
            _ => format!("{sender} sent {receiver} `{summary}` at {}", seconds(*at)),
        }
    }

    fn awaited(&self) -> Vec<Awaited<'a>> {
        let machine = self.machine;
        let edges = machine.states[self.conversation.state]
            .out
            .iter()
            .filter(|&&edge| !machine.is_failing(&machine.edges[edge]));
        let parts =
            edges.flat_map(|&edge| machine.edges[edge].patterns().iter().enumerate().map(move |part| (edge, part)));
        let open = parts.filter(|(edge, (part, _))| self.conversation.is_open(*edge, *part));
        open.map(|(edge, (_, pattern))| Awaited { edge, pattern }).collect()
    }

    /// `None` if the message is between other parties, which is most of them and quick to tell.
    fn distance_on_route(&self, pattern: &Pattern, event: usize) -> Option<Distance> {
        let is_on_route =
            Judge::new(event, &self.events[event]).is_on_route(pattern, self.conversation.scope(self.machine));
        is_on_route.then(|| self.distance(pattern, event))
    }

    fn distance(&self, pattern: &Pattern, event: usize) -> Distance {
        let (mut judge, scope) = (Judge::new(event, &self.events[event]), self.conversation.scope(self.machine));
        let is_broken = |truth| !matches!(truth, Truth::Holds | Truth::Masked);
        let broken: Vec<_> = pattern.rules.iter().map(|(rule, _)| is_broken(judge.truth(rule, scope))).collect();
        let count = |broken: &[bool]| broken.iter().filter(|&&is| is).count();
        Distance {
            is_off_route: !judge.is_on_route(pattern, scope),
            broken_protocol: count(&broken[..pattern.protocol_rules]),
            broken_data: count(&broken[pattern.protocol_rules..]),
            held: Reverse(broken.len() - count(&broken)),
        }
    }

    /// A diagnosis that sets a pattern's rules against a message.
    fn comparing(&self, fault: Fault, pattern: &Pattern, edge: Option<usize>, event: usize) -> Diagnosis {
        let (judge, scope) = (Judge::new(event, &self.events[event]), self.conversation.scope(self.machine));
        let mut diagnosis =
            Diagnosis { transition: edge, event: Some(event), ..self.blank(fault, self.describe(event)) };
        for (rule, part) in &pattern.rules {
            let location =
                Some(self.machine.place_of_rule(pattern, part)).filter(|location| *location != Location::default());
            let check = Check { location, ..rule.explain(&judge.message, scope, self.masker) };
            let cause = (!check.holds).then(|| causes::of_broken(rule, &judge.message, scope)).flatten();
            diagnosis.causes.extend(cause.filter(|cause| !diagnosis.causes.contains(cause)));
            diagnosis.checks.push(check);
        }
        let place = edge.map_or_else(
            || self.machine.place_of_rule(pattern, &pattern.rules[0].1),
            |edge| self.machine.place_of(edge),
        );
        diagnosis.location = diagnosis.broken_rule().and_then(|check| check.location.clone()).or(Some(place));
        if let Some(Check { rule, actual, .. }) = diagnosis.broken_rule() {
            diagnosis.message += &format!(", which breaks `{rule}`: got {actual}");
        }
        diagnosis
    }

    /// A message that ended the conversation by not fitting.
    fn offence(&self, event: usize, fault: Fault) -> Diagnosis {
        let nearest = self.awaited().into_iter().min_by_key(|awaited| self.distance(awaited.pattern, event));
        let mut diagnosis = match nearest {
            Some(Awaited { edge, pattern }) => self.comparing(fault, pattern, Some(edge), event),
            None => Diagnosis { event: Some(event), ..self.blank(fault, self.describe(event)) },
        };
        if fault == Fault::Stray {
            diagnosis.message += &format!("; no transition of `{}` fits it", self.state());
        }
        if let Some(error) = &self.events[event].error {
            (diagnosis.fault, diagnosis.message) = (Fault::Undelivered, format!("{}: {error}", self.describe(event)));
        } else if let Some(later) = self.fits_later(event) {
            diagnosis.causes.push(format!("it is the right message out of order: the model expects it in `{later}`"));
        }
        self.blame_message(event, nearest.map(|awaited| awaited.pattern), &mut diagnosis);
        diagnosis
    }

    /// A message that ended the conversation without a verdict.
    fn unjudged(&self, event: usize, why: &str) -> Diagnosis {
        let nearest = self.awaited().into_iter().min_by_key(|awaited| self.distance(awaited.pattern, event));
        let compared = nearest.map(|near| self.comparing(Fault::Unknown, near.pattern, Some(near.edge), event));
        let message = format!("{}, which cannot be judged: {why}", self.describe(event));
        Diagnosis { message, ..compared.unwrap_or_else(|| self.blank(Fault::Unknown, String::new())) }
    }

    /// A state not yet visited in which the message would have been taken.
    fn fits_later(&self, event: usize) -> Option<&'a str> {
        let machine = self.machine;
        let fits = |p: &Pattern| {
            p.sees(&self.events[event]) && self.distance_on_route(p, event).is_some_and(Distance::is_none)
        };
        let later = self.unvisited.iter().find(|edge| edge.patterns().iter().any(fits))?;
        Some(&machine.states[later.from].name)
    }

    fn forbidden(&self, event: usize, pattern: &Pattern, edge: Option<usize>) -> Diagnosis {
        let mut diagnosis = self.comparing(Fault::Forbidden, pattern, edge, event);
        diagnosis.message = format!("{}, which must not come in `{}`", self.describe(event), self.state());
        self.blame_forbidden(event, pattern, &mut diagnosis);
        diagnosis
    }

    fn failing_end(&self, edge: usize, event: Option<usize>) -> Diagnosis {
        let patterns = self.machine.edges[edge].patterns().iter();
        match event.and_then(|event| Some((event, patterns.min_by_key(|pattern| self.distance(pattern, event))?))) {
            Some((event, pattern)) => self.forbidden(event, pattern, Some(edge)),
            None => Diagnosis {
                transition: Some(edge),
                location: Some(self.machine.place_of(edge)),
                ..self.blank(Fault::Forbidden, format!("`{}` led to a failing state", self.state()))
            },
        }
    }

    fn is_skipped(&self, event: usize) -> bool {
        self.fates[event].role == Role::Unrelated
    }
}
