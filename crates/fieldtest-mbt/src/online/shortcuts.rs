//! What the model knows that helps to shrink a failing trace.

use std::time::Duration;

use super::Move;
use crate::space::IndexSet;
use crate::{EdgeId, Event, NodeId, Result, Suspension};

/// How many of the nodes nearest to the start are searched for a shorter way.
const NEARBY: usize = 20_000;

/// How many of a trace's last inputs are each tried from other nodes, and from how many.
const ENDINGS: usize = 3;
const STARTS_PER_ENDING: usize = 12;

/// How long a script observes where an output may come, and where none may.
#[derive(Clone, Copy)]
pub(super) struct Waits {
    pub(super) for_output: Duration,
    pub(super) for_nothing: Duration,
}

/// Whether a tester can do nothing at a node but wait for the output that has to come.
pub(super) fn must_answer(model: &Suspension<'_>, node: NodeId) -> bool {
    model.inputs(node).is_empty() && !model.observations(node).any(|edge| model.is_quiescence(edge))
}

/// The moves that repeat a trace. Answers that have to come are left out, so that each goes when its input does.
pub(super) fn script<'e>(
    model: &mut Suspension<'_>,
    trace: impl IntoIterator<Item = &'e Event>,
    waits: Waits,
) -> Result<Vec<Move>> {
    let (mut moves, mut node) = (Vec::new(), Some(Suspension::START));
    for event in trace {
        match event {
            Event::Input(input) => moves.push(Move::Send(input.clone())),
            _ if node.is_some_and(|node| must_answer(model, node)) => {}
            _ if node.is_some_and(|node| !model.may_output(node)) => moves.push(Move::Observe(waits.for_nothing)),
            _ => moves.push(Move::Observe(waits.for_output)),
        }
        node = node.and_then(|node| model.edge_for(node, event)).map(|edge| model.target(edge)).transpose()?;
    }
    Ok(moves)
}

/// Shorter traces that end as the failing one does, shortest first: the same ending from the same node reached
/// by a shortest path, and the same ending from other nodes at which it would be wrong too.
pub(super) fn shorter_traces(model: &mut Suspension<'_>, failing: &[Event]) -> Result<Vec<Vec<Event>>> {
    let brisk = without_idle_silence(model, failing)?;
    let (failing, is_brisker) = (&brisk[..], brisk.len() < failing.len());
    let nearby = Nearby::search(model, failing.len())?;
    let saves = |index: usize, kept_from: usize| nearby.depth[index] < kept_from;
    // Each is a nearby node's index, and where the ending that is kept begins.
    let mut splices: Vec<(usize, usize)> = Vec::new();

    let mut node = Suspension::START;
    for (position, event) in failing.iter().enumerate() {
        let distance = failing.len() - position;
        if distance <= 16 || distance.is_power_of_two() {
            splices.extend(
                nearby.nodes.get_index_of(&node).filter(|&index| saves(index, position)).map(|index| (index, position)),
            );
        }
        let Some(edge) = model.edge_for(node, event) else { break };
        node = model.target(edge)?;
    }

    let inputs = (0..failing.len()).rev().filter(|&position| matches!(failing[position], Event::Input(_)));
    for position in inputs.take(ENDINGS) {
        let enough = splices.len() + STARTS_PER_ENDING;
        for index in (0..nearby.nodes.len()).take_while(|&index| saves(index, position)) {
            if splices.len() < enough && fails_at_last(model, nearby.nodes[index], &failing[position..])? {
                splices.push((index, position));
            }
        }
    }
    splices.sort_by_key(|&(index, position)| nearby.depth[index] + failing.len() - position);
    let spliced =
        splices.into_iter().map(|(index, position)| [&nearby.path(model, index), &failing[position..]].concat());
    Ok(spliced.chain(is_brisker.then(|| failing.to_vec())).collect())
}

/// A trace without the silences that tell the model nothing. Each would cost a timeout on every try.
fn without_idle_silence(model: &mut Suspension<'_>, trace: &[Event]) -> Result<Vec<Event>> {
    let (mut kept, mut node) = (Vec::new(), Some(Suspension::START));
    for event in trace {
        let next = node.and_then(|node| model.edge_for(node, event)).map(|edge| model.target(edge)).transpose()?;
        if *event != Event::Quiescence || next.is_none() || next != node {
            kept.push(event.clone());
        }
        node = next;
    }
    Ok(kept)
}

/// Whether the model allows all of an ending from this node but its last event.
fn fails_at_last(model: &mut Suspension<'_>, mut node: NodeId, ending: &[Event]) -> Result<bool> {
    for (index, event) in ending.iter().enumerate() {
        let Some(edge) = model.edge_for(node, event) else { return Ok(index + 1 == ending.len()) };
        node = model.target(edge)?;
    }
    Ok(false)
}

/// The nodes nearest to the start, each with a shortest path.
struct Nearby {
    nodes: IndexSet<NodeId>,
    depth: Vec<usize>,
    came_by: Vec<Option<EdgeId>>,
}

impl Nearby {
    fn search(model: &mut Suspension<'_>, max_depth: usize) -> Result<Self> {
        let mut found = Self { nodes: [Suspension::START].into_iter().collect(), depth: vec![0], came_by: vec![None] };
        let mut next = 0;
        while next < found.nodes.len() && found.nodes.len() < NEARBY && found.depth[next] < max_depth {
            for edge in model.edges(found.nodes[next]) {
                // A fault of the model somewhere that the test never went must not cost the user the failure.
                let Ok(target) = model.target(edge) else { return Ok(found) };
                if found.nodes.insert(target) {
                    found.depth.push(found.depth[next] + 1);
                    found.came_by.push(Some(edge));
                }
            }
            next += 1;
        }
        Ok(found)
    }

    fn path(&self, model: &Suspension<'_>, index: usize) -> Vec<Event> {
        let back = |&edge: &EdgeId| self.came_by[self.nodes.get_index_of(&model.source(edge))?];
        let mut path: Vec<_> = std::iter::successors(self.came_by[index], back).map(|edge| model.event(edge)).collect();
        path.reverse();
        path
    }
}
