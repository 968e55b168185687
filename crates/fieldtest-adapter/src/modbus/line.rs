//! The bytes under tokio-modbus: opening a socket or port, emptying it, and hiding an adapter's echo.

use std::fmt::{self, Debug};
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_serial::{ClearBuffer, SerialPort, SerialStream, StopBits};

use crate::map::catalog::refuse_keys;

/// Several times a frame and its echo. More than this in one exchange is not Modbus.
const MAX_EXCHANGE_BYTES: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Parity {
    #[serde(alias = "None", alias = "N")]
    None,
    #[serde(alias = "Even", alias = "E")]
    Even,
    #[serde(alias = "Odd", alias = "O")]
    Odd,
}

/// How a device is reached.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Route {
    Tcp(String),
    RtuOverTcp(String),
    Serial { path: String, baud: u32, parity: Parity, stop_bits: StopBits },
}

impl Route {
    pub(super) fn parse(
        url: &str,
        baud: Option<u32>,
        parity: Option<Parity>,
        stop_bits: Option<u8>,
    ) -> Result<Self, String> {
        let (scheme, rest) = url.split_once("://").unwrap_or((url, ""));
        if scheme.eq_ignore_ascii_case("modbus-rtu") {
            let stop_bits = StopBits::try_from(stop_bits.unwrap_or(1)).map_err(|()| "`stop_bits` must be 1 or 2")?;
            let (baud, parity) = (baud.unwrap_or(19200), parity.unwrap_or(Parity::Even));
            return match rest {
                _ if baud == 0 => Err("`baud` cannot be 0".to_owned()),
                _ if rest.is_empty() || rest.contains('?') => Err(
                    "write a serial port as modbus-rtu:///dev/ttyUSB0 or modbus-rtu://COM3, with `baud` and `parity` as keys"
                        .to_owned(),
                ),
                path => Ok(Self::Serial { path: path.to_owned(), baud, parity, stop_bits }),
            };
        }
        let serial_keys = [("baud", baud.is_some()), ("parity", parity.is_some()), ("stop_bits", stop_bits.is_some())];
        refuse_keys(&serial_keys, "a TCP connection")?;
        let url = url::Url::parse(url).map_err(|error| format!("the `url` is not valid: {error}"))?;
        let is_bare = matches!(url.path(), "" | "/") && url.query().is_none() && !url.authority().contains('@');
        let host = url.host_str().filter(|_| is_bare).ok_or(format!("write the `url` as {scheme}://HOST:PORT"))?;
        let address = format!("{}:{}", host.to_lowercase(), url.port().unwrap_or(502));
        Ok(if url.scheme() == "modbus-tcp" { Self::Tcp(address) } else { Self::RtuOverTcp(address) })
    }

    pub(super) fn is_rtu(&self) -> bool {
        !matches!(self, Self::Tcp(_))
    }

    /// The silence between frames: 3.5 characters of 11 bits, and 1.75 ms at least (Modbus over Serial Line, 2.5.1.1).
    pub(super) fn frame_gap(&self) -> Duration {
        match self {
            Self::Serial { baud, .. } => Duration::from_micros((38_500_000 / u64::from(*baud)).max(1750)),
            _ => Duration::ZERO,
        }
    }

    async fn open(&self) -> io::Result<Box<dyn Stream>> {
        match self {
            Self::Tcp(address) | Self::RtuOverTcp(address) => {
                let socket = TcpStream::connect(address).await?;
                socket.set_nodelay(true)?;
                Ok(Box::new(socket))
            }
            Self::Serial { path, baud, parity, stop_bits } => {
                let parity = match parity {
                    Parity::None => tokio_serial::Parity::None,
                    Parity::Even => tokio_serial::Parity::Even,
                    Parity::Odd => tokio_serial::Parity::Odd,
                };
                let port = SerialStream::open(&tokio_serial::new(path, *baud).parity(parity).stop_bits(*stop_bits))?;
                port.clear(ClearBuffer::Input)?;
                Ok(Box::new(port))
            }
        }
    }
}

/// One URL for each line, however the map spelt it.
impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => write!(f, "modbus-tcp://{address}"),
            Self::RtuOverTcp(address) => write!(f, "modbus-rtu-tcp://{address}"),
            Self::Serial { path, .. } => write!(f, "modbus-rtu://{path}"),
        }
    }
}

trait Stream: AsyncRead + AsyncWrite + Debug + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Debug + Send + Unpin> Stream for T {}

/// An open stream, shared by the link's task and the tokio-modbus context inside it.
#[derive(Debug, Clone)]
pub(super) struct Line(Arc<Mutex<State>>);

