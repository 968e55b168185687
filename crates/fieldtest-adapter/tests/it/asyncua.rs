//! OPC UA against asyncua, which reports the type and value that it has stored.

use std::time::Duration;

use fieldtest_adapter::opcua::OpcUa;
use fieldtest_adapter::{Assert, Case, SignalMap, Step, Suite, Value, Verdict};
use serde_json::json;

use crate::peer::Peer;
use crate::{PATIENCE, assert_error, map, open, value};

/// Each node, a value for it, and its type on the server.
const VALUES: [(&str, &str, &str); 19] = [
    ("Boolean", "true", "Boolean"),
    ("SByte", "-128", "SByte"),
    ("Byte", "255", "Byte"),
    ("Int16", "-32768", "Int16"),
    ("UInt16", "65535", "UInt16"),
    ("Int32", "-2147483648", "Int32"),
    ("UInt32", "4294967295", "UInt32"),
    ("Int64", "-9223372036854775807", "Int64"),
    ("UInt64", "18446744073709551613", "UInt64"),
    ("Float", "-1.25", "Float"),
    ("Double", "3.141592653589793", "Double"),
    ("String", r#""Größe 7""#, "String"),
    ("ByteString", "[0, 255]", "ByteString"),
    (r#""DB 1"."Speed""#, "12", "Int16"),
    ("Array", "[7, -8]", "Int16"),
    ("Matrix", "[[1.5, 2.5, 3.5], [4.5, 5.5, 6.5]]", "Double"),
    ("Period", "2.5", "Double"),
    ("Range", r#"{"Low": 1.5, "High": 2.5}"#, "ExtensionObject"),
    ("Mode", "2", "Int32"),
];

const MORE: &str = r#"
axis = { path = "Plant/Axis", writable = true }
limit = { path = "Plant/Axis", field = "Limits.Max", writable = true }
second = { path = "Plant/Array", index = 1, writable = true }
time = { path = "Plant/Time", writable = true }
bad = { path = "Plant/Bad" }
uncertain = { path = "Plant/Uncertain" }
nan = { path = "Plant/NaN" }
untyped = { path = "Plant/Untyped", writable = true }
tenths = { path = "Plant/Untyped", scale = 0.1, writable = true }
guid = { path = "Plant/Guid", writable = true }
recipe = { path = "Plant/Recipe" }
[methods]
echo = { node = "nsu=urn:dut;s=Echo" }
scale = { node = "nsu=urn:dut;s=Scale" }
"#;

pub(crate) fn start(arguments: &[&str]) -> (Peer, String) {
    let peer = Peer::start("asyncua_server.py", arguments);
    let url = format!("opc.tcp://127.0.0.1:{}/dut/", peer.port);
    (peer, url)
}

fn keys(device: &str) -> String {
    let signals = VALUES.map(|(name, ..)| format!("'{name}' = {{ node = 'nsu=urn:dut;s={name}', writable = true }}\n"));
    format!("{device}\ntimeout = '10s'\n[signals]\n{}{MORE}", signals.concat())
}

/// The paper's cases: write a boolean and a double, and read each back.
fn write_and_read_back() -> Suite {
    let case = |(name, value): (&str, Value)| {
        Case::new(name).step(Step::write(name, value.clone())).step(Assert::that(name).equals(value))
    };
    let values =
        [("Boolean", true.into()), ("Boolean", false.into()), ("Double", 42.5.into()), ("Double", (-0.1).into())];
    values.map(case).into_iter().fold(Suite::new("boolean and double"), Suite::case)
}

#[tokio::test]
#[ignore = "needs asyncua"]
async fn every_type_round_trips_and_no_bad_value_passes() {
    let (mut peer, url) = start(&[]);
    let device = open(&url, &keys("security = 'none'"));
    write_and_read_back().run(&*device).await.unwrap().assert_pass();
    let noon = Case::new("one instant").step(Step::write("time", "2026-05-01T14:00:00.00025+02:00"));
    let same = Assert::that("time").equals("2026-05-01T12:00:00.000250Z").not_equals("2026-05-01T12:00:00Z");
    Suite::new("times").case(noon.step(same)).run(&*device).await.unwrap().assert_pass();
    let mut changes = device.watch("time", Duration::from_millis(20)).await.unwrap();
    assert_eq!(futures_util::StreamExt::next(&mut changes).await, Some(Ok("2026-05-01T12:00:00.00025Z".into())));
    drop(changes);
    assert_error(device.write("time", "noon".into()).await, "Refused", "a time such as");
    for (name, json, kind) in VALUES {
        device.write(name, value(json)).await.unwrap();
        assert_eq!(peer.ask(json!(name)), json!([kind, value(json)]));
        assert_eq!(device.read(name).await, Ok(if name == "Mode" { "Auto".into() } else { value(json) }));
    }

    device.write("axis", value(r#"{"Speed": 3, "Mode": "Manual", "Limits": {"Max": 1}}"#)).await.unwrap();
    device.write("limit", 9.5.into()).await.unwrap();
    assert_eq!(peer.ask(json!("Axis"))[1], json!({"Speed": 3, "Mode": 1, "Limits": {"Max": 9.5}}));
    assert_eq!(device.read("axis").await, Ok(value(r#"{"Speed": 3, "Mode": "Manual", "Limits": {"Max": 9.5}}"#)));
    device.write("second", 5.into()).await.unwrap();
    assert_eq!(peer.ask(json!("Array"))[1], json!([7, 5]));
    let long = Value::from((0..5000i16).collect::<Vec<_>>());
    device.write("Array", long.clone()).await.unwrap();
    assert_eq!(device.read("Array").await, Ok(long));
    assert_eq!(device.call("scale", vec![3.into(), 2.into()]).await, Ok(vec![6.0.into()]));

    for (name, json) in
        [("Int16", "70000"), ("Int16", "1.6"), ("Mode", "3"), ("Array", "[1, 1e9]"), ("axis", r#"{"Speed": 3}"#)]
    {
        assert!(
            matches!(device.write(name, value(json)).await, Err(fieldtest_adapter::Error::Refused { .. })),
            "{name}"
        );
    }
    assert_error(device.call("scale", vec![0.5.into(), 2.into()]).await, "Refused", "whole numbers");
    for (name, words) in [("bad", "BadSensorFailure"), ("uncertain", "UncertainLastUsableValue"), ("nan", "NaN")] {
        assert_error(device.read(name).await, "Device", words);
        let suite = Suite::new("s").case(Case::new("c").step(Assert::that(name).not_equals(0)));
        assert_eq!(suite.run(&*device).await.unwrap().verdict(), Verdict::Fail);
    }

    let browsed = OpcUa::of(&map(&url, "security = 'none'")).unwrap().browse(Some("Plant")).await.unwrap();
    assert_eq!(SignalMap::from_toml(&browsed).unwrap().open().unwrap().read("db_1_speed").await, Ok(12.into()));
}

#[tokio::test]
#[ignore = "needs asyncua"]
async fn a_scale_is_not_dropped_for_a_node_that_has_no_type_yet() {
    let (mut peer, url) = start(&[]);
    let device = open(&url, &keys("security = 'none'"));
    assert_error(device.write("tenths", 5.into()).await, "Refused", "shows no number type");
    assert_eq!(peer.ask(json!("Untyped")), json!(["Null", null]));
    device.write("untyped", 455.into()).await.unwrap();
    assert_eq!(device.read("tenths").await, Ok(45.5.into()));
}

#[tokio::test]
#[ignore = "needs asyncua"]
async fn a_subscription_sees_a_dip_between_two_reads() {
    let (_peer, url) = start(&[]);
    let (device, other) = (open(&url, &keys("security = 'none'")), open(&url, &keys("security = 'none'")));
    other.write("Int16", 1.into()).await.unwrap();
    let holds = Assert::that("Int16").equals(1).hold(PATIENCE);
    let dips = async {
        loop {
            tokio::time::sleep(Duration::from_millis(330)).await;
            other.write("Int16", 0.into()).await.unwrap();
            other.write("Int16", 1.into()).await.unwrap();
        }
    };
    tokio::select! {
        held = holds.wait(&*device) => assert_error(held, "Device", "but is 0"),
        _ = dips => {}
    }
}

#[tokio::test]
#[ignore = "needs asyncua"]
async fn after_a_restart_a_node_is_found_in_its_moved_namespace() {
    let (first, url) = start(&[]);
    let (device, port) = (open(&url, &keys("security = 'none'")), first.port.to_string());
    device.write("Double", 1.5.into()).await.unwrap();
    drop(first);
    assert!(device.read("Double").await.is_err());
    let (mut second, _) = start(&["--port", &port, "--shifted"]);
    assert_eq!(device.read("Double").await, Ok(0.0.into()));
    device.write("Double", 2.5.into()).await.unwrap();
    assert_eq!(second.ask(json!("Double"))[1], 2.5);
}

#[tokio::test]
#[ignore = "needs asyncua"]
async fn secure_sessions_need_a_trusted_server_and_a_known_user() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    let (mut peer, url) = start(&["--secure", path]);
    let secure = |more: &str| open(&url, &keys(&format!("pki = '{path}/pki'\n{more}")));
    let operator = "user = 'operator'\npassword = 'sesame'";

    assert_error(secure("security = 'none'").read("Double").await, "Connect", "no endpoint fits");
    assert_error(secure(operator).read("Double").await, "Connect", "its certificate is not trusted");
    let rejected = folder.path().join("pki/rejected").read_dir().unwrap().next().unwrap().unwrap();
    std::fs::rename(rejected.path(), folder.path().join("pki/trusted").join(rejected.file_name())).unwrap();
    assert_error(secure(operator).read("Double").await, "Connect", "does not name 127.0.0.1");

    let named = open(&url.replace("127.0.0.1", "localhost"), &keys(&format!("pki = '{path}/pki'\n{operator}")));
    write_and_read_back().run(&*named).await.unwrap().assert_pass();
    assert_eq!(peer.ask(json!("Double"))[1], -0.1);
    let certificate = format!(
        "security = 'sign'\ncheck_host = false\nuser_certificate = '{path}/user.der'\nuser_key = '{path}/user.pem'"
    );
    assert_eq!(secure(&certificate).read("Double").await, Ok((-0.1).into()));
    let key = std::fs::read_to_string(folder.path().join("user.pem")).unwrap();
    std::fs::write(folder.path().join("pasted.key"), key.replace('\n', " \r\n\r\n")).unwrap();
    std::fs::copy(folder.path().join("user.der"), folder.path().join("user.CER")).unwrap();
    let both = |key: &str| {
        let (certificate, key) = (format!("certificate = '{path}/user.CER'"), format!("key = '{path}/{key}'"));
        secure(&format!(
            "check_host = false\napplication_uri = 'urn:user'\n{certificate}\nprivate_{key}\nuser_{certificate}\nuser_{key}"
        ))
    };
    assert_eq!(both("pasted.key").read("Double").await, Ok((-0.1).into()));
    assert_error(both("user.der").read("Double").await, "Connect", "user.der is not an RSA key in PEM");
    std::fs::write(folder.path().join("vast.pem"), vec![b' '; (1 << 20) + 1]).unwrap();
    assert_error(both("vast.pem").read("Double").await, "Connect", "over the limit");
    let stranger = secure("check_host = false\nuser = 'operator'\npassword = 'wrong'");
    assert_error(stranger.read("Double").await, "Connect", "BadUserAccessDenied");
}

#[tokio::test]
#[ignore = "needs asyncua"]
async fn guids_null_arrays_and_outputs_are_judged_by_their_types() {
    let (_peer, url) = start(&[]);
    let device = open(&url, &keys("security = 'none'"));
    assert_eq!(device.read("recipe").await, Ok(value(r#"{"Steps": [], "Id": 7}"#)));
    let run = async |step: Step| Suite::new("s").case(Case::new("c").step(step)).run(&*device).await;
    let guid = "00000000-0000-0000-0000-0000000000AB";
    run(Assert::that("guid").equals(guid).into()).await.unwrap().assert_pass();
    assert_eq!(run(Assert::that("guid").not_equals(guid).into()).await.unwrap().verdict(), Verdict::Fail);
    assert_error(run(Step::write("guid", "none")).await, "Refused", "a GUID");

    let echo = |outputs: Vec<Value>| Step::call_returning("echo", [0.123456789.into()], outputs);
    run(echo(vec![0.123456789.into()])).await.unwrap().assert_pass();
    assert_eq!(run(echo(vec![0.124.into()])).await.unwrap().verdict(), Verdict::Fail);
    assert_error(run(echo(vec![1.into(), 2.into()])).await, "Refused", "returns 1 value");
}
