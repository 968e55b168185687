//! Finding, shrinking, saving and counting.

use fieldtest_mbt::inject::{Class, Coverage, Injection, Inputs, Run};
use fieldtest_mbt::{Action, Reactive, Sut, Verdict, block_on};

fn inputs() -> Inputs {
    Inputs::new().channel("in", 0..=9999).channel("out", 0..=9999).difference(&["in"], &["out"], [300])
}

/// A pump that trips once the inflow has led the outflow by more than `lead` in three frames running.
fn pump(lead: i32) -> impl Sut {
    Reactive::new(
        || 0,
        move |streak: &mut u32, frame: &Action| {
            let flows =
                frame.as_str().split(',').map(|field| field.parse().ok().filter(|flow| (0..=9999).contains(flow)));
            let [Some(inflow), Some(outflow)]: [Option<i32>; 2] =
                flows.collect::<Vec<_>>().try_into().unwrap_or_default()
            else {
                return Some(Action::new("error"));
            };
            *streak = if inflow - outflow > lead { *streak + 1 } else { 0 };
            Some(Action::new(if *streak >= 3 { "trip" } else { "run" }))
        },
    )
}

fn injection() -> Injection<'static> {
    let mut leads = Vec::new();
    Injection::new(inputs()).oracle(Class::CONTROL_FLOW, "trips", move |frame| {
        let Some(&[inflow, outflow]) = frame.values() else { return "error" };
        leads.push(inflow - outflow > 300.0);
        if leads.ends_with(&[true; 3]) { "trip" } else { "run" }
    })
}

fn run(injection: Injection, device: impl Sut) -> Run {
    block_on(injection.run(device)).unwrap()
}

#[test]
fn a_sound_device_passes_with_every_region_tried() {
    let run = run(injection(), pump(300));
    run.assert_pass();
    assert_eq!(run.injections, 2000);
    assert_eq!(run.regions.iter().find(|region| region.frames == 0), None);
}

#[test]
fn a_threshold_that_is_off_by_one_is_found_and_shrunk_on_any_seed() {
    for seed in 0..8 {
        let failure = run(injection().seed(seed), pump(299)).failure.unwrap();
        assert_eq!(failure.input(), "300,0 ×3", "seed {seed}");
    }
}

#[test]
fn a_failure_explains_itself() {
    let text = run(injection().seed(5), pump(299)).to_string();
    let parts =
        ["trips (control flow)", "expected `run`, got `trip`", "3  300,0  ->  trip", "inject/runs.rs:", "seed  5"];
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn uniform_values_miss_what_boundaries_find() {
    let uniform = injection().cases(proptest::collection::vec(inputs().uniform(), 50));
    assert_eq!(run(uniform, pump(299)).verdict(), Verdict::Pass);
}

#[test]
fn cases_by_hand_run_first_and_whole() {
    let by_hand = injection().case(vec![inputs().frame([5300, 5000]); 3]).injections(0).shrink_attempts(0);
    assert_eq!(run(by_hand, pump(299)).failure.unwrap().input(), "5300,5000 ×3");
}

#[test]
fn without_a_reset_nothing_is_shrunk() {
    let run = run(injection().without_reset(), pump(299));
    assert_eq!(run.failure.as_ref().unwrap().exchanges.len(), run.injections);
    assert!(run.to_string().contains("nothing was shrunk"));
}

#[test]
fn no_evidence_is_no_pass() {
    assert_eq!(run(injection().injections(0), pump(300)).verdict(), Verdict::Inconclusive);
    let on_damage = injection()
        .valid_only()
        .check(Class::ERROR_HANDLING, "refuses", |frame, answer| frame.damage().map(|_| answer == "error"));
    assert_eq!(run(on_damage, pump(300)).verdict(), Verdict::Inconclusive);
}

#[test]
fn a_saved_failure_runs_first_and_is_saved_once() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cases/pump.json");
    assert_eq!(run(injection().regressions(&path), pump(299)).verdict(), Verdict::Fail);
    let saved = std::fs::read_to_string(&path).unwrap();

    let again = run(injection().regressions(&path).seed(77), pump(299));
    assert_eq!((again.verdict(), again.injections), (Verdict::Fail, 3));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), saved);
    run(injection().regressions(&path), pump(300)).assert_pass();

    let spoilt = [
        (saved.replace("\"version\": 1", "\"version\": 2"), "of version 2"),
        (saved.replace("\"out\"", "\"drain\""), "for the channels in, drain"),
        (
            saved.replace("\"cases\"", "\"case\""),
            "pump.json:7: this is not a file of regressions: unknown field `case`",
        ),
        (saved[..40].to_owned(), "EOF"),
    ];
    for (text, words) in spoilt {
        std::fs::write(&path, &text).unwrap();
        let error = block_on(injection().regressions(&path).run(pump(299))).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
        assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
    }
}

#[test]
fn coverage_counts_regions_and_faults_by_class() {
    let wear = Class::new("wear");
    let few = injection()
        .region(wear.clone(), "dry", |frame| frame.values() == Some(&[0.0, 0.0]))
        .region(wear.clone(), "flooded", |frame| frame.values() == Some(&[9999.0, 9999.0]))
        .case([inputs().frame([0, 0])])
        .injections(0);
    let mut coverage = Coverage::default();
    coverage.tried(&run(few, pump(300)).regions);
    for (fault, caught) in [("seal", true), ("bearing", true), ("bearing", false)] {
        coverage.seeded(wear.clone(), fault, caught);
    }
    let rows = coverage.table().rows;
    assert_eq!(rows[2], ["calculation", "2 of 4", "0 of 0"]);
    assert_eq!(rows[4], ["wear", "1 of 2", "1 of 2"]);
}
