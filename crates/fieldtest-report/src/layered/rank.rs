//! Gives each node its row.

use std::collections::VecDeque;

use super::{Body, Link};

/// Rows in which most links point down, unless that makes the links much longer than rows by
/// distance from the start do, as it does in a densely connected machine.
pub(super) fn assign(bodies: &[Body], links: &[Link]) -> Vec<usize> {
    let mut successors = vec![Vec::new(); bodies.len()];
    let mut entered = vec![false; bodies.len()];
    for link in links {
        successors[link.from].push(link.to);
        entered[link.to] = true;
    }
    let mut starts: Vec<usize> = (0..bodies.len()).collect();
    starts.sort_by_key(|&node| (!bodies[node].root, entered[node]));

    let length =
        |ranks: &[usize]| -> usize { links.iter().map(|link| ranks[link.from].abs_diff(ranks[link.to]).max(1)).sum() };
    let flowing = by_flow(&successors, &starts);
    let compact = by_distance(&successors, &starts);
    if 2 * length(&flowing) <= 3 * length(&compact) + 8 { flowing } else { compact }
}

fn by_distance(successors: &[Vec<usize>], starts: &[usize]) -> Vec<usize> {
    let mut ranks: Vec<Option<usize>> = vec![None; successors.len()];
    for &start in starts {
        // A part that earlier starts do not reach begins just above what it leads to.
        let top = successors[start].iter().filter_map(|&next| ranks[next]).max().unwrap_or(0).saturating_sub(1);
        let mut queue = VecDeque::from([(start, top)]);
        while let Some((node, rank)) = queue.pop_front() {
            if ranks[node].is_none() {
                ranks[node] = Some(rank);
                queue.extend(successors[node].iter().map(|&next| (next, rank + 1)));
            }
        }
    }
    ranks.into_iter().flatten().collect()
}

/// The longest path to each node, leaving out the links that close a cycle.
fn by_flow(successors: &[Vec<usize>], starts: &[usize]) -> Vec<usize> {
    let mut finished_at = vec![0; successors.len()];
    let mut seen = vec![false; successors.len()];
    let mut finished = Vec::new();
    for &start in starts {
        if std::mem::replace(&mut seen[start], true) {
            continue;
        }
        let mut stack = vec![(start, successors[start].iter())];
        while let Some((node, rest)) = stack.last_mut() {
            if let Some(&next) = rest.find(|&&next| !seen[next]) {
                seen[next] = true;
                stack.push((next, successors[next].iter()));
            } else {
                finished_at[*node] = finished.len();
                finished.push(*node);
                stack.pop();
            }
        }
    }
    let forward = |node: usize| {
        let finished_at = &finished_at;
        successors[node].iter().copied().filter(move |&next| finished_at[next] < finished_at[node])
    };
    let mut ranks = vec![0; successors.len()];
    for &node in finished.iter().rev() {
        for next in forward(node) {
            ranks[next] = ranks[next].max(ranks[node] + 1);
        }
    }
    // What the first start does not reach belongs just above what it leads to, not at the top.
    let reached = starts.first().map_or(0, |&first| finished_at[first] + 1);
    for &node in &finished[reached..] {
        ranks[node] = forward(node).map(|next| ranks[next] - 1).min().unwrap_or(ranks[node]);
    }
    ranks
}
