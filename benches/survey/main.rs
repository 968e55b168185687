//! Every public operation and example command, on a small input, a usual one and ten times that.
//!
//! Features choose the areas, and arguments the cases, by part of their names.

#[cfg(feature = "adapter")]
mod adapter;
#[cfg(feature = "nets")]
mod formats;
#[cfg(feature = "interop")]
mod interop;
#[cfg(feature = "kmeans")]
mod kmeans;
#[cfg(feature = "mbt")]
mod mbt;
#[cfg(feature = "status")]
mod status;
#[cfg(feature = "status")]
mod stores;

use fieldtest_benches::survey::{self, Case};

const AREAS: &[fn() -> Vec<Case>] = &[
    #[cfg(feature = "status")]
    status::cases,
    #[cfg(feature = "status")]
    stores::cases,
    #[cfg(feature = "kmeans")]
    kmeans::cases,
    #[cfg(feature = "mbt")]
    mbt::cases,
    #[cfg(feature = "nets")]
    formats::cases,
    #[cfg(feature = "interop")]
    interop::cases,
    #[cfg(feature = "adapter")]
    adapter::cases,
];

fn main() -> anyhow::Result<()> {
    survey::run(&AREAS.iter().flat_map(|cases| cases()).collect::<Vec<_>>())
}
