//! A net as it is written down, and the checks that make a [`Net`] of it.

use std::collections::BTreeMap;

use fieldtest_core::text::{number, suggest};
use serde_json::Value as Json;

use super::net::{Firing, MOST_TOKENS, Net, Weights, weight};
use crate::data::{Bystanders, Logic, Owner, Template};
use crate::expr::{Scope, Value};
use crate::space::IndexSet;
use crate::{Action, Error, Label, Location, Result};

/// A transition for a [`NetBuilder`]. Arcs of one kind to the same place add up.
#[derive(Debug, Clone)]
#[must_use]
pub struct Transition {
    owner: Owner,
    label: Label,
    takes: Vec<(String, u32)>,
    gives: Vec<(String, u32)>,
    inhibitors: Vec<(String, u32)>,
    guards: Vec<String>,
    updates: Vec<String>,
    requirements: Vec<String>,
    steps: Vec<Json>,
}

impl Transition {
    /// A transition with no arcs. Its label is its name, unmarked.
    pub fn new(name: impl Into<String>) -> Self {
        let name = name.into();
        Self {
            label: Label::Unmarked(Action::new(&name)),
            owner: Owner { name, location: Location::default() },
            takes: Vec::new(),
            gives: Vec::new(),
            inhibitors: Vec::new(),
            guards: Vec::new(),
            updates: Vec::new(),
            requirements: Vec::new(),
            steps: Vec::new(),
        }
    }

    /// Makes it an input, an output or an internal step: `?open`, `!opened` or `tau`.
    pub fn label(self, label: impl Into<Label>) -> Self {
        Self { label: label.into(), ..self }
    }

    /// Needs this many tokens in a place, and removes them.
    pub fn takes(mut self, place: impl Into<String>, tokens: u32) -> Self {
        self.takes.push((place.into(), tokens));
        self
    }

    /// Adds this many tokens to a place.
    pub fn gives(mut self, place: impl Into<String>, tokens: u32) -> Self {
        self.gives.push((place.into(), tokens));
        self
    }

    /// Needs this many tokens in a place, and leaves them there.
    pub fn reads(self, place: impl Into<String>, tokens: u32) -> Self {
        let place = place.into();
        self.takes(&place, tokens).gives(place, tokens)
    }

    /// Cannot fire while a place holds this many tokens or more.
    pub fn inhibited_by(mut self, place: impl Into<String>, tokens: u32) -> Self {
        self.inhibitors.push((place.into(), tokens));
        self
    }

    /// Adds a condition on the variables, in the [expression language](crate::expr).
    pub fn guard(mut self, expression: impl Into<String>) -> Self {
        self.guards.push(expression.into());
        self
    }

    /// Adds statements that run when it fires.
    pub fn update(mut self, statements: impl Into<String>) -> Self {
        self.updates.push(statements.into());
        self
    }

    /// Adds a requirement that firing it tests.
    pub fn requirement(mut self, id: impl Into<String>) -> Self {
        self.requirements.push(id.into());
        self
    }

    /// Adds a step that a suite makes for it. Each `{{expression}}` in it is filled in after the updates.
    pub fn step(mut self, step: Json) -> Self {
        self.steps.push(step);
        self
    }

    pub(crate) fn at(mut self, location: Location) -> Self {
        self.owner.location = location;
        self
    }

    fn compile(self, places: &IndexSet<String>, scope: &mut Scope) -> Result<Firing> {
        let owner = &self.owner;
        let weights = |arcs: &[(String, u32)], join: fn(u32, u32) -> u32| -> Result<Weights> {
            let mut weights = BTreeMap::new();
            for (place, tokens) in arcs {
                let index = places.get_index_of(place).ok_or_else(|| {
                    let hint = suggest(place, places);
                    owner.error(format_args!("`{}` has an arc to `{place}`, which is no place{hint}", owner.name))
                })?;
                let weight =
                    *weights.entry(index as u32).and_modify(|sum| *sum = join(*sum, *tokens)).or_insert(*tokens);
                if *tokens == 0 || weight > MOST_TOKENS {
                    let (name, most) = (&owner.name, number(MOST_TOKENS.into()));
                    return Err(owner.error(format_args!(
                        "the arc between `{name}` and `{place}` needs a weight from 1 to {most}"
                    )));
                }
            }
            Ok(weights.into_iter().collect())
        };
        Ok(Firing {
            takes: weights(&self.takes, u32::saturating_add)?,
            gives: weights(&self.gives, u32::saturating_add)?,
            inhibitors: weights(&self.inhibitors, u32::min)?,
            guards: self.guards.iter().map(|text| Logic::guard(scope, text, owner)).collect::<Result<_>>()?,
            updates: self.updates.iter().map(|text| Logic::update(scope, text, owner)).collect::<Result<_>>()?,
            steps: Template::all(scope, &self.steps, owner)?,
            requirements: self.requirements,
            label: self.label,
            owner: self.owner,
        })
    }
}

