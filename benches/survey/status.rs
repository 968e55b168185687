//! fieldtest-status, `HealthModel` and fleet-gate.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use fieldtest_benches::Peers;
use fieldtest_benches::boards::log;
use fieldtest_benches::collecting::{drain, drain_with_paho, esp32, runtime};
use fieldtest_benches::survey::{Case, Input, Invocation};
use fieldtest_kmeans::health::{Dbscan, GaussianMixture, HealthParams};
use fieldtest_kmeans::{HealthModel, Window};
use fieldtest_mqtt::{Broker, Connection, Message, Mosquitto};
use fieldtest_sim::fleet::{Board, Firmware, Wire, smart_home};
use fieldtest_status::{Checks, Comparison, Decoder, Dialect, Evaluation, Feed, Poll, Schema, Sources, Table};
use serde_json::json;

use crate::stores::{filled, sqlite_url};

const READINGS: [usize; 2] = [1_000, 50_000];
const PLAN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/fleet-gate/smart-home.toml");

pub(crate) fn cases() -> Vec<Case> {
    [files(), tables(), health(), collecting(), commands()].into_iter().flatten().collect()
}

fn boards(count: usize) -> Vec<Board> {
    let profiles = smart_home();
    let board = |n: usize| Board::new(format!("node-{n:04x}"), Firmware::from(&profiles[n % 4]), 7_000 + n as u64);
    (0..count).map(board).collect()
}

/// 500 readings of eight metrics from each board, which take turns as they do in a collector's export.
pub(crate) fn fleet(readings: usize) -> Result<Table> {
    let count = readings / 500;
    let turns: Vec<_> = (0..readings).map(|row| row % count * 500 + row / count).collect();
    Ok(log(&boards(count), 0, 500)?.select_rows(&turns))
}

fn csv(input: &Input) -> Result<PathBuf> {
    fleet(input.size)?.write_csv(File::create(input.path("fleet"))?)?;
    Ok(input.path("fleet"))
}

fn params(fleet: &Table) -> HealthParams {
    HealthModel::params(fleet.metrics()).groups(fleet.device_ids()).firmwares(fleet.firmwares()).times(fleet.times())
}

fn model(readings: usize) -> Result<HealthModel> {
    let fleet = fleet(readings)?;
    Ok(params(&fleet).k(4).fit(fleet.values())?)
}

/// The peer's time on the case's file, or else on the fleet as CSV.
fn python(job: &'static str) -> impl Fn(&Input) -> Result<Duration> {
    move |input| {
        let path = if input.path("fleet").exists() { input.path("fleet") } else { csv(input)? };
        Ok(Duration::from_secs_f64(Peers::install("status")?.run("status_table.py", [job.as_ref(), path.as_os_str()])?))
    }
}

fn on_fleet<T>(name: &str, job: impl Fn(&Table) -> Result<T> + Copy + 'static) -> Case {
    Case::call(name, "readings", READINGS, move |input| fleet(input.size).map(|fleet| move || job(&fleet)))
}

fn files() -> Vec<Case> {
    let read = |name: &str, write: fn(&Input) -> Result<PathBuf>| {
        Case::call(name, "readings", READINGS, move |input| {
            write(input).map(|path| move || Ok(Table::read_csv(&path)?))
        })
    };
    let quoted = |input: &Input| {
        let text = std::fs::read_to_string(csv(input)?)?;
        input
            .file("fleet", text.lines().map(|line| format!("\"{}\n", line.replacen(',', "\",", 1))).collect::<String>())
    };
    let json_lines = |input: &Input| {
        let line = |reading: fieldtest_status::Reading| {
            let metrics: String =
                reading.metrics.iter().map(|(name, value)| format!(",\"{name}\":{value:?}")).collect();
            let time = json!(reading.time.map(|time| time.to_string()));
            format!("{{\"device\":\"{}\",\"time\":{time}{metrics}}}\n", reading.device)
        };
        input.file("fleet", fleet(input.size)?.readings().map(line).collect::<String>())
    };
    let write = Case::call("status Table::write_csv", "readings", READINGS, |input| {
        let (fleet, path) = (fleet(input.size)?, input.path("written"));
        // Writing over a file would time the disk, as the file system flushes it first.
        Ok(move || Ok(fleet.write_csv(File::create(&path)?).map(|()| std::fs::remove_file(&path))??))
    });
    vec![
        read("status Table::load, CSV", csv).peer("polars", python("read")),
        read("status Table::load, quoted CSV", quoted).peer("polars", python("read")),
        read("status Table::load, JSON Lines", json_lines).peer("polars", python("read_json")),
        write.peer("polars", python("write")),
    ]
}

