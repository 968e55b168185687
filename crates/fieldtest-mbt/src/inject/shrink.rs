//! Looks for the smallest case that breaks the same check.
//!
//! proptest shrinks one value at a time, which leaves a failure at an exact difference where it is. Here channels also
//! move together, and trade what they hold.

use std::collections::HashSet;

use super::{Failure, Frame, Inputs, Session};
use crate::{Result, Sut};

/// Beyond this many channels, only those that share a threshold move in pairs.
const PAIRWISE_CHANNELS: usize = 8;

/// Replaces the failure with a smaller one, and says what was done.
pub(super) async fn shrink(session: &mut Session<'_, impl Sut>, failure: &mut Failure, tries: usize) -> String {
    let (inputs, original) = (session.inputs().clone(), failure.frames());
    let mut shrinker = Shrinker { session, inputs, best: failure, tried: HashSet::new(), tries, found: 0 };
    let outcome = shrinker.run().await;
    let (used, from, to) = (shrinker.tried.len(), original.len(), shrinker.best.exchanges.len());
    match outcome {
        Err(error) => format!("shrinking stopped early: {error}"),
        Ok(()) if used == tries => "shrinking stopped at its limit, so a smaller case may exist".into(),
        Ok(()) if shrinker.found == 0 => "the failure did not come back after a reset, so it is not shrunk".into(),
        Ok(()) => format!("shrunk from {from} frames to {to} in {used} tries, each after a reset"),
    }
}

struct Shrinker<'s, 'a, S> {
    session: &'s mut Session<'a, S>,
    inputs: Inputs,
    best: &'s mut Failure,
    tried: HashSet<Vec<String>>,
    tries: usize,
    /// How many tries have failed as the original did.
    found: usize,
}

impl<S: Sut> Shrinker<'_, '_, S> {
    async fn run(&mut self) -> Result<()> {
        // Most failures need only their last frame. Trying that first saves a silent device many timeouts.
        let original = self.best.frames();
        if !self.attempt(original[original.len() - 1..].to_vec()).await? && !self.attempt(original).await? {
            return Ok(());
        }
        loop {
            let found = self.found;
            self.drop_frames().await?;
            self.unify_frames().await?;
            for at in (0..self.best.exchanges.len()).rev() {
                self.simplify_frame(at).await?;
            }
            if self.found == found {
                return Ok(());
            }
        }
    }

