//! Training.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use fieldtest_core::Metric;
use fieldtest_core::stats::mean_and_deviation;
use fieldtest_core::text::number;
use ndarray::ArrayView2;
use rayon::prelude::*;

use super::baseline::{ENOUGH_DEVICES, ENOUGH_READINGS};
use super::member::History;
use super::space::Space;
use super::summary::MIN_READINGS;
use super::window::{check_shape, sort_by_time};
use super::{Centroids, Cluster, Clusterer, HealthError, HealthModel, Learned, usable};

/// About this many readings are kept for plots, and of each cluster at least the second figure.
const SAMPLE: usize = 1_200;
const SAMPLE_OF_A_CLUSTER: usize = 30;

/// Saved ranges, plots and correlations all grow with the metrics, and a gate on more would alarm on noise.
const MAX_METRICS: usize = 1_000;

const KIB: f64 = 1_024.0;

/// A name for each row, stored once each.
#[derive(Debug, Clone, Default)]
struct Names {
    codes: Option<Vec<usize>>,
    names: Vec<String>,
}

impl Names {
    fn of(rows: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let (mut known, mut names, mut last) = (HashMap::new(), Vec::<String>::new(), 0);
        let mut code = |name: &str| {
            if names.get(last).is_none_or(|last| last != name) {
                last = *known.entry(name.to_owned()).or_insert(names.len());
                names.extend((last == names.len()).then(|| name.to_owned()));
            }
            last
        };
        let codes = rows.into_iter().map(|name| code(name.as_ref())).collect();
        Self { codes: Some(codes), names }
    }

    fn get(&self, row: usize) -> &str {
        self.codes.as_ref().map_or("", |codes| &self.names[codes[row]])
    }

    fn count(&self) -> Option<usize> {
        self.codes.as_ref().map(Vec::len)
    }
}

/// How a [`HealthModel`] is trained. It starts at [`HealthModel::params`].
#[derive(Clone)]
#[must_use]
pub struct HealthParams {
    metrics: Vec<Metric>,
    devices: Names,
    firmwares: Names,
    times: Option<Vec<f64>>,
    clusterer: Option<Arc<dyn Clusterer>>,
    paper: bool,
    window: usize,
    false_alarm_rate: f64,
    seed: u64,
}

impl fmt::Debug for HealthParams {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HealthParams").field("metrics", &self.metrics).field("seed", &self.seed).finish_non_exhaustive()
    }
}

impl HealthParams {
    pub(super) fn new(metrics: Vec<Metric>) -> Self {
        let (devices, firmwares) = Default::default();
        Self {
            metrics,
            devices,
            firmwares,
            times: None,
            clusterer: None,
            paper: false,
            window: 60,
            false_alarm_rate: 0.01,
            seed: 0,
        }
    }

    /// Says which device each row is from, so that limits can allow for how devices differ. Unset, it is one device.
    pub fn groups(self, devices: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { devices: Names::of(devices), ..self }
    }

    /// Says which firmware each row is from (`""` if unknown), so that a device can be judged against its own line.
    pub fn firmwares(self, firmwares: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { firmwares: Names::of(firmwares), ..self }
    }

