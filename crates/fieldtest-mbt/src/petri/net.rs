//! A checked net, and its firing rule.

use serde_json::Value as Json;

use crate::coverage::{Diagram, Drawn, Edge, Node};
use crate::data::{self, Bystanders, Logic, Owner, Template, Values};
use crate::expr::{Scope, Value};
use crate::space::IndexSet;
use crate::{Label, Location, Model, Result, Step, Steps};

pub(super) const MOST_TOKENS: u32 = i32::MAX as u32;

/// In a coverability search, as many tokens as one likes.
pub(super) const OMEGA: u32 = u32::MAX;

/// Places by their numbers, in order, each with a count above zero.
pub(crate) type Weights = Vec<(u32, u32)>;

pub(super) fn weight(weights: &Weights, place: u32) -> u32 {
    weights.binary_search_by_key(&place, |&(place, _)| place).map_or(0, |index| weights[index].1)
}

/// A Petri net. As a [`Model`], its states are markings, and each step fires one transition.
///
/// Test a system against one through a [`Dialogue`](crate::coverage::Dialogue), or label its transitions as
/// inputs and outputs.
#[derive(Debug, Clone)]
pub struct Net {
    pub(super) name: String,
    pub(super) places: IndexSet<String>,
    pub(super) tokens: Weights,
    pub(crate) firings: Vec<Firing>,
    pub(super) arc_count: usize,
    pub(super) scope: Scope,
    pub(super) bystanders: Bystanders,
    /// For each place, transitions that need a token from it; last, those that need none. Each is listed once.
    pub(super) triggered: Vec<Vec<u32>>,
    pub(super) is_scripted: bool,
    pub(super) reset: Vec<Json>,
    pub(super) teardown: Vec<Json>,
}

/// A compiled transition.
#[derive(Debug, Clone)]
pub(crate) struct Firing {
    pub(crate) owner: Owner,
    pub(crate) label: Label,
    pub(crate) takes: Weights,
    pub(super) gives: Weights,
    pub(super) inhibitors: Weights,
    pub(super) guards: Vec<Logic>,
    pub(super) updates: Vec<Logic>,
    pub(super) requirements: Vec<String>,
    pub(super) steps: Vec<Template>,
}

impl Firing {
    /// A place with a capacity inhibits each transition that adds to it, once there is no room for what that adds.
    pub(super) fn keep_within(&mut self, capacities: &[Option<u32>]) {
        for &(place, given) in &self.gives {
            let added = given.saturating_sub(weight(&self.takes, place));
            let most = capacities[place as usize].filter(|_| added > 0);
            self.inhibitors.extend(most.map(|most| (place, most.saturating_add(1).saturating_sub(added))));
        }
    }

    pub(super) fn guards_hold(&self, values: &[Value]) -> Result<bool> {
        self.guards.iter().try_fold(true, |holds, guard| Ok(holds && guard.holds(values)?))
    }
}

/// The tokens in a net's places, and the values of its variables.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Marking {
    pub(crate) tokens: Weights,
    pub(crate) values: Values,
}

impl Marking {
    fn find(&self, place: u32) -> Result<usize, usize> {
        self.tokens.binary_search_by_key(&place, |&(place, _)| place)
    }

    pub(super) fn count(&self, place: u32) -> u32 {
        weight(&self.tokens, place)
    }
}

impl Net {
    /// The net's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The names of the places.
    pub fn places(&self) -> impl ExactSizeIterator<Item = &str> {
        self.places.iter().map(String::as_str)
    }

    /// The names of the transitions, in the order in which steps number their edges.
    pub fn transitions(&self) -> impl ExactSizeIterator<Item = &str> {
        self.firings.iter().map(|firing| firing.owner.name.as_str())
    }

    /// For each transition, the tokens that it takes and those that it gives, as pairs of a place's number and a weight.
    pub fn weights(&self) -> impl ExactSizeIterator<Item = [&[(u32, u32)]; 2]> {
        self.firings.iter().map(|firing| [&*firing.takes, &*firing.gives])
    }

    /// How many arcs there are, counting those of one kind between the same ends as one.
    pub fn arc_count(&self) -> usize {
        self.arc_count
    }

    /// The marking that the net starts in.
    pub fn initial(&self) -> Marking {
        Marking { tokens: self.tokens.clone(), values: self.scope.initial().into() }
    }

    /// The tokens in a place, if the net has one of that name.
    pub fn tokens(&self, marking: &Marking, place: &str) -> Option<u32> {
        Some(marking.count(self.places.get_index_of(place)? as u32))
    }

