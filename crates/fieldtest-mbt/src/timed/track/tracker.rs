//! The state set of one side.

use std::collections::VecDeque;

use super::closure::{Closure, Config, EdgeSet, Workspace};
use super::specification::{Signal, Specification};
use crate::timed::model::semantics::{View, Wanted};
use crate::timed::zone::Bound;
use crate::{Error, Result};

/// How many zones a state set may hold.
pub(super) const MOST_ZONES: usize = 20_000;
/// A stretch of time that gives more zones than this is taken in halves, which keeps a long silence in bounded memory.
pub(super) const EASY_ZONES: usize = 256;
/// How many zones one silence may go through.
const MOST_WORK: usize = 50_000_000;

/// An input that is on its way to the device, and arrives between two times.
#[derive(Debug, Clone)]
pub(super) struct InFlight {
    pub signal: Signal,
    pub earliest: i64,
    pub latest: i64,
}

/// Every state that one side may be in. The zones' last clock is the time since the start.
#[derive(Debug, Clone)]
pub(crate) struct Tracker {
    pub(super) specification: Specification,
    pub is_environment: bool,
    /// The states at `now`, and those that an event with an uncertain time left later than that.
    pub(super) frontier: Vec<Config>,
    /// The time up to which every event is known.
    pub(super) now: i64,
    /// Whether the frontier has all that hidden steps lead to at `now`.
    settled: bool,
    /// The frontier and the time just after the last event, from which a failure is explained.
    anchor: (Vec<Config>, i64),
    pub(super) in_flight: VecDeque<InFlight>,
    /// Whether an input may have arrived where the model does not say what it does.
    pub doubted: bool,
    /// The edges on the runs that explain the events so far.
    pub covered: EdgeSet,
    pub(super) workspace: Workspace,
}

impl Tracker {
    /// A side that starts at time 0, or at any time up to `latest_start`.
    pub(crate) fn new(specification: &Specification, is_environment: bool, latest_start: i64) -> Result<Self> {
        let view = specification.0.view(is_environment);
        let mut state = view.initial()?;
        state.zone.free(view.clock_count);
        let _always = state.zone.constrain(view.clock_count, 0, Bound::at_most(latest_start));
        let covered = EdgeSet::new(view.model().edges.len());
        let frontier = vec![Config { state, arrived: 0, edges: covered.clone() }];
        Ok(Self {
            specification: specification.clone(),
            is_environment,
            anchor: (frontier.clone(), 0),
            frontier,
            now: 0,
            settled: false,
            in_flight: VecDeque::new(),
            doubted: false,
            covered,
            workspace: Workspace::default(),
        })
    }

    pub(crate) fn view(&self) -> &View {
        self.specification.0.view(self.is_environment)
    }

    pub(crate) fn zones(&self) -> usize {
        self.frontier.len()
    }

    /// The locations and variables that this side may have.
    pub(crate) fn valuations(&self) -> impl Iterator<Item = &[i32]> {
        self.frontier.iter().map(|config| &*config.state.values)
    }

    /// This side as it was just after the last event.
    pub(super) fn rewound(&self) -> Self {
        let (frontier, now) = self.anchor.clone();
        Self { frontier, now, settled: false, ..self.clone() }
    }

    /// The edges covered, with those on runs that explain the silence since the last event.
    pub(crate) fn coverage(&self) -> EdgeSet {
        let mut covered = self.covered.clone();
        self.frontier.iter().for_each(|config| covered.add_all(&config.edges));
        covered
    }

    /// All that the frontier leads to unseen by `horizon`, unless that is more than `most` zones.
    pub(super) fn closure(&mut self, horizon: i64, most: usize) -> Result<Option<Closure>> {
        let Self { specification, is_environment, in_flight, workspace, frontier, .. } = self;
        workspace.close(&specification.0, *is_environment, in_flight, frontier, horizon, most)
    }

    /// The closure up to `horizon` or, if that is large, up to some earlier time.
    pub(super) fn closure_within(&mut self, mut horizon: i64) -> Result<Closure> {
        let unit = self.view().scale;
        loop {
            let half = (horizon - self.now) / unit / 2 * unit;
            let most = if half > 0 { MOST_ZONES.min(EASY_ZONES + 8 * self.frontier.len()) } else { MOST_ZONES };
            match self.closure(horizon, most)? {
                Some(closure) => return Ok(closure),
                None if half > 0 => horizon = self.now + half,
                None => return Err(self.explosion()),
            }
        }
    }

