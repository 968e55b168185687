//! The kernel against its plain twin.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use fieldtest_kmeans::linfa::prelude::*;
use fieldtest_kmeans::ndarray::{Array1, Array2, ArrayView2, Axis, ShapeBuilder, array, s};
use fieldtest_kmeans::{InstructionSet, KMeans, KMeansInit, KMeansParams};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::twin::{self, assert_close, blobs};

/// Ways to make rows hard to cluster exactly.
#[derive(Debug, Clone, Copy)]
enum Twist {
    None,
    TiesAndDuplicates,
    ColumnsAMillionApart,
    NearABillion,
    TwoFarGroups,
    Outlier,
    Tiny,
    Huge,
}

fn rows() -> impl Strategy<Value = Array2<f64>> {
    twisted((prop_oneof![3 => 20..400usize, 1 => 4000..5200usize], prop_oneof![4 => 1..10usize, 1 => 10..40usize]))
}

/// Enough rows, in few enough columns, that a long job sorts them.
fn many_rows() -> impl Strategy<Value = Array2<f64>> {
    twisted((16_000..24_000usize, 1..9usize))
}

/// Over 24 MB, or over 1 MB and wide, so that a short job screens a sketch of them.
fn rows_past_the_cache() -> impl Strategy<Value = Array2<f64>> {
    twisted(prop::sample::select(vec![(1_066_667, 3), (800_000, 4), (355_555, 9), (30_000, 5), (9_001, 70)]))
}

fn twisted(shape: impl Strategy<Value = (usize, usize)>) -> impl Strategy<Value = Array2<f64>> {
    use Twist::*;
    let twists = vec![None, TiesAndDuplicates, ColumnsAMillionApart, NearABillion, TwoFarGroups, Outlier, Tiny, Huge];
    (shape, prop::sample::select(twists), any::<u64>()).prop_map(|((count, columns), twist, seed)| {
        let mut rows = blobs(count, columns, 5, 6.0, seed);
        for ((row, column), value) in rows.indexed_iter_mut() {
            *value = match twist {
                TiesAndDuplicates => (*value / 3.0).round(),
                ColumnsAMillionApart if column % 2 == 0 => *value * 1e6,
                NearABillion => *value + 1e9,
                TwoFarGroups if row % 2 == 0 => *value + 1e9,
                Outlier if row == 17 => 1e15,
                Tiny => *value * 1e-25,
                Huge => *value * 1e25,
                _ => *value,
            };
        }
        rows
    })
}

fn from<F: Float>(start: &Array2<F>, iterations: u64) -> KMeansParams<F> {
    let params = KMeans::params(start.nrows()).tolerance(F::min_positive_value()).max_n_iterations(iterations);
    params.init_method(KMeansInit::Precomputed(start.clone()))
}

fn fit<F: Float>(params: &KMeansParams<F>, rows: ArrayView2<F>) -> KMeans<F> {
    params.fit(&DatasetBase::from(rows)).unwrap()
}

/// Labels, distances, counts and inertia are exactly those of the centroids that the model shows.
fn assert_consistent<F: Float + Into<f64>>(model: &KMeans<F>, rows: &Array2<F>) {
    let (wide, centroids) = (rows.mapv(F::into), model.centroids().mapv(F::into));
    let (labels, squares): (Vec<_>, Vec<_>) = wide.outer_iter().map(|row| twin::nearest(row, &centroids)).unzip();
    assert_eq!(model.predict(rows).to_vec(), labels);
    assert_eq!(model.predict(&rows.row(3)), labels[3]);
    assert_eq!(model.transform(rows), squares.iter().map(|&square| F::cast(square)).collect::<Array1<_>>());
    for (cluster, &count) in model.cluster_count().iter().enumerate() {
        assert_eq!(count.into() as usize, labels.iter().filter(|&&label| label == cluster).count());
    }
    assert_close(model.inertia_sum(), squares.iter().sum(), 1e-9);
}

/// `found` is one plain step from `before`, to within the rounding of a sum.
fn assert_one_step(rows: &Array2<f64>, before: &Array2<f64>, found: &Array2<f64>, precision: f64) {
    let typical = rows.row(1).mapv(f64::abs) + rows.row(3).mapv(f64::abs) + rows.row(5).mapv(f64::abs);
    for ((cluster, column), expected) in twin::step(rows.view(), before).indexed_iter() {
        let allowed = precision * (expected.abs() + typical[column]).max(rows[[1, 0]].abs().min(1e-3));
        let found = found[[cluster, column]];
        assert!((found - expected).abs() <= allowed.max(1e-40), "centroid {cluster}: {found} is not {expected}");
    }
}