    /// The value of a variable, if the net has one of that name.
    pub fn value<'m>(&self, marking: &'m Marking, variable: &str) -> Option<&'m Value> {
        marking.values.get(self.scope.slot(variable)?)
    }

    /// Changes the transitions' labels.
    pub(crate) fn map_labels(mut self, change: impl Fn(&Label) -> Label) -> Self {
        self.firings.iter_mut().for_each(|firing| firing.label = change(&firing.label));
        self
    }

    /// Lists each transition under the input place that fewest others share, as the likeliest to be empty.
    pub(super) fn triggers(places: usize, firings: &[Firing]) -> Vec<Vec<u32>> {
        let mut takers = vec![0_usize; places];
        firings.iter().flat_map(|firing| &firing.takes).for_each(|&(place, _)| takers[place as usize] += 1);
        let mut triggered = vec![Vec::new(); places + 1];
        for (firing, index) in firings.iter().zip(0..) {
            let place = firing.takes.iter().map(|&(place, _)| place as usize).min_by_key(|&place| takers[place]);
            triggered[place.unwrap_or(places)].push(index);
        }
        triggered
    }

    /// The marking after a transition, if it is enabled.
    fn fire(&self, firing: &Firing, marking: &Marking) -> Result<Option<Marking>> {
        if firing.takes.iter().any(|&(place, weight)| marking.count(place) < weight)
            || firing.inhibitors.iter().any(|&(place, weight)| marking.count(place) >= weight)
            || !firing.guards_hold(&marking.values)?
        {
            return Ok(None);
        }
        let mut tokens = Vec::with_capacity(marking.tokens.len() + firing.gives.len());
        tokens.extend_from_slice(&marking.tokens);
        let mut next = Marking { tokens, values: data::updated(&marking.values, &firing.updates)? };
        let taken = firing.takes.iter().map(|&(place, weight)| (place, -i64::from(weight)));
        for (place, change) in taken.chain(firing.gives.iter().map(|&(place, weight)| (place, weight.into()))) {
            match next.find(place) {
                Err(index) => next.tokens.insert(index, (place, change as u32)),
                Ok(index) if next.tokens[index].1 == OMEGA => {}
                Ok(index) => match i64::from(next.tokens[index].1) + change {
                    count @ 0..=0x7fff_ffff => next.tokens[index].1 = count as u32,
                    _ => return Err(self.overflow(firing)),
                },
            }
        }
        next.tokens.retain(|&(_, count)| count > 0);
        Ok(Some(next))
    }

    pub(super) fn overflow(&self, firing: &Firing) -> crate::Error {
        let name = &firing.owner.name;
        firing.owner.error(format_args!("`{name}` puts more than {MOST_TOKENS} tokens in a place, which is the limit"))
    }
}

impl Model for Net {
    type State = Marking;

    fn initial_states(&self) -> Vec<Marking> {
        vec![self.initial()]
    }

    fn steps(&self, marking: &Marking, steps: &mut Steps<Marking>) -> Result<()> {
        let start = steps.len();
        for place in marking.tokens.iter().map(|&(place, _)| place as usize).chain([self.places.len()]) {
            for &index in &self.triggered[place] {
                let firing = &self.firings[index as usize];
                if let Some(target) = self.fire(firing, marking)? {
                    steps.push(Step { label: firing.label.clone(), target, edge: Some(index as usize) });
                }
            }
        }
        steps[start..].sort_unstable_by_key(|step| step.edge);
        Ok(())
    }

    fn state_name(&self, marking: &Marking) -> String {
        let place = |&(place, count): &(u32, u32)| match count {
            1 => self.places[place as usize].clone(),
            _ => format!("{count}*{}", self.places[place as usize]),
        };
        let parts = marking.tokens.iter().map(place).chain(data::describe(&self.scope, &marking.values));
        format!("{{{}}}", crate::action::join(parts, ", "))
    }

    fn location(&self, marking: &Marking) -> Option<Location> {
        let steps = Steps::of(self, marking).ok()?;
        let output = steps.iter().find(|step| matches!(step.label, Label::Output(_)))?;
        Some(self.firings[output.edge?].owner.location.clone()).filter(|location| location.line.is_some())
    }
}

impl Drawn for Net {
    fn diagram(&self) -> Diagram {
        let mut nodes: Vec<_> = self.places().map(|name| Node { name: name.into(), ..Node::default() }).collect();
        self.tokens.iter().for_each(|&(place, _)| nodes[place as usize].initial = true);
        let places = |weights: &Weights| weights.iter().map(|&(place, _)| place as usize).collect();
        let edge = |firing: &Firing| Edge {
            name: firing.owner.name.clone(),
            from: places(&firing.takes),
            to: places(&firing.gives),
            requirements: firing.requirements.clone(),
            ..Edge::default()
        };
        let (name, reset, teardown) = (self.name.clone(), self.reset.clone(), self.teardown.clone());
        let (edges, variables) = (self.firings.iter().map(edge).collect(), self.scope.names().count());
        Diagram { name, nodes, edges, is_net: true, variables, reset, teardown }
    }

    /// The transition's own steps or, in a net where none has any, its name.
    fn script(&self, step: &Step<Marking>) -> Result<Vec<Json>> {
        match step.edge.and_then(|edge| self.firings.get(edge)) {
            Some(firing) if self.is_scripted => Template::fill_all(&firing.steps, &step.target.values),
            firing => Ok(firing.map(|firing| firing.owner.name.as_str().into()).into_iter().collect()),
        }
    }

    fn step_along(&self, marking: &Marking, edge: usize) -> Result<Option<Step<Marking>>> {
        let Some(firing) = self.firings.get(edge) else { return Ok(None) };
        Ok(self.fire(firing, marking)?.map(|target| Step { label: firing.label.clone(), target, edge: Some(edge) }))
    }

    fn essence(&self, marking: &Marking) -> Option<Marking> {
        Some(Marking { values: self.bystanders.blank(&marking.values)?, tokens: marking.tokens.clone() })
    }
}
