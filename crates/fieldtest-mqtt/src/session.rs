//! The protocol state that outlives a connection. It owns no socket: it reads packets and fills a buffer.

use crate::handle::Reply;
use crate::wire::{Accepted, Codec, Incoming, Outgoing, Request};
use crate::{Error, Event, Message, Options, QoS, Receipt, Version, inbox};
use bytes::BytesMut;
use std::collections::{BTreeMap, HashMap};

/// The most requests that await an answer at once.
const WINDOW: u16 = 1024;

/// Why a connection ended.
pub(crate) enum End {
    /// Another one may work.
    Lost(String),
    /// Trying again would do harm or no good.
    Fatal(Error),
}

struct Pending {
    request: Request,
    reply: Option<Reply>,
    /// Requests are sent again in their first order.
    order: u64,
    /// A QoS 2 message that the broker already holds.
    released: bool,
}

pub(crate) struct Session {
    pub(crate) options: Options,
    pub(crate) inbox: inbox::Sender,
    pub(crate) codec: Codec,
    pub(crate) output: BytesMut,
    accepted: Accepted,
    epoch: u32,
    requests: u64,
    pending: HashMap<u16, Pending>,
    /// QoS 0 messages, whose senders wait for `output` to be written.
    unwritten: Vec<Reply>,
    subscriptions: BTreeMap<String, QoS>,
    /// Subscriptions that a new connection has still to get back.
    restoring: usize,
    /// QoS 2 deliveries not yet released, and whether each was acknowledged.
    unreleased: HashMap<u16, bool>,
    /// The first refusal of a message whose sender did not wait.
    unreported: Option<Error>,
}

impl Session {
    pub(crate) fn new(options: Options, inbox: inbox::Sender) -> Self {
        Self {
            codec: Codec::new(Version::V5, &options),
            options,
            inbox,
            output: BytesMut::new(),
            accepted: Accepted::default(),
            epoch: 0,
            requests: 0,
            pending: HashMap::new(),
            unwritten: Vec::new(),
            subscriptions: BTreeMap::new(),
            restoring: 0,
            unreleased: HashMap::new(),
            unreported: None,
        }
    }

    /// Starts on a new connection, sending again what the last one left unanswered.
    pub(crate) fn begin(&mut self, codec: Codec, accepted: Accepted) -> Result<(), End> {
        (self.codec, self.accepted) = (codec, accepted);
        self.epoch += 1;
        self.output.clear();
        for reply in self.unwritten.drain(..) {
            let reason = "it was lost before the message was written".into();
            let _ = reply.send(Err(Error::Closed { broker: self.options.address(), reason }));
        }
        let resumed = accepted.session_present;
        self.unreleased.retain(|_, acknowledged| resumed && *acknowledged);
        self.pending.retain(|_, pending| match (&pending.request, &pending.reply) {
            (Request::Subscribe(..), None) => false,
            _ if pending.released => true,
            // A stimulus must not arrive after its sender gave up on it.
            (_, reply) => !reply.as_ref().is_some_and(Reply::is_closed),
        });
        let mut unanswered: Vec<_> = self.pending.iter().map(|(id, p)| (p.order, *id)).collect();
        unanswered.sort_unstable();

        if !resumed || self.restoring > 0 {
            self.restoring = self.subscriptions.len();
            for (filter, qos) in self.subscriptions.clone() {
                self.request(Request::Subscribe(filter, qos), None)?;
            }
        }
        for (_, id) in unanswered {
            let packet = match &self.pending[&id] {
                Pending { released: true, .. } => Outgoing::PubRel(id),
                Pending { request, .. } => Outgoing::Request { id, request, again: resumed },
            };
            self.codec.encode(packet, &mut self.output).map_err(End::Lost)?;
        }
        self.announce_if_restored();
        Ok(())
    }

    pub(crate) fn has_room(&self) -> bool {
        let window = self.accepted.receive_maximum.unwrap_or(WINDOW).clamp(1, WINDOW);
        self.pending.len() < usize::from(window) && self.output.len() < 256 << 10
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.pending.is_empty() && self.output.is_empty()
    }

    pub(crate) fn take_refusal(&mut self) -> Option<Error> {
        self.unreported.take()
    }

    pub(crate) fn written(&mut self) {
        for reply in self.unwritten.drain(..) {
            let _ = reply.send(Ok(None));
        }
    }

    pub(crate) fn write(&mut self, packet: Outgoing<'_>) -> Result<(), End> {
        self.codec.encode(packet, &mut self.output).map_err(End::Lost)
    }

