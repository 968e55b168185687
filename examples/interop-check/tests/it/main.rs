//! The program, as a user runs it.

mod limits;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use fieldtest_sim::services::{Fault, Services};
use serde_json::{Value, json};

fn start(arguments: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_interop-check"));
    command.current_dir(env!("CARGO_MANIFEST_DIR")).args(arguments).arg("--json");
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn finish(child: Child) -> (i32, Value) {
    let output = child.wait_with_output().unwrap();
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

fn check(arguments: &[&str]) -> (i32, Value) {
    finish(start(arguments))
}

fn url_of(services: &Services, name: &str) -> String {
    services.urls().find(|(own, _)| *own == name).unwrap().1
}

/// Waits until the program is ready, and sends one request through its first proxy.
fn call_through(child: &mut Child, request: &str) -> String {
    let lines = BufReader::new(child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    let proxies = Vec::from_iter(lines.take_while(|line| line != "ready"));
    let mut stream = TcpStream::connect(proxies[0].split('/').nth(2).unwrap()).unwrap();
    let mut reply = String::new();
    stream.write_all(request.as_bytes()).and_then(|()| stream.read_to_string(&mut reply)).unwrap();
    reply
}

#[test]
fn the_demonstration_pins_every_seeded_fault_on_its_service() {
    let (status, report) = check(&[]);
    assert_eq!(status, 0, "{report:#}");
    let played =
        |fault: &Fault| report["findings"].as_array().unwrap().iter().any(|finding| finding["check"] == fault.name());
    assert!(Fault::ALL.iter().all(played));
}

#[test]
fn a_saved_run_and_a_failures_extract_replay_to_the_same_blame() {
    let folder = tempfile::tempdir().unwrap();
    let [saved, extract, page] =
        ["run.jsonl", "extract.jsonl", "run.html"].map(|name| folder.path().join(name).display().to_string());
    let faulty = ["run", "models/case-one.toml", "--simulate", "--fault", "cep-fahrenheit"];
    let (status, live) = check(&[&faulty[..], &["--save", &saved, "--extract", &extract, "--html", &page]].concat());
    assert_eq!((status, &live["state"], &live["culprit"]), (1, &json!("notified"), &json!("cep")));
    for trace in [&saved, &extract] {
        let (status, again) = check(&["replay", "models/case-one.toml", trace]);
        assert_eq!((status, &again["findings"]), (1, &live["findings"]));
    }
    let [saved, extract, page] = [saved, extract, page].map(|path| std::fs::read_to_string(path).unwrap());
    assert!(saved.contains("/health") && !extract.contains("/health") && page.contains("<svg"));
    assert!(!format!("{saved}{extract}{page}").contains("-token-"));
}

#[test]
fn info_counts_and_a_missing_file_is_an_error() {
    let counts = json!({ "components": 1, "interfaces": 1, "states": 13, "transitions": 12 });
    assert_eq!(check(&["info", "models/cdmi.toml"]), (0, counts));
    assert_eq!(check(&["info", "absent.toml"]).0, 2);
}

#[test]
#[cfg(unix)]
fn recording_needs_only_the_components_and_ends_on_a_signal() {
    let (services, folder) = (Services::start(None).unwrap(), tempfile::tempdir().unwrap());
    let [model, trace] = ["parties.toml", "trace.jsonl"].map(|name| folder.path().join(name).display().to_string());
    std::fs::write(&model, format!("[components]\napp = {{}}\nstore.url = '{}'", url_of(&services, "store"))).unwrap();
    let mut recorder = start(&["record", &model, "--out", &trace, "--timeout", "60s"]);
    call_through(&mut recorder, "GET /health HTTP/1.0\r\nAuthorization: Bearer hunter2\r\n\r\n");
    Command::new("sh").args(["-c", &format!("kill -INT {}", recorder.id())]).status().unwrap();
    assert_eq!(finish(recorder), (0, json!({ "messages": 2 })));
    let saved = std::fs::read_to_string(trace).unwrap();
    assert!(saved.contains(r#""status":204"#) && !saved.contains("hunter2"));
}

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_models_run_against_the_simulated_broker() {
    let models = PathBuf::from(std::env::var_os("FIELDTEST_CORPUS").unwrap()).join("interop/models");
    let services = Services::start(None).unwrap();
    let url = format!("pubsubGE={}", url_of(&services, "broker"));
    let run = |name: &str| start(&["run", models.join(name).to_str().unwrap(), "--url", &url]);

    let (status, report) = finish(run("NGSI10JSON.xml"));
    assert_eq!((status, &report["state"]), (0, &json!("A99")), "{report:#}");

    let json = r#"{"entities": [{"type": "Room", "id": "Room1"}]}"#;
    let xml =
        "<queryContextRequest><attributeList><attribute>temperature</attribute></attributeList></queryContextRequest>";
    for (format, body, token, status, state) in [
        ("json", json, "X-Auth-Token", 0, "A3"),
        ("xml", xml, "X-Auth-Token", 0, "A3"),
        ("json", json, "X-Other", 1, "A1"),
    ] {
        let mut observer = run("PublishSubscribe.xml");
        let head = format!(
            "Content-Type: application/{format}\r\nAccept: application/{format}\r\nContent-Length: {}",
            body.len()
        );
        let reply = call_through(
            &mut observer,
            &format!("POST /NGSI10/queryContext HTTP/1.0\r\n{token}: t\r\n{head}\r\n\r\n{body}"),
        );
        assert!(reply.contains(if status == 0 { " 200 " } else { " 401 " }), "{reply}");
        let (own, report) = finish(observer);
        assert_eq!((own, &report["state"]), (status, &json!(state)), "{report:#}");
    }
}
