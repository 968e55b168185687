//! Imports HAR 1.2, as browsers and proxies export it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use fieldtest_core::{Located, Location};
use serde::de::{Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;
use serde_json::value::RawValue;
use url::{Position, Url, form_urlencoded};

use super::{Trace, instant_of, json_problem, number_in, time_of};
use crate::model::architecture::best_for_path;
use crate::{Architecture, Event, Kind, Unread};

/// The sender of every request, since a HAR file is one client's view.
const CLIENT: &str = "client";

/// How much the compressed bodies of one file may grow by.
const MAX_INFLATED: usize = 256 << 20;

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    log: Log<'a>,
}

#[derive(Deserialize)]
struct Log<'a> {
    #[serde(borrow)]
    entries: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    started_date_time: String,
    #[serde(default, deserialize_with = "number")]
    time: Option<f64>,
    request: Request,
    response: Option<Response>,
    timings: Option<Timings>,
    /// Playwright's mark on a reply that a test made up.
    #[serde(rename = "_wasFulfilled")]
    is_mocked: Option<bool>,
}

#[derive(Deserialize)]
struct Timings {
    /// Milliseconds in the client's queue, or -1.
    #[serde(default, deserialize_with = "number")]
    blocked: Option<f64>,
    /// Milliseconds to look the host up, or -1.
    #[serde(default, deserialize_with = "number")]
    dns: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    method: String,
    url: String,
    headers: Option<Vec<Pair>>,
    post_data: Option<Content>,
    #[serde(default, deserialize_with = "number")]
    body_size: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    #[serde(default, deserialize_with = "number")]
    status: Option<f64>,
    headers: Option<Vec<Pair>>,
    content: Option<Content>,
    #[serde(default, deserialize_with = "number")]
    body_size: Option<f64>,
    #[serde(rename = "_error")]
    error: Option<Json>,
    #[serde(rename = "_failureText")]
    failure: Option<Json>,
    #[serde(rename = "_fetchedViaServiceWorker")]
    is_from_worker: Option<bool>,
}

#[derive(Deserialize)]
struct Pair {
    name: String,
    /// Some tools write a number as one.
    value: Option<Json>,
}

#[derive(Default, Deserialize)]
struct Content {
    #[serde(default, deserialize_with = "number")]
    size: Option<f64>,
    text: Option<String>,
    encoding: Option<String>,
    params: Option<Vec<Pair>>,
}

fn number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let number = |written| number_in(&written).ok_or_else(|| D::Error::custom("a number is expected"));
    Option::<Json>::deserialize(deserializer)?.map(number).transpose()
}

/// A file that starts as one does, or else is a single object with a `log`.
pub(super) fn is_har(text: &str) -> bool {
    #[derive(Deserialize)]
    struct Outline {
        #[serde(rename = "log")]
        _log: IgnoredAny,
    }
    let first_key = text.trim_start().strip_prefix('{').map(str::trim_start);
    first_key.is_some_and(|key| key.starts_with("\"log\"") || serde_json::from_str::<Outline>(text).is_ok())
}

pub(super) fn import(text: &str) -> Result<Trace, Located> {
    let file: File<'_> = serde_json::from_str(text).map_err(|error| json_problem(&error, &Location::line(1)))?;
    let mut entries = Vec::new();
    for raw in file.log.entries {
        let place = || Location::offset(text, raw.get().as_ptr().addr() - text.as_ptr().addr());
        let refuse = |cause: String| Located::at(place(), cause);
        let entry: Entry = serde_json::from_str(raw.get()).map_err(|error| json_problem(&error, &place()))?;
        let started = instant_of(&entry.started_date_time).map_err(|e| refuse(format!("`startedDateTime`: {e}")))?;
        let url = Url::parse(&entry.request.url).map_err(|error| refuse(format!("the request's `url`: {error}")))?;
        // Browsers also list `data:`, `blob:` and their extensions' URLs, for which nothing was sent.
        if ["http", "https", "ws", "wss"].contains(&url.scheme()) {
            entries.push((started, url, entry));
        }
    }
    entries.sort_by_key(|(started, ..)| *started);
    let origin = entries.first().map(|(started, ..)| *started).unwrap_or_default();
    let (mut events, mut bytes) = (Vec::new(), 0);
    for (exchange, (started, url, entry)) in (1..).zip(entries) {
        let at = time_of(started.duration_since(origin).as_secs_f64()).unwrap_or_default();
        for event in exchange_of(entry, &url) {
            bytes += event.body.len();
            events.push(Event { at: at + event.at, ..event }.exchange(exchange));
        }
        if bytes > text.len() + MAX_INFLATED {
            return Err(Located::new(format_args!("its compressed bodies grow by over {} MiB", MAX_INFLATED >> 20)));
        }
    }
    events.sort_by_key(|event| event.at);
    Ok(Trace { events, has_hosts: true, ..Trace::default() })
}

