//! The gate itself, which is the health model and the checks over time together; and `judge`.

use std::path::PathBuf;

use anyhow::Context;
use fieldtest_core::{Finding, Report};
use fieldtest_example_common::Outcome;
use fieldtest_kmeans::{HealthModel, Window};
use fieldtest_status::{Checks, Schema, Table};
use rayon::prelude::*;

use crate::source::{Place, Source};

const PLOTTED_DEVICES: usize = 6;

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
    /// Judge against this firmware line alone [default: the one that the device announces, or else the most similar]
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
    /// The verdict on one device that was listened to without a break.
    pub(crate) fn judge_live(&self, model: &HealthModel, device: &str, readings: &Table) -> anyhow::Result<Report> {
        self.judge(model, device, readings, self.checks().live().judge(readings))
    }

    /// Each device's id and verdict.
    pub(crate) fn judge_each(&self, model: &HealthModel, fleet: &Table) -> anyhow::Result<Vec<(String, Report)>> {
        let devices = fleet.by_device().into_par_iter().zip(self.checks().judge_each(fleet));
        let judge = |((id, readings), (_, over_time)): ((String, Table), _)| {
            self.judge(model, &id, &readings, over_time).map(|report| (id, report))
        };
        devices.map(judge).collect()
    }

    fn checks(&self) -> Checks {
        let checks = Checks::default().allow_reboots(self.allow_reboots);
        if self.sleeps { checks.sleeping() } else { checks }
    }

    fn judge(&self, model: &HealthModel, device: &str, readings: &Table, over_time: Report) -> anyhow::Result<Report> {
        let window = self.like.iter().fold(window(device, readings), Window::like);
        let allowances = self.allowances.read(readings.schema())?.into_iter();
        let mut report =
            model.judge_window(&allowances.fold(window, |window, (name, amount)| window.allow(name, amount)))?;
        // Paper mode is there to show what the paper's method does alone.
        if model.is_paper() {
            return Ok(report);
        }
        if over_time.findings.is_empty() {
            // None of them applies to these metrics, which takes nothing from the model's verdict.
            report.not_run.extend(over_time.not_run);
            return Ok(report);
        }
        Ok(report.and(over_time))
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
        let results = self.gate.judge_each(&model, &table)?;
        let devices = results.len();
        let verdicts: serde_json::Value =
            results.iter().map(|(id, report)| (id.clone(), serde_json::json!(report.verdict()))).collect();

        // The plots have room for few devices, and those that failed come first.
        let mut shown: Vec<_> = (0..devices).collect();
        shown.sort_by_cached_key(|&device| std::cmp::Reverse(results[device].1.verdict()));
        let readings_of = |&device: &usize| {
            let rows: Vec<_> =
                (0..table.len()).filter(|&row| table.device_ids().codes()[row] as usize == device).collect();
            (&results[device].0, table.select_rows(&rows))
        };
        let shown: Vec<_> = shown.iter().take(PLOTTED_DEVICES).map(readings_of).collect();
        let figures = model.figures(&shown.iter().map(|(id, rows)| window(id, rows)).collect::<Vec<_>>())?;

        let nothing =
            || Report::new(self.readings.to_string()).with(Finding::inconclusive("readings", "there are no readings"));
        let mut report = results.into_iter().map(|(_, report)| report).reduce(Report::and).unwrap_or_else(nothing);
        if devices > 1 {
            report.title = format!("{devices} devices");
        }
        report.figures.extend(figures);
        report.notes.extend_from_slice(table.notes());
        Ok(Outcome::judged(report).key("devices", verdicts))
    }
}
