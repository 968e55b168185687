//! The result of a run.

mod report;

use std::collections::HashSet;
use std::fmt;

use fieldtest_core::{Report, Verdict};

use crate::diagnosis::Case;
use crate::evaluator::fit::Truth;
use crate::evaluator::{EXPLAINED, key_of};
use crate::mask::Masker;
use crate::rule::message::Message;
use crate::{Diagnosis, Evaluator, Event, Model, Role, Step, Tally, Trace, mask};

/// A verdict, the run that led to it, and for anything but a pass the reasons.
#[must_use = "an outcome fails nothing until its verdict is read: call `assert_pass`"]
pub struct Outcome {
    evaluator: Evaluator,
    /// With its credentials, which is why it is handed out only masked.
    trace: Trace,
    diagnoses: Vec<Diagnosis>,
}

impl Outcome {
    pub(crate) fn new(evaluator: Evaluator, mut trace: Trace) -> Self {
        let machine = &*evaluator.model.0;
        trace.secrets.extend(secrets_of(&evaluator, &trace));
        let troubled = evaluator.worst_first().filter(|conversation| conversation.verdict(machine) != Verdict::Pass);
        let troubled: Vec<_> = troubled.take(EXPLAINED).collect();
        let mut diagnoses = Vec::new();
        if !troubled.is_empty() {
            let (events, fates) = (&trace.events, &evaluator.fates);
            let masker = Masker::new(&trace.secrets, events);
            let key_of = |event: &Event| key_of(machine, &Message::new(event)).map(String::from);
            let loose =
                fates.iter().zip(events).map(|(fate, event)| fate.conversation.is_none().then(|| key_of(event)));
            let loose: Vec<_> = loose.collect();
            diagnoses.extend(troubled.into_iter().map(|conversation| {
                let is_own = |event: &usize| fates[*event].conversation == Some(conversation.id);
                let may_be_own = |event: &usize| {
                    is_own(event)
                        || loose[*event].as_ref().is_some_and(|k| k.is_none() || k.as_deref() == conversation.key())
                };
                let in_role =
                    |roles: &'static [Role]| (0..events.len()).filter(|&event| roles.contains(&fates[event].role));
                let case = Case {
                    machine,
                    events,
                    fates,
                    conversation,
                    steps: evaluator
                        .steps()
                        .iter()
                        .filter(|step| step.conversation == conversation.id)
                        .copied()
                        .collect(),
                    taken: in_role(&[Role::Taken, Role::Sent]).filter(is_own).collect(),
                    skipped: in_role(&[Role::Unrelated]).filter(may_be_own).collect(),
                    end: evaluator.now,
                    masker: &masker,
                };
                case.diagnose()
            }));
        }
        Self { evaluator, trace, diagnoses }
    }

    /// Fail if any conversation failed; pass if there was one and all passed.
    pub fn verdict(&self) -> Verdict {
        self.evaluator.verdict()
    }

    /// The state in which it ended. Of several conversations, that of the one that decides the verdict.
    pub fn state(&self) -> &str {
        self.evaluator.state()
    }

    /// The model that judged it.
    pub fn model(&self) -> &Model {
        &self.evaluator.model
    }

    /// How many conversations came out each way.
    pub fn tally(&self) -> Tally {
        self.evaluator.tally()
    }

    /// The transitions that were taken.
    pub fn steps(&self) -> &[Step] {
        self.evaluator.steps()
    }

    /// What each message of the trace was to the model.
    pub fn roles(&self) -> impl ExactSizeIterator<Item = Role> {
        self.evaluator.fates.iter().map(|fate| fate.role)
    }

    /// Why the first 20 conversations that did not pass did not, failures first.
    pub fn diagnoses(&self) -> &[Diagnosis] {
        &self.diagnoses
    }

    /// The party at fault in the first failure, if the messages prove it.
    pub fn culprit(&self) -> Option<&str> {
        self.diagnoses.first()?.culprit.as_deref()
    }

