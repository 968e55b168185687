//! Degenerate and wrong input gets the right answer or a clear error.

use std::ops::ControlFlow;

use fieldtest_kmeans::linfa::prelude::*;
use fieldtest_kmeans::ndarray::{Array2, array};
use fieldtest_kmeans::{InstructionSet, KMeans, KMeansError, KMeansInit, KMeansParams};

use crate::twin::blobs;

fn refusal(params: KMeansParams<f64>, rows: Array2<f64>) -> String {
    params.fit(&DatasetBase::from(rows)).unwrap_err().to_string()
}

#[test]
fn a_table_that_is_too_small_is_refused() {
    assert_eq!(refusal(KMeans::params(2), Array2::zeros((0, 3))), "the data has no rows");
    assert_eq!(refusal(KMeans::params(2), Array2::zeros((3, 0))), "the data has no columns");
    assert_eq!(refusal(KMeans::params(5), Array2::zeros((3, 1))), "5 clusters need at least 5 rows, but there are 3");
}

#[test]
fn too_many_clusters_are_refused() {
    assert!(refusal(KMeans::params(65_537), Array2::zeros((70_000, 1))).contains("over the limit of 65536"));
}

#[test]
fn a_missing_infinite_or_enormous_value_is_named() {
    for (value, row) in [(f64::NAN, 4321), (f64::INFINITY, 0), (f64::NEG_INFINITY, 4999), (1e200, 7), (2e140, 3000)] {
        let mut rows = blobs(5000, 3, 2, 5.0, 1);
        rows[[row, 2]] = value;
        let given = KMeans::params(2).init_method(KMeansInit::Precomputed(blobs(2, 3, 2, 5.0, 1)));
        for message in [KMeans::params(2), given].map(|params| refusal(params, rows.clone())) {
            assert!(
                message.starts_with(&format!("row {row}, column 2 (from 0) of the data is {value:e}")),
                "{message}"
            );
        }
    }
    assert!(refusal(KMeans::params(1), Array2::from_elem((9, 2), f64::NAN)).contains("row 0, column 0"));
}

#[test]
fn bad_parameters_are_refused() {
    let rows = || blobs(20, 2, 2, 5.0, 1);
    let given = |centroids| KMeans::params(2).init_method(KMeansInit::Precomputed(centroids));
    assert!(refusal(KMeans::params(0), rows()).contains("n_clusters"));
    assert!(refusal(KMeans::params(2).tolerance(f64::NAN), rows()).contains("tolerance"));
    assert_eq!(refusal(given(array![[1.0, 2.0]]), rows()), "expected 2 starting centroids, but there are 1");
    assert!(refusal(given(array![[1.0], [2.0]]), rows()).starts_with("expected 2 columns"));
    assert!(refusal(given(array![[1.0, 2.0], [f64::NAN, 0.0]]), rows()).contains("of the centroids is NaN"));
}

#[test]
fn bad_weights_are_refused() {
    let refusal = |weights: &[f32]| {
        let dataset = DatasetBase::from(array![[1.0], [2.0]]).with_weights(weights.iter().copied().collect());
        KMeans::params(1).fit(&dataset).unwrap_err().to_string()
    };
    assert!(refusal(&[1.0, -1.0]).starts_with("the weight of row 1 (from 0) is -1"));
    assert!(refusal(&[f32::NAN, 1.0]).starts_with("the weight of row 0"));
    assert_eq!(refusal(&[0.0, 0.0]), "every sample weight is zero");
    assert_eq!(refusal(&[1.0]), "expected 2 sample weights, but there are 1");
}

#[test]
fn fewer_distinct_rows_than_clusters_leaves_the_spare_ones_empty() {
    let rows = Array2::from_shape_fn((100, 2), |(row, column)| if column == 0 { 0.1 } else { (row % 2) as f64 * 0.3 });
    let model = KMeans::params(4).fit(&DatasetBase::from(rows)).unwrap();
    assert_eq!(model.inertia(), 0.0);
    assert_eq!(model.cluster_count(), array![50.0, 50.0, 0.0, 0.0]);
}

#[test]
fn the_callback_can_cancel() {
    let stop_at_second = KMeans::params(5)
        .progress(|progress| if progress.iteration == 2 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) });
    let result = stop_at_second.fit(&DatasetBase::from(blobs(2000, 2, 1, 1.0, 1)));
    assert!(matches!(result, Err(KMeansError::Cancelled)));
}

#[test]
fn classifying_checks_the_columns_and_marks_missing_values() {
    let rows = array![[9.0, 9.0], [f64::NAN, 9.0], [1e100, 9.0], [f64::INFINITY, 0.0]];
    let start = array![[0.0, 0.0], [10.0, 10.0], [1e99, 0.0]];
    for set in InstructionSet::available() {
        let params = KMeans::params(3).init_method(KMeansInit::Precomputed(start.clone())).instruction_set(set);
        let model = params.fit(&DatasetBase::from(start.clone())).unwrap();
        assert_eq!(model.predict(&rows), array![1, 0, 2, 0], "{set}");
        assert!(model.transform(&rows)[1].is_nan());
        let error = model.classify(array![[1.0]].view(), None, None).unwrap_err();
        assert_eq!(error.to_string(), "expected 2 columns, but there are 1");
    }
}

#[test]
fn a_stored_model_comes_back_whole_or_not_at_all() {
    let model = KMeans::params(3).fit(&DatasetBase::from(blobs(50, 2, 3, 9.0, 1))).unwrap();
    let json = serde_json::to_string(&model).unwrap();
    assert_eq!(serde_json::from_str::<KMeans<f64>>(&json).unwrap(), model);
    let newer = serde_json::from_str::<KMeans<f64>>(&json.replace(r#""version":1"#, r#""version":2"#));
    assert!(newer.unwrap_err().to_string().contains("format 2 is not known"));
    let ragged = r#"{"version":1,"centroids":[[1,2],[3]],"cluster_count":[1,1],"inertia":0,"iterations":1}"#;
    assert!(serde_json::from_str::<KMeans<f64>>(ragged).is_err());
}