/// An entry's request and any reply, timed from its start.
fn exchange_of(Entry { time, request, response, timings, is_mocked, .. }: Entry, url: &Url) -> Vec<Event> {
    let (server, response) = (url.host_str().unwrap_or_default(), response.unwrap_or_default());
    let host = format!("{server}:{}", url.port_or_known_default().unwrap_or_default());
    let asked = Event::request(CLIENT, server, &request.method, &url[Position::BeforePath..Position::AfterQuery]);
    let asked = filled(asked.field("host", &*host), request.headers, request.post_data, request.body_size);
    let queued =
        timings.map(|Timings { blocked, dns }| [blocked, dns].iter().flatten().map(|ms| ms.max(0.0)).sum::<f64>());
    let asked = queued.filter(|&ms| ms > 0.0).into_iter().fold(asked, |asked, queued| asked.field("queued", queued));
    let error = [response.error, response.failure].into_iter().flatten().find(|error| *error != "");
    let Some(status) = response.status.map(|status| status as u16).filter(|&status| status > 0) else {
        // The file does not say whether such a request arrived, so it counts as one that was not answered.
        return vec![asked.field("reason", error.unwrap_or("the recording does not say why it has no reply".into()))];
    };
    let milliseconds = time.unwrap_or_default().max(0.0);
    let reply = Event::reply(server, CLIENT, status).field("host", host).field("duration", milliseconds);
    let reply = reply.at(time_of(milliseconds / 1e3).unwrap_or_default());
    let mut reply = filled(reply, response.headers, response.content, response.body_size);
    if error.is_some() && reply.body.is_empty() {
        reply.unread = Some(Unread::Unseen("the recording ended before the body came".to_owned()));
    }
    // Tools give these the size of the body that they stand for.
    reply.unread.take_if(|_| request.method == "HEAD" || matches!(status, ..200 | 204 | 304));
    if is_mocked == Some(true) || response.is_from_worker == Some(true) {
        return [asked, reply]
            .map(|event| event.field("reason", "a service worker or a mock in the browser answered"))
            .into();
    }
    vec![asked, reply]
}

fn pairs(pairs: Option<Vec<Pair>>) -> impl Iterator<Item = (String, String)> {
    let text = |value| if let Json::String(text) = value { text } else { value.to_string() };
    pairs.into_iter().flatten().map(move |pair| (pair.name, pair.value.map(text).unwrap_or_default()))
}

fn filled(mut event: Event, headers: Option<Vec<Pair>>, content: Option<Content>, size_sent: Option<f64>) -> Event {
    // Browsers join the values of a repeated header with line breaks.
    for (name, values) in pairs(headers) {
        event.headers.extend(values.split('\n').map(|value| (name.clone(), value.to_owned())));
    }
    let unseen = |event: Event, why: &str| Event { unread: Some(Unread::Unseen(why.to_owned())), ..event };
    let stated = event.headers_named("content-length").next().and_then(|length| length.trim().parse().ok());
    match content.unwrap_or_default() {
        Content { text: Some(text), encoding: Some(encoding), .. }
            if encoding.eq_ignore_ascii_case("base64") && !text.is_empty() =>
        {
            match STANDARD_NO_PAD.decode(text.replace(|c: char| c.is_whitespace() || c == '=', "")) {
                // The text is normally inflated already, whatever Content-Encoding says.
                Ok(bytes) if bytes.starts_with(&[0x1f, 0x8b]) => event.wire_body(bytes),
                Ok(bytes) => event.body(bytes),
                Err(_) => unseen(event, "the recording's base64 text is not valid"),
            }
        }
        Content { text: Some(text), size, .. } if is_cut(&text, size) => {
            unseen(event, "the recording cut the body short")
        }
        Content { text: Some(text), .. } if !text.is_empty() => event.body(text),
        Content { params: Some(params), .. } if !params.is_empty() => {
            event.body(form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs(Some(params))).finish())
        }
        Content { size, .. } if has_body(stated, size, size_sent) => unseen(event, "the recording left the body out"),
        _ => event,
    }
}

/// A content's size of -1 says that the tool does not know.
fn has_body(content_length: Option<u64>, size: Option<f64>, size_sent: Option<f64>) -> bool {
    content_length.map(|length| length > 0).or(size.map(|size| size != 0.0)).unwrap_or(size_sent > Some(0.0))
}

/// Firefox keeps the first mebibyte of a body.
fn is_cut(text: &str, size: Option<f64>) -> bool {
    let is_a_mebibyte = || text.len() == 1 << 20 || text.encode_utf16().count() == 1 << 20;
    size > Some(text.len() as f64) && is_a_mebibyte()
}

/// `localhost` and the loopback addresses are one place.
fn is_same_address(a: &str, b: &str) -> bool {
    let port_on_loopback = |address: &str| {
        ["localhost:", "127.0.0.1:", "[::1]:"].iter().find_map(|host| address.strip_prefix(host)?.parse::<u16>().ok())
    };
    a == b || port_on_loopback(a).is_some_and(|port| port_on_loopback(b) == Some(port))
}

impl Trace {
    /// Gives the hosts of an imported HAR file the names of the components that serve there, and its client the name
    /// of their only caller.
    pub(crate) fn name_parties(&mut self, architecture: &Architecture) {
        if !std::mem::take(&mut self.has_hosts) {
            return;
        }
        let serves = |name: &&str| architecture.interfaces().iter().any(|interface| interface.component == *name);
        let mut asked = std::collections::HashMap::new();
        for event in &mut self.events {
            if event.kind == Kind::Request {
                let there = architecture
                    .interfaces()
                    .iter()
                    .filter(|i| is_same_address(&i.address(), event.text("host").unwrap_or_default()));
                asked.insert(event.exchange, best_for_path(there, event.text("path").unwrap_or_default()));
            }
            let Some(Some(interface)) = asked.get(&event.exchange) else { continue };
            let mut callers = architecture.callers_of(&interface.component);
            if callers.len() > 1 {
                callers.retain(|name| !serves(name));
            }
            let client = if let [only] = callers[..] { only } else { CLIENT };
            (event.sender, event.receiver) = (client.to_owned(), interface.component.clone());
            if event.kind == Kind::Reply {
                std::mem::swap(&mut event.sender, &mut event.receiver);
            }
            event.fields.insert("interface", &*interface.name);
        }
    }
}
