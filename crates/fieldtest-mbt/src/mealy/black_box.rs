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

/// The most entries, of a node and an input each, that the tree of answers may have.
const MAX_TREE: usize = 500_000_000;

pub(super) struct BlackBox<'a, S> {
    sut: &'a mut S,
    alphabet: &'a [Action],
    timeout: Duration,
    single_output: bool,
    pub(super) tree: Tree,
    pub(super) outputs: IndexSet<Action>,
    /// The node that the system is at.
    position: usize,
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
        let tree = Tree::new(alphabet.len());
        let mut system = Self {
            sut,
            alphabet,
            timeout,
            single_output,
            tree,
            outputs: IndexSet::default(),
            position: ROOT,
            inputs: 0,
            resets: 0,
        };
        system.reset().await?;
        match system.sut.observe(timeout).await.map_err(|cause| Error::sut("straight after a reset", cause))? {
            None => Ok(system),
            Some(output) => {
                let cause = format!(
                    "it gave !{output} before any input, which a Mealy machine cannot do; let the reset take that output"
                );
                Err(Error::sut("straight after a reset", cause.into()))
            }
        }
    }

    /// A node's child. The system is asked only if the tree does not have it.
    #[inline]
    pub(super) async fn step(&mut self, node: usize, input: usize) -> Result<usize> {
        if let Some(child) = self.tree.child(node, input) {
            return Ok(child);
        }
        if self.tree.len() * self.tree.inputs() > MAX_TREE {
            return Err(Error::Limit { what: "answers to keep", limit: MAX_TREE / self.tree.inputs() });
        }
        if self.position != node {
            self.go_to(node).await?;
        }
        let output = self.ask(input).await?;
        let output = self.outputs.insert_full(output).0 as u32;
        self.position = self.tree.add(node, input, output);
        Ok(self.position)
    }

    pub(super) async fn walk(&mut self, mut node: usize, word: &[usize]) -> Result<usize> {
        for &input in word {
            node = self.step(node, input).await?;
        }
        Ok(node)
    }

    /// Brings the system to a node, and checks that it answers on the way as it did before.
    async fn go_to(&mut self, node: usize) -> Result<()> {
        self.reset().await?;
        for next in self.tree.path(ROOT, node) {
            let output = self.ask(self.tree.input(next)).await?;
            if output != self.outputs[self.tree.output(next) as usize] {
                let mut second = self.trace(self.position);
                second.push(Event::Input(self.alphabet[self.tree.input(next)].clone()));
                second.extend(events_of(&output));
                return Err(Error::Inconsistent { first: self.trace(next), second });
            }
            self.position = next;
        }
        Ok(())
    }

    async fn reset(&mut self) -> Result<()> {
        (self.position, self.resets) = (ROOT, self.resets + 1);
        self.sut.reset().await.map_err(|cause| Error::sut("on reset", cause))
    }

    #[inline]
    async fn ask(&mut self, input: usize) -> Result<Action> {
        self.inputs += 1;
        self.exchange(input).await.map_err(|cause| {
            let inputs = self.tree.word(ROOT, self.position).into_iter().chain([input]);
            Error::sut(format!("after the inputs `{}`", join(inputs.map(|input| &self.alphabet[input]), " ")), cause)
        })
    }

    #[inline]
    async fn exchange(&mut self, input: usize) -> Result<Action, SutError> {
        self.sut.send(&self.alphabet[input]).await?;
        let Some(first) = self.sut.observe(self.timeout).await? else { return Ok(DELTA.into()) };
        let mut more = Vec::new();
        while !self.single_output
            && let Some(output) = self.sut.observe(self.timeout).await?
        {
            more.push(output);
            if more.len() == MAX_OUTPUTS {
                return Err(format!("it floods: more than {MAX_OUTPUTS} outputs came with no pause").into());
            }
        }
        Ok(if more.is_empty() { first } else { join([&first].into_iter().chain(&more), THEN).into() })
    }

    fn trace(&self, node: usize) -> Vec<Event> {
        let exchange = |node: usize| {
            let input = Event::Input(self.alphabet[self.tree.input(node)].clone());
            [input].into_iter().chain(events_of(&self.outputs[self.tree.output(node) as usize]))
        };
        self.tree.path(ROOT, node).into_iter().flat_map(exchange).collect()
    }
}
