//! Lists the rows of a batch of tiles whose labels change. Branching on each row or tile would be hard to predict.

use fearless_simd::prelude::*;
use fearless_simd::u16x16;

use super::tally::Move;
use super::{COUNTING, LANES, Label, Lanes};

/// The tiles whose changes are tallied together, few enough that their rows are still in cache.
pub(super) const BATCH: usize = 4 * LANES;
pub(super) const BATCH_ROWS: usize = BATCH * LANES;

/// Stores the labels `found` for the `chosen` tiles, lists the rows that moved, and returns how many they are.
#[inline(always)]
pub(super) fn relabel<S: Simd>(
    simd: S,
    labels: &mut [Lanes<Label>],
    chosen: &[u32],
    found: &[Lanes<Label>; BATCH],
    places: &mut [u16; BATCH_ROWS],
    moves: &mut [Move; BATCH_ROWS],
) -> usize {
    // Only AVX-512 compresses a vector in one instruction.
    let compresses = S::f32s::LEN == LANES;
    let (mut count, mut place, mut bits) = (0, u16x16::load_array(simd, COUNTING), [0; BATCH]);
    for ((&tile, found), bits) in chosen.iter().zip(found).zip(&mut bits) {
        let changed = u16x16::load_array_ref(simd, &labels[tile as usize]).simd_ne(u16x16::load_array_ref(simd, found));
        *bits = changed.to_bitmask() as u16;
        if compresses {
            place.compress(changed).store_slice(&mut places[count..count + LANES]);
            count += bits.count_ones() as usize;
            place += LANES as u16;
        }
    }
    if !compresses {
        count = list_ones(&bits[..chosen.len().next_multiple_of(4)], places);
    }
    for (change, &place) in moves.iter_mut().zip(&places[..count]) {
        let place = place as usize % BATCH_ROWS;
        let (row, to) = (chosen[place / LANES] * LANES as u32 + (place % LANES) as u32, found.as_flattened()[place]);
        *change = Move { row, from: std::mem::replace(&mut labels.as_flattened_mut()[row as usize], to), to };
    }
    count
}

/// Lists the places of the bits that are set, four at a time whether or not there are as many, and counts them.
#[inline(always)]
fn list_ones(bits: &[u16], places: &mut [u16; BATCH_ROWS]) -> usize {
    let mut count = 0;
    for (index, parts) in bits.as_chunks::<4>().0.iter().enumerate() {
        let mut word = parts.iter().rev().fold(0, |word, &part| word << 16 | u64::from(part));
        let end = count + word.count_ones() as usize;
        for four in places[count..].as_chunks_mut::<4>().0 {
            for place in four {
                *place = (64 * index) as u16 + word.trailing_zeros() as u16;
                word &= word.wrapping_sub(1);
            }
            if word == 0 {
                break;
            }
        }
        count = end;
    }
    count
}
