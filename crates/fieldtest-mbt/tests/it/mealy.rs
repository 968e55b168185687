//! Complete suites and learning.

use fieldtest_mbt::mealy::{CompleteSuite, Learner};
use fieldtest_mbt::mutate::{ClonedState, Mutator, WrongOutput, WrongTarget};
use fieldtest_mbt::proptest::prelude::*;
use fieldtest_mbt::{
    Action, Error, Lts, Mealy, Reactive, Relation, Simulator, Tester, Verdict, arbitrary, block_on, conforms,
};

use crate::support::{seeded, trace};

fn passes(system: &Mealy, machine: &Mealy, suite: &CompleteSuite) -> bool {
    suite.cases().iter().all(|case| system.run(case).unwrap() == machine.run(case).unwrap())
}

/// Opens only after the right `length` digits in a row.
fn lock(length: usize) -> Mealy {
    let digit = |state: usize, digit: usize| match (digit == state * state % 2, state + 1 == length) {
        (true, true) => (state, digit.to_string(), "open", 0),
        (right, _) => (state, digit.to_string(), "delta", if right { state + 1 } else { 0 }),
    };
    Mealy::new(0, (0..length).flat_map(|state| [digit(state, 0), digit(state, 1)])).unwrap()
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn a_complete_suite_passes_exactly_the_equivalent_mutants(machine in arbitrary::mealy(7, 2, 2)) {
        let machine = machine.minimised()?;
        let (suite, longer) = (CompleteSuite::new(&machine, 0)?, CompleteSuite::new(&machine, 1)?);
        for mutant in WrongOutput.mutants(&machine).chain(WrongTarget.mutants(&machine)) {
            prop_assert_eq!(passes(&mutant.model, &machine, &suite), machine.difference(&mutant.model).is_none(), "{}", mutant.fault);
        }
        for mutant in ClonedState.mutants(&machine) {
            prop_assert_eq!(passes(&mutant.model, &machine, &longer), machine.difference(&mutant.model).is_none(), "{}", mutant.fault);
        }
    }

    /// The smallest machine that passes a suite is what a learner finds when the suite is its only teacher.
    #[test]
    fn no_other_machine_within_the_bound_passes(system in arbitrary::mealy(9, 2, 2), extra_states in 0..4_usize) {
        let size = system.minimised()?.states().len();
        let learner = Learner::new(system.inputs()).tests_per_transition(0).extra_states(extra_states);
        let guess = learner.learn_blocking(&mut Simulator::new(&system))?.machine;
        prop_assert!(system.difference(&guess).is_none() || size > guess.states().len() + extra_states);
    }

    #[test]
    fn learning_with_a_teacher_gives_the_minimal_machine(machine in arbitrary::mealy(40, 3, 2)) {
        let learner = Learner::new(machine.inputs()).teacher(|guess| machine.difference(guess));
        let learned = learner.learn_blocking(&mut Simulator::new(&machine))?.machine;
        prop_assert!(conforms(&learned, &machine, Relation::Ioco)?.holds());
        prop_assert_eq!(learned.states().len(), machine.minimised()?.states().len());
    }

    #[test]
    fn the_difference_is_as_short_as_the_ioco_counterexample(one in arbitrary::mealy(4, 2, 2), other in arbitrary::mealy(4, 2, 2)) {
        let found = conforms(&other, &one, Relation::Ioco)?.counterexample;
        prop_assert_eq!(one.difference(&other).map(|inputs| 2 * inputs.len()), found.map(|found| found.trace.len()));
    }
}

#[test]
fn every_machine_of_three_states_that_passes_is_equivalent() {
    let build = |states: usize, mut code: usize| {
        let cell = |(state, input)| {
            let digit = code % (2 * states);
            code /= 2 * states;
            (state, input, ["x", "y"][digit % 2], digit / 2)
        };
        Mealy::new(0, (0..states).flat_map(|state| [(state, "a"), (state, "b")]).map(cell)).unwrap()
    };
    let machines = [(build(2, 0b00_01_10_10), 1), (build(3, 2 + 4 * 36 + 1296), 0), (build(1, 2), 2)];
    let suites = machines.each_ref().map(|(machine, extra_states)| {
        assert_eq!(machine.minimised().unwrap().states().len() + extra_states, 3);
        CompleteSuite::new(machine, *extra_states).unwrap()
    });
    for system in (0..6_usize.pow(6)).map(|code| build(3, code)) {
        for ((machine, _), suite) in machines.iter().zip(&suites) {
            assert_eq!(passes(&system, machine, suite), machine.difference(&system).is_none(), "{}", system.to_dot());
        }
    }
}

