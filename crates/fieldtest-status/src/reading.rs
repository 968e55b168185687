use jiff::Timestamp;
use std::sync::Arc;

/// The longest device id, firmware or metric name that is decoded or stored.
pub(crate) const MAX_NAME_BYTES: usize = 255;

/// What one device reported at one moment.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reading {
    /// The device's identifier, which is text even when it looks like a number.
    pub device: String,
    /// The firmware's name or version, if known.
    pub firmware: Option<String>,
    /// When it was taken, if known.
    pub time: Option<Timestamp>,
    /// Each metric's name and value, in the [`Schema`](crate::Schema)'s unit. A missing value is left out.
    pub metrics: Vec<(Arc<str>, f64)>,
}

impl Reading {
    /// A reading with no metrics yet.
    pub fn new(device: impl Into<String>) -> Self {
        Self { device: device.into(), ..Self::default() }
    }

    /// Sets the firmware.
    #[must_use]
    pub fn firmware(self, firmware: impl Into<String>) -> Self {
        Self { firmware: Some(firmware.into()), ..self }
    }

    /// Sets the time.
    #[must_use]
    pub fn at(self, time: Timestamp) -> Self {
        Self { time: Some(time), ..self }
    }

    /// Adds a metric.
    #[must_use]
    pub fn metric(mut self, name: impl Into<Arc<str>>, value: f64) -> Self {
        self.metrics.push((name.into(), value));
        self
    }

    /// The value of the metric with exactly this name.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.metrics.iter().find(|(known, _)| **known == *name).map(|(_, value)| *value)
    }
}

/// Seconds since 1970, as a table holds them. An `f64` keeps microseconds until the year 2255.
pub(crate) fn seconds(time: Timestamp) -> f64 {
    time.as_second() as f64 + f64::from(time.subsec_microsecond()) / 1e6
}

/// How far off the time between readings may be: a minute if times lack their seconds, as Excel saves them. Steps
/// are then zero, or often a minute longer or shorter than the last.
pub(crate) fn grain(steps: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (mut count, mut uneven, mut last) = (0_usize, 0, f64::NAN);
    for (before, time) in steps {
        if time % 60.0 != 0.0 {
            return 0.0;
        }
        uneven += usize::from(time == before || (time - before - last).abs() == 60.0);
        (count, last) = (count + 1, time - before);
    }
    if 20 * uneven > count { 60.0 } else { 0.0 }
}

/// The reverse of [`seconds`].
pub(crate) fn timestamp(seconds: f64) -> Option<Timestamp> {
    let micros = Some(seconds * 1e6).filter(|micros| micros.is_finite())?;
    // `round` is a library call on a default x86 build.
    Timestamp::from_microsecond((micros as i64).saturating_add((2.0 * (micros - (micros as i64) as f64)) as i64)).ok()
}

/// The seconds in a count since 1970, whose size shows whether it is in seconds, milliseconds or less.
pub(crate) fn epoch_seconds(count: f64) -> f64 {
    match count.abs() {
        ..1e11 => count,
        ..1e14 => count / 1e3,
        ..1e17 => count / 1e6,
        _ => count / 1e9,
    }
}
