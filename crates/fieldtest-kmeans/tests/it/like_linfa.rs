//! One program, compiled against linfa-clustering and against this crate with only its `use` line changed.

use fieldtest_kmeans::ndarray::Array2;

use crate::twin::{assert_close, blobs};

/// Numbers that do not depend on how the clusters are numbered.
type Results = Vec<(&'static str, Vec<f64>)>;

macro_rules! program {
    ($module:ident, $use_line:item) => {
        mod $module {
            $use_line
            use linfa::{DatasetBase, Float, ParamGuard, traits::*};
            use linfa_nn::distance::L2Dist;
            use linfa_rand::SeedableRng;
            use ndarray::{Array1, Array2, Axis, s};

            fn sorted<F: Float>(values: impl IntoIterator<Item = F>) -> Vec<f64> {
                let mut values: Vec<f64> = values.into_iter().map(|value| value.to_f64().unwrap()).collect();
                values.sort_by(f64::total_cmp);
                values
            }

            fn train<F: Float>(rows: &Array2<F>) -> Result<KMeans<F, L2Dist>, KMeansError> {
                KMeans::params_with_rng(4, rand_xoshiro::Xoshiro256Plus::seed_from_u64(7))
                    .n_runs(5)
                    .tolerance(F::cast(1e-5))
                    .max_n_iterations(200)
                    .init_method(KMeansInit::KMeansPlusPlus)
                    .algorithm(KMeansAlgorithm::Hamerly)
                    .fit(&DatasetBase::from(rows.clone()))
            }

            pub(super) fn run<F: Float>(rows: Array2<F>) -> super::Results {
                let model = train(&rows).unwrap();
                let one: usize = model.predict(&rows.row(0));
                let all: Array1<usize> = model.predict(&rows);
                let DatasetBase { targets, .. } = model.predict(DatasetBase::from(rows.clone()));
                assert_eq!((one, &all), (targets[0], &targets));
                assert!(matches!(KMeans::<F, L2Dist>::params(0).check(), Err(KMeansParamsError::NClusters)));

                let start = KMeansInit::Precomputed(rows.slice(s![..4, ..]).to_owned());
                let params = KMeans::params(4).init_method(start).tolerance(F::cast(1e-9)).check().unwrap();
                let mut streamed = None;
                for chunk in rows.axis_chunks_iter(Axis(0), 100) {
                    streamed = match params.fit_with(streamed, &DatasetBase::from(chunk)) {
                        Ok(model) | Err(IncrKMeansError::NotConverged(model)) => Some(model),
                        Err(error) => panic!("{error}"),
                    };
                }
                let streamed = streamed.unwrap();
                vec![
                    ("centroids", sorted(model.centroids().iter().copied())),
                    ("counts", sorted(model.cluster_count().iter().copied())),
                    ("inertia", sorted([model.inertia()])),
                    ("distances", sorted([model.transform(&rows).sum()])),
                    ("streamed centroids", sorted(streamed.centroids().iter().copied())),
                    ("streamed counts", sorted(streamed.cluster_count().iter().copied())),
                    ("streamed inertia", sorted([streamed.inertia()])),
                ]
            }
        }
    };
}

program!(
    theirs,
    use linfa_clustering::{IncrKMeansError, KMeans, KMeansAlgorithm, KMeansError, KMeansInit, KMeansParamsError};
);
program!(
    ours,
    use fieldtest_kmeans::{IncrKMeansError, KMeans, KMeansAlgorithm, KMeansError, KMeansInit, KMeansParamsError};
);

fn assert_equivalent(ours: Results, theirs: Results, precision: f64) {
    for ((name, ours), (_, theirs)) in ours.into_iter().zip(theirs) {
        assert_eq!(ours.len(), theirs.len(), "{name}");
        ours.into_iter().zip(theirs).for_each(|(ours, theirs)| assert_close(ours, theirs, precision));
    }
}

#[test]
fn a_linfa_program_gives_equivalent_results() {
    let rows = blobs(1000, 3, 4, 60.0, 5);
    assert_equivalent(ours::run(rows.clone()), theirs::run(rows.clone()), 1e-6);
    let narrow = rows.mapv(|value| value as f32);
    assert_equivalent(ours::run(narrow.clone()), theirs::run(narrow), 1e-4);
}

#[test]
fn from_one_start_overlapping_clusters_converge_where_linfas_do() {
    use linfa::{DatasetBase, traits::Fit};
    let rows: Array2<f64> = blobs(3000, 4, 6, 5.0, 2);
    let start = || linfa_clustering::KMeansInit::Precomputed(rows.slice(ndarray::s![..6, ..]).to_owned());
    let dataset = DatasetBase::from(rows.view());
    let ours = fieldtest_kmeans::KMeans::params(6).init_method(start()).tolerance(1e-10).fit(&dataset).unwrap();
    let theirs =
        linfa_clustering::KMeans::params(6).init_method(start()).n_runs(1).tolerance(1e-10).fit(&dataset).unwrap();
    assert!(ours.centroids().abs_diff_eq(theirs.centroids(), 1e-8));
    assert_close(ours.inertia(), theirs.inertia(), 1e-9);
}
