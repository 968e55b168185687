//! `label`, and how a model is shown.

use std::path::PathBuf;

use anyhow::ensure;
use fieldtest_core::text::{number, printable};
use fieldtest_core::{Figure, Finding, Report, figure};
use fieldtest_example_common::Outcome;
use fieldtest_kmeans::health::{self, Cluster, HealthModel, Suggestion};
use serde_json::{Value, json};

/// The labels given on a command line, or in the configuration.
#[derive(Default, clap::Args, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Labels {
    /// Label these clusters bad
    #[arg(long, value_delimiter = ',', value_name = "CLUSTERS")]
    bad: Vec<usize>,
    /// Label these clusters good
    #[arg(long, value_delimiter = ',', value_name = "CLUSTERS")]
    good: Vec<usize>,
    /// Give each cluster that has no label the suggested one
    #[arg(long)]
    accept_suggestions: bool,
}

impl Labels {
    /// Returns whether there were any to give.
    pub(crate) fn give(&self, model: &mut HealthModel) -> anyhow::Result<bool> {
        ensure!(!self.bad.iter().any(|cluster| self.good.contains(cluster)), "a cluster cannot be both good and bad");
        let suggested = model.suggestions().into_iter().map(|suggestion| suggestion.label).enumerate();
        let unlabelled = suggested.filter(|&(cluster, _)| model.clusters()[cluster].given_label.is_none());
        let labels: Vec<_> = (unlabelled.filter(|_| self.accept_suggestions))
            .chain(self.bad.iter().map(|&cluster| (cluster, health::Label::Bad)))
            .chain(self.good.iter().map(|&cluster| (cluster, health::Label::Good)))
            .collect();
        labels.iter().try_for_each(|&(cluster, label)| model.label(cluster, label))?;
        Ok(!labels.is_empty())
    }
}

#[derive(clap::Args)]
pub(crate) struct Label {
    /// A model from `train`, which is changed in place
    model: PathBuf,
    #[command(flatten)]
    labels: Labels,
}

impl Label {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let mut model = HealthModel::load(&self.model)?;
        if self.labels.give(&mut model)? {
            model.save(&self.model)?;
        }
        describe(&model, Vec::new(), model.notes().to_vec())
    }
}

/// The model as text, as JSON and as the plots from which to label it.
pub(crate) fn describe(model: &HealthModel, figures: Vec<Figure>, notes: Vec<String>) -> anyhow::Result<Outcome> {
    let (clusters, names) = (model.clusters(), model.metrics().iter().map(|metric| &*metric.name).collect::<Vec<_>>());
    let readings = number(model.readings() as f64);
    let headline =
        format!("{readings} readings in {} clusters, with an inertia of {}", clusters.len(), number(model.inertia()));
    let mut report = Report::new("the fleet").with(Finding::pass("training", &headline)).seed(model.seed());
    report.figures = model.figures(&[])?;
    report.figures.extend(firmware_table(model).map(Figure::from).into_iter().chain(figures));
    report.notes = notes;

    let cluster = |(cluster, suggested): (&Cluster, Suggestion)| json!({ "size": cluster.size, "label": cluster.label(), "centroid": cluster.centroid, "suggested": suggested });
    let counts = model.firmware_counts().into_iter().map(|(firmware, counts)| (firmware.to_owned(), json!(counts)));
    let note_lines: String = report.notes.iter().map(|note| format!("note: {}\n", printable(note))).collect();
    Ok(Outcome::done(format!("{headline}\n\n{}{note_lines}", tables_as_text(&report)))
        .key("readings", model.readings())
        .key("metrics", names)
        .key("k", clusters.len())
        .key("inertia", model.inertia())
        .key("clusters", clusters.iter().zip(model.suggestions()).map(cluster).collect::<Value>())
        .key("firmwares", counts.collect::<Value>())
        .key("seed", model.seed())
        .key("k_scores", json!(model.k_scores()))
        .key("missing_values", model.missing_values())
        .key("notes", report.notes.clone())
        .showing(report))
}

/// Each of a report's tables, and a blank line after it.
pub(crate) fn tables_as_text(report: &Report) -> String {
    let text = |figure: &Figure| if let Figure::Table(table) = figure { format!("{table}\n\n") } else { String::new() };
    report.figures.iter().map(text).collect()
}

fn firmware_table(model: &HealthModel) -> Option<figure::Table> {
    let counts = model.firmware_counts();
    let columns = model.clusters().iter().enumerate().map(|(index, cluster)| format!("{index} ({})", cluster.label()));
    let row = |(firmware, counts): (&&str, &Vec<usize>)| {
        [(*firmware).to_owned()].into_iter().chain(counts.iter().map(|&count| number(count as f64))).collect()
    };
    counts.keys().any(|firmware| !firmware.is_empty()).then(|| figure::Table {
        title: "Readings per firmware and cluster".to_owned(),
        header: ["firmware".to_owned()].into_iter().chain(columns).collect(),
        rows: counts.iter().map(row).collect(),
    })
}
