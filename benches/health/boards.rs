//! The real ESP32 boards, one left out at a time.

use fieldtest_benches::{corpus, print_table};
use fieldtest_core::stats::median;
use fieldtest_kmeans::Verdict;
use fieldtest_status::Table;

use crate::{by_gate, params, percent};

pub(crate) fn load() -> anyhow::Result<Table> {
    Ok(Table::read_csv(corpus()?.join("status/esp32-all.csv"))?)
}

/// A board's runs: its readings, split at each gap of over ten periods, in windows of 60.
pub(crate) fn runs(board: &Table) -> Vec<Vec<Table>> {
    let times = board.times().unwrap_or_default();
    let period = median(times.windows(2).map(|pair| pair[1] - pair[0]));
    let rows: Vec<usize> = (0..times.len()).collect();
    let runs = rows.chunk_by(|&a, &b| times[b] - times[a] <= 10.0 * period);
    runs.map(|run| run.chunks_exact(60).map(|rows| board.select_rows(rows)).collect()).collect()
}

/// The window with each value of one metric changed, given its row.
pub(crate) fn changed(window: &Table, metric: &str, change: impl Fn(f64, f64) -> f64) -> anyhow::Result<Table> {
    let mut values = window.values().to_owned();
    for ((row, column), value) in values.indexed_iter_mut() {
        if window.metrics()[column].name == metric {
            *value = change(row as f64, *value);
        }
    }
    let table = Table::builder(window.metrics().to_vec(), values).devices(window.device_ids());
    Ok(table.times(window.times().unwrap_or_default().iter().copied()).build()?)
}

pub(crate) fn run() -> anyhow::Result<()> {
    let (all, mut verdicts) = (load()?, [const { Vec::new() }; 4]);
    for (id, board) in all.by_device() {
        let others =
            all.select_rows(&(0..all.len()).filter(|&row| all.device_ids().get(row) != id).collect::<Vec<_>>());
        let hottest = others.column("temperature").into_iter().flatten().copied().fold(f64::MIN, f64::max);
        let model = params(&others).fit(others.values())?;
        for window in runs(&board).concat() {
            let leaking = changed(&window, "free_heap", |row, heap| heap - 50.0 * row)?;
            let short = changed(&window, "free_heap", |_, heap| 0.8 * heap)?;
            let hot = changed(&window, "temperature", |_, _| hottest + 35.0)?;
            for (verdicts, case) in verdicts.iter_mut().zip([window, leaking, short, hot]) {
                verdicts.push(by_gate(&model, &case)?);
            }
        }
    }
    let names =
        ["as recorded", "a leak of 50 B a reading", "a fifth of the heap lost", "35 °C above any trained reading"];
    let row = |(name, verdicts): (&str, &Vec<Verdict>)| {
        vec![name.to_owned(), percent(verdicts, Verdict::Fail), percent(verdicts, Verdict::Pass)]
    };
    println!("Real ESP32 boards, one left out at a time: % of {} windows\n", verdicts[0].len());
    print_table(&["Readings", "Fail", "Pass"], &names.into_iter().zip(&verdicts).map(row).collect::<Vec<_>>());
    Ok(())
}
