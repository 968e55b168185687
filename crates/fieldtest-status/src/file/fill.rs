//! Reading a file's rows into a table, on all cores.

use fieldtest_core::{Located, text::number};
use ndarray::Array2;
use rayon::prelude::*;

use super::columns::{NumberColumn, Plan};
use super::write::unescape;
use super::{Layout, RowFault, Rows, locate, quoted, times};
use crate::number::{self, Decimal, is_missing, is_number};
use crate::schema::units::Conversion;
use crate::schema::{Role, snake};
use crate::table::{LabelsBuilder, MAX_VALUES};
use crate::{Schema, Table};

/// What some consecutive rows hold.
#[derive(Default)]
struct Part {
    rows: usize,
    values: Vec<f64>,
    times: Vec<f64>,
    texts: Vec<LabelsBuilder>,
    tallies: Vec<Tally>,
}

/// The cells of a column of numbers that gave no value.
#[derive(Clone, Copy, Default)]
struct Tally {
    empty: usize,
    sentinels: usize,
    words: usize,
}

pub(super) fn table(text: &str, mut layout: Layout, rows: &impl Rows, schema: &Schema) -> Result<Table, Located> {
    let mut plan = Plan::new(&layout, schema).map_err(Located::new)?;
    let lines = || memchr::memchr_iter(b'\n', text.as_bytes()).count();
    if text.len().saturating_mul(plan.numbers.len()) > MAX_VALUES && lines() * plan.numbers.len() > MAX_VALUES {
        return Err(Located::new(format_args!("the file has more than {} values", number(MAX_VALUES as f64))));
    }
    let mut whole = read(rows, &plan, &layout).map_err(|fault| locate(text, fault))?;
    if whole.tallies.iter().any(|tally| tally.words > 0) {
        // The first rows misled: a column that is mostly words is text, and in any other a word is a fault.
        let mut tallies = whole.tallies.iter();
        let is_text = |column: &mut NumberColumn| {
            tallies.next().is_some_and(|tally| !column.known && 2 * tally.words > whole.rows - tally.empty)
        };
        let texts: Vec<_> = plan.numbers.extract_if(.., is_text).map(|column| (column.cell, Role::Text)).collect();
        plan.texts.extend(texts);
        plan.numbers.iter_mut().for_each(|column| column.known = true);
        whole = read(rows, &plan, &layout).map_err(|fault| locate(text, fault))?;
    }
    let notes = std::mem::take(&mut layout.notes);
    let tallies = std::mem::take(&mut whole.tallies);
    let table = assemble(whole, plan, &layout, schema).map_err(Located::new)?;
    let mut table = account_for_missing(Table { notes, ..table }, &tallies);
    if !table.texts.is_empty() {
        let names: Vec<_> = table.texts.iter().map(|(name, _)| name.as_str()).collect();
        table.notes.push(format!("not read as metrics: {}", names.join(", ")));
    }
    Ok(table)
}

fn read(rows: &impl Rows, plan: &Plan, layout: &Layout) -> Result<Part, RowFault> {
    let read_part = |index| {
        let mut part = Part::new(plan);
        rows.each(index, |cells| part.push(cells, plan, layout)).map(|()| part)
    };
    let parts: Vec<_> = match rows.parts() {
        1 => vec![read_part(0)],
        count => (0..count).into_par_iter().map(read_part).collect(),
    };
    let parts = parts.into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut whole = Part::new(plan);
    whole.values.reserve_exact(parts.iter().map(|part| part.values.len()).sum());
    whole.times.reserve_exact(parts.iter().map(|part| part.times.len()).sum());
    parts.into_iter().for_each(|part| whole.append(&part));
    Ok(whole)
}

impl Part {
    fn new(plan: &Plan) -> Self {
        let texts = plan.texts.iter().map(|_| LabelsBuilder::default()).collect();
        Self { texts, tallies: vec![Tally::default(); plan.numbers.len()], ..Self::default() }
    }

