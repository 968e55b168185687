//! The tester's end of the line protocol.

use std::net::{TcpStream, ToSocketAddrs};
use std::pin::pin;
use std::process::Command;
use std::time::{Duration, Instant};

use async_io::{Async, Timer};
use fieldtest_core::duration::{LONGEST, format};
use futures_util::future::{Either, poll_immediate, select};
use futures_util::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

use super::process::Process;
use super::{MAX_LINE, is_skipped, one_line, split};
use crate::{Action, Error, Result, Sut, SutError, SutResult};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(5);

/// A child process or a TCP peer that speaks the [line protocol](crate::line). It works under any runtime, or none.
pub struct LineSut {
    // The pipes come before the process, so that it sees them close before it is ended.
    writer: Box<dyn AsyncWrite + Unpin + Send>,
    reader: BufReader<Box<dyn AsyncRead + Unpin + Send>>,
    process: Option<Process>,
    /// The part of a line that has arrived so far.
    partial: Vec<u8>,
    clock: Option<Duration>,
    patience: Duration,
}

impl LineSut {
    /// Starts a process that speaks on its standard input and output. It is ended when this is dropped.
    pub fn spawn(command: Command) -> Result<Self> {
        let during = format!("on starting `{}`", command.get_program().display());
        let (process, output, input) = Process::spawn(command).map_err(|cause| Error::sut(during, cause.into()))?;
        Ok(Self { process: Some(process), ..Self::over(output, input) })
    }

    /// Starts a command line, as the system's shell reads it.
    pub fn shell(line: &str) -> Result<Self> {
        let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
        let mut command = Command::new(shell);
        command.args([flag, line]);
        Self::spawn(command)
    }

    /// Connects to a system that listens, at an address such as `localhost:7000`.
    pub fn connect(address: impl ToSocketAddrs + std::fmt::Display) -> Result<Self> {
        let connect = || {
            let mut connected = Err(std::io::Error::other("the name has no address"));
            for candidate in address.to_socket_addrs()? {
                connected = connected.or_else(|_| TcpStream::connect_timeout(&candidate, DEFAULT_PATIENCE));
            }
            connected
        };
        Self::from_stream(connect().map_err(|cause| Error::sut(format!("on connecting to {address}"), cause.into()))?)
    }

    /// Uses a connection that is already open, such as one that the system made to the tester.
    pub fn from_stream(stream: TcpStream) -> Result<Self> {
        let stream = stream.set_nodelay(true).and_then(|()| Async::new(stream));
        let (reader, writer) = stream.map_err(|cause| Error::sut("on connecting", cause.into()))?.split();
        Ok(Self::over(reader, writer))
    }

    /// Speaks over any pair of streams, such as a serial port's.
    pub fn over(
        reader: impl AsyncRead + Unpin + Send + 'static,
        writer: impl AsyncWrite + Unpin + Send + 'static,
    ) -> Self {
        let reader = BufReader::new(Box::new(reader) as Box<_>);
        Self {
            writer: Box::new(writer),
            reader,
            process: None,
            partial: Vec::new(),
            clock: None,
            patience: DEFAULT_PATIENCE,
        }
    }

