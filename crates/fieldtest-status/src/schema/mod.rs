//! What metrics and columns are called, and what their values mean.

pub(crate) mod units;

use fieldtest_core::{Better, Located, Location, Metric, Tolerance, text};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use units::Conversion;

use crate::Error;

/// The largest schema, dialect or plan: parsed TOML takes many times its size.
const MAX_TOML_BYTES: u64 = 4 << 20;

static BUILTIN: LazyLock<Schema> = LazyLock::new(|| {
    let file = from_toml(include_str!("builtin.toml")).expect("the built-in schema is TOML");
    Schema(Arc::default()).extended(file).expect("the built-in schema is consistent")
});

/// The names, units, sentinels and hard limits of metrics, and the columns that are not metrics.
///
/// The default knows the usual health metrics of small devices. It is cheap to clone. A schema that is
/// deserialised, like one from [`from_toml`](Self::from_toml), adds to the default and overrides it key by key.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "SchemaFile")]
pub struct Schema(Arc<Known>);

/// The values outside which a device is at fault, whatever its fleet does.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Limits {
    /// The least that is acceptable.
    pub min: Option<f64>,
    /// The most that is acceptable.
    pub max: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Known {
    /// Each name as its [`key`].
    columns: Columns,
    metrics: BTreeMap<String, Entry>,
    /// From the [`key`] of a name or alias to the metric, and the unit that the alias implies.
    spellings: FxHashMap<String, (String, Option<String>)>,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Entry {
    metric: Metric,
    limits: Limits,
    sentinels: Sentinels,
}

/// The values by which firmware says that it has no value.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Sentinels {
    values: Vec<f64>,
    from: Option<f64>,
    /// Another metric, which a true value cannot exceed.
    pub(crate) at_most: Option<String>,
}

impl Sentinels {
    #[inline]
    pub(crate) fn contains(&self, value: f64) -> bool {
        self.from.is_some_and(|from| value >= from) || self.values.contains(&value)
    }

    /// An open range with no sentinel in it: the one that starts at or below zero.
    pub(crate) fn free_range(&self) -> (f64, f64) {
        let (below, above): (Vec<f64>, Vec<f64>) = self.values.iter().partition(|&&value| value <= 0.0);
        let end = above.into_iter().chain(self.from).fold(f64::INFINITY, f64::min);
        (below.into_iter().fold(f64::NEG_INFINITY, f64::max), end)
    }
}

