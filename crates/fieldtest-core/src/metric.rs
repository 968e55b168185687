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
