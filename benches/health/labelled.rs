//! Row-by-row scores on SKAB, the single-hop sensor network and NAB, beside two baselines.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Context;
use fieldtest_benches::{corpus, print_table};
use fieldtest_kmeans::Window;
use fieldtest_status::{Table, Timestamp};
use serde_json::{Value, json};

use crate::{ask_peer, params, rows};

const METHODS: [&str; 3] = ["**fleet-gate score**", "KMeans-distance", "IsolationForest"];

/// One file, split by its set's protocol.
struct Case {
    train: Table,
    test: Table,
    /// For each test row, the labelled anomaly that it is in.
    anomalies: Vec<Option<usize>>,
}

impl Case {
    fn new(table: &Table, training: usize, anomaly: impl Fn(usize) -> Option<usize>) -> Self {
        let [train, test] =
            [0..training, training..table.len()].map(|rows| table.select_rows(&rows.collect::<Vec<_>>()));
        Self { train, test, anomalies: (training..table.len()).map(anomaly).collect() }
    }

    fn by_column(table: &Table, training: usize, column: &str) -> Self {
        Self::new(table, training, |row| table.text(column)?.get(row).starts_with('1').then_some(0))
    }

    fn ours(&self) -> anyhow::Result<Vec<bool>> {
        let model = params(&self.train).fit(self.train.values())?;
        Ok(model
            .score(&Window::new(self.test.metrics(), self.test.values()))?
            .iter()
            .map(|row| row.anomalous)
            .collect())
    }
}

#[derive(Default)]
struct Tally {
    /// Rows by whether they are labelled, then by whether they alarm.
    rows: [[f64; 2]; 2],
    caught: usize,
    false_runs: usize,
}

impl Tally {
    fn add(&mut self, case: &Case, alarms: &[bool]) {
        let rows: Vec<_> = case.anomalies.iter().zip(alarms).collect();
        rows.iter().for_each(|&(anomaly, &alarm)| self.rows[usize::from(anomaly.is_some())][usize::from(alarm)] += 1.0);
        self.caught +=
            rows.chunk_by(|a, b| a.0 == b.0).filter(|run| run[0].0.is_some() && run.iter().any(|row| *row.1)).count();
        self.false_runs += rows.chunk_by(|a, b| a == b).filter(|run| run[0] == (&None, &true)).count();
    }

    fn false_alarms(&self) -> f64 {
        100.0 * self.rows[0][1] / (self.rows[0][0] + self.rows[0][1])
    }

    fn f1_and_rates(&self) -> String {
        let [[_, false_alarms], [misses, hits]] = self.rows;
        let f1 = hits / (hits + (false_alarms + misses) / 2.0);
        format!("{f1:.3} / {:.1} / {:.1}", self.false_alarms(), 100.0 * misses / (misses + hits))
    }
}

/// A tally for each of the methods.
fn tallies(cases: &[Case]) -> anyhow::Result<[Tally; 3]> {
    let jobs: Vec<_> =
        cases.iter().map(|case| json!({ "train": rows(&case.train), "test": rows(&case.test) })).collect();
    let mut tallies: [Tally; 3] = Default::default();
    for (case, [distance, forest]) in cases.iter().zip(ask_peer::<Vec<[Vec<bool>; 2]>>("rows", &jobs)?) {
        tallies.iter_mut().zip([case.ours()?, distance, forest]).for_each(|(tally, alarms)| tally.add(case, &alarms));
    }
    Ok(tallies)
}

fn skab(folder: &Path, parts: &[&str]) -> anyhow::Result<Vec<Case>> {
    let mut cases = Vec::new();
    for part in parts {
        for file in std::fs::read_dir(folder.join("skab").join(part))? {
            cases.push(Case::by_column(&Table::read_csv(file?.path())?, 400, "anomaly"));
        }
    }
    Ok(cases)
}

fn single_hop(folder: &Path) -> anyhow::Result<Vec<Case>> {
    let motes =
        Table::read_csv(folder.join("wsn-single-hop.csv"))?.select_metrics(&["humidity", "temperature"])?.by_device();
    Ok(motes.iter().map(|(_, mote)| Case::by_column(mote, 2_000, "label")).collect())
}

fn nab(folder: &Path) -> anyhow::Result<Vec<Case>> {
    let labels: BTreeMap<String, Value> = serde_json::from_slice(&std::fs::read(folder.join("nab/labels.json"))?)?;
    let seconds = |text: &String| anyhow::Ok(format!("{text}Z").parse::<Timestamp>()?.as_second() as f64);
    let case = |(file, labels): (String, Value)| {
        let table = Table::read_csv(folder.join("nab").join(file))?;
        let windows: Vec<[String; 2]> = serde_json::from_value(labels["windows"].clone())?;
        let windows =
            windows.iter().map(|[from, to]| Ok(seconds(from)?..=seconds(to)?)).collect::<anyhow::Result<Vec<_>>>()?;
        let times = table.times().context("a NAB file has no times")?;
        Ok(Case::new(&table, (table.len() * 15 / 100).min(750), |row| {
            windows.iter().position(|window| window.contains(&times[row]))
        }))
    };
    labels.into_iter().map(case).collect()
}

pub(crate) fn run() -> anyhow::Result<()> {
    let folder = corpus()?.join("status");
    let (faulty, sound) =
        (tallies(&skab(&folder, &["other", "valve1", "valve2"])?)?, tallies(&skab(&folder, &["anomaly-free"])?)?);
    let (single_hop, nab) = (tallies(&single_hop(&folder)?)?, tallies(&nab(&folder)?)?);
    let row = |(method, name): (usize, &str)| {
        let nab = &nab[method];
        vec![
            name.to_owned(),
            faulty[method].f1_and_rates(),
            format!("{:.1}", sound[method].false_alarms()),
            single_hop[method].f1_and_rates(),
            format!("{} / {:.1} / {}", nab.caught, nab.false_alarms(), nab.false_runs),
        ]
    };
    println!("Labelled sets\n");
    let header = [
        "Method",
        "SKAB: F1 / false % / missed %",
        "SKAB anomaly-free: alarms %",
        "Single-hop: F1 / false % / missed %",
        "NAB: caught / false % / false runs",
    ];
    print_table(&header, &METHODS.into_iter().enumerate().map(row).collect::<Vec<_>>());
    Ok(())
}
