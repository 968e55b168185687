use fieldtest_interop::{Event, Trace, Verdict};

use crate::{assert_has, model, replay, with_body};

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
fn a_credential_is_found_in_each_way_that_it_is_written() {
    for body in [
        r#"{"wifi_pass": "hunter2"}"#,
        r#"{"wifiPass": "hunter2"}"#,
        r#"{"X-Auth-Token": ["hunter2"]}"#,
        r#"{"password": {"type": "Text", "value": "hunter2"}}"#,
        r#"[{"name": "password", "type": "string", "value": "hunter2"}]"#,
        r#"{"echo": "{\"api_key\": \"hunter2\"}"}"#,
        r#"{"error": "Bearer hunter2hunter2hunter2 has expired"}"#,
        r#"{"id": "eyJhbGciOiJub25lIn0.hunter2hunter2.c2ln"}"#,
        "{'nwkSKey': 'hunter2'}",
        "user: ann\n  password: hunter2\n",
        "<wsse:Password Type='text'>hunter2</wsse:Password>",
        "Content-Disposition: form-data; name=\"password\"\r\n\r\nhunter2\r\n",
        "Content-Disposition: form-data; name=\"password\"\r\nContent-Type: text/plain\r\n\r\nhunter2\r\n--X--",
        "--X\nContent-Disposition: form-data; name=user[password]\n\nhunter2\n--X--",
        "user%5Bname%5D=ann&user%5Bpass%5D=hunter2",
        "user[password]=it's-hunter2&next=1",
        "state=%7B%22api_key%22%3A%22a%20hunter2%22%7D",
        "next=%2Flogin%3Ftoken%3Dhunter2",
        r#"{"password": {"type": "Text", "metadata": {}, "value": "hunter2"}}"#,
        r#"{"attributes": [{"value": "hunter2", "type": "string", "name": "password"}]}"#,
        r#"{"credentials": {"user": "ann", "key": "hunter2"}}"#,
        r#"{"token": ["first", "hunter2"]}"#,
        r#"{"url": "mqtt:\/\/ann:hunter2@broker"}"#,
        "mqtt://ann:p@hunter2@broker",
        "<a><name>password</name><type>string</type><contextValue>hunter2</contextValue></a>",
        r#"<add key="ApiKey" type="text" value="hunter2"/>"#,
        "<password>a]hunter2</password>",
        "<password><![CDATA[a<]hunter2]]></password>",
        "{\"a\": 1}\n{\"credentials\": {\"id\": \"hunter2\"}}\n",
        r#"{"password": "a/hunter2", "echo": "a\/hunter2"}"#,
        r#"{"api_keys": ["hunter2"]}"#,
        r#"{"secrets": {"database": "hunter2"}}"#,
        r#"{"auth": {"seed": "0hunter2hunter2"}}"#,
        "<credentials><user>ann</user><key>hunter2</key></credentials>",
        "password[new]=hunter2",
        r"password=\a\thunter2",
        "<a><password>hunter2",
        "HostName=hub;SharedAccessKey=hunter2",
        "mqtt://ann:hunter2@broker/?key=hunter2",
        "-----BEGIN EC PRIVATE KEY-----\nhunter2hunter2hunter2\n-----END EC PRIVATE KEY-----",
    ] {
        let saved = Trace::new([with_body(body)]).to_jsonl();
        assert!(!saved.contains("hunter2"), "{saved}");
    }
    let plain = Trace::new([with_body(r#"{"bypass": "on", "key": "room-1", "author": "ann", "signal": -70}"#)]);
    assert_eq!(plain.masked(), plain);
}

#[test]
fn a_session_cookie_is_masked_where_it_is_echoed_and_a_setting_is_not() {
    for (name, value) in [("Cookie", "theme=dark; room=kitchen; sid=hunter2"), ("X-Auth-Token", "hunter2; v=1")] {
        let saved = Trace::new([with_body("").header(name, value), with_body("no hunter2 in the kitchen")]).to_jsonl();
        assert!(!saved.contains("hunter2") && saved.contains("in the kitchen"), "{saved}");
    }
}

#[test]
fn masking_leaves_json_whole_and_ordinary_data_in_it() {
    for body in [
        r#"{"usage": "send Bearer <token> with each call", "celsius": 21}"#,
        r#"{"page": "<a href=\"/r?token=hunter2\">", "celsius": 21}"#,
        r#"{"passcode": 123456, "again": 123456, "q": "%20123456", "time": 1712345678, "celsius": 21}"#,
        r#"{"auth": {"status": "celsius", "port": 80, "id": "hunter2"}, "celsius": 21}"#,
        r#"{"max_tokens": 21, "link": "http://a.example?mail=ann@celsius", "celsius": 21}"#,
    ] {
        let masked = Trace::new([with_body(body)]).masked();
        let (text, parsed) =
            (String::from_utf8_lossy(&masked.events[0].body), serde_json::from_slice(&masked.events[0].body));
        assert!(parsed.is_ok_and(|json: serde_json::Value| json["celsius"] == 21), "{text}");
        assert!(
            !text.contains("hunter2")
                && !text.contains(" 123456")
                && !text.contains("%20123456")
                && !text.contains("http://*"),
            "{text}"
        );
        assert_eq!(masked.masked(), masked);
    }
}

#[test]
fn a_secret_is_masked_however_it_is_escaped() {
    let model = model(
        "start='a'\npass='b'\nsecrets=['pin']\nvariables.pin='s3 \"&\" cret'\ntransitions=[{from='a', to='b', when='status == 201'}]",
    );
    let asked = Event::request("app", "api", "POST", "/s3%20%22%26%22%20cret?p=s3+%22%26%22+cret");
    let basic = with_body("wrong: hunter2").header("Authorization", "Basic YW5uOmh1bnRlcjI=");
    let events = [asked.body(r#"["s3 \"&\" cret", "<p>s3 &quot;&amp;&quot; cret</p>"]"#), basic];
    let saved = replay(&model, events).trace().to_jsonl();
    assert!(!saved.contains("cret") && !saved.contains("hunter2"), "{saved}");
}

#[test]
fn what_another_conversation_names_is_masked_in_a_failures_extract_and_page() {
    let model = model(
        "start='a'\npass='b'\nkey='header \"Id\"'\ntransitions=[{from='a', to='b', when=['status == 200', 'size < 5']}]",
    );
    let login = with_body("").header("Id", "1").header("X-Token", "t0ken-abc");
    let outcome = replay(&model, [login, with_body("session t0ken-abc is stale").header("Id", "2")]);
    for shown in [outcome.extract(&outcome.diagnoses()[0]).to_jsonl(), fieldtest_report::html(&outcome.report())] {
        assert_has(shown, "session ***1 is stale");
    }
}

#[test]
fn a_recording_fails_nobody_for_what_masking_did_to_a_body() {
    let recorded = Trace::new([with_body(r#"{"pwd": 123456, "time": [123456]}"#)]).to_jsonl();
    for rule in ["size == 33", r#"jsonpath "$.time[0]" > 0"#] {
        let model = model(&format!("start='a'\npass='b'\ntransitions=[{{from='a', to='b', when='{rule}'}}]"));
        assert_eq!(model.replay(recorded.parse().unwrap()).verdict(), Verdict::Inconclusive);
    }
}

#[test]
fn a_long_token_that_repeats_itself_is_masked() {
    let token = "a".repeat(50_000);
    let masked = Trace::new([with_body(token.repeat(2)).header("X-Token", token)]).masked();
    assert!(masked.events[0].body.starts_with(b"***") && masked.events[0].body.len() < 20);
}

#[test]
fn a_stand_in_does_not_meet_a_negated_rule() {
    let [login, ..] = session("admin123", "");
    let recorded = Trace::new([login.clone()]).to_jsonl();
    for (rule, live) in [(r#"!= "admin123""#, Verdict::Fail), (r#"not startsWith "x""#, Verdict::Pass)] {
        let model = model(&format!(
            "start='a'\npass='b'\ntransitions=[{{from='a', to='b', when='jsonpath \"$.password\" {rule}'}}]"
        ));
        let outcome = replay(&model, [login.clone()]);
        assert_eq!((outcome.verdict(), model.replay(outcome.trace()).verdict()), (live, live));
        assert_eq!(model.replay(recorded.parse().unwrap()).verdict(), Verdict::Inconclusive);
    }
}

#[test]
fn a_credential_is_known_in_every_spelling_whichever_came_first() {
    for (named, echoed) in [
        (with_body("password=Secr3t%21pw+x"), "Secr3t!pw x"),
        (with_body(r#"{"token": "ab\/cd\/ef"}"#), "ab/cd/ef"),
        (with_body("<password>ab&amp;cd&amp;ef</password>"), r"ab\u0026cd\u0026ef"),
        (with_body(r#"{"password": "gehäim-1"}"#), r"geh\u00e4im-1"),
        (with_body("").header("Authorization", r#"Token token="abc123xyz""#), "abc123xyz"),
        (with_body(r#"[["Authorization", "Basic YW5uOnB3"]]"#), "Basic YW5uOnB3"),
        (with_body(r#"{"passwords": ["mysecret", "hunter22"]}"#), "mysecret"),
        (Event::request("app", "api", "GET", "/?q={%22password%22:%22hunter22%22}"), "hunter22"),
        (with_body(r#"{"secrets": {"db": {"value": "opensesame"}}}"#), "opensesame"),
    ] {
        let saved: Trace = Trace::new([named, with_body(format!("said {echoed}."))]).to_jsonl().parse().unwrap();
        assert_has(String::from_utf8_lossy(&saved.events[1].body), "said ***");
    }
}

#[test]
fn masking_leaves_names_settings_and_the_syntax_of_json() {
    let asked = Event::request("app", "api", "GET", "/?key=temperature").header("Cookie", "view=device");
    let body = r#"{"device": "device", "temperature_max": "enabled", "auth": "enabled", "passcode": 123456, "tried": [123456, 3], "note": "[123456, 3]"}"#;
    let saved: Trace = Trace::new([asked, with_body(body)]).to_jsonl().parse().unwrap();
    let masked: serde_json::Value = serde_json::from_slice(&saved.events[1].body).unwrap();
    assert_eq!((&masked["device"], &masked["temperature_max"]), (&"device".into(), &"enabled".into()));
    assert_eq!(masked["tried"][0], masked["passcode"]);
    assert!(!masked.to_string().contains("123456"), "{masked}");
}

#[test]
fn a_word_is_masked_in_text_that_only_looks_like_a_name() {
    let said = with_body(r#"bad password "swordfish": denied, as is <swordfish>"#);
    assert!(!Trace::new([with_body(r#"{"password": "swordfish"}"#), said]).to_jsonl().contains("swordfish"));
}
