//! What a model draws, which is what a suite can cover.

use fieldtest_core::figure::{self, Graph, Tone};
use serde_json::Value as Json;

use crate::{Action, Event, Model, Result, Step};

/// A model with a picture: each of its steps names the [`edge`](Step::edge) that it takes.
///
/// A model that draws nothing is covered through [`Lts::from_model`](crate::Lts::from_model).
pub trait Drawn: Model {
    /// The nodes and edges, reachable or not.
    fn diagram(&self) -> Diagram;

    /// What a suite says for one step of the model. By default, its label.
    fn script(&self, step: &Step<Self::State>) -> Result<Vec<Json>> {
        Ok(step.label.action().map(|_| step.label.to_string().into()).into_iter().collect())
    }

    /// The one step by which a state takes an edge that it enables, if that is quicker to make than all its steps.
    fn step_along(&self, _state: &Self::State, _edge: usize) -> Result<Option<Step<Self::State>>> {
        Ok(None)
    }

    /// What a system answers in a [`Dialogue`](super::Dialogue) once it has taken an unmarked step. By default, `done`.
    fn answer(&self, _step: &Step<Self::State>) -> Option<Action> {
        Some("done".into())
    }

    /// Takes the steps that follow an edge by themselves, such as a Mealy machine's outputs, and adds their events.
    fn settle(&self, state: Self::State, _trace: &mut Vec<Event>) -> Result<Self::State> {
        Ok(state)
    }

    /// The state without the data that never decides which edges can be taken, if it has any such.
    /// States with one essence are planned for as one, so a mere counter does not make a model infinite.
    fn essence(&self, _state: &Self::State) -> Option<Self::State> {
        None
    }
}

/// The nodes and edges of a model. For a Petri net these are its places and its transitions.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Diagram {
    /// The model's name, or nothing.
    pub name: String,
    /// The nodes.
    pub nodes: Vec<Node>,
    /// The edges, in the order in which steps number them.
    pub edges: Vec<Edge>,
    /// Whether edges are drawn as boxes between their nodes.
    pub is_net: bool,
    /// How many variables a state holds. With many, fewer states are searched.
    pub variables: usize,
    /// The steps that bring a device to the model's start.
    pub reset: Vec<Json>,
    /// The steps that leave a device safe.
    pub teardown: Vec<Json>,
}

/// A node of a [`Diagram`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Node {
    /// What messages call it.
    pub name: String,
    /// Whether every run starts in it.
    pub initial: bool,
    /// The requirements that being here tests.
    pub requirements: Vec<String>,
}

/// An edge of a [`Diagram`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Edge {
    /// What messages call it.
    pub name: String,
    /// The nodes that it needs.
    pub from: Vec<usize>,
    /// The nodes that it enters.
    pub to: Vec<usize>,
    /// The requirements that taking it tests.
    pub requirements: Vec<String>,
    /// Whether a run may open with it, whatever nodes it needs.
    pub opening: bool,
    /// Whether it only joins parts of the model, as a jump between shared states does: it is no step and no goal.
    pub link: bool,
}

impl Node {
    pub(crate) fn state(name: String, initial: bool) -> Self {
        Self { name, initial, ..Self::default() }
    }
}

impl Edge {
    pub(crate) fn arrow(name: String, from: usize, to: usize) -> Self {
        Self { name, from: vec![from], to: vec![to], ..Self::default() }
    }
}

impl Diagram {
    /// The requirements that an edge tests, with those of the nodes that it enters.
    pub(crate) fn requirements_of(&self, edge: usize) -> impl Iterator<Item = &String> {
        let edge = &self.edges[edge];
        edge.requirements.iter().chain(edge.to.iter().flat_map(|&node| &self.nodes[node].requirements))
    }

    pub(crate) fn initial_nodes(&self) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(|&node| self.nodes[node].initial)
    }

    /// Whether each edge could be taken if guards and token counts did not matter.
    pub(crate) fn connected_edges(&self) -> Vec<bool> {
        let mut users = vec![Vec::new(); self.nodes.len()];
        let mut lacking = Vec::with_capacity(self.edges.len());
        let mut pending: Vec<usize> = self.initial_nodes().collect();
        for (index, edge) in self.edges.iter().enumerate() {
            let needs = if edge.opening { &[][..] } else { &edge.from };
            needs.iter().for_each(|&node| users[node].push(index));
            // A net's transition may need nothing, but a graph's edge from nowhere can only open a run.
            let is_adrift = needs.is_empty() && !(self.is_net || edge.opening || edge.link);
            lacking.push(needs.len() + usize::from(is_adrift));
            if lacking[index] == 0 {
                pending.extend(&edge.to);
            }
        }
        while let Some(node) = pending.pop() {
            for edge in std::mem::take(&mut users[node]) {
                lacking[edge] -= 1;
                if lacking[edge] == 0 {
                    pending.extend(&self.edges[edge].to);
                }
            }
        }
        lacking.into_iter().map(|count| count == 0).collect()
    }

    /// An edge's name, with its ends unless it is a net's.
    pub(crate) fn describe(&self, edge: usize) -> String {
        let edge = &self.edges[edge];
        match (&edge.from[..], &edge.to[..]) {
            ([from], [to]) if !self.is_net => {
                format!("{} ({} -> {})", edge.name, self.nodes[*from].name, self.nodes[*to].name)
            }
            _ => edge.name.clone(),
        }
    }

    /// The model as a figure for a report.
    pub fn figure(&self) -> Graph {
        self.toned("The model", |_| Tone::Plain, |_| Tone::Plain)
    }

    pub(crate) fn toned(
        &self,
        title: &str,
        node_tone: impl Fn(usize) -> Tone,
        edge_tone: impl Fn(usize) -> Tone,
    ) -> Graph {
        let node = |(index, node): (usize, &Node)| figure::Node {
            label: node.name.clone(),
            initial: node.initial,
            boxed: false,
            tone: node_tone(index),
        };
        let mut nodes: Vec<_> = self.nodes.iter().enumerate().map(node).collect();
        let mut edges = Vec::new();
        for (index, edge) in self.edges.iter().enumerate() {
            let (tone, label, extra) = (edge_tone(index), edge.name.clone(), nodes.len());
            let arrow = |from, to, label| figure::Edge { from, to, label, tone };
            match (&edge.from[..], &edge.to[..]) {
                _ if self.is_net => {
                    nodes.push(figure::Node { label, initial: false, boxed: true, tone });
                    edges.extend(edge.from.iter().map(|&from| arrow(from, extra, String::new())));
                    edges.extend(edge.to.iter().map(|&to| arrow(extra, to, String::new())));
                }
                (&[], &[to]) if edge.link => nodes[to].initial = true,
                (&[], &[to]) => {
                    nodes.push(figure::Node { label: "start".into(), initial: edge.opening, boxed: false, tone });
                    edges.push(arrow(extra, to, label));
                }
                (sources, targets) => {
                    for &from in sources {
                        nodes[from].initial |= edge.opening;
                        edges.extend(targets.iter().map(|&to| arrow(from, to, label.clone())));
                    }
                }
            }
        }
        Graph { title: title.into(), nodes, edges }
    }
}
