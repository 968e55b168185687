//! Checks of a device over time, which need no training: hard limits, leaks, reboots, silence and stuck metrics.
//!
//! ```
//! use fieldtest_status::ndarray::Array2;
//! use fieldtest_status::{Checks, Schema, Table, Verdict};
//!
//! let heap = Array2::from_shape_fn((60, 1), |(reading, _)| 40_000.0 - 50.0 * reading as f64);
//! let window = Table::new(vec![Schema::default().metric("free_heap")], heap)?;
//!
//! let report = Checks::default().judge(&window);
//! assert_eq!(report.verdict(), Verdict::Fail);
//! assert!(report.to_string().contains("free_heap falls steadily"));
//! # Ok::<(), fieldtest_status::Error>(())
//! ```

mod boots;
mod leak;
mod limits;
mod silence;
mod stuck;
mod timeline;

use fieldtest_core::Report;

use crate::Table;
pub(crate) use timeline::Timeline;

/// The checks, named `limits`, `reboots`, `silence`, `leak`, `filling` and `stuck` in a report.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Checks {
    reboots: usize,
    sleeps: bool,
    until: Option<f64>,
}

impl Checks {
    /// Accepts this many reboots of each device: none unless set.
    pub fn allow_reboots(self, reboots: usize) -> Self {
        Self { reboots, ..self }
    }

    /// For devices that sleep between readings, and so boot at each wake and fall silent on purpose.
    pub fn sleeping(self) -> Self {
        Self { sleeps: true, ..self }
    }

    /// Says when listening ended, in seconds since 1970, so that silence after the last reading counts too.
    pub fn until(self, time: f64) -> Self {
        Self { until: Some(time), ..self }
    }

    /// Runs every check on each device of the table. The hard limits are those of its schema.
    pub fn judge(&self, table: &Table) -> Report {
        let devices = table.by_device();
        let reports = devices.iter().map(|(device, readings)| self.judge_device(device, readings));
        let mut report = reports.reduce(Report::and).unwrap_or_else(|| Report::new("checks over time"));
        if devices.len() > 1 {
            report.title = format!("{} devices", devices.len());
        }
        report
    }

    fn judge_device(&self, device: &str, readings: &Table) -> Report {
        let timeline = Timeline::of(readings);
        let report = Report::new(if device.is_empty() { "the device".to_owned() } else { format!("device {device}") });
        let (reboots, gaps) = (boots::find(&timeline), silence::find(&timeline));
        // A gap may hide a reboot, so a leak is not followed across either.
        let breaks: Vec<usize> = reboots.iter().flatten().chain(&gaps).copied().collect();

        let mut report = limits::check(report, &timeline, readings.schema());
        report = if self.sleeps {
            report.skipped("reboots", "the device sleeps").skipped("silence", "the device sleeps")
        } else {
            let report = boots::check(report, &timeline, reboots.as_deref(), self.reboots);
            silence::check(report, &timeline, &gaps, self.until)
        };
        report = stuck::check(leak::check(report, &timeline, breaks), &timeline);
        if !device.is_empty() {
            report
                .findings
                .iter_mut()
                .for_each(|finding| finding.message.insert_str(0, &format!("{}: ", report.title)));
        }
        report
    }
}