#[test]
fn a_suite_runs_against_a_system_and_its_failure_is_shrunk() {
    let (machine, faulty) = (lock(3), lock(4));
    let suite = CompleteSuite::new(&machine, 1).unwrap();
    let run = |system| block_on(Tester::new(&machine).run_traces(&mut Simulator::new(system), suite.traces())).unwrap();
    assert_eq!((run(&machine).verdict(), run(&machine).inputs), (Verdict::Pass, suite.inputs()));
    assert_eq!(run(&faulty).events(), trace("?0 ?1 ?0 delta"));
}

#[test]
fn a_suite_is_refused_for_a_partial_machine_or_too_many_extra_states() {
    let partial = Mealy::new("a", [("a", "go", "ok", "b")]).unwrap();
    assert!(CompleteSuite::new(&partial, 0).unwrap_err().to_string().contains("state `b` has no transition for `go`"));
    for extra_states in [40, usize::MAX] {
        assert!(matches!(CompleteSuite::new(&lock(3), extra_states), Err(Error::Limit { .. })));
    }
}

#[test]
fn silence_and_several_outputs_are_learned() {
    let device = Lts::new(0, [(0, "?coin", 1), (1, "?press", 2), (2, "!cup", 3), (3, "!tea", 0)]);
    let learned = Learner::new(["coin", "press"]).learn_blocking(&mut Simulator::new(&device)).unwrap().machine;
    assert_eq!(learned.run(["press", "coin", "press"]).unwrap(), ["delta", "delta", "cup ; tea"]);
    conforms(&device, &learned, Relation::Ioco).unwrap().assert_pass();
}

#[test]
fn a_long_lock_is_learned_from_its_one_counterexample() {
    let machine = lock(60);
    let learner = Learner::new(machine.inputs()).teacher(|guess| machine.difference(guess));
    assert_eq!(
        learner.learn_blocking(&mut Simulator::new(&machine)).unwrap().machine.states().len(),
        machine.minimised().unwrap().states().len()
    );
}

#[test]
fn a_machine_with_many_inputs_and_outputs_is_learned() {
    // Its states differ only in the last inputs, and by outputs whose numbers are 255 apart.
    let cell = |(state, input): (usize, usize)| {
        let output = if input < 255 { input } else { 255 * usize::from(input - 255 == state) };
        (state, input.to_string(), output.to_string(), (state + input) % 3)
    };
    let machine = Mealy::new(0, (0..3).flat_map(|state| (0..258).map(move |input| (state, input))).map(cell)).unwrap();
    let learner = Learner::new(machine.inputs()).teacher(|guess| machine.difference(guess));
    let learned = learner.learn_blocking(&mut Simulator::new(&machine)).unwrap().machine;
    assert_eq!((learned.states().len(), machine.difference(&learned)), (3, None));
}

#[test]
fn an_inconsistent_system_is_reported_with_both_runs() {
    let moody = Lts::new(0, [(0, "?a", 1), (1, "!x", 2), (2, "?a", 3), (3, "!x", 2), (3, "!y", 2)]);
    let Err(Error::Inconsistent { first, second }) =
        Learner::new(["a", "b"]).learn_blocking(&mut Simulator::new(&moody))
    else {
        panic!("it was learned");
    };
    let last = first.len() - 1;
    assert!(first[..last] == second[..last] && first[last] != second[last], "{first:?} {second:?}");
}

#[test]
fn a_counter_a_flood_and_a_greeting_each_end_learning() {
    let mut counter = Reactive::new(
        || 0,
        |count: &mut u32, _: &Action| {
            *count += 1;
            [Action::with_data("count", [*count])]
        },
    );
    assert!(matches!(
        Learner::new(["a"]).state_limit(50).learn_blocking(&mut counter),
        Err(Error::Limit { limit: 50, .. })
    ));
    for (system, cause) in [
        (Lts::new(0, [(0, "?a", 1), (1, "!x", 1)]), "it floods"),
        (Lts::new(0, [(0, "!hello", 1)]), "before any input"),
    ] {
        let error = Learner::new(["a"]).learn_blocking(&mut Simulator::new(&system)).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_fault_in_a_state_that_repeats_another_is_found() {
    let cells = |state: usize| [(state, "a", ["x", "y"][state % 2], (state + 1) % 6), (state, "b", "z", state)];
    let machine = Mealy::new(0, (0..6).flat_map(cells)).unwrap();
    let suite = CompleteSuite::new(&machine, 0).unwrap();
    assert_eq!((machine.minimised().unwrap().states().len(), suite.covered()), (2, 12));
    for mutant in WrongOutput.mutants(&machine).chain(WrongTarget.mutants(&machine)) {
        let is_equivalent = machine.difference(&mutant.model).is_none();
        assert_eq!(passes(&mutant.model, &machine, &suite), is_equivalent, "{}", mutant.fault);
    }
}
