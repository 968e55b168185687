//! State machines and nets.

use std::collections::{BTreeMap, VecDeque};

use fieldtest_core::figure::{Graph, Node, Tone};
use maud::html;

use super::{Detail, is_notable};
use crate::canvas::{Anchor, Canvas, Px};
use crate::layered::{self, Body, Link};
use crate::text::{Label, count};

const MAX_NODES: usize = 600;
const MAX_EDGES: usize = 2400;
/// The labels shown on one line between two nodes.
const MAX_LABELS: usize = 12;
/// How far a self-loop, and the arrow into an initial node, reach from the node.
const REACH: f64 = 26.0;

pub(super) fn draw(graph: &Graph, detail: Detail) -> Canvas {
    let nodes = pick_nodes(graph, detail.limit(MAX_NODES));
    let bundles = bundle(graph, &nodes, detail.limit(MAX_EDGES));
    let (loops, lines): (Vec<&Bundle>, Vec<&Bundle>) = bundles.iter().partition(|bundle| bundle.from == bundle.to);

    let names: Vec<Label> = nodes.iter().map(|&node| Label::wrap(&graph.nodes[node].label, 190.0, 6)).collect();
    let mut bodies: Vec<Body> = nodes.iter().zip(&names).map(|(&node, name)| body(&graph.nodes[node], name)).collect();
    // A node with many lines is widened, so that their arrowheads can be told apart.
    let mut degrees = vec![0.0f64; nodes.len()];
    lines.iter().flat_map(|bundle| [bundle.from, bundle.to]).for_each(|end| degrees[end] += 1.0);
    for (body, degree) in bodies.iter_mut().zip(degrees) {
        body.width = body.width.max((10.0 * degree).min(140.0));
    }
    for bundle in &loops {
        let (width, height) = bundle.size();
        bodies[bundle.from].aside = (REACH + 4.0 + width, height);
    }
    let link =
        |bundle: &&Bundle| Link { from: bundle.from, to: bundle.to, label: bundle.size(), kind: bundle.tone as u8 };
    let layout = layered::lay_out(&bodies, &lines.iter().map(link).collect::<Vec<_>>());

    let mut canvas = Canvas::new(layout.width);
    canvas.height = layout.height;
    // Notable lines come last, so that they lie on top.
    let mut routed: Vec<_> = lines.iter().zip(&layout.routes).collect();
    routed.sort_by_key(|(bundle, _)| weight(bundle.tone));
    for (bundle, route) in routed {
        bundle.draw(&mut canvas, &route.path, route.tip.map(|(x, y, down)| ((x, y), (0.0, down))), route.label);
    }
    for bundle in loops {
        let (x, y) = layout.centres[bundle.from];
        let side = x + bodies[bundle.from].width / 2.0;
        let path = format!("M{} {}h14a7 7 0 0 1 0 14h-7", Px(side - 1.0), Px(y - 7.0));
        let tip = ((side - 1.0, y + 7.0), (-1.0, 0.0));
        bundle.draw(&mut canvas, &path, Some(tip), (side + REACH, y - bundle.size().1 / 2.0));
    }
    for (at, &index) in nodes.iter().enumerate() {
        let node = &graph.nodes[index];
        canvas.group(node.tone, ("node", index), |canvas| {
            draw_node(canvas, node, &names[at], &bodies[at], layout.centres[at])
        });
    }
    canvas.left_out(graph.nodes.len() - nodes.len(), "node");
    canvas.left_out(graph.edges.len() - bundles.iter().map(|bundle| bundle.edges).sum::<usize>(), "edge");
    canvas
}

fn body(node: &Node, name: &Label) -> Body {
    let even = |length: f64| (length / 2.0).ceil() * 2.0;
    Body {
        width: even((name.width() + 24.0).max(40.0)),
        height: even((name.height() + 14.0).max(30.0)),
        aside: (0.0, 0.0),
        lead: if node.initial { REACH } else { 0.0 },
        root: node.initial,
    }
}

fn draw_node(canvas: &mut Canvas, node: &Node, name: &Label, body: &Body, (x, y): (f64, f64)) {
    let (left, top) = (x - body.width / 2.0, y - body.height / 2.0);
    canvas.add(html! {
        rect.shape x=(Px(left)) y=(Px(top)) width=(Px(body.width)) height=(Px(body.height))
            rx=(if node.boxed { 0 } else { 14 }) {}
    });
    canvas.label(name, x, y - name.height() / 2.0, Anchor::Middle, "strong");
    if node.initial {
        canvas.path("solid", format!("M{} {}a4 4 0 1 0 0 .1z", Px(left - REACH + 8.0), Px(y)));
        canvas.path("wire", format!("M{} {}H{}", Px(left - REACH + 8.0), Px(y), Px(left - 8.0)));
        canvas.arrowhead((left, y), (1.0, 0.0));
    }
}

