//! proptest strategies for frames and cases.

use std::ops::RangeInclusive;
use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::{Union, ValueTree};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use super::inputs::{Channel, Quantity, mean_range};
use super::{Frame, Inputs};
use crate::{Error, Result, Rng};

/// Each is text that some number parser lets through, or stops at halfway.
const NOT_NUMBERS: [&str; 5] = ["x", "NaN", "1x", "-", "1 1"];

fn between(range: RangeInclusive<i64>, rng: &mut Rng) -> i64 {
    range.start() + (rng.next_u64() % (range.end().abs_diff(*range.start()) + 1)) as i64
}

impl Inputs {
    /// Valid frames, with every value as likely as any other.
    pub fn uniform(&self) -> BoxedStrategy<Frame> {
        self.varied(|inputs, steps, _| inputs.frame_of_steps(&steps))
    }

    /// Valid frames with values at the ends of their ranges, at zero, or a step from those.
    pub fn extremes(&self) -> BoxedStrategy<Frame> {
        self.varied(|inputs, mut steps, rng| {
            let (all_alike, mut end) = (rng.chance(0.5), rng.below(3));
            for (steps, channel) in steps.iter_mut().zip(&inputs.channels) {
                end = if all_alike { end } else { rng.below(4) };
                if let Some(edge) = [channel.min, channel.max, 0].get(end) {
                    *steps = (edge + between(-1..=1, rng)).clamp(channel.min, channel.max);
                }
            }
            inputs.frame_of_steps(&steps)
        })
    }

    /// Valid frames at a threshold or a step from it. Two channels being equal counts as a threshold too.
    pub fn boundaries(&self) -> BoxedStrategy<Frame> {
        self.varied(|inputs, mut steps, rng| {
            let [a, b] = [(); 2].map(|()| rng.below(steps.len()));
            let equal = inputs.equality(a, b).filter(|_| inputs.quantities.is_empty() || rng.chance(0.1));
            if let Some(quantity) = equal.as_ref().or_else(|| rng.pick(&inputs.quantities)) {
                let threshold = rng.pick(&quantity.thresholds).copied().unwrap_or(0);
                aim(quantity, threshold + [-1, 0, 0, 1][rng.below(4)], &inputs.channels, &mut steps, rng);
            }
            inputs.frame_of_steps(&steps)
        })
    }

    /// Frames with one value out of range: by a step, by a digit, or by as much as makes an integer wrap.
    pub fn out_of_range(&self) -> BoxedStrategy<Frame> {
        self.varied(|inputs, mut steps, rng| {
            let at = rng.below(steps.len());
            let (channel, value) = (&inputs.channels[at], steps[at]);
            let wrapped = value + (1 << [8, 16, 32][rng.below(3)]);
            let options =
                [channel.max + 1, channel.min - 1, channel.max + 1, one_digit_too_many(channel), wrapped, -value];
            steps[at] = rng.pick(options.into_iter().filter(|&steps| !channel.holds(steps))).unwrap_or(channel.max + 1);
            inputs.frame_of_steps(&steps)
        })
    }

    /// Frames that are short, long, or have a field that is empty or not a number.
    pub fn damaged(&self) -> BoxedStrategy<Frame> {
        self.varied(|inputs, steps, rng| {
            let mut fields = inputs.frame_of_steps(&steps).fields().to_vec();
            let at = rng.below(fields.len());
            match rng.below(6) {
                // A frame of no fields is written like one whose only field is empty.
                0 if fields.len() > 1 => fields.truncate(at.max(1)),
                1 => fields.extend(vec![fields[at].clone(); [1, 1, 12][rng.below(3)]]),
                2 | 3 => fields[at].clear(),
                _ => {
                    let texts = NOT_NUMBERS.into_iter().filter(|text| !text.contains(inputs.between()));
                    fields[at] = rng.pick(texts).unwrap_or("?").into();
                }
            }
            inputs.frame_of_fields(fields)
        })
    }

    /// Valid frames of every kind.
    pub fn valid(&self) -> BoxedStrategy<Frame> {
        Union::new_weighted(vec![(2, self.uniform()), (1, self.extremes()), (7, self.boundaries())]).boxed()
    }

    /// Frames of every kind, a fifth of them to be refused.
    pub fn any(&self) -> BoxedStrategy<Frame> {
        Union::new_weighted(vec![(8, self.valid()), (1, self.out_of_range()), (1, self.damaged())]).boxed()
    }

