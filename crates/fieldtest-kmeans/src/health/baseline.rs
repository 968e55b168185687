//! Sets each metric's limits, by holding out whole devices.
//!
//! Readings in a row are not independent and each board has its own offsets, so the unit of evidence is the device:
//! the question is how far a new one's worst window may stand from the worst windows of the known ones.

use std::collections::{BTreeMap, BTreeSet};

use fieldtest_core::Metric;
use fieldtest_core::stats::{mean_and_deviation, median, quantile, sorted};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::member::{Extent, Member, Stay};
use super::score::Track;
use super::summary::{CREST, MEDIAN, STATISTICS, TROUGH};
use super::{Label, Learned};

/// With fewer devices than this, their spread says too little about the next one.
pub(super) const ENOUGH_DEVICES: usize = 5;
const TAIL_DEVICES: usize = 3;
/// The fewest readings that a baseline can be made of.
pub(super) const ENOUGH_READINGS: usize = 30;

/// Values are multiplied by these, so that on the low side and on the high side alike, more is further out.
pub(super) const SIGNS: [f64; 2] = [-1.0, 1.0];

/// The margin in standard deviations of a device's own windows: wider for a metric that wanders.
const STEADY_SWINGS: f64 = 2.0;
const WANDERING_SWINGS: f64 = 3.0;
/// Sound devices have brief dips and peaks of their own, so one must be this many times as large to count.
const BRIEF_MARGINS: f64 = 3.0;
/// The share by which a counter's rate must change to matter.
const RATE_TOLERANCE: f64 = 0.25;
/// Devices this many tolerances apart, with none between, are different products.
const GULF: f64 = 5.0;
/// A metric that fewer of the training windows have than this is one that a sound device may not send.
const ALWAYS: f64 = 0.98;

/// One statistic's limits on one side, each times the side's sign.
#[derive(Debug, Clone, Copy)]
pub(super) struct Limit {
    /// The furthest that a training device went.
    pub(super) seen: f64,
    pub(super) pass: f64,
    /// Between `pass` and this, it takes more devices to tell.
    pub(super) fail: f64,
}

/// One metric in one baseline.
#[derive(Debug, Clone)]
pub(super) struct Band {
    pub(super) limits: [[Limit; 2]; STATISTICS],
    /// The smallest change of level that matters.
    pub(super) margin: f64,
    pub(super) noise: f64,
    /// The least share of readings in which a training device usually sent it.
    pub(super) presence: f64,
    /// Whether a window without it cannot pass.
    pub(super) required: bool,
    pub(super) track: Option<Track>,
}

/// The healthy windows of one firmware line, or of one good cluster.
#[derive(Debug, Clone)]
pub(super) struct Baseline {
    /// `firmware NAME` or `cluster N`.
    pub(super) name: String,
    pub(super) devices: usize,
    pub(super) bands: Vec<Option<Band>>,
}

#[derive(Debug, Clone)]
pub(super) struct Baselines {
    pub(super) lines: BTreeMap<String, Baseline>,
    pub(super) clusters: Vec<Baseline>,
    /// For each metric, whether the whole fleet sends it.
    pub(super) always_sent: Vec<bool>,
}

/// The stays that make up one baseline, by device.
type Group<'a> = BTreeMap<&'a str, Vec<(&'a Member, &'a Stay)>>;

