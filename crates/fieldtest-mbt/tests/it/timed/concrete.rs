//! Random timed automata, and a simulator of them that knows nothing of zones: it holds one value for each clock.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::time::Duration;

use fieldtest_mbt::timed::Specification;
use fieldtest_mbt::{Action, Rng, Sut, SutResult};

/// The simulator's steps in one unit of the model, which is a millisecond.
pub(super) const TICKS: u32 = 4;
pub(super) const TICK: Duration = Duration::from_micros(250);
const LARGEST: u32 = 4;
const LOCATIONS: usize = 3;
pub(super) const INPUTS: [&str; 2] = ["a", "b"];
pub(super) const OUTPUTS: [&str; 2] = ["p", "q"];

#[derive(Debug, Clone, Copy)]
struct Limit {
    clock: usize,
    operator: &'static str,
    units: u32,
}

impl Limit {
    fn holds(&self, clocks: [u32; 2]) -> bool {
        let (value, limit) = (clocks[self.clock], self.units * TICKS);
        match self.operator {
            "<" => value < limit,
            "<=" => value <= limit,
            ">" => value > limit,
            _ => value >= limit,
        }
    }

    fn negated(self) -> Self {
        let operator = [("<", ">="), (">=", "<"), ("<=", ">"), (">", "<=")].iter().find(|pair| pair.0 == self.operator);
        Self { operator: operator.unwrap().1, ..self }
    }

    fn text(&self) -> String {
        format!("{} {} {}", ["x", "y"][self.clock], self.operator, self.units)
    }
}

#[derive(Debug, Clone)]
struct Edge {
    from: usize,
    to: usize,
    /// Empty for a hidden edge.
    label: &'static str,
    guard: Option<Limit>,
    resets: [bool; 2],
}

/// An automaton that takes every input at all times, and can always leave a location before its invariant ends.
#[derive(Debug, Clone)]
pub(super) struct Machine {
    invariants: [Option<Limit>; LOCATIONS],
    edges: Vec<Edge>,
}

/// A location and the clocks' values in ticks.
pub(super) type State = (usize, [u32; 2]);

impl Machine {
    pub(super) fn random(rng: &mut Rng, strict_bounds: bool) -> Self {
        let limit = |rng: &mut Rng, operators: &[&'static str]| {
            let operator =
                rng.pick(operators.iter().filter(|operator| strict_bounds || operator.ends_with('='))).unwrap();
            Limit { clock: rng.below(2), operator, units: 1 + rng.below(LARGEST as usize) as u32 }
        };
        let invariants = [(); LOCATIONS].map(|()| rng.chance(0.6).then(|| limit(rng, &["<", "<="])));
        let mut edges = Vec::new();
        let mut add = |rng: &mut Rng, from, label, guard| {
            let (to, mut resets) = (rng.below(LOCATIONS), [rng.chance(0.4), rng.chance(0.4)]);
            invariants[to].iter().for_each(|invariant: &Limit| resets[invariant.clock] = true);
            edges.push(Edge { from, to, label, guard, resets });
        };
        for (from, invariant) in invariants.iter().enumerate() {
            for input in INPUTS {
                let split = (strict_bounds && rng.chance(0.5)).then(|| limit(rng, &["<", "<="]));
                add(rng, from, input, split);
                split.into_iter().for_each(|split| add(rng, from, input, Some(split.negated())));
            }
            let way_out = invariant.map(|last| Limit { operator: ">=", units: last.units - 1, ..last });
            let others: Vec<_> = (0..rng.below(3)).map(|_| limit(rng, &["<", "<=", ">", ">="])).collect();
            for guard in way_out.into_iter().chain(others) {
                let label = ["p", "q", ""][rng.below(3)];
                add(rng, from, label, Some(guard));
            }
        }
        Self { invariants, edges }
    }

