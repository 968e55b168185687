//! The ways to a tracker: over MQTT, or straight to the simulated firmware.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::Context;
use fieldtest_mbt::inject::{Injection, LinkLost};
use fieldtest_mbt::{Action, Reactive, Sut, SutResult};
use fieldtest_mqtt::{Connection, Message, Options, QoS, topic};
use fieldtest_sim::tracker::{Board, Fault, Tracker};
use tokio::time::Instant;

use crate::spec;

/// A board that listens on `To-<id>` and publishes on `From-<id>`.
pub(crate) struct Link {
    connection: Connection,
    id: String,
    timeout: Duration,
    resets: u32,
    can_reset: bool,
    greeting: Option<Action>,
    /// The frames sent, if they are counted on the terminal.
    progress: Option<usize>,
    _simulated: Option<Board>,
}

impl Link {
    /// Connects, and finds out whether the board can be reset.
    pub(crate) async fn open(options: &Options, id: &str, timeout: Duration) -> anyhow::Result<Self> {
        topic::check_name(&format!("To-{id}")).context("the device's id cannot be part of a topic")?;
        let connection = Connection::open(options).await?;
        connection.subscribe(&format!("From-{id}"), QoS::AtMostOnce).await?;
        let mut link = Self {
            connection,
            id: id.to_owned(),
            timeout,
            resets: 0,
            can_reset: false,
            greeting: None,
            progress: None,
            _simulated: None,
        };
        link.can_reset = link.try_reset().await?;
        link.greeting = None;
        Ok(link)
    }

    /// Starts a simulated board, and connects to it.
    pub(crate) async fn simulate(
        options: &Options,
        id: &str,
        fault: Option<Fault>,
        timeout: Duration,
    ) -> anyhow::Result<Self> {
        let board = Board::start(options, id, fault).await?;
        Ok(Self { _simulated: Some(board), ..Self::open(options, id, timeout).await? })
    }

    /// Counts frames on the terminal, since a real board may take many minutes.
    pub(crate) fn with_progress(self) -> Self {
        Self { progress: std::io::stderr().is_terminal().then_some(0), ..self }
    }

    /// The tracker's test, fitted to this board.
    pub(crate) fn injection(&self) -> Injection<'static> {
        let injection = spec::injection().title(format!("solar tracker {}", self.id)).timeout(self.timeout);
        if self.can_reset { injection } else { injection.without_reset() }
    }

    /// A board answers in order, so whatever comes before this reset's own `ready` is from before the reset.
    async fn try_reset(&mut self) -> Result<bool, fieldtest_mqtt::Error> {
        self.resets += 1;
        self.publish(format!("reset.{}", self.resets)).await?;
        let (token, deadline) = (self.resets.to_string(), Instant::now() + self.timeout);
        while let Some(message) = self.receive(deadline).await? {
            if message.as_str().split('.').take(2).eq(["ready", &token]) {
                self.greeting = Some(message);
                return Ok(true);
            } else if Instant::now() > deadline + self.timeout {
                break;
            }
        }
        Ok(false)
    }

    /// At QoS 0, since a frame delivered twice would move the panel twice.
    async fn publish(&self, text: String) -> Result<(), fieldtest_mqtt::Error> {
        self.connection.enqueue(Message::new(format!("To-{}", self.id), text).qos(QoS::AtMostOnce)).await
    }

    async fn receive(&mut self, deadline: Instant) -> Result<Option<Action>, fieldtest_mqtt::Error> {
        loop {
            match self.connection.recv(deadline.saturating_duration_since(Instant::now())).await? {
                // A retained message says nothing of the board as it is now.
                Some(message) if message.retain => {}
                message => {
                    return Ok(message.map(|message| Action::new(String::from_utf8_lossy(&message.payload).trim_end())));
                }
            }
        }
    }
}

fn lost(error: fieldtest_mqtt::Error) -> LinkLost {
    LinkLost(error.into())
}

impl Sut for Link {
    async fn reset(&mut self) -> SutResult {
        match self.try_reset().await.map_err(lost)? {
            true => Ok(()),
            false => Err(format!("it did not confirm a reset within {:?}", self.timeout).into()),
        }
    }

    async fn send(&mut self, frame: &Action) -> SutResult {
        if let Some(sent) = &mut self.progress {
            *sent += 1;
            eprint!("frame {sent}\r");
        }
        Ok(self.publish(frame.to_string()).await.map_err(lost)?)
    }

    async fn observe(&mut self, timeout: Duration) -> SutResult<Option<Action>> {
        match self.greeting.take() {
            Some(greeting) => Ok(Some(greeting)),
            None => Ok(self.receive(Instant::now() + timeout).await.map_err(lost)?),
        }
    }
}

/// The simulated firmware with no broker between, for runs whose point is the values and not the link.
pub(crate) fn in_process(fault: Option<Fault>) -> impl Sut {
    let receive = |tracker: &mut Tracker, message: &Action| {
        tracker.receive(message.as_str()).into_iter().map(Action::new).collect::<Vec<_>>()
    };
    Greeting(Reactive::new(move || Tracker::new(fault), receive))
}

/// Follows each reset with the message that makes the firmware greet.
struct Greeting<S>(S);

impl<S: Sut> Sut for Greeting<S> {
    async fn reset(&mut self) -> SutResult {
        self.0.reset().await?;
        self.0.send(&"reset.1".into()).await
    }

    async fn send(&mut self, frame: &Action) -> SutResult {
        self.0.send(frame).await
    }

    async fn observe(&mut self, timeout: Duration) -> SutResult<Option<Action>> {
        self.0.observe(timeout).await
    }
}
