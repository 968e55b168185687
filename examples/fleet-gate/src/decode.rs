//! `decode`.

use std::io::Read;

use anyhow::Context;
use fieldtest_core::text::printable;
use fieldtest_example_common::Outcome;
use fieldtest_status::{Decoded, Decoder};
use serde_json::{Value, json};

use crate::source::Source;

#[derive(clap::Args)]
pub(crate) struct Decode {
    /// The MQTT topic of the payload on standard input, or the HTTP path that it answers
    #[arg(long)]
    topic: String,
}

impl Decode {
    pub(crate) fn run(self, source: &Source) -> anyhow::Result<Outcome> {
        let mut payload = Vec::new();
        let mut input = std::io::stdin().take(Decoder::MAX_PAYLOAD as u64 + 1);
        input.read_to_end(&mut payload).context("cannot read the payload")?;
        let Some(Decoded { reading, missing, online, .. }) = source.config.decoder()?.decode(&self.topic, &payload)?
        else {
            let text = "ignored: no dialect finds a device's status in this message";
            let nothing = Outcome::done(text).key("device", Value::Null).key("firmware", Value::Null);
            return Ok(nothing.key("metrics", json!({})).key("ignored", true));
        };

        let mut lines = vec![format!("device {}", reading.device)];
        lines.extend(reading.firmware.iter().map(|firmware| format!("  firmware {firmware}")));
        lines.extend(online.map(|online| String::from(if online { "  online" } else { "  offline" })));
        let unit = |name| source.schema().metric(name).unit;
        lines.extend(reading.metrics.iter().map(|(name, value)| format!("  {name} {value} {}", unit(name))));
        lines.extend(missing.iter().map(|(name, why)| format!("  {name} missing: {}", json!(why))));
        let text: Vec<_> = lines.iter().map(|line| printable(line.trim_end())).collect();

        Ok(Outcome::done(text.join("\n"))
            .key("metrics", reading.metrics.iter().map(|(name, value)| (&**name, *value)).collect::<Value>())
            .key("units", reading.metrics.iter().map(|(name, _)| (&**name, unit(name))).collect::<Value>())
            .key("missing", missing.iter().map(|(name, why)| (&**name, json!(why))).collect::<Value>())
            .key("device", reading.device.as_str())
            .key("firmware", reading.firmware.as_deref())
            .key("online", online))
    }
}
