//! How far a walk has come toward its stop conditions.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use fieldtest_core::text::suggest;
use rustc_hash::FxHashMap;

use super::GraphWalker;
use super::generator::{self, Condition, Generator, Stop};
use crate::data::listed;
use crate::space::IndexSet;

/// A generator string at work on one model, or on the whole file.
#[derive(Debug, Clone)]
pub(super) struct Task {
    /// The models that it covers.
    pub(super) parts: Range<usize>,
    /// The generators that have yet to stop.
    stages: VecDeque<(Generator, Condition<Goal>)>,
    /// How many elements of those models have been visited.
    visits: usize,
    /// The edges of the predefined path that are still to be taken.
    pub(super) path: VecDeque<usize>,
    /// Whether any of its conditions needs a clock.
    pub(super) is_timed: bool,
}

#[derive(Debug, Clone)]
enum Goal {
    Gather(Gathering),
    Length(usize),
    Time(Duration),
    Never,
    Predefined,
}

/// Edges, vertices or requirements, of which some number must be met.
#[derive(Debug, Clone)]
struct Gathering {
    names: Vec<String>,
    met: Vec<bool>,
    lacking: usize,
    /// The items that each edge meets.
    by_edge: FxHashMap<usize, Vec<usize>>,
}

impl Gathering {
    fn open_items(&self, edge: usize) -> impl Iterator<Item = usize> {
        let items = (self.lacking > 0).then(|| self.by_edge.get(&edge)).flatten();
        items.into_iter().flatten().copied().filter(|&item| !self.met[item])
    }

    fn record(&mut self, edge: usize) -> bool {
        let before = self.lacking;
        while let Some(item) = { self.open_items(edge).next() } {
            self.met[item] = true;
            self.lacking -= 1;
        }
        self.lacking < before
    }
}

impl Task {
    pub(super) fn new(graph: &GraphWalker, parts: Range<usize>, text: &str) -> Result<Self, String> {
        let path = graph.parts[parts.clone()].iter().flat_map(|part| &part.path).copied().collect();
        let mut task = Self { parts, stages: VecDeque::new(), visits: 0, path, is_timed: false };
        for (generator, condition) in generator::parse(text)? {
            if generator == Generator::Predefined {
                task.goal(graph, &Stop::Predefined)?;
            }
            let mut condition = task.bind(graph, &condition)?;
            condition.for_each(&mut |goal| task.is_timed |= matches!(goal, Goal::Time(_)));
            task.stages.push_back((generator, condition));
        }
        Ok(task)
    }

    fn bind(&self, graph: &GraphWalker, condition: &Condition<Stop>) -> Result<Condition<Goal>, String> {
        let each =
            |parts: &[Condition<Stop>]| parts.iter().map(|part| self.bind(graph, part)).collect::<Result<_, _>>();
        Ok(match condition {
            Condition::Goal(stop) => Condition::Goal(self.goal(graph, stop)?),
            Condition::All(parts) => Condition::All(each(parts)?),
            Condition::Any(parts) => Condition::Any(each(parts)?),
        })
    }

