//! Finding a list's header and separator, and reading the rows below it.

use csv::{ReaderBuilder, StringRecord};
use fieldtest_core::{Located, Location};

use super::cell::fold;
use crate::value::join;

/// How many lines of titles and notes may stand above the header.
const MAX_TITLE_ROWS: usize = 100;
const MAX_COLUMNS: usize = 1000;

pub(super) struct Sheet<'a> {
    text: &'a str,
    reader: csv::Reader<&'a [u8]>,
    header: StringRecord,
    row: StringRecord,
    /// Where each wanted column is.
    pub(super) columns: Vec<usize>,
    pub(super) separator: u8,
}

impl<'a> Sheet<'a> {
    /// Starts below the first row that has all the wanted columns, under whichever separator gives one.
    pub(super) fn open(text: &'a str, wanted: &[&str]) -> Result<Self, Located> {
        let mut widest = StringRecord::new();
        for separator in *b",;\t|" {
            let reader = ReaderBuilder::new()
                .delimiter(separator)
                .has_headers(false)
                .flexible(true)
                .from_reader(text.as_bytes());
            let (header, row) = Default::default();
            let mut sheet = Self { text, reader, header, row, columns: Vec::new(), separator };
            for _ in 0..MAX_TITLE_ROWS {
                if !sheet.advance()? {
                    break;
                }
                if wanted.iter().all(|name| !places(&sheet.row, name).is_empty()) {
                    return sheet.take_header(wanted);
                }
                if filled(&sheet.row).count() > filled(&widest).count() {
                    widest = sheet.row.clone();
                }
            }
        }
        let missing = wanted.iter().filter(|name| places(&widest, name).is_empty()).map(|name| format!("`{name}`"));
        let (missing, header) = (join(missing, ", "), join(&widest, ", "));
        Err(Located::new(format_args!("there is no column {missing}; the header seems to be: {header:.500}")))
    }

    fn take_header(mut self, wanted: &[&str]) -> Result<Self, Located> {
        for name in wanted {
            let [place] = places(&self.row, name)[..] else {
                return Err(self.error(format_args!("several columns are called `{name}`; rename all but one")));
            };
            self.columns.push(place);
        }
        Ok(Self { header: self.row.clone(), ..self })
    }

    fn advance(&mut self) -> Result<bool, Located> {
        let has_row = self.reader.read_record(&mut self.row).map_err(Located::new)?;
        match self.row.len() > MAX_COLUMNS {
            true => Err(self.error(format_args!("the row is past the limit of {MAX_COLUMNS} columns"))),
            false => Ok(has_row),
        }
    }

    /// Moves to the next row that is neither empty nor the header again, as on each page of a manual.
    pub(super) fn next_row(&mut self) -> Result<bool, Located> {
        while self.advance()? {
            let is_header = self.columns.iter().all(|at| self.cell(*at) == self.header[*at].trim());
            if !is_header && self.filled().next().is_some() {
                return self.check_shape().map(|()| true);
            }
        }
        Ok(false)
    }

    /// Refuses a row whose cells may not be under their headings, or which has swallowed other rows.
    fn check_shape(&self) -> Result<(), Located> {
        let (separator, width) = (char::from(self.separator), self.header.len());
        let is_row = |line: &str| line.matches(separator).count() + 1 >= width;
        let raw = &self.text[self.start()..self.reader.position().byte() as usize];
        if self.row.iter().any(|cell| cell.split(['\n', '\r']).skip(1).any(is_row)) && has_stray_quote(raw, separator) {
            return Err(self.error("a quote opens in this row and is not closed"));
        }
        match self.row.iter().skip(width).find(|cell| !cell.trim().is_empty()) {
            Some(extra) => Err(self.error(format_args!(
                "`{extra:.100}` is past the header's {width} columns; put quotes round a cell that holds {separator:?}"
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn cell(&self, column: usize) -> &str {
        self.row.get(column).unwrap_or_default().trim()
    }

    pub(super) fn filled(&self) -> impl Iterator<Item = &str> {
        filled(&self.row)
    }

    fn start(&self) -> usize {
        self.row.position().map_or(0, |position| position.byte() as usize)
    }

    /// An error at the present row. The reader's own line is that of the line breaks before the row.
    pub(super) fn error(&self, message: impl std::fmt::Display) -> Located {
        let breaks = self.text[self.start()..].bytes().take_while(|byte| matches!(byte, b'\r' | b'\n'));
        let line = self.row.position().map_or(1, |position| position.line() as usize);
        Located::at(Location::line(line + breaks.filter(|byte| *byte == b'\n').count()), message)
    }
}

fn filled(row: &StringRecord) -> impl Iterator<Item = &str> {
    row.iter().map(str::trim).filter(|cell| !cell.is_empty())
}

/// The columns of a name. Exact matches come first: folding makes `Address` of `Address #` too.
fn places(row: &StringRecord, name: &str) -> Vec<usize> {
    let matching = |test: &dyn Fn(&str) -> bool| (0..row.len()).filter(|at| test(&row[*at])).collect::<Vec<_>>();
    let (exact, folded) = (matching(&|cell| cell.trim() == name), fold(name));
    if exact.is_empty() && !folded.is_empty() { matching(&|cell| fold(cell) == folded) } else { exact }
}

/// Whether a quoted cell runs to the end, or stops in the middle of a cell. The reader allows both.
fn has_stray_quote(raw: &str, separator: char) -> bool {
    let parts: Vec<_> = raw.split('"').collect();
    let is_inside_a_cell = |after: &&str| !after.is_empty() && !after.starts_with([separator, '\r', '\n']);
    parts.len() % 2 == 0 || parts.iter().step_by(2).skip(1).any(is_inside_a_cell)
}
