use std::convert::Infallible;

use fieldtest_mqtt::{Client, Event, Handle, Message, Options, QoS, topic};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::Deserialize;
use serde_json::Value as Json;
use tokio::sync::Mutex;

use super::broker_error;
use super::ledger::{Ledger, Seen};
use super::wire::{self, Command, Reply, Request};
use crate::{Assert, Device, Error};

const MAX_UNDER_WAY: usize = 1024;
const MAX_REQUEST_BYTES: usize = 1 << 20;
const MAX_ID_BYTES: usize = 256;

/// Offers a device to any tool that speaks MQTT.
pub struct Bridge {
    client: Client,
    options: Options,
    reply_topic: String,
    ledger: Ledger,
}

/// Where a reply goes, and under which id.
struct Envelope {
    id: Json,
    topic: String,
    qos: QoS,
    /// The request's key in the ledger, if it changes something.
    key: Option<String>,
}

enum Admission {
    Perform(Box<Request>),
    Refuse(String),
    Repeat(Vec<u8>),
    Ignore,
}

impl Bridge {
    /// Connects and subscribes to `TOPIC/request`. Requests that are sent from now on will be served.
    pub async fn connect(options: &Options, topic: &str) -> Result<Self, Error> {
        let subscribe = async {
            topic::check_name(topic)?;
            let client = Client::connect(&options.clone().retain_as_published()).await?;
            client.subscribe(&format!("{topic}/request"), QoS::AtLeastOnce).await.map(|_| client)
        };
        let client = subscribe.await.map_err(|error| broker_error(options, error))?;
        Ok(Self { client, options: options.clone(), reply_topic: format!("{topic}/reply"), ledger: Ledger::default() })
    }

    /// Serves until it is dropped or the broker ends the connection for good. A lost connection is restored.
    ///
    /// Requests reach the device in the order of their arrival, but one that is waiting for a value holds up no other.
    pub async fn serve(mut self, device: &dyn Device) -> Result<Infallible, Error> {
        let (turn, handle) = (Mutex::new(()), self.client.handle());
        let mut under_way = FuturesUnordered::new();
        loop {
            let (envelope, reply) = tokio::select! {
                biased;
                Some(finished) = under_way.next() => finished,
                event = self.client.next() => {
                    let (envelope, admission) = match event.map_err(|error| broker_error(&self.options, error))? {
                        Event::Message(message) => self.admit(&message, under_way.len()),
                        Event::Oversized { size, .. } => (self.envelope(&Json::Null, QoS::AtMostOnce), too_large(size)),
                        Event::Disconnected { .. } | Event::Reconnected { .. } => continue,
                    };
                    match admission {
                        Admission::Perform(request) => {
                            let turn = &turn;
                            under_way.push(async move { (envelope, answer(device, turn, *request).await) });
                            continue;
                        }
                        Admission::Refuse(why) => (envelope, Reply::refused(why)),
                        Admission::Repeat(reply) => {
                            let _ = publish(&handle, &envelope, reply).await;
                            continue;
                        }
                        Admission::Ignore => continue,
                    }
                }
            };
            self.reply(&handle, envelope, reply).await;
        }
    }

    async fn reply(&mut self, handle: &Handle, envelope: Envelope, reply: Reply) {
        let encode = |reply| serde_json::to_vec(&Reply { id: envelope.id.clone(), ..reply }).unwrap_or_default();
        let payload = encode(reply);
        if let Some(key) = &envelope.key {
            self.ledger.answer(key, &payload);
        }
        // With the broker gone there is nobody to tell, and the asker's own timeout says so.
        if let Err(error @ fieldtest_mqtt::Error::TooLarge { .. }) = publish(handle, &envelope, payload).await {
            let _ = publish(handle, &envelope, encode(Reply::failed(Error::device("", error)))).await;
        }
    }

    fn envelope(&self, request: &Json, qos: QoS) -> Envelope {
        let client = request["client"].as_str().filter(|client| is_client_name(client));
        let topic = client.map_or_else(|| self.reply_topic.clone(), |client| format!("{}/{client}", self.reply_topic));
        Envelope { id: request["id"].clone(), topic, qos, key: None }
    }

    fn admit(&mut self, message: &Message, under_way: usize) -> (Envelope, Admission) {
        let json = serde_json::from_slice::<Json>(&message.payload);
        let mut envelope = self.envelope(json.as_ref().unwrap_or(&Json::Null), message.qos);
        let refuse = |why: &str| Admission::Refuse(why.to_owned());
        let admission = match json.and_then(|json| Request::deserialize(&json)) {
            // This is how a retained message is cleared.
            _ if message.payload.is_empty() => Admission::Ignore,
            _ if message.payload.len() > MAX_REQUEST_BYTES => too_large(message.payload.len()),
            Err(error) => Admission::Refuse(format!("the request is not valid: {error}")),
            Ok(_) if message.retain => refuse("a retained request is never carried out"),
            Ok(request) if !request.client.as_deref().is_none_or(is_client_name) => {
                refuse("`client` must be one level of a topic")
            }
            Ok(request) => {
                let admission = match request.command {
                    Command::Read | Command::Describe => None,
                    Command::Write | Command::Call => self.admit_once(message, &mut envelope),
                };
                admission.unwrap_or_else(|| match under_way < MAX_UNDER_WAY {
                    true => Admission::Perform(request.into()),
                    false => Admission::Refuse(format!("{MAX_UNDER_WAY} requests are under way already")),
                })
            }
        };
        (envelope, admission)
    }

