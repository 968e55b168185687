//! The online tester and offline suites, in simulated time.

use std::time::Duration;

use fieldtest_mbt::online::SavedRun;
use fieldtest_mbt::timed::{Simulation, Suite, Tester};
use fieldtest_mbt::{Verdict, block_on};

use super::{kettle, specification};

#[test]
fn a_device_one_bound_off_fails_with_a_two_item_trace_that_replays() {
    let model = kettle("> 5", "< 10");
    Tester::new(&model).run_blocking(&mut Simulation::new(&kettle(">= 6", "<= 9"))).unwrap().assert_pass();
    for (earliest, latest, words) in
        [(">= 5", "< 10", "not allowed"), ("> 5", "<= 10", "overdue"), ("> 99", "< 200", "overdue")]
    {
        let device = || Simulation::new(&kettle(earliest, latest));
        let run = Tester::new(&model).seed(3).run_blocking(&mut device()).unwrap();
        assert!(run.verdict() == Verdict::Fail && run.to_string().contains(words), "{run}");
        assert_eq!(run.trace_items().len(), 2, "{run}");
        assert_eq!(super::judged(&model, &run.trace_items().join(" ")).verdict(), Verdict::Fail);
    }
    let run = Tester::new(&model).run_blocking(&mut Simulation::new(&kettle("> 20", "< 30"))).unwrap();
    let saved = SavedRun::from_json(&run.saved().to_json()).unwrap();
    let replayed =
        |device| block_on(Tester::new(&model).replay(&mut Simulation::new(device), &saved)).unwrap().verdict();
    assert_eq!((replayed(&kettle("> 20", "< 30")), replayed(&model)), (Verdict::Fail, Verdict::Pass));
}

#[test]
fn inputs_find_a_guard_that_is_wrong_at_a_single_instant() {
    let lock = |guard: &str, otherwise: &str| {
        let model = format!(
            "chan knock, open; process Lock() {{ clock x; state idle, once, opening {{ x <= 1 }}; init idle;
            trans idle -> once {{ sync knock?; assign x = 0; }}, once -> opening {{ guard x {guard} 700; sync knock?; assign x = 0; }},
                once -> idle {{ guard x {otherwise} 700; sync knock?; }}, opening -> opening {{ sync knock?; }},
                opening -> idle {{ sync open!; }}; }} system Lock;"
        );
        specification(&model, "input knock(); output open(); precision 1000;")
    };
    let run = Tester::new(&lock("<", ">=")).steps(200).run_blocking(&mut Simulation::new(&lock("<=", ">"))).unwrap();
    assert_eq!(run.verdict(), Verdict::Fail, "{run}");
    assert_eq!(run.trace_items().len(), 3, "{run}");
}

#[test]
fn the_same_seed_gives_the_same_run() {
    let model = kettle(">= 5", "<= 10");
    let trace =
        |seed| Tester::new(&model).steps(50).seed(seed).run_blocking(&mut Simulation::new(&model)).unwrap().trace;
    assert_eq!(trace(1), trace(1));
    assert_ne!(trace(1), trace(2));
}

#[test]
fn a_dead_end_leads_to_a_reset_so_that_other_branches_are_covered() {
    let model = "chan pick[4]; process P() { state s, a, b, c, d; init s;
        trans s -> a { sync pick[0]?; }, -> b { sync pick[1]?; }, -> c { sync pick[2]?; }, -> d { sync pick[3]?; }; } system P;";
    let model = specification(model, "input pick(); precision 1000;");
    let run = Tester::new(&model).steps(150).run_blocking(&mut Simulation::new(&model)).unwrap();
    assert!(run.to_string().contains("4 of the implementation's 4 edges"), "{run}");
}

#[test]
fn a_simulated_year_stays_exact_and_its_trace_can_be_bounded() {
    let model = |late: u32| {
        let model = format!(
            "chan chime; int day; process P() {{ clock x, age; state s {{ x <= 86400000 + (day == 364) * {late} }}; init s;
            trans s -> s {{ guard x == 86400000 + (day == 364) * {late} && age > 0; sync chime!; assign x = 0, day++; }}; }} system P;"
        );
        specification(&model, "output chime(); precision 1000;")
    };
    let tester = Tester::new(&model(0)).duration(Duration::from_secs(366 * 86_400)).trace_limit(100);
    let run = tester.clone().run_blocking(&mut Simulation::new(&model(0))).unwrap();
    run.assert_pass();
    assert!(
        run.trace.len() <= 100 && run.trace_items().last().unwrap() == "31622400000:chime",
        "{:?}",
        run.trace_items()
    );
    assert!(tester.run_blocking(&mut Simulation::new(&model(1))).unwrap().to_string().contains("by 31536000000"));
}

#[test]
fn an_offline_suite_covers_the_edges_survives_a_file_and_catches_a_slow_device() {
    let model = kettle(">= 5", "<= 10");
    let (tester, file) = (Tester::new(&model), tempfile::NamedTempFile::new().unwrap());
    tester.suite().unwrap().save(file.path()).unwrap();
    let suite = Suite::load(file.path()).unwrap();
    assert_eq!((suite.covered, suite.uncovered.len()), (3, 0));
    assert!(suite.cases.iter().flat_map(|case| &case.steps).any(|step| step.to_string().starts_with("expect whistle")));

    let verdict = |device| block_on(tester.run_suite(&suite, &mut Simulation::new(&device))).unwrap().verdict();
    assert_eq!(verdict(kettle(">= 10", "<= 10")), Verdict::Pass);
    assert_eq!(verdict(kettle(">= 11", "<= 12")), Verdict::Fail);
    assert_eq!(verdict(kettle(">= 1", "<= 2")), Verdict::Fail);
}

#[test]
fn waits_follow_a_variable_timer_and_not_the_range_of_its_type() {
    let model = "chan poke; int period = 5; process P() { clock x; state s; init s;
        trans s -> s { guard x >= period; sync poke?; assign x = 0, period = 12 - period; }; } system P;";
    let model = specification(model, "input poke(); precision 1000;");
    let run = Tester::new(&model).steps(100).run_blocking(&mut Simulation::new(&model)).unwrap();
    assert!(run.inputs > 5 && run.trace.last().unwrap().to < Duration::from_secs(2), "{run}");
}

#[test]
fn steps_that_add_up_to_centuries_are_split_over_resets() {
    let model = "chan report; process P() { clock x; state s { x <= 365 }; init s;
        trans s -> s { guard x >= 360; sync report!; assign x = 0; }; } system P;";
    let model = specification(model, "output report(); precision 86400000000;");
    let run = Tester::new(&model).steps(200).run_blocking(&mut Simulation::new(&model)).unwrap();
    assert!(run.verdict() == Verdict::Pass && run.resets > 20, "{run}");
}

#[test]
fn a_run_is_drawn_to_the_far_end_of_a_counter() {
    let model = "chan up, down; int n; process P() { state s, top; init s; trans s -> s { guard n < 12; sync up?; assign n++; },
        s -> top { guard n == 12; sync up?; }, s -> s { guard n > 0; sync down?; assign n--; }; } system P;";
    let model = specification(model, "input up(), down(); precision 1000;");
    for seed in 0..5 {
        let run = Tester::new(&model).steps(600).seed(seed).run_blocking(&mut Simulation::new(&model)).unwrap();
        assert!(run.to_string().contains("3 of the implementation's 3 edges"), "{run}");
    }
}
