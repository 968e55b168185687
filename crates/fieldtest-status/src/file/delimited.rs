//! Splitting separated text into rows and cells.

use super::{RowFault, Rows};
use std::ops::Range;

/// About how many bytes one thread takes at a time.
const PART_BYTES: usize = 1 << 20;

pub(super) struct Delimited<'a> {
    text: &'a str,
    separator: u8,
    header: Vec<String>,
    parts: Vec<Range<usize>>,
}

impl<'a> Delimited<'a> {
    pub(super) fn new(text: &'a str, body: Range<usize>, separator: u8, header: Vec<String>) -> Self {
        let bytes = &text.as_bytes()[..body.end];
        let mut parts = Vec::new();
        let mut start = body.start;
        while start < body.end {
            let rest = bytes.get(start + PART_BYTES..).unwrap_or_default();
            let end = memchr::memchr(b'\n', rest).map_or(body.end, |at| start + PART_BYTES + at + 1);
            // Behind an odd number of quotes, a line end may be inside a cell.
            let end =
                if memchr::memchr_iter(b'"', &bytes[start..end]).count().is_multiple_of(2) { end } else { body.end };
            parts.push(start..end);
            start = end;
        }
        Self { text, separator, header, parts }
    }

    /// Whether a row holds a reading, or why it cannot.
    #[inline]
    fn is_reading(&self, cells: &[&str]) -> Result<bool, String> {
        let width = self.header.len();
        if is_blank(cells) || cells.iter().take(width).eq(&self.header) {
            return Ok(false);
        }
        let fits = cells.get(width..).is_some_and(|extra| extra.iter().all(|cell| cell.is_empty()));
        if (!fits || width == 1) && (cells[0].starts_with("```") || cells[0].starts_with("# ")) {
            return Ok(false);
        }
        if fits { Ok(true) } else { Err(format!("this row has {} cells, but the header has {width}", cells.len())) }
    }
}

impl Rows for Delimited<'_> {
    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn each(&self, part: usize, mut visit: impl FnMut(&[&str]) -> Result<(), String>) -> Result<(), RowFault> {
        let range = self.parts[part].clone();
        let mut last = range.start;
        split(&self.text[range.clone()], self.separator, |offset, cells| {
            last = range.start + offset;
            let visited = self.is_reading(cells).and_then(|is_reading| if is_reading { visit(cells) } else { Ok(()) });
            visited.map_err(|message| (last, message))
        })?;
        // The CSV reader takes all that follows an unclosed quote for one cell.
        let row = self.text[last..range.end].trim();
        if row.contains(['\n', '\r']) && row.matches('"').count() % 2 == 1 {
            return Err((last, "a quote opens in this row and never closes".into()));
        }
        Ok(())
    }
}

/// Whether a row is empty, or only a rule of dashes. In a single column, a dash is a missing value.
#[inline]
pub(super) fn is_blank(cells: &[&str]) -> bool {
    cells != ["-"] && cells.iter().all(|cell| cell.bytes().all(|byte| byte == b'-'))
}

/// Calls `visit` with the offset and the trimmed cells of each line.
pub(super) fn split<E>(
    text: &str,
    separator: u8,
    mut visit: impl FnMut(usize, &[&str]) -> Result<(), E>,
) -> Result<(), E> {
    if memchr::memchr(b'"', text.as_bytes()).is_some() {
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        let mut record = csv::StringRecord::new();
        // Reading valid UTF-8 from memory, with rows of any length, cannot fail.
        while reader.read_record(&mut record).unwrap_or(false) {
            let cells: Vec<_> = record.iter().map(unquote_spaced).collect();
            visit(record.position().map_or(0, |position| position.byte() as usize), &cells)?;
        }
        return Ok(());
    }
    // With no quotes, cells are slices of the text, and reading them in place is twice as fast.
    let (mut cells, mut line, mut start) = (Vec::new(), 0, 0);
    for end in memchr::memchr3_iter(separator, b'\n', b'\r', text.as_bytes()).chain([text.len()]) {
        cells.push(trim(&text[start..end]));
        start = end + 1;
        if text.as_bytes().get(end) != Some(&separator) {
            if end > line {
                visit(line, &cells)?;
            }
            cells.clear();
            line = start;
        }
    }
    Ok(())
}

/// A quote that follows a space is not one to the CSV reader, though people write `a, "b"`.
fn unquote_spaced(cell: &str) -> &str {
    let inner = cell.strip_prefix(' ').and_then(|cell| cell.trim().strip_prefix('"')?.strip_suffix('"'));
    trim(inner.unwrap_or(cell))
}

#[inline]
fn trim(cell: &str) -> &str {
    match cell.as_bytes() {
        [b'!'..=b'~', .., b'!'..=b'~'] => cell,
        _ => cell.trim(),
    }
}
