//! Every path from the start, with its loops bounded.

use std::ops::Range;

use fieldtest_core::text::number;
use rustc_hash::FxHashMap;

use super::territory::{ROOT, Route, Territory};
use crate::{Error, Result};

const MOST_PATHS: usize = 100_000;
const MOST_STEPS: usize = 2_000_000;

/// A model with more states than this is taken to have no end of them.
const MOST_STATES: usize = 100_000;

/// Each path runs until it is stuck, or has come back to one state `loops` times.
/// Where states may never repeat, it also takes no edge more than `loops` times.
pub(super) fn routes(territory: &mut Territory<'_>, loops: usize) -> Result<Vec<Route>> {
    territory.allow(MOST_STATES);
    let mut next = 0;
    while next < territory.state_count() {
        territory.open(next as u32)?;
        next += 1;
    }
    let most_takings = if territory.is_complete() { usize::MAX } else { loops };
    territory.allow(MOST_STEPS);

    let (mut routes, mut steps, mut route) = (Vec::new(), 0, Route::new());
    let mut visits = FxHashMap::from_iter([(ROOT, 1)]);
    let mut takings = FxHashMap::<usize, usize>::default();
    // For each state on the route, its untried moves, and whether any was taken.
    let mut stack: Vec<(Range<u32>, bool)> = vec![(territory.open(ROOT)?, false)];
    while let Some((untried, extended)) = stack.last_mut() {
        let after_link = route.last().is_some_and(|&step| territory.get(step).cost == 0 && route.len() > 1);
        let allowed = |&index: &u32| {
            let step = territory.get(index);
            let is_idle_link =
                step.cost == 0 && (after_link || visits.get(&step.to).is_some_and(|&count| count >= loops));
            takings.get(&step.edge()).is_none_or(|&count| count < most_takings) && !is_idle_link
        };
        if let Some(index) = untried.find(allowed) {
            *extended = true;
            let step = territory.get(index);
            route.push(index);
            *takings.entry(step.edge()).or_default() += 1;
            let visits = visits.entry(step.to).and_modify(|count| *count += 1).or_insert(1);
            stack.push((if *visits > loops { 0..0 } else { territory.open(step.to)? }, false));
        } else {
            if !*extended && !route.is_empty() {
                steps += route.len();
                routes.push(route.clone());
            }
            stack.pop();
            if let Some(step) = route.pop().map(|index| territory.get(index)) {
                visits.entry(step.to).and_modify(|count| *count -= 1);
                takings.entry(step.edge()).and_modify(|count| *count -= 1);
            }
        }
        if routes.len() > MOST_PATHS || steps + route.len() > MOST_STEPS || territory.is_full() {
            return Err(Error::Invalid(format!(
                "the model has too many paths: the limit is {} paths or {} steps in all; cover its edges instead{}",
                number(MOST_PATHS as f64),
                number(MOST_STEPS as f64),
                if loops > 1 { ", or allow fewer loops" } else { "" }
            )));
        }
    }
    Ok(routes)
}
