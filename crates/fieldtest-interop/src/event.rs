use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::time::Duration;

use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::{Fields, mask};

/// The largest body that rules inspect, after inflating: 4 MiB. Larger ones still pass through a proxy.
pub const MAX_BODY: usize = 4 << 20;

/// The part that a message plays in its protocol.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// It expects no answer, as an MQTT publish does.
    #[default]
    Message,
    /// It expects a reply with the same [`Event::exchange`].
    Request,
    /// It answers a request.
    Reply,
    /// Housekeeping, such as an MQTT connect. Only rules that ask for it see it, and it is never a stray.
    Control,
}

/// Why rules cannot inspect a body. It decides what a data rule on that body proves.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Unread {
    /// Its sender spoilt it. The rule fails, and the sender is at fault.
    #[error("{0}")]
    Damaged(String),
    /// It is over [`MAX_BODY`]. The rule fails, and nobody is proved at fault.
    #[error("the body is over the limit of {} MiB for inspection", MAX_BODY >> 20)]
    TooLarge,
    /// It may be sound, but the capture does not have it. The conversation is inconclusive.
    #[error("{0}")]
    Unseen(String),
}

/// One message between two parties, in any protocol.
///
/// `Debug` and `Display` leave out headers, query and body, which may hold credentials.
#[derive(Clone, Default, PartialEq)]
pub struct Event {
    /// When it was seen, from the start of the run.
    pub at: Duration,
    /// `http`, `mqtt`, `coap`, or a plug-in's name.
    pub protocol: String,
    /// Its part in the protocol.
    pub kind: Kind,
    /// The component that sent it.
    pub sender: String,
    /// The component that it was sent to.
    pub receiver: String,
    /// A number that a request shares with its reply. Every captured message has one.
    pub exchange: Option<u64>,
    /// The protocol's own [fields](crate::Field), such as `method` or `topic`.
    pub fields: Fields,
    /// HTTP headers, MQTT properties or CoAP options, repeats included.
    pub headers: Vec<(String, String)>,
    /// The content, joined and inflated.
    pub body: Vec<u8>,
    /// Why the body cannot be inspected, if it cannot.
    pub unread: Option<Unread>,
    /// For a request, why it did not reach its receiver. For a reply, why there was none.
    pub error: Option<String>,
    /// Whether a model's trigger sent it.
    pub triggered: bool,
    /// Present if credentials were masked: the results of the rules that needed them.
    pub(crate) masked: Option<BTreeMap<String, bool>>,
}

impl Event {
    /// A message of any protocol, at time zero.
    pub fn new(protocol: &str, kind: Kind, sender: &str, receiver: &str) -> Self {
        Self { protocol: protocol.into(), kind, sender: sender.into(), receiver: receiver.into(), ..Self::default() }
    }

    /// An HTTP request. `path` may have a query.
    pub fn request(sender: &str, receiver: &str, method: &str, path: &str) -> Self {
        Self::new("http", Kind::Request, sender, receiver).field("method", method).field("path", path)
    }

    /// An HTTP reply.
    pub fn reply(sender: &str, receiver: &str, status: u16) -> Self {
        Self::new("http", Kind::Reply, sender, receiver).field("status", status)
    }

    /// An MQTT publish, to or from a broker.
    pub fn publish(sender: &str, receiver: &str, topic: &str) -> Self {
        Self::new("mqtt", Kind::Message, sender, receiver).field("topic", topic)
    }

    /// Sets the time.
    #[must_use]
    pub fn at(self, at: Duration) -> Self {
        Self { at, ..self }
    }

    /// Sets the number that ties a reply to its request.
    #[must_use]
    pub fn exchange(self, exchange: u64) -> Self {
        Self { exchange: Some(exchange), ..self }
    }

    /// Sets one of the protocol's fields.
    #[must_use]
    pub fn field(mut self, name: &str, value: impl Into<Json>) -> Self {
        self.fields.insert(name, value);
        self
    }

    /// Adds a header.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the body.
    #[must_use]
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Sets the body from bytes as they travelled, undoing any compression that its headers already name.
    /// One that is corrupt or over [`MAX_BODY`] is left [`unread`](Self::unread).
    #[must_use]
    pub fn wire_body(self, bytes: Vec<u8>) -> Self {
        let codings: Vec<_> = ["content-encoding", "transfer-encoding"]
            .iter()
            .flat_map(|name| self.headers_named(name))
            .flat_map(|list| list.split(','))
            .collect();
        let body = within_limit(bytes).and_then(|bytes| codings.iter().rev().try_fold(bytes, |b, c| inflate(c, b)));
        match body {
            Ok(body) => self.body(body),
            Err(why) => Self { unread: Some(why), ..self },
        }
    }