    fn goal(&self, graph: &GraphWalker, stop: &Stop) -> Result<Goal, String> {
        let parts = &graph.parts[self.parts.clone()];
        let vertices = || parts.iter().flat_map(|part| part.vertices.clone());
        let arrows = || parts.iter().flat_map(|part| part.arrows.clone());
        let (vertex_name, edge_name) = (
            |vertex: usize| &graph.vertices[vertex].element.owner.name,
            |arrow: usize| &graph.arrows[arrow].element.owner.name,
        );
        let gather = |names: Vec<String>, percent: f64, items: &dyn Fn(usize) -> Vec<usize>| {
            let edges = (0..graph.arrows.len() + graph.links.len()).filter(|&edge| self.owns(graph, edge));
            let by_edge = edges.map(|edge| (edge, items(edge))).filter(|(_, items)| !items.is_empty()).collect();
            let lacking = (names.len() as f64 * percent / 100.0).ceil() as usize;
            Goal::Gather(Gathering { met: vec![false; names.len()], names, lacking, by_edge })
        };
        let reach = |what: &str, name: &String, known: Vec<&String>, meets: &dyn Fn(usize) -> bool| match known
            .contains(&name)
        {
            true => Ok(gather(vec![name.clone()], 100.0, &|edge| Vec::from_iter(meets(edge).then_some(0)))),
            false => Err(format!("no {what} is called `{name}`{}", suggest(name, known))),
        };
        let edges = |chosen: IndexSet<usize>, percent: f64| {
            let names = chosen.iter().map(|&arrow| graph.full_name(&graph.arrows[arrow].element)).collect();
            gather(names, percent, &|edge| Vec::from_iter(chosen.get_index_of(&edge)))
        };
        Ok(match stop {
            Stop::Edges(percent) => edges(arrows().collect(), *percent),
            Stop::Dependency(least) => {
                let chosen: IndexSet<_> = arrows().filter(|&arrow| graph.arrows[arrow].dependency >= *least).collect();
                if chosen.is_empty() {
                    return Err(format!("no edge has a dependency of {least} or more"));
                }
                edges(chosen, 100.0)
            }
            Stop::Vertices(percent) => {
                let names = vertices().map(|vertex| graph.full_name(&graph.vertices[vertex].element)).collect();
                gather(names, *percent, &|edge| vec![graph.target(edge) - parts[0].vertices.start])
            }
            Stop::Requirements(percent) => {
                let of_vertices = vertices().flat_map(|vertex| &graph.vertices[vertex].element.requirements);
                let ids: IndexSet<_> =
                    of_vertices.chain(arrows().flat_map(|arrow| &graph.arrows[arrow].element.requirements)).collect();
                if ids.is_empty() && parts.len() == graph.parts.len() {
                    return Err("the model has no requirements".into());
                }
                gather(ids.iter().map(|&id| id.clone()).collect(), *percent, &|edge| {
                    let elements = graph.arrows.get(edge).map(|arrow| &arrow.element).into_iter();
                    let met = elements
                        .chain([&graph.vertices[graph.target(edge)].element])
                        .flat_map(|each| &each.requirements);
                    met.filter_map(|id| ids.get_index_of(&id)).collect()
                })
            }
            Stop::Vertex(name) => reach("vertex", name, vertices().map(vertex_name).collect(), &|edge| {
                vertex_name(graph.target(edge)) == name
            })?,
            Stop::Edge(name) => reach("edge", name, arrows().map(edge_name).collect(), &|edge| {
                edge < graph.arrows.len() && edge_name(edge) == name
            })?,
            Stop::SharedState(name) => {
                let shared = |vertex: usize| graph.vertices[vertex].shared.as_ref();
                reach("shared state", name, vertices().filter_map(shared).collect(), &|edge| {
                    shared(graph.target(edge)) == Some(name)
                })?
            }
            Stop::Length(length) => Goal::Length(*length),
            Stop::Time(time) => Goal::Time(*time),
            Stop::Never => Goal::Never,
            Stop::Predefined if self.path.is_empty() => return Err("the model has no `predefinedPathEdgeIds`".into()),
            Stop::Predefined => Goal::Predefined,
        })
    }

    /// Whether the edge leads to a vertex of this task's models.
    #[inline]
    pub(super) fn owns(&self, graph: &GraphWalker, edge: usize) -> bool {
        self.parts.contains(&graph.vertices[graph.target(edge)].element.part)
    }

    /// The generator that is at work, unless all have stopped.
    pub(super) fn generator(&self) -> Option<Generator> {
        self.stages.front().map(|(generator, _)| *generator)
    }

    /// Notes that an edge of this task was taken. Returns whether that met anything new.
    pub(super) fn record(&mut self, edge: usize, is_link: bool) -> bool {
        self.visits += if is_link { 1 } else { 2 };
        let mut advanced = self.path.pop_front_if(|next| *next == edge).is_some();
        for (stage, (_, condition)) in self.stages.iter_mut().enumerate() {
            condition.for_each(&mut |goal| match goal {
                // Coverage adds up over the whole walk, but a later generator must reach its one place anew.
                Goal::Gather(gathering) if stage == 0 || gathering.names.len() > 1 => {
                    advanced |= gathering.record(edge)
                }
                _ => {}
            });
        }
        advanced
    }

    /// Drops the generators whose conditions hold. Returns whether another has taken over.
    pub(super) fn retire(&mut self, elapsed: Duration) -> bool {
        let before = self.stages.len();
        while self.stages.front().is_some_and(|(_, condition)| self.holds(condition, elapsed)) {
            self.stages.pop_front();
        }
        (1..before).contains(&self.stages.len())
    }

