//! From a CSV file of the smart-home fleet to eight centroids, the best of ten restarts.

use std::fs::File;

use fieldtest_benches::{Peers, median_time, print_table};
use fieldtest_kmeans::KMeans;
use fieldtest_sim::fleet::Fleet;
use fieldtest_status::ndarray::Array2;
use fieldtest_status::{Metric, Table};
use linfa::DatasetBase;
use linfa::traits::Fit;

const RUNS: usize = 5;

#[derive(serde::Deserialize)]
struct Timing {
    read: f64,
    total: f64,
    inertia: f64,
}

pub(crate) fn run() -> anyhow::Result<()> {
    let (fleet, folder) = (Fleet::smart_home(1), tempfile::tempdir()?);
    let path = folder.path().join("fleet.csv");
    let metrics = ["free_heap", "rssi", "fs_used", "max_loop_wdt_cnt"].map(Metric::new).to_vec();
    Table::builder(metrics, Array2::from(fleet.rows().to_vec()))
        .devices(fleet.sources().map(|profile| &profile.device))
        .firmwares(fleet.sources().map(|profile| &profile.firmware))
        .times((0..fleet.rows().len()).map(|row| 1_626_000_000.0 + row as f64))
        .build()?
        .write_csv(File::create(&path)?)?;

    let (read, _) = median_time(RUNS, || Table::read_csv(&path));
    let mut seeds = 0..;
    let (total, model) = median_time(RUNS, || {
        let table = Table::read_csv(&path)?;
        anyhow::Ok(
            KMeans::params(8).n_runs(10).seed(seeds.next().unwrap_or(0)).fit(&DatasetBase::from(table.values()))?,
        )
    });
    let ours = Timing { read: read.as_secs_f64(), total: total.as_secs_f64(), inertia: model?.inertia_sum() };

    let row = |name: &str, Timing { read, total, inertia }: &Timing| {
        let [read, whole] = [read, total].map(|time| format!("{:.0} ms", time * 1e3));
        vec![
            name.to_owned(),
            read,
            whole,
            format!("{:.1}x", total / ours.total),
            format!("{:.4}", inertia / ours.inertia),
        ]
    };
    let (peers, mut rows) = (Peers::install("status")?, vec![row("fieldtest", &ours)]);
    for (peer, name) in [("pandas", "pandas and scikit-learn"), ("polars", "polars and scikit-learn-intelex")] {
        rows.push(row(name, &peers.run("status_csv.py", [peer, &path.display().to_string(), &RUNS.to_string()])?));
    }
    print_table(&["CSV to centroids", "Reading", "In all", "Time against ours", "Inertia against ours"], &rows);
    Ok(())
}
