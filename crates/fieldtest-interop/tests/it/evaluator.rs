use fieldtest_interop::definition::{Component, Definition, Transition, Trigger};
use fieldtest_interop::{Evaluator, Event, Fault, Model, Role, Trace, Verdict};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{assert_has, model, ms, replay};

pub(crate) fn seeded() -> ProptestConfig {
    ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

const RELAY: &str = r#"
    start = "idle"
    pass = "done"
    [[transitions]]
    from = "idle"
    to = "seen"
    when = 'topic == "in"'
    capture = { value = 'jsonpath "$.v"' }
    [[transitions]]
    from = "seen"
    to = "done"
    within = "1s"
    when = ['topic == "out"', 'jsonpath "$.v" == {{value}}']
"#;

fn on(topic: &str, id: u32, value: u32) -> Event {
    Event::publish("a", "b", topic).body(format!(r#"{{"id": {id}, "v": {value}}}"#))
}

#[test]
fn unrelated_messages_are_skipped_and_do_not_extend_a_deadline() {
    let relay = model(RELAY);
    let outcome = replay(&relay, [on("other", 1, 0), on("in", 1, 5), on("other", 1, 0), on("out", 1, 5)]);
    outcome.assert_pass();
    assert_has(&outcome, "unrelated messages skipped: 2");
    let late = replay(&relay, [on("in", 1, 5), on("other", 1, 0).at(ms(900)), on("out", 1, 5).at(ms(1011))]);
    assert_eq!((late.verdict(), late.diagnoses()[0].fault), (Verdict::Fail, Fault::Late));
    replay(&relay, [on("in", 1, 5), on("out", 1, 5).at(ms(1010))]).assert_pass();
}

#[test]
fn wrong_data_fails_at_once_and_a_short_trace_proves_nothing() {
    let relay = model(RELAY);
    let verdict = |events: &[Event]| relay.replay(Trace::new(events.to_vec())).verdict();
    assert_eq!(verdict(&[on("in", 1, 5), on("out", 1, 6), on("out", 1, 5)]), Verdict::Fail);
    assert_eq!(verdict(&[on("in", 1, 5), on("other", 1, 5).at(ms(999))]), Verdict::Inconclusive);
    assert_eq!(verdict(&[]), Verdict::Inconclusive);
}

#[test]
fn a_strict_model_fails_on_a_stray_but_not_on_housekeeping() {
    let strict = model(&format!("unrelated = \"fail\"\n{RELAY}"));
    assert_eq!(replay(&strict, [on("other", 1, 0)]).diagnoses()[0].fault, Fault::Stray);
    let mut retained = on("in", 1, 0).field("retain", true);
    retained.kind = fieldtest_interop::Kind::Control;
    replay(&strict, [retained, on("in", 1, 5), on("out", 1, 5)]).assert_pass();
}

#[test]
fn conversations_are_told_apart_by_their_key() {
    let keyed = model(&format!("key = 'jsonpath \"$.id\"'\n{RELAY}"));
    let outcome = replay(&keyed, [on("in", 1, 5), on("in", 2, 6), on("in", 3, 7), on("out", 2, 6), on("out", 1, 5)]);
    assert_eq!((outcome.tally().passed, outcome.tally().failed), (2, 1));
    let failure = &outcome.diagnoses()[0];
    assert_eq!((failure.key.as_deref(), failure.fault, outcome.state()), (Some("3"), Fault::Silence, "seen"));
    let own = outcome.extract(failure);
    assert_eq!(own.events.len(), 1);
    assert_eq!(keyed.replay(own).verdict(), Verdict::Fail);
}

#[test]
fn hundreds_of_open_conversations_each_get_their_own_messages() {
    let keyed = model(&format!("key = 'jsonpath \"$.id\"'\n{RELAY}"));
    let ends = (0..500).map(|n| n * 7 % 500).filter(|id| id % 50 != 0).map(|id| on("out", id, id));
    let events = (0..500).map(|id| on("in", id, id)).chain(ends);
    let tally = keyed.replay(Trace::new(events).until(ms(1000))).tally();
    assert_eq!((tally.passed, tally.failed, tally.open), (490, 10, 0));
}

#[test]
fn a_message_that_must_not_come_needs_the_whole_wait() {
    let quiet = model(
        r#"
        start = "idle"
        pass = "done"
        never = [{ in = "quiet", when = ['topic == "out"', 'jsonpath "$.v" > 5'] }]
        transitions = [{ from = "idle", to = "quiet", when = 'topic == "in"' }, { from = "quiet", to = "done", after = "1s" }]
        "#,
    );
    replay(&quiet, [on("out", 1, 9), on("in", 1, 0), on("out", 1, 5), on("out", 1, 9).at(ms(2000))]).assert_pass();
    assert_eq!(replay(&quiet, [on("in", 1, 0), on("out", 1, 9)]).diagnoses()[0].fault, Fault::Forbidden);
    assert_eq!(quiet.replay(Trace::new([on("in", 1, 0)]).until(ms(999))).verdict(), Verdict::Inconclusive);
    let unreadable = on("out", 1, 9).header("Content-Encoding", "br").wire_body(vec![1]);
    assert_eq!(replay(&quiet, [on("in", 1, 0), unreadable]).verdict(), Verdict::Inconclusive);
}

#[test]
fn only_the_reply_to_our_request_is_judged() {
    let asked = Definition::new("", "idle")
        .transition(Transition::new("idle", "asked").when(r#"path == "/ours""#))
        .transition(Transition::new("asked", "done").when("status == 201").within(ms(1000)))
        .pass("done")
        .build()
        .unwrap();
    let run = |theirs, ours| {
        let requests =
            [Event::request("a", "s", "PUT", "/ours").exchange(1), Event::request("b", "s", "PUT", "/").exchange(2)];
        replay(
            &asked,
            requests
                .into_iter()
                .chain([Event::reply("s", "b", theirs).exchange(2), Event::reply("s", "a", ours).exchange(1)]),
        )
    };
    run(500, 201).assert_pass();
    assert_eq!(run(201, 500).diagnoses()[0].event, Some(3));
}

fn looping(trigger: Trigger) -> Model {
    Definition::new("", "loop")
        .component("s", Component::at("http://127.0.0.1:1/api/"))
        .variable("text", "a\"<b> &/é")
        .transition(Transition::new("loop", "sent").send(trigger).times(2))
        .transition(Transition::new("loop", "done").exit())
        .transition(Transition::new("sent", "loop").when("status == 200").within(ms(100)))
        .pass("done")
        .build()
        .unwrap()
}

#[test]
fn a_loop_sends_afresh_each_time_and_its_deadline_runs_from_the_sending() {
    let mut evaluator = Evaluator::new(&looping(Trigger::request("s", "get", "/n/{{counter}}")));
    for round in 1..=2 {
        let sent = evaluator.next_trigger().unwrap().event;
        assert_eq!(sent.summary(), format!("GET /api/n/{round}"));
        assert_eq!(evaluator.observe(&sent.at(ms(round * 1000)).exchange(round)), Role::Sent);
        assert_eq!(evaluator.next_deadline(), Some(ms(round * 1000 + 100)));
        evaluator.observe(&Event::reply("s", "tester", 200).at(ms(round * 1000 + 50)).exchange(round));
    }
    assert!(evaluator.next_trigger().is_none() && evaluator.is_finished());
    assert_eq!(evaluator.verdict(), Verdict::Pass);
}

#[test]
fn values_stay_values_in_what_is_sent() {
    let sent = |trigger| Evaluator::new(&looping(trigger)).next_trigger().unwrap().event;
    let body = |body: &str| String::from_utf8(sent(Trigger::request("s", "PUT", "").body(body)).body).unwrap();
    assert_eq!(body(r#"{"a":"{{text}}","b":{"n":{{counter}}}}"#), r#"{"a":"a\"<b> &/é","b":{"n":1}}"#);
    assert_eq!(body("<a>{{text}}</a>"), "<a>a&quot;&lt;b&gt; &amp;/é</a>");
    assert_eq!(
        sent(Trigger::request("s", "GET", "?q={{text}}")).text("path"),
        Some("/api/?q=a%22%3Cb%3E%20%26%2F%C3%A9")
    );
}

#[test]
fn captured_values_select_within_paths() {
    let lookup = |rule: &str, body: &str| {
        let model = Definition::new("", "a")
            .transition(Transition::new("a", "b").when("status == 200").capture("id", "body"))
            .transition(Transition::new("b", "c").when(rule))
            .pass("c");
        replay(&model.build().unwrap(), [crate::with_body("x' or '1"), crate::with_body(body)]).verdict()
    };
    let json = r#"[{"id": "y", "v": 1}, {"id": "x' or '1", "v": 2}]"#;
    assert_eq!(lookup(r#"jsonpath "$[?@.id == '{{id}}'].v" == 2"#, json), Verdict::Pass);
    let xml = r#"<r><i id="y">1</i><i id="x' or '1">2</i></r>"#;
    assert_eq!(lookup(r#"xpath "//i[@id = '{{id}}']" == 2"#, xml), Verdict::Pass);
}

/// Whether each part can have a message of its own, by trying every way.
fn can_seat(limits: &[u32], values: &[u32]) -> bool {
    let Some((limit, rest)) = limits.split_first() else { return true };
    (0..values.len()).any(|i| values[i] >= *limit && can_seat(rest, &[&values[..i], &values[i + 1..]].concat()))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_order_passes_exactly_when_some_assignment_fits(
        limits in prop::collection::vec(0..3_u32, 1..5),
        values in prop::collection::vec(0..3_u32, 0..6),
    ) {
        let gather = limits.iter().fold(Transition::new("a", "b"), |t, limit| t.in_any_order([format!("qos >= {limit}")]));
        let model = Definition::new("", "a").transition(gather).pass("b").build().unwrap();
        let outcome = replay(&model, values.iter().map(|&qos| Event::publish("a", "b", "t").field("qos", qos)));
        prop_assert_eq!(outcome.verdict() == Verdict::Pass, can_seat(&limits, &values));
    }

    #[test]
    fn interleaved_conversations_come_out_as_each_does_alone(
        plans in prop::collection::vec((0..2000_u64, 1..1500_u64, 0..4_u32), 1..12),
    ) {
        let own = |(id, &(start, delay, value)): (usize, &(u64, u64, u32))| {
            [on("in", id as u32, 1).at(ms(start)), on("out", id as u32, value.min(1)).at(ms(start + delay))]
        };
        let mut events: Vec<_> = plans.iter().enumerate().flat_map(own).collect();
        events.sort_by_key(|event| event.at);
        let tally = model(&format!("key = 'jsonpath \"$.id\"'\n{RELAY}")).replay(Trace::new(events)).tally();
        let sound = plans.iter().filter(|(_, delay, value)| *delay <= 1000 && *value > 0).count();
        prop_assert_eq!((tally.passed, tally.failed), (sound, plans.len() - sound));
    }
}
