//! Covers a model that is too wide to be searched, by walking it and storing no states.

use super::goals::Goals;
use super::territory::{Route, Territory};
use super::{Diagram, Drawn};
use crate::{Result, Rng, Steps};

/// How many steps may be looked at for each state that a search is allowed.
const STEPS_PER_STATE: usize = 10;

/// Routes that always take a step that meets a goal, or else the edge taken least, until nothing new comes.
pub(super) fn routes<M: Drawn>(
    model: &M,
    start: &M::State,
    diagram: &Diagram,
    goals: &Goals,
    territory: &mut Territory<'_>,
    limit: usize,
) -> Result<Vec<Route>> {
    let (mut met, mut takings) = (goals.met_by([]), vec![0_usize; diagram.edges.len()]);
    let mut lacking = met.iter().filter(|&&met| !met).count();
    let (mut routes, mut route, mut state) = (Vec::new(), Route::new(), start.clone());
    let (mut steps, mut rng, mut idle, mut work) = (Steps::default(), Rng::new(0), 0, 0);
    while lacking > 0 && idle <= diagram.edges.len() && work / STEPS_PER_STATE < limit {
        model.steps(&state, &mut steps)?;
        (idle, work) = (idle + 1, work + steps.len());
        let appeal = |&choice: &usize| {
            let edge = steps[choice].edge.unwrap_or(usize::MAX);
            let is_new = goals.of(edge).iter().any(|&goal| !met[goal as usize]);
            (is_new, std::cmp::Reverse(takings.get(edge).copied()), rng.next_u64())
        };
        let choice = (0..steps.len()).max_by_key(appeal).unwrap_or(0);
        let Some(step) = steps.drain().nth(choice) else {
            routes.push(std::mem::take(&mut route));
            state = start.clone();
            continue;
        };
        if let Some(edge) = step.edge.filter(|&edge| edge < takings.len()) {
            takings[edge] += 1;
            let gain = goals.mark(edge, &mut met);
            (lacking, idle) = (lacking - gain, if gain > 0 { 0 } else { idle });
        }
        route.push(territory.record(step.edge, choice));
        state = model.settle(step.target, &mut Vec::new())?;
    }
    routes.push(route);
    Ok(routes)
}
