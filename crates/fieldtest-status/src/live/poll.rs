use fieldtest_mqtt::{Message, QoS, topic};
use serde::Deserialize;
use std::time::Duration;

use crate::{Dialect, Error};

/// Asks one device for its status at an interval, over MQTT or HTTP.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Poll {
    pub(super) device: Option<String>,
    pub(super) firmware: Option<String>,
    dialect: Option<String>,
    topic: Option<String>,
    payload: Option<String>,
    url: Option<String>,
    #[serde(with = "fieldtest_core::duration::optional")]
    pub(super) every: Option<Duration>,
}

pub(super) enum Request {
    Mqtt(Message),
    #[cfg(feature = "http")]
    Http(hyper::Uri),
}

impl Poll {
    /// Sends a device the request that its dialect has for this.
    pub fn dialect(dialect: impl Into<String>, device: impl Into<String>) -> Self {
        Self { dialect: Some(dialect.into()), ..Self::default() }.device(device)
    }

    /// Publishes a request of one's own.
    pub fn mqtt(topic: impl Into<String>, payload: impl Into<String>) -> Self {
        Self { topic: Some(topic.into()), payload: Some(payload.into()), ..Self::default() }
    }

    /// Gets an `http://` URL, whose path tells the dialect.
    #[cfg(feature = "http")]
    pub fn http(url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..Self::default() }
    }

    /// Names the device. Over HTTP, this replaces the id in the answer.
    #[must_use]
    pub fn device(self, device: impl Into<String>) -> Self {
        Self { device: Some(device.into()), ..self }
    }

    /// Names the firmware, which some dialects have in their topics.
    #[must_use]
    pub fn firmware(self, firmware: impl Into<String>) -> Self {
        Self { firmware: Some(firmware.into()), ..self }
    }

    /// Sets the interval. The default is the one in [`Sources::interval`](crate::Sources::interval), or a minute.
    #[must_use]
    pub fn every(self, interval: Duration) -> Self {
        Self { every: Some(interval), ..self }
    }

    pub(super) fn request(&self, dialect: &Dialect) -> Result<Request, Error> {
        let (topic, payload) = match (&self.url, &self.topic, &self.dialect) {
            #[cfg(feature = "http")]
            (Some(url), None, None) => return super::http::parse(url).map(Request::Http),
            #[cfg(not(feature = "http"))]
            (Some(_), None, None) => return Err(Error::Invalid("polling a `url` needs the `http` feature".into())),
            (None, Some(topic), None) => (topic, None),
            (None, None, Some(name)) => {
                let family = dialect.families.iter().find(|family| family.name == *name);
                let request = family.and_then(|family| family.poll.as_ref());
                let request =
                    request.ok_or_else(|| Error::Invalid(format!("no dialect `{name}` with a `poll` is in use")))?;
                (&request.topic, Some(&request.payload))
            }
            _ => return Err(Error::Invalid("a poll has exactly one of `dialect`, `topic` and `url`".into())),
        };
        let fill = |level: &str| {
            let value = match level {
                "{device}" => &self.device,
                "{firmware}" => &self.firmware,
                _ => return Ok(level.to_owned()),
            };
            let value =
                value.clone().ok_or_else(|| Error::Invalid(format!("a poll of `{topic}` needs its {level}")))?;
            Ok(topic::check_level(&value).map(|()| value)?)
        };
        let topic = topic.split('/').map(fill).collect::<Result<Vec<_>, Error>>()?.join("/");
        topic::check_name(&topic)?;
        // At QoS 0, requests do not pile up for a device that is away.
        let payload = self.payload.as_ref().or(payload).cloned().unwrap_or_default();
        Ok(Request::Mqtt(Message::new(topic, payload).qos(QoS::AtMostOnce)))
    }
}

/// A URL or payload may hold a token.
impl std::fmt::Debug for Poll {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Poll").field("device", &self.device).field("every", &self.every).finish_non_exhaustive()
    }
}
