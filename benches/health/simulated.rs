//! Simulated boards that no model was trained on, sound and with each fault.

use fieldtest_benches::boards::{board, log};
use fieldtest_benches::print_table;
use fieldtest_core::figure::{Chart, Series, Tone};
use fieldtest_kmeans::health::{Dbscan, GaussianMixture, HealthParams};
use fieldtest_kmeans::{HealthModel, Label, Verdict};
use fieldtest_sim::fleet::{Board, Fault, Status};
use fieldtest_status::Table;
use serde_json::json;

use crate::{ask_peer, by_gate, by_model, params, percent, rows, share};

/// No limit was tuned on seeds from this one on. Move it after any tuning.
pub(crate) const FIRST_SEED: u64 = 9_000_000;
const FLEETS: u64 = 5;
const FIRMWARES: [&str; 4] = ["plug", "dimmer", "boiler", "hub"];
const TRAINING_BOARDS: u64 = 24;
const TRAINING_READINGS: usize = 1_200;
const HELD_OUT_BOARDS: u64 = 200;
const SEVERITIES: [f64; 7] = [0.125, 0.25, 0.375, 0.5, 0.75, 1.0, 1.5];

/// A fault at some multiple of its reference severity.
type Scaled = fn(f64) -> Fault;

const FAULTS: [(&str, Scaled); 8] = [
    ("leak 50 B", |scale| Fault::Leak { bytes_per_reading: 50.0 * scale }),
    ("10 kB short", |scale| Fault::ShortOfMemory { bytes: 10_000.0 * scale }),
    ("half fragmented", |scale| Fault::Fragmentation { share: 0.5 * scale }),
    ("35 °C hotter", |scale| Fault::Overheating { degrees: 35.0 * scale }),
    ("boot every 15", |scale| Fault::BootLoop { readings_per_boot: (15.0 / scale) as u32 }),
    ("stalls x5", |scale| Fault::WatchdogStalls { factor: 5.0 * scale }),
    ("flash 250 B", |scale| Fault::FillingFlash { bytes_per_reading: 250.0 * scale }),
    ("silent for 30", |scale| Fault::Dropouts { periods: (30.0 * scale) as u32 }),
];

fn boards(fleet: u64, numbers: std::ops::Range<u64>) -> impl Iterator<Item = Board> {
    numbers.map(move |number| board(FIRMWARES[number as usize % FIRMWARES.len()], FIRST_SEED + 1_000 * fleet + number))
}

/// One window of each held-out board of a fleet.
fn held_out(fleet: u64, fault: Option<Fault>) -> anyhow::Result<Vec<Table>> {
    boards(fleet, TRAINING_BOARDS..TRAINING_BOARDS + HELD_OUT_BOARDS)
        .map(|board| log(&[board.fault(fault)], 0, 60))
        .collect()
}

/// A training table, and the held-out windows: sound, then with each fault.
struct Trial {
    fleet: Table,
    cases: Vec<Vec<Table>>,
}

impl Trial {
    fn new(fleet: u64) -> anyhow::Result<Self> {
        let faults = [None].into_iter().chain(FAULTS.map(|(_, fault)| Some(fault(1.0))));
        Ok(Self {
            fleet: log(&boards(fleet, 0..TRAINING_BOARDS).collect::<Vec<_>>(), 0, TRAINING_READINGS)?,
            cases: faults.map(|fault| held_out(fleet, fault)).collect::<Result<_, _>>()?,
        })
    }
}

fn row(name: &str, verdicts: &[Vec<Verdict>]) -> Vec<String> {
    let sound = [name.to_owned(), percent(&verdicts[0], Verdict::Fail), percent(&verdicts[0], Verdict::Pass)];
    sound.into_iter().chain(verdicts[1..].iter().map(|case| percent(case, Verdict::Fail))).collect()
}

/// Trains on each fleet, and judges its windows.
fn measure(
    name: &str,
    trials: &[Trial],
    train: impl Fn(&Table) -> anyhow::Result<HealthModel>,
    judge: fn(&HealthModel, &Table) -> anyhow::Result<Verdict>,
) -> anyhow::Result<Vec<String>> {
    let mut verdicts = vec![Vec::new(); FAULTS.len() + 1];
    for trial in trials {
        let model = train(&trial.fleet)?;
        for (verdicts, windows) in verdicts.iter_mut().zip(&trial.cases) {
            verdicts.extend(windows.iter().map(|window| judge(&model, window)).collect::<Result<Vec<_>, _>>()?);
        }
    }
    Ok(row(name, &verdicts))
}

fn with_defaults(fleet: &Table) -> anyhow::Result<HealthModel> {
    Ok(params(fleet).firmwares(fleet.firmwares()).fit(fleet.values())?)
}

