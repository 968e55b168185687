//! Minimum-cost flow over arcs of unlimited capacity, by the primal-dual method.
//!
//! Each round prices the nodes so that the cheapest ways cost nothing, and then moves as much as it can along those.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::Range;

/// An arc: its source, its target and its cost, which is not negative.
pub(super) type Arc = (u32, u32, i64);

/// How often to use each arc so that every node's `excess` is carried off, or made up if negative, at the least cost.
///
/// The excesses add up to zero, and the graph is strongly connected.
pub(super) fn balance(arcs: &[Arc], mut excess: Vec<i64>) -> Vec<u32> {
    let nodes = excess.len();
    let (mut flow, mut potentials) = (vec![0; arcs.len()], vec![0; nodes]);
    let mut views = [false, true].map(|backward| {
        let ends =
            arcs.iter().map(move |&(from, to, cost)| if backward { (to, (from, cost)) } else { (from, (to, cost)) });
        Lists::new(nodes, ends)
    });
    let mut used: Vec<(u32, u32)> = Vec::new();
    // Taking turns from the sources and from the sinks keeps many of one kind from queueing for the same few.
    for sign in [1, -1].into_iter().cycle() {
        if excess.iter().all(|&excess| excess == 0) {
            break;
        }
        let undoing = Lists::new(nodes, used.iter().map(|&(from, to)| if sign > 0 { (to, from) } else { (from, to) }));
        reprice(&views[0], &undoing, &excess, sign, &mut potentials);
        views.swap(0, 1);
        let is_free = |&(_, &(from, to, cost)): &(u32, &Arc)| {
            from != to && cost + potentials[from as usize] == potentials[to as usize]
        };
        let free: Vec<_> = (0..).zip(arcs).filter(is_free).map(|(arc, &(from, to, _))| (arc, from, to)).collect();
        let mut network = Network::new(&free, &flow, &mut excess, sign);
        network.saturate();
        used.clear();
        for (&(arc, from, to), &half) in free.iter().zip(&network.undoers) {
            flow[arc as usize] = network.halves[half as usize].room;
            used.extend((flow[arc as usize] > 0).then_some((from, to)));
        }
    }
    flow
}

/// A list for each node, end to end.
struct Lists<T> {
    items: Vec<T>,
    starts: Vec<u32>,
}

/// Where the list of each node ends, and then the total.
fn list_ends(nodes: usize, owners: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut ends = vec![0; nodes + 1];
    owners.for_each(|node| ends[node as usize] += 1);
    (1..ends.len()).for_each(|node| ends[node] += ends[node - 1]);
    ends
}

/// Takes the last free place of a node's list. Once all are taken, the ends have become the starts.
fn claim(ends: &mut [u32], node: u32) -> u32 {
    ends[node as usize] -= 1;
    ends[node as usize]
}

fn span(starts: &[u32], node: usize) -> Range<usize> {
    starts[node] as usize..starts[node + 1] as usize
}

impl<T: Copy + Default> Lists<T> {
    fn new(nodes: usize, entries: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        let mut starts = list_ends(nodes, entries.clone().map(|(node, _)| node));
        let mut items = vec![T::default(); starts[nodes] as usize];
        entries.for_each(|(node, item)| items[claim(&mut starts, node) as usize] = item);
        Self { items, starts }
    }

    fn of(&self, node: usize) -> &[T] {
        &self.items[span(&self.starts, node)]
    }
}

/// Dijkstra's search from all nodes whose excess has this sign, against the arcs if that is negative.
///
/// Afterwards no arc's cost is below the rise of the potential along it, and on every cheapest way the two are equal.
/// They are equal on the arcs in use too, so `undoing` those is free.
fn reprice(arcs: &Lists<(u32, i64)>, undoing: &Lists<u32>, excess: &[i64], sign: i64, potentials: &mut [i64]) {
    const UNSEEN: i64 = i64::MAX;
    // Each node's distance and its signed potential, side by side for the cache.
    let entry = |(&excess, &potential): (&i64, &i64)| (if excess * sign > 0 { 0 } else { UNSEEN }, potential * sign);
    let mut nodes: Vec<(i64, i64)> = excess.iter().zip(&*potentials).map(entry).collect();
    let mut level: Vec<u32> = (0..).zip(&nodes).filter(|(_, node)| node.0 == 0).map(|(index, _)| index).collect();
    let mut wanted = excess.iter().filter(|&&excess| excess * sign < 0).count();
    // Nearly all that is found lies one further, and needs no heap.
    let (mut distance, mut next, mut later) = (0, Vec::new(), BinaryHeap::new());
    while !level.is_empty() {
        let mut head = 0;
        while let Some(&node) = level.get(head) {
            head += 1;
            let (node, (own, potential)) = (node as usize, nodes[node as usize]);
            if own != distance {
                continue;
            }
            wanted -= usize::from(excess[node] * sign < 0);
            for &to in undoing.of(node) {
                if distance < nodes[to as usize].0 {
                    nodes[to as usize].0 = distance;
                    level.push(to);
                }
            }
            for &(to, cost) in arcs.of(node) {
                let (known, beyond) = &mut nodes[to as usize];
                let further = cost + potential - *beyond;
                if distance + further < *known {
                    *known = distance + further;
                    match further {
                        0 => level.push(to),
                        1 => next.push(to),
                        _ => later.push(Reverse((distance + further, to))),
                    }
                }
            }
        }
        if wanted == 0 {
            break;
        }
        level = std::mem::take(&mut next);
        distance = later.peek().filter(|_| level.is_empty()).map_or(distance + 1, |&Reverse((nearest, _))| nearest);
        while let Some(&Reverse((nearest, node))) = later.peek()
            && nearest == distance
        {
            later.pop();
            level.push(node);
        }
    }
    potentials.iter_mut().zip(nodes).for_each(|(potential, (own, _))| *potential += sign * own.min(distance));
}

