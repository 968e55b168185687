use fieldtest_core::Located;

/// Why a health model could not be trained, loaded or applied.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HealthError {
    /// The table has no row with a value.
    #[error("there are no readings to train on")]
    Empty,
    /// More clusters were asked for than the data can fill.
    #[error("{k} clusters need {k} distinct readings, and there are {distinct}; lower k, or leave it to be chosen")]
    TooFewDistinct {
        /// The clusters asked for.
        k: usize,
        /// The distinct rows found.
        distinct: usize,
    },
    /// A setting, or the shape of an input, is wrong.
    #[error("{0}")]
    Invalid(String),
    /// A metric, firmware or cluster was named that is not there.
    #[error("there is no {kind} `{name}` in {place}, which has {known}")]
    Unknown {
        /// What was looked for.
        kind: &'static str,
        /// The name that was given.
        name: String,
        /// Where it was looked for.
        place: &'static str,
        /// The names that are there.
        known: String,
    },
    /// The clustering algorithm failed.
    #[error("clustering failed: {0}")]
    Clustering(String),
    /// A model file could not be read or written.
    #[error(transparent)]
    File(#[from] Located),
}

impl HealthError {
    pub(super) fn unknown(
        kind: &'static str,
        name: impl ToString,
        place: &'static str,
        known: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        let known: Vec<_> = known.into_iter().map(|name| name.to_string()).collect();
        let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
        Self::Unknown { kind, name: name.to_string(), place, known }
    }

    pub(super) fn clustering(error: impl ToString) -> Self {
        Self::Clustering(error.to_string())
    }

    /// An error with this message, unless the condition holds.
    pub(super) fn ensure(holds: bool, message: impl FnOnce() -> String) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::Invalid(message())) }
    }
}
