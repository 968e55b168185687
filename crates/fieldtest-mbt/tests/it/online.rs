//! The online tester, test trees and races.

use std::time::Duration;

use fieldtest_mbt::mutate::{MissingTransition, WrongOutput, WrongTarget};
use fieldtest_mbt::online::{Choice, Guided, Random, SavedRun};
use fieldtest_mbt::proptest::prelude::*;
use fieldtest_mbt::race::Race;
use fieldtest_mbt::{
    Action, Lts, NodeId, Reactive, Relation, Result, Rng, Run, Simulator, Suspension, SutResult, TestTree, Tester,
    Verdict, block_on, conforms,
};

use crate::conformance::{Endless, related_pair};
use crate::support::{Distant, seeded, trace};

const SECOND: Duration = Duration::from_secs(1);

fn tea() -> Lts {
    Lts::new(
        "idle",
        [("idle", "?coin", "paid"), ("idle", "?kick", "idle"), ("paid", "!tea", "idle"), ("paid", "!coffee", "idle")],
    )
}

/// Serves tea until it has served `cups`.
fn runs_dry(cups: u32) -> impl fieldtest_mbt::Sut {
    Reactive::new(
        move || cups,
        |left: &mut u32, input: &Action| {
            (*input == "coin" && *left > 0).then(|| {
                *left -= 1;
                Action::new("tea")
            })
        },
    )
}

fn message(run: &Run) -> String {
    run.report().findings[0].message.clone()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn no_test_fails_a_system_that_conforms((implementation, specification) in related_pair(), uioco: bool, seed in 0..1000_u64) {
        let relation = if uioco { Relation::Uioco } else { Relation::Ioco };
        prop_assume!(conforms(&implementation, &specification, relation)?.holds());
        let tester = || Tester::new(&specification).relation(relation).steps(150).seed(seed);
        let (near, far) = (|| Simulator::new(&implementation).seed(seed), || Distant::new(&implementation, seed));
        let tree = TestTree::generate(&mut Suspension::new(&specification, relation)?, 12, seed)?;
        for report in [
            tester().run_blocking(&mut near())?.report(),
            tester().run_blocking(&mut far())?.report(),
            tester().strategy(Random::default()).run_blocking(&mut far())?.report(),
            block_on(tree.run(&mut near(), SECOND))?,
            block_on(tree.run(&mut far(), SECOND))?,
        ] {
            prop_assert_ne!(report.verdict(), Verdict::Fail, "{}", report);
        }
    }

    #[test]
    fn a_system_that_does_not_conform_fails_with_a_trace_of_the_model((implementation, specification) in related_pair()) {
        let shortest = conforms(&implementation, &specification, Relation::Ioco)?.counterexample;
        // A system may settle its own choices so as to hide a fault for good, so each try is a new start.
        let test = |seed| Tester::new(&specification).steps(60).seed(seed).run_blocking(&mut Simulator::new(&implementation).seed(seed)).unwrap();
        if let Some(shortest) = shortest {
            let events = (0..500).map(test).find(|run| run.verdict() == Verdict::Fail).expect("some run fails").events();
            let mut automaton = Suspension::new(&specification, Relation::Ioco)?;
            prop_assert!(automaton.after(&events[..events.len() - 1])?.is_some() && automaton.after(&events)?.is_none());
            prop_assert!(events.len() >= shortest.trace.len());
        }
    }
}

#[test]
fn a_failure_is_shrunk_and_names_the_timeout_and_the_seed() {
    let run = Tester::new(&tea()).seed(9).timeout(Duration::from_millis(250)).run_blocking(&mut runs_dry(2)).unwrap();
    assert_eq!(run.events(), trace("?coin !tea ?coin !tea ?coin delta"));
    assert_eq!(
        message(&run),
        "the system was silent for the timeout of 250ms, but the model, in state paid, requires !coffee or !tea"
    );
    assert_eq!(run.report().seed, Some(9));
}

#[test]
fn a_fault_deep_in_a_run_is_shrunk_to_what_it_needs() {
    let run = Tester::new(&tea()).steps(2000).run_blocking(&mut runs_dry(40)).unwrap();
    assert!(run.steps > 100);
    assert_eq!(run.trace.len(), 82);
}

#[test]
fn a_sound_system_passes_with_its_coverage_drawn() {
    let run = Tester::new(&tea()).steps(50).run_blocking(&mut runs_dry(1000)).unwrap();
    assert_eq!((run.verdict(), run.steps), (Verdict::Pass, 50));
    assert!(message(&run).ends_with("on 3 of its 4 transitions"), "{run}");
    assert!(matches!(&run.report().figures[..], [fieldtest_mbt::Figure::Graph(graph)] if graph.edges.len() == 4));
}