impl Baselines {
    pub(super) fn calibrate(learned: &Learned) -> Self {
        let (mut lines, mut clusters) = (BTreeMap::<&str, Group<'_>>::new(), BTreeMap::<usize, Group<'_>>::new());
        let all = || learned.members.iter().flat_map(|member| member.stays.iter().map(move |stay| (member, stay)));
        for (member, stay) in all().filter(|(_, stay)| learned.clusters[stay.cluster].label() == Label::Good) {
            clusters.entry(stay.cluster).or_default().entry(&member.device).or_default().push((member, stay));
            if !member.firmware.is_empty() {
                lines.entry(&member.firmware).or_default().entry(&member.device).or_default().push((member, stay));
            }
        }
        lines.retain(|_, group| has_enough_readings(group));
        let families = clusters.into_iter().flat_map(|(cluster, group)| {
            products(group, &learned.metrics).into_iter().map(move |product| (cluster, product))
        });
        let clusters: Vec<_> = families.filter(|(_, group)| has_enough_readings(group)).collect();

        let always_sent: Vec<bool> = (0..learned.metrics.len()).map(|metric| is_always_sent(all(), metric)).collect();
        let named_lines = lines.iter().map(|(line, group)| (format!("firmware {line}"), group));
        let named_clusters = clusters.iter().map(|(cluster, group)| (format!("cluster {cluster}"), group));
        let line_baselines = calibrate(learned, named_lines.collect(), |group, metric| {
            is_always_sent(group.values().flatten().copied(), metric)
        });
        Self {
            lines: lines.keys().map(|&line| line.to_owned()).zip(line_baselines).collect(),
            clusters: calibrate(learned, named_clusters.collect(), |_, metric| always_sent[metric]),
            always_sent,
        }
    }
}

/// Splits a cluster's devices wherever a metric leaves a gulf between them. A cluster drawn along Wi-Fi strength can
/// hold a 40 kB and a 220 kB product, and what lies between those is not healthy.
fn products<'a>(group: Group<'a>, metrics: &[Metric]) -> Vec<Group<'a>> {
    let telling =
        |(_, metric): &(usize, &Metric)| metric.tolerance.is_some() && !metric.counter && !metric.surroundings;
    let split = |groups: Vec<Group<'a>>, (index, metric): (usize, &Metric)| {
        let mut parts: Vec<Group<'a>> = Vec::new();
        for group in groups {
            let range = |stays: &[_]| {
                let ranges = extents(stays, index).into_iter().map(|extent| extent.ranges[MEDIAN]);
                ranges.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or([f64::NAN; 2])
            };
            let mut devices: Vec<_> = group.into_iter().map(|device| (range(&device.1), device)).collect();
            devices.sort_by(|a, b| a.0[0].total_cmp(&b.0[0]));
            let (mut part, mut top) = (Group::new(), f64::NAN);
            for ([low, high], (device, stays)) in devices {
                if low - top > GULF * metric.least_change(low) {
                    parts.push(std::mem::take(&mut part));
                }
                part.insert(device, stays);
                top = top.max(high);
            }
            parts.push(part);
        }
        parts
    };
    metrics.iter().enumerate().filter(telling).fold(vec![group], split)
}

fn has_enough_readings(group: &Group<'_>) -> bool {
    group.values().flatten().flat_map(|(member, _)| &member.counts).sum::<usize>() >= ENOUGH_READINGS
}

fn is_always_sent<'a>(stays: impl Iterator<Item = (&'a Member, &'a Stay)>, metric: usize) -> bool {
    let (with, all) = stays.fold((0, 0), |(with, all), (_, stay)| {
        (with + stay.extents[metric].as_ref().map_or(0, |extent| extent.windows), all + stay.windows)
    });
    with as f64 >= ALWAYS * all as f64
}

