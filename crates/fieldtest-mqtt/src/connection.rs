use crate::driver::Running;
use crate::{Error, Event, Handle, Message, Options, Version};
use std::time::Duration;

/// One connection, which is never made again. It sends through the [`Handle`] that it derefs to.
///
/// Dropping it cuts the socket without a goodbye, so the broker publishes the will.
pub struct Connection {
    running: Running,
    max_packet: usize,
}

impl Connection {
    /// Connects, and waits for the broker to accept.
    pub async fn open(options: &Options) -> Result<Self, Error> {
        Ok(Self { running: Running::start(options, false).await?, max_packet: options.max_packet })
    }

    /// Whether the broker had a session to resume.
    pub fn session_present(&self) -> bool {
        self.running.session_present
    }

    /// The version that was agreed.
    pub fn version(&self) -> Version {
        self.running.version
    }

    /// The next message, or `None` after `timeout` of silence. Safe to cancel.
    ///
    /// [`Error::Closed`] follows the last message of a connection that has ended.
    pub async fn recv(&mut self, timeout: Duration) -> Result<Option<Message>, Error> {
        match self.running.recv(timeout).await? {
            Some(Event::Message(message)) => Ok(Some(message)),
            Some(Event::Oversized { topic, size, receipt }) => {
                self.ack(receipt);
                Err(Error::TooLarge { topic, size, limit: self.max_packet })
            }
            Some(Event::Disconnected { .. } | Event::Reconnected { .. }) | None => Ok(None),
        }
    }

    /// Finishes what was sent and says goodbye, so the broker discards the will.
    pub async fn disconnect(self) -> Result<(), Error> {
        self.leave().await
    }

    /// Cuts the socket as a crash would, and returns once it is closed.
    pub async fn abort(self) {
        self.running.abort().await;
    }
}

impl std::ops::Deref for Connection {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.running.handle
    }
}

impl std::fmt::Debug for Connection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Connection({})", self.address())
    }
}
