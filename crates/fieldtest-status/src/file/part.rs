//! Turning cells into values, on all cores.

use rayon::prelude::*;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use super::columns::{NumberColumn, Plan};
use super::times::Day;
use super::write::unescape_bytes;
use super::{Layout, RowFault, Rows, quoted};
use crate::number::{self, Decimal, is_missing, is_number};
use crate::schema::units::{self, Conversion};
use crate::table::{LabelsBuilder, MAX_VALUES, NO_MEMORY, check_size};

/// Fewer cells than this are read without threads.
const FEW_CELLS: usize = 20_000;

/// What some consecutive rows hold.
#[derive(Default)]
pub(super) struct Part {
    pub(super) rows: usize,
    pub(super) values: Vec<f64>,
    pub(super) times: Vec<f64>,
    pub(super) texts: Vec<LabelsBuilder>,
    pub(super) tallies: Vec<Tally>,
    pub(super) note: Option<&'static str>,
    day: Day,
}

/// The cells of a column of numbers that gave no value.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) empty: usize,
    pub(super) sentinels: usize,
    pub(super) words: usize,
}

/// Joins parts in the file's order, whatever order they are done in.
struct Queue {
    waiting: Mutex<BTreeMap<usize, Result<Part, RowFault>>>,
    /// With the number of parts that it holds.
    whole: Mutex<(Result<Part, RowFault>, usize)>,
}

impl Queue {
    /// `None` once the file is known to be at fault.
    fn add(&self, index: usize, part: Result<Part, RowFault>) -> Option<()> {
        self.waiting.lock().ok()?.insert(index, part);
        self.join_waiting()
    }

    /// A thread that finds another at this goes on reading.
    fn join_waiting(&self) -> Option<()> {
        let Ok(mut joined) = self.whole.try_lock() else { return Some(()) };
        let (whole, next) = &mut *joined;
        loop {
            let so_far = whole.as_mut().ok()?;
            let Some(part) = self.waiting.lock().ok()?.remove(next) else { return Some(()) };
            *next += 1;
            if let Err(fault) = part.and_then(|part| so_far.append(&part).map_err(|why| (0, why))) {
                *whole = Err(fault);
            }
        }
    }
}

impl Part {
    /// Reads all the rows.
    pub(super) fn read<R: Rows>(rows: &R, plan: &Plan, layout: &Layout) -> Result<Self, RowFault> {
        let expected = rows.expected().min(MAX_VALUES / layout.headings.len().max(1));
        let queue = Queue { waiting: Mutex::default(), whole: Mutex::new((Ok(Self::new(plan, expected)), 0)) };
        let rows_in_a_piece = AtomicUsize::new(expected.min(256));
        let read_piece = |(index, piece): (usize, Result<R::Piece, RowFault>)| {
            let mut part = Self::new(plan, rows_in_a_piece.load(Relaxed));
            let note = piece.and_then(|piece| rows.each(&piece, |cells| part.push(cells, plan, layout)));
            rows_in_a_piece.store(part.rows + part.rows / 8, Relaxed);
            queue.add(index, note.map(|note| Self { note, ..part }))
        };
        let mut pieces = rows.pieces().enumerate();
        if expected * layout.headings.len() < FEW_CELLS {
            pieces.try_for_each(read_piece);
        } else {
            pieces.par_bridge().try_for_each(read_piece);
        }
        queue.join_waiting();
        queue.whole.into_inner().unwrap_or_else(PoisonError::into_inner).0
    }

    /// The room for `rows` only saves copying, so it is done without if there is none.
    fn new(plan: &Plan, rows: usize) -> Self {
        let texts = plan.texts.iter().map(|_| LabelsBuilder::expecting(rows)).collect();
        let mut part = Self { texts, tallies: vec![Tally::default(); plan.numbers.len()], ..Self::default() };
        let _ = part.values.try_reserve_exact(rows * plan.numbers.len());
        let _ = part.times.try_reserve_exact(if plan.time.is_some() { rows } else { 0 });
        part
    }