#[derive(Debug)]
struct State {
    stream: Box<dyn Stream>,
    is_closed: bool,
    echo: Echo,
    sent: Vec<u8>,
    received: Vec<u8>,
    /// How much of `received` has been passed on or skipped.
    consumed: usize,
}

/// What to make of a copy of the request among the bytes that come back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Echo {
    /// It is the reply: functions 5, 6 and 22 confirm by repeating the request.
    Never,
    /// It is an echo, if it comes. This is sound for reads only.
    Maybe,
    /// It is an echo, and nothing before it is a reply.
    Always,
}

/// What came back during one exchange.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Heard {
    pub(super) echo: bool,
    /// The bytes that came after the echo, or all of them if there was none.
    pub(super) bytes: usize,
    pub(super) is_closed: bool,
}

impl Line {
    pub(super) async fn open(route: &Route) -> io::Result<Self> {
        let (stream, sent, received) = (route.open().await?, Vec::new(), Vec::new());
        Ok(Self(Arc::new(Mutex::new(State {
            stream,
            is_closed: false,
            echo: Echo::Never,
            sent,
            received,
            consumed: 0,
        }))))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Forgets the last exchange and begins another.
    pub(super) fn begin(&self, echo: Echo) {
        let mut state = self.state();
        state.sent.clear();
        state.received.clear();
        (state.echo, state.consumed) = (echo, 0);
    }

    pub(super) fn heard(&self) -> Heard {
        let state = self.state();
        let echo_end = state.echo_end();
        Heard {
            echo: echo_end.is_some(),
            bytes: state.received.len() - echo_end.unwrap_or(0),
            is_closed: state.is_closed,
        }
    }

    /// Discards what is waiting, and says whether the line is still open.
    pub(super) fn empty(&self) -> bool {
        self.begin(Echo::Never);
        let mut state = self.state();
        while let Poll::Ready(Ok(())) = state.poll_receive(&mut Context::from_waker(Waker::noop())) {}
        !state.is_closed
    }

    /// Discards input until none has come for `quiet`, the line closes, or it has sent more than any frames would be.
    pub(super) async fn settle(&self, quiet: Duration) {
        self.begin(Echo::Never);
        let receive = || std::future::poll_fn(|context| self.state().poll_receive(context));
        while let Ok(Ok(())) = tokio::time::timeout(quiet, receive()).await {}
    }
}

impl State {
    fn poll_receive(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.received.len() > MAX_EXCHANGE_BYTES {
            return Poll::Ready(Err(io::Error::other("more bytes came than a Modbus frame has")));
        }
        let mut bytes = [0; 512];
        let mut buffer = ReadBuf::new(&mut bytes);
        let result = ready!(Pin::new(&mut self.stream).poll_read(context, &mut buffer));
        self.is_closed |= result.is_err() || buffer.filled().is_empty();
        self.received.extend_from_slice(buffer.filled());
        Poll::Ready(if self.is_closed { Err(io::ErrorKind::ConnectionAborted.into()) } else { Ok(()) })
    }

    /// A line may glitch as its driver turns round, so the echo need not be first.
    fn echo_end(&self) -> Option<usize> {
        if self.echo == Echo::Never || self.sent.is_empty() {
            return None;
        }
        self.received.windows(self.sent.len()).position(|window| window == self.sent).map(|at| at + self.sent.len())
    }

    /// Where the reply begins, if that is known yet.
    fn reply_start(&self) -> Option<usize> {
        match self.echo {
            Echo::Never => Some(0),
            Echo::Maybe => self.echo_end().or((!self.sent.starts_with(&self.received)).then_some(0)),
            Echo::Always => self.echo_end(),
        }
    }
}

impl AsyncRead for Line {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let mut state = self.state();
        loop {
            let from = state.reply_start().map_or(usize::MAX, |start| start.max(state.consumed));
            if from < state.received.len() {
                state.consumed = state.received.len().min(from + buffer.remaining());
                buffer.put_slice(&state.received[from..state.consumed]);
                return Poll::Ready(Ok(()));
            }
            ready!(state.poll_receive(context))?;
        }
    }
}

impl AsyncWrite for Line {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let mut state = self.state();
        let written = ready!(Pin::new(&mut state.stream).poll_write(context, bytes));
        state.is_closed |= written.is_err();
        state.sent.extend_from_slice(&bytes[..*written.as_ref().unwrap_or(&0)]);
        Poll::Ready(written)
    }

    /// A serial port's own flush blocks the thread until the last bit is out, and nothing needs to wait for that.
    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.state().stream).poll_shutdown(context)
    }
}