fn cases(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(cases(96))]

    #[test]
    fn each_iteration_is_the_twins(rows in rows(), k in 1..20usize, iteration in 1..12u64, empty in any::<bool>()) {
        let mut start = rows.slice(s![..k, ..]).to_owned();
        if empty && k > 2 {
            let first = start.row(0).to_owned();
            start.row_mut(1).assign(&first);
            start.row_mut(2).fill(-1e30);
        }
        let before = if iteration == 1 { start.clone() } else { fit(&from(&start, iteration - 1), rows.view()).centroids().clone() };
        let model = fit(&from(&start, iteration), rows.view());
        assert_one_step(&rows, &before, model.centroids(), 1e-12);
        assert_consistent(&model, &rows);
    }

    #[test]
    fn f32_rows_are_clustered_as_their_f64_values_are(rows in rows(), k in 1..20usize) {
        let narrow = rows.mapv(|value| value as f32);
        let (wide, start) = (narrow.mapv(f64::from), narrow.slice(s![..k, ..]).to_owned());
        let model = fit(&from(&start, 8), narrow.view());
        let expected = fit(&from(&start.mapv(f64::from), 8), wide.view());
        prop_assert_eq!(model.centroids(), &expected.centroids().mapv(|value| value as f32));
        assert_consistent(&model, &narrow);
    }

    #[test]
    fn layout_and_instruction_set_change_nothing(rows in rows(), k in 1..20usize) {
        let params = KMeans::params(k).n_runs(2).max_n_iterations(20);
        let expected = fit(&params, rows.view());
        let mut column_major = Array2::zeros(rows.dim().f());
        column_major.assign(&rows);
        let mut spaced = Array2::from_elem((rows.nrows() * 2, rows.ncols() * 3), f64::NAN);
        spaced.slice_mut(s![..;-2, ..;3]).assign(&rows);
        for view in [column_major.view(), spaced.slice(s![..;-2, ..;3])] {
            prop_assert_eq!(&fit(&params, view), &expected);
            prop_assert_eq!(expected.predict(&view), expected.predict(&rows));
        }
        for set in InstructionSet::available() {
            let model = fit(&params.clone().instruction_set(set), rows.view());
            prop_assert_eq!(&model, &expected, "{}", set);
            prop_assert_eq!(model.predict(&rows), expected.predict(&rows), "{}", set);
        }
    }

    #[test]
    fn inertia_never_rises(rows in rows(), k in 2..20usize) {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&seen);
        let params = KMeans::params(k).n_runs(1).tolerance(f64::MIN_POSITIVE).progress(move |progress| {
            log.lock().unwrap().push(progress.inertia);
            ControlFlow::Continue(())
        });
        let model = fit(&params, rows.view());
        let seen = seen.lock().unwrap();
        prop_assert!(seen.windows(2).all(|pair| pair[1] <= pair[0] * (1.0 + 1e-11)), "{:?}", seen);
        prop_assert_eq!(seen.last(), Some(&model.inertia()));
    }

    #[test]
    fn a_weight_is_so_many_copies_of_a_row(seed in any::<u64>(), weights in prop::collection::vec(0..4usize, 300)) {
        let rows = blobs(300, 3, 4, 6.0, seed);
        let start = rows.slice(s![..5, ..]).to_owned();
        let copies: Vec<_> = weights.iter().enumerate().flat_map(|(row, &weight)| vec![row; weight]).collect();
        let expected = fit(&from(&start, 10), rows.select(Axis(0), &copies).view());
        let weighted = DatasetBase::from(rows).with_weights(weights.iter().map(|&weight| weight as f32).collect());
        let model = from(&start, 10).fit(&weighted).unwrap();
        prop_assert!(model.centroids().abs_diff_eq(expected.centroids(), 1e-10));
        prop_assert_eq!(model.cluster_count(), expected.cluster_count());
        assert_close(model.inertia(), expected.inertia(), 1e-10);
    }
}

