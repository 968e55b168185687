//! `evaluate`.

use std::path::PathBuf;

use fieldtest_core::{duration, text};
use fieldtest_example_common::Outcome;
use fieldtest_kmeans::HealthModel;
use fieldtest_status::{Evaluation, Recommendations};
use serde_json::Value;

use crate::gate::Gate;
use crate::label::tables_as_text;
use crate::source::{Place, Source};

#[derive(clap::Args)]
pub(crate) struct Evaluate {
    /// The business drivers, requirements and engineering view, in TOML
    plan: PathBuf,
    /// A model from `train`
    model: PathBuf,
    /// The fleet's readings
    #[arg(value_name = "CSV")]
    readings: Place,
    /// Write each device's recommended polling interval, for `--config`
    #[arg(long, value_name = "TOML")]
    intervals: Option<PathBuf>,
    #[command(flatten)]
    gate: Gate,
}

impl Evaluate {
    pub(crate) fn run(self, source: &Source) -> anyhow::Result<Outcome> {
        let (plan, model) = (Evaluation::load(&self.plan)?, HealthModel::load(&self.model)?);
        let fleet = source.load(&self.readings)?;
        let results = self.gate.judge_each(&model, &fleet)?;
        let advice = Recommendations::of(&fleet, &results);
        let intervals: Value = advice.intervals().map(|(device, every)| (device, duration::format(every))).collect();
        if let Some(path) = &self.intervals {
            text::write(path, advice.intervals_toml())?;
        }

        let mut report = plan.report(&fleet, &results);
        let text = format!("{}{report}", tables_as_text(&report));
        report.figures.extend(model.figures(&[])?);
        Ok(Outcome::judged(report).text(text).key("intervals", intervals))
    }
}
