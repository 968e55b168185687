//! Complete suites, by the H-method of Dorofeeva, El-Fakih and Yevtushenko.

use super::table::{Separator, Table, Word};
use super::tree::{ROOT, Tree};
use super::{Mealy, events_of, identifier};
use crate::{Action, Error, Event, Result};

/// The most sequences that a suite may have to check, and the most states that it may tell apart.
const MAX_SEQUENCES: usize = 3_000_000;
const MAX_STATES: usize = 10_000;

/// Input sequences that fail every deterministic system that differs from a machine, provided that its reset works
/// and that it has no more than a stated number of extra states.
///
/// ```
/// use fieldtest_mbt::mealy::CompleteSuite;
/// use fieldtest_mbt::{Mealy, Simulator, Tester, block_on};
///
/// let toggle = Mealy::new("off", [("off", "press", "lit", "on"), ("on", "press", "dark", "off")])?;
/// let suite = CompleteSuite::new(&toggle, 1)?;
/// assert_eq!((suite.cases().len(), suite.inputs()), (1, 4));
///
/// block_on(Tester::new(&toggle).run_traces(&mut Simulator::new(&toggle), suite.traces()))?.assert_pass();
/// # Ok::<(), fieldtest_mbt::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct CompleteSuite<'m> {
    machine: &'m Mealy,
    cases: Vec<Vec<Action>>,
    covered: usize,
}

impl<'m> CompleteSuite<'m> {
    /// Builds the suite. Extra states are counted from the size of the [minimised](Mealy::minimised) machine, and each
    /// multiplies the suite's size by the number of inputs. Every reachable state must have every input.
    pub fn new(machine: &'m Mealy, extra_states: usize) -> Result<Self> {
        let (minimal, written) = (Table::minimal(machine)?.0, Table::reachable(machine)?.0);
        let mut suite = build(&minimal, extra_states)?;
        if written.states > minimal.states {
            suite.add_transitions_of(&written)?;
        }
        let mut words = suite.words();
        let mut taken = vec![false; machine.table.len()];
        let mut take = |word: &[usize]| {
            let mut state = 0;
            for &input in word {
                taken[state * machine.inputs.len() + input] = true;
                state = machine.row(state)[input].map_or(state, |cell| cell.target as usize);
            }
        };
        words.iter().for_each(|word| take(word));
        words.sort_by_key(Vec::len);
        let cases =
            words.iter().map(|word| word.iter().map(|&input| machine.inputs[input].clone()).collect()).collect();
        Ok(Self { machine, cases, covered: taken.into_iter().filter(|&taken| taken).count() })
    }

    /// The input sequences, shortest first. Each starts from a reset.
    pub fn cases(&self) -> &[Vec<Action>] {
        &self.cases
    }

    /// How many inputs the cases have in all.
    pub fn inputs(&self) -> usize {
        self.cases.iter().map(Vec::len).sum()
    }

    /// How many of the machine's transitions the cases take. These are all that are reachable.
    pub fn covered(&self) -> usize {
        self.covered
    }

    /// How many transitions the machine has, reachable or not.
    pub fn total(&self) -> usize {
        self.machine.transitions().count()
    }

    /// Each case with the outputs expected and a final silence, for [`Tester::run_traces`](crate::Tester::run_traces).
    pub fn traces(&self) -> impl Iterator<Item = Vec<Event>> {
        self.cases.iter().map(|case| {
            let mut trace = Vec::new();
            for (input, output) in case.iter().zip(self.machine.run(case).unwrap_or_default()) {
                trace.push(Event::Input(input.clone()));
                trace.extend(events_of(&output));
            }
            Event::ending_in_a_wait(trace)
        })
    }
}

/// The suite of a minimal machine.
pub(super) fn words(table: &Table, extra_states: usize) -> Result<Vec<Word>> {
    Ok(build(table, extra_states)?.words())
}

fn check_states(table: &Table) -> Result<()> {
    if table.states > MAX_STATES {
        return Err(Error::Limit { what: "states for a complete suite to tell apart", limit: MAX_STATES });
    }
    Ok(())
}

/// The tree holds a shortest path to each state (the basis), then every way on for `extra_states + 1` inputs. Each of
/// its nodes must be shown to differ from the basis nodes, and from its own ancestors, that are other states.
fn build(table: &Table, extra_states: usize) -> Result<Builder<'_>> {
    check_states(table)?;
    let ways_on = table.inputs.max(2).saturating_pow(extra_states.saturating_add(1).min(64) as u32);
    let sequences = if table.inputs > 1 { ways_on } else { extra_states.saturating_mul(extra_states) };
    if table.states.saturating_mul(sequences) > MAX_SEQUENCES {
        return Err(Error::Limit { what: "sequences to check for so many extra states", limit: MAX_SEQUENCES });
    }
    let mut suite =
        Builder { table, separator: Separator::new(table)?, tree: Tree::new(table.inputs), states: vec![0] };
    let basis = suite.add_basis();
    let mut ends = 0..basis.len();
    for _ in 0..=extra_states {
        let start = suite.tree.len();
        for node in ends {
            (0..table.inputs).for_each(|input| _ = suite.add(node, &[input]));
        }
        ends = start..suite.tree.len();
    }
    suite.identify(ends.clone(), &basis);
    // The ends are apart from the basis by now, and the other nodes have them below, so most pairs cost nothing.
    for node in (0..ends.end).rev() {
        let upward = std::iter::successors(Some(node), |&node| Some(suite.tree.parent(node)));
        let ancestors: Vec<usize> = upward.take_while(|&node| node >= basis.len()).collect();
        for &other in ancestors.iter().chain(if node < ends.start { &basis[..] } else { &[] }) {
            suite.separate(node, other);
        }
    }
    Ok(suite)
}