proptest! {
    #![proptest_config(cases(20))]

    #[test]
    fn a_long_job_ends_on_means_of_the_nearest_rows(rows in many_rows(), k in 2..24usize) {
        let params = KMeans::params(k).n_runs(3).tolerance(f64::MIN_POSITIVE).max_n_iterations(2000);
        let model = fit(&params, rows.view());
        assert_one_step(&rows, model.centroids(), model.centroids(), 1e-12);
        assert_consistent(&model, &rows);
        for set in InstructionSet::available().skip(1) {
            prop_assert_eq!(&fit(&params.clone().instruction_set(set), rows.view()), &model, "{}", set);
        }
    }

    #[test]
    fn sorting_keeps_each_row_with_its_weight(rows in many_rows()) {
        let weights: Array1<f32> = (0..rows.nrows()).map(|row| (row % 3) as f32).collect();
        let narrow = rows.mapv(|value| value as f32);
        let model = KMeans::params(5).fit(&DatasetBase::from(narrow.view()).with_weights(weights.clone())).unwrap();
        let mut totals = Array1::<f32>::zeros(5);
        model.predict(&narrow).iter().zip(&weights).for_each(|(&cluster, weight)| totals[cluster] += weight);
        prop_assert_eq!(model.cluster_count(), totals);
    }
}

proptest! {
    #![proptest_config(cases(16))]

    #[test]
    fn rows_past_the_cache_take_the_twins_steps(mut rows in rows_past_the_cache(), k in 2..9usize, stray in any::<bool>()) {
        if stray {
            rows[[9_000, 1]] = 1e120;
        }
        let start = rows.slice(s![..k, ..]).to_owned();
        let [before, after] = [5, 6].map(|iterations| fit(&from(&start, iterations), rows.view()));
        assert_one_step(&rows, before.centroids(), after.centroids(), 1e-11);
        assert_consistent(&after, &rows);
        for set in InstructionSet::available().skip(1) {
            prop_assert_eq!(&fit(&from(&start, 6).instruction_set(set), rows.view()), &after, "{}", set);
        }
    }
}

#[test]
fn large_f32_rows_give_one_model_in_any_layout() {
    let rows = blobs(1_300_001, 5, 7, 3.0, 7).mapv(|value| value as f32);
    let mut column_major = Array2::zeros(rows.dim().f());
    column_major.assign(&rows);
    for view in [column_major.view(), rows.slice(s![.., ..;2]), rows.slice(s![..;-1, ..])] {
        let params = from(&view.slice(s![..3, ..]).to_owned(), 12);
        let model = fit(&params, view);
        assert_eq!(model, fit(&params, view.as_standard_layout().view()));
        assert_consistent(&model, &view.to_owned());
    }
}

#[test]
fn a_large_fit_follows_the_twin_on_any_number_of_threads() {
    let rows = blobs(70_001, 4, 12, 5.0, 7);
    let start = rows.slice(s![..8, ..]).to_owned();
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let small = rows.slice(s![..9000, ..]);
        pool.install(|| {
            [(from(&start, 20), rows.view()), (KMeans::params(8), rows.view()), (KMeans::params(8), small)]
                .map(|(params, rows)| fit(&params, rows))
        })
    };
    let models = on(1);
    assert!(models[0].centroids().abs_diff_eq(&twin::lloyd(rows.view(), &start, 20), 1e-11));
    assert_consistent(&models[1], &rows);
    assert_eq!(on(2), models);
    assert_eq!(on(8), models);
}

#[test]
fn rows_sorted_in_several_slabs_follow_the_twin() {
    let rows = blobs(400_777, 2, 12, 5.0, 7);
    let start = rows.slice(s![..30, ..]).to_owned();
    let model = fit(&from(&start, 20), rows.view());
    assert!(model.centroids().abs_diff_eq(&twin::lloyd(rows.view(), &start, 20), 1e-11));
}

#[test]
fn a_sorted_copy_in_huge_pages_gives_the_model_of_the_rows_that_it_repeats() {
    let rows = blobs(2_000, 8, 12, 5.0, 7);
    let repeated = ndarray::concatenate(Axis(0), &[rows.view(); 270]).unwrap();
    let params = from(&rows.slice(s![..30, ..]).to_owned(), 20);
    assert!(fit(&params, repeated.view()).centroids().abs_diff_eq(fit(&params, rows.view()).centroids(), 1e-10));
}

#[test]
fn a_late_value_too_large_for_f32_is_clustered_exactly() {
    for outlier in [1e19, 1e40, 1e120] {
        let mut rows = blobs(6_000, 3, 4, 5.0, 7);
        rows[[5_000, 1]] = outlier;
        let start = rows.slice(s![..4, ..]).to_owned();
        let [before, after] = [3, 4].map(|iterations| fit(&from(&start, iterations), rows.view()));
        assert_one_step(&rows, before.centroids(), after.centroids(), 1e-11);
        assert_consistent(&after, &rows);
    }
}

