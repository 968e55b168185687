//! The health model, on simulated boards.

mod bad_input;
mod clusters;
mod judging;
mod scoring;

use fieldtest_kmeans::health::HealthParams;
use fieldtest_kmeans::ndarray::Array2;
use fieldtest_kmeans::{Better, HealthModel, Metric, Report, Tolerance, Verdict, Window};
use fieldtest_sim::fleet::{Board, Fault, Firmware, Status};

const HEAP: usize = 1;
const TEMPERATURE: usize = 2;
const RSSI: usize = 3;

fn metrics() -> Vec<Metric> {
    vec![
        Metric::new("uptime").unit("s").better(Better::Higher).counter(),
        Metric::new("free_heap").unit("B").better(Better::Higher).tolerance(Tolerance::Relative(0.02)),
        Metric::new("temperature").unit("degC").better(Better::Lower).tolerance(Tolerance::Absolute(12.0)),
        Metric::new("rssi").unit("dBm").better(Better::Higher).surroundings(),
    ]
}

fn board(firmware: &str, seed: u64) -> Board {
    let free_heap = if firmware == "hub" { 220_000.0 } else { 40_000.0 };
    let firmware = Firmware { name: firmware.to_owned(), free_heap, fs_used: 300_000.0, loop_count: 400.0 };
    Board::new(format!("{}-{seed}", firmware.name), firmware, seed)
}

#[derive(Clone)]
struct Log {
    devices: Vec<String>,
    firmwares: Vec<String>,
    times: Vec<f64>,
    values: Array2<f64>,
}

impl Log {
    fn of(boards: impl IntoIterator<Item = Board>, readings: usize) -> Self {
        let rows: Vec<(Board, Status)> = (boards.into_iter())
            .flat_map(|board| board.run(0).take(readings).map(move |status| (board.clone(), status)))
            .collect();
        let values: Vec<_> = rows.iter().map(|(_, s)| [s.uptime, s.free_heap, s.temperature, s.rssi]).collect();
        Self {
            devices: rows.iter().map(|(board, _)| board.id().to_owned()).collect(),
            firmwares: rows.iter().map(|(board, _)| board.firmware().name.clone()).collect(),
            times: rows.iter().map(|(_, status)| status.time).collect(),
            values: Array2::from(values),
        }
    }

    fn params(&self) -> HealthParams {
        HealthModel::params(metrics()).groups(&self.devices).firmwares(&self.firmwares).times(&self.times[..])
    }

    fn train(&self) -> HealthModel {
        self.params().fit(self.values.view()).unwrap()
    }

    fn window(&self) -> Window<'_> {
        Window::new(metrics(), self.values.view()).times(&self.times[..])
    }

    fn shifted(mut self, column: usize, by: f64) -> Self {
        self.values.column_mut(column).mapv_inplace(|value| value + by);
        self
    }

    fn judged_by(&self, model: &HealthModel) -> Report {
        model.judge_window(&self.window()).unwrap()
    }
}

/// Eight plugs and four hubs.
fn fleet() -> Log {
    Log::of((0..12).map(|seed| board(if seed < 8 { "plug" } else { "hub" }, seed)), 600)
}

/// A window of a board that no model was trained on.
fn bench(firmware: &str, fault: impl Into<Option<Fault>>) -> Log {
    Log::of([board(firmware, 100).fault(fault)], 60)
}

fn checks_with(report: &Report, verdict: Verdict) -> Vec<&str> {
    report.findings.iter().filter(|finding| finding.verdict == verdict).map(|finding| &*finding.check).collect()
}
