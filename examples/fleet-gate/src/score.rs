//! `score`.

use std::fmt::Write;
use std::path::PathBuf;

use fieldtest_core::figure::{Chart, Series, Span, Tone};
use fieldtest_core::{Finding, Report};
use fieldtest_example_common::{Outcome, Output};
use fieldtest_kmeans::{HealthModel, Window};
use serde_json::Value;

use crate::source::{Place, Source};

#[derive(clap::Args)]
pub(crate) struct Score {
    /// A model from `train`
    model: PathBuf,
    /// The readings of one device or several, the oldest first
    #[arg(value_name = "CSV")]
    readings: Place,
    /// Score against this firmware line alone [default: the one that a device first announces]
    #[arg(long, value_name = "FIRMWARE")]
    like: Option<String>,
}

impl Score {
    pub(crate) fn run(self, source: &Source, output: &Output) -> anyhow::Result<Outcome> {
        let (model, table) = (HealthModel::load(&self.model)?, source.load(&self.readings)?);
        let mut by_device = Vec::new();
        for (_, readings) in table.by_device() {
            // Only the first row's firmware is known without looking ahead.
            let window = Window::new(readings.metrics(), readings.values()).firmware(readings.firmwares().get(0));
            by_device.push(model.score(&self.like.iter().fold(window, Window::like))?.into_iter());
        }
        let scores: Vec<_> =
            table.device_ids().codes().iter().filter_map(|&device| by_device[device as usize].next()).collect();

        let mut csv = String::from("cluster,score,anomalous\n");
        for row in scores.iter().filter(|_| !output.json) {
            let cluster = row.cluster.map(|cluster| cluster.to_string()).unwrap_or_default();
            writeln!(csv, "{cluster},{:.3},{}", row.score, row.anomalous)?;
        }
        let points = scores.iter().enumerate().map(|(row, scored)| (row as f64 + 1.0, scored.score)).collect();
        let chart = Chart {
            title: "Anomaly score".to_owned(),
            x_label: "row".to_owned(),
            y_label: "score".to_owned(),
            series: vec![Series { name: "score".to_owned(), points, tone: Tone::Plain }],
            bands: vec![Span { label: "normal".to_owned(), from: 0.0, to: 1.0, tone: Tone::Good }],
        };
        let counted =
            format!("{} of {} rows are anomalous", scores.iter().filter(|row| row.anomalous).count(), scores.len());
        Ok(Outcome::done(csv)
            .key("cluster", scores.iter().map(|row| row.cluster).collect::<Value>())
            .key("score", scores.iter().map(|row| row.score).collect::<Value>())
            .key("anomalous", scores.iter().map(|row| row.anomalous).collect::<Value>())
            .showing(Report::new(self.readings.to_string()).with(Finding::pass("scoring", counted)).figure(chart)))
    }
}
