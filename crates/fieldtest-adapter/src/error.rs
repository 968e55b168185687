use std::fmt::Display;

use fieldtest_core::{Located, Report};

/// Why an operation gave no value. The variant says what may have happened on the device.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A map, suite or register list that cannot be honoured, or a suite that does not fit its device.
    #[error(transparent)]
    File(#[from] Located),
    /// Refused on our side, so nothing was written: no such signal, not writable, out of range, the wrong type.
    #[error("`{signal}`: {reason}")]
    Refused {
        /// The signal or method.
        signal: String,
        /// Why.
        reason: String,
    },
    /// There is no connection, so nothing was sent.
    #[error("cannot connect to {url}: {reason}")]
    Connect {
        /// The device or broker, without its password.
        url: String,
        /// Why.
        reason: String,
    },
    /// A read timed out or its connection dropped. The next operation reconnects.
    #[error("`{signal}`: {reason}")]
    NoReply {
        /// The signal.
        signal: String,
        /// What was seen.
        reason: String,
    },
    /// The device answered with an exception, a status that is not Good, NaN or a malformed reply.
    #[error("`{signal}`: {reason}")]
    Device {
        /// The signal or method.
        signal: String,
        /// What came.
        reason: String,
    },
    /// A write or call was sent and not confirmed. It may have taken effect, so it is not sent again.
    #[error("`{signal}`: the outcome is unknown, and the request was not repeated: {reason}")]
    UnknownOutcome {
        /// The signal or method.
        signal: String,
        /// What was seen.
        reason: String,
    },
    /// A suite was stopped, and its teardown has run. This holds the findings up to then.
    #[error("interrupted; the results so far:\n{0}")]
    Interrupted(Box<Report>),
}

impl Error {
    /// An [`Error::Refused`].
    pub fn refused(signal: &str, reason: impl Display) -> Self {
        Self::Refused { signal: signal.to_owned(), reason: reason.to_string() }
    }

    /// An [`Error::Connect`].
    pub fn connect(url: &str, reason: impl Display) -> Self {
        Self::Connect { url: fieldtest_core::mask_url(url), reason: reason.to_string() }
    }

    /// An [`Error::NoReply`].
    pub fn no_reply(signal: &str, reason: impl Display) -> Self {
        Self::NoReply { signal: signal.to_owned(), reason: reason.to_string() }
    }

    /// An [`Error::Device`].
    pub fn device(signal: &str, reason: impl Display) -> Self {
        Self::Device { signal: signal.to_owned(), reason: reason.to_string() }
    }

    /// An [`Error::UnknownOutcome`].
    pub fn unknown_outcome(signal: &str, reason: impl Display) -> Self {
        Self::UnknownOutcome { signal: signal.to_owned(), reason: reason.to_string() }
    }

    pub(crate) fn no_such_signal<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let closest = fieldtest_core::text::suggest(name, known);
        Self::refused(name, format_args!("the device has no signal or method of this name{closest}"))
    }

    /// The same error under the name that the caller used.
    pub(crate) fn about(mut self, name: &str) -> Self {
        if let Self::Refused { signal, .. }
        | Self::NoReply { signal, .. }
        | Self::Device { signal, .. }
        | Self::UnknownOutcome { signal, .. } = &mut self
        {
            name.clone_into(signal);
        }
        self
    }
}