/// The parts of a [`Net`], in any order.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct NetBuilder {
    name: String,
    places: Vec<(String, u32)>,
    capacities: Vec<(String, u32)>,
    variables: Vec<(String, Value)>,
    transitions: Vec<Transition>,
    reset: Vec<Json>,
    teardown: Vec<Json>,
    /// Where the variables, the reset and the teardown are written.
    pub(crate) location: Location,
}

impl Net {
    /// Starts a net with this name.
    pub fn builder(name: impl Into<String>) -> NetBuilder {
        NetBuilder { name: name.into(), ..NetBuilder::default() }
    }
}

impl NetBuilder {
    /// Adds a place, with the tokens that it holds at first.
    pub fn place(mut self, name: impl Into<String>, tokens: u32) -> Self {
        self.places.push((name.into(), tokens));
        self
    }

    /// Bounds a place: a transition cannot fire if that would leave more than `most` tokens in it.
    pub fn capacity(mut self, place: impl Into<String>, most: u32) -> Self {
        self.capacities.push((place.into(), most));
        self
    }

    /// Adds a variable, with its first value: a number, a boolean or text.
    pub fn variable(mut self, name: impl Into<String>, initial: impl Into<Value>) -> Self {
        self.variables.push((name.into(), initial.into()));
        self
    }

    /// Adds a transition.
    pub fn transition(mut self, transition: Transition) -> Self {
        self.transitions.push(transition);
        self
    }

    /// Adds a step that brings a device to the initial marking. It runs before each case.
    pub fn reset(mut self, step: Json) -> Self {
        self.reset.push(step);
        self
    }

    /// Adds a step that leaves a device safe. It runs after each case.
    pub fn teardown(mut self, step: Json) -> Self {
        self.teardown.push(step);
        self
    }

    /// Checks every name and compiles every expression.
    pub fn build(self) -> Result<Net> {
        let owner = Owner { name: self.name, location: self.location };
        let (mut places, mut tokens) = (IndexSet::default(), Vec::new());
        for (name, count) in self.places {
            if count > MOST_TOKENS {
                return Err(Error::Limit { what: "tokens in a place", limit: MOST_TOKENS as usize });
            }
            tokens.extend((count > 0).then_some((places.len() as u32, count)));
            if let Some(name) = places.replace(name) {
                return Err(owner.error(format_args!("there are two places called `{name}`")));
            }
        }
        let mut names = IndexSet::default();
        if let Some(Transition { owner, .. }) = self.transitions.iter().find(|each| !names.insert(&each.owner.name)) {
            return Err(owner.error(format_args!("there are two transitions called `{}`", owner.name)));
        }
        let mut scope = Scope::new();
        for (name, initial) in self.variables {
            if initial == Value::Undefined {
                return Err(owner.error(format_args!("`{name}` must start as a finite number, a boolean or text")));
            }
            scope.declare(&name, initial).map_err(|cause| owner.error(cause))?;
        }
        let firings = self.transitions.into_iter().map(|transition| transition.compile(&places, &mut scope));
        let mut firings = firings.collect::<Result<Vec<_>>>()?;
        let arc_count = firings.iter().map(|each| each.takes.len() + each.gives.len() + each.inhibitors.len()).sum();
        let mut capacities = vec![None; places.len()];
        for (name, most) in self.capacities {
            let place = places.get_index_of(&name).ok_or_else(|| {
                owner.error(format_args!("`{name}` has a capacity, but is no place{}", suggest(&name, &places)))
            })?;
            if weight(&tokens, place as u32) > most {
                return Err(owner.error(format_args!("`{name}` starts with more tokens than its capacity of {most}")));
            }
            capacities[place] = Some(most);
        }
        firings.iter_mut().for_each(|firing| firing.keep_within(&capacities));
        let mut filled = |steps| Template::fill_all(&Template::all(&mut scope, steps, &owner)?, &scope.initial());
        let (reset, teardown) = (filled(&self.reset)?, filled(&self.teardown)?);
        let (guards, updates) =
            (firings.iter().flat_map(|each| &each.guards), firings.iter().flat_map(|each| &each.updates));
        Ok(Net {
            bystanders: Bystanders::find(&scope, guards, updates),
            is_scripted: firings.iter().any(|firing| !firing.steps.is_empty()),
            triggered: Net::triggers(places.len(), &firings),
            name: owner.name,
            arc_count,
            places,
            tokens,
            firings,
            scope,
            reset,
            teardown,
        })
    }
}
