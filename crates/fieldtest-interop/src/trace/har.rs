//! Imports HAR 1.2, as browsers and proxies export it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fieldtest_core::{Located, Location};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;
use url::{Position, Url, form_urlencoded};

use super::{Trace, json_problem, time_of};
use crate::model::architecture::best_for_path;
use crate::{Architecture, Event, Kind};

/// The sender of every request, since a HAR file is one client's view.
const CLIENT: &str = "client";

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
    time: Option<f64>,
    request: Request,
    response: Option<Response>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    method: String,
    url: String,
    headers: Option<Vec<Pair>>,
    post_data: Option<Content>,
}

#[derive(Default, Deserialize)]
struct Response {
    status: Option<i32>,
    headers: Option<Vec<Pair>>,
    content: Option<Content>,
    #[serde(rename = "_error")]
    error: Option<serde_json::Value>,
}

#[derive(Deserialize)]
struct Pair {
    name: String,
    value: Option<String>,
}

#[derive(Default, Deserialize)]
struct Content {
    size: Option<f64>,
    text: Option<String>,
    encoding: Option<String>,
    params: Option<Vec<Pair>>,
}

pub(super) fn import(text: &str) -> Result<Trace, Located> {
    let file: File<'_> = serde_json::from_str(text).map_err(|error| json_problem(&error, 0))?;
    let mut entries = Vec::new();
    for raw in file.log.entries {
        let line = || Location::offset(text, raw.get().as_ptr().addr() - text.as_ptr().addr()).line.unwrap_or(1);
        let refuse = |cause: String| Located::at(Location::line(line()), cause);
        let entry: Entry = serde_json::from_str(raw.get()).map_err(|error| json_problem(&error, line() - 1))?;
        let started: Timestamp =
            entry.started_date_time.parse().map_err(|e| refuse(format!("`startedDateTime`: {e}")))?;
        let url = Url::parse(&entry.request.url).map_err(|error| refuse(format!("the request's `url`: {error}")))?;
        // Browsers also list `data:` and `blob:` URLs, for which nothing was sent.
        if url.has_host() {
            entries.push((started, url, entry));
        }
    }
    entries.sort_by_key(|(started, ..)| *started);
    let origin = entries.first().map(|(started, ..)| *started).unwrap_or_default();
    let mut events = Vec::new();
    for (exchange, (started, url, entry)) in (1..).zip(entries) {
        let at = time_of(started.duration_since(origin).as_secs_f64()).unwrap_or_default();
        events.extend(
            exchange_of(entry, &url).into_iter().map(|event| Event { at: at + event.at, ..event }.exchange(exchange)),
        );
    }
    events.sort_by_key(|event| event.at);
    Ok(Trace { events, has_hosts: true, ..Trace::default() })
}

/// An entry's request and any reply, timed from its start.
fn exchange_of(Entry { time, request, response, .. }: Entry, url: &Url) -> Vec<Event> {
    let (server, response) = (url.host_str().unwrap_or_default(), response.unwrap_or_default());
    let host = format!("{server}:{}", url.port_or_known_default().unwrap_or_default());
    let asked = Event::request(CLIENT, server, &request.method, &url[Position::BeforePath..Position::AfterQuery]);
    let asked = filled(asked.with("host", &*host), request.headers, request.post_data);
    let Some(status) = response.status.and_then(|status| u16::try_from(status).ok()).filter(|&status| status > 0)
    else {
        // The file does not say whether such a request arrived, so it counts as one that was not answered.
        return vec![response.error.into_iter().fold(asked, |asked, error| asked.with("reason", error))];
    };
    let milliseconds = time.unwrap_or_default().max(0.0);
    let reply = Event::reply(server, CLIENT, status).with("host", host).with("duration", milliseconds);
    vec![asked, filled(reply.at(time_of(milliseconds / 1e3).unwrap_or_default()), response.headers, response.content)]
}

fn filled(mut event: Event, headers: Option<Vec<Pair>>, content: Option<Content>) -> Event {
    let pairs = |pairs: Option<Vec<Pair>>| pairs.into_iter().flatten().map(|p| (p.name, p.value.unwrap_or_default()));
    event.headers = pairs(headers).collect();
    let unread = |event: Event, why: &str| Event { unread: Some(why.to_owned()), ..event };
    match content.unwrap_or_default() {
        Content { text: Some(text), encoding: Some(encoding), .. } if encoding.eq_ignore_ascii_case("base64") => {
            match STANDARD.decode(text.split_whitespace().collect::<String>()) {
                // The text is normally inflated already, whatever Content-Encoding says.
                Ok(bytes) if bytes.starts_with(&[0x1f, 0x8b]) => event.wire_body(bytes),
                Ok(bytes) => event.body(bytes),
                Err(_) => unread(event, "the recording's base64 text is not valid"),
            }
        }
        Content { text: Some(text), .. } if !text.is_empty() => event.body(text),
        Content { params: params @ Some(_), .. } => {
            event.body(form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs(params)).finish())
        }
        Content { size, .. } if size > Some(0.0) => unread(event, "the recording left the body out"),
        _ => event,
    }
}

impl Trace {
    /// Gives the hosts of an imported HAR file the names of the components that serve there, and its client the name
    /// of their only caller. [`Model::replay`](crate::Model::replay) does this itself.
    pub fn name_parties(&mut self, architecture: &Architecture) {
        if !std::mem::take(&mut self.has_hosts) {
            return;
        }
        let serves = |name: &&str| architecture.interfaces().iter().any(|interface| interface.component == *name);
        let mut asked = std::collections::HashMap::new();
        for event in &mut self.events {
            if event.kind == Kind::Request {
                let there = architecture.interfaces().iter().filter(|i| Some(&*i.address()) == event.text("host"));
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
            event.fields.insert("interface".to_owned(), interface.name.clone().into());
        }
    }
}
