//! A system being learned, behind a tree of everything that it has answered.

use std::time::Duration;

use super::events_of;
use super::machine::THEN;
use super::tree::{ROOT, Tree};
use crate::action::{DELTA, join};
use crate::space::IndexSet;
use crate::{Action, Error, Event, Result, Sut, SutError};

/// The most outputs that one input may cause.
const MAX_OUTPUTS: usize = 1000;

/// The most memory that the tree of answers may fill.
const MAX_TREE_BYTES: usize = 1_000_000_000;

pub(super) struct BlackBox<'a, S> {
    sut: &'a mut S,
    alphabet: &'a [Action],
    timeout: Duration,
    single_output: bool,
    pub(super) tree: Tree,
    pub(super) outputs: IndexSet<Action>,
    silence: Action,
    /// The node that the system is at, and those that it has yet to be brought through, last first.
    pub(super) position: usize,
    way: Vec<usize>,
    pub(super) inputs: usize,
    pub(super) resets: usize,
}

impl<'a, S: Sut> BlackBox<'a, S> {
    pub(super) async fn open(
        sut: &'a mut S,
        alphabet: &'a [Action],
        timeout: Duration,
        single_output: bool,
    ) -> Result<Self> {
        sut.reset().await.map_err(|cause| Error::sut("on reset", cause))?;
        if let Some(output) = sut.observe(timeout).await.map_err(|cause| Error::sut("straight after a reset", cause))? {
            let cause = format!(
                "it gave !{output} before any input, which a Mealy machine cannot do; let the reset take that output"
            );
            return Err(Error::sut("straight after a reset", cause.into()));
        }
        Ok(Self {
            sut,
            alphabet,
            timeout,
            single_output,
            tree: Tree::new(alphabet.len()),
            outputs: IndexSet::with_capacity_and_hasher(14, Default::default()),
            silence: DELTA.into(),
            position: ROOT,
            way: Vec::with_capacity(16),
            inputs: 0,
            resets: 1,
        })
    }

    /// A node's child. The system is asked only if the tree does not have it.
    ///
    /// To that end it is brought to the node, and must answer on the way as it did before.
    pub(super) async fn step(&mut self, node: usize, last: usize) -> Result<usize> {
        if let Some(child) = self.tree.child(node, last) {
            return Ok(child);
        }
        if self.tree.bytes() > MAX_TREE_BYTES {
            return Err(Error::Limit { what: "bytes of answers to keep", limit: MAX_TREE_BYTES });
        }
        if self.position != node {
            (self.position, self.resets) = (ROOT, self.resets + 1);
            self.sut.reset().await.map_err(|cause| Error::sut("on reset", cause))?;
            self.way.extend(self.tree.upward(ROOT, node));
        }
        loop {
            let known = self.way.pop();
            let input = known.map_or(last, |next| self.tree.input(next));
            self.inputs += 1;
            self.sut.send(&self.alphabet[input]).await.map_err(|cause| self.lost(input, cause))?;
            let first = match (self.sut.lend_output(), known) {
                (Some(lent), Some(next))
                    if self.single_output && *lent == self.outputs[self.tree.output(next) as usize] =>
                {
                    self.position = next;
                    continue;
                }
                (Some(lent), _) => Some(lent.clone()),
                (None, _) => self.sut.observe(self.timeout).await.map_err(|cause| self.lost(input, cause))?,
            };
            let output = match first {
                Some(output) if self.single_output => output,
                Some(first) => self.hear_out(first).await.map_err(|cause| self.lost(input, cause))?,
                None => self.silence.clone(),
            };
            let Some(next) = known else {
                self.position = self.tree.add(node, input, self.outputs.insert_full(output).0 as u32);
                return Ok(self.position);
            };
            if output != self.outputs[self.tree.output(next) as usize] {
                return Err(self.inconsistent(next, &output));
            }
            self.position = next;
        }
    }

    pub(super) async fn walk(&mut self, mut node: usize, word: &[usize]) -> Result<usize> {
        for &input in word {
            node = self.step(node, input).await?;
        }
        Ok(node)
    }

    /// All the outputs up to the next silence, as one.
    async fn hear_out(&mut self, first: Action) -> Result<Action, SutError> {
        let mut more = Vec::new();
        while let Some(output) = self.sut.observe(self.timeout).await? {
            more.push(output);
            if more.len() == MAX_OUTPUTS {
                return Err(format!("it floods: more than {MAX_OUTPUTS} outputs came with no pause").into());
            }
        }
        Ok(if more.is_empty() { first } else { join([&first].into_iter().chain(&more), THEN).into() })
    }

    #[cold]
    fn lost(&self, input: usize, cause: SutError) -> Error {
        let inputs = self.tree.word(ROOT, self.position).into_iter().chain([input]);
        Error::sut(format!("after the inputs `{}`", join(inputs.map(|input| &self.alphabet[input]), " ")), cause)
    }

    #[cold]
    fn inconsistent(&self, node: usize, output: &Action) -> Error {
        let mut second = self.trace(self.position);
        second.push(Event::Input(self.alphabet[self.tree.input(node)].clone()));
        second.extend(events_of(output));
        Error::Inconsistent { first: self.trace(node), second }
    }

    fn trace(&self, node: usize) -> Vec<Event> {
        let exchange = |node: usize| {
            let input = Event::Input(self.alphabet[self.tree.input(node)].clone());
            [input].into_iter().chain(events_of(&self.outputs[self.tree.output(node) as usize]))
        };
        Vec::from_iter(self.tree.upward(ROOT, node)).into_iter().rev().flat_map(exchange).collect()
    }
}
