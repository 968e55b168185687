//! Finds the requirements that contradict each other or can never apply.

use std::collections::VecDeque;

use fieldtest_core::text::{number, suggest};
use rustc_hash::FxHashSet;
use serde_json::Value as Json;

use crate::coverage::{Diagram, Drawn};
use crate::data::listed;
use crate::petri::{Marking, Net};
use crate::{Finding, Model, Result, Step, Steps};

const MOST_STATES: usize = 20_000;
const MOST_PAIRS: usize = 20_000_000;
const MOST_CONTRADICTIONS: usize = 100;

#[derive(Debug, Clone, Default)]
pub(super) struct Review {
    pub(super) contradictions: Vec<Finding>,
    pub(super) unconnected: Vec<Finding>,
    pub(super) notes: Vec<String>,
}

pub(super) fn of(net: &Net) -> Result<Review> {
    let mut review = Review::default();
    let essence = |marking: &Marking| net.essence(marking).unwrap_or_else(|| marking.clone());
    let mut seen = FxHashSet::from_iter([essence(&net.initial())]);
    let mut pending = VecDeque::from([net.initial()]);
    let (mut applies, mut clashes) = (vec![false; net.firings.len()], FxHashSet::default());
    let (mut doubled, mut dead_end) = (FxHashSet::default(), None);
    let (mut reviewed, mut pairs) = (0, 0);
    while reviewed < MOST_STATES
        && pairs < MOST_PAIRS
        && let Some(marking) = pending.pop_front()
    {
        let steps = Steps::of(net, &marking)?;
        (reviewed, pairs) = (reviewed + 1, pairs + steps.len().pow(2));
        let demands = steps.iter().map(|step| Demand::of(net, step)).collect::<Result<Vec<_>>>()?;
        for (index, second) in demands.iter().enumerate() {
            applies[second.requirement] = true;
            for first in &demands[..index] {
                if clashes.len() < MOST_CONTRADICTIONS
                    && let Some(difference) = first.clash(second, net)
                    && clashes.insert((first.requirement, second.requirement))
                {
                    review.contradictions.push(contradiction(net, &marking, [first, second], &difference));
                }
            }
            if seen.insert(essence(second.outcome)) {
                doubled.extend(
                    second.outcome.tokens.iter().filter(|(_, count)| *count > 1).map(|&(place, _)| place as usize),
                );
                pending.push_back(second.outcome.clone());
            }
        }
        dead_end = dead_end.or(steps.is_empty().then_some(marking));
    }
    let diagram = net.diagram();
    let connected = diagram.connected_edges();
    let never = (0..applies.len()).filter(|&index| !applies[index]);
    review.unconnected = never.map(|index| unconnected(net, &diagram, &connected, index, pending.is_empty())).collect();
    if let Some(marking) = dead_end {
        review.notes.push(format!(
            "no requirement applies in {}, so only a reset leads on from there",
            net.state_name(&marking)
        ));
    }
    if !doubled.is_empty() {
        let names = listed(net.places().enumerate().filter(|(place, _)| doubled.contains(place)).map(|(_, name)| name));
        review.notes.push(format!("{names} can be entered while it already holds, and is then counted twice"));
    }
    if !pending.is_empty() {
        review.notes.push(format!("only the nearest {} states were reviewed", number(reviewed as f64)));
    }
    Ok(review)
}

/// What one requirement asks for in one state.
struct Demand<'a> {
    requirement: usize,
    /// The steps that act on the device.
    stimuli: Vec<Json>,
    /// The `assert` steps after the last of those.
    checks: Vec<Json>,
    outcome: &'a Marking,
}

impl<'a> Demand<'a> {
    fn of(net: &Net, step: &'a Step<Marking>) -> Result<Self> {
        let (mut stimuli, mut checks) = (Vec::new(), Vec::new());
        for mut json in net.script(step)? {
            json.as_object_mut()
                .into_iter()
                .for_each(|keys| keys.retain(|key, _| key != "requirements" && key != "comment"));
            if json.get("assert").is_some() {
                checks.push(json);
            } else if json.get("read").is_none() {
                checks.clear();
                stimuli.push(json);
            }
        }
        Ok(Self { requirement: step.edge.unwrap_or_default(), stimuli, checks, outcome: &step.target })
    }

    /// How the two disagree, if they do the same to the device and expect different things of it.
    fn clash(&self, other: &Self, net: &Net) -> Option<String> {
        let alike = self.stimuli.len() == other.stimuli.len()
            && self.stimuli.iter().zip(&other.stimuli).all(|(ours, theirs)| same(ours, theirs));
        if !alike || self.stimuli.is_empty() && self.checks != other.checks {
            return None;
        }
        let conflict = self.checks.iter().find_map(|check| {
            let signal = &check["assert"];
            let (ours, theirs) = (self.last_check(signal)?, other.last_check(signal)?);
            let (a, b) = (ours.get("equals")?, theirs.get("equals")?);
            let slack: f64 = [ours, theirs].iter().filter_map(|check| check["accuracy"].as_f64()).sum();
            let differ = a.as_f64().zip(b.as_f64()).map_or(a != b, |(a, b)| (a - b).abs() > slack);
            differ.then(|| format!("one expects {signal} to be {a} and the other {b}"))
        });
        // Requirements that start from different conditions may each move their own on.
        let rivals = net.firings[self.requirement].takes == net.firings[other.requirement].takes;
        conflict.or_else(|| {
            (rivals && self.outcome.tokens != other.outcome.tokens).then(|| {
                format!(
                    "one leads to {} and the other to {}",
                    net.state_name(self.outcome),
                    net.state_name(other.outcome)
                )
            })
        })
    }

    fn last_check(&self, signal: &Json) -> Option<&Json> {
        self.checks.iter().rfind(|check| check["assert"] == *signal)
    }
}

/// Equality in which `45` is `45.0`.
fn same(a: &Json, b: &Json) -> bool {
    match (a, b) {
        (Json::Object(a), Json::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        (Json::Number(a), Json::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        _ => a == b,
    }
}

fn contradiction(net: &Net, marking: &Marking, demands: [&Demand; 2], difference: &str) -> Finding {
    let [first, second] = demands.map(|demand| &net.firings[demand.requirement].owner);
    let (a, b, state) = (&first.name, &second.name, net.state_name(marking));
    let message =
        format!("`{a}` and `{b}` contradict each other: in {state} they do the same to the device, but {difference}");
    Finding::fail(format!("{a} against {b}"), message).requirements([a, b]).at(second.location.clone())
}

fn unconnected(net: &Net, diagram: &Diagram, connected: &[bool], index: usize, searched_all: bool) -> Finding {
    let entered =
        diagram.edges.iter().zip(connected).filter(|(_, connected)| **connected).flat_map(|(edge, _)| &edge.to);
    let reached: std::collections::BTreeSet<usize> = entered.copied().chain(diagram.initial_nodes()).collect();
    let owner = &net.firings[index].owner;
    let (id, name) = (&owner.name, |node: &usize| &diagram.nodes[*node].name);
    let finding = match diagram.edges[index].from.iter().find(|node| !reached.contains(node)).map(name) {
        Some(condition) => {
            let hint = suggest(condition, reached.iter().map(name));
            Finding::fail(id, format!("`{id}` is unconnected: nothing leads from the start to `{condition}`{hint}"))
        }
        None if searched_all => {
            Finding::fail(id, format!("`{id}` never applies: its conditions and its `when` never hold together"))
        }
        None => Finding::inconclusive(id, format!("`{id}` applies in none of the states that were reviewed")),
    };
    finding.requirements([id]).at(owner.location.clone())
}
