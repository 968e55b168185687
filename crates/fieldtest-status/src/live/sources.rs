use fieldtest_mqtt::{Client, Event, Message, Options, QoS, topic};
use jiff::{SignedDuration, Timestamp};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::poll::{Poll, Request};
use crate::dialect::without_repeats;
use crate::{Decoded, Decoder, Dialect, Error, Rejection};

/// Where readings come from: a broker, devices to poll, or both.
#[derive(Debug, Clone, Default)]
pub struct Sources {
    pub(super) broker: Option<Options>,
    pub(super) group: Option<String>,
    topics: Vec<String>,
    polls: Vec<Poll>,
    intervals: BTreeMap<String, Duration>,
}

impl Sources {
    /// Subscribes at this broker.
    #[must_use]
    pub fn broker(self, options: Options) -> Self {
        Self { broker: Some(options), ..self }
    }

    /// Subscribes to this filter, and others added likewise, in place of the dialect's own.
    #[must_use]
    pub fn topic(mut self, filter: impl Into<String>) -> Self {
        self.topics.push(filter.into());
        self
    }

    /// Shares the subscriptions with the other members of this group, so that each message reaches one of them.
    #[must_use]
    pub fn shared(self, group: impl Into<String>) -> Self {
        Self { group: Some(group.into()), ..self }
    }

    /// Adds a device to poll.
    #[must_use]
    pub fn poll(mut self, poll: Poll) -> Self {
        self.polls.push(poll);
        self
    }

    /// Sets the interval for the polls of a device or a firmware that have none of their own.
    #[must_use]
    pub fn interval(mut self, device_or_firmware: impl Into<String>, interval: Duration) -> Self {
        self.intervals.insert(device_or_firmware.into(), interval);
        self
    }

    /// Connects and subscribes, and only then starts to poll.
    pub(super) async fn open(&self, dialect: &Dialect) -> Result<Stream, Error> {
        let requests = self.polls.iter().map(|poll| poll.request(dialect)).collect::<Result<Vec<_>, _>>()?;
        if self.broker.is_none() && (requests.is_empty() || requests.iter().any(|r| matches!(r, Request::Mqtt(_)))) {
            return Err(Error::Invalid("no broker is given".into()));
        }
        if self.polls.iter().any(|poll| self.every(poll) < Duration::from_millis(1)) {
            return Err(Error::Invalid("a polling interval is at least 1ms".into()));
        }
        let (sender, polled) = mpsc::channel(64);
        let mut stream = Stream { client: None, polled, pollers: JoinSet::new() };
        if let Some(options) = &self.broker {
            let client = Client::connect(&options.clone().max_packet(Decoder::MAX_PAYLOAD + 1024)).await?;
            for filter in if self.topics.is_empty() { dialect.filters() } else { without_repeats(self.topics.clone()) }
            {
                let filter = self.group.as_ref().map_or(Ok(filter.clone()), |group| topic::shared(group, &filter))?;
                client.subscribe(&filter, QoS::AtLeastOnce).await?;
            }
            stream.client = Some(client);
        }
        for (poll, request) in self.polls.iter().zip(requests) {
            let handle = stream.client.as_ref().map(|client| client.handle());
            stream.pollers.spawn(keep_polling(request, self.every(poll), poll.device.clone(), handle, sender.clone()));
        }
        Ok(stream)
    }

    fn every(&self, poll: &Poll) -> Duration {
        let listed = [&poll.device, &poll.firmware].into_iter().flatten().find_map(|name| self.intervals.get(name));
        poll.every.or(listed.copied()).unwrap_or(Duration::from_secs(60))
    }
}

impl From<Options> for Sources {
    fn from(options: Options) -> Self {
        Self::default().broker(options)
    }
}

impl From<&Options> for Sources {
    fn from(options: &Options) -> Self {
        options.clone().into()
    }
}

#[cfg_attr(not(feature = "http"), expect(unused_variables))]
async fn keep_polling(
    request: Request,
    every: Duration,
    device: Option<String>,
    broker: Option<fieldtest_mqtt::Handle>,
    sender: mpsc::Sender<Arrival>,
) {
    let mut ticks = tokio::time::interval(every);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        let arrival = match (&request, &broker) {
            (Request::Mqtt(message), Some(broker)) => match broker.send(message.clone()).await {
                Ok(()) => continue,
                Err(error) => Arrival::PollFailed(error.to_string()),
            },
            (Request::Mqtt(_), None) => return,
            #[cfg(feature = "http")]
            (Request::Http(uri), _) => match super::http::get(uri).await {
                Ok(body) => Arrival::Message(Message::new(uri.path(), body), device.clone()),
                Err(reason) => Arrival::PollFailed(reason),
            },
        };
        if sender.send(arrival).await.is_err() {
            return;
        }
    }
}

pub(super) enum Arrival {
    /// A message, and its device if that was polled by name.
    Message(Message, Option<String>),
    /// A message without its payload, and its size.
    Oversized(Message, usize),
    PollFailed(String),
    Disconnected(String),
    Reconnected {
        session_present: bool,
    },
}

/// Everything that the sources deliver. Dropping it stops the polling.
pub(super) struct Stream {
    pub(super) client: Option<Client>,
    polled: mpsc::Receiver<Arrival>,
    pollers: JoinSet<()>,
}

impl Stream {
    /// Safe to cancel.
    pub(super) async fn next(&mut self) -> Result<Arrival, Error> {
        let event = async {
            match &mut self.client {
                Some(client) => client.next().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            Some(arrival) = self.polled.recv() => Ok(arrival),
            event = event => Ok(event?.into()),
        }
    }

    pub(super) fn try_next(&mut self) -> Option<Arrival> {
        self.client.as_mut().and_then(Client::try_next).map(Arrival::from)
    }
}

impl From<Event> for Arrival {
    fn from(event: Event) -> Self {
        match event {
            Event::Message(message) => Self::Message(message, None),
            Event::Oversized { topic, size, receipt } => {
                Self::Oversized(Message { receipt, ..Message::new(topic, "") }, size)
            }
            Event::Disconnected { reason } => Self::Disconnected(reason),
            Event::Reconnected { session_present } => Self::Reconnected { session_present },
        }
    }
}

pub(super) fn oversized(size: usize) -> Rejection {
    Rejection::OverLimit(format!("the message has {size} bytes, and {} are allowed", Decoder::MAX_PAYLOAD))
}

/// Turns the instants at which messages were read into times of day.
pub(super) struct Clock(Instant, Timestamp);

impl Clock {
    pub(super) fn now() -> Self {
        Self(Instant::now(), Timestamp::now())
    }

    pub(super) fn time_of(&self, message: &Message) -> Timestamp {
        let age = self.0.saturating_duration_since(message.received);
        self.1.checked_sub(age).unwrap_or(self.1)
    }
}

/// Gives a reading its time of arrival, unless its device gave a time that could be true in some time zone.
pub(super) fn date(decoded: &mut Decoded, arrival: Timestamp) {
    let own = decoded.reading.time.filter(|own| own.duration_since(arrival) < SignedDuration::from_hours(24));
    decoded.reading.time = Some(own.unwrap_or(arrival));
}
