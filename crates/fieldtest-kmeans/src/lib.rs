//! Fast, exact K-Means behind linfa's interface, and a device health model on top of it.
//!
//! ```
//! use fieldtest_kmeans::KMeans;
//! use fieldtest_kmeans::linfa::prelude::*;
//! use fieldtest_kmeans::ndarray::array;
//!
//! let readings = array![[1.0, 1.0], [1.0, 3.0], [9.0, 1.0], [9.0, 3.0]];
//! let model = KMeans::params(2).fit(&DatasetBase::from(readings))?;
//!
//! let cluster = model.predict(&array![8.0, 2.0]);
//! assert_eq!(model.centroids().row(cluster), array![9.0, 2.0]);
//! # Ok::<(), fieldtest_kmeans::KMeansError>(())
//! ```

mod choose;
mod error;
mod fit;
pub mod health;
mod kernel;
mod model;
mod params;

pub use choose::{ChooseK, KChoice, KScore};
pub use error::KMeansError;
pub use fieldtest_core::{Better, Finding, Metric, Report, Tolerance, Verdict};
pub use health::{HealthError, HealthModel, Label, Window};
pub use kernel::{InstructionSet, Progress};
pub use linfa_clustering::{IncrKMeansError, KMeansAlgorithm, KMeansInit, KMeansParamsError};
pub use linfa_nn::distance::L2Dist;
pub use model::KMeans;
pub use params::{KMeansParams, KMeansValidParams};
pub use {linfa, ndarray};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
