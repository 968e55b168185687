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
    /// Output could not be written.
    #[error("cannot write: {0}")]
    Write(#[from] std::io::Error),
}
