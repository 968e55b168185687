//! Input past each limit, and small files that would expand hugely, with 1 GiB of memory.

use std::fs::File;
use std::process::Command;

use crate::support::*;

#[track_caller]
fn refused(desk: &Desk, arguments: &str, words: &str) {
    let gate = desk.command(arguments);
    let folder = gate.get_current_dir().unwrap();
    let mut capped = Command::new("prlimit");
    capped.arg("--data=1073741824").arg(gate.get_program()).args(gate.get_args()).current_dir(folder);
    let ended = capped.stdin(File::open(folder.join("input")).unwrap()).output().unwrap();
    let said = String::from_utf8_lossy(&ended.stderr);
    assert!(ended.status.code() == Some(ERROR) && said.contains(words), "{arguments}: {}, {said:.300}", ended.status);
}

fn joined(count: usize, item: impl Fn(usize) -> String, separator: &str) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

#[test]
#[ignore = "needs prlimit"]
fn a_table_past_a_limit_is_refused() {
    let keys = |count| format!("{{{}}}\n", joined(count, |n| format!("\"m{n}\":1"), ","));
    let columns = |count| format!("{}\n{}\n", joined(count, |n| format!("m{n}"), ","), vec!["1"; count].join(","));
    for (text, words) in [
        (columns(10_001), "more than 10000 columns"),
        (columns(1_001), "1000 metrics at most"),
        (format!("a,b\n1,2\n{}", ",x".repeat(1 << 20)), "input:3: this row is longer than"),
        (format!("a,b\n1,\"{}", "x\n".repeat(1 << 20)), "input:2: a quote opens"),
        (keys(10_001), "more than 10000 different keys"),
        (keys(9_000) + &"{}\n".repeat(50_000), "over 99% empty"),
        (format!("{{\"a\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000)), "nested more than 32"),
        (keys(9_000) + &"{}\n".repeat(60_000), "over the limit of 536,870,912 values"),
        (csv("device,metric,value", (0..10_001).map(|n| format!("d,m{n},1"))), "more than 10000 different metrics"),
        (csv("device,metric,value", (0..50_000).map(|n| format!("d{n},m{},1", n % 9_000))), "over 99% empty"),
        (csv("device,rssi", (0..100_001).map(|n| format!("d{n},-60"))), "100001 devices"),
    ] {
        refused(Desk::new().write("input", &text), "train input --out model.json", words);
    }
}

#[test]
#[ignore = "needs prlimit"]
fn a_file_or_payload_past_a_limit_is_refused() {
    let desk = Desk::new();
    let input = File::create(desk.command("").get_current_dir().unwrap().join("input")).unwrap();
    input.set_len(5 << 30).unwrap();
    refused(&desk, "train input --out model.json", "limit of 4,294,967,296 bytes");
    refused(&desk, "label input", "limit of 268,435,456 bytes");
    refused(&desk, "label model.json --config input", "limit of 4,194,304 bytes");
    refused(&desk, "evaluate input model.json fleet.csv", "limit of 4,194,304 bytes");
    refused(&desk, "decode --topic tele/plug/STATE", "over 262144 bytes");

    refused(desk.write("input", &"[".repeat(100_000)), "decode --topic tele/plug/STATE", "nested more than 32");
    refused(&desk, "label input", "not a health model");
    refused(desk.write("input", &format!("a = {}", "[".repeat(100_000))), "label model.json --config input", "input:1");
}

#[test]
#[ignore = "needs prlimit"]
fn a_message_or_setting_past_a_limit_is_refused() {
    let (decode, long) = ("decode --topic 1/status", "x".repeat(256));
    let fields = joined(257, |n| format!("\"m{n}\":1"), ",");
    let poll = "[[poll]]\nurl = 'http://127.0.0.1:1/json/info'\ndevice = 'd'\nevery = '999us'";
    for (arguments, text, words) in [
        (decode, format!(r#"{{"chipid":"d",{fields}}}"#), "more than 256 fields"),
        (decode, format!(r#"{{"chipid":"{long}","freeheap":1}}"#), "id or firmware is over 255 bytes"),
        (decode, format!(r#"{{"chipid":"d","{long}":1}}"#), "name is over 255 bytes"),
        ("train input --out model.json --k 257", csv("a", (0..300).map(|n| n.to_string())), "from 1 to 256"),
        ("watch model.json --device d --readings 1000001", String::new(), "1..=1000000"),
        ("collect --store sqlite://fleet.db --config input", poll.to_owned(), "at least 1ms"),
    ] {
        refused(Desk::new().write("input", &text), arguments, words);
    }
}
