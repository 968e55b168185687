use jiff::Timestamp;

use std::sync::Arc;

use super::Dialect;
use super::file::Format;
use super::pattern::{Captures, Pattern};
use super::roll::Roll;
use super::rule::{Cells, Rule, Target, loose_number};
use crate::reading::{MAX_NAME_BYTES, timestamp};
use crate::schema::units::Conversion;
use crate::schema::{key, snake};
use crate::{Error, Reading, Schema, number};

/// A device's clock reads about 1970 until it is set, so earlier times than this, the start of 2015, are not used.
const EARLIEST_TIME: f64 = 1_420_070_400.0;

/// What one message said.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Decoded {
    /// The device, its firmware as far as it is known, and any metrics. The time is the device's own, if it gave one.
    pub reading: Reading,
    /// Whether the metrics are only some of a reading's, for a [`Joiner`](crate::Joiner) to complete.
    pub partial: bool,
    /// Whether this message is the first to give that firmware for that device.
    pub new_firmware: bool,
    /// Whether the device is online, if the message is about that.
    pub online: Option<bool>,
    /// The metrics that the message had no true value for.
    pub missing: Vec<(Arc<str>, Absence)>,
}

/// Why a metric has no value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Absence {
    /// The device sent `nan`, `null` or the like.
    Unavailable,
    /// The device sent a number that stands for no value, such as 0 dBm.
    Sentinel,
}

/// Why a message on a known topic is no reading.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Rejection {
    /// It is not the text that its dialect describes.
    #[error("malformed payload: {0}")]
    Malformed(String),
    /// A metric's field holds something else.
    #[error("the field {field:?} is not a number: it holds {text:?}")]
    NotANumber {
        /// The field's path.
        field: String,
        /// The start of its text.
        text: String,
    },
    /// It does not say whose it is.
    #[error("no device: the message has no id")]
    NoDevice,
    /// It is past a limit on size, or on the number of devices or metrics.
    #[error("over a limit: {0}")]
    OverLimit(String),
}

/// Turns messages into readings. It remembers each device's firmware, in bounded memory, and does no I/O.
pub struct Decoder {
    dialect: Dialect,
    patterns: Vec<(Pattern, usize)>,
    rules: Vec<Rule>,
    memory: Memory,
}

struct Memory {
    schema: Schema,
    firmwares: Roll<Option<String>>,
    /// The metric of each field that no dialect lists.
    others: Roll<(Target, Conversion)>,
}

impl Decoder {
    /// The largest payload that is decoded: 256 KiB.
    pub const MAX_PAYLOAD: usize = 256 << 10;

    /// Fails if the dialect gives a metric in a unit that does not convert to the schema's.
    pub fn new(dialect: Dialect, schema: Schema) -> Result<Self, Error> {
        let (mut patterns, mut rules) = (Vec::new(), Vec::new());
        for family in &dialect.families {
            for kind in &family.messages {
                patterns.extend(kind.topics.0.iter().chain(&kind.http.0).map(|pattern| (pattern.clone(), rules.len())));
                let rule = Rule::new(kind, &schema);
                rules.push(rule.map_err(|why| Error::Invalid(format!("the dialect `{}`: {why}", family.name)))?);
            }
        }
        let memory = Memory { schema, firmwares: Roll::new(100_000), others: Roll::new(1000) };
        Ok(Self { dialect, patterns, rules, memory })
    }

    /// Sets how many devices are admitted; messages of further ones are refused. The default is 100,000.
    #[must_use]
    pub fn max_devices(mut self, devices: usize) -> Self {
        self.memory.firmwares.limit = devices;
        self
    }

    /// Sets how many metrics are admitted that neither dialect nor schema knows. The default is 1,000.
    #[must_use]
    pub fn max_metrics(mut self, metrics: usize) -> Self {
        self.memory.others.limit = metrics;
        self
    }

    /// Its dialect.
    pub fn dialect(&self) -> &Dialect {
        &self.dialect
    }

