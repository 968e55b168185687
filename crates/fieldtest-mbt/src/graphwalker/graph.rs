//! The graph, and how it is stepped through.

use std::ops::Range;

use serde_json::Value as Json;

use crate::coverage::{Diagram, Drawn, Edge, Node};
use crate::data::{self, Bystanders, Logic, Owner, Template, Values};
use crate::expr::Scope;
use crate::space::IndexSet;
use crate::{Action, Label, Location, Model, Result, Size, Step, Steps};

const MOST_STATES: usize = 1_000_000;

/// The models of one GraphWalker file, joined at their shared states.
///
/// As a [`Model`], it starts before its start element. A step takes an edge and enters the vertex beyond, or jumps
/// between shared states. Test a system against it with a [`Walk`](super::Walk), or through a
/// [`Dialogue`](crate::coverage::Dialogue).
#[derive(Debug, Clone, Default)]
pub struct GraphWalker {
    pub(super) name: String,
    pub(super) seed: u64,
    pub(super) parts: Vec<Part>,
    pub(super) vertices: Vec<Vertex>,
    /// Edges are numbered through the arrows and on through the links.
    pub(super) arrows: Vec<Arrow>,
    pub(super) links: Vec<Link>,
    pub(super) starts: Vec<usize>,
    pub(super) scope: Scope,
    pub(super) initial: Values,
    pub(super) bystanders: Bystanders,
    pub(super) is_scripted: bool,
    pub(super) reset: Vec<Json>,
    pub(super) teardown: Vec<Json>,
}

/// One model of the file.
#[derive(Debug, Clone)]
pub(super) struct Part {
    pub(super) owner: Owner,
    pub(super) generator: Option<String>,
    pub(super) path: Vec<usize>,
    pub(super) vertices: Range<usize>,
    pub(super) arrows: Range<usize>,
}

#[derive(Debug, Clone)]
pub(super) struct Element {
    pub(super) id: String,
    /// Its name or, if it has none, its id.
    pub(super) owner: Owner,
    pub(super) action: Action,
    pub(super) is_named: bool,
    pub(super) part: usize,
    pub(super) updates: Vec<Logic>,
    pub(super) requirements: Vec<String>,
    pub(super) steps: Vec<Template>,
}

#[derive(Debug, Clone)]
pub(super) struct Vertex {
    pub(super) element: Element,
    pub(super) shared: Option<String>,
    pub(super) exits: Vec<usize>,
}

/// An edge that the file draws.
#[derive(Debug, Clone)]
pub(super) struct Arrow {
    pub(super) element: Element,
    pub(super) source: Option<usize>,
    pub(super) target: usize,
    pub(super) guard: Option<Logic>,
    pub(super) weight: f64,
    pub(super) dependency: f64,
}

/// A jump between shared states, or the way into a start vertex.
#[derive(Debug, Clone)]
pub(super) struct Link {
    pub(super) source: Option<usize>,
    pub(super) target: usize,
}

/// A vertex of a [`GraphWalker`] graph, and the values of the variables.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Position {
    /// None before the start.
    pub(super) vertex: Option<usize>,
    pub(super) values: Values,
}

impl GraphWalker {
    /// How many vertices the file draws, blocked ones aside.
    pub fn vertex_count(&self) -> usize {
        self.vertices.len()
    }

    /// How many edges the file draws, blocked ones aside.
    pub fn edge_count(&self) -> usize {
        self.arrows.len()
    }

    /// The pairs of a vertex and the variables' values that can follow the start element, and the edges that they
    /// enable. Beyond a million, this is an error that names the variable which seems to have no bound.
    pub fn size(&self) -> Result<Size> {
        let mut states = IndexSet::from_iter([self.before_start()]);
        let (mut next, mut transitions, mut edges) = (0, 0, Vec::new());
        let room = data::room_for(MOST_STATES, &self.initial);
        while let Some(position) = states.get_index(next).cloned() {
            self.enabled(&position, &mut edges)?;
            for &edge in &edges {
                transitions += usize::from(next > 0 && edge < self.arrows.len());
                states.insert(self.take(&position, edge)?);
            }
            if states.len() > room {
                return Err(data::too_many_states(room, &self.scope, states.iter().map(|state| &state.values)));
            }
            next += 1;
        }
        Ok(Size { states: states.len() - 1, transitions })
    }

    pub(super) fn before_start(&self) -> Position {
        Position { vertex: None, values: self.initial.clone() }
    }

    pub(super) fn target(&self, edge: usize) -> usize {
        self.arrows.get(edge).map_or_else(|| self.links[edge - self.arrows.len()].target, |arrow| arrow.target)
    }

    /// Lists the edges that can be taken.
    #[inline]
    pub(super) fn enabled(&self, position: &Position, edges: &mut Vec<usize>) -> Result<()> {
        edges.clear();
        for &edge in self.exits(position) {
            edges.extend(self.is_open(position, edge)?.then_some(edge));
        }
        Ok(())
    }

    fn exits(&self, position: &Position) -> &[usize] {
        position.vertex.map_or(&self.starts, |vertex| &self.vertices[vertex].exits)
    }

