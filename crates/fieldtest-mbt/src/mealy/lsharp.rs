//! The L# algorithm of Vaandrager, Garhewal, Rot and Wißmann, with adaptive distinguishing sequences.
//!
//! The basis is nodes of the tree known to be different states. Each of their children is either in the basis too,
//! or has a list of the basis states that it may still be.

use smallvec::SmallVec;

use super::Cell;
use super::black_box::BlackBox;
use super::candidates::Candidates;
use super::lookahead::Lookahead;
use super::table::{Table, Word};
use super::tree::{ROOT, Tree};
use crate::{Error, Result, Sut};

/// What is known of a basis state's transition.
#[derive(Clone, Copy, Default)]
struct Lead {
    node: u32,
    /// The one state that it may be, of those considered.
    target: u32,
    /// How many basis states have been considered; all that there will ever be, if its node is itself in the basis.
    considered: u32,
}

const SETTLED: u32 = u32::MAX;

/// From this many states on, those this much nearer are reviewed before a state's transitions are tried. Otherwise new
/// states are mostly found below the newest, and the ways to them grow ever longer.
const MANY_STATES: usize = 64;
const MUCH_NEARER: usize = 4;

/// Up to this many candidates are asked what a transition's target was, if the tree lacks their answers.
const FEW: usize = 3;

pub(super) struct LSharp<'a, S> {
    pub(super) system: BlackBox<'a, S>,
    /// Each state's node.
    pub(super) basis: Vec<usize>,
    /// A row for each state, a column for each input.
    leads: Vec<Lead>,
    nearest_first: Vec<usize>,
    /// How many of those have had all their transitions tried.
    tried: usize,
    candidates: Candidates,
    lookahead: Lookahead,
    state_limit: usize,
}

impl<'a, S: Sut> LSharp<'a, S> {
    pub(super) fn new(system: BlackBox<'a, S>, state_limit: usize) -> Self {
        let (leads, candidates, lookahead) = Default::default();
        let (basis, nearest_first) = (Vec::with_capacity(16), Vec::with_capacity(16));
        let mut learner = Self { system, basis, leads, nearest_first, tried: 0, candidates, lookahead, state_limit };
        learner.add_state(ROOT);
        learner
    }

