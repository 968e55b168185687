//! The task that owns a link. A caller that gives up cannot cut an exchange short, so replies stay in step.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use fieldtest_core::duration;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_modbus::client::{self, Client};
use tokio_modbus::slave::SlaveContext;
use tokio_modbus::{Request, Slave};

use super::frame::{Fault, accept, read_request, write_request};
use super::layout::Block;
use super::line::{Echo, Heard, Line, Route};
use super::unanswered::{Shape, Unanswered};
use crate::Error;

const QUEUE: usize = 64;
const MAX_PROBES: usize = 4;
/// An RTU reply's unit, function, byte count and checksum, and a few bytes of noise: less than an echo would add.
const REPLY_OVERHEAD: usize = 5 + 3;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Settings {
    pub(super) url: String,
    pub(super) route: Route,
    pub(super) pause: Duration,
    pub(super) connect_pause: Duration,
    pub(super) quiet: Duration,
    pub(super) echo: bool,
}

#[derive(Debug)]
pub(super) enum Operation {
    Connect,
    Read,
    Write(Request<'static>),
    /// Reads a register and writes it back with one bit changed, with none of our requests in between.
    ChangeBit {
        mask: u16,
        on: bool,
        is_multiple: bool,
    },
}

struct Job {
    operation: Operation,
    block: Block,
    timeout: Duration,
    reply: oneshot::Sender<Result<Vec<u16>, Fault>>,
}

#[derive(Debug)]
pub(super) struct Link {
    pub(super) settings: Settings,
    jobs: Mutex<Option<mpsc::Sender<Job>>>,
}

impl Link {
    pub(super) fn new(settings: Settings) -> Self {
        Self { settings, jobs: Mutex::new(None) }
    }

    pub(super) async fn submit(
        &self,
        operation: Operation,
        block: Block,
        timeout: Duration,
    ) -> Result<Vec<u16>, Fault> {
        let is_read = matches!(operation, Operation::Connect | Operation::Read);
        let stopped = || Fault::Silence("the link's runtime has stopped".to_owned());
        let (reply, replied) = oneshot::channel();
        self.jobs().send(Job { operation, block, timeout, reply }).await.map_err(|_| stopped())?;
        replied.await.unwrap_or_else(|_| Err(if is_read { stopped() } else { stopped().of_write() }))
    }

    /// Starts the task on first use, and again if it went down with another test's runtime.
    fn jobs(&self) -> mpsc::Sender<Job> {
        let mut jobs = self.jobs.lock().unwrap_or_else(PoisonError::into_inner);
        jobs.take_if(|jobs| jobs.is_closed());
        let start = || {
            let (jobs, queue) = mpsc::channel(QUEUE);
            tokio::spawn(Owner::new(self.settings.clone()).serve(queue));
            jobs
        };
        jobs.get_or_insert_with(start).clone()
    }
}

struct Owner {
    settings: Settings,
    connection: Option<(Line, client::Context)>,
    timeout: Duration,
    next_request: Option<Instant>,
    /// Whether the line echoes, once that is known.
    echoes: Option<bool>,
    heard: Heard,
    must_settle: bool,
    owed: Unanswered,
}

impl Owner {
    fn new(settings: Settings) -> Self {
        let (timeout, heard, owed) = (Duration::ZERO, Heard::default(), Unanswered::default());
        Self { settings, connection: None, timeout, next_request: None, echoes: None, heard, must_settle: false, owed }
    }

    async fn serve(mut self, mut queue: mpsc::Receiver<Job>) {
        while let Some(Job { operation, block, timeout, reply }) = queue.recv().await {
            if reply.is_closed() {
                continue;
            }
            self.timeout = timeout;
            let result = match operation {
                Operation::Connect => self.connect().await.map(|()| Vec::new()),
                Operation::Read => self.read(block).await,
                Operation::Write(request) => self.write(block, &request, || reply.is_closed()).await,
                Operation::ChangeBit { mask, on, is_multiple } => match self.read(block).await {
                    Ok(words) => {
                        let word = if on { words[0] | mask } else { words[0] & !mask };
                        self.write(block, &write_request(block, vec![word], is_multiple), || reply.is_closed()).await
                    }
                    unread => unread,
                },
            };
            // The caller may have gone; the exchange is complete either way.
            let _ = reply.send(result);
        }
    }

    async fn read(&mut self, block: Block) -> Result<Vec<u16>, Fault> {
        let request = read_request(block);
        // Another request's late reply may land on this one. That is no fault of this one's, so it is asked again.
        let mut may_repeat = !self.owed.is_empty();
        loop {
            self.rule_out_late_reply(block, &request).await?;
            self.connect().await?;
            match self.exchange(block, &request, true).await {
                Err(Fault::Malformed(_)) if may_repeat => may_repeat = false,
                result => return result,
            }
        }
    }

    async fn write(
        &mut self,
        block: Block,
        request: &Request<'_>,
        is_abandoned: impl Fn() -> bool,
    ) -> Result<Vec<u16>, Fault> {
        // The write goes out even in doubt: it may be the one that stops the machine.
        let is_in_doubt = self.rule_out_late_reply(block, request).await.is_err();
        self.connect().await?;
        if self.settings.route.is_rtu() && self.echoes.is_none() {
            self.listen_for_echo(block).await.map_err(|fault| match fault {
                Fault::Silence(why) | Fault::Malformed(why) => {
                    Fault::Silence(format!("nothing was written, since a read before it failed: {why}"))
                }
                other => other,
            })?;
        }
        if is_abandoned() {
            return Err(Fault::Silence("the caller gave up".to_owned()));
        }
        match self.exchange(block, request, false).await {
            Ok(_) | Err(Fault::Exception(_)) if is_in_doubt => {
                Err(Fault::Unconfirmed("the reply may be a late one to an earlier write".to_owned()))
            }
            result => result.map_err(Fault::of_write),
        }
    }

