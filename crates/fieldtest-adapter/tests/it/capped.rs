//! An OPC UA server past each limit. `.ci/run` caps the memory of these tests.

use fieldtest_adapter::Value;
use fieldtest_adapter::opcua::OpcUa;

use crate::asyncua::start;
use crate::{map, open};

const SIGNALS: &str = r#"
security = "none"
timeout = "5m"
[signals]
small = { node = "nsu=urn:dut;s=Int16" }
longest = { node = "nsu=urn:dut;s=Longest" }
too_long = { node = "nsu=urn:dut;s=TooLong" }
too_large = { node = "nsu=urn:dut;s=TooLarge" }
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
    let browsed = OpcUa::of(&map(&url, SIGNALS)).unwrap().browse(Some("Endless")).await;
    let error = browsed.map(|toml| toml.len()).unwrap_err().to_string();
    assert!(error.contains("more than 200000 nodes"), "{error}");
}
