//! RTU replies that may still come.
//!
//! An RTU reply does not name its request: all that tells two apart is the unit, the function and the length. But a
//! unit answers in order, so each reply rules out those that it would have sent earlier.

use std::time::Duration;

use tokio::time::Instant;

use super::layout::Block;

/// After this long, a reply is no longer expected.
const LATEST_REPLY: Duration = Duration::from_secs(60);

/// What can be seen of a request in its reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Shape {
    unit: u8,
    function: u8,
    data_bytes: usize,
}

impl Shape {
    pub(super) fn new(block: Block, request: &tokio_modbus::Request<'_>) -> Self {
        let function = request.function_code().value();
        Self { unit: block.unit, function, data_bytes: if function <= 4 { block.reply_bytes() } else { 0 } }
    }

    fn of_read(block: Block) -> Self {
        Self::new(block, &super::frame::read_request(block))
    }
}

/// Requests that got no reply, oldest first.
#[derive(Debug, Default)]
pub(super) struct Unanswered(Vec<(Shape, Instant)>);

impl Unanswered {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn add(&mut self, shape: Shape) {
        self.0.push((shape, Instant::now()));
    }

    /// Records that a request of this shape got a reply that fits it. An exception shows no length.
    pub(super) fn replied(&mut self, shape: Shape, is_exception: bool) {
        let fits =
            |owed: Shape| owed == shape || is_exception && (owed.unit, owed.function) == (shape.unit, shape.function);
        let earliest = self.0.iter().position(|(owed, _)| fits(*owed));
        let mut position = 0..;
        self.0.retain(|(owed, _)| {
            let is_later = position.next().zip(earliest).is_some_and(|(at, earliest)| at > earliest);
            is_later || owed.unit != shape.unit
        });
        if earliest.is_some() {
            self.add(shape);
        }
    }

    /// If a late reply could pass for that of `shape`: a read near `block` whose answer would rule it out.
    pub(super) fn probe(&mut self, shape: Shape, block: Block) -> Option<Block> {
        self.0.retain(|(_, sent)| sent.elapsed() < LATEST_REPLY);
        let earlier = &self.0[..=self.0.iter().rposition(|(owed, _)| *owed == shape)?];
        let step = if block.table.holds_bits() { 8 } else { 1 };
        let probe = |extra: u16| Block {
            count: 1 + extra * step,
            address: block.address.min(u16::MAX - extra * step),
            ..block
        };
        let is_distinct = |probe: &Block| earlier.iter().all(|(owed, _)| *owed != Shape::of_read(*probe));
        Some((0..124).map(probe).find(is_distinct).unwrap_or(probe(124)))
    }
}
