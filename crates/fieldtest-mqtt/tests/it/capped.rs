//! Traffic past each limit. `.ci/run` caps the memory of these tests.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use fieldtest_mqtt::{Broker, Connection, Error, Message, Options, QoS, Version};

use crate::SOON;

const MIB: usize = 1 << 20;

/// A broker that accepts one client and then plays `script`.
fn scripted<T: Send + 'static>(script: fn(TcpStream) -> T) -> (Options, JoinHandle<T>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let options = Options::new(&listener.local_addr().unwrap().to_string()).unwrap().version(Version::V3_1_1);
    let broker = thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        assert!(stream.read(&mut [0; 1024]).unwrap() > 0);
        stream.write_all(b"\x20\x02\0\0").unwrap();
        script(stream)
    });
    (options.timeout(SOON), broker)
}

/// Publishes on the topic `t` in a packet of so many times 2 MiB.
fn publish(stream: &mut TcpStream, parts: u8) -> std::io::Result<()> {
    stream.write_all(&[0x30, 0x80, 0x80, 0x80, parts, 0, 1, b't'])?;
    let zeros = vec![0; 2 * MIB];
    (0..parts).try_for_each(|part| stream.write_all(&zeros[if part == 0 { 3 } else { 0 }..]))
}

#[tokio::test]
#[ignore = "takes much memory"]
async fn the_largest_packets_are_skipped() {
    let (options, _broker) = scripted(|mut stream| {
        [127, 127, 127, 1].into_iter().for_each(|parts| publish(&mut stream, parts).unwrap());
        stream
    });
    let mut connection = Connection::open(&options).await.unwrap();
    for _ in 0..3 {
        assert!(matches!(connection.recv(SOON).await, Err(Error::TooLarge { size: 266_000_000.., .. })));
    }
    assert_eq!(connection.recv(SOON).await.unwrap().unwrap().payload.len(), 2 * MIB - 3);
    assert!(connection.publish("t".repeat(65_536), "").await.is_err());
}

#[tokio::test]
#[ignore = "takes much memory"]
async fn a_flood_that_nobody_takes_is_left_with_the_broker() {
    let (options, broker) = scripted(|mut stream| {
        stream.set_write_timeout(Some(Duration::from_millis(500))).unwrap();
        (0..2000).take_while(|_| publish(&mut stream, 1).is_ok()).count()
    });
    let _connection = Connection::open(&options).await.unwrap();
    let accepted = tokio::task::spawn_blocking(|| broker.join().unwrap()).await.unwrap();
    assert!(accepted < 64, "{accepted} messages of 2 MiB");
}

#[tokio::test]
#[ignore = "takes much memory"]
async fn a_sender_that_is_never_acknowledged_is_held_up() {
    let (options, _broker) = scripted(|mut stream| std::io::copy(&mut stream, &mut std::io::sink()));
    let connection = Connection::open(&options).await.unwrap();
    let mut queued = 0;
    let next =
        || tokio::time::timeout(Duration::from_millis(500), connection.enqueue(Message::new("t", vec![1; 50_000])));
    while let Ok(Ok(())) = next().await {
        queued += 1;
        assert!(queued <= 2050);
    }
}

#[tokio::test]
#[ignore = "takes much memory"]
async fn the_embedded_broker_drops_what_an_absent_client_has_no_room_for() {
    let broker = Broker::start().unwrap();
    let keeper = broker.options().timeout(SOON).client_id("absent").persistent(Duration::from_secs(600));
    let absent = Connection::open(&keeper).await.unwrap();
    absent.subscribe("t", QoS::AtLeastOnce).await.unwrap();
    absent.disconnect().await.unwrap();
    let sender = Connection::open(&broker.options().timeout(SOON)).await.unwrap();
    for _ in 0..300 {
        sender.publish("t", vec![1; 8 * MIB]).await.unwrap();
    }
    let mut back = Connection::open(&keeper.receive_maximum(4)).await.unwrap();
    assert_eq!(back.recv(SOON).await.unwrap().unwrap().payload.len(), 8 * MIB);
}
