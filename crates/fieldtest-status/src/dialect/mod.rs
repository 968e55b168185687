//! How device families word their messages, as data, and the decoder that follows it.

mod decoder;
mod file;
mod pattern;
mod roll;
mod rule;

pub use decoder::{Absence, Decoded, Decoder, Rejection};
pub(crate) use pattern::without_repeats;

use fieldtest_core::text;
use serde::Deserialize;
use std::path::Path;
use std::sync::LazyLock;

use crate::Error;
use crate::schema::{from_toml, load_toml};
use file::{Family, Format};

/// The first family whose topic fits decodes a message, so those with the loosest topics come last.
static BUILTIN: LazyLock<Vec<Family>> = LazyLock::new(|| {
    let files = [
        include_str!("../../dialects/zigbee2mqtt.toml"),
        include_str!("../../dialects/homie.toml"),
        include_str!("../../dialects/openmqttgateway.toml"),
        include_str!("../../dialects/shelly-gen1.toml"),
        include_str!("../../dialects/wled.toml"),
        include_str!("../../dialects/tasmota.toml"),
        include_str!("../../dialects/shelly-gen2.toml"),
        include_str!("../../dialects/esphome.toml"),
        include_str!("../../dialects/paper-esp8266.toml"),
        include_str!("../../dialects/paper-esp32.toml"),
    ];
    files.map(|file| from_toml(file).expect("the built-in dialects are valid")).to_vec()
});

/// The topics and payloads of one or more device families. It deserialises from one family's table.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Family")]
pub struct Dialect {
    pub(crate) families: Vec<Family>,
}

impl Dialect {
    /// Every built-in family: Tasmota, ESPHome, Shelly, OpenMQTTGateway, Homie, WLED, Zigbee2MQTT and [`esp`](Self::esp).
    pub fn builtin() -> Self {
        Self { families: BUILTIN.clone() }
    }

    /// Bare ESP32 and ESP8266 firmware that reports on `N/status` and `FIRMWARE/ID/pub`, and ESPHome.
    pub fn esp() -> Self {
        let wanted = ["esphome", "paper-esp8266", "paper-esp32"];
        Self { families: BUILTIN.iter().filter(|family| wanted.contains(&family.name.as_str())).cloned().collect() }
    }

    /// One built-in family, such as `tasmota`.
    pub fn named(name: &str) -> Result<Self, Error> {
        Ok(Self { families: vec![builtin(name).map_err(Error::Invalid)?] })
    }

    /// A user's family.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        Ok(from_toml(text)?)
    }

    /// The same from a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(load_toml(path, from_toml)?)
    }

    /// Both; where a topic fits both, this one decodes it.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.families.extend(other.families);
        self
    }

    /// The MQTT filters that take in all its messages. None repeats another, as brokers would send a message for each.
    pub fn filters(&self) -> Vec<String> {
        let kinds =
            self.families.iter().flat_map(|family| &family.messages).filter(|kind| kind.format != Format::Ignore);
        without_repeats(kinds.flat_map(|kind| &kind.topics.0).map(pattern::Pattern::filter))
    }
}

impl TryFrom<Family> for Dialect {
    type Error = String;

    fn try_from(mut family: Family) -> Result<Self, String> {
        if let Some(like) = &family.like {
            let like = builtin(like)?;
            family.messages.extend(like.messages);
            family.poll = family.poll.or(like.poll);
        }
        let (prefix, rename) = (family.prefix.as_deref().map(|prefix| prefix.trim_end_matches('/')), &family.rename);
        for kind in &mut family.messages {
            kind.topics.0.iter_mut().for_each(|topic| topic.renamed(prefix, |level| rename.get(level)));
            let mut patterns = kind.topics.0.iter().chain(&kind.http.0).peekable();
            if patterns.peek().is_none() {
                return Err("a message needs `topics` or `http`".into());
            }
            if kind.format != Format::Ignore
                && kind.device.0.is_empty()
                && !patterns.all(pattern::Pattern::gives_device)
            {
                return Err(
                    "a message needs `{device}` in each topic, or the path of the device's id in `device`".into()
                );
            }
        }
        if let Some(poll) = &mut family.poll {
            let levels = poll.topic.split('/').map(|level| rename.get(level).map_or(level, String::as_str));
            poll.topic = prefix.into_iter().chain(levels).collect::<Vec<_>>().join("/");
        }
        if family.messages.is_empty() {
            return Err(format!("the dialect `{}` needs [[messages]], or `like`", family.name));
        }
        Ok(Self { families: vec![family] })
    }
}

fn builtin(name: &str) -> Result<Family, String> {
    let names = || BUILTIN.iter().map(|family| family.name.as_str());
    BUILTIN.iter().find(|family| family.name.eq_ignore_ascii_case(name)).cloned().ok_or_else(|| {
        let all = names().collect::<Vec<_>>().join(", ");
        format!("no built-in dialect is called `{name}` (there are: {all}){}", text::suggest(name, names()))
    })
}
