//! `train`.

use std::path::PathBuf;

use anyhow::{Context, bail};
use fieldtest_core::Metric;
use fieldtest_core::figure::{self, Matrix};
use fieldtest_core::text::number;
use fieldtest_example_common::Outcome;
use fieldtest_kmeans::health::{Dbscan, GaussianMixture, HealthParams};
use fieldtest_kmeans::{HealthModel, Label};
use fieldtest_status::{DeviceSummary, Spread, Table};
use serde_json::{Value, json};

use crate::label::{self, Labels};
use crate::progress;
use crate::source::{Place, Source};

#[derive(clap::Args)]
pub(crate) struct Train {
    /// The fleet's readings: a file, or a store's URL
    #[arg(value_name = "CSV")]
    readings: Place,
    /// Where the model goes. Labels of a model that is already there follow their clusters
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// The number of clusters [default: chosen by silhouette]
    #[arg(long)]
    k: Option<usize>,
    /// Use only these metrics
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    metrics: Vec<String>,
    /// Follow the source paper: raw units, two clusters, nearest centroid. Not for gating
    #[arg(long)]
    paper: bool,
    /// What proposes the clusters
    #[arg(long, value_enum, default_value_t)]
    algorithm: Algorithm,
    /// The share of a new, sound device's windows that may fail
    #[arg(long, default_value_t = 0.01, value_name = "RATE")]
    false_alarms: f64,
    /// How many readings are judged together
    #[arg(long, default_value_t = 60, value_name = "N")]
    window: usize,
    /// The seed of the clustering
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Label each cluster as most of its rows are labelled in this column, `good` or `bad`
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
    /// Drop the labels of the model that is replaced
    #[arg(long)]
    forget_labels: bool,
    #[command(flatten)]
    labels: Labels,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Algorithm {
    #[default]
    Kmeans,
    GaussianMixture,
    Dbscan,
}

/// Training with all that the table knows about its rows.
pub(crate) fn params(fleet: &Table) -> HealthParams {
    HealthModel::params(fleet.metrics()).groups(fleet.device_ids()).firmwares(fleet.firmwares()).times(fleet.times())
}

impl Train {
    pub(crate) fn run(self, source: &Source) -> anyhow::Result<Outcome> {
        let mut fleet = source.load(&self.readings)?;
        if !self.metrics.is_empty() {
            fleet = fleet.select_metrics(&self.metrics)?;
        }
        // A replaced file that is no model has no labels to lose.
        let earlier = HealthModel::load(&self.out).ok().filter(|earlier| {
            !self.forget_labels && earlier.clusters().iter().any(|cluster| cluster.given_label.is_some())
        });
        let params = self.params(&fleet, earlier.as_ref())?;
        let doing = format!("training on {} readings", number(fleet.len() as f64));
        let fitted = progress::during(&doing, || params.fit(fleet.values()));
        let mut model = fitted.with_context(|| format!("cannot train on {}", self.readings))?;

        let mut notes = [fleet.notes(), model.notes()].concat();
        if let Some(earlier) = &earlier {
            let inherited = model.inherit_labels(earlier, fleet.metrics(), fleet.values());
            inherited.context("the labels of the model that is there cannot be carried over; pass --forget-labels")?;
            let bad = |model: &HealthModel| model.clusters().iter().filter(|one| one.label() == Label::Bad).count();
            let (out, then, now) = (self.out.display(), bad(earlier), bad(&model));
            notes.push(format!(
                "labels were carried over from the earlier {out}: clusters labelled bad, {then} then and {now} now"
            ));
        }
        if let Some(column) = &self.label_column {
            model.label_by_example(fleet.metrics(), fleet.values(), row_labels(&fleet, column)?)?;
        }
        source.config.labels.give(&mut model)?;
        self.labels.give(&mut model)?;
        model.save(&self.out)?;

        let (summary, correlation) = rayon::join(|| fleet.summary(), || correlation(&fleet));
        let devices: Vec<_> = summary.iter().map(|device| summary_json(fleet.metrics(), device)).collect();
        let coefficients = json!(correlation.values);
        let figures = vec![summary_table(fleet.metrics(), summary).into(), correlation.into()];
        Ok(label::describe(&model, figures, notes)?.key("devices", devices).key("correlation", coefficients))
    }

    fn params(&self, fleet: &Table, earlier: Option<&HealthModel>) -> anyhow::Result<HealthParams> {
        let params = params(fleet).false_alarm_rate(self.false_alarms).window(self.window).seed(self.seed);
        let params = if self.paper { params.paper() } else { params };
        // Labelled clusters stay apart more surely at the k at which they were told apart.
        Ok(match (self.algorithm, self.k.or(earlier.filter(|_| !self.paper).map(|earlier| earlier.clusters().len()))) {
            (Algorithm::Kmeans, None) => params,
            (Algorithm::Kmeans, Some(k)) => params.k(k),
            (Algorithm::GaussianMixture, k) => params.clusterer(GaussianMixture::new(k.unwrap_or(2))),
            (Algorithm::Dbscan, _) if self.k.is_some() => bail!("DBSCAN finds the number of clusters itself: drop --k"),
            (Algorithm::Dbscan, _) => params.clusterer(Dbscan::default()),
        })
    }
}

fn row_labels(fleet: &Table, column: &str) -> anyhow::Result<Vec<Option<Label>>> {
    let texts = fleet.text(column).with_context(|| format!("the table has no column of labels called `{column}`"))?;
    let label = |(row, text): (usize, &str)| match &*text.to_lowercase() {
        "" => Ok(None),
        "good" => Ok(Some(Label::Good)),
        "bad" => Ok(Some(Label::Bad)),
        _ => bail!("reading {} has `{text}` in `{column}`, where a label is `good`, `bad` or empty", row + 1),
    };
    texts.iter().enumerate().map(label).collect()
}

pub(crate) fn correlation(fleet: &Table) -> Matrix {
    let labels = fleet.metrics().iter().map(|metric| metric.name.clone()).collect();
    let values = fleet.correlation().rows().into_iter().map(|row| row.to_vec()).collect();
    Matrix { title: "Correlation".to_owned(), labels, values }
}

fn summary_table(metrics: &[Metric], devices: Vec<DeviceSummary>) -> figure::Table {
    let spread = |&Spread { count, min, mean, max }: &Spread| {
        if count == 0 { String::new() } else { [min, mean, max].map(number).join(" / ") }
    };
    let row = |DeviceSummary { device, firmware, readings, metrics }| {
        [device, firmware, number(readings as f64)].into_iter().chain(metrics.iter().map(spread)).collect()
    };
    let header = ["device", "firmware", "readings"].map(String::from).into_iter();
    figure::Table {
        title: "Devices (min / mean / max)".to_owned(),
        header: header.chain(metrics.iter().map(Metric::label)).collect(),
        rows: devices.into_iter().map(row).collect(),
    }
}

fn summary_json(metrics: &[Metric], summary: &DeviceSummary) -> Value {
    let spread = |(metric, Spread { min, mean, max, .. }): (&Metric, &Spread)| {
        (metric.name.clone(), json!({ "min": min, "mean": mean, "max": max }))
    };
    let spreads: Value = metrics.iter().zip(&summary.metrics).map(spread).collect();
    json!({ "device": summary.device, "firmware": summary.firmware, "readings": summary.readings, "metrics": spreads })
}
