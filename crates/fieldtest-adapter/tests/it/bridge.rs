use std::time::Duration;

use fieldtest_adapter::bridge::{Bridge, DEFAULT_TOPIC, Options, Remote};
use fieldtest_adapter::{Assert, Case, Device, Step, Suite};
use fieldtest_mqtt::{Broker, Connection, Message, Mosquitto, QoS};
use fieldtest_sim::actuator::{Actuator, Server};
use serde_json::{Value as Json, json};

use crate::{PATIENCE, assert_error, open};

const SIGNALS: &str = r#"
timeout = "10s"
[signals]
target = { holding = 0, type = "u16", scale = 0.1, range = [0, 90], writable = true }
position = { input = 0, type = "u16", scale = 0.1 }
enabled = { coil = 0, writable = true }
total = { holding = 100, type = "u64", writable = true }
absent = { input = 9, type = "u16" }
[methods]
stop = { coil = 1, value = true }
"#;

pub(crate) async fn serve(options: &Options) -> (Actuator, Server) {
    let actuator = Actuator::sound();
    let server = actuator.serve_modbus().unwrap();
    let (device, bridge) = (open(server.url(), SIGNALS), Bridge::connect(options, DEFAULT_TOPIC).await.unwrap());
    tokio::spawn(async move { bridge.serve(&*device).await });
    (actuator, server)
}

pub(crate) struct Tool(Connection);

impl Tool {
    pub(crate) async fn connect(options: &Options) -> Self {
        let connection = Connection::open(options).await.unwrap();
        connection.subscribe("fieldtest/adapter/reply", QoS::AtLeastOnce).await.unwrap();
        Self(connection)
    }

    pub(crate) async fn send(&self, request: &Json, is_retained: bool) {
        let message = Message::new("fieldtest/adapter/request", request.to_string());
        self.0.send(if is_retained { message.retained() } else { message }).await.unwrap();
    }

    pub(crate) async fn reply(&mut self) -> Json {
        serde_json::from_slice(&self.0.recv(PATIENCE).await.unwrap().unwrap().payload).unwrap()
    }

    pub(crate) async fn ask(&mut self, request: Json) -> Json {
        self.send(&request, false).await;
        self.reply().await
    }
}

#[tokio::test]
async fn a_remote_device_behaves_like_the_one_behind_the_bridge() {
    let broker = Broker::start().unwrap();
    let (actuator, _server) = serve(&broker.options()).await;
    let remote = open(&broker.url(), "");
    let case = Case::new("moves").step(Step::write("enabled", true)).step(Step::write("target", 9.5));
    let case = case.step(Assert::that("position").equals(9.5).within(PATIENCE)).step(Step::call("stop", []));
    Suite::new("s").case(case.clone()).run(&*remote).await.unwrap().assert_pass();
    assert_error(
        Suite::new("s").case(case.step(Step::write("target", 91))).run(&*remote).await,
        "Refused",
        "out of its range",
    );
    assert_eq!(actuator.writes(), 3);

    remote.write("total", (u64::MAX - 2).into()).await.unwrap();
    let [total, absent] = remote.read_many(&["total", "absent"]).await.try_into().unwrap();
    assert_eq!(total, Ok((u64::MAX - 2).into()));
    assert_error(absent, "Device", "exception 2");
    assert_eq!(remote.read_many(&["total"; 1001]).await.into_iter().flatten().count(), 1001);
}