    /// Marks the message as one that did not get through.
    #[must_use]
    pub fn failed(self, error: impl ToString) -> Self {
        Self { error: Some(error.to_string()), ..self }
    }

    /// A field that holds text.
    pub fn text(&self, field: &str) -> Option<&str> {
        self.fields.get(field)?.as_str()
    }

    /// The values of a header, whose name ignores case.
    pub fn headers_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.headers.iter().filter(move |(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// The `path` field, split into the path proper and the query.
    pub(crate) fn path_and_query(&self) -> Option<(&str, &str)> {
        self.text("path").map(|path| path.split_once('?').unwrap_or((path, "")))
    }

    /// A few words for a diagram, such as `POST /readings` or `201`.
    pub fn summary(&self) -> String {
        let word = |field: &str| match (field, self.fields.get(field)?) {
            ("path", _) => self.path_and_query().map(|(path, _)| path.to_owned()),
            (_, Json::String(text)) => Some(text.clone()),
            (_, other) => Some(other.to_string()),
        };
        let fields = ["packet", "method", "path", "topic", "filter", "status", "code"];
        let words: Vec<_> = fields.into_iter().filter_map(word).collect();
        match (&self.error, self.kind) {
            (Some(_), Kind::Reply) => "no reply".to_owned(),
            _ if words.is_empty() => format!("{} message", self.protocol),
            (Some(_), _) => format!("{} (undelivered)", words.join(" ")),
            (None, _) => words.join(" "),
        }
    }

    /// About how much memory it takes.
    pub(crate) fn weight(&self) -> usize {
        let headers = self.headers.iter().map(|(name, value)| 96 + name.len() + value.len());
        let fields = self.fields.iter().map(|(_, value)| 80 + value.as_str().map_or(0, str::len));
        400 + self.body.len() + headers.chain(fields).sum::<usize>()
    }

    /// The kind that a trace means when it states none.
    pub(crate) fn implied_kind(&self) -> Kind {
        let has = |field| self.fields.get(field).is_some();
        if has("status") || has("code") {
            Kind::Reply
        } else if has("method") {
            Kind::Request
        } else if self.text("packet").is_some_and(|packet| packet != "publish") {
            Kind::Control
        } else {
            Kind::Message
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (at, summary) = (self.at.as_secs_f64(), self.summary());
        write!(f, "{at:.3} s  {} -> {}  {}", self.sender, self.receiver, mask::by_name(&summary))
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event({self})")
    }
}

fn within_limit(bytes: Vec<u8>) -> Result<Vec<u8>, Unread> {
    if bytes.len() > MAX_BODY { Err(Unread::TooLarge) } else { Ok(bytes) }
}

fn inflate(coding: &str, bytes: Vec<u8>) -> Result<Vec<u8>, Unread> {
    let coding = coding.trim().to_ascii_lowercase();
    let decoder: Box<dyn Read> = match (coding.as_str(), bytes.as_slice()) {
        ("identity" | "chunked" | "", _) | (_, []) => return Ok(bytes),
        ("gzip" | "x-gzip", bytes) => Box::new(MultiGzDecoder::new(bytes)),
        // RFC 9110 means zlib, whose first two bytes are a multiple of 31, but some servers send the raw stream.
        ("deflate", bytes @ [method, flags, ..])
            if method & 15 == 8 && u16::from_be_bytes([*method, *flags]) % 31 == 0 =>
        {
            Box::new(ZlibDecoder::new(bytes))
        }
        ("deflate", bytes) => Box::new(DeflateDecoder::new(bytes)),
        _ => {
            return Err(Unread::Unseen(format!("the body's encoding is `{coding}`; only gzip and deflate are read")));
        }
    };
    let mut inflated = Vec::new();
    match decoder.take(MAX_BODY as u64 + 1).read_to_end(&mut inflated) {
        Ok(_) => within_limit(inflated).map(|body| body.into_boxed_slice().into()),
        Err(error) => Err(Unread::Damaged(format!("the body is labelled {coding} but does not inflate: {error}"))),
    }
}

impl Unread {
    pub(crate) fn cut_short() -> Self {
        Self::Damaged("its sender cut the body short".into())
    }
}