    pub(crate) fn request(&mut self, request: Request, reply: Option<Reply>) -> Result<(), End> {
        if reply.as_ref().is_some_and(Reply::is_closed) {
            return Ok(());
        }
        if let Request::Publish(message) = &request {
            if let Err(error) = self.accepted.check(message, self.options.max_packet) {
                self.settle(reply, Err(error));
                return Ok(());
            }
            if message.qos == QoS::AtMostOnce {
                self.unwritten.extend(reply);
                return self.write(Outgoing::Request { id: 0, request: &request, again: false });
            }
        }
        let id = loop {
            self.requests += 1;
            let id = self.requests as u16;
            if id != 0 && !self.pending.contains_key(&id) {
                break id;
            }
        };
        self.write(Outgoing::Request { id, request: &request, again: false })?;
        self.pending.insert(id, Pending { request, reply, order: self.requests, released: false });
        Ok(())
    }

    /// A receipt of an earlier connection is void: its identifier may now mean another message.
    pub(crate) fn acknowledge(&mut self, receipt: Receipt) -> Result<(), End> {
        if receipt.id == 0 || receipt.epoch != self.epoch {
            Ok(())
        } else if receipt.exactly_once {
            self.unreleased.insert(receipt.id, true);
            self.write(Outgoing::PubRec(receipt.id))
        } else {
            self.write(Outgoing::PubAck(receipt.id))
        }
    }

    pub(crate) fn receive(&mut self, packet: Incoming) -> Result<(), End> {
        match packet {
            Incoming::Publish(message) => self.deliver(message, None),
            Incoming::Oversized(message, size) => self.deliver(message, Some(size)),
            Incoming::Answer(id, answer) => self.answered(id, answer),
            Incoming::PubRec(id) => {
                self.pending.entry(id).and_modify(|pending| pending.released = true);
                self.write(Outgoing::PubRel(id))
            }
            Incoming::PubRel(id) => {
                self.unreleased.remove(&id);
                self.write(Outgoing::PubComp(id))
            }
            Incoming::Pong => Ok(()),
            Incoming::Disconnect { taken_over: true, .. } => Err(End::Fatal(Error::Closed {
                broker: self.options.address(),
                reason: "another client connected with the same client id".into(),
            })),
            Incoming::Disconnect { reason, .. } => Err(End::Lost(reason)),
            Incoming::ConnAck(_) | Incoming::WrongVersion => Err(End::Lost("the broker sent a second CONNACK".into())),
        }
    }

    fn deliver(&mut self, mut message: Message, oversize: Option<usize>) -> Result<(), End> {
        message.receipt.epoch = self.epoch;
        let receipt = message.receipt;
        if receipt.exactly_once {
            match self.unreleased.get(&receipt.id) {
                Some(true) => return self.acknowledge(receipt),
                Some(false) => return Ok(()),
                None => self.unreleased.insert(receipt.id, false),
            };
        }
        if !self.options.manual_acks {
            self.acknowledge(receipt)?;
        }
        self.inbox.push(match oversize {
            Some(size) => Event::Oversized { topic: message.topic, size, receipt },
            None => Event::Message(message),
        });
        Ok(())
    }

    fn answered(&mut self, id: u16, answer: Result<Option<QoS>, String>) -> Result<(), End> {
        let Some(Pending { request, reply, .. }) = self.pending.remove(&id) else {
            return Ok(());
        };
        let answer = answer.map_err(|reason| Error::Refused {
            broker: self.options.address(),
            request: request.describe(),
            reason,
        });
        match request {
            Request::Subscribe(..) if reply.is_none() => {
                answer.map_err(End::Fatal)?;
                self.restoring -= 1;
                self.announce_if_restored();
                return Ok(());
            }
            Request::Subscribe(filter, qos) if answer.is_ok() => {
                self.subscriptions.insert(filter, qos);
            }
            Request::Unsubscribe(filter) if answer.is_ok() => {
                self.subscriptions.remove(&filter);
            }
            _ => {}
        }
        self.settle(reply, answer);
        Ok(())
    }

    fn settle(&mut self, reply: Option<Reply>, answer: Result<Option<QoS>, Error>) {
        match reply {
            Some(reply) => drop(reply.send(answer)),
            None => self.unreported = self.unreported.take().or(answer.err()),
        }
    }

    fn announce_if_restored(&self) {
        if self.epoch > 1 && self.restoring == 0 {
            self.inbox.push(Event::Reconnected { session_present: self.accepted.session_present });
        }
    }
}
