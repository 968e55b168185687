//! MQTT to SQLite, beside a script with paho.

use fieldtest_benches::collecting::{drain, drain_with_paho};
use fieldtest_benches::{Peers, print_table};

const MESSAGES: usize = 100_000;
const RUNS: usize = 3;

pub(crate) fn run() -> anyhow::Result<()> {
    let (peers, mut times) = (Peers::install("status")?, [Vec::new(), Vec::new()]);
    for _ in 0..RUNS {
        times[0].push(drain(MESSAGES)?);
        times[1].push(drain_with_paho(&peers, MESSAGES)?);
    }
    let [ours, peer] = times.map(|mut times| {
        times.sort();
        times[RUNS / 2].as_secs_f64()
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