/// One direction of an arc.
#[derive(Clone, Copy, Default)]
struct Half {
    to: u32,
    twin: u32,
    /// How much more may pass: against the arc its flow, and along it [`BOUNDLESS`] less that.
    room: u32,
}

const BOUNDLESS: u32 = u32::MAX / 2;
const CUT_OFF: u32 = u32::MAX;

/// The arcs that cost nothing, for Goldberg and Tarjan's push and relabel method.
///
/// Excess that cannot get through stays wherever it has come to, which the next round's prices allow for.
struct Network<'e> {
    halves: Vec<Half>,
    starts: Vec<u32>,
    /// For each arc, the half against it.
    undoers: Vec<u32>,
    excess: &'e mut [i64],
    /// Negative when it is want that flows, against the arcs.
    sign: i64,
    /// No more than the number of halves between each node and a sink.
    heights: Vec<u32>,
}

impl<'e> Network<'e> {
    fn new(arcs: &[(u32, u32, u32)], flow: &[u32], excess: &'e mut [i64], sign: i64) -> Self {
        let mut starts = list_ends(excess.len(), arcs.iter().flat_map(|&(_, from, to)| [from, to]));
        let mut halves = vec![Half::default(); 2 * arcs.len()];
        let add = |&(arc, from, to): &(u32, u32, u32)| {
            let (from, to) = if sign > 0 { (from, to) } else { (to, from) };
            let (along, against) = (claim(&mut starts, from), claim(&mut starts, to));
            halves[along as usize] = Half { to, twin: against, room: BOUNDLESS - flow[arc as usize] };
            halves[against as usize] = Half { to: from, twin: along, room: flow[arc as usize] };
            against
        };
        let undoers = arcs.iter().map(add).collect();
        Self { halves, starts, undoers, heights: vec![0; excess.len()], excess, sign }
    }

    fn surplus(&self, node: u32) -> i64 {
        self.excess[node as usize] * self.sign
    }

    /// Moves excess until none can reach a sink.
    fn saturate(&mut self) {
        loop {
            let mut queue = self.measure_heights();
            if queue.iter().all(|&node| self.surplus(node) <= 0) {
                return;
            }
            // One sweep downhill gathers what shares a way. Then heights go stale, and are soon cheaper to measure anew.
            let (mut unswept, mut work_left) = (queue.len(), 2 * queue.len());
            while work_left > 0
                && let Some(node) = queue.pop_front()
            {
                let work = self.discharge(node, &mut queue);
                match unswept.checked_sub(1) {
                    Some(rest) => unswept = rest,
                    None => work_left = work_left.saturating_sub(work),
                }
            }
        }
    }

    /// Pushes a node's excess downhill, and lifts the node if some is left. Returns how many halves it has.
    #[inline]
    fn discharge(&mut self, node: u32, queue: &mut VecDeque<u32>) -> usize {
        let (height, mut lowest) = (self.heights[node as usize], CUT_OFF);
        if self.surplus(node) <= 0 || height == CUT_OFF {
            return 0;
        }
        let halves = span(&self.starts, node as usize);
        for index in halves.clone() {
            let Half { to, twin, room } = self.halves[index];
            if room == 0 {
                continue;
            }
            if self.heights[to as usize] >= height {
                lowest = lowest.min(self.heights[to as usize]);
                continue;
            }
            let amount = self.surplus(node).min(room.into());
            self.halves[index].room -= amount as u32;
            self.halves[twin as usize].room += amount as u32;
            self.excess[node as usize] -= amount * self.sign;
            self.excess[to as usize] += amount * self.sign;
            if (1..=amount).contains(&self.surplus(to)) {
                queue.push_back(to);
            }
            if self.surplus(node) == 0 {
                return halves.len();
            }
        }
        self.heights[node as usize] = lowest.saturating_add(1);
        queue.push_back(node);
        halves.len()
    }

    /// Makes the heights exact, and lists the nodes that can reach a sink, highest first.
    fn measure_heights(&mut self) -> VecDeque<u32> {
        self.heights.fill(CUT_OFF);
        let mut order: Vec<u32> = (0..self.excess.len() as u32).filter(|&node| self.surplus(node) < 0).collect();
        order.iter().for_each(|&node| self.heights[node as usize] = 0);
        let mut head = 0;
        while let Some(&node) = order.get(head) {
            head += 1;
            let height = self.heights[node as usize] + 1;
            for half in &self.halves[span(&self.starts, node as usize)] {
                // The twin has room unless this half leads along an arc with no flow.
                if half.room != BOUNDLESS && self.heights[half.to as usize] == CUT_OFF {
                    self.heights[half.to as usize] = height;
                    order.push(half.to);
                }
            }
        }
        order.reverse();
        order.into()
    }
}
