//! fieldtest-status through its public interface.

mod boards;
mod checks;
mod collector;
mod compare;
mod dialects;
mod evaluation;
mod feed;
mod files;
mod logs;
#[cfg(any(feature = "mysql", feature = "mongodb"))]
mod servers;
mod stores;
mod table;

use std::path::PathBuf;

fn corpus(file: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("FIELDTEST_CORPUS").expect("FIELDTEST_CORPUS names the corpus"))
        .join("status")
        .join(file)
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config { cases, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() }
}
