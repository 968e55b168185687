//! Models as [`mod@proptest`] strategies: the traces of a model, and random models.

use std::cell::RefCell;
use std::hash::BuildHasher;

use proptest::collection::{SizeRange, vec};
use proptest::prelude::*;

use crate::{Action, Event, Explorable, Label, Lts, Mealy, Relation, Result, Rng, Suspension};

/// Traces of a model, of up to `length` events. They shrink to shorter traces of the model.
///
/// ```
/// use fieldtest_mbt::proptest::prelude::*;
/// use fieldtest_mbt::{Event, Lts, arbitrary};
///
/// let model = Lts::new(0, [(0, "?coin", 1), (1, "!tea", 0)]);
/// proptest!(|(trace in arbitrary::traces(&model, 0..20)?)| {
///     let count = |text| trace.iter().filter(|event| event.to_string() == text).count();
///     prop_assert!(count("!tea") <= count("?coin"));
/// });
/// # Ok::<(), fieldtest_mbt::Error>(())
/// ```
pub fn traces<L: Into<SizeRange>>(
    model: &dyn Explorable,
    length: L,
) -> Result<impl Strategy<Value = Vec<Event>> + use<'_, L>> {
    let automaton = RefCell::new(Suspension::new(model, Relation::Ioco)?);
    let walk = move |choices: Vec<u64>| {
        let (automaton, mut node) = (&mut *automaton.borrow_mut(), Suspension::START);
        let step = |choice: u64| {
            // Each choice ranks the labels, so it keeps its meaning when shrinking removes the choices before it.
            let rank =
                |&edge: &usize| Rng::new(choice ^ rustc_hash::FxBuildHasher.hash_one(automaton.label(edge))).next_u64();
            let edge = automaton.edges(node).min_by_key(rank)?;
            node = automaton.target(edge).ok()?;
            Some(automaton.event(edge))
        };
        choices.into_iter().map(step).collect()
    };
    Ok(vec(any::<u64>().no_shrink(), length).prop_filter_map("the model gives an error; explore it to see which", walk))
}

/// The inputs of such traces.
pub fn inputs<L: Into<SizeRange>>(
    model: &dyn Explorable,
    length: L,
) -> Result<impl Strategy<Value = Vec<Action>> + use<'_, L>> {
    let input = |event| if let Event::Input(action) = event { Some(action) } else { None };
    Ok(traces(model, length)?.prop_map(move |trace| trace.into_iter().filter_map(input).collect()))
}

/// Transition systems with up to this many states and transitions, over labels such as `["?a", "!x", "tau"]`.
pub fn lts(states: usize, transitions: usize, labels: &[&str]) -> impl Strategy<Value = Lts> + use<> {
    let labels: Vec<Label> = labels.iter().map(|label| Label::parse(label)).collect();
    let transition = (0..states.max(1), 0..labels.len().max(1), 0..states.max(1));
    vec(transition, 0..=transitions).prop_map(move |drawn| {
        Lts::new(0, drawn.into_iter().filter_map(|(from, label, to)| Some((from, labels.get(label)?.clone(), to))))
    })
}

/// Complete Mealy machines with up to this many states, over the inputs `i0`, `i1`, ... and the outputs `o0`, `o1`, ...
pub fn mealy(states: usize, inputs: usize, outputs: usize) -> impl Strategy<Value = Mealy> {
    let row = vec((0..outputs.max(1), 0..states.max(1)), inputs);
    vec(row, 1..=states.max(1)).prop_filter_map("the machine is too large", |rows| {
        let cells = rows
            .iter()
            .enumerate()
            .flat_map(|(state, row)| row.iter().enumerate().map(move |(input, &cell)| (state, input, cell)));
        Mealy::new(
            0,
            cells.map(|(state, input, (output, target))| {
                (state, format!("i{input}"), format!("o{output}"), target % rows.len())
            }),
        )
        .ok()
    })
}
