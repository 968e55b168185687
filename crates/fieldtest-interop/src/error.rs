use fieldtest_core::Located;

/// Why a model could not be loaded or run. A party's misbehaviour is never an error: it is a verdict.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A model, rule or trace that cannot be fully honoured, with every problem that was found in it.
    #[error("{}", .0.iter().map(Located::to_string).collect::<Vec<_>>().join("\n"))]
    Invalid(Vec<Located>),
    /// A proxy could not listen, a trigger could not be sent, or a trace could not be written.
    #[error("cannot {action}: {cause}")]
    Io {
        /// What was being done.
        action: String,
        /// What went wrong.
        cause: String,
    },
}

impl Error {
    /// The failure of an `action`, which is worded to follow "cannot".
    pub fn io(action: impl ToString, cause: impl ToString) -> Self {
        Self::Io { action: action.to_string(), cause: cause.to_string() }
    }
}

impl From<Located> for Error {
    fn from(problem: Located) -> Self {
        Self::Invalid(vec![problem])
    }
}
