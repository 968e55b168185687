//! Training from chunks.

use fieldtest_kmeans::KMeans;
use fieldtest_kmeans::linfa::prelude::*;
use fieldtest_kmeans::ndarray::{Array2, Axis};

use crate::twin::{self, assert_close, blobs};

#[test]
fn chunks_come_close_to_a_fit_on_everything() {
    let rows = blobs(20_000, 4, 6, 6.0, 1);
    let whole = KMeans::params(6).fit(&DatasetBase::from(rows.view())).unwrap();
    let streamed = KMeans::params(6).fit_chunks(rows.axis_chunks_iter(Axis(0), 999)).unwrap();
    assert_eq!(streamed.cluster_count().sum(), 20_000.0);
    assert_close(twin::inertia(rows.view(), streamed.centroids()), whole.inertia_sum(), 2e-3);
}

#[test]
fn a_chunk_of_another_width_and_no_chunk_at_all_are_errors() {
    let error = KMeans::params(2).fit_chunks([blobs(9, 3, 2, 5.0, 1), blobs(9, 2, 2, 5.0, 1)]).unwrap_err();
    assert_eq!(error.to_string(), "expected 3 columns, but there are 2");
    let error = KMeans::params(2).fit_chunks([Array2::<f64>::zeros((0, 3))]).unwrap_err();
    assert_eq!(error.to_string(), "the data has no rows");
}
