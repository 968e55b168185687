//! The L# algorithm of Vaandrager, Garhewal, Rot and Wißmann, with adaptive distinguishing sequences.
//!
//! The basis is nodes of the tree known to be different states. Each of their children is either in the basis too,
//! or has a list of the basis states that it may still be.

use super::Cell;
use super::black_box::BlackBox;
use super::lookahead::Lookahead;
use super::table::{Table, Word};
use super::tree::{ROOT, Tree};
use crate::{Error, Result, Sut};

/// What is known of a basis state's transition.
#[derive(Default)]
struct Lead {
    /// Whether its node is itself in the basis.
    settled: bool,
    candidates: Vec<u32>,
    /// How many basis states have been considered as candidates.
    considered: usize,
}

pub(super) struct LSharp<'a, S> {
    pub(super) system: BlackBox<'a, S>,
    /// Each state's node.
    pub(super) basis: Vec<usize>,
    /// A row for each state, a column for each input.
    leads: Vec<Lead>,
    nearest_first: Vec<usize>,
    lookahead: Lookahead,
    max_states: usize,
}

impl<'a, S: Sut> LSharp<'a, S> {
    pub(super) fn new(system: BlackBox<'a, S>, max_states: usize) -> Self {
        let leads = (0..system.tree.inputs()).map(|_| Lead::default()).collect();
        Self { system, basis: vec![ROOT], leads, nearest_first: vec![0], lookahead: Lookahead::default(), max_states }
    }

    /// A machine that agrees with every answer so far.
    pub(super) async fn hypothesis(&mut self) -> Result<Table> {
        loop {
            while self.find_state().await? {}
            let tree = &self.system.tree;
            let cell = |(index, lead): (usize, &Lead)| {
                let node = tree.child(self.basis[index / tree.inputs()], index % tree.inputs()).unwrap_or(ROOT);
                Cell { output: tree.output(node), target: lead.candidates[0] }
            };
            let table = Table {
                states: self.basis.len(),
                inputs: tree.inputs(),
                cells: self.leads.iter().enumerate().map(cell).collect(),
            };
            match contradiction(tree, &table) {
                Some(node) => self.refute(&table, self.system.tree.word(ROOT, node)).await?,
                None => return Ok(table),
            }
        }
    }

    /// Identifies transitions until one leads to a new state, and says whether one did.
    ///
    /// Those never tried go first, so that the others are asked about once for many new states. Among either kind
    /// the nearest go first, which keeps the paths to new states short.
    async fn find_state(&mut self) -> Result<bool> {
        let inputs = self.system.tree.inputs();
        for untried in [true, false] {
            for rank in 0..self.nearest_first.len() {
                let row = self.nearest_first[rank] * inputs;
                // A state's transitions are first tried in order, so its last tells whether any is left.
                if untried && self.leads[row + inputs - 1].considered > 0 {
                    continue;
                }
                for index in row..row + inputs {
                    let lead = &self.leads[index];
                    if !lead.settled && untried == (lead.considered == 0) && self.identify(index).await? {
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }

    /// Asks until one candidate is left for a transition's target. If none is, the target is a new state.
    async fn identify(&mut self, index: usize) -> Result<bool> {
        let inputs = self.system.tree.inputs();
        let node = self.system.step(self.basis[index / inputs], index % inputs).await?;
        let mut lead = std::mem::take(&mut self.leads[index]);
        lead.candidates.extend(lead.considered as u32..self.basis.len() as u32);
        lead.considered = self.basis.len();
        let mut before = usize::MAX;
        loop {
            lead.candidates.retain(|&state| !self.system.tree.are_apart(node, self.basis[state as usize]));
            if lead.candidates.len() < 2 {
                break;
            }
            let rivals: Vec<usize> = lead.candidates.iter().map(|&state| self.basis[state as usize]).collect();
            if std::mem::replace(&mut before, rivals.len()) > rivals.len() {
                self.tell_apart(node, rivals).await?;
            } else {
                // Looking ahead ruled nothing out. The basis states are apart, so a longer word does.
                let witness = self.system.tree.witness(rivals[0], rivals[1]).unwrap_or_default();
                self.system.walk(node, &witness).await?;
            }
        }
        let is_new = lead.candidates.is_empty();
        if is_new {
            if self.basis.len() >= self.max_states {
                return Err(Error::Limit {
                    what: "states in the system (does an output hold a counter or a time?)",
                    limit: self.max_states,
                });
            }
            (lead.settled, lead.candidates) = (true, vec![self.basis.len() as u32]);
            let tree = &self.system.tree;
            let rank = self.nearest_first.partition_point(|&state| tree.depth(self.basis[state]) <= tree.depth(node));
            self.nearest_first.insert(rank, self.basis.len());
            self.basis.push(node);
            self.leads.extend((0..inputs).map(|_| Lead::default()));
        }
        self.leads[index] = lead;
        Ok(is_new)
    }

    /// Sends inputs from `node` for as long as the answers promise to rule rivals out.
    async fn tell_apart(&mut self, mut node: usize, mut rivals: Vec<usize>) -> Result<()> {
        while rivals.len() > 1
            && let Some(input) = self.lookahead.best_input(&self.system.tree, self.system.outputs.len(), &rivals)
        {
            node = self.system.step(node, input).await?;
            let tree = &self.system.tree;
            rivals.retain_mut(|rival| {
                let child = tree.child(*rival, input).filter(|&child| tree.output(child) == tree.output(node));
                child.map(|child| *rival = child).is_some()
            });
        }
        Ok(())
    }

    /// Given a word whose last output the hypothesis gets wrong, finds by binary search a transition whose target
    /// it has wrong, and leaves the proof in the tree.
    pub(super) async fn refute(&mut self, table: &Table, mut word: Word) -> Result<()> {
        loop {
            // Cut the word at the first node that is known to differ from the state that it is taken for.
            let (mut node, mut state, mut in_basis) = (ROOT, 0, 0);
            let mut witness = None;
            for (length, &input) in (1..).zip(&word) {
                (node, state) = (self.system.step(node, input).await?, table.target(state, input));
                in_basis += usize::from(node == self.basis[state]);
                if node != self.basis[state]
                    && let Some(found) = self.system.tree.witness(node, self.basis[state])
                {
                    witness = Some((length, found));
                    break;
                }
            }
            let Some((length, witness)) = witness.filter(|&(length, _)| length > in_basis + 1) else { return Ok(()) };
            let (head, tail) = word[..length].split_at((in_basis + 1 + length) / 2);
            let (head_state, head_node) = (table.after(0, head), self.system.walk(ROOT, head).await?);
            let end = self.system.walk(self.basis[head_state], tail).await?;
            self.system.walk(end, &witness).await?;
            let tree = &self.system.tree;
            word = if tree.are_apart(head_node, self.basis[head_state]) { head.to_vec() } else { tree.word(ROOT, end) };
        }
    }
}

/// A nearest node whose output the hypothesis gets wrong.
fn contradiction(tree: &Tree, table: &Table) -> Option<usize> {
    let mut states = vec![0; tree.len()];
    let is_wrong = |&node: &usize| {
        let cell = table.row(states[tree.parent(node)] as usize)[tree.input(node)];
        states[node] = cell.target;
        cell.output != tree.output(node)
    };
    (1..tree.len()).filter(is_wrong).min_by_key(|&node| tree.depth(node))
}
