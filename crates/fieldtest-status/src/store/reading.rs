//! Whole readings into and out of any store.

use jiff::Timestamp;
use rustc_hash::FxHashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::sync::Arc;

use super::{Batch, Key, Query, Record, Store};
use crate::file::Csv;
use crate::reading::MAX_NAME_BYTES;
use crate::table::Gatherer;
use crate::{Error, Joiner, Reading, Schema, Table};

/// How many records are read or written at once.
const CHUNK: usize = 8192;

/// The readings of a store, some thousands at a time, in order of arrival and with their parts joined.
pub struct Chunks<'a> {
    store: &'a mut (dyn Store + 'static),
    query: Query,
    joiner: Joiner,
    /// The key of the last record read, and of the last to read.
    range: (Key, Option<Key>),
    is_done: bool,
}

impl Iterator for Chunks<'_> {
    type Item = Result<Vec<Reading>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if std::mem::replace(&mut self.is_done, true) {
            return None;
        }
        Some(self.store.read(&self.query, self.range.0, CHUNK).map(|mut records| {
            records.retain(|record| self.range.1.is_none_or(|last| record.key <= last));
            self.is_done = records.len() < CHUNK;
            let mut readings = Vec::with_capacity(records.len());
            for record in records {
                self.range.0 = record.key;
                self.joiner.push(record.reading, record.partial, &mut readings);
            }
            if self.is_done {
                readings.extend(self.joiner.finish());
            }
            readings
        }))
    }
}

impl dyn Store {
    /// Adds readings, after those that are there.
    pub fn append(&mut self, readings: impl IntoIterator<Item = Reading>) -> Result<(), Error> {
        let mut key = Key { stamp: 0, writer: RandomState::new().hash_one(()) as i64 };
        let mut readings = readings.into_iter().peekable();
        while readings.peek().is_some() {
            let mut batch = Batch::default();
            for mut reading in readings.by_ref().take(CHUNK) {
                if reading.device.len().max(reading.firmware.as_ref().map_or(0, String::len)) > MAX_NAME_BYTES {
                    return Err(Error::Invalid(format!("a device id or firmware is over {MAX_NAME_BYTES} bytes")));
                }
                reading.metrics.retain(|(_, value)| value.is_finite());
                key.stamp = Timestamp::now().as_microsecond().max(key.stamp + 1);
                batch.records.push(Record { key, delivery: 0, partial: false, reading });
            }
            self.write(&batch)?;
        }
        Ok(())
    }

    /// Streams the readings that fit a query, in bounded memory.
    pub fn chunks(&mut self, query: &Query) -> Chunks<'_> {
        Chunks {
            store: self,
            query: query.clone(),
            joiner: Joiner::default(),
            range: (Key::START, None),
            is_done: false,
        }
    }

    /// The readings that fit a query, in memory.
    pub fn table(&mut self, query: &Query, schema: &Schema) -> Result<Table, Error> {
        let mut builder = Gatherer::new(schema);
        for chunk in self.chunks(query) {
            chunk?.iter().for_each(|reading| builder.push(reading));
        }
        builder.finish()
    }

    /// Writes the readings that fit a query as CSV, in bounded memory, and returns their number.
    ///
    /// `progress` gets the number written and the total. Text is kept from being a formula as in [`Table::write_csv`].
    pub fn export(
        &mut self,
        query: &Query,
        mut out: impl Write,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<usize, Error> {
        // The header needs every metric's name, so a first pass finds them, and where to stop while a collector writes on.
        let (mut names, mut columns, mut total) = (Vec::new(), FxHashMap::<Arc<str>, usize>::default(), 0);
        let mut survey = self.chunks(query);
        for chunk in &mut survey {
            let chunk = chunk?;
            for (name, _) in chunk.iter().flat_map(|reading| &reading.metrics) {
                if !columns.contains_key(name) {
                    columns.insert(Arc::clone(name), names.len());
                    names.push(Arc::clone(name));
                }
            }
            total += chunk.len();
            progress(0, total);
        }
        let range = (Key::START, Some(survey.range.0));

        let mut csv = Csv::default();
        ["device", "firmware", "time"]
            .into_iter()
            .chain(names.iter().map(|name| &**name))
            .for_each(|name| csv.text(name));
        csv.end_row();
        let (mut row, mut written) = (vec![f64::NAN; names.len()], 0);
        for chunk in (Chunks { range, ..self.chunks(query) }) {
            for reading in chunk? {
                row.fill(f64::NAN);
                for (name, value) in &reading.metrics {
                    let late =
                        || Error::Invalid(format!("the metric `{name}` arrived during the export: export again"));
                    row[*columns.get(name).ok_or_else(late)?] = *value;
                }
                csv.text(&reading.device);
                csv.text(reading.firmware.as_deref().unwrap_or_default());
                csv.time(reading.time);
                row.iter().for_each(|&value| csv.number(value));
                csv.end_row();
                written += 1;
            }
            csv.send(&mut out)?;
            progress(written, total.max(written));
        }
        out.flush()?;
        Ok(written)
    }

    /// Writes the messages that were kept aside as CSV, and returns their number. Odd bytes are written as escapes.
    pub fn export_rejected(&mut self, mut out: impl Write) -> Result<usize, Error> {
        let (mut csv, mut after, mut written) = (Csv::default(), Key::START, 0);
        ["time", "topic", "reason", "payload"].into_iter().for_each(|name| csv.text(name));
        csv.end_row();
        loop {
            csv.send(&mut out)?;
            let messages = self.rejected(after, CHUNK)?;
            let Some(last) = messages.last() else { return Ok(out.flush().map(|()| written)?) };
            (after, written) = (last.key, written + messages.len());
            for message in &messages {
                let pieces = message
                    .payload
                    .utf8_chunks()
                    .map(|piece| format!("{}{}", piece.valid(), piece.invalid().escape_ascii()));
                csv.time(Timestamp::from_microsecond(message.key.stamp).ok());
                for text in [&message.topic, &message.reason, &pieces.collect()] {
                    csv.text(&fieldtest_core::text::printable(text));
                }
                csv.end_row();
            }
        }
    }
}
