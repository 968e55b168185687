//! The K-Means kernel. Nothing here is generic over the user's types, so all of it is compiled in this crate.
//!
//! Answers are those of plain f64 arithmetic on the user's rows, but most of the work is done in f32:
//!
//! 1. [`tiles`] centres a few rows at a time and lays them out in f32, 16 to a tile and a column at a time.
//! 2. [`screen`] finds each row's nearest centroid in f32, with a bound on its own rounding error. The few rows too
//!    close to call are decided in f64 by [`centres`].
//! 3. The screen also says how far the centroids may move before any row of a tile can change cluster, and [`block`]
//!    skips the tile until they have.
//! 4. [`tally`] keeps f64 sums, which only the rows that change cluster touch.
//! 5. For a long job, [`sorting`] first puts neighbouring rows together, so that [`boxes`] can rule out most centroids
//!    for a whole group of them, and [`moments`] stand in for a group that has one.
//! 6. Rows that are not sorted and outgrow the cache are screened from a coarse [`sketch`] first.
//!
//! Work is cut into blocks by the data's shape alone and sums are added in block order, so neither the number of
//! threads nor the instruction set changes a bit of the result.

/// Evaluates `$body` with `$constant` set to the number of columns where that is small enough for loops over them to
/// be worth unrolling, and to 0 otherwise.
macro_rules! unrolled {
    ($columns:expr, $constant:ident => $body:expr) => {
        unrolled!($columns, $constant => $body; 1 2 3 4)
    };
    ($columns:expr, $constant:ident => $body:expr; $($small:literal)*) => {
        match $columns {
            $($small => {
                const $constant: usize = $small;
                $body
            })*
            _ => {
                const $constant: usize = 0;
                $body
            }
        }
    };
}

/// Evaluates `$body` with `$simd` bound to the token of a `Level`, compiled for that level's instructions.
///
/// `fearless_simd::dispatch!` would add SSE4.2, which takes a third of the build and gains nothing here over SSE2.
#[cfg(target_arch = "x86_64")]
macro_rules! dispatch {
    ($level:expr, $simd:ident => $body:expr) => {
        match ($level.as_avx512(), $level.as_avx2(), $level.as_sse2().expect("x86-64 has SSE2")) {
            (Some($simd), ..) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            (_, Some($simd), _) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            (.., $simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
        }
    };
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! dispatch {
    ($level:expr, $simd:ident => $body:expr) => {
        fearless_simd::dispatch!($level, $simd => $body)
    };
}

/// Evaluates `$body` with `$view` bound to the f32 or f64 view inside some [`Rows`].
macro_rules! either {
    ($rows:expr, $view:ident => $body:expr) => {
        match $rows {
            $crate::kernel::Rows::F32($view) => $body,
            $crate::kernel::Rows::F64($view) => $body,
        }
    };
}

mod block;
mod boxes;
mod buffer;
mod centres;
mod changes;
mod classify;
#[cfg(target_arch = "x86_64")]
mod halves;
mod instructions;
mod lloyd;
mod moments;
mod prefetch;
mod race;
mod restarts;
mod rows;
mod screen;
mod seeding;
mod silhouette;
mod sketch;
mod sorting;
mod tally;
mod tiles;
mod training;

pub(crate) use classify::Classifier;
pub use instructions::InstructionSet;
pub use restarts::Progress;
pub(crate) use restarts::{Fitted, Job, Start, Watcher, absorb, fit};
pub(crate) use rows::Rows;
pub(crate) use silhouette::silhouettes;
pub(crate) use training::Training;

use rayon::prelude::*;

const CACHE_LINE: usize = 64;
/// The rows in a tile.
const LANES: usize = 16;
/// The rows in a group of [`LANES`] tiles, which are loaded and screened together.
const GROUP_ROWS: usize = LANES * LANES;
/// The rows that a thread takes at a time.
const SHARE_ROWS: usize = SHARE_GROUPS * GROUP_ROWS;
const SHARE_GROUPS: usize = 16;

/// In more columns than this, the box around a group of sorted rows is too large to rule anything out.
const MOST_SORTED_COLUMNS: usize = 8;
const COUNTING: Lanes<u16> = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// A cluster's number.
type Label = u16;
pub(crate) const MOST_CLUSTERS: usize = Label::MAX as usize + 1;
/// One column of a tile.
type Lanes<T = f32> = [T; LANES];

/// Whether one pass over the data takes long enough, about 25 µs, to pay for waking other threads.
fn worth_threads(rows: usize, columns: usize, clusters: usize) -> bool {
    rows.saturating_mul(columns + 4).saturating_mul(clusters.saturating_add(4)) > 4_000_000
}

/// Runs `work` on each item, on the thread pool if `threaded`.
fn for_each<T: Send>(items: impl Iterator<Item = T>, threaded: bool, work: impl Fn(T) + Sync + Send) {
    if threaded { items.collect::<Vec<_>>().into_par_iter().for_each(work) } else { items.for_each(work) }
}
