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

    let certain = (0..covered.len()).all(|edge| !covered[edge] || model.states(model.source(edge)).len() == 1);
    let counted = |(state, index, step): (StateId, usize, &Transition)| {
        if drawn.is_empty() { Some((state, index)) } else { Some((0, step.edge()?)) }
    };
    let taken: FxHashSet<_> = steps_taken(model, covered).filter_map(counted).collect();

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

/// The model's drawn edges that may have been taken, in order.
pub(super) fn drawn_edges(model: &Suspension<'_>, covered: &[bool]) -> Vec<usize> {
    let mut edges: Vec<usize> = steps_taken(model, covered).filter_map(|(.., step)| step.edge()).collect();
    edges.sort_unstable();
    edges.dedup();
    edges
}

/// Each step that may have been taken, with its state and its place among that state's steps.
fn steps_taken<'a>(
    model: &'a Suspension<'_>,
    covered: &'a [bool],
) -> impl Iterator<Item = (StateId, usize, &'a Transition)> {
    (0..covered.len()).filter(|&edge| covered[edge]).flat_map(move |edge| {
        let steps = model.states(model.source(edge)).iter().flat_map(move |&state| {
            model.space().explored(state).iter().enumerate().map(move |(index, step)| (state, index, step))
        });
        steps.filter(move |(.., step)| step.label == model.label_id(edge) || step.label == INTERNAL)
    })
}
