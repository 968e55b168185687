use fieldtest_interop::{Event, Loader, Rule, Selector};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{assert_has, model, with_body};

/// Each line is `+ rule` for one that holds, or `- rule` for one that does not.
#[track_caller]
pub(crate) fn assert_rules(event: &Event, lines: &str) {
    for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let check = line[1..].parse::<Rule>().unwrap_or_else(|error| panic!("{line}: {error}")).check(event);
        assert_eq!(check.holds, line.starts_with('+'), "{line}: got {}", check.actual);
    }
}

fn refusal(rule: &str) -> String {
    rule.parse::<Rule>().expect_err(rule).to_string()
}

#[test]
fn protocol_rules_see_each_part_of_a_request() {
    let request = Event::request("app", "store", "POST", "/a/b?x=1&x=2&name=caf%C3%A9")
        .header("Content-Type", "application/x-www-form-urlencoded")
        .header("Accept", "a, b")
        .header("accept", "c")
        .body("status=404&note=a+b");
    assert_rules(
        &request,
        r#"
        + sender == "app"
        + receiver != "app"
        + method in ["PUT", "POST"]
        - method not in ["PUT", "POST"]
        + path == "/a/b"
        + url contains "?x=1"
        + query "name" == "café"
        + query "x" count == 2
        + query "x" all < 3
        + header "ACCEPT" first == "a, b"
        + header "accept" last == "c"
        - header "accept" == "c"
        + form "note" == "a b"
        + form "status" == 404
        + status not exists
        - status != 404
        + kind == "request"
        + regex /status=(\d+)/ > 400
        + size == 19
        + hex startsWith "7374"
        "#,
    );
}

#[test]
fn topics_match_filters_as_mqtt_does() {
    let publish = |topic| Event::publish("sensor", "broker", topic).field("qos", 1).field("retain", false);
    assert_rules(
        &publish("a"),
        "+ topic matchesFilter \"a/#\"\n- topic matchesFilter \"a/+\"\n+ qos >= 1\n+ retain == false",
    );
    assert_rules(&publish("$SYS/x"), "- topic matchesFilter \"#\"\n+ topic matchesFilter \"$SYS/+\"");
}

