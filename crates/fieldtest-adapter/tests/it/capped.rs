//! An OPC UA server and a bridge past each limit. `.ci/run` caps the memory of these tests.

use std::time::Duration;

use fieldtest_adapter::Value;
use fieldtest_adapter::opcua::OpcUa;
use fieldtest_mqtt::Broker;
use futures_util::StreamExt;
use serde_json::json;

use crate::asyncua::start;
use crate::bridge::{Tool, serve};
use crate::{PATIENCE, assert_error, map, open};

const SIGNALS: &str = r#"
security = "none"
timeout = "5m"
[signals]
small = { node = "nsu=urn:dut;s=Int16", writable = true }
longest = { node = "nsu=urn:dut;s=Longest" }
too_long = { node = "nsu=urn:dut;s=TooLong" }
too_large = { node = "nsu=urn:dut;s=TooLarge" }
too_deep = { node = "nsu=urn:dut;s=TooDeep" }
too_wide = { node = "nsu=urn:dut;s=TooWide" }
too_high = { node = "nsu=urn:dut;s=TooHigh" }
most_nulls = { node = "nsu=urn:dut;s=MostNulls", field = "Stages[999].Steps" }
too_many_nulls = { node = "nsu=urn:dut;s=TooManyNulls" }
"#;

#[tokio::test]
#[ignore = "needs asyncua"]
async fn a_value_past_a_limit_fails_alone_and_an_endless_tree_is_not_browsed() {
    let (_peer, url) = start(&["--vast"]);
    let device = open(&url, SIGNALS);
    assert!(device.read("longest").await.unwrap() == Value::from(vec![7i16; 1 << 22]));
    for signal in ["too_long", "too_large"] {
        assert!(device.read(signal).await.is_err(), "{signal}");
        assert_eq!(device.read("small").await, Ok(0.into()));
    }
    for (signal, words) in [("too_deep", "16 deep"), ("too_wide", "1000000 fields"), ("too_high", "16 dimensions")] {
        assert_error(device.read(signal).await, "", words);
    }
    assert_eq!(device.read("most_nulls").await, Ok(Vec::<i16>::new().into()));
    assert_error(device.read("too_many_nulls").await, "", "more than 1000 null arrays");
    let browsed = OpcUa::of(&map(&url, SIGNALS)).unwrap().browse(Some("Endless")).await;
    let error = browsed.map(|toml| toml.len()).unwrap_err().to_string();
    assert!(error.contains("more than 200000 nodes"), "{error}");
    let crowded = OpcUa::of(&map(&url, SIGNALS)).unwrap().browse(Some("Crowded")).await.unwrap();
    assert!(crowded.contains("# ns=2;s=Crowded has more than 1000000 references"), "{crowded}");
}

#[tokio::test]
#[ignore = "needs asyncua"]
async fn a_subscription_that_nobody_reads_ends() {
    let (_peer, url) = start(&[]);
    let device = open(&url, SIGNALS);
    let changes = device.watch("small", Duration::from_millis(5)).await.unwrap();
    // With some to spare, since the last ones may still be on their way when reading starts.
    for value in 1..=4400_i16 {
        device.write("small", value.into()).await.unwrap();
    }
    let kept = tokio::time::timeout(PATIENCE, changes.collect::<Vec<_>>()).await.expect("the stream ends");
    assert!(kept.len() == 4096 && kept.iter().all(Result::is_ok), "{} changes, to {:?}", kept.len(), kept.last());
    assert_eq!(device.read("small").await, Ok(4400.into()));
}

#[tokio::test]
#[ignore = "takes much memory"]
async fn a_bridge_forgets_only_its_oldest_ids() {
    let broker = Broker::start().unwrap();
    let ((actuator, _server), mut tool) = (serve(&broker.options()).await, Tool::connect(&broker.options()).await);
    let write = |id: usize| json!({"id": id, "command": "Write", "mbt_signal": "target", "value": 1});
    for batch in Vec::from_iter(0..=100_000).chunks(500) {
        for &id in batch {
            tool.send(&write(id), false).await;
        }
        for _ in batch {
            assert_eq!(tool.reply().await["ok"], true);
        }
    }
    assert_eq!(tool.ask(write(1)).await["error"]["kind"], "repeated");
    assert_eq!((&tool.ask(write(0)).await["ok"], actuator.writes()), (&json!(true), 100_002));
}
