//! The shortest routes through a given set of moves: the Chinese postman's tour, with resets and a free end.

use std::collections::VecDeque;

use super::flow::{self, Arc};
use super::territory::{ROOT, Route, Territory};
use crate::{Error, Result};

/// More than any number of steps, so that a reset is used only where there is no way back.
const RESET_COST: i64 = 1 << 42;

/// How many jumps between shared states a step is worth. Were they free, a route might go round them for nothing.
const JUMPS_PER_STEP: i64 = 1 << 10;

/// How often detached parts are joined loosely, before everything planned so far is made binding.
const LOOSE_ROUNDS: usize = 4;

const MOST_STEPS: usize = 20_000_000;

/// Routes that take each move as often as `required` says, or more.
///
/// If those moves hang together from the root, no routes have fewer resets, or as few and fewer steps.
pub(super) fn routes(territory: &Territory<'_>, mut required: Vec<u32>) -> Result<Vec<Route>> {
    // A route ends by going to the hub, and the next one starts from there.
    let hub = territory.state_count() as u32;
    let has_jumps = territory.moves.iter().any(|step| step.cost == 0 && step.from != ROOT);
    let cost = |steps: u32| if has_jumps { (i64::from(steps) * JUMPS_PER_STEP).max(1) } else { steps.into() };
    let mut arcs: Vec<Arc> = territory.moves.iter().map(|step| (step.from, step.to, cost(step.cost))).collect();
    arcs.extend((0..hub).map(|state| (state, hub, 0)));
    arcs.push((hub, ROOT, RESET_COST));
    required.resize(arcs.len() - 1, 0);
    required.push(1);
    for round in 0.. {
        let mut excess = vec![0; hub as usize + 1];
        for (&(from, to, _), &times) in arcs.iter().zip(&required) {
            excess[from as usize] -= i64::from(times);
            excess[to as usize] += i64::from(times);
        }
        let mut uses = flow::balance(&arcs, excess);
        uses.iter_mut().zip(&required).for_each(|(uses, required)| *uses += required);
        if uses.iter().map(|&times| times as usize).sum::<usize>() > MOST_STEPS {
            break;
        }
        let bridges = bridges(territory, &uses);
        if bridges.is_empty() {
            return Ok(euler(territory, uses));
        }
        if round >= LOOSE_ROUNDS {
            required[..territory.moves.len()].copy_from_slice(&uses[..territory.moves.len()]);
        }
        bridges.into_iter().for_each(|step| required[step as usize] += 1);
    }
    Err(Error::Limit { what: "steps in the suite", limit: MOST_STEPS })
}

/// The moves that join to the root each cycle of used moves that stands apart from it.
fn bridges(territory: &Territory<'_>, uses: &[u32]) -> Vec<u32> {
    let used = |state: u32| territory.known(state).filter(|&step| uses[step as usize] > 0);
    let mut joined = vec![false; territory.state_count()];
    let mut came_by = vec![None; joined.len()];
    let (mut bridges, mut queue, mut joining) = (Vec::new(), VecDeque::new(), vec![ROOT]);
    loop {
        while let Some(state) = joining.pop() {
            if !std::mem::replace(&mut joined[state as usize], true) {
                queue.push_front(state);
                joining.extend(used(state).map(|step| territory.get(step).to));
            }
        }
        let Some(mut state) = queue.pop_front() else { return bridges };
        if !joined[state as usize] && used(state).next().is_some() {
            while !joined[state as usize]
                && let Some(step) = came_by[state as usize]
            {
                bridges.push(step);
                joining.push(state);
                state = territory.get(step).from;
            }
            continue;
        }
        for step in territory.known(state) {
            let to = territory.get(step).to;
            if !joined[to as usize] && came_by[to as usize].is_none() {
                came_by[to as usize] = Some(step);
                queue.push_back(to);
            }
        }
    }
}

/// Hierholzer's circuit through every use, cut at each reset.
fn euler(territory: &Territory<'_>, mut uses: Vec<u32>) -> Vec<Route> {
    const RESET: u32 = u32::MAX;
    let first_ending = territory.moves.len();
    let mut untried: Vec<_> = (0..territory.state_count() as u32).map(|state| territory.known(state)).collect();
    let (mut stack, mut circuit) = (Vec::new(), Vec::new());
    loop {
        let at = stack.last().filter(|&&step| step != RESET).map_or(ROOT, |&step| territory.get(step).to) as usize;
        let moves = &mut untried[at];
        while moves.start < moves.end && uses[moves.start as usize] == 0 {
            moves.start += 1;
        }
        if moves.start < moves.end {
            uses[moves.start as usize] -= 1;
            stack.push(moves.start);
        } else if uses[first_ending + at] > 0 {
            uses[first_ending + at] -= 1;
            stack.push(RESET);
        } else if let Some(step) = stack.pop() {
            circuit.push(step);
        } else {
            break;
        }
    }
    circuit.reverse();
    let opening = circuit.iter().rposition(|&step| step == RESET).map_or(0, |reset| reset + 1);
    circuit.rotate_left(opening);
    circuit.split(|&step| step == RESET).filter(|route| !route.is_empty()).map(<[u32]>::to_vec).collect()
}
