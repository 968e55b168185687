//! ModelInterop XML, on models written here.

use std::str::FromStr;

use fieldtest_interop::definition::Definition;
use fieldtest_interop::{Evaluator, Verdict};

use crate::{assert_has, model, refusal, replay, with_body};

fn pattern(states: &str) -> String {
    format!(
        "<pattern><patterndata><data><name>room</name><value>A&amp;1</value></data></patterndata>
        <architecture><component><id>store</id><address>10.0.0.1</address>
        <interface><id>api</id><url>http://127.0.0.1:1/api</url></interface></component></architecture>
        <behaviour>{states}<state><label>End</label><type>END</type></state></behaviour></pattern>"
    )
}

fn observing(label: &str, kind: &str, to: &str, (operator, param, value): (&str, &str, &str)) -> String {
    format!(
        "<state><label>{label}</label><type>{kind}</type><transition><to>{to}</to><guards>
        <{operator}><param>{param}</param><value>{value}</value></{operator}></guards></transition></state>"
    )
}

#[test]
fn guards_mean_what_the_format_says() {
    let json = with_body(r#"{"code": "200", "t": 21.0, "none": null, "m2m:ae": {"Key": "ABC"}, "list": [1]}"#);
    let xml = with_body("<r><id>Abc</id><id>2</id></r>").header("X-A", "1").header("X-A", "2");
    for (guard, event, holds) in [
        (("equal", "Content[$.code]", "200"), &json, true),
        (("equal", "content[$.t]", "21"), &json, true),
        (("equal", "content[$.m2m:ae.Key]", "abc"), &json, true),
        (("equal", "content[$.none]", "null"), &json, true),
        (("equal", "content[$.absent]", "null"), &json, false),
        (("equal", "content[$.list.length()]", "1"), &json, true),
        (("notequal", "content[$.absent]", "1"), &json, false),
        (("lessthan", "content[$.code]", "201"), &json, true),
        (("regex", "content[$.code]", "20"), &json, false),
        (("regex", "HTTP.Code", "\\d+"), &json, true),
        (("contains", "content[$.m2m:ae]", "KEY"), &json, true),
        (("contains", "content[$.code]", "20"), &json, false),
        (("equal", "http.from", "10.0.0.1"), &json, true),
        (("notequal", "content[/r]", "x"), &json, false),
        (("equal", "content[/r/id]", "Abc"), &xml, true),
        (("equal", "content[/r/id]", "abc"), &xml, false),
        (("equal", "content[count(//x)]", "0"), &xml, true),
        (("contains", "content[/r]", "id"), &xml, true),
        (("equal", "http.x-a", "1"), &xml, true),
        (("contains", "http", "http.x-b"), &xml, false),
    ] {
        let outcome = replay(&model(&pattern(&observing("S", "start", "end", guard))), [event.clone()]);
        assert_eq!(outcome.verdict(), if holds { Verdict::Pass } else { Verdict::Fail }, "{guard:?}: {outcome}");
    }
}

#[test]
fn references_are_filled_in_and_escaped_and_survive_as_toml() {
    let sending = "<state><label>T</label><type>trigger</type><transition><to>End</to><message>
        <url>component.store.api</url><path>/$$patterndata.room$$</path><method>put</method><type>JSON</type>
        <body>{\"id\": \"$$S|content|a.id$$\", \"cost\": \"$5 | $$patterndata.room$$\"}</body></message></transition></state>";
    let imported =
        Definition::from_str(&pattern(&(observing("S", "start", "T", ("equal", "http.msg", "reply")) + sending)));
    let mut evaluator = Evaluator::new(&model(&imported.unwrap().to_toml().unwrap()));
    evaluator.observe(&with_body(r#"{"a": {"id": "x\"y"}}"#));
    let sent = evaluator.next_trigger().unwrap().event;
    assert_eq!(sent.summary(), "PUT /api/A%261");
    assert_eq!(sent.body, br#"{"id": "x\"y", "cost": "$5 | A&1"}"#);
    assert_eq!(sent.headers_named("content-type").next(), Some("application/json"));
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name_and_line() {
    let start = |to, guard| pattern(&observing("S", "start", to, guard));
    let sound = ("equal", "http.code", "200");
    assert_has(refusal(&start("Ende", sound)), "no state is called `Ende`");
    assert_has(refusal(&start("End", ("equal", "http.to", "component.shop.address"))), "line 5:");
    assert_has(refusal(&start("End", ("equal", "http.code", "$$S|counter|x$$"))), "$$S|counter|x$$");
    assert_has(refusal(&start("End", ("equal", "http.code", "%counter.S%"))), "%counter.STATE%");
    assert_has(refusal(&start("End", ("equal", "content[$.a[?(@.b in [1])]]", "1"))), "`in` is not an operator");
    assert_has(refusal(&start("End", sound).replace(">start<", ">dataloop<")), "`dataloop`");
    assert_has(refusal(&start("End", sound).replace(">S<", ">end<")), "already called");
    assert_has(refusal(&"<pattern>".repeat(30_000)), "nested more than");
}
