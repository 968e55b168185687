//! `decode`, `collect`, `export` and `--config`.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use fieldtest_mqtt::{Broker, Connection, Message, Mosquitto, Options};
use serde_json::{Value, json};

use crate::support::{Desk, ERROR, PASS, corpus};

const PUMP: &str = r#"
builtin = []
store.url = "sqlite://fleet.db"
labels.bad = [1]
schema.metrics.flow = { unit = "l/min", missing = [-1] }

[[dialects]]
name = "pump"
messages = [{ topics = "pumps/+", device = "id", metrics.flow = { path = "q", scale = 0.1 } }]
"#;

fn decode(desk: &Desk, arguments: &str, topic: &str, payload: &str) -> (i32, Value) {
    let mut command = desk.command(&format!("decode --json {arguments}"));
    let mut child = command
        .args(["--topic", topic])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(payload.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

/// A running `collect`, which is killed when dropped.
struct Collecting(Child);

impl Collecting {
    fn start(desk: &Desk, arguments: &str) -> Self {
        Self(desk.command(&format!("collect --json {arguments}")).stdout(Stdio::piped()).spawn().unwrap())
    }

    fn interrupt(mut self) -> Value {
        assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", self.0.id())]).status().unwrap().success());
        let counts = serde_json::from_reader(self.0.stdout.take().unwrap()).unwrap();
        assert!(self.0.wait().unwrap().success());
        counts
    }
}

impl Drop for Collecting {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Waits until `export` with these arguments gives so many rows, sending `nudge` meanwhile.
async fn until_rows(desk: &Desk, arguments: &str, rows: u64, nudge: Option<(&Connection, &str)>) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while desk.run(&format!("export --store sqlite://fleet.db --out out.csv {arguments}")).1["rows"].as_u64()
        < Some(rows)
    {
        assert!(Instant::now() < deadline, "the store never had {rows} rows");
        if let Some((device, topic)) = nudge {
            device.publish(topic, "are you there?").await.unwrap();
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

#[test]
fn a_config_adds_a_dialect_and_a_misspelt_key_names_its_line() {
    let desk = Desk::new();
    desk.write("c.toml", PUMP).write("typo.toml", &PUMP.replace("scale", "scael"));
    let (status, json) = decode(&desk, "--config c.toml", "pumps/1", r#"{"id":"p","q":364}"#);
    assert_eq!(
        (status, &json["metrics"], &json["units"]),
        (PASS, &json!({ "flow": 36.4 }), &json!({ "flow": "l/min" }))
    );
    assert_eq!(decode(&desk, "--config c.toml", "tele/p/STATE", r#"{"Heap":1}"#).1["ignored"], true);
    desk.expect_saying("export --config typo.toml", ERROR, "typo.toml:9:");
    desk.expect_saying("export --config c.toml", ERROR, "sqlite://fleet.db");
    desk.write("c.toml", "broker = { user = 'ann', password_env = 'FLEET_GATE_UNSET' }");
    desk.expect_saying(
        "collect --config c.toml --broker 127.0.0.1:0 --store sqlite://x",
        ERROR,
        "FLEET_GATE_UNSET is not set",
    );
}

#[cfg(unix)]
#[tokio::test]
async fn what_is_collected_is_exported_and_trained_on() {
    let (broker, desk) = (Broker::start().unwrap(), Desk::new());
    let device = Connection::open(&broker.options()).await.unwrap();
    let arguments = format!("--config c.toml --broker {}", broker.url());
    let collecting = Collecting::start(desk.write("c.toml", PUMP), &arguments);
    until_rows(&desk, "--rejected", 1, Some((&device, "pumps/1"))).await;
    for n in 0..200 {
        device
            .publish("pumps/1", json!({ "id": (["=1+1", "b"][n % 2]), "q": n % 2 * 500 + n % 7 }).to_string())
            .await
            .unwrap();
    }
    until_rows(&desk, "", 200, None).await;
    assert_eq!(collecting.interrupt()["stored"], 200);

    assert!(desk.read("out.csv").starts_with("device,firmware,time,flow\n'=1+1,,20"));
    assert_eq!(desk.expect("export --config c.toml --device b --since 2020-01-01", PASS)["rows"], 100);
    for output in ["--out", "--html", "--junit"] {
        desk.expect_saying(&format!("export --config c.toml {output} fleet.db"), ERROR, "the store's own file");
    }
    let train = |from| desk.expect(&format!("train {from} --config c.toml --k 2 --forget-labels --out m.json"), PASS);
    let trained = train("sqlite://fleet.db");
    assert_eq!(
        (&trained["clusters"], &trained["clusters"][1]["label"]),
        (&train("out.csv")["clusters"], &json!("bad"))
    );
    desk.expect(&format!("collect --forget {arguments}"), PASS);
}

async fn publish(broker: Options, numbers: std::ops::Range<usize>) {
    let device = Connection::open(&broker.timeout(Duration::from_secs(120))).await.unwrap();
    for n in numbers {
        device
            .enqueue(Message::new("1/status", format!(r#"{{"chipid":"d{}","freeheap":"{n}"}}"#, n % 100)))
            .await
            .unwrap();
    }
    device.disconnect().await.unwrap();
}

#[tokio::test]
#[ignore = "needs mosquitto"]
async fn a_collector_that_is_killed_again_and_again_stores_each_reading_once() {
    let (broker, desk) = (Mosquitto::start().unwrap(), Desk::new());
    let arguments = format!("--broker {} --store sqlite://fleet.db", broker.url());
    let mut collecting = Collecting::start(&desk, &arguments);
    let device = Connection::open(&broker.options()).await.unwrap();
    until_rows(&desk, "--rejected", 1, Some((&device, "1/status"))).await;
    let large = Connection::open(&broker.options().max_packet(30_000_000)).await.unwrap();
    large.publish("1/status", vec![b'['; 20_000_000]).await.unwrap();
    for fifth in 0..5 {
        publish(broker.options(), fifth * 20_000..(fifth + 1) * 20_000).await;
        until_rows(&desk, "--device d0", fifth as u64 * 200 + 1, None).await;
        drop(collecting);
        collecting = Collecting::start(&desk, &arguments);
    }
    until_rows(&desk, "--device d99", 1000, None).await;
    until_rows(&desk, "", 100_000, None).await;
    let csv = desk.read("out.csv");
    assert!(csv.lines().skip(1).map(|row| row.rsplit(',').next().unwrap().parse::<usize>().unwrap()).eq(0..100_000));
    assert!(
        desk.expect("export --store sqlite://fleet.db --rejected", PASS)["csv"]
            .as_str()
            .unwrap()
            .contains("over a limit")
    );
}

#[test]
#[ignore = "needs the corpus"]
fn every_payload_of_the_corpus_decodes_as_expected() {
    let desk = Desk::new();
    for case in corpus("payloads.jsonl").lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let (status, got) = decode(&desk, "", case["topic"].as_str().unwrap(), case["payload"].as_str().unwrap());
        let (expected, context) = (&case["expect"], format!("{}: {got}", case["id"]));
        if let Some(kind) = expected["error"].as_str() {
            let message = got["error"].as_str().unwrap_or_default();
            assert!(status == ERROR && message.contains(&kind.replace('_', " ")), "{context}");
            assert!(message.contains(expected["field"].as_str().unwrap_or_default()), "{context}");
            continue;
        }
        assert_eq!(status, PASS, "{context}");
        for key in ["device", "firmware", "online", "ignored"] {
            assert_eq!(got[key], expected[key], "{context}");
        }
        for (name, metric) in expected["metrics"].as_object().into_iter().flatten() {
            let error = got["metrics"][name].as_f64().unwrap_or(f64::NAN) - metric["value"].as_f64().unwrap();
            assert!(error.abs() < 1e-9 && got["units"][name] == metric["unit"], "{name} of {context}");
        }
        for (name, why) in expected["missing"].as_object().into_iter().flatten() {
            assert_eq!((&got["metrics"][name], &got["missing"][name]), (&Value::Null, why), "{context}");
        }
    }
}
