//! Paths that tell a node from the others. A wrong target that looks like the right one survives most other paths.

use rustc_hash::FxHashSet;

use crate::{EdgeId, NodeId, Result, Rng, Suspension};

/// How many other nodes each is compared with, and how many pairs of nodes one comparison may visit.
const RIVALS: usize = 100;
const PAIRS: usize = 500;

/// A node's comparisons end when those that found nothing have visited this many pairs.
const PAIRS_IN_VAIN: usize = 1000;

#[derive(Debug, Clone, Default)]
pub(super) struct Probes {
    /// Each node's plans, last edge first.
    plans: Vec<Option<Box<[Vec<EdgeId>]>>>,
    rivals: Vec<NodeId>,
    /// The pairs of nodes of a comparison, each with the pair and the edge that led to it.
    queue: Vec<((NodeId, NodeId), usize, EdgeId)>,
    seen: FxHashSet<(NodeId, NodeId)>,
}

impl Probes {
    /// Plans one of a few paths from a node that together tell it from the others.
    #[inline]
    pub(super) fn plan(
        &mut self,
        model: &mut Suspension<'_>,
        node: NodeId,
        rng: &mut Rng,
        plan: &mut Vec<EdgeId>,
    ) -> Result<()> {
        if self.plans.get(node).is_none_or(Option::is_none) {
            self.prepare(model, node, rng)?;
        }
        let plans = self.plans[node].as_deref().unwrap_or_default();
        if let Some(edges) = plans.get(rng.below(plans.len())) {
            edges.iter().for_each(|&edge| plan.push(edge));
        }
        Ok(())
    }

    #[cold]
    fn prepare(&mut self, model: &mut Suspension<'_>, node: NodeId, rng: &mut Rng) -> Result<()> {
        self.rivals.extend((self.plans.len()..model.size().states).filter(|&node| !model.inputs(node).is_empty()));
        self.plans.resize(model.size().states, None);
        let (first, count) = (rng.below(self.rivals.len()), self.rivals.len());
        let (mut paths, mut easy, mut in_vain) = (Vec::<Vec<EdgeId>>::new(), Vec::new(), 0);
        // The long paths go first, since they tend to deal with the easy rivals on their way.
        for index in (first..count).chain(0..first).take(if model.inputs(node).is_empty() { 0 } else { RIVALS }) {
            let rival = self.rivals[index];
            if in_vain < PAIRS_IN_VAIN && !paths.iter().any(|known| separates(model, known, rival)) {
                match self.separating_path(model, node, rival)? {
                    path if path.is_empty() => in_vain += self.queue.len(),
                    path if path.len() > 2 => paths.push(path),
                    path => easy.push((path, rival)),
                }
            }
        }
        for (path, rival) in easy {
            if !paths.iter().any(|known| separates(model, known, rival)) {
                paths.push(path);
            }
        }
        self.plans[node] = Some(paths.iter().map(|path| without_answers(model, path)).collect());
        Ok(())
    }

    /// A shortest path from `node`, last edge first, that ends in an observation which `rival` would not give.
    fn separating_path(&mut self, model: &mut Suspension<'_>, node: NodeId, rival: NodeId) -> Result<Vec<EdgeId>> {
        self.seen.clear();
        self.queue.clear();
        self.queue.push(((node, rival), 0, 0));
        for next in 0..PAIRS {
            let Some(&((ours, theirs), ..)) = self.queue.get(next) else { break };
            for edge in model.edges(ours) {
                match twin(model, edge, theirs) {
                    Some(twin) => {
                        let pair = (model.target(edge)?, model.target(twin)?);
                        // A node with one edge is seldom met twice, and most nodes are such.
                        if pair.0 != pair.1 && (model.edges(pair.0).len() == 1 || self.seen.insert(pair)) {
                            self.queue.push((pair, next, edge));
                        }
                    }
                    None if model.is_input(edge) => {}
                    None => {
                        let back =
                            |&(pair, _): &(usize, EdgeId)| (pair > 0).then(|| (self.queue[pair].1, self.queue[pair].2));
                        return Ok(std::iter::successors(Some((next, edge)), back).map(|(_, edge)| edge).collect());
                    }
                }
            }
        }
        Ok(Vec::new())
    }
}

/// Another node's edge for the same event. It mostly has the same place among that node's edges.
#[inline]
fn twin(model: &Suspension<'_>, edge: EdgeId, node: NodeId) -> Option<EdgeId> {
    let (label, place) = (model.label_id(edge), edge - model.edges(model.source(edge)).start);
    model
        .edges(node)
        .nth(place)
        .filter(|&twin| model.label_id(twin) == label)
        .or_else(|| model.edge_labelled(node, label))
}

fn separates(model: &mut Suspension<'_>, path: &[EdgeId], mut rival: NodeId) -> bool {
    for &edge in path.iter().rev() {
        let Some(twin) = twin(model, edge, rival) else { return !model.is_input(edge) };
        let Ok(next) = model.target(twin) else { break };
        rival = next;
    }
    false
}

/// A path without the answers that the tester observes unasked.
fn without_answers(model: &Suspension<'_>, path: &[EdgeId]) -> Vec<EdgeId> {
    let is_answer = |index: usize| {
        model.inputs(model.source(path[index])).is_empty()
            && path.get(index + 1).is_some_and(|&edge| model.is_input(edge))
    };
    (0..path.len()).filter(|&index| !is_answer(index)).map(|index| path[index]).collect()
}
