//! How much of a model an online test has covered.

use fieldtest_core::figure::{Graph, Tone};
use fieldtest_core::text::number;
use fixedbitset::FixedBitSet;

use crate::space::INTERNAL;
use crate::{StateId, Suspension, Transition};

/// The most states that are explored just to count a model's transitions.
const COUNTED: usize = 100_000;

/// The most transitions that are still worth drawing.
const DRAWN: usize = 1000;

/// The coverage in words, and drawn on the model if it is small. Where a model draws edges, those are what is counted.
pub(super) fn measure(model: &mut Suspension<'_>, covered: &[bool]) -> (String, Option<Graph>) {
    let size = model.explore_space(COUNTED);
    let space = model.space();
    let all_steps = (0..space.state_count() as StateId).flat_map(|state| space.explored(state));
    let drawn = set_of(all_steps.filter_map(Transition::edge)).count_ones(..);

    let certain = (0..covered.len()).all(|edge| !covered[edge] || model.states(model.source(edge)).len() == 1);
    let taken = taken(model, covered, |index, step| if drawn == 0 { Some(index) } else { step.edge() });

    // The outputs of a nondeterministic model need not tell which of its transitions were taken.
    let count = format!("{}{}", if certain { "" } else { "up to " }, number(taken.count_ones(..) as f64));
    let Some(size) = size else { return (format!("on {count} of its transitions"), None) };
    let total = if drawn == 0 { size.transitions } else { drawn };
    let mut drawing = (1..=DRAWN).contains(&drawn).then(|| space.drawing()).flatten();
    if let Some(graph) = &mut drawing {
        graph.title = "What was covered".into();
        for (index, edge) in graph.edges.iter_mut().enumerate() {
            edge.tone = if taken.contains(index) { Tone::Good } else { Tone::Muted };
        }
    }
    (format!("on {count} of its {} transitions", number(total as f64)), drawing)
}

/// The model's drawn edges that may have been taken, in order.
pub(super) fn drawn_edges(model: &Suspension<'_>, covered: &[bool]) -> Vec<usize> {
    taken(model, covered, |_, step| step.edge()).ones().collect()
}

/// The steps that may have been taken, as `number` numbers them. It is also given a step's place in the state space.
fn taken(
    model: &Suspension<'_>,
    covered: &[bool],
    number: impl Fn(usize, &Transition) -> Option<usize>,
) -> FixedBitSet {
    let (space, mut taken) = (model.space(), FixedBitSet::new());
    // For each label, the last node at which it was covered.
    let mut covered_at = vec![usize::MAX; space.label_count()];
    for node in 0..model.size().states {
        for edge in model.edges(node).filter(|&edge| covered.get(edge) == Some(&true)) {
            (covered_at[model.label_id(edge) as usize], covered_at[INTERNAL as usize]) = (node, node);
        }
        for &state in model.states(node) {
            for (index, step) in space.places(state).zip(space.explored(state)) {
                if let Some(number) = number(index, step).filter(|_| covered_at[step.label as usize] == node) {
                    taken.grow_and_insert(number);
                }
            }
        }
    }
    taken
}

fn set_of(numbers: impl Iterator<Item = usize>) -> FixedBitSet {
    let mut set = FixedBitSet::new();
    numbers.for_each(|number| set.grow_and_insert(number));
    set
}
