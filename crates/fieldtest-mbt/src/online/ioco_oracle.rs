//! The ioco tester's logic.

use std::time::Duration;

use super::purpose::Purpose;
use super::shortcuts::Waits;
use super::tracker::Tracker;
use super::{Choice, Fit, Move, Next, Oracle, Stamped, Strategy, Trace};
use crate::action::join;
use crate::suspension::QUIESCENCE;
use crate::{Action, EdgeId, Error, Event, Finding, Label, LabelId, Report, Result, Rng, Suspension};

const CHECK: &str = "ioco";

/// The timeout is divided by this where no output is allowed. A stray one that comes later is still seen.
const BRIEF: u32 = 20;

/// Its mark for an event is the number of the event's label.
pub(super) struct IocoOracle<'m, S> {
    model: Suspension<'m>,
    strategy: S,
    purpose: Option<Box<Purpose>>,
    /// Zero for a recorded trace.
    timeout: Duration,
    /// The wait where no output is allowed.
    brief: Duration,
    hurried: bool,
    tracker: Tracker,
    /// The likeliest node's edge for the event last marked or chosen, so that it need not be looked up again.
    edge: Option<EdgeId>,
    /// Whether the last event was an input, whose effect nothing has shown yet.
    unobserved: bool,
    observed: bool,
    covered: Vec<bool>,
    /// For each output's label, the system's own copy. If it gives that again, the texts need not be compared.
    heard: Vec<Option<Action>>,
}

impl<'m, S: Strategy> IocoOracle<'m, S> {
    pub(super) fn new(model: Suspension<'m>, strategy: S, purpose: Option<Purpose>, timeout: Option<Duration>) -> Self {
        let timeout = timeout.unwrap_or_default();
        Self {
            model,
            strategy,
            purpose: purpose.map(Box::new),
            timeout,
            brief: timeout / BRIEF,
            hurried: false,
            tracker: Tracker::default(),
            edge: None,
            unobserved: false,
            observed: false,
            covered: Vec::new(),
            heard: Vec::new(),
        }
    }

    fn waits(&self) -> Waits {
        Waits { for_output: self.timeout, for_nothing: if self.hurried { self.brief } else { self.timeout } }
    }

    fn may_output(&self) -> bool {
        self.tracker.nodes().any(|node| self.model.may_output(node))
    }

    /// Whether silence is all that may come, and would tell nothing new. Then no wait can be too short.
    #[inline(always)]
    fn expects_nothing(&mut self) -> Result<bool> {
        let node = self.tracker.node();
        Ok(!self.model.may_output(node)
            && !self.tracker.is_in_doubt()
            && self.model.target(self.model.observations(node).start)? == node)
    }

    #[inline(always)]
    fn record(&mut self, edge: EdgeId) {
        match self.covered.get_mut(edge) {
            Some(covered) => *covered = true,
            None => self.cover_new(edge),
        }
        match &mut self.purpose {
            Some(purpose) => purpose.record(&self.model, edge),
            None => self.strategy.record(&self.model, edge),
        }
    }

    #[cold]
    fn cover_new(&mut self, edge: EdgeId) {
        self.covered.resize(self.model.size().transitions, false);
        self.covered[edge] = true;
    }

    /// The mark of any event, whether or not the model has it.
    #[inline(never)]
    fn look_up(&mut self, event: Event) -> LabelId {
        let label = match event {
            Event::Input(input) => self.model.intern(&Label::Input(input)),
            Event::Output(output) => {
                let label = self.model.intern(&Label::Output(output.clone()));
                self.heard.resize(self.model.space().label_count(), None);
                self.heard[label as usize] = Some(output);
                label
            }
            Event::Quiescence => QUIESCENCE,
        };
        self.edge = self.model.edge_labelled(self.tracker.node(), label);
        label
    }

    #[cold]
    fn pursue(&mut self, rng: &mut Rng) -> Result<Option<Choice>> {
        match &mut self.purpose {
            Some(purpose) if !purpose.is_met() => purpose.choose(&mut self.model, self.tracker.node(), rng).map(Some),
            _ => Ok(self.unobserved.then_some(Choice::Observe)),
        }
    }

