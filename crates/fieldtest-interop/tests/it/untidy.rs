//! Traffic that invites a wrong verdict or the wrong blame.

use fieldtest_interop::{Event, Fault, MAX_BODY, Model, Outcome, Verdict};

use crate::{assert_has, model, replay, with_body};

/// A model of one step, with more lines before it.
fn one_step(head: &str, when: &str) -> Model {
    model(&format!("start = 'a'\npass = 'b'\n{head}\ntransitions = [{{ from = 'a', to = 'b', when = [{when}] }}]"))
}

fn blame(outcome: &Outcome) -> (Verdict, Option<&str>, Vec<&str>) {
    let suspects = outcome.diagnoses().iter().flat_map(|diagnosis| &diagnosis.suspects);
    (outcome.verdict(), outcome.culprit(), suspects.map(String::as_str).collect())
}

fn reading(body: &str) -> Event {
    Event::publish("sensor", "broker", "t").body(body)
}

#[test]
fn a_sender_answers_for_a_body_that_it_spoilt_and_not_for_one_that_we_cannot_read() {
    let model = one_step("", r#"'status == 200', 'jsonpath "$.a" == 1'"#);
    let encoded = |coding| with_body("").header("Content-Encoding", coding).wire_body(vec![1]);
    assert_eq!(blame(&replay(&model, [encoded("gzip")])), (Verdict::Fail, Some("store"), vec![]));
    assert_eq!(blame(&replay(&model, [with_body(vec![b' '; MAX_BODY + 1])])), (Verdict::Fail, None, vec!["store"]));
    let unread = replay(&model, [encoded("br")]);
    assert_eq!(blame(&unread), (Verdict::Inconclusive, None, vec![]));
    assert_has(unread, "encoding is `br`");
}

#[test]
fn a_forbidden_value_among_several_rules_out_a_pass() {
    let model = one_step(r#"never = [{ when = 'jsonpath "$[*]" > 50' }]"#, "'status == 200'");
    assert_eq!(replay(&model, [with_body("[20, 60]")]).verdict(), Verdict::Inconclusive);
    replay(&model, [with_body("[20, 30]")]).assert_pass();
}

#[test]
fn a_forbidden_request_counts_though_its_receiver_is_down() {
    let model = one_step(r#"never = [{ when = 'method == "DELETE"' }]"#, "'status == 200'");
    let deleting = Event::request("app", "archive", "DELETE", "/").failed("connection refused");
    assert_eq!(blame(&replay(&model, [deleting, with_body("")])), (Verdict::Fail, Some("app"), vec![]));
}

#[test]
fn a_service_is_not_blamed_for_refusing_a_request_that_nothing_vouches_for() {
    let model = one_step("never = [{ when = 'status >= 400' }]", "'status == 200'");
    let answered = |status| {
        let exchange = [Event::request("app", "store", "PUT", "/"), Event::reply("store", "app", status)];
        replay(&model, exchange.map(|event| event.exchange(1)))
    };
    assert_eq!(blame(&answered(400)), (Verdict::Fail, None, vec!["app", "store"]));
    assert_eq!(answered(500).culprit(), Some("store"));
}

#[test]
fn a_broker_answers_only_for_content_that_it_changed() {
    let parties = "components = { sensor = {}, gateway = {}, broker = { url = 'mqtt://127.0.0.1:1' } }";
    let delivery = r#"'receiver == "gateway"', 'body == "C"'"#;
    let delivered = || Event::publish("broker", "gateway", "t").body("F");
    let watched = one_step(parties, delivery);
    assert_eq!(replay(&watched, [reading("F"), delivered()]).culprit(), Some("sensor"));
    assert_eq!(blame(&replay(&watched, [delivered()])), (Verdict::Fail, None, vec!["sensor", "broker"]));
    let both = model(&format!(
        "start = 'a'\npass = 'c'\n{parties}\ntransitions = [{{ from = 'a', to = 'b', when = 'body == \"C\"' }}, \
        {{ from = 'b', to = 'c', when = [{delivery}] }}]"
    ));
    assert_eq!(replay(&both, [reading("C"), delivered()]).culprit(), Some("broker"));
}

#[test]
fn a_message_does_not_escape_judgement_by_losing_its_key() {
    let keyed =
        |head: &str| one_step(&format!("key = 'jsonpath \"$.id\"'\n{head}"), r#"'topic == "t"', 'jsonpath "$.v" > 0'"#);
    let after_a_sound_one = |head, event| replay(&keyed(head), [reading(r#"{"id": 1, "v": 1}"#), event]);
    assert_eq!(blame(&after_a_sound_one("", reading(r#"{"id": 2, "v"#))), (Verdict::Fail, Some("sensor"), vec![]));
    let renamed = after_a_sound_one("", reading(r#"{"ID": 2, "v": 1}"#));
    assert_eq!(renamed.verdict(), Verdict::Inconclusive);
    assert_has(renamed, "no selector of `key`");
    let other = || Event::publish("sensor", "broker", "other");
    after_a_sound_one("", other()).assert_pass();
    assert_eq!(after_a_sound_one("unrelated = 'fail'", other()).diagnoses()[0].fault, Fault::Stray);
}

#[test]
fn the_reply_to_a_conversations_last_request_starts_no_other() {
    let model = one_step(
        "key = 'jsonpath \"$.id\"'\nunrelated = 'fail'\nnever = [{ when = 'status == 500' }]",
        "'method exists'",
    );
    let answered = |status| {
        let exchange = [Event::request("app", "store", "PUT", "/"), Event::reply("store", "app", status)];
        replay(&model, exchange.map(|event| event.exchange(1).body(r#"{"id": 1}"#))).verdict()
    };
    assert_eq!((answered(201), answered(500)), (Verdict::Pass, Verdict::Fail));
}

#[test]
fn a_forbidden_message_with_no_key_rules_out_a_pass_in_the_states_that_forbid_it() {
    let model = model(
        r#"
        start = "a"
        pass = "c"
        key = 'jsonpath "$.room"'
        never = [{ in = ["b"], when = 'method == "DELETE"' }]
        transitions = [{ from = "a", to = "b", when = 'method == "POST"' }, { from = "b", to = "c", after = "1s" }]
        "#,
    );
    let post = || Event::request("app", "api", "POST", "/").body(r#"{"room": "hall"}"#);
    let bare = |method| Event::request("app", "api", method, "/hall");
    assert_eq!(replay(&model, [post(), bare("DELETE")]).verdict(), Verdict::Inconclusive);
    assert_eq!(replay(&model, [bare("DELETE"), post(), bare("GET")]).verdict(), Verdict::Pass);
}
