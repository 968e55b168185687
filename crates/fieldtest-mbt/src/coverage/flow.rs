//! Minimum-cost flow over arcs of unlimited capacity, by the primal-dual method.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// An arc: its source, its target and its cost, which is not negative.
pub(super) type Arc = (u32, u32, i64);

/// How often to use each arc so that every node's `excess` is carried off, or made up if negative, at the least cost.
///
/// The excesses add up to zero, and the graph is strongly connected.
pub(super) fn balance(arcs: &[Arc], excess: Vec<i64>) -> Vec<u32> {
    let mut network = Network::new(arcs, excess);
    while network.excess.iter().any(|&excess| excess > 0) {
        network.raise_potentials();
        if !network.push_blocking_flow() {
            break;
        }
        while network.push_blocking_flow() {}
    }
    network.flow
}

/// An arc as seen from one of its ends.
#[derive(Clone, Copy, Default)]
struct Half {
    to: u32,
    arc: u32,
    /// The arc's cost; against its direction, the negative.
    cost: i64,
    backward: bool,
}

struct Network {
    halves: Vec<Half>,
    /// Where each node's halves begin.
    starts: Vec<usize>,
    flow: Vec<u32>,
    excess: Vec<i64>,
    /// Keep the reduced cost of every usable half from being negative, which is what makes the flow cheapest.
    potentials: Vec<i64>,
}

impl Network {
    fn new(arcs: &[Arc], excess: Vec<i64>) -> Self {
        let mut starts = vec![0; excess.len() + 1];
        arcs.iter().flat_map(|&(from, to, _)| [from, to]).for_each(|node| starts[node as usize] += 1);
        (1..starts.len()).for_each(|node| starts[node] += starts[node - 1]);
        let mut halves = vec![Half::default(); 2 * arcs.len()];
        for (&(from, to, cost), arc) in arcs.iter().zip(0..) {
            for (node, to, cost, backward) in [(from, to, cost, false), (to, from, -cost, true)] {
                starts[node as usize] -= 1;
                halves[starts[node as usize]] = Half { to, arc, cost, backward };
            }
        }
        Self { halves, starts, flow: vec![0; arcs.len()], potentials: vec![0; excess.len()], excess }
    }

    /// The reduced cost of a half, unless it would undo a flow that is not there.
    #[inline]
    fn reduced(&self, from: usize, half: Half) -> Option<i64> {
        (!half.backward || self.flow[half.arc as usize] > 0)
            .then(|| half.cost + self.potentials[from] - self.potentials[half.to as usize])
    }

    fn halves_of(&self, node: usize) -> &[Half] {
        &self.halves[self.starts[node]..self.starts[node + 1]]
    }

    fn sources(&self) -> Vec<usize> {
        (0..self.excess.len()).filter(|&node| self.excess[node] > 0).collect()
    }

    /// Dijkstra's search from all sources at once. Afterwards every shortest way has a reduced cost of zero.
    fn raise_potentials(&mut self) {
        let mut distances: Vec<i64> = self.excess.iter().map(|&excess| if excess > 0 { 0 } else { i64::MAX }).collect();
        let (mut level, mut distance) = (self.sources(), 0);
        let mut later = BinaryHeap::new();
        loop {
            while let Some(node) = level.pop() {
                for &half in self.halves_of(node) {
                    let Some(cost) = self.reduced(node, half) else { continue };
                    let to = half.to as usize;
                    if distance + cost < distances[to] {
                        distances[to] = distance + cost;
                        if cost == 0 { level.push(to) } else { later.push(Reverse((distance + cost, to))) }
                    }
                }
            }
            let Some(Reverse((next, node))) = later.pop() else { break };
            if distances[node] == next {
                distance = next;
                level.push(node);
            }
        }
        self.potentials.iter_mut().zip(distances).for_each(|(potential, own)| *potential += own.min(distance));
    }

    /// One phase of Dinic's method over the halves that cost nothing. Returns whether anything flowed.
    fn push_blocking_flow(&mut self) -> bool {
        let sources = self.sources();
        let mut depths = vec![u32::MAX; self.excess.len()];
        sources.iter().for_each(|&source| depths[source] = 0);
        let (mut queue, mut head) = (sources.clone(), 0);
        while let Some(&node) = queue.get(head) {
            head += 1;
            for &half in self.halves_of(node) {
                if depths[half.to as usize] == u32::MAX && self.reduced(node, half) == Some(0) {
                    depths[half.to as usize] = depths[node] + 1;
                    queue.push(half.to as usize);
                }
            }
        }
        if queue.iter().all(|&node| self.excess[node] >= 0) {
            return false;
        }
        let (mut next, mut way) = (self.starts.clone(), Vec::<Half>::new());
        for source in sources {
            while self.excess[source] > 0 {
                let node = way.last().map_or(source, |half| half.to as usize);
                if self.excess[node] < 0 {
                    self.augment(source, node, &way);
                    way.clear();
                } else if next[node] < self.starts[node + 1] {
                    let half = self.halves[next[node]];
                    if depths[half.to as usize] == depths[node] + 1 && self.reduced(node, half) == Some(0) {
                        way.push(half);
                    } else {
                        next[node] += 1;
                    }
                } else if way.pop().is_some() {
                    depths[node] = u32::MAX;
                } else {
                    break;
                }
            }
        }
        true
    }

    fn augment(&mut self, source: usize, sink: usize, way: &[Half]) {
        let undone = way.iter().filter(|half| half.backward).map(|half| i64::from(self.flow[half.arc as usize]));
        let amount = undone.fold(self.excess[source].min(-self.excess[sink]), i64::min);
        for half in way {
            let flow = &mut self.flow[half.arc as usize];
            *flow = if half.backward { *flow - amount as u32 } else { *flow + amount as u32 };
        }
        self.excess[source] -= amount;
        self.excess[sink] += amount;
    }
}
