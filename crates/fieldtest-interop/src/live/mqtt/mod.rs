//! MQTT 3.1, 3.1.1 and 5: a relay that passes every byte on as it came, and a client for triggers.

mod frames;
mod session;

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use fieldtest_mqtt::{Connection, Handle, Message, Options, QoS};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;

use self::frames::Frames;
use self::session::Session;
use super::{Protocol, Recorded, Tap, Task, accept, connect};
use crate::{Error, Event, Interface, Kind, Link};

/// The largest packet that MQTT allows.
const MAX_PACKET: usize = (256 << 20) - 1;

#[derive(Default)]
pub(super) struct Mqtt {
    /// The tester's connections, by the component that it plays and the broker.
    clients: tokio::sync::Mutex<HashMap<(String, Interface), Handle>>,
}

impl Protocol for Mqtt {
    fn name(&self) -> &str {
        "mqtt"
    }

    fn proxy(&self, link: Arc<Link>, tap: Tap) -> Task<'_, io::Result<SocketAddr>> {
        Box::pin(accept(link, tap, relay))
    }

    fn send(&self, link: Arc<Link>, event: Event, sent: Recorded, tap: Tap) -> Task<'_, io::Result<()>> {
        Box::pin(async move { self.trigger(link, event, sent, tap).await.map_err(io::Error::other) })
    }
}

impl Mqtt {
    async fn trigger(
        &self,
        link: Arc<Link>,
        event: Event,
        sent: Recorded,
        tap: Tap,
    ) -> Result<(), fieldtest_mqtt::Error> {
        let client = self.client(&link, &tap).await?;
        let qos = match event.fields.get("qos").and_then(|qos| qos.as_u64()) {
            Some(0) => QoS::AtMostOnce,
            Some(2) => QoS::ExactlyOnce,
            _ => QoS::AtLeastOnce,
        };
        let filter = event.text("filter").unwrap_or_default();
        let acknowledgement = |packet| link.back(Kind::Control).field("packet", packet).field("filter", filter);
        match event.text("packet") {
            Some("subscribe") => {
                let granted = client.subscribe(filter, qos).await?;
                tap.record_reply(sent, acknowledgement("suback").field("reason", granted as u8));
            }
            Some("unsubscribe") => {
                client.unsubscribe(filter).await?;
                tap.record_reply(sent, acknowledgement("unsuback"));
            }
            _ => {
                let mut message = Message::new(event.text("topic").unwrap_or_default(), event.body.clone()).qos(qos);
                message.retain = event.fields.get("retain").is_some_and(|retain| *retain == true);
                client.send(message).await?;
                client.flush().await?;
            }
        }
        Ok(())
    }

    async fn client(&self, link: &Arc<Link>, tap: &Tap) -> Result<Handle, fieldtest_mqtt::Error> {
        let (mut clients, key) = (self.clients.lock().await, (link.caller.clone(), link.callee.clone()));
        if let Some(client) = clients.get(&key) {
            return Ok(client.clone());
        }
        let options = Options::new(link.callee.url.as_str())?.max_packet(MAX_PACKET);
        #[cfg(feature = "tls")]
        let options = match link.callee.ca.as_ref().filter(|_| link.callee.is_tls()) {
            Some(ca) => options.tls(fieldtest_mqtt::Tls::default().ca_file(ca)),
            None => options,
        };
        let connection = Connection::open(&options).await?;
        let client = clients.entry(key).or_insert(connection.handle()).clone();
        tokio::spawn(receive(connection, link.clone(), tap.clone()));
        Ok(client)
    }
}

async fn receive(mut connection: Connection, link: Arc<Link>, tap: Tap) {
    loop {
        match connection.recv(Duration::from_secs(3600)).await {
            Ok(Some(Message { topic, payload, qos, retain, duplicate, .. })) => {
                let event = link.back(if retain { Kind::Control } else { Kind::Message });
                tap.record(publish(event, &topic, qos as u8, retain, duplicate).wire_body(payload.into()));
            }
            Ok(None) => {}
            // From here on, "it did not arrive" would be a guess.
            Err(error) => {
                return tap.fail(Error::io(format_args!("stay connected to {}", link.callee.component), error));
            }
        }
    }
}

fn publish(event: Event, topic: &str, qos: u8, retain: bool, duplicate: bool) -> Event {
    event
        .field("packet", "publish")
        .field("topic", topic)
        .field("qos", qos)
        .field("retain", retain)
        .field("duplicate", duplicate)
}

async fn relay(caller: TcpStream, link: Arc<Link>, tap: Tap) {
    let broker = match connect(&link.callee).await {
        Ok(broker) => broker,
        Err(error) => {
            tap.record(link.onward(Kind::Control).field("packet", "connect").failed(error));
            return;
        }
    };
    let session = Mutex::new(Session::new(link));
    let ((from_caller, to_caller), (from_broker, to_broker)) = (caller.into_split(), tokio::io::split(broker));
    let _ = tokio::try_join!(
        pump(from_caller, to_broker, true, &session, &tap),
        pump(from_broker, to_caller, false, &session, &tap)
    );
    tap.record(session.into_inner().unwrap_or_else(PoisonError::into_inner).control(true, "disconnect"));
}

async fn pump(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    is_onward: bool,
    session: &Mutex<Session>,
    tap: &Tap,
) -> io::Result<()> {
    let (mut buffer, mut frames) = (vec![0; 16 << 10], Frames::default());
    loop {
        let chunk = match from.read(&mut buffer).await? {
            0 => return to.shutdown().await,
            length => &buffer[..length],
        };
        let _busy = tap.busy();
        frames.feed(chunk, |first_byte, rest| {
            let events = session.lock().unwrap_or_else(PoisonError::into_inner).read(is_onward, first_byte, rest);
            events.into_iter().flatten().for_each(|event| _ = tap.record(event));
        });
        to.write_all(chunk).await?;
        to.flush().await?;
    }
}

/// Reads a stream as the proxy does, in each direction by turns, for a fuzzer.
#[cfg(fuzzing)]
pub fn read_mqtt(link: &Link, stream: &[u8]) {
    let (mut session, mut frames) = (Session::new(Arc::new(link.clone())), Frames::default());
    for chunk in stream.chunks(7) {
        frames.feed(chunk, |first_byte, rest| _ = [true, false].map(|way| session.read(way, first_byte, rest)));
    }
}
