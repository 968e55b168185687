use bytes::Bytes;
use std::time::Instant;

/// How hard MQTT tries to deliver a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum QoS {
    /// QoS 0: may be lost.
    AtMostOnce = 0,
    /// QoS 1: may be repeated.
    AtLeastOnce = 1,
    /// QoS 2: neither lost nor repeated.
    ExactlyOnce = 2,
}

/// A message to send, or one that arrived.
#[derive(Debug, Clone)]
pub struct Message {
    /// The topic name.
    pub topic: String,
    /// The content.
    pub payload: Bytes,
    /// The delivery guarantee.
    pub qos: QoS,
    /// On arrival: the broker replayed it from its store, so it may be months old.
    pub retain: bool,
    /// On arrival: the broker may have sent it before.
    pub duplicate: bool,
    /// When it was read from the socket, or made.
    pub received: Instant,
    /// What to hand to [`Handle::ack`](crate::Handle::ack) when acknowledgements are manual.
    pub receipt: Receipt,
}

impl Message {
    /// A message at QoS 1, not retained.
    pub fn new(topic: impl Into<String>, payload: impl Into<Bytes>) -> Self {
        Self {
            topic: topic.into(),
            payload: payload.into(),
            qos: QoS::AtLeastOnce,
            retain: false,
            duplicate: false,
            received: Instant::now(),
            receipt: Receipt::default(),
        }
    }

    /// Sets the delivery guarantee.
    #[must_use]
    pub fn qos(mut self, qos: QoS) -> Self {
        self.qos = qos;
        self
    }

    /// Asks the broker to keep the message for later subscribers.
    #[must_use]
    pub fn retained(mut self) -> Self {
        self.retain = true;
        self
    }
}

/// Identifies one delivery, so that it can be acknowledged after the message itself is gone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Receipt {
    pub(crate) id: u16,
    pub(crate) exactly_once: bool,
    /// Which of a client's connections delivered it.
    pub(crate) epoch: u32,
}

impl Receipt {
    /// The MQTT packet identifier, which a redelivery repeats. QoS 0 has none.
    pub fn packet_id(&self) -> Option<u16> {
        (self.id != 0).then_some(self.id)
    }
}

/// What a [`Client`](crate::Client) reports.
#[derive(Debug, Clone)]
pub enum Event {
    /// A message arrived.
    Message(Message),
    /// A message over [`Options::max_packet`](crate::Options::max_packet) arrived and was skipped.
    Oversized {
        /// Its topic.
        topic: String,
        /// Its size in bytes, with the topic.
        size: usize,
        /// To acknowledge it with, when acknowledgements are manual.
        receipt: Receipt,
    },
    /// The connection was lost. Until `Reconnected`, silence says nothing about a device.
    Disconnected {
        /// What ended it.
        reason: String,
    },
    /// The connection and its subscriptions are back.
    Reconnected {
        /// Whether the broker kept the session, and so the QoS 1 and 2 messages of the gap.
        session_present: bool,
    },
}