    /// Gives each row's time in seconds. Without times, rows are taken to be in order.
    pub fn times<'a>(self, seconds: impl Into<Option<&'a [f64]>>) -> Self {
        Self { times: seconds.into().map(<[f64]>::to_vec), ..self }
    }

    /// Sets the number of K-Means clusters, which is otherwise chosen by silhouette.
    pub fn k(self, k: usize) -> Self {
        self.clusterer(Centroids::exactly(k))
    }

    /// Lets another algorithm propose the clusters.
    pub fn clusterer(self, clusterer: impl Clusterer + 'static) -> Self {
        Self { clusterer: Some(Arc::new(clusterer)), ..self }
    }

    /// Follows the source paper: raw units, two clusters, and the nearest centroid's label as the verdict.
    ///
    /// This is for reproducing its figures. It calls a device with no memory left healthy.
    pub fn paper(self) -> Self {
        Self { paper: true, ..self }
    }

    /// Sets how many readings are judged together: 60 unless set.
    pub fn window(self, readings: usize) -> Self {
        Self { window: readings, ..self }
    }

    /// Sets the share of a new, sound device's windows that may fail: 0.01 unless set.
    pub fn false_alarm_rate(self, rate: f64) -> Self {
        Self { false_alarm_rate: rate, ..self }
    }

    /// Sets the seed of the clustering: 0 unless set.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Trains on a row for each reading. NaN and infinite values are skipped and counted.
    pub fn fit(&self, values: ArrayView2<'_, f64>) -> Result<HealthModel, HealthError> {
        let names: Vec<_> = self.metrics.iter().map(|metric| metric.name.clone()).collect();
        HealthError::ensure(names.len() <= MAX_METRICS, || {
            format!("a model takes {MAX_METRICS} metrics at most, and there are {}", names.len())
        })?;
        let times = self.times.as_ref().map(Vec::len);
        check_shape(
            &names,
            values,
            [("devices", self.devices.count()), ("firmwares", self.firmwares.count()), ("times", times)],
        )?;
        check_settings(self.window, self.false_alarm_rate)?;

        let present = |column: usize| values.column(column).iter().filter(|&&value| usable(value)).count();
        let present: Vec<usize> = (0..names.len()).map(present).collect();
        let (kept, dropped): (Vec<_>, Vec<_>) = (0..names.len()).partition(|&column| present[column] > 0);
        if kept.is_empty() {
            return Err(HealthError::Empty);
        }
        let mut notes: Vec<_> =
            dropped.iter().map(|&column| format!("{} has no values, and is left out", names[column])).collect();
        let mut metrics: Vec<Metric> = kept.iter().map(|&column| self.metrics[column].clone()).collect();
        let groups = self.row_groups(values.nrows());
        let cell = |row: usize, column: usize| Some(values[[row, column]]).filter(|&value| usable(value));
        for (metric, &column) in metrics.iter_mut().zip(&kept) {
            // Tasmota, among others, rounds its heap down to whole KiB, so its least change is that large.
            if metric.unit == "B" && values.column(column).iter().all(|&value| !usable(value) || value % KIB == 0.0) {
                metric.step = Some(KIB.max(metric.step.unwrap_or(0.0)));
            }
            let series = groups.values().map(|rows| rows.iter().filter_map(|&row| cell(row, column)));
            if !self.paper && !metric.counter && metric.tolerance.is_none() && only_counts_up(series) {
                metric.counter = true;
                notes.push(format!("{} only counts up, so it is judged by its rate", metric.name));
            }
        }

        let default = if self.paper { Centroids::exactly(2) } else { Centroids::default() };
        let clusterer = self.clusterer.as_deref().unwrap_or(&default);
        let (space, k_scores) = Space::learn(&metrics, values, &kept, self.paper, clusterer, self.seed)?;
        let places = space.classify(values, &kept.iter().copied().map(Some).collect::<Vec<_>>())?;
        let (clusters, inertia) = describe_clusters(&space, &places, kept.len(), |row, metric| cell(row, kept[metric]));

        let timed = self.times.as_ref().filter(|times| times.iter().any(|time| time.is_finite()));
        let member = |((device, firmware), rows): (&(&str, &str), &Vec<usize>)| {
            let column = |&column: &usize| rows.iter().map(|&row| cell(row, column).unwrap_or(f64::NAN)).collect();
            let history = History {
                device: (*device).to_owned(),
                firmware: (*firmware).to_owned(),
                columns: kept.iter().map(column).collect(),
                times: timed.map(|times| rows.iter().map(|&row| times[row]).collect()),
                clusters: rows.iter().map(|&row| places[row]).collect(),
            };
            history.into_member(&metrics, clusters.len(), self.window, self.false_alarm_rate)
        };
        let members = groups.par_iter().map(member).collect();
        let missing_values = kept.iter().map(|&column| values.nrows() - present[column]).sum();
        notes.extend(self.shortcomings(values.nrows(), missing_values));
        Ok(HealthModel::new(Learned {
            paper: self.paper,
            window: self.window,
            false_alarm_rate: self.false_alarm_rate,
            seed: self.seed,
            timed: timed.is_some(),
            metrics,
            space,
            clusters,
            inertia,
            k_scores,
            members,
            missing_values,
            notes,
        }))
    }

    /// The rows of each device and firmware, in time order. Devices with too few for a window are taken as one.
    fn row_groups(&self, rows: usize) -> BTreeMap<(&str, &str), Vec<usize>> {
        let key = |row: usize| (self.devices.get(row), self.firmwares.get(row));
        let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for run in (0..rows).collect::<Vec<_>>().chunk_by(|&a, &b| key(a) == key(b)) {
            groups.entry(key(run[0])).or_default().extend(run);
        }
        groups.values_mut().for_each(|rows| sort_by_time(rows, self.times.as_deref()));
        let brief: Vec<_> = groups.extract_if(.., |_, rows| rows.len() < MIN_READINGS).collect();
        for ((_, firmware), rows) in brief {
            groups.entry(("", firmware)).or_default().extend(rows);
        }
        groups
    }

    fn shortcomings(&self, rows: usize, missing_values: usize) -> Vec<String> {
        let devices = self.devices.names.len().max(1);
        let skipped = format!("{} missing or infinite values were skipped", number(missing_values as f64));
        let few_readings =
            format!("{rows} readings are too few to judge by: it takes {ENOUGH_READINGS} of one kind of device");
        let few_devices = format!(
            "the false-alarm rate takes {ENOUGH_DEVICES} devices to calibrate and there are {devices}, so a board \
             that differs a little from these will be inconclusive"
        );
        let notes = [
            (missing_values > 0, skipped),
            (!self.paper && rows < ENOUGH_READINGS, few_readings),
            (!self.paper && devices < ENOUGH_DEVICES, few_devices),
        ];
        notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect()
    }
}

