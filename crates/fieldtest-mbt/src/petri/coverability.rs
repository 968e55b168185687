//! Karp and Miller's search, which ends on unbounded nets too.

use super::net::{Marking, Net, OMEGA};
use crate::{Result, Steps};

/// How many pairs of markings may be compared.
const MOST_WORK: usize = 5_000_000;

pub(super) struct Coverability {
    pub(super) unbounded: Vec<bool>,
    /// Which transitions can fire, if the search came to its end.
    pub(super) fired: Option<Vec<bool>>,
}

/// If `later` can do all that `earlier` can, the places in which it has more tokens.
pub(super) fn growth(net: &Net, earlier: &Marking, later: &Marking) -> Option<Vec<u32>> {
    // More tokens in a place that inhibits would disable transitions.
    let mut inhibiting = net.firings.iter().flat_map(|firing| &firing.inhibitors);
    let covers = earlier.tokens.iter().all(|&(place, count)| later.count(place) >= count)
        && earlier.values == later.values
        && inhibiting.all(|&(place, _)| earlier.count(place) == later.count(place));
    let grown = later.tokens.iter().filter(|&&(place, count)| count > earlier.count(place));
    covers.then(|| grown.map(|&(place, _)| place).collect())
}

pub(super) fn search(net: &Net) -> Result<Coverability> {
    let (mut unbounded, mut fired) = (vec![false; net.places.len()], vec![false; net.firings.len()]);
    // Each marking with its parent.
    let mut tree = vec![(net.initial(), None)];
    let (mut pending, mut work) = (vec![0], 0);
    while let Some(parent) = pending.pop() {
        for step in Steps::of(net, &tree[parent].0)?.drain() {
            step.edge.into_iter().for_each(|edge| fired[edge] = true);
            let mut marking = step.target;
            for ancestor in std::iter::successors(Some(parent), |&index| tree[index].1) {
                let grown = growth(net, &tree[ancestor].0, &marking).unwrap_or_default();
                marking
                    .tokens
                    .iter_mut()
                    .filter(|(place, _)| grown.contains(place))
                    .for_each(|(_, count)| *count = OMEGA);
                grown.into_iter().for_each(|place| unbounded[place as usize] = true);
            }
            work += tree.len();
            if work > MOST_WORK {
                return Ok(Coverability { unbounded, fired: None });
            }
            if !tree.iter().rev().any(|(known, _)| growth(net, &marking, known).is_some()) {
                pending.push(tree.len());
                tree.push((marking, Some(parent)));
            }
        }
    }
    Ok(Coverability { unbounded, fired: Some(fired) })
}