    /// Sets how long the system may take to answer `reset` or `wait`, or to take a line. The default is 5 s.
    pub fn patience(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    async fn write(&mut self, line: String) -> SutResult {
        let written = within(self.patience, async {
            self.writer.write_all(line.as_bytes()).await?;
            self.writer.flush().await
        });
        match written.await {
            Some(Ok(())) => Ok(()),
            Some(Err(error)) => Err(self.closed(error)),
            None => Err(format!("it has not read its input for {}", format(self.patience)).into()),
        }
    }

    /// The next line that says something, unless none is complete by the deadline.
    async fn read(&mut self, deadline: Instant) -> SutResult<Option<String>> {
        // Lines that arrived in time are still read after the deadline, but not without end.
        let mut late_lines = 0;
        while late_lines < 10_000 {
            let left = deadline.saturating_duration_since(Instant::now());
            late_lines += usize::from(left.is_zero());
            let mut bounded = (&mut self.reader).take((MAX_LINE - self.partial.len()) as u64);
            match within(left, bounded.read_until(b'\n', &mut self.partial)).await {
                None => break,
                Some(Err(error)) => return Err(self.closed(error)),
                Some(Ok(_)) if self.partial.ends_with(b"\n") => {}
                Some(Ok(_)) if self.partial.len() < MAX_LINE => return Err(self.closed("it closed the connection")),
                Some(Ok(_)) => return Err(format!("it sent a line of more than {MAX_LINE} bytes").into()),
            }
            let line =
                String::from_utf8(std::mem::take(&mut self.partial)).map_err(|_| "it sent a line that is not UTF-8")?;
            match split(&line) {
                ("error", text) => return Err(format!("it reports: {text}").into()),
                _ if is_skipped(&line) => {}
                _ => return Ok(Some(line)),
            }
        }
        Ok(None)
    }

    fn closed(&mut self, cause: impl std::fmt::Display) -> SutError {
        self.process
            .as_mut()
            .and_then(Process::ending)
            .map_or_else(|| cause.to_string(), |status| format!("its process ended ({status})"))
            .into()
    }

    fn unanswered(&self, request: &str) -> SutError {
        format!("it did not answer `{request}` within {} (does it flush each line?)", format(self.patience)).into()
    }

    async fn simulate(&mut self, now: Duration, timeout: Duration) -> SutResult<Option<Action>> {
        self.write(format!("wait {}\n", timeout.as_nanos())).await?;
        let line = self.read(after(self.patience)).await?.ok_or_else(|| self.unanswered("wait"))?;
        let expected = || unexpected(&line, "`output ACTION`, `after NANOSECONDS output ACTION` or `quiet`");
        let (passed, output) = match split(&line) {
            ("quiet", "") => (timeout, None),
            ("after", rest) => {
                let (nanoseconds, rest) = split(rest);
                (
                    Duration::from_nanos(nanoseconds.parse().map_err(|_| expected())?),
                    Some(output_in(rest).ok_or_else(expected)?),
                )
            }
            _ => (Duration::ZERO, Some(output_in(&line).ok_or_else(expected)?)),
        };
        if passed > timeout {
            return Err(format!("it let {} pass when told to wait {} at most", format(passed), format(timeout)).into());
        }
        self.clock = Some(now.saturating_add(passed));
        Ok(output)
    }
}

impl Sut for LineSut {
    async fn reset(&mut self) -> SutResult {
        self.write("reset\n".into()).await?;
        let (deadline, mut last) = (after(self.patience), None);
        // What comes before `ready` belongs to the previous run, or is a banner.
        while let Some(line) = self.read(deadline).await? {
            self.clock = match split(&line) {
                ("ready", "") => None,
                ("ready", "simulated") => Some(Duration::ZERO),
                _ if Instant::now() >= deadline => break,
                _ => {
                    last = Some(line);
                    continue;
                }
            };
            return Ok(());
        }
        Err(last.map_or_else(
            || self.unanswered("reset"),
            |line| unexpected(&line, &format!("`ready` within {}", format(self.patience))),
        ))
    }

    async fn send(&mut self, input: &Action) -> SutResult {
        self.write(format!("input {}\n", one_line(input)?)).await
    }

    async fn observe(&mut self, timeout: Duration) -> SutResult<Option<Action>> {
        if let Some(now) = self.clock {
            return self.simulate(now, timeout.min(LONGEST)).await;
        }
        let line = self.read(after(timeout)).await?;
        line.map(|line| output_in(&line).ok_or_else(|| unexpected(&line, "`output ACTION`"))).transpose()
    }

    fn clock(&self) -> Option<Duration> {
        self.clock
    }
}

fn output_in(line: &str) -> Option<Action> {
    match split(line) {
        ("output", action) if !action.is_empty() => Some(action.into()),
        _ => None,
    }
}

fn unexpected(line: &str, expected: &str) -> SutError {
    let line = line.trim();
    format!("it sent `{}` where {expected} was expected", &line[..line.floor_char_boundary(200)]).into()
}

fn after(time: Duration) -> Instant {
    Instant::now() + time.min(LONGEST)
}

/// The work's result, unless it is still waiting when the time is up.
async fn within<T>(time: Duration, work: impl Future<Output = T>) -> Option<T> {
    if time.is_zero() {
        return poll_immediate(work).await;
    }
    match select(pin!(work), Timer::after(time)).await {
        Either::Left((result, _)) => Some(result),
        Either::Right(_) => None,
    }
}
