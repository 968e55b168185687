use crate::SOON;
use fieldtest_mqtt::{Broker, Client, Error, Event, Message, Options, QoS, Version};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

const ACCEPTED: [u8; 4] = [0x20, 2, 0, 0];

/// The broker's side of a connection, played by hand.
struct Scripted(TcpStream);

impl Scripted {
    async fn listen() -> (TcpListener, Options) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let options = Options::new(&listener.local_addr().unwrap().to_string()).unwrap();
        (listener, options)
    }

    async fn accept(listener: &TcpListener, answer: &[u8]) -> Self {
        let mut peer = Self(listener.accept().await.unwrap().0);
        assert_eq!(peer.packet().await.0, 0x10);
        peer.0.write_all(answer).await.unwrap();
        peer
    }

    /// The first byte and the body of a short packet.
    async fn packet(&mut self) -> (u8, Vec<u8>) {
        let kind = self.0.read_u8().await.unwrap();
        let mut body = vec![0; self.0.read_u8().await.unwrap().into()];
        self.0.read_exact(&mut body).await.unwrap();
        (kind, body)
    }
}

#[tokio::test]
async fn a_client_reports_a_gap_and_hears_again_after_it() {
    let broker = Broker::start().unwrap();
    let mut client = Client::connect(&broker.options().timeout(SOON)).await.unwrap();
    client.subscribe("news", QoS::AtLeastOnce).await.unwrap();
    let port = broker.addr().port();
    drop(broker);
    assert!(matches!(client.recv(SOON).await, Ok(Some(Event::Disconnected { .. }))));
    let _broker = Broker::start_on(port).unwrap();
    assert!(matches!(client.recv(SOON).await, Ok(Some(Event::Reconnected { session_present: false }))));
    client.publish("news", "back").await.unwrap();
    assert!(matches!(client.recv(SOON).await, Ok(Some(Event::Message(m))) if m.payload == "back"));
}

#[tokio::test]
async fn an_older_broker_gets_3_1_1_and_its_refused_subscription_is_an_error() {
    let (listener, options) = Scripted::listen().await;
    let broker = async {
        Scripted::accept(&listener, &[0x20, 2, 0, 1]).await;
        let mut peer = Scripted::accept(&listener, &ACCEPTED).await;
        let (_, subscribe) = peer.packet().await;
        peer.0.write_all(&[0x90, 3, subscribe[0], subscribe[1], 0x80]).await.unwrap();
        peer
    };
    let client = async {
        let client = Client::connect(&options).await.unwrap();
        assert_eq!(client.version(), Version::V3_1_1);
        client.subscribe("secret/#", QoS::AtLeastOnce).await.unwrap_err()
    };
    let (_peer, error) = tokio::join!(broker, client);
    assert!(matches!(error, Error::Refused { .. }) && error.to_string().contains("secret/#"), "{error}");
}

#[tokio::test]
async fn an_unacknowledged_message_is_sent_again_though_the_session_is_gone() {
    let (listener, options) = Scripted::listen().await;
    let broker = async {
        let lost = Scripted::accept(&listener, &ACCEPTED).await.packet().await;
        let mut peer = Scripted::accept(&listener, &ACCEPTED).await;
        assert_eq!(peer.packet().await, lost);
        peer.0.write_all(&[0x40, 2, lost.1[3], lost.1[4]]).await.unwrap();
        peer
    };
    let client = async { Client::connect(&options.version(Version::V3_1_1)).await?.publish("t", "x").await };
    assert_eq!(tokio::join!(broker, client).1, Ok(()));
}

#[tokio::test]
async fn a_broker_that_ignores_pings_counts_as_lost() {
    let (listener, options) = Scripted::listen().await;
    let options = options.version(Version::V3_1_1).keep_alive(Duration::from_secs(1));
    let (mut peer, client) = tokio::join!(Scripted::accept(&listener, &ACCEPTED), Client::connect(&options));
    assert_eq!(peer.packet().await.0, 0xc0);
    let event = client.unwrap().recv(SOON).await;
    assert!(matches!(event, Ok(Some(Event::Disconnected { reason })) if reason.contains("pings")));
}

#[tokio::test]
async fn an_evicted_client_does_not_fight_back() {
    let (listener, options) = Scripted::listen().await;
    let accepted_then_taken_over = [0x20, 3, 0, 0, 0, 0xe0, 1, 0x8e];
    let (_peer, client) =
        tokio::join!(Scripted::accept(&listener, &accepted_then_taken_over), Client::connect(&options));
    assert!(client.unwrap().recv(SOON).await.unwrap_err().to_string().contains("same client id"));
}

#[tokio::test]
async fn a_silent_listener_is_given_up_on() {
    let (_listener, options) = Scripted::listen().await;
    let outcome = Client::connect(&options.timeout(Duration::from_millis(50))).await;
    assert!(matches!(outcome, Err(Error::Unreachable { .. })));
}

#[tokio::test]
async fn what_the_broker_said_that_it_does_not_take_is_not_sent() {
    let (listener, options) = Scripted::listen().await;
    let qos_0_and_nothing_retained = [0x20, 7, 0, 0, 4, 0x24, 0, 0x25, 0];
    let (mut peer, client) =
        tokio::join!(Scripted::accept(&listener, &qos_0_and_nothing_retained), Client::connect(&options));
    let (client, plain) = (client.unwrap(), Message::new("t", "x").qos(QoS::AtMostOnce));
    assert!(client.publish("t", "x").await.unwrap_err().to_string().contains("above QoS 0"));
    assert!(client.send(plain.clone().retained()).await.unwrap_err().to_string().contains("retained"));
    client.send(plain).await.unwrap();
    assert_eq!(peer.packet().await.0, 0x30);
}
