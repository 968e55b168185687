//! Simulated boards as tables.

use fieldtest_sim::fleet::{Board, Firmware, Status, smart_home};
use fieldtest_status::ndarray::Array2;
use fieldtest_status::{Schema, Table};

/// A board on one of the simulated smart home's firmwares.
pub fn board(firmware: &str, seed: u64) -> Board {
    let profiles = smart_home();
    let profile = profiles.iter().find(|profile| profile.firmware == firmware).unwrap_or(&profiles[0]);
    Board::new(seed.to_string(), Firmware::from(profile), seed)
}

/// This many readings of one run of each board.
pub fn log(boards: &[Board], run: u64, readings: usize) -> anyhow::Result<Table> {
    let statuses: Vec<Status> = boards.iter().flat_map(|board| board.run(run).take(readings)).collect();
    let sources = || boards.iter().flat_map(|board| std::iter::repeat_n(board, readings));
    let metrics = Status::METRICS.map(|name| Schema::default().metric(name)).into();
    Ok(Table::builder(metrics, Array2::from(statuses.iter().map(Status::values).collect::<Vec<_>>()))
        .devices(sources().map(Board::id))
        .firmwares(sources().map(|board| &board.firmware().name))
        .times(statuses.iter().map(|status| status.time))
        .build()?)
}
