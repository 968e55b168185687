//! The cells of JSON records, by column.

use rustc_hash::FxHashMap;
use std::borrow::Cow;

use super::cells::trim;
use super::json_lines::{not_json, offset};
use super::{Layout, MAX_COLUMNS, SAMPLE_ROWS};
use crate::Schema;
use crate::json::flatten;
use crate::number::Decimal;
use crate::schema::key;

/// A fault, and the record that has it.
pub(super) type RecordFault<'a> = (&'a str, String);

/// The column of each path.
pub(super) struct Keys {
    columns: FxHashMap<String, usize>,
    pub(super) width: usize,
}

/// A record that was parsed, less its values. A logger writes the next one the same way, so that needs no parsing.
#[derive(Default)]
struct Template<'a> {
    /// The text before each value, and the value's column.
    slots: Vec<(&'a [u8], usize)>,
    end: &'a [u8],
}

impl Keys {
    /// Gives each key of these records a column.
    pub(super) fn survey<'a>(records: &[&'a str], schema: &Schema) -> Result<(Layout, Self), RecordFault<'a>> {
        let mut layout = Layout { decimal: Some(Decimal::Point), ..Layout::default() };
        let mut keys = Self { columns: FxHashMap::default(), width: 0 };
        let (mut spellings, mut template, mut cells) =
            (FxHashMap::<String, usize>::default(), Template::default(), Vec::new());
        for &record in records {
            if template.fill(record.as_bytes(), &mut cells).is_some() {
                continue;
            }
            let columns = &mut keys.columns;
            let flattened = flatten(record, &mut |path, _| {
                if !columns.contains_key(path) && columns.len() <= MAX_COLUMNS {
                    let heading = heading(path, schema);
                    let column = *spellings.entry(key(heading)).or_insert_with(|| {
                        layout.headings.push(heading.to_owned());
                        layout.headings.len() - 1
                    });
                    columns.insert(path.to_owned(), column);
                }
            });
            flattened.map_err(|error| (record, not_json(&error)))?;
            if columns.len() > MAX_COLUMNS {
                return Err((record, format!("the records have more than {MAX_COLUMNS} different keys")));
            }
            keys.width = layout.headings.len();
            if cells.is_empty() {
                cells.resize(keys.width, &b""[..]);
                keys.parse(record, &mut vec![Cow::Borrowed(""); keys.width], &mut template)
                    .map_err(|why| (record, why))?;
            }
        }
        keys.each(records.iter().copied().take(SAMPLE_ROWS), |cells| {
            layout.sample.push(cells.iter().map(|cell| str::from_utf8(cell).unwrap_or_default().into()).collect());
            Ok(())
        })?;
        Ok((layout, keys))
    }

    /// Calls `visit` with each record's trimmed cells.
    pub(super) fn each<'a>(
        &self,
        records: impl Iterator<Item = &'a str>,
        mut visit: impl FnMut(&[&[u8]]) -> Result<(), String>,
    ) -> Result<(), RecordFault<'a>> {
        let (mut template, mut cells) = (Template::default(), vec![&b""[..]; self.width]);
        let mut parsed = vec![Cow::Borrowed(""); self.width];
        for record in records {
            let visited = if template.fill(record.as_bytes(), &mut cells).is_some() {
                visit(&cells)
            } else {
                cells.fill(b"");
                self.parse(record, &mut parsed, &mut template)
                    .and_then(|()| visit(&parsed.iter().map(|cell| trim(cell.as_bytes())).collect::<Vec<_>>()))
            };
            visited.map_err(|why| (record, why))?;
        }
        Ok(())
    }

    /// Finds a record's cells, and makes it the template, unless it has an escape.
    fn parse<'a>(
        &self,
        record: &'a str,
        cells: &mut [Cow<'a, str>],
        template: &mut Template<'a>,
    ) -> Result<(), String> {
        let (mut taken, mut is_surveyed, mut is_plain) = (0, true, true);
        cells.fill(Cow::Borrowed(""));
        template.slots.clear();
        let flattened = flatten(record, &mut |path, cell| {
            let Some(&column) = self.columns.get(path) else { return is_surveyed = false };
            match cell {
                Cow::Borrowed("") => is_plain &= cells[column].is_empty(),
                Cow::Borrowed(value) => {
                    let start = offset(record, value);
                    template.slots.push((&record.as_bytes()[taken..start], column));
                    taken = start + value.len();
                }
                Cow::Owned(_) => is_plain = false,
            }
            cells[column] = cell;
        });
        template.end = if is_plain { &record.as_bytes()[taken..] } else { b"" };
        flattened.map_err(|error| not_json(&error))?;
        is_surveyed.then_some(()).ok_or_else(|| "this record has a key that has no column".to_owned())
    }
}

impl Template<'_> {
    /// `None` unless the record differs from the template only in numbers, booleans, and strings without escapes.
    #[inline]
    fn fill<'a>(&self, mut record: &'a [u8], cells: &mut [&'a [u8]]) -> Option<()> {
        for &(before, column) in &self.slots {
            record = record.strip_prefix(before)?;
            let length = if before.ends_with(b"\"") {
                memchr::memchr2(b'"', b'\\', record)?
            } else {
                let number = record.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b'-' | b'.' | b'e' | b'+'));
                let word =
                    || [&b"true"[..], b"false"].into_iter().find(|word| record.starts_with(word)).map(<[u8]>::len);
                number.filter(|&length| length > 0).or_else(word)?
            };
            (cells[column], record) = (trim(&record[..length]), &record[length..]);
        }
        (!self.end.is_empty() && record == self.end).then_some(())
    }
}

/// Loggers wrap their values in an object whose name says nothing.
fn heading<'p>(path: &'p str, schema: &Schema) -> &'p str {
    let wrappers = ["metrics", "fields", "tags", "values", "data", "payload"];
    match path.split_once('.') {
        Some((outer, inner)) if wrappers.contains(&outer) && !schema.knows(path) => inner,
        _ => path,
    }
}
