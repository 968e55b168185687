//! Deciding ioco and uioco between two models.

use crate::action::join;
use crate::slots::Pairs;
use crate::space::INTERNAL;
use crate::suspension::QUIESCENCE;
use crate::{
    EdgeId, Event, Explorable, Finding, LabelId, Location, NodeId, Relation, Report, Result, StateId, StateSpace,
    Suspension,
};

/// Decides whether `implementation` conforms to `specification`.
///
/// An implementation ignores an input that it has no step for. A cycle of internal steps with no way out is quiescent.
///
/// ```
/// use fieldtest_mbt::{Lts, Relation, conforms};
///
/// let specification = Lts::new(0, [(0, "?coin", 1), (1, "!tea", 0), (1, "!coffee", 0)]);
/// let tea_only = Lts::new(0, [(0, "?coin", 1), (1, "!tea", 0)]);
/// conforms(&tea_only, &specification, Relation::Ioco)?.assert_pass();
///
/// let found = conforms(&specification, &tea_only, Relation::Ioco)?.counterexample.unwrap();
/// assert_eq!(found.trace, ["?coin".parse()?, "!coffee".parse()?]);
/// # Ok::<(), fieldtest_mbt::Error>(())
/// ```
pub fn conforms(
    implementation: &dyn Explorable,
    specification: &dyn Explorable,
    relation: Relation,
) -> Result<Conformance> {
    Conformance::decide(implementation.state_space(), specification.state_space(), relation)
}

/// Whether one model conforms to another.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Conformance {
    /// The relation that was decided.
    pub relation: Relation,
    /// A shortest counterexample, or `None` if the implementation conforms.
    pub counterexample: Option<Counterexample>,
}

/// A trace of the implementation that ends in an observation which the specification forbids.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Counterexample {
    /// The trace, forbidden observation included.
    pub trace: Vec<Event>,
    /// What the specification allows in place of the last event.
    pub allowed: Vec<Event>,
    /// The states that the specification may be in there.
    pub state: String,
    /// The line of the specification that says so.
    pub location: Option<Location>,
}

impl Conformance {
    /// As [`conforms`], for state spaces with [limits](StateSpace::limit) of their own.
    pub fn decide(implementation: StateSpace<'_>, specification: StateSpace<'_>, relation: Relation) -> Result<Self> {
        let specification = Suspension::over(specification, relation)?;
        let search =
            Search { implementation, specification, labels: Vec::new(), visits: Vec::new(), seen: Pairs::default() };
        Ok(Self { relation, counterexample: search.run()? })
    }

    /// Whether the implementation conforms.
    pub fn holds(&self) -> bool {
        self.counterexample.is_none()
    }

    /// A pass if it does, and otherwise a fail.
    pub fn verdict(&self) -> crate::Verdict {
        self.report().verdict()
    }

    /// The verdict, with the counterexample in words and as a sequence diagram.
    pub fn report(&self) -> Report {
        let (check, report) = (self.relation.to_string(), Report::new(format!("{} conformance", self.relation)));
        let Some(Counterexample { trace, allowed, state, location }) = &self.counterexample else {
            return report.with(Finding::pass(
                check,
                "after every trace of the specification, the implementation gives only what it allows",
            ));
        };
        let (last, before) = trace.split_last().unwrap_or((&Event::Quiescence, &[]));
        let when = if before.is_empty() { "at the start".into() } else { format!("after {}", join(before, " ")) };
        let message = format!(
            "{when}, the implementation can give {last}, but the specification, in state {state}, allows only {}",
            join(allowed, " or ")
        );
        report.with(Finding::fail(check, message).at(location.clone())).figure(crate::action::sequence(trace, true))
    }

    /// Panics with the counterexample unless the implementation conforms.
    #[track_caller]
    pub fn assert_pass(&self) {
        self.report().assert_pass();
    }
}

impl From<Conformance> for Report {
    fn from(conformance: Conformance) -> Self {
        conformance.report()
    }
}

/// A state of the implementation, with the node that the same trace reaches in the specification.
#[derive(Clone, Copy)]
struct Visit {
    state: StateId,
    node: u32,
    /// The visit and the specification's edge that led here.
    via: Option<(u32, u32)>,
}

