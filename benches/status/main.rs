//! Getting readings in: decoding, MQTT to SQLite, and a CSV file to centroids.
//!
//! Name `decode`, `collect` or `csv` after `--` to run only that part.

mod collect;
mod csv;

use std::hint::black_box;

use fieldtest_benches::collecting::esp32;
use fieldtest_benches::{median_time, print_table};
use fieldtest_status::{Decoder, Dialect, Schema};

fn decode() -> anyhow::Result<()> {
    let tasmota = |n: usize| {
        let state = r#"{"Time":"2025-03-04T10:15:00","Uptime":"2T03:04:05","UptimeSec":183845,"Heap":25,"SleepMode":"Dynamic","Sleep":50,"LoadAvg":19,"MqttCount":3,"POWER":"ON","Wifi":{"AP":1,"SSId":"home","Channel":6,"RSSI":64,"Signal":-68,"LinkCount":2,"Downtime":"0T00:00:07"}}"#;
        (format!("tele/plug{}/STATE", n % 1000), state.to_owned())
    };
    let esphome = |n: usize| (format!("node{}/sensor/heap_free/state", n % 1000), (170_000 + n % 997).to_string());
    let mut rows = Vec::new();
    for (family, message) in [("ESP32", esp32 as fn(usize) -> _), ("Tasmota", tasmota), ("ESPHome", esphome)] {
        let messages: Vec<_> = (0..200_000).map(message).collect();
        let mut decoder = Decoder::new(Dialect::builtin(), Schema::default())?;
        let (time, decoded) = median_time(5, || {
            let decoded = messages.iter().map(|(topic, payload)| black_box(decoder.decode(topic, payload.as_bytes())));
            decoded.filter(|decoded| matches!(decoded, Ok(Some(_)))).count()
        });
        anyhow::ensure!(decoded == messages.len(), "only {decoded} {family} messages were decoded");
        rows.push(vec![family.to_owned(), format!("{:.2} million", decoded as f64 / time.as_secs_f64() / 1e6)]);
    }
    print_table(&["Payload", "Decoded a second, on one core"], &rows);
    Ok(())
}

fn main() -> anyhow::Result<()> {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let parts = [("decode", decode as fn() -> _), ("collect", collect::run), ("csv", csv::run)];
    parts
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|w| w == name))
        .try_for_each(|(_, run)| run())
}