    /// The difference between two channels, if they can be equal.
    pub(super) fn equality(&self, a: usize, b: usize) -> Option<Quantity> {
        let quantity = Quantity { plus: vec![a], minus: vec![b], thresholds: vec![0] };
        let alike = a != b && self.channels[a].decimals == self.channels[b].decimals;
        (alike && quantity.range(&self.channels).contains(&0)).then_some(quantity)
    }

    /// Frames made from uniform values, which proptest can shrink, and from further choices, which it cannot.
    fn varied(&self, make: fn(&Self, Vec<i64>, &mut Rng) -> Frame) -> BoxedStrategy<Frame> {
        if self.channels.is_empty() {
            return Just(self.frame_of_steps(&[])).boxed();
        }
        let inputs = Arc::new(self.clone());
        let values: Vec<_> = self.channels.iter().map(|channel| channel.min..=channel.max).collect();
        let choices = any::<u64>().no_shrink();
        (values, choices).prop_map(move |(steps, seed)| make(&inputs, steps, &mut Rng::new(seed))).boxed()
    }
}

/// The least value with more digits than any in range.
pub(super) fn one_digit_too_many(channel: &Channel) -> i64 {
    10_i64.pow(channel.max.max(-channel.min).max(channel.steps_per_unit()).ilog10() + 1)
}

/// Changes the quantity's channels so that it is `target`, or as near as their ranges allow.
fn aim(quantity: &Quantity, target: i64, channels: &[Channel], steps: &mut [i64], rng: &mut Rng) {
    let range = quantity.range(channels);
    let target = target.clamp(*range.start(), *range.end());
    let (plus, minus) = (mean_range(&quantity.plus, channels), mean_range(&quantity.minus, channels));
    let base = between(*minus.start().max(&(plus.start() - target))..=*minus.end().min(&(plus.end() - target)), rng);
    for (group, mean) in [(&quantity.plus, base + target), (&quantity.minus, base)] {
        // The sum has any remainder, since that is where rounding goes wrong.
        let count = group.len() as i64;
        let (mut least, mut most) =
            group.iter().fold((0, 0), |(least, most), &at| (least + channels[at].min, most + channels[at].max));
        let mut sum = (mean * count + rng.below(group.len()) as i64).clamp(least, most);
        for &at in group {
            let channel = &channels[at];
            (least, most) = (least - channel.min, most - channel.max);
            steps[at] = between(channel.min.max(sum - most)..=channel.max.min(sum - least), rng);
            sum -= steps[at];
        }
    }
}

/// Cases of the given frames, for devices with a memory.
///
/// Between stretches of unrelated frames, one valid frame is held, which drives a device to its limits. Other frames
/// then take turns with it, so that each meets the device there.
pub fn sequences(inputs: &Inputs, frames: impl Strategy<Value = Frame> + 'static) -> BoxedStrategy<Vec<Frame>> {
    let frames = frames.boxed();
    let held = Union::new([inputs.uniform(), inputs.uniform(), inputs.extremes()]);
    let soak = (held, 2..20_usize, vec(frames.clone(), 1..24)).prop_map(|(held, repeats, probes)| {
        let mut case = vec![held.clone(); repeats];
        case.extend(probes.into_iter().flat_map(|probe| [probe, held.clone()]));
        case
    });
    vec(prop_oneof![vec(frames, 1..24), soak], 1..5).prop_map(|stretches| stretches.concat()).boxed()
}

/// Draws values from a strategy. The same seed gives the same values.
#[derive(Debug)]
pub struct Cases<S> {
    strategy: S,
    runner: TestRunner,
}

impl<S: Strategy> Cases<S> {
    /// Starts from a seed.
    pub fn new(strategy: S, seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        let bytes = [(); 2].map(|()| rng.next_u64().to_le_bytes());
        let config = Config { failure_persistence: None, ..Config::default() };
        let runner = TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::XorShift, bytes.as_flattened()));
        Self { strategy, runner }
    }

    /// The next value. It is an error if the strategy's filters reject too many.
    pub fn draw(&mut self) -> Result<S::Value> {
        let tree = self.strategy.new_tree(&mut self.runner);
        Ok(tree.map_err(|reason| Error::Invalid(format!("no case can be drawn: {reason}")))?.current())
    }
}
