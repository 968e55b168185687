//! Decides which processes are the implementation and which the environment.

use std::collections::{BTreeMap, BTreeSet};

use super::specification::Port;
use crate::Result;
use crate::expr::Code;
use crate::expr::code::Space;
use crate::timed::model::Network;
use crate::timed::model::limits::Ranges;
use crate::timed::model::network::{Compiled, Move, Process};
use crate::timed::model::semantics::{Role, View};

/// Who uses a variable, clock or hidden channel, other than to pass it along with an event.
#[derive(Default)]
struct Users {
    all: BTreeSet<usize>,
    writers: BTreeSet<usize>,
}

/// A process, whether it is environment, and why.
type Claim = (usize, bool, String);

#[derive(Default)]
struct Survey {
    users: BTreeMap<(Space, usize), Users>,
    firm: Vec<Claim>,
    /// These count only for a process that nothing else places.
    weak: Vec<Claim>,
}

/// The implementation's view and the environment's. Each has one more clock, which tells the time since the start.
pub(super) fn split(network: &Network, ports: &mut [Port], scale: i64) -> Result<[View; 2]> {
    let model = &*network.0;
    let survey = Survey::of(model, ports);
    let sides = survey.place(model)?;
    for port in ports.iter_mut() {
        let set_ahead = |slot: &usize| {
            let users = survey.users.get(&(Space::State, *slot));
            users.is_some_and(|users| users.writers.iter().any(|writer| sides[*writer] == port.is_input))
        };
        port.set_ahead = port.slots.iter().map(set_ahead).collect();
    }
    let mut views = [false, true].map(|environment| {
        let (mut view, is_here) = (View::whole(network), |process: &usize| sides[*process] == environment);
        view.processes.retain(is_here);
        (view.scale, view.clock_count) = (scale, 0);
        for (clock, index) in view.clocks.iter_mut().enumerate() {
            let used = survey.users.get(&(Space::Clock, clock)).is_some_and(|users| users.all.iter().any(is_here));
            view.clock_count += usize::from(used);
            *index = if used { view.clock_count } else { 0 };
        }
        view.clock_count += 1;
        for port in ports.iter() {
            view.roles[port.channel] = if port.is_input == environment { Role::Sent } else { Role::Received };
        }
        view
    });
    if views[0].processes.is_empty() {
        return Err(model.error(1, "every process is environment: are the interface's inputs and outputs swapped?"));
    }
    if views[1].processes.is_empty() {
        watch_inputs(&mut views[0], ports);
    }
    ports.iter().filter(|port| port.is_input).try_for_each(|port| check_urgent(port, &views[0]))?;
    Ok(views)
}

/// With no environment, nothing in the model shows that an input's data changes, and clocks may be compared with it.
fn watch_inputs(view: &mut View, ports: &[Port]) {
    let network = view.network.clone();
    let inputs: Vec<_> = ports.iter().filter(|port| port.is_input).flat_map(|port| port.slots.clone()).collect();
    let ranges = Ranges::new(&network.0, &inputs);
    for condition in network.0.processes.iter().flat_map(|process| process.conditions(&network.0.moves)) {
        if condition.constraints().any(|bound| bound.limit.reads().any(|slot| inputs.contains(&slot))) {
            ranges.raise(&mut view.watched, condition, true);
        }
    }
}

/// The tester cannot see when the device becomes ready, so an urgent input must always find it so.
fn check_urgent(port: &Port, receivers: &View) -> Result<()> {
    let model = receivers.model();
    let channel = &model.scope.channels[port.channel];
    let hears = |step: &Move| {
        let sync = step.sync.as_ref().filter(|sync| !sync.sends && sync.channels().eq([port.channel]));
        sync.is_some() && step.guard.constant() == Some(true)
    };
    let always_hears = |process: &Process| {
        process.locations.iter().all(|location| location.outgoing.iter().any(|step| hears(&model.moves[*step])))
    };
    match receivers.members().next() {
        Some(first) if channel.urgent && !channel.broadcast && !receivers.members().any(always_hears) => {
            let name = &port.name;
            let message = format!(
                "the urgent channel `{name}` is not supported as an input unless a process receives it in every location"
            );
            Err(model.error(first.line, message))
        }
        _ => Ok(()),
    }
}