    /// The whole run, with credentials masked. Replaying it gives the same verdict, even where rules test them.
    pub fn trace(&self) -> Trace {
        self.replayable(&self.trace)
    }

    /// Only the exchanges of one failure, masked, for the vendor at fault to replay.
    pub fn extract(&self, diagnosis: &Diagnosis) -> Trace {
        let (events, fates) = (&self.trace.events, &self.evaluator.fates);
        let is_own = |event: usize| fates[event].conversation == Some(diagnosis.conversation);
        let is_cited = |event: usize| diagnosis.event == Some(event) || diagnosis.evidence.contains(&event);
        let is_free = |event: usize| is_own(event) || fates[event].conversation.is_none();
        let is_wanted = |event: usize| (is_own(event) && fates[event].role != Role::Unrelated) || is_cited(event);
        let exchanges: HashSet<_> =
            (0..events.len()).filter(|&e| is_wanted(e) && is_free(e)).filter_map(|e| events[e].exchange).collect();
        let is_kept =
            |&e: &usize| is_free(e) && (is_wanted(e) || events[e].exchange.is_some_and(|id| exchanges.contains(&id)));
        let events = (0..events.len()).filter(is_kept).map(|event| events[event].clone()).collect();
        self.replayable(&Trace {
            events,
            end: Some(self.evaluator.now),
            secrets: self.trace.secrets.clone(),
            has_hosts: false,
        })
    }

    /// Masks a trace, and notes in it the result of each rule that would come out otherwise for that.
    fn replayable(&self, trace: &Trace) -> Trace {
        let mut masked = trace.masked();
        if masked.events.iter().all(|event| event.masked.is_none()) {
            return masked;
        }
        let evaluations = |trace: &Trace| {
            let mut evaluator = Evaluator::new(self.model());
            evaluator.log = Some(Vec::new());
            evaluator.follow(trace);
            evaluator.log.unwrap_or_default()
        };
        let mut noted = masked.clone();
        for real in evaluations(trace).into_iter().filter(|real| matches!(real.counted, Truth::Holds | Truth::Broken)) {
            noted.events[real.event]
                .masked
                .get_or_insert_default()
                .insert(real.rule.to_string(), real.counted == Truth::Holds);
        }
        for aided in evaluations(&noted).into_iter().filter(|aided| aided.unaided != aided.counted) {
            masked.events[aided.event]
                .masked
                .get_or_insert_default()
                .insert(aided.rule.to_string(), aided.counted == Truth::Holds);
        }
        masked
    }

    /// Ends a `#[test]` unless the verdict is a pass.
    ///
    /// # Panics
    /// With the report's text, on a fail or an inconclusive verdict.
    #[track_caller]
    pub fn assert_pass(&self) {
        assert!(self.verdict() == Verdict::Pass, "{self}");
    }
}

/// The model's secrets, and the values that its secret variables captured.
fn secrets_of(evaluator: &Evaluator, trace: &Trace) -> Vec<String> {
    let machine = &*evaluator.model.0;
    let mut secrets = machine.vocabulary.architecture.secrets.clone();
    let patterns = machine.edges.iter().flat_map(|edge| edge.patterns());
    let captures =
        patterns.flat_map(|pattern| &pattern.rules[pattern.tests().len()..]).filter(|(rule, _)| rule.is_secret);
    for (rule, _) in captures {
        for (event, _) in trace.events.iter().zip(&evaluator.fates).filter(|(_, fate)| fate.role == Role::Taken) {
            let values = rule.selector.values(event).unwrap_or_default();
            let texts = values.iter().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
            secrets.extend(texts.filter(|text| !text.starts_with(mask::MASK)));
        }
    }
    secrets
}

impl From<Outcome> for Report {
    fn from(outcome: Outcome) -> Self {
        outcome.report()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reported(false).fmt(f)
    }
}

impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outcome").field("verdict", &self.verdict()).field("diagnoses", &self.diagnoses).finish()
    }
}
