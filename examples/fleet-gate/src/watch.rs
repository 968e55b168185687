//! `watch`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use fieldtest_core::{Finding, Report, duration};
use fieldtest_example_common::Outcome;
use fieldtest_kmeans::HealthModel;
use fieldtest_status::Table;

use crate::gate::{self, Gate};
use crate::progress::StatusLine;
use crate::source::Source;

/// The most readings that a run may ask for, or discard while the device settles.
const MAX_READINGS: u32 = 1_000_000;

#[derive(clap::Args)]
pub(crate) struct Watch {
    /// A model from `train`
    model: PathBuf,
    /// The broker, such as mqtt://localhost:1883
    #[arg(long, value_name = "URL")]
    broker: Option<String>,
    /// The device's id
    #[arg(long, value_name = "ID")]
    device: String,
    /// How many readings to judge
    #[arg(long, default_value_t = 60, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_READINGS)))]
    readings: u32,
    /// How long to wait for them all
    #[arg(long, default_value = "15m", value_parser = duration::parse)]
    timeout: Duration,
    /// Ignore start-up: the readings of this long after the first
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    settle: Option<Duration>,
    /// The version that was flashed. If the device announces another, or none, the verdict is inconclusive
    #[arg(long, value_name = "VERSION")]
    firmware: Option<String>,
    /// Keep the judged readings, to `compare` the next release with
    #[arg(long, value_name = "CSV")]
    save: Option<PathBuf>,
    #[command(flatten)]
    gate: Gate,
}

impl Watch {
    pub(crate) async fn run(self, source: &Source) -> anyhow::Result<Outcome> {
        let model = HealthModel::load(&self.model)?;
        // A misspelt option should not wait for the readings to be found out.
        drop(self.gate.judge_live(&model, &self.device, &Table::from_readings(source.schema(), [])?)?);

        let (readings, while_settling) = self.listen(source).await?;
        let mut report = match self.wrong_firmware(&readings, while_settling) {
            Some(finding) => self.report().with(finding),
            None => self.judge(&model, &readings)?,
        };
        report.notes.extend_from_slice(readings.notes());
        Ok(Outcome::judged(report).key("readings", readings.len()))
    }

    /// The readings to judge, and the last firmware that the device announced before them.
    async fn listen(&self, source: &Source) -> anyhow::Result<(Table, Option<String>)> {
        let mut feed = source.feed(self.broker.as_deref()).await?;
        let mut announced = None;
        if let Some(settle) = self.settle {
            let first = feed.window(&self.device, 1, self.timeout).await?;
            if first.is_empty() {
                return Ok((first, None));
            }
            let rest = feed.window(&self.device, MAX_READINGS as usize, settle).await?;
            announced = gate::announced(&first).chain(gate::announced(&rest)).last().map(str::to_owned);
        }
        let (mut line, wanted, start) = (StatusLine::new(), self.readings as usize, Instant::now());
        line.show(|| {
            format!("waiting up to {} for {wanted} readings of {}", duration::format(self.timeout), self.device)
        });
        let progress = |count: usize, left: Option<Duration>| {
            let left = left.map(|left| {
                let warning = if start.elapsed() + left > self.timeout { ", which is past --timeout" } else { "" };
                format!(", about {} to go{warning}", duration::format(Duration::from_secs(left.as_secs() + 1)))
            });
            line.show(|| format!("{count} of {wanted} readings{}", left.unwrap_or_default()));
        };
        Ok((feed.window_with(&self.device, wanted, self.timeout, progress).await?, announced))
    }

    fn report(&self) -> Report {
        Report::new(format!("device {}", self.device))
    }

    /// Readings of another version say nothing about the one under test, be they good or bad.
    fn wrong_firmware(&self, readings: &Table, while_settling: Option<String>) -> Option<Finding> {
        let (device, wanted) = (&self.device, self.firmware.as_deref().filter(|_| !readings.is_empty())?);
        let mut announced: Vec<&str> = gate::announced(readings).collect();
        announced.extend(while_settling.as_deref().filter(|_| announced.is_empty()));
        let message = match announced.iter().find(|&&firmware| firmware != wanted) {
            Some(other) => format!("device {device} runs firmware {other}, not {wanted}: the flash may have failed"),
            None if announced.is_empty() => {
                format!("device {device} announced no firmware, so {wanted} is not confirmed")
            }
            None => return None,
        };
        Some(Finding::inconclusive("firmware", message))
    }

    fn judge(&self, model: &HealthModel, readings: &Table) -> anyhow::Result<Report> {
        let (device, count, wanted) = (&self.device, readings.len(), self.readings as usize);
        let waited = duration::format(self.timeout);
        if readings.is_empty() {
            return Ok(self
                .report()
                .with(Finding::inconclusive("readings", format!("device {device} was silent for {waited}"))));
        }
        if let Some(path) = &self.save {
            readings.save(path)?;
        }
        let mut report = self.gate.judge_live(model, device, readings)?;
        report.figures.extend(model.figures(&[gate::window(device, readings)])?);
        let short = format!("device {device} sent only {count} of {wanted} readings in {waited}");
        Ok(if count < wanted { report.with(Finding::inconclusive("readings", short)) } else { report })
    }
}
