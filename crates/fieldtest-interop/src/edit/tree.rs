//! Finds and sets the values of a TOML document, however its tables are written.

use serde_json::Value as Json;
use toml_edit::{Array, InlineTable, Item, Key, Table, TableLike, Value};

use super::lists::{self, Row};

/// The keys that lead a new table, in the order in which they read best.
const LEADING_KEYS: &[&str] = &["from", "to", "method", "path", "topic", "when"];

/// The tables of a model that get a header of their own.
const SECTIONS: &[&str] = &["components", "variables", "namespaces", "schemas", "reports"];

fn child<'a>(item: &'a mut Item, step: &str) -> Option<&'a mut Item> {
    if item.is_table_like() {
        item.as_table_like_mut()?.get_mut(step)
    } else {
        item.get_mut(step.parse::<usize>().ok()?)
    }
}

/// Calls `visit` on all that a pattern such as `transitions/*/to` names.
pub(super) fn each(item: &mut Item, pattern: &str, visit: &mut dyn FnMut(&mut Item)) {
    let (step, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
    let steps: Vec<String> = match (step, item.as_table_like()) {
        ("", _) => return visit(item),
        ("*", Some(table)) => table.iter().map(|(key, _)| key.to_owned()).collect(),
        ("*", None) => (0..).take_while(|index| item.get(*index).is_some()).map(|index| index.to_string()).collect(),
        _ => vec![step.to_owned()],
    };
    for step in steps {
        child(item, &step).into_iter().for_each(|inner| each(inner, rest, visit));
    }
}

pub(super) fn set(root: &mut Item, path: &[String], json: &Json) -> Result<(), String> {
    let missing = || format!("the model has nothing at `{}`", path.join("/"));
    let (last, outer) = path.split_last().ok_or_else(missing)?;
    let mut item = root;
    for (depth, step) in outer.iter().enumerate() {
        if child(item, step).is_none() {
            if json.is_null() {
                return Ok(());
            }
            let is_section = depth == 0 && SECTIONS.contains(&step.as_str());
            if depth == 0 && !is_section {
                return Err(missing());
            }
            let table = if is_section { Table::new().into() } else { InlineTable::new().into() };
            insert(item, step, table).ok_or_else(missing)?;
        }
        item = child(item, step).ok_or_else(missing)?;
    }
    match (child(item, last), json) {
        (Some(_), Json::Null) => remove(item, last).ok_or_else(missing),
        (None, Json::Null) => Ok(()),
        (Some(old), _) => merge(old, json),
        (None, Json::Object(_)) if outer.is_empty() => {
            insert(item, last, Table::new().into()).ok_or_else(missing)?;
            merge(child(item, last).ok_or_else(missing)?, json)
        }
        (None, _) => insert(item, last, value_of(json)?.into()).ok_or_else(missing),
    }
}

pub(super) fn has_header(item: &Item) -> bool {
    item.as_table().is_some_and(|table| !table.is_dotted())
}

fn insert(item: &mut Item, key: &str, mut value: Item) -> Option<()> {
    // On one line, it would be printed before its older siblings.
    let all_have_headers = item.as_table().is_some_and(|t| !t.is_empty() && t.iter().all(|(_, one)| has_header(one)));
    if all_have_headers && value.is_inline_table() {
        value = value.into_table().ok()?.into();
    }
    item.as_table_like_mut()?.insert(key, value);
    respace(item);
    Some(())
}

pub(super) fn remove(item: &mut Item, key: &str) -> Option<()> {
    item.as_table_like_mut()?.remove(key);
    respace(item);
    Some(())
}

/// The space before an inline table's `}` belongs to its last value, so it has to move with the end.
pub(super) fn respace(item: &mut Item) {
    if let Some(table) = item.as_inline_table_mut().filter(|table| !table.to_string().contains('\n')) {
        table.fmt();
    }
}

/// Makes `item` say what `json` says, and leaves alone whatever already does.
pub(super) fn merge(item: &mut Item, json: &Json) -> Result<(), String> {
    match (json, &mut *item) {
        (_, item) if says(item, json) => {}
        (Json::Object(members), item) if item.is_table_like() => {
            let keys = item.as_table_like().into_iter().flat_map(TableLike::iter).map(|(key, _)| key.to_owned());
            for gone in keys.filter(|key| members.get(key).is_none_or(Json::is_null)).collect::<Vec<_>>() {
                remove(item, &gone);
            }
            for (key, member) in in_order(members) {
                match child(item, key) {
                    Some(old) => merge(old, member)?,
                    None => _ = insert(item, key, value_of(member)?.into()),
                }
            }
        }
        (Json::Array(members), Item::Value(Value::Array(array))) => merge_list(array, members)?,
        (Json::Array(members), Item::ArrayOfTables(tables)) if members.iter().all(Json::is_object) => {
            let mut old: Vec<Item> = tables.iter().cloned().map(Item::Table).collect();
            align(&mut old, members, |old| old, || Table::new().into())?;
            *tables = old.into_iter().filter_map(|table| table.into_table().ok()).collect();
        }
        (_, item) => {
            let mut value = value_of(json)?;
            *value.decor_mut() = item.as_value().map(|old| old.decor().clone()).unwrap_or_default();
            *item = value.into();
        }
    }
    Ok(())
}

fn merge_list(array: &mut Array, members: &[Json]) -> Result<(), String> {
    lists::rework(array, |rows| align(rows, members, |row| &mut row.item, Row::default))
}

/// Pairs old entries with new members: those alike at either end first, so that each comment stays with its entry.
fn align<T>(
    entries: &mut Vec<T>,
    members: &[Json],
    item: impl Fn(&mut T) -> &mut Item,
    blank: impl Fn() -> T,
) -> Result<(), String> {
    let alike = |(entry, member): (&mut T, &Json)| says(item(entry), member);
    let head = entries.iter_mut().zip(members).map(alike).take_while(|alike| *alike).count();
    let backwards = entries[head..].iter_mut().rev().zip(members[head..].iter().rev());
    let tail = backwards.map(alike).take_while(|alike| *alike).count();
    let after = entries.split_off(entries.len() - tail);
    entries.resize_with(members.len() - tail, blank);
    entries.extend(after);
    entries.iter_mut().zip(members).try_for_each(|(entry, member)| merge(item(entry), member))
}

fn says(item: &Item, json: &Json) -> bool {
    match json {
        Json::Null => false,
        Json::Bool(truth) => item.as_bool() == Some(*truth),
        Json::Number(number) if number.is_f64() => item.as_float() == number.as_f64(),
        Json::Number(number) => item.as_integer().is_some_and(|integer| Some(integer) == number.as_i64()),
        Json::String(text) => item.as_str() == Some(text),
        // A list of one string may be written as the string.
        Json::Array(members) if item.is_str() => matches!(&members[..], [only] if says(item, only)),
        Json::Array(members) => {
            (item.is_array() || item.is_array_of_tables())
                && item.get(members.len()).is_none()
                && members
                    .iter()
                    .enumerate()
                    .all(|(index, member)| item.get(index).is_some_and(|own| says(own, member)))
        }
        Json::Object(members) => item.as_table_like().is_some_and(|table| {
            table.len() == in_order(members).len()
                && table.iter().all(|(key, own)| members.get(key).is_some_and(|member| says(own, member)))
        }),
    }
}

fn in_order(members: &serde_json::Map<String, Json>) -> Vec<(&str, &Json)> {
    let mut members: Vec<_> =
        members.iter().filter(|(_, json)| !json.is_null()).map(|(k, v)| (k.as_str(), v)).collect();
    members
        .sort_by_key(|(key, _)| (LEADING_KEYS.iter().position(|leading| leading == key).unwrap_or(usize::MAX), *key));
    members
}

pub(super) fn value_of(json: &Json) -> Result<Value, String> {
    Ok(match json {
        Json::Null => return Err("TOML has no null".to_owned()),
        Json::Bool(truth) => (*truth).into(),
        Json::Number(number) => match (number.as_i64(), number.as_f64()) {
            (Some(integer), _) => integer.into(),
            (None, Some(float)) if number.is_f64() => float.into(),
            _ => return Err(format!("{number} is too large for TOML; write it as text")),
        },
        Json::String(text) => text.into(),
        Json::Array(members) => {
            let mut array = Array::new();
            merge_list(&mut array, members)?;
            array.into()
        }
        Json::Object(members) => {
            let members = in_order(members).into_iter().map(|(key, member)| Ok((key, value_of(member)?)));
            members.collect::<Result<InlineTable, String>>()?.into()
        }
    })
}

/// Lets `change` rename and reorder a table's entries, each with its comments.
pub(super) fn rearrange(item: &mut Item, change: impl FnOnce(&mut Vec<(Key, Item)>)) {
    let Some(table) = item.as_table_like_mut() else { return };
    let own = |(key, item): (&Key, &Item)| (key.clone(), item.clone());
    let mut entries: Vec<_> = table.iter().filter_map(|(key, _)| table.get_key_value(key).map(own)).collect();
    change(&mut entries);
    table.clear();
    for (key, item) in entries {
        table.entry_format(&key).or_insert(item);
    }
}
