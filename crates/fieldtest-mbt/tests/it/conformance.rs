//! Models, their composition, and the ioco check.

use fieldtest_mbt::proptest::prelude::*;
use fieldtest_mbt::proptest::strategy::ValueTree;
use fieldtest_mbt::{Action, Conformance, Error, Explorable, Lts, Model, Relation, Result, Steps, arbitrary, conforms};

use crate::by_definition::counterexamples;
use crate::support::{seeded, trace};

pub(crate) const LABELS: [&str; 5] = ["?a", "?b", "!x", "!y", "tau"];

fn counterexample(
    implementation: &dyn Explorable,
    specification: &dyn Explorable,
    relation: Relation,
) -> Option<String> {
    let found = conforms(implementation, specification, relation).unwrap().counterexample?;
    Some(found.trace.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "))
}

/// A specification, and an implementation that lacks some of its transitions and has a few others.
pub(crate) fn related_pair() -> impl Strategy<Value = (Lts, Lts)> {
    let transition = (0..4_u8, prop::sample::select(&LABELS[..]), 0..4_u8);
    let marked = prop::collection::vec((transition, 0..8_u8), 2..12);
    marked.prop_map(|marked| {
        let without =
            |mark| Lts::new(0, marked.iter().filter(|(_, other)| *other != mark).map(|(transition, _)| *transition));
        (without(0), without(1))
    })
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn the_check_agrees_with_the_definition((implementation, specification) in related_pair(), uioco: bool) {
        const LENGTH: usize = 5;
        let relation = if uioco { Relation::Uioco } else { Relation::Ioco };
        let expected = counterexamples(&implementation, &specification, relation, &trace("?a ?b !x !y delta"), LENGTH);
        match conforms(&implementation, &specification, relation)?.counterexample {
            Some(found) if found.trace.len() <= LENGTH => prop_assert!(expected.contains(&found.trace), "{found:?} is not in {expected:?}"),
            _ => prop_assert!(expected.is_empty(), "{expected:?} was missed"),
        }
    }

    #[test]
    fn generated_traces_are_traces_of_the_model(model in arbitrary::lts(5, 12, &LABELS)) {
        let mut runner = prop::test_runner::TestRunner::deterministic();
        let mut tree = arbitrary::traces(&model, 0..12)?.new_tree(&mut runner).unwrap();
        let mut automaton = fieldtest_mbt::Suspension::new(&model, Relation::Ioco)?;
        loop {
            prop_assert!(automaton.after(&tree.current())?.is_some());
            if !tree.simplify() {
                break;
            }
        }
        prop_assert!(tree.current().is_empty());
    }
}

#[test]
fn uioco_spares_an_input_that_only_some_states_take() {
    let specification = Lts::new(0, [(0, "?a", 1), (0, "?a", 2), (1, "!x", 3), (2, "?a", 4), (4, "!y", 5)]);
    let implementation = Lts::new(0, [(0, "?a", 1), (1, "!x", 2)]);
    assert_eq!(counterexample(&implementation, &specification, Relation::Ioco).as_deref(), Some("?a ?a !x"));
    assert_eq!(counterexample(&implementation, &specification, Relation::Uioco), None);
}

#[test]
fn an_internal_cycle_is_quiescent_only_if_it_has_no_way_out() {
    let silent = Lts::new(0, [(0, "?a", 0)]);
    let escapes = Lts::new(0, [(0, "?a", 1), (1, "tau", 2), (2, "tau", 1), (2, "!x", 0)]);
    let stuck = Lts::new(0, [(0, "?a", 1), (1, "!x", 0), (1, "tau", 2), (2, "tau", 2)]);
    assert_eq!(counterexample(&silent, &escapes, Relation::Ioco).as_deref(), Some("?a delta"));
    assert_eq!(counterexample(&silent, &stuck, Relation::Ioco), None);
}

#[test]
fn a_long_internal_cycle_needs_no_deep_stack() {
    let ring = Lts::new(0, (0..50_000).map(|state| (state, "tau", (state + 1) % 50_000)));
    assert_eq!(counterexample(&ring, &Lts::new(0, [(0, "!x", 0)]), Relation::Ioco).as_deref(), Some("delta"));
}

#[test]
fn two_cells_with_their_link_hidden_make_a_queue() {
    let cell = |from: &str, to: &str| {
        let pass = |value| [("empty", format!("?{from}({value})"), value), (value, format!("!{to}({value})"), "empty")];
        let transitions = [pass("1"), pass("2")].concat();
        Lts::new("empty", transitions.iter().map(|(from, label, to)| (*from, label.as_str(), *to)))
    };
    let joined = cell("put", "link").parallel(cell("link", "get"), ["link"]);
    assert_eq!(counterexample(&joined, &cell("put", "get"), Relation::Ioco).as_deref(), Some("?put(1) !link(1)"));
    let queue = joined.hide(["link"]);
    assert_eq!(queue.state_space().explore().unwrap().states, 9);
    assert_eq!(counterexample(&queue, &cell("put", "get"), Relation::Ioco), None);
}

#[test]
fn a_shared_action_cannot_be_an_output_of_both() {
    let speaker = Lts::new(0, [(0, "!x", 0)]);
    let error = (&speaker).parallel(&speaker, ["x"]).state_space().explore().unwrap_err();
    assert!(error.to_string().contains("`x` is shared, but it is an output of both"), "{error}");
}

/// Counts for ever, with the given label.
pub(crate) struct Endless(pub(crate) &'static str);

impl Model for Endless {
    type State = u64;

    fn initial_states(&self) -> Vec<u64> {
        vec![0]
    }

    fn steps(&self, state: &u64, steps: &mut Steps<u64>) -> Result<()> {
        steps.add(self.0.into(), state + 1);
        Ok(())
    }
}

#[test]
fn explosions_end_at_the_limit() {
    let decide = |model: &dyn Explorable| {
        Conformance::decide(model.state_space().limit(1000), model.state_space().limit(1000), Relation::Ioco)
    };
    for label in ["?a", "tau"] {
        assert_eq!(
            decide(&Endless(label)).unwrap_err().to_string(),
            "there are more than 1,000 states in the model, which is the limit"
        );
    }
    // Forty states, but a set of them for each pattern of the last forty inputs.
    let guess = (1..40).flat_map(|state| [(state, "?a", state + 1), (state, "?b", state + 1)]);
    let subsets = Lts::new(0, [(0, "?a", 0), (0, "?b", 0), (0, "?a", 1)].into_iter().chain(guess));
    assert!(matches!(decide(&subsets), Err(Error::Limit { what, .. }) if what.contains("sets of states")));
}

#[test]
fn an_unmarked_label_is_named() {
    let model = Lts::new(0, [(0, "coin", 1)]);
    let error = conforms(&model, &model, Relation::Ioco).unwrap_err();
    assert!(error.to_string().contains("`coin` is neither an input nor an output"), "{error}");
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_data_survives_an_action(data in prop::collection::vec("[ a(),\"\\\\\n0é]{0,5}", 0..4)) {
        let action = Action::with_data("set", &data);
        prop_assert_eq!((action.name(), action.data::<String>()?), ("set", data));
        prop_assert!(!action.as_str().contains('\n'));
    }
}
