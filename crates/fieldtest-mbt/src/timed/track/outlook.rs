//! What a side can do next, and when.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::closure::{Closure, Workspace};
use super::specification::Signal;
use super::tracker::Tracker;
use super::window::Window;
use crate::Result;
use crate::timed::model::limits::Limit;
use crate::timed::model::network::{Location, Process, Urgency};
use crate::timed::model::semantics::{Step, View, Wanted};
use crate::timed::zone::{Bound, LARGEST};

pub(crate) use super::closure::EdgeSet;

/// The states that a side passes through if no event comes.
pub(crate) struct Outlook {
    closure: Closure,
    /// How late time may get without an event, if it cannot reach the horizon.
    pub deadline: Option<Window>,
}

impl Outlook {
    pub(crate) fn horizon(&self) -> i64 {
        self.closure.horizon
    }

    /// Whether hidden steps are under way.
    pub(crate) fn is_moving(&self) -> bool {
        self.closure.moved
    }
}

/// A time at which some edges can be taken.
#[derive(Debug, Clone)]
pub(crate) struct Opening {
    pub window: Window,
    pub edges: SmallVec<[usize; 2]>,
    /// A hash of the locations and variables that they lead to.
    pub target: u64,
}

impl Opening {
    fn of(step: Step, view: &View) -> Self {
        let target = FxBuildHasher.hash_one(&step.values);
        Self { window: Window::of(&step.from, view.clock_count), edges: step.edges, target }
    }
}

/// When a side takes a signal.
#[derive(Default)]
pub(crate) struct Reception {
    /// When some state does.
    pub openings: Vec<Opening>,
    /// When some state does not.
    pub refusals: Vec<Window>,
}

impl Tracker {
    /// The longest that a timer may run, in nanoseconds: of those that matter from here on, or of those `anywhere`.
    pub(crate) fn longest_timer(&self, anywhere: bool) -> i64 {
        let view = self.view();
        let longest = |limits: &[Limit]| limits.iter().map(|limit| limit.timer).max();
        let mut timer = longest(&view.watched);
        for process in view.members() {
            for values in self.frontier.iter().map(|config| &config.state.values) {
                let open = process.open_timers.iter().filter_map(|limit| limit.value(values).ok()).max();
                timer = timer.max(longest(&process.location(values).limits)).max(open.map(i64::from));
            }
            if anywhere {
                timer = process.locations.iter().map(|location| longest(&location.limits)).fold(timer, Option::max);
            }
        }
        timer.unwrap_or(0).saturating_mul(view.scale).clamp(0, LARGEST / 8)
    }

    /// Looks ahead to `horizon`, or less far if there is much to see.
    pub(crate) fn outlook(&mut self, horizon: i64) -> Result<Outlook> {
        let closure = self.closure_within(horizon.max(self.now))?;
        let windows = closure.configs.iter().map(|config| Window::of(&config.state.zone, self.view().clock_count));
        let deadline =
            windows.max_by_key(|window| window.end).filter(|last| last.end < Bound::at_most(closure.horizon));
        Ok(Outlook { closure, deadline })
    }

    /// What this side can send.
    pub(crate) fn offers(&mut self, outlook: &Outlook) -> Result<Vec<(Signal, Opening)>> {
        let (split, Workspace { scratch, steps, .. }) = (&*self.specification.0, &mut self.workspace);
        let (view, mut offers) = (split.view(self.is_environment), Vec::new());
        for config in &outlook.closure.configs {
            view.steps(&config.state, Wanted::Sent(None), scratch, steps)?;
            offers.extend(steps.drain(..).filter_map(|step| {
                let port = split.ports.iter().position(|port| Some(port.channel) == step.channel)?;
                let signal =
                    Signal { port, data: split.ports[port].slots.iter().map(|slot| step.values[*slot]).collect() };
                Some((signal, Opening::of(step, view)))
            }));
        }
        Ok(offers)
    }

    /// When this side takes a signal that is sent now or later.
    pub(crate) fn reception(&mut self, outlook: &Outlook, signal: &Signal) -> Result<Reception> {
        let (split, workspace, mut reception) = (&*self.specification.0, &mut self.workspace, Reception::default());
        let view = split.view(self.is_environment);
        for config in outlook.closure.configs.iter().filter(|config| config.arrived == self.in_flight.len()) {
            workspace.receive(view, &split.ports[signal.port], signal, &config.state)?;
            let refused = config.state.zone.minus_all(workspace.steps.iter().map(|step| &step.from));
            // A state in which no time passes is gone before anything can find it there.
            if !refused.is_empty() && !view.is_urgent(&config.state, &mut workspace.scratch)? {
                reception.refusals.extend(refused.iter().map(|zone| Window::of(zone, view.clock_count)));
            }
            let openings = workspace.steps.drain(..).map(|step| Opening::of(step, view));
            reception.openings.extend(openings);
        }
        Ok(reception)
    }

    /// The location that sets the outlook's deadline.
    pub(super) fn blocker(&self, outlook: &Outlook) -> Option<(&Process, &Location)> {
        let (view, deadline) = (self.view(), outlook.deadline?.end);
        let last =
            outlook.closure.configs.iter().rfind(|config| config.state.zone.bound(view.clock_count, 0) == deadline)?;
        let (values, zone) = (&last.state.values, &last.state.zone);
        let here = view.members().map(|process| (process, process.location(values)));
        let expiring = |location: &Location| {
            let mut atoms =
                location.invariant.constraints().filter_map(|constraint| view.atom(constraint, values).ok());
            atoms.any(|(x, y, bound)| zone.bound(x, y) == bound)
        };
        let urgent = here.clone().find(|(_, location)| location.urgency != Urgency::Normal);
        urgent.or_else(|| here.clone().find(|(_, location)| expiring(location)))
    }
}
