//! What the default strategy gets round to.

use std::collections::{BTreeSet, HashMap};

use fieldtest_mbt::proptest::prelude::*;
use fieldtest_mbt::{Action, Lts, Mealy, Reactive, Simulator, Tester, Verdict, arbitrary};

use crate::support::seeded;

/// A transition, and the one straight before it unless that was a reset.
type Pair = (Option<(usize, Action)>, (usize, Action));

/// The pairs that a test of so many steps takes, and all that the machine has.
fn pairs(machine: &Mealy, steps: usize) -> (BTreeSet<Pair>, BTreeSet<Pair>) {
    let table: HashMap<_, _> =
        machine.transitions().map(|(from, input, output, to)| ((from, input.clone()), (output.clone(), to))).collect();
    let mut taken = BTreeSet::new();
    let react = |(state, last): &mut (usize, Option<(usize, Action)>), input: &Action| {
        let transition = (*state, input.clone());
        let (output, target) = table[&transition].clone();
        taken.insert((last.replace(transition.clone()), transition));
        *state = target;
        Some(output).filter(|output| *output != "delta")
    };
    Tester::new(machine).steps(steps).run_blocking(&mut Reactive::new(|| (0, None), react)).unwrap().assert_pass();

    let (mut all, mut waiting) = (BTreeSet::new(), vec![(None, 0)]);
    while let Some((last, state)) = waiting.pop() {
        for transition in machine.inputs().iter().map(|input| (state, input.clone())) {
            if all.insert((last.clone(), transition.clone())) && last.as_ref() != Some(&transition) {
                waiting.push((Some(transition.clone()), table[&transition].1));
            }
        }
    }
    (taken, all)
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn every_pair_of_transitions_is_taken(machine in arbitrary::mealy(8, 3, 2)) {
        let (taken, all) = pairs(&machine, 1500);
        prop_assert_eq!(taken, all);
    }
}

#[test]
fn so_it_is_at_a_node_with_very_many_inputs() {
    let machine = Mealy::new(0, (0..70).map(|input| (0, input.to_string(), "ok", 0))).unwrap();
    let (taken, all) = pairs(&machine, 12_000);
    assert_eq!((taken.len(), all.len()), (70 * 71, 70 * 71));
}

#[test]
fn an_input_that_an_output_always_comes_before_does_not_hold_the_tour_up() {
    let model = |last| {
        let far = (2..20).flat_map(|state| [(state, "?on", state + 1), (state, "?home", 0)]);
        let near = [(0, "?ask", 1), (1, "?cancel", 0), (1, "!answer", 0), (0, "?on", 2), (20, last, 0)];
        Lts::new(0, far.chain(near))
    };
    let react = |depth: &mut u32, input: &Action| {
        *depth = if *input == "on" { (*depth + 1) % 19 } else { 0 };
        (*depth == 0 && *input != "home").then(|| Action::new(if *input == "ask" { "answer" } else { "jam" }))
    };
    for (last, verdict) in [("!open", Verdict::Fail), ("!jam", Verdict::Pass)] {
        let run = Tester::new(&model(last)).shrink_attempts(0).run_blocking(&mut Reactive::new(|| 0, react)).unwrap();
        assert_eq!(run.verdict(), verdict, "{run}");
    }
}

#[test]
fn inputs_are_paired_across_an_output_that_need_not_be_waited_for() {
    // Any input is welcome at any time. The fault shows on `?c`, after `?a` and its output.
    let inputs = |state| ["?a", "?b", "?c", "?d", "?e"].map(|input| (state, input, 1));
    let model = Lts::new(0, inputs(0).into_iter().chain(inputs(1)).chain([(1, "!ok", 0)]));
    let faulty = |state| inputs(state).map(|(from, input, to)| (from, input, if input == "?a" { 2 } else { to }));
    let ending = [(1, "!ok", 0), (2, "!ok", 3), (3, "?a", 2), (3, "?b", 1), (3, "?c", 4), (3, "?d", 1), (3, "?e", 1)];
    let faulty = Lts::new(0, [0, 1, 2].into_iter().flat_map(faulty).chain(ending).chain([(4, "!wrong", 0)]));
    for seed in 0..20 {
        let run =
            Tester::new(&model).seed(seed).shrink_attempts(0).run_blocking(&mut Simulator::new(&faulty).seed(seed));
        assert_eq!(run.unwrap().verdict(), Verdict::Fail, "{seed}");
    }
}

#[test]
fn a_trace_keeps_its_end_within_the_limit() {
    let model = Lts::new(0, [(0, "?coin", 1), (1, "!tea", 0)]);
    let tester = Tester::new(&model).strategy(fieldtest_mbt::online::Random::default()).trace_limit(100);
    let run = tester.run_blocking(&mut Simulator::new(&model)).unwrap();
    assert_eq!(run.events(), crate::support::trace(&"?coin !tea ".repeat(50)));
    assert!(run.to_string().contains("lost its beginning"), "{run}");
}
