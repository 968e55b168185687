//! HTTP for the services.

use std::error::Error;
use std::net::SocketAddr;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::header::{HeaderMap, HeaderValue};
use hyper::service::service_fn;
use hyper::{Request, Response, client, server};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::{TcpListener, TcpStream};

const MAX_BODY: usize = 1 << 20;

type Failure = Box<dyn Error + Send + Sync>;

/// A request or a reply.
#[derive(Default)]
pub(super) struct Message {
    /// `METHOD /path`, or the status.
    pub(super) line: String,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
}

impl Message {
    pub(super) fn request(line: impl Into<String>) -> Self {
        Self { line: line.into(), ..Self::default() }
    }

    pub(super) fn reply(status: u16) -> Self {
        Self::request(status.to_string())
    }

    pub(super) fn header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.insert(name, HeaderValue::from_static(value));
        self
    }

    pub(super) fn content(self, media_type: &'static str, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..self.header("content-type", media_type) }
    }

    pub(super) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

pub(super) async fn serve<F>(listener: TcpListener, answer: impl Fn(Message) -> F + Clone + Send + Sync + 'static)
where
    F: Future<Output = Message> + Send + 'static,
{
    while let Ok((stream, _)) = listener.accept().await {
        let (answer, _) = (answer.clone(), stream.set_nodelay(true));
        let service = service_fn(move |request| respond(request, answer.clone()));
        tokio::spawn(server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn respond<F: Future<Output = Message>>(
    request: Request<Incoming>,
    answer: impl Fn(Message) -> F,
) -> Result<Response<Full<Bytes>>, Failure> {
    let (head, body) = request.into_parts();
    let body = Limited::new(body, MAX_BODY).collect().await?.to_bytes();
    let reply =
        answer(Message { line: format!("{} {}", head.method, head.uri.path()), headers: head.headers, body }).await;
    let mut response = Response::builder().status(reply.line.as_str()).body(reply.body.into())?;
    *response.headers_mut() = reply.headers;
    Ok(response)
}

pub(super) async fn call(address: SocketAddr, message: Message) -> Result<(), Failure> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    let (mut sender, connection) = client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let (method, path) = message.line.split_once(' ').ok_or("a request needs a path")?;
    let request = Request::builder().method(method).uri(path).header("host", address.to_string());
    let mut request = request.body(Full::new(message.body))?;
    request.headers_mut().extend(message.headers);
    sender.send_request(request).await?.into_body().collect().await?;
    Ok(())
}
