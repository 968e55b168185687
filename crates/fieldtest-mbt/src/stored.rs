//! Reading the JSON files that this crate saves.

use serde::de::DeserializeOwned;

use crate::{Located, Location};

/// Reads `what`, such as `a saved run`. The version is checked first, since another may have other keys.
pub(crate) fn from_json<T: DeserializeOwned>(json: &str, what: &str, readable: u32) -> Result<T, Located> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        version: u32,
    }
    let located = |error: serde_json::Error| {
        Located::at(Location::line(error.line()), format_args!("this is not {what}: {error}"))
    };
    let Versioned { version } = serde_json::from_str(json).map_err(located)?;
    if version != readable {
        return Err(Located::new(format_args!("this is {what} of version {version}, and only {readable} is read")));
    }
    serde_json::from_str(json).map_err(located)
}
