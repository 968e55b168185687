//! The rows of separated text.

use super::blocks::{Block, blocks, filled, has_odd_quotes, last_line_end};
use super::cells::{is_blank, split};
use super::content::Content;
use super::{RowFault, Rows};
use crate::number::is_number;
use crate::schema::key;

pub(super) struct Delimited<'a> {
    pub(super) content: &'a Content<'a>,
    /// The offset of the first row of data.
    pub(super) start: usize,
    pub(super) separator: u8,
    pub(super) header: Vec<Vec<u8>>,
    pub(super) expected: usize,
}

impl Delimited<'_> {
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
        blocks(self.content, self.start, self.separator)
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
