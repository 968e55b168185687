//! The source paper's two case studies.

use fieldtest_kmeans::linfa::prelude::*;
use fieldtest_kmeans::ndarray::Array2;
use fieldtest_kmeans::{HealthModel, KMeans, KMeansInit, Label, Verdict};
use fieldtest_sim::fleet::{Fleet, METRICS, Profile, Spread};
use serde_json::{Value, json};

use crate::support::*;

fn published(study: &str) -> Value {
    serde_json::from_str::<Value>(&corpus("paper-models.json")).unwrap()[study].take()
}

fn numbers(array: &Value) -> Vec<f64> {
    serde_json::from_value(array.clone()).unwrap()
}

#[track_caller]
fn assert_near(ours: &[f64], theirs: &[f64], share: f64) {
    assert!(
        ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() <= share * b.abs()),
        "{ours:?} {theirs:?}"
    );
}

#[test]
#[ignore = "needs the corpus"]
fn the_remote_lab() {
    let (desk, readings, paper) = (Desk::new(), corpus("esp32-paper.csv"), published("remote_lab"));
    let train = "train lab.csv --out model.json --paper --firmware-column paper_firmware --label-column paper_label";
    let json = desk.write("lab.csv", &readings).expect(train, PASS);

    assert_near(&[json["inertia"].as_f64().unwrap()], &[468_255_542.998], 1e-11);
    for (index, cluster) in json["clusters"].as_array().unwrap().iter().enumerate() {
        assert_eq!((&cluster["size"], &cluster["label"]), (&paper["sizes"][index], &paper["labels"][index]));
        assert_near(&numbers(&cluster["centroid"]), &numbers(&paper["centroids"][index]), 1e-12);
    }
    (0..3).for_each(|row| assert_near(&numbers(&json["correlation"][row]), &numbers(&paper["correlation"][row]), 1e-5));

    let table_2 = [
        ("5861220", 1_069, [215_592.0, 220_818.57, 222_332.0, 50.0, 50.44, 52.22, -78.0, -70.79, -65.0]),
        ("13443280", 109, [220_404.0, 222_117.58, 222_160.0, 52.78, 53.52, 53.89, -83.0, -80.56, -79.0]),
    ];
    for (device, (id, rows, figures)) in json["devices"].as_array().unwrap().iter().zip(table_2) {
        assert_eq!((&device["device"], &device["readings"]), (&json!(id), &json!(rows)));
        let spread = |metric: &str| ["min", "mean", "max"].map(|key| device["metrics"][metric][key].as_f64().unwrap());
        let rounded =
            ["free_heap", "temperature", "rssi"].map(spread).concat().into_iter().map(|x| (x * 100.0).round() / 100.0);
        assert_eq!(rounded.collect::<Vec<_>>(), figures);
    }
    assert_eq!(json["firmwares"], json!({ "arcond-ir": [224, 144], "dht-tempumid": [498, 312] }));

    let labelled_bad: Vec<_> = readings.lines().skip(1).map(|row| row.ends_with("bad")).collect();
    assert_eq!(desk.expect("score model.json lab.csv", PASS)["anomalous"], json!(labelled_bad));
    let header = "freeheap,internal_temperature,wifi_level";
    desk.write("example.csv", &csv(header, ["222160,53.89,-81"])).expect("judge model.json example.csv", FAIL);
    // The reason why paper mode is not the default.
    desk.write("dead.csv", &csv(header, ["0,125,-100"])).expect("judge model.json dead.csv", PASS);
}

fn profile(row: &str) -> Profile {
    let cells: Vec<&str> = row.split(',').collect();
    let spread = |metric: usize| {
        let [min, mean, max] = [3, 4, 5].map(|offset| cells[3 * metric + offset].parse().unwrap());
        Spread { min, mean, max }
    };
    Profile {
        device: cells[0].into(),
        firmware: cells[1].into(),
        readings: cells[2].parse().unwrap(),
        metrics: [0, 1, 2, 3].map(spread),
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_smart_home() {
    let profiles: Vec<_> = corpus("smarthome-devices.csv").lines().skip(1).map(profile).collect();
    let (fleet, paper) = (Fleet::generate(&profiles, 1), published("smart_home"));
    let values = Array2::from(fleet.rows().to_vec());
    assert_eq!(
        [fleet.rows()[0], fleet.rows()[595_553]],
        [[34_757.0, -56.0, 598_004.0, 487.0], [37_100.0, -21.0, 277_398.0, 135.0]]
    );
    let sums = values.columns().into_iter().map(|column| column.sum()).collect::<Vec<f64>>();
    assert_eq!(sums, [27_102_462_280.0, -32_702_799.0, 205_500_925_629.0, 261_295_040.0]);

    let start =
        Array2::from_shape_fn((2, 4), |(cluster, metric)| paper["centroids"][cluster][metric].as_f64().unwrap());
    let from_the_paper =
        KMeans::params(2).init_method(KMeansInit::Precomputed(start)).fit(&DatasetBase::from(values.view())).unwrap();
    assert_eq!(from_the_paper.cluster_count().to_vec(), [180_984.0, 414_570.0]);
    assert_near(&[from_the_paper.inertia_sum()], &[2.148_909_165_867e15], 1e-11);

    let mut model = HealthModel::params(METRICS).paper().fit(values.view()).unwrap();
    let sizes: Vec<_> = model.clusters().iter().map(|cluster| cluster.size as f64).collect();
    assert_near(&sizes, &[414_570.0, 180_984.0], 1e-3);
    model.label(1, Label::Bad).unwrap();
    let example = Array2::from(vec![[39_112.0, -75.0, 340_858.0, 992.0]]);
    assert_eq!(model.judge(METRICS, example.view()).unwrap().verdict(), Verdict::Pass);
}
