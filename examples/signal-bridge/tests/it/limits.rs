//! Each limit under a cap of 1 GiB: a file just inside it is read, and one past it is refused by name.

use std::process::Command;

use fieldtest_sim::actuator::Actuator;

const HEAD: &str =
    "[device]\nurl = 'modbus-tcp://127.0.0.1:1'\n[signals.x]\nholding = 0\ntype = 'u16'\nwritable = true\n";
const CHECK: &str = "check map.toml suite.json";
const IMPORT: &str = "import list.csv --name n --address a --counting from-zero --table holding --scale s";
const FITS: &str = "the suite fits the map";

/// Runs a command where one of its files has this text, and expects these words and no abort.
#[track_caller]
fn expect(arguments: &str, file: &str, text: &str, words: &str) {
    let folder = tempfile::tempdir().unwrap();
    for (name, contents) in [("map.toml", HEAD), ("suite.json", r#"{"cases": []}"#), (file, text)] {
        std::fs::write(folder.path().join(name), contents).unwrap();
    }
    let ended = capped().args(arguments.split(' ')).current_dir(&folder).output().unwrap();
    let said = String::from_utf8_lossy(&ended.stderr) + String::from_utf8_lossy(&ended.stdout);
    assert!(matches!(ended.status.code(), Some(0 | 2)) && said.contains(words), "{}: {said:.500}", ended.status);
}

fn capped() -> Command {
    let mut command = Command::new("prlimit");
    command.args(["--data=1073741824", env!("CARGO_BIN_EXE_signal-bridge")]);
    command
}

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
#[ignore = "needs prlimit"]
fn a_map_is_bounded() {
    let map = |rest: String, words| expect(CHECK, "map.toml", &format!("{HEAD}{rest}"), words);
    let dotted = |keys| numbered(keys, |n| format!("k{n}{} = 1\n", ".a".repeat(70)));
    map(numbered(20_000, |n| format!("[signals.s{n}]\ninput = {n}\ntype = 'u16'\nscale = 0.1\n")), FITS);
    map("#".repeat(16 << 20), "over the limit of 16,777,216 bytes");
    map(dotted(5700), "unknown field");
    map(dotted(5800), "limit of 400,000 tables");
    map(format!("range = [{}]", "1,".repeat(1_500_000)), "limit of 3,000,000 TOML tokens");
    map(format!("range = {}", "[".repeat(100_000)), "map.toml:7");
}

#[test]
#[ignore = "needs prlimit"]
fn a_suite_is_bounded() {
    let suite = |step: &str, count, words| {
        expect(CHECK, "suite.json", &format!(r#"{{"cases": [], "setup": [{}]}}"#, vec![step; count].join(",")), words);
    };
    let write = |item: &str, count| format!(r#"{{"write": "x", "value": [{}]}}"#, vec![item; count].join(","));
    suite(&write(r#"{"a":0}"#, 99_000), 5, "is not a number");
    suite(r#"{"read": "x"}"#, 500_000, "limit of 500,000 objects");
    suite(&write("0", 500_000), 7, "limit of 3,000,000 items");
    suite(&write("0", 600_000), 1, "limit of 1 MiB");
    suite(&format!(r#"{{"write": "x", "value": {}{}}}"#, "[".repeat(9999), "]".repeat(9999)), 1, "recursion limit");
    expect(CHECK, "suite.json", &" ".repeat((64 << 20) + 1), "over the limit of 67,108,864 bytes");
}

#[test]
#[ignore = "needs prlimit"]
fn a_register_list_is_bounded() {
    let list = |rows: String, words| expect(IMPORT, "list.csv", &format!("n,a,s\n{rows}"), words);
    list(numbered(65_536, |n| format!("Spare,{n},0.1\n")), "holding = 65535");
    list("x,1,1\n".repeat(65_537), "limit of 65,536 rows");
    list(",".repeat(1 << 20), "limit of 1000 columns");
    list("\n".repeat(16 << 20), "over the limit of 16,777,216 bytes");
}

#[test]
#[ignore = "needs prlimit"]
fn a_served_bridge_refuses_what_is_too_large_and_goes_on() {
    use fieldtest_mqtt::{Broker, Connection, QoS};

    let (server, broker) = (Actuator::sound().serve_modbus().unwrap(), Broker::start().unwrap());
    let folder = crate::folder_for(&server);
    let mut bridge =
        capped().args(["serve", "map.toml", "--broker", &broker.url()]).current_dir(&folder).spawn().unwrap();
    let conversation = async {
        let mut tool = Connection::open(&broker.options()).await?;
        tool.subscribe("fieldtest/adapter/reply", QoS::AtLeastOnce).await?;
        let read = r#"{"command": "Read", "mbt_signal": "enabled"}"#;
        // The bridge keeps no session, so it hears nothing until it has started.
        for _ in 0..300 {
            tool.publish("fieldtest/adapter/request", read).await?;
            if tool.recv(std::time::Duration::from_millis(100)).await?.is_some() {
                break;
            }
        }
        let waits =
            r#"{"command": "Read", "mbt_signal": "enabled", "value": true, "timeout": "1h", "polling_rate": "1h"}"#;
        let large = format!(r#"{{"command": "Write", "value": [{}0]}}"#, r#"{"a":0},"#.repeat(300_000));
        let mut replies = String::new();
        for request in std::iter::once(large.as_str()).chain([waits; 1025]) {
            tool.enqueue(fieldtest_mqtt::Message::new("fieldtest/adapter/request", request.to_owned())).await?;
        }
        while !replies.contains("under way already")
            && let Some(reply) = tool.recv(std::time::Duration::from_secs(30)).await?
        {
            replies += &String::from_utf8_lossy(&reply.payload);
        }
        anyhow::Ok(replies)
    };
    let replies = tokio::runtime::Runtime::new().unwrap().block_on(conversation);
    let ended = bridge.try_wait().unwrap();
    bridge.kill().and_then(|()| bridge.wait()).unwrap();
    let replies = replies.unwrap();
    assert!(
        ended.is_none() && replies.contains("over the limit") && replies.contains("under way already"),
        "{replies}"
    );
}
