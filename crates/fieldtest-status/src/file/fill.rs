//! From a file's rows to a table.

use fieldtest_core::{Located, text::number};
use ndarray::Array2;
use std::collections::HashSet;

use super::columns::{NumberColumn, Plan};
use super::content::Content;
use super::part::{Part, Tally};
use super::times::{self, Clock};
use super::{Layout, Rows, clocks, long, quoted, series, unstated};
use crate::schema::{Role, key, snake};
use crate::{Labels, Schema, Table};

pub(super) fn table(
    content: &Content<'_>,
    layout: &Layout,
    rows: &impl Rows,
    schema: &Schema,
) -> Result<Table, Located> {
    let mut plan = Plan::new(layout, schema).map_err(Located::new)?;
    let mut whole = Part::read(rows, &plan, layout).map_err(|fault| content.locate(fault))?;
    // The states of switches and of text sensors stand among those of Home Assistant's numbers.
    if whole.tallies.iter().any(|tally| tally.words > 0) && !long::is_history(layout) {
        // The first rows misled: a column that is mostly words is text, and in any other a word is a fault.
        let mut tallies = whole.tallies.iter();
        let is_text = |column: &mut NumberColumn| {
            tallies.next().is_some_and(|tally| !column.known && 2 * tally.words > whole.rows - tally.empty)
        };
        let texts: Vec<_> = plan.numbers.extract_if(.., is_text).map(|column| (column.cell, Role::Text)).collect();
        plan.texts.extend(texts);
        plan.numbers.iter_mut().for_each(|column| column.known = true);
        drop(whole);
        whole = Part::read(rows, &plan, layout).map_err(|fault| content.locate(fault))?;
    }
    finish(whole, &plan, layout, schema).map_err(Located::new)
}

fn finish(mut whole: Part, plan: &Plan, layout: &Layout, schema: &Schema) -> Result<Table, String> {
    let tallies = std::mem::take(&mut whole.tallies);
    let mut table = assemble(whole, plan, layout, schema)?;
    series::tell_apart(&mut table);
    let bare = |metric: &str, heading: &str| {
        plan.numbers.iter().position(|column| {
            let has_unit =
                !column.suffix.is_empty() || layout.units.get(column.cell).is_some_and(|unit| !unit.is_empty());
            column.metric.name == metric && !has_unit && key(&layout.headings[column.cell]) == heading
        })
    };
    if let Some(column) = bare("free_heap", "heap") {
        unstated::settle_heap(&mut table, column);
    }
    let is_in_seconds = !matches!(plan.time, Some((_, Clock::Bare))) || unstated::is_dated(&table);
    if let Some(column) = bare("uptime", "uptime").filter(|_| is_in_seconds) {
        unstated::settle_uptime(&mut table, column);
    }
    if let Some((cell, Clock::Bare)) = plan.time {
        unstated::settle_clock(&mut table, &layout.headings[cell])?;
    }
    let mut table = account_for_missing(table, &tallies);
    if !table.texts.is_empty() {
        let names: Vec<_> = table.texts.iter().map(|(name, _)| name.as_str()).collect();
        table.notes.push(format!("not read as metrics: {}", names.join(", ")));
    }
    let mut table = long::widened(table).map_err(|error| error.to_string())?;
    if let Some((_, Clock::Bare | Clock::Counted(_))) = plan.time {
        unstated::continue_clock(&mut table);
    }
    clocks::steady(&mut table);
    // Cells that have their own units may go on from seconds to days.
    let may_be_rounded = |column: &&NumberColumn| column.conversion.times >= 60.0 || !column.suffix.is_empty();
    let uptime = plan.numbers.iter().find(|column| column.metric.name == "uptime");
    Ok(match uptime.filter(may_be_rounded).map(|column| column.conversion.times) {
        Some(unit) => clocks::with_unrounded_uptime(table, unit),
        None => table,
    })
}

fn assemble(mut whole: Part, plan: &Plan, layout: &Layout, schema: &Schema) -> Result<Table, String> {
    whole.values.shrink_to_fit();
    let metrics: Vec<_> = plan.numbers.iter().map(|column| column.metric.clone()).collect();
    let values =
        Array2::from_shape_vec((whole.rows, metrics.len()), whole.values).map_err(|error| error.to_string())?;
    let mut table = Table { schema: schema.clone(), ..Table::new(metrics, values).map_err(|error| error.to_string())? };
    table.notes = layout.notes.iter().cloned().chain(whole.note.map(str::to_owned)).collect();
    let mut written = None;
    for (&(cell, role), labels) in plan.texts.iter().zip(whole.texts) {
        let (heading, labels) = (&layout.headings[cell], labels.finish());
        match role {
            Role::Device => table.devices = told_apart(labels, heading)?,
            Role::Firmware => table.firmwares = told_apart(labels, heading)?,
            Role::Time => written = Some((heading, labels)),
            Role::Text => table.texts.push((snake(heading), labels)),
        }
    }
    let names = [&layout.headings[..], table.devices.names(), table.firmwares.names()];
    if let Some(name) = names.into_iter().flatten().find(|name| is_damaged(name)) {
        table.notes.push(format!("the file is not UTF-8, so some names lack a character, as {} does", quoted(name)));
    }
    let times = match written {
        Some((heading, labels)) => times::written(&labels, table.text("date"), schema.day_first())
            .map_err(|why| format!("column {}: {why}", quoted(heading)))?,
        None => whole.times,
    };
    table.times = times.iter().any(|time| !time.is_nan()).then_some(times);
    Ok(table)
}

fn is_damaged(name: &str) -> bool {
    name.contains(char::REPLACEMENT_CHARACTER)
}

/// Refuses names that differ only in bytes that are not UTF-8, since their readings would be taken for one device's.
fn told_apart(labels: Labels, heading: &str) -> Result<Labels, String> {
    let mut seen = HashSet::new();
    match labels.names().iter().find(|name| is_damaged(name) && !seen.insert(*name)) {
        Some(name) => {
            let (heading, name) = (quoted(heading), quoted(name));
            Err(format!("column {heading}: two different names both read as {name}; save the file as UTF-8"))
        }
        None => Ok(labels),
    }
}

/// Notes what is missing, and drops a column that has nothing else.
fn account_for_missing(mut table: Table, tallies: &[Tally]) -> Table {
    let impossible = table.blank_impossible();
    let (rows, mut kept) = (table.len(), Vec::new());
    for (column, tally) in tallies.iter().enumerate() {
        let (name, sentinels) = (&table.metrics[column].name, tally.sentinels + impossible[column]);
        let missing = tally.empty + tally.words + sentinels;
        if missing < rows || rows == 0 {
            kept.push(column);
        }
        if missing > 0 {
            let [missing, all, sentinels] = [missing, rows, sentinels].map(|count| number(count as f64));
            let cause = if sentinels == "0" { String::new() } else { format!(" ({sentinels} held a sentinel)") };
            let effect = if missing == all { ", so it is left out" } else { "" };
            table.notes.push(format!("{name} is missing in {missing} of {all} rows{cause}{effect}"));
        }
    }
    if kept.len() == tallies.len() { table } else { table.keep_columns(&kept) }
}
