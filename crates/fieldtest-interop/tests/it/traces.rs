use fieldtest_interop::{Event, Trace, Verdict};
use proptest::prelude::*;

use crate::{assert_has, model, ms, replay};

const LOGIN: &str = r#"
    start = "out"
    pass = "done"
    secrets = ["device"]
    variables = { device = "dev-key-77" }
    [[transitions]]
    from = "out"
    to = "asked"
    when = ['path == "/login/{{device}}"', 'jsonpath "$.password" == "hunter2"', 'jsonpath "$.user" == "ann"']
    [[transitions]]
    from = "asked"
    to = "in"
    when = "status == 200"
    capture = { ticket = 'jsonpath "$.access_token"' }
    [[transitions]]
    from = "in"
    to = "done"
    within = "1s"
    when = ['method == "GET"', 'header "Authorization" == "Bearer {{ticket}}"']
"#;

fn session(password: &str, bearer: &str) -> [Event; 3] {
    [
        Event::request("app", "api", "POST", "/login/dev-key-77")
            .body(format!(r#"{{"user":"ann","password":"{password}"}}"#)),
        Event::reply("api", "app", 200)
            .header("Set-Cookie", "sid=c00kie-value; Path=/")
            .body(r#"{"access_token":"t0ken-abc"}"#),
        Event::request("app", "api", "GET", "/me?api_key=k3y&page=1")
            .header("Authorization", format!("Bearer {bearer}"))
            .body("<a><Password>pa55</Password><echo>t0ken-abc</echo></a>"),
    ]
}

#[test]
fn credentials_reach_no_trace_or_report_and_the_verdict_survives() {
    let login = model(LOGIN);
    for (password, bearer, verdict) in [
        ("hunter2", "t0ken-abc", Verdict::Pass),
        ("hunter3", "t0ken-abc", Verdict::Fail),
        ("hunter2", "t0ken-xyz", Verdict::Fail),
    ] {
        let outcome = replay(&login, session(password, bearer));
        let (saved, report) = (outcome.trace().to_jsonl(), outcome.report());
        let diagnoses = serde_json::to_string(outcome.diagnoses()).unwrap();
        let shown = format!("{saved}{report}{}{diagnoses}{outcome:?}{login:?}", fieldtest_report::html(&report));
        for secret in ["hunter", "t0ken", "c00kie", "k3y", "pa55", "dev-key"] {
            assert!(!shown.contains(secret), "{secret} is in {:?}", shown.lines().find(|line| line.contains(secret)));
        }
        let again = login.replay(saved.parse().unwrap());
        assert_eq!((outcome.verdict(), again.verdict(), again.state()), (verdict, verdict, outcome.state()));
        assert_eq!(login.replay(saved.replace("ann", "bob").parse().unwrap()).verdict(), Verdict::Fail);
    }
}

#[test]
fn a_recording_cannot_prove_a_rule_on_what_it_masked() {
    let model =
        model("start='a'\npass='b'\ntransitions=[{from='a', to='b', when='jsonpath \"$.password\" == \"hunter2\"'}]");
    let recorded = Trace::new(session("hunter2", "")).to_jsonl();
    assert_eq!(model.replay(recorded.parse().unwrap()).verdict(), Verdict::Inconclusive);
}

#[test]
fn markup_in_a_message_stays_text() {
    let markup = "<script>alert(1)</script>";
    let event = Event::request(markup, "api", "POST", &format!("/login/dev-key-77?{markup}"))
        .header(markup, markup)
        .body(markup);
    let page = fieldtest_report::html(&replay(&model(LOGIN), [event]).report());
    assert!(page.contains("&lt;script&gt;") && page.contains("Path through the model") && !page.contains(markup));
}

#[test]
fn a_trace_as_people_type_it_is_read_or_refused_with_its_line() {
    let typed = "\u{feff}\r\n{\"at\":1700000000.5,\"protocol\":\"HTTP\",\"status\":200,\"headers\":{\"A\":\"b\"},\"body\":{\"v\":1}}\r\n\r\n\
        {\"at\":1700000002,\"end\":true}";
    let expected = Event::reply("unknown", "unknown", 200).header("A", "b").body(r#"{"v":1}"#);
    assert_eq!(typed.parse::<Trace>().unwrap(), Trace::new([expected]).until(ms(1500)));
    let line = r#"{"at":1,"protocol":"http"}"#;
    for (second, message) in [
        (r#"{"at":2,"protocol":"http","staus":200}"#, "the closest is `status`"),
        (r#"{"at":0,"protocol":"http"}"#, "the time goes back"),
        (r#"{"at":-1,"protocol":"http"}"#, "out of range"),
        (r#"{"protocol":"http"}"#, "needs `at`"),
        (r#"{"version":2}"#, "version 2"),
        (r#"{"at":2,"protocol":"ht"#, "EOF"),
    ] {
        let error = format!("{line}\n{second}").parse::<Trace>().unwrap_err().to_string();
        assert!(error.starts_with("line 2") && error.contains(message), "{error}");
    }
}

#[test]
fn a_har_file_is_ordered_by_time_and_named_by_the_model() {
    let entry = |started, time, path| {
        serde_json::json!({
            "startedDateTime": started, "time": time,
            "request": { "method": "GET", "url": format!("https://api.example{path}"), "headers": [] },
            "response": { "status": 200, "content": { "text": "WzFd", "encoding": "base64" } },
        })
    };
    let entries = [entry("2024-01-01T01:00:00.100+01:00", 10, "/b"), entry("2024-01-01T00:00:00Z", 500, "/a")];
    let trace: Trace = serde_json::json!({ "log": { "entries": entries } }).to_string().parse().unwrap();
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

proptest! {
    #![proptest_config(crate::evaluator::seeded())]

    #[test]
    fn a_saved_trace_reads_back_the_same(micros in 0..1_u64 << 40, body in any::<Vec<u8>>(), value in "[^=:]*") {
        let at = std::time::Duration::from_micros(micros);
        let trace = Trace::new([Event::publish("a", "b", &value).at(at).with("own", 1).header("A", value.as_str()).body(body)]);
        prop_assert_eq!(trace.to_jsonl().parse::<Trace>().unwrap(), trace);
    }
}
