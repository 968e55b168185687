use fieldtest_mqtt::{Connection, Message, Receipt};
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::redelivery::{Recent, delivery, stable_hash};
use super::sources::{Arrival, Clock, Sources, Stream, date, oversized};
use crate::store::{Batch, Key, Record, Rejected, Store};
use crate::{Decoded, Decoder, Error, Rejection};

/// The most messages in one write, and so the most that the broker need send ahead.
const BATCH: u16 = 4096;
/// How much of a rejected payload is kept.
const KEPT_BYTES: usize = 4096;
/// How soon the members of a group learn the firmwares that the others heard announced.
const FIRMWARE_REFRESH: Duration = Duration::from_secs(5);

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

/// Stores all that a fleet reports. A message is acknowledged only once it is stored.
///
/// Its session at the broker is named after the store, so a collector that is started again on the same store gets
/// what was published at QoS 1 or 2 while it was away.
pub struct Collector {
    sources: Sources,
    decoder: Decoder,
    store: SharedStore,
    name: Option<String>,
    session_expiry: Duration,
}

#[derive(Clone)]
struct SharedStore(Arc<Mutex<Box<dyn Store>>>);

impl SharedStore {
    async fn call<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut dyn Store) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let store = Arc::clone(&self.0);
        let task =
            tokio::task::spawn_blocking(move || job(&mut **store.lock().unwrap_or_else(PoisonError::into_inner)));
        task.await.map_err(|error| Error::Invalid(format!("the store failed: {error}")))?
    }
}

impl Collector {
    /// A collector that has not connected yet.
    pub fn new(sources: impl Into<Sources>, decoder: Decoder, store: Box<dyn Store>) -> Self {
        let store = SharedStore(Arc::new(Mutex::new(store)));
        Self { sources: sources.into(), decoder, store, name: None, session_expiry: Duration::from_secs(7 * 24 * 3600) }
    }

    /// Tells this collector from the others that write to the same store. Each member of a group needs its own.
    #[must_use]
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Sets how long an MQTT 5 broker keeps messages for a collector that is away. The default is a week.
    #[must_use]
    pub fn session_expiry(self, session_expiry: Duration) -> Self {
        Self { session_expiry, ..self }
    }

    /// Ends the session, so that the broker drops what it has kept and keeps no more.
    pub async fn forget(self) -> Result<(), Error> {
        let broker = self.sources.broker.clone().ok_or_else(|| Error::Invalid("no broker is given".into()))?;
        let options = broker.client_id(client_id(self.writer().await?));
        Ok(Connection::open(&options).await?.disconnect().await?)
    }

    /// Collects until `stop` completes. `report` is called once it is subscribed, and after each change.
    ///
    /// A broker or store that goes away is waited for. One that cannot be reached at the start is an error.
    pub async fn run(
        mut self,
        stop: impl Future<Output = ()>,
        mut report: impl FnMut(&Progress),
    ) -> Result<Progress, Error> {
        let mut stop = pin!(stop);
        let writer = self.writer().await?;
        let persistent = |options: fieldtest_mqtt::Options| {
            options.client_id(client_id(writer)).persistent(self.session_expiry).manual_acks().receive_maximum(BATCH)
        };
        self.sources.broker = self.sources.broker.take().map(persistent);
        self.learn_firmwares().await?;
        let mut stream = self.sources.open(self.decoder.dialect()).await?;
        let mut intake = self.resume(&stream, writer).await?;
        let mut refreshed = Instant::now();
        loop {
            report(&intake.progress);
            let first = tokio::select! {
                biased;
                () = &mut stop => break,
                arrival = stream.next() => arrival?,
            };
            if self.sources.group.is_some() && refreshed.elapsed() > FIRMWARE_REFRESH {
                // A store that is away shows when it is written to.
                let _ = self.learn_firmwares().await;
                refreshed = Instant::now();
            }
            let (before, clock) = (intake.progress.clone(), Clock::now());
            let arrivals = std::iter::once(first).chain(std::iter::from_fn(|| stream.try_next()));
            arrivals.take(BATCH.into()).for_each(|arrival| intake.take(arrival, &mut self.decoder, &clock));

            let batch = Arc::new(std::mem::take(&mut intake.batch));
            while let Err(error) = self.write(&batch).await {
                report(&Progress { trouble: Some(error.to_string()), ..before.clone() });
                if tokio::time::timeout(Duration::from_millis(500), &mut stop).await.is_ok() {
                    return Err(error);
                }
            }
            let receipts = std::mem::take(&mut intake.receipts);
            stream.client.iter().zip([receipts]).for_each(|(client, receipts)| client.ack_all(receipts));
        }
        if let Some(client) = stream.client.take() {
            // If the goodbye fails, the last acknowledgements are lost, and the next run knows the redeliveries.
            let _ = tokio::time::timeout(Duration::from_secs(2), client.disconnect()).await;
        }
        Ok(intake.progress)
    }

    async fn write(&self, batch: &Arc<Batch>) -> Result<(), Error> {
        let batch = Arc::clone(batch);
        if *batch == Batch::default() { Ok(()) } else { self.store.call(move |store| store.write(&batch)).await }
    }

    async fn writer(&self) -> Result<i64, Error> {
        if self.sources.group.is_some() && self.name.is_none() {
            return Err(Error::Invalid("each collector of a shared group needs a name of its own".into()));
        }
        let store = self.store.call(|store| Ok(store.id())).await?.to_be_bytes();
        let [group, name] =
            [&self.sources.group, &self.name].map(|text| text.as_deref().unwrap_or_default().as_bytes());
        Ok(stable_hash([&store, group, name]) as i64)
    }

    async fn learn_firmwares(&mut self) -> Result<(), Error> {
        let firmwares = self.store.call(|store| store.firmwares()).await?;
        firmwares.iter().for_each(|(device, firmware)| self.decoder.remember(device, firmware));
        Ok(())
    }

    /// Picks up from the last run, whose last messages may be stored but not acknowledged.
    async fn resume(&self, stream: &Stream, writer: i64) -> Result<Intake, Error> {
        let (key, recent) = (Key { stamp: 0, writer }, Recent::new());
        let mut intake =
            Intake { key, recent, batch: Batch::default(), receipts: Vec::new(), progress: Progress::default() };
        if stream.client.as_ref().is_some_and(|client| client.session_present()) {
            for record in self.store.call(move |store| store.latest(writer, Recent::REACH)).await?.into_iter().rev() {
                intake.recent.insert(record.delivery);
                intake.key = record.key;
            }
        }
        Ok(intake)
    }
}

/// 23 letters and digits, which every broker accepts.
fn client_id(writer: i64) -> String {
    format!("fieldtest{:014x}", writer as u64 >> 8)
}

/// Sorts arrivals into the next batch.
struct Intake {
    key: Key,
    recent: Recent,
    batch: Batch,
    receipts: Vec<Receipt>,
    progress: Progress,
}

impl Intake {
    fn take(&mut self, arrival: Arrival, decoder: &mut Decoder, clock: &Clock) {
        self.progress.trouble = None;
        match arrival {
            Arrival::Message(message, device) => {
                self.receipts.push(message.receipt);
                let delivery = delivery(&message);
                if self.recent.insert(delivery) && message.duplicate {
                    self.progress.repeated += 1;
                } else {
                    let decoded = decoder.decode_from(device.as_deref(), &message.topic, &message.payload);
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

impl std::fmt::Debug for Collector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Collector").field("sources", &self.sources).field("name", &self.name).finish_non_exhaustive()
    }
}
