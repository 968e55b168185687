//! HTTP/1.1, through hyper's bare connections, which follow no redirect and add no header.

mod proxy;
mod streams;
mod watched;

use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};

use base64::Engine;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::Request;
use hyper::body::Body;
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper::header::{AUTHORIZATION, HOST};
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use url::Position;

use self::streams::Persevering;
use self::watched::Watched;
use super::{Protocol, Recorded, Tap, Task, accept, connect};
use crate::{Event, Interface, Kind, Link};

const MAX_HEADERS: usize = 256;

type Connection = SendRequest<Full<Bytes>>;

#[derive(Default)]
pub(super) struct Http {
    /// Connections that triggers have finished with.
    idle: Mutex<Vec<(Interface, Vec<Connection>)>>,
}

impl Protocol for Http {
    fn name(&self) -> &str {
        "http"
    }

    fn proxy(&self, link: Arc<Link>, tap: Tap) -> Task<'_, io::Result<SocketAddr>> {
        Box::pin(accept(link, tap, proxy::serve))
    }

    fn send(&self, link: Arc<Link>, mut event: Event, sent: Recorded, tap: Tap) -> Task<'_, io::Result<()>> {
        Box::pin(async move {
            let body = Bytes::from(std::mem::take(&mut event.body));
            let mut idle = self.with_idle(&link.callee, Vec::pop);
            let (connection, reply) = loop {
                let request = request_of(&event, body.clone(), &link.callee).map_err(io::Error::other)?;
                let is_idempotent = request.method().is_idempotent();
                let (mut connection, is_reused) = reopen(idle.take(), &link.callee, false).await?;
                match connection.try_send_request(request).await {
                    // A server may close a kept connection at any moment, and is not at fault for it.
                    Err(error) if is_reused && (error.message().is_some() || is_idempotent) => {}
                    reply => break (connection, reply),
                }
            };
            match reply {
                Ok(reply) => {
                    let mut body = Watched::reply(reply, &link, sent, &tap).into_body();
                    while !body.is_recorded() && body.frame().await.is_some_and(|frame| frame.is_ok()) {}
                    self.with_idle(&link.callee, |idle| idle.extend(body.is_complete().then_some(connection)));
                }
                Err(error) => _ = tap.record_reply(sent, link.back(Kind::Reply).failed(explain(error.error()))),
            }
            Ok(())
        })
    }
}

impl Http {
    fn with_idle<T>(&self, interface: &Interface, change: impl FnOnce(&mut Vec<Connection>) -> T) -> T {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        match idle.iter_mut().find(|(own, _)| own == interface) {
            Some((_, connections)) => change(connections),
            None => change(&mut idle.push_mut((interface.clone(), Vec::new())).1),
        }
    }
}

/// The connection if it can take another request, and else a new one; and whether it is the old one.
/// One that `relays` its replies has to keep the case of their header names.
async fn reopen<B>(
    old: Option<SendRequest<B>>,
    interface: &Interface,
    relays: bool,
) -> io::Result<(SendRequest<B>, bool)>
where
    B: Body<Data = Bytes, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    if let Some(mut old) = old
        && old.ready().await.is_ok()
    {
        return Ok((old, true));
    }
    let stream = TokioIo::new(Persevering(connect(interface).await?));
    let mut builder = Builder::new();
    builder.preserve_header_case(relays).title_case_headers(true).max_headers(MAX_HEADERS);
    builder.allow_spaces_after_header_name_in_responses(true).allow_obsolete_multiline_headers_in_responses(true);
    let (sender, driver) = builder.handshake(stream).await.map_err(io::Error::other)?;
    tokio::spawn(driver.with_upgrades());
    Ok((sender, false))
}

fn host_of(interface: &Interface) -> &str {
    &interface.url[Position::BeforeHost..Position::AfterPort]
}

fn request_of(event: &Event, body: Bytes, to: &Interface) -> hyper::http::Result<Request<Full<Bytes>>> {
    let (method, path) = (event.text("method").unwrap_or("GET"), event.text("path").unwrap_or("/"));
    let mut request = Request::builder().method(method).uri(path);
    let lacks = |name| event.headers_named(name).next().is_none();
    if lacks("host") {
        request = request.header(HOST, host_of(to));
    }
    if lacks("authorization") && !to.url.username().is_empty() {
        let login = format!("{}:{}", to.url.username(), to.url.password().unwrap_or_default());
        let encoded = base64::engine::general_purpose::STANDARD.encode(Vec::from_iter(percent_decode_str(&login)));
        request = request.header(AUTHORIZATION, format!("Basic {encoded}"));
    }
    // hyper states no length for an empty body, and some servers then refuse the request.
    if body.is_empty() && ["POST", "PUT", "PATCH"].contains(&method) && lacks("content-length") {
        request = request.header("content-length", 0);
    }
    event.headers.iter().fold(request, |request, (name, value)| request.header(name, value)).body(body.into())
}

fn explain(error: &hyper::Error) -> String {
    error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}

/// Escapes a request's first line as the proxy does, for a fuzzer.
#[cfg(fuzzing)]
pub fn read_http(request: &[u8]) {
    streams::with_target_escaped(request);
}
