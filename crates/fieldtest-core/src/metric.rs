use serde::{Deserialize, Serialize};

/// The direction in which a metric improves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Better {
    /// More is better, as with free memory.
    Higher,
    /// Less is better, as with temperature.
    Lower,
}

/// The smallest change in a metric that matters.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tolerance {
    /// An amount in the metric's unit.
    Absolute(f64),
    /// A share of the metric's level, such as 0.02.
    Relative(f64),
}

impl Tolerance {
    /// The amount in the metric's unit, for a metric that stands at `level`.
    pub fn at(self, level: f64) -> f64 {
        match self {
            Self::Absolute(amount) => amount,
            Self::Relative(share) => share * level.abs(),
        }
    }
}

/// A quantity that devices report, with what a judge needs to know about it. A bare name converts into one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Metric {
    /// The name by which tables and models are matched.
    pub name: String,
    /// The unit, or nothing if unknown.
    #[serde(default)]
    pub unit: String,
    /// The direction of improvement, if there is one.
    #[serde(default)]
    pub better: Option<Better>,
    /// The smallest change that the device can report, if known.
    #[serde(default)]
    pub step: Option<f64>,
    /// The smallest change that matters, if known.
    #[serde(default)]
    pub tolerance: Option<Tolerance>,
    /// Another metric that it moves with, so that a cost allowed for that one is allowed for this one too.
    #[serde(default)]
    pub follows: Option<String>,
    /// Whether it only counts up until a reboot, as uptime does.
    #[serde(default)]
    pub counter: bool,
    /// Whether it describes the device's surroundings, as Wi-Fi strength does, and not the device.
    #[serde(default)]
    pub surroundings: bool,
}

impl Metric {
    /// A metric of which only the name is known.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Sets the unit.
    #[must_use]
    pub fn unit(self, unit: impl Into<String>) -> Self {
        Self { unit: unit.into(), ..self }
    }

    /// Sets the direction of improvement.
    #[must_use]
    pub fn better(self, better: Better) -> Self {
        Self { better: Some(better), ..self }
    }

    /// Sets the smallest change that the device can report.
    #[must_use]
    pub fn step(self, step: f64) -> Self {
        Self { step: Some(step), ..self }
    }

    /// Sets the smallest change that matters.
    #[must_use]
    pub fn tolerance(self, tolerance: Tolerance) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// The smallest change from `level` that matters: the tolerance (2% if none is stated), and two steps at least.
    pub fn least_change(&self, level: f64) -> f64 {
        self.tolerance.unwrap_or(Tolerance::Relative(0.02)).at(level).max(2.0 * self.step.unwrap_or(0.0))
    }

    /// A value with its unit, for people: `222,160 B`.
    pub fn show(&self, value: f64) -> String {
        let unit = match self.unit.as_str() {
            "degC" => "°C",
            "count" => "",
            unit => unit,
        };
        format!("{} {unit}", crate::text::number(value)).trim_end().to_owned()
    }

    /// Its name with its unit, for an axis or a column: `free_heap (B)`.
    pub fn label(&self) -> String {
        match self.show(0.0).split_once(' ') {
            Some((_, unit)) => format!("{} ({unit})", self.name),
            None => self.name.clone(),
        }
    }

    /// Marks it as counting up until a reboot.
    #[must_use]
    pub fn counter(self) -> Self {
        Self { counter: true, ..self }
    }

    /// Marks it as describing the surroundings.
    #[must_use]
    pub fn surroundings(self) -> Self {
        Self { surroundings: true, ..self }
    }
}

impl<S: AsRef<str> + ?Sized> From<&S> for Metric {
    fn from(name: &S) -> Self {
        Self::new(name.as_ref())
    }
}

impl From<String> for Metric {
    fn from(name: String) -> Self {
        Self::new(name)
    }
}

impl From<&Metric> for Metric {
    fn from(metric: &Metric) -> Self {
        metric.clone()
    }
}
