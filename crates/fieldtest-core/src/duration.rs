//! Durations as users type them: `50ms`, `1.5s`, `2m 30s`.
//!
//! For a field of a file, use `#[serde(with = "fieldtest_core::duration")]`, or [`optional`] beside `default`.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serializer};

use crate::Located;

/// The longest duration that is read: a century, so that adding one to a clock never overflows.
pub const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// Reads a duration. A number with no unit is refused, since it could be seconds or milliseconds.
pub fn parse(text: &str) -> Result<Duration, Located> {
    let cause = match humantime::parse_duration(text) {
        Ok(duration) if duration <= LONGEST => return Ok(duration),
        Ok(_) => "it is over a century".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Located::new(format_args!("`{text}` is not a duration such as `500ms` or `10s`: {cause}")))
}

/// Writes a duration exactly, in the form that [`parse`] reads.
pub fn format(duration: Duration) -> String {
    humantime::format_duration(duration).to_string()
}

/// Writes a field as [`format()`] does.
pub fn serialize<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&format(*duration))
}

/// Reads a field as [`parse`] does.
pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

/// The same for `Option<Duration>`.
pub mod optional {
    use super::{Deserialize, Deserializer, Duration, Serializer};

    #[derive(serde::Serialize, Deserialize)]
    struct Typed(#[serde(with = "super")] Duration);

    /// Writes a duration or null.
    pub fn serialize<S: Serializer>(duration: &Option<Duration>, serializer: S) -> Result<S::Ok, S::Error> {
        serde::Serialize::serialize(&duration.map(Typed), serializer)
    }

    /// Reads a duration or null.
    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
        Ok(Option::<Typed>::deserialize(deserializer)?.map(|typed| typed.0))
    }
}
