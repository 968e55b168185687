//! How each generator chooses the next edge.

use std::time::Duration;

use fieldtest_core::text::number;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::generator::Generator;
use super::graph::Position;
use super::walk::Walk;
use crate::coverage::{Drawn, edge_tour};
use crate::{Error, Model, Result, Steps};

/// In how many states a way to a goal is looked for.
const HORIZON: usize = 300_000;

/// After this many random steps that meet nothing new, a walk first asks whether anything still can be met.
const LEAST_PATIENCE: usize = 1_000;

/// What a search for a way came to.
enum Way {
    Found(Vec<usize>),
    Absent,
    BeyondHorizon,
}

impl Walk<'_> {
    pub(super) fn choose(&mut self, elapsed: Duration) -> Result<usize> {
        let graph = self.graph;
        graph.enabled(&self.position, &mut self.enabled)?;
        if let Some(edge) = self.plan.pop_front() {
            return Ok(edge);
        }
        let Some(vertex) = self.position.vertex else { return Ok(graph.starts[0]) };
        let part = graph.vertices[vertex].element.part;
        let task = self.tasks.iter().find(|task| task.parts.contains(&part));
        let (generator, predefined) =
            (task.and_then(|task| task.generator()), task.and_then(|task| task.path.front().copied()));
        match generator {
            Some(Generator::Random | Generator::Weighted) if !self.enabled.is_empty() => {
                if self.idle > self.patience.max(LEAST_PATIENCE) {
                    self.patience = 2 * self.idle;
                    // An error if the goals are out of reach. A way into another start is taken, since chance cannot.
                    let way = self.way_on(elapsed, false)?;
                    if self.position.vertex.is_none() {
                        return Ok(way[0]);
                    }
                }
                if generator == Some(Generator::Random) {
                    return Ok(self.enabled[self.rng.below(self.enabled.len())]);
                }
                let odds = self.odds(&self.enabled)?;
                let mut ticket = self.rng.fraction() * odds.iter().sum::<f64>();
                let drawn = odds.iter().position(|odds| {
                    ticket -= odds;
                    ticket < 0.0
                });
                return Ok(self.enabled[drawn.unwrap_or(0)]);
            }
            Some(Generator::Predefined) if predefined.is_some_and(|edge| self.enabled.contains(&edge)) => {
                return Ok(predefined.unwrap_or_default());
            }
            Some(Generator::Predefined) if graph.vertices[vertex].shared.is_none() || graph.parts.len() == 1 => {
                return Err(self.stuck(elapsed, "the predefined path does not go on"));
            }
            Some(Generator::Tour) if !self.has_toured => self.plan_tour()?,
            _ => {}
        }
        if self.plan.is_empty() {
            self.plan = self.way_on(elapsed, generator == Some(Generator::Quick))?.into();
        }
        self.plan.pop_front().ok_or_else(|| self.stuck(elapsed, "there is no way on"))
    }

    /// Edges with a weight have that probability, and the others share what is left.
    fn odds(&self, edges: &[usize]) -> Result<Vec<f64>> {
        const ROUNDING: f64 = 1e-9;
        let weight = |edge: &usize| self.graph.arrows.get(*edge).map(|arrow| arrow.weight);
        let given: f64 = edges.iter().filter_map(weight).sum();
        if given > 1.0 + ROUNDING {
            let owner = &self.graph.arrows[edges[0]].element.owner;
            let name = &owner.name;
            return Err(owner.error(format_args!(
                "the weights of `{name}` and the edges beside it add up to {given}, which is above 1"
            )));
        }
        let unweighted = edges.iter().filter(|edge| weight(edge) == Some(0.0)).count();
        let share = if given > 1.0 - ROUNDING { 0.0 } else { (1.0 - given) / unweighted as f64 };
        // A jump is as likely as staying in this model.
        Ok(edges
            .iter()
            .map(|edge| weight(edge).map_or(1.0, |weight| if weight > 0.0 { weight } else { share }))
            .collect())
    }

    fn plan_tour(&mut self) -> Result<()> {
        self.has_toured = true;
        let (graph, mut position) = (self.graph, self.position.clone());
        for choice in edge_tour(graph, position.clone(), &graph.diagram())? {
            let Some(step) = Steps::of(graph, &position)?.drain().nth(choice) else { break };
            self.plan.extend(step.edge);
            position = step.target;
        }
        Ok(())
    }

    /// The shortest way to something that a generator waits for, if need be from a start that has not been used.
    fn way_on(&mut self, elapsed: Duration, shuffled: bool) -> Result<Vec<usize>> {
        let (graph, mut rng) = (self.graph, self.rng.clone());
        let wishes: Vec<_> =
            self.tasks.iter().map(|task| (task, task.wanted(elapsed), task.only_needs_steps(elapsed))).collect();
        let adds_length =
            |edge| edge < graph.arrows.len() && wishes.iter().any(|wish| wish.2 && wish.0.owns(graph, edge));
        let needs_steps = wishes.iter().any(|wish| wish.2);
        let mut way = Way::Absent;
        if !(self.has_given_up && needs_steps) {
            // With nothing in particular to wait for, the edges not yet taken are worth most.
            let has_wishes = self.tasks.iter().any(|task| task.has_wishes(elapsed));
            let is_wanted = |edge| match has_wishes {
                true => wishes.iter().any(|(_, wanted, _)| wanted(edge)),
                false => adds_length(edge) && !self.taken[edge],
            };
            if has_wishes || (0..graph.arrows.len()).any(is_wanted) {
                way = self.search(is_wanted, shuffled.then_some(&mut rng))?;
            }
        }
        let gives_up = !matches!(way, Way::Found(_)) && needs_steps;
        if gives_up {
            way = self.search(adds_length, Some(&mut rng))?;
        }
        drop(wishes);
        (self.rng, self.has_given_up) = (rng, gives_up);
        let is_needed =
            |edge: usize| self.tasks.iter().any(|task| task.generator().is_some() && task.owns(graph, edge));
        match (way, graph.starts.iter().find(|&&start| !self.taken[start] && is_needed(start))) {
            (Way::Found(way), _) => Ok(way),
            (_, Some(&start)) => {
                (self.position, self.has_given_up) = (graph.before_start(), false);
                self.enabled.clone_from(&graph.starts);
                Ok(vec![start])
            }
            (Way::Absent, None) if self.enabled.is_empty() => Err(self.stuck(elapsed, "no edge can be taken")),
            (Way::Absent, None) => Err(self.stuck(elapsed, "no way leads there")),
            (Way::BeyondHorizon, None) => Err(self
                .stuck(elapsed, &format!("no way was found in the {} nearest states", number(self.horizon() as f64)))),
        }
    }

    fn horizon(&self) -> usize {
        crate::data::room_for(HORIZON, &self.position.values)
    }

    fn search(&self, wanted: impl Fn(usize) -> bool, mut shuffle: Option<&mut crate::Rng>) -> Result<Way> {
        let graph = self.graph;
        // Each essence, with a whole position and the state and the edge that led to it.
        let mut seen = IndexMap::<Position, (Position, usize, usize), FxBuildHasher>::default();
        let essence = |position: &Position| graph.essence(position).unwrap_or_else(|| position.clone());
        seen.insert(essence(&self.position), (self.position.clone(), 0, 0));
        let (mut next, mut edges) = (0, Vec::new());
        while let Some((_, (position, ..))) = seen.get_index(next) {
            let position = position.clone();
            graph.enabled(&position, &mut edges)?;
            let part = position.vertex.map_or(0, |vertex| graph.vertices[vertex].element.part);
            if self.tasks.iter().any(|task| task.parts.contains(&part) && task.generator() == Some(Generator::Weighted))
            {
                let mut odds = self.odds(&edges)?.into_iter();
                edges.retain(|_| odds.next().is_some_and(|odds| odds > 0.0));
            }
            let turn = shuffle.as_mut().map_or(0, |rng| rng.below(edges.len()));
            edges.rotate_left(turn);
            if let Some(&last) = edges.iter().find(|&&edge| wanted(edge)) {
                let lineage =
                    std::iter::successors(Some(next), |&index| Some(seen[index].1)).take_while(|&index| index > 0);
                let mut way: Vec<usize> = std::iter::once(last).chain(lineage.map(|index| seen[index].2)).collect();
                way.reverse();
                return Ok(Way::Found(way));
            }
            for &edge in &edges {
                let target = graph.take(&position, edge)?;
                seen.entry(essence(&target)).or_insert((target, next, edge));
            }
            if seen.len() > self.horizon() {
                return Ok(Way::BeyondHorizon);
            }
            next += 1;
        }
        Ok(Way::Absent)
    }

    fn stuck(&self, elapsed: Duration, cause: &str) -> Error {
        let lacks = crate::action::join(self.tasks.iter().flat_map(|task| task.lacks(self.graph, elapsed)), "; ");
        let (place, seed) = (self.graph.state_name(&self.position), self.seed);
        Error::Invalid(format!("the walk with seed {seed} can no longer reach {lacks}: from `{place}`, {cause}"))
    }
}