#[tokio::test]
async fn a_request_is_read_as_it_was_written() {
    let broker = Broker::start().unwrap();
    let ((actuator, _server), mut tool) = (serve(&broker.options()).await, Tool::connect(&broker.options()).await);
    let id = r#""id":123456789012345678901234567890"#;
    let twice = format!(r#"{{{id}, "command": "Write", "mbt_signal": "target", "value": 1, "value": 2}}"#);
    tool.0.publish("fieldtest/adapter/request", format!("\u{feff}{twice}\0")).await.unwrap();
    let reply = String::from_utf8(tool.0.recv(PATIENCE).await.unwrap().unwrap().payload.into()).unwrap();
    assert!(reply.contains(id) && reply.contains("duplicate field `value`") && actuator.writes() == 0, "{reply}");
}

#[tokio::test]
async fn a_reply_too_large_for_the_broker_still_gets_an_answer() {
    let broker = Broker::start().unwrap();
    let (_served, mut tool) = (serve(&broker.options().max_packet(300)).await, Tool::connect(&broker.options()).await);
    let reply = tool.ask(json!({"id": 1, "command": "Describe"})).await;
    assert!(reply["error"]["message"].as_str().unwrap().contains("over the limit of 300"), "{reply}");
}

#[tokio::test]
async fn with_no_bridge_a_write_is_unknown() {
    let broker = Broker::start().unwrap();
    let remote = Remote::new(&broker.options(), "nobody").timeout(Duration::from_millis(50));
    assert_error(remote.read("x").await, "NoReply", "no bridge on `nobody`");
    assert_error(remote.write("x", 1.into()).await, "UnknownOutcome", "no bridge");
}

#[tokio::test]
async fn every_bad_request_gets_a_reply_with_its_id() {
    let broker = Broker::start().unwrap();
    let ((actuator, _server), mut tool) = (serve(&broker.options()).await, Tool::connect(&broker.options()).await);
    let cases = [
        (json!({"id": 1, "command": "Erase"}), "unknown variant"),
        (json!({"id": "two", "command": "Read"}), "`mbt_signal` is missing"),
        (json!({"id": 3, "command": "Write", "mbt_signal": "target", "valeu": 1}), "unknown field"),
        (json!({"id": 4, "command": "Write", "mbt_signal": "position", "value": 1}), "not writable"),
        (json!({"id": 5, "command": "Write", "mbt_signal": "target", "value": 1, "timeout": -1}), "milliseconds"),
        (json!({"id": 6, "command": "Write", "mbt_signal": "target", "value": 1, "feedback": "pos"}), "no signal"),
        (json!({"command": "Write", "mbt_signal": "target", "value": 1}), "needs a short `id`"),
        (
            json!({"id": 7, "command": "Read", "mbt_signal": "target", "value": 0, "feedback": "position"}),
            "only a Write",
        ),
        (json!({"id": 8, "command": "Read", "mbt_signal": "target", "client": "\u{ffff}"}), "one level"),
        (json!({"id": 9, "command": "Read", "mbt_signal": "target", "client": 1}), "not valid"),
        (json!({"id": 10, "command": "Read", "mbt_signals": vec!["target"; 1001]}), "limit of 1,000"),
        (json!({"id": 11, "command": "Read", "mbt_signal": "x".repeat(1 << 20)}), "over the limit"),
        (json!("Read"), "not valid"),
    ];
    for (request, words) in cases {
        let reply = tool.ask(request.clone()).await;
        assert_eq!(
            (&reply["id"], &reply["ok"], &reply["error"]["kind"]),
            (&request["id"], &json!(false), &json!("refused"))
        );
        assert!(reply["error"]["message"].as_str().unwrap().contains(words), "{reply}");
    }
    assert_eq!(actuator.writes(), 0);
}

#[tokio::test]
async fn a_write_that_waits_for_its_feedback_holds_up_no_other_request() {
    let broker = Broker::start().unwrap();
    let ((_actuator, _server), mut tool) = (serve(&broker.options()).await, Tool::connect(&broker.options()).await);
    let travel = serde_json::from_str(include_str!("travel.request.json")).unwrap();
    tool.send(&travel, false).await;
    assert_eq!(tool.ask(json!({"id": 2, "command": "write", "mbt_signal": "enabled", "value": true})).await["id"], 2);
    assert_eq!(
        tool.reply().await,
        json!({"id": 1, "ok": true, "mbt_signal": "target", "written": true, "value": 12.0})
    );
    let never =
        tool.ask(json!({"id": 3, "command": "Read", "mbt_signal": "position", "value": 1, "timeout": "30ms"})).await;
    assert_eq!(never["error"]["kind"], "device");
}

async fn retained_and_redelivered_commands_never_write(options: &Options) {
    let write = |id, value| json!({"id": id, "command": "Write", "mbt_signal": "target", "value": value});
    let mut tool = Tool::connect(options).await;
    tool.send(&write(1, 10), true).await;
    let (actuator, _server) = serve(options).await;
    assert!(tool.reply().await["error"]["message"].as_str().unwrap().contains("retained"));
    tool.send(&write(2, 10), true).await;
    assert_eq!((&tool.reply().await["ok"], actuator.writes()), (&json!(false), 0));

    let first = tool.ask(write(3, 10)).await;
    let again = tool.ask(write(3, 10)).await;
    assert_eq!((&first["ok"], &again["ok"], &again["first"]), (&json!(true), &json!(false), &first));
    assert_eq!(again["error"]["kind"], "repeated");
    assert_eq!((&tool.ask(write(3, 20)).await["ok"], actuator.writes()), (&json!(false), 1));
}

#[tokio::test]
async fn no_command_writes_twice_or_from_the_embedded_brokers_store() {
    retained_and_redelivered_commands_never_write(&Broker::start().unwrap().options()).await;
}

#[tokio::test]
#[ignore = "needs mosquitto"]
async fn no_command_writes_twice_or_from_mosquittos_store() {
    let mosquitto = Mosquitto::start().unwrap();
    retained_and_redelivered_commands_never_write(&Options::new(&mosquitto.url()).unwrap()).await;
}
