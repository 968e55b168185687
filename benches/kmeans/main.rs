//! K-Means beside scikit-learn, scikit-learn-intelex, linfa-clustering and faiss.
//!
//! Arguments name the parts to run (`start`, `whole`, `skab`, `shapes`, `growth`); with none, all run.
//! `alone` leaves out the peers, and an instruction set's name, such as `AVX2`, holds this crate to it.

mod data;
mod growth;
mod race;
mod racers;

use std::path::Path;

use anyhow::Result;
use fieldtest_core::figure::Bars;
use fieldtest_kmeans::InstructionSet;

use crate::data::{FLEET_ROWS, gaussians};
use crate::race::{Race, Rules};
use crate::racers::Track;

const PARTS: [&str; 5] = ["start", "whole", "skab", "shapes", "growth"];
const KS: [usize; 3] = [2, 8, 32];
/// Rows, columns and the values of k.
const SHAPES: [(usize, usize, &[usize]); 9] = [
    (100, 4, &[1, 8]),
    (2_000, 16, &[2, 256]),
    (30_000, 2, &[3, 64]),
    (200_000, 1, &[1, 256]),
    (200_000, 7, &[1, 16]),
    (200_000, 16, &[2, 256]),
    (10_000_000, 12, &[8]),
    (50_000, 64, &[8, 256]),
    (50_000, 128, &[2, 256]),
];

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().collect();
    let given = |word: &str| arguments.iter().any(|argument| argument == word);
    let wanted = |part| given(part) || !PARTS.into_iter().any(given);
    let named = InstructionSet::available().find(|set| given(&set.to_string()));
    let instruction_set = named.unwrap_or_else(InstructionSet::widest);
    let same_start = Rules { whole_job: false, slow_peers: true, peers: !given("alone"), instruction_set };
    let jobs = [
        ("start", "Same start, at most 20 iterations", same_start),
        ("whole", "Whole job", Rules { whole_job: true, ..same_start }),
    ];
    println!("{} threads, {instruction_set}\n", rayon::current_num_threads());

    let mut track = Track::default();
    for (part, title, rules) in jobs.into_iter().filter(|(part, ..)| wanted(part)) {
        let mut race = Race::default();
        race.both(&mut track, "fleet", &data::fleet(1), &KS, rules)?;
        race.both(&mut track, "Gaussians", &gaussians(FLEET_ROWS, 4), &KS, rules)?;
        race.print(title);
        draw(&race, title, &Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("kmeans-{part}.svg")))?;
    }
    if wanted("skab") {
        match fieldtest_benches::corpus() {
            Ok(corpus) => {
                let (rows, mut race) = (data::skab(&corpus)?, Race::default());
                for (part, _, rules) in jobs {
                    race.cases::<f64>(&mut track, part, &rows, &KS, rules)?;
                }
                race.print(&format!("SKAB, {} real readings of 8 sensors", rows.nrows()));
            }
            Err(error) => println!("SKAB was not run: {error}\n"),
        }
    }
    if wanted("shapes") {
        let mut race = Race::default();
        for (rows, columns, ks) in SHAPES {
            // On small inputs the others have less overhead than the two that lead on large ones.
            let rules = Rules { slow_peers: rows <= 30_000, ..same_start };
            race.both(&mut track, &format!("{rows} x {columns}"), &gaussians(rows, columns), ks, rules)?;
        }
        race.print("Other shapes, from the same start");
    }
    if wanted("growth") {
        growth::print();
    }
    Ok(())
}

fn draw(race: &Race, title: &str, file: &Path) -> Result<()> {
    let bars = race.ratios.iter().map(|(case, ratio)| (case.clone(), vec![(ratio * 10.0).round() / 10.0])).collect();
    let chart = Bars { title: title.to_owned(), parts: vec!["times faster than the fastest peer".to_owned()], bars };
    std::fs::write(file, fieldtest_report::svg(&chart.into()))?;
    println!("Chart: {}\n", file.display());
    Ok(())
}
