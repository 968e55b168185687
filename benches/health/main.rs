//! How often the health gate cries wolf and how often it misses, beside other methods; and how fast it classifies.
//!
//! Name parts (`simulated`, `boards`, `labelled`, `compare`, `speed`) to run only those.

mod boards;
mod compare;
mod labelled;
mod simulated;
mod speed;

use std::io::Write;

use fieldtest_benches::Peers;
use fieldtest_kmeans::health::HealthParams;
use fieldtest_kmeans::{HealthModel, Verdict, Window};
use fieldtest_status::{Checks, Table};
use serde::de::DeserializeOwned;

type Part = fn() -> anyhow::Result<()>;

fn main() -> anyhow::Result<()> {
    let parts: [(&str, Part); 5] = [
        ("simulated", simulated::run),
        ("boards", boards::run),
        ("labelled", labelled::run),
        ("compare", compare::run),
        ("speed", speed::run),
    ];
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let chosen = parts.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name));
    chosen.into_iter().try_for_each(|(_, run)| run())
}

/// Training with defaults, but for the firmware lines.
fn params(fleet: &Table) -> HealthParams {
    HealthModel::params(fleet.metrics()).groups(fleet.device_ids()).times(fleet.times())
}

/// The model's verdict on one device.
fn by_model(model: &HealthModel, readings: &Table) -> anyhow::Result<Verdict> {
    let window = Window::new(readings.metrics(), readings.values()).times(readings.times());
    Ok(model.judge_window(&window.firmware(readings.firmwares().get(0)))?.verdict())
}

/// The verdict of `fleet-gate judge`: the model and the checks together.
fn by_gate(model: &HealthModel, readings: &Table) -> anyhow::Result<Verdict> {
    Ok(by_model(model, readings)?.max(Checks::default().judge(readings).verdict()))
}

/// The share of the verdicts that are `wanted`, as a percentage.
fn share(verdicts: &[Verdict], wanted: Verdict) -> f64 {
    100.0 * verdicts.iter().filter(|&&verdict| verdict == wanted).count() as f64 / verdicts.len() as f64
}

fn percent(verdicts: &[Verdict], wanted: Verdict) -> String {
    format!("{:.1}", share(verdicts, wanted))
}

fn rows(table: &Table) -> Vec<Vec<f64>> {
    table.values().rows().into_iter().map(|row| row.to_vec()).collect()
}

/// Hands jobs to `peers/health.py`.
fn ask_peer<T: DeserializeOwned>(mode: &str, jobs: &[serde_json::Value]) -> anyhow::Result<T> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(&serde_json::to_vec(jobs)?)?;
    Peers::install("health")?.run("health.py", [mode.as_ref(), file.path().as_os_str()])
}
