//! Choosing the input whose answer, and that to one more input, says most about which state a system is in.

use std::array::from_fn;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::candidates::Rival;
use super::tree::{Glance, LANES, Tree};

/// What the second input's gain is worth beside the first's.
const DISCOUNT: f32 = 0.95;

/// Keeps rounding from passing for a gain.
const MARGIN: f32 = 1e-3;

/// The most rivals that are looked at. The count of their pairs fits a byte.
const SAMPLE: usize = 23;

/// From this size on, the tree changes slowly enough for a choice to be kept until it has grown by a quarter.
const LARGE_TREE: usize = 1500;

#[derive(Default)]
pub(super) struct Lookahead {
    /// Choices by the hash of their rivals, each with the size of tree up to which it is kept.
    /// A collision only costs a poorer choice.
    kept: FxHashMap<u64, (Option<u32>, u32)>,
}

impl Lookahead {
    /// The input that is expected to rule out most of these rivals, were the system at one of them.
    pub(super) fn best_input(&mut self, tree: &Tree, rivals: &[Rival]) -> Option<usize> {
        if tree.len() < LARGE_TREE {
            return search(tree, rivals);
        }
        let (input, until) = self.kept.entry(FxBuildHasher.hash_one(rivals)).or_default();
        if tree.len() > *until as usize {
            (*input, *until) = (search(tree, rivals).map(|input| input as u32), (tree.len() + tree.len() / 4) as u32);
        }
        input.map(|input| input as usize)
    }
}

fn search(tree: &Tree, rivals: &[Rival]) -> Option<usize> {
    let mut sample = [0; SAMPLE];
    let nodes = &mut sample[..rivals.len().min(SAMPLE)];
    for (index, node) in nodes.iter_mut().enumerate() {
        *node = rivals[if rivals.len() > SAMPLE { index * rivals.len() / SAMPLE } else { index }].node;
    }
    let (mut most, mut best) = (0.0, None);
    for (block, glances) in tree.glances().iter().enumerate() {
        let tally = Tally::of(glances, nodes);
        let gains = tally.gains();
        if largest(&gains) > most {
            most = largest(&gains);
            best = gains.iter().position(|&gain| gain == most).map(|lane| block * LANES + lane);
        }
        // What an input could gain if the second ruled out all the rest.
        let bounds: [f32; LANES] =
            from_fn(|lane| gains[lane] + DISCOUNT * (f32::from(tally.counts[lane]) - 1.0 - gains[lane]));
        let mut lanes = (0..LANES).fold(0_u32, |lanes, lane| lanes | u32::from(bounds[lane] > most + MARGIN) << lane);
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize % LANES;
            lanes &= lanes - 1;
            let (input, bearable) = (block * LANES + lane, bounds[lane] - most - MARGIN);
            if bearable > 0.0
                && let Some(loss) = loss(tree, nodes, input, bearable)
            {
                (most, best) = (bounds[lane] - loss, Some(input));
            }
        }
    }
    best
}

/// How far an input and the best second one fall short of ruling out all the rest, if that is below `bearable`.
#[inline]
fn loss(tree: &Tree, nodes: &[u32], input: usize, bearable: f32) -> Option<f32> {
    let (mut outputs, mut children, mut left) = ([0; SAMPLE + 1], [0; SAMPLE + 1], 0);
    for &node in nodes {
        let answer = tree.answer(node as usize, input);
        (outputs[left], children[left]) = (answer.output, answer.child);
        left += usize::from(answer.is_known);
    }
    let (weight, mut loss, mut alike) = (DISCOUNT / f32::from(left as u8), 0.0, [0; SAMPLE + 1]);
    while left > 1 && loss < bearable {
        let (output, mut size, mut others) = (outputs[0], 0, 0);
        for index in 0..left {
            let (given, child) = (outputs[index], children[index]);
            (alike[size], outputs[others], children[others]) = (child, given, child);
            size += usize::from(given == output);
            others += usize::from(given != output);
        }
        left = others;
        let later = match alike[..size] {
            [_] => continue,
            [one, other] => f32::from(tree.differ_at_a_glance(one as usize, other as usize)),
            ref alike => {
                tree.glances().iter().fold(0.0, |most, block| largest(&Tally::of(block, alike).gains()).max(most))
            }
        };
        let size = f32::from(size as u8);
        loss += weight * size * (size - 1.0 - later);
    }
    (loss < bearable).then_some(loss)
}

/// For each input of a block, how many of some nodes have it, and how many pairs of those answer it differently.
struct Tally {
    counts: [u8; LANES],
    unlike: [u8; LANES],
}

impl Tally {
    /// Kept apart from the arithmetic that follows, so that its loops compile to vectors of sixteen bytes.
    #[inline(never)]
    fn of(glances: &[Glance], nodes: &[u32]) -> Self {
        let (mut unlike, mut counts) = ([0_u8; LANES], [0_u8; LANES]);
        for (index, &node) in nodes.iter().enumerate() {
            let (ours, mut others) = (glances[node as usize], counts);
            for &earlier in &nodes[..index] {
                let theirs = glances[earlier as usize];
                for lane in 0..LANES {
                    others[lane] = others[lane].wrapping_sub(u8::from(ours[lane] == theirs[lane]));
                }
            }
            for lane in 0..LANES {
                unlike[lane] += if ours[lane] == 0 { 0 } else { others[lane] };
            }
            for lane in 0..LANES {
                counts[lane] += u8::from(ours[lane] != 0);
            }
        }
        Self { counts, unlike }
    }

    /// How many of the nodes each input is expected to rule out.
    #[inline(always)]
    fn gains(&self) -> [f32; LANES] {
        let mut gains = [0.0; LANES];
        for (lane, gain) in gains.iter_mut().enumerate() {
            *gain = 2.0 * f32::from(self.unlike[lane]) / f32::from(self.counts[lane].max(1));
        }
        gains
    }
}

#[inline(always)]
fn largest(numbers: &[f32; LANES]) -> f32 {
    let larger = |one: f32, other: f32| if one > other { one } else { other };
    let halved: [f32; 8] = from_fn(|lane| larger(numbers[lane], numbers[lane + 8]));
    let four: [f32; 4] = from_fn(|lane| larger(halved[lane], halved[lane + 4]));
    larger(larger(four[0], four[2]), larger(four[1], four[3]))
}
