//! The crate's one error type.

use fieldtest_core::text::{number, printable};

use crate::{Event, Located, SutError};

/// What this crate's functions return.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a test could not be carried out. A system that breaks its model is a verdict, not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be read, written or fully honoured.
    #[error(transparent)]
    File(#[from] Located),

    /// The model is broken, or unfit for what was asked.
    #[error("the model cannot be used: {0}")]
    Model(String),

    /// An argument or a value makes no sense.
    #[error("{0}")]
    Invalid(String),

    /// A search outgrew its bound.
    #[error("there are more than {} {what}, which is the limit", number(*limit as f64))]
    Limit {
        /// What was counted, in the plural.
        what: &'static str,
        /// How many are allowed.
        limit: usize,
    },

    /// The system under test could not be reached, died, or broke the protocol.
    #[error("trouble with the system under test {during}: {}", printable(&cause.to_string()))]
    Sut {
        /// What the tester was doing, such as `on reset`.
        during: String,
        /// What the system reported.
        cause: SutError,
    },

    /// A system being learned gave two different answers to the same inputs, each time after a reset.
    #[error(
        "the system is not deterministic, or its reset is incomplete\n  one run:  {}\n  another:  {}",
        printable(&crate::action::join(first, " ")),
        printable(&crate::action::join(second, " "))
    )]
    Inconsistent {
        /// The earlier run.
        first: Vec<Event>,
        /// The later run, up to the first difference.
        second: Vec<Event>,
    },
}

impl Error {
    /// Wraps a system's error with what the tester was doing, such as `on reset`.
    pub(crate) fn sut(during: impl Into<String>, cause: SutError) -> Self {
        Self::Sut { during: during.into(), cause }
    }
}
