//! A complete machine as bare numbers, and what tells its states apart.

use super::{Cell, Mealy};
use crate::space::IndexSet;
use crate::{Error, Result};

/// A sequence of inputs, by their numbers.
pub(super) type Word = Vec<usize>;

/// The most entries that the rounds of refinement may hold.
const MAX_ENTRIES: usize = 100_000_000;

/// A machine with every input in every state.
#[derive(Debug, Clone)]
pub(super) struct Table {
    pub(super) states: usize,
    pub(super) inputs: usize,
    pub(super) cells: Vec<Cell>,
}

impl Table {
    /// The reachable part of a machine, with the machine's number for each state.
    pub(super) fn reachable(machine: &Mealy) -> Result<(Self, IndexSet<usize>)> {
        let (reachable, mut cells) = (machine.reachable(), Vec::new());
        for &state in &reachable {
            for (cell, input) in machine.row(state).iter().zip(machine.inputs()) {
                let cell = cell.ok_or_else(|| machine.lacks(state, input))?;
                cells
                    .push(Cell { target: reachable.get_index_of(&(cell.target as usize)).unwrap_or(0) as u32, ..cell });
            }
        }
        Ok((Self { states: reachable.len(), inputs: machine.inputs().len(), cells }, reachable))
    }

    /// The smallest equivalent of a machine, with the machine's number for a state of each class.
    pub(super) fn minimal(machine: &Mealy) -> Result<(Self, Vec<usize>)> {
        let (table, reachable) = Self::reachable(machine)?;
        let classes = Separator::new(&table)?.rounds.pop().unwrap_or_default();
        let (mut kept, mut cells) = (Vec::new(), Vec::new());
        // Classes are numbered in the order of their first states.
        for (state, &class) in classes.iter().enumerate() {
            if class as usize == kept.len() {
                kept.push(reachable[state]);
                cells.extend(
                    table.row(state).iter().map(|cell| Cell { target: classes[cell.target as usize], ..*cell }),
                );
            }
        }
        Ok((Self { states: kept.len(), inputs: table.inputs, cells }, kept))
    }

    pub(super) fn row(&self, state: usize) -> &[Cell] {
        &self.cells[state * self.inputs..][..self.inputs]
    }

    #[inline]
    pub(super) fn output(&self, state: usize, input: usize) -> u32 {
        self.cells[state * self.inputs + input].output
    }

    #[inline]
    pub(super) fn target(&self, state: usize, input: usize) -> usize {
        self.cells[state * self.inputs + input].target as usize
    }

    pub(super) fn after(&self, state: usize, word: &[usize]) -> usize {
        word.iter().fold(state, |state, &input| self.target(state, input))
    }

    /// How many inputs of a word it takes for two states to answer differently, if they do.
    pub(super) fn separates_after(&self, mut one: usize, mut other: usize, word: &[usize]) -> Option<usize> {
        for (count, &input) in (1..).zip(word) {
            if one == other {
                break;
            }
            if self.output(one, input) != self.output(other, input) {
                return Some(count);
            }
            (one, other) = (self.target(one, input), self.target(other, input));
        }
        None
    }
}

/// Moore's refinement, kept round by round, so that it yields a shortest word to separate any two states.
pub(super) struct Separator<'t> {
    table: &'t Table,
    /// Round `r` gives two states the same class if no word of `r` inputs separates them.
    rounds: Vec<Vec<u32>>,
}

impl<'t> Separator<'t> {
    pub(super) fn new(table: &'t Table) -> Result<Self> {
        let (mut rounds, mut count) = (vec![vec![0; table.states]], 1);
        while let Some(classes) = rounds.last() {
            let signatures: Vec<_> =
                table.cells.iter().map(|cell| (cell.output, classes[cell.target as usize])).collect();
            let mut seen = IndexSet::default();
            let refined = (0..table.states)
                .map(|state| seen.insert_full(&signatures[state * table.inputs..][..table.inputs]).0 as u32)
                .collect();
            if seen.len() == count {
                break;
            }
            count = seen.len();
            rounds.push(refined);
            if rounds.len() * table.states > MAX_ENTRIES {
                return Err(Error::Limit {
                    what: "entries in the table that tells the states apart",
                    limit: MAX_ENTRIES,
                });
            }
        }
        Ok(Self { table, rounds })
    }

    /// A shortest word that separates two states; empty if none does.
    pub(super) fn word(&self, mut one: usize, mut other: usize) -> Word {
        let (table, mut word) = (self.table, Word::new());
        let length = self.rounds.partition_point(|classes| classes[one] == classes[other]);
        for classes in self.rounds[..length % self.rounds.len()].iter().rev() {
            let differs = |&input: &usize| {
                table.output(one, input) != table.output(other, input)
                    || classes[table.target(one, input)] != classes[table.target(other, input)]
            };
            let Some(input) = (0..table.inputs).find(differs) else { break };
            word.push(input);
            (one, other) = (table.target(one, input), table.target(other, input));
        }
        word
    }
}

impl Mealy {
    /// The smallest machine that answers as this one does. Every reachable state must have every input.
    pub fn minimised(&self) -> Result<Self> {
        let (table, kept) = Table::minimal(self)?;
        let names = kept.into_iter().map(|state| self.names[state].clone()).collect();
        Ok(Self::from_table(
            names,
            self.inputs.clone(),
            self.outputs.clone(),
            table.cells.into_iter().map(Some).collect(),
        ))
    }
}
