#![doc = include_str!("../README.md")]

mod choose;
mod error;
mod fit;
pub mod health;
mod kernel;
mod model;
mod params;

pub use choose::{ChooseK, KChoice, KScore};
pub use error::KMeansError;
pub use fieldtest_core::{Better, Figure, Finding, Located, Location, Metric, NotRun, Report, Tolerance, Verdict};
pub use health::{HealthError, HealthModel, Label, Window};
pub use kernel::{InstructionSet, Progress};
pub use linfa_clustering::{IncrKMeansError, KMeansAlgorithm, KMeansInit, KMeansParamsError};
pub use linfa_nn::distance::L2Dist;
pub use model::KMeans;
pub use params::{KMeansParams, KMeansValidParams};
pub use {linfa, ndarray};
