//! Sorting what arrives at a collector into its next batch. This does no I/O.

use fieldtest_mqtt::{Message, Receipt};
use std::time::{Duration, Instant};

use super::redelivery::{Recent, delivery};
use super::sources::{Arrival, Clock, date, oversized};
use crate::store::{Batch, Key, Record, Rejected};
use crate::{Decoded, Decoder, Rejection};

/// How much of a rejected payload is kept.
const KEPT_BYTES: usize = 4096;
/// A flood of new names is over when none was refused for this long.
const LULL: Duration = Duration::from_secs(1);

/// What a collector has done since it started.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// Messages with metrics that are in the store.
    pub stored: u64,
    /// Messages that could not be decoded, and were kept aside.
    pub rejected: u64,
    /// Messages that the broker sent again, and that were stored already.
    pub repeated: u64,
    /// Messages with no live metrics: retained ones, wills, announcements and other traffic.
    pub ignored: u64,
    /// Polls that failed.
    pub failed_polls: u64,
    /// Times that the broker lost the session, and with it what was published meanwhile.
    pub sessions_lost: u64,
    /// What is wrong at the moment, if anything: the broker or the store is away, or a poll has just failed.
    pub trouble: Option<String>,
}

pub(super) struct Intake {
    pub(super) batch: Batch,
    /// To acknowledge once the batch is written.
    pub(super) receipts: Vec<Receipt>,
    pub(super) progress: Progress,
    key: Key,
    recent: Recent,
    last_over_limit: Option<Instant>,
}

impl Intake {
    /// Picks up after a writer's latest records, newest first, which may not have been acknowledged.
    pub(super) fn new(writer: i64, latest: &[Record]) -> Self {
        let mut recent = Recent::new();
        for record in latest.iter().rev() {
            recent.insert(record.delivery);
        }
        let key = latest.first().map_or(Key { stamp: 0, writer }, |record| record.key);
        Self {
            batch: Batch::default(),
            receipts: Vec::new(),
            progress: Progress::default(),
            key,
            recent,
            last_over_limit: None,
        }
    }

    pub(super) fn take(&mut self, arrival: Arrival, decoder: &mut Decoder, clock: &Clock) {
        self.progress.trouble = None;
        match arrival {
            Arrival::Message(message, device) => {
                self.receipts.push(message.receipt);
                let delivery = delivery(&message);
                if self.recent.insert(delivery) && message.duplicate {
                    self.progress.repeated += 1;
                } else {
                    if self.last_over_limit.take_if(|last| message.received.duration_since(*last) > LULL).is_some() {
                        decoder.make_room();
                    }
                    let decoded = decoder.decode_from(device.as_deref(), &message.topic, &message.payload);
                    if matches!(decoded, Err(Rejection::OverLimit(_))) {
                        self.last_over_limit = Some(message.received);
                    }
                    self.file(&message, decoded, delivery, clock);
                }
            }
            Arrival::Oversized(message, size) => {
                self.receipts.push(message.receipt);
                self.file(&message, Err(oversized(size)), 0, clock);
            }
            Arrival::PollFailed(reason) => {
                self.progress.failed_polls += 1;
                self.progress.trouble = Some(reason);
            }
            Arrival::Disconnected(reason) => self.progress.trouble = Some(format!("the broker is away: {reason}")),
            Arrival::Reconnected { session_present: true } => {}
            Arrival::Reconnected { session_present: false } => {
                self.recent = Recent::new();
                self.progress.sessions_lost += 1;
            }
        }
    }

    fn file(&mut self, message: &Message, decoded: Result<Option<Decoded>, Rejection>, delivery: i64, clock: &Clock) {
        let arrival = clock.time_of(message);
        self.key.stamp = arrival.as_microsecond().max(self.key.stamp + 1);
        if let Ok(Some(Decoded { reading, new_firmware: true, .. })) = &decoded {
            self.batch.firmwares.extend(reading.firmware.clone().map(|firmware| (reading.device.clone(), firmware)));
        }
        match decoded {
            _ if message.retain => self.progress.ignored += 1,
            Ok(Some(mut decoded)) if !decoded.reading.metrics.is_empty() => {
                date(&mut decoded, arrival);
                self.batch.records.push(Record {
                    key: self.key,
                    delivery,
                    partial: decoded.partial,
                    reading: decoded.reading,
                });
                self.progress.stored += 1;
            }
            Ok(_) => self.progress.ignored += 1,
            Err(rejection) => {
                let start = |text: &str| text[..text.floor_char_boundary(KEPT_BYTES)].to_owned();
                let payload = message.payload[..message.payload.len().min(KEPT_BYTES)].to_vec();
                let (topic, reason) = (start(&message.topic), start(&rejection.to_string()));
                self.batch.rejected.push(Rejected { key: self.key, topic, payload, reason });
                self.progress.rejected += 1;
            }
        }
    }
}
