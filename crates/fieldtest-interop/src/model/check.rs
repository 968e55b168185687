//! What can be known to be wrong with a state machine before it runs.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fieldtest_core::text::suggest;

use super::draft::Problems;
use super::load::unknown;
use super::{Action, COUNTER, Edge, Machine};
use crate::Loader;
use crate::rule::template::Template;

pub(super) fn machine(machine: &Machine, loader: &Loader, problems: &mut Problems<'_>) {
    let graph = Graph::new(machine);
    graph.check_reach(problems);
    (0..machine.states.len()).for_each(|state| graph.check_state(state, problems));
    graph.check_endless_sending(problems);
    graph.check_variables(loader, problems);
    let starts_by_itself = machine.states[0].out.iter().any(|&edge| machine.edges[edge].patterns().is_empty());
    if !machine.key.is_empty() && starts_by_itself {
        problems.add("key", "with a `key`, a conversation must start with a message that is observed");
    }
    if machine.key.is_empty() && machine.definition.conversations.is_some() {
        problems.add("conversations", "`conversations` needs a `key` to tell them apart");
    }
}

struct Graph<'a> {
    machine: &'a Machine,
    /// The transitions that enter each state.
    into: Vec<Vec<usize>>,
}

impl<'a> Graph<'a> {
    fn new(machine: &'a Machine) -> Self {
        let mut into = vec![Vec::new(); machine.states.len()];
        machine.edges.iter().enumerate().for_each(|(index, edge)| into[edge.to].push(index));
        Self { machine, into }
    }

    fn reached(&self, from: impl IntoIterator<Item = usize>, forwards: bool) -> Vec<bool> {
        let (mut seen, mut open) = (vec![false; self.into.len()], Vec::from_iter(from));
        while let Some(state) = open.pop() {
            if !std::mem::replace(&mut seen[state], true) {
                let edges = if forwards { &self.machine.states[state].out } else { &self.into[state] };
                open.extend(
                    edges.iter().map(|&edge| &self.machine.edges[edge]).map(|e| if forwards { e.to } else { e.from }),
                );
            }
        }
        seen
    }

    fn place(&self, state: usize) -> String {
        match (self.machine.states[state].out.first(), self.into[state].first()) {
            (Some(edge), _) => format!("transitions/{edge}/from"),
            (None, Some(edge)) => format!("transitions/{edge}/to"),
            (None, None) => "start".to_owned(),
        }
    }

    fn check_reach(&self, problems: &mut Problems<'_>) {
        let states = &self.machine.states;
        let reachable = self.reached([0], true);
        let is_stop = |state: usize| states[state].end.is_some() || states[state].out.is_empty();
        let can_stop = self.reached((0..states.len()).filter(|&state| is_stop(state)), false);
        for (index, state) in states.iter().enumerate() {
            if problems.is_full() {
                return;
            }
            let others =
                || suggest(&state.name, states.iter().map(|other| &other.name).filter(|name| **name != state.name));
            let fault = match (state.end, state.out.is_empty()) {
                (Some(_), false) => "is an end, so no transition may leave it".to_owned(),
                (Some(_), true) if index == 0 => "is both the start and an end, so nothing is tested".to_owned(),
                (None, true) => {
                    format!("is a dead end: nothing leaves it, and it is not under `pass` or `fail`{}", others())
                }
                _ if !reachable[index] && states[0].out.is_empty() => continue,
                _ if !reachable[index] => format!("cannot be reached from `{}`", states[0].name),
                _ if !can_stop[index] => "leads to no passing or failing state".to_owned(),
                _ => continue,
            };
            problems.add(&self.place(index), format!("the state `{}` {fault}", state.name));
        }
    }