    /// What to do in place of a write or call, unless it is new.
    fn admit_once(&mut self, message: &Message, envelope: &mut Envelope) -> Option<Admission> {
        let refuse = |why: &str| Some(Admission::Refuse(why.to_owned()));
        let id = envelope.id.to_string();
        if envelope.id.is_null() || id.len() > MAX_ID_BYTES {
            return refuse("a Write or Call needs a short `id` of its own, so that a redelivery can be recognised");
        }
        let key = format!("{} {id}", envelope.topic);
        match self.ledger.enter(&key, &message.payload) {
            Seen::UnderWay => Some(Admission::Ignore),
            Seen::Answered(Some(reply)) => Some(Admission::Repeat(reply)),
            Seen::Answered(None) => refuse("this request has been carried out and answered already"),
            Seen::OnAnotherRequest => refuse("this `id` has been used for another request"),
            Seen::Never => {
                envelope.key = Some(key);
                message
                    .duplicate
                    .then(|| Admission::Refuse("the broker marked this request as a redelivery".to_owned()))
            }
        }
    }
}

fn is_client_name(name: &str) -> bool {
    name.len() <= MAX_ID_BYTES && topic::check_level(name).is_ok()
}

fn too_large(size: usize) -> Admission {
    Admission::Refuse(format!("a request of {size} bytes is over the limit of {MAX_REQUEST_BYTES}"))
}

async fn publish(handle: &Handle, envelope: &Envelope, payload: Vec<u8>) -> Result<(), fieldtest_mqtt::Error> {
    handle.enqueue(Message::new(&envelope.topic, payload).qos(envelope.qos)).await
}

async fn answer(device: &dyn Device, turn: &Mutex<()>, request: Request) -> Reply {
    let mut reply = Reply { ok: true, mbt_signal: request.mbt_signal.clone(), ..Reply::default() };
    match perform(device, turn, request, &mut reply).await {
        Ok(()) => reply,
        Err(error) => Reply { mbt_signal: reply.mbt_signal, written: reply.written, ..Reply::failed(error) },
    }
}

async fn perform(device: &dyn Device, turn: &Mutex<()>, mut request: Request, reply: &mut Reply) -> Result<(), Error> {
    let turn = turn.lock().await;
    let refused = |why: &str| Error::refused("", why);
    request.normalise().map_err(refused)?;
    let wait = wait(&request).map_err(|why| refused(&why))?;
    match (request.command, request.mbt_signal.as_deref(), request.mbt_signals) {
        (Command::Read, _, Some(names)) => {
            let values = device.read_many(&names.iter().map(String::as_str).collect::<Vec<_>>()).await;
            let result = |(value, name)| Reply { mbt_signal: Some(name), ..Reply::of(value) };
            reply.results = Some(values.into_iter().zip(names).map(result).collect());
        }
        (Command::Describe, None, _) => reply.signals = Some(device.signals().await?),
        (_, None, _) => return Err(refused("`mbt_signal` is missing")),
        (Command::Describe, Some(name), _) => reply.signals = Some(vec![device.describe(name).await?]),
        (Command::Read, Some(_), _) if wait.is_some() => {}
        (Command::Read, Some(name), _) => reply.value = Some(device.read(name).await?),
        (Command::Call, Some(name), _) => {
            reply.value = Some(device.call(name, request.arguments.unwrap_or_default()).await?.into())
        }
        (Command::Write, Some(name), _) => {
            if let Some(wait) = &wait {
                wait.check(&device.describe(request.feedback.as_deref().unwrap_or(name)).await?)?;
            }
            // A device of the user's own may leave these checks to its caller.
            let value = request.value.ok_or_else(|| refused("a Write needs a `value`"))?;
            device.describe(name).await?.check_write(&value)?;
            device.write(name, value).await?;
            reply.written = true;
        }
    }
    drop(turn);
    if let Some(wait) = wait {
        reply.value = Some(wait.wait(device).await?);
    }
    Ok(())
}

/// What a request with a `timeout` waits for.
fn wait(request: &Request) -> Result<Option<Assert>, String> {
    let (timeout, poll) = (wire::time(request.timeout.as_ref())?, wire::time(request.polling_rate.as_ref())?);
    let signal = request.feedback.as_ref().or(request.mbt_signal.as_ref());
    let (Some(signal), Some(value)) = (signal, &request.value) else { return Ok(None) };
    // A Read with a value and no timeout compares once; a Write with no timeout and no feedback does not wait.
    if timeout.is_none() && request.command == Command::Write && request.feedback.is_none() {
        return Ok(None);
    }
    let mut wait = Assert::that(signal).equals(value.clone()).within(timeout.unwrap_or_default());
    if let Some(accuracy) = &request.accuracy {
        wait = wait.accuracy(accuracy.as_f64().ok_or("`accuracy` must be a number")?);
    }
    Ok(Some(poll.into_iter().fold(wait, Assert::poll)))
}
