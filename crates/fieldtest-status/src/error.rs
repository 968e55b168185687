use fieldtest_core::Located;

/// Why readings could not be read, received or stored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A table, schema or dialect file is at fault.
    #[error(transparent)]
    File(#[from] Located),
    /// An argument is at fault.
    #[error("{0}")]
    Invalid(String),
    /// The broker cannot be reached, or refused us.
    #[cfg(feature = "mqtt")]
    #[error(transparent)]
    Mqtt(#[from] fieldtest_mqtt::Error),
    /// A database cannot be reached, read or written.
    #[error("the store {store}: {reason}")]
    Store {
        /// Its URL, without credentials.
        store: String,
        /// What went wrong.
        reason: String,
    },
    /// Output could not be written.
    #[error("cannot write: {0}")]
    Write(#[from] std::io::Error),
}
