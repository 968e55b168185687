//! The channels of a frame, and the thresholds at which the firmware branches.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use fieldtest_core::text::suggest;

use crate::{Error, Result};

/// Values up to this many steps are exact in an `f64`, and their sums fit an `i64`.
const MAX_STEPS: f64 = 1e15;
const MAX_CHANNELS: usize = 256;
const MAX_DECIMALS: u32 = 9;

/// One field of a frame. Its values are kept in steps of its last decimal place.
#[derive(Clone, Debug)]
pub(super) struct Channel {
    pub name: String,
    pub min: i64,
    pub max: i64,
    pub decimals: u32,
}

impl Channel {
    pub(super) fn steps_per_unit(&self) -> i64 {
        10_i64.pow(self.decimals)
    }

    pub(super) fn show(&self, steps: i64) -> String {
        let (sign, size, unit) = (if steps < 0 { "-" } else { "" }, steps.unsigned_abs(), self.steps_per_unit() as u64);
        match self.decimals as usize {
            0 => steps.to_string(),
            decimals => format!("{sign}{}.{:0decimals$}", size / unit, size % unit),
        }
    }

    /// The steps in a plain decimal number with no more places than the channel has.
    pub(super) fn read(&self, field: &str) -> Option<i64> {
        let (whole, fraction) = field.split_once('.').unwrap_or((field, ""));
        let (places, digits) = (self.decimals as usize, whole.strip_prefix('-').unwrap_or(whole));
        let is_plain = !digits.is_empty() && digits.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
        let too_long = if digits == whole { i64::MAX } else { i64::MIN };
        (is_plain && fraction.len() <= places && !field.ends_with('.'))
            .then(|| format!("{whole}{fraction:0<places$}").parse().unwrap_or(too_long))
    }

    pub(super) fn holds(&self, steps: i64) -> bool {
        (self.min..=self.max).contains(&steps)
    }

    /// The value that failures shrink toward.
    pub(super) fn simplest(&self) -> i64 {
        0.clamp(self.min, self.max)
    }
}

/// The mean of some channels less the mean of others, each rounded down to a whole step.
#[derive(Clone, Debug)]
pub(super) struct Quantity {
    pub plus: Vec<usize>,
    pub minus: Vec<usize>,
    pub thresholds: Vec<i64>,
}

impl Quantity {
    pub(super) fn of(&self, steps: &[i64]) -> i64 {
        mean(&self.plus, |channel| steps[channel]) - mean(&self.minus, |channel| steps[channel])
    }

    pub(super) fn range(&self, channels: &[Channel]) -> RangeInclusive<i64> {
        let (plus, minus) = (mean_range(&self.plus, channels), mean_range(&self.minus, channels));
        plus.start() - minus.end()..=plus.end() - minus.start()
    }

    pub(super) fn name(&self, channels: &[Channel]) -> String {
        let side = |side: &[usize]| {
            let names = side.iter().map(|&channel| channels[channel].name.as_str()).collect::<Vec<_>>().join(", ");
            if side.len() == 1 { names } else { format!("mean({names})") }
        };
        if self.minus.is_empty() { side(&self.plus) } else { format!("{} - {}", side(&self.plus), side(&self.minus)) }
    }
}

fn mean(group: &[usize], value: impl Fn(usize) -> i64) -> i64 {
    group.iter().map(|&channel| value(channel)).sum::<i64>().div_euclid(group.len().max(1) as i64)
}

pub(super) fn mean_range(group: &[usize], channels: &[Channel]) -> RangeInclusive<i64> {
    mean(group, |channel| channels[channel].min)..=mean(group, |channel| channels[channel].max)
}

type Encode = Arc<dyn Fn(&[String]) -> String + Send + Sync>;

/// What a device takes in: the channels of a frame, in order, and how a frame is written.
///
/// A mistake in it, such as an unknown name, is an error when a run or a session starts.
#[derive(Clone, Default)]
#[must_use]
pub struct Inputs {
    pub(super) channels: Vec<Channel>,
    pub(super) quantities: Vec<Quantity>,
    separator: Option<String>,
    encode: Option<Encode>,
    mistake: Option<String>,
}

impl Inputs {
    /// No channels yet, and commas between fields.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a channel of whole numbers.
    pub fn channel(self, name: impl Into<String>, range: RangeInclusive<i64>) -> Self {
        self.decimal(name, *range.start() as f64..=*range.end() as f64, 0)
    }