    /// Runs a case that is new, and keeps it if it breaks the same check.
    async fn attempt(&mut self, case: Vec<Frame>) -> Result<bool> {
        let texts = case.iter().map(Frame::to_string).collect();
        if case.is_empty() || self.tried.len() == self.tries || !self.tried.insert(texts) {
            return Ok(false);
        }
        if let Some(failure) = self.session.reset().await? {
            return Err(crate::Error::sut("on reset", failure.reason.into()));
        }
        for frame in case {
            if let Some(failure) = self.session.inject(frame).await? {
                let is_same = (&failure.check, &failure.location) == (&self.best.check, &self.best.location);
                if !is_same || failure.exchanges.is_empty() {
                    break;
                }
                *self.best = failure;
                self.found += 1;
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn drop_frames(&mut self) -> Result<()> {
        let mut size = self.best.exchanges.len() / 2;
        while size > 0 {
            let mut start = 0;
            while start + size < self.best.exchanges.len() {
                let mut case = self.best.frames();
                case.drain(start..start + size);
                // Two frames that undo each other can lie at any offset.
                start += if self.attempt(case).await? {
                    0
                } else if size <= 2 {
                    1
                } else {
                    size
                };
            }
            size = if size == 3 { 2 } else { size / 2 };
        }
        Ok(())
    }

    /// Makes frames equal to others, so that they read as repeats and shrink together.
    async fn unify_frames(&mut self) -> Result<()> {
        for at in 0..self.best.exchanges.len() {
            let case = self.best.frames();
            // Driving straight to where the failure lies may take fewer frames than the way that it was found.
            if let [lead_up @ .., last] = case.as_slice()
                && let Some(frame) = lead_up.get(at)
            {
                let straight = vec![frame.clone(); lead_up.len()].into_iter().chain([last.clone()]);
                if lead_up.iter().all(|other| other == frame) || self.attempt(straight.collect()).await? {
                    return self.drop_frames().await;
                }
            }
        }
        Ok(())
    }

    /// Tries another frame in place of the one at `at` and of all that equal it.
    async fn replace(&mut self, at: usize, with: Frame) -> Result<bool> {
        let case = self.best.frames();
        // Sending what the test was told not to send could break a check that only knows valid frames.
        let Some(old) = case.get(at).filter(|old| old.damage() == with.damage() && **old != with) else {
            return Ok(false);
        };
        self.attempt(case.iter().map(|frame| if frame == old { with.clone() } else { frame.clone() }).collect()).await
    }

    fn frame(&self, at: usize) -> Option<Frame> {
        self.best.exchanges.get(at).map(|exchange| exchange.frame.clone())
    }

    /// The frame's numbers, with `None` for a field that is no number. A field beyond the last channel counts as its.
    fn numbers(&self, at: usize) -> Vec<Option<i64>> {
        let fields = self.frame(at).map_or_else(Vec::new, |frame| frame.fields().to_vec());
        fields.iter().enumerate().map(|(field, text)| self.channel(field).read(text)).collect()
    }

    fn channel(&self, field: usize) -> &super::inputs::Channel {
        &self.inputs.channels[field.min(self.inputs.channels.len() - 1)]
    }

    /// How far a field is from its simplest value; one out of range stays out of range.
    fn excess(&self, field: usize, steps: i64) -> i64 {
        let channel = self.channel(field);
        steps.saturating_sub(if channel.holds(steps) {
            channel.simplest()
        } else {
            steps.clamp(channel.min - 1, channel.max + 1)
        })
    }

    /// Tries the frame at `at` with some of its numbers changed.
    async fn change(&mut self, at: usize, changes: Vec<(usize, i64)>) -> Result<bool> {
        let Some(mut fields) = self.frame(at).map(|frame| frame.fields().to_vec()) else { return Ok(false) };
        for (field, steps) in changes {
            fields[field] = self.channel(field).show(steps);
        }
        self.replace(at, self.inputs.frame_of_fields(fields)).await
    }

    async fn simplify_frame(&mut self, at: usize) -> Result<()> {
        let channels = self.inputs.channels.len();
        if let Some(frame) = self.frame(at).filter(|frame| frame.fields().len() > channels + 1) {
            self.replace(at, self.inputs.frame_of_fields(frame.fields()[..=channels].to_vec())).await?;
        }
        let numbers = self.numbers(at).into_iter().enumerate().filter_map(|(field, steps)| Some((field, steps?)));
        self.change(at, numbers.map(|(field, steps)| (field, steps - self.excess(field, steps))).collect()).await?;

        let fields = self.numbers(at).len();
        let few = if fields <= PAIRWISE_CHANNELS { fields } else { 0 };
        let pairs: Vec<[usize; 2]> = (0..few).flat_map(|a| (a + 1..few).map(move |b| [a, b])).collect();
        let mut groups: Vec<Vec<usize>> = vec![(0..fields).collect()];
        groups.extend(self.inputs.quantities.iter().map(|quantity| [&quantity.plus[..], &quantity.minus].concat()));
        groups.extend((0..fields).map(|field| vec![field]).chain(pairs.iter().map(Vec::from)));
        for group in groups {
            self.lower(at, &group).await?;
        }
        for [a, b] in pairs {
            if let Some(&[Some(from), .., Some(to)]) = self.numbers(at).get(a..=b)
                && self.frame(at).is_some_and(|frame| frame.damage().is_none())
            {
                let moved = self.excess(a, from).min(self.channel(b).max - to).max(0);
                self.change(at, vec![(a, from - moved), (b, to + moved)]).await?;
            }
        }
        Ok(())
    }

    /// Moves a group of fields toward their simplest values by one amount, as far as the failure stays.
    async fn lower(&mut self, at: usize, group: &[usize]) -> Result<()> {
        let mut stride = i64::MAX;
        while stride > 0 {
            let numbers = self.numbers(at);
            let member =
                |&field: &usize| numbers.get(field).copied()?.map(|steps| (field, steps, self.excess(field, steps)));
            let Some(members) = group.iter().map(member).collect::<Option<Vec<_>>>() else { break };
            stride = stride.min(members.iter().map(|member| member.2.saturating_abs()).min().unwrap_or(0));
            let changes = members.iter().map(|&(field, steps, excess)| (field, steps - stride * excess.signum()));
            if stride > 0 && !self.change(at, changes.collect()).await? {
                stride /= 2;
            }
        }
        Ok(())
    }
}
