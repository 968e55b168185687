use std::convert::Infallible;

use fieldtest_core::text::decode;
use fieldtest_mqtt::{Client, Event, Handle, Message, Options, QoS, topic};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::Mutex;

use super::broker_error;
use super::ledger::{Ledger, Seen};
use super::wire::{self, Command, Id, Reply, Request};
use crate::{Assert, Device, Error};

const MAX_UNDER_WAY: usize = 1024;
const MAX_REQUEST_BYTES: usize = 1 << 20;
/// Parsed, a request may take a hundred times its size.
const MAX_BYTES_UNDER_WAY: usize = 4 << 20;
const MAX_ID_BYTES: usize = 256;

/// Offers a device to any tool that speaks MQTT.
pub struct Bridge {
    client: Client,
    options: Options,
    reply_topic: String,
    ledger: Ledger,
}

/// What is read even of a request that is not valid, so that its refusal reaches the asker.
#[derive(Default, Deserialize)]
struct Sender {
    id: Id,
    client: Option<Box<RawValue>>,
}

/// Where a reply goes, and under which id.
struct Envelope {
    id: Id,
    topic: String,
    qos: QoS,
    /// The request's key in the ledger, if it changes something.
    key: Option<String>,
}

enum Admission {
    Perform(Box<Request>),
    Answer(Box<Reply>),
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
        let (mut under_way, mut bytes_under_way) = (FuturesUnordered::new(), 0);
        loop {
            let (envelope, reply) = tokio::select! {
                biased;
                Some((size, envelope, reply)) = under_way.next() => {
                    bytes_under_way -= size;
                    (envelope, reply)
                }
                event = self.client.next() => match event.map_err(|error| broker_error(&self.options, error))? {
                    Event::Message(message) => {
                        let size = message.payload.len();
                        let has_room = under_way.len() < MAX_UNDER_WAY && bytes_under_way + size <= MAX_BYTES_UNDER_WAY;
                        let mut envelope = self.envelope(&message.payload, message.qos);
                        match self.admit(&message, &mut envelope, has_room) {
                            Admission::Perform(request) => {
                                let turn = &turn;
                                bytes_under_way += size;
                                under_way.push(async move { (size, envelope, answer(device, turn, *request).await) });
                                continue;
                            }
                            Admission::Answer(reply) => (envelope, *reply),
                            Admission::Ignore => continue,
                        }
                    }
                    Event::Oversized { size, .. } => (self.envelope(&[], QoS::AtMostOnce), Reply::refused(too_large(size))),
                    Event::Disconnected { .. } | Event::Reconnected { .. } => continue,
                }
            };
            self.reply(&handle, envelope, reply).await;
        }
    }

    /// With the broker gone there is nobody to tell, and the asker's own timeout says so.
    async fn reply(&mut self, handle: &Handle, envelope: Envelope, reply: Reply) {
        let encode = |reply| to_raw_value(&Reply { id: envelope.id.clone(), ..reply }).unwrap_or_default();
        let message = |json: Box<RawValue>| Message::new(&envelope.topic, json.get().to_owned()).qos(envelope.qos);
        let json = encode(reply);
        if let Some(key) = &envelope.key {
            self.ledger.answer(key, &json);
        }
        let mut reply = message(json);
        if let Err(error) = handle.check(&reply) {
            let lost =
                if envelope.key.is_some() { Error::unknown_outcome("", error) } else { Error::no_reply("", error) };
            reply = message(encode(Reply::failed(lost)));
        }
        let _ = handle.enqueue(reply).await;
    }

    fn envelope(&self, payload: &[u8], qos: QoS) -> Envelope {
        let Sender { id, client } = parse(payload).unwrap_or_default();
        let client = client.and_then(|client| serde_json::from_str::<String>(client.get()).ok());
        let topic = match client.filter(|client| is_client_name(client)) {
            Some(client) => format!("{}/{client}", self.reply_topic),
            None => self.reply_topic.clone(),
        };
        Envelope { id, topic, qos, key: None }
    }

    fn admit(&mut self, message: &Message, envelope: &mut Envelope, has_room: bool) -> Admission {
        let request: Request = match message.payload.len() {
            // This is how a retained message is cleared.
            0 => return Admission::Ignore,
            size if size > MAX_REQUEST_BYTES => return refuse(too_large(size)),
            _ => match parse(&message.payload) {
                Ok(request) => request,
                Err(error) => return refuse(format_args!("the request is not valid: {error}")),
            },
        };
        if message.retain {
            return refuse("a retained request is never carried out");
        }
        if !request.client.as_deref().is_none_or(is_client_name) {
            return refuse("`client` must be one level of a topic");
        }
        let instead = match request.command {
            Command::Read | Command::Describe => None,
            Command::Write | Command::Call => self.admit_once(message, envelope),
        };
        instead.unwrap_or_else(|| match has_room {
            true => Admission::Perform(request.into()),
            false => refuse(format_args!("the limit of {MAX_UNDER_WAY} requests or 4 MiB is under way already")),
        })
    }

    /// What to do in place of a write or call, unless it is new.
    fn admit_once(&mut self, message: &Message, envelope: &mut Envelope) -> Option<Admission> {
        let Some(id) = envelope.id.as_ref().filter(|id| id.get().len() <= MAX_ID_BYTES) else {
            return Some(refuse(
                "a Write or Call needs a short `id` of its own, so that a redelivery can be recognised",
            ));
        };
        let key = format!("{} {id}", envelope.topic);
        match self.ledger.enter(&key, &message.payload) {
            Seen::UnderWay => Some(Admission::Ignore),
            Seen::Answered(first) => Some(Admission::Answer(Reply::repeated(first).into())),
            Seen::OnAnotherRequest => Some(refuse("this `id` has been used for another request")),
            Seen::Never => {
                envelope.key = Some(key);
                message.duplicate.then(|| refuse("the broker marked this request as a redelivery"))
            }
        }
    }
}

/// A request that is published from a file may have a byte order mark, and one from C its final NUL.
fn parse<T: DeserializeOwned>(payload: &[u8]) -> Result<T, String> {
    let text = decode(payload).map_err(|error| error.to_string())?;
    serde_json::from_str(text.trim_end_matches('\0')).map_err(|error| error.to_string())
}

fn refuse(why: impl std::fmt::Display) -> Admission {
    Admission::Answer(Reply::refused(why).into())
}

fn is_client_name(name: &str) -> bool {
    name.len() <= MAX_ID_BYTES && topic::check_level(name).is_ok()
}

fn too_large(size: usize) -> String {
    format!("a request of {size} bytes is over the limit of {MAX_REQUEST_BYTES}")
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
