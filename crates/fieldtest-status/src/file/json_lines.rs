//! JSON Lines, or one JSON array of objects, as rows.

use rustc_hash::FxHashMap;
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::ops::Range;

use super::{Layout, MAX_COLUMNS, RowFault, Rows, SAMPLE_ROWS};
use crate::Schema;
use crate::json::flatten;
use crate::schema::key;

const PART_ROWS: usize = 16_384;

#[derive(Default)]
pub(super) struct Records<'a> {
    width: usize,
    /// Each record's offset in the file, and its range of `cells`.
    records: Vec<(usize, Range<usize>)>,
    cells: Vec<(usize, Cow<'a, str>)>,
}

pub(super) fn is_json(text: &str) -> bool {
    let start = content(text);
    start.starts_with('{') || start.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', ']']))
}

/// Each record, with its offset in the file.
pub(super) fn objects(text: &str) -> Result<Vec<(usize, &str)>, RowFault> {
    let content = content(text);
    let offset_of = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
    let objects: serde_json::Result<Vec<&RawValue>> = match content.starts_with('[') {
        true => serde_json::from_str(content),
        false => serde_json::Deserializer::from_str(content).into_iter().collect(),
    };
    let objects = objects.map_err(|error| {
        let line = content.split('\n').nth(error.line().saturating_sub(1)).unwrap_or(content);
        (offset_of(line), not_json(&error))
    })?;
    Ok(objects.into_iter().map(|object| (offset_of(object.get()), object.get())).collect())
}

pub(super) fn open<'a>(objects: &[(usize, &'a str)], schema: &Schema) -> Result<(Layout, Records<'a>), RowFault> {
    let (mut layout, mut rows) = (Layout::default(), Records::default());
    let mut columns = FxHashMap::<String, usize>::default();
    let mut spellings = FxHashMap::<String, usize>::default();
    for &(offset, object) in objects {
        let first = rows.cells.len();
        let flattened = flatten(object, &mut |path, cell| {
            let column = columns.get(path).copied().unwrap_or_else(|| {
                let heading = heading(path, schema);
                let column = *spellings.entry(key(heading)).or_insert_with(|| {
                    layout.headings.push(heading.to_owned());
                    layout.headings.len() - 1
                });
                *columns.entry(path.to_owned()).or_insert(column)
            });
            rows.cells.push((column, cell));
        });
        flattened.map_err(|error| (offset, not_json(&error)))?;
        if layout.headings.len() > MAX_COLUMNS {
            return Err((offset, format!("the records have more than {MAX_COLUMNS} different keys")));
        }
        rows.records.push((offset, first..rows.cells.len()));
    }
    rows.width = layout.headings.len();
    let _ = rows.each(0, |cells| {
        layout.sample.push(cells.iter().map(|&cell| cell.to_owned()).collect());
        if layout.sample.len() < SAMPLE_ROWS { Ok(()) } else { Err(String::new()) }
    });
    layout.decimal = Some(crate::number::Decimal::Point);
    Ok((layout, rows))
}

impl Rows for Records<'_> {
    fn parts(&self) -> usize {
        self.records.len().div_ceil(PART_ROWS)
    }

    fn each(&self, part: usize, mut visit: impl FnMut(&[&str]) -> Result<(), String>) -> Result<(), RowFault> {
        let mut row = vec![""; self.width];
        self.records.iter().skip(part * PART_ROWS).take(PART_ROWS).try_for_each(|(offset, cells)| {
            row.fill("");
            self.cells[cells.clone()].iter().for_each(|(column, cell)| row[*column] = cell.trim());
            visit(&row).map_err(|message| (*offset, message))
        })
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
