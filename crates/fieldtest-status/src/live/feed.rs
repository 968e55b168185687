use fieldtest_core::text;
use fieldtest_mqtt::Options;
use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;
use tokio::time::{Instant, timeout_at};

use super::sources::{Arrival, Clock, Sources, Stream, date, oversized};
use crate::{Decoder, Dialect, Error, Joiner, Reading, Schema, Table};

/// Live readings, for a test. A retained message is never one, though it may tell a device's firmware.
pub struct Feed {
    stream: Stream,
    decoder: Decoder,
    joiner: Joiner,
    ready: VecDeque<Reading>,
    /// Why the broker is away, while it is.
    lost: Option<String>,
    log: Log,
}

/// What happened during a window, other than readings.
#[derive(Default)]
struct Log {
    gaps: usize,
    rejected: usize,
    last_rejection: String,
    poll_failure: Option<String>,
    offline: BTreeSet<String>,
    retained: BTreeSet<String>,
    heard: BTreeSet<String>,
}

impl Feed {
    /// Subscribes to a dialect's topics at `mqtt://HOST:PORT`. Whatever is published once this returns is heard.
    pub async fn connect(url: &str, dialect: Dialect) -> Result<Self, Error> {
        Self::open(Options::new(url)?, Decoder::new(dialect, Schema::default())?).await
    }

    /// The same with any options, topics and polls.
    pub async fn open(sources: impl Into<Sources>, decoder: Decoder) -> Result<Self, Error> {
        let stream = sources.into().open(decoder.dialect()).await?;
        Ok(Self { stream, decoder, joiner: Joiner::default(), ready: VecDeque::new(), lost: None, log: Log::default() })
    }

    /// The next reading of any device, or `None` after `timeout`. Safe to cancel.
    ///
    /// If the time runs out while the broker is away, that is an error: the silence is not the devices'.
    pub async fn next(&mut self, timeout: Duration) -> Result<Option<Reading>, Error> {
        self.next_by(deadline(timeout)).await
    }

    /// The next `readings` readings of a device, or as many as come within `timeout`.
    ///
    /// Those that came since the feed was last read count, and other devices' are dropped.
    /// If the connection is lost, the window starts over, so that
    /// no gap of ours is taken for the device's. [`Table::notes`] tells of that, and of why a window may be short.
    pub async fn window(&mut self, device: &str, readings: usize, timeout: Duration) -> Result<Table, Error> {
        self.window_with(device, readings, timeout, |_, _| {}).await
    }

    /// The same, calling `progress` after each reading with their number and, from the second, the time still needed.
    pub async fn window_with(
        &mut self,
        device: &str,
        readings: usize,
        timeout: Duration,
        mut progress: impl FnMut(usize, Option<Duration>),
    ) -> Result<Table, Error> {
        let (deadline, mut window, mut gaps) = (deadline(timeout), Vec::new(), 0);
        self.log = Log::default();
        while window.len() < readings {
            let Some(reading) = self.next_by(deadline).await? else {
                window.extend(self.joiner.finish().into_iter().filter(|reading| reading.device == device));
                break;
            };
            if reading.device != device {
                note_device(&mut self.log.heard, &reading.device);
                continue;
            }
            if std::mem::replace(&mut gaps, self.log.gaps) != gaps {
                window.clear();
            }
            window.push(reading);
            progress(window.len(), time_needed(&window, readings));
        }
        let mut table = Table::from_readings(self.decoder.schema(), &window)?;
        table.notes = self.log.notes(device, window.len() < readings);
        Ok(table)
    }

    async fn next_by(&mut self, deadline: Instant) -> Result<Option<Reading>, Error> {
        while self.ready.is_empty() {
            let arrival = timeout_at(deadline, self.stream.next()).await;
            // A flood of messages must not hold the deadline off.
            let is_over = arrival.is_err() || Instant::now() > deadline;
            if let Ok(arrival) = arrival {
                self.take(arrival?);
            }
            if is_over {
                break;
            }
        }
        match (self.ready.pop_front(), &self.lost, &self.stream.client) {
            (None, Some(reason), Some(client)) => {
                Err(fieldtest_mqtt::Error::Closed { broker: client.address().to_owned(), reason: reason.clone() }
                    .into())
            }
            (reading, ..) => Ok(reading),
        }
    }

    fn take(&mut self, arrival: Arrival) {
        let (message, decoded) = match arrival {
            Arrival::Message(message, device) => {
                let decoded = self.decoder.decode_from(device.as_deref(), &message.topic, &message.payload);
                (message, decoded)
            }
            Arrival::Oversized(message, size) => (message, Err(oversized(size))),
            Arrival::PollFailed(reason) => return self.log.poll_failure = Some(reason),
            Arrival::Disconnected(reason) => return self.lost = Some(reason),
            Arrival::Reconnected { .. } => {
                (self.lost, self.joiner) = (None, Joiner::default());
                return self.log.gaps += 1;
            }
        };
        match decoded {
            Err(_) if message.retain => {}
            Err(rejection) => {
                self.log.rejected += 1;
                self.log.last_rejection = format!("on {:?}: {rejection}", message.topic);
            }
            Ok(Some(decoded)) if decoded.online == Some(false) => {
                note_device(&mut self.log.offline, &decoded.reading.device)
            }
            Ok(Some(decoded)) if decoded.reading.metrics.is_empty() => {}
            Ok(Some(decoded)) if message.retain => note_device(&mut self.log.retained, &decoded.reading.device),
            Ok(Some(mut decoded)) => {
                date(&mut decoded, Clock::now().time_of(&message));
                self.joiner.push(decoded.reading, decoded.partial, &mut self.ready);
            }
            Ok(None) => {}
        }
    }
}

impl Log {
    fn notes(&self, device: &str, is_short: bool) -> Vec<String> {
        let some: Vec<_> = self.heard.iter().take(5).map(String::as_str).collect();
        let others =
            format!("other devices did report, such as {}{}", some.join(", "), text::suggest(device, &self.heard));
        let notes = [
            (self.gaps > 0, "the connection to the broker was lost, so the window started over".to_owned()),
            (
                self.rejected > 0,
                format!("{} messages were not readings; the last, {}", self.rejected, self.last_rejection),
            ),
            (
                self.poll_failure.is_some(),
                format!("a poll failed: {}", self.poll_failure.as_deref().unwrap_or_default()),
            ),
            (is_short && self.offline.contains(device), format!("the broker said that {device} went offline")),
            (
                is_short && self.retained.contains(device),
                "a retained message, which may be old, was not counted".into(),
            ),
            (is_short && !self.heard.is_empty(), others),
        ];
        notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect()
    }
}

impl std::fmt::Debug for Feed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Feed").field("broker", &self.stream.client).field("dialects", &self.decoder).finish()
    }
}

fn note_device(devices: &mut BTreeSet<String>, device: &str) {
    if devices.len() < 1000 && !devices.contains(device) {
        devices.insert(device.to_owned());
    }
}

fn deadline(timeout: Duration) -> Instant {
    Instant::now() + timeout.min(fieldtest_core::duration::LONGEST)
}

fn time_needed(window: &[Reading], readings: usize) -> Option<Duration> {
    let so_far = window.last()?.time?.duration_since(window.first()?.time?).as_secs_f64();
    Duration::try_from_secs_f64(so_far / (window.len() - 1) as f64 * (readings - window.len()) as f64).ok()
}
