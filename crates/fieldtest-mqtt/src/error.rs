use std::time::Duration;

/// Why talking to a broker failed. `broker` is always an address without credentials.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An address, option, topic or filter that MQTT does not allow.
    #[error("{0}")]
    Invalid(String),
    /// No MQTT connection could be made.
    #[error("cannot connect to the broker at {broker}: {reason}")]
    Unreachable {
        /// The broker's address.
        broker: String,
        /// What went wrong.
        reason: String,
    },
    /// The broker answered a request with a refusal.
    #[error("the broker at {broker} refused {request}: {reason}")]
    Refused {
        /// The broker's address.
        broker: String,
        /// What was asked.
        request: String,
        /// The broker's reason code.
        reason: String,
    },
    /// The broker did not answer in time.
    #[error("the broker at {broker} did not answer {request} within {timeout:?}")]
    Timeout {
        /// The broker's address.
        broker: String,
        /// What was asked.
        request: String,
        /// How long we waited.
        timeout: Duration,
    },
    /// The connection has ended for good.
    #[error("the connection to the broker at {broker} ended: {reason}")]
    Closed {
        /// The broker's address.
        broker: String,
        /// What ended it.
        reason: String,
    },
    /// A message is over our limit or the broker's. The connection is still good.
    #[error("a message of {size} bytes on `{topic}` is over the limit of {limit} bytes")]
    TooLarge {
        /// The message's topic.
        topic: String,
        /// Its size in bytes.
        size: usize,
        /// The limit in bytes.
        limit: usize,
    },
    /// A local broker did not start.
    #[error("cannot start a local broker: {0}")]
    Start(String),
}
