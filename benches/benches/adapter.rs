//! Reads from the simulated actuator: against pymodbus, asyncua and the bare crates, merged, and through the bridge.

use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use fieldtest_adapter::Device;
use fieldtest_adapter::bridge::Options;
use fieldtest_benches::actuator::{Bridged, SETTINGS, open, python_times, setting_names};
use fieldtest_benches::{Peers, print_table};
use fieldtest_mqtt::{Broker, Mosquitto};
use fieldtest_sim::actuator::{Actuator, Server};
use opcua::client::{ClientBuilder, IdentityToken};
use opcua::types::{NodeId, ReadValueId, TimestampsToReturn};
use tokio_modbus::client::Reader;

/// The contenders take turns, so that a change in the machine's load falls on all of them.
const ROUNDS: usize = 7;
const READS: usize = 1500;
const SCANS: usize = 30;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let peers = Peers::install("adapter")?;
    let actuator = Actuator::sound();
    let (modbus, opcua) = (actuator.serve_modbus()?, actuator.serve_opcua()?);

    let mut bare_modbus = tokio_modbus::client::tcp::connect_slave(modbus.addr(), 1.into()).await?;
    let read_modbus = async || Ok(bare_modbus.read_input_registers(0, 1).await?.map(drop)?);
    let pki = tempfile::tempdir()?;
    let client =
        ClientBuilder::new().application_name("bench").application_uri("urn:bench").pki_dir(pki.path()).client();
    let mut client = client.map_err(|problems| anyhow!(problems.join("; ")))?;
    let (session, event_loop) = client.connect_to_matching_endpoint(opcua.url(), IdentityToken::Anonymous).await?;
    event_loop.spawn();
    session.wait_for_connection().await;
    let position = [ReadValueId::from(NodeId::new(2, "Position"))];
    let read_opcua = async || Ok(session.read(&position, TimestampsToReturn::Neither, 0.0).await.map(drop)?);

    let rows = [
        single("Modbus TCP", &modbus, &peers, read_modbus).await?,
        single("OPC UA", &opcua, &peers, read_opcua).await?,
    ];
    print_table(&["One read", "fieldtest", "Bare crate", "Overhead", "Python client", "Speed-up"], &rows);

    let rows = [scan("Modbus TCP", &modbus).await?, scan("OPC UA", &opcua).await?];
    print_table(&["100 signals", "Merged", "One by one", "Speed-up"], &rows);

    let (embedded, mosquitto) = (Broker::start()?, Mosquitto::start()?);
    let rows = [
        bridged("Embedded", embedded.options(), &modbus).await?,
        bridged("Mosquitto", mosquitto.options(), &modbus).await?,
    ];
    print_table(&["Broker", "Through the bridge", "Direct", "Added"], &rows);
    Ok(())
}

async fn single(
    protocol: &str,
    server: &Server,
    peers: &Peers,
    mut bare_read: impl AsyncFnMut() -> Result<()>,
) -> Result<Vec<String>> {
    let device = open(server)?;
    let (mut ours, mut bare, mut python) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        for _ in 0..READS / 50 {
            time(&mut ours, 50, async || Ok(device.read("position").await?)).await?;
            time(&mut bare, 50, &mut bare_read).await?;
        }
        python.extend(python_times(peers, server.url(), "read", READS)?);
    }
    let [ours, bare, python] = [ours, bare, python].map(median);
    let overhead = format!("{:+.1}%", (ours / bare - 1.0) * 100.0);
    Ok(vec![
        protocol.to_owned(),
        micros(ours),
        micros(bare),
        overhead,
        micros(python),
        format!("{:.1}x", python / ours),
    ])
}

async fn scan(protocol: &str, server: &Server) -> Result<Vec<String>> {
    let (device, names) = (open(server)?, setting_names(SETTINGS));
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let merged_scan = async || {
        ensure!(device.read_many(&names).await.iter().all(Result::is_ok), "a read failed");
        Ok(())
    };
    let plain_scan = async || {
        for name in &names {
            device.read(name).await?;
        }
        Ok(())
    };
    let (mut merged, mut one_by_one) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        time(&mut merged, SCANS, &merged_scan).await?;
        time(&mut one_by_one, SCANS, &plain_scan).await?;
    }
    let [merged, one_by_one] = [merged, one_by_one].map(median);
    Ok(vec![protocol.to_owned(), micros(merged), micros(one_by_one), format!("{:.1}x", one_by_one / merged)])
}

async fn bridged(broker: &str, options: Options, server: &Server) -> Result<Vec<String>> {
    let (direct, bridged) = (open(server)?, Bridged::start(&options, server)?);
    let (mut through, mut straight) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        time(&mut through, READS, async || Ok(bridged.remote.read("position").await?)).await?;
        time(&mut straight, READS, async || Ok(direct.read("position").await?)).await?;
    }
    let [through, straight] = [through, straight].map(median);
    Ok(vec![broker.to_owned(), micros(through), micros(straight), micros(through - straight)])
}

async fn time<T>(seconds: &mut Vec<f64>, runs: usize, mut job: impl AsyncFnMut() -> Result<T>) -> Result<()> {
    for _ in 0..runs {
        let start = Instant::now();
        std::hint::black_box(job().await?);
        seconds.push(start.elapsed().as_secs_f64());
    }
    Ok(())
}

fn median(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2]
}

fn micros(seconds: f64) -> String {
    format!("{:.1} µs", seconds * 1e6)
}
