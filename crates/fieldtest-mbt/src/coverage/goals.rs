//! What a suite sets out to cover.

use std::fmt;
use std::str::FromStr;

use fieldtest_core::text::suggest;

use super::Diagram;
use crate::space::IndexSet;
use crate::{Error, Result};

/// A coverage criterion.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cover {
    /// Be in every state or vertex, or put a token in every place.
    Nodes,
    /// Take every edge, or fire every transition.
    Edges,
    /// Follow every path from the start, until it ends or has [looped](super::Planner::loops).
    Paths,
    /// Test every requirement.
    Requirements,
}

impl fmt::Display for Cover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Nodes => "nodes",
            Self::Edges => "edges",
            Self::Paths => "paths",
            Self::Requirements => "requirements",
        })
    }
}

impl FromStr for Cover {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let known = [Self::Nodes, Self::Edges, Self::Paths, Self::Requirements];
        known.into_iter().find(|cover| cover.to_string().eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
            Error::Invalid(format!("`{text}` cannot be covered: choose nodes, edges, paths or requirements"))
        })
    }
}

/// Goals numbered from 0, and the edges that meet them. The goals of paths are their edges.
#[derive(Debug, Clone)]
pub(super) struct Goals {
    cover: Cover,
    /// The node, edge or requirement that each goal is.
    subjects: Vec<usize>,
    requirements: IndexSet<String>,
    /// Those met before any step.
    pub(super) initial: Vec<u32>,
    /// The goals of each edge, end to end, and where each edge's begin.
    met: Vec<u32>,
    starts: Vec<usize>,
}

impl Goals {
    /// The goals of a criterion: those named in `only`, or all if it is empty.
    pub(super) fn new(diagram: &Diagram, cover: Cover, only: &[String]) -> Result<Self> {
        let mut requirements = IndexSet::default();
        let names: Vec<Option<&str>> = match cover {
            Cover::Nodes => diagram.nodes.iter().map(|node| Some(&*node.name)).collect(),
            Cover::Edges | Cover::Paths => {
                diagram.edges.iter().map(|edge| (!edge.link).then_some(&*edge.name)).collect()
            }
            Cover::Requirements => {
                requirements.extend(diagram.nodes.iter().flat_map(|node| node.requirements.clone()));
                requirements.extend(diagram.edges.iter().flat_map(|edge| edge.requirements.clone()));
                requirements.iter().map(|name| Some(&**name)).collect()
            }
        };
        if let Some(name) = only.iter().find(|name| !names.contains(&Some(name))) {
            let hint = suggest(name, names.iter().flatten());
            return Err(Error::Invalid(format!("the goal `{name}` names none of the model's {cover}{hint}")));
        }
        let is_goal = |name: &str| only.is_empty() || only.iter().any(|wanted| wanted == name);
        let subjects: Vec<usize> = (0..names.len()).filter(|&subject| names[subject].is_some_and(is_goal)).collect();
        let mut goal_of = vec![None; names.len()];
        subjects.iter().zip(0_u32..).for_each(|(&subject, goal)| goal_of[subject] = Some(goal));

        let of_requirement = |name: &String| goal_of[requirements.get_index_of(name)?];
        let (mut met, mut starts) = (Vec::new(), vec![0]);
        for (index, edge) in diagram.edges.iter().enumerate() {
            match cover {
                Cover::Nodes => met.extend(edge.to.iter().filter_map(|&node| goal_of[node])),
                Cover::Edges | Cover::Paths => met.extend(goal_of[index]),
                Cover::Requirements => met.extend(diagram.requirements_of(index).filter_map(of_requirement)),
            }
            starts.push(met.len());
        }
        let initial = diagram.initial_nodes();
        let initial = match cover {
            Cover::Nodes => initial.filter_map(|node| goal_of[node]).collect(),
            Cover::Edges | Cover::Paths => Vec::new(),
            Cover::Requirements => {
                initial.flat_map(|node| &diagram.nodes[node].requirements).filter_map(of_requirement).collect()
            }
        };
        Ok(Self { cover, subjects, requirements, initial, met, starts })
    }

    pub(super) fn len(&self) -> usize {
        self.subjects.len()
    }

    pub(super) fn edge_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The goals that an edge meets. A number past the last edge meets none.
    #[inline]
    pub(super) fn of(&self, edge: usize) -> &[u32] {
        match (self.starts.get(edge), self.starts.get(edge.saturating_add(1))) {
            (Some(&start), Some(&end)) => &self.met[start..end],
            _ => &[],
        }
    }

    /// Whether each goal is met by starting and then taking these edges.
    pub(super) fn met_by(&self, edges: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut met = vec![false; self.len()];
        let goals = edges.into_iter().flat_map(|edge| self.of(edge));
        goals.chain(&self.initial).for_each(|&goal| met[goal as usize] = true);
        met
    }

    /// Marks an edge's goals as met, and returns how many were not yet.
    #[inline]
    pub(super) fn mark(&self, edge: usize, met: &mut [bool]) -> usize {
        self.of(edge).iter().filter(|&&goal| !std::mem::replace(&mut met[goal as usize], true)).count()
    }

    pub(super) fn name(&self, diagram: &Diagram, goal: usize) -> String {
        let subject = self.subjects[goal];
        match self.cover {
            Cover::Nodes => diagram.nodes[subject].name.clone(),
            Cover::Edges | Cover::Paths => diagram.describe(subject),
            Cover::Requirements => self.requirements[subject].clone(),
        }
    }
}
