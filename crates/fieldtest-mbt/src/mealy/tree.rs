//! A tree of input sequences with their outputs: a suite being built, or all that a learner has seen.

use smallvec::SmallVec;

use super::table::Word;

/// The empty sequence. Since it is nobody's child, its number also stands for no child.
pub(super) const ROOT: usize = 0;

/// How many inputs a [`Glance`] covers.
pub(super) const LANES: usize = 16;

/// A node's outputs for some inputs, to be compared all at once: 0 for none, or else a hash.
pub(super) type Glance = [u8; LANES];

#[derive(Clone, Copy, Default)]
struct Node {
    /// A bit for each child's input, modulo 64.
    inputs: u64,
    parent: u32,
    input: u32,
    output: u32,
    depth: u32,
    /// Most nodes have one child at most. The others have 0 here, and a row of their own.
    only_child: u32,
    row: u32,
}

/// What the tree has for an input at a node. Only `is_known` means anything if that is false.
#[derive(Clone, Copy)]
pub(super) struct Answer {
    pub(super) is_known: bool,
    pub(super) output: u32,
    pub(super) child: u32,
}

pub(super) struct Tree {
    inputs: usize,
    nodes: Vec<Node>,
    /// Rows with a column for each input. The first stays empty.
    children: Vec<u32>,
    /// For each block of inputs, a glance at each node.
    glances: Vec<Vec<Glance>>,
}