/// What a column that is not a metric holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Device,
    Firmware,
    Time,
    Text,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SchemaFile {
    columns: Columns,
    metrics: BTreeMap<String, MetricFile>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Columns {
    device: Vec<String>,
    firmware: Vec<String>,
    time: Vec<String>,
    text: Vec<String>,
    day_first: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct MetricFile {
    unit: Option<String>,
    better: Option<Better>,
    step: Option<f64>,
    tolerance: Option<Tolerance>,
    follows: Option<String>,
    counter: Option<bool>,
    surroundings: Option<bool>,
    min: Option<f64>,
    max: Option<f64>,
    missing: Option<Vec<f64>>,
    missing_from: Option<f64>,
    at_most: Option<String>,
    aliases: Vec<String>,
}

impl Default for Schema {
    fn default() -> Self {
        BUILTIN.clone()
    }
}

impl TryFrom<SchemaFile> for Schema {
    type Error = String;

    fn try_from(file: SchemaFile) -> Result<Self, String> {
        Self::default().extended(file)
    }
}

impl Schema {
    /// The default schema with a user's `[columns]` and `[metrics.NAME]` tables on top.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        Ok(from_toml(text)?)
    }

    /// The same from a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(load_toml(path, from_toml)?)
    }

    /// Takes the device from the column of this name, before any other.
    #[must_use]
    pub fn device_column(mut self, name: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.0).columns.device.insert(0, key(&name.into()));
        self
    }

    /// Takes the firmware from the column of this name, before any other.
    #[must_use]
    pub fn firmware_column(mut self, name: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.0).columns.firmware.insert(0, key(&name.into()));
        self
    }

    /// The metric that a name or alias stands for. Of an unknown one, only the name is known.
    pub fn metric(&self, name: &str) -> Metric {
        self.entry(name).map_or_else(|| Metric::new(snake(name)), |entry| entry.metric.clone())
    }

    /// The one spelling of a name: `freeheap` gives `free_heap`, and an unknown `Flow Rate` gives `flow_rate`.
    pub fn canonical(&self, name: &str) -> String {
        self.entry(name).map_or_else(|| snake(name), |entry| entry.metric.name.clone())
    }

    /// Reads a difference in a metric, such as `8kB`, into the metric's own unit. A bare number is in that unit.
    pub fn difference(&self, name: &str, text: &str) -> Result<f64, Error> {
        let (metric, text) = (self.metric(name), text.trim());
        let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        let unit = Some(unit.trim()).filter(|unit| !unit.is_empty()).unwrap_or(&metric.unit);
        match (digits.parse(), Conversion::between(unit, &metric.unit)) {
            (Ok(amount), Some(conversion)) => Ok(Conversion { offset: 0.0, ..conversion }.apply(amount)),
            _ => Err(Error::Invalid(format!(
                "`{text}` is not an amount of {}, such as `{}`",
                metric.name,
                metric.show(8.0)
            ))),
        }
    }

    /// The hard limits of a metric.
    pub fn limits(&self, name: &str) -> Limits {
        self.entry(name).map(|entry| entry.limits).unwrap_or_default()
    }

    pub(crate) fn knows(&self, name: &str) -> bool {
        self.entry(name).is_some()
    }

    pub(crate) fn sentinels(&self, name: &str) -> Sentinels {
        self.entry(name).map(|entry| entry.sentinels.clone()).unwrap_or_default()
    }

    /// The metric for values called `name` that come in `unit`, and how to convert them.
    /// `None` if the metric is known and cannot be had from that unit.
    pub(crate) fn resolve(&self, name: &str, unit: Option<&str>) -> Option<(Metric, Conversion)> {
        let implied = self.0.spellings.get(&key(name)).and_then(|(_, unit)| unit.as_deref());
        let metric = self.metric(name);
        match unit.or(implied) {
            None => Some((metric, Conversion::NONE)),
            Some(unit) if metric.unit.is_empty() => Some((metric.unit(unit), Conversion::NONE)),
            Some(unit) => Conversion::between(unit, &metric.unit).map(|conversion| (metric, conversion)),
        }
    }

    /// The role of a column by its name, and its rank among the columns of that role.
    pub(crate) fn role(&self, name: &str) -> Option<(Role, usize)> {
        let (Columns { device, firmware, time, text, .. }, wanted) = (&self.0.columns, key(name));
        if self.0.metrics.contains_key(&snake(name)) && !text.contains(&wanted) {
            return None;
        }
        let lists = [(Role::Device, device), (Role::Firmware, firmware), (Role::Time, time), (Role::Text, text)];
        let ranked = lists.map(|(role, names)| Some((role, names.iter().position(|name| *name == wanted)?)));
        ranked.into_iter().flatten().min_by_key(|(_, rank)| *rank).or_else(|| {
            let suffixes =
                ["_id", "_label", "_cluster", "_class", "_anomaly", "_index", "_version", "_timestamp", "_at"];
            let name = snake(name);
            (suffixes.iter().any(|suffix| name.ends_with(suffix)) && !self.knows(&name)).then_some((Role::Text, 0))
        })
    }

    /// Whether 01/02/2024 is in February, if the user has said.
    pub(crate) fn day_first(&self) -> Option<bool> {
        self.0.columns.day_first
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        self.0.metrics.get(&self.0.spellings.get(&key(name))?.0)
    }

    fn extended(mut self, file: SchemaFile) -> Result<Self, String> {
        let known = Arc::make_mut(&mut self.0);
        for (name, given) in file.metrics {
            let name = known.metrics.keys().find(|own| key(own) == key(&name)).cloned().unwrap_or_else(|| {
                // A user who writes `[metrics.freeheap]` or `[metrics.wifi_level]` means the metric that has the alias.
                known.spellings.get(&key(&name)).map_or_else(|| snake(&name), |(own, _)| own.clone())
            });
            known.columns.text.retain(|text| *text != key(&name));
            known.define(&name, given).map_err(|why| format!("metric `{name}`: {why}"))?;
        }
        let (columns, given) = (&mut known.columns, file.columns);
        columns.device.splice(..0, given.device.iter().map(|name| key(name)));
        columns.firmware.splice(..0, given.firmware.iter().map(|name| key(name)));
        columns.time.splice(..0, given.time.iter().map(|name| key(name)));
        columns.text.splice(..0, given.text.iter().map(|name| key(name)));
        columns.day_first = given.day_first.or(columns.day_first);
        Ok(self)
    }
}

