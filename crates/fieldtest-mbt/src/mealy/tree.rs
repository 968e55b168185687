//! A tree of input sequences with their outputs: a suite being built, or all that a learner has seen.

use super::table::Word;

/// The empty sequence. Since it is nobody's child, its number also stands for no child.
pub(super) const ROOT: usize = 0;

#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    input: u32,
    output: u32,
    depth: u32,
    /// The children form a list, since most nodes have one and few have all.
    last_child: u32,
    older_sibling: u32,
}

pub(super) struct Tree {
    inputs: usize,
    nodes: Vec<Node>,
    /// A row for each node, a column for each input.
    children: Vec<u32>,
}

impl Tree {
    pub(super) fn new(inputs: usize) -> Self {
        Self {
            inputs,
            nodes: vec![Node { parent: 0, input: 0, output: 0, depth: 0, last_child: 0, older_sibling: 0 }],
            children: vec![0; inputs],
        }
    }

    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn inputs(&self) -> usize {
        self.inputs
    }

    #[inline]
    pub(super) fn child(&self, node: usize, input: usize) -> Option<usize> {
        Some(self.children[node * self.inputs + input] as usize).filter(|&child| child != ROOT)
    }

    pub(super) fn parent(&self, node: usize) -> usize {
        self.nodes[node].parent as usize
    }

    /// The input on the edge into a node.
    pub(super) fn input(&self, node: usize) -> usize {
        self.nodes[node].input as usize
    }

    /// The output on the edge into a node.
    #[inline]
    pub(super) fn output(&self, node: usize) -> u32 {
        self.nodes[node].output
    }

    pub(super) fn depth(&self, node: usize) -> usize {
        self.nodes[node].depth as usize
    }

    pub(super) fn is_leaf(&self, node: usize) -> bool {
        self.nodes[node].last_child as usize == ROOT
    }

    /// Adds a child, whose number is above those of all other nodes.
    pub(super) fn add(&mut self, parent: usize, input: usize, output: u32) -> usize {
        let child = self.nodes.len();
        let older_sibling = std::mem::replace(&mut self.nodes[parent].last_child, child as u32);
        self.nodes.push(Node {
            parent: parent as u32,
            input: input as u32,
            output,
            depth: self.nodes[parent].depth + 1,
            last_child: 0,
            older_sibling,
        });
        self.children.resize(self.children.len() + self.inputs, 0);
        self.children[parent * self.inputs + input] = child as u32;
        child
    }

    /// The nodes below `top` on the way to `node`, that one included.
    pub(super) fn path(&self, top: usize, node: usize) -> Vec<usize> {
        let upward = std::iter::successors(Some(node), |&node| Some(self.parent(node)));
        let mut path: Vec<usize> = upward.take(self.depth(node).saturating_sub(self.depth(top))).collect();
        path.reverse();
        path
    }

    /// The inputs that lead from `top` to `node`.
    pub(super) fn word(&self, top: usize, node: usize) -> Word {
        self.path(top, node).into_iter().map(|node| self.input(node)).collect()
    }

    /// Whether the tree shows that two nodes are different states.
    #[inline]
    pub(super) fn are_apart(&self, one: usize, other: usize) -> bool {
        self.difference(one, other).is_some()
    }

    /// A shortest word that the tree has from both nodes, with different outputs.
    pub(super) fn witness(&self, one: usize, other: usize) -> Option<Word> {
        self.difference(one, other).map(|end| self.word(one, end))
    }

    /// The nearest node below `one` whose output differs from that of its twin below `other`.
    fn difference(&self, one: usize, other: usize) -> Option<usize> {
        let (mut pair, mut waiting) = ((one, other), std::collections::VecDeque::new());
        loop {
            let (mut left, mut next) = (self.nodes[pair.0].last_child as usize, None);
            while left != ROOT {
                let node = &self.nodes[left];
                if let Some(right) = self.child(pair.1, node.input as usize) {
                    if node.output != self.output(right) {
                        return Some(left);
                    }
                    // Most searches follow a single branch, and so need no queue.
                    if !self.is_leaf(left) && !self.is_leaf(right) {
                        if next.is_none() && waiting.is_empty() {
                            next = Some((left, right));
                        } else {
                            waiting.push_back((left, right));
                        }
                    }
                }
                left = node.older_sibling as usize;
            }
            pair = next.or_else(|| waiting.pop_front())?;
        }
    }
}
