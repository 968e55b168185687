//! The rows of separated text, read in blocks that stay in the cache.

use std::io::Read;

use super::cells::{is_blank, split};
use super::content::Content;
use super::{MAX_ROW_BYTES, RowFault, Rows};
use crate::number::is_number;
use crate::schema::key;

/// About how many bytes one thread takes at a time.
const BLOCK_BYTES: usize = 128 << 10;
/// This much is left for the next block, so that rows of totals are in the last.
const TAIL_BYTES: usize = 4 << 10;

pub(super) struct Delimited<'a> {
    pub(super) content: &'a Content<'a>,
    /// The offset of the first row of data.
    pub(super) start: usize,
    pub(super) separator: u8,
    pub(super) header: Vec<Vec<u8>>,
    pub(super) expected: usize,
}

/// Whole rows.
pub(super) struct Block {
    offset: usize,
    bytes: Vec<u8>,
    is_last: bool,
}

impl Delimited<'_> {
    /// Reads on until `rest` starts with a block, and takes that from it.
    fn next_block(&self, reader: &mut impl Read, offset: usize, rest: &mut Vec<u8>) -> Result<Block, RowFault> {
        let mut bytes = std::mem::take(rest);
        let mut fill = |bytes: &mut Vec<u8>, length: usize| {
            let wanted = length.saturating_sub(bytes.len());
            bytes.reserve_exact(wanted.min(self.content.len()) + 1);
            let read = reader.by_ref().take(wanted as u64).read_to_end(bytes);
            read.map(|read| read < wanted).map_err(|error| (offset, error.to_string()))
        };
        let mut end = None;
        for length in [BLOCK_BYTES, MAX_ROW_BYTES] {
            if fill(&mut bytes, length)? {
                return Ok(Block { offset, bytes, is_last: true });
            }
            end = last_row_end(&bytes[..filled(&bytes, self.separator).len().saturating_sub(TAIL_BYTES)]);
            if end.is_some() {
                break;
            }
        }
        // A quote that stays open for this long is a stray one, such as the inch mark in `5" screen`.
        let end = end.or_else(|| last_line_end(&bytes));
        *rest = bytes.split_off(end.ok_or_else(|| (offset, super::too_long()))? + 1);
        Ok(Block { offset, bytes, is_last: false })
    }

    /// Whether a row holds a reading, or why it cannot.
    #[inline]
    fn is_reading(&self, cells: &[&[u8]]) -> Result<bool, String> {
        let width = self.header.len();
        // The first byte tells nearly every row from the header.
        let may_be_header = self.header.first().is_some_and(|first| first.first() == cells[0].first());
        if is_blank(cells) || (may_be_header && cells.iter().take(width).eq(&self.header)) {
            return Ok(false);
        }
        let fits = cells.get(width..).is_some_and(|extra| extra.iter().all(|cell| cell.is_empty()));
        if (!fits || width == 1) && (cells[0].starts_with(b"```") || cells[0].starts_with(b"# ")) {
            return Ok(false);
        }
        if fits { Ok(true) } else { Err(format!("this row has {} cells, but the header has {width}", cells.len())) }
    }
}

impl Rows for Delimited<'_> {
    type Piece = Block;

    fn expected(&self) -> usize {
        self.expected
    }

    fn pieces(&self) -> impl Iterator<Item = Result<Block, RowFault>> + Send {
        let (mut reader, mut next, mut rest) = (self.content.open(self.start), Some(self.start), Vec::new());
        std::iter::from_fn(move || {
            let offset = next.take()?;
            let reader = reader.as_mut().map_err(|error| (offset, error.to_string()));
            let block = reader.and_then(|reader| self.next_block(reader, offset, &mut rest));
            next = block.as_ref().ok().filter(|block| !block.is_last).map(|block| offset + block.bytes.len());
            Some(block)
        })
    }

    fn each(
        &self,
        block: &Block,
        mut visit: impl FnMut(&[&[u8]]) -> Result<(), String>,
    ) -> Result<Option<&'static str>, RowFault> {
        let text = if block.is_last { without_totals(&block.bytes, self.separator) } else { &block.bytes };
        let mut last = 0;
        split(text, self.separator, |offset, cells| {
            last = offset;
            let visited = self.is_reading(cells).and_then(|is_reading| if is_reading { visit(cells) } else { Ok(()) });
            visited.map_err(|message| (block.offset + offset, message))
        })?;
        // The CSV reader takes all that follows an unclosed quote for one cell.
        let row = text[last..].trim_ascii();
        if last_line_end(row).is_some() && has_odd_quotes(row) {
            return Err((block.offset + last, "a quote opens in this row and never closes".into()));
        }
        Ok((text.len() < block.bytes.len()).then_some("skipped a row of totals below the data"))
    }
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

fn has_odd_quotes(text: &[u8]) -> bool {
    memchr::memchr_iter(b'"', text).count() % 2 == 1
}

/// The text without the empty rows, or the code fence, below it.
fn filled(text: &[u8], separator: u8) -> &[u8] {
    let is_filler = |&byte: &u8| byte.is_ascii_whitespace() || byte == b'`' || byte == separator;
    &text[..text.iter().rposition(|byte| !is_filler(byte)).map_or(0, |last| last + 1)]
}

/// The text without a spreadsheet's summary at its end: rows of one of these words, then nothing but numbers.
pub(super) fn without_totals(mut text: &[u8], separator: u8) -> &[u8] {
    loop {
        let body = filled(text, separator);
        let Some(offset) = last_line_end(body) else { return text };
        let is_totals = split(&body[offset..], separator, |_, cells| {
            let mut filled = cells.iter().filter(|cell| !cell.is_empty()).map(|cell| String::from_utf8_lossy(cell));
            let word = filled.next().map(|cell| key(&cell)).unwrap_or_default();
            let is_summary = ["total", "totals", "grandtotal", "sum", "average", "mean"].contains(&word.as_str());
            Err(is_summary && filled.all(|cell| is_number(&cell)))
        });
        if is_totals != Err(true) {
            return text;
        }
        text = &text[..offset];
    }
}
