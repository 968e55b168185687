//! A body that streams through unchanged while a copy is kept for the rules.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::{HeaderMap, Request, Response};
use tokio::sync::oneshot;

use crate::live::{Busy, Recorded, Tap};
use crate::{Event, Kind, Link, MAX_BODY, Unread};

pub(super) struct Watched {
    body: Incoming,
    /// The message, until it is recorded.
    event: Option<Event>,
    copy: Vec<u8>,
    tap: Tap,
    answers: Option<Recorded>,
    tell: Option<oneshot::Sender<Recorded>>,
    is_complete: bool,
    busy: Option<Busy>,
}

fn with_headers(mut event: Event, headers: &HeaderMap) -> Event {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    event.headers = headers.iter().map(|(name, value)| (name.as_str().to_owned(), text(value.as_bytes()))).collect();
    event
}

impl Watched {
    /// `failure` says why the request will not reach its receiver. The channel tells when it has been recorded.
    pub(super) fn request(
        request: Request<Incoming>,
        failure: Option<String>,
        link: &Link,
        tap: &Tap,
    ) -> (Request<Self>, oneshot::Receiver<Recorded>) {
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        let event = link.onward(Kind::Request).field("method", request.method().as_str()).field("path", path);
        let mut event = with_headers(event, request.headers());
        event.error = failure;
        let (tell, told) = oneshot::channel();
        (request.map(|body| Self::new(body, event, None, Some(tell), tap)), told)
    }

    pub(super) fn reply(reply: Response<Incoming>, link: &Link, request: Recorded, tap: &Tap) -> Response<Self> {
        let event = with_headers(link.back(Kind::Reply).field("status", reply.status().as_u16()), reply.headers());
        let is_endless =
            event.headers_named("content-type").any(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream"));
        let mut reply = reply.map(|body| Self::new(body, event, Some(request), None, tap));
        if is_endless {
            reply.body_mut().record(Some(Unread::Unseen("the body is an event stream, which has no end".into())));
        }
        reply
    }

    fn new(
        body: Incoming,
        event: Event,
        answers: Option<Recorded>,
        tell: Option<oneshot::Sender<Recorded>>,
        tap: &Tap,
    ) -> Self {
        let (event, tap) = (Some(event), tap.clone());
        let mut this = Self { body, event, copy: Vec::new(), tap, answers, tell, is_complete: false, busy: None };
        if this.body.is_end_stream() {
            this.complete();
        }
        this
    }

    /// Keeps the proxies open until the body has been passed on.
    pub(super) fn keep(&mut self, busy: Busy) {
        self.busy = (!self.is_recorded()).then_some(busy);
    }

    pub(super) fn is_recorded(&self) -> bool {
        self.event.is_none()
    }

    pub(super) fn is_complete(&self) -> bool {
        self.is_complete
    }

    fn complete(&mut self) {
        self.is_complete = true;
        self.record(None);
    }

    fn record(&mut self, unread: Option<Unread>) {
        let Some(mut event) = self.event.take() else { return };
        match unread {
            Some(_) => event.unread = unread,
            None => event = event.wire_body(std::mem::take(&mut self.copy)),
        }
        let recorded = match self.answers {
            Some(request) => self.tap.record_reply(request, event),
            None => self.tap.record(event),
        };
        let _ = self.tell.take().map(|tell| tell.send(recorded));
    }
}

impl Body for Watched {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        match frame.as_ref().map(|frame| frame.as_ref().map(Frame::data_ref)) {
            Some(Ok(Some(data))) => {
                if !self.is_recorded() {
                    self.copy.extend_from_slice(data);
                }
                if self.body.is_end_stream() {
                    self.complete();
                } else if self.copy.len() > MAX_BODY {
                    self.record(None);
                }
            }
            Some(Err(_)) => self.record(Some(Unread::cut_short())),
            // Trailers come last, and hyper does not ask again after them.
            Some(Ok(None)) | None => self.complete(),
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        if !self.is_recorded() {
            self.record(Some(Unread::Unseen("its receiver did not wait for the whole body".into())));
        }
    }
}
