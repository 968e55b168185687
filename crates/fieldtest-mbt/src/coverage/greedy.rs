//! Covers goals by always going to the nearest one that is left.

use std::collections::VecDeque;

use super::goals::Goals;
use super::territory::{ROOT, Route, Territory};
use crate::{Result, Rng};

/// Ties are broken at random, and the best of this many attempts is kept, as far as the work allows.
const MOST_ATTEMPTS: usize = 64;
const MOST_WORK: usize = 1_000_000;

/// In a model that is not known in full, a search of this many states concludes that there is no way on.
const HORIZON: usize = 30_000;

/// Routes that meet every goal in `found`, as [`Territory::survey`] lists them.
pub(super) fn routes(territory: &mut Territory<'_>, goals: &Goals, found: &[(u32, u32)]) -> Result<Vec<Route>> {
    let mut search = Search { goals, rng: Rng::new(0), marks: Vec::new(), round: 0, work: 0 };
    let mut best = search.attempt(territory, found)?;
    for _ in 1..MOST_ATTEMPTS {
        if search.work > MOST_WORK {
            break;
        }
        let routes = search.attempt(territory, found)?;
        if territory.price(&routes) < territory.price(&best) {
            best = routes;
        }
    }
    Ok(best)
}

#[derive(Clone, Copy, Default)]
struct Mark {
    /// The last search that came here, or `BARREN` once nothing is left to find from here.
    round: u32,
    /// The move by which it came.
    by: u32,
}

const BARREN: u32 = u32::MAX;

struct Search<'g> {
    goals: &'g Goals,
    rng: Rng,
    marks: Vec<Mark>,
    round: u32,
    work: usize,
}

impl Search<'_> {
    fn attempt(&mut self, territory: &mut Territory<'_>, found: &[(u32, u32)]) -> Result<Vec<Route>> {
        self.marks.clear();
        let mut met = vec![true; self.goals.len()];
        found.iter().for_each(|&(goal, _)| met[goal as usize] = false);
        let (mut routes, mut route, mut at) = (Vec::new(), Route::new(), ROOT);
        for &(goal, first) in found {
            while !met[goal as usize] {
                let way = self.nearest(territory, at, &met)?.unwrap_or_else(|| {
                    routes.push(std::mem::take(&mut route));
                    territory.route_to(first)
                });
                for step in way.iter().map(|&step| territory.get(step)) {
                    self.goals.mark(step.edge(), &mut met);
                    at = step.to;
                }
                self.work += way.len();
                route.extend(way);
            }
        }
        routes.push(route);
        routes.retain(|route| !route.is_empty());
        Ok(routes)
    }

    /// The shortest way from `start` to a move that meets a goal.
    fn nearest(&mut self, territory: &mut Territory<'_>, start: u32, met: &[bool]) -> Result<Option<Route>> {
        let horizon = if territory.is_complete() { usize::MAX } else { HORIZON };
        self.round += 1;
        self.marks.resize(territory.state_count(), Mark::default());
        self.marks[start as usize].round = self.round;
        let (mut queue, mut visited) = (VecDeque::from([start]), Vec::new());
        while let Some(state) = queue.pop_front() {
            visited.push(state);
            if visited.len() > horizon {
                return Ok(None);
            }
            let moves = territory.open(state)?;
            self.marks.resize(territory.state_count(), Mark::default());
            self.work += moves.len();
            let middle = moves.start + self.rng.below(moves.len()) as u32;
            let mut best = None;
            for index in (middle..moves.end).chain(moves.start..middle) {
                let step = territory.get(index);
                let gain = self.goals.of(step.edge()).iter().filter(|&&goal| !met[goal as usize]).count();
                if gain > 0 {
                    // A loop in place costs no way back, so it is taken before leaving.
                    best = best.max(Some((step.to == state, gain, self.rng.next_u64(), index)));
                }
                let mark = &mut self.marks[step.to as usize];
                if mark.round < self.round {
                    *mark = Mark { round: self.round, by: index };
                    if step.cost == 0 { queue.push_front(step.to) } else { queue.push_back(step.to) }
                }
            }
            if let Some((.., last)) = best {
                let earlier = |&step: &u32| {
                    Some(territory.get(step).from)
                        .filter(|&from| from != start)
                        .map(|from| self.marks[from as usize].by)
                };
                let mut way: Route = std::iter::successors(Some(last), earlier).collect();
                way.reverse();
                return Ok(Some(way));
            }
        }
        visited.iter().for_each(|&state| self.marks[state as usize].round = BARREN);
        Ok(None)
    }
}
