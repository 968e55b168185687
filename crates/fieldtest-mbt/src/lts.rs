//! A labelled transition system that is written out in full.

use fieldtest_core::figure::{Edge, Graph, Node};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use crate::space::IndexSet;
use crate::{Explorable, Label, Location, Model, Result, Step, Steps};

/// States and labelled transitions in a [`petgraph`] graph. It may be nondeterministic and have internal steps.
///
/// ```
/// use fieldtest_mbt::Lts;
///
/// let machine = Lts::new("idle", [("idle", "?coin", "paid"), ("paid", "!tea", "idle"), ("paid", "tau", "idle")]);
/// assert_eq!(machine.graph().edge_count(), 3);
/// ```
#[derive(Debug, Clone)]
pub struct Lts {
    graph: DiGraph<String, Label>,
    initial: NodeIndex,
    pub(crate) origin: Origin,
}

/// The file and line of each of a model's transitions, where it was read from one.
#[derive(Debug, Clone, Default)]
pub(crate) struct Origin {
    pub(crate) file: Option<String>,
    /// Zero where the line is not known.
    pub(crate) lines: Vec<u32>,
}

impl Origin {
    pub(crate) fn of(&self, transition: usize) -> Option<Location> {
        let line = *self.lines.get(transition).filter(|&&line| line > 0)?;
        Some(Location { file: self.file.clone(), ..Location::line(line as usize) })
    }
}

impl Lts {
    /// Builds a system from `(source, label, target)`. A label given as text is read by [`Label::parse`].
    pub fn new<S: ToString>(initial: S, transitions: impl IntoIterator<Item = (S, impl Into<Label>, S)>) -> Self {
        let mut names: IndexSet<String> = [initial.to_string()].into_iter().collect();
        let mut number = |name: S| names.insert_full(name.to_string()).0 as u32;
        let edges = transitions.into_iter().map(|(from, label, to)| (number(from), number(to), label.into()));
        let mut graph = DiGraph::<String, Label>::from_edges(edges);
        if graph.node_count() == 0 {
            graph.add_node(String::new());
        }
        graph.node_weights_mut().zip(names).for_each(|(weight, name)| *weight = name);
        Self { graph, initial: NodeIndex::new(0), origin: Origin::default() }
    }

    /// Wraps a graph whose nodes hold the states' names. A state with an empty name goes by its index.
    pub fn from_graph(graph: DiGraph<String, Label>, initial: NodeIndex) -> Result<Self> {
        if graph.node_weight(initial).is_none() {
            return Err(crate::Error::Model(format!("the initial state {} is not in the graph", initial.index())));
        }
        Ok(Self { graph, initial, origin: Origin::default() })
    }

    /// Writes out the reachable part of any model. Several initial states get an internal step each from a new one.
    pub fn from_model(model: &dyn Explorable) -> Result<Self> {
        let mut space = model.state_space();
        let size = space.explore()?;
        let mut graph = DiGraph::with_capacity(size.states, size.transitions);
        for state in 0..size.states as u32 {
            graph.add_node(space.state_name(state));
        }
        for state in 0..size.states as u32 {
            for step in space.explored(state) {
                graph.add_edge(state.into(), step.target.into(), space.label(step.label).clone());
            }
        }
        let starts = space.initial_states()?;
        let mut initial = NodeIndex::new(0);
        if starts.len() > 1 {
            initial = graph.add_node("start".into());
            graph.extend_with_edges(starts.map(|start| (initial, NodeIndex::from(start), Label::Internal)));
        }
        Self::from_graph(graph, initial)
    }

    /// The graph, for petgraph's algorithms.
    pub fn graph(&self) -> &DiGraph<String, Label> {
        &self.graph
    }

    /// The state that the system starts in.
    pub fn initial(&self) -> NodeIndex {
        self.initial
    }

    /// Changes the labels in place.
    pub(crate) fn map_labels(mut self, change: impl Fn(&Label) -> Label) -> Self {
        self.graph.edge_weights_mut().for_each(|label| *label = change(label));
        self
    }

    /// The system as a figure for a report. Its nodes and edges are in the graph's order.
    pub fn figure(&self) -> Graph {
        let node = |state| Node { label: self.state_name(&state), initial: state == self.initial, ..Node::default() };
        let edges = self.graph.raw_edges().iter().map(|edge| Edge {
            from: edge.source().index(),
            to: edge.target().index(),
            label: edge.weight.to_string(),
            ..Edge::default()
        });
        Graph {
            title: "The model".into(),
            nodes: self.graph.node_indices().map(node).collect(),
            edges: edges.collect(),
        }
    }
}

impl Model for Lts {
    type State = NodeIndex;

    fn initial_states(&self) -> Vec<NodeIndex> {
        vec![self.initial]
    }

    fn steps(&self, state: &NodeIndex, steps: &mut Steps<NodeIndex>) -> Result<()> {
        let start = steps.len();
        for edge in self.graph.edges(*state) {
            steps.push(Step { label: edge.weight().clone(), target: edge.target(), edge: Some(edge.id().index()) });
        }
        // petgraph lists the newest edge first.
        steps[start..].reverse();
        Ok(())
    }

    fn state_number(&self, state: &NodeIndex) -> Option<usize> {
        Some(state.index())
    }

    fn state_name(&self, state: &NodeIndex) -> String {
        self.graph
            .node_weight(*state)
            .filter(|name| !name.is_empty())
            .cloned()
            .unwrap_or_else(|| state.index().to_string())
    }

    fn drawing(&self) -> Option<Graph> {
        Some(self.figure())
    }

    fn location(&self, state: &NodeIndex) -> Option<Location> {
        let first = self.graph.edges(*state).min_by_key(|edge| (!matches!(edge.weight(), Label::Output(_)), edge.id()));
        let edge = first.or_else(|| self.graph.edges_directed(*state, petgraph::Incoming).last())?;
        self.origin.of(edge.id().index())
    }
}
