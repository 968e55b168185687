use fieldtest_mqtt::{Broker, Connection, Message, QoS};
use fieldtest_status::{Dialect, Feed, Poll, Sources};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::dialects::{builtin, esp32};

pub(crate) const SOON: Duration = Duration::from_secs(30);

#[tokio::test]
async fn a_window_has_one_devices_live_readings_only() {
    let broker = Broker::start().unwrap();
    let device = Connection::open(&broker.options()).await.unwrap();
    device.send(Message::new("1/status", esp32("dut", 999)).retained()).await.unwrap();
    let mut feed = Feed::connect(&broker.url(), Dialect::esp()).await.unwrap();
    for payload in [esp32("dut", 1), esp32("other", 5), "oops".into(), esp32("dut", 2), esp32("dut", 3)] {
        device.publish("1/status", payload).await.unwrap();
    }
    let window = feed.window("dut", 3, SOON).await.unwrap();
    assert_eq!(window.column("free_heap").unwrap().to_vec(), [1.0, 2.0, 3.0]);
    assert!(window.times().unwrap().is_sorted() && window.notes()[0].starts_with("1 messages were not readings"));
    assert!(feed.window("dut", 3, Duration::from_millis(20)).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_broker_that_is_away_is_not_a_silent_device() {
    let broker = Broker::start().unwrap();
    let mut feed = Feed::connect(&broker.url(), Dialect::esp()).await.unwrap();
    let (url, address) = (broker.url(), broker.addr().to_string());
    drop(broker);
    let error = loop {
        match feed.window("dut", 1, Duration::from_millis(50)).await {
            Ok(window) => assert!(window.is_empty()),
            Err(error) => break error,
        }
    };
    assert!(error.to_string().contains(&address));
    assert!(Feed::connect(&url, Dialect::esp()).await.unwrap_err().to_string().contains(&address));
}

#[tokio::test]
async fn separate_topics_make_one_reading_with_the_retained_firmware() {
    let broker = Broker::start().unwrap();
    let device = Connection::open(&broker.options()).await.unwrap();
    device.send(Message::new("homie/h/$fw/version", "2.0").retained()).await.unwrap();
    let mut feed = Feed::open(broker.options(), builtin()).await.unwrap();
    for (name, value) in [("uptime", "1"), ("freeheap", "10"), ("uptime", "2"), ("freeheap", "20")] {
        device.publish(format!("homie/h/$stats/{name}"), value).await.unwrap();
    }
    let window = feed.window("h", 2, SOON).await.unwrap();
    assert_eq!(window.values().as_slice().unwrap(), [1.0, 10.0, 2.0, 20.0]);
    assert_eq!(window.firmwares().names(), ["2.0"]);
}

#[tokio::test]
async fn a_device_is_polled_over_mqtt() {
    let broker = Broker::start().unwrap();
    let mut device = Connection::open(&broker.options()).await.unwrap();
    device.subscribe("RM/0a/sub", QoS::AtMostOnce).await.unwrap();
    tokio::spawn(async move {
        while let Ok(Some(request)) = device.recv(SOON).await {
            assert_eq!(request.payload, "monitor");
            let _ = device.publish("RM/0a/pub", r#"{"FreeHeap":7}"#).await;
        }
    });
    let sources = Sources::from(broker.options()).interval("RM", Duration::from_millis(5));
    let poll = |device| sources.clone().poll(Poll::dialect("paper-esp8266", device).firmware("RM"));
    let mut feed = Feed::open(poll("0a"), builtin()).await.unwrap();
    assert_eq!(feed.window("0a", 3, SOON).await.unwrap().len(), 3);
    assert!(Feed::open(poll("a/b"), builtin()).await.is_err());
}

#[tokio::test]
async fn a_device_is_polled_over_http_through_its_failures() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/json/info?key=hunter2", listener.local_addr().unwrap());
    tokio::spawn(async move {
        for status in ["503 Busy"].into_iter().chain(std::iter::repeat("200 OK")) {
            let (mut socket, _) = listener.accept().await.unwrap();
            let _ = socket.read(&mut [0; 1024]).await;
            let _ =
                socket.write_all(format!("HTTP/1.0 {status}\r\n\r\n{{\"mac\":\"m\",\"freeheap\":5}}").as_bytes()).await;
        }
    });
    let sources = Sources::default().poll(Poll::http(url).device("lamp").every(Duration::from_millis(5)));
    let window = Feed::open(sources, builtin()).await.unwrap().window("lamp", 2, SOON).await.unwrap();
    assert_eq!(window.values().as_slice().unwrap(), [5.0, 5.0]);
    assert!(window.notes()[0].contains("503") && !window.notes()[0].contains("hunter2"));
}

#[tokio::test(start_paused = true)]
async fn a_page_that_never_comes_is_a_failed_poll() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let poll = Poll::http(format!("http://{}/", listener.local_addr().unwrap())).device("lamp");
    let mut feed = Feed::open(Sources::default().poll(poll), builtin()).await.unwrap();
    let window = feed.window("lamp", 1, SOON).await.unwrap();
    assert!(window.notes().iter().any(|note| note.contains("no answer within 10s")), "{:?}", window.notes());
}
