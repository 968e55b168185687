//! Top-down layout of a directed graph, after Sugiyama: rank, order, place, route.
//!
//! Nodes sit on even layers. Every link owns a cell on the odd layer next to its source, as large
//! as its label, and a thin cell on each further layer that it crosses. Cells of a layer never
//! overlap and links only bend between layers, so no label lies on a node, a label or a line.
//! A very long link has no thin cells, and takes a lane to the right of them all.

mod lanes;
mod order;
mod place;
mod rank;
mod route;

use std::collections::HashMap;

pub use route::Route;

/// The distance from a line to the label beside it.
const LABEL_INSET: f64 = 6.0;

/// The room that a node takes.
#[derive(Clone, Copy, Debug)]
pub struct Body {
    /// Its own width.
    pub width: f64,
    /// Its own height.
    pub height: f64,
    /// Width and height kept free to the right of the node.
    pub aside: (f64, f64),
    /// Width kept free to the left of the node.
    pub lead: f64,
    /// Whether the drawing should start from this node.
    pub root: bool,
}

/// A link between two different nodes.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The index of its source.
    pub from: usize,
    /// The index of its target.
    pub to: usize,
    /// The width and height of its label.
    pub label: (f64, f64),
    /// Long links to one node run together if they are of one kind.
    pub kind: u8,
}

/// Where everything goes, in pixels from the top left.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The width of the whole.
    pub width: f64,
    /// The height of the whole.
    pub height: f64,
    /// The middle of each node.
    pub centres: Vec<(f64, f64)>,
    /// The line of each link.
    pub routes: Vec<Route>,
}

/// A node, a label or a line, on one layer. The first cells are the nodes, in their order.
#[derive(Default)]
struct Cell {
    layer: usize,
    /// How far it reaches either side of `x`.
    left: f64,
    right: f64,
    height: f64,
    above: Vec<usize>,
    below: Vec<usize>,
    x: f64,
}

/// The width of a line in the monospace face of figures, at 12 px.
pub fn text_width(line: &str) -> f64 {
    crate::text::width(line)
}

/// Lays a graph out, for a caller who draws it.
///
/// # Panics
/// If a link names a node that is not among `bodies`.
pub fn lay_out(bodies: &[Body], links: &[Link]) -> Layout {
    let ranks = rank::assign(bodies, links);
    let mut cells: Vec<Cell> = (bodies.iter().zip(&ranks))
        .map(|(body, rank)| Cell {
            layer: 2 * rank,
            left: body.width / 2.0 + body.lead,
            right: body.width / 2.0 + body.aside.0,
            height: body.height.max(body.aside.1),
            ..Cell::default()
        })
        .collect();
    let is_long = |link: &Link| ranks[link.from].abs_diff(ranks[link.to]) > lanes::LONGEST_THREADED;
    let mut trunks = HashMap::new();
    let mut chains: Vec<Vec<usize>> =
        links.iter().map(|link| thread(link, is_long(link), &mut cells, &mut trunks)).collect();

    let mut layers = order::untangle(&cells);
    let width = place::spread(&mut cells, &layers, bodies.len());
    let (placed, long) = (cells.len(), links.iter().zip(&mut chains).filter(|(link, _)| is_long(link)));
    let width = lanes::finish(long.collect(), &mut cells, width);
    (placed..cells.len()).for_each(|cell| layers[cells[cell].layer].push(cell));
    let router = route::Router::new(&cells, &layers, bodies);
    Layout {
        width,
        height: router.height(),
        centres: (0..bodies.len()).map(|node| router.centre(node)).collect(),
        routes: (chains.iter().zip(links)).map(|(chain, link)| router.route(chain, link)).collect(),
    }
}

/// Adds the cells of a link. Returns them from its source to its target, or to the cell where it
/// joins an earlier link to that target: a reset from every state is then one line, not hundreds.
/// One that `is_long` ends at its label for now.
fn thread(
    link: &Link,
    is_long: bool,
    cells: &mut Vec<Cell>,
    trunks: &mut HashMap<(usize, usize, u8), usize>,
) -> Vec<usize> {
    let (start, end) = (cells[link.from].layer, cells[link.to].layer);
    let onward = |layer: usize| if end < start { layer - 1 } else { layer + 1 };
    let (width, height) = link.label;
    // A link within a layer dips below it, and its label hangs from the dip.
    let (left, right) = if start == end { (width / 2.0, width / 2.0) } else { (0.0, width + LABEL_INSET) };
    let mut layer = onward(start);
    let mut chain = vec![link.from, cells.len()];
    cells.push(Cell { layer, left, right, height: height + 4.0, ..Cell::default() });
    while !is_long && chain.last() != Some(&link.to) {
        layer = onward(layer);
        if start == end || layer == end {
            chain.push(link.to);
            continue;
        }
        let cell = *trunks.entry((link.to, layer, link.kind)).or_insert(cells.len());
        chain.push(cell);
        if cell < cells.len() {
            break;
        }
        cells.push(Cell { layer, ..Cell::default() });
    }
    connect(cells, &chain);
    chain
}

fn connect(cells: &mut [Cell], chain: &[usize]) {
    for pair in chain.windows(2) {
        let downward = cells[pair[0]].layer < cells[pair[1]].layer;
        let (upper, lower) = if downward { (pair[0], pair[1]) } else { (pair[1], pair[0]) };
        cells[upper].below.push(lower);
        cells[lower].above.push(upper);
    }
}
