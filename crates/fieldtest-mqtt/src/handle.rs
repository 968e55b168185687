use crate::wire::{Accepted, Request};
use crate::{Error, Message, Options, QoS, Receipt, topic};
use bytes::Bytes;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};

/// Carries the broker's answer back; a subscription's has the granted QoS.
pub(crate) type Reply = oneshot::Sender<Result<Option<QoS>, Error>>;

pub(crate) enum Command {
    Request(Request, Option<Reply>),
    Flush(Reply),
    Disconnect(Reply),
}

/// The sending half of a [`Connection`](crate::Connection) or [`Client`](crate::Client), which
/// other tasks can clone. Every call ends within [`Options::timeout`].
#[derive(Debug, Clone)]
pub struct Handle {
    commands: mpsc::Sender<Command>,
    /// Apart from `commands`, which a full window holds up. Deliveries bound its length.
    receipts: mpsc::UnboundedSender<Vec<Receipt>>,
    pub(crate) ended: Arc<OnceLock<Error>>,
    broker: String,
    timeout: Duration,
    manual_acks: bool,
    max_packet: usize,
    /// The terms of the first connection.
    terms: Accepted,
}

impl Handle {
    pub(crate) fn new(
        options: &Options,
        terms: Accepted,
    ) -> (Self, mpsc::Receiver<Command>, mpsc::UnboundedReceiver<Vec<Receipt>>) {
        let (commands, command_queue) = mpsc::channel(1024);
        let (receipts, receipt_queue) = mpsc::unbounded_channel();
        let handle = Self {
            commands,
            receipts,
            ended: Arc::default(),
            broker: options.address(),
            timeout: options.timeout,
            manual_acks: options.manual_acks,
            max_packet: options.max_packet,
            terms,
        };
        (handle, command_queue, receipt_queue)
    }

    /// A handle of one's own, to move into another task.
    pub fn handle(&self) -> Self {
        self.clone()
    }

    /// The broker's `HOST:PORT`.
    pub fn address(&self) -> &str {
        &self.broker
    }

    /// Subscribes, and returns the QoS that the broker granted. Once this returns, a stimulus is safe to send.
    pub async fn subscribe(&self, filter: &str, qos: QoS) -> Result<QoS, Error> {
        topic::check_filter(filter)?;
        Ok(self.request(Request::Subscribe(filter.to_owned(), qos)).await?.unwrap_or(qos))
    }

    /// Ends a subscription.
    pub async fn unsubscribe(&self, filter: &str) -> Result<(), Error> {
        topic::check_filter(filter)?;
        self.request(Request::Unsubscribe(filter.to_owned())).await.map(drop)
    }

    /// Refuses, without sending it, a message that is too large or that the broker said it does not take.
    pub fn check(&self, message: &Message) -> Result<(), Error> {
        topic::check_name(&message.topic).and_then(|()| self.terms.check(message, self.max_packet))
    }

    /// Publishes at QoS 1, and waits for the broker to take the message.
    pub async fn publish(&self, topic: impl Into<String>, payload: impl Into<Bytes>) -> Result<(), Error> {
        self.send(Message::new(topic, payload)).await
    }

    /// Publishes, and waits for the broker to take the message or, at QoS 0, for it to be written.
    /// MQTT 3.1.1 cannot refuse a message: its brokers acknowledge one that they deny.
    pub async fn send(&self, message: Message) -> Result<(), Error> {
        topic::check_name(&message.topic)?;
        self.request(Request::Publish(message)).await.map(drop)
    }

    /// Publishes without waiting for the broker, which is many times faster. [`flush`](Self::flush) reports a refusal.
    pub async fn enqueue(&self, message: Message) -> Result<(), Error> {
        topic::check_name(&message.topic)?;
        let queued = self.commands.send(Command::Request(Request::Publish(message), None));
        self.within("earlier messages", async { queued.await.ok() }).await
    }

    /// Waits until the broker has taken everything sent so far.
    pub async fn flush(&self) -> Result<(), Error> {
        self.ask("earlier messages", Command::Flush).await.map(drop)
    }

    /// Acknowledges a delivery, under [`Options::manual_acks`]. MQTT wants this done in order of
    /// arrival. If the connection was lost meanwhile, a persistent session delivers the message again.
    pub fn ack(&self, receipt: Receipt) {
        self.ack_all(vec![receipt]);
    }

    /// Acknowledges several deliveries in one write.
    pub fn ack_all(&self, receipts: Vec<Receipt>) {
        if self.manual_acks {
            let _ = self.receipts.send(receipts);
        }
    }

    pub(crate) async fn leave(&self) -> Result<(), Error> {
        self.ask("the disconnection", Command::Disconnect).await.map(drop)
    }

    pub(crate) fn closed(&self) -> Error {
        self.ended
            .get()
            .cloned()
            .unwrap_or_else(|| Error::Closed { broker: self.broker.clone(), reason: "we closed it".into() })
    }

    async fn request(&self, request: Request) -> Result<Option<QoS>, Error> {
        self.ask(&request.describe(), |reply| Command::Request(request, Some(reply))).await
    }

    async fn ask(&self, what: &str, command: impl FnOnce(Reply) -> Command) -> Result<Option<QoS>, Error> {
        let (reply, answer) = oneshot::channel();
        let queued = self.commands.send(command(reply));
        let answered = async {
            queued.await.ok()?;
            answer.await.ok()
        };
        self.within(what, answered).await?
    }

    /// `work` gives `None` when the driver is gone.
    async fn within<T>(&self, what: &str, work: impl Future<Output = Option<T>>) -> Result<T, Error> {
        match tokio::time::timeout(self.timeout, work).await {
            Ok(outcome) => outcome.ok_or_else(|| self.closed()),
            Err(_) => {
                Err(Error::Timeout { broker: self.broker.clone(), request: what.to_owned(), timeout: self.timeout })
            }
        }
    }
}