    #[cold]
    fn refusal(&self, event: LabelId) -> Box<Report> {
        let event = &self.model.event_labelled(event);
        let node = self.tracker.node();
        let state = self.model.describe(node);
        let mut allowed: Vec<Event> =
            self.tracker.nodes().flat_map(|node| self.model.allowed(node)).filter(|allowed| allowed != event).collect();
        allowed.sort();
        allowed.dedup();
        let allowed = join(
            allowed.iter().map(|event| if *event == Event::Quiescence { "silence".into() } else { event.to_string() }),
            " or ",
        );
        let finding = match event {
            Event::Input(_) => {
                Finding::inconclusive(CHECK, format!("the model, in state {state}, does not say what {event} does"))
            }
            Event::Output(_) => Finding::fail(
                CHECK,
                format!("the system gave {event}, but the model, in state {state}, allows only {allowed}"),
            ),
            Event::Quiescence => {
                let span = match self.timeout {
                    Duration::ZERO => String::new(),
                    timeout => format!(" for the timeout of {}", fieldtest_core::duration::format(timeout)),
                };
                Finding::fail(
                    CHECK,
                    format!("the system was silent{span}, but the model, in state {state}, requires {allowed}"),
                )
            }
        };
        Box::new(report(finding.at(self.model.location(node))))
    }
}

#[cold]
fn no_input(edge: EdgeId, node: usize) -> Box<Error> {
    Error::Invalid(format!("the strategy chose edge {edge}, which is no input of node {node}")).into()
}

fn report(finding: Finding) -> Report {
    Report::new("online ioco test").with(finding)
}

