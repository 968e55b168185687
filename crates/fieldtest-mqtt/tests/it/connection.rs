use crate::SOON;
use fieldtest_mqtt::{Broker, Connection, Error, Message, Mosquitto, Options, QoS, Version, topic};
use std::time::Duration;

async fn listening(options: &Options, filter: &str) -> Connection {
    let connection = Connection::open(options).await.unwrap();
    assert_eq!(connection.subscribe(filter, QoS::ExactlyOnce).await.unwrap(), QoS::ExactlyOnce);
    connection
}

async fn next(connection: &mut Connection) -> Message {
    connection.recv(SOON).await.unwrap().expect("a message")
}

async fn each_qos_and_a_large_payload_arrive(options: &Options) {
    let mut connection = listening(options, "echo/#").await;
    for qos in [QoS::AtMostOnce, QoS::AtLeastOnce, QoS::ExactlyOnce] {
        connection.send(Message::new("echo/a", vec![qos as u8; 300_000]).qos(qos)).await.unwrap();
        let message = next(&mut connection).await;
        assert_eq!((message.qos, message.topic.as_str()), (qos, "echo/a"));
        assert!(message.payload == vec![qos as u8; 300_000]);
    }
    connection.unsubscribe("echo/#").await.unwrap();
    connection.subscribe("end", QoS::AtLeastOnce).await.unwrap();
    connection.publish("echo/a", "unheard").await.unwrap();
    connection.publish("end", "").await.unwrap();
    assert_eq!(next(&mut connection).await.topic, "end");
}

async fn a_will_follows_a_crash_but_not_a_goodbye(options: &Options) {
    let mut watcher = listening(options, "will").await;
    let mortal = |last_words| options.clone().will(Message::new("will", last_words));
    Connection::open(&mortal("left")).await.unwrap().disconnect().await.unwrap();
    Connection::open(&mortal("crashed")).await.unwrap().abort().await;
    assert_eq!(next(&mut watcher).await.payload, "crashed");
}

async fn a_retained_message_is_marked(options: &Options) {
    let sender = Connection::open(options).await.unwrap();
    sender.send(Message::new("kept", "old").retained()).await.unwrap();
    assert!(next(&mut listening(options, "kept").await).await.retain);
}

async fn what_was_not_acknowledged_comes_again(options: &Options) {
    let name = format!("keeper{:?}", Connection::open(options).await.unwrap().version());
    let keeper = options.clone().client_id(&name).persistent(Duration::from_secs(60)).manual_acks();
    let mut first = listening(&keeper, &name).await;
    assert!(!first.session_present());
    first.publish(&name, "stored").await.unwrap();
    first.publish(&name, "dropped").await.unwrap();
    let (stored, _dropped) = (next(&mut first).await, next(&mut first).await);
    first.ack(stored.receipt);
    first.disconnect().await.unwrap();

    let mut second = Connection::open(&keeper).await.unwrap();
    assert!(second.session_present());
    assert_eq!(next(&mut second).await.payload, "dropped");
}

async fn an_oversized_message_is_skipped(options: &Options) {
    let mut small = listening(&options.clone().max_packet(1000), "big").await;
    assert!(matches!(small.publish("big", vec![0; 2000]).await, Err(Error::TooLarge { limit: 1000, .. })));
    let sender = Connection::open(options).await.unwrap();
    sender.publish("big", vec![0; 3_000_000]).await.unwrap();
    sender.publish("big", "after").await.unwrap();
    assert!(matches!(small.recv(SOON).await, Err(Error::TooLarge { size: 3_000_000.., .. })));
    assert_eq!(next(&mut small).await.payload, "after");
}

