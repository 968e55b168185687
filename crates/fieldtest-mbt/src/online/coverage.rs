//! How much of a model an online test has covered.

use fieldtest_core::figure::{Graph, Tone};
use fieldtest_core::text::number;
use rustc_hash::FxHashSet;

use crate::space::INTERNAL;
use crate::{Explorable, StateId, Suspension, Transition};

/// The most states that are explored just to count a model's transitions.
const COUNTED: usize = 100_000;

/// The most transitions that are still worth drawing.
const DRAWN: usize = 1000;

/// The coverage in words, and drawn on the model if it is small. Where a model draws edges, those are what is counted.
pub(super) fn measure(source: &dyn Explorable, model: &Suspension<'_>, covered: &[bool]) -> (String, Option<Graph>) {
    let mut whole = source.state_space().limit(COUNTED);
    let size = whole.explore().ok();
    let all_steps = || (0..whole.state_count() as StateId).flat_map(|state| whole.explored(state));
    let drawn: FxHashSet<usize> = all_steps().filter_map(Transition::edge).collect();

    let (mut taken, mut certain) = (FxHashSet::default(), true);
    for edge in (0..covered.len()).filter(|&edge| covered[edge]) {
        let states = model.states(model.source(edge));
        certain &= states.len() == 1;
        for &state in states {
            let steps = model.space().explored(state).iter().enumerate();
            let possible = steps.filter(|(_, step)| step.label == model.label_id(edge) || step.label == INTERNAL);
            taken.extend(possible.filter_map(|(index, step)| {
                if drawn.is_empty() { Some((state, index)) } else { Some((0, step.edge()?)) }
            }));
        }
    }

    // The outputs of a nondeterministic model need not tell which of its transitions were taken.
    let count = format!("{}{}", if certain { "" } else { "up to " }, number(taken.len() as f64));
    let Some(size) = size else { return (format!("on {count} of its transitions"), None) };
    let total = if drawn.is_empty() { size.transitions } else { drawn.len() };
    let mut drawing = (1..=DRAWN).contains(&drawn.len()).then(|| whole.drawing()).flatten();
    if let Some(graph) = &mut drawing {
        graph.title = "What was covered".into();
        for (index, edge) in graph.edges.iter_mut().enumerate() {
            edge.tone = if taken.contains(&(0, index)) { Tone::Good } else { Tone::Muted };
        }
    }
    (format!("on {count} of its {} transitions", number(total as f64)), drawing)
}
