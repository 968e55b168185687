//! The fifth step: advice worked out from the readings and their verdicts.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fieldtest_core::stats::{median, quantile, sorted};
use fieldtest_core::{Better, Metric, Report, Verdict, duration, figure};

use super::table;
use crate::Table;
use crate::checks::Timeline;

/// The period of readings that have no times, in seconds.
const ASSUMED_PERIOD: f64 = 10.0;
/// A sound firmware is polled this many times less often than it reported, down to once in five minutes.
const RELAXED: f64 = 6.0;
const LONGEST_RELAXED: f64 = 300.0;

/// Where one metric of a new device should lie: the middle 98% of the readings of the devices that passed.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SoundRange {
    /// The metric.
    pub metric: Metric,
    /// The first percentile.
    pub low: f64,
    /// The ninety-ninth percentile.
    pub high: f64,
}

/// What to do about one firmware.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct FirmwareAdvice {
    /// Its name, or nothing if its devices announce none.
    pub firmware: String,
    /// The devices that run it.
    pub devices: Vec<String>,
    /// The checks that any of them did not pass. If there are any, it is one to watch.
    pub concerns: BTreeSet<String>,
    /// How often to poll its devices: as often as they reported if it is one to watch, and otherwise less.
    pub interval: Duration,
}

/// Ranges for new devices, the firmwares to watch, and how often to poll each.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Recommendations {
    /// A range for each metric that is not a counter.
    pub ranges: Vec<SoundRange>,
    /// Advice for each firmware, those to watch first.
    pub firmwares: Vec<FirmwareAdvice>,
}

impl Recommendations {
    /// Works them out from a fleet's readings and each device's finished report.
    pub fn of(fleet: &Table, results: &[(String, Report)]) -> Self {
        let mut concerns: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
        for (device, report) in results.iter().filter(|(_, report)| !report.findings.is_empty()) {
            let troubles = report.findings.iter().filter(|finding| finding.verdict != Verdict::Pass);
            concerns.entry(device).or_default().extend(troubles.map(|finding| finding.check.clone()));
        }
        let devices: Vec<_> = fleet.summary().into_iter().zip(Timeline::of_each(fleet)).collect();
        let mut lines: BTreeMap<&str, Vec<(&String, &Timeline<'_>)>> = BTreeMap::new();
        for (summary, timeline) in &devices {
            lines.entry(&summary.firmware).or_default().push((&summary.device, timeline));
        }
        let advise = |(firmware, devices): (&str, Vec<(&String, &Timeline<'_>)>)| {
            let of_device = |id: &str| concerns.get(id).cloned().unwrap_or_else(|| ["not tested".to_owned()].into());
            let concerns: BTreeSet<_> = devices.iter().flat_map(|(id, _)| of_device(id)).collect();
            let period = median(devices.iter().map(|(_, timeline)| timeline.period.unwrap_or(ASSUMED_PERIOD)));
            let period = period.round().max(1.0);
            let seconds =
                if concerns.is_empty() { (RELAXED * period).min(LONGEST_RELAXED).max(period) } else { period };
            let devices = devices.iter().map(|&(id, _)| id.clone()).collect();
            FirmwareAdvice {
                firmware: firmware.to_owned(),
                devices,
                concerns,
                interval: Duration::from_secs(seconds as u64),
            }
        };
        let mut firmwares: Vec<_> = lines.into_iter().map(advise).collect();
        firmwares.sort_by_key(|advice| advice.concerns.is_empty());

        let passed = || devices.iter().filter(|(one, _)| concerns.get(&*one.device).is_some_and(BTreeSet::is_empty));
        let range = |metric: &Metric| {
            let values = sorted(
                passed().filter_map(|(_, timeline)| timeline.get(&metric.name)).flat_map(|(_, values)| values).copied(),
            );
            let (low, high) = (quantile(&values, 0.01), quantile(&values, 0.99));
            (!metric.counter && !values.is_empty()).then(|| SoundRange { metric: metric.clone(), low, high })
        };
        Self { ranges: fleet.metrics().iter().filter_map(range).collect(), firmwares }
    }

    /// Each device's polling interval.
    pub fn intervals(&self) -> impl Iterator<Item = (&str, Duration)> {
        self.firmwares.iter().flat_map(|advice| advice.devices.iter().map(|device| (device.as_str(), advice.interval)))
    }

    /// The same as the `[intervals]` table of a poller's configuration.
    pub fn intervals_toml(&self) -> String {
        let named = self.intervals().filter(|(device, _)| !device.is_empty());
        let intervals: toml::Table =
            named.map(|(device, every)| (device.to_owned(), duration::format(every).into())).collect();
        format!("[intervals]\n{intervals}")
    }

    pub(super) fn tables(&self) -> [figure::Table; 2] {
        let range = |SoundRange { metric, low, high }: &SoundRange| {
            let (low, high) = (metric.show(*low), metric.show(*high));
            let advice = match metric.better {
                Some(Better::Higher) => format!("at least {low}"),
                Some(Better::Lower) => format!("at most {high}"),
                None => format!("from {low} to {high}"),
            };
            vec![metric.name.clone(), advice, format!("{low} to {high}")]
        };
        let firmware = |FirmwareAdvice { firmware, devices, concerns, interval }: &FirmwareAdvice| {
            let concerns = concerns.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
            let advice = if concerns.is_empty() { "sound".to_owned() } else { format!("watch: {concerns}") };
            let name = if firmware.is_empty() { "unknown" } else { firmware };
            vec![name.to_owned(), devices.len().to_string(), advice, duration::format(*interval)]
        };
        [
            table(
                "5. Recommendations: ranges for new devices",
                ["metric", "keep it", "sound devices"],
                self.ranges.iter().map(range),
            ),
            table(
                "5. Recommendations: firmwares",
                ["firmware", "devices", "advice", "poll every"],
                self.firmwares.iter().map(firmware),
            ),
        ]
    }
}