    /// Adds a channel whose values have so many decimal places.
    pub fn decimal(mut self, name: impl Into<String>, range: RangeInclusive<f64>, decimals: u32) -> Self {
        let name = name.into();
        let [min, max] = [range.start(), range.end()].map(|end| (end * 10f64.powf(decimals.into())).round());
        if decimals > MAX_DECIMALS || !(-MAX_STEPS <= min && min <= max && max <= MAX_STEPS) {
            return self.refuse(format!(
                "channel `{name}` needs a range that is not empty, with at most 15 digits and {MAX_DECIMALS} decimals"
            ));
        } else if self.channels.iter().any(|channel| channel.name == name) {
            return self.refuse(format!("two channels are called `{name}`"));
        } else if self.channels.len() == MAX_CHANNELS {
            return self.refuse(format!("there are more than {MAX_CHANNELS} channels, which is the limit"));
        }
        self.channels.push(Channel { name, min: min as i64, max: max as i64, decimals });
        self
    }

    /// Says at which values of a channel the firmware branches. Each is tried, with the step either side of it.
    pub fn thresholds(self, channel: &str, at: impl IntoIterator<Item: Into<f64>>) -> Self {
        self.difference(&[channel], &[], at)
    }

    /// The same for the mean of some channels, rounded down to a whole step.
    pub fn mean(self, channels: &[&str], at: impl IntoIterator<Item: Into<f64>>) -> Self {
        self.difference(channels, &[], at)
    }

    /// The same for the mean of some channels less the mean of others.
    pub fn difference(mut self, plus: &[&str], minus: &[&str], at: impl IntoIterator<Item: Into<f64>>) -> Self {
        match self.quantity(plus, minus, at.into_iter().map(Into::into).collect()) {
            Ok(quantity) => self.quantities.push(quantity),
            Err(mistake) => return self.refuse(mistake),
        }
        self
    }

    /// Sets the text between fields.
    pub fn separator(self, separator: impl Into<String>) -> Self {
        Self { separator: Some(separator.into()), ..self }
    }

    /// Writes a frame in another form, such as JSON. A damaged frame has too few fields, too many, or bad ones.
    pub fn encode(self, encode: impl Fn(&[String]) -> String + Send + Sync + 'static) -> Self {
        Self { encode: Some(Arc::new(encode)), ..self }
    }

    pub(super) fn write(&self, fields: &[String]) -> String {
        self.encode.as_ref().map_or_else(|| fields.join(self.between()), |encode| encode(fields))
    }

    pub(super) fn between(&self) -> &str {
        self.separator.as_deref().unwrap_or(",")
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.channels.iter().map(|channel| channel.name.clone()).collect()
    }

    pub(super) fn check(&self) -> Result<()> {
        let within_a_number = |channel: &&Channel| channel.show(channel.min).contains(self.between());
        let mistake = match (&self.mistake, self.channels.iter().find(within_a_number)) {
            (Some(mistake), _) => mistake.clone(),
            _ if self.channels.is_empty() => "there is no channel to inject values into".into(),
            (_, Some(channel)) if self.encode.is_none() => {
                format!("the separator `{}` cannot be told from the values of `{}`", self.between(), channel.name)
            }
            _ => return Ok(()),
        };
        Err(Error::Invalid(mistake))
    }

    fn refuse(mut self, mistake: String) -> Self {
        self.mistake.get_or_insert(mistake);
        self
    }

    fn quantity(&self, plus: &[&str], minus: &[&str], at: Vec<f64>) -> Result<Quantity, String> {
        let mut members: Vec<usize> = Vec::new();
        for name in plus.iter().chain(minus) {
            let index = self.channels.iter().position(|channel| channel.name == *name);
            let index = index.ok_or_else(|| format!("no channel is called `{name}`{}", suggest(name, self.names())))?;
            let places = |channel: usize| self.channels[channel].decimals;
            if members.iter().any(|&other| other == index || places(other) != places(index)) {
                return Err(format!("`{name}` is named twice, or differs in its decimals from the channels beside it"));
            }
            members.push(index);
        }
        let minus = members.split_off(plus.len());
        let first = members.first().filter(|_| !at.is_empty()).ok_or("thresholds need a channel and a value")?;
        let unit = self.channels[*first].steps_per_unit() as f64;
        let thresholds = at.iter().map(|value| (value * unit).round() as i64).collect();
        let quantity = Quantity { plus: members, minus, thresholds };
        let range = quantity.range(&self.channels);
        match at.iter().zip(&quantity.thresholds).find(|(value, steps)| value.is_nan() || !range.contains(steps)) {
            Some((value, _)) => Err(format!("{} can never be {value}", quantity.name(&self.channels))),
            None => Ok(quantity),
        }
    }
}

impl fmt::Debug for Inputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inputs").field("channels", &self.channels).finish_non_exhaustive()
    }
}
