//! Where the model may be, when inputs can still be on their way to the system.

use crate::suspension::QUIESCENCE;
use crate::{EdgeId, Label, LabelId, NodeId, Result, Suspension};

/// More possibilities than this are not followed: the tester resets instead.
const MAX_PLACES: usize = 512;

/// A node, and how many of the latest inputs have yet to arrive there.
type Place = (NodeId, usize);

/// Follows every order in which the system may have seen the events.
///
/// Inputs arrive in order, and so do outputs, but an output observed after an input was sent may have left before it
/// arrived. Silence proves that every input has arrived.
#[derive(Debug, Default)]
pub(super) struct Tracker {
    synchronous: bool,
    /// The node of the likeliest order.
    node: NodeId,
    /// Whether there is more to know than that node. Only then do the other fields matter.
    in_doubt: bool,
    /// The nodes at which every input has arrived, that one first.
    settled: Vec<NodeId>,
    /// The places with inputs on their way, where an output could overtake them.
    behind: Vec<Place>,
    sent: Vec<LabelId>,
    /// In some order, an input arrived where the model does not take it. From there on anything conforms.
    pub(super) unspecified: bool,
}

impl Tracker {
    #[inline]
    pub(super) fn restart(&mut self, synchronous: bool) {
        (self.synchronous, self.node, self.in_doubt, self.unspecified) = (synchronous, Suspension::START, false, false);
        self.settled.clear();
        self.behind.clear();
        self.sent.clear();
    }

    #[inline]
    pub(super) fn node(&self) -> NodeId {
        self.node
    }

    #[inline]
    pub(super) fn is_in_doubt(&self) -> bool {
        self.in_doubt
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = NodeId> {
        let others = self.settled.iter().skip(1).copied().chain(self.behind.iter().map(|&(node, _)| node));
        std::iter::once(self.node).chain(others)
    }

    /// Whether an input of the first node is specified in every order.
    #[inline]
    pub(super) fn may_send(&self, model: &Suspension<'_>, edge: EdgeId) -> bool {
        !self.in_doubt || self.is_taken_by_all(model, model.label_id(edge))
    }

    #[cold]
    fn is_taken_by_all(&self, model: &Suspension<'_>, input: LabelId) -> bool {
        self.settled.iter().all(|&node| model.edge_labelled(node, input).is_some())
    }

    /// Follows an event, given the first node's edge for it. Returns false, and stays put, if no order allows it.
    #[inline(always)]
    pub(super) fn follow(&mut self, model: &mut Suspension<'_>, event: LabelId, edge: Option<EdgeId>) -> Result<bool> {
        if let Some(edge) = edge
            && !self.in_doubt
            && (self.synchronous || !model.is_input(edge) || !model.may_output(self.node))
        {
            self.node = model.target(edge)?;
            return Ok(true);
        }
        self.follow_every_order(model, event)
    }

    #[cold]
    fn follow_every_order(&mut self, model: &mut Suspension<'_>, event: LabelId) -> Result<bool> {
        if !self.in_doubt {
            self.settled.clear();
            self.settled.push(self.node);
        }
        let settled = self.settled.iter().map(|&node| (node, 0));
        let mut moved: Vec<Place> = Vec::new();
        if let Label::Input(_) = model.space().label(event) {
            if model.edge_labelled(self.node, event).is_none() {
                return Ok(false);
            }
            moved.extend(settled.map(|(node, _)| (node, 1)));
            self.behind.iter_mut().for_each(|(_, pending)| *pending += 1);
            self.sent.push(event);
        } else {
            let behind = self.behind.iter().copied().filter(|_| event != QUIESCENCE);
            for (node, pending) in settled.chain(behind) {
                if let Some(edge) = model.edge_labelled(node, event) {
                    moved.push((model.target(edge)?, pending));
                }
            }
            if moved.is_empty() {
                return Ok(false);
            }
            self.behind.clear();
        }
        self.settled.clear();
        for place in moved {
            self.deliver(model, place)?;
        }
        self.unspecified |= self.settled.len() + self.behind.len() > MAX_PLACES;
        self.node = self.settled.first().copied().unwrap_or(Suspension::START);
        self.in_doubt = self.unspecified || self.settled.len() != 1 || !self.behind.is_empty();
        if self.behind.is_empty() {
            self.sent.clear();
        }
        Ok(true)
    }

    /// Lets the pending inputs arrive one by one, and keeps each place on the way that has an output.
    fn deliver(&mut self, model: &mut Suspension<'_>, (mut node, pending): Place) -> Result<()> {
        for pending in (1..=pending).rev() {
            if !self.synchronous && model.may_output(node) {
                if self.behind.contains(&(node, pending)) {
                    return Ok(());
                }
                self.behind.push((node, pending));
            }
            let Some(edge) = model.edge_labelled(node, self.sent[self.sent.len() - pending]) else {
                self.unspecified = true;
                return Ok(());
            };
            node = model.target(edge)?;
        }
        if !self.settled.contains(&node) {
            self.settled.push(node);
        }
        Ok(())
    }
}
