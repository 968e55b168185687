//! Firmware against firmware.

use fieldtest_benches::boards::{board, log};
use fieldtest_benches::print_table;
use fieldtest_kmeans::Verdict;
use fieldtest_sim::fleet::Fault;
use fieldtest_status::{Comparison, Table};
use rand_pcg::Pcg64;
use rand_pcg::rand_core::{Rng, SeedableRng};

use crate::simulated::FIRST_SEED;
use crate::{boards, percent};

fn row(name: &str, pairs: impl Iterator<Item = anyhow::Result<(Table, Table)>>) -> anyhow::Result<Vec<String>> {
    let judge =
        |(baseline, candidate): (Table, Table)| Ok(Comparison::default().judge(&baseline, &candidate)?.verdict());
    let verdicts = pairs.map(|pair| judge(pair?)).collect::<anyhow::Result<Vec<_>>>()?;
    Ok(vec![
        name.to_owned(),
        verdicts.len().to_string(),
        percent(&verdicts, Verdict::Fail),
        percent(&verdicts, Verdict::Pass),
    ])
}

/// Twelve boards of one firmware, split at random.
fn halves(split: u64, loss: f64) -> anyhow::Result<(Table, Table)> {
    let mut random = Pcg64::seed_from_u64(FIRST_SEED + split);
    let mut all: Vec<_> = (0..12).map(|number| board("plug", FIRST_SEED + 12 * (split / 20) + number)).collect();
    all.sort_by_cached_key(|_| random.next_u64());
    let candidates: Vec<_> = all.drain(6..).map(|board| board.fault(Fault::ShortOfMemory { bytes: loss })).collect();
    Ok((log(&all, 0, 300)?, log(&candidates, 0, 300)?))
}

/// One board on two boots.
fn reflash(number: u64, loss: f64) -> anyhow::Result<(Table, Table)> {
    let board = board(["plug", "hub"][number as usize % 2], FIRST_SEED + number);
    Ok((log(std::slice::from_ref(&board), 0, 60)?, log(&[board.fault(Fault::ShortOfMemory { bytes: loss })], 1, 60)?))
}

pub(crate) fn run() -> anyhow::Result<()> {
    // Each window of a real board against each other one: within one run, and from one run to another.
    let (mut within, mut across) = (Vec::new(), Vec::new());
    for (_, board) in boards::load()?.by_device() {
        let runs = boards::runs(&board);
        let windows: Vec<_> = runs
            .iter()
            .enumerate()
            .flat_map(|(run, windows)| windows.iter().map(move |window| (run, window)))
            .collect();
        for (index, &(run, earlier)) in windows.iter().enumerate() {
            for &(later_run, later) in &windows[index + 1..] {
                if run == later_run { &mut within } else { &mut across }.push((earlier.clone(), later.clone()));
            }
        }
    }
    let real = |name: &str, pairs: &[(Table, Table)], loss: f64| {
        row(
            name,
            pairs.iter().map(|(earlier, later)| {
                Ok((earlier.clone(), boards::changed(later, "free_heap", |_, heap| heap - loss)?))
            }),
        )
    };
    let table = [
        row("simulated: two halves of 12 boards", (0..200).map(|split| halves(split, 0.0)))?,
        row("the same, one half 2 kB short", (0..200).map(|split| halves(split, 2_000.0)))?,
        row("simulated: one board, reflashed", (0..2_000).map(|number| reflash(number, 0.0)))?,
        row("the same, 2 kB short", (0..2_000).map(|number| reflash(number, 2_000.0)))?,
        real("real: two windows of one run", &within, 0.0)?,
        real("the same, 2 kB short", &within, 2_000.0)?,
        real("real: one board, in runs hours or days apart", &across, 0.0)?,
        real("the same, 2 kB short", &across, 2_000.0)?,
    ];
    println!("compare: % of runs\n");
    print_table(&["Case", "Runs", "Fail", "Pass"], &table);
    Ok(())
}