#[test]
fn the_seed_decides_the_run() {
    let model = tea();
    let events =
        |seed| Tester::new(&model).steps(80).seed(seed).run_blocking(&mut Simulator::new(&model)).unwrap().events();
    assert_eq!(events(1), events(1));
    assert_ne!(events(1), events(2));
}

#[test]
fn no_evidence_is_no_pass() {
    assert_eq!(Tester::new(&tea()).steps(0).run_blocking(&mut runs_dry(1)).unwrap().verdict(), Verdict::Inconclusive);
    assert_eq!(Tester::new(&tea()).monitor(trace("?coin")).unwrap().verdict(), Verdict::Inconclusive);
}

#[test]
fn a_saved_failure_fails_again_until_the_system_is_mended() {
    let (model, folder) = (tea(), tempfile::tempdir().unwrap());
    let path = folder.path().join("run.json");
    Tester::new(&model).run_blocking(&mut runs_dry(2)).unwrap().save(&path).unwrap();
    let saved = SavedRun::load(&path).unwrap();
    let replay = |model, cups| block_on(Tester::new(model).replay(&mut runs_dry(cups), &saved)).unwrap().verdict();
    assert_eq!((replay(&model, 2), replay(&model, 3)), (Verdict::Fail, Verdict::Pass));
    assert_eq!(replay(&Lts::new(0, [(0, "?kick", 0)]), 2), Verdict::Inconclusive);

    let error = SavedRun::from_json(r#"{"version": 2, "steps": []}"#).unwrap_err();
    assert!(error.to_string().contains("version 2"), "{error}");
}

#[test]
fn an_output_may_cross_an_input_on_the_wire() {
    // An alarm rings unless it is cancelled first.
    let alarm = Lts::new(0, [(0, "?set", 1), (1, "!ring", 0), (1, "?cancel", 0), (0, "?cancel", 0)]);
    Tester::new(&alarm).run_blocking(&mut Distant::new(&alarm, 0)).unwrap().assert_pass();

    let mut hidden = Distant::new(&alarm, 0);
    hidden.claims_synchronous = true;
    assert_eq!(Tester::new(&alarm).run_blocking(&mut hidden).unwrap().events(), trace("?set ?cancel !ring"));

    let rings_twice = Lts::new(0, [(0, "?set", 1), (1, "!ring", 2), (2, "!ring", 0), (1, "?cancel", 0)]);
    assert_eq!(Tester::new(&alarm).run_blocking(&mut Distant::new(&rings_twice, 0)).unwrap().verdict(), Verdict::Fail);
}

#[test]
fn the_tester_resets_when_too_many_orders_are_possible() {
    /// Never waits for an output, so any number of its inputs may still be on their way.
    struct Hasty;
    impl fieldtest_mbt::online::Strategy for Hasty {
        fn choose(&mut self, model: &mut Suspension<'_>, node: NodeId, _rng: &mut Rng) -> Result<Choice> {
            Ok(model.inputs(node).next().map_or(Choice::Observe, Choice::Input))
        }
    }
    let model = Lts::new(0, [(0, "?poke", 0), (0, "!beep", 0), (0, "tau", 1), (1, "?poke", 0)]);
    let mute = Lts::new(0, [(0, "?poke", 0)]);
    let run = |steps| Tester::new(&model).strategy(Hasty).steps(steps).run_blocking(&mut Distant::new(&mute, 0));
    let (within, past) = (run(511).unwrap(), run(520).unwrap());
    assert_eq!((past.verdict(), past.resets), (Verdict::Pass, within.resets + 1));
}

#[test]
fn a_purpose_is_met_or_inconclusive_or_impossible() {
    let model = tea();
    let aim = |purpose| Tester::new(&model).steps(100).purpose(trace(purpose)).run_blocking(&mut runs_dry(1000));
    let met = aim("?kick !tea").unwrap();
    assert_eq!((met.verdict(), met.events()), (Verdict::Pass, trace("?kick ?coin !tea")));
    assert_eq!(aim("!coffee").unwrap().verdict(), Verdict::Inconclusive);
    assert_eq!(aim("!soup").unwrap_err().to_string(), "no trace of the model meets the purpose `!soup`");
}

#[test]
fn the_guided_tester_reaches_the_end_of_a_combination_lock_and_resets_out_of_traps() {
    let steps = (0..30).flat_map(|state| [(state, "?right", state + 1), (state, "?wrong", 99)]);
    let lock = |last| Lts::new(0, steps.clone().chain([(30, last, 99)]));
    let (model, faulty) = (lock("!open"), lock("!jam"));
    let (tester, system) = (|| Tester::new(&model).steps(3000), || Simulator::new(&faulty));
    assert_eq!(tester().run_blocking(&mut system()).unwrap().verdict(), Verdict::Fail);
    assert_eq!(tester().strategy(Random::default()).run_blocking(&mut system()).unwrap().verdict(), Verdict::Pass);
}

#[test]
fn an_infinite_model_is_tested_on_demand() {
    Tester::new(&Endless("?a")).run_blocking(&mut Simulator::new(&Endless("?a"))).unwrap().assert_pass();
    let error = Tester::new(&Endless("tau")).state_limit(500).run_blocking(&mut runs_dry(0)).unwrap_err();
    assert!(error.to_string().contains("more than 500 states"), "{error}");
}

#[test]
fn a_trace_is_split_outside_brackets() {
    assert_eq!(
        trace("?a(1, ?b) delta !x) !y( delta").iter().map(ToString::to_string).collect::<Vec<_>>(),
        ["?a(1, ?b)", "delta", "!x)", "!y( delta"]
    );
}

#[test]
fn a_stray_output_is_shrunk_with_little_waiting_even_if_it_is_slow() {
    /// Rings some time after its third kick, and adds up how long it is waited for.
    struct Bell {
        kicks: u32,
        delay: Duration,
        due: Option<Duration>,
        waited: Duration,
    }
    impl fieldtest_mbt::Sut for Bell {
        async fn reset(&mut self) -> SutResult {
            (self.kicks, self.due) = (0, None);
            Ok(())
        }
        async fn send(&mut self, input: &Action) -> SutResult {
            self.kicks += u32::from(*input == "kick");
            self.due = self.due.or((self.kicks == 3).then_some(self.waited + self.delay));
            Ok(())
        }
        async fn observe(&mut self, timeout: Duration) -> SutResult<Option<Action>> {
            let rings = self.due.filter(|&due| due <= self.waited + timeout);
            self.waited = rings.unwrap_or(self.waited + timeout);
            Ok(rings.map(|_| "ring".into()))
        }
    }
    let model = Lts::new(0, ["?kick", "?a", "?b", "?c", "?d"].map(|input| (0, input, 0)));
    for (delay, most) in [(SECOND / 100, 3 * SECOND), (SECOND / 2, Duration::MAX)] {
        let mut bell = Bell { kicks: 0, delay, due: None, waited: Duration::ZERO };
        let run = Tester::new(&model).run_blocking(&mut bell).unwrap();
        assert_eq!(run.events(), trace("?kick ?kick ?kick !ring"));
        assert!(bell.waited < most, "{:?}", bell.waited);
    }
}

#[test]
fn a_recorded_trace_is_judged() {
    let verdict = |text| Tester::new(&tea()).monitor(trace(text)).unwrap().verdict();
    assert_eq!(verdict("delta ?coin !coffee"), Verdict::Pass);
    assert_eq!(verdict("?coin !tea !tea"), Verdict::Fail);
    assert_eq!(verdict("?coin ?coin !soup"), Verdict::Inconclusive);
}

#[test]
fn a_strategy_that_misbehaves_is_an_error() {
    struct Always(Choice);
    impl fieldtest_mbt::online::Strategy for Always {
        fn choose(&mut self, _: &mut Suspension<'_>, _: NodeId, _: &mut Rng) -> Result<Choice> {
            Ok(self.0)
        }
    }
    for (choice, cause) in [(Choice::Reset, "resets again and again"), (Choice::Input(77), "is no input")] {
        let error = Tester::new(&tea()).strategy(Always(choice)).run_blocking(&mut runs_dry(9)).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_saved_test_tree_runs_without_its_model() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tree.json");
    TestTree::generate(&mut Suspension::new(&tea(), Relation::Ioco).unwrap(), 40, 3).unwrap().save(&path).unwrap();
    let tree = TestTree::load(&path).unwrap();
    let verdict = |cups| block_on(tree.run(&mut runs_dry(cups), SECOND)).unwrap().verdict();
    assert_eq!((verdict(100), verdict(1)), (Verdict::Pass, Verdict::Fail));

    std::fs::write(&path, r#"{"version": 1, "seed": 0, "points": [{"delta": 0}]}"#).unwrap();
    assert!(TestTree::load(&path).unwrap_err().to_string().contains("point 0"));
}

#[test]
fn a_race_is_repeatable_and_counts_only_real_faults() {
    let model = Lts::new(
        0,
        [(0, "?coin", 1), (0, "?press", 0), (1, "?press", 2), (1, "?coin", 3), (2, "!tea", 0), (3, "!refund", 1)],
    );
    let race = || Race::new(&model).faults(WrongOutput).faults(WrongTarget).faults(MissingTransition).steps(2000);
    let run = || race().strategy("=guided", Guided::default).run().unwrap();
    let results = run();
    assert_eq!(results, run());
    // Without its loop, the first state still ignores `press`.
    assert_eq!(
        results.scores().iter().map(|score| (score.mutants, score.kills)).collect::<Vec<_>>(),
        [(2, 2), (18, 18), (5, 5)]
    );
    assert!(results.to_csv().unwrap().lines().nth(1).unwrap().starts_with("'=guided,wrong output,\"from "));
}