impl Known {
    fn define(&mut self, name: &str, given: MetricFile) -> Result<(), String> {
        let Entry { metric, limits, sentinels } = self.metrics.entry(name.to_owned()).or_default();
        name.clone_into(&mut metric.name);
        match given.unit {
            Some(unit) if metric.unit.is_empty() => metric.unit = unit,
            Some(unit) if Conversion::between(&unit, &metric.unit) != Some(Conversion::NONE) => {
                return Err(format!("it is kept in {}; to convert, add the alias \"{name} ({unit})\"", metric.unit));
            }
            _ => {}
        }
        metric.better = given.better.or(metric.better);
        metric.step = given.step.or(metric.step);
        metric.tolerance = given.tolerance.or(metric.tolerance);
        metric.follows = given.follows.or(metric.follows.take());
        metric.counter = given.counter.unwrap_or(metric.counter);
        metric.surroundings = given.surroundings.unwrap_or(metric.surroundings);
        *limits = Limits { min: given.min.or(limits.min), max: given.max.or(limits.max) };
        sentinels.values = given.missing.unwrap_or(std::mem::take(&mut sentinels.values));
        sentinels.from = given.missing_from.or(sentinels.from);
        sentinels.at_most = given.at_most.or(sentinels.at_most.take());

        let sizes = [metric.step, metric.tolerance.map(|tolerance| tolerance.at(1.0))];
        if sizes.iter().flatten().any(|size| !(size.is_finite() && *size >= 0.0)) {
            return Err("`step` and `tolerance` are finite and not negative".into());
        }
        let range = limits.min.unwrap_or(f64::NEG_INFINITY)..=limits.max.unwrap_or(f64::INFINITY);
        if range.is_empty() {
            return Err("`min` is not below `max`".into());
        }
        self.spellings.entry(key(name)).or_insert((name.to_owned(), None));
        for (alias, unit) in given.aliases.iter().map(|alias| units::split(alias)) {
            if unit.is_some_and(|unit| Conversion::between(unit, &metric.unit).is_none()) {
                return Err(format!("the unit of the alias `{alias}` does not convert to `{}`", metric.unit));
            }
            self.spellings.insert(key(alias), (name.to_owned(), unit.map(str::to_owned)));
        }
        Ok(())
    }
}

/// A name with its letter case, spaces and punctuation removed.
pub(crate) fn key(name: &str) -> String {
    snake(name).replace('_', "")
}

/// A name in lower case, with `_` between its words.
pub(crate) fn snake(name: &str) -> String {
    let name = name.to_lowercase().replace('%', " percent ");
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("_")
}

/// Parses a TOML file, and names it in any fault.
pub(crate) fn load_toml<T>(path: impl AsRef<Path>, parse: fn(&str) -> Result<T, Located>) -> Result<T, Located> {
    parse(&text::read(&path, MAX_TOML_BYTES)?).map_err(|error| error.in_file(path))
}

/// Parses TOML, with the line of any fault.
pub(crate) fn from_toml<T: DeserializeOwned>(text: &str) -> Result<T, Located> {
    toml::from_str(text).map_err(|error| {
        let location = error.span().map(|span| Location::offset(text, span.start));
        Located::at(location.unwrap_or_default(), error.message())
    })
}
