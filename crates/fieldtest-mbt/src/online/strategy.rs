//! Test selection.

use crate::{EdgeId, NodeId, Result, Rng, Suspension};

/// What a strategy may ask for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    /// Send the input on this edge, one of [`Suspension::inputs`].
    Input(EdgeId),
    /// Wait for an output, or for the timeout.
    Observe,
    /// Reset the system.
    Reset,
}

/// Decides what an online tester does next. No strategy can make the tester fail a conforming system.
///
/// An output that arrives first overrules a choice, so learn what happened from [`record`](Self::record).
pub trait Strategy {
    /// Chooses at the node that the trace so far leads to. It is not asked straight after an input at a node that has
    /// no inputs: there the tester observes.
    fn choose(&mut self, model: &mut Suspension<'_>, node: NodeId, rng: &mut Rng) -> Result<Choice>;

    /// Takes note that an edge was followed.
    fn record(&mut self, _model: &Suspension<'_>, _edge: EdgeId) {}

    /// Takes note that the system was reset.
    fn restart(&mut self) {}
}

impl<S: Strategy + ?Sized> Strategy for Box<S> {
    fn choose(&mut self, model: &mut Suspension<'_>, node: NodeId, rng: &mut Rng) -> Result<Choice> {
        S::choose(self, model, node, rng)
    }

    fn record(&mut self, model: &Suspension<'_>, edge: EdgeId) {
        S::record(self, model, edge);
    }

    fn restart(&mut self) {
        S::restart(self);
    }
}

/// A uniform random walk: each input is as likely as any other, and as observing where an output may come.
///
/// It listens for silence only at a dead end, and then resets.
#[derive(Debug, Clone, Default)]
pub struct Random {
    reset_chance: f64,
    heard_silence: bool,
}

impl Random {
    /// Also resets with this probability wherever an input could be sent, for a model with no way back.
    pub fn reset_chance(self, reset_chance: f64) -> Self {
        Self { reset_chance, ..self }
    }
}

impl Strategy for Random {
    #[inline]
    fn choose(&mut self, model: &mut Suspension<'_>, node: NodeId, rng: &mut Rng) -> Result<Choice> {
        let (mut inputs, may_output) = (model.inputs(node), model.may_output(node));
        if inputs.is_empty() {
            return Ok(if self.heard_silence { Choice::Reset } else { Choice::Observe });
        }
        if self.reset_chance > 0.0 && rng.chance(self.reset_chance) {
            return Ok(Choice::Reset);
        }
        let pick = rng.below(inputs.len() + usize::from(may_output));
        Ok(inputs.nth(pick).map_or(Choice::Observe, Choice::Input))
    }

    #[inline]
    fn record(&mut self, model: &Suspension<'_>, edge: EdgeId) {
        self.heard_silence = model.is_quiescence(edge);
    }

    fn restart(&mut self) {
        self.heard_silence = false;
    }
}
