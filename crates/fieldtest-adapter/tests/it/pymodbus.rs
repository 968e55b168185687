//! Every type and byte order against pymodbus, which decodes what it has stored by itself.

use std::process::Command;

use serde_json::json;

use crate::peer::{Peer, Running};
use crate::{PATIENCE, assert_error, open, value};

const VALUES: [(&str, u16, &[&str]); 9] = [
    ("i16", 1, &["-32768", "258"]),
    ("u16", 1, &["65534"]),
    ("i32", 2, &["-2147483648", "-16909060"]),
    ("u32", 2, &["4278387203"]),
    ("i64", 4, &["-9223372036854775807", "72623859790382857"]),
    ("u64", 4, &["18446744073709551613"]),
    ("f32", 2, &["-123.45703125"]),
    ("f64", 4, &["3.141592653589793"]),
    ("string", 3, &[r#""Pump7x""#, r#""abc""#]),
];

async fn round_trip(mut peer: Peer, url: &str) {
    let orders = ["ABCD", "CDAB", "BADC", "DCBA"];
    let places: Vec<_> =
        orders.iter().flat_map(|order| VALUES.map(|entry| (order, entry))).zip((0..).step_by(4)).collect();
    let mut signals = String::from(
        "timeout = '10s'\n[signals]\ncoil = { reference = '00003', writable = true }\nswitch = { discrete = 0 }\n\
         flow = { input = 0, type = 'f32' }\nflag = { holding = 200, bit = 9, writable = true }\nabsent = { holding = 999, type = 'u16' }\n\
         level = { reference = 40202, type = 'i16', scale = 0.1, offset = -40, writable = true }\n",
    );
    for ((order, (kind, count, _)), address) in &places {
        let length = if *kind == "string" { format!("registers = {count},") } else { String::new() };
        signals += &format!(
            "{kind}{order} = {{ holding = {address}, type = '{kind}', {length} order = '{order}', writable = true }}\n"
        );
    }
    let device = open(url, &signals);
    for ((order, (kind, count, samples)), address) in places {
        for sample in samples {
            let name = format!("{kind}{order}");
            device.write(&name, value(sample)).await.unwrap();
            let stored =
                peer.ask(json!({"function": 3, "address": address, "count": count, "type": kind, "order": order}));
            assert_eq!(stored.to_string(), *sample, "{name} as pymodbus has it");
            let expected = if kind == "f32" { sample.parse::<f32>().unwrap().into() } else { value(sample) };
            assert_eq!(device.read(&name).await, Ok(expected), "{name}");
        }
    }
    for (name, written) in [("coil", "true"), ("flag", "true"), ("level", "-41.2")] {
        device.write(name, value(written)).await.unwrap();
        assert_eq!(device.read(name).await, Ok(value(written)));
    }
    assert_eq!(peer.ask(json!({"function": 1, "address": 0, "count": 5, "type": "raw"})), json!([0, 1, 1, 1, 0]));
    assert_eq!(peer.ask(json!({"function": 3, "address": 200, "count": 2, "type": "raw"})), json!([512, 65524]));
    assert_eq!(device.read_many(&["switch", "flow"]).await, [Ok(true.into()), Ok((-1.5).into())]);
    assert_error(device.read("absent").await, "Device", "exception 2");
}

#[tokio::test]
#[ignore = "needs pymodbus"]
async fn over_tcp_and_rtu_over_tcp() {
    for framing in ["tcp", "rtu-tcp"] {
        let peer = Peer::start("pymodbus_server.py", &[framing]);
        let url = format!("modbus-{framing}://127.0.0.1:{}", peer.port);
        round_trip(peer, &url).await;
    }
}

#[tokio::test]
#[ignore = "needs pymodbus and socat"]
async fn over_a_pty_pair() {
    let folder = tempfile::tempdir().unwrap();
    let ends = ["ours", "theirs"].map(|name| folder.path().join(name));
    let _socat = Running(
        Command::new("socat")
            .args(ends.iter().map(|end| format!("pty,raw,echo=0,link={}", end.display())))
            .spawn()
            .unwrap(),
    );
    let deadline = std::time::Instant::now() + PATIENCE;
    while !ends.iter().all(|end| end.exists()) && std::time::Instant::now() < deadline {
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    let peer = Peer::start("pymodbus_server.py", &["rtu", ends[1].to_str().unwrap()]);
    round_trip(peer, &format!("modbus-rtu://{}", ends[0].display())).await;
}
