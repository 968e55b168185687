//! A file in blocks of whole rows, which stay in the cache while they are read.

use std::io::Read;

use super::content::Content;
use super::{MAX_ROW_BYTES, RowFault, too_long};

/// About how many bytes one thread takes at a time.
const BLOCK_BYTES: usize = 128 << 10;
/// This much is left for the next block, so that rows of totals are in the last.
const TAIL_BYTES: usize = 4 << 10;

pub(super) struct Block {
    pub(super) offset: usize,
    pub(super) bytes: Vec<u8>,
    pub(super) is_last: bool,
}

/// The blocks from the offset `start` on. They end after a fault.
pub(super) fn blocks(
    content: &Content<'_>,
    start: usize,
    separator: u8,
) -> impl Iterator<Item = Result<Block, RowFault>> + Send {
    let (mut reader, mut next, mut rest) = (content.open(start), Some(start), Vec::new());
    std::iter::from_fn(move || {
        let (offset, mut bytes) = (next.take()?, std::mem::take(&mut rest));
        let reader = reader.as_mut().map_err(|error| error.to_string());
        let end = reader.and_then(|reader| read_block(reader, &mut bytes, separator)).map_err(|why| (offset, why));
        Some(end.map(|end| {
            (next, rest) = (end.map(|end| offset + end), bytes.split_off(end.unwrap_or(bytes.len())));
            Block { offset, bytes, is_last: end.is_none() }
        }))
    })
}

/// Adds to `bytes` until they start with a block. Returns its length, or nothing if they are all that is left.
fn read_block(reader: &mut impl Read, bytes: &mut Vec<u8>, separator: u8) -> Result<Option<usize>, String> {
    for length in [BLOCK_BYTES, MAX_ROW_BYTES] {
        let wanted = length.saturating_sub(bytes.len());
        bytes.reserve_exact(wanted);
        if reader.take(wanted as u64).read_to_end(bytes).map_err(|error| error.to_string())? < wanted {
            return Ok(None);
        }
        if let Some(end) = last_row_end(&bytes[..filled(bytes, separator).len().saturating_sub(TAIL_BYTES)]) {
            return Ok(Some(end + 1));
        }
    }
    // A quote that stays open for this long is a stray one, such as the inch mark in `5" screen`.
    last_line_end(bytes).map(|end| Some(end + 1)).ok_or_else(too_long)
}

pub(super) fn last_line_end(text: &[u8]) -> Option<usize> {
    memchr::memrchr2(b'\n', b'\r', text)
}

/// The last line end that is outside any cell: one behind an even number of quotes.
fn last_row_end(text: &[u8]) -> Option<usize> {
    let mut end = last_line_end(text)?;
    let mut is_inside = has_odd_quotes(&text[..end]);
    while is_inside {
        let before = last_line_end(&text[..end])?;
        is_inside ^= has_odd_quotes(&text[before..end]);
        end = before;
    }
    Some(end)
}

pub(super) fn has_odd_quotes(text: &[u8]) -> bool {
    memchr::memchr_iter(b'"', text).count() % 2 == 1
}

/// The text without the empty rows, or the code fence, below it.
pub(super) fn filled(text: &[u8], separator: u8) -> &[u8] {
    let is_filler = |&byte: &u8| byte.is_ascii_whitespace() || byte == b'`' || byte == separator;
    &text[..text.iter().rposition(|byte| !is_filler(byte)).map_or(0, |last| last + 1)]
}
