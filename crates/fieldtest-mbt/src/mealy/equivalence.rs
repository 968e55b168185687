//! Looking for a word on which a black box and a hypothesis differ.

use super::black_box::BlackBox;
use super::complete;
use super::table::{Separator, Table, Word};
use super::tree::ROOT;
use crate::{Result, Rng, Sut};

/// Sends a word, and returns it up to the first output that the hypothesis gets wrong.
pub(super) async fn check<S: Sut>(system: &mut BlackBox<'_, S>, table: &Table, word: &[usize]) -> Result<Option<Word>> {
    let (mut node, mut state) = (ROOT, 0);
    for (length, &input) in (1..).zip(word) {
        node = system.step(node, input).await?;
        if system.tree.output(node) != table.output(state, input) {
            return Ok(Some(word[..length].to_vec()));
        }
        state = table.target(state, input);
    }
    Ok(None)
}

/// Each test takes a transition, wanders on, and ends with a word that tells the state reached from another.
pub(super) async fn random_tests<S: Sut>(
    system: &mut BlackBox<'_, S>,
    table: &Table,
    basis: &[usize],
    tests: usize,
    rng: &mut Rng,
) -> Result<Option<Word>> {
    let separator = Separator::new(table)?;
    for _ in 0..tests {
        let mut state = rng.below(table.states);
        let mut word = system.tree.word(ROOT, basis[state]);
        let stop = [0.4, 0.15, 0.05][rng.below(3)];
        loop {
            // Most transitions of a real device stay put, and a hidden state is likelier to lie behind one that does not.
            let tries = if rng.chance(0.5) { 4 } else { 1 };
            let mut input = 0;
            for _ in 0..tries {
                input = rng.below(table.inputs);
                if table.target(state, input) != state {
                    break;
                }
            }
            word.push(input);
            state = table.target(state, input);
            if rng.chance(stop) {
                break;
            }
        }
        word.extend(separator.word(state, rng.below(table.states)));
        if let Some(found) = check(system, table, &word).await? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// Runs the hypothesis's complete suite, in a random order.
pub(super) async fn complete_tests<S: Sut>(
    system: &mut BlackBox<'_, S>,
    table: &Table,
    extra_states: usize,
    rng: &mut Rng,
) -> Result<Option<Word>> {
    let mut words = complete::words(table, extra_states)?;
    while !words.is_empty() {
        if let Some(found) = check(system, table, &words.swap_remove(rng.below(words.len()))).await? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}
