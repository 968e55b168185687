//! A tracker on an MQTT broker.

use std::time::Duration;

use fieldtest_mqtt::{Connection, Error, Message, Options, QoS};
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::{Bearing, Fault, Tracker, light};

/// A board that listens on `To-<id>` and publishes on `From-<id>`. It runs on its own thread, and stops when dropped.
#[derive(Debug)]
pub struct Board {
    _stop: oneshot::Sender<()>,
}

enum Firmware {
    Answering(Tracker),
    Publishing(Duration),
}

impl Board {
    /// Starts a tracker, sound or with one fault. It is listening once this returns.
    pub async fn start(options: &Options, id: &str, fault: Option<Fault>) -> Result<Self, Error> {
        Self::spawn(options.clone(), id.to_owned(), Firmware::Answering(Tracker::new(fault))).await
    }

    /// Starts a board like the paper's own, which answers nothing and only publishes its sensors every `period`.
    pub async fn start_publishing(options: &Options, id: &str, period: Duration) -> Result<Self, Error> {
        Self::spawn(options.clone(), id.to_owned(), Firmware::Publishing(period)).await
    }

    async fn spawn(options: Options, id: String, firmware: Firmware) -> Result<Self, Error> {
        let (ready, listening) = oneshot::channel();
        let (stop, stopped) = oneshot::channel();
        let life = async move {
            let connected = async {
                let connection = Connection::open(&options).await?;
                connection.subscribe(&format!("To-{id}"), QoS::AtMostOnce).await.map(|_| connection)
            };
            let connection = connected.await;
            let _ = ready.send(connection.as_ref().map(drop).map_err(Error::clone));
            if let Ok(connection) = connection {
                // A board that has lost its broker falls silent, which is all that a tester could see of it.
                tokio::select! {
                    _ = firmware.run(connection, format!("From-{id}")) => {}
                    _ = stopped => {}
                }
            }
        };
        std::thread::spawn(|| {
            tokio::runtime::Builder::new_current_thread().enable_all().build().map(|runtime| runtime.block_on(life))
        });
        listening.await.map_err(|_| Error::Invalid("the board's thread did not start".into()))??;
        Ok(Self { _stop: stop })
    }
}

impl Firmware {
    async fn run(mut self, mut connection: Connection, topic: String) -> Result<(), Error> {
        let mut published = Instant::now();
        loop {
            let messages = match &mut self {
                Self::Answering(tracker) => match connection.recv(Duration::from_secs(60)).await? {
                    Some(message) => tracker.receive(&String::from_utf8_lossy(&message.payload)),
                    None => continue,
                },
                Self::Publishing(period) => {
                    while connection.recv(period.saturating_sub(published.elapsed())).await?.is_some() {}
                    published = Instant::now();
                    vec![light(Bearing::of_sun(12.5), Bearing::of_panel(0, 0)).map(|value| value.to_string()).join(".")]
                }
            };
            for message in messages {
                connection.enqueue(Message::new(&topic, message).qos(QoS::AtMostOnce)).await?;
            }
        }
    }
}
