//! Finding the separator, the header and the data in a file that a person may have saved.

use fieldtest_core::Located;
use std::cmp::Reverse;
use std::collections::HashSet;

use super::delimited::{Delimited, is_blank, split};
use super::{Layout, MAX_COLUMNS, SAMPLE_ROWS, locate};
use crate::Schema;
use crate::number::{is_missing, is_number};
use crate::schema::{key, units};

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

pub(super) fn open<'a>(text: &'a str, schema: &Schema) -> Result<(Layout, Delimited<'a>), Located> {
    let splits = b",;\t|".iter().filter_map(|&separator| Split::new(text, separator, schema));
    let Split { separator, mut lines, header } =
        splits.min_by_key(|split| Reverse(split.fit())).ok_or_else(|| Located::new("the file is empty"))?;
    let fault = |line: &Line, message: &str| Err(locate(text, (line.offset, message.to_owned())));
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
    let mut body = lines.first().map_or(text.len(), |line| line.offset)..text.len();
    while let Some(offset) = totals_row(&text[body.clone()], separator) {
        body.end = body.start + offset;
        layout.notes.push("skipped a row of totals below the data".into());
    }
    let data = lines.into_iter().filter(|line| line.offset < body.end && line.cells.len() >= layout.headings.len());
    layout.sample = data.map(|line| line.cells).filter(|cells| !cells.starts_with(&layout.headings)).collect();
    let rows = Delimited::new(text, body, separator, layout.headings.clone());
    Ok((layout, rows))
}

impl Split {
    fn new(text: &str, separator: u8, schema: &Schema) -> Option<Self> {
        let mut lines = Vec::new();
        let _ = split(&text[..text.floor_char_boundary(4 << 20)], separator, |offset, cells| {
            if !is_blank(cells) && !cells[0].starts_with("```") {
                let cells = cells.iter().take(MAX_COLUMNS + 1).map(|&cell| cell.to_owned()).collect();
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

/// The offset of the last row, if it is a spreadsheet's summary: one of these words, then nothing but numbers.
fn totals_row(body: &str, separator: u8) -> Option<usize> {
    let body = body.trim_end_matches(|c: char| c.is_whitespace() || c == '`' || c == char::from(separator));
    let offset = body.rfind(['\n', '\r'])? + 1;
    let is_totals = split(&body[offset..], separator, |_, cells| {
        let mut filled = cells.iter().filter(|cell| !cell.is_empty());
        let word = filled.next().map(|cell| key(cell)).unwrap_or_default();
        let is_summary = ["total", "totals", "grandtotal", "sum", "average", "mean"].contains(&word.as_str());
        Err(is_summary && filled.all(|cell| is_number(cell)))
    });
    (is_totals == Err(true)).then_some(offset)
}