struct Builder<'t> {
    table: &'t Table,
    separator: Separator<'t>,
    tree: Tree,
    /// The state that each node of the tree reaches.
    states: Vec<usize>,
}

impl Builder<'_> {
    fn words(&self) -> Vec<Word> {
        (1..self.tree.len()).filter(|&node| self.tree.is_leaf(node)).map(|leaf| self.tree.word(ROOT, leaf)).collect()
    }

    /// Takes each transition of a larger equivalent of the machine, and checks where it leads. A system built from
    /// that one has its repeated states too, and so may be wrong in just one of them.
    fn add_transitions_of(&mut self, written: &Table) -> Result<()> {
        check_states(written)?;
        // The states are numbered breadth first, so each is met before its turn.
        let mut nodes = vec![ROOT];
        for state in 0..written.states {
            for input in 0..written.inputs {
                let end = self.add(nodes[state], &[input]);
                if written.target(state, input) == nodes.len() {
                    nodes.push(end);
                }
                (0..self.table.states).for_each(|basis| self.separate(end, basis));
            }
        }
        Ok(())
    }

    /// Adds a shortest path to each state, and returns each state's node. These are the tree's first nodes.
    fn add_basis(&mut self) -> Vec<usize> {
        let (mut basis, mut node) = (vec![ROOT; self.table.states], ROOT);
        while node < self.tree.len() {
            for input in 0..self.table.inputs {
                let target = self.table.target(self.states[node], input);
                if target != 0 && basis[target] == ROOT {
                    basis[target] = self.add(node, &[input]);
                }
            }
            node += 1;
        }
        basis
    }

    fn add(&mut self, node: usize, word: &[usize]) -> usize {
        word.iter().fold(node, |node, &input| {
            self.tree.child(node, input).unwrap_or_else(|| {
                let state = self.states[node];
                self.states.push(self.table.target(state, input));
                self.tree.add(node, input, self.table.output(state, input))
            })
        })
    }

    /// How many inputs the suite would grow by with this word: a branch repeats the whole way to it.
    fn cost(&self, mut node: usize, word: &[usize]) -> usize {
        for (known, &input) in word.iter().enumerate() {
            match self.tree.child(node, input) {
                Some(child) => node = child,
                None => return word.len() - known + if self.tree.is_leaf(node) { 0 } else { self.tree.depth(node) },
            }
        }
        0
    }

    /// Gives each end its state's identifier, and each basis node what it needs of the other states' identifiers.
    fn identify(&mut self, ends: std::ops::Range<usize>, basis: &[usize]) {
        let mut ends_of = vec![Vec::new(); basis.len()];
        ends.for_each(|end| ends_of[self.states[end]].push(end));
        let mut identifiers = Vec::new();
        for (state, ends) in ends_of.iter().enumerate().filter(|(_, ends)| !ends.is_empty()) {
            let access = ends.iter().map(|&end| self.tree.depth(end)).sum::<usize>().div_ceil(ends.len());
            let words = identifier::cheapest(self.table, &self.separator, state, access);
            ends.iter().for_each(|&end| words.iter().for_each(|word| _ = self.add(end, word)));
            identifiers.push((state, words));
        }
        for (other, &node) in basis.iter().enumerate() {
            for (state, words) in &identifiers {
                let separating =
                    words.iter().filter_map(|word| Some(&word[..self.table.separates_after(*state, other, word)?]));
                if let Some(word) = separating.min_by_key(|word| self.cost(node, word)) {
                    self.add(node, word);
                }
            }
        }
    }

    /// If two nodes are different states, makes the tree show it at the least cost found.
    fn separate(&mut self, node: usize, other: usize) {
        if self.states[node] == self.states[other] || self.tree.are_apart(node, other) {
            return;
        }
        // Follows the branches below `node`, and tries leaving each at every point.
        let mut best: Option<(usize, Word)> = None;
        let mut waiting = std::collections::VecDeque::from([(node, self.states[other])]);
        for _ in 0..500 {
            let Some((below, twin)) = waiting.pop_front() else { break };
            for input in 0..self.table.inputs {
                let mut word = self.tree.word(node, below);
                word.push(input);
                let state = self.states[below];
                if self.table.output(state, input) == self.table.output(twin, input) {
                    let (state, twin) = (self.table.target(state, input), self.table.target(twin, input));
                    if state == twin {
                        continue;
                    }
                    waiting.extend(self.tree.child(below, input).map(|child| (child, twin)));
                    word.extend(self.separator.word(state, twin));
                }
                let cost = self.cost(node, &word) + self.cost(other, &word);
                if best.as_ref().is_none_or(|(least, _)| cost < *least) {
                    best = Some((cost, word));
                }
            }
        }
        if let Some((_, word)) = best {
            self.add(node, &word);
            self.add(other, &word);
        }
    }
}