async fn a_group_shares_a_burst(options: &Options) {
    let filter = topic::shared("workers", "jobs").unwrap();
    let (mut a, mut b) = (listening(options, &filter).await, listening(options, &filter).await);
    let sender = Connection::open(options).await.unwrap();
    for n in 0..2000u32 {
        sender.enqueue(Message::new("jobs", n.to_string())).await.unwrap();
    }
    sender.flush().await.unwrap();
    let (mut seen, mut by_a) = (std::collections::BTreeSet::new(), 0);
    for _ in 0..2000 {
        let message = tokio::select! {
            message = next(&mut a) => { by_a += 1; message }
            message = next(&mut b) => message,
        };
        assert!(seen.insert(message.payload));
    }
    assert!((1..2000).contains(&by_a));
}

async fn everything(options: Options) {
    for version in [Version::V3_1_1, Version::V5] {
        let options = options.clone().version(version).timeout(SOON);
        each_qos_and_a_large_payload_arrive(&options).await;
        a_will_follows_a_crash_but_not_a_goodbye(&options).await;
        a_retained_message_is_marked(&options).await;
        what_was_not_acknowledged_comes_again(&options).await;
        an_oversized_message_is_skipped(&options).await;
        a_group_shares_a_burst(&options).await;
    }
}

#[tokio::test]
async fn both_versions_work_with_the_embedded_broker() {
    let broker = Broker::start().unwrap();
    everything(broker.options()).await;
}

#[tokio::test]
#[ignore = "needs mosquitto"]
async fn both_versions_work_with_mosquitto() {
    let broker = Mosquitto::start().unwrap();
    everything(broker.options()).await;
}

#[tokio::test]
async fn a_stopped_broker_closes_the_connection_and_is_then_unreachable() {
    let broker = Broker::start().unwrap();
    let options = broker.options().credentials("ann", "hunter2");
    let mut connection = Connection::open(&broker.options()).await.unwrap();
    assert!(Broker::start_on(broker.addr().port()).is_err());
    drop(broker);
    assert!(matches!(connection.recv(SOON).await, Err(Error::Closed { .. })));
    assert!(matches!(connection.publish("a", "").await, Err(Error::Closed { .. })));
    let error = Connection::open(&options).await.unwrap_err().to_string();
    assert!(error.contains(&options.address()) && !error.contains("hunter2"), "{error}");
}

#[tokio::test]
#[ignore = "needs mosquitto"]
async fn a_refused_login_and_a_refused_message_are_errors() {
    let directory = tempfile::tempdir().unwrap();
    let (users, acl) = (directory.path().join("users"), directory.path().join("acl"));
    let mut add_user = std::process::Command::new("mosquitto_passwd");
    assert!(add_user.args(["-b", "-c"]).arg(&users).args(["ann", "p@ss"]).status().unwrap().success());
    std::fs::write(&acl, "user ann\ntopic readwrite open/#\n").unwrap();
    let config = format!("allow_anonymous false\npassword_file {}\nacl_file {}", users.display(), acl.display());
    let broker = Mosquitto::start_configured(&config).unwrap();

    let wrong = Connection::open(&broker.options().credentials("ann", "guess")).await;
    assert!(matches!(wrong, Err(Error::Refused { .. })), "{wrong:?}");
    let options = Options::new(&format!("mqtt://ann:p%40ss@{}", broker.addr())).unwrap();
    let ann = Connection::open(&options).await.unwrap();
    ann.publish("open/a", "").await.unwrap();
    assert!(ann.publish("shut", "").await.unwrap_err().to_string().contains("NotAuthorized"));
    // Mosquitto 2.0.11 hangs up after a refusal.
    let ann = Connection::open(&options).await.unwrap();
    ann.enqueue(Message::new("shut", "")).await.unwrap();
    assert!(ann.flush().await.is_err());
}

#[test]
#[ignore = "needs mosquitto"]
fn mosquittos_started_side_by_side_are_each_ready() {
    let start_and_connect = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        for _ in 0..25 {
            let broker = Mosquitto::start().unwrap();
            let connection = runtime.block_on(Connection::open(&broker.options().version(Version::V5)));
            assert_eq!(connection.unwrap().version(), Version::V5);
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(start_and_connect);
        }
    });
}
