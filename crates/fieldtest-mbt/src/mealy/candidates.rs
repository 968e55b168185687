//! The states that a node of the tree may still be.

use super::tree::Tree;

/// A state, and the node below its own that answers as the one being identified has so far.
#[derive(Clone, Copy, Default, Hash)]
pub(super) struct Rival {
    pub(super) state: u32,
    pub(super) node: u32,
}

#[derive(Default)]
pub(super) struct Candidates {
    pub(super) states: Vec<u32>,
    /// Which states have been found to differ, until they are taken out.
    apart: Vec<bool>,
    /// Lists of rivals, one after another.
    rivals: Vec<Rival>,
    /// Nodes yet to be compared, each with the start and the end of its list.
    waiting: Vec<(u32, u32, u32)>,
}

impl Candidates {
    /// Makes each candidate a rival at its own node, and returns how many there are.
    pub(super) fn line_up(&mut self, basis: &[usize]) -> usize {
        if self.apart.len() < basis.len() {
            self.apart.resize(2 * basis.len() + 16, false);
        }
        self.make_room(self.states.len());
        for (rival, &state) in self.rivals.iter_mut().zip(&self.states) {
            *rival = Rival { state, node: basis[state as usize] as u32 };
        }
        self.states.len()
    }

    #[inline]
    fn make_room(&mut self, rivals: usize) {
        if self.rivals.len() < rivals {
            self.rivals.resize(2 * rivals + 64, Rival::default());
        }
    }

    #[inline]
    pub(super) fn rivals(&self, count: usize) -> &[Rival] {
        &self.rivals[..count]
    }

    /// Takes an input with the rivals in a range, and lists from `to` on those that give this output. Returns the
    /// end of that list.
    #[inline(always)]
    pub(super) fn follow(
        &mut self,
        tree: &Tree,
        from: std::ops::Range<usize>,
        (input, output): (usize, u32),
        mut to: usize,
    ) -> usize {
        for index in from {
            let Rival { state, node } = self.rivals[index];
            let answer = tree.answer(node as usize, input);
            self.apart[state as usize] |= answer.is_known & (answer.output != output);
            self.rivals[to] = Rival { state, node: answer.child };
            to += usize::from(answer.is_known & (answer.output == output));
        }
        to
    }

    /// Takes out the states that have been found to differ.
    pub(super) fn sift(&mut self) {
        let mut kept = 0;
        for index in 0..self.states.len() {
            let state = self.states[index];
            self.states[kept] = state;
            kept += usize::from(!std::mem::take(&mut self.apart[state as usize]));
        }
        self.states.truncate(kept);
    }

    /// Takes out the states that the tree shows to differ from a node. All go down its branches together.
    pub(super) fn narrow(&mut self, tree: &Tree, basis: &[usize], node: usize) {
        let count = self.line_up(basis);
        let mut next = Some((node as u32, 0, count as u32));
        // Depth first, so that the list being read is always the last.
        while let Some((node, start, end)) = next {
            let mut top = end as usize;
            for input in tree.inputs_in(tree.tried(node as usize)) {
                let Some(child) = tree.child(node as usize, input) else { continue };
                self.make_room(top + (end - start) as usize);
                let list_end = self.follow(tree, start as usize..end as usize, (input, tree.output(child)), top);
                if list_end > top && !tree.is_leaf(child) {
                    self.waiting.push((child as u32, top as u32, list_end as u32));
                    top = list_end;
                }
            }
            next = self.waiting.pop();
        }
        self.sift();
    }
}
