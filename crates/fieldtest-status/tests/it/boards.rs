//! Simulated boards as tables.

use fieldtest_sim::fleet::{Board, Firmware, Status};
use fieldtest_status::ndarray::Array2;
use fieldtest_status::{Report, Schema, Table, Verdict};

pub(crate) fn board(firmware: &str, seed: u64) -> Board {
    let firmware = Firmware { name: firmware.to_owned(), free_heap: 40_000.0, fs_used: 300_000.0, loop_count: 400.0 };
    Board::new(format!("board-{seed}"), firmware, seed)
}

/// This many readings of one run of each board.
pub(crate) fn log(boards: impl IntoIterator<Item = Board>, run: u64, readings: usize) -> Table {
    let rows: Vec<(Board, Status)> = (boards.into_iter())
        .flat_map(|board| board.run(run).take(readings).map(move |status| (board.clone(), status)))
        .collect();
    let values = Array2::from(rows.iter().map(|(_, status)| status.values()).collect::<Vec<_>>());
    Table::builder(Status::METRICS.map(|name| Schema::default().metric(name)).into(), values)
        .devices(rows.iter().map(|(board, _)| board.id()))
        .firmwares(rows.iter().map(|(board, _)| &board.firmware().name))
        .times(rows.iter().map(|(_, status)| status.time))
        .build()
        .unwrap()
}

/// The checks that have this verdict.
pub(crate) fn checks_with(report: &Report, verdict: Verdict) -> Vec<&str> {
    report.findings.iter().filter(|finding| finding.verdict == verdict).map(|finding| &*finding.check).collect()
}
