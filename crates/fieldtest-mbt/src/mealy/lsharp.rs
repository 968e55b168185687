//! The L# algorithm of Vaandrager, Garhewal, Rot and Wißmann, with adaptive distinguishing sequences.
//!
//! The basis is nodes of the tree known to be different states. Each of their children is either in the basis too,
//! or has a list of the basis states that it may still be.

use super::Cell;
use super::black_box::BlackBox;
use super::table::{Table, Word};
use super::tree::{ROOT, Tree};
use crate::{Error, Result, Sut};

/// How far ahead the choice of an input looks.
const HORIZON: usize = 8;

/// What an input's later gains are worth beside its immediate ones.
const DISCOUNT: f64 = 0.7;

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
    max_states: usize,
}

impl<'a, S: Sut> LSharp<'a, S> {
    pub(super) fn new(system: BlackBox<'a, S>, max_states: usize) -> Self {
        let leads = (0..system.tree.inputs()).map(|_| Lead::default()).collect();
        Self { system, basis: vec![ROOT], leads, max_states }
    }

    /// A machine that agrees with every answer so far.
    pub(super) async fn hypothesis(&mut self) -> Result<Table> {
        loop {
            let mut known = 0;
            while known != self.basis.len() {
                known = self.basis.len();
                let mut lead = 0;
                while lead < self.leads.len() {
                    self.identify(lead).await?;
                    lead += 1;
                }
            }
            let tree = &self.system.tree;
            let cell = |(index, lead): (usize, &Lead)| {
                let node = tree.child(self.basis[index / tree.inputs()], index % tree.inputs()).unwrap_or(ROOT);
                Cell { output: tree.output(node), target: lead.candidates[0] }
            };
            let table = Table {
                states: known,
                inputs: tree.inputs(),
                cells: self.leads.iter().enumerate().map(cell).collect(),
            };
            match contradiction(tree, &table) {
                Some(node) => self.refute(&table, self.system.tree.word(ROOT, node)).await?,
                None => return Ok(table),
            }
        }
    }

    /// Asks until one candidate is left for a transition's target. If none is, the target is a new state.
    async fn identify(&mut self, index: usize) -> Result<()> {
        if self.leads[index].settled {
            return Ok(());
        }
        let inputs = self.system.tree.inputs();
        let node = self.system.step(self.basis[index / inputs], index % inputs).await?;
        let mut lead = std::mem::take(&mut self.leads[index]);
        lead.candidates.extend(lead.considered as u32..self.basis.len() as u32);
        lead.considered = self.basis.len();
        loop {
            lead.candidates.retain(|&state| !self.system.tree.are_apart(node, self.basis[state as usize]));
            if lead.candidates.len() < 2 {
                break;
            }
            self.tell_apart(node, lead.candidates.iter().map(|&state| self.basis[state as usize]).collect()).await?;
        }
        if lead.candidates.is_empty() {
            if self.basis.len() >= self.max_states {
                return Err(Error::Limit {
                    what: "states in the system (does an output hold a counter or a time?)",
                    limit: self.max_states,
                });
            }
            (lead.settled, lead.candidates) = (true, vec![self.basis.len() as u32]);
            self.basis.push(node);
            self.leads.extend((0..inputs).map(|_| Lead::default()));
        }
        self.leads[index] = lead;
        Ok(())
    }

    /// Sends inputs from `node` until the answers have ruled out at least one rival, and as many more as they can.
    async fn tell_apart(&mut self, mut node: usize, mut rivals: Vec<usize>) -> Result<()> {
        let mut horizon = HORIZON;
        while let (_, Some(input)) = best_input(&self.system.tree, &rivals, horizon) {
            node = self.system.step(node, input).await?;
            let tree = &self.system.tree;
            rivals = rivals
                .iter()
                .filter_map(|&rival| tree.child(rival, input))
                .filter(|&rival| tree.output(rival) == tree.output(node))
                .collect();
            horizon -= 1;
        }
        if horizon == HORIZON {
            let witness = self.system.tree.witness(rivals[0], rivals[1]).unwrap_or_default();
            self.system.walk(node, &witness).await?;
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

/// The input that is expected to rule out most of these nodes, were the system at one of them, and how many.
fn best_input(tree: &Tree, nodes: &[usize], horizon: usize) -> (f64, Option<usize>) {
    let mut best = (0.0, None);
    if nodes.len() < 2 || horizon == 0 {
        return best;
    }
    let mut children = Vec::with_capacity(nodes.len());
    for input in 0..tree.inputs() {
        children.clear();
        children.extend(nodes.iter().filter_map(|&node| tree.child(node, input)));
        if (children.len() as f64 - 1.0) <= best.0 {
            continue;
        }
        children.sort_unstable_by_key(|&child| tree.output(child));
        let gain = |alike: &[usize]| {
            alike.len() as f64
                * ((children.len() - alike.len()) as f64 + DISCOUNT * best_input(tree, alike, horizon - 1).0)
        };
        let expected =
            children.chunk_by(|&a, &b| tree.output(a) == tree.output(b)).map(gain).sum::<f64>() / children.len() as f64;
        if expected > best.0 {
            best = (expected, Some(input));
        }
    }
    best
}
