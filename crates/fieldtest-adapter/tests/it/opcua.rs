//! OPC UA against the simulated actuator.

use std::time::Duration;

use fieldtest_adapter::opcua::OpcUa;
use fieldtest_adapter::{Assert, Case, SignalMap, Step, Suite};
use fieldtest_sim::actuator::Actuator;
use futures_util::StreamExt;
use tokio::net::{TcpListener, TcpStream};

use crate::{PATIENCE, assert_error, map, open};

const SIGNALS: &str = r#"
security = "none"
timeout = "10s"
[signals]
target = { node = "nsu=urn:example:actuator;s=Target", writable = true }
position = { path = "/Objects/2:Actuator/Position" }
enabled = { node = "ns=2;s=Enabled", writable = true }
setting = { path = "Actuator/Setting7", scale = 0.5, range = [0, 40000], writable = true }
missing = { node = "ns=2;s=Missing" }
misspelt = { path = "Actuator/Positon" }
[methods]
stop = { node = "ns=2;s=Stop" }
"#;

#[tokio::test]
async fn a_suite_moves_and_stops_the_actuator() {
    let actuator = Actuator::sound();
    let server = actuator.serve_opcua().unwrap();
    let arrives = Assert::that("position").equals(20).within(PATIENCE).hold(Duration::from_millis(100));
    let case = Case::new("moves").step(Step::write("enabled", true)).step(Step::write("target", 20)).step(arrives);
    Suite::new("s")
        .case(case.step(Step::call("stop", [])))
        .run(&*open(server.url(), SIGNALS))
        .await
        .unwrap()
        .assert_pass();
    assert_eq!((actuator.position(), actuator.writes()), (20.0, 3));
}

#[tokio::test]
async fn writes_are_checked_against_the_nodes_own_type() {
    let actuator = Actuator::sound();
    let server = actuator.serve_opcua().unwrap();
    let device = open(server.url(), SIGNALS);
    assert_error(device.write("setting", 33000.into()).await, "Refused", "does not fit its type, u16");
    assert_error(device.write("setting", "high".into()).await, "Refused", "takes a number");
    assert_error(device.write("position", 1.into()).await, "Refused", "not writable");
    assert_error(device.write("target", f64::NAN.into()).await, "Refused", "not a finite");
    let late_misfit = Case::new("c").step(Step::write("enabled", true)).step(Step::write("enabled", 3));
    assert_error(Suite::new("s").case(late_misfit).run(&*device).await, "Refused", "true or false");
    assert_eq!(actuator.writes(), 0);

    assert_error(device.write("target", 91.into()).await, "Device", "BadOutOfRange");
    device.write("setting", 2.5.into()).await.unwrap();
    let [setting, missing, misspelt] = device.read_many(&["setting", "missing", "misspelt"]).await.try_into().unwrap();
    assert_eq!(setting, Ok(2.5.into()));
    assert_error(missing, "Refused", "BadNodeIdUnknown");
    assert_error(misspelt, "Refused", "the closest is `Position`");
}

#[tokio::test]
async fn a_browsed_map_reads_more_nodes_than_fit_in_a_request() {
    let server = Actuator::sound().serve_opcua().unwrap();
    let toml = OpcUa::of(&map(server.url(), SIGNALS)).unwrap().browse(None).await.unwrap();
    assert!(
        toml.contains("[signals.actuator_torque]\nnode = \"nsu=urn:example:actuator;s=Torque\"")
            && toml.contains("# [methods.")
    );
    let device = SignalMap::from_toml(&toml).unwrap().open().unwrap();
    let signals = device.signals().await.unwrap();
    assert!(signals.len() == 105 && signals.iter().all(|signal| !signal.writable));
    let names: Vec<_> = signals.iter().chain(&signals).map(|signal| signal.name.as_str()).collect();
    assert_eq!(device.read_many(&names).await.into_iter().flatten().count(), 210);
}

#[tokio::test]
async fn a_subscription_reports_changes_and_then_the_loss_of_its_server() {
    let server = Actuator::sound().serve_opcua().unwrap();
    let device = open(server.url(), SIGNALS);
    let mut changes = device.watch("target", Duration::from_millis(20)).await.unwrap();
    assert_eq!(changes.next().await, Some(Ok(0.0.into())));
    device.write("target", 5.into()).await.unwrap();
    assert_eq!(changes.next().await, Some(Ok(5.0.into())));
    drop(server);
    assert_error(changes.next().await.unwrap(), "NoReply", "closed");
    assert_error(device.read("target").await, "Connect", "cannot connect");
}

#[tokio::test]
async fn a_write_lost_behind_port_forwarding_is_unknown_and_the_next_step_reconnects() {
    let actuator = Actuator::sound();
    let (server, listener) = (actuator.serve_opcua().unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let device = open(&format!("opc.tcp://{}", listener.local_addr().unwrap()), SIGNALS);
    let (target, watched) = (server.addr(), actuator.clone());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (actuator, writes_before) = (watched.clone(), watched.writes());
            let ((mut from_client, mut to_client), (mut from_server, mut to_server)) =
                (client.into_split(), TcpStream::connect(target).await.unwrap().into_split());
            tokio::spawn(async move { tokio::io::copy(&mut from_client, &mut to_server).await });
            tokio::spawn(async move {
                use tokio::io::{AsyncReadExt, AsyncWriteExt};
                let mut bytes = [0; 4096];
                while let Ok(length @ 1..) = from_server.read(&mut bytes).await
                    && actuator.writes() == writes_before
                    && to_client.write_all(&bytes[..length]).await.is_ok()
                {}
            });
        }
    });
    assert_error(device.write("target", 30.into()).await, "UnknownOutcome", "not repeated");
    assert_eq!((device.read("target").await, actuator.writes()), (Ok(30.0.into()), 1));
}

#[tokio::test]
async fn a_peer_that_stays_silent_meets_a_deadline() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let device = open(&format!("opc.tcp://{}", listener.local_addr().unwrap()), &SIGNALS.replace("10s", "50ms"));
    assert_error(device.read("target").await, "Connect", "no session within");
}
