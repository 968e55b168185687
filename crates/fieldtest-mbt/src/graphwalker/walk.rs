//! A path through a graph, chosen a step at a time by its generators.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use fieldtest_core::text::suggest;

use super::graph::{Element, GraphWalker, Position};
use super::progress::Task;
use crate::expr::Value;
use crate::{Error, Location, Result, Rng};

/// Whether a [`Visit`] is to an edge or to a vertex.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ElementKind {
    /// Something to do.
    Edge,
    /// Something to check.
    Vertex,
}

/// One element on a [`Walk`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Visit<'g> {
    /// Edge or vertex.
    pub kind: ElementKind,
    /// Its name; empty if it has none.
    pub name: &'g str,
    /// Its id, which is unique in its model.
    pub id: &'g str,
    /// The name of its model.
    pub model: &'g str,
    /// The requirements that it tests.
    pub requirements: &'g [String],
    /// Where the file draws it.
    pub location: &'g Location,
}

/// An iterator over the edges and vertices that GraphWalker's generators choose, until their stop conditions hold.
///
/// Nothing is chosen before it is asked for, so a test can act on each element and [`set`](Self::set) variables from
/// what it sees. A goal that can no longer be reached ends the walk with an error that names it.
#[derive(Debug, Clone)]
#[must_use]
pub struct Walk<'g> {
    pub(super) graph: &'g GraphWalker,
    pub(super) tasks: Vec<Task>,
    pub(super) position: Position,
    pub(super) seed: u64,
    pub(super) rng: Rng,
    /// The edges that are decided on already.
    pub(super) plan: VecDeque<usize>,
    /// The edges that can be taken now.
    pub(super) enabled: Vec<usize>,
    pub(super) taken: Vec<bool>,
    /// Steps since anything new was met, and how many there may be before asking whether anything still can be.
    pub(super) idle: usize,
    pub(super) patience: usize,
    pub(super) has_toured: bool,
    /// Whether the walk only goes on for its length, since nothing else that it waits for was found.
    pub(super) has_given_up: bool,
    /// Whether the last edge was taken from before a start.
    pub(super) has_opened: bool,
    /// The vertex that the last edge entered, until it has been given out.
    arrival: Option<usize>,
    started: Option<Instant>,
    has_failed: bool,
}

impl GraphWalker {
    /// Walks each model with its own generator, until all have stopped. The seed is the file's, or 0.
    pub fn walk(&self) -> Result<Walk<'_>> {
        let with_generator =
            self.parts.iter().enumerate().filter_map(|(index, part)| Some((index, part, part.generator.as_ref()?)));
        let tasks = with_generator.map(|(index, part, text)| {
            let task = Task::new(self, index..index + 1, text);
            task.map_err(|cause| {
                part.owner.error(format_args!("in the generator `{text}` of `{}`, {cause}", part.owner.name))
            })
        });
        match tasks.collect::<Result<Vec<_>>>()? {
            tasks if tasks.is_empty() => {
                Err(self.parts[0].owner.error("no model has a `generator`, such as `random(edge_coverage(100))`"))
            }
            tasks => Ok(Walk::new(self, tasks)),
        }
    }

    /// Walks all the models as one with this generator, such as `quick_random(edge_coverage(100))`.
    pub fn walk_with(&self, generator: &str) -> Result<Walk<'_>> {
        let task = Task::new(self, 0..self.parts.len(), generator);
        Ok(Walk::new(
            self,
            vec![task.map_err(|cause| Error::Invalid(format!("in the generator `{generator}`, {cause}")))?],
        ))
    }
}

impl<'g> Walk<'g> {
    fn new(graph: &'g GraphWalker, tasks: Vec<Task>) -> Self {
        Self {
            graph,
            tasks,
            position: graph.before_start(),
            seed: graph.seed,
            rng: Rng::new(graph.seed),
            plan: VecDeque::new(),
            enabled: Vec::new(),
            taken: vec![false; graph.arrows.len() + graph.links.len()],
            idle: 0,
            patience: 0,
            has_toured: false,
            has_given_up: false,
            has_opened: false,
            arrival: None,
            started: None,
            has_failed: false,
        }
    }

    /// Sets the seed of the random choices.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, rng: Rng::new(seed), ..self }
    }

    /// The value of a variable. Where the file has several models, write `Model.name` or `global.name`.
    pub fn value(&self, variable: &str) -> Option<&Value> {
        self.position.values.get(self.graph.scope.names().position(|name| name == variable)?)
    }

    /// Changes a variable. The guards see it from the next edge on.
    pub fn set(&mut self, variable: &str, value: impl Into<Value>) -> Result<()> {
        let names = || self.graph.scope.names();
        let slot = (names().position(|name| name == variable)).ok_or_else(|| {
            Error::Invalid(format!("the model has no variable `{variable}`{}", suggest(variable, names())))
        })?;
        std::sync::Arc::make_mut(&mut self.position.values)[slot] = value.into();
        self.think_again();
        Ok(())
    }

    fn think_again(&mut self) {
        self.plan.clear();
        self.has_given_up = false;
    }

    /// The next element, for a caller who keeps the time that `time_duration` goes by.
    pub fn next_at(&mut self, elapsed: Duration) -> Result<Option<Visit<'g>>> {
        let graph = self.graph;
        if self.arrival.is_none() {
            let Some(edge) = self.advance(elapsed)? else { return Ok(None) };
            self.arrival = Some(graph.target(edge));
            if let Some(arrow) = graph.arrows.get(edge) {
                return Ok(Some(self.visit(ElementKind::Edge, &arrow.element)));
            }
        }
        Ok(self.arrival.take().map(|vertex| self.visit(ElementKind::Vertex, &graph.vertices[vertex].element)))
    }

    fn visit(&self, kind: ElementKind, element: &'g Element) -> Visit<'g> {
        let Element { id, owner, requirements, .. } = element;
        let (name, model) =
            (if element.is_named { &*owner.name } else { "" }, &self.graph.parts[element.part].owner.name);
        Visit { kind, name, id, model, requirements, location: &owner.location }
    }

    /// Takes one edge or link, unless every generator has stopped.
    pub(super) fn advance(&mut self, elapsed: Duration) -> Result<Option<usize>> {
        let graph = self.graph;
        if self.position.vertex.is_some() {
            if self.tasks.iter_mut().map(|task| task.retire(elapsed)).filter(|&changed| changed).count() > 0 {
                self.think_again();
            }
            if self.tasks.iter().all(|task| task.generator().is_none()) {
                return Ok(None);
            }
        }
        let edge = self.choose(elapsed)?;
        self.has_opened = self.position.vertex.is_none();
        self.position = graph.take(&self.position, edge)?;
        self.taken[edge] = true;
        self.idle += 1;
        if let Some(task) = self.tasks.iter_mut().find(|task| task.owns(graph, edge))
            && task.record(edge, edge >= graph.arrows.len())
        {
            self.idle = 0;
        }
        Ok(Some(edge))
    }
}

impl<'g> Iterator for Walk<'g> {
    type Item = Result<Visit<'g>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_failed {
            return None;
        }
        let is_timed = self.arrival.is_none() && self.tasks.iter().any(|task| task.is_timed);
        let elapsed = if is_timed { self.started.get_or_insert_with(Instant::now).elapsed() } else { Duration::ZERO };
        self.next_at(elapsed).inspect_err(|_| self.has_failed = true).transpose()
    }
}