/// Makes a baseline of each group. The groups pool what they know of how devices differ.
fn calibrate(
    learned: &Learned,
    groups: Vec<(String, &Group<'_>)>,
    required: impl Fn(&Group<'_>, usize) -> bool,
) -> Vec<Baseline> {
    let baseline = |(name, group): &(String, &Group<'_>)| Baseline {
        name: name.clone(),
        devices: group.len(),
        bands: Vec::with_capacity(learned.metrics.len()),
    };
    let mut baselines: Vec<Baseline> = groups.iter().map(baseline).collect();
    let devices = groups.iter().flat_map(|(_, group)| group.keys()).collect::<BTreeSet<_>>().len();
    // Any metric can raise the alarm, by either of two limits, so they all share the rate.
    let own_metrics = learned.metrics.iter().filter(|metric| !metric.surroundings).count().max(1);
    for (index, metric) in learned.metrics.iter().enumerate() {
        let evidence: Vec<_> = groups.iter().map(|(_, group)| Evidence::gather(group, index, metric)).collect();
        let sides = if metric.better.is_some() { 1.0 } else { 2.0 };
        let rate = learned.false_alarm_rate / own_metrics as f64 / sides / 2.0;
        let pool = Pool::of(evidence.iter().flatten(), devices, rate);
        for ((baseline, (_, group)), evidence) in baselines.iter_mut().zip(&groups).zip(&evidence) {
            baseline.bands.push(evidence.as_ref().map(|evidence| evidence.band(&pool, required(group, index))));
        }
    }
    baselines
}

/// One metric over the devices of one group.
struct Evidence {
    /// For each statistic and side, each device's furthest window, times the sign.
    extremes: [[Vec<f64>; 2]; STATISTICS],
    margins: [f64; STATISTICS],
    noise: f64,
    presence: f64,
    track: Option<Track>,
}

impl Evidence {
    fn gather(group: &Group<'_>, index: usize, metric: &Metric) -> Option<Self> {
        let extents_of = |stays| extents(stays, index);
        let devices: Vec<Vec<&Extent>> =
            group.values().map(|stays| extents_of(stays)).filter(|all| !all.is_empty()).collect();
        if devices.is_empty() {
            return None;
        }
        let each = |measure: &dyn Fn(&Extent) -> f64| -> Vec<f64> {
            devices.iter().map(|all| all.iter().map(|extent| measure(extent)).fold(f64::MIN, f64::max)).collect()
        };
        // The upper quartile, so that one sick device of several does not widen the band for all.
        let usual = |measure: &dyn Fn(&Extent) -> f64| quantile(&sorted(each(measure)), 0.75);
        let tracks = group.values().flatten().filter_map(|(member, _)| member.tracks[index].clone());
        let track = tracks.reduce(Track::merge);

        let level = median(each(&|extent| extent.ranges[MEDIAN][1]));
        let least = if metric.counter { RATE_TOLERANCE * level } else { metric.least_change(level) };
        let noise = usual(&|extent| extent.noise);
        let swings = if track.as_ref().is_some_and(|track| track.wanders) { WANDERING_SWINGS } else { STEADY_SWINGS };
        Some(Self {
            extremes: std::array::from_fn(|statistic| {
                [0, 1].map(|side| each(&|extent| SIGNS[side] * extent.ranges[statistic][side]))
            }),
            // The floor keeps the margin of a metric that is always zero from being zero too.
            margins: std::array::from_fn(|statistic| {
                let margin = least.max(noise).max(swings * usual(&|extent| extent.swings[statistic])).max(1e-9);
                if [TROUGH, CREST].contains(&statistic) { BRIEF_MARGINS * margin } else { margin }
            }),
            noise,
            presence: each(&|extent| extent.presence).into_iter().fold(1.0, f64::min),
            track,
        })
    }

    /// The sum of squares of each device's distance from the mean of the others, in margins, scaled so that its
    /// expectation is the degrees of freedom times the variance between devices.
    fn held_out_squares(&self, statistic: usize, side: usize) -> f64 {
        let extremes = &self.extremes[statistic][side];
        let (count, total) = (extremes.len() as f64, extremes.iter().sum::<f64>());
        if extremes.len() < 2 {
            return 0.0;
        }
        let miss = |extreme: &f64| (extreme - (total - extreme) / (count - 1.0)) / self.margins[statistic];
        extremes.iter().map(|extreme| (miss(extreme) * (count - 1.0) / count).powi(2)).sum()
    }

    fn freedom(&self) -> usize {
        self.extremes[MEDIAN][0].len() - 1
    }

    fn band(&self, pool: &Pool, required: bool) -> Band {
        Band {
            limits: std::array::from_fn(|statistic| [0, 1].map(|side| self.limit(pool, statistic, side))),
            margin: self.margins[MEDIAN],
            noise: self.noise,
            presence: self.presence,
            required,
            track: self.track.clone(),
        }
    }

    fn limit(&self, pool: &Pool, statistic: usize, side: usize) -> Limit {
        let (extremes, margin) = (&self.extremes[statistic][side], self.margins[statistic]);
        let seen = extremes.iter().copied().fold(f64::MIN, f64::max);
        let near = seen + margin;
        let Some([if_known, if_estimated]) = pool.quantiles else {
            // A new board may well stand as far beyond the few known ones as they stand apart.
            let apart = seen - extremes.iter().copied().fold(f64::MAX, f64::min);
            return Limit { seen, pass: near, fail: near + apart.max(margin / 2.0) };
        };
        let own = self.held_out_squares(statistic, side) / self.freedom().max(1) as f64;
        let stands_alone = self.freedom() >= 2 * ENOUGH_DEVICES;
        let variance = if stands_alone { own } else { own.max(pool.variances[statistic][side]) };
        // The prediction limit for one more device.
        let spread = margin * (variance * (1.0 + 1.0 / extremes.len() as f64)).sqrt();
        let (mean, _) = mean_and_deviation(extremes.iter().copied());
        let within = |quantile: f64| near.max((mean + quantile * spread).min(tail_limit(extremes, pool.rate)));
        Limit { seen, pass: within(if_known), fail: within(if_estimated) }
    }
}

/// A second prediction limit, from the gaps between the furthest few devices alone, taken as an exponential tail.
///
/// Several products in one baseline spread it widely, though each keeps close together, and this sees through that.
fn tail_limit(extremes: &[f64], rate: f64) -> f64 {
    if extremes.len() < ENOUGH_DEVICES {
        return f64::INFINITY;
    }
    let ordered = sorted(extremes.iter().copied());
    let (rest, tail) = ordered.split_at(ordered.len() - TAIL_DEVICES);
    let excess: f64 = tail.iter().map(|extreme| extreme - rest[rest.len() - 1]).sum();
    // One more device is the furthest once in n + 1 times.
    let share_of_records = (rate * (ordered.len() + 1) as f64).min(1.0);
    tail[TAIL_DEVICES - 1] + excess * (share_of_records.powf(-1.0 / TAIL_DEVICES as f64) - 1.0)
}

fn extents<'a>(stays: &[(&Member, &'a Stay)], metric: usize) -> Vec<&'a Extent> {
    stays.iter().filter_map(|(_, stay)| stay.extents[metric].as_ref()).collect()
}