    #[inline]
    fn push(&mut self, cells: &[&str], plan: &Plan, layout: &Layout) -> Result<(), String> {
        let fault =
            |cell: usize, why| format!("column {}: {} {why}", quoted(&layout.headings[cell]), quoted(cells[cell]));
        for (column, tally) in plan.numbers.iter().zip(&mut self.tallies) {
            self.values.push(column.read(cells[column.cell], tally).map_err(|why| fault(column.cell, why))?);
        }
        if let Some((cell, clock)) = &plan.time {
            self.times.push(clock.read(cells[*cell]).ok_or_else(|| fault(*cell, "is not a time like those above"))?);
        }
        for ((cell, _), labels) in plan.texts.iter().zip(&mut self.texts) {
            labels.push(unescape(cells[*cell]));
        }
        self.rows += 1;
        Ok(())
    }

    fn append(&mut self, other: &Self) {
        self.rows += other.rows;
        self.values.extend_from_slice(&other.values);
        self.times.extend_from_slice(&other.times);
        self.texts.iter_mut().zip(&other.texts).for_each(|(own, other)| own.append(other));
        for (own, other) in self.tallies.iter_mut().zip(&other.tallies) {
            own.empty += other.empty;
            own.sentinels += other.sentinels;
            own.words += other.words;
        }
    }
}

impl NumberColumn {
    #[inline]
    fn read(&self, cell: &str, tally: &mut Tally) -> Result<f64, &'static str> {
        let plain = if self.decimal == Some(Decimal::Comma) && cell.contains('.') { None } else { number::plain(cell) };
        let value = plain.or_else(|| self.typed(cell));
        match value.map(|value| self.conversion.apply(value)) {
            Some(value) if !value.is_finite() => tally.empty += 1,
            Some(value) if self.sentinels.contains(value) => tally.sentinels += 1,
            Some(value) => return Ok(value),
            None if is_number(cell) => {
                return Err("could have a decimal mark or a thousands separator; write it with a decimal point only");
            }
            None if self.known => return Err("is not a number"),
            None => tally.words += 1,
        }
        Ok(f64::NAN)
    }

    fn typed(&self, cell: &str) -> Option<f64> {
        if is_missing(cell) {
            return Some(f64::NAN);
        }
        let digits = cell.strip_suffix(self.suffix.as_str()).unwrap_or(cell).trim_end();
        let in_seconds = self.metric.unit == "s" && self.conversion == Conversion::NONE;
        number::typed(digits, self.decimal).or_else(|| number::clock(cell).filter(|_| in_seconds))
    }
}

fn assemble(whole: Part, plan: Plan, layout: &Layout, schema: &Schema) -> Result<Table, String> {
    let metrics: Vec<_> = plan.numbers.into_iter().map(|column| column.metric).collect();
    let values =
        Array2::from_shape_vec((whole.rows, metrics.len()), whole.values).map_err(|error| error.to_string())?;
    let mut table = Table { schema: schema.clone(), ..Table::new(metrics, values).map_err(|error| error.to_string())? };
    let mut written = None;
    for ((cell, role), labels) in plan.texts.into_iter().zip(whole.texts) {
        match role {
            Role::Device => table.devices = labels.finish(),
            Role::Firmware => table.firmwares = labels.finish(),
            Role::Time => written = Some((cell, labels.finish())),
            Role::Text => table.texts.push((snake(&layout.headings[cell]), labels.finish())),
        }
    }
    let times = match written {
        Some((cell, labels)) => times::written(&labels, table.text("date"), schema.day_first())
            .map_err(|why| format!("column {}: {why}", quoted(&layout.headings[cell])))?,
        None => whole.times,
    };
    table.times = times.iter().any(|time| !time.is_nan()).then_some(times);
    Ok(table)
}

/// Notes what is missing, and drops a column that has nothing else.
fn account_for_missing(mut table: Table, tallies: &[Tally]) -> Table {
    let impossible = table.blank_impossible();
    let (rows, mut kept) = (table.len(), Vec::new());
    for (column, tally) in tallies.iter().enumerate() {
        let (name, sentinels) = (&table.metrics[column].name, tally.sentinels + impossible[column]);
        let missing = tally.empty + sentinels;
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
