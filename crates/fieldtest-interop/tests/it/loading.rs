use std::str::FromStr;

use fieldtest_interop::definition::Definition;
use fieldtest_interop::{Event, Loader, Verdict};

use crate::{assert_has, model, refusal, replay};

const SOUND: &str = r#"start = "ask"
pass = ["done"]
variables = { id = 7 }
[components]
app = { calls = ["store"], listen = { store = "127.0.0.1:9000" } }
store = { url = "http://127.0.0.1:1/api" }
[[transitions]]
from = "ask"
to = "asked"
send = { to = "store", path = "/items/{{id}}", headers = { Accept = "application/json" } }
[[transitions]]
from = "asked"
to = "done"
within = "1s"
when = [
  'sender == "store"',
  'jsonpath "$.id" == {{id}}',
]
"#;

#[test]
fn each_mistake_is_refused_with_its_line() {
    for (right, wrong, message) in [
        ("within", "withn", "line 14:1: unknown field `withn`"),
        ("\"1s\"", "\"1\"", "line 14:10: `1` is not a duration"),
        ("== \"store\"", "== \"stor\"", "line 16:3: no component is called `stor`; the closest is `store`"),
        ("$.id", "$.id[", "line 17:3: `$.id[` is not a JSONPath"),
        ("== {{id}}", "== {{di}}", "no variable is called `di`"),
        ("to = \"asked\"", "to = \"askd\"", "line 9:6: the state `askd` is a dead end"),
        ("to = \"asked\"", "to = \"done\"", "the state `asked` cannot be reached"),
        ("to = \"asked\"", "to = \"ask\"", "would send for ever"),
        ("[\"done\"]", "[\"don\"]", "the closest is `done`"),
        ("path =", "pth =", "the closest is `path`"),
        ("[\"store\"]", "[\"app\"]", "`app` has no `url`"),
        ("http://127.0.0.1:1", "admin:hunter2@127.0.0.1:1", "line 6:17: `***@127.0.0.1:1/api` is not a URL"),
        ("start", "version = 2\nstart", "version 2"),
        ("within = \"1s\"", "after = \"1s\"", "exactly one of"),
    ] {
        assert_has(refusal(&SOUND.replacen(right, wrong, 1)), message);
    }
    let too_soon = SOUND.replace("variables = { id = 7 }", "") + "capture = { id = 'status' }";
    assert_has(refusal(&too_soon), "`id` is used before any transition has captured it");
}

#[test]
fn a_model_written_back_as_toml_is_the_same_model() {
    let definition = model(SOUND).definition().clone();
    assert_eq!(
        Definition { version: None, ..Definition::from_str(&definition.to_toml().unwrap()).unwrap() },
        definition
    );
}

#[test]
fn variables_and_urls_are_set_from_outside() {
    let moved = Loader::new().variable("id", "8").url("store", "https://127.0.0.1:2").parse(SOUND).unwrap();
    let link = &moved.architecture().links()[0];
    assert_eq!((link.callee.url.as_str(), link.listen.port()), ("https://127.0.0.1:2/api", 9000));
    replay(&moved, [Event::reply("store", "tester", 200).body(r#"{"id": 8}"#)]).assert_pass();
    assert_has(Loader::new().variable("idd", 1).parse(SOUND).unwrap_err(), "the closest is `id`");
    assert_has(Loader::new().url("stor", "http://127.0.0.1:2").parse(SOUND).unwrap_err(), "the closest is `store`");
}

#[test]
fn an_included_model_is_one_state_and_keeps_its_own_lines() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    };
    let outer = r#"
        start = "fetch"
        pass = "end"
        include = [{ file = "inner.toml", as = "fetch", then = "fetched" }]
        transitions = [{ from = "fetched", to = "end", when = 'method == "DELETE"' }]
    "#;
    let (_, path) = (write("inner.toml", SOUND), write("outer.toml", outer));
    let model = Loader::new().load(&path).unwrap();
    let reply = |body| Event::reply("store", "tester", 200).body(body);
    replay(&model, [reply(r#"{"id": 7}"#), Event::request("app", "store", "DELETE", "/")]).assert_pass();
    let failed = replay(&model, [reply("{}")]);
    assert_eq!((failed.verdict(), failed.state()), (Verdict::Fail, "fetch.asked"));
    assert_has(failed, "inner.toml:17:3");

    let elsewhere = tempfile::tempdir().unwrap();
    assert_has(Loader::new().confine(elsewhere.path()).load(&path).unwrap_err(), "it is outside");
    assert_has(Loader::new().load(write("inner.toml", outer)).unwrap_err(), "include itself");
}
