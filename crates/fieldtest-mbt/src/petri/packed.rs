//! Visits every marking of a net, with many places packed in each machine word.
//!
//! Each place has a field whose top bit is kept clear. Setting those bits and subtracting a transition's weights
//! compares all of a word's places at once: a top bit survives where there were tokens enough.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::net::{Firing, Marking, Net};
use crate::data::{self, Values};
use crate::space::IndexSet;
use crate::{Error, Result, Rng};

/// The most words that all markings together may fill: 1 GiB.
const MOST_WORDS: usize = 1 << 27;
const MOST_VALUATIONS: usize = 1_000_000;

/// Early markings, and then one in so many, are compared with their ancestors to see whether the net can pump.
const ALWAYS_COMPARED: usize = 1024;
const COMPARED_EVERY: usize = 61;
const MOST_ANCESTORS: usize = 1024;

/// How many dead markings are kept as examples.
const EXAMPLES: usize = 5;

/// What a search found before it ended.
#[derive(Default)]
pub(super) struct Census {
    pub(super) markings: usize,
    pub(super) edges: usize,
    pub(super) fired: Vec<bool>,
    pub(super) dead: usize,
    /// The first dead markings, each with the transitions that lead to it.
    pub(super) deadlocks: Vec<(Marking, Vec<u32>)>,
    /// Transitions that can be repeated for ever, and the places that then grow. Finding them ends the search.
    pub(super) pump: Option<(Vec<u32>, Vec<u32>)>,
}

pub(super) fn explore(net: &Net, limit: usize) -> Result<Census> {
    let weights = net.firings.iter().flat_map(|firing| firing.takes.iter().chain(&firing.gives));
    let largest = weights.chain(&net.tokens).map(|&(_, count)| count).max().unwrap_or(1);
    let mut bits = (largest.ilog2() as usize + 2).next_power_of_two();
    loop {
        match Search::new(net, Layout::new(bits, net.places.len()), limit).run()? {
            Ok(census) => return Ok(census),
            Err(Overflow(firing)) if bits == 32 => return Err(net.overflow(&net.firings[firing])),
            Err(Overflow(_)) => bits *= 2,
        }
    }
}

/// This transition filled a place beyond its field.
struct Overflow(usize);

#[derive(Clone, Copy)]
struct Layout {
    bits: usize,
    /// The words that hold places. One more holds the number of the variables' values, if there are variables.
    words: usize,
    /// The lowest and the top bit of every field.
    ones: u64,
    tops: u64,
}

impl Layout {
    fn new(bits: usize, places: usize) -> Self {
        let ones = u64::MAX / ((1 << bits) - 1);
        Self { bits, words: (places * bits).div_ceil(64), ones, tops: ones << (bits - 1) }
    }

    /// The word of a place, and a count shifted into its field.
    fn field(&self, place: u32, count: u32) -> (usize, u64) {
        let bit = place as usize * self.bits;
        (bit / 64, u64::from(count) << (bit % 64))
    }

    fn count(&self, words: &[u64], place: u32) -> u32 {
        let bit = place as usize * self.bits;
        (words[bit / 64] >> (bit % 64) & ((1 << self.bits) - 1)) as u32
    }

    /// The top bits of the fields in which `held` has at least `needed`.
    #[inline]
    fn enough(&self, held: u64, needed: u64) -> u64 {
        ((held | self.tops) - needed) & self.tops
    }
}

/// What a transition does to one word.
#[derive(Clone, Copy)]
struct Part {
    word: usize,
    takes: u64,
    gives: u64,
}

struct Rule {
    parts: Vec<Part>,
    /// A marking's hash is a weighted sum of its tokens, so each firing adds the same to it.
    hash_change: u64,
    /// Whether it has no guard, update or inhibitor.
    is_plain: bool,
}

struct Search<'n> {
    net: &'n Net,
    layout: Layout,
    width: usize,
    rules: Vec<Rule>,
    can_grow: bool,
    limit: usize,
    /// All markings, end to end, in the order found.
    words: Vec<u64>,
    hashes: Vec<u64>,
    /// The marking and the transition that found each marking.
    parents: Vec<(u32, u32)>,
    table: HashTable<u32>,
    valuations: IndexSet<Values>,
}

const VALUATION_KEY: u64 = 0x9e37_79b9_7f4a_7c15;