/// Breadth first, with only the specification made deterministic: the cost is linear in the implementation.
struct Search<'i, 's> {
    implementation: StateSpace<'i>,
    specification: Suspension<'s>,
    /// The specification's number for each of the implementation's labels.
    labels: Vec<LabelId>,
    visits: Vec<Visit>,
    seen: Pairs,
}

impl Search<'_, '_> {
    fn run(mut self) -> Result<Option<Counterexample>> {
        for state in self.implementation.initial_states()? {
            self.reach(Visit { state, node: Suspension::START as u32, via: None })?;
        }
        let mut next = 0;
        while next < self.visits.len() {
            if let Some(forbidden) = self.expand(next)? {
                return Ok(Some(self.counterexample(next, forbidden)));
            }
            next += 1;
        }
        Ok(None)
    }

    /// Queues a visit and, since they add nothing to the trace, all that internal steps reach from it.
    fn reach(&mut self, visit: Visit) -> Result<()> {
        let mut next = self.visits.len();
        if self.seen.insert((visit.state, visit.node)) {
            self.visits.push(visit);
        }
        while let Some(&Visit { state, .. }) = self.visits.get(next) {
            next += 1;
            for step in self.implementation.transitions(state)? {
                if step.label == INTERNAL && self.seen.insert((step.target, visit.node)) {
                    self.visits.push(Visit { state: step.target, ..visit });
                }
            }
        }
        self.implementation.check_room(self.visits.len(), "pairs of states in the two models")
    }

    fn follow(&mut self, from: usize, edge: EdgeId, state: StateId) -> Result<()> {
        let node = self.specification.target(edge)? as u32;
        self.reach(Visit { state, node, via: Some((from as u32, edge as u32)) })
    }

    /// Follows every event from a visit, unless it finds an observation that is forbidden there.
    fn expand(&mut self, index: usize) -> Result<Option<Event>> {
        let (state, node) = (self.visits[index].state, self.visits[index].node as NodeId);
        for number in 0..self.implementation.explored(state).len() {
            let step = self.implementation.explored(state)[number];
            if step.label == INTERNAL {
                continue;
            }
            let is_output = self.implementation.is_output(step.label)?;
            let label = self.translate(step.label);
            match self.specification.edge_labelled(node, label) {
                Some(edge) => self.follow(index, edge, step.target)?,
                None if is_output => {
                    return Ok(Some(Event::observed(self.implementation.label(step.label).action().cloned())));
                }
                None => {}
            }
        }
        for edge in self.specification.inputs(node) {
            let (labels, input) = (&mut self.labels, self.specification.label_id(edge));
            // The labels of an internal cycle's other states may have no translation yet.
            let specification = &self.specification;
            let is_input = |space: &StateSpace<'_>, label: LabelId| match labels.get(label as usize) {
                Some(&translated) => translated == input,
                None => space.label(label) == specification.label(edge),
            };
            if self.implementation.rests_without(state, is_input)? {
                self.follow(index, edge, state)?;
            }
        }
        if self.implementation.is_quiescent(state)? {
            let Some(edge) = self.specification.edge_labelled(node, QUIESCENCE) else {
                return Ok(Some(Event::Quiescence));
            };
            self.follow(index, edge, state)?;
        }
        Ok(None)
    }

    fn translate(&mut self, label: LabelId) -> LabelId {
        for new in self.labels.len() as LabelId..=label {
            self.labels.push(self.specification.intern(self.implementation.label(new)));
        }
        self.labels[label as usize]
    }

    fn counterexample(&self, last: usize, forbidden: Event) -> Counterexample {
        let path = std::iter::successors(self.visits[last].via, |&(visit, _)| self.visits[visit as usize].via);
        let mut trace: Vec<_> = path.map(|(_, edge)| self.specification.event(edge as EdgeId)).collect();
        trace.reverse();
        trace.push(forbidden);
        let (specification, node) = (&self.specification, self.visits[last].node as NodeId);
        Counterexample {
            trace,
            allowed: specification.allowed(node),
            state: specification.describe(node),
            location: specification.location(node),
        }
    }
}