pub(super) fn check_settings(window: usize, rate: f64) -> Result<(), HealthError> {
    HealthError::ensure(window >= MIN_READINGS, || {
        format!("a window needs {MIN_READINGS} readings at least, not {window}")
    })?;
    HealthError::ensure((1e-6..=0.25).contains(&rate), || {
        format!("the false-alarm rate must be from 0.000001 to 0.25, not {rate}")
    })
}

/// Whether a metric rises at most readings and hardly ever falls, as a count of packets does.
fn only_counts_up(devices: impl Iterator<Item = impl Iterator<Item = f64>>) -> bool {
    let (mut rises, mut falls, mut all) = (0, 0, 0);
    for mut values in devices {
        let Some(mut last) = values.next() else { continue };
        for value in values {
            (rises, falls, all) = (rises + usize::from(value > last), falls + usize::from(value < last), all + 1);
            last = value;
        }
    }
    all >= ENOUGH_READINGS && 2 * rises > all && 100 * falls <= rises
}

/// The clusters in the metrics' own units, and the inertia.
fn describe_clusters(
    space: &Space,
    places: &[Option<u16>],
    width: usize,
    cell: impl Fn(usize, usize) -> Option<f64> + Sync,
) -> (Vec<Cluster>, f64) {
    let mut members = vec![Vec::new(); space.k()];
    for (row, place) in places.iter().enumerate() {
        place.iter().for_each(|&cluster| members[usize::from(cluster)].push(row));
    }
    let describe = |(cluster, rows): (usize, &Vec<usize>)| {
        let mean = |metric: usize| mean_and_deviation(rows.iter().filter_map(|&row| cell(row, metric))).0;
        let wanted = (SAMPLE * rows.len() / places.len()).max(SAMPLE_OF_A_CLUSTER);
        let sampled = rows.iter().step_by(rows.len().div_ceil(wanted).max(1));
        let squares = rows.iter().map(|&row| space.square(cluster, |metric| cell(row, metric).unwrap_or(f64::NAN)));
        let described = Cluster {
            size: rows.len(),
            centroid: (0..width).map(|metric| Some(mean(metric)).filter(|mean| mean.is_finite())).collect(),
            given_label: None,
            sample: sampled.map(|&row| (0..width).map(|metric| cell(row, metric)).collect()).collect(),
        };
        (described, squares.sum::<f64>())
    };
    let (clusters, squares): (Vec<_>, Vec<f64>) = members.par_iter().enumerate().map(describe).unzip();
    (clusters, squares.iter().sum())
}
