//! Verdicts on recorded traces, and how a model is split.

use fieldtest_mbt::timed::{Latency, Tester};
use fieldtest_mbt::{Figure, Verdict};

use super::{judged, kettle, specification, try_specification};

const RELAY: &str = "chan set, show, inner; int[0,9] wanted, shown;
    process Dial() { clock y; state s { y <= 50 }; init s;
        trans s -> s { select v : int[1,3]; guard y >= 10; sync set!; assign wanted = v, y = 0; }, s -> s { guard shown < 6; sync show?; }; }
    process Doubler() { state idle, got; commit got; init idle;
        trans idle -> got { sync set?; }, got -> idle { sync inner!; assign shown = 2 * wanted; }; }
    process Display() { clock x; state idle, busy { x < 5 }; init idle;
        trans idle -> busy { sync inner?; assign x = 0; }, busy -> idle { sync show!; }; }
    system Dial, Doubler, Display;";
const RELAY_INTERFACE: &str = "input set(wanted); output show(shown); precision 1000;";

#[test]
fn bounds_are_exact_to_the_nanosecond() {
    let model = kettle("> 5", "<= 10");
    for (trace, verdict) in [
        ("1:on 6:whistle", Verdict::Fail),
        ("1:on 6.000001:whistle", Verdict::Pass),
        ("1:on 11:whistle 1e6:end", Verdict::Pass),
        ("1:on 11.000001:end", Verdict::Fail),
        ("", Verdict::Inconclusive),
    ] {
        assert_eq!(judged(&model, trace).verdict(), verdict, "{trace}");
    }
}

#[test]
fn a_failure_says_what_was_allowed_and_draws_it() {
    let report = judged(&kettle("> 5", "<= 10"), "1:on 4.5:whistle").report();
    let finding = &report.findings[0];
    assert_eq!(finding.message, "output not allowed: `whistle` came at 4.5; allowed: `whistle` in (6, 11]");
    assert_eq!(finding.location.as_ref().unwrap().to_string(), "model.xta:8");
    let [Figure::Timeline(timeline), Figure::Graph(coverage)] = &report.figures[..] else { panic!("{report:?}") };
    assert_eq!(timeline.lanes[2].1.iter().map(|span| (span.from, span.to)).collect::<Vec<_>>(), [(6.0, 11.0)]);
    let tones: Vec<_> = coverage.edges.iter().map(|edge| format!("{:?}", edge.tone)).collect();
    assert_eq!(tones, ["Good", "Muted", "Muted"]);

    let overdue = judged(&kettle("> 5", "< 10"), "1:on 30:end").report();
    let expected = "output overdue: nothing had come at 30, but `Kettle.heating` (x<10) needs one before 11";
    assert!(overdue.findings[0].message.starts_with(expected), "{overdue}");
}

#[test]
fn data_crosses_with_events_and_only_the_device_is_ever_failed() {
    let model = specification(RELAY, RELAY_INTERFACE);
    assert_eq!(model.implementation().collect::<Vec<_>>(), ["Doubler", "Display"]);
    for (trace, verdict, words) in [
        ("10:set(2) 12:show(4) 20:set(1) 20:show(2)", Verdict::Pass, "4 events"),
        ("10:set(2) 12:show(5)", Verdict::Fail, "allowed: `show(4)` in [10, 15)"),
        ("10:set(3) 12:show(6)", Verdict::Inconclusive, "environment refuses a legal output"),
        ("9:set(1)", Verdict::Inconclusive, "does not allow this input"),
        ("10:set(7)", Verdict::Inconclusive, "does not allow this input"),
        ("51:end", Verdict::Inconclusive, "an input is overdue"),
        ("10:set(1) 99:end", Verdict::Fail, "output overdue"),
    ] {
        let run = judged(&model, trace);
        assert!(run.verdict() == verdict && run.to_string().contains(words), "{trace}: {run}");
    }
}

