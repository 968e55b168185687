//! `score` on public sets with labelled anomalies, given whole files with no column picked.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::*;

/// Trains on the first rows, and gives each later row with its alarm.
fn alarms<'a>(header: &str, rows: &[&'a str], training: usize) -> Vec<(&'a str, bool)> {
    let desk = Desk::trained_on(&csv(header, &rows[..training]));
    let json = desk.write("test.csv", &csv(header, &rows[training..])).expect("score model.json test.csv", PASS);
    rows[training..]
        .iter()
        .copied()
        .zip(json["anomalous"].as_array().unwrap().iter().map(|alarm| alarm == true))
        .collect()
}

/// F1 and the false-alarm rate of pairs of label and alarm.
fn rates(rows: &[(bool, bool)]) -> (f64, f64) {
    let count = |pair| rows.iter().filter(|&&row| row == pair).count() as f64;
    let (hits, misses, false_alarms) = (count((true, true)), count((true, false)), count((false, true)));
    (hits / (hits + (misses + false_alarms) / 2.0), false_alarms / (false_alarms + count((false, false))))
}

#[test]
#[ignore = "needs the corpus"]
fn skab() {
    let mut outcomes = Vec::new();
    for folder in ["other", "valve1", "valve2"] {
        for file in std::fs::read_dir(corpus_path("skab").join(folder)).unwrap() {
            let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
            let lines: Vec<_> = text.lines().collect();
            let label = |row: &str| row.split(';').nth(9) == Some("1.0");
            outcomes.extend(alarms(lines[0], &lines[1..], 400).into_iter().map(|(row, alarm)| (label(row), alarm)));
        }
    }
    let (f1, false_alarms) = rates(&outcomes);
    assert!(f1 >= 0.78 && false_alarms <= 0.1, "{f1} {false_alarms}");
}

#[test]
#[ignore = "needs the corpus"]
fn single_hop() {
    let text = corpus("wsn-single-hop.csv");
    let lines: Vec<_> = text.lines().collect();
    let motes = lines[1..].chunk_by(|a, b| a.split(',').nth(1) == b.split(',').nth(1));
    let outcomes: Vec<_> =
        motes.flat_map(|rows| alarms(lines[0], rows, 2_000)).map(|(row, alarm)| (row.ends_with(",1"), alarm)).collect();
    assert!(rates(&outcomes).0 >= 0.7, "{:?}", rates(&outcomes));
}

#[test]
#[ignore = "needs the corpus"]
fn nab() {
    let (mut caught, mut runs, mut outside) = (0, 0, Vec::new());
    for (file, labels) in serde_json::from_str::<BTreeMap<String, Value>>(&corpus("nab/labels.json")).unwrap() {
        let text = corpus(&format!("nab/{file}"));
        let lines: Vec<_> = text.lines().collect();
        let scored = alarms(lines[0], &lines[1..], ((lines.len() - 1) * 15 / 100).min(750));
        let windows: Vec<[String; 2]> = serde_json::from_value(labels["windows"].clone()).unwrap();
        let within = |[from, to]: &[String; 2], row: &str| (&from[..19]..=&to[..19]).contains(&&row[..19]);
        caught +=
            windows.iter().filter(|window| scored.iter().any(|&(row, alarm)| alarm && within(window, row))).count();
        let labelled: Vec<_> =
            scored.iter().map(|&(row, alarm)| (windows.iter().any(|window| within(window, row)), alarm)).collect();
        runs += labelled.chunk_by(|a, b| a == b).filter(|run| run[0] == (false, true)).count();
        outside.extend(labelled);
    }
    assert!(caught >= 16 && rates(&outside).1 <= 0.02 && runs <= 100, "{caught} {:?} {runs}", rates(&outside));
}