fn without_lines(change: impl Fn(HealthParams) -> HealthParams) -> impl Fn(&Table) -> anyhow::Result<HealthModel> {
    move |fleet| Ok(change(params(fleet)).fit(fleet.values())?)
}

/// The paper's method on everything but the uptime, with the smaller cluster as bad.
fn as_the_paper(fleet: &Table) -> anyhow::Result<HealthModel> {
    let gauges = gauges(fleet)?;
    let mut model = params(&gauges).paper().fit(gauges.values())?;
    model.label(1, Label::Bad)?;
    Ok(model)
}

fn gauges(table: &Table) -> anyhow::Result<Table> {
    Ok(table.select_metrics(&Status::METRICS[1..])?)
}

fn isolation_forest(trials: &[Trial]) -> anyhow::Result<Vec<String>> {
    let job = |trial: &Trial| {
        let windows = trial.cases.iter().flatten().map(|window| Ok(rows(&gauges(window)?)));
        Ok(json!({ "train": rows(&gauges(&trial.fleet)?), "test": windows.collect::<anyhow::Result<Vec<_>>>()? }))
    };
    let failed: Vec<Vec<bool>> = ask_peer("windows", &trials.iter().map(job).collect::<anyhow::Result<Vec<_>>>()?)?;
    let case = |case: usize| {
        let failed =
            failed.iter().flat_map(|trial| &trial[case * HELD_OUT_BOARDS as usize..][..HELD_OUT_BOARDS as usize]);
        failed.map(|&failed| if failed { Verdict::Fail } else { Verdict::Pass }).collect()
    };
    Ok(row("IsolationForest", &(0..=FAULTS.len()).map(case).collect::<Vec<_>>()))
}

pub(crate) fn run() -> anyhow::Result<()> {
    let trials = (0..FLEETS).map(Trial::new).collect::<Result<Vec<_>, _>>()?;
    let mut table = vec![
        measure("**fleet-gate**", &trials, with_defaults, by_gate)?,
        measure("its model alone", &trials, with_defaults, by_model)?,
        measure("the paper's method", &trials, as_the_paper, by_model)?,
        isolation_forest(&trials)?,
        measure("no firmware names, k chosen", &trials, without_lines(|params| params), by_gate)?,
    ];
    for k in 2..=16 {
        table.push(measure(&format!("no names, k = {k}"), &trials, without_lines(|params| params.k(k)), by_gate)?);
    }
    let mixture = without_lines(|params| params.clusterer(GaussianMixture::new(FIRMWARES.len())));
    table.push(measure("no names, Gaussian mixture of 4", &trials, mixture, by_gate)?);
    table.push(measure(
        "no names, DBSCAN",
        &trials,
        without_lines(|params| params.clusterer(Dbscan::default())),
        by_gate,
    )?);

    println!("Simulated boards held out whole: % of {} windows of 60 readings\n", FLEETS * HELD_OUT_BOARDS);
    let header = ["Method", "Sound: fail", "Sound: pass"].into_iter().chain(FAULTS.map(|(name, _)| name));
    print_table(&header.collect::<Vec<_>>(), &table);
    curves(&trials)
}

/// Detection against severity, as a table and as `target/health-detection.svg`.
fn curves(trials: &[Trial]) -> anyhow::Result<()> {
    let models = trials.iter().map(|trial| with_defaults(&trial.fleet)).collect::<Result<Vec<_>, _>>()?;
    let mut series = Vec::new();
    for (name, fault) in FAULTS {
        let mut points = Vec::new();
        for scale in SEVERITIES {
            let mut verdicts = Vec::new();
            for (fleet, model) in (0..).zip(&models) {
                for window in held_out(fleet, Some(fault(scale)))? {
                    verdicts.push(by_gate(model, &window)?);
                }
            }
            points.push((scale, share(&verdicts, Verdict::Fail)));
        }
        series.push(Series { name: name.to_owned(), points, tone: Tone::Plain });
    }
    let line = |series: &Series| {
        [series.name.clone()].into_iter().chain(series.points.iter().map(|(_, share)| format!("{share:.0}"))).collect()
    };
    let scales = SEVERITIES.map(|scale| format!("x{scale}"));
    println!("Detection against severity: % of windows that fail\n");
    print_table(
        &["Fault"].into_iter().chain(scales.iter().map(String::as_str)).collect::<Vec<_>>(),
        &series.iter().map(line).collect::<Vec<_>>(),
    );

    let [title, x_label, y_label] =
        ["Detection against severity", "multiple of the named severity", "% of windows that fail"].map(String::from);
    let chart = Chart { title, x_label, y_label, series, bands: Vec::new() };
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/health-detection.svg");
    Ok(fieldtest_core::text::write(path, fieldtest_report::svg(&chart.into()))?)
}
