//! MQTT 5.

use super::{Accepted, Incoming, NOT_FROM_A_BROKER, Outgoing, Request, convert_qos, delivery};
use crate::{Message, Options, QoS};
use bytes::{Bytes, BytesMut};
use rumqttc::v5::mqttbytes::QoS as WireQoS;
use rumqttc::v5::mqttbytes::v5::{
    self as mqtt, ConnectReturnCode, DisconnectReasonCode, Packet, PubAckReason, PubRecReason, SubscribeReasonCode,
    UnsubAckReason,
};
use std::fmt::Debug;
use std::time::Instant;

pub(super) fn encode(packet: Outgoing<'_>, preserve_retain: bool, out: &mut BytesMut) -> Result<(), String> {
    let packet = match packet {
        Outgoing::Connect(options) => connect(options),
        Outgoing::Request { id, request, again } => request_packet(id, request, again, preserve_retain),
        Outgoing::PubAck(id) => Packet::PubAck(mqtt::PubAck::new(id, None)),
        Outgoing::PubRec(id) => Packet::PubRec(mqtt::PubRec::new(id, None)),
        Outgoing::PubRel(id) => Packet::PubRel(mqtt::PubRel::new(id, None)),
        Outgoing::PubComp(id) => Packet::PubComp(mqtt::PubComp::new(id, None)),
        // Both versions spell these two alike.
        Outgoing::Ping | Outgoing::Disconnect => return super::v3::encode(packet, out),
    };
    packet.write(out, None).map(drop).map_err(|error| error.to_string())
}

pub(super) fn decode(input: &mut BytesMut, now: Instant) -> Result<Incoming, String> {
    match input[..] {
        // A CONNACK without properties is how an older broker turns this version down.
        [0x20, 2, ..] => return Ok(Incoming::WrongVersion),
        // rumqttc cannot read a DISCONNECT that leaves its reason out.
        [0xe0, 0, ..] => return Ok(disconnect(DisconnectReasonCode::NormalDisconnection)),
        // Nor one that has a reason and leaves its properties out.
        [0xe0, 1, reason, ..] => *input = BytesMut::from(&[0xe0, 2, reason, 0][..]),
        _ => {}
    }
    Ok(match Packet::read(input, None).map_err(|error| error.to_string())? {
        Packet::ConnAck(ack) => connack(&ack),
        Packet::Publish(p) => {
            let topic = str::from_utf8(&p.topic).map_err(|_| "it sent a topic that is not UTF-8")?;
            let qos = convert_qos!(p.qos, WireQoS => QoS);
            let message = delivery(topic.to_owned(), p.payload, qos, p.pkid, now);
            Incoming::Publish(Message { retain: p.retain, duplicate: p.dup, ..message })
        }
        Packet::PubAck(ack) => match ack.reason {
            PubAckReason::Success | PubAckReason::NoMatchingSubscribers => done(ack.pkid),
            reason => refused(ack.pkid, &[reason]),
        },
        Packet::PubRec(ack) => match ack.reason {
            PubRecReason::Success | PubRecReason::NoMatchingSubscribers => Incoming::PubRec(ack.pkid),
            reason => refused(ack.pkid, &[reason]),
        },
        Packet::SubAck(ack) => match ack.return_codes[..] {
            [SubscribeReasonCode::Success(qos)] => {
                Incoming::Answer(ack.pkid, Ok(Some(convert_qos!(qos, WireQoS => QoS))))
            }
            _ => refused(ack.pkid, &ack.return_codes),
        },
        Packet::UnsubAck(ack) => match ack.reasons[..] {
            [UnsubAckReason::Success | UnsubAckReason::NoSubscriptionExisted] => done(ack.pkid),
            _ => refused(ack.pkid, &ack.reasons),
        },
        Packet::PubComp(packet) => done(packet.pkid),
        Packet::PubRel(packet) => Incoming::PubRel(packet.pkid),
        Packet::PingResp(_) => Incoming::Pong,
        Packet::Disconnect(packet) => disconnect(packet.reason_code),
        _ => return Err(NOT_FROM_A_BROKER.into()),
    })
}

fn connect(options: &Options) -> Packet {
    // No maximum packet size is announced: the broker would drop a larger message unseen.
    let properties = mqtt::ConnectProperties {
        session_expiry_interval: options
            .session_expiry
            .map(|expiry| u32::try_from(expiry.as_secs()).unwrap_or(u32::MAX)),
        receive_maximum: Some(options.receive_maximum),
        ..mqtt::ConnectProperties::new()
    };
    let connect = mqtt::Connect {
        keep_alive: options.keep_alive.as_secs() as u16,
        client_id: options.client_id.clone().unwrap_or_default(),
        clean_start: options.session_expiry.is_none(),
        properties: Some(properties),
    };
    let will = options
        .will
        .as_ref()
        .map(|will| mqtt::LastWill::new(&will.topic, will.payload.clone(), to_wire(will.qos), will.retain, None));
    let login = options.credentials.as_ref();
    let login = login.map(|(user, password)| mqtt::Login::new(user, password.expose()));
    Packet::Connect(connect, will, login)
}

fn request_packet(pkid: u16, request: &Request, dup: bool, preserve_retain: bool) -> Packet {
    match request {
        Request::Publish(message) => Packet::Publish(mqtt::Publish {
            topic: Bytes::copy_from_slice(message.topic.as_bytes()),
            payload: message.payload.clone(),
            qos: to_wire(message.qos),
            retain: message.retain,
            properties: None,
            pkid,
            dup,
        }),
        Request::Subscribe(filter, qos) => Packet::Subscribe(mqtt::Subscribe {
            pkid,
            ..mqtt::Subscribe::new(mqtt::Filter { preserve_retain, ..mqtt::Filter::new(filter, to_wire(*qos)) }, None)
        }),
        Request::Unsubscribe(filter) => {
            Packet::Unsubscribe(mqtt::Unsubscribe { pkid, ..mqtt::Unsubscribe::new(filter, None) })
        }
    }
}

fn connack(ack: &mqtt::ConnAck) -> Incoming {
    let terms = ack.properties.as_ref();
    match ack.code {
        ConnectReturnCode::Success => Incoming::ConnAck(Ok(Accepted {
            session_present: ack.session_present,
            receive_maximum: terms.and_then(|terms| terms.receive_max),
            max_packet: terms.and_then(|terms| terms.max_packet_size),
            keep_alive: terms.and_then(|terms| terms.server_keep_alive),
            max_qos: terms.and_then(|terms| terms.max_qos),
            refuses_retained: terms.is_some_and(|terms| terms.retain_available == Some(0)),
        })),
        ConnectReturnCode::UnsupportedProtocolVersion => Incoming::WrongVersion,
        code => Incoming::ConnAck(Err(format!("{code:?}"))),
    }
}

fn disconnect(code: DisconnectReasonCode) -> Incoming {
    let taken_over = code == DisconnectReasonCode::SessionTakenOver;
    Incoming::Disconnect { reason: format!("the broker said {code:?}"), taken_over }
}

fn done(id: u16) -> Incoming {
    Incoming::Answer(id, Ok(None))
}

fn refused(id: u16, codes: &[impl Debug]) -> Incoming {
    Incoming::Answer(id, Err(codes.iter().map(|code| format!("{code:?}")).collect()))
}

fn to_wire(qos: QoS) -> WireQoS {
    convert_qos!(qos, QoS => WireQoS)
}
