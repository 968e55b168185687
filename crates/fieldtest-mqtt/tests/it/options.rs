use fieldtest_mqtt::{Broker, Connection, Error, Message, Options};
use std::time::Duration;

#[test]
fn addresses_are_read_and_passwords_stay_hidden() {
    for (text, address) in
        [("mqtt://host", "host:1883"), ("host:99", "host:99"), ("tcp://u:hunter2@[::1]:7/", "[::1]:7")]
    {
        let options = Options::new(text).unwrap();
        assert_eq!(options.address(), address);
        assert!(!format!("{options:?}").contains("hunter2"));
    }
    for text in ["", "http://u:hunter2@host", "mqtt://u:hunter2@host:port", "mqtt://host/topic"] {
        assert!(!Options::new(text).unwrap_err().to_string().contains("hunter2"));
    }
}

#[tokio::test]
async fn impossible_options_are_errors() {
    let broker = Broker::start().unwrap();
    for options in [
        broker.options().keep_alive(Duration::from_millis(10)),
        broker.options().persistent(Duration::from_secs(1)),
        broker.options().client_id(""),
        broker.options().will(Message::new("a/#", "")),
    ] {
        assert!(matches!(Connection::open(&options).await, Err(Error::Invalid(_))), "{options:?}");
    }
}
