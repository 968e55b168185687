//! Takes very long links down the right of the drawing. A cell on each layer would make its cost quadratic.

use std::collections::BTreeMap;

use super::{Cell, Link, connect};

/// A link over more rows than this takes a lane.
pub(super) const LONGEST_THREADED: usize = 24;
const PITCH: f64 = 14.0;

/// A link, and its cells so far.
type Unfinished<'a> = (&'a Link, &'a mut Vec<usize>);

/// Leads each link from its label to its target. Returns the width of the drawing, which was `width`.
pub(super) fn finish(links: Vec<Unfinished<'_>>, cells: &mut Vec<Cell>, width: f64) -> f64 {
    let mut trunks = BTreeMap::<_, Vec<_>>::new();
    for (link, chain) in links {
        let exit = toward(cells[link.to].layer, cells[link.from].layer);
        let entry = toward(cells[chain[1]].layer, exit);
        trunks.entry((link.to, exit, link.kind)).or_default().push((entry, chain));
    }
    let mut trunks = Vec::from_iter(trunks);
    for ((_, exit, _), branches) in &mut trunks {
        branches.sort_by_key(|(entry, _)| std::cmp::Reverse(entry.abs_diff(*exit)));
    }
    trunks.sort_by_key(|((_, exit, _), branches)| branches[0].0.min(*exit));
    // The last layer that each lane is in use on.
    let mut lanes = Vec::<usize>::new();
    for ((target, exit, _), branches) in trunks {
        let (top, bottom) = (branches[0].0.min(exit), branches[0].0.max(exit));
        let lane = lanes.iter().position(|&end| end + 2 < top).unwrap_or(lanes.len());
        lanes.resize(lanes.len().max(lane + 1), 0);
        lanes[lane] = bottom;
        let x = width + PITCH * (lane + 1) as f64;
        // The furthest goes all the way, and the others join it.
        for (index, (entry, chain)) in branches.into_iter().enumerate() {
            let first = cells.len();
            cells.push(Cell { layer: entry, x, ..Cell::default() });
            chain.push(first);
            if index == 0 {
                cells.push(Cell { layer: exit, x, ..Cell::default() });
                chain.extend([first + 1, target]);
            }
            connect(cells, &chain[1..]);
        }
    }
    width + PITCH * lanes.len() as f64
}

/// The layer next to one, on the side of another.
fn toward(layer: usize, other: usize) -> usize {
    if other < layer { layer - 1 } else { layer + 1 }
}
