//! Learning and counting coverage past their limits. `.ci/run` caps the memory of these tests.

use fieldtest_mbt::coverage::Cover;
use fieldtest_mbt::mealy::Learner;
use fieldtest_mbt::{Action, Error, Lts, Reactive, Simulator, Tester, Verdict, block_on};

use crate::suites::suite;

#[test]
#[ignore = "takes much memory"]
fn a_learner_stops_when_the_answers_fill_their_room() {
    let mut echo = Reactive::new(|| (), |_, input: &Action| Some(input.clone()));
    let learned = Learner::new((0..40_000).map(|input| input.to_string())).learn_blocking(&mut echo);
    assert!(matches!(learned, Err(Error::Limit { limit: 1_000_000_000, .. })));
}

#[test]
#[ignore = "takes much memory"]
fn a_trace_with_too_many_explanations_proves_nothing_more() {
    const HIDDEN: u32 = 110_000;
    let hidden = (1..HIDDEN).map(|state| (state, "tau", state + 1));
    let model = Lts::new(0, hidden.chain([(0, "?go", 1), (HIDDEN, "!done", 0)]));
    let ran = block_on(suite(&model, Cover::Edges).run(&model, Tester::new(&model), &mut Simulator::new(&model)));
    let ran = ran.unwrap();
    assert_eq!((ran.verdict(), ran.covered), (Verdict::Pass, 1));
}
