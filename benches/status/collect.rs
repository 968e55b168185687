//! Each side drains the same backlog of QoS 1 messages from Mosquitto into a fresh SQLite file.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::ensure;
use fieldtest_benches::{Peers, print_table};
use fieldtest_mqtt::{Connection, Message, Mosquitto};
use fieldtest_status::store::{self, Query};
use fieldtest_status::{Collector, Decoder, Dialect, Schema};
use tokio::sync::Notify;

const MESSAGES: usize = 100_000;
const RUNS: usize = 3;

pub(crate) fn run() -> anyhow::Result<()> {
    let (peers, runtime) =
        (Peers::install("status")?, tokio::runtime::Builder::new_current_thread().enable_all().build()?);
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..RUNS {
        let folder = tempfile::tempdir()?;
        times[0].push(runtime.block_on(ours(&folder.path().join("ours.db")))?);

        let (broker, database) = (Mosquitto::start()?, folder.path().join("peer.db").display().to_string());
        let paho = |count: usize| {
            peers.run::<f64>("status_collect.py", [&broker.addr().port().to_string(), &database, &count.to_string()])
        };
        paho(0)?;
        runtime.block_on(publish(&broker))?;
        times[1].push(paho(MESSAGES)?);
    }
    let [ours, peer] = times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[RUNS / 2]
    });
    let row = |name: &str, time: f64| {
        vec![name.to_owned(), format!("{:.0}", MESSAGES as f64 / time), format!("{:.1}x", time / ours)]
    };
    print_table(
        &["MQTT to SQLite", "Messages a second", "Time against ours"],
        &[row("fieldtest", ours), row("paho and sqlite3", peer)],
    );
    Ok(())
}

async fn ours(database: &Path) -> anyhow::Result<f64> {
    let (broker, url) = (Mosquitto::start()?, format!("sqlite://{}", database.display()));
    let collect = async |count: usize| {
        let (decoder, done) = (Decoder::new(Dialect::builtin(), Schema::default())?, Notify::new());
        let (collector, start) = (Collector::new(broker.options(), decoder, store::create(&url)?), Instant::now());
        let mut time = Duration::ZERO;
        let report = |progress: &fieldtest_status::Progress| {
            if progress.stored >= count as u64 {
                time = start.elapsed();
                done.notify_one();
            }
        };
        tokio::time::timeout(Duration::from_secs(600), collector.run(done.notified(), report)).await??;
        anyhow::Ok(time.as_secs_f64())
    };
    collect(0).await?;
    publish(&broker).await?;
    let time = collect(MESSAGES).await?;
    ensure!(store::open(&url)?.table(&Query::default(), &Schema::default())?.len() == MESSAGES, "readings were lost");
    Ok(time)
}

async fn publish(broker: &Mosquitto) -> anyhow::Result<()> {
    let device = Connection::open(&broker.options()).await?;
    for (topic, payload) in (0..MESSAGES).map(crate::esp32) {
        device.enqueue(Message::new(topic, payload)).await?;
    }
    Ok(device.disconnect().await?)
}