fn tables() -> Vec<Case> {
    vec![
        on_fleet("status Table::summary", |fleet| Ok(fleet.summary())).peer("polars", python("summary")),
        on_fleet("status Table::correlation", |fleet| Ok(fleet.correlation())).peer("polars", python("correlation")),
        on_fleet("status Table::by_device", |fleet| Ok(fleet.by_device())).peer("polars", python("by_device")),
        on_fleet("status Checks::judge", |fleet| Ok(Checks::default().judge(fleet))),
        on_fleet("status Comparison::judge", |fleet| Ok(Comparison::default().judge(fleet, fleet)?)),
        Case::call("status Evaluation::report", "readings", READINGS, |input| {
            let (plan, fleet) = (Evaluation::load(PLAN)?, fleet(input.size)?);
            let results = Checks::default().judge_each(&fleet);
            Ok(move || Ok(plan.report(&fleet, &results)))
        }),
    ]
}

fn health() -> Vec<Case> {
    let on_log = |name: &str, job: fn(&HealthModel, &Window<'_>) -> Result<()>| {
        Case::call(name, "readings", [60, 50_000], move |input| {
            let (model, log) = (model(10_000)?, log(&boards(1), 1, input.size)?);
            Ok(move || job(&model, &Window::new(log.metrics(), log.values()).times(log.times())))
        })
    };
    vec![
        on_fleet("health HealthParams::fit", |fleet| Ok(params(fleet).fit(fleet.values())?))
            .peer("scikit-learn-intelex", python("train")),
        on_fleet("health HealthParams::fit, Gaussian mixture", |fleet| {
            Ok(params(fleet).clusterer(GaussianMixture::new(4)).fit(fleet.values())?)
        }),
        on_fleet("health HealthParams::fit, DBSCAN", |fleet| {
            Ok(params(fleet).clusterer(Dbscan::default()).fit(fleet.values())?)
        }),
        Case::call("health HealthModel::classify_all", "readings", READINGS, |input| {
            let (model, fleet) = (model(10_000)?, fleet(input.size)?);
            Ok(move || Ok(model.classify_all(fleet.metrics(), fleet.values())?))
        })
        .peer("scikit-learn-intelex", python("classify")),
        on_log("health HealthModel::judge", |model, window| Ok(model.judge_window(window).map(drop)?)),
        on_log("health HealthModel::score", |model, window| Ok(model.score(window).map(drop)?)),
        Case::call("health HealthModel::to_json, from_json", "readings", READINGS, |input| {
            model(input.size).map(|model| move || Ok(HealthModel::from_json(&model.to_json()?)?))
        }),
    ]
}

fn collecting() -> Vec<Case> {
    let sizes = [1_000, 10_000];
    vec![
        Case::call("status Decoder::decode", "messages", READINGS, |input| {
            let messages: Vec<_> = (0..input.size).map(esp32).collect();
            let mut decoder = Decoder::new(Dialect::builtin(), Schema::default())?;
            Ok(move || {
                Ok(messages.iter().try_for_each(|(topic, text)| decoder.decode(topic, text.as_bytes()).map(drop))?)
            })
        }),
        Case::call("status Feed::window, with the sending", "readings", [60, 1_000], |input| {
            let (broker, runtime, board, count) = (Mosquitto::start()?, runtime()?, boards(1).remove(0), input.size);
            let mut feed = runtime.block_on(Feed::connect(&broker.url(), Dialect::esp()))?;
            let device = runtime.block_on(Connection::open(&broker.options()))?;
            let messages: Vec<_> = board.run(0).take(count).map(|status| board.message(Wire::Esp32, &status)).collect();
            Ok(move || {
                let _running = &broker;
                let sending = async {
                    for message in &messages {
                        device.enqueue(message.clone()).await?;
                    }
                    device.flush().await
                };
                let listening = feed.window(board.id(), count, Duration::from_secs(60));
                let (sent, window) = runtime.block_on(async { tokio::join!(sending, listening) });
                Ok(sent.map(|()| window)??)
            })
        }),
        Case::timed("status Collector::run, which is fleet-gate collect", "messages", sizes, |input| drain(input.size))
            .peer("paho", |input| drain_with_paho(&Peers::install("status")?, input.size)),
        Case::call("status Feed::window, polled over HTTP each millisecond", "readings", [5, 60], |input| {
            let (runtime, count) = (runtime()?, input.size);
            let poll = Poll::http(status_page()?).device("lamp").every(Duration::from_millis(1));
            let decoder = Decoder::new(Dialect::builtin(), Schema::default())?;
            let mut feed = runtime.block_on(Feed::open(Sources::default().poll(poll), decoder))?;
            Ok(move || {
                let window = runtime.block_on(feed.window("lamp", count, Duration::from_secs(60)))?;
                anyhow::ensure!(window.len() == count, "readings were lost");
                Ok(())
            })
        }),
    ]
}