impl<S: Strategy> Oracle for IocoOracle<'_, S> {
    type Mark = LabelId;

    #[inline]
    fn restart(&mut self, synchronous: bool, _simulated: bool) -> Result<()> {
        self.tracker.restart(synchronous);
        self.unobserved = false;
        self.strategy.restart();
        self.purpose.iter_mut().for_each(|purpose| purpose.restart());
        Ok(())
    }

    #[inline(always)]
    fn choose(&mut self, _now: Duration, steps_left: usize, rng: &mut Rng) -> Result<Next<LabelId>, Box<Error>> {
        if self.tracker.unspecified {
            return Ok(Next::Reset);
        }
        let node = self.tracker.node();
        let inputs = self.model.inputs(node);
        let choice = if self.purpose.is_some() {
            match self.pursue(rng)? {
                Some(choice) => choice,
                None => return Ok(Next::Stop(Box::new(self.conclude()?))),
            }
        } else if self.unobserved && inputs.is_empty() || steps_left == 1 {
            // An input is worth nothing until its answer has been heard.
            Choice::Observe
        } else {
            self.strategy.choose(&mut self.model, node, rng)?
        };
        Ok(match choice {
            Choice::Input(edge) if !inputs.contains(&edge) => return Err(no_input(edge, node)),
            Choice::Input(edge) => match self.tracker.may_send(&self.model, edge) {
                true => {
                    self.edge = Some(edge);
                    Next::Send(self.model.label_id(edge))
                }
                _ if self.may_output() => Next::Observe(self.timeout),
                _ => Next::Reset,
            },
            Choice::Observe if steps_left > 1 && self.purpose.is_none() && self.expects_nothing()? => {
                Next::Observe(self.brief)
            }
            Choice::Observe => Next::Observe(self.timeout),
            Choice::Reset => Next::Reset,
        })
    }

    #[inline(always)]
    fn mark(&mut self, event: Event) -> LabelId {
        match &event {
            Event::Output(output) => self.mark_output(output),
            Event::Quiescence if !self.model.may_output(self.tracker.node()) => {
                self.edge = Some(self.model.observations(self.tracker.node()).start);
                QUIESCENCE
            }
            _ => self.look_up(event),
        }
    }

    #[inline(always)]
    fn mark_output(&mut self, output: &Action) -> LabelId {
        // Most nodes allow one output at most.
        let edge = self.model.observations(self.tracker.node()).start;
        let label = self.model.label_id(edge);
        if !matches!(self.heard.get(label as usize), Some(Some(expected)) if expected == output) {
            return self.look_up(Event::Output(output.clone()));
        }
        self.edge = Some(edge);
        label
    }

    #[inline(always)]
    fn action<'a>(&'a self, input: &'a LabelId) -> Option<&'a Action> {
        self.model.space().label(*input).action()
    }

    fn trace(&self, marks: Vec<LabelId>) -> Trace {
        let labels = 0..self.model.space().label_count() as LabelId;
        if marks.len() < labels.len() {
            return Vec::from_iter(marks.into_iter().map(|label| self.model.event_labelled(label).into())).into();
        }
        Trace::numbered(marks, labels.map(|label| self.model.event_labelled(label)).collect())
    }

    #[inline(always)]
    fn judge(&mut self, &event: &LabelId) -> Result<Option<Box<Report>>> {
        let edge = self.edge;
        self.unobserved = edge.is_some_and(|edge| edge < self.model.inputs(self.tracker.node()).end);
        self.observed |= !self.unobserved;
        if !self.tracker.follow(&mut self.model, event, edge)? {
            return Ok(Some(self.refusal(event)));
        }
        if let Some(edge) = edge {
            self.record(edge);
        }
        if let Some(purpose) = &mut self.purpose {
            purpose.see(&self.model, event);
        }
        Ok(None)
    }

    fn covered_edges(&self) -> Vec<usize> {
        super::coverage::drawn_edges(&self.model, &self.covered)
    }

    fn conclude(&mut self) -> Result<Report> {
        let (coverage, drawing) = super::coverage::measure(&mut self.model, &self.covered);
        let mut report = report(match &self.purpose {
            _ if !self.observed => Finding::inconclusive(CHECK, "nothing was observed"),
            None => Finding::pass(CHECK, format!("the system gave only what the model allows, {coverage}")),
            Some(purpose) => {
                let events = join(&purpose.events, " ");
                match purpose.is_met() {
                    true => Finding::pass(
                        CHECK,
                        format!("the system met the purpose `{events}`, and gave only what the model allows"),
                    ),
                    false => Finding::inconclusive(
                        CHECK,
                        format!("the system gave only what the model allows, but never met the purpose `{events}`"),
                    ),
                }
            }
        });
        report.figures.extend(drawing.map(Into::into));
        Ok(report)
    }

    fn script(&mut self, trace: &[Stamped]) -> Result<Vec<Move>> {
        let wait = self.waits();
        super::shortcuts::script(&mut self.model, trace.iter().map(|stamped| &stamped.event), wait)
    }

    fn hurry(&mut self, hurried: bool) {
        self.hurried = hurried;
    }

    fn fit(&mut self, wanted: Option<&Move>, _now: Duration) -> Result<Fit> {
        let node = self.tracker.node();
        let sendable = |input: &crate::Action| {
            self.model
                .edge_for(node, &Event::Input(input.clone()))
                .is_some_and(|edge| self.tracker.may_send(&self.model, edge))
        };
        Ok(match wanted {
            _ if self.tracker.unspecified => Fit::Stop,
            _ if super::shortcuts::must_answer(&self.model, node) => Fit::ObserveFirst(self.timeout),
            Some(Move::Send(input)) if sendable(input) => Fit::Play,
            Some(Move::Send(_)) if self.may_output() => Fit::ObserveFirst(self.timeout),
            Some(Move::Send(_)) => Fit::Skip,
            None if self.unobserved && self.may_output() => Fit::ObserveFirst(self.timeout),
            _ => Fit::Play,
        })
    }

    fn shortcuts(&mut self, failing: &[Stamped]) -> Result<Vec<Vec<Move>>> {
        let (events, wait): (Vec<_>, _) = (failing.iter().map(|stamped| stamped.event.clone()).collect(), self.waits());
        let traces = super::shortcuts::shorter_traces(&mut self.model, &events)?;
        traces.iter().map(|trace| super::shortcuts::script(&mut self.model, trace, wait)).collect()
    }
}
