//! JSON Lines, or one JSON array of objects, as rows.

use fieldtest_core::Located;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::ops::Range;

use super::cells::trim;
use super::content::Content;
use super::{Layout, MAX_COLUMNS, RowFault, Rows, SAMPLE_ROWS, fill, messages};
use crate::json::{flatten, without_bare_nan};
use crate::schema::key;
use crate::table::check_size;
use crate::{Schema, Table};

/// About how many bytes one thread finds the records in, and how many cells it then reads, at a time.
const PIECE_BYTES: usize = 1 << 20;
const PIECE_CELLS: usize = 16_384;
/// The fewest bytes that a key and its value take.
const CELL_BYTES: usize = 6;

struct Records<'a> {
    text: &'a str,
    objects: &'a [&'a str],
    /// The column of each path.
    columns: FxHashMap<String, usize>,
    width: usize,
}

pub(super) fn is_json(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(&head[..head.len().min(1 << 16)]);
    let start = content(&head);
    start.starts_with('{') || start.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', ']']))
}

pub(super) fn table(text: &str, schema: &Schema) -> Result<Table, Located> {
    match objects(text) {
        Ok(objects) => read(text, &objects, schema),
        Err(fault) => {
            let mended = without_bare_nan(text).ok_or_else(|| locate(text, fault))?;
            read(&mended, &objects(&mended).map_err(|fault| locate(&mended, fault))?, schema)
        }
    }
}

fn read(text: &str, objects: &[&str], schema: &Schema) -> Result<Table, Located> {
    if let Some(table) = messages::table(text, objects, schema)? {
        return Ok(table);
    }
    let with_keys_of = |surveyed: &[&str]| {
        let (layout, records) = Records::open(text, objects, surveyed, schema).map_err(|fault| locate(text, fault))?;
        check_size(objects.len(), records.width, text.len() / CELL_BYTES).map_err(Located::new)?;
        fill::table(&Content::Bytes(text.as_bytes().into()), &layout, &records, schema)
    };
    // The first records usually have every key, which saves a pass over the rest.
    with_keys_of(&objects[..objects.len().min(SAMPLE_ROWS)]).or_else(|_| with_keys_of(objects))
}

pub(super) fn locate(text: &str, fault: RowFault) -> Located {
    Content::Bytes(text.as_bytes().into()).locate(fault)
}

/// Where a part of the text starts.
pub(super) fn offset(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// The text of each record.
fn objects(text: &str) -> Result<Vec<&str>, RowFault> {
    fn one_after_another(text: &str) -> serde_json::Result<Vec<&str>> {
        serde_json::Deserializer::from_str(text).into_iter().map(|raw| raw.map(RawValue::get)).collect()
    }
    let content = content(text);
    let objects = if content.starts_with('[') {
        serde_json::from_str(content).map(|all: Vec<_>| all.into_iter().map(RawValue::get).collect())
    } else if content.len() < PIECE_BYTES {
        one_after_another(content)
    } else {
        // A brace at the start of a line nearly always opens a record. Where it does not, some piece is no JSON.
        let pieces: serde_json::Result<Vec<_>> = pieces(content).into_par_iter().map(one_after_another).collect();
        pieces.map(|pieces| pieces.concat()).or_else(|_| one_after_another(content))
    };
    objects.map_err(|error| {
        let line = content.split('\n').nth(error.line().saturating_sub(1)).unwrap_or(content);
        (offset(text, line), not_json(&error))
    })
}

fn pieces(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while let Some(at) = text.as_bytes().get(PIECE_BYTES..).and_then(|rest| memchr::memmem::find(rest, b"\n{")) {
        pieces.push(&text[..PIECE_BYTES + at]);
        text = &text[PIECE_BYTES + at..];
    }
    pieces.push(text);
    pieces
}

impl<'a> Records<'a> {
    /// With a column for each key of the `surveyed` objects.
    fn open(
        text: &'a str,
        objects: &'a [&'a str],
        surveyed: &[&str],
        schema: &Schema,
    ) -> Result<(Layout, Self), RowFault> {
        let mut layout = Layout { decimal: Some(crate::number::Decimal::Point), ..Layout::default() };
        let (mut columns, mut spellings) = (FxHashMap::default(), FxHashMap::<String, usize>::default());
        for object in surveyed {
            let flattened = flatten(object, &mut |path, _| {
                if !columns.contains_key(path) && columns.len() <= MAX_COLUMNS {
                    let heading = heading(path, schema);
                    let column = *spellings.entry(key(heading)).or_insert_with(|| {
                        layout.headings.push(heading.to_owned());
                        layout.headings.len() - 1
                    });
                    columns.insert(path.to_owned(), column);
                }
            });
            flattened.map_err(|error| (offset(text, object), not_json(&error)))?;
            if columns.len() > MAX_COLUMNS {
                return Err((offset(text, object), format!("the records have more than {MAX_COLUMNS} different keys")));
            }
        }
        let records = Self { text, objects, columns, width: layout.headings.len() };
        records.each(&(0..objects.len().min(SAMPLE_ROWS)), |cells| {
            layout.sample.push(cells.iter().map(|cell| String::from_utf8_lossy(cell).into()).collect());
            Ok(())
        })?;
        Ok((layout, records))
    }
}

impl Rows for Records<'_> {
    type Piece = Range<usize>;

    fn expected(&self) -> usize {
        self.objects.len()
    }

    fn pieces(&self) -> impl Iterator<Item = Result<Range<usize>, RowFault>> + Send {
        let (all, each) = (self.objects.len(), (PIECE_CELLS / self.width.max(1)).max(64));
        (0..all).step_by(each).map(move |first| Ok(first..all.min(first + each)))
    }

    fn each(
        &self,
        piece: &Range<usize>,
        mut visit: impl FnMut(&[&[u8]]) -> Result<(), String>,
    ) -> Result<Option<&'static str>, RowFault> {
        let mut row = vec![Cow::Borrowed(""); self.width];
        for object in &self.objects[piece.clone()] {
            let (fault, mut is_surveyed) = (|message| (offset(self.text, object), message), true);
            row.fill(Cow::Borrowed(""));
            let flattened = flatten(object, &mut |path, cell| match self.columns.get(path) {
                Some(&column) => row[column] = cell,
                None => is_surveyed = false,
            });
            flattened.map_err(|error| fault(not_json(&error)))?;
            is_surveyed.then_some(()).ok_or_else(|| fault("this record has a key that has no column".into()))?;
            visit(&row.iter().map(|cell| trim(cell.as_bytes())).collect::<Vec<_>>()).map_err(fault)?;
        }
        Ok(None)
    }
}

/// The text without the comments above it, or a code fence around it.
fn content(mut text: &str) -> &str {
    text = text.trim_start();
    while text.starts_with("//") || text.starts_with("```") || text.starts_with('#') {
        text = text.trim_start_matches(|c| c != '\n' && c != '\r').trim_start();
    }
    text.trim_end().trim_end_matches("```")
}

/// Loggers wrap their values in an object whose name says nothing.
fn heading<'p>(path: &'p str, schema: &Schema) -> &'p str {
    let wrappers = ["metrics", "fields", "tags", "values", "data", "payload"];
    match path.split_once('.') {
        Some((outer, inner)) if wrappers.contains(&outer) && !schema.knows(path) => inner,
        _ => path,
    }
}

fn not_json(error: &serde_json::Error) -> String {
    let message = error.to_string();
    format!("not a JSON record: {}", message.split(" at line ").next().unwrap_or_default())
}
