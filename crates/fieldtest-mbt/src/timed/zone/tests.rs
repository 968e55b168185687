//! Zone operations against brute force.
//!
//! Constants are multiples of `GRID` and points are whole numbers. With two clocks, a grid of thirds or finer has a
//! point in every region, so sets that agree on the points are equal. Searches for a witness use halves of a point.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Bound, Zone};

const GRID: i64 = 3;
const EDGE: i64 = 5 * GRID;

#[derive(Debug, Clone, Copy)]
enum Operation {
    Constrain(usize, usize, i64, bool),
    Delay,
    Rewind,
    Reset(usize, i64),
    Free(usize),
}

/// The reference clock and two others, in half points.
type Point = [i64; 3];

fn within(difference: i64, value: i64, strict: bool) -> bool {
    if strict { difference < 2 * value } else { difference <= 2 * value }
}

fn contains(zone: &Zone, point: Point) -> bool {
    (0..9).all(|index| {
        let (x, y) = (index / 3, index % 3);
        let bound = zone.bound(x, y);
        bound == Bound::NONE || within(point[x] - point[y], bound.value(), bound.is_strict())
    })
}

fn points() -> impl Iterator<Item = Point> {
    (0..=EDGE).flat_map(|x| (0..=EDGE).map(move |y| [0, 2 * x, 2 * y]))
}

/// Applies an operation, and says whether anything is left.
fn apply(zone: &mut Zone, operation: Operation) -> bool {
    match operation {
        Operation::Constrain(x, y, value, true) => return zone.constrain(x, y, Bound::below(value)),
        Operation::Constrain(x, y, value, false) => return zone.constrain(x, y, Bound::at_most(value)),
        Operation::Delay => zone.delay(),
        Operation::Rewind => zone.rewind(),
        Operation::Reset(x, value) => zone.reset(x, value),
        Operation::Free(x) => zone.free(x),
    }
    true
}

/// Whether `point` is in the result, by the operation's definition.
fn by_definition(before: &Zone, operation: Operation, point: Point) -> bool {
    let shifted = |by: i64| contains(before, [0, point[1] + by, point[2] + by]);
    let with_any = |x: usize| {
        (0..8 * EDGE).any(|value| contains(before, [0, 1, 2].map(|c| if c == x { value } else { point[c] })))
    };
    match operation {
        Operation::Constrain(x, y, value, strict) => shifted(0) && within(point[x] - point[y], value, strict),
        Operation::Delay => (0..=point[1].min(point[2])).any(|by| shifted(-by)),
        Operation::Rewind => (0..8 * EDGE).any(shifted),
        Operation::Reset(x, value) => point[x] == 2 * value && with_any(x),
        Operation::Free(x) => with_any(x),
    }
}

fn operations() -> impl Strategy<Value = Vec<Operation>> {
    let operation = prop_oneof![
        5 => (0..3_usize, 1..3_usize, -2..=2_i64, any::<bool>())
            .prop_map(|(x, step, value, strict)| Operation::Constrain(x, (x + step) % 3, value * GRID, strict)),
        3 => Just(Operation::Delay),
        1 => Just(Operation::Rewind),
        2 => (1..3_usize, 0..2_i64).prop_map(|(x, value)| Operation::Reset(x, value * GRID)),
        1 => (1..3_usize).prop_map(Operation::Free),
    ];
    prop::collection::vec(operation, 0..10)
}

fn built(operations: &[Operation]) -> Zone {
    let mut zone = Zone::zero(2);
    operations.iter().for_each(|operation| _ = apply(&mut zone, *operation));
    zone
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn each_operation_agrees_with_its_definition(operations in operations()) {
        let mut zone = Zone::zero(2);
        for operation in operations {
            let before = zone.clone();
            let left = apply(&mut zone, operation);
            prop_assert!(left || zone == before);
            for point in points() {
                prop_assert_eq!(left && contains(&zone, point), by_definition(&before, operation, point), "{:?} at {:?}", operation, point);
            }
        }
    }

    #[test]
    fn inclusion_and_difference_agree_with_the_points(a in operations(), b in operations()) {
        let (a, b) = (built(&a), built(&b));
        prop_assert_eq!(a.includes(&b), points().all(|point| !contains(&b, point) || contains(&a, point)));
        let pieces = a.minus(&b);
        for point in points() {
            let count = pieces.iter().filter(|piece| contains(piece, point)).count();
            prop_assert_eq!(count, usize::from(contains(&a, point) && !contains(&b, point)));
        }
    }
}
