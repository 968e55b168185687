//! Where the model may be, when inputs can still be on their way to the system.

use crate::{EdgeId, Event, LabelId, NodeId, Result, Suspension};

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
    /// The nodes at which every input has arrived. The first is that of the likeliest order.
    settled: Vec<NodeId>,
    /// The places with inputs on their way, where an output could overtake them.
    behind: Vec<Place>,
    sent: Vec<LabelId>,
    /// In some order, an input arrived where the model does not take it. From there on anything conforms.
    pub(super) unspecified: bool,
}

impl Tracker {
    pub(super) fn restart(&mut self, synchronous: bool) {
        *self = Self { synchronous, settled: vec![Suspension::START], ..Self::default() };
    }

    #[inline]
    pub(super) fn node(&self) -> NodeId {
        self.settled.first().copied().unwrap_or(Suspension::START)
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.settled.iter().copied().chain(self.behind.iter().map(|&(node, _)| node))
    }

    /// Whether an input of the first node is specified in every order.
    #[inline]
    pub(super) fn may_send(&self, model: &Suspension<'_>, edge: EdgeId) -> bool {
        self.settled.iter().skip(1).all(|&node| model.edge_labelled(node, model.label_id(edge)).is_some())
    }

    /// Follows an event, given the first node's edge for it. Returns false, and stays put, if no order allows it.
    #[inline]
    pub(super) fn follow(&mut self, model: &mut Suspension<'_>, event: &Event, edge: Option<EdgeId>) -> Result<bool> {
        if let (Some(edge), [node], []) = (edge, &mut self.settled[..], &self.behind[..])
            && (self.synchronous || !model.is_input(edge) || !model.may_output(*node))
        {
            *node = model.target(edge)?;
            return Ok(true);
        }
        self.follow_every_order(model, event)
    }

    fn follow_every_order(&mut self, model: &mut Suspension<'_>, event: &Event) -> Result<bool> {
        let settled = self.settled.iter().map(|&node| (node, 0));
        let mut moved: Vec<Place> = Vec::new();
        if let Event::Input(_) = event {
            let Some(edge) = model.edge_for(self.node(), event) else { return Ok(false) };
            moved.extend(settled.map(|(node, _)| (node, 1)));
            self.behind.iter_mut().for_each(|(_, pending)| *pending += 1);
            self.sent.push(model.label_id(edge));
        } else {
            let behind = self.behind.iter().copied().filter(|_| *event != Event::Quiescence);
            for (node, pending) in settled.chain(behind) {
                if let Some(edge) = model.edge_for(node, event) {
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
