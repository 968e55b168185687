//! Turning cells into values, on all cores.

use rayon::prelude::*;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::columns::{NumberColumn, Plan};
use super::times::Day;
use super::write::unescape_bytes;
use super::{Layout, RowFault, Rows, quoted};
use crate::number::{self, Decimal, is_missing, is_number};
use crate::schema::units::Conversion;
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
    whole: Result<Part, RowFault>,
    next: usize,
    waiting: BTreeMap<usize, Result<Part, RowFault>>,
}

impl Queue {
    /// `None` once the file is known to be at fault.
    fn add(&mut self, index: usize, part: Result<Part, RowFault>) -> Option<()> {
        self.waiting.insert(index, part);
        while let (Ok(whole), Some(part)) = (&mut self.whole, self.waiting.remove(&self.next)) {
            self.next += 1;
            if let Err(fault) = part.and_then(|part| whole.append(&part).map_err(|why| (0, why))) {
                self.whole = Err(fault);
            }
        }
        self.whole.is_ok().then_some(())
    }
}

impl Part {
    /// Reads all the rows.
    pub(super) fn read<R: Rows>(rows: &R, plan: &Plan, layout: &Layout) -> Result<Self, RowFault> {
        let mut whole = Self::new(plan);
        // The estimate only saves copying, so it need not fit.
        let expected = rows.expected().min(MAX_VALUES / layout.headings.len().max(1));
        let _ = whole.values.try_reserve_exact(expected * plan.numbers.len());
        let _ = whole.times.try_reserve_exact(if plan.time.is_some() { expected } else { 0 });
        whole.texts.iter_mut().for_each(|labels| labels.expect(expected));

        let queue = Mutex::new(Queue { whole: Ok(whole), next: 0, waiting: BTreeMap::new() });
        let read_piece = |(index, piece): (usize, Result<R::Piece, RowFault>)| {
            let mut part = Self::new(plan);
            let note = piece.and_then(|piece| rows.each(&piece, |cells| part.push(cells, plan, layout)));
            queue.lock().unwrap_or_else(PoisonError::into_inner).add(index, note.map(|note| Self { note, ..part }))
        };
        let mut pieces = rows.pieces().enumerate();
        if expected * layout.headings.len() < FEW_CELLS {
            pieces.try_for_each(read_piece);
        } else {
            pieces.par_bridge().try_for_each(read_piece);
        }
        queue.into_inner().unwrap_or_else(PoisonError::into_inner).whole
    }

    fn new(plan: &Plan) -> Self {
        let texts = plan.texts.iter().map(|_| LabelsBuilder::default()).collect();
        Self { texts, tallies: vec![Tally::default(); plan.numbers.len()], ..Self::default() }
    }

    #[inline]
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
    #[inline]
    fn read(&self, cell: &[u8], tally: &mut Tally) -> Result<f64, &'static str> {
        let plain = if self.decimal == Some(Decimal::Comma) { number::simple(cell, b',') } else { number::plain(cell) };
        match plain.or_else(|| self.typed(cell)).map(|value| self.conversion.apply(value)) {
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

    #[inline(never)]
    fn typed(&self, cell: &[u8]) -> Option<f64> {
        let cell = &*String::from_utf8_lossy(cell);
        if is_missing(cell) {
            return Some(f64::NAN);
        }
        let digits = cell.strip_suffix(self.suffix.as_str()).unwrap_or(cell).trim_end();
        let in_seconds = self.metric.unit == "s" && self.conversion == Conversion::NONE;
        number::typed(digits, self.decimal).or_else(|| number::clock(cell).filter(|_| in_seconds))
    }
}
