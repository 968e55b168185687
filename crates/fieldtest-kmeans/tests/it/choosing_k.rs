//! Choosing k by silhouette.

use fieldtest_kmeans::ChooseK;
use fieldtest_kmeans::linfa::prelude::*;
use fieldtest_kmeans::ndarray::{Array2, array};

use crate::twin::{assert_close, blobs};

#[test]
fn the_true_number_of_groups_wins_and_the_elbow_falls() {
    let choice = ChooseK::new(2..=9).sample_size(500).fit(&DatasetBase::from(blobs(5000, 4, 5, 40.0, 2))).unwrap();
    assert_eq!((choice.k, choice.model.centroids().nrows(), choice.scores.len()), (5, 5, 8));
    assert!(choice.scores.windows(2).all(|pair| pair[1].inertia < pair[0].inertia));
}

#[test]
fn the_silhouette_is_linfas() {
    let rows = blobs(203, 3, 3, 5.0, 4);
    let choice = ChooseK::new(3..=3).fit(&DatasetBase::from(rows.view())).unwrap();
    let expected = choice.model.predict(DatasetBase::from(rows)).silhouette_score().unwrap();
    assert_close(choice.scores[0].silhouette, expected, 1e-12);
}

#[test]
fn few_or_identical_rows_get_the_smallest_k() {
    assert_eq!(ChooseK::new(1..=8).fit(&DatasetBase::from(Array2::<f32>::ones((50, 2)))).unwrap().k, 1);
    assert_eq!(ChooseK::new(2..=8).fit(&DatasetBase::from(array![[1.0], [2.0], [9.0]])).unwrap().k, 2);
    assert!(ChooseK::new(2..=8).fit(&DatasetBase::from(array![[1.0]])).is_err());
}
