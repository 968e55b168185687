//! The ioco tester's logic.

use std::time::Duration;

use super::purpose::Purpose;
use super::tracker::Tracker;
use super::{Choice, Fit, Move, Next, Oracle, Stamped, Strategy};
use crate::action::join;
use crate::{EdgeId, Error, Event, Explorable, Finding, Label, Report, Result, Rng, Suspension};

const CHECK: &str = "ioco";

/// The timeout is divided by this where no output is allowed. A stray one that comes later is still seen.
const BRIEF: u32 = 20;

pub(super) struct IocoOracle<'m> {
    source: &'m dyn Explorable,
    model: Suspension<'m>,
    strategy: Box<dyn Strategy + 'm>,
    purpose: Option<Purpose>,
    /// `None` for a recorded trace.
    timeout: Option<Duration>,
    tracker: Tracker,
    /// The input last chosen, so that it need not be looked up again.
    chosen: Option<EdgeId>,
    /// Whether the last event was an input, whose effect nothing has shown yet.
    unobserved: bool,
    observed: bool,
    covered: Vec<bool>,
}

impl<'m> IocoOracle<'m> {
    pub(super) fn new(
        source: &'m dyn Explorable,
        model: Suspension<'m>,
        strategy: Box<dyn Strategy + 'm>,
        purpose: Option<Purpose>,
        timeout: Option<Duration>,
    ) -> Self {
        let tracker = Tracker::default();
        Self {
            source,
            model,
            strategy,
            purpose,
            timeout,
            tracker,
            chosen: None,
            unobserved: false,
            observed: false,
            covered: Vec::new(),
        }
    }

    #[inline]
    fn wait(&self) -> Duration {
        self.timeout.unwrap_or_default()
    }

    fn may_output(&self) -> bool {
        self.tracker.nodes().any(|node| self.model.may_output(node))
    }

    /// Whether silence is all that may come, and would tell nothing new. Then no wait can be too short.
    #[inline]
    fn expects_nothing(&mut self) -> Result<bool> {
        let node = self.tracker.node();
        Ok(!self.model.may_output(node)
            && self.tracker.nodes().count() == 1
            && self.model.target(self.model.observations(node).start)? == node)
    }

    #[inline]
    fn record(&mut self, edge: EdgeId) {
        if self.covered.len() <= edge {
            self.covered.resize(self.model.size().transitions, false);
        }
        self.covered[edge] = true;
        match &mut self.purpose {
            Some(purpose) => purpose.record(&self.model, edge),
            None => self.strategy.record(&self.model, edge),
        }
    }

    #[cold]
    fn refusal(&self, event: &Event) -> Report {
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
        let finding = match (event, self.timeout) {
            (Event::Input(_), _) => {
                Finding::inconclusive(CHECK, format!("the model, in state {state}, does not say what {event} does"))
            }
            (Event::Output(_), _) => Finding::fail(
                CHECK,
                format!("the system gave {event}, but the model, in state {state}, allows only {allowed}"),
            ),
            (Event::Quiescence, timeout) => {
                let span =
                    timeout.map(|timeout| format!(" for the timeout of {}", fieldtest_core::duration::format(timeout)));
                let span = span.unwrap_or_default();
                Finding::fail(
                    CHECK,
                    format!("the system was silent{span}, but the model, in state {state}, requires {allowed}"),
                )
            }
        };
        report(finding.at(self.model.location(node)))
    }
}

fn report(finding: Finding) -> Report {
    Report::new("online ioco test").with(finding)
}

impl Oracle for IocoOracle<'_> {
    fn restart(&mut self, synchronous: bool, _simulated: bool) -> Result<()> {
        self.tracker.restart(synchronous);
        (self.chosen, self.unobserved) = (None, false);
        self.strategy.restart();
        self.purpose.iter_mut().for_each(Purpose::restart);
        Ok(())
    }

    #[inline(always)]
    fn choose(&mut self, _now: Duration, steps_left: usize, rng: &mut Rng) -> Result<Next> {
        if self.tracker.unspecified {
            return Ok(Next::Reset);
        }
        let node = self.tracker.node();
        let choice = match &mut self.purpose {
            Some(purpose) if purpose.is_met() && !self.unobserved => return Ok(Next::Stop(Box::new(self.conclude()?))),
            Some(purpose) if purpose.is_met() => Choice::Observe,
            Some(purpose) => purpose.choose(&mut self.model, node, rng)?,
            // An input sent last would never be judged.
            None if steps_left == 1 => Choice::Observe,
            None => self.strategy.choose(&mut self.model, node, rng)?,
        };
        Ok(match choice {
            Choice::Input(edge) if !self.model.inputs(node).contains(&edge) => {
                return Err(Error::Invalid(format!(
                    "the strategy chose edge {edge}, which is no input of node {node}"
                )));
            }
            Choice::Input(edge) => match self.model.label(edge) {
                Label::Input(input) if self.tracker.may_send(&self.model, edge) => {
                    self.chosen = Some(edge);
                    Next::Send(input.clone())
                }
                _ if self.may_output() => Next::Observe(self.wait()),
                _ => Next::Reset,
            },
            Choice::Observe if steps_left > 1 && self.purpose.is_none() && self.expects_nothing()? => {
                Next::Observe(self.wait() / BRIEF)
            }
            Choice::Observe => Next::Observe(self.wait()),
            Choice::Reset => Next::Reset,
        })
    }

    #[inline(always)]
    fn judge(&mut self, Stamped { event, .. }: &Stamped) -> Result<Option<Report>> {
        self.unobserved = matches!(event, Event::Input(_));
        self.observed |= !self.unobserved;
        let chosen = self.chosen.take().filter(|_| self.unobserved);
        let edge = chosen.or_else(|| self.model.edge_for(self.tracker.node(), event));
        if !self.tracker.follow(&mut self.model, event, edge)? {
            return Ok(Some(self.refusal(event)));
        }
        if let Some(edge) = edge {
            self.record(edge);
        }
        if let Some(purpose) = &mut self.purpose {
            purpose.see(event);
        }
        Ok(None)
    }

    fn covered_edges(&self) -> Vec<usize> {
        super::coverage::drawn_edges(&self.model, &self.covered)
    }

    fn conclude(&mut self) -> Result<Report> {
        let (coverage, drawing) = super::coverage::measure(self.source, &self.model, &self.covered);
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
        let wait = self.wait();
        super::shortcuts::script(&mut self.model, trace.iter().map(|stamped| &stamped.event), wait)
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
            _ if super::shortcuts::must_answer(&self.model, node) => Fit::ObserveFirst(self.wait()),
            Some(Move::Send(input)) if sendable(input) => Fit::Play,
            Some(Move::Send(_)) if self.may_output() => Fit::ObserveFirst(self.wait()),
            Some(Move::Send(_)) => Fit::Skip,
            None if self.unobserved && self.may_output() => Fit::ObserveFirst(self.wait()),
            _ => Fit::Play,
        })
    }

    fn shortcuts(&mut self, failing: &[Stamped]) -> Result<Vec<Vec<Move>>> {
        let (events, wait): (Vec<_>, _) = (failing.iter().map(|stamped| stamped.event.clone()).collect(), self.wait());
        let traces = super::shortcuts::shorter_traces(&mut self.model, &events)?;
        traces.iter().map(|trace| super::shortcuts::script(&mut self.model, trace, wait)).collect()
    }
}
