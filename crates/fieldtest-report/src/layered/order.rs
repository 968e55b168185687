//! Orders each layer from left to right so that few lines cross.

use super::Cell;

/// Small graphs can afford more sweeps than this many cell visits give large ones.
const VISITS: usize = 200_000;

pub(super) fn untangle(cells: &[Cell]) -> Vec<Vec<usize>> {
    let mut order = Order::depth_first(cells);
    let mut best = (order.crossings(), order.layers.clone());
    for sweep in 0..(VISITS / cells.len().max(1)).clamp(4, 24) {
        if best.0 == 0 {
            break;
        }
        order.sort_by_neighbours(sweep % 2 == 0);
        order.swap_neighbours(sweep % 4 >= 2);
        let crossings = order.crossings();
        if crossings < best.0 {
            best = (crossings, order.layers.clone());
        }
    }
    best.1
}

struct Order<'a> {
    cells: &'a [Cell],
    layers: Vec<Vec<usize>>,
    /// The index of each cell in its layer.
    position: Vec<usize>,
}

impl<'a> Order<'a> {
    /// An order in which a tree has no crossings.
    fn depth_first(cells: &'a [Cell]) -> Self {
        let depth = cells.iter().map(|cell| cell.layer + 1).max().unwrap_or(0);
        let mut layers = vec![Vec::new(); depth];
        let mut position = vec![usize::MAX; cells.len()];
        let mut stack: Vec<usize> = (0..cells.len()).rev().collect();
        stack.sort_by_key(|&cell| std::cmp::Reverse(cells[cell].layer));
        while let Some(cell) = stack.pop() {
            if position[cell] == usize::MAX {
                let layer = &mut layers[cells[cell].layer];
                position[cell] = layer.len();
                layer.push(cell);
                stack.extend(cells[cell].below.iter().rev());
            }
        }
        Self { cells, layers, position }
    }

    /// Moves each cell to the mean position of its neighbours on the layer just sorted.
    fn sort_by_neighbours(&mut self, downward: bool) {
        let depth = self.layers.len();
        for step in 1..depth {
            let layer = &mut self.layers[if downward { step } else { depth - 1 - step }];
            let (mut slots, mut movable) = (Vec::new(), Vec::new());
            for (slot, &cell) in layer.iter().enumerate() {
                let fixed = if downward { &self.cells[cell].above } else { &self.cells[cell].below };
                if !fixed.is_empty() {
                    let sum: usize = fixed.iter().map(|&other| self.position[other]).sum();
                    slots.push(slot);
                    movable.push((sum as f64 / fixed.len() as f64, cell));
                }
            }
            movable.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (slot, (_, cell)) in slots.into_iter().zip(movable) {
                layer[slot] = cell;
                self.position[cell] = slot;
            }
        }
    }

    /// Swaps adjacent cells where that removes crossings. Swapping on ties leaves a local minimum.
    fn swap_neighbours(&mut self, on_ties: bool) {
        for layer in 0..self.layers.len() {
            for slot in 1..self.layers[layer].len() {
                let (left, right) = (self.layers[layer][slot - 1], self.layers[layer][slot]);
                let (now, swapped) = (self.crossings_of(left, right), self.crossings_of(right, left));
                if swapped < now || (on_ties && now > 0 && swapped == now) {
                    self.layers[layer].swap(slot - 1, slot);
                    self.position.swap(left, right);
                }
            }
        }
    }

    fn crossings_of(&self, left: usize, right: usize) -> usize {
        let count = |ours: &[usize], theirs: &[usize]| -> usize {
            let crossed = |&a: &usize| theirs.iter().filter(|&&b| self.position[a] > self.position[b]).count();
            ours.iter().map(crossed).sum()
        };
        let (left, right) = (&self.cells[left], &self.cells[right]);
        count(&left.above, &right.above) + count(&left.below, &right.below)
    }

    fn crossings(&self) -> usize {
        let mut total = 0;
        for layer in &self.layers {
            let mut ends: Vec<usize> = Vec::new();
            for &cell in layer {
                let own = || self.cells[cell].below.iter().map(|&other| self.position[other]);
                total += own().map(|end| ends.len() - ends.partition_point(|&e| e <= end)).sum::<usize>();
                for end in own() {
                    ends.insert(ends.partition_point(|&e| e <= end), end);
                }
            }
        }
        total
    }
}
