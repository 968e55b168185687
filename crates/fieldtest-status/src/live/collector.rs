use fieldtest_mqtt::Connection;
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use tokio::time::timeout;

use super::intake::{Intake, Progress};
use super::redelivery::{Recent, stable_hash};
use super::sources::{Clock, Sources};
use crate::store::{Batch, Store};
use crate::{Decoder, Error};

/// The most messages in one write, and so the most that the broker need send ahead. A commit costs milliseconds
/// whatever its size, so a backlog clears fastest in large ones. It must stay within [`Recent::REACH`].
const BATCH: u16 = 16_384;
/// Once told to stop, a collector goes on until it is this quiet, since what came at QoS 0 will not come again.
const QUIET: Duration = Duration::from_millis(100);
/// It does so for this long at most.
const LAST_CALL: Duration = Duration::from_secs(2);
/// How soon the members of a group learn the firmwares that the others heard announced.
const FIRMWARE_REFRESH: Duration = Duration::from_secs(5);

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
        let resumed = stream.client.as_ref().is_some_and(|client| client.session_present());
        let latest =
            self.store.call(move |store| if resumed { store.latest(writer, Recent::REACH) } else { Ok(Vec::new()) });
        let mut intake = Intake::new(writer, &latest.await?);
        let (mut refreshed, mut stopped) = (Instant::now(), None::<Instant>);
        report(&intake.progress);
        while stopped.is_none_or(|stopped| stopped.elapsed() < LAST_CALL) {
            let first = tokio::select! {
                biased;
                () = &mut stop, if stopped.is_none() => {
                    stopped = Some(Instant::now());
                    continue;
                }
                arrival = stream.next() => arrival?,
                () = tokio::time::sleep(QUIET), if stopped.is_some() => break,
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
                if stopped.is_some() || timeout(Duration::from_millis(500), &mut stop).await.is_ok() {
                    return Err(error);
                }
            }
            let receipts = std::mem::take(&mut intake.receipts);
            if let Some(client) = &stream.client {
                client.ack_all(receipts);
            }
            report(&intake.progress);
        }
        if let Some(client) = stream.client.take() {
            // If the goodbye fails, the last acknowledgements are lost, and the next run knows the redeliveries.
            let _ = timeout(LAST_CALL, client.disconnect()).await;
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
}

/// 23 letters and digits, which every broker accepts.
fn client_id(writer: i64) -> String {
    format!("fieldtest{:014x}", writer as u64 >> 8)
}

impl std::fmt::Debug for Collector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Collector").field("sources", &self.sources).field("name", &self.name).finish_non_exhaustive()
    }
}