    fn explosion(&self) -> Error {
        let time = self.specification.0.show(self.now);
        Error::Model(format!(
            "at time {time} it may be in over {MOST_ZONES} states at once: it loops in zero time while it counts, or hides too many choices"
        ))
    }

    /// Takes note that nothing was seen until `time`. Returns false, and stops short, if that cannot be.
    pub(crate) fn advance(&mut self, time: i64) -> Result<bool> {
        let (clock, mut stride, mut work) = (self.view().clock_count, i64::MAX, 0);
        while self.now < time || (self.now == time && !self.settled) {
            let Closure { mut configs, horizon, doubted, .. } =
                self.closure_within(time.min(self.now.saturating_add(stride)))?;
            work += configs.len();
            if work > MOST_WORK {
                return Err(Error::Limit { what: "hidden steps in one silence", limit: MOST_WORK });
            }
            stride = (horizon - self.now).saturating_mul(if configs.len() < EASY_ZONES / 4 { 2 } else { 1 });
            self.doubted |= doubted;
            configs.retain_mut(|config| config.state.zone.constrain(0, clock, Bound::at_most(-horizon)));
            let later = Bound::below(-horizon);
            for config in self.frontier.iter().filter(|config| config.state.zone.allows(0, clock, later)) {
                let mut ahead = config.clone();
                configs.extend(ahead.state.zone.constrain(0, clock, Bound::at_most(-horizon)).then_some(ahead));
            }
            if configs.is_empty() {
                return Ok(false);
            }
            (self.frontier, self.now, self.settled) = (self.workspace.pruned(configs), horizon, true);
        }
        Ok(true)
    }

    /// Takes an event that happened between two times, after [`advance`](Self::advance) has reached the first.
    /// Returns false, and changes nothing, if no state allows it.
    pub(crate) fn take(&mut self, signal: &Signal, latest: i64) -> Result<bool> {
        let closure = match self.settled && latest == self.now && self.is_exact() {
            true => None,
            false => Some(self.closure(latest, MOST_ZONES)?.ok_or_else(|| self.explosion())?),
        };
        self.doubted |= closure.as_ref().is_some_and(|closure| closure.doubted);
        let (split, mut after) = (&*self.specification.0, Vec::new());
        let (view, port) = (split.view(self.is_environment), &split.ports[signal.port]);
        for config in closure.as_ref().map_or(&self.frontier, |closure| &closure.configs) {
            let Workspace { scratch, steps, .. } = &mut self.workspace;
            if port.is_input == self.is_environment {
                view.steps(&config.state, Wanted::Sent(Some(port.channel)), scratch, steps)?;
                steps.retain(|step| port.slots.iter().map(|slot| step.values[*slot]).eq(signal.data.iter().copied()));
            } else {
                self.workspace.receive(view, port, signal, &config.state)?;
            }
            after.extend(self.workspace.steps.drain(..).map(|step| config.after(step)));
        }
        if after.is_empty() {
            // An environment with no processes sends whatever the variables can hold.
            let fits = |(slot, value): (&usize, &i32)| {
                view.model().scope.variables[*slot].domain.fit(*value, "", 0) == Ok(*value)
            };
            return Ok(view.processes.is_empty() && port.is_input && port.slots.iter().zip(&signal.data).all(fits));
        }
        for config in &mut after {
            self.covered.add_all(&config.edges);
            config.edges.clear();
        }
        self.frontier = self.workspace.pruned(after);
        self.drop_anchor();
        Ok(true)
    }

    fn is_exact(&self) -> bool {
        let (clock, now) = (self.view().clock_count, Bound::at_most(self.now));
        self.frontier.iter().all(|config| config.state.zone.bound(clock, 0) == now)
    }

    /// Takes an input that arrives between two times, in any order with the outputs that it may cross.
    pub(crate) fn expect(&mut self, signal: Signal, earliest: i64, latest: i64) {
        self.in_flight.push_back(InFlight { signal, earliest, latest });
        self.drop_anchor();
    }

    fn drop_anchor(&mut self) {
        let arrived = self.frontier.iter().map(|config| config.arrived).min().unwrap_or(0);
        self.in_flight.drain(..arrived);
        self.frontier.iter_mut().for_each(|config| config.arrived -= arrived);
        self.anchor = (self.frontier.clone(), self.now);
        self.settled = false;
    }

    /// Advances to the first of two times, and takes an event that happened between them.
    pub(crate) fn observe(&mut self, signal: &Signal, earliest: i64, latest: i64) -> Result<bool> {
        Ok(self.advance(earliest)? && self.take(signal, latest)?)
    }
}
