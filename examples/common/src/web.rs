//! Serves a program's own page on loopback, to that page alone.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::Context;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
pub use hyper::{Method, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::net::TcpListener;

const MAX_BODY_BYTES: usize = 32 << 20;
const MAX_CONNECTIONS: usize = 128;
/// How long a client may take over a request's head, and over its body.
const PATIENCE: Duration = Duration::from_secs(30);
/// Inline style is allowed because a figure's SVG carries its own.
const POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; \
                      form-action 'none'; frame-ancestors 'none'";

/// A request that has passed the guard.
#[derive(Debug)]
pub struct Request {
    /// Its method.
    pub method: Method,
    /// Its path, not decoded.
    pub path: String,
    /// Its body.
    pub body: Bytes,
}

impl Request {
    /// The method and the path, to match on.
    pub fn route(&self) -> (&str, &str) {
        (self.method.as_str(), &self.path)
    }

    /// The body, read as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        serde_json::from_slice(&self.body).context("the request is not what this page sends")
    }
}

/// An answer.
#[derive(Debug)]
pub struct Response {
    status: StatusCode,
    media_type: &'static str,
    body: Bytes,
}

impl Response {
    /// A file of the page. Its name's ending gives its type.
    pub fn file(name: &str, contents: impl Into<Bytes>) -> Self {
        let media_type = match name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("js") => "text/javascript; charset=utf-8",
            Some("json") => "application/json",
            Some("svg") => "image/svg+xml",
            _ => "text/plain; charset=utf-8",
        };
        Self { status: StatusCode::OK, media_type, body: contents.into() }
    }

    /// A JSON value.
    pub fn json(value: &Value) -> Self {
        Self::file(".json", value.to_string())
    }

    /// `{"error": message}`.
    pub fn error(status: StatusCode, message: &str) -> Self {
        Self { status, ..Self::json(&json!({ "error": message })) }
    }

    /// The answer to a route that the page does not have.
    pub fn not_found() -> Self {
        Self::error(StatusCode::NOT_FOUND, "there is nothing at this address")
    }

    fn into_http(self) -> hyper::Response<Full<Bytes>> {
        let mut response = hyper::Response::new(Full::new(self.body));
        *response.status_mut() = self.status;
        let headers = [
            (header::CONTENT_TYPE, self.media_type),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::CACHE_CONTROL, "no-store"),
        ];
        response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

/// A listener on 127.0.0.1.
#[derive(Debug)]
pub struct Server {
    listener: TcpListener,
    port: u16,
}

impl Server {
    /// Listens on a port, or on a free one if it is 0.
    pub async fn bind(port: u16) -> anyhow::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.with_context(|| format!("cannot listen on 127.0.0.1:{port}"))?;
        Ok(Self { port: listener.local_addr()?.port(), listener })
    }

    /// The page's address.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }

    /// Answers requests until Ctrl-C. A handler's error becomes a 400 with its message.
    ///
    /// Handlers run on the calling task, so they may borrow and need not be `Send`; several may be under way at once.
    pub async fn serve(&self, handler: impl AsyncFn(Request) -> anyhow::Result<Response>) -> anyhow::Result<()> {
        let handler = &handler;
        let service =
            service_fn(|request| async move { Ok::<_, Infallible>(answer(request, handler).await.into_http()) });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
        let mut connections = FuturesUnordered::new();
        let mut interrupted = std::pin::pin!(tokio::signal::ctrl_c());
        loop {
            tokio::select! {
                accepted = self.listener.accept(), if connections.len() < MAX_CONNECTIONS => {
                    let (stream, _) = accepted.context("cannot accept a connection")?;
                    connections.push(http.serve_connection(TokioIo::new(stream), service));
                }
                // A connection that ends badly is the business of its client alone.
                Some(_) = connections.next() => {}
                outcome = &mut interrupted => return Ok(outcome?),
            }
        }
    }
}

async fn answer(
    request: hyper::Request<Incoming>,
    handler: &impl AsyncFn(Request) -> anyhow::Result<Response>,
) -> Response {
    let (head, body) = request.into_parts();
    if !is_own(&head.headers) {
        return Response::error(
            StatusCode::FORBIDDEN,
            "only this program's own page, opened at its own address, is served",
        );
    }
    let body = match tokio::time::timeout(PATIENCE, Limited::new(body, MAX_BODY_BYTES).collect()).await {
        Ok(Ok(body)) => body.to_bytes(),
        Ok(Err(_)) => {
            return Response::error(StatusCode::PAYLOAD_TOO_LARGE, "the request is cut short, or over 32 MiB");
        }
        Err(_) => return Response::error(StatusCode::REQUEST_TIMEOUT, "the request did not arrive in time"),
    };
    let outcome = handler(Request { method: head.method, path: head.uri.path().to_owned(), body }).await;
    outcome.unwrap_or_else(|error| Response::error(StatusCode::BAD_REQUEST, &format!("{error:#}")))
}

/// Whether a request is not another site's. Such a site can point a name of its own at loopback, which shows in `Host`,
/// or have the browser send here, which shows in `Origin` or `Sec-Fetch-Site`. Any port is ours: it may be forwarded.
fn is_own(headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or(""));
    let host = text("host").unwrap_or("");
    matches!(host.rsplit_once(':').map_or(host, |(name, _)| name), "127.0.0.1" | "localhost")
        && text("origin").is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
        && text("sec-fetch-site").is_none_or(|site| matches!(site, "same-origin" | "none"))
}