#[test]
fn the_widest_shapes_follow_the_twin() {
    for (columns, k) in [(128, 5), (1, 256), (16, 256)] {
        let rows = blobs(1500, columns, 9, 4.0, 3);
        let start = rows.slice(s![..k, ..]).to_owned();
        let model = fit(&from(&start, 4), rows.view());
        assert!(model.centroids().abs_diff_eq(&twin::lloyd(rows.view(), &start, 4), 1e-11));
    }
}

#[test]
fn an_outlier_that_leaves_a_cluster_leaves_no_rounding_behind() {
    let rows = array![[0.1], [0.2], [0.3], [0.9e15], [1.1e15]];
    let model = fit(&from(&array![[0.0], [2e15]], 10), rows.view());
    assert_close(model.centroids()[[0, 0]], 0.2, 1e-14);
}

#[test]
fn a_weightless_outlier_leaves_no_rounding_in_a_long_job() {
    let mut rows = blobs(20_000, 3, 3, 40.0, 5);
    rows.row_mut(0).fill(-1e12);
    let weights = (0..20_000).map(|row| f32::from(row != 0)).collect();
    let params = KMeans::params(3).tolerance(f64::MIN_POSITIVE);
    let model = params.fit(&DatasetBase::from(rows.view()).with_weights(weights)).unwrap();
    let counted = rows.slice(s![1.., ..]);
    assert!(model.centroids().abs_diff_eq(&twin::step(counted, model.centroids()), 1e-10));
    assert_close(model.inertia_sum(), twin::inertia(counted, model.centroids()), 1e-10);
}

#[test]
fn seeding_finds_clusters_that_f32_cannot_tell_apart() {
    let rows = Array2::from_shape_fn((600, 1), |(row, _)| [0.0, 1.0, 2.0, 1e12, 1e12 + 1.0, 1e12 + 2.0][row % 6]);
    assert_eq!(fit(&KMeans::params(6).n_runs(1), rows.view()).inertia(), 0.0);
}

#[test]
fn seeding_finds_a_rare_far_group_and_ignores_weightless_rows() {
    let mut rows = blobs(20_000, 2, 1, 1.0, 1);
    rows.row_mut(12_345).fill(1e4);
    rows.row_mut(77).fill(-1e6);
    let dataset = DatasetBase::from(rows).with_weights((0..20_000).map(|row| f32::from(row != 77)).collect());
    for seed in 0..10 {
        let model = KMeans::params(2).n_runs(1).seed(seed).fit(&dataset).unwrap();
        assert!(model.centroids().outer_iter().any(|centroid| centroid == array![1e4, 1e4]), "seed {seed}");
    }
}

#[test]
fn the_seed_decides_the_run() {
    let rows = blobs(500, 3, 1, 1.0, 1);
    let with = |seed| fit(&KMeans::params(9).n_runs(1).seed(seed), rows.view());
    assert_eq!(with(1), with(1));
    assert_ne!(with(1), with(2));
}

#[test]
fn a_fill_value_does_not_spoil_the_seeding_of_other_rows() {
    for (count, fill) in [(800, 1e33), (800, f32::MAX), (40_000, 9.97e36)] {
        let mut rows = Array2::from_shape_fn((count, 1), |(row, _)| (row % 8 * 10) as f32 + (row % 7) as f32 / 7.0);
        rows[[5, 0]] = fill;
        let weights = Array1::from_shape_fn(count, |row| f32::from(row != 5));
        let (counted, weightless) = (DatasetBase::from(rows.clone()), DatasetBase::from(rows).with_weights(weights));
        for (k, dataset) in [(9, counted), (8, weightless)] {
            let inertia = KMeans::params(k).fit(&dataset).unwrap().inertia();
            assert!(inertia < 0.1, "{count} rows with {fill:e}, k = {k}: {inertia}");
        }
    }
}

#[test]
fn inertia_never_rises_where_f32_is_coarse() {
    let rows = blobs(5000, 1, 1, 0.1, 3).mapv(|value| (1e9 + 200.0 * value) as f32);
    for seed in 0..20 {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&seen);
        let params = KMeans::params(3).n_runs(1).seed(seed).progress(move |progress| {
            log.lock().unwrap().push(progress.inertia);
            ControlFlow::Continue(())
        });
        params.fit(&DatasetBase::from(rows.view())).unwrap();
        let seen = seen.lock().unwrap();
        assert!(seen.windows(2).all(|pair| pair[1] <= pair[0] * (1.0 + 1e-8)), "{seen:?}");
    }
}
