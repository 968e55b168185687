use linfa_clustering::KMeansParamsError;

use crate::kernel::MOST_CLUSTERS;

/// Why K-Means could not be fitted or applied.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KMeansError {
    /// A parameter is out of range.
    #[error("invalid parameter: {0}")]
    InvalidParams(#[from] KMeansParamsError),
    /// There are fewer rows than clusters.
    #[error("{clusters} clusters need at least {clusters} rows, but there are {rows}")]
    TooFewRows {
        /// The rows given.
        rows: usize,
        /// The clusters asked for.
        clusters: usize,
    },
    /// More clusters were asked for than the kernel can number.
    #[error("{0} clusters are over the limit of {MOST_CLUSTERS}")]
    TooManyClusters(usize),
    /// The data has no rows.
    #[error("the data has no rows")]
    NoRows,
    /// The data has no columns.
    #[error("the data has no columns")]
    NoColumns,
    /// A value is missing, infinite, or too large to square.
    #[error("row {row}, column {column} (from 0) of the {what} is {value:e}: values must be finite and within ±1e125")]
    BadValue {
        /// `data` or `centroids`.
        what: &'static str,
        /// Its row.
        row: usize,
        /// Its column.
        column: usize,
        /// The value.
        value: f64,
    },
    /// A sample weight is negative, missing or infinite.
    #[error("the weight of row {row} (from 0) is {weight}: weights must be finite and not negative")]
    BadWeight {
        /// Its row.
        row: usize,
        /// The weight.
        weight: f32,
    },
    /// Every sample weight is zero.
    #[error("every sample weight is zero")]
    NoWeight,
    /// Two sizes that must agree do not.
    #[error("expected {expected} {what}, but there are {found}")]
    Shape {
        /// What was counted.
        what: &'static str,
        /// The size needed.
        expected: usize,
        /// The size given.
        found: usize,
    },
    /// The progress callback stopped the fit.
    #[error("the fit was cancelled")]
    Cancelled,
    /// An error of linfa's.
    #[error(transparent)]
    LinfaError(#[from] linfa::Error),
}

impl KMeansError {
    pub(crate) fn expect(what: &'static str, expected: usize, found: usize) -> Result<(), Self> {
        if expected == found { Ok(()) } else { Err(Self::Shape { what, expected, found }) }
    }
}
