//! The model's two clients, on a live broker.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use fieldtest_mbt::{Action, Sut, SutResult};
use fieldtest_mqtt::{Connection, Error, Message, Options, QoS, Version};

use crate::model::{WILL, connack, delivery};

/// Each run has a topic and client identifiers of its own, so nothing else on the broker is touched.
pub(crate) struct Clients {
    broker: Options,
    timeout: Duration,
    run: String,
    /// A device has a new identifier for each connection, so that a CONNECT cannot overtake the goodbye before it.
    devices: usize,
    device: Option<Connection>,
    device_has_will: bool,
    app: Option<Connection>,
    /// A subscriber outside the model. An acknowledgement does not mean that a message has been routed, and a lost
    /// connection has none at all; once the witness has the message, the next input cannot overtake it.
    witness: Option<Connection>,
    outputs: VecDeque<Action>,
}

impl Clients {
    pub(crate) fn new(broker: Options, timeout: Duration) -> Self {
        let broker = broker.version(Version::V3_1_1);
        let (run, outputs) = (String::new(), VecDeque::new());
        Self {
            broker,
            timeout,
            run,
            devices: 0,
            device: None,
            device_has_will: false,
            app: None,
            witness: None,
            outputs,
        }
    }

    /// Leaves no connection, session or retained message behind.
    pub(crate) async fn clean_up(&mut self) -> Result<(), Error> {
        self.outputs.clear();
        let Some(witness) = self.witness.take() else { return Ok(()) };
        for connection in [self.device.take(), self.app.take()].into_iter().flatten() {
            // The broker may have closed it, which the run has judged already.
            let _ = connection.disconnect().await;
        }
        Connection::open(&self.client("app")).await?.disconnect().await?;
        witness.send(Message::new(self.topic(), "").retained()).await?;
        witness.disconnect().await
    }

    fn topic(&self) -> String {
        format!("fieldtest/{}", self.run)
    }

    /// 3.1.3-5 promises only identifiers of up to 23 letters and digits.
    fn client(&self, name: &str) -> Options {
        self.broker.clone().client_id(format!("ft{}{name}", self.run))
    }

    async fn connect_device(&mut self, will: Option<Message>) -> Result<(), Error> {
        let options = self.client(&format!("d{}", self.devices));
        self.device_has_will = will.is_some();
        let device = Connection::open(&will.into_iter().fold(options, Options::will)).await?;
        self.outputs.push_back(connack("device", device.session_present()));
        self.device = Some(device);
        Ok(())
    }

    async fn await_routing(&mut self) -> Result<(), Error> {
        let Some(witness) = &mut self.witness else { return Ok(()) };
        witness.recv(self.timeout).await?;
        round_trip(witness).await
    }

    async fn act(&mut self, name: &str, data: &str) -> SutResult {
        let (topic, will_is_due) = (self.topic(), self.device_has_will);
        while let Some(witness) = &mut self.witness
            && witness.recv(Duration::ZERO).await?.is_some()
        {}
        match (name, &self.device, &self.app) {
            ("device.connect", ..) => {
                let will = Message::new(topic, WILL);
                self.devices += 1;
                self.connect_device((data != "no_will").then(|| if data == "will" { will } else { will.retained() }))
                    .await?;
            }
            ("device.publish" | "device.retain", Some(device), _) => {
                let message = Message::new(topic, data.to_owned());
                device.send(if name == "device.retain" { message.retained() } else { message }).await?;
                self.await_routing().await?;
            }
            ("device.crash" | "device.take_over", ..) => {
                let old = self.device.take();
                if name == "device.take_over" {
                    self.connect_device(None).await?;
                } else if let Some(old) = old {
                    old.abort().await;
                }
                if will_is_due {
                    self.await_routing().await?;
                }
            }
            ("device.disconnect", ..) => self.device.take().ok_or("the device is away")?.disconnect().await?,
            ("app.connect", ..) => {
                let options = self.client("app");
                let app = Connection::open(&if data == "persistent" {
                    options.persistent(Duration::from_secs(600))
                } else {
                    options
                })
                .await?;
                self.outputs.push_back(connack("app", app.session_present()));
                self.app = Some(app);
            }
            ("app.subscribe", _, Some(app)) => {
                if app.subscribe(&topic, QoS::AtLeastOnce).await? == QoS::AtMostOnce {
                    return Err("the broker grants only QoS 0, and the model needs QoS 1".into());
                }
            }
            ("app.unsubscribe", _, Some(app)) => app.unsubscribe(&topic).await?,
            ("app.disconnect", _, Some(app)) => {
                // Once the broker has read the acknowledgements, it has no reason to deliver anything again.
                round_trip(app).await?;
                self.app.take().ok_or("the app is away")?.disconnect().await?;
            }
            _ => return Err(format!("`{name}` is not possible now").into()),
        }
        Ok(())
    }
}

async fn round_trip(connection: &Connection) -> Result<(), Error> {
    connection.unsubscribe("fieldtest/none").await
}

impl Sut for Clients {
    async fn reset(&mut self) -> SutResult {
        self.clean_up().await?;
        (self.run, self.devices) = (format!("{:012x}", RandomState::new().hash_one(0) >> 16), 0);
        let witness = Connection::open(&self.client("witness")).await?;
        witness.subscribe(&self.topic(), QoS::AtLeastOnce).await?;
        self.witness = Some(witness);
        Ok(())
    }

    async fn send(&mut self, input: &Action) -> SutResult {
        self.act(input.name(), &input.data::<String>()?.concat()).await
    }

    async fn observe(&mut self, timeout: Duration) -> SutResult<Option<Action>> {
        if let Some(output) = self.outputs.pop_front() {
            return Ok(Some(output));
        }
        // Only a subscriber can be sent anything.
        let Some(app) = &mut self.app else { return Ok(None) };
        match app.recv(timeout).await {
            Ok(message) => {
                Ok(message.map(|message| delivery("app", &String::from_utf8_lossy(&message.payload), message.retain)))
            }
            Err(Error::Closed { .. }) => Ok(Some("app.closed".into())),
            Err(error) => Err(error.into()),
        }
    }
}