#[test]
fn a_missing_value_passes_only_a_rule_that_asks_for_that() {
    assert_rules(
        &with_body(r#"{"nothing": null, "list": []}"#),
        r#"
        + jsonpath "$.absent" not exists
        - jsonpath "$.absent" == null
        - jsonpath "$.absent" != 1
        - jsonpath "$.absent" not contains "x"
        - jsonpath "$.absent" not isString
        - jsonpath "$.absent" count == 0
        - jsonpath "$.list[*]" all == 1
        + jsonpath "$.list[*]" count == 0
        + jsonpath "$.list" count == 0
        + jsonpath "$.nothing" == null
        + jsonpath "$.nothing" exists
        - jsonpath "$.nothing" not contains "x"
        - xpath "/a" not exists
        "#,
    );
}

#[test]
fn several_values_need_a_word_that_says_which() {
    let event = with_body(r#"{"rooms": [{"t": 20}, {"t": 25}], "tags": ["a", "b"]}"#);
    assert_rules(
        &event,
        r#"
        - jsonpath "$.rooms[*].t" > 0
        - jsonpath "$.rooms[*].t" != 0
        + jsonpath "$.rooms[*].t" all > 0
        + jsonpath "$.rooms[*].t" any == 25
        - jsonpath "$.rooms[*].t" all == 25
        + jsonpath "$..t" first == 20
        + jsonpath "$.rooms[?@.t > 21].t" == 25
        + jsonpath "$.rooms[-1].t" == 25
        + jsonpath "$.tags" contains "b"
        + jsonpath "$.tags" == ["a", "b"]
        + jsonpath "$.rooms[0]" == {"t": 20.0}
        + jsonpath "$.rooms[0]" hasKey "T" loosely
        "#,
    );
    assert_has(r#"jsonpath "$..t" == 20"#.parse::<Rule>().unwrap().check(&event).actual, "2 values");
}

#[test]
fn numbers_compare_by_exact_value() {
    assert_rules(
        &with_body(r#"{"id": 9007199254740993, "max": 18446744073709551615, "t": 21.0, "s": "21"}"#)
            .header("Id", "9007199254740993"),
        r#"
        + jsonpath "$.id" == 9007199254740993
        - jsonpath "$.id" == 9007199254740992
        + jsonpath "$.id" > 9007199254740992.0
        - jsonpath "$.max" == 18446744073709551614
        - header "Id" == 9007199254740992
        + jsonpath "$.t" == 21
        + jsonpath "$.t" isInteger
        - jsonpath "$.s" == 21
        - jsonpath "$.s" < 100
        - jsonpath "$.s" not < 100
        + jsonpath "$.s" toNumber == 21
        + jsonpath "$.s" == 21.0 loosely
        "#,
    );
    assert_has(refusal("status == 18446744073709551617"), "more than 64 bits");
}

#[test]
fn filters_compare_numbers_by_exact_value_too() {
    assert_rules(
        &with_body(r#"[{"id": 9007199254740992, "v": 1e-20}, {"id": 9007199254740993, "v": 0, "parts": [1]}]"#),
        r#"
        + jsonpath "$[?@.id == 9007199254740993].v" == 0
        + jsonpath "$[?@.id != 9007199254740993].v" > 0
        + jsonpath "$[?@.id > 9007199254740992].v" == 0
        + jsonpath "$[?@.id <= 9007199254740992].v" > 0
        + jsonpath "$[?@.id == $[1].id]" count == 1
        + jsonpath "$[?@.v == 0]" count == 1
        + jsonpath "$[?!(@.v == 0) && count(@.parts[*]) == 0]" count == 1
        + jsonpath "$[?@.parts[?@ >= 1]].v" == 0
        - jsonpath "$[?@.absent <= 1]" exists
        "#,
    );
    assert_has(refusal(r#"jsonpath "$[?@[?@ > 1]]" exists"#), "directly on `@`");
    assert_has(refusal(r#"jsonpath "$[?count(@.*)]" exists"#), "must be compared");
    assert_has(refusal(r#"jsonpath "$[?@.id == 18446744073709551617]" exists"#), "is not a JSONPath");
}

#[test]
fn jayway_forms_work_or_are_refused() {
    let event =
        with_body(r#"{"a": [{"n": "p", "v": 1}, {"n": "t", "v": 2}, {"n": "t", "v": 3}], "m": [[1, 2], [3, 4]]}"#);
    assert_rules(&event, "+ jsonpath \"$.a[?(@.n == 't')][0].v\" == 2\n+ jsonpath \"$.m[?@[0] == 3][1]\" == 4");
    for path in
        ["$.a[?(@.n in ['t'])]", "$.a[?(@.n nin ['t'])]", "$.a[?(@.n size 1)]", "$.a.length()", "$.a[?(@.n =~ /t/)]"]
    {
        assert_has(refusal(&format!("jsonpath \"{path}\" exists")), "is not a JSONPath");
    }
}

#[test]
fn xpath_survives_the_traps_of_its_library() {
    let body = "\u{feff}<?xml version=\"1.0\"?><!DOCTYPE r SYSTEM \"r.dtd\"><r xmlns:m=\"urn:m\" m:a=\"1\">\
        <t>a &amp; b<![CDATA[ & c]]></t><m:id>9007199254740993</m:id><empty/></r>";
    assert_rules(
        &with_body(body),
        r#"
        + xpath "/r/t/text()" == "a & b & c"
        + xpath "count(//absent)" == 0
        + xpath "boolean(//absent)" == false
        + xpath "/r/empty" == ""
        - xpath "number(//absent)" != 1
        + xpath "name(/r/*[2])" == "m:id"
        + xpath "name(/r/@*)" == "m:a"
        + xpath "/r/*[2]" == 9007199254740993
        - xpath "number(/r/*[2])" == 9007199254740992
        + xpath "/r/child::t[contains(., 'x:y') or (1 < 2)]" exists
        "#,
    );
    assert_has(refusal(r#"xpath "/m:r" exists"#), "the prefix `m` is not bound");
    assert_has(refusal(r#"xpath "/r[child::m:*]" exists"#), "the prefix `m` is not bound");
    assert_has(refusal(r#"xpath "/r[ends-with(., 'a')]" exists"#), "no function `ends-with`");
    assert_has(refusal(&format!("xpath \"{}1{}\" exists", "(".repeat(500), ")".repeat(500))), "brackets deep");

    fn is_shared<T: Send + Sync>(_: &T) {}
    is_shared(&r#"xpath "/r" exists"#.parse::<Rule>().unwrap());
}

#[test]
fn a_model_lends_rules_its_namespaces_and_schemas() {
    let model = model(
        r#"
        start = "a"
        pass = "b"
        namespaces = { n = "urn:n" }
        schemas.reading = { type = "object", required = ["t"], properties.t.type = "number" }
        transitions = [{ from = "a", to = "b", when = "status == 200" }]
        "#,
    );
    let check = |rule: &str, body: &str| model.rule(rule).unwrap().check(&with_body(body));
    assert!(check(r#"xpath "/n:r/n:t" == 1"#, r#"<r xmlns="urn:n"><t>1</t></r>"#).holds);
    assert!(!check(r#"xpath "/r/t" == 1"#, r#"<r xmlns="urn:n"><t>1</t></r>"#).holds);
    assert!(check(r#"body matchesSchema "reading""#, r#"{"t": 1}"#).holds);
    assert_has(check(r#"body matchesSchema "reading""#, r#"{"t": "1"}"#).actual, "at `/t`");
}

#[test]
fn a_schema_may_refer_to_files_but_only_where_the_loader_may_read() {
    let folder = tempfile::tempdir().unwrap();
    let inner = folder.path().join("my models");
    std::fs::create_dir(&inner).unwrap();
    let units = json!({"$defs": {"celsius": {"type": "number"}}});
    std::fs::write(folder.path().join("units.json"), units.to_string()).unwrap();
    let load = |loader: Loader, reference: &str| {
        std::fs::write(inner.join("s.json"), json!({"properties": {"t": {"$ref": reference}}}).to_string()).unwrap();
        let steps = "transitions = [{ from = 'a', to = 'b', when = 'status == 200' }]";
        loader.parse_as(&format!("start = 'a'\npass = 'b'\nschemas.s = 's.json'\n{steps}"), inner.join("m.toml"))
    };
    let celsius = "../units.json#/$defs/celsius";
    let rule = load(Loader::new(), celsius).unwrap().rule(r#"body matchesSchema "s""#).unwrap();
    assert!(rule.check(&with_body(r#"{"t": 1}"#)).holds && !rule.check(&with_body(r#"{"t": "1"}"#)).holds);
    assert_has(load(Loader::new().confine(&inner), celsius).unwrap_err(), "it is outside");
    assert_has(load(Loader::new(), "urn:units").unwrap_err(), "nothing is fetched");
}

#[test]
fn a_mistyped_rule_is_refused_with_what_would_work() {
    assert_has(refusal("staus == 200"), "the closest is `status`");
    assert_has(refusal("status = 200"), "write `==`");
    assert_has(refusal("path startswith \"/\""), "the closest is `startsWith`");
    assert_has(refusal("method == POST"), "double quotes");
    assert_has(refusal("status == 200 or status == 201"), "one test");
    assert_has(refusal("path matches \"(\""), "regular expression");
}

fn json_values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![Just(Value::Null), any::<i64>().prop_map(Value::from), ".{0,4}".prop_map(Value::from)];
    leaf.prop_recursive(3, 20, 3, |inner| {
        let object = prop::collection::btree_map("[ab]", inner.clone(), 0..3).prop_map(|members| json!(members));
        prop_oneof![prop::collection::vec(inner, 0..3).prop_map(Value::from), object]
    })
}

proptest! {
    #![proptest_config(crate::evaluator::seeded())]

    #[test]
    fn a_plain_path_finds_what_a_json_pointer_finds(document in json_values(), steps in prop::collection::vec("[ab01]", 0..4)) {
        let path: String = steps.iter().map(|s| if s.as_str() < "a" { format!("[{s}]") } else { format!(".{s}") }).collect();
        let pointer: String = steps.iter().map(|step| format!("/{step}")).collect();
        let selector: Selector = format!("jsonpath \"${path}\"").parse().unwrap();
        prop_assert_eq!(selector.values(&with_body(document.to_string())).unwrap(), Vec::from_iter(document.pointer(&pointer).cloned()));
    }

    #[test]
    fn integers_order_as_they_do_in_rust(a in any::<i64>(), step in -2_i64..=2) {
        let (b, event) = (a.saturating_add(step), with_body(format!("[{a}]")));
        for (operator, truth) in [("<", a < b), ("==", a == b), (">=", a >= b)] {
            let rule: Rule = format!("jsonpath \"$[0]\" {operator} {b}").parse().unwrap();
            let filter: Rule = format!("jsonpath \"$[?@ {operator} {b}]\" exists").parse().unwrap();
            prop_assert_eq!((rule.check(&event).holds, filter.check(&event).holds), (truth, truth));
        }
    }

    #[test]
    fn no_text_panics_the_rule_reader(start in "(jsonpath|xpath|body ==|regex) \"", rest in r#"[a$.@/:*'"\\u\[\](){} é0-9=<-]{0,16}"#) {
        if let Ok(rule) = format!("{start}{rest}\" exists").parse::<Rule>() {
            prop_assert_eq!(rule.check(&with_body("<a><a/></a>")).rule, rule.to_string());
        }
    }
}
