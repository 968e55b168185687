//! JSON Lines, or one JSON array of objects, as rows.

use fieldtest_core::{Located, text};
use serde_json::value::RawValue;
use std::collections::BTreeMap;

use super::blocks::{Block, blocks, last_line_end};
use super::content::Content;
use super::records::Keys;
use super::{MAX_ROW_BYTES, RowFault, Rows, SAMPLE_ROWS, fill, messages};
use crate::json::without_bare_nan;
use crate::table::{SPARSEST, check_size};
use crate::{Dialect, Schema, Table};

/// About how many cells one thread reads at a time.
const PIECE_CELLS: usize = 16_384;
/// The fewest bytes that a key and its value take.
const CELL_BYTES: usize = 6;

/// The usual file, which need not fit in memory: a record a line, with no key that the first records lack.
struct Lines<'a> {
    content: &'a Content<'a>,
    keys: Keys,
    expected: usize,
}

/// Any other.
struct Objects<'a> {
    text: &'a str,
    objects: &'a [&'a str],
    keys: Keys,
}

pub(super) fn is_json(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(&head[..head.len().min(1 << 13)]);
    let start = content(&head);
    start.starts_with('{')
        || start
            .strip_prefix('[')
            .is_some_and(|rest| rest.trim_start().trim_start_matches('[').trim_start().starts_with(['{', ']']))
}

/// `head` is the first [`MAX_ROW_BYTES`] of the content.
pub(super) fn table(
    content: &Content<'_>,
    head: Vec<u8>,
    schema: &Schema,
    dialect: Option<&Dialect>,
) -> Result<Table, Located> {
    if let Some(table) = by_lines(content, head, schema) {
        return Ok(table);
    }
    let bytes = content.head(usize::MAX)?;
    let text = &*text::decode(&bytes)?;
    match objects(text, schema) {
        Ok(objects) => by_objects(text, &objects, schema, dialect),
        Err(fault) => {
            let mended = without_bare_nan(text).ok_or_else(|| locate(text, fault))?;
            by_objects(&mended, &objects(&mended, schema).map_err(|fault| locate(&mended, fault))?, schema, dialect)
        }
    }
}

fn by_lines(content: &Content<'_>, head: Vec<u8>, schema: &Schema) -> Option<Table> {
    let end = if head.len() < MAX_ROW_BYTES { head.len() } else { last_line_end(&head)? };
    let first: Vec<_> = lines(str::from_utf8(&head[..end]).ok()?).take(SAMPLE_ROWS).collect();
    if first.len() < 2 || messages::is_log(&first) {
        return None;
    }
    let (layout, keys) = Keys::survey(&first, schema).ok()?;
    let expected = content.len() * first.len() / first.iter().map(|line| line.len()).sum::<usize>().max(1);
    drop(head);
    fill::table(content, &layout, &Lines { content, keys, expected: expected + expected / 16 }, schema).ok()
}

fn by_objects(text: &str, objects: &[&str], schema: &Schema, dialect: Option<&Dialect>) -> Result<Table, Located> {
    if let Some(table) = messages::in_records(text, objects, schema, dialect)? {
        return Ok(table);
    }
    let (layout, keys) =
        Keys::survey(objects, schema).map_err(|(object, why)| locate(text, (offset(text, object), why)))?;
    check_size(objects.len(), keys.width, text.len() / CELL_BYTES).map_err(Located::new)?;
    fill::table(&Content::Bytes(text.as_bytes().into()), &layout, &Objects { text, objects, keys }, schema)
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    ends.map(move |end| text[std::mem::replace(&mut start, end)..end].trim_ascii()).filter(|line| !line.is_empty())
}

pub(super) fn locate(text: &str, fault: RowFault) -> Located {
    Content::Bytes(text.as_bytes().into()).locate(fault)
}

/// Where a part of the text starts.
pub(super) fn offset(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// The text of each record.
fn objects<'t>(text: &'t str, schema: &Schema) -> Result<Vec<&'t str>, RowFault> {
    let content = content(text);
    let objects: serde_json::Result<Vec<&RawValue>> = match content.starts_with('[') {
        true => serde_json::from_str(content),
        false => serde_json::Deserializer::from_str(content).into_iter().collect(),
    };
    let objects = objects.map_err(|error| {
        let line = content.split('\n').nth(error.line().saturating_sub(1)).unwrap_or(content);
        (offset(text, line), not_json(&error))
    })?;
    let objects = Vec::from_iter(objects.into_iter().flat_map(|item| items(item).unwrap_or_else(|| vec![item.get()])));
    let &[only] = &objects[..] else { return Ok(objects) };
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(only).unwrap_or_default();
    let is_column =
        |member: &&RawValue| member.get().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with("\"0\""));
    if !members.is_empty() && members.values().all(is_column) {
        return Err((
            offset(text, only),
            "this JSON is by columns; in pandas, save it with `orient=\"records\"`".into(),
        ));
    }
    if members.iter().any(|(name, member)| schema.knows(name) && !member.get().starts_with('[')) {
        return Ok(objects);
    }
    // A web service wraps its records, as in `{"data": [...]}`.
    let mut lists = members.into_values().filter_map(items).filter(|list| list.len() > 1 && list[0].starts_with('{'));
    Ok(lists.next().filter(|_| lists.next().is_none()).unwrap_or(objects))
}

/// The items of an array.
fn items(array: &RawValue) -> Option<Vec<&str>> {
    let items: Vec<&RawValue> = array.get().starts_with('[').then(|| serde_json::from_str(array.get()).ok())??;
    Some(items.into_iter().map(RawValue::get).collect())
}

impl Rows for Lines<'_> {
    type Piece = Block;

    fn expected(&self) -> usize {
        self.expected
    }

    fn pieces(&self) -> impl Iterator<Item = Result<Block, RowFault>> + Send {
        blocks(self.content, 0, b' ')
    }

    /// A fault needs no place or words, since the file is then read as [`Objects`].
    fn each(
        &self,
        block: &Block,
        visit: impl FnMut(&[&[u8]]) -> Result<(), String>,
    ) -> Result<Option<&'static str>, RowFault> {
        let most_rows = (block.bytes.len() / CELL_BYTES + 1) * SPARSEST / self.keys.width.max(1);
        let text = str::from_utf8(&block.bytes)
            .ok()
            .filter(|text| memchr::memchr_iter(b'\n', text.as_bytes()).count() <= most_rows);
        text.and_then(|text| self.keys.each(lines(text), visit).ok()).map(|()| None).ok_or_else(RowFault::default)
    }
}

impl<'a> Rows for Objects<'a> {
    type Piece = &'a [&'a str];

    fn expected(&self) -> usize {
        self.objects.len()
    }

    fn pieces(&self) -> impl Iterator<Item = Result<Self::Piece, RowFault>> + Send {
        self.objects.chunks((PIECE_CELLS / self.keys.width.max(1)).max(64)).map(Ok)
    }

    fn each(
        &self,
        objects: &Self::Piece,
        visit: impl FnMut(&[&[u8]]) -> Result<(), String>,
    ) -> Result<Option<&'static str>, RowFault> {
        let visited = self.keys.each(objects.iter().copied(), visit);
        visited.map(|()| None).map_err(|(object, why)| (offset(self.text, object), why))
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

pub(super) fn not_json(error: &serde_json::Error) -> String {
    let message = error.to_string();
    format!("not a JSON record: {}", message.split(" at line ").next().unwrap_or_default())
}
