//! ioco and uioco read straight from their definitions, with no regard for speed.

use std::collections::BTreeSet;

use fieldtest_mbt::{Event, Label, Lts, Relation};

type States = BTreeSet<usize>;

struct Plain {
    edges: Vec<(usize, Label, usize)>,
    initial: usize,
}

impl Plain {
    fn new(lts: &Lts) -> Self {
        let edges = lts
            .graph()
            .raw_edges()
            .iter()
            .map(|edge| (edge.source().index(), edge.weight.clone(), edge.target().index()));
        Self { edges: edges.collect(), initial: lts.initial().index() }
    }

    fn steps(&self, states: &States) -> impl Iterator<Item = &(usize, Label, usize)> {
        self.edges.iter().filter(|(from, ..)| states.contains(from))
    }

    fn closure(&self, mut states: States) -> States {
        loop {
            let next: States =
                self.steps(&states).filter(|edge| edge.1 == Label::Internal).map(|edge| edge.2).collect();
            if next.is_subset(&states) {
                return states;
            }
            states.extend(next);
        }
    }

    /// Internal steps always lead back to the state, and never to such a label.
    fn rests_without(&self, state: usize, label: impl Fn(&Label) -> bool) -> bool {
        let around = self.closure([state].into());
        around.iter().all(|&other| self.closure([other].into()).contains(&state))
            && !self.steps(&around).any(|edge| label(&edge.1))
    }

    fn after(&self, states: &States, event: &Event, ignoring_inputs: bool) -> States {
        let resting = |label: &dyn Fn(&Label) -> bool| {
            states.iter().copied().filter(|&state| self.rests_without(state, label)).collect::<States>()
        };
        let label = Label::parse(&event.to_string());
        let mut next: States = self.steps(states).filter(|edge| edge.1 == label).map(|edge| edge.2).collect();
        match event {
            Event::Quiescence => next = resting(&|label| matches!(label, Label::Output(_))),
            Event::Input(_) if ignoring_inputs => next.extend(resting(&|other| *other == label)),
            _ => {}
        }
        self.closure(next)
    }
}

/// Every shortest counterexample, of those with at most `length` events.
pub(crate) fn counterexamples(
    implementation: &Lts,
    specification: &Lts,
    relation: Relation,
    events: &[Event],
    length: usize,
) -> Vec<Vec<Event>> {
    let (implementation, specification) = (Plain::new(implementation), Plain::new(specification));
    let start = |model: &Plain| model.closure([model.initial].into());
    let mut traces = vec![(Vec::new(), start(&implementation), start(&specification))];
    let mut found = Vec::new();
    for _ in 0..length {
        for (trace, ours, theirs) in std::mem::take(&mut traces) {
            for event in events {
                let label = Label::parse(&event.to_string());
                let is_input = matches!(event, Event::Input(_));
                if is_input
                    && relation == Relation::Uioco
                    && theirs.iter().any(|&state| specification.rests_without(state, |other| *other == label))
                {
                    continue;
                }
                let longer = [&trace[..], std::slice::from_ref(event)].concat();
                match (implementation.after(&ours, event, true), specification.after(&theirs, event, false)) {
                    (ours, _) if ours.is_empty() => {}
                    (ours, theirs) if !theirs.is_empty() => traces.push((longer, ours, theirs)),
                    _ if is_input => {}
                    _ => found.push(longer),
                }
            }
        }
        if !found.is_empty() {
            break;
        }
    }
    found
}
