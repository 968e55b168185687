use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use fieldtest_interop::definition::{Component, Trigger};
use fieldtest_interop::{Kind, MAX_BODY};
use fieldtest_mqtt::{Broker, Mosquitto};

use super::{chain, output, recorded, run, step, when};
use crate::rules::assert_rules;

#[test]
fn triggers_subscribe_and_publish_and_stored_messages_are_skipped() {
    let broker = Broker::start().unwrap();
    let publish = |body| Trigger::publish("service", "room/1").body(body);
    let model = |expected: &str| {
        let steps = [
            step().send(publish("[0]").field("retain", true)),
            step().send(Trigger::subscribe("service", "room/+")),
            step().send(publish("[1]").field("qos", 2)),
            when(&["receiver == \"tester\"", "topic == \"room/1\"", expected]),
        ];
        chain(Component::at(broker.url()), steps)
    };
    run(&model("body == \"[1]\""), drop).assert_pass();
    let own_mistake = run(&model("body == \"[2]\""), drop);
    assert_eq!((own_mistake.verdict(), own_mistake.culprit()), (fieldtest_interop::Verdict::Fail, None));
}

#[test]
fn packets_are_read_however_they_are_split_and_aliases_are_followed() {
    let broker = Broker::start().unwrap();
    let connect = b"\x10\x0f\0\x04MQTT\x05\x02\0\x3c\0\0\x02id";
    let named = b"\x30\x0a\0\x03a/b\x03\x23\0\x011";
    let aliased = b"\x30\x07\0\0\x03\x23\0\x012";
    let events = recorded(Component::at(broker.url()), |proxy| {
        let mut stream = TcpStream::connect(proxy).unwrap();
        stream.set_nodelay(true).unwrap();
        [&connect[..], named, aliased, b"\xe0\0"].concat().chunks(3).for_each(|part| stream.write_all(part).unwrap());
        stream.read_to_end(&mut Vec::new()).unwrap();
    });
    let second = events.iter().filter(|event| event.kind == Kind::Message).nth(1).unwrap();
    assert_rules(second, "+ topic == \"a/b\"\n+ body == 2\n+ client_id == \"id\"\n+ sender == \"app\"");
}

#[test]
#[ignore = "needs mosquitto and its clients"]
fn mosquitto_and_its_clients_talk_through_the_proxy_unchanged() {
    let (broker, folder) = (Mosquitto::start().unwrap(), tempfile::tempdir().unwrap());
    for (version, qos, length) in
        [("mqttv31", "0", 1), ("mqttv311", "1", 300), ("mqttv5", "2", 70_000), ("mqttv5", "1", 2 * MAX_BODY)]
    {
        let (payload, file) =
            (Vec::from_iter((0..length).map(|index| (index % 251) as u8)), folder.path().join("payload"));
        std::fs::write(&file, &payload).unwrap();
        let events = recorded(Component::at(broker.url()), |proxy| {
            let client = |program: &str| {
                let (mut command, port) = (Command::new(program), proxy.port().to_string());
                command.args([
                    "-h",
                    "127.0.0.1",
                    "-p",
                    &port,
                    "-V",
                    version,
                    "-q",
                    qos,
                    "-i",
                    program,
                    "-t",
                    &length.to_string(),
                ]);
                command
            };
            output(client("mosquitto_pub").args(["-r", "-u", "ann", "-P", "hunter2", "-f"]).arg(&file));
            assert!(output(client("mosquitto_sub").args(["-N", "-C", "1", "-W", "60"])) == payload, "{version}");
        });
        let publishes = Vec::from_iter(events.iter().filter(|event| event.text("packet") == Some("publish")));
        assert_rules(
            publishes[0],
            &format!("+ client_id == \"mosquitto_pub\"\n+ qos == {qos}\n+ retain == true\n+ sender == \"app\""),
        );
        assert_rules(publishes[1], "+ client_id == \"mosquitto_sub\"\n+ receiver == \"app\"");
        assert!(publishes.iter().all(|event| if length > MAX_BODY {
            event.unread.is_some()
        } else {
            event.body == payload
        }));
        assert!(events.iter().any(|event| event.text("packet") == Some("suback") && event.text("filter").is_some()));
        assert!(!fieldtest_interop::Trace::new(events).to_jsonl().contains("hunter2"));
    }
}

#[test]
fn a_login_is_masked_where_a_message_repeats_it() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let broker = Component::at(format!("mqtt://{}", listener.local_addr().unwrap()));
    let events = recorded(broker, |proxy| {
        let connect = b"\x10\x22\0\x04MQTT\x04\xc6\0\x3c\0\x02id\0\x01w\0\x01x\0\x03ann\0\x07hunter2";
        std::net::TcpStream::connect(proxy)
            .unwrap()
            .write_all(&[&connect[..], b"\x30\x0a\0\x01thunter2"].concat())
            .unwrap();
        std::io::copy(&mut listener.accept().unwrap().0, &mut std::io::sink()).unwrap();
    });
    let saved = fieldtest_interop::Trace::new(events).to_jsonl();
    assert!(saved.contains(r#""topic":"t""#) && !saved.contains("hunter2"), "{saved}");
}
