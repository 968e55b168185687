//! With no command: trains on a simulated smart home, and judges three live devices through its own broker.

use std::path::PathBuf;
use std::time::Duration;

use fieldtest_core::text::number;
use fieldtest_core::{Finding, Report, Verdict};
use fieldtest_example_common::Outcome;
use fieldtest_mqtt::Broker;
use fieldtest_sim::fleet::{Board, Fault, Firmware, Fleet, METRICS, Wire, smart_home};
use fieldtest_status::ndarray::Array2;
use fieldtest_status::{Dialect, Feed, Schema, Table};

use crate::gate::{self, Gate};
use crate::train;

const READINGS: usize = 60;
const PATIENCE: Duration = Duration::from_secs(30);

/// A fault, and the check that must find it.
type Planted = (Fault, &'static str);

/// Each device's id, what it is, and its fault.
const DEVICES: [(&str, &str, Option<Planted>); 3] = [
    ("b00001", "a sound device", None),
    ("b00002", "a device that is short of memory", Some((Fault::ShortOfMemory { bytes: 12_000.0 }, "free_heap"))),
    (
        "b00003",
        "a device whose flash is filling",
        Some((Fault::FillingFlash { bytes_per_reading: 2_000.0 }, "filling")),
    ),
];

/// Where the report goes unless `--html` says: beside the program, so among the build's other output.
pub(crate) fn report_path() -> PathBuf {
    std::env::current_exe().unwrap_or_default().with_file_name("fleet-gate-demo.html")
}

fn fleet() -> anyhow::Result<Table> {
    let fleet = Fleet::smart_home(1);
    let metrics = METRICS.map(|name| Schema::default().metric(name)).into();
    let table = Table::builder(metrics, Array2::from(fleet.rows().to_vec()));
    let table = table.devices(fleet.sources().map(|profile| &profile.device));
    Ok(table.firmwares(fleet.sources().map(|profile| &profile.firmware)).build()?)
}

pub(crate) async fn run(html: Option<&std::path::Path>) -> anyhow::Result<Outcome> {
    let fleet = fleet()?;
    let model = train::params(&fleet).fit(fleet.values())?;
    let (devices, firmwares) = (fleet.device_ids().names().len(), fleet.firmwares().names().len());
    let trained =
        format!("trained on {} readings of {devices} devices and {firmwares} firmwares", number(fleet.len() as f64));
    let (mut text, mut summary) =
        (format!("{trained}\n"), Report::new("fleet-gate on simulated devices").note(trained));

    let broker = Broker::start()?;
    let (options, mut feed) = (broker.options(), Feed::connect(&broker.url(), Dialect::esp()).await?);
    let mut windows = Vec::new();
    for (seed, (id, what, fault)) in (1..).zip(DEVICES) {
        let board = Board::new(id, Firmware::from(&smart_home()[0]), seed).fault(fault.map(|(fault, _)| fault));
        let publishing = board.publish(&options, Wire::Esp8266, board.run(seed).take(READINGS), Duration::ZERO);
        let (published, readings) = tokio::join!(publishing, feed.window(id, READINGS, PATIENCE));
        let readings = published.map_err(anyhow::Error::from).and(readings.map_err(Into::into))?;

        let report = Gate::default().judge_live(&model, id, &readings)?;
        text += &format!("\n{what}:\n{}\n", in_brief(&report));
        summary = summary.with(as_expected(what, &report, fault.map(|(_, check)| check)));
        summary.figures.extend(report.figures);
        windows.push((id, readings));
    }
    summary
        .figures
        .extend(model.figures(&windows.iter().map(|(id, rows)| gate::window(id, rows)).collect::<Vec<_>>())?);
    summary.figures.push(train::correlation(&fleet).into());
    text += &format!("\n{}  the sound device must pass, and the faulty ones fail", summary.verdict());
    text.extend(html.map(|path| format!("\nreport: {}", path.display())));
    Ok(Outcome::judged(summary).text(text))
}

/// Of a device that did not pass, only the reasons. The title names the device once.
fn in_brief(report: &Report) -> Report {
    let (mut brief, prefix) = (Report::new(&report.title), format!("{}: ", report.title));
    brief.findings.extend(report.findings.iter().filter(|finding| finding.verdict == report.verdict()).cloned());
    brief.findings.iter_mut().for_each(|finding| finding.message = finding.message.replacen(&prefix, "", 1));
    brief.notes.extend(report.notes.iter().filter(|note| note.starts_with("baseline")).cloned());
    brief
}

/// A pass if a sound device passed, or if a faulty one failed the check for its fault.
fn as_expected(what: &str, report: &Report, faulty_check: Option<&str>) -> Finding {
    let failures = || report.findings.iter().filter(|finding| finding.verdict == Verdict::Fail);
    let right =
        faulty_check.map_or(report.verdict() == Verdict::Pass, |check| failures().any(|one| one.check == check));
    let verdict = if right { Verdict::Pass } else { Verdict::Fail };
    Finding::new(verdict, what, format!("{what} gets {}", report.verdict())).details(failures().map(|one| &one.message))
}
