//! Input past each limit, and small input that would grow hugely, under a cap on memory.

use std::io::Write;
use std::process::Command;

use base64::Engine;
use serde_json::json;
use tempfile::TempDir;

const MIB: usize = 1 << 20;
const ENDS: &str = "start = 'a'\npass = 'b'\n";

/// Runs the program among these files, and checks its exit status and a part of what it says.
#[track_caller]
fn assert_ends(arguments: &str, files: &[(&str, &str)], status: i32, part: &str) {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    std::fs::File::create(folder.path().join("huge")).unwrap().set_len(1 << 31).unwrap();
    let mut command = Command::new("prlimit");
    command.args(["--data=1073741824", env!("CARGO_BIN_EXE_interop-check")]).args(arguments.split(' '));
    let output = command.current_dir(&folder).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.code() == Some(status) && said.contains(part), "{}: {said:.2000}", output.status);
}

#[track_caller]
fn assert_refused(model: &str, part: &str) {
    assert_ends("info m", &[("m", model)], 2, part);
}

fn awaiting(rule: &str) -> String {
    format!("{ENDS}transitions = [{{ from = 'a', to = 'b', when = {} }}]", json!(rule))
}

#[track_caller]
fn assert_body_fails(rule: &str, body: &str, part: &str) {
    let trace = json!({ "at": 0, "protocol": "http", "status": 200, "body": body }).to_string();
    assert_ends("replay m t", &[("m", &awaiting(rule)), ("t", &trace)], 1, part);
}

#[test]
#[ignore = "needs prlimit"]
fn models_past_a_limit_are_refused() {
    assert_ends("info huge", &[], 2, "over the limit");
    assert_refused("include = [{ file = 'm', as = 'a', then = 'b' }]", "include itself");
    let including = format!("include = [{}]", "{ file = 'part', as = 'a', then = 'b' },".repeat(60));
    assert_ends("info m", &[("m", &including), ("part", &format!("#{}", "x".repeat(MIB)))], 2, "over 16 MiB");
    let parties: String = (0..5000).map(|n| format!("components.c{n}.url = 'http://127.0.0.1:1'\n")).collect();
    assert_refused(&format!("{ENDS}{parties}"), "at most 500 components");
    assert_refused(&format!("a = {}", "[".repeat(100_000)), "recurs");
    assert_refused(&"<a>".repeat(100_000), "nested more than");
    assert_refused("<!DOCTYPE a [<!ENTITY e 'e'>]><pattern>&e;</pattern>", "entities are never");
    assert_refused(
        &awaiting(&format!("jsonpath \"$[?{}@.a{}]\" exists", "(".repeat(50), ")".repeat(50))),
        "nests more",
    );
    assert_refused(&awaiting("body matches /((a{1000}){1000}){1000}/"), "size limit");
    assert_refused(&awaiting(&format!("xpath \"{}\" exists", "/a".repeat(1001))), "over 2000 bytes");
    assert_refused(&awaiting(&format!("xpath \"/a{}{}\" exists", "[a".repeat(17), "]".repeat(17))), "16 brackets");
    let any_order = "{ when = 'status exists' },".repeat(65);
    let gathering = format!("{ENDS}transitions = [{{ from = 'a', to = 'b', any_order = [{any_order}] }}]");
    assert_refused(&gathering, "more than 64 messages");
    assert_refused(&format!("<pattern>{}</pattern>", "<a/>".repeat(2_000_000)), "more than 2000000 nodes");
}

#[test]
#[ignore = "needs prlimit"]
fn models_that_would_run_away_are_inconclusive() {
    let silence = json!({ "at": 900_000_000, "end": true }).to_string();
    let circling = format!(
        "{ENDS}transitions = [{{ from = 'a', to = 'a', after = '1ms' }}, {{ from = 'a', to = 'b', when = 'status exists' }}]"
    );
    assert_ends("replay m t", &[("m", &circling), ("t", &silence)], 3, "a million steps");
    let flooding = format!(
        "{ENDS}components.s.url = 'http://127.0.0.1:1'\ntransitions = [{{ from = 'a', to = 'b', exit = true }}, \
        {{ from = 'a', to = 'a', times = 1000000000, send = {{ to = 's', body = '{}' }} }}]",
        "x".repeat(100_000)
    );
    assert_ends("replay m t", &[("m", &flooding), ("t", &silence)], 3, "would wait to be sent");
}