/// The URL of a device that answers every request with its status.
fn status_page() -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/json/info", listener.local_addr()?);
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let page = "HTTP/1.0 200 OK\r\n\r\n{\"mac\":\"a4cf12\",\"freeheap\":22216,\"uptime\":815}";
            let _ = socket.read(&mut [0; 1024]).and_then(|_| socket.write_all(page.as_bytes()));
        }
    });
    Ok(url)
}

/// A board that reports without a pause, for as long as the broker that is returned lives.
fn chatter() -> Result<Broker> {
    let (broker, runtime, board) = (Broker::start()?, runtime()?, boards(1).remove(0));
    let connection = runtime.block_on(Connection::open(&broker.options()))?;
    let messages: Vec<Message> = board.run(0).take(20).map(|status| board.message(Wire::Esp32, &status)).collect();
    std::thread::spawn(move || {
        runtime.block_on(async {
            for message in messages.iter().cycle() {
                connection.send(message.clone()).await?;
            }
            anyhow::Ok(())
        })
    });
    Ok(broker)
}

fn commands() -> Vec<Case> {
    let trained = |input: &Input| model(input.size)?.save(input.path("model")).map(|()| csv(input))?;
    let with_model = move |name: &'static str, words: &'static [&'static str]| {
        Case::command(name, "readings", READINGS, move |input| {
            trained(input)?;
            Ok(Invocation::new(&words.iter().map(|word| word as _).collect::<Vec<_>>()))
        })
    };
    vec![
        Case::fixed("fleet-gate"),
        Case::command("fleet-gate train", "readings", READINGS, |input| {
            Ok(Invocation::new(&[&"train", &csv(input)?, &"--out", &"model", &"--html", &"fleet.html"]))
        }),
        with_model("fleet-gate label", &["label", "model", "--good", "0"]),
        with_model("fleet-gate judge", &["judge", "model", "fleet"]),
        with_model("fleet-gate score", &["score", "model", "fleet"]),
        with_model("fleet-gate evaluate", &["evaluate", PLAN, "model", "fleet"]),
        Case::command("fleet-gate compare", "readings", READINGS, |input| {
            Ok(Invocation::new(&[&"compare", &csv(input)?, &"fleet"]))
        }),
        Case::command("fleet-gate export", "readings", [1_000, 10_000], |input| {
            filled(&sqlite_url(input), input.size)?;
            Ok(Invocation::new(&[&"export", &"--store", &sqlite_url(input)]))
        }),
        Case::command("fleet-gate decode", "bytes", [100, 10_000], |input| {
            input.file("stdin", json!({ "Heap": 25, "Note": "x".repeat(input.size) }).to_string())?;
            Ok(Invocation::new(&[&"decode", &"--topic", &"tele/plug/STATE"]))
        }),
        Case::command("fleet-gate watch", "readings", [60, 300], |input| {
            let fleet = log(&boards(1), 0, 500)?.select_metrics(&["free_heap"])?;
            params(&fleet).fit(fleet.values())?.save(input.path("model"))?;
            let (broker, count) = (chatter()?, input.size.to_string());
            let url = broker.url();
            let words = ["watch", "model", "--broker", &url, "--device", "node-0000", "--readings", &count];
            Ok(Invocation::new(&words.iter().map(|word| word as _).collect::<Vec<_>>()).keeping(broker))
        }),
    ]
}