    /// Its schema.
    pub fn schema(&self) -> &Schema {
        &self.memory.schema
    }

    /// Tells it a device's firmware, as an announcement would.
    #[cfg(feature = "mqtt")]
    pub(crate) fn remember(&mut self, device: &str, firmware: &str) {
        self.memory.firmwares.insert(device, Some(firmware.to_owned()));
    }

    /// If a limit is reached, forgets the devices or metrics that were heard of only once.
    /// Call it when a flood has passed, so that true newcomers get in again.
    pub fn make_room(&mut self) {
        self.memory.firmwares.make_room();
        self.memory.others.make_room();
    }

    /// Decodes a message on an MQTT topic, or the answer to an HTTP path.
    ///
    /// `None` is a message that is not about a device's status, such as an empty one or one on an unknown topic.
    pub fn decode(&mut self, topic: &str, payload: &[u8]) -> Result<Option<Decoded>, Rejection> {
        self.decode_from(None, topic, payload)
    }

    /// The same for a message whose device the caller knows better than the message does.
    pub(crate) fn decode_from(
        &mut self,
        device: Option<&str>,
        topic: &str,
        payload: &[u8],
    ) -> Result<Option<Decoded>, Rejection> {
        let levels: Vec<&str> = topic.split('/').collect();
        let mut text = None;
        for (pattern, rule) in &self.patterns {
            let Some(mut captures) = pattern.captures(topic, &levels) else { continue };
            let rule = &self.rules[*rule];
            if rule.kind.format == Format::Ignore {
                return Ok(None);
            }
            let payload = *text.insert(text.map_or_else(|| as_text(payload), Ok)?);
            if payload.is_empty() {
                return Ok(None);
            }
            captures[0] = device.or(captures[0]);
            let cells = rule.cells(payload, bare_name(&captures))?;
            let online = rule.online(&cells);
            if rule.kind.presence.is_none() || online.is_some() || !rule.metrics.is_empty() {
                return self.memory.interpret(rule, &captures, &cells, online);
            }
        }
        Ok(None)
    }
}

impl Memory {
    fn interpret(
        &mut self,
        rule: &Rule,
        &[device, firmware, _]: &Captures<'_>,
        cells: &Cells<'_>,
        online: Option<bool>,
    ) -> Result<Option<Decoded>, Rejection> {
        let partial = rule.kind.partial || rule.kind.format == Format::Value;
        let mut decoded = Decoded { partial, online, ..Decoded::default() };
        decoded.reading.metrics.reserve_exact(rule.metrics.len());
        for (target, fields) in &rule.metrics {
            cells.value(fields)?.into_iter().for_each(|value| decoded.add(target, value));
        }
        let device = device.map(str::trim).filter(|device| !device.is_empty()).or_else(|| cells.text(&rule.device));
        let firmware = firmware.filter(|firmware| !firmware.is_empty()).or_else(|| cells.text(&rule.firmware));
        let Some(device) = device else {
            return if decoded.is_blank() { Ok(None) } else { Err(Rejection::NoDevice) };
        };
        if device.len().max(firmware.map_or(0, str::len)) > MAX_NAME_BYTES {
            return Err(Rejection::OverLimit(format!("its device id or firmware is over {MAX_NAME_BYTES} bytes")));
        }
        let known = self.firmwares.get(device).cloned();
        if known.is_none() && self.firmwares.is_full() {
            return Err(Rejection::OverLimit(format!("a new device, and {} are known already", self.firmwares.limit)));
        }
        cells.others.iter().try_for_each(|(path, text)| self.add_other(path, text, &mut decoded))?;
        if decoded.is_blank() && firmware.is_none() {
            return Ok(None);
        }
        rule.metrics.iter().for_each(|(target, _)| decoded.drop_if_impossible(target));

        decoded.new_firmware = firmware.is_some() && firmware != known.as_ref().and_then(Option::as_deref);
        if decoded.new_firmware || known.is_none() {
            decoded.reading.firmware = firmware.map(str::to_owned);
            self.firmwares.insert(device, decoded.reading.firmware.clone());
        } else {
            decoded.reading.firmware = known.flatten();
        }
        decoded.reading.device = device.to_owned();
        decoded.reading.time = cells.text(&rule.time).and_then(device_time);
        Ok(Some(decoded))
    }

