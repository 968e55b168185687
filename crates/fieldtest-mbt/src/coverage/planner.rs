//! From a model and a criterion to a suite.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::goals::Goals;
use super::territory::{ROOT, Route, Territory};
use super::{Cover, Diagram, Drawn, Missed, Reason, Replayer, Suite, greedy, paths, postman, roam};
use crate::{Error, Result};

const DEFAULT_LIMIT: usize = 500_000;

/// Routes among more moves than this are not worth the time that shortening them takes.
const MOST_MOVES_SHORTENED: usize = 200_000;

/// Makes a [`Suite`] that covers a model in few steps. The same model always gives the same suite.
///
/// A case goes on for as long as anything is left to reach from where it is; only then is there a reset and
/// another case. Where guards do not matter, a suite that covers edges is as short as any can be.
#[derive(Debug, Clone)]
#[must_use]
pub struct Planner {
    cover: Cover,
    only: Vec<String>,
    separately: bool,
    loops: usize,
    limit: usize,
}

impl Planner {
    /// Plans for a criterion.
    pub fn new(cover: Cover) -> Self {
        Self { cover, only: Vec::new(), separately: false, loops: 1, limit: DEFAULT_LIMIT }
    }

    /// Covers only the nodes, edges or requirements with these names.
    pub fn only(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { only: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Gives each goal a case of its own, named after it, which goes there directly.
    /// That takes more steps, but one failure then hides little else.
    pub fn separately(self) -> Self {
        Self { separately: true, ..self }
    }

    /// Ends a path when it has come back to one state this many times; once by default.
    /// In a model with no end of states, a path also takes no edge more often than this.
    pub fn loops(self, loops: usize) -> Self {
        Self { loops, ..self }
    }

    /// Sets in how many states a goal is looked for before it is listed as not found; 500,000 by default.
    pub fn state_limit(self, states: usize) -> Self {
        Self { limit: states, ..self }
    }

    /// Makes the suite. Goals that cannot be reached are no error: [`Suite::missed`] lists them.
    pub fn suite<M: Drawn>(&self, model: &M) -> Result<Suite> {
        let [start] = <[M::State; 1]>::try_from(model.initial_states())
            .map_err(|_| Error::Model("a suite needs exactly one initial state; see `Lts::from_model`".into()))?;
        let diagram = model.diagram();
        self.check(&diagram)?;
        let goals = Goals::new(&diagram, self.cover, &self.only)?;
        if goals.len() == 0 {
            let lacking = if self.cover == Cover::Paths { Cover::Edges } else { self.cover };
            return Err(Error::Model(format!("it has no {lacking} to cover")));
        }
        let mut territory = Territory::new(model, start.clone(), &diagram);
        let connected = diagram.connected_edges();
        let possible = goals.met_by((0..connected.len()).filter(|&edge| connected[edge]));
        let named = self.routes(model, &start, &mut territory, &diagram, &goals, count(&possible))?;

        let met = goals.met_by(named.iter().flat_map(|(_, route)| route).map(|&step| territory.get(step).edge()));
        let missed = |goal: usize| Missed {
            name: goals.name(&diagram, goal),
            reason: match possible[goal] {
                false => Reason::Unconnected,
                true if territory.is_complete() => Reason::NeverEnabled,
                true if self.cover == Cover::Paths => Reason::BeyondLoops,
                true => Reason::NotFound { states: territory.state_count() },
            },
        };
        let missed: Vec<Missed> = (0..goals.len()).filter(|&goal| !met[goal]).map(missed).collect();
        let mut replayer = Replayer::new(model, &diagram, start);
        let case = |(name, route): (String, Route)| {
            replayer.case(name, &Vec::from_iter(route.into_iter().map(|step| territory.pick(step))))
        };
        let cases = named.into_iter().map(case).collect::<Result<Vec<_>>>()?;
        let total = if self.cover == Cover::Paths { cases.len() } else { goals.len() };
        let covered = if self.cover == Cover::Paths { total } else { count(&met) };
        drop(territory);
        Ok(Suite { cover: self.cover, diagram, goals, cases, covered, total, missed })
    }

    fn check(&self, diagram: &Diagram) -> Result<()> {
        if self.loops == 0 {
            return Err(Error::Invalid("the number of loops must be at least 1".into()));
        }
        if self.cover == Cover::Paths && !self.only.is_empty() {
            return Err(Error::Invalid("paths have no names: name goals among nodes, edges or requirements".into()));
        }
        let mut ends = diagram.edges.iter().flat_map(|edge| edge.from.iter().chain(&edge.to));
        match ends.find(|&&node| node >= diagram.nodes.len()) {
            Some(node) => Err(Error::Model(format!("an edge touches node {node}, which is not drawn"))),
            None => Ok(()),
        }
    }

    /// The cases' names and routes, in the order in which they should run.
    fn routes<M: Drawn>(
        &self,
        model: &M,
        start: &M::State,
        territory: &mut Territory<'_>,
        diagram: &Diagram,
        goals: &Goals,
        possible: usize,
    ) -> Result<Vec<(String, Route)>> {
        let (names, mut routes): (Vec<String>, Vec<Route>) = if self.cover == Cover::Paths {
            (Vec::new(), paths::routes(territory, self.loops)?)
        } else if self.separately {
            let found = territory.survey(goals, possible, self.limit)?;
            found.iter().map(|&(goal, last)| (goals.name(diagram, goal as usize), territory.route_to(last))).unzip()
        } else {
            (Vec::new(), tour(territory, goals, possible, self.limit)?)
        };
        let keeps_all = self.cover == Cover::Paths || self.separately;
        let reach = |territory: &Territory<'_>, routes: &[Route]| {
            count(&goals.met_by(routes.iter().flatten().map(|&step| territory.get(step).edge())))
        };
        if !keeps_all && !territory.is_complete() && reach(territory, &routes) < possible {
            let roamed = roam::routes(model, start, diagram, goals, territory, self.limit)?;
            if reach(territory, &roamed) > reach(territory, &routes) {
                routes = roamed;
            }
        }
        let width = routes.len().to_string().len();
        let mut named = Vec::new();
        let mut taken = rustc_hash::FxHashSet::default();
        for (index, useful) in most_first(territory, goals, &routes) {
            let mut route = std::mem::take(&mut routes[index]);
            route.truncate(if keeps_all { route.len() } else { useful });
            let number = named.len() + 1;
            let name = match names.get(index) {
                Some(name) if taken.insert(name) => name.clone(),
                Some(name) => format!("{name} {number}"),
                None => format!("{} {number:0width$}", self.cover),
            };
            named.extend((!route.is_empty()).then_some((name, route)));
        }
        if named.is_empty() && !goals.initial.is_empty() {
            named.push(("start".into(), Route::new()));
        }
        Ok(named)
    }
}

fn count(flags: &[bool]) -> usize {
    flags.iter().filter(|&&flag| flag).count()
}

/// Few and short routes that meet every goal that can be found.
fn tour(territory: &mut Territory<'_>, goals: &Goals, possible: usize, limit: usize) -> Result<Vec<Route>> {
    let found = territory.survey(goals, possible, limit)?;
    if let Some(required) = unavoidable(territory, goals, &found) {
        return postman::routes(territory, required);
    }
    territory.allow(limit);
    let routes = greedy::routes(territory, goals, &found)?;
    if territory.moves.len() > MOST_MOVES_SHORTENED {
        return Ok(routes);
    }
    // The moves that met the goals stay; the postman finds better ways between them.
    let (mut met, mut required) = (goals.met_by([]), vec![0; territory.moves.len()]);
    for &step in routes.iter().flatten() {
        required[step as usize] |= u32::from(goals.mark(territory.get(step).edge(), &mut met) > 0);
    }
    let shortened = postman::routes(territory, required)?;
    Ok(if territory.price(&shortened) < territory.price(&routes) { shortened } else { routes })
}

/// The moves that every suite must take, if they meet all goals by themselves.
fn unavoidable(territory: &Territory<'_>, goals: &Goals, found: &[(u32, u32)]) -> Option<Vec<u32>> {
    let openings = territory.known(ROOT);
    // A start edge may be an ordinary edge too, but every run has taken it already.
    let given = goals.met_by((openings.len() == 1).then(|| territory.get(openings.start).edge()));
    let mut seen = vec![false; goals.len()];
    let mut meetings = territory.moves.iter().flat_map(|step| goals.of(step.edge())).map(|&goal| goal as usize);
    let has_choice = meetings.any(|goal| std::mem::replace(&mut seen[goal], true) && !given[goal]);
    (territory.is_complete() && !has_choice).then(|| {
        let mut required = vec![0; territory.moves.len()];
        found.iter().for_each(|&(_, step)| required[step as usize] = 1);
        required
    })
}

/// Orders routes so that each meets as many new goals as any that is left.
/// Gives each one's index, and how many of its moves it takes to meet them.
fn most_first(territory: &Territory<'_>, goals: &Goals, routes: &[Route]) -> Vec<(usize, usize)> {
    let mut met = goals.met_by([]);
    let (mut counted_in, mut count) = (vec![0_u32; goals.len()], 0);
    let mut entry = |index: usize, met: &[bool]| {
        count += 1;
        let all =
            routes[index].iter().flat_map(|&step| goals.of(territory.get(step).edge())).map(|&goal| goal as usize);
        let new = all.filter(|&goal| !met[goal] && std::mem::replace(&mut counted_in[goal], count) != count);
        (new.count(), Reverse(routes[index].len()), Reverse(index))
    };
    // A route's gain only falls, so it needs counting again only when it comes to the top.
    let mut queue: BinaryHeap<_> = (0..routes.len()).map(|index| entry(index, &met)).collect();
    let mut order = Vec::with_capacity(routes.len());
    while let Some(stale @ (gain, _, Reverse(index))) = queue.pop() {
        let fresh = if gain == 0 || order.is_empty() { stale } else { entry(index, &met) };
        if fresh != stale {
            queue.push(fresh);
            continue;
        }
        let gains = routes[index].iter().map(|&step| goals.mark(territory.get(step).edge(), &mut met));
        order.push((index, gains.zip(1..).fold(0, |useful, (gain, length)| if gain > 0 { length } else { useful })));
    }
    order
}

/// The longest case of a suite that covers the edges from `start`, as the index of the step to take in each state.
pub(crate) fn edge_tour<M: Drawn>(model: &M, start: M::State, diagram: &Diagram) -> Result<Vec<usize>> {
    let goals = Goals::new(diagram, Cover::Edges, &[])?;
    let connected = diagram.connected_edges();
    let possible = count(&goals.met_by((0..connected.len()).filter(|&edge| connected[edge])));
    let mut territory = Territory::new(model, start, diagram);
    let longest = tour(&mut territory, &goals, possible, DEFAULT_LIMIT)?.into_iter().max_by_key(Vec::len);
    Ok(longest.into_iter().flatten().map(|step| territory.pick(step).1).collect())
}
