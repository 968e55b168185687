//! Gives each cell its x, keeping the order of its layer and making lines as straight as they can be.

use super::Cell;

const VISITS: usize = 600_000;

/// Returns the width of the drawing. The first `nodes` cells are nodes.
pub(super) fn spread(cells: &mut [Cell], layers: &[Vec<usize>], nodes: usize) -> f64 {
    let sweeps = (VISITS / cells.len().max(1)).clamp(12, 120);
    for sweep in 0..sweeps {
        // Least squares first finds the shape; weighting by 1/distance then snaps lines upright.
        let snapping = sweep >= sweeps / 2;
        for step in 0..layers.len() {
            let layer = &layers[if sweep % 2 == 0 { step } else { layers.len() - 1 - step }];
            settle(cells, layer, nodes, snapping);
        }
    }
    for layer in layers {
        straighten(cells, layer, nodes);
    }
    let left = cells.iter().map(|cell| cell.x - cell.left).fold(f64::INFINITY, f64::min);
    for cell in cells.iter_mut() {
        cell.x = (cell.x - left).round();
    }
    cells.iter().map(|cell| cell.x + cell.right).fold(0.0, f64::max)
}

/// The space that a cell keeps on each side.
fn margin(cell: usize, nodes: usize) -> f64 {
    if cell < nodes { 12.0 } else { 7.0 }
}

/// Moves each piece of a long line under the piece above it where there is room, so that it does not go down in stairs.
fn straighten(cells: &mut [Cell], layer: &[usize], nodes: usize) {
    for slot in (0..layer.len()).chain((0..layer.len()).rev()) {
        let index = layer[slot];
        let cell = &cells[index];
        let &[above] = cell.above.as_slice() else { continue };
        let x = cells[above].x;
        let gap = |other: usize| margin(other, nodes) + margin(index, nodes) - 0.01;
        let clear_left =
            layer[..slot].last().is_none_or(|&at| cells[at].x + cells[at].right + gap(at) <= x - cell.left);
        let clear_right =
            layer.get(slot + 1).is_none_or(|&at| x + cell.right + gap(at) <= cells[at].x - cells[at].left);
        if index >= nodes && above >= nodes && clear_left && clear_right {
            cells[index].x = x;
        }
    }
}

/// Adjacent cells that press on each other and so move as one.
struct Block {
    cells: usize,
    weight: f64,
    moment: f64,
}

impl Block {
    fn shift(&self) -> f64 {
        self.moment / self.weight
    }
}

/// Moves a layer's cells as near their neighbours as their spacing allows. Measured from where
/// tight packing puts each cell, that is isotonic regression, solved by pooling adjacent violators.
fn settle(cells: &mut [Cell], layer: &[usize], nodes: usize, snapping: bool) {
    let mut packed = Vec::with_capacity(layer.len());
    let mut blocks: Vec<Block> = Vec::new();
    let mut edge = 0.0;
    for &index in layer {
        let cell = &cells[index];
        let margin = margin(index, nodes);
        let offset = edge + margin + cell.left;
        edge = offset + cell.right + margin;
        packed.push(offset);

        // The faint pull to the middle keeps unconnected parts together.
        let mut block = Block { cells: 1, weight: 1e-6, moment: -1e-6 * offset };
        for &other in cell.above.iter().chain(&cell.below) {
            let stiffness = if index >= nodes && other >= nodes { 4.0 } else { 1.0 };
            let distance = if snapping { (cells[other].x - cell.x).abs().max(2.0) } else { 1.0 };
            block.weight += stiffness / distance;
            block.moment += stiffness / distance * (cells[other].x - offset);
        }
        while let Some(last) = blocks.pop_if(|last| last.shift() > block.shift()) {
            block.cells += last.cells;
            block.weight += last.weight;
            block.moment += last.moment;
        }
        blocks.push(block);
    }
    let shifts = blocks.iter().flat_map(|block| std::iter::repeat_n(block.shift(), block.cells));
    for ((&index, offset), shift) in layer.iter().zip(packed).zip(shifts) {
        cells[index].x = offset + shift;
    }
}
