//! What running a suite really covers.

use fieldtest_mbt::coverage::{Cover, Dialogue, Reason, SuiteRun};
use fieldtest_mbt::proptest::prelude::*;
use fieldtest_mbt::{Lts, Simulator, Tester, Verdict, arbitrary, block_on};

use super::{load, seeded, suite};

fn run(model: &Lts, cover: Cover, system: &Lts) -> SuiteRun {
    block_on(suite(model, cover).run(model, Tester::new(model), &mut Simulator::new(system))).unwrap()
}

fn counts(run: &SuiteRun) -> [usize; 3] {
    [run.covered, run.planned, run.total]
}

#[test]
fn an_output_that_the_system_never_chooses_is_not_covered() {
    let model = Lts::new(0, [(0, "?coin", 1), (1, "!tea", 0), (1, "!coffee", 0)]);
    let only_tea = Lts::new(0, [(0, "?coin", 1), (1, "!tea", 0)]);
    let ran = run(&model, Cover::Edges, &only_tea);
    assert_eq!((ran.verdict(), counts(&ran)), (Verdict::Pass, [2, 3, 3]));
    assert_eq!((ran.missed[0].name.as_str(), ran.missed[0].reason), ("!coffee (1 -> 0)", Reason::NotShown));
    assert!(ran.to_string().contains("2 of 3 edges covered by this run; 3 were planned"), "{ran}");
    assert_eq!(counts(&run(&model, Cover::Paths, &only_tea)), [1, 2, 2]);
}

#[test]
fn a_hidden_choice_counts_only_once_an_output_shows_it() {
    let hidden = |second| Lts::new(0, [(0, "?go", 1), (1, "tau", 2), (1, "tau", 3), (2, "!a", 4), (3, second, 4)]);
    let system = Lts::new(0, [(0, "?go", 1), (1, "!a", 2)]);
    assert_eq!(counts(&run(&hidden("!b"), Cover::Edges, &system)), [3, 5, 5]);
    assert_eq!(counts(&run(&hidden("!a"), Cover::Edges, &system)), [1, 5, 5]);
}

#[test]
fn silence_shows_an_internal_step() {
    let model = Lts::new(0, [(0, "?go", 1), (1, "tau", 2), (1, "!no", 0)]);
    let ran = run(&model, Cover::Nodes, &Lts::new(0, [(0, "?go", 0)]));
    assert_eq!(counts(&ran), [3, 3, 3]);
}

#[test]
fn a_graph_is_followed_across_its_shared_states() {
    let graph = load(&super::graphwalker::house()).unwrap();
    let dialogue = Dialogue::new(graph.clone());
    for cover in [Cover::Edges, Cover::Nodes] {
        let (suite, mut system) = (suite(&graph, cover), Simulator::new(&dialogue));
        let ran = block_on(suite.run(&graph, Tester::new(&dialogue), &mut system)).unwrap();
        assert_eq!((ran.verdict(), counts(&ran)), (Verdict::Pass, [4, 4, 4]), "{cover}");
    }
}

proptest! {
    #![proptest_config(seeded(50))]

    #[test]
    fn a_sound_deterministic_system_covers_all_that_was_planned(machine in arbitrary::mealy(6, 3, 3)) {
        for cover in [Cover::Edges, Cover::Nodes] {
            let (suite, mut system) = (suite(&machine, cover), Simulator::new(&machine));
            let ran = block_on(suite.run(&machine, Tester::new(&machine), &mut system))?;
            prop_assert_eq!((ran.covered, &ran.missed[..]), (suite.covered(), suite.missed()));
        }
    }
}
