use fieldtest_kmeans::Label;
use fieldtest_kmeans::health::{Dbscan, GaussianMixture};
use proptest::prelude::*;

use super::*;

/// Six sound plugs, and two that are short of memory and hot.
fn with_sick_plugs(first_seed: u64) -> Log {
    let mut log = Log::of((first_seed..first_seed + 8).map(|seed| board("plug", seed)), 300);
    for mut row in log.values.rows_mut().into_iter().skip(1_800) {
        (row[HEAP], row[TEMPERATURE]) = (row[HEAP] - 25_000.0, row[TEMPERATURE] + 40.0);
    }
    log
}

fn sick_bench() -> Log {
    bench("plug", None).shifted(HEAP, -25_000.0).shifted(TEMPERATURE, 35.0)
}

#[test]
fn a_suggestion_changes_nothing_until_it_is_taken() {
    let fleet = with_sick_plugs(0);
    let mut model = fleet.params().k(2).fit(fleet.values.view()).unwrap();
    let suggestions = model.suggestions();
    assert_eq!([suggestions[0].label, suggestions[1].label], [Label::Good, Label::Bad]);
    assert!(suggestions[1].reason.contains("free_heap"), "{}", suggestions[1].reason);
    sick_bench().judged_by(&model).assert_pass();

    model.label(1, Label::Bad).unwrap();
    let report = sick_bench().judged_by(&model);
    assert!(report.verdict() == Verdict::Fail && report.to_string().contains("labelled bad"), "{report}");
    bench("plug", None).judged_by(&model).assert_pass();
    assert!(model.label(2, Label::Bad).is_err());
}

#[test]
fn weak_wifi_alone_does_not_put_a_device_among_the_bad() {
    let mut fleet = with_sick_plugs(0);
    fleet.values.slice_mut(fieldtest_kmeans::ndarray::s![1_800.., RSSI]).fill(-95.0);
    let mut model = fleet.params().k(2).fit(fleet.values.view()).unwrap();
    model.label(1, Label::Bad).unwrap();

    let far_away = bench("plug", None).shifted(RSSI, -200.0);
    assert_eq!(model.classify(&far_away.values.row(0).to_vec()), Some(1));
    far_away.judged_by(&model).assert_pass();
}

#[test]
fn labels_follow_their_clusters_through_retraining() {
    let (before, after) = (with_sick_plugs(0), with_sick_plugs(20));
    let mut earlier = before.params().k(2).fit(before.values.view()).unwrap();
    earlier.label(1, Label::Bad).unwrap();

    let mut later = after.params().k(5).fit(after.values.view()).unwrap();
    later.inherit_labels(&earlier, metrics(), after.values.view()).unwrap();
    for cluster in later.clusters() {
        assert_eq!(cluster.label() == Label::Bad, cluster.centroid[HEAP].unwrap() < 25_000.0);
    }
}

#[test]
fn with_every_cluster_bad_nothing_passes() {
    let fleet = fleet();
    let mut model = fleet.params().k(1).fit(fleet.values.view()).unwrap();
    model.label(0, Label::Bad).unwrap();
    assert_eq!(bench("plug", None).judged_by(&model).verdict(), Verdict::Fail);
}

#[test]
fn k_is_chosen_by_silhouette() {
    let three_groups = Array2::from_shape_fn((300, 1), |(row, _)| (row / 100 * 100 + row % 7) as f64);
    let model = HealthModel::params(["level"]).fit(three_groups.view()).unwrap();
    assert_eq!(model.clusters().len(), 3);
    assert_eq!(model.k_scores().iter().map(|score| score.k).collect::<Vec<_>>(), [2, 3, 4, 5, 6, 7, 8]);
}

#[test]
fn other_algorithms_give_the_same_verdicts() {
    let fleet = Log::of((0..10).map(|seed| board(if seed < 6 { "plug" } else { "hub" }, seed)), 90);
    for params in [fleet.params().clusterer(GaussianMixture::new(2)), fleet.params().clusterer(Dbscan::default())] {
        let model = params.fit(fleet.values.view()).unwrap();
        assert!(model.clusters().len() >= 2);
        bench("hub", None).judged_by(&model).assert_pass();
        assert_eq!(bench("hub", Fault::ShortOfMemory { bytes: 30_000.0 }).judged_by(&model).verdict(), Verdict::Fail);
    }
}

#[test]
fn a_saved_model_judges_alike() {
    let (mut model, folder) = (fleet().train(), tempfile::tempdir().unwrap());
    model.label(1, Label::Bad).unwrap();
    model.save(folder.path().join("model.json")).unwrap();
    let loaded = HealthModel::load(folder.path().join("model.json")).unwrap();
    assert_eq!(loaded.clusters(), model.clusters());
    assert_eq!(sick_bench().judged_by(&loaded), sick_bench().judged_by(&model));
}

#[test]
fn classifying_one_reading_does_not_allocate() {
    let model = fleet().train();
    let mut clusters = [None; 2];
    let counted = allocation_counter::measure(|| {
        clusters = [40_000.0, 220_000.0].map(|heap| model.classify(&[9.0, heap, 45.0, -60.0]))
    });
    assert_eq!(counted.count_total, 0);
    assert!(clusters[0].is_some() && clusters[0] != clusters[1]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn bulk_and_single_classification_agree(rows in prop::collection::vec([prop_oneof![9 => -1e3..1e3, 1 => Just(f64::NAN)], prop_oneof![9 => 0.0..1e6, 1 => Just(f64::INFINITY)]], 40..3_000)) {
        let values = Array2::from(rows.clone());
        let model = HealthModel::params(["a", "b"]).k(4).fit(values.view()).unwrap();
        let swapped: Vec<_> = rows.iter().map(|&[a, b]| [b, a]).collect();
        let bulk = model.classify_all(["b", "a"], Array2::from(swapped).view()).unwrap();
        let single: Vec<_> = rows.iter().map(|row| model.classify(row).map(|cluster| cluster as u16)).collect();
        prop_assert_eq!(bulk, single);
    }
}
