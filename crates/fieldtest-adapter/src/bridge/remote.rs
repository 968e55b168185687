use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use async_trait::async_trait;
use fieldtest_core::{Located, duration};
use fieldtest_mqtt::{Connection, Message, Options, QoS, topic};
use futures_util::FutureExt;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::to_raw_value;
use tokio::sync::Mutex;
use tokio::time::Instant;
use toml::Spanned;

use super::wire::{Command, MAX_SIGNALS, Reply, Request};
use super::{DEFAULT_TOPIC, broker_error};
use crate::map::Document;
use crate::{Device, Error, Signal, Value};

/// Long enough for the bridge to report its own device's timeout.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// Where a bridge listens.
#[derive(Debug, Clone)]
pub(crate) struct Endpoint {
    options: Options,
    topic: String,
    timeout: Duration,
}

impl Endpoint {
    pub(crate) fn parse(document: Document<'_>, url: &Spanned<&str>) -> Result<Self, Located> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct FileKeys {
            #[serde(rename = "version")]
            _version: Option<IgnoredAny>,
            device: DeviceKeys,
        }
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct DeviceKeys {
            #[serde(rename = "url")]
            _url: IgnoredAny,
            topic: Option<String>,
            #[serde(default, with = "duration::optional")]
            timeout: Option<Duration>,
        }
        let (source, FileKeys { device, .. }) = (document.source, document.keys()?);
        let topic = device.topic.unwrap_or_else(|| DEFAULT_TOPIC.to_owned());
        let options =
            topic::check_name(&topic).and(Options::new(url.get_ref())).map_err(|why| source.error(url.span(), why))?;
        let timeout = crate::map::timeout(device.timeout.or(Some(DEFAULT_TIMEOUT)))
            .map_err(|why| source.error(url.span(), why))?;
        Ok(Self { options, topic, timeout })
    }
}

/// The device behind a [`Bridge`](super::Bridge). A map whose `url` is a broker's opens as one.
pub struct Remote {
    endpoint: Endpoint,
    /// Gives this device a reply topic and a series of ids of its own.
    name: String,
    line: Mutex<(Option<Connection>, u64)>,
}

impl From<Endpoint> for Remote {
    fn from(endpoint: Endpoint) -> Self {
        let name = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
        Self { endpoint, name, line: Mutex::default() }
    }
}

impl Remote {
    /// The device that is served under `topic`. It connects when it is first used.
    pub fn new(options: &Options, topic: &str) -> Self {
        Endpoint { options: options.clone(), topic: topic.to_owned(), timeout: DEFAULT_TIMEOUT }.into()
    }

    /// How long to wait for each reply. The default is 10 s.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.endpoint.timeout = timeout.min(duration::LONGEST);
        self
    }

    async fn connect(&self) -> Result<Connection, fieldtest_mqtt::Error> {
        let connection = Connection::open(&self.endpoint.options).await?;
        connection.subscribe(&format!("{}/reply/{}", self.endpoint.topic, self.name), QoS::AtMostOnce).await?;
        Ok(connection)
    }

    /// Sends at QoS 0, which nothing on the way ever repeats.
    async fn ask(&self, signal: &str, request: Request) -> Result<Reply, Error> {
        let Endpoint { options, topic, timeout } = &self.endpoint;
        let (slot, sent) = &mut *self.line.lock().await;
        slot.take_if(|connection| has_closed(connection, *timeout));
        let connection = match slot {
            Some(connection) => connection,
            None => slot.insert(self.connect().await.map_err(|error| broker_error(options, error))?),
        };
        *sent += 1;
        let request = Request { id: to_raw_value(sent).ok(), client: Some(self.name.clone()), ..request };
        let payload = serde_json::to_vec(&request).map_err(|error| Error::refused(signal, error))?;
        let message = Message::new(format!("{topic}/request"), payload).qos(QoS::AtMostOnce);
        connection.check(&message).map_err(|error| Error::refused(signal, error))?;
        let deadline = Instant::now() + *timeout;
        let exchange = async {
            connection.enqueue(message).await?;
            while let Some(message) = connection.recv(deadline.saturating_duration_since(Instant::now())).await? {
                let is_ours = |reply: &Reply| reply.id.as_ref().is_some_and(|id| id.get().parse() == Ok(*sent));
                let reply = serde_json::from_slice(&message.payload).ok().filter(is_ours);
                if reply.is_some() {
                    return Ok(reply);
                }
            }
            Ok::<_, fieldtest_mqtt::Error>(None)
        };
        let why = match exchange.await {
            Ok(Some(reply)) => return reply.into_result(signal),
            Ok(None) => format!("no bridge on `{topic}` replied within {}", duration::format(*timeout)),
            Err(error) => error.to_string(),
        };
        *slot = None;
        Err(match request.command {
            Command::Write | Command::Call => Error::unknown_outcome(signal, why),
            Command::Read | Command::Describe => Error::no_reply(signal, why),
        })
    }
}

/// Discards late replies on the way.
fn has_closed(connection: &mut Connection, timeout: Duration) -> bool {
    std::iter::from_fn(|| connection.recv(timeout).now_or_never()).any(|received| received.is_err())
}

fn request(command: Command, signal: &str) -> Request {
    Request { command, mbt_signal: Some(signal.to_owned()), ..Request::default() }
}

#[async_trait]
impl Device for Remote {
    async fn signals(&self) -> Result<Vec<Signal>, Error> {
        let reply =
            self.ask(&self.endpoint.topic, Request { command: Command::Describe, ..Request::default() }).await?;
        Ok(reply.signals.unwrap_or_default())
    }

    async fn describe(&self, name: &str) -> Result<Signal, Error> {
        let signal = self.ask(name, request(Command::Describe, name)).await?.signals.unwrap_or_default().pop();
        signal.ok_or_else(|| Error::device(name, "the bridge's reply has no description"))
    }

    async fn read(&self, name: &str) -> Result<Value, Error> {
        self.ask(name, request(Command::Read, name)).await?.into_value(name)
    }

    async fn read_many(&self, names: &[&str]) -> Vec<Result<Value, Error>> {
        let mut values = Vec::with_capacity(names.len());
        for batch in names.chunks(MAX_SIGNALS) {
            let mbt_signals = Some(batch.iter().map(|name| (*name).to_owned()).collect());
            match self.ask("", Request { mbt_signals, ..Request::default() }).await {
                Ok(reply) => {
                    let mut results = reply.results.unwrap_or_default().into_iter();
                    values.extend(batch.iter().map(|name| results.next().unwrap_or_default().into_value(name)));
                }
                Err(error) => {
                    values.extend(names[values.len()..].iter().map(|name| Err(error.clone().about(name))));
                    break;
                }
            }
        }
        values
    }

    async fn write(&self, name: &str, value: Value) -> Result<(), Error> {
        let value = Some(value.finite().map_err(|why| Error::refused(name, why))?);
        self.ask(name, Request { value, ..request(Command::Write, name) }).await.map(drop)
    }

    async fn call(&self, name: &str, arguments: Vec<Value>) -> Result<Vec<Value>, Error> {
        let reply = self.ask(name, Request { arguments: Some(arguments), ..request(Command::Call, name) }).await?;
        Ok(if let Some(Value::Array(outputs)) = reply.value { outputs } else { Vec::new() })
    }

    async fn close(&self) {
        if let Some(connection) = self.line.lock().await.0.take() {
            // Nothing is owed to a broker that has gone already.
            let _ = connection.disconnect().await;
        }
    }
}