#[test]
#[ignore = "needs prlimit"]
fn too_many_messages_with_no_key_rule_out_a_pass() {
    // They come while the conversations are in `c`, which allows them, so only the limit raises a doubt.
    let model = format!(
        "{ENDS}key = 'body'\nnever = [{{ in = 'd', when = 'topic == \"stop\"' }}]\ntransitions = [\
        {{ from = 'a', to = 'c', when = 'topic == \"go\"' }}, {{ from = 'c', to = 'd', after = '1s' }}, \
        {{ from = 'd', to = 'b', after = '1s' }}]"
    );
    let line =
        |topic: &str, body: &str| format!("{}\n", json!({ "at": 0, "protocol": "mqtt", "topic": topic, "body": body }));
    let starts: String = (0..5000).map(|key| line("go", &key.to_string())).collect();
    for (count, status, part) in [(4000, 0, "5000 passed"), (4002, 3, "too many messages with no key")] {
        let trace = format!("{starts}{}{}", line("stop", "").repeat(count), json!({ "at": 3, "end": true }));
        assert_ends("replay m t", &[("m", &model), ("t", &trace)], status, part);
    }
}

#[test]
#[ignore = "needs prlimit"]
fn bodies_that_would_grow_fail_a_rule() {
    assert_body_fails("body exists", &" ".repeat(4 * MIB + 1), "over the limit of 4 MiB");
    assert_body_fails("jsonpath \"$.a\" exists", &format!("[{}0]", "{},".repeat(MIB)), "got nothing");
    assert_body_fails("jsonpath \"$..a\" exists", &"[".repeat(MIB), "recursion limit");
    assert_body_fails("xpath \"/b\" exists", &format!("<a>{}</a>", "<a/>".repeat(300_000)), "more than 250000 nodes");
    let nested = format!("{}{}{}", "<a>".repeat(120), "x".repeat(3 * MIB), "</a>".repeat(120));
    assert_body_fails("xpath \"//a\" exists", &nested, "over 64 MiB of text");
    let long_paths = format!("{{\"{}\":[{}0]}}", "k".repeat(100_000), "0,".repeat(100_000));
    assert_body_fails("jsonpath \"$..a\" exists", &long_paths, "too many values under too long names");
}

#[test]
#[ignore = "needs prlimit"]
fn recordings_past_a_limit_are_refused() {
    let model = awaiting("status exists");
    assert_ends("replay m huge", &[("m", &model)], 2, "over the limit");
    let fields: String = (0..1000).map(|n| format!(",\"f{n}\":1")).collect();
    assert_ends(
        "replay m t",
        &[("m", &model), ("t", &format!(r#"{{"at":0,"protocol":"x"{fields}}}"#))],
        2,
        "at most 256",
    );

    let mut zipper = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipper.write_all(&vec![b' '; 4 * MIB]).unwrap();
    let text = base64::engine::general_purpose::STANDARD.encode(zipper.finish().unwrap());
    let entry = json!({
        "startedDateTime": "2024-01-01T00:00:00Z",
        "request": { "method": "GET", "url": "http://127.0.0.1:1/" },
        "response": {
            "status": 200,
            "headers": [{ "name": "Content-Encoding", "value": "gzip" }],
            "content": { "encoding": "base64", "text": text },
        },
    });
    let har = json!({ "log": { "entries": vec![entry; 400] } }).to_string();
    assert_ends("replay m t", &[("m", &model), ("t", &har)], 2, "grow by over 256 MiB");
}