    fn holds(&self, condition: &Condition<Goal>, elapsed: Duration) -> bool {
        match condition {
            Condition::All(parts) => parts.iter().all(|part| self.holds(part, elapsed)),
            Condition::Any(parts) => parts.iter().any(|part| self.holds(part, elapsed)),
            Condition::Goal(Goal::Gather(gathering)) => gathering.lacking == 0,
            Condition::Goal(Goal::Length(length)) => self.visits >= *length,
            Condition::Goal(Goal::Time(time)) => elapsed >= *time,
            Condition::Goal(Goal::Never) => false,
            Condition::Goal(Goal::Predefined) => self.path.is_empty(),
        }
    }

    /// The goals of the generator at work that it is still waiting for.
    fn open_goals(&self, elapsed: Duration) -> Vec<&Goal> {
        let (mut goals, mut pending) =
            (Vec::new(), Vec::from_iter(self.stages.front().map(|(_, condition)| condition)));
        while let Some(condition) = pending.pop() {
            match condition {
                _ if self.holds(condition, elapsed) => {}
                Condition::Goal(goal) => goals.push(goal),
                Condition::All(parts) | Condition::Any(parts) => pending.extend(parts.iter().rev()),
            }
        }
        goals
    }

    /// Whether it waits for any particular element.
    pub(super) fn has_wishes(&self, elapsed: Duration) -> bool {
        self.open_goals(elapsed).iter().any(|goal| matches!(goal, Goal::Gather(_) | Goal::Predefined))
    }

    /// A test of whether taking an edge of this task would meet something that is waited for.
    pub(super) fn wanted(&self, elapsed: Duration) -> impl Fn(usize) -> bool {
        let goals = self.open_goals(elapsed);
        move |edge| {
            goals.iter().any(|goal| match goal {
                Goal::Gather(gathering) => gathering.open_items(edge).next().is_some(),
                Goal::Predefined => self.path.front() == Some(&edge),
                _ => false,
            })
        }
    }

    /// Whether walking on anywhere in its models would do, because nothing but length or time need be waited for.
    pub(super) fn only_needs_steps(&self, elapsed: Duration) -> bool {
        fn check(task: &Task, condition: &Condition<Goal>, elapsed: Duration) -> bool {
            match condition {
                Condition::All(parts) => parts.iter().all(|part| check(task, part, elapsed)),
                Condition::Any(parts) => parts.iter().any(|part| check(task, part, elapsed)),
                Condition::Goal(Goal::Gather(_) | Goal::Predefined) => task.holds(condition, elapsed),
                Condition::Goal(_) => true,
            }
        }
        self.stages.front().is_some_and(|(_, condition)| check(self, condition, elapsed))
    }

    /// Whether its generators can all stop without a clock.
    pub(super) fn can_end_offline(&self) -> bool {
        fn check(condition: &Condition<Goal>) -> bool {
            match condition {
                Condition::All(parts) => parts.iter().all(check),
                Condition::Any(parts) => parts.iter().any(check),
                Condition::Goal(goal) => !matches!(goal, Goal::Time(_) | Goal::Never),
            }
        }
        self.stages.iter().all(|(_, condition)| check(condition))
    }

    /// What it is still waiting for, in words.
    pub(super) fn lacks(&self, graph: &GraphWalker, elapsed: Duration) -> Vec<String> {
        let words = |goal: &Goal| match goal {
            Goal::Gather(Gathering { names, met, .. }) => {
                listed(names.iter().zip(met).filter(|(_, met)| !**met).map(|(name, _)| name))
            }
            Goal::Length(length) => format!("a length of {length}"),
            Goal::Time(time) => format!("the end of {time:?}"),
            Goal::Never => "a walk that never ends".into(),
            Goal::Predefined => {
                format!("the path's edges {}", listed(self.path.iter().map(|&edge| &graph.arrows[edge].element.id)))
            }
        };
        self.open_goals(elapsed).into_iter().map(words).collect()
    }
}

impl Condition<Goal> {
    fn for_each(&mut self, visit: &mut impl FnMut(&mut Goal)) {
        match self {
            Self::Goal(goal) => visit(goal),
            Self::All(parts) | Self::Any(parts) => parts.iter_mut().for_each(|part| part.for_each(visit)),
        }
    }
}
