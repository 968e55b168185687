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
mod gaps;
mod leak;
mod limits;
mod silence;
mod stuck;
mod timeline;

use fieldtest_core::Report;
use rayon::prelude::*;

use crate::{Schema, Table, Timestamp};
pub(crate) use boots::{LOOP, reboots_in};
pub(crate) use gaps::stops;
use gaps::{Cause, Gap};
pub(crate) use limits::breach;
pub(crate) use timeline::Timeline;

/// The checks, named `limits`, `reboots`, `silence`, `leak`, `filling` and `stuck` in a report.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Checks {
    reboots: usize,
    sleeps: bool,
    live: bool,
    until: Option<Timestamp>,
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

    /// For readings that were listened to without a break, as a `Feed`'s window is, so that every gap is the device's.
    ///
    /// Otherwise a gap is the collector's if every device shares it, or if the device's count of messages ran on.
    pub fn live(self) -> Self {
        Self { live: true, ..self }
    }

    /// Says when listening ended, so that silence after the last reading counts too.
    pub fn until(self, time: Timestamp) -> Self {
        Self { until: Some(time), ..self }
    }

    /// Runs every check on each device of the table. The hard limits are those of its schema.
    pub fn judge(&self, table: &Table) -> Report {
        let reports = self.judge_each(table);
        let devices = reports.len();
        let reports = reports.into_iter().map(|(_, report)| report);
        let mut report = reports.reduce(Report::and).unwrap_or_else(|| Report::new("checks over time"));
        if devices > 1 {
            report.title = format!("{devices} devices");
        }
        report
    }

    /// The same with a report for each device, in order of first appearance.
    pub fn judge_each(&self, table: &Table) -> Vec<(String, Report)> {
        let timelines = Timeline::of_each(table);
        let mut gaps: Vec<_> = timelines.iter().map(gaps::find).collect();
        if !self.live {
            gaps::attribute(table, &timelines, &mut gaps);
        }
        for ((timeline, gaps), stop) in timelines.iter().zip(&mut gaps).zip(stops(timelines.iter())) {
            gaps.extend(self.last_gap(timeline, stop));
        }
        let devices = table.device_ids().names().par_iter().zip(timelines).zip(gaps);
        devices
            .map(|((id, timeline), gaps)| (id.clone(), self.judge_device(id, &timeline, &gaps, table.schema())))
            .collect()
    }

    /// The silence after a device's last reading. `stop` is how long other devices went on.
    fn last_gap(&self, timeline: &Timeline<'_>, stop: Option<f64>) -> Option<Gap> {
        let (length, cause) = match self.until {
            Some(until) => (crate::reading::seconds(until) - timeline.times.as_ref()?.last()?, Cause::Device),
            None => (stop?, Cause::Stopped),
        };
        (length > gaps::longest_pause(timeline.period?)).then_some(Gap { row: timeline.len, length, cause })
    }

    fn judge_device(&self, device: &str, timeline: &Timeline<'_>, gaps: &[Gap], schema: &Schema) -> Report {
        let report = Report::new(if device.is_empty() { "the device".to_owned() } else { format!("device {device}") });
        let reboots = reboots_in(timeline);
        // A gap may hide a reboot, so a leak is not followed across either.
        let breaks = reboots
            .iter()
            .flatten()
            .copied()
            .chain(gaps.iter().map(|gap| gap.row).filter(|&row| row < timeline.len))
            .collect();

        let mut report = limits::check(report, timeline, schema);
        report = if self.sleeps {
            report.skipped("reboots", "the device sleeps").skipped("silence", "the device sleeps")
        } else {
            let report = boots::check(report, timeline, reboots.as_deref(), self.reboots);
            silence::check(report, timeline, gaps)
        };
        report = stuck::check(leak::check(report, timeline, breaks), timeline, self.sleeps);
        if !device.is_empty() {
            report
                .findings
                .iter_mut()
                .for_each(|finding| finding.message.insert_str(0, &format!("{}: ", report.title)));
        }
        report
    }
}
