//! CSV that reads back the same, and that a spreadsheet does not run.

use std::fmt::Write as _;
use std::io::{self, Write};

use crate::reading::timestamp;
use crate::{Error, Schema, Table};

/// Writes a cell at a time.
pub(crate) struct CsvWriter<W: Write> {
    writer: csv::Writer<W>,
    scratch: String,
}

impl<W: Write> CsvWriter<W> {
    pub(crate) fn new(out: W) -> Self {
        Self { writer: csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(out), scratch: String::new() }
    }

    pub(crate) fn text(&mut self, text: &str) -> io::Result<()> {
        if needs_escape(text) { self.shown(Some(format_args!("'{text}"))) } else { self.shown(Some(text)) }
    }

    /// A cell that is empty for `None`.
    pub(crate) fn shown(&mut self, value: Option<impl std::fmt::Display>) -> io::Result<()> {
        self.scratch.clear();
        value.iter().try_for_each(|value| write!(self.scratch, "{value}")).map_err(io::Error::other)?;
        self.writer.write_field(&self.scratch).map_err(into_io)
    }

    pub(crate) fn number(&mut self, value: f64) -> io::Result<()> {
        let whole = value as i64;
        if whole as f64 == value && whole.unsigned_abs() < 1 << 53 {
            return self.shown(Some(whole));
        }
        self.shown((!value.is_nan()).then_some(value))
    }

    pub(crate) fn end_row(&mut self) -> io::Result<()> {
        self.writer.write_record(None::<&[u8]>).map_err(into_io)
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

impl Table {
    /// Writes CSV that [`read_csv`](Self::read_csv) reads back the same.
    ///
    /// Text that a spreadsheet would take for a formula gets an apostrophe in front, which reading removes.
    pub fn write_csv(&self, out: impl Write) -> Result<(), Error> {
        let labels = [("device", &self.devices), ("firmware", &self.firmwares)];
        let labels = labels.into_iter().filter(|(name, labels)| *name == "device" || !labels.is_blank());
        let labels: Vec<_> = labels.chain(self.texts.iter().map(|(name, labels)| (name.as_str(), labels))).collect();
        let mut csv = CsvWriter::new(out);
        labels.iter().try_for_each(|(name, _)| csv.text(name))?;
        self.times.iter().try_for_each(|_| csv.text("time"))?;
        for metric in &self.metrics {
            if metric.unit.is_empty() || Schema::default().metric(&metric.name).unit == metric.unit {
                csv.text(&metric.name)?;
            } else {
                csv.text(&format!("{} ({})", metric.name, metric.unit))?;
            }
        }
        csv.end_row()?;
        for (row, values) in self.values.rows().into_iter().enumerate() {
            labels.iter().try_for_each(|(_, labels)| csv.text(labels.get(row)))?;
            self.times.iter().try_for_each(|times| csv.shown(timestamp(times[row])))?;
            values.iter().try_for_each(|&value| csv.number(value))?;
            csv.end_row()?;
        }
        Ok(csv.finish()?)
    }
}

/// Keeps the kind of an I/O error, by which a caller tells a closed pipe.
fn into_io(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

fn needs_escape(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(|c: char| "=+-@".contains(c) || c.is_whitespace())
}

/// Removes the apostrophe that writing added.
#[inline]
pub(super) fn unescape(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| needs_escape(rest)).unwrap_or(cell)
}
