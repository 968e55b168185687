//! UPPAAL's semantics on zones, for a whole network or for one side of it.

use std::ops::Range;

use smallvec::SmallVec;

use super::formula::{Constraint, Formula};
use super::limits::Limit;
use super::network::{Compiled, Move, Network, Process, Urgency};
use crate::timed::zone::{Bound, Zone};
use crate::{Error, Result, expr};

/// How many steps one state may have. Only a broadcast to many undecided listeners comes near.
const MOST_STEPS: usize = 1_000_000;

/// The variables and locations, and a zone of clock values.
#[derive(Debug, Clone)]
pub(crate) struct State {
    pub values: Box<[i32]>,
    pub zone: Zone,
}

/// What a channel is to the processes in view.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Hidden,
    Sent,
    Received,
}

/// Which steps are asked for.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Wanted<'a> {
    Hidden,
    /// Those that send to the other side, on this channel or on any.
    Sent(Option<usize>),
    /// Those that receive on this channel, from a sender that makes these assignments.
    Received(usize, &'a [(usize, i32)]),
}

/// A step that can be taken.
#[derive(Debug)]
pub(crate) struct Step {
    pub channel: Option<usize>,
    /// The drawn edges that take part, the sender's first.
    pub edges: SmallVec<[usize; 2]>,
    /// The variables and locations after the step.
    pub values: Box<[i32]>,
    /// The clock values from which it can be taken.
    pub from: Zone,
    resets: SmallVec<[(usize, i64); 2]>,
}

impl Step {
    /// Whether it leaves a state with these values as it was.
    pub(crate) fn changes_nothing(&self, values: &[i32]) -> bool {
        self.resets.is_empty() && *self.values == *values
    }

    pub(crate) fn into_target(self) -> State {
        let mut zone = self.from;
        self.resets.iter().for_each(|(clock, value)| zone.reset(*clock, *value));
        State { values: self.values, zone }
    }
}

/// A bound on `x - y`.
pub(crate) type Atom = (usize, usize, Bound);

/// A move whose guard holds as far as data goes.
#[derive(Debug, Clone)]
struct Enabled {
    index: usize,
    process: usize,
    /// The channel, and whether it sends.
    sync: Option<(usize, bool)>,
    atoms: Range<usize>,
}

/// Buffers that are kept from one call to the next.
#[derive(Debug, Clone, Default)]
pub(crate) struct Scratch {
    enabled: Vec<Enabled>,
    atoms: Vec<Atom>,
    resets: Vec<(usize, i32)>,
}

/// Some or all of a network's processes.
#[derive(Debug, Clone)]
pub(crate) struct View {
    pub network: Network,
    pub processes: Vec<usize>,
    pub roles: Vec<Role>,
    /// Where each of the model's clocks is in a zone.
    pub clocks: Vec<usize>,
    pub clock_count: usize,
    /// How many of a zone's units make one of the model's.
    pub scale: i64,
    /// Constants that matter in every location, beyond those that the model alone shows.
    pub watched: Vec<Limit>,
}