/// How devices differ in one metric, over all groups.
struct Pool {
    rate: f64,
    variances: [[f64; 2]; STATISTICS],
    /// The normal and Student quantiles of the false-alarm rate, if there are devices enough.
    quantiles: Option<[f64; 2]>,
}

impl Pool {
    fn of<'a>(groups: impl Iterator<Item = &'a Evidence> + Clone, devices: usize, rate: f64) -> Self {
        let freedom: usize = groups.clone().map(Evidence::freedom).sum();
        let variance = |statistic, side| {
            groups.clone().map(|group| group.held_out_squares(statistic, side)).sum::<f64>() / freedom.max(1) as f64
        };
        // A device that visits several clusters is still one device.
        let freedom = freedom.min(devices.saturating_sub(1));
        let student = StudentsT::new(0.0, 1.0, freedom as f64).ok().filter(|_| freedom + 1 >= ENOUGH_DEVICES);
        Self {
            rate,
            variances: std::array::from_fn(|statistic| [0, 1].map(|side| variance(statistic, side))),
            quantiles: student.map(|t| [Normal::standard().inverse_cdf(1.0 - rate), t.inverse_cdf(1.0 - rate)]),
        }
    }
}

impl Baseline {
    /// How far a device's levels are from the range of this baseline's, in margins and in either direction.
    pub(super) fn remoteness(&self, metrics: &[Metric], level: impl Fn(usize) -> f64) -> f64 {
        let own = metrics.iter().enumerate().filter(|(_, metric)| !metric.surroundings && !metric.counter);
        let square = |(index, _): (usize, _)| match (&self.bands[index], level(index)) {
            (_, level) if level.is_nan() => 0.0,
            (Some(band), level) => {
                let [low, high] = band.limits[MEDIAN];
                ((-level - low.seen).max(level - high.seen).max(0.0) / band.margin).powi(2)
            }
            // Devices that never send the metric are the less likely kin.
            (None, _) => 1.0,
        };
        own.map(square).sum::<f64>().sqrt()
    }
}
