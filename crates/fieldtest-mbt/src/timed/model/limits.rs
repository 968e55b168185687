//! Finds, for each location, the largest constants that each clock may be compared with before it is next reset.
//!
//! Above those, a clock's exact value cannot matter. This is the static guard analysis of Behrmann, Bouyer, Fleury
//! and Larsen.

use super::formula::Formula;
use super::network::{Compiled, Move};
use crate::expr::code::{Base, Domain, Node, Space, slots};
use crate::expr::{Binary, Code, Unary};

/// The largest constants that a clock is compared with from below and from above; -1 if with none.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Limit {
    pub clock: usize,
    pub lower: i64,
    pub upper: i64,
    /// The largest of them that says how long to wait. The range of a plain `int` does not.
    pub timer: i64,
}

type Interval = (i64, i64);
const ANYTHING: Interval = (i32::MIN as i64, i32::MAX as i64);

/// The values that each variable may have.
pub(crate) struct Ranges(Vec<Interval>);

fn interval(domain: Domain) -> Interval {
    let (least, most) = domain.limits();
    (least.into(), most.into())
}

fn hull(values: impl IntoIterator<Item = i64>) -> Interval {
    let (least, most) = values.into_iter().fold((i64::MAX, i64::MIN), |(a, b), value| (a.min(value), b.max(value)));
    (least.clamp(ANYTHING.0, ANYTHING.1), most.clamp(ANYTHING.0, ANYTHING.1))
}

impl Ranges {
    /// A variable that neither the model nor anything `outside` it sets keeps its first value.
    pub(crate) fn new(model: &Compiled, outside: &[usize]) -> Self {
        let variables = &model.scope.variables;
        let mut ranges: Vec<_> = variables.iter().map(|variable| hull([variable.initial.into()])).collect();
        let written = model.moves.iter().flat_map(|step| &step.update).flat_map(|update| update.writes());
        for slot in written.chain(outside.iter().copied()).chain(model.processes.iter().map(|process| process.slot)) {
            ranges[slot] = interval(variables[slot].domain);
        }
        Self(ranges)
    }

    fn of(&self, node: &Node<i32>) -> Interval {
        let spanning = |parts: &[Interval]| hull(parts.iter().flat_map(|part| [part.0, part.1]));
        match node {
            Node::Constant(value) => hull([i64::from(*value)]),
            Node::Slot(slot) => self.0[*slot],
            Node::Load(place) => match &place.base {
                Base::Table(table) => hull(table[place.reach()].iter().map(|value| i64::from(*value))),
                Base::Global(_) => spanning(&self.0[place.reach()]),
                _ => interval(place.domain),
            },
            Node::Call(function, ..) => function.result.map_or(ANYTHING, interval),
            Node::Choice(parts) => spanning(&[self.of(&parts[1]), self.of(&parts[2])]),
            Node::Unary(Unary::Not, ..) => (0, 1),
            Node::Unary(Unary::Negate | Unary::Abs, _, operand) => {
                let (a, b) = self.of(operand);
                hull([a, b, -a, -b])
            }
            Node::Binary(operator, _, operands) => combined(self.of(&operands[0]), *operator, self.of(&operands[1])),
            _ => ANYTHING,
        }
    }

    /// Whether the declared ranges say nothing useful of how large a limit gets.
    fn is_open(&self, limit: &Code<i32>) -> bool {
        limit.constant().is_none() && self.of(&limit.root).1 >= i16::MAX.into()
    }

    /// Raises `limits` to the constants in `formula`: on both sides if it may also be negated.
    pub(crate) fn raise(&self, limits: &mut Vec<Limit>, formula: &Formula, both_sides: bool) {
        for constraint in formula.constraints() {
            let most = self.of(&constraint.limit.root).1.max(0);
            let side = |upper| if both_sides || constraint.upper == upper { most } else { -1 };
            let timer = if self.is_open(&constraint.limit) { 0 } else { most };
            for clock in slots(&constraint.clock.footprint.read, Space::Clock) {
                merge(limits, Limit { clock, lower: side(false), upper: side(true), timer });
            }
        }
    }
}

fn combined((a, b): Interval, operator: Binary, (c, d): Interval) -> Interval {
    let either_sign = |x: i64, y: i64| hull([x, y, -x, -y]);
    match operator {
        Binary::Add => hull([a + c, b + d]),
        Binary::Subtract => hull([a - d, b - c]),
        Binary::Multiply => hull([a * c, a * d, b * c, b * d]),
        Binary::Divide if c > 0 => hull([a / c, a / d, b / c, b / d]),
        Binary::Divide | Binary::ShiftRight => either_sign(a, b),
        Binary::Remainder => either_sign(c, d),
        Binary::Min => (a.min(c), b.min(d)),
        Binary::Max => (a.max(c), b.max(d)),
        Binary::ShiftLeft if a >= 0 && (0..31).contains(&d) => hull([a, b << d]),
        Binary::Power | Binary::ShiftLeft | Binary::BitAnd | Binary::BitOr | Binary::BitXor => ANYTHING,
        _ => (0, 1),
    }
}

/// Raises a clock's entry, and says whether that changed it.
fn merge(limits: &mut Vec<Limit>, new: Limit) -> bool {
    let Some(old) = limits.iter_mut().find(|old| old.clock == new.clock) else {
        limits.push(new);
        return true;
    };
    let raised = Limit {
        lower: old.lower.max(new.lower),
        upper: old.upper.max(new.upper),
        timer: old.timer.max(new.timer),
        ..new
    };
    std::mem::replace(old, raised) != raised
}

/// Whether code is sure to set a clock.
fn resets(node: &Node<i32>, clock: usize) -> bool {
    match node {
        Node::Sequence(parts) => parts.iter().any(|part| resets(part, clock)),
        Node::Reset(store) => store.place.subscripts.is_empty() && store.place.offset == clock,
        _ => false,
    }
}

/// Fills in the limits of every location.
pub(super) fn assign(model: &mut Compiled) {
    let ranges = Ranges::new(model, &[]);
    let Compiled { processes, moves, edges, scope, .. } = model;
    for process in processes {
        let mut incoming = vec![Vec::<&Move>::new(); process.locations.len()];
        for location in &mut process.locations {
            ranges.raise(&mut location.limits, &location.invariant, false);
            for step in location.outgoing.iter().map(|index| &moves[*index]) {
                // A broadcast passes a process by where its guard is false.
                let receives = step.sync.as_ref().filter(|sync| !sync.sends);
                let listens = receives.is_some_and(|sync| sync.channels().any(|c| scope.channels[c].broadcast));
                ranges.raise(&mut location.limits, &step.guard, listens);
                incoming[edges[step.edge].target].push(step);
            }
        }
        let limits = process.conditions(moves).flat_map(Formula::constraints).map(|constraint| &constraint.limit);
        process.open_timers = limits.filter(|limit| ranges.is_open(limit)).cloned().collect();
        let mut changed: Vec<_> = (0..process.locations.len()).collect();
        while let Some(target) = changed.pop() {
            for limit in process.locations[target].limits.clone() {
                for step in &incoming[target] {
                    let source = edges[step.edge].source;
                    let kept = !step.update.as_ref().is_some_and(|update| resets(&update.root, limit.clock));
                    if kept && merge(&mut process.locations[source].limits, limit) {
                        changed.push(source);
                    }
                }
            }
        }
    }
}
