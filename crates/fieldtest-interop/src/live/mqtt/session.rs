//! What one client and its broker say to each other.

use std::collections::HashMap;
use std::sync::Arc;

use super::frames::Reader;
use super::publish;
use crate::field::FIRST_REFUSAL;
use crate::{Event, Kind, Link};

const CONNECT: u8 = 1;
const CONNACK: u8 = 2;
const PUBLISH: u8 = 3;
const PUBACK: u8 = 4;
const PUBREC: u8 = 5;
const SUBSCRIBE: u8 = 8;
const SUBACK: u8 = 9;
const UNSUBSCRIBE: u8 = 10;

const RETAIN_AS_PUBLISHED: u8 = 0b1000;

pub(super) struct Session {
    link: Arc<Link>,
    client_id: String,
    is_version_5: bool,
    /// Topics by direction and alias.
    aliases: HashMap<(bool, u16), String>,
    /// The filters of each subscription that awaits its acknowledgement.
    subscribing: HashMap<u16, Vec<String>>,
    /// Filters under which a live message keeps its retain flag.
    keeping_retain: Vec<String>,
}

impl Session {
    pub(super) fn new(link: Arc<Link>) -> Self {
        let (aliases, subscribing) = Default::default();
        Self { link, client_id: String::new(), is_version_5: false, aliases, subscribing, keeping_retain: Vec::new() }
    }

    fn event(&self, is_onward: bool, kind: Kind) -> Event {
        let event = if is_onward { self.link.onward(kind) } else { self.link.back(kind) };
        event.field("client_id", &*self.client_id)
    }

    pub(super) fn control(&self, is_onward: bool, packet: &str) -> Event {
        self.event(is_onward, Kind::Control).field("packet", packet)
    }

    /// A malformed packet gives no event. It is passed on all the same, for its receiver to refuse.
    pub(super) fn read(&mut self, is_onward: bool, first_byte: u8, rest: &[u8]) -> Option<Vec<Event>> {
        let mut packet = Reader(rest);
        Some(match first_byte >> 4 {
            CONNECT => {
                self.is_version_5 = packet.binary().and_then(|_name| packet.byte())? & 0x7f == 5;
                let (flags, _keep_alive) = (packet.byte()?, packet.two_bytes()?);
                self.client_id = self.properties(&mut packet).and_then(|_| packet.text())?;
                // Under this name it is masked, here and wherever a message repeats it.
                let password = self.password(flags, packet).map(|password| ("password".to_owned(), password));
                vec![Event { headers: Vec::from_iter(password), ..self.control(is_onward, "connect") }]
            }
            CONNACK => vec![self.control(is_onward, "connack").field("reason", *rest.get(1)?)],
            PUBLISH => vec![self.publish(is_onward, first_byte, packet)?],
            PUBACK | PUBREC if *rest.get(2)? >= FIRST_REFUSAL => {
                vec![self.control(is_onward, "puback").field("reason", rest[2])]
            }
            SUBSCRIBE => {
                let (id, _) = (packet.two_bytes()?, self.properties(&mut packet)?);
                let wanted: Vec<_> = std::iter::from_fn(|| packet.text().zip(packet.byte())).collect();
                let keeping = wanted.iter().filter(|(_, options)| options & RETAIN_AS_PUBLISHED != 0);
                self.keeping_retain.extend(keeping.map(|(filter, _)| filter.clone()));
                self.subscribing.insert(id, wanted.iter().map(|(filter, _)| filter.clone()).collect());
                let event = |(filter, options): (String, u8)| {
                    self.control(is_onward, "subscribe").field("filter", filter).field("qos", options & 3)
                };
                wanted.into_iter().map(event).collect()
            }
            SUBACK => {
                let (id, _) = (packet.two_bytes()?, self.properties(&mut packet)?);
                let answers = self.subscribing.remove(&id)?.into_iter().zip(packet.0);
                answers
                    .map(|(filter, code)| {
                        self.control(is_onward, "suback").field("filter", filter).field("reason", *code)
                    })
                    .collect()
            }
            UNSUBSCRIBE => {
                let _ = (packet.two_bytes()?, self.properties(&mut packet)?);
                let filters: Vec<_> = std::iter::from_fn(|| packet.text()).collect();
                self.keeping_retain.retain(|filter| !filters.contains(filter));
                filters
                    .into_iter()
                    .map(|filter| self.control(is_onward, "unsubscribe").field("filter", filter))
                    .collect()
            }
            _ => Vec::new(),
        })
    }

    /// The end of a CONNECT: any will, user and password (MQTT 5, section 3.1.3).
    fn password(&self, flags: u8, mut packet: Reader<'_>) -> Option<String> {
        let [has_will, has_password, has_user] = [0x04, 0x40, 0x80].map(|bit| flags & bit != 0);
        if has_will {
            let _will = (self.properties(&mut packet)?, packet.binary()?, packet.binary()?);
        }
        if has_user {
            packet.binary()?;
        }
        packet.text().filter(|_| has_password)
    }

    fn properties<'a>(&self, packet: &mut Reader<'a>) -> Option<Reader<'a>> {
        let length = if self.is_version_5 { packet.variable_integer()? } else { 0 };
        packet.take(length).map(Reader)
    }

    fn publish(&mut self, is_onward: bool, flags: u8, mut packet: Reader<'_>) -> Option<Event> {
        let (qos, retain, duplicate) = (flags >> 1 & 3, flags & 1 != 0, flags & 8 != 0);
        let mut topic = packet.text()?;
        let _packet_id = packet.take(if qos > 0 { 2 } else { 0 })?;
        let (mut properties, mut headers) = (self.properties(&mut packet)?, Vec::new());
        while let Some(property) = properties.byte() {
            match property {
                0x01 => _ = properties.byte()?,
                0x02 => _ = properties.take(4)?,
                0x03 => headers.push(("content-type".to_owned(), properties.text()?)),
                0x08 => headers.push(("response-topic".to_owned(), properties.text()?)),
                0x09 => headers.push(("correlation-data".to_owned(), hex::encode(properties.binary()?))),
                0x0b => _ = properties.variable_integer()?,
                0x23 if topic.is_empty() => topic = self.aliases.get(&(is_onward, properties.two_bytes()?))?.clone(),
                0x23 => _ = self.aliases.insert((is_onward, properties.two_bytes()?), topic.clone()),
                0x26 => headers.push((properties.text()?, properties.text()?)),
                _ => return None,
            }
        }
        // What the broker replays from its store is older than the test.
        let is_stored = retain
            && !is_onward
            && !self.keeping_retain.iter().any(|filter| fieldtest_core::topic::matches(filter, &topic));
        let mut event = self.event(is_onward, if is_stored { Kind::Control } else { Kind::Message });
        event.headers = headers;
        Some(publish(event, &topic, qos, retain, duplicate).wire_body(packet.0.to_vec()))
    }
}
