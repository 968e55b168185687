//! Nets built in Rust.

use fieldtest_mbt::coverage::{Cover, Planner};
use fieldtest_mbt::petri::{Net, NetBuilder, Transition};
use fieldtest_mbt::{Simulator, Size, Tester, Verdict};
use serde_json::json;

use super::{assert_error, counts, suite};

fn one_place() -> NetBuilder {
    Net::builder("net").place("p", 1)
}

#[test]
fn a_place_that_is_input_and_output_still_needs_its_tokens() {
    let analysis = one_place().transition(Transition::new("t").reads("p", 2)).build().unwrap().analyse().unwrap();
    assert_eq!((analysis.dead_markings, &analysis.dead_transitions[..]), (1, &["t".to_owned()][..]));
}

#[test]
fn a_deadlock_comes_with_the_way_to_it() {
    let net = (one_place().place("q", 0).place("r", 0))
        .transition(Transition::new("a").takes("p", 1).gives("q", 300))
        .transition(Transition::new("b").takes("q", 150).gives("r", 40_000));
    let deadlock = &net.build().unwrap().analyse().unwrap().deadlocks[0];
    assert_eq!((deadlock.marking.as_str(), deadlock.firings.join(" ").as_str()), ("{80000*r}", "a b b"));
}

#[test]
fn an_unbounded_net_is_named_and_still_covered() {
    let net = (one_place().place("queue", 0).place("done", 0).place("empty", 0))
        .transition(Transition::new("produce").reads("p", 1).gives("queue", 1))
        .transition(Transition::new("batch").takes("queue", 50).gives("done", 1))
        .transition(Transition::new("never").takes("empty", 1));
    let net = net.build().unwrap();
    let analysis = net.analyse().unwrap();
    assert_eq!(analysis.dead_transitions, ["never"]);
    assert_error(analysis.size(), "unbounded: tokens pile up without limit in `queue`, `done`, as when `produce`");
    assert_eq!(counts(&suite(&net, Cover::Edges)), [1, 51, 2, 3]);
}

#[test]
fn a_net_too_wide_to_search_is_still_covered() {
    let mut net = Net::builder("wide");
    for (lane, stage) in (0..40).flat_map(|lane| (0..4).map(move |stage| (lane, stage))) {
        let place = |stage: u32| format!("{lane}.{}", stage % 4);
        let step = Transition::new(place(stage)).takes(place(stage), 1).gives(place(stage + 1), 1);
        net = net.place(place(stage), (stage == 0).into()).transition(step);
    }
    let suite = Planner::new(Cover::Edges).state_limit(1000).suite(&net.build().unwrap()).unwrap();
    assert_eq!(counts(&suite), [1, 160, 160, 160]);
}

#[test]
fn a_guard_or_an_inhibitor_can_bound_a_net() {
    let fill = Transition::new("fill").gives("p", 1);
    let guarded = one_place().variable("n", 0).transition(fill.clone().guard("n < 4").update("n++"));
    for net in [guarded, one_place().transition(fill.inhibited_by("p", 5))] {
        assert_eq!(net.build().unwrap().analyse().unwrap().size().unwrap(), Size { states: 5, transitions: 4 });
    }
}

#[test]
fn a_search_that_outgrows_its_limit_names_the_variable() {
    let net = one_place().variable("calm", 0).variable("ticks", 0).transition(Transition::new("t").update("ticks++"));
    assert_error(net.build().unwrap().analyse_up_to(500), "`ticks` has taken 501 values");
}

#[test]
fn a_guard_that_divides_by_zero_is_named() {
    let net =
        one_place().variable("n", 1).transition(Transition::new("t").guard("6 / n > 0").update("n--")).build().unwrap();
    assert_error(net.analyse(), "the guard `6 / n > 0` of `t` fails: division by zero");
    assert_error(Planner::new(Cover::Edges).suite(&net), "division by zero");
}

#[test]
fn mistakes_are_refused_when_the_net_is_built() {
    let with = |transition| Net::builder("net").place("idle", 1).transition(transition).build();
    assert_error(with(Transition::new("t").takes("idel", 1)), "`idel`, which is no place; the closest is `idle`");
    assert_error(with(Transition::new("t").takes("idle", 0)), "needs a weight from 1");
    assert_error(with(Transition::new("t").guard("x > 1")), "`x` is not declared");
    assert_error(with(Transition::new("t").step(json!("{{1"))), "has `{{` with no `}}`");
    assert_error(one_place().place("p", 0).build(), "two places called `p`");
}

#[test]
fn steps_are_filled_in_with_typed_values_after_the_update() {
    let step =
        json!({ "to": ["{{level}}", "{{ level > 1 }}", "{{level * 2}}"], "say": "{{name}} at {{level}}%", "n": 7 });
    let net = one_place().variable("level", 1).variable("name", "tank");
    let net = net.transition(Transition::new("t").takes("p", 1).update("level += 0.5").step(step)).build().unwrap();
    assert_eq!(
        suite(&net, Cover::Edges).cases()[0].steps,
        [json!({ "to": [1.5, true, 3], "say": "tank at 1.5%", "n": 7 })]
    );
}

#[test]
fn a_labelled_net_is_a_specification() {
    let machine = |drink: &str| {
        (one_place().place("paid", 0))
            .transition(Transition::new("pay").label("?coin").takes("p", 1).gives("paid", 1))
            .transition(Transition::new("pour").label(drink).takes("paid", 1).gives("p", 1))
            .build()
            .unwrap()
    };
    let verdict =
        |drink| Tester::new(&machine("!tea")).run_blocking(&mut Simulator::new(&machine(drink))).unwrap().verdict();
    assert_eq!((verdict("!tea"), verdict("!soup")), (Verdict::Pass, Verdict::Fail));
}