    pub(super) fn specification(&self) -> Specification {
        let location = |(index, invariant): (usize, &Option<Limit>)| {
            format!("s{index} {{ {} }}", invariant.map(|limit| limit.text()).unwrap_or_default())
        };
        let edge = |Edge { from, to, label, guard, resets }: &Edge| {
            let mut text = format!("s{from} -> s{to} {{");
            guard.iter().for_each(|guard| write!(text, " guard {};", guard.text()).unwrap());
            if !label.is_empty() {
                write!(text, " sync {label}{};", if INPUTS.contains(label) { '?' } else { '!' }).unwrap();
            }
            let [x, y] = [0, 1].map(|clock| if resets[clock] { ["x = 0", "y = 0"][clock] } else { "0" });
            format!("{text} assign {x}, {y}; }}")
        };
        let locations: Vec<_> = self.invariants.iter().enumerate().map(location).collect();
        let edges: Vec<_> = self.edges.iter().map(edge).collect();
        let (locations, edges) = (locations.join(", "), edges.join(",\n"));
        let model = format!(
            "chan a, b, p, q; process M {{ clock x, y; state {locations}; init s0; trans {edges}; }} system M;"
        );
        super::specification(&model, "input a(), b(); output p(), q(); precision 1000;")
    }

    fn after(&self, (location, clocks): State, label: &str) -> Vec<State> {
        let enabled =
            |edge: &&Edge| edge.from == location && edge.label == label && edge.guard.is_none_or(|g| g.holds(clocks));
        let target = |edge: &Edge| (edge.to, [0, 1].map(|clock| if edge.resets[clock] { 0 } else { clocks[clock] }));
        self.edges.iter().filter(enabled).map(target).collect()
    }

    fn ticked(&self, (location, clocks): State) -> Option<State> {
        let clocks = clocks.map(|clock| (clock + 1).min(LARGEST * TICKS + 1));
        self.invariants[location].is_none_or(|invariant| invariant.holds(clocks)).then_some((location, clocks))
    }

    /// All states after an event, or after a tick if there is none, with hidden steps before it.
    pub(super) fn all_after(&self, mut states: BTreeSet<State>, event: Option<&str>) -> BTreeSet<State> {
        let mut fresh: Vec<_> = states.iter().copied().collect();
        while let Some(state) = fresh.pop() {
            fresh.extend(self.after(state, "").into_iter().filter(|next| states.insert(*next)));
        }
        match event {
            Some(label) => states.iter().flat_map(|state| self.after(*state, label)).collect(),
            None => states.iter().filter_map(|state| self.ticked(*state)).collect(),
        }
    }
}

/// One run of a machine, in simulated time. It moves on ticks alone, so the tester's resolution must be a tick.
pub(super) struct Device<'a> {
    machine: &'a Machine,
    state: State,
    now: Duration,
    rng: Rng,
}

impl<'a> Device<'a> {
    pub(super) fn new(machine: &'a Machine, seed: u64) -> Self {
        Self { machine, state: (0, [0, 0]), now: Duration::ZERO, rng: Rng::new(seed) }
    }
}

impl Sut for Device<'_> {
    async fn reset(&mut self) -> SutResult {
        (self.state, self.now) = ((0, [0, 0]), Duration::ZERO);
        Ok(())
    }

    async fn send(&mut self, input: &Action) -> SutResult {
        self.state = self.rng.pick(self.machine.after(self.state, input.as_str())).ok_or("every input is taken")?;
        Ok(())
    }

    async fn observe(&mut self, timeout: Duration) -> SutResult<Option<Action>> {
        assert_eq!(timeout.as_nanos() % TICK.as_nanos(), 0, "{timeout:?} is off the grid");
        let end = self.now + timeout;
        loop {
            let Some(later) = self.machine.ticked(self.state).filter(|_| self.rng.chance(0.85)) else {
                let label = ["p", "q", ""][self.rng.below(3)];
                if let Some(next) = self.rng.pick(self.machine.after(self.state, label)) {
                    self.state = next;
                    if !label.is_empty() {
                        return Ok(Some(label.into()));
                    }
                }
                continue;
            };
            if self.now == end {
                return Ok(None);
            }
            (self.state, self.now) = (later, self.now + TICK);
        }
    }

    fn clock(&self) -> Option<Duration> {
        Some(self.now)
    }
}
