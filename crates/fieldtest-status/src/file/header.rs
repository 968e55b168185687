//! Finding the separator, the header and the data in a file that a person may have saved.

use fieldtest_core::Located;
use std::cmp::Reverse;
use std::collections::HashSet;

use super::blocks::last_line_end;
use super::cells::{is_blank, split};
use super::content::Content;
use super::delimited::{Delimited, without_totals};
use super::{Layout, MAX_COLUMNS, MAX_ROW_BYTES, SAMPLE_ROWS, too_long};
use crate::Schema;
use crate::number::{is_missing, is_number};
use crate::schema::units;

/// How far down a header is looked for.
const HEADER_ROWS: usize = 40;

struct Line {
    offset: usize,
    cells: Vec<String>,
}

/// The top of a file as one separator splits it.
struct Split {
    separator: u8,
    lines: Vec<Line>,
    header: usize,
}

/// `head` is the first [`MAX_ROW_BYTES`] of the content.
pub(super) fn open<'a>(
    content: &'a Content<'a>,
    mut head: Vec<u8>,
    schema: &Schema,
) -> Result<(Layout, Delimited<'a>), Located> {
    let is_whole = head.len() < MAX_ROW_BYTES;
    if !is_whole {
        head.truncate(last_line_end(&head).ok_or_else(|| content.locate((0, too_long())))?);
    }
    let splits = b",;\t|".iter().filter_map(|&separator| Split::new(&head, separator, schema));
    let nothing =
        || Located::new(if is_whole { "the file is empty" } else { "the file has no header in its first MiB" });
    let Split { separator, mut lines, header } = splits.min_by_key(|split| Reverse(split.fit())).ok_or_else(nothing)?;
    let fault = |line: &Line, message: &str| Err(content.locate((line.offset, message.to_owned())));
    let has_number = |line: &Line| line.cells.iter().any(|cell| is_number(cell));

    let top = &lines[header];
    let data_above = lines[..header].iter().filter(|line| has_number(line) && width(line) >= width(top)).count();
    if (has_number(top) && known_names(top, schema) == 0) || data_above > 2 {
        return fault(&lines[0], "the file has no header: its first row should name the columns");
    }
    if top.cells.len() > MAX_COLUMNS {
        return fault(top, &format!("the header has more than {MAX_COLUMNS} columns"));
    }
    let mut layout = Layout { commas_group: separator == b',', ..Layout::default() };
    layout.headings = top.cells[..width(top)].to_vec();
    let mut header_bytes = Vec::new();
    let _ = split(&head[top.offset..], separator, |_, cells| {
        header_bytes.extend(cells.iter().take(width(top)).map(|cell| cell.to_vec()));
        Err(())
    });
    if header > 0 {
        layout.notes.push(format!("skipped {header} rows above the header"));
    }
    lines.drain(..=header);
    if let [first, second, ..] = &lines[..]
        && is_units(first, second)
    {
        layout.units = lines.remove(0).cells;
        layout.notes.push("the row under the header was read as units".into());
    }
    let start = lines.first().map_or(head.len(), |line| line.offset);
    let end = start + if is_whole { without_totals(&head[start..], separator).len() } else { head.len() };
    // A little more than the first rows promise.
    let expected = lines.last().map_or(0, |last| content.len() / (last.offset - start).max(1) * lines.len());
    let expected = if is_whole { memchr::memchr_iter(b'\n', &head).count() } else { expected + expected / 16 };
    let expected = expected.min(content.len() / layout.headings.len().max(1));

    let data = lines.into_iter().filter(|line| line.offset < end && line.cells.len() >= layout.headings.len());
    layout.sample = data.map(|line| line.cells).filter(|cells| !cells.starts_with(&layout.headings)).collect();
    Ok((layout, Delimited { content, start, separator, header: header_bytes, expected }))
}

impl Split {
    fn new(head: &[u8], separator: u8, schema: &Schema) -> Option<Self> {
        let mut lines = Vec::new();
        let _ = split(head, separator, |offset, cells| {
            if !is_blank(cells) && !cells[0].starts_with(b"```") {
                let cells =
                    cells.iter().take(MAX_COLUMNS + 1).map(|cell| String::from_utf8_lossy(cell).into()).collect();
                lines.push(Line { offset, cells });
            }
            if lines.len() < SAMPLE_ROWS { Ok(()) } else { Err(()) }
        });
        // The header is the first row with the most names in it. A title or a comment is not as wide as the data.
        let usual = lines.get(lines.len() * 2 / 3)?.cells.len();
        let rank = |line: &Line| (words(line).min(usual), known_names(line, schema), line.cells.len() == usual);
        let header = (0..lines.len().min(HEADER_ROWS)).min_by_key(|&index| Reverse(rank(&lines[index])))?;
        Some(Self { separator, lines, header })
    }

    /// Whether the header has several columns and most rows have as many, then how many that is.
    fn fit(&self) -> (bool, bool, usize) {
        let (header, below) = (&self.lines[self.header], &self.lines[self.header + 1..]);
        let fitting = below.iter().filter(|line| (width(line)..=line.cells.len()).contains(&width(header))).count();
        (width(header) > 1, 2 * fitting >= below.len(), words(header))
    }
}

/// The number of cells, less the empty ones at the end.
fn width(line: &Line) -> usize {
    line.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

fn is_word(cell: &str) -> bool {
    cell.contains(char::is_alphabetic) && !is_number(cell) && !is_missing(cell)
}

fn words(line: &Line) -> usize {
    line.cells.iter().filter(|cell| is_word(cell)).collect::<HashSet<_>>().len()
}

fn known_names(line: &Line, schema: &Schema) -> usize {
    let names = line.cells.iter().filter(|cell| is_word(cell)).take(50).map(|cell| units::split(cell).0);
    names.filter(|name| schema.knows(name) || schema.role(name).is_some()).count()
}

/// A row with no value in it, which has text where the next row has a number.
fn is_units(row: &Line, next: &Line) -> bool {
    let has_value = row.cells.iter().any(|cell| is_number(cell) || cell.bytes().filter(u8::is_ascii_digit).count() > 1);
    let repeats_next = row.cells.iter().zip(&next.cells).any(|(cell, below)| cell == below && !is_missing(cell));
    !has_value
        && !repeats_next
        && row.cells.iter().zip(&next.cells).any(|(cell, below)| !is_missing(cell) && is_number(below))
}
