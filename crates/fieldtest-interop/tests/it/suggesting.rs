//! Rules and models that are made from traffic hold on that traffic.

use fieldtest_interop::{Event, Rule, Trace, Verdict, suggest};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{assert_has, ms, with_body};

#[track_caller]
fn rules_that_hold(event: &Event) -> Vec<String> {
    let parts = suggest::parts(event);
    for text in parts.iter().flat_map(|part| [&part.rule, &part.loose_rule]) {
        let check = text.parse::<Rule>().unwrap_or_else(|error| panic!("{text}: {error}")).check(event);
        assert!(check.holds, "{check}");
    }
    parts.into_iter().map(|part| part.rule).collect()
}

#[test]
fn each_kind_of_body_has_its_rules() {
    let xml = r#"<a xmlns="urn:x" id="7"><b>1</b><b xmlns="">x &amp; y</b><c xmlns=""><d/></c></a>"#;
    let form = with_body("k=1&k=2").header("Content-Type", "application/x-www-form-urlencoded");
    let cases = [
        (with_body(xml), r#"xpath "/*[local-name()='a']/*[local-name()='b'][2]" == "x & y""#),
        (with_body(r#"{"a b": [18446744073709551615]}"#), r#"jsonpath "$['a b'][0]" == 18446744073709551615"#),
        (form, r#"form "k" any == "2""#),
        (with_body([0xff, 0]), r#"hex == "ff00""#),
        (with_body("{{not}} a variable"), "body exists"),
        (Event::request("app", "store", "GET", "/items?page=2"), r#"query "page" == "2""#),
    ];
    for (event, rule) in cases {
        assert_has(rules_that_hold(&event).join("\n"), rule);
    }
}

#[test]
fn no_credential_gets_into_a_rule() {
    let event = with_body(r#"{"token": "sesame-1", "echo": "sesame-1"}"#).header("Authorization", "Bearer sesame-2");
    assert_has(rules_that_hold(&event).join("\n"), r#"header "authorization" exists"#);
    assert!(!format!("{:?}", suggest::parts(&event)).contains("sesame"));
}

#[test]
fn a_first_model_passes_its_trace_and_fails_one_with_a_changed_type() {
    let trace = |value: Value| {
        let request = Event::request("gateway", "store", "PUT", "/t?at=1").body(json!({ "value": value }).to_string());
        let reading = Event::publish("sensor", "broker", "room/1").body("21.5");
        Trace::new([reading.clone(), reading, request.at(ms(10)), Event::reply("store", "gateway", 204).at(ms(20))])
    };
    let model = suggest::model(&trace(json!(21.5)), &Default::default()).unwrap().build().unwrap();
    assert_eq!(model.states().len(), 5);
    assert_eq!(model.replay(trace(json!(19))).verdict(), Verdict::Pass);
    assert_eq!(model.replay(trace(json!("19"))).culprit(), Some("gateway"));
}

fn any_json() -> impl Strategy<Value = Value> {
    let text = "[a-b0-1 '.$*é{}\\[]{0,4}";
    let leaf =
        prop_oneof![any::<i64>().prop_map(Value::from), (-1e9..1e9).prop_map(Value::from), text.prop_map(Value::from)];
    prop_oneof![leaf, Just(Value::Null), Just(json!(true))].prop_recursive(3, 12, 3, move |inner| {
        let members = prop::collection::vec((text, inner.clone()), 0..3).prop_map(Value::from_iter);
        prop_oneof![prop::collection::vec(inner, 0..3).prop_map(Value::from), members]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn every_rule_for_any_json_holds(body in any_json()) {
        prop_assert!(rules_that_hold(&with_body(body.to_string())).len() > 3);
    }
}