    /// A write's echo is byte for byte its confirmation, so a read has to show first whether the line echoes.
    async fn listen_for_echo(&mut self, block: Block) -> Result<(), Fault> {
        let result = self.read(block).await;
        // Some devices ignore a read of a command register. Total silence shows too that there is no echo.
        let is_silent = matches!(result, Err(Fault::Silence(_))) && !self.heard.is_closed;
        if self.echoes.is_none() && !is_silent {
            return Err(result.err().unwrap_or_else(|| Fault::Malformed("the line was noisy".to_owned())));
        }
        let echoes = self.echoes;
        self.connect().await?;
        self.echoes = echoes;
        Ok(())
    }

    async fn rule_out_late_reply(&mut self, block: Block, request: &Request<'_>) -> Result<(), Fault> {
        let shape = Shape::new(block, request);
        for _ in 0..MAX_PROBES {
            let Some(probe) = self.owed.probe(shape, block) else { return Ok(()) };
            self.connect().await?;
            if let Err(silence @ Fault::Silence(_)) = self.exchange(probe, &read_request(probe), true).await {
                return Err(silence);
            }
        }
        let out_of_step = Fault::Malformed("the unit's replies are out of step with the requests".to_owned());
        self.owed.probe(shape, block).map_or(Ok(()), |_| Err(out_of_step))
    }

    /// Leaves an open, empty line on which the next request may go at once.
    async fn connect(&mut self) -> Result<(), Fault> {
        if let Some(next_request) = self.next_request.take() {
            sleep_until(next_request).await;
        }
        // A peer may close an idle connection. Noticing that now spares a write an unknown outcome.
        if self.connection.take_if(|(line, _)| !line.empty()).is_some() || std::mem::take(&mut self.heard.is_closed) {
            // What answers next may be another adapter.
            self.echoes = None;
        }
        let (line, _) = match &self.connection {
            Some(connection) => connection,
            None => {
                let connection = self.open().await?;
                self.connection.insert(connection)
            }
        };
        if std::mem::take(&mut self.must_settle) {
            line.settle(self.settings.quiet).await;
        }
        Ok(())
    }

    async fn open(&mut self) -> Result<(Line, client::Context), Fault> {
        let Settings { url, route, connect_pause, echo, .. } = &self.settings;
        let line = timeout(self.timeout, Line::open(route)).await.unwrap_or_else(|late| Err(late.into()));
        let line = line.map_err(|error| Fault::Connect(Error::connect(url, error)))?;
        if !connect_pause.is_zero() {
            sleep(*connect_pause).await;
            line.empty();
        }
        self.echoes = echo.then_some(true).or(self.echoes);
        Ok((line.clone(), self.attach(line)))
    }

    fn attach(&self, line: Line) -> client::Context {
        if self.settings.route.is_rtu() { client::rtu::attach(line) } else { client::tcp::attach(line) }
    }

    async fn exchange(&mut self, block: Block, request: &Request<'_>, is_read: bool) -> Result<Vec<u16>, Fault> {
        let is_rtu = self.settings.route.is_rtu();
        let Some((line, context)) = &mut self.connection else {
            return Err(Fault::Silence("no connection".to_owned()));
        };
        line.begin(match self.echoes {
            Some(true) => Echo::Always,
            _ if is_rtu && is_read => Echo::Maybe,
            _ => Echo::Never,
        });
        context.set_slave(Slave(block.unit));
        let outcome = timeout(self.timeout, context.call(request.clone())).await;
        self.heard = line.heard();
        let result = match outcome {
            Ok(Ok(Ok(response))) => accept(request, response),
            Ok(Ok(Err(exception))) => Err(Fault::Exception(exception)),
            _ if self.heard.is_closed => Err(Fault::Silence("the connection closed with no reply".to_owned())),
            Ok(Err(error)) => Err(Fault::Malformed(format!("the reply is malformed or not ours: {error}"))),
            Err(_) => Err(self.timed_out()),
        };
        let is_answered = matches!(result, Ok(_) | Err(Fault::Exception(_)));
        let reply_bytes = REPLY_OVERHEAD + if result.is_ok() { block.reply_bytes() } else { 0 };
        if self.heard.echo || is_read && is_answered && self.heard.bytes <= reply_bytes {
            self.echoes = Some(self.heard.echo);
        }
        match is_answered {
            true => self.owed.replied(Shape::new(block, request), result.is_err()),
            false => self.recover(Shape::new(block, request)),
        }
        let pause = self.settings.pause.max(self.settings.route.frame_gap());
        self.next_request = (!pause.is_zero()).then(|| Instant::now() + pause);
        result
    }

    fn timed_out(&self) -> Fault {
        match self.heard {
            Heard { bytes: 0, .. } => Fault::Silence(format!("no reply within {}", duration::format(self.timeout))),
            Heard { echo: false, .. } if self.echoes == Some(true) => {
                Fault::Malformed("the line should echo each request, but did not".to_owned())
            }
            Heard { bytes, .. } => Fault::Malformed(format!("the reply, of {bytes} bytes, is cut short or corrupt")),
        }
    }

    /// Drops all that could hold part of a lost exchange. A serial port stays open: closing it resets some devices.
    fn recover(&mut self, shape: Shape) {
        let is_serial = matches!(self.settings.route, Route::Serial { .. });
        let kept = self.connection.take().filter(|_| is_serial && !self.heard.is_closed);
        self.connection = kept.map(|(line, _)| (line.clone(), self.attach(line)));
        if self.settings.route.is_rtu() {
            self.must_settle = true;
            self.owed.add(shape);
        }
    }
}
