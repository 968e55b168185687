//! Cheap identifiers: few, short words that tell one state from all the others.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::table::{Separator, Table, Word};

/// The longest word that is searched for. States that need more get a word for the pair.
const MAX_LENGTH: usize = 14;

/// Roughly how many steps of the machine the search may take for each length, over all states.
const EFFORT: usize = 4_000_000;

/// A word, and the states that it separates from the one being identified.
#[derive(Clone)]
struct Candidate {
    word: Word,
    separated: FixedBitSet,
}

/// A word being extended.
struct Partial {
    candidate: Candidate,
    state: usize,
    /// The other states that have answered alike so far, and where each is now.
    alike: Vec<(u32, u32)>,
}

/// Words that together separate `state` from every other, at a low cost when each needs `access` inputs before it.
pub(super) fn cheapest(table: &Table, separator: &Separator<'_>, state: usize, access: usize) -> Vec<Word> {
    let width = (EFFORT / (table.states * table.states * table.inputs).max(1)).clamp(1, 200);
    let mut candidates = search(table, state, width);
    let mut open = FixedBitSet::with_capacity(table.states);
    open.insert_range(..);
    open.remove(state);

    let mut unseparated = open.clone();
    candidates.iter().for_each(|candidate| unseparated.difference_with(&candidate.separated));
    while let Some(other) = unseparated.minimum() {
        let word = separator.word(state, other);
        let mut separated = FixedBitSet::with_capacity(table.states);
        separated.extend(open.ones().filter(|&other| table.separates_after(state, other, &word).is_some()));
        unseparated.difference_with(&separated);
        unseparated.remove(other);
        candidates.push(Candidate { word, separated });
    }

    let cover = Cover { candidates: &candidates, access };
    let best = cover.best(&open, if width >= 20 { 2 } else { 0 });
    best.into_iter().map(|candidate| candidate.word.clone()).collect()
}

/// A beam search for words that separate many states, with the shortest word found for each set of them.
fn search(table: &Table, state: usize, width: usize) -> Vec<Candidate> {
    let alike = (0..table.states as u32).filter(|&other| other as usize != state).map(|other| (other, other)).collect();
    let empty = Candidate { word: Word::new(), separated: FixedBitSet::with_capacity(table.states) };
    let mut beam = vec![Partial { candidate: empty, state, alike }];
    let (mut candidates, mut sets, mut positions) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
    for _ in 0..MAX_LENGTH {
        let mut longer: Vec<Partial> =
            beam.iter().flat_map(|partial| (0..table.inputs).map(|input| extend(table, partial, input))).collect();
        for Partial { candidate, .. } in &longer {
            if !candidate.separated.is_clear() && sets.insert(candidate.separated.clone()) {
                candidates.push(candidate.clone());
            }
        }
        // One word that does it all is cheaper than any longer one.
        if longer.iter().any(|partial| partial.candidate.separated.count_ones(..) + 1 == table.states) {
            break;
        }
        longer.retain(|partial| !partial.alike.is_empty());
        // A state that has merged with ours is lost to this word, which is worse than one not yet separated.
        longer.sort_by_cached_key(|partial| {
            std::cmp::Reverse(3 * partial.candidate.separated.count_ones(..) + 2 * partial.alike.len())
        });
        let is_new = |partial: &Partial| {
            positions.insert((partial.state, partial.alike.clone(), partial.candidate.separated.clone()))
        };
        beam = longer.into_iter().filter(is_new).take(width).collect();
    }
    candidates
}

fn extend(table: &Table, partial: &Partial, input: usize) -> Partial {
    let (mut candidate, mut alike) = (partial.candidate.clone(), Vec::new());
    candidate.word.push(input);
    let (output, state) = (table.output(partial.state, input), table.target(partial.state, input));
    for &(other, now) in &partial.alike {
        let cell = table.row(now as usize)[input];
        if cell.output != output {
            candidate.separated.insert(other as usize);
        } else if cell.target as usize != state {
            alike.push((other, cell.target));
        }
    }
    Partial { candidate, state, alike }
}

/// Weighted set cover.
struct Cover<'c> {
    candidates: &'c [Candidate],
    access: usize,
}

impl<'c> Cover<'c> {
    /// Greedy, but the first `branchings` choices are each tried several ways.
    fn best(&self, open: &FixedBitSet, branchings: usize) -> Vec<&'c Candidate> {
        const WAYS: usize = 12;
        let cost = |candidate: &Candidate| self.access + candidate.word.len();
        let (mut open, mut chosen) = (open.clone(), Vec::new());
        while !open.is_clear() {
            let gains =
                self.candidates.iter().map(|candidate| (candidate.separated.intersection_count(&open), candidate));
            let mut useful: Vec<_> = gains.filter(|&(gain, _)| gain > 0).collect();
            let left = open.count_ones(..);
            let finishing = useful
                .iter()
                .filter(|&&(gain, _)| gain == left)
                .map(|&(_, candidate)| candidate)
                .min_by_key(|candidate| cost(candidate));
            useful.sort_by(|a, b| (b.0 * cost(a.1)).cmp(&(a.0 * cost(b.1))));
            if branchings > 0 {
                let after = |&(_, first): &(usize, &'c Candidate)| {
                    let mut rest = open.clone();
                    rest.difference_with(&first.separated);
                    [vec![first], self.best(&rest, branchings - 1)].concat()
                };
                let covers = useful.iter().take(WAYS).map(after).chain(finishing.map(|candidate| vec![candidate]));
                return covers
                    .min_by_key(|cover| cover.iter().map(|candidate| cost(candidate)).sum::<usize>())
                    .unwrap_or_default();
            }
            let Some(next) = finishing.or(useful.first().map(|&(_, candidate)| candidate)) else { break };
            open.difference_with(&next.separated);
            chosen.push(next);
        }
        chosen
    }
}