    /// A machine that agrees with every answer so far.
    pub(super) async fn hypothesis(&mut self) -> Result<Table> {
        loop {
            while self.find_state().await? {}
            let tree = &self.system.tree;
            let cell = |lead: &Lead| Cell { output: tree.output(lead.node as usize), target: lead.target };
            let table =
                Table { states: self.basis.len(), inputs: tree.inputs(), cells: self.leads.iter().map(cell).collect() };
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
        // The system is still below the newest state, so one of its transitions can be identified with no reset.
        let (tree, newest) = (&self.system.tree, self.basis.len() - 1);
        if let Some(node) = tree.toward(self.basis[newest], self.system.position) {
            let index = newest * inputs + tree.input(node);
            self.leads[index].node = node as u32;
            if self.leads[index].considered == 0 && !self.is_identified(index) && self.identify(index).await? {
                return Ok(true);
            }
        }
        while let Some(&state) = self.nearest_first.get(self.tried) {
            if self.basis.len() >= MANY_STATES {
                let depth = |state: usize| self.system.tree.depth(self.basis[state]);
                let nearer = self.nearest_first.partition_point(|&other| depth(other) + MUCH_NEARER <= depth(state));
                if self.review(nearer).await? {
                    return Ok(true);
                }
            }
            for input in 0..inputs {
                let index = state * inputs + input;
                if self.leads[index].considered == 0 {
                    self.leads[index].node = self.system.step(self.basis[state], input).await? as u32;
                    if !self.is_identified(index) && self.identify(index).await? {
                        return Ok(true);
                    }
                }
            }
            self.tried += 1;
        }
        self.review(self.basis.len()).await
    }

    /// Holds the transitions of the nearest states against the states found since, until one leads to a new state.
    async fn review(&mut self, nearest: usize) -> Result<bool> {
        let inputs = self.system.tree.inputs();
        for rank in 0..nearest {
            let row = self.nearest_first[rank] * inputs;
            for index in row..row + inputs {
                if !self.stands(index) && !self.is_identified(index) && self.identify(index).await? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Whether a transition's target differs from all the states found since it was identified, as most do.
    #[inline]
    fn stands(&mut self, index: usize) -> bool {
        let lead = &mut self.leads[index];
        while let Some(&node) = self.basis.get(lead.considered as usize) {
            if !self.system.tree.are_apart(lead.node as usize, node) {
                return false;
            }
            lead.considered += 1;
        }
        true
    }

    /// Lists the candidates for a transition's target, and says whether the tree leaves exactly one.
    fn is_identified(&mut self, index: usize) -> bool {
        let (lead, count) = (&mut self.leads[index], self.basis.len() as u32);
        self.candidates.states.clear();
        self.candidates.states.extend((lead.considered > 0).then_some(lead.target));
        self.candidates.states.extend(lead.considered..count);
        self.candidates.narrow(&self.system.tree, &self.basis, lead.node as usize);
        lead.considered = count;
        lead.target = self.candidates.states.first().copied().unwrap_or_default();
        self.candidates.states.len() == 1
    }

    /// Asks until one of the listed candidates is left. If none is, the target is a new state.
    async fn identify(&mut self, index: usize) -> Result<bool> {
        let start = self.leads[index].node as usize;
        while let [one, other, ..] = self.candidates.states[..] {
            let before = self.candidates.states.len();
            let (mut node, mut rivals) = self.set_out(start);
            while let Some(input) = self.next_input(rivals) {
                node = self.system.step(node, input).await?;
                let tree = &self.system.tree;
                rivals = self.candidates.follow(tree, 0..rivals, (input, tree.output(node)), 0);
            }
            self.candidates.sift();
            if rivals < 2 && (2..=FEW).contains(&self.candidates.states.len()) {
                self.fill_in(start, node).await?;
            }
            if self.candidates.states.len() == before {
                // Nothing was ruled out. The basis states are apart, so their witness does that.
                let witness = self.system.tree.witness(self.basis[one as usize], self.basis[other as usize]);
                self.system.walk(start, &witness.unwrap_or_default()).await?;
                self.candidates.narrow(&self.system.tree, &self.basis, start);
            }
        }
        if let [state] = self.candidates.states[..] {
            self.leads[index].target = state;
            return Ok(false);
        }
        if self.basis.len() >= self.state_limit {
            let what = "states in the system (does an output hold a counter or a time?)";
            return Err(Error::Limit { what, limit: self.state_limit });
        }
        self.leads[index] = Lead { node: start as u32, target: self.basis.len() as u32, considered: SETTLED };
        self.add_state(start);
        Ok(true)
    }

    /// The node from which to go on asking about `start`, and how many rivals have come that far. Where the system
    /// already is costs least.
    fn set_out(&mut self, start: usize) -> (usize, usize) {
        let (tree, position) = (&self.system.tree, self.system.position);
        if tree.toward(start, position).is_some() {
            let mut rivals = self.candidates.line_up(&self.basis);
            for node in SmallVec::<[usize; 16]>::from_iter(tree.upward(start, position)).into_iter().rev() {
                rivals = self.candidates.follow(tree, 0..rivals, (tree.input(node), tree.output(node)), 0);
            }
            if self.next_input(rivals).is_some() {
                return (position, rivals);
            }
        }
        (start, self.candidates.line_up(&self.basis))
    }

    /// An input that promises to rule some of the rivals out.
    #[inline]
    fn next_input(&mut self, rivals: usize) -> Option<usize> {
        let (tree, rivals) = (&self.system.tree, self.candidates.rivals(rivals));
        let [first, second, ..] = rivals else { return None };
        let further_ahead = || tree.witness(first.node as usize, second.node as usize)?.first().copied();
        self.lookahead.best_input(tree, rivals).or_else(further_ahead)
    }

    /// Sends the candidates the inputs from `start` to `end`, each until it differs. That costs no more than asking
    /// at `start` again, and serves every later transition too.
    async fn fill_in(&mut self, start: usize, end: usize) -> Result<()> {
        let word = self.system.tree.word(start, end);
        for &state in &self.candidates.states {
            let (mut ours, mut theirs) = (start, self.basis[state as usize]);
            for &input in &word {
                (ours, theirs) = (self.system.step(ours, input).await?, self.system.step(theirs, input).await?);
                if self.system.tree.output(ours) != self.system.tree.output(theirs) {
                    break;
                }
            }
        }
        self.candidates.narrow(&self.system.tree, &self.basis, start);
        Ok(())
    }

    fn add_state(&mut self, node: usize) {
        let tree = &self.system.tree;
        let rank = self.nearest_first.partition_point(|&state| tree.depth(self.basis[state]) <= tree.depth(node));
        self.nearest_first.insert(rank, self.basis.len());
        self.tried = self.tried.min(rank);
        self.basis.push(node);
        self.leads.resize(self.basis.len() * tree.inputs(), Lead::default());
    }

    /// Given a word whose last output the hypothesis gets wrong, finds by binary search a transition whose target
    /// it has wrong, leaves the proof in the tree, and has that transition identified afresh.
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
            let Some((length, witness)) = witness.filter(|&(length, _)| length > in_basis + 1) else {
                // The first transition that leaves the basis is the wrong one.
                if let Some(&input) = word.get(in_basis) {
                    self.leads[table.after(0, &word[..in_basis]) * table.inputs + input].considered = 0;
                    self.tried = 0;
                }
                return Ok(());
            };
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
    let (mut states, mut nearest) = (vec![0; tree.len()], None);
    for node in 1..tree.len() {
        let cell = table.cells[states[tree.parent(node)] as usize * table.inputs + tree.input(node)];
        states[node] = cell.target;
        if cell.output != tree.output(node) && nearest.is_none_or(|nearest| tree.depth(node) < tree.depth(nearest)) {
            nearest = Some(node);
        }
    }
    nearest
}