    #[inline(always)]
    fn push(&mut self, cells: &[&[u8]], plan: &Plan, layout: &Layout) -> Result<(), String> {
        let fault = |cell: usize, why| fault(&layout.headings[cell], cells[cell], why);
        for (column, tally) in plan.numbers.iter().zip(&mut self.tallies) {
            self.values.push(column.read(cells[column.cell], tally).map_err(|why| fault(column.cell, why))?);
        }
        if let Some((cell, clock)) = &plan.time {
            let time = clock.read(cells[*cell], &mut self.day);
            self.times.push(time.ok_or_else(|| fault(*cell, "is not a time like those above"))?);
        }
        for ((cell, _), labels) in plan.texts.iter().zip(&mut self.texts) {
            labels.push(unescape_bytes(cells[*cell]));
        }
        self.rows += 1;
        Ok(())
    }

    fn append(&mut self, other: &Self) -> Result<(), String> {
        self.rows += other.rows;
        self.note = other.note;
        check_size(self.rows, self.tallies.len(), usize::MAX)?;
        for (own, other) in [(&mut self.values, &other.values), (&mut self.times, &other.times)] {
            own.try_reserve(other.len()).map_err(|_| NO_MEMORY)?;
            own.extend_from_slice(other);
        }
        self.texts.iter_mut().zip(&other.texts).try_for_each(|(own, other)| own.append(other))?;
        for (own, other) in self.tallies.iter_mut().zip(&other.tallies) {
            own.empty += other.empty;
            own.sentinels += other.sentinels;
            own.words += other.words;
        }
        Ok(())
    }
}

#[cold]
fn fault(heading: &str, cell: &[u8], why: &str) -> String {
    let advice = if str::from_utf8(cell).is_ok() { "" } else { "; save the file as UTF-8" };
    format!("column {}: {} {why}{advice}", quoted(heading), quoted(&String::from_utf8_lossy(cell)))
}

impl NumberColumn {
    #[inline(always)]
    fn read(&self, cell: &[u8], tally: &mut Tally) -> Result<f64, &'static str> {
        match number::simple(cell, if self.decimal == Some(Decimal::Comma) { b',' } else { b'.' }) {
            Some(value) if self.as_written.0 < value && value < self.as_written.1 => Ok(value),
            simple => self.interpret(simple, cell, tally),
        }
    }

    #[inline(never)]
    fn interpret(&self, simple: Option<f64>, cell: &[u8], tally: &mut Tally) -> Result<f64, &'static str> {
        match simple.or_else(|| self.typed(cell)).map(|value| self.conversion.apply(value)) {
            Some(value) if !value.is_finite() => tally.empty += 1,
            Some(value) if self.sentinels.contains(value) => tally.sentinels += 1,
            Some(value) => return Ok(value),
            None if is_number(&String::from_utf8_lossy(cell)) => {
                return Err("could have a decimal mark or a thousands separator; write it with a decimal point only");
            }
            None if self.known => return Err("is not a number"),
            None => tally.words += 1,
        }
        Ok(f64::NAN)
    }

    fn typed(&self, cell: &[u8]) -> Option<f64> {
        if let Some(value) = (self.decimal != Some(Decimal::Comma)).then(|| fast_float2::parse(cell).ok()).flatten() {
            return Some(value);
        }
        let cell = &*String::from_utf8_lossy(cell);
        if is_missing(cell) {
            return Some(f64::NAN);
        }
        let amount = (!self.suffix.is_empty()).then(|| units::amount(cell, &self.suffix)).flatten();
        let (digits, conversion) =
            amount.unwrap_or((cell.strip_suffix(self.suffix.as_str()).unwrap_or(cell).trim_end(), Conversion::NONE));
        let in_seconds = self.metric.unit == "s" && self.conversion == Conversion::NONE;
        number::typed(digits, self.decimal)
            .map(|value| conversion.apply(value))
            .or_else(|| number::clock(cell).filter(|_| in_seconds))
    }
}