impl<'n> Search<'n> {
    fn new(net: &'n Net, layout: Layout, limit: usize) -> Self {
        let mut rng = Rng::new(0);
        let keys: Vec<u64> = net.places.iter().map(|_| rng.next_u64()).collect();
        let hash = |weights: &[(u32, u32)]| {
            weights
                .iter()
                .fold(0_u64, |sum, &(place, count)| sum.wrapping_add(keys[place as usize].wrapping_mul(count.into())))
        };
        let rule = |firing: &Firing| {
            let mut parts = std::collections::BTreeMap::new();
            for (weights, taken) in [(&firing.takes, true), (&firing.gives, false)] {
                for (word, field) in weights.iter().map(|&(place, count)| layout.field(place, count)) {
                    let part = parts.entry(word).or_insert(Part { word, takes: 0, gives: 0 });
                    *(if taken { &mut part.takes } else { &mut part.gives }) |= field;
                }
            }
            Rule {
                parts: parts.into_values().collect(),
                hash_change: hash(&firing.gives).wrapping_sub(hash(&firing.takes)),
                is_plain: firing.guards.is_empty() && firing.updates.is_empty() && firing.inhibitors.is_empty(),
            }
        };
        let sum = |weights: &[(u32, u32)]| weights.iter().map(|&(_, count)| u64::from(count)).sum::<u64>();
        let initial = net.initial();
        let width = layout.words + usize::from(!initial.values.is_empty());
        let mut words = vec![0; width];
        initial
            .tokens
            .iter()
            .map(|&(place, count)| layout.field(place, count))
            .for_each(|(word, field)| words[word] |= field);
        let (first_hash, mut table) = (hash(&initial.tokens), HashTable::new());
        table.insert_unique(first_hash, 0, |_| first_hash);
        Self {
            net,
            layout,
            width,
            rules: net.firings.iter().map(rule).collect(),
            can_grow: net.firings.iter().any(|firing| sum(&firing.gives) > sum(&firing.takes)),
            limit: limit.min(MOST_WORDS / width.max(1)),
            words,
            hashes: vec![first_hash],
            parents: vec![(0, 0)],
            table,
            valuations: [initial.values].into_iter().collect(),
        }
    }

    fn run(mut self) -> Result<Result<Census, Overflow>> {
        let (net, layout) = (self.net, self.layout);
        let mut census = Census { fired: vec![false; self.rules.len()], ..Census::default() };
        let (mut current, mut next, mut enabled) = (vec![0; self.width], vec![0; self.width], Vec::new());
        while let Some(&hash) = self.hashes.get(census.markings) {
            let index = census.markings;
            current.copy_from_slice(self.packed(index));
            self.find_enabled(&current, &mut enabled);
            let edges_before = census.edges;
            for &transition in &enabled {
                let rule = &self.rules[transition];
                next.iter_mut().zip(&current).for_each(|(next, current)| *next = *current);
                let (mut hash, mut filled) = (hash.wrapping_add(rule.hash_change), 0);
                for part in &rule.parts {
                    next[part.word] = next[part.word] - part.takes + part.gives;
                    filled |= next[part.word];
                }
                if !rule.is_plain && !self.apply_data(&net.firings[transition], &current, &mut next, &mut hash)? {
                    continue;
                }
                if filled & layout.tops != 0 {
                    return Ok(Err(Overflow(transition)));
                }
                census.edges += 1;
                census.fired[transition] = true;
                if self.insert(&next, hash, (index as u32, transition as u32))? {
                    census.pump = self.pump();
                    if census.pump.is_some() {
                        return Ok(Ok(census));
                    }
                }
            }
            if census.edges == edges_before {
                census.dead += 1;
                if census.dead <= EXAMPLES {
                    census.deadlocks.push((self.unpacked(index), self.firings_between(0, index)));
                }
            }
            census.markings += 1;
        }
        Ok(Ok(census))
    }

    fn packed(&self, index: usize) -> &[u64] {
        &self.words[index * self.width..][..self.width]
    }

    fn values(&self, words: &[u64]) -> &Values {
        &self.valuations[words.get(self.layout.words).map_or(0, |&number| number as usize)]
    }

    fn unpacked(&self, index: usize) -> Marking {
        let words = self.packed(index);
        let counts = (0..self.net.places.len() as u32).map(|place| (place, self.layout.count(words, place)));
        Marking { tokens: counts.filter(|&(_, count)| count > 0).collect(), values: self.values(words).clone() }
    }

