//! Finds the credentials that only a JSON body's structure ties to their name.

use std::ops::Range;

use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::names::{is_credential, mentions_credential};

/// Each level is parsed again, so deeper ones are left to the search by name.
const MOST_LEVELS: usize = 32;
/// Members that say what kind of thing a credential is, and hold none of it.
const DESCRIPTIVE: [&str; 5] = ["type", "metadata", "metadatas", "scheme", "method"];

/// What of a JSON value is secret.
#[derive(Clone, Copy, PartialEq)]
enum Secrecy {
    Nothing,
    /// In an object of credentials, numbers are mostly ports and lifetimes.
    Strings,
    All,
}

/// Where `bytes` holds a credential, and whether that is a number. Nothing if they are not JSON.
pub(super) fn nested_values(bytes: &[u8]) -> Vec<(Range<usize>, bool)> {
    let mut found = Vec::new();
    if let Ok(text) = str::from_utf8(bytes) {
        search(text.trim_start_matches('\u{feff}').trim(), Secrecy::Nothing, 0, &mut found);
    }
    let place = |value: &str| {
        let (start, quote) = (value.as_ptr().addr() - bytes.as_ptr().addr(), usize::from(value.starts_with('"')));
        (start + quote..start + value.len() - quote, quote == 0)
    };
    found.into_iter().map(place).collect()
}

fn search<'a>(value: &'a str, secrecy: Secrecy, level: usize, found: &mut Vec<&'a str>) {
    match (value.bytes().next(), secrecy) {
        (Some(b'"'), Secrecy::Strings | Secrecy::All) | (Some(b'-' | b'0'..=b'9'), Secrecy::All) => found.push(value),
        (Some(b'[' | b'{'), Secrecy::Nothing) if !mentions_credential(value.as_bytes()) => {}
        _ if level == MOST_LEVELS => {}
        (Some(b'['), _) => {
            for item in serde_json::from_str::<Vec<&RawValue>>(value).unwrap_or_default() {
                search(item.get(), secrecy, level + 1, found);
            }
        }
        (Some(b'{'), _) => {
            let members = serde_json::from_str::<IndexMap<String, &RawValue>>(value).unwrap_or_default();
            // An attribute as NGSI writes it, or a setting: `{"name": "password", "value": ..}`.
            let is_named = |key| {
                members
                    .get(key)
                    .is_some_and(|name| name.get().starts_with('"') && is_credential(name.get().trim_matches('"')))
            };
            let holds_one = secrecy != Secrecy::Nothing || ["name", "key", "Name", "Key"].into_iter().any(is_named);
            for (name, member) in &members {
                let own = match name.to_lowercase().as_str() {
                    _ if is_credential(name) => Secrecy::All,
                    "value" | "contextvalue" if holds_one => Secrecy::All,
                    name if secrecy == Secrecy::Nothing || DESCRIPTIVE.contains(&name) => Secrecy::Nothing,
                    _ => Secrecy::Strings,
                };
                search(member.get(), own, level + 1, found);
            }
        }
        _ => {}
    }
}
