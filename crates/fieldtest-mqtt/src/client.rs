use crate::driver::Running;
use crate::{Error, Event, Handle, Options, Version};
use std::time::Duration;

/// A connection that mends itself. It sends through the [`Handle`] that it derefs to.
///
/// After a loss it reconnects with growing pauses, subscribes again if the broker kept no session,
/// and sends again what was not acknowledged. It gives up only if the broker refuses a subscription
/// that it had granted, or says that another client took its identifier.
///
/// Dropping it cuts the socket; [`disconnect`](Self::disconnect) leaves cleanly.
pub struct Client(Running);

impl Client {
    /// Connects. This first attempt is not repeated, so a wrong address or password is an error at once.
    pub async fn connect(options: &Options) -> Result<Self, Error> {
        Running::start(options, true).await.map(Self)
    }

    /// Whether the broker had a session to resume at the first connection.
    pub fn session_present(&self) -> bool {
        self.0.session_present
    }

    /// The version that was agreed at the first connection.
    pub fn version(&self) -> Version {
        self.0.version
    }

    /// Waits for the next event, for use in a `select!` that has a deadline of its own. Safe to cancel.
    pub async fn next(&mut self) -> Result<Event, Error> {
        self.0.next().await
    }

    /// The next event, or `None` after `timeout` without one. Safe to cancel.
    pub async fn recv(&mut self, timeout: Duration) -> Result<Option<Event>, Error> {
        self.0.recv(timeout).await
    }

    /// The next event, if one has already arrived.
    pub fn try_next(&mut self) -> Option<Event> {
        self.0.inbox.try_next()
    }

    /// Finishes what was sent and acknowledged, and says goodbye.
    pub async fn disconnect(self) -> Result<(), Error> {
        self.leave().await
    }

    /// Ends as a crash would, so the broker publishes the will.
    pub async fn abort(self) {
        self.0.abort().await;
    }
}

impl std::ops::Deref for Client {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.0.handle
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Client({})", self.address())
    }
}
