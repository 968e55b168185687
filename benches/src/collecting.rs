//! Each side drains the same backlog of QoS 1 messages from Mosquitto into a fresh SQLite file.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fieldtest_mqtt::{Connection, Message, Mosquitto, Options};
use fieldtest_status::store::{self, Query};
use fieldtest_status::{Collector, Decoder, Dialect, Progress, Schema};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;

use crate::Peers;

/// The topic and payload of a reading of one of 1,000 ESP32 boards.
pub fn esp32(n: usize) -> (String, String) {
    let (board, heap, temperature) = (n * 7919 % 1000, 222_168 - n % 997 * 4, 48.0 + (n % 9) as f64 * 0.56);
    let payload = format!(
        r#"{{"chipid": "{}","minfreeheap": "214880","freeheap": "{heap}","internal_temperature": "{temperature:.2}","wifi_level": "-{}"}}"#,
        7_100_000 + board,
        60 + n % 20
    );
    (format!("{}/status", board % 40), payload)
}

/// A runtime on one thread, as fleet-gate has.
pub fn runtime() -> Result<Runtime> {
    Ok(Builder::new_current_thread().enable_all().build()?)
}

/// How long a `Collector` takes over this many messages.
pub fn drain(messages: usize) -> Result<Duration> {
    let (broker, folder, runtime) = (Mosquitto::start()?, tempfile::tempdir()?, runtime()?);
    let url = format!("sqlite://{}", folder.path().join("ours.db").display());
    let collect = async |count: usize| {
        let (decoder, done) = (Decoder::new(Dialect::builtin(), Schema::default())?, Notify::new());
        let (collector, start) = (Collector::new(broker.options(), decoder, store::create(&url)?), Instant::now());
        let mut time = Duration::ZERO;
        let report = |progress: &Progress| {
            if progress.stored >= count as u64 {
                time = start.elapsed();
                done.notify_one();
            }
        };
        tokio::time::timeout(Duration::from_secs(600), collector.run(done.notified(), report)).await??;
        anyhow::Ok(time)
    };
    runtime.block_on(collect(0))?;
    runtime.block_on(publish(&broker.options(), messages))?;
    let time = runtime.block_on(collect(messages))?;
    ensure!(store::open(&url)?.table(&Query::default(), &Schema::default())?.len() == messages, "readings were lost");
    Ok(time)
}

/// How long a script with paho and sqlite3 takes over as many.
pub fn drain_with_paho(peers: &Peers, messages: usize) -> Result<Duration> {
    let (broker, folder) = (Mosquitto::start()?, tempfile::tempdir()?);
    let (port, database) = (broker.addr().port().to_string(), folder.path().join("peer.db").display().to_string());
    let paho = |count: usize| peers.run::<f64>("status_collect.py", [&port, &database, &count.to_string()]);
    paho(0)?;
    runtime()?.block_on(publish(&broker.options(), messages))?;
    Ok(Duration::from_secs_f64(paho(messages)?))
}

async fn publish(broker: &Options, messages: usize) -> Result<()> {
    let device = Connection::open(broker).await?;
    for (topic, payload) in (0..messages).map(esp32) {
        device.enqueue(Message::new(topic, payload)).await?;
    }
    Ok(device.disconnect().await?)
}
