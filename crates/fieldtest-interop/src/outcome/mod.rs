//! The result of a run.

mod report;

use std::cell::LazyCell;
use std::collections::HashSet;
use std::fmt;
use std::sync::OnceLock;

use fieldtest_core::{Report, Verdict};
use indexmap::IndexMap;

use crate::diagnosis::Case;
use crate::evaluator::conversation::Conversation;
use crate::evaluator::{EXPLAINED, key_of};
use crate::mask::Masker;
use crate::rule::message::{Message, Truth};
use crate::rule::template::Scope;
use crate::{Diagnosis, Evaluator, Event, Model, Role, Step, Tally, Trace};

/// A verdict, the run that led to it, and for anything but a pass the reasons.
#[must_use = "an outcome fails nothing until its verdict is read: call `assert_pass`"]
pub struct Outcome {
    evaluator: Evaluator,
    /// With its credentials, which is why it is handed out only masked.
    trace: Trace,
    masker: OnceLock<Masker>,
    diagnoses: Vec<Diagnosis>,
}

impl Outcome {
    pub(crate) fn new(evaluator: Evaluator, trace: Trace) -> Self {
        let mut outcome = Self { evaluator, trace, masker: OnceLock::new(), diagnoses: Vec::new() };
        outcome.diagnoses = outcome.diagnose();
        outcome
    }

    /// It knows the credentials of the whole run, since one message may name what another only repeats.
    fn masker(&self) -> &Masker {
        self.masker.get_or_init(|| Masker::new(&secrets_of(&self.evaluator, &self.trace), &self.trace.events))
    }

    fn diagnose(&self) -> Vec<Diagnosis> {
        let Self { evaluator, trace: Trace { events, .. }, .. } = self;
        let (machine, fates) = (&*evaluator.model.0, &evaluator.fates);
        let key_of = |event: &Event| key_of(machine, &Message::new(event)).map(String::from);
        // For each message that no conversation had, its key.
        let loose = LazyCell::new(|| {
            Vec::from_iter(
                fates.iter().zip(events).map(|(fate, event)| fate.conversation.is_none().then(|| key_of(event))),
            )
        });
        let troubled = evaluator.worst_first().filter(|conversation| conversation.verdict(machine) != Verdict::Pass);
        let diagnose = |conversation: &Conversation| {
            let is_own = |event: &usize| fates[*event].conversation == Some(conversation.id);
            let may_be_own = |event: &usize| {
                is_own(event)
                    || loose[*event].as_ref().is_some_and(|k| k.is_none() || k.as_deref() == conversation.key())
            };
            let in_role =
                |roles: &'static [Role]| (0..events.len()).filter(|&event| roles.contains(&fates[event].role));
            let steps = Vec::from_iter(evaluator.steps().iter().filter(|s| s.conversation == conversation.id).copied());
            let visited: HashSet<_> =
                steps.iter().map(|step| machine.edges[step.transition].from).chain([conversation.state]).collect();
            let unvisited = machine.edges.iter().filter(|e| !machine.is_failing(e) && !visited.contains(&e.from));
            let case = Case {
                machine,
                events,
                fates,
                conversation,
                completing: steps.iter().filter_map(|step| step.event).collect(),
                steps,
                taken: in_role(&[Role::Taken, Role::Sent]).filter(is_own).collect(),
                skipped: in_role(&[Role::Unrelated]).filter(may_be_own).collect(),
                unvisited: unvisited.collect(),
                end: evaluator.now,
                masker: self.masker(),
            };
            case.diagnose()
        };
        troubled.take(EXPLAINED).map(diagnose).collect()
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
        self.replayable(&Trace { events, end: Some(self.evaluator.now), ..Trace::default() })
    }

    /// Masks a trace, and notes in it the result of each rule that would come out otherwise for that.
    fn replayable(&self, trace: &Trace) -> Trace {
        let mut masked = trace.masked_by(self.masker());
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

/// The secrets of the model and the trace, and the values that secret variables captured.
fn secrets_of(evaluator: &Evaluator, trace: &Trace) -> Vec<String> {
    let machine = &*evaluator.model.0;
    let mut secrets = [&machine.vocabulary.architecture.secrets[..], &trace.secrets].concat();
    let patterns = machine.edges.iter().flat_map(|edge| edge.patterns());
    let captures = patterns.flat_map(|pattern| &pattern.rules[pattern.tests().len()..]);
    let selectors: IndexMap<_, _> =
        captures.filter(|(rule, _)| rule.is_secret).map(|(rule, _)| (&rule.label, &rule.selector)).collect();
    // Even a message that failed may hold the value.
    for (event, _) in trace.events.iter().zip(&evaluator.fates).filter(|(_, fate)| fate.role != Role::Unrelated) {
        let message = Message::new(event);
        for selector in selectors.values() {
            let values = selector.select(&message, Scope::of(&machine.given)).unwrap_or_default();
            secrets.extend(values.iter().map(|value| value.to_text().into_owned()));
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
        self.findings().fmt(f)
    }
}

impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outcome").field("verdict", &self.verdict()).field("diagnoses", &self.diagnoses).finish()
    }
}
