//! One view of the packets of both protocol versions. rumqttc's types stay in this module.

mod v3;
mod v5;

use crate::{Error, Message, Options, QoS, Receipt, Version};
use bytes::{Buf, Bytes, BytesMut};
use std::time::Instant;

/// What needs the broker's answer, or at QoS 0 just sending.
#[derive(Debug)]
pub(crate) enum Request {
    Publish(Message),
    Subscribe(String, QoS),
    Unsubscribe(String),
}

impl Request {
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Publish(message) => format!("a message on `{}`", message.topic),
            Self::Subscribe(filter, _) => format!("the subscription to `{filter}`"),
            Self::Unsubscribe(filter) => format!("the unsubscription from `{filter}`"),
        }
    }
}

pub(crate) enum Outgoing<'a> {
    Connect(&'a Options),
    Request { id: u16, request: &'a Request, again: bool },
    PubAck(u16),
    PubRec(u16),
    PubRel(u16),
    PubComp(u16),
    Ping,
    Disconnect,
}

/// The terms on which the broker accepted a connection.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Accepted {
    pub(crate) session_present: bool,
    pub(crate) receive_maximum: Option<u16>,
    pub(crate) max_packet: Option<u32>,
    pub(crate) keep_alive: Option<u16>,
    pub(crate) max_qos: Option<u8>,
    pub(crate) refuses_retained: bool,
}

impl Accepted {
    /// A broker hangs up on a message that breaks its terms (MQTT 5, section 3.2.2.3), and sending it again would never end.
    pub(crate) fn check(&self, message: &Message, own_max_packet: usize) -> Result<(), Error> {
        const FRAMING: usize = 10;
        let limit = own_max_packet.min(self.max_packet.map_or(usize::MAX, |limit| limit as usize));
        let size = FRAMING + message.topic.len() + message.payload.len();
        let unwanted =
            |what: &str| Err(Error::Invalid(format!("the broker takes no {what}, as on `{}`", message.topic)));
        match self.max_qos {
            _ if size > limit => Err(Error::TooLarge { topic: message.topic.clone(), size, limit }),
            _ if message.retain && self.refuses_retained => unwanted("retained message"),
            Some(max) if message.qos as u8 > max => unwanted(&format!("message above QoS {max}")),
            _ => Ok(()),
        }
    }
}

/// Refusals hold the broker's reason code, as text.
pub(crate) enum Incoming {
    ConnAck(Result<Accepted, String>),
    WrongVersion,
    Publish(Message),
    /// The topic and receipt of a message whose payload was skipped, and its size.
    Oversized(Message, usize),
    /// The last answer to a request; a subscription's has the granted QoS.
    Answer(u16, Result<Option<QoS>, String>),
    PubRec(u16),
    PubRel(u16),
    Pong,
    Disconnect {
        reason: String,
        taken_over: bool,
    },
}

/// Turns packets into bytes and back.
pub(crate) struct Codec {
    pub(crate) version: Version,
    max_packet: usize,
    retain_as_published: bool,
    /// An oversized message that is passing, and how many of its bytes are still to come.
    skipping: Option<(Incoming, usize)>,
}

impl Codec {
    pub(crate) fn new(version: Version, options: &Options) -> Self {
        let Options { max_packet, retain_as_published, .. } = *options;
        Self { version, max_packet, retain_as_published, skipping: None }
    }

    pub(crate) fn encode(&self, packet: Outgoing<'_>, out: &mut BytesMut) -> Result<(), String> {
        match self.version {
            Version::V3_1_1 => v3::encode(packet, out),
            Version::V5 => v5::encode(packet, self.retain_as_published, out),
        }
    }

    /// Takes the next whole packet off `input`, which was read at `now`.
    pub(crate) fn decode(&mut self, input: &mut BytesMut, now: Instant) -> Result<Option<Incoming>, String> {
        use rumqttc::mqttbytes::{Error, check};
        if self.skipping.is_none() {
            match check(input.iter(), self.max_packet.max(256)) {
                Ok(_) if self.version == Version::V5 => return v5::decode(input, now).map(Some),
                Ok(_) => return v3::decode(input, now).map(Some),
                Err(Error::InsufficientBytes(_)) => return Ok(None),
                Err(Error::PayloadSizeLimitExceeded(size)) if input[0] >> 4 == 3 => {
                    self.skipping = oversized_publish(input, size, now);
                }
                Err(error) => return Err(error.to_string()),
            }
        }
        if let Some((_, left)) = &mut self.skipping {
            let skipped = input.len().min(*left);
            input.advance(skipped);
            *left -= skipped;
        }
        Ok(self.skipping.take_if(|(_, left)| *left == 0).map(|(packet, _)| packet))
    }
}

/// Reads the start of a PUBLISH, which both versions lay out alike, once enough of it is there.
fn oversized_publish(input: &[u8], size: usize, now: Instant) -> Option<(Incoming, usize)> {
    let header = 2 + input[1..].iter().position(|byte| byte & 0x80 == 0)?;
    let (length, rest) = input[header..].split_first_chunk()?;
    let (topic, rest) = rest.split_at_checked(u16::from_be_bytes(*length).into())?;
    let (qos, id) = match (input[0] >> 1) & 3 {
        0 => (QoS::AtMostOnce, 0),
        1 => (QoS::AtLeastOnce, u16::from_be_bytes(*rest.first_chunk()?)),
        _ => (QoS::ExactlyOnce, u16::from_be_bytes(*rest.first_chunk()?)),
    };
    let topic = String::from_utf8_lossy(topic).into_owned();
    let message = delivery(topic, Bytes::new(), qos, id, now);
    Some((Incoming::Oversized(message, size), header + size))
}

fn delivery(topic: String, payload: Bytes, qos: QoS, id: u16, received: Instant) -> Message {
    let receipt = Receipt { id, exactly_once: qos == QoS::ExactlyOnce, epoch: 0 };
    Message { topic, payload, qos, retain: false, duplicate: false, received, receipt }
}

/// Converts between our `QoS` and the one of each of rumqttc's two codecs.
macro_rules! convert_qos {
    ($value:expr, $from:ty => $to:ty) => {
        match $value {
            <$from>::AtMostOnce => <$to>::AtMostOnce,
            <$from>::AtLeastOnce => <$to>::AtLeastOnce,
            <$from>::ExactlyOnce => <$to>::ExactlyOnce,
        }
    };
}
use convert_qos;

const NOT_FROM_A_BROKER: &str = "it sent a packet that only a client may send";

/// Reads a broker's stream as a client of each version does, for a fuzzer.
#[cfg(fuzzing)]
pub fn read_stream(options: &Options, stream: &[u8]) {
    for version in [Version::V3_1_1, Version::V5] {
        let (mut codec, mut input) = (Codec::new(version, options), BytesMut::new());
        let _ = stream.chunks(7).try_for_each(|chunk| {
            input.extend_from_slice(chunk);
            loop {
                match codec.decode(&mut input, Instant::now()).ok()? {
                    None => return Some(()),
                    // A client reads nothing after these.
                    Some(Incoming::WrongVersion | Incoming::Disconnect { .. }) => return None,
                    Some(_) => {}
                }
            }
        });
    }
}
