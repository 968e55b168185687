//! Adapts sockets to what real callers and servers do, and hyper does not allow for.

use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use percent_encoding::percent_encode_byte;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::live::Stream;

/// No URL may have these as they are, but curl sends them so, as in NGSI's `?q=temperature>40`.
const UNESCAPED: &[u8] = b"\"<>`";

/// What a caller sends, with [`UNESCAPED`] bytes of a request's target escaped.
pub(super) struct Escaping<R> {
    reader: R,
    /// Set while the next byte is the start of a request.
    awaits_request: Arc<AtomicBool>,
    unread: Bytes,
}

impl<R> Escaping<R> {
    pub(super) fn new(reader: R, awaits_request: Arc<AtomicBool>) -> Self {
        Self { reader, awaits_request, unread: Bytes::new() }
    }
}

/// `bytes` with the target escaped, if they start with a request line that needs it.
pub(super) fn with_target_escaped(bytes: &[u8]) -> Option<Vec<u8>> {
    let (line, rest) = bytes.split_at(bytes.iter().position(|byte| b"\r\n".contains(byte))?);
    let is_request = line.ends_with(b" HTTP/1.1") || line.ends_with(b" HTTP/1.0");
    (is_request && line.iter().any(|byte| UNESCAPED.contains(byte))).then(|| {
        let escaped = line.chunks(1).flat_map(|byte| match byte {
            [byte] if UNESCAPED.contains(byte) => percent_encode_byte(*byte).as_bytes(),
            other => other,
        });
        escaped.chain(rest).copied().collect()
    })
}

impl<R: AsyncRead + Unpin> AsyncRead for Escaping<R> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        if self.unread.is_empty() {
            let start = buffer.filled().len();
            ready!(Pin::new(&mut self.reader).poll_read(cx, buffer))?;
            let head = self.awaits_request.swap(false, Ordering::Relaxed).then(|| &buffer.filled()[start..]);
            if let Some(escaped) = head.and_then(with_target_escaped) {
                buffer.set_filled(start);
                self.unread = escaped.into();
            }
        }
        let length = self.unread.len().min(buffer.remaining());
        buffer.put_slice(&self.unread.split_to(length));
        Poll::Ready(Ok(()))
    }
}

/// A connection that drops what its server has hung up on, so that a reply sent before that, such as a 413, is read.
pub(super) struct Persevering(pub(super) Box<dyn Stream>);

fn unless_hung_up<T>(written: Poll<io::Result<T>>, dropped: T) -> Poll<io::Result<T>> {
    Poll::Ready(match ready!(written) {
        Err(error) if matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset) => Ok(dropped),
        other => other,
    })
}

impl AsyncRead for Persevering {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Persevering {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        unless_hung_up(Pin::new(&mut self.0).poll_write_vectored(cx, parts), parts.iter().map(|part| part.len()).sum())
    }

    fn is_write_vectored(&self) -> bool {
        self.0.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        unless_hung_up(Pin::new(&mut self.0).poll_flush(cx), ())
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
