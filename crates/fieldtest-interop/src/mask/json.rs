//! Finds the credentials that only a JSON body's structure ties to their name.

use std::ops::Range;

use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::names::{is_credential, looks_generated, mentions_credential};

/// Each level is parsed again, so deeper ones are left to the search by name.
const MOST_LEVELS: usize = 32;
/// The members that hold the secret itself, in an object that is about one.
const HOLDERS: [&str; 7] = ["value", "contextvalue", "key", "id", "pin", "code", "hash"];

/// What of a JSON value is secret.
#[derive(Clone, Copy, PartialEq)]
enum Secrecy {
    Nothing,
    /// It stands beside a credential, as a user's name or a lifetime does too.
    Nearby,
    Itself,
    /// Each member or item.
    Several,
}

/// Where `bytes` holds a credential, and whether that is a number. They may be JSON, or lines of it.
pub(super) fn nested_values(bytes: &[u8]) -> Vec<(Range<usize>, bool)> {
    let (mut found, text) = (Vec::new(), bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
    if matches!(text.trim_ascii_start(), [b'{' | b'[', ..]) && mentions_credential(text) {
        for value in serde_json::Deserializer::from_slice(text).into_iter::<&RawValue>().map_while(Result::ok) {
            search(value.get(), Secrecy::Nothing, 0, &mut found);
        }
    }
    let place = |value: &str| {
        let (start, quote) = (value.as_ptr().addr() - bytes.as_ptr().addr(), usize::from(value.starts_with('"')));
        (start + quote..start + value.len() - quote, quote == 0)
    };
    found.into_iter().map(place).collect()
}

fn search<'a>(value: &'a str, secrecy: Secrecy, level: usize, found: &mut Vec<&'a str>) {
    match (value.bytes().next(), secrecy) {
        (Some(b'"' | b'-' | b'0'..=b'9'), Secrecy::Itself) => found.push(value),
        (Some(b'"'), Secrecy::Nearby) if looks_generated(value.trim_matches('"')) => found.push(value),
        (Some(b'[' | b'{'), Secrecy::Nothing) if !mentions_credential(value.as_bytes()) => {}
        _ if level == MOST_LEVELS => {}
        (Some(b'['), _) => {
            let own = if secrecy == Secrecy::Several { Secrecy::Itself } else { secrecy };
            match serde_json::from_str::<Vec<&RawValue>>(value).unwrap_or_default()[..] {
                // A header as a pair. In a mere list of names, the second has neither a digit nor a space.
                [name, value]
                    if matches!(secrecy, Secrecy::Nothing | Secrecy::Nearby)
                        && name.get().starts_with('"')
                        && is_credential(name.get())
                        && value.get().contains(|c: char| c == ' ' || c.is_ascii_digit()) =>
                {
                    search(value.get(), Secrecy::Itself, level + 1, found);
                }
                ref items => items.iter().for_each(|item| search(item.get(), own, level + 1, found)),
            }
        }
        (Some(b'{'), _) => {
            let members = serde_json::from_str::<IndexMap<String, &RawValue>>(value).unwrap_or_default();
            // An attribute as NGSI writes it, or a setting: `{"name": "password", "value": ..}`.
            let text = |key| members.get(key)?.get().strip_prefix('"')?.strip_suffix('"');
            let is_named = ["name", "key", "Name", "Key"].into_iter().filter_map(text).any(is_credential);
            for (name, member) in &members {
                let lower = name.to_lowercase();
                let own = match secrecy {
                    _ if is_credential(name) || (is_named && lower.ends_with("value")) => Secrecy::Itself,
                    _ if name.strip_suffix('s').is_some_and(is_credential) => Secrecy::Several,
                    Secrecy::Several if member.get().starts_with(['"', '{']) => Secrecy::Itself,
                    Secrecy::Itself if HOLDERS.contains(&lower.as_str()) => Secrecy::Itself,
                    Secrecy::Nothing => Secrecy::Nothing,
                    _ => Secrecy::Nearby,
                };
                search(member.get(), own, level + 1, found);
            }
        }
        _ => {}
    }
}