    fn out(&self, state: usize) -> impl Iterator<Item = &'a Edge> + Clone {
        self.machine.states[state].out.iter().map(|&edge| &self.machine.edges[edge])
    }

    /// Where a state leads in the end with no message and no wait, if it does.
    fn leads_at_once(&self, state: usize) -> Option<usize> {
        let sends = self.out(state).find(|edge| matches!(edge.action, Action::Send(_)))?;
        Some(self.out(state).find(|edge| matches!(edge.action, Action::Exit)).unwrap_or(sends).to)
    }

    fn check_state(&self, state: usize, problems: &mut Problems<'_>) {
        let count = |is: fn(&Edge) -> bool| self.out(state).filter(|edge| is(edge)).count();
        let (loops, exits) = (count(|edge| edge.times.is_some()), count(|edge| matches!(edge.action, Action::Exit)));
        let sends = count(|edge| matches!(edge.action, Action::Send(_)));
        let fault = match () {
            () if loops != exits || loops > 1 => {
                "must have one transition with `times` and one with `exit`, or neither"
            }
            () if sends > 0 && self.out(state).count() > 1 + exits => "sends, so it can have no other transition",
            () if sends > 0 && loops > 0 && !self.out(state).any(|e| e.times.is_some() && e.patterns().is_empty()) => {
                "sends, so `times` belongs on that transition"
            }
            () if count(|edge| matches!(edge.action, Action::After(_))) > 1 => "has more than one `after`",
            () => return,
        };
        problems.add(&self.place(state), format!("the state `{}` {fault}", self.machine.states[state].name));
    }

    fn check_endless_sending(&self, problems: &mut Problems<'_>) {
        // For each state, the one from which it was first come to.
        let mut walks = vec![None; self.into.len()];
        for start in 0..walks.len() {
            let mut onwards = std::iter::successors(Some(start), |&state| self.leads_at_once(state));
            let met = onwards.find(|&state| walks[state].is_some() || walks[state].replace(start).is_some());
            if let Some(state) = met.filter(|&state| walks[state] == Some(start)) {
                let name = &self.machine.states[state].name;
                problems.add(&self.place(state), format!("the state `{name}` would send for ever; give it `times`"));
            }
        }
    }

    /// Whether one of these states leads to `state`. The search is backwards, since a capture is mostly just before.
    fn comes_after(&self, state: usize, earlier: &BTreeSet<usize>) -> bool {
        let (mut seen, mut open) = (BTreeSet::from([state]), VecDeque::from([state]));
        while let Some(state) = open.pop_front() {
            if earlier.contains(&state) {
                return true;
            }
            open.extend(self.into[state].iter().map(|&edge| self.machine.edges[edge].from).filter(|&s| seen.insert(s)));
        }
        false
    }

    fn check_variables(&self, loader: &Loader, problems: &mut Problems<'_>) {
        let Machine { edges, given, definition, .. } = self.machine;
        let set_by = |edge: &'a Edge| {
            let captures = edge.patterns().iter().flat_map(|pattern| &pattern.captures).map(|name| &**name);
            captures.chain(edge.times.map(|_| COUNTER))
        };
        let mut set_in = BTreeMap::<_, BTreeSet<_>>::new();
        edges.iter().for_each(|edge| set_by(edge).for_each(|name| _ = set_in.entry(name).or_default().insert(edge.to)));
        let known: BTreeSet<&str> = set_in.keys().copied().chain(given.keys().map(String::as_str)).collect();
        let uses = self.uses();
        let used: BTreeSet<&str> = uses.iter().map(|(name, ..)| *name).collect();
        for (name, path, edge) in uses.iter().filter(|(name, ..)| !given.contains_key(*name)) {
            match (set_in.get_mut(name), edge) {
                _ if problems.is_full() => return,
                (None, _) => {
                    let advice = "capture it, give it under [variables], or set it from outside";
                    problems.add(path, format!("{}; {advice}", unknown("variable", name, &known)));
                }
                (_, None) => {}
                (_, Some(edge)) if *name == COUNTER && edge.times.is_some() => {}
                (Some(states), Some(edge)) if self.comes_after(edge.from, states) => _ = states.insert(edge.from),
                _ => problems.add(path, format!("`{name}` is used before any transition has captured it")),
            }
        }
        let components = serde_json::to_string(&definition.components).map(|text| Template::new(&text)).ok();
        let wanted: BTreeSet<&str> = (used.into_iter().chain(components.iter().flat_map(Template::variables)))
            .chain(definition.variables.keys().map(String::as_str))
            .collect();
        for name in loader.variables.keys().filter(|name| !wanted.contains(name.as_str())) {
            problems.add("", unknown("variable of the model", name, &wanted));
        }
        for name in definition.secrets.iter().filter(|name| !known.contains(name.as_str())) {
            problems.add("secrets", unknown("variable", name, &known));
        }
    }

    /// Each use of a variable: its name, its place, and its transition if it has one.
    fn uses(&self) -> Vec<(&'a str, String, Option<&'a Edge>)> {
        let mut uses = Vec::new();
        for (index, edge) in self.machine.edges.iter().enumerate() {
            let (key, names): (_, Vec<_>) = match &edge.action {
                Action::Send(sending) => ("send", sending.variables().collect()),
                _ => (
                    "when",
                    edge.patterns().iter().flat_map(|p| &p.rules).flat_map(|(rule, _)| rule.variables()).collect(),
                ),
            };
            uses.extend(names.into_iter().map(|name| (name, format!("transitions/{index}/{key}"), Some(edge))));
        }
        for (index, pattern) in self.machine.never.iter().enumerate() {
            let names = pattern.rules.iter().flat_map(|(rule, _)| rule.variables());
            uses.extend(names.map(|name| (name, format!("never/{index}/when"), None)));
        }
        uses.extend(self.machine.key.iter().flat_map(|key| key.variables()).map(|name| (name, "key".to_owned(), None)));
        uses
    }
}
