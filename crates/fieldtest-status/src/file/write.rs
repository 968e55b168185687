//! CSV that reads back the same, and that a spreadsheet does not run.

use fieldtest_core::text::looks_like_formula;
use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;
use std::io::{self, Write};
use std::path::Path;

use crate::reading::timestamp;
use crate::{Error, Schema, Table};

/// About how many cells one thread writes at a time.
const PIECE_CELLS: usize = 8_192;

/// Rows of CSV, put together a cell at a time.
#[derive(Default)]
pub(crate) struct Csv(Vec<u8>);

impl Csv {
    pub(crate) fn text(&mut self, text: &str) {
        if !is_plain(text) {
            let cell = if looks_like_formula(text) { format!("'{text}") } else { text.to_owned() };
            let mut quoting = csv::WriterBuilder::new().buffer_capacity(256).from_writer(&mut self.0);
            // Writing to memory cannot fail. The second cell only ends the first.
            let _ = [&*cell, ""].into_iter().try_for_each(|cell| quoting.write_field(cell));
        } else {
            self.cell(text.as_bytes());
        }
    }

    #[inline]
    pub(crate) fn time(&mut self, time: Option<Timestamp>) {
        let _ = time.map(|time| DateTimePrinter::new().print_timestamp(&time, &mut self.0));
        self.cell(b"");
    }

    #[inline]
    pub(crate) fn number(&mut self, value: f64) {
        match value as i64 {
            digit @ 0..=9 if digit as f64 == value => self.cell(&[b'0' + digit as u8]),
            whole if whole as f64 == value && whole.unsigned_abs() < 1 << 53 => {
                self.cell(itoa::Buffer::new().format(whole).as_bytes());
            }
            _ if value.is_nan() => self.cell(b""),
            _ => self.cell(zmij::Buffer::new().format(value).as_bytes()),
        }
    }

    /// Ends a row that has a cell at least.
    pub(crate) fn end_row(&mut self) {
        self.0.pop();
        self.0.push(b'\n');
    }

    /// Moves what it has to `out`.
    pub(crate) fn send(&mut self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(&self.0).map(|()| self.0.clear())
    }

    #[inline]
    fn cell(&mut self, cell: &[u8]) {
        self.0.extend_from_slice(cell);
        self.0.push(b',');
    }
}

impl Table {
    /// Writes a file as [`write_csv`](Self::write_csv) does. An earlier one is replaced only once the new one is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let mut csv = Vec::new();
        self.write_csv(&mut csv)?;
        Ok(fieldtest_core::text::write(path, csv)?)
    }

    /// Writes CSV that [`read_csv`](Self::read_csv) reads back the same.
    ///
    /// Text that a spreadsheet would take for a formula gets an apostrophe in front, which reading removes.
    pub fn write_csv(&self, mut out: impl Write) -> Result<(), Error> {
        let labels = [("device", &self.devices), ("firmware", &self.firmwares)];
        let labels = labels.into_iter().filter(|(name, labels)| *name == "device" || !labels.is_blank());
        let labels: Vec<_> = labels.chain(self.texts.iter().map(|(name, labels)| (name.as_str(), labels))).collect();
        let mut header = Csv::default();
        labels.iter().for_each(|(name, _)| header.text(name));
        self.times.iter().for_each(|_| header.text("time"));
        for metric in self.metrics() {
            if metric.unit.is_empty() || Schema::default().metric(&metric.name).unit == metric.unit {
                header.text(&metric.name);
            } else {
                header.text(&format!("{} ({})", metric.name, metric.unit));
            }
        }
        header.end_row();
        header.send(&mut out)?;

        let each = PIECE_CELLS.div_ceil(labels.len() + self.metrics.len());
        let all_plain = labels.iter().flat_map(|(_, labels)| labels.names()).all(|name| is_plain(name));
        let piece = &|place: &mut Csv, first: usize| {
            // Neighbours in a list share a cache line.
            let mut csv = std::mem::take(place);
            for row in first..self.len().min(first + each) {
                for text in labels.iter().map(|(_, labels)| labels.get(row)) {
                    if all_plain { csv.cell(text.as_bytes()) } else { csv.text(text) }
                }
                self.times.iter().for_each(|times| csv.time(timestamp(times[row])));
                self.row(row).iter().for_each(|&value| csv.number(value));
                csv.end_row();
            }
            *place = csv;
        };
        let count = self.len().div_ceil(each).clamp(1, 4 * rayon::current_num_threads());
        let [mut ready, mut next] = [(); 2].map(|()| (0..count).map(|_| Csv::default()).collect::<Vec<_>>());
        for first in (0..self.len()).step_by(each * count) {
            rayon::in_place_scope(|scope| {
                for (index, csv) in next.iter_mut().enumerate() {
                    scope.spawn(move |_| piece(csv, first + index * each));
                }
                ready.iter_mut().try_for_each(|csv| csv.send(&mut out))
            })?;
            std::mem::swap(&mut ready, &mut next);
        }
        ready.iter_mut().try_for_each(|csv| csv.send(&mut out))?;
        Ok(out.flush()?)
    }
}

fn is_plain(text: &str) -> bool {
    !looks_like_formula(text) && !text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\r' | b'\n'))
}

/// Removes the apostrophe that writing added.
pub(super) fn unescape(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| looks_like_formula(rest)).unwrap_or(cell)
}

#[inline]
pub(super) fn unescape_bytes(cell: &[u8]) -> &[u8] {
    if cell.starts_with(b"'") { str::from_utf8(cell).map_or(cell, |text| unescape(text).as_bytes()) } else { cell }
}
