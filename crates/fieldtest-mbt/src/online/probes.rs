//! Paths that tell a node from the others. A wrong target that looks like the right one survives most other paths.

use rustc_hash::FxHashMap;

use crate::{EdgeId, NodeId, Result, Rng, Suspension};

/// How many other nodes each is compared with, and how many pairs of nodes one comparison may visit.
const RIVALS: usize = 100;
const PAIRS: usize = 500;

#[derive(Debug, Clone, Default)]
pub(super) struct Probes {
    /// Each node's paths, last edge first.
    paths: FxHashMap<NodeId, Vec<Vec<EdgeId>>>,
    rivals: Vec<NodeId>,
    /// How many nodes had been found when the rivals were listed.
    listed: usize,
}

impl Probes {
    /// One of a few paths from a node, last edge first, that together tell it from the others.
    pub(super) fn pick(&mut self, model: &mut Suspension<'_>, node: NodeId, rng: &mut Rng) -> Result<&[EdgeId]> {
        if !self.paths.contains_key(&node) {
            self.rivals.extend((self.listed..model.size().states).filter(|&node| !model.inputs(node).is_empty()));
            self.listed = model.size().states;
            let first = rng.below(self.rivals.len());
            let mut found = Vec::new();
            for &rival in self.rivals[first..].iter().chain(&self.rivals[..first]).take(RIVALS) {
                found.push((separating_path(model, node, rival)?, rival));
            }
            // The longest go first, since they tend to deal with the easy rivals on their way.
            found.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
            let mut paths: Vec<Vec<EdgeId>> = Vec::new();
            for (path, rival) in found {
                if !path.is_empty() && !paths.iter().any(|known| separates(model, known, rival)) {
                    paths.push(path);
                }
            }
            self.paths.insert(node, paths);
        }
        Ok(rng.pick(&self.paths[&node]).map_or(&[], Vec::as_slice))
    }
}

/// A shortest path from `node`, last edge first, that ends in an observation which `rival` would not give.
fn separating_path(model: &mut Suspension<'_>, node: NodeId, rival: NodeId) -> Result<Vec<EdgeId>> {
    let mut pairs = indexmap::IndexMap::with_hasher(rustc_hash::FxBuildHasher);
    pairs.insert((node, rival), None);
    for next in 0..PAIRS {
        let Some((&(ours, theirs), _)) = pairs.get_index(next) else { break };
        for edge in model.edges(ours).filter(|_| ours != theirs) {
            match model.edge_labelled(theirs, model.label_id(edge)) {
                Some(twin) => _ = pairs.entry((model.target(edge)?, model.target(twin)?)).or_insert(Some((next, edge))),
                None if model.is_input(edge) => {}
                None => {
                    return Ok(std::iter::successors(Some((next, edge)), |&(pair, _)| pairs[pair])
                        .map(|(_, edge)| edge)
                        .collect());
                }
            }
        }
    }
    Ok(Vec::new())
}

fn separates(model: &mut Suspension<'_>, path: &[EdgeId], mut rival: NodeId) -> bool {
    for &edge in path.iter().rev() {
        let Some(twin) = model.edge_labelled(rival, model.label_id(edge)) else { return !model.is_input(edge) };
        let Ok(next) = model.target(twin) else { break };
        rival = next;
    }
    false
}
