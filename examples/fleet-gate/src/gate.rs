//! The gate itself, which is the health model and the checks over time together; and `judge`.

use std::path::PathBuf;

use anyhow::Context;
use fieldtest_core::{Finding, Report};
use fieldtest_example_common::Outcome;
use fieldtest_kmeans::{HealthModel, Window};
use fieldtest_status::{Checks, Schema, Table};

use crate::source::{Place, Source};

/// Intended costs.
#[derive(Default, clap::Args)]
pub(crate) struct Allowances {
    /// Accept an intended cost, such as free_heap=8kB
    #[arg(long, value_name = "METRIC=AMOUNT")]
    allow: Vec<String>,
}

impl Allowances {
    /// Each metric's name and amount, in its own unit.
    pub(crate) fn read(&self, schema: &Schema) -> anyhow::Result<Vec<(String, f64)>> {
        let read = |text: &String| {
            let (name, amount) =
                text.split_once('=').with_context(|| format!("--allow {text}: write it as free_heap=8kB"))?;
            Ok((schema.canonical(name), schema.difference(name, amount)?))
        };
        self.allow.iter().map(read).collect()
    }
}

/// What a device is held to.
#[derive(Default, clap::Args)]
pub(crate) struct Gate {
    /// Judge against this firmware line alone [default: the one that the device announces, or else the whole fleet]
    #[arg(long, value_name = "FIRMWARE")]
    like: Option<String>,
    #[command(flatten)]
    allowances: Allowances,
    /// Accept this many reboots of a device
    #[arg(long, default_value_t = 0, value_name = "N")]
    allow_reboots: usize,
    /// The device sleeps between readings, so reboots and silence are not faults
    #[arg(long)]
    sleeps: bool,
}

/// One device's readings as the model takes them.
pub(crate) fn window<'a>(device: &str, readings: &'a Table) -> Window<'a> {
    let firmware = announced(readings).last().unwrap_or_default();
    Window::new(readings.metrics(), readings.values()).times(readings.times()).device(device).firmware(firmware)
}

/// The firmware of each reading that names one.
pub(crate) fn announced(readings: &Table) -> impl Iterator<Item = &str> {
    readings.firmwares().iter().filter(|firmware| !firmware.is_empty())
}

impl Gate {
    /// The verdict on one device.
    pub(crate) fn judge(&self, model: &HealthModel, device: &str, readings: &Table) -> anyhow::Result<Report> {
        let window = self.like.iter().fold(window(device, readings), Window::like);
        let allowances = self.allowances.read(readings.schema())?.into_iter();
        let mut report =
            model.judge_window(&allowances.fold(window, |window, (name, amount)| window.allow(name, amount)))?;
        // Paper mode is there to show what the paper's method does alone.
        if model.is_paper() {
            return Ok(report);
        }
        let checks = Checks::default().allow_reboots(self.allow_reboots);
        let over_time = if self.sleeps { checks.sleeping() } else { checks }.judge(readings);
        if over_time.findings.is_empty() {
            // None of them applies to these metrics, which takes nothing from the model's verdict.
            report.not_run.extend(over_time.not_run);
            return Ok(report);
        }
        Ok(report.and(over_time))
    }

    /// Each device's id and verdict.
    pub(crate) fn judge_each(
        &self,
        model: &HealthModel,
        devices: &[(String, Table)],
    ) -> anyhow::Result<Vec<(String, Report)>> {
        devices.iter().map(|(id, readings)| Ok((id.clone(), self.judge(model, id, readings)?))).collect()
    }
}

#[derive(clap::Args)]
pub(crate) struct Judge {
    /// A model from `train`
    model: PathBuf,
    /// The readings of one device or several
    #[arg(value_name = "CSV")]
    readings: Place,
    #[command(flatten)]
    gate: Gate,
}

impl Judge {
    pub(crate) fn run(self, source: &Source) -> anyhow::Result<Outcome> {
        let (model, table) = (HealthModel::load(&self.model)?, source.load(&self.readings)?);
        let devices = table.by_device();
        let results = self.gate.judge_each(&model, &devices)?;
        let verdicts: serde_json::Value =
            results.iter().map(|(id, report)| (id.clone(), serde_json::json!(report.verdict()))).collect();

        // The plots have room for few devices, and those that failed come first.
        let mut shown: Vec<_> = results
            .iter()
            .zip(&devices)
            .map(|((_, report), (id, rows))| (report.verdict(), window(id, rows)))
            .collect();
        shown.sort_by_key(|(verdict, _)| std::cmp::Reverse(*verdict));
        let figures = model.figures(&shown.into_iter().map(|(_, window)| window).collect::<Vec<_>>())?;

        let nothing =
            || Report::new(self.readings.to_string()).with(Finding::inconclusive("readings", "there are no readings"));
        let mut report = results.into_iter().map(|(_, report)| report).reduce(Report::and).unwrap_or_else(nothing);
        if devices.len() > 1 {
            report.title = format!("{} devices", devices.len());
        }
        report.figures.extend(figures);
        report.notes.extend_from_slice(table.notes());
        Ok(Outcome::judged(report).key("devices", verdicts))
    }
}
