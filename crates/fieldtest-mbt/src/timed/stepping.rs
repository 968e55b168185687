//! Stepping through a network: by hand on zones, or along a recorded run as the monitor sees it.

use std::collections::BTreeSet;
use std::time::Duration;

use super::model::network::Compiled;
use super::model::semantics::{Role, Scratch, State, Step, View, Wanted};
use super::zone::{Bound, Zone};
use super::{Latency, Monitor, in_units};
use crate::action::join;
use crate::online::Stamped;
use crate::stepping::{MOST_STOPS, Marks, Move, Stop, no_such_move};
use crate::{Event, Result, Run, TimedModel};

/// The most variables that a stop lists.
const MOST_LISTED: usize = 40;

/// Edges as the network numbers them, on the figures of their processes.
pub(crate) fn marks(model: &TimedModel, edges: impl IntoIterator<Item = usize>) -> Marks {
    let Compiled { edges: all, processes, .. } = &*model.network.0;
    let spot = |edge: usize| all.get(edge).map(|own| (own.process, edge - processes[own.process].edges.start));
    Marks { edges: edges.into_iter().filter_map(spot).collect(), ..Marks::default() }
}

pub(crate) fn step_through(model: &TimedModel, choices: &[usize]) -> Result<Vec<Stop>> {
    let (mut view, scratch) = (View::whole(&model.network), &mut Scratch::default());
    // One more clock, which nothing resets, tells the time.
    view.clock_count += 1;
    // With no process for the surroundings, the user plays them.
    for specification in model.specification().iter().filter(|whole| whole.environment().next().is_none()) {
        for port in &specification.0.ports {
            view.roles[port.channel] = if port.is_input { Role::Received } else { Role::Sent };
        }
    }
    let (mut state, mut stops, mut last) = (view.initial()?, Vec::new(), Stop::default());
    loop {
        view.delay(&mut state, scratch)?;
        let mut steps = all_steps(&view, &state, scratch)?;
        let when = |step: &Step| range("time", &step.from, view.clock_count);
        let moves = steps.iter().map(|step| Move {
            label: label_of(view.model(), step),
            note: join(step.edges.iter().map(|edge| view.model().edge_name(*edge)).chain([when(step)]), "; "),
            marks: marks(model, step.edges.iter().copied()),
        });
        let mut stop = whereabouts(&[(&view, vec![&state.values])], last).offering(moves);
        let clocks = model.network.clocks().iter().map(String::as_str).chain(["time"]);
        stop.state.extend(clocks.enumerate().map(|(index, name)| range(name, &state.zone, index + 1)));
        stops.push(stop);
        let Some(&choice) = choices.get(stops.len() - 1) else { return Ok(stops) };
        if choice >= steps.len() {
            return Err(no_such_move(choice, stops.len() - 1));
        }
        let step = steps.swap_remove(choice);
        let taken = marks(model, step.edges.iter().copied());
        last = Stop { label: label_of(view.model(), &step), taken, ..Stop::default() };
        state = step.into_target();
    }
}

fn all_steps(view: &View, state: &State, scratch: &mut Scratch) -> Result<Vec<Step>> {
    let inputs = (0..view.roles.len()).filter(|channel| view.roles[*channel] == Role::Received);
    let (mut all, mut steps) = (Vec::new(), Vec::new());
    for wanted in [Wanted::Hidden, Wanted::Sent(None)].into_iter().chain(inputs.map(|c| Wanted::Received(c, &[]))) {
        view.steps(state, wanted, scratch, &mut steps)?;
        all.append(&mut steps);
    }
    Ok(all)
}

fn label_of(model: &Compiled, step: &Step) -> String {
    match (step.channel, step.edges.first()) {
        (Some(channel), _) => model.scope.channels[channel].name.clone(),
        (None, edge) => edge.map(|edge| model.edge_name(*edge)).unwrap_or_default(),
    }
}

/// The values that a zone allows one clock, such as `2 <= x < 5`.
fn range(name: &str, zone: &Zone, clock: usize) -> String {
    let (lower, upper) = (zone.bound(0, clock), zone.bound(clock, 0));
    let or_equal = |bound: Bound| if bound.is_strict() { "" } else { "=" };
    match (-lower.value(), upper.value()) {
        (least, _) if upper == Bound::NONE => format!("{name} >{} {least}", or_equal(lower)),
        (least, most) if least == most => format!("{name} = {least}"),
        (least, most) => format!("{least} <{} {name} <{} {most}", or_equal(lower), or_equal(upper)),
    }
}