impl View {
    pub(crate) fn whole(network: &Network) -> Self {
        let (model, clock_count) = (&network.0, network.clocks().len());
        Self {
            network: network.clone(),
            processes: (0..model.processes.len()).collect(),
            roles: vec![Role::Hidden; model.scope.channels.len()],
            clocks: (1..=clock_count).collect(),
            clock_count,
            scale: 1,
            watched: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn model(&self) -> &Compiled {
        &self.network.0
    }

    #[inline]
    pub(crate) fn members(&self) -> impl Iterator<Item = &Process> + Clone {
        self.processes.iter().map(|index| &self.model().processes[*index])
    }

    pub(crate) fn initial(&self) -> Result<State> {
        let mut state = State { values: self.model().scope.initial().into(), zone: Zone::zero(self.clock_count) };
        if !self.invariants(&state.values, |(x, y, bound)| state.zone.constrain(x, y, bound))? {
            return Err(Error::Model("an invariant is false at the start".into()));
        }
        Ok(state)
    }

    pub(crate) fn atom(&self, constraint: &Constraint, values: &[i32]) -> expr::Result<Atom> {
        let clock = self.clocks[constraint.clock.value(values)? as usize];
        let limit = i64::from(constraint.limit.value(values)?).saturating_mul(self.scale);
        let bound = if constraint.strict { Bound::below } else { Bound::at_most };
        Ok(if constraint.upper { (clock, 0, bound(limit)) } else { (0, clock, bound(limit.saturating_neg())) })
    }

    /// Whether a guard or an invariant holds, with `on_clock` deciding its bounds on clocks.
    pub(crate) fn holds(
        &self,
        formula: &Formula,
        values: &[i32],
        on_clock: &mut impl FnMut(Atom) -> bool,
    ) -> expr::Result<bool> {
        match formula {
            Formula::Data(code, wanted) => Ok(code.holds(values)? == *wanted),
            Formula::Clock(constraint) => Ok(on_clock(self.atom(constraint, values)?)),
            Formula::Deadlock(_) => Ok(false),
            Formula::All(parts) | Formula::Any(parts) => {
                let all = matches!(formula, Formula::All(_));
                for part in parts {
                    if self.holds(part, values, on_clock)? != all {
                        return Ok(!all);
                    }
                }
                Ok(all)
            }
        }
    }

    fn invariants(&self, values: &[i32], mut on_clock: impl FnMut(Atom) -> bool) -> Result<bool> {
        for location in self.members().map(|process| process.location(values)) {
            let holds = self.holds(&location.invariant, values, &mut on_clock);
            let failed = |error: expr::Error| {
                self.model().error(error.line(), format_args!("{error}, in the invariant of `{}`", location.name))
            };
            if !holds.map_err(failed)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Lets as much time pass as the invariants allow. Returns false if the state is urgent.
    pub(crate) fn delay(&self, state: &mut State, scratch: &mut Scratch) -> Result<bool> {
        if self.is_urgent(state, scratch)? {
            return Ok(false);
        }
        state.zone.delay();
        self.invariants(&state.values, |(x, y, bound)| state.zone.constrain(x, y, bound))
    }

    pub(crate) fn is_urgent(&self, state: &State, scratch: &mut Scratch) -> Result<bool> {
        if self.members().any(|process| process.location(&state.values).urgency != Urgency::Normal) {
            return Ok(true);
        }
        self.find_enabled(state, scratch, |step| step.sync.as_ref().is_some_and(|sync| sync.urgent))?;
        Ok(scratch.enabled.iter().any(|sender| {
            let Some((channel, true)) = sender.sync else { return false };
            let needs_nobody = self.model().scope.channels[channel].broadcast || self.roles[channel] == Role::Sent;
            needs_nobody || scratch.enabled.iter().any(|other| other.hears(channel, Some(sender)))
        }))
    }

    fn find_enabled(&self, state: &State, scratch: &mut Scratch, relevant: impl Fn(&Move) -> bool) -> Result<()> {
        let (model, Scratch { enabled, atoms, .. }) = (self.model(), scratch);
        enabled.clear();
        atoms.clear();
        for &process in &self.processes {
            for &index in &model.processes[process].location(&state.values).outgoing {
                let (step, first) = (&model.moves[index], atoms.len());
                let failed = |error| model.error_on(step.edge, error);
                let mut note = |atom @ (x, y, bound)| {
                    atoms.push(atom);
                    state.zone.allows(x, y, bound)
                };
                if relevant(step) && self.holds(&step.guard, &state.values, &mut note).map_err(failed)? {
                    let sync =
                        step.sync.as_ref().map(|sync| Ok((sync.channel.value(&state.values)? as usize, sync.sends)));
                    let sync = sync.transpose().map_err(failed)?;
                    enabled.push(Enabled { index, process, sync, atoms: first..atoms.len() });
                }
            }
        }
        Ok(())
    }

    /// Replaces `steps` with the wanted steps from `state`.
    pub(crate) fn steps(
        &self,
        state: &State,
        wanted: Wanted,
        scratch: &mut Scratch,
        steps: &mut Vec<Step>,
    ) -> Result<()> {
        let is_wanted = |channel: usize| match wanted {
            Wanted::Hidden => self.roles[channel] == Role::Hidden,
            Wanted::Sent(None) => self.roles[channel] == Role::Sent,
            Wanted::Sent(Some(only)) | Wanted::Received(only, _) => channel == only,
        };
        self.find_enabled(state, scratch, |step| match &step.sync {
            Some(sync) => sync.channel.constant().is_none_or(|channel| is_wanted(*channel as usize)),
            None => matches!(wanted, Wanted::Hidden),
        })?;
        steps.clear();
        let Scratch { enabled, atoms, resets } = scratch;
        let committed = self.members().any(|process| process.location(&state.values).urgency == Urgency::Committed);
        let mut search = Search { view: self, state, enabled, atoms, resets, steps, committed, assignments: &[] };
        if let Wanted::Received(channel, assignments) = wanted {
            search.assignments = assignments;
            return search.deliver(channel, None);
        }
        for first in enabled.iter() {
            match first.sync {
                None => search.take(None, &[first], &state.zone)?,
                Some((channel, true)) if is_wanted(channel) => search.deliver(channel, Some(first))?,
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// Fills `limits` with what [`Zone::extrapolate`] needs in these locations.
    pub(crate) fn limits(&self, values: &[i32], limits: &mut Vec<(i64, i64)>) {
        limits.clear();
        limits.resize(self.clock_count + 1, (-1, -1));
        for limit in self.members().flat_map(|process| &process.location(values).limits).chain(&self.watched) {
            let (lower, upper) = &mut limits[self.clocks[limit.clock]];
            (*lower, *upper) = (limit.lower.max(*lower), limit.upper.max(*upper));
        }
    }
}

impl Enabled {
    fn hears(&self, channel: usize, sender: Option<&Self>) -> bool {
        self.sync == Some((channel, false)) && sender.is_none_or(|sender| sender.process != self.process)
    }
}

/// Combines the enabled moves of one state into steps.
struct Search<'a> {
    view: &'a View,
    state: &'a State,
    enabled: &'a [Enabled],
    atoms: &'a [Atom],
    resets: &'a mut Vec<(usize, i32)>,
    steps: &'a mut Vec<Step>,
    /// Whether a step must leave a committed location.
    committed: bool,
    assignments: &'a [(usize, i32)],
}

impl<'a> Search<'a> {
    /// Finds receivers for a sender, which is `None` if it is on the other side.
    fn deliver(&mut self, channel: usize, sender: Option<&'a Enabled>) -> Result<()> {
        let zone = &self.state.zone;
        let mut receivers = self.enabled.iter().filter(|other| other.hears(channel, sender));
        if self.view.model().scope.channels[channel].broadcast {
            self.broadcast(channel, sender, &receivers.collect::<Vec<_>>())
        } else if self.view.roles[channel] == Role::Sent || self.view.processes.is_empty() {
            self.take(Some(channel), sender.as_slice(), zone)
        } else {
            receivers.try_for_each(|receiver| match sender {
                Some(sender) => self.take(Some(channel), &[sender, receiver], zone),
                None => self.take(Some(channel), &[receiver], zone),
            })
        }
    }

    /// Each process that can hear must. It stays put in the part of the zone where none of its guards holds.
    fn broadcast(&mut self, channel: usize, sender: Option<&'a Enabled>, receivers: &[&'a Enabled]) -> Result<()> {
        let mut cases = vec![(Vec::from_iter(sender), self.state.zone.clone())];
        for choices in receivers.chunk_by(|a, b| a.process == b.process) {
            for (party, zone) in std::mem::take(&mut cases) {
                let first = cases.len();
                for &choice in choices {
                    cases.extend(self.guarded(&[choice], &zone).map(|heard| ([&party[..], &[choice]].concat(), heard)));
                }
                let unheard = zone.minus_all(cases[first..].iter().map(|case| &case.1));
                cases.extend(unheard.into_iter().map(|zone| (party.clone(), zone)));
                if cases.len() > MOST_STEPS {
                    return Err(Error::Limit { what: "ways to receive one broadcast", limit: MOST_STEPS });
                }
            }
        }
        cases.iter().try_for_each(|(party, zone)| self.take(Some(channel), party, zone))
    }

    fn guarded(&self, party: &[&Enabled], zone: &Zone) -> Option<Zone> {
        let mut zone = zone.clone();
        let mut atoms = party.iter().flat_map(|member| &self.atoms[member.atoms.clone()]);
        atoms.all(|&(x, y, bound)| zone.constrain(x, y, bound)).then_some(zone)
    }

    fn take(&mut self, channel: Option<usize>, party: &[&Enabled], zone: &Zone) -> Result<()> {
        let (view, model) = (self.view, self.view.model());
        let urgency = |member: &&Enabled| model.processes[member.process].location(&self.state.values).urgency;
        if self.committed && !party.iter().any(|member| urgency(member) == Urgency::Committed) {
            return Ok(());
        }
        let Some(mut from) = self.guarded(party, zone) else { return Ok(()) };
        let (mut values, mut edges) = (self.state.values.clone(), SmallVec::new());
        self.assignments.iter().for_each(|(slot, value)| values[*slot] = *value);
        self.resets.clear();
        for member in party {
            let Move { edge, update, .. } = &model.moves[member.index];
            if let Some(update) = update {
                update.run_timed(&mut values, self.resets).map_err(|error| model.error_on(*edge, error))?;
            }
            values[model.processes[member.process].slot] = model.edges[*edge].target as i32;
            edges.push(*edge);
        }
        let resets =
            self.resets.iter().map(|(clock, to)| (view.clocks[*clock], i64::from(*to).saturating_mul(view.scale)));
        let resets: SmallVec<[_; 2]> = resets.collect();
        // Invariants bound clocks from above only, so those of the target can be judged before the resets.
        let allowed = view.invariants(&values, |(x, y, bound)| match resets.iter().rfind(|reset| reset.0 == x) {
            Some((_, value)) => Bound::at_most(*value) <= bound,
            None => from.constrain(x, y, bound),
        })?;
        if allowed {
            self.steps.push(Step { channel, edges, values, from, resets });
        }
        Ok(())
    }
}