    /// Adds a field that the dialect does not list, if it holds a number and is no id, time or label.
    fn add_other(&mut self, path: &str, text: &str, decoded: &mut Decoded) -> Result<(), Rejection> {
        let value = match loose_number(path, text) {
            Ok(value) => value,
            Err(rejection) => return if self.schema.knows(path) { Err(rejection) } else { Ok(()) },
        };
        if let Some((target, conversion)) = self.others.get(path) {
            decoded.add(target, conversion.apply(value));
            return Ok(());
        }
        if path.len() > MAX_NAME_BYTES {
            return Err(Rejection::OverLimit(format!("a metric's name is over {MAX_NAME_BYTES} bytes")));
        }
        let is_metric = !key(path).is_empty() && self.schema.role(path).is_none();
        let Some((metric, conversion)) = self.schema.resolve(path, None).filter(|_| is_metric) else { return Ok(()) };
        let target = Target::new(&metric.name, &self.schema);
        decoded.add(&target, conversion.apply(value));
        if self.others.is_full() && !self.schema.knows(path) {
            return Err(Rejection::OverLimit(format!("a new metric, and {} are known already", self.others.limit)));
        }
        self.others.insert(path, (target, conversion));
        Ok(())
    }
}

impl Decoded {
    fn add(&mut self, target: &Target, value: f64) {
        match target.check(value) {
            Ok(_) if self.reading.get(&target.name).is_some() => {}
            Ok(value) => self.reading.metrics.push((Arc::clone(&target.name), value)),
            Err(absence) => self.missing.push((Arc::clone(&target.name), absence)),
        }
    }

    fn drop_if_impossible(&mut self, target: &Target) {
        let bound = target.sentinels.at_most.as_ref().and_then(|bound| self.reading.get(bound));
        if bound.zip(self.reading.get(&target.name)).is_some_and(|(bound, value)| value > bound) {
            self.reading.metrics.retain(|(name, _)| *name != target.name);
            self.missing.push((Arc::clone(&target.name), Absence::Sentinel));
        }
    }

    fn is_blank(&self) -> bool {
        self.reading.metrics.is_empty() && self.missing.is_empty() && self.online.is_none()
    }
}

impl std::fmt::Debug for Decoder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.dialect.families.iter().map(|family| &family.name)).finish()
    }
}

fn as_text(payload: &[u8]) -> Result<&str, Rejection> {
    if payload.len() > Decoder::MAX_PAYLOAD {
        return Err(Rejection::OverLimit(format!("the payload is over {} bytes", Decoder::MAX_PAYLOAD)));
    }
    let text = str::from_utf8(payload).map_err(|_| Rejection::Malformed("it is not UTF-8".into()))?;
    // Firmware in C often sends its string's terminator too.
    Ok(text.trim_matches(|c: char| c.is_ascii_whitespace() || c == '\0' || c == '\u{feff}'))
}

/// The path of a bare value: the topic's `{metric}`, less the device's name that users put before it.
fn bare_name<'a>(&[device, _, metric]: &Captures<'a>) -> &'a str {
    let Some(metric) = metric else { return "value" };
    let split = device.and_then(|device| Some((device, metric.split_at_checked(device.len())?)));
    let rest = split.filter(|(device, (start, _))| start == device || snake(start) == snake(device));
    rest.and_then(|(_, (_, rest))| rest.strip_prefix(['_', '-'])).unwrap_or(metric)
}

fn device_time(text: &str) -> Option<Timestamp> {
    let counted = number::plain(text).map(crate::reading::epoch_seconds);
    timestamp(counted.or_else(|| text.parse().ok().map(crate::reading::seconds)).filter(|time| *time >= EARLIEST_TIME)?)
}
