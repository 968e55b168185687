//! The plots from which a developer labels clusters.

use fieldtest_core::figure::{Bars, Chart, Group, Pairs, Series, Table, Tone};
use fieldtest_core::text::number;
use fieldtest_core::{Figure, Metric};

use super::{HealthError, HealthModel, KScore, Label, Window};

/// More metrics or devices than these make plots too small or too crowded to read.
const MAX_COLUMNS: usize = 6;
const MAX_DEVICES: usize = 6;
const ROWS_OF_A_DEVICE: usize = 100;

impl HealthModel {
    /// Each cluster's size, label and centre, and the label suggested for it.
    pub fn cluster_table(&self) -> Table {
        let names = self.metrics().iter().map(Metric::label);
        let header = ["cluster", "readings", "label"].map(String::from).into_iter().chain(names);
        let rows = self.clusters().iter().zip(self.suggestions()).enumerate().map(|(index, (cluster, suggested))| {
            let centre = cluster.centroid.iter().map(|value| value.map_or_else(String::new, number));
            let start = [index.to_string(), number(cluster.size as f64), cluster.label().to_string()];
            start.into_iter().chain(centre).chain([format!("{}: {}", suggested.label, suggested.reason)]).collect()
        });
        Table {
            title: "Clusters".to_owned(),
            header: header.chain(["suggested".to_owned()]).collect(),
            rows: rows.collect(),
        }
    }

    /// The clusters as a table and as scatter plots with `devices` drawn over them, the counts per firmware, and the
    /// curves from which k was chosen.
    pub fn figures(&self, devices: &[Window<'_>]) -> Result<Vec<Figure>, HealthError> {
        let names: Vec<_> = (self.clusters().iter().enumerate())
            .map(|(index, cluster)| format!("cluster {index} ({})", cluster.label()))
            .collect();
        let mut figures = vec![self.cluster_table().into(), self.pairs(&names, devices)?.into()];
        let counts = self.firmware_counts();
        if counts.keys().any(|firmware| !firmware.is_empty()) {
            let bar = |(firmware, counts): (&str, Vec<usize>)| {
                let name = if firmware.is_empty() { "unknown" } else { firmware };
                (name.to_owned(), counts.into_iter().map(|count| count as f64).collect())
            };
            let bars = counts.into_iter().map(bar).collect();
            figures.push(Bars { title: "Readings per firmware".to_owned(), parts: names, bars }.into());
        }
        if devices.is_empty() && !self.k_scores().is_empty() {
            figures.push(self.curve("silhouette", |score| score.silhouette).into());
            figures.push(self.curve("inertia", |score| score.inertia).into());
        }
        Ok(figures)
    }

    fn pairs(&self, names: &[String], devices: &[Window<'_>]) -> Result<Pairs, HealthError> {
        let shown: Vec<usize> = self.learned.space.metrics().take(MAX_COLUMNS).collect();
        let mut groups = Vec::new();
        for (cluster, name) in self.clusters().iter().zip(names) {
            let rows =
                cluster.sample.iter().map(|row| shown.iter().map(|&metric| row[metric].unwrap_or(f64::NAN)).collect());
            let tone = if cluster.label() == Label::Bad { Tone::Bad } else { Tone::Plain };
            groups.push(Group { name: name.clone(), rows: rows.collect(), tone });
        }
        for window in devices.iter().take(MAX_DEVICES) {
            let (columns, count) = (window.columns(self.metrics())?, window.values.nrows());
            let rows = (0..count).step_by(count.div_ceil(ROWS_OF_A_DEVICE).max(1));
            let rows = rows.map(|row| shown.iter().map(|&metric| window.value(row, columns[metric])).collect());
            groups.push(Group { name: format!("device {}", window.device), rows: rows.collect(), tone: Tone::Focus });
        }
        let columns = shown.iter().map(|&metric| self.metrics()[metric].label()).collect();
        Ok(Pairs { title: "The fleet by cluster".to_owned(), columns, groups })
    }

    fn curve(&self, name: &str, value: impl Fn(&KScore) -> f64) -> Chart {
        let points = self.k_scores().iter().map(|score| (score.k as f64, value(score))).collect();
        Chart {
            title: format!("Choice of k: {name} on a sample"),
            x_label: "k".to_owned(),
            y_label: name.to_owned(),
            series: vec![Series { name: name.to_owned(), points, tone: Tone::Plain }],
            bands: Vec::new(),
        }
    }
}
