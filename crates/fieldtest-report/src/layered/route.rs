//! Gives each layer its y, and each link its line.

use std::fmt::Write;

use super::{Body, Cell, LABEL_INSET, Link};

/// The length of an arrowhead, which a line stops short of its target by.
const HEAD: f64 = 8.0;

/// The way of one link.
#[derive(Clone, Debug)]
pub struct Route {
    /// SVG path data.
    pub path: String,
    /// The point of the arrowhead and its direction, 1 down or -1 up. None if the link joins another.
    pub tip: Option<(f64, f64, f64)>,
    /// The top left corner of the label.
    pub label: (f64, f64),
}

pub(super) struct Router<'a> {
    cells: &'a [Cell],
    bodies: &'a [Body],
    /// The top and bottom of each layer.
    bands: Vec<(f64, f64)>,
}

impl<'a> Router<'a> {
    pub(super) fn new(cells: &'a [Cell], layers: &[Vec<usize>], bodies: &'a [Body]) -> Self {
        let mut bands = Vec::new();
        let mut top = 0.0;
        for layer in layers {
            let members = || layer.iter().map(|&cell| &cells[cell]);
            let bottom = top + members().map(|cell| cell.height).fold(0.0, f64::max).ceil();
            bands.push((top, bottom));
            // Lines that travel far sideways need height, or they merge into a smear.
            let sideways = members()
                .flat_map(|cell| cell.below.iter().map(|&other| (cells[other].x - cell.x).abs()))
                .fold(0.0, f64::max);
            top = bottom + (18.0 + sideways / 7.0).min(220.0).round();
        }
        Self { cells, bodies, bands }
    }

    pub(super) fn height(&self) -> f64 {
        self.bands.last().map_or(0.0, |band| band.1)
    }

    pub(super) fn centre(&self, cell: usize) -> (f64, f64) {
        let (top, bottom) = self.bands[self.cells[cell].layer];
        (self.cells[cell].x, ((top + bottom) / 2.0).round())
    }

    /// The x at which the line to `other` meets `cell`: a node spreads its lines along its side.
    fn port(&self, cell: usize, other: usize) -> f64 {
        let (own, far) = (&self.cells[cell], &self.cells[other]);
        let Some(body) = self.bodies.get(cell) else { return own.x };
        let side = if far.layer > own.layer { &own.below } else { &own.above };
        let before = side.iter().filter(|&&rival| self.cells[rival].x < far.x).count();
        let pitch = (body.width * 0.6 / side.len() as f64).min(14.0);
        (own.x + pitch * (before as f64 - (side.len() - 1) as f64 / 2.0)).round()
    }

    /// The y of the lower (`direction` 1) or upper (-1) edge of a cell's layer.
    fn rim(&self, cell: usize, direction: f64) -> f64 {
        let (top, bottom) = self.bands[self.cells[cell].layer];
        if direction > 0.0 { bottom } else { top }
    }

    /// The y of the lower or upper side of a node.
    fn side(&self, node: usize, direction: f64) -> f64 {
        self.centre(node).1 + direction * self.bodies[node].height / 2.0
    }

    pub(super) fn route(&self, chain: &[usize], link: &Link) -> Route {
        let (source, label) = (chain[0], chain[1]);
        let direction = if self.cells[label].layer > self.cells[source].layer { 1.0 } else { -1.0 };
        let mut x = self.port(source, label);
        let mut path = format!("M{x} {}", self.side(source, direction));
        if self.cells[source].layer == self.cells[link.to].layer {
            return self.dip(path, chain, link);
        }
        let mut tip = None;
        for pair in chain.windows(2) {
            let arrives = pair[1] == link.to;
            let next = self.port(pair[1], pair[0]);
            let from = self.rim(pair[0], direction);
            let to = self.rim(pair[1], -direction) - if arrives { direction * HEAD } else { 0.0 };
            if next != x {
                let middle = ((from + to) / 2.0).round();
                let _ = write!(path, "V{from}C{x} {middle} {next} {middle} {next} {to}");
                x = next;
            }
            if arrives {
                tip = Some((x, self.side(link.to, -direction), direction));
            }
        }
        let end = match tip {
            Some((_, y, _)) => y - direction * HEAD,
            None => self.rim(chain[chain.len() - 1], -direction),
        };
        let _ = write!(path, "V{end}");
        let (x, y) = self.centre(label);
        Route { path, tip, label: (x + LABEL_INSET, y - link.label.1 / 2.0) }
    }

    /// Finishes a link between two nodes of one layer.
    fn dip(&self, mut path: String, chain: &[usize], link: &Link) -> Route {
        let label = chain[1];
        let (start, end) = (self.port(link.from, label), self.port(link.to, label));
        let (x, low) = (self.cells[label].x, self.rim(label, -1.0));
        let (rim, side) = (self.rim(link.from, 1.0), self.side(link.to, 1.0));
        let (turn, stop) = (rim + HEAD, side + HEAD);
        let _ = write!(path, "V{rim}Q{start} {low} {x} {low}Q{end} {low} {end} {turn}V{stop}");
        Route { path, tip: Some((end, side, -1.0)), label: (x - link.label.0 / 2.0, low + 3.0) }
    }
}