impl Survey {
    fn of(model: &Compiled, ports: &[Port]) -> Self {
        let mut survey = Self::default();
        for (index, process) in model.processes.iter().enumerate() {
            let invariants = process.locations.iter().flat_map(|location| location.invariant.codes());
            invariants.for_each(|code| survey.note_code(index, code, &[]));
            model.moves[process.moves.clone()].iter().for_each(|step| survey.note_move(model, ports, index, step));
        }
        for port in ports {
            for users in port.slots.iter().filter_map(|slot| survey.users.get(&(Space::State, *slot))) {
                let claim = |&user| {
                    (user, users.writers.contains(&user) == port.is_input, format!("uses the data of `{}`", port.name))
                };
                survey.weak.extend(users.all.iter().map(claim));
            }
        }
        survey
    }

    fn note_move(&mut self, model: &Compiled, ports: &[Port], process: usize, step: &Move) {
        let mut carried = Vec::new();
        for (channel, sends) in step.sync.iter().flat_map(|sync| sync.channels().map(|channel| (channel, sync.sends))) {
            let Some(port) = ports.iter().find(|port| port.channel == channel) else {
                self.note(process, (Space::Channel, channel), true);
                continue;
            };
            carried.extend(&port.slots);
            let (verb, kind) =
                (if sends { "sends" } else { "receives" }, if port.is_input { "input" } else { "output" });
            // Anyone may listen in on a broadcast.
            let claims =
                if !sends && model.scope.channels[channel].broadcast { &mut self.weak } else { &mut self.firm };
            claims.push((process, sends == port.is_input, format!("{verb} the {kind} `{}`", port.name)));
        }
        step.codes().for_each(|code| self.note_code(process, code, &carried));
    }

    fn note_code(&mut self, process: usize, code: &Code<i32>, carried: &[usize]) {
        for (used, writes) in [(&code.footprint.read, false), (&code.footprint.written, true)] {
            let counts = |(space, slot): &&(Space, usize)| match space {
                Space::State => !carried.contains(slot),
                Space::Clock => true,
                Space::Channel => false,
            };
            used.iter().filter(counts).for_each(|thing| self.note(process, *thing, writes));
        }
    }

    fn note(&mut self, process: usize, thing: (Space, usize), writes: bool) {
        let users = self.users.entry(thing).or_default();
        users.all.insert(process);
        users.writers.extend(writes.then_some(process));
    }

    /// Whether each process is environment.
    fn place(&self, model: &Compiled) -> Result<Vec<bool>> {
        let mut placed = vec![None; model.processes.len()];
        self.spread(model, self.firm.clone(), &mut placed)?;
        for claim in &self.weak {
            if placed[claim.0].is_none() {
                self.spread(model, vec![claim.clone()], &mut placed)?;
            }
        }
        Ok(placed.iter().map(|side| matches!(side, Some((true, _)))).collect())
    }

    /// Settles claims, and passes each on to the processes that share something hidden with its subject.
    fn spread(&self, model: &Compiled, claims: Vec<Claim>, placed: &mut [Option<(bool, String)>]) -> Result<()> {
        let mut claims = std::collections::VecDeque::from(claims);
        let mut links: Vec<_> =
            self.users.iter().filter(|(_, users)| users.all.len() > 1 && !users.writers.is_empty()).collect();
        while let Some((process, environment, reason)) = claims.pop_front() {
            let Process { name, line, .. } = &model.processes[process];
            match &placed[process] {
                Some((side, _)) if *side == environment => continue,
                Some((_, other)) => {
                    let (outside, inside) = if environment { (&reason, other) } else { (other, &reason) };
                    let message = format!(
                        "`{name}` is on both sides: it is environment as it {outside}, and implementation as it {inside}. Only the interface's channels and variables may cross"
                    );
                    return Err(model.error(*line, message));
                }
                None => placed[process] = Some((environment, reason)),
            }
            for (&(space, slot), users) in links.extract_if(.., |(_, users)| users.all.contains(&process)) {
                let thing = match space {
                    Space::State => &model.scope.variables[slot].name,
                    Space::Clock => &model.scope.clocks[slot],
                    Space::Channel => &model.scope.channels[slot].name,
                };
                claims.extend(
                    users.all.iter().map(|user| (*user, environment, format!("shares `{thing}` with `{name}`"))),
                );
            }
        }
        Ok(())
    }
}
