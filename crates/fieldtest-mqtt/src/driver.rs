//! The task that owns the socket. It never waits for the user, so a slow reader cannot stop its pings.

use crate::handle::{Command, Handle, Reply};
use crate::link::{Link, Stream};
use crate::session::{End, Session};
use crate::wire::Outgoing;
use crate::{Error, Event, Options, Receipt, Version, inbox};
use bytes::BytesMut;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt, WriteHalf};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const READ_SIZE: usize = 64 << 10;

/// The user's end of a running driver. Dropping it cuts the connection.
pub(crate) struct Running {
    pub(crate) handle: Handle,
    pub(crate) inbox: inbox::Receiver,
    pub(crate) session_present: bool,
    pub(crate) version: Version,
    task: JoinHandle<()>,
}

impl Running {
    pub(crate) async fn start(options: &Options, reconnect: bool) -> Result<Self, Error> {
        let options = options.resolved()?;
        let link = Link::open(&options).await?;
        let (session_present, version) = (link.accepted.session_present, link.codec.version);
        let (handle, commands, receipts) = Handle::new(&options, link.accepted);
        let (sender, inbox) = inbox::channel();
        let session = Session::new(options, sender);
        let driver = Driver { session, commands, receipts, waiting: None };
        let task = tokio::spawn(driver.run(link, reconnect, Arc::clone(&handle.ended)));
        Ok(Self { handle, inbox, session_present, version, task })
    }

    pub(crate) async fn next(&mut self) -> Result<Event, Error> {
        self.inbox.next().await.ok_or_else(|| self.handle.closed())
    }

    pub(crate) async fn recv(&mut self, limit: Duration) -> Result<Option<Event>, Error> {
        if limit.is_zero() {
            // A timer of no length still takes a tick of 1 ms, which is longer than a round trip.
            tokio::task::yield_now().await;
            return tokio::select! { biased; event = self.next() => event.map(Some), () = async {} => Ok(None) };
        }
        timeout(limit, self.next()).await.ok().transpose()
    }

    pub(crate) async fn abort(mut self) {
        self.task.abort();
        let _ = (&mut self.task).await;
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.abort();
    }
}

struct Driver {
    session: Session,
    commands: mpsc::Receiver<Command>,
    receipts: mpsc::UnboundedReceiver<Vec<Receipt>>,
    /// Who waits for all earlier requests to be answered, and whether to disconnect then.
    waiting: Option<(Reply, bool)>,
}

impl Driver {
    async fn run(mut self, mut link: Link, reconnect: bool, ended: Arc<OnceLock<Error>>) {
        let mut pause = FIRST_PAUSE;
        let error = loop {
            let opened = Instant::now();
            let reason = match self.serve(link).await {
                Ok(()) => return,
                Err(End::Fatal(error)) => break error,
                Err(End::Lost(reason)) if reconnect => reason,
                Err(End::Lost(reason)) => {
                    break Error::Closed { broker: self.session.options.address(), reason };
                }
            };
            self.session.inbox.push(Event::Disconnected { reason });
            // Only a connection that lasted resets the pause, so two clients with one id slow down.
            if opened.elapsed() > 2 * LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            link = loop {
                sleep(pause).await;
                pause = (2 * pause).min(LONGEST_PAUSE);
                if let Ok(link) = Link::open(&self.session.options).await {
                    break link;
                }
            };
        };
        let _ = ended.set(error);
    }

