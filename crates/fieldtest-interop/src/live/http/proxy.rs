//! A reverse proxy that changes only what RFC 9110, section 7.6.1, says it must.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use http_body_util::{BodyExt, Either, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::SendRequest;
use hyper::header::{CONNECTION, HOST, HeaderValue, TRANSFER_ENCODING, UPGRADE};
use hyper::server::conn::http1::Builder;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{HeaderMap, Method, Request, Response, StatusCode, Version};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::sync::Mutex;

use super::streams::Escaping;
use super::watched::Watched;
use super::{MAX_HEADERS, explain, host_of, reopen};
use crate::live::Tap;
use crate::{Error, Kind, Link};

const HOP_BY_HOP: [&str; 6] = ["connection", "keep-alive", "proxy-connection", "te", "transfer-encoding", "upgrade"];

type Reply = Response<Either<Watched, Full<Bytes>>>;

/// One caller's connection, and the one to the service that goes with it.
struct Hop {
    link: Arc<Link>,
    tap: Tap,
    upstream: Mutex<Option<SendRequest<Watched>>>,
}

pub(super) async fn serve(stream: TcpStream, link: Arc<Link>, tap: Tap) {
    let (hop, awaits_request) = (Hop { link, tap, upstream: Mutex::default() }, Arc::new(AtomicBool::new(true)));
    let (reader, writer) = stream.into_split();
    let stream = TokioIo::new(tokio::io::join(Escaping::new(reader, awaits_request.clone()), writer));
    let service = service_fn(|request| async {
        let reply = hop.forward(request).await;
        awaits_request.store(reply.status() != StatusCode::SWITCHING_PROTOCOLS, Ordering::Relaxed);
        Ok::<_, Infallible>(reply)
    });
    let mut builder = Builder::new();
    builder.preserve_header_case(true).title_case_headers(true).auto_date_header(false).half_close(true);
    let served = builder.max_headers(MAX_HEADERS).serve_connection(stream, service).with_upgrades().await;
    // A request that reached neither the service nor the model may be the very one that decides the verdict.
    if let Some(error) = served.err().filter(hyper::Error::is_parse) {
        let Link { caller, callee, .. } = &*hop.link;
        hop.tap.fail(Error::io(format_args!("read {caller}'s request to {} as HTTP/1.1", callee.component), error));
    }
}

impl Hop {
    async fn forward(&self, mut request: Request<Incoming>) -> Reply {
        let Self { link, tap, upstream } = self;
        if request.method() == Method::CONNECT {
            return own_reply(
                StatusCode::NOT_IMPLEMENTED,
                "this proxy stands in for one service; use its URL directly",
            );
        }
        let (busy, mut upstream) = (tap.busy(), upstream.lock().await);
        let mut connection = match reopen(upstream.take(), &link.callee, true).await {
            Ok((connection, _)) => connection,
            Err(error) => {
                let cause =
                    format!("{} cannot be reached at {}: {error}", link.callee.component, link.callee.address());
                let mut body = Watched::request(request, Some(cause.clone()), link, tap).0.into_body();
                while !body.is_recorded() && body.frame().await.is_some_and(|frame| frame.is_ok()) {}
                return own_reply(StatusCode::BAD_GATEWAY, &cause);
            }
        };

        // HTTP/2 could not be read, and a server that is not asked for it answers in HTTP/1.1.
        let upgrade = request.headers().get(UPGRADE).filter(|protocol| *protocol != "h2c").cloned();
        let caller_side = upgrade.is_some().then(|| hyper::upgrade::on(&mut request));
        let (mut request, recorded) = Watched::request(request, None, link, tap);
        self.readdress(&mut request, upgrade);
        let reply = connection.send_request(request).await;
        *upstream = Some(connection);

        // A reply can overtake the end of its request's body, but is recorded after it.
        let Ok(recorded) = recorded.await else { return own_reply(StatusCode::BAD_GATEWAY, "the request was lost") };
        match reply {
            Ok(mut reply) => {
                let is_switching = reply.status() == StatusCode::SWITCHING_PROTOCOLS;
                let upgrade = reply.headers().get(UPGRADE).filter(|_| is_switching).cloned();
                if let Some(caller_side) = caller_side.filter(|_| is_switching) {
                    tokio::spawn(tunnel(caller_side, hyper::upgrade::on(&mut reply)));
                }
                let mut reply = Watched::reply(reply, link, recorded, tap);
                reply.body_mut().keep(busy);
                remove_hop_by_hop(reply.headers_mut(), upgrade);
                *reply.version_mut() = Version::HTTP_11;
                reply.map(Either::Left)
            }
            Err(error) => {
                let cause = explain(&error);
                if !error.is_user() {
                    tap.record_reply(recorded, link.back(Kind::Reply).failed(&cause));
                }
                own_reply(StatusCode::BAD_GATEWAY, &cause)
            }
        }
    }

    fn readdress(&self, request: &mut Request<Watched>, upgrade: Option<HeaderValue>) {
        if let Some(path) = request.uri().path_and_query().filter(|_| request.uri().authority().is_some()) {
            *request.uri_mut() = path.clone().into();
        }
        let headers = request.headers_mut();
        let is_chunked = headers.contains_key(TRANSFER_ENCODING);
        remove_hop_by_hop(headers, upgrade);
        if is_chunked {
            // hyper would take a GET of unknown length to have no body.
            headers.entry(TRANSFER_ENCODING).or_insert(HeaderValue::from_static("chunked"));
        }
        if let Ok(host) = HeaderValue::from_str(host_of(&self.link.callee)) {
            headers.insert(HOST, host);
        }
    }
}

/// Keeps the order of the rest, and puts back an upgrade that is to be tunnelled and codings that hyper does not undo.
fn remove_hop_by_hop(headers: &mut HeaderMap, upgrade: Option<HeaderValue>) {
    if HOP_BY_HOP.iter().any(|name| headers.contains_key(*name)) {
        let all = std::mem::take(headers);
        let named =
            all.get_all(CONNECTION).iter().filter_map(|list| list.to_str().ok()).flat_map(|list| list.split(','));
        let removed: Vec<_> = named.map(str::trim).chain(HOP_BY_HOP).collect();
        let kept =
            all.iter().filter(|(name, _)| !removed.iter().any(|removed| removed.eq_ignore_ascii_case(name.as_str())));
        kept.for_each(|(name, value)| _ = headers.append(name, value.clone()));
        let codings = all.get(TRANSFER_ENCODING).filter(|list| !list.as_bytes().eq_ignore_ascii_case(b"chunked"));
        headers.extend(codings.map(|list| (TRANSFER_ENCODING, list.clone())));
    }
    if let Some(protocol) = upgrade {
        headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert(UPGRADE, protocol);
    }
}

async fn tunnel(caller: OnUpgrade, service: OnUpgrade) {
    if let Ok((caller, service)) = tokio::try_join!(caller, service) {
        let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(caller), &mut TokioIo::new(service)).await;
    }
}

/// A reply of the proxy's own, which is never recorded as the service's.
fn own_reply(status: StatusCode, cause: &str) -> Reply {
    let mut reply = Response::new(Either::Right(format!("fieldtest: {cause}\n").into()));
    *reply.status_mut() = status;
    reply
}
