//! Choosing the input whose answer says most about which state a system is in.

use rustc_hash::FxHashMap;

use super::tree::Tree;

/// What an input's gain is worth beside that of the one before.
const DISCOUNT: f64 = 0.95;

/// The choice among fewer nodes looks three inputs ahead; further saves nothing. That among more looks two ahead,
/// and is kept until the tree has grown by a tenth.
const KEPT_FROM: usize = 20;

#[derive(Default)]
pub(super) struct Lookahead {
    kept: FxHashMap<Vec<usize>, Option<usize>>,
    kept_until: usize,
    /// For each output, the count that last met it and how often it did.
    tally: Vec<(u64, u32)>,
    counts: u64,
    /// Lists of an output and a node, free to be used again.
    spare: Vec<Vec<(u32, usize)>>,
}

impl Lookahead {
    /// The input that is expected to rule out most of these nodes, were the system at one of them.
    pub(super) fn best_input(&mut self, tree: &Tree, outputs: usize, nodes: &[usize]) -> Option<usize> {
        self.tally.resize(outputs, (0, 0));
        let listed = || nodes.iter().map(|&node| (0, node)).collect::<Vec<_>>();
        if nodes.len() < KEPT_FROM {
            return self.search(tree, &listed(), 3).1;
        }
        if tree.len() > self.kept_until {
            self.kept.clear();
            self.kept_until = tree.len() + tree.len() / 10;
        }
        self.kept.get(nodes).copied().unwrap_or_else(|| {
            let input = self.search(tree, &listed(), 2).1;
            self.kept.insert(nodes.to_vec(), input);
            input
        })
    }

    /// How many of these nodes the best `length` inputs are expected to rule out, and the first of those.
    fn search(&mut self, tree: &Tree, nodes: &[(u32, usize)], length: usize) -> (f64, Option<usize>) {
        let (mut best, mut children) = ((0.0, None), self.spare.pop().unwrap_or_default());
        for input in 0..tree.inputs() {
            children.clear();
            children.extend(
                nodes.iter().filter_map(|&(_, node)| tree.child(node, input)).map(|child| (tree.output(child), child)),
            );
            let count = children.len() as f64;
            if count - 1.0 <= best.0 {
                continue;
            }
            children.sort_unstable_by_key(|&(output, _)| output);
            // Start from all but one being ruled out, and stop as soon as the losses sink this input.
            let mut expected = count - 1.0;
            for alike in children.chunk_by(|a, b| a.0 == b.0).filter(|alike| alike.len() > 1) {
                let size = alike.len() as f64;
                let later =
                    if length > 2 { self.search(tree, alike, length - 1).0 } else { self.last_gain(tree, alike) };
                expected -= size * (size - 1.0 - DISCOUNT * later) / count;
                if expected <= best.0 {
                    break;
                }
            }
            // The margin keeps rounding from passing for a gain.
            if expected > best.0 + 1e-6 {
                best = (expected, Some(input));
            }
        }
        self.spare.push(children);
        best
    }

    /// How many of these nodes the best single input is expected to rule out.
    fn last_gain(&mut self, tree: &Tree, nodes: &[(u32, usize)]) -> f64 {
        // A fraction: the ordered pairs that answer differently, over the nodes that have the input.
        let mut best = (0, 1);
        for input in 0..tree.inputs() {
            self.counts += 1;
            let (mut present, mut unlike) = (0, 0);
            for child in nodes.iter().filter_map(|&(_, node)| tree.child(node, input)) {
                let tally = &mut self.tally[tree.output(child) as usize];
                let alike = if tally.0 == self.counts { tally.1 } else { 0 };
                *tally = (self.counts, alike + 1);
                unlike += 2 * (present - alike as usize);
                present += 1;
            }
            if unlike * best.1 > best.0 * present {
                best = (unlike, present);
                if unlike == nodes.len() * (nodes.len() - 1) {
                    break;
                }
            }
        }
        best.0 as f64 / best.1 as f64
    }
}
