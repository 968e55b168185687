//! MQTT 3.1.1.

use super::{Accepted, Incoming, NOT_FROM_A_BROKER, Outgoing, Request, convert_qos, delivery};
use crate::{Message, Options, QoS};
use bytes::BytesMut;
use rumqttc::mqttbytes::QoS as WireQoS;
use rumqttc::mqttbytes::v4::{self as mqtt, ConnectReturnCode, Packet, SubscribeReasonCode};
use std::time::Instant;

pub(super) fn encode(packet: Outgoing<'_>, out: &mut BytesMut) -> Result<(), String> {
    let packet = match packet {
        Outgoing::Connect(options) => Packet::Connect(connect(options)),
        Outgoing::Request { id: pkid, request, again } => match request {
            Request::Publish(message) => Packet::Publish(mqtt::Publish {
                dup: again,
                qos: to_wire(message.qos),
                retain: message.retain,
                topic: message.topic.clone(),
                pkid,
                payload: message.payload.clone(),
            }),
            Request::Subscribe(filter, qos) => {
                let filters = vec![mqtt::SubscribeFilter::new(filter.clone(), to_wire(*qos))];
                Packet::Subscribe(mqtt::Subscribe { pkid, filters })
            }
            Request::Unsubscribe(filter) => {
                Packet::Unsubscribe(mqtt::Unsubscribe { pkid, topics: vec![filter.clone()] })
            }
        },
        Outgoing::PubAck(id) => Packet::PubAck(mqtt::PubAck::new(id)),
        Outgoing::PubRec(id) => Packet::PubRec(mqtt::PubRec::new(id)),
        Outgoing::PubRel(id) => Packet::PubRel(mqtt::PubRel::new(id)),
        Outgoing::PubComp(id) => Packet::PubComp(mqtt::PubComp::new(id)),
        Outgoing::Ping => Packet::PingReq,
        Outgoing::Disconnect => Packet::Disconnect,
    };
    packet.write(out, usize::MAX).map(drop).map_err(|error| error.to_string())
}

pub(super) fn decode(input: &mut BytesMut, now: Instant) -> Result<Incoming, String> {
    Ok(match Packet::read(input, usize::MAX).map_err(|error| error.to_string())? {
        Packet::ConnAck(ack) => match ack.code {
            ConnectReturnCode::Success => {
                Incoming::ConnAck(Ok(Accepted { session_present: ack.session_present, ..Accepted::default() }))
            }
            ConnectReturnCode::RefusedProtocolVersion => Incoming::WrongVersion,
            code => Incoming::ConnAck(Err(format!("{code:?}"))),
        },
        Packet::Publish(p) => Incoming::Publish(Message {
            retain: p.retain,
            duplicate: p.dup,
            ..delivery(p.topic, p.payload, from_wire(p.qos), p.pkid, now)
        }),
        Packet::SubAck(ack) => match ack.return_codes[..] {
            [SubscribeReasonCode::Success(qos)] => Incoming::Answer(ack.pkid, Ok(Some(from_wire(qos)))),
            _ => Incoming::Answer(ack.pkid, Err("Failure".into())),
        },
        Packet::PubAck(mqtt::PubAck { pkid })
        | Packet::PubComp(mqtt::PubComp { pkid })
        | Packet::UnsubAck(mqtt::UnsubAck { pkid }) => Incoming::Answer(pkid, Ok(None)),
        Packet::PubRec(packet) => Incoming::PubRec(packet.pkid),
        Packet::PubRel(packet) => Incoming::PubRel(packet.pkid),
        Packet::PingResp => Incoming::Pong,
        _ => return Err(NOT_FROM_A_BROKER.into()),
    })
}

fn connect(options: &Options) -> mqtt::Connect {
    let mut connect = mqtt::Connect::new(options.client_id.clone().unwrap_or_default());
    connect.keep_alive = options.keep_alive.as_secs() as u16;
    connect.clean_session = options.session_expiry.is_none();
    connect.last_will = options
        .will
        .as_ref()
        .map(|will| mqtt::LastWill::new(&will.topic, will.payload.clone(), to_wire(will.qos), will.retain));
    if let Some((user, password)) = &options.credentials {
        connect.set_login(user, password.expose());
    }
    connect
}

fn to_wire(qos: QoS) -> WireQoS {
    convert_qos!(qos, QoS => WireQoS)
}

fn from_wire(qos: WireQoS) -> QoS {
    convert_qos!(qos, WireQoS => QoS)
}