/// Fills in the locations and variables, from the values that each side's processes may have.
fn whereabouts(sides: &[(&View, Vec<&[i32]>)], mut stop: Stop) -> Stop {
    let Some(model) = sides.first().map(|(view, _)| view.model()) else { return stop };
    let possible = |valuations: &[&[i32]], slot: usize| BTreeSet::from_iter(valuations.iter().map(|all| all[slot]));
    for (view, valuations) in sides {
        for (&index, process) in view.processes.iter().zip(view.members()) {
            let locations: Vec<usize> = possible(valuations, process.slot).into_iter().map(|at| at as usize).collect();
            stop.nodes.extend(locations.iter().map(|location| (index, *location)));
            let names = locations.iter().map(|location| &process.locations[*location].name);
            stop.state.push(format!("{} in {}", process.name, join(names, " or ")));
        }
    }
    let is_location = |slot: usize| model.processes.iter().any(|process| process.slot == slot);
    let variables = model.scope.variables.iter().enumerate().filter(|(slot, _)| !is_location(*slot));
    for (slot, variable) in variables.take(MOST_LISTED) {
        // A variable belongs to one side, and the other's copy never changes.
        let mut copies = sides.iter().map(|(_, valuations)| possible(valuations, slot));
        let values = copies.find(|values| values.iter().any(|value| *value != variable.initial));
        let values = values.unwrap_or_else(|| [variable.initial].into());
        stop.state.push(format!("{} = {}", variable.name, join(values.iter().take(MOST_LISTED), " or ")));
    }
    stop
}

pub(crate) fn retrace(model: &TimedModel, run: &Run) -> Result<Vec<Stop>> {
    let specification = model.specification()?;
    let is_real_time = run.trace.iter().any(|stamped| stamped.from < stamped.to);
    let latency = if is_real_time { Latency::DEFAULT } else { Latency::NONE };
    let mut monitor = Monitor::over_link(&specification, latency, Duration::ZERO)?;
    let time = |time: Duration| in_units(time, specification.0.unit);
    let stop_at = |monitor: &Monitor, stop: Stop| -> Result<Stop> {
        let sides = [&monitor.implementation, &monitor.environment];
        let moves = monitor.allowed()?.into_iter().map(|allowed| Move {
            label: Event::Output(allowed.output).to_string(),
            note: match allowed.latest {
                Some(latest) => format!("from {} to {}", time(allowed.earliest), time(latest)),
                None => format!("from {} on", time(allowed.earliest)),
            },
            marks: Marks::default(),
        });
        Ok(whereabouts(&sides.map(|side| (side.view(), side.valuations().collect())), stop).offering(moves))
    };
    let is_listed = |index: usize| run.trace[index].event != Event::Quiescence || index + 1 == run.trace.len();
    let first = (0..run.trace.len()).rev().filter(|index| is_listed(*index)).take(MOST_STOPS).last().unwrap_or(0);
    let mut stops = Vec::new();
    for (index, stamped @ Stamped { event, to, .. }) in run.trace.iter().enumerate() {
        if index == first {
            stops.push(stop_at(&monitor, Stop::default())?);
        }
        // Only the edges that this event adds are wanted, so what is known of earlier ones is forgotten.
        [&mut monitor.implementation, &mut monitor.environment].into_iter().for_each(|side| side.covered.clear());
        let is_breach = monitor.judge(stamped)?.is_some();
        let Some(before) = stops.last().filter(|_| is_listed(index)) else { continue };
        let what = if *event == Event::Quiescence { "silence until".to_owned() } else { format!("{event} at") };
        let (label, covered) = (format!("{what} {}", time(*to)), monitor.coverage());
        let taken = marks(model, (0..model.network.0.edges.len()).filter(|edge| covered.contains(*edge)));
        stops.push(match is_breach {
            true => Stop { label, taken: Marks::default(), ..Stop::clone(before) },
            false => stop_at(&monitor, Stop { label, taken, ..Stop::default() })?,
        });
    }
    if stops.is_empty() {
        stops.push(stop_at(&monitor, Stop::default())?);
    }
    Ok(stops)
}
