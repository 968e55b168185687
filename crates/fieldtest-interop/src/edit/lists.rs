//! Adds to, removes from and reorders lists, so that each comment stays with what it is about.

use toml_edit::{Array, DocumentMut, Item, RawString, Table, Value};

/// A list that would be wider than this on one line gets a line for each entry.
const WIDEST: usize = 60;

/// One entry of an array. TOML's parser gives the comment at the end of its line to the entry that follows.
#[derive(Default)]
pub(super) struct Row {
    pub(super) item: Item,
    /// The lines above it, and its indent.
    lead: Option<String>,
    /// The rest of its line.
    remark: String,
}

impl From<Value> for Row {
    fn from(value: Value) -> Self {
        Self { item: value.into(), ..Self::default() }
    }
}

fn text(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}

/// Lets `change` work on an array's entries, and writes them back in the array's own style.
pub(super) fn rework<T>(array: &mut Array, change: impl FnOnce(&mut Vec<Row>) -> T) -> T {
    let (mut rows, mut opening, mut gap) = (Vec::<Row>::new(), String::new(), String::new());
    let mut has_lines = false;
    let mut close_gap = |gap: &str, rows: &mut Vec<Row>| {
        let (remark, lead) = gap.split_once('\n')?;
        *rows.last_mut().map_or(&mut opening, |row| &mut row.remark) = remark.trim_end().to_owned();
        has_lines = true;
        Some(lead.to_owned())
    };
    for value in array.iter() {
        let lead = close_gap(&(gap + text(value.decor().prefix())), &mut rows);
        gap = text(value.decor().suffix()).to_owned();
        rows.push(Row { lead, ..value.clone().decorated("", "").into() });
    }
    let closing = close_gap(&(gap + text(Some(array.trailing()))), &mut rows).unwrap_or_default();
    let last_line = |lead: &String| lead.rsplit('\n').next().map(str::to_owned);
    let indent = rows.iter().find_map(|row| last_line(row.lead.as_ref()?)).unwrap_or_else(|| "  ".to_owned());

    let before = rows.len();
    let outcome = change(&mut rows);
    let width: usize = rows.iter().map(|row| row.item.to_string().len() + 2).sum();
    has_lines |= rows.len() > before.max(1) && width > WIDEST;
    array.clear();
    let mut remark = opening;
    for row in rows {
        let Ok(value) = row.item.into_value() else { continue };
        let prefix = match has_lines {
            true => format!("{remark}\n{}", row.lead.as_ref().unwrap_or(&indent)),
            false => String::from(if array.is_empty() { "" } else { " " }),
        };
        array.push_formatted(value.decorated(prefix, ""));
        remark = row.remark;
    }
    array.set_trailing_comma(has_lines);
    array.set_trailing(if has_lines { format!("{remark}\n{closing}") } else { String::new() });
    outcome
}

/// Removes one of the tables under `key`. Comments that a blank line sets apart from it are not its own, and stay.
pub(super) fn remove_entry(document: &mut DocumentMut, key: &str, index: usize) -> Result<(), String> {
    match list_with(document, key, index)? {
        Item::ArrayOfTables(tables) => {
            let above = text(tables.get(index).and_then(|table| table.decor().prefix()));
            let apart = above.rsplit_once("\n\n").map_or("", |(apart, _)| apart).to_owned();
            tables.remove(index);
            match tables.get_mut(index) {
                _ if !apart.contains('#') => {}
                Some(next) => {
                    let own = text(next.decor().prefix()).trim_start_matches('\n').to_owned();
                    next.decor_mut().set_prefix(format!("{apart}\n\n{own}"));
                }
                None => {
                    let own = text(Some(document.trailing())).to_owned();
                    document.set_trailing(format!("{apart}\n{own}"));
                }
            }
        }
        other => _ = other.as_array_mut().map(|array| rework(array, |rows| rows.remove(index))),
    }
    Ok(())
}

pub(super) fn move_entry(document: &mut DocumentMut, key: &str, index: usize, to: usize) -> Result<(), String> {
    let list = list_with(document, key, index.max(to))?;
    if let Item::ArrayOfTables(tables) = list {
        let mut all: Vec<Table> = tables.iter().cloned().collect();
        shift(&mut all, index, to);
        *tables = all.into_iter().collect();
    } else if let Some(array) = list.as_array_mut() {
        rework(array, |rows| shift(rows, index, to));
    }
    print_in_order(list);
    Ok(())
}

fn list_with<'a>(document: &'a mut DocumentMut, key: &str, index: usize) -> Result<&'a mut Item, String> {
    let list = document.as_table_mut().get_mut(key).filter(|list| list.get(index).is_some());
    list.ok_or_else(|| format!("`{key}` has no entry {index}"))
}

pub(super) fn shift<T>(entries: &mut Vec<T>, index: usize, to: usize) {
    let entry = entries.remove(index);
    entries.insert(to.min(entries.len()), entry);
}

/// Tables are printed where they were read, so after a move their places have to be dealt out again.
pub(super) fn print_in_order(item: &mut Item) {
    fn each_table(item: &mut Item, visit: &mut dyn FnMut(&mut Table)) {
        let tables: Vec<&mut Table> = match item {
            Item::Table(table) => vec![table],
            Item::ArrayOfTables(tables) => tables.iter_mut().collect(),
            _ => Vec::new(),
        };
        for table in tables {
            visit(table);
            table.iter_mut().for_each(|(_, inner)| each_table(inner, visit));
        }
    }
    let mut places = Vec::new();
    each_table(item, &mut |table| places.extend(table.position()));
    places.sort_unstable();
    let mut places = places.into_iter();
    each_table(item, &mut |table| table.set_position(places.next()));
}
