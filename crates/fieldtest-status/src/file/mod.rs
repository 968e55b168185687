//! Tables from and to files: CSV with any usual separator, and JSON Lines.

mod columns;
mod delimited;
mod fill;
mod header;
mod json_lines;
mod long;
mod messages;
mod times;
mod write;

pub use times::parse_time;
pub(crate) use write::CsvWriter;

use fieldtest_core::{Located, text};
use std::path::Path;

use crate::{Error, Schema, Table};

/// The largest file that is read: 4 GiB.
const MAX_BYTES: u64 = 4 << 30;
/// The most columns that are read.
const MAX_COLUMNS: usize = 10_000;
/// How many rows are looked at to learn a file's layout.
const SAMPLE_ROWS: usize = 200;

/// A fault in a row, with the byte offset at which the row starts.
type RowFault = (usize, String);

/// The rows of a file below its header, in parts that threads can read side by side.
trait Rows: Sync {
    fn parts(&self) -> usize;

    /// Calls `visit` with each row's trimmed cells, of which there is at least one for each heading.
    fn each(&self, part: usize, visit: impl FnMut(&[&str]) -> Result<(), String>) -> Result<(), RowFault>;
}

/// What is known of a file before its rows are read.
#[derive(Default)]
struct Layout {
    headings: Vec<String>,
    /// The row of units under the headings, or nothing.
    units: Vec<String>,
    sample: Vec<Vec<String>>,
    /// The decimal mark, where the format fixes it.
    decimal: Option<crate::number::Decimal>,
    /// Whether `1,234` is over a thousand unless the file shows otherwise, as it is where commas separate cells.
    commas_group: bool,
    notes: Vec<String>,
}

impl Table {
    /// Reads a file with the default [`Schema`].
    pub fn read_csv(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read(path, &Schema::default())
    }

    /// Reads CSV, TSV or JSON Lines, whichever the content is.
    ///
    /// Ids, times, labels and text are not metrics; aliases and units are normalised; and sentinels become missing.
    pub fn read(path: impl AsRef<Path>, schema: &Schema) -> Result<Self, Error> {
        Ok(parse(&text::read(&path, MAX_BYTES)?, schema).map_err(|error| error.in_file(path))?)
    }

    /// Reads the content of a file, which errors call `name`.
    pub fn parse(name: &str, content: impl AsRef<[u8]>, schema: &Schema) -> Result<Self, Error> {
        Ok(text::decode(content.as_ref()).and_then(|text| parse(&text, schema)).map_err(|error| error.in_file(name))?)
    }
}

fn parse(text: &str, schema: &Schema) -> Result<Table, Located> {
    if text.trim_start().is_empty() {
        return Err(Located::new("the file is empty"));
    }
    let table = if json_lines::is_json(text) {
        let mended = crate::json::without_bare_nan(text);
        let text = mended.as_deref().unwrap_or(text);
        let objects = json_lines::objects(text).map_err(|fault| locate(text, fault))?;
        if let Some(table) = messages::table(text, &objects, schema)? {
            return Ok(table);
        }
        let (layout, rows) = json_lines::open(&objects, schema).map_err(|fault| locate(text, fault))?;
        fill::table(text, layout, &rows, schema)
    } else {
        let (layout, rows) = header::open(text, schema)?;
        fill::table(text, layout, &rows, schema)
    };
    long::widened(table?).map_err(Located::new)
}

fn locate(text: &str, (offset, message): RowFault) -> Located {
    // A row's offset may point at the line ends before it.
    let start = offset + text.as_bytes()[offset..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
    let count = |end: u8| memchr::memchr_iter(end, &text.as_bytes()[..start]).count();
    Located::at(fieldtest_core::Location::line(1 + count(b'\n').max(count(b'\r'))), message)
}

/// A cell as a message quotes it.
fn quoted(cell: &str) -> String {
    format!("`{}`", text::printable(&cell[..cell.floor_char_boundary(60)]))
}