    /// As in GraphWalker, the guard of a start edge is not asked.
    #[inline]
    fn is_open(&self, position: &Position, edge: usize) -> Result<bool> {
        let guard = position.vertex.and(self.arrows.get(edge)).and_then(|arrow| arrow.guard.as_ref());
        guard.map_or(Ok(true), |guard| guard.holds(&position.values))
    }

    /// Runs the actions of an edge, and then those of the vertex that it enters.
    #[inline]
    pub(super) fn take(&self, position: &Position, edge: usize) -> Result<Position> {
        let vertex = self.target(edge);
        let own = self.arrows.get(edge).map_or(&[][..], |arrow| &arrow.element.updates);
        let values = data::updated(&position.values, own.iter().chain(&self.vertices[vertex].element.updates))?;
        Ok(Position { vertex: Some(vertex), values })
    }

    fn step(&self, position: &Position, edge: usize) -> Result<Step<Position>> {
        let label =
            self.arrows.get(edge).map_or(Label::Internal, |arrow| Label::Unmarked(arrow.element.action.clone()));
        Ok(Step { label, target: self.take(position, edge)?, edge: Some(edge) })
    }

    /// An element's name, after its model's where the file has several.
    pub(super) fn full_name(&self, element: &Element) -> String {
        match self.parts.len() {
            1 => element.owner.name.clone(),
            _ => format!("{}.{}", self.parts[element.part].owner.name, element.owner.name),
        }
    }
}

impl Model for GraphWalker {
    type State = Position;

    fn initial_states(&self) -> Vec<Position> {
        vec![self.before_start()]
    }

    fn steps(&self, position: &Position, steps: &mut Steps<Position>) -> Result<()> {
        for &edge in self.exits(position) {
            if self.is_open(position, edge)? {
                steps.push(self.step(position, edge)?);
            }
        }
        Ok(())
    }

    fn state_name(&self, position: &Position) -> String {
        let Some(vertex) = position.vertex else { return "the start".into() };
        let (name, values) =
            (self.full_name(&self.vertices[vertex].element), data::describe(&self.scope, &position.values));
        if values.is_empty() { name } else { format!("{name} {{{}}}", values.join(", ")) }
    }

    fn location(&self, position: &Position) -> Option<Location> {
        Some(self.vertices[position.vertex?].element.owner.location.clone())
    }
}

impl Drawn for GraphWalker {
    fn diagram(&self) -> Diagram {
        let node = |Vertex { element, .. }: &Vertex| Node {
            name: self.full_name(element),
            initial: false,
            requirements: element.requirements.clone(),
        };
        let arrow = |(index, arrow): (usize, &Arrow)| Edge {
            name: arrow.element.owner.name.clone(),
            opening: self.starts.contains(&index),
            from: arrow.source.into_iter().collect(),
            to: vec![arrow.target],
            requirements: arrow.element.requirements.clone(),
            link: false,
        };
        let link = |link: &Link| Edge {
            from: link.source.into_iter().collect(),
            to: vec![link.target],
            link: true,
            ..Edge::default()
        };
        Diagram {
            name: self.name.clone(),
            nodes: self.vertices.iter().map(node).collect(),
            edges: self.arrows.iter().enumerate().map(arrow).chain(self.links.iter().map(link)).collect(),
            is_net: false,
            variables: self.initial.len(),
            reset: self.reset.clone(),
            teardown: self.teardown.clone(),
        }
    }

    /// The `steps` among the properties of the edge and its vertex. In a file with none, `{edge, id, vertex}`.
    fn script(&self, step: &Step<Position>) -> Result<Vec<Json>> {
        let Some(edge) = step.edge else { return Ok(Vec::new()) };
        let (arrow, vertex) =
            (self.arrows.get(edge).map(|arrow| &arrow.element), &self.vertices[self.target(edge)].element);
        if self.is_scripted {
            let filled = arrow
                .into_iter()
                .chain([vertex])
                .map(|element| Template::fill_all(&element.steps, &step.target.values));
            return Ok(filled.collect::<Result<Vec<_>>>()?.concat());
        }
        let Some(arrow) = arrow else { return Ok(Vec::new()) };
        let name = |element: &Element| element.is_named.then_some(&*element.owner.name).into();
        let mut json = serde_json::Map::new();
        json.insert("edge".into(), name(arrow));
        json.insert("id".into(), arrow.id.as_str().into());
        json.insert("vertex".into(), name(vertex));
        if self.parts.len() > 1 {
            json.insert("model".into(), self.parts[arrow.part].owner.name.as_str().into());
        }
        Ok(vec![json.into()])
    }

    fn step_along(&self, position: &Position, edge: usize) -> Result<Option<Step<Position>>> {
        (edge < self.arrows.len() + self.links.len()).then(|| self.step(position, edge)).transpose()
    }

    /// The name of the vertex, if it has one.
    fn answer(&self, step: &Step<Position>) -> Option<Action> {
        let vertex = &self.vertices[step.target.vertex?].element;
        vertex.is_named.then(|| vertex.action.clone())
    }

    fn essence(&self, position: &Position) -> Option<Position> {
        Some(Position { vertex: position.vertex, values: self.bystanders.blank(&position.values)? })
    }
}
