//! Merging the reads of neighbouring signals.

use super::layout::Block;

/// How much one read may ask for.
#[derive(Debug, Clone, Copy)]
pub(super) struct Caps {
    pub(super) registers: u16,
    pub(super) bits: u16,
    /// How many unwanted addresses in a row the user says that the device will read.
    pub(super) gap: u16,
}

/// The fewest reads that cover `wanted`, which is sorted, each with how many of those it covers. No value is split.
pub(super) fn plan(wanted: impl IntoIterator<Item = Block>, caps: Caps) -> Vec<(Block, usize)> {
    let mut reads: Vec<(Block, usize)> = Vec::new();
    for next in wanted {
        match reads.last_mut().and_then(|last| Some((merge(last.0, next, caps)?, last))) {
            Some((merged, last)) => *last = (merged, last.1 + 1),
            None => reads.push((next, 1)),
        }
    }
    reads
}

fn merge(read: Block, next: Block, caps: Caps) -> Option<Block> {
    let cap = if read.table.holds_bits() { caps.bits } else { caps.registers };
    let count = u16::try_from(read.end().max(next.end()) - u32::from(read.address)).ok()?;
    let is_near = u32::from(next.address) <= read.end() + u32::from(caps.gap);
    ((read.unit, read.table) == (next.unit, next.table) && is_near && count <= cap).then_some(Block { count, ..read })
}
