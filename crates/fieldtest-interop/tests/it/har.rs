use fieldtest_interop::{Trace, Verdict};
use serde_json::{Value, json};

use crate::rules::assert_rules;
use crate::{assert_has, model};

#[test]
fn a_har_file_is_ordered_by_time_and_named_by_the_model() {
    let entry = |started, time, path| {
        json!({
            "startedDateTime": started, "time": time,
            "request": { "method": "GET", "url": format!("https://api.example{path}"), "headers": [] },
            "response": { "status": 200, "content": { "text": "WzFd", "encoding": "base64" } },
        })
    };
    let entries = [entry("2024-01-01T01:00:00.100+01:00", 10, "/b"), entry("2024-01-01T00:00:00Z", 500, "/a")];
    let trace: Trace = json!({ "log": { "entries": entries } }).to_string().parse().unwrap();
    assert_eq!(Vec::from_iter(trace.events.iter().map(|event| event.at.as_millis())), [0, 100, 110, 500]);
    let outcome = model(
        r#"
        start = "a"
        pass = "c"
        components = { app = {}, api = { url = "https://api.example" } }
        transitions = [
            { from = "a", to = "b", when = ['sender == "app"', 'path == "/a"'] },
            { from = "b", to = "c", when = ['sender == "api"', 'jsonpath "$[0]" == 1', "duration == 500"] },
        ]
        "#,
    )
    .replay(trace);
    assert_has(outcome, "reached `c` at 0.500 s");
}

fn entry(method: &str, url: &str, response: Value) -> Value {
    let request = json!({ "method": method, "url": url });
    json!({ "startedDateTime": "2024-01-01T00:00:00.5", "time": 1, "request": request, "response": response })
}

fn har(entries: &[Value]) -> Trace {
    format!(r#"{{"_tool": 1, "log": {}}}"#, json!({ "entries": entries })).parse().unwrap()
}

#[test]
fn each_tools_habits_are_read() {
    let headers = json!([{ "name": "Set-Cookie", "value": "a=1\nb=2" }, { "name": "Age", "value": 7 }]);
    let response = json!({ "status": "200", "bodySize": 4.0, "headers": headers, "content": { "text": "WzEwXQ", "encoding": "base64" } });
    let trace = har(&[
        entry("GET", "chrome-extension://abcdef/page.js", json!({ "status": 200 })),
        entry("GET", "http://localhost:81/", response),
        entry("HEAD", "http://localhost:81/", json!({ "status": 200, "content": { "size": 99 } })),
    ]);
    assert_eq!(trace.events.len(), 4);
    assert_rules(&trace.events[2], "+ header \"Set-Cookie\" count == 2\n+ header \"Age\" == 7\n+ body == \"[10]\"");
    assert_rules(&trace.events[3], "+ size == 0");
    let named = "start='a'\npass='b'\ncomponents.api.url='http://127.0.0.1:81'\n\
        transitions=[{from='a', to='b', when='sender == \"api\"'}]";
    model(named).replay(trace).assert_pass();
}

#[test]
fn a_body_that_the_recording_lacks_proves_nothing() {
    let model = model(
        "start='a'\npass='b'\ntransitions=[{from='a', to='b', when=['status == 200', 'jsonpath \"$.a\" exists']}]",
    );
    for (content, verdict) in [
        (json!({ "size": 40 }), Verdict::Inconclusive),
        (json!({ "size": -1 }), Verdict::Inconclusive),
        (json!({ "size": 2_000_000, "text": "[".repeat(1 << 20) }), Verdict::Inconclusive),
        (json!({ "size": 0 }), Verdict::Fail),
    ] {
        let outcome =
            model.replay(har(&[entry("GET", "http://a.example", json!({ "status": 200, "content": content }))]));
        assert_eq!((outcome.verdict(), outcome.culprit().is_some()), (verdict, verdict == Verdict::Fail), "{outcome}");
        assert_eq!(model.replay(outcome.trace().to_jsonl().parse().unwrap()).verdict(), verdict);
    }
}

#[test]
fn a_server_is_not_blamed_for_what_the_browser_kept_back() {
    let model = model(
        "start='a'\npass='c'\ncomponents={app={}, api={url='http://a.example'}}\n\
        transitions=[{from='a', to='b', when='method == \"GET\"'}, {from='b', to='c', when='status == 200', within='1s'}]",
    );
    let mut later = entry("PUT", "http://b.example", json!({ "status": 204 }));
    later["startedDateTime"] = "2024-01-01T00:01:00".into();
    for (response, queued, culprit) in [
        (json!({ "status": 0, "_error": "net::ERR_BLOCKED_BY_CLIENT" }), -1, None),
        (json!({ "status": 0, "_error": "net::ERR_EMPTY_RESPONSE" }), -1, Some("api")),
        (json!({ "status": 0, "_error": "net::ERR_INTERNET_DISCONNECTED" }), -1, None),
        (json!({ "status": -1, "_failureText": "net::ERR_CONNECTION_REFUSED" }), -1, Some("api")),
        (json!({ "status": 0 }), -1, None),
        (json!({ "status": 200, "_fetchedViaServiceWorker": true }), -1, None),
        (json!({ "status": 200 }), 1400, None),
        (json!({ "status": 200 }), 100, Some("api")),
    ] {
        let mut asked = entry("GET", "http://a.example", response);
        (asked["time"], asked["timings"]) = (1500.into(), json!({ "blocked": queued }));
        let outcome = model.replay(har(&[asked, later.clone()]));
        assert_eq!((outcome.verdict(), outcome.culprit()), (Verdict::Fail, culprit), "{outcome}");
        assert_eq!(model.replay(outcome.trace().to_jsonl().parse().unwrap()).culprit(), culprit);
    }
}