/// The nodes to draw: all, or those nearest to the start and to whatever is notable.
fn pick_nodes(graph: &Graph, limit: usize) -> Vec<usize> {
    let all = graph.nodes.len();
    if all <= limit {
        return (0..all).collect();
    }
    let edges = || graph.edges.iter().filter(|edge| edge.from.max(edge.to) < all);
    let mut successors = vec![Vec::new(); all];
    edges().for_each(|edge| successors[edge.from].push(edge.to));
    let mut queue: VecDeque<usize> = (0..all).filter(|&node| graph.nodes[node].initial).take(limit / 2).collect();
    queue.extend((0..all).filter(|&node| is_notable(graph.nodes[node].tone)));
    queue.extend(edges().filter(|edge| is_notable(edge.tone)).flat_map(|edge| [edge.from, edge.to]));
    let (mut picked, mut seen, mut unreached) = (Vec::new(), vec![false; all], 0..all);
    while picked.len() < limit
        && let Some(node) = queue.pop_front().or_else(|| unreached.next())
    {
        if !std::mem::replace(&mut seen[node], true) {
            picked.push(node);
            queue.extend(&successors[node]);
        }
    }
    picked.sort_unstable();
    picked
}

/// Which tone a line takes when its edges differ.
fn weight(tone: Tone) -> usize {
    [Tone::Muted, Tone::Plain, Tone::Good, Tone::Doubtful, Tone::Focus].iter().position(|&t| t == tone).unwrap_or(5)
}

/// The edges from one node to another, drawn as one line with their labels stacked.
struct Bundle {
    from: usize,
    to: usize,
    tone: Tone,
    edges: usize,
    /// Each label shown, with its edge's index and tone.
    labels: Vec<(usize, Tone, Label)>,
    /// Says how many labels are not shown.
    more: Label,
}

fn bundle(graph: &Graph, nodes: &[usize], limit: usize) -> Vec<Bundle> {
    let place = |node| nodes.binary_search(&node).ok();
    let mut edges: Vec<(usize, (usize, usize))> = graph
        .edges
        .iter()
        .enumerate()
        .filter_map(|(at, edge)| Some((at, place(edge.from).zip(place(edge.to))?)))
        .collect();
    edges.sort_by_key(|&(at, _)| !is_notable(graph.edges[at].tone));
    let mut by_ends: BTreeMap<(usize, usize), Vec<usize>> = BTreeMap::new();
    for (at, ends) in edges.into_iter().take(limit) {
        by_ends.entry(ends).or_default().push(at);
    }
    let bundle = |((from, to), members): ((usize, usize), Vec<usize>)| {
        let label = |&at: &usize| (at, graph.edges[at].tone, Label::wrap(&graph.edges[at].label, 220.0, 6));
        let hidden = members.len().saturating_sub(MAX_LABELS);
        Bundle {
            from,
            to,
            tone: members.iter().map(|&at| graph.edges[at].tone).max_by_key(|&tone| weight(tone)).unwrap_or_default(),
            edges: members.len(),
            labels: members.iter().take(MAX_LABELS).map(label).collect(),
            more: if hidden > 0 {
                Label::line(&format!("and {}", count(hidden, "other")), 220.0)
            } else {
                Label::default()
            },
        }
    };
    by_ends.into_iter().map(bundle).collect()
}

impl Bundle {
    /// The space between labels, which shows where a wrapped one ends.
    fn spacing(&self) -> f64 {
        if self.labels.iter().any(|(_, _, label)| label.lines.len() > 1) { 6.0 } else { 0.0 }
    }

    fn size(&self) -> (f64, f64) {
        let labels = || self.labels.iter().map(|(_, _, label)| label).chain([&self.more]);
        let spaces = (self.labels.len() - 1) as f64 * self.spacing();
        (labels().map(Label::width).fold(0.0, f64::max), labels().map(Label::height).sum::<f64>() + spaces)
    }

    /// `tip` is the arrowhead's point and direction.
    fn draw(&self, canvas: &mut Canvas, path: &str, tip: Option<((f64, f64), (f64, f64))>, (x, mut top): (f64, f64)) {
        canvas.group(self.tone, ("edge", self.labels[0].0), |canvas| {
            canvas.path("wire", path);
            if let Some((point, direction)) = tip {
                canvas.arrowhead(point, direction);
            }
        });
        for (index, tone, label) in self.labels.iter().filter(|(_, _, label)| !label.lines.is_empty()) {
            canvas.group(*tone, ("edge", index), |canvas| canvas.label(label, x, top, Anchor::Start, ""));
            top += label.height() + self.spacing();
        }
        canvas.label(&self.more, x, top - self.spacing(), Anchor::Start, "faint");
    }
}
