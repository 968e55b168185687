//! Tables from and to files: CSV with any usual separator, and JSON Lines.

mod blocks;
mod cells;
mod clocks;
mod columns;
mod content;
mod delimited;
mod fill;
mod header;
mod json_lines;
mod long;
mod messages;
mod monitor;
mod part;
mod records;
mod series;
mod times;
mod unstated;
mod write;

pub use times::parse_time;
pub(crate) use write::Csv;

use fieldtest_core::{Located, text};
use std::path::Path;

use crate::table::MAX_COLUMNS;
use crate::{Dialect, Error, Schema, Table};
use content::Content;

/// The longest row of separated text. The header is looked for in as many bytes.
const MAX_ROW_BYTES: usize = 1 << 20;
/// How many rows are looked at to learn a file's layout.
const SAMPLE_ROWS: usize = 200;

/// A fault in a row, with the byte offset at which the row starts.
type RowFault = (usize, String);

/// The rows of a file below its header, in pieces that threads can read side by side.
trait Rows: Sync {
    type Piece: Send;

    /// About how many rows there are.
    fn expected(&self) -> usize;

    fn pieces(&self) -> impl Iterator<Item = Result<Self::Piece, RowFault>> + Send;

    /// Calls `visit` with each row's trimmed cells, at least one for each heading. Returns a note on what it skipped.
    fn each(
        &self,
        piece: &Self::Piece,
        visit: impl FnMut(&[&[u8]]) -> Result<(), String>,
    ) -> Result<Option<&'static str>, RowFault>;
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
        Self::load(path, &Schema::default())
    }

    /// Reads CSV, TSV or JSON Lines, whichever the content is.
    ///
    /// Ids, times, labels and text are not metrics; aliases and units are normalised; and sentinels become missing.
    pub fn load(path: impl AsRef<Path>, schema: &Schema) -> Result<Self, Error> {
        load(path.as_ref(), schema, None)
    }

    /// The same, but a log of messages is read by this dialect, and not by the built-in ones.
    pub fn load_with_dialect(path: impl AsRef<Path>, schema: &Schema, dialect: &Dialect) -> Result<Self, Error> {
        load(path.as_ref(), schema, Some(dialect))
    }

    /// Reads the content of a file, which errors call `name`.
    pub fn parse(name: &str, content: impl AsRef<[u8]>, schema: &Schema) -> Result<Self, Error> {
        Ok(parse(&Content::Bytes(content.as_ref().into()), schema, None).map_err(|error| error.in_file(name))?)
    }
}

fn load(path: &Path, schema: &Schema, dialect: Option<&Dialect>) -> Result<Table, Error> {
    Ok(Content::of(path).and_then(|content| parse(&content, schema, dialect)).map_err(|error| error.in_file(path))?)
}

fn parse(content: &Content<'_>, schema: &Schema, dialect: Option<&Dialect>) -> Result<Table, Located> {
    let head = content.head(MAX_ROW_BYTES)?;
    if !monitor::is_stamped(&head) {
        return parse_unstamped(content, head, schema, dialect);
    }
    let content = Content::Bytes(monitor::without_stamps(&content.head(usize::MAX)?).into());
    let mut table = parse_unstamped(&content, content.head(MAX_ROW_BYTES)?, schema, dialect)?;
    table.notes.push("the serial monitor's times were left out".into());
    Ok(table)
}

fn parse_unstamped(
    content: &Content<'_>,
    head: Vec<u8>,
    schema: &Schema,
    dialect: Option<&Dialect>,
) -> Result<Table, Located> {
    if json_lines::is_json(&head) {
        return json_lines::table(content, head, schema, dialect);
    }
    if let Some(table) = messages::in_lines(content, &head, schema, dialect)? {
        return Ok(table);
    }
    let (layout, rows) = header::open(content, head, schema)?;
    messages::in_rows(content, &layout, &rows, schema, dialect)?
        .map_or_else(|| fill::table(content, &layout, &rows, schema), Ok)
}

fn too_long() -> String {
    format!("this row is longer than {} bytes", text::number(MAX_ROW_BYTES as f64))
}

/// A cell as a message quotes it.
fn quoted(cell: &str) -> String {
    format!("`{}`", text::printable(&cell[..cell.floor_char_boundary(60)]))
}