    /// The transitions that have tokens enough. Only those listed under a marked place are looked at.
    #[inline]
    fn find_enabled(&self, words: &[u64], enabled: &mut Vec<usize>) {
        let layout = self.layout;
        enabled.clear();
        let mut consider = |place: usize| {
            let has_tokens = |part: &Part| layout.enough(words[part.word], part.takes) == layout.tops;
            let candidates = self.net.triggered[place].iter().map(|&transition| transition as usize);
            enabled.extend(candidates.filter(|&transition| self.rules[transition].parts.iter().all(has_tokens)));
        };
        for (word, &held) in words[..layout.words].iter().enumerate() {
            let mut marked = layout.enough(held, layout.ones);
            while marked != 0 {
                consider((word * 64 + marked.trailing_zeros() as usize) >> layout.bits.trailing_zeros());
                marked &= marked - 1;
            }
        }
        consider(self.net.places.len());
    }

    /// Checks inhibitors and guards, and runs the updates. Returns whether the transition fires.
    fn apply_data(&mut self, firing: &Firing, current: &[u64], next: &mut [u64], hash: &mut u64) -> Result<bool> {
        if firing.inhibitors.iter().any(|&(place, weight)| self.layout.count(current, place) >= weight)
            || !firing.guards_hold(self.values(current))?
        {
            return Ok(false);
        }
        let values = data::updated(self.values(current), &firing.updates)?;
        if let Some(number) = next.get_mut(self.layout.words).filter(|_| !firing.updates.is_empty()) {
            let before = std::mem::replace(number, self.valuations.insert_full(values).0 as u64);
            *hash = hash.wrapping_add(number.wrapping_sub(before).wrapping_mul(VALUATION_KEY));
        }
        let room = data::room_for(MOST_VALUATIONS, &self.valuations[0]);
        match self.valuations.len() > room {
            true => Err(data::too_many_states(room, &self.net.scope, self.valuations.iter())),
            false => Ok(true),
        }
    }

    /// Returns whether the marking is new.
    #[inline]
    fn insert(&mut self, marking: &[u64], hash: u64, parent: (u32, u32)) -> Result<bool> {
        let (words, width, hashes) = (&self.words, self.width, &self.hashes);
        let same = |&index: &u32| marking.iter().zip(&words[index as usize * width..]).all(|(a, b)| a == b);
        let Entry::Vacant(slot) = self.table.entry(hash, same, |&index| hashes[index as usize]) else {
            return Ok(false);
        };
        slot.insert(hashes.len() as u32);
        if self.words.len() + width > self.words.capacity() {
            // Doubling would pass the limit on memory.
            self.words.reserve_exact(self.words.len().min(((self.limit + 1) * width).saturating_sub(self.words.len())));
        }
        self.words.extend_from_slice(marking);
        self.hashes.push(hash);
        self.parents.push(parent);
        if self.hashes.len() <= self.limit {
            return Ok(true);
        }
        Err(match data::too_many_states(self.limit, &self.net.scope, self.valuations.iter()) {
            Error::Limit { limit, .. } => Error::Limit { what: "markings in the net", limit },
            error => error,
        })
    }

    fn lineage(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&index| (index > 0).then(|| self.parents[index].0 as usize))
    }

    fn firings_between(&self, ancestor: usize, index: usize) -> Vec<u32> {
        let way = self.lineage(index).take_while(|&index| index != ancestor);
        let mut firings: Vec<u32> = way.map(|index| self.parents[index].1).collect();
        firings.reverse();
        firings
    }

    /// If the newest marking covers an ancestor, the firings between the two can go on for ever.
    fn pump(&self) -> Option<(Vec<u32>, Vec<u32>)> {
        let (newest, layout) = (self.hashes.len() - 1, self.layout);
        if !self.can_grow || newest > ALWAYS_COMPARED && !newest.is_multiple_of(COMPARED_EVERY) {
            return None;
        }
        let (places, valuation) = self.packed(newest).split_at(layout.words);
        self.lineage(newest).skip(1).take(MOST_ANCESTORS).find_map(|ancestor| {
            let earlier = self.packed(ancestor);
            let covers = places.iter().zip(earlier).all(|(&now, &then)| layout.enough(now, then) == layout.tops);
            if !covers || *valuation != earlier[layout.words..] {
                return None;
            }
            let grown = super::coverability::growth(self.net, &self.unpacked(ancestor), &self.unpacked(newest))?;
            Some((self.firings_between(ancestor, newest), grown))
        })
    }
}