    /// Runs one connection; `Ok` means that the user ended it.
    async fn serve(&mut self, link: Link) -> Result<(), End> {
        let Link { stream, codec, mut input, accepted } = link;
        let (mut reader, mut writer) = tokio::io::split(stream);
        let imposed = accepted.keep_alive.map(|seconds| Duration::from_secs(seconds.into()));
        let period = imposed.unwrap_or(self.session.options.keep_alive);
        let mut tick = std::pin::pin!(sleep(period));
        let (mut heard, mut unflushed) = (true, false);
        self.session.begin(codec, accepted)?;
        loop {
            let now = std::time::Instant::now();
            while let Some(packet) = self.session.codec.decode(&mut input, now).map_err(End::Lost)? {
                self.session.receive(packet)?;
            }
            self.take_queued()?;
            unflushed |= !self.session.output.is_empty();
            if !unflushed && self.session.is_settled() {
                match self.waiting.take() {
                    Some((reply, true)) if !reply.is_closed() => {
                        return self.leave(reader.unsplit(writer), reply).await;
                    }
                    Some((reply, _)) => {
                        let _ = reply.send(self.session.take_refusal().map_or(Ok(None), Err));
                    }
                    None => {}
                }
            }
            if input.capacity() - input.len() < READ_SIZE / 8 {
                input.reserve(READ_SIZE);
            }
            let (full, accepting) = (self.session.inbox.is_full(), self.is_accepting());
            tokio::select! {
                biased;
                flushed = write(&mut writer, &mut self.session.output), if unflushed => {
                    if flushed.map_err(lost)? {
                        unflushed = false;
                        self.session.written();
                    }
                }
                read = reader.read_buf(&mut input), if !full => {
                    if read.map_err(lost)? == 0 {
                        return Err(lost("the broker closed it"));
                    }
                    heard = true;
                    if !period.is_zero() && tick.deadline() <= Instant::now() {
                        tick.as_mut().reset(Instant::now() + period);
                        self.session.write(Outgoing::Ping)?;
                    }
                }
                () = &mut tick, if !period.is_zero() => {
                    if !std::mem::take(&mut heard) && !full {
                        return Err(lost("the broker stopped answering pings"));
                    }
                    tick.as_mut().reset(Instant::now() + period);
                    self.session.write(Outgoing::Ping)?;
                }
                () = self.session.inbox.room(), if full => heard = true,
                Some(receipts) = self.receipts.recv() => self.acknowledge(receipts)?,
                Some(command) = self.commands.recv(), if accepting => self.obey(command)?,
            }
        }
    }

    fn is_accepting(&self) -> bool {
        self.session.has_room() && self.waiting.as_ref().is_none_or(|(reply, _)| reply.is_closed())
    }

    /// Takes all that is queued, so that it leaves in one write.
    fn take_queued(&mut self) -> Result<(), End> {
        while self.is_accepting()
            && let Ok(command) = self.commands.try_recv()
        {
            self.obey(command)?;
        }
        while let Ok(receipts) = self.receipts.try_recv() {
            self.acknowledge(receipts)?;
        }
        Ok(())
    }

    fn acknowledge(&mut self, receipts: Vec<Receipt>) -> Result<(), End> {
        receipts.into_iter().try_for_each(|receipt| self.session.acknowledge(receipt))
    }

    fn obey(&mut self, command: Command) -> Result<(), End> {
        match command {
            Command::Request(request, reply) => return self.session.request(request, reply),
            Command::Flush(reply) => self.waiting = Some((reply, false)),
            Command::Disconnect(reply) => self.waiting = Some((reply, true)),
        }
        Ok(())
    }

    async fn leave(&mut self, mut stream: Box<dyn Stream>, reply: Reply) -> Result<(), End> {
        self.session.write(Outgoing::Disconnect)?;
        stream.write_all_buf(&mut self.session.output).await.map_err(lost)?;
        let _ = stream.shutdown().await;
        // Closing with unread input resets the connection, and the broker may miss our last packets.
        let mut sink = tokio::io::sink();
        let _ = timeout(Duration::from_secs(2), tokio::io::copy(&mut stream, &mut sink)).await;
        let _ = reply.send(self.session.take_refusal().map_or(Ok(None), Err));
        Ok(())
    }
}

/// Writes some of `output`, and says whether all of it has left. Safe to cancel.
async fn write(writer: &mut WriteHalf<Box<dyn Stream>>, output: &mut BytesMut) -> std::io::Result<bool> {
    if !output.is_empty() && writer.write_buf(output).await? == 0 {
        return Err(std::io::ErrorKind::WriteZero.into());
    }
    if output.is_empty() {
        writer.flush().await?;
    }
    Ok(output.is_empty())
}

fn lost(reason: impl ToString) -> End {
    End::Lost(reason.to_string())
}