impl Tree {
    pub(super) fn new(inputs: usize) -> Self {
        let (mut nodes, mut children) = (Vec::with_capacity(128), Vec::with_capacity(128));
        nodes.push(Node { input: u32::MAX, ..Node::default() });
        children.resize(inputs, 0);
        let block = |_| {
            let mut glances = Vec::with_capacity(128);
            glances.push([0; LANES]);
            glances
        };
        Self { inputs, nodes, children, glances: (0..inputs.div_ceil(LANES)).map(block).collect() }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub(super) fn bytes(&self) -> usize {
        self.len() * (size_of::<Node>() + self.glances.len() * LANES) + size_of_val(&self.children[..])
    }

    #[inline]
    pub(super) fn inputs(&self) -> usize {
        self.inputs
    }

    /// Has no branch, so that a loop over many nodes has none to mispredict.
    #[inline(always)]
    pub(super) fn answer(&self, node: usize, input: usize) -> Answer {
        let node = &self.nodes[node];
        let child = self.children[node.row as usize + input] | node.only_child;
        let found = &self.nodes[child as usize];
        Answer { is_known: found.input as usize == input, output: found.output, child }
    }

    #[inline]
    pub(super) fn child(&self, node: usize, input: usize) -> Option<usize> {
        let answer = self.answer(node, input);
        answer.is_known.then_some(answer.child as usize)
    }

    #[inline]
    pub(super) fn glances(&self) -> &[Vec<Glance>] {
        &self.glances
    }

    /// The inputs that a node may have children for, as a set for [`inputs_in`](Self::inputs_in).
    #[inline]
    pub(super) fn tried(&self, node: usize) -> u64 {
        self.nodes[node].inputs
    }

    #[inline(always)]
    pub(super) fn inputs_in(&self, set: u64) -> impl Iterator<Item = usize> + use<> {
        let (count, mut first, mut left) = (self.inputs, 0, set);
        std::iter::from_fn(move || {
            if left == 0 {
                (first, left) = (first + 64, set);
            }
            let input = first + left.trailing_zeros() as usize;
            left &= left.wrapping_sub(1);
            (input < count && set != 0).then_some(input)
        })
    }

    #[inline]
    pub(super) fn parent(&self, node: usize) -> usize {
        self.nodes[node].parent as usize
    }

    /// The input on the edge into a node.
    #[inline]
    pub(super) fn input(&self, node: usize) -> usize {
        self.nodes[node].input as usize
    }

    /// The output on the edge into a node.
    #[inline]
    pub(super) fn output(&self, node: usize) -> u32 {
        self.nodes[node].output
    }

    #[inline]
    pub(super) fn depth(&self, node: usize) -> usize {
        self.nodes[node].depth as usize
    }

    #[inline]
    pub(super) fn is_leaf(&self, node: usize) -> bool {
        self.tried(node) == 0
    }

    /// Adds a child, whose number is above those of all other nodes.
    #[inline]
    pub(super) fn add(&mut self, parent: usize, input: usize, output: u32) -> usize {
        let (child, mut node) = (self.nodes.len(), self.nodes[parent]);
        if node.inputs == 0 {
            node.only_child = child as u32;
        } else {
            if node.row == 0 {
                node.row = self.children.len() as u32;
                self.children.resize(self.children.len() + self.inputs, 0);
                let place = node.row as usize + self.input(node.only_child as usize);
                self.children[place] = std::mem::take(&mut node.only_child);
            }
            self.children[node.row as usize + input] = child as u32;
        }
        self.nodes[parent] = Node { inputs: node.inputs | 1 << (input % 64), ..node };
        self.glances[input / LANES][parent][input % LANES] = (output % 255) as u8 + 1;
        self.glances.iter_mut().for_each(|block| block.push([0; LANES]));
        let (parent, input) = (parent as u32, input as u32);
        self.nodes.push(Node { parent, input, output, depth: node.depth + 1, ..Node::default() });
        child
    }

    /// The nodes from `node` up to `top`, without that one.
    #[inline]
    pub(super) fn upward(&self, top: usize, mut node: usize) -> impl Iterator<Item = usize> {
        (self.depth(top)..self.depth(node)).map(move |_| {
            let parent = self.parent(node);
            std::mem::replace(&mut node, parent)
        })
    }

    /// The child of `top` that `node` is, or is below.
    #[inline]
    pub(super) fn toward(&self, top: usize, node: usize) -> Option<usize> {
        self.upward(top, node).last().filter(|&child| self.parent(child) == top)
    }

    /// The inputs that lead from `top` to `node`.
    pub(super) fn word(&self, top: usize, node: usize) -> Word {
        let mut word: Word = self.upward(top, node).map(|node| self.input(node)).collect();
        word.reverse();
        word
    }

    /// Whether the tree shows that two nodes are different states.
    #[inline]
    pub(super) fn are_apart(&self, one: usize, other: usize) -> bool {
        self.differ_at_a_glance(one, other) || self.difference(one, other).is_some()
    }

    /// Whether the glances show that one input tells two nodes apart.
    #[inline]
    pub(super) fn differ_at_a_glance(&self, one: usize, other: usize) -> bool {
        let differ = |any, (&one, &other): (&u8, &u8)| any | (one != other) & (one != 0) & (other != 0);
        self.glances.iter().any(|block| block[one].iter().zip(&block[other]).fold(false, differ))
    }

    /// A shortest word that the tree has from both nodes, with different outputs.
    pub(super) fn witness(&self, one: usize, other: usize) -> Option<Word> {
        self.difference(one, other).map(|end| self.word(one, end))
    }

    /// The nearest node below `one` whose output differs from that of its twin below `other`.
    #[inline]
    fn difference(&self, one: usize, other: usize) -> Option<usize> {
        let (mut pair, mut waiting, mut next) = ((one, other), SmallVec::<[(u32, u32); 32]>::new(), 0);
        loop {
            for input in self.inputs_in(self.tried(pair.0) & self.tried(pair.1)) {
                let (left, right) = (self.answer(pair.0, input), self.answer(pair.1, input));
                if left.is_known & right.is_known {
                    if left.output != right.output {
                        return Some(left.child as usize);
                    }
                    if self.tried(left.child as usize) & self.tried(right.child as usize) != 0 {
                        waiting.push((left.child, right.child));
                    }
                }
            }
            let &(left, right) = waiting.get(next)?;
            (pair, next) = ((left as usize, right as usize), next + 1);
        }
    }
}
