use fieldtest_interop::{Diagnosis, Event, Fault, Kind, Unread};

use crate::{assert_has, model, ms, replay};

const PIPELINE: &str = r#"
    start = "idle"
    pass = "stored"
    [components]
    sensor = {}
    gateway = {}
    monitor = {}
    broker = { url = "mqtt://127.0.0.1:1" }
    store = { url = "http://127.0.0.1:2" }
    [[transitions]]
    from = "idle"
    to = "published"
    when = ['sender == "sensor"', 'topic == "t"']
    capture = { value = 'jsonpath "$.v"' }
    [[transitions]]
    from = "published"
    to = "forwarded"
    within = "1s"
    when = ['sender == "gateway"', 'receiver == "store"', 'method == "POST"', 'jsonpath "$.roomTemp" == {{value}}']
    [[transitions]]
    from = "forwarded"
    to = "stored"
    within = "1s"
    when = ['sender == "store"', 'status == 201']
"#;

fn published() -> Event {
    Event::publish("sensor", "broker", "t").body(r#"{"v": 21.5}"#)
}

fn delivered() -> Event {
    Event::publish("broker", "gateway", "t").body(r#"{"v": 21.5}"#)
}

fn subscribed(filter: &str) -> Event {
    Event::new("mqtt", Kind::Control, "broker", "gateway")
        .field("packet", "suback")
        .field("filter", filter)
        .field("reason", 1)
}

fn health(caller: &str) -> Event {
    Event::request(caller, "store", "GET", "/health")
}

fn forwarded(body: &str) -> Event {
    Event::request("gateway", "store", "POST", "/").body(body).exchange(1)
}

fn sound() -> Event {
    forwarded(r#"{"roomTemp": 21.5}"#)
}

fn diagnose(events: impl IntoIterator<Item = Event>) -> Diagnosis {
    replay(&model(PIPELINE), events).diagnoses()[0].clone()
}

#[test]
fn a_broken_rule_comes_with_its_line_its_values_and_a_likely_cause() {
    for (body, cause) in [
        (r#"{"roomTemp": "21.5"}"#, "a number was sent as a string"),
        (r#"{"room_temp": 21.5}"#, "in another case: `room_temp` for `roomTemp`"),
        (r#"{"celsius": 21.5}"#, "renamed: `celsius` for `roomTemp`"),
        (r#"{"data": {"roomTemp": 21.5}}"#, "not where the path looks"),
        ("<roomTemp>21.5</roomTemp>", "XML was sent where JSON is expected"),
    ] {
        let diagnosis = diagnose([published(), forwarded(body)]);
        assert_has(diagnosis.causes.join("\n"), cause);
        assert_eq!((diagnosis.culprit.as_deref(), diagnosis.checks.len()), (Some("gateway"), 4));
        assert_has(&diagnosis.broken_rule().unwrap().expected, "value is 21.5");
        assert_eq!(diagnosis.location.unwrap().line, Some(19));
    }
}

#[test]
fn a_default_namespace_is_named() {
    let model = model("start='a'\npass='b'\ntransitions=[{from='a', to='b', when='xpath \"/r/t\" == 1'}]");
    assert_has(replay(&model, [crate::with_body("<r xmlns='urn:n'><t>1</t></r>")]), "in the namespace `urn:n`");
    assert_has(replay(&model, [crate::with_body("<r><T>1</T></r>")]), "in another case");
}

#[test]
fn silence_is_blamed_only_with_input_and_a_watched_output() {
    assert_eq!(diagnose([health("gateway"), published(), delivered()]).culprit.as_deref(), Some("gateway"));

    let bypassed = diagnose([published(), delivered()]);
    assert_eq!((bypassed.culprit, bypassed.unwatched), (None, vec![("gateway".into(), "store".into())]));

    let no_input = diagnose([health("gateway"), published(), health("gateway")]);
    assert_eq!((no_input.culprit, no_input.suspects), (None, vec!["broker".into(), "gateway".into()]));
    assert_eq!(no_input.unwatched, [("broker".into(), "gateway".into())]);
}

#[test]
fn a_message_that_is_not_delivered_is_not_its_receivers_fault() {
    assert_eq!(diagnose([subscribed("#"), health("gateway"), published()]).culprit.as_deref(), Some("broker"));
    assert_eq!(diagnose([subscribed("other"), health("gateway"), published()]).culprit, None);
    let shared = diagnose([subscribed("$share/gateways/#"), health("gateway"), published()]);
    assert!(shared.culprit.is_none() && shared.causes.concat().contains("shares its subscription"), "{shared:?}");
    let slow = diagnose([subscribed("#"), published(), delivered().at(ms(1500)), sound()]);
    assert_eq!((slow.fault, slow.culprit.as_deref()), (Fault::Late, Some("broker")));
    let refused = diagnose([published(), delivered(), sound().failed("connection refused")]);
    assert_eq!((refused.fault, refused.culprit.as_deref()), (Fault::Undelivered, Some("store")));
}

#[test]
fn a_second_caller_is_not_blamed_for_the_first_ones_silence() {
    let unnamed = model(&PIPELINE.replace(r#"'sender == "gateway"', "#, ""));
    let silence = replay(&unnamed, [published(), delivered(), health("monitor")]).diagnoses()[0].clone();
    assert_eq!((silence.culprit, silence.suspects), (None, vec!["gateway".into(), "monitor".into()]));
    let others = Event::request("monitor", "store", "POST", "/").body("{}");
    assert_eq!(replay(&unnamed, [published(), delivered(), others.clone(), sound()]).culprit(), None);
    replay(&model(PIPELINE), [published(), others, sound(), Event::reply("store", "gateway", 201).exchange(1)])
        .assert_pass();
}

#[test]
fn a_service_that_waits_for_another_shares_the_suspicion() {
    assert_eq!(diagnose([published(), sound()]).culprit.as_deref(), Some("store"));
    let waiting = diagnose([published(), sound(), Event::request("store", "disk", "PUT", "/").exchange(2)]);
    assert_eq!((waiting.culprit, waiting.suspects), (None, vec!["disk".into(), "store".into()]));
}

#[test]
fn the_right_message_before_its_turn_is_called_that() {
    let early = diagnose([sound(), published(), delivered()]);
    assert_eq!((early.fault, early.culprit.as_deref()), (Fault::OutOfOrder, Some("gateway")));
}

#[test]
fn a_skipped_message_with_the_right_content_is_the_nearest() {
    let diagnosis = diagnose([published(), health("gateway"), sound().field("method", "PUT")]);
    assert_eq!((diagnosis.event, diagnosis.culprit.as_deref()), (Some(2), Some("gateway")));
    assert_eq!(diagnosis.broken_rule().unwrap().rule, r#"method == "POST""#);
}

#[test]
fn a_party_is_not_blamed_for_what_its_broker_changed() {
    let changed = || delivered().body(r#"{"v": 99}"#);
    let wrong = || forwarded(r#"{"roomTemp": 99}"#);
    for events in [[published(), changed(), wrong()], [health("gateway"), published(), changed()]] {
        let diagnosis = diagnose(events);
        assert_eq!((diagnosis.culprit, diagnosis.suspects), (None, vec!["broker".into(), "gateway".into()]));
    }
    let others = Event::publish("monitor", "broker", "t").body(r#"{"v": 99}"#);
    assert_eq!(diagnose([published(), others, changed(), wrong()]).culprit.as_deref(), Some("gateway"));
    assert_eq!(diagnose([published(), changed(), delivered(), wrong()]).culprit.as_deref(), Some("gateway"));
}

#[test]
fn an_extract_keeps_what_cleared_a_party() {
    let unnamed = model(&PIPELINE.replace(r#"'sender == "gateway"', "#, ""));
    let outcome = replay(&unnamed, [published(), delivered()]);
    let again = unnamed.replay(outcome.extract(&outcome.diagnoses()[0]));
    assert_eq!(again.diagnoses()[0].suspects, outcome.diagnoses()[0].suspects);
}

#[test]
fn messages_after_the_end_are_counted() {
    let stored = Event::reply("store", "gateway", 201).exchange(1);
    assert_has(replay(&model(PIPELINE), [published(), sound(), stored, published()]), "were not judged: 1");
}

#[test]
fn a_server_is_not_blamed_for_an_upload_that_its_caller_abandoned() {
    let mut abandoned = sound();
    abandoned.unread = Some(Unread::Damaged("its sender cut the body short".into()));
    let model = model(&PIPELINE.replace(r#", 'jsonpath "$.roomTemp" == {{value}}'"#, ""));
    assert_eq!(replay(&model, [published(), abandoned]).diagnoses()[0].suspects, ["gateway", "store"]);
}

#[test]
fn an_awaited_delivery_is_owed_only_to_a_subscriber_and_for_a_publish_that_was_taken() {
    let model = model(
        r#"
        start = "a"
        pass = "c"
        components = { sensor = {}, gateway = {}, broker.url = "mqtt://127.0.0.1:1" }
        transitions = [
            { from = "a", to = "b", when = 'sender == "sensor"' },
            { from = "b", to = "c", when = ['sender == "broker"', 'receiver == "gateway"'], within = "1s" },
        ]
        "#,
    );
    let refusal = Event::new("mqtt", Kind::Control, "broker", "sensor").field("packet", "puback").field("reason", 135);
    assert_eq!(replay(&model, [subscribed("t"), published()]).culprit(), Some("broker"));
    assert_eq!(replay(&model, [delivered(), published()]).culprit(), Some("broker"));
    for events in [vec![subscribed("other"), published()], vec![subscribed("t"), published(), refusal]] {
        let outcome = replay(&model, events);
        assert_eq!((outcome.diagnoses()[0].fault, outcome.culprit()), (Fault::Silence, None), "{outcome}");
    }
}

#[test]
fn a_silent_subscriber_is_not_taken_for_a_broker() {
    let from_delivery = model(&PIPELINE.replace(r#"'sender == "sensor"'"#, r#"'sender == "broker"'"#));
    assert_eq!(replay(&from_delivery, [health("gateway"), delivered()]).culprit(), Some("gateway"));
}