#[test]
fn an_interface_that_does_not_split_the_model_is_refused() {
    for (interface, expected) in [
        ("input set(); output show(shown); precision 1;", "is on both sides"),
        ("input set(wanted); precision 1;", "is on both sides"),
        ("input sett(); precision 1;", "model.trn:1: the model has no channel `sett`; the closest is `set`"),
        ("input set(wantd); precision 1;", "no variable `wantd`"),
        ("input set(), set(); precision 1;", "listed twice"),
        ("input set();\ntimeout 5;", "model.trn:2: expected `precision`"),
    ] {
        let error = try_specification(RELAY, interface).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn traces_are_read_as_people_type_them() {
    let model = specification(RELAY, RELAY_INTERFACE);
    let clean = model.parse_trace("10:set(2) 12.5:show(4) 20:end").unwrap();
    for messy in
        ["# a log\r\n10.0: set( 2 ),\r\n\r\n12.50:!show(4); 2e1:END // done", "10:?set(2)\t12.5:show(4)\n20:end\n"]
    {
        assert_eq!(model.parse_trace(messy).unwrap(), clean, "{messy}");
    }
    for (trace, expected) in [
        ("10:set(2)\n9:end", "line 2: time goes back"),
        ("10:sets(2)", "the closest is `set`"),
        ("10:set", "`set` carries 1 values"),
        ("10,5:set(1)", "`10,5` is not a time"),
        ("-1:end", "is not a time"),
        ("1e30:end", "is not a time"),
        ("set(2)", "an item is `time:channel`"),
    ] {
        let error = model.parse_trace(trace).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn an_input_may_cross_an_output_on_a_slow_link() {
    let model = "chan stop, ring; process T() { clock x; state on { x <= 10 }, off; init on;
        trans on -> off { guard x == 10; sync ring!; }, on -> off { sync stop?; }, off -> off { sync stop?; }; } system T;";
    let model = specification(model, "input stop(); output ring(); precision 1000;");
    let verdict = |trace| {
        let tester = Tester::new(&model).latency(Latency::round_trip(model.unit() * 2));
        tester.monitor(model.parse_trace(trace).unwrap()).unwrap().verdict()
    };
    assert_eq!(judged(&model, "9:stop 10.5:ring").verdict(), Verdict::Fail);
    assert_eq!(verdict("9:stop 10.5:ring"), Verdict::Pass);
    assert_eq!(verdict("7:stop 10.5:ring"), Verdict::Fail);
    assert_eq!(verdict("9:stop 11.5:ring"), Verdict::Fail);
    assert_eq!((verdict("12:end"), verdict("12.1:end")), (Verdict::Pass, Verdict::Fail));
}

#[test]
fn an_input_that_may_have_missed_its_window_cannot_lead_to_a_fail() {
    let model = "chan go, done; process T() { clock x; state open, busy { x <= 3 }; init open;
        trans open -> busy { guard x <= 10; sync go?; assign x = 0; }, busy -> open { sync done!; assign x = 0; }; } system T;";
    let model = specification(model, "input go(); output done(); precision 1000;");
    let verdict = |trace| {
        let tester = Tester::new(&model).latency(Latency::round_trip(model.unit() * 2));
        tester.monitor(model.parse_trace(trace).unwrap()).unwrap().verdict()
    };
    assert_eq!((verdict("5:go 30:end"), verdict("9.5:go 30:end")), (Verdict::Fail, Verdict::Inconclusive));
}

#[test]
fn a_loop_in_zero_time_is_an_error_and_not_a_verdict() {
    for (update, expected) in [("0", "time stops by 2 in `P.spin`"), ("n++", "loops in zero time while it counts")] {
        let model = format!(
            "chan out; int[0,1000000] n; process P() {{ clock x; state s {{ x <= 2 }}, spin; commit spin; init s;
            trans s -> spin {{ guard x == 2; }}, spin -> spin {{ assign {update}; }}; }} system P;"
        );
        let model = specification(&model, "output out(); precision 1000;");
        let error = Tester::new(&model).monitor(model.parse_trace("5:end").unwrap()).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_long_silence_with_hidden_steps_keeps_the_state_set_small() {
    let model = "chan out; process P() { clock x, y; state s { x <= 4 }; init s;
        trans s -> s { guard x >= 3; assign x = 0; }, s -> s { guard x == 2; assign y = 0; }, s -> s { guard y > 9; sync out!; }; } system P;";
    let model = specification(model, "output out(); precision 1000;");
    let mut monitor = fieldtest_mbt::timed::Monitor::new(&model).unwrap();
    assert!(monitor.judge(&model.parse_trace("3000:end").unwrap()[0]).unwrap().is_none());
    assert!(monitor.zones() < 30, "{}", monitor.zones());
}

#[test]
fn an_urgent_output_is_due_at_once_but_only_if_the_environment_takes_it() {
    let model = "chan ask, listen; urgent chan reply;
        process Device() { state idle, asked; init idle;
            trans idle -> asked { sync ask?; }, asked -> idle { sync reply!; }, idle -> idle { sync listen?; }; }
        process User() { state deaf, keen; init deaf;
            trans deaf -> deaf { sync ask!; }, deaf -> keen { sync listen!; }, keen -> keen { sync ask!; }, keen -> keen { sync reply?; }; }
        system Device, User;";
    let model = specification(model, "input ask(), listen(); output reply(); precision 1000;");
    let verdicts = ["1:listen 2:ask 2:reply", "1:listen 2:ask 2.1:reply", "2:ask 3:end"]
        .map(|trace| judged(&model, trace).verdict());
    assert_eq!(verdicts, [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive]);
}

#[test]
fn a_clock_may_be_compared_with_the_data_of_an_open_input() {
    let model = "chan set, ring; int[0,50] delay; process Timer() { clock x; state off, on { x <= delay }; init off;
        trans off -> on { sync set?; assign x = 0; }, on -> off { guard x == delay; sync ring!; }; } system Timer;";
    let model = specification(model, "input set(delay); output ring(); precision 1000;");
    let verdicts = ["1:set(40) 9:end 41:ring", "1:set(40) 9:end 39:ring", "1:set(51)"]
        .map(|trace| judged(&model, trace).verdict());
    assert_eq!(verdicts, [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive]);
}
